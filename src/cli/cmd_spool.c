#include <stdio.h>
#include <stdlib.h>

#include "buffer/stopped_spool.h"
#include "cli/cli.h"
#include "core/text.h"
#include "core/timestamp.h"
#include "core/units.h"
#include "load/send_spool.h"
#include "output/rows.h"

#define REASONS_SHOWN 10

/* clang-format off */
#define DIR_OPTION(dir)                                                                            \
    { "dir", 0, 0, G_OPTION_ARG_FILENAME, dir, "The spool [the configuration's spool_dir]", "DIR" }
/* clang-format on */

static gboolean inspect(const SgCli *cli, char **dir, SgSpoolVisit visit, void *data,
                        SgSpoolTotals *totals, GError **error)
{
    if (!*dir) {
        g_autoptr(SgConfig) config = sg_cli_load_office_config(cli, error);

        if (!config)
            return FALSE;
        *dir = g_strdup(config->gateway.spool_dir);
    }
    g_autoptr(SgIo) io = sg_io_new(*dir);

    if (!sg_stopped_spool_read(io, visit, data, totals, error))
        return FALSE;
    sg_stopped_spool_check_found(*dir, totals);
    return TRUE;
}

typedef struct {
    guint64 rows;
    gint64 first_ms, last_ms; /* of those that have a time; else 0 */
} Count;

typedef struct {
    Count queued, states, undated, aside;
    GTree *devices, *reasons; /* Count by text */
} Overview;

static void count_add(Count *count, const SgSpoolRecord *record)
{
    gint64 time_ms = record->reading.time_ms;

    count->rows++;
    if (sg_record_is_undated(record))
        return;
    count->first_ms = count->first_ms ? MIN(count->first_ms, time_ms) : time_ms;
    count->last_ms = MAX(count->last_ms, time_ms);
}

static int compare_texts(gconstpointer a, gconstpointer b, gpointer data)
{
    return strcmp(a, b);
}

static Count *find_count(GTree *tree, const char *text)
{
    Count *count = g_tree_lookup(tree, text);

    if (!count)
        g_tree_insert(tree, g_strdup(text), count = g_new0(Count, 1));
    return count;
}

static gboolean count_row(SgQueueId queue, const SgSpoolRecord *record, const char *reason,
                          void *data, GError **error)
{
    Overview *overview = data;
    Count *count = queue == SG_QUEUE_ASIDE        ? &overview->aside
                   : queue == SG_QUEUE_STATES     ? &overview->states
                   : sg_record_is_undated(record) ? &overview->undated
                                                  : &overview->queued;

    count_add(count, record);
    if (count == &overview->queued)
        count_add(find_count(overview->devices, record->reading.schema->device), record);
    if (reason)
        count_add(find_count(overview->reasons, reason), record);
    return TRUE;
}

static void append_count(GString *out, const char *label, const Count *count, GTimeZone *zone)
{
    sg_text_append_fitted(out, label, MAX(24, sg_text_width(label)));
    g_string_append_printf(out, " %10" G_GUINT64_FORMAT, count->rows);
    if (count->last_ms) {
        g_string_append(out, "  ");
        sg_time_append(out, count->first_ms, zone);
        g_string_append(out, " to ");
        sg_time_append(out, count->last_ms, zone);
    }
    g_string_append_c(out, '\n');
}

static void append_overview(GString *out, const Overview *overview, GTimeZone *zone)
{
    guint shown = 0;

    append_count(out, "queued readings", &overview->queued, zone);
    for (GTreeNode *at = g_tree_node_first(overview->devices); at; at = g_tree_node_next(at)) {
        g_autofree char *id = sg_text_printable(g_tree_node_key(at));
        g_autofree char *label = g_strconcat("  ", id, NULL);

        append_count(out, label, g_tree_node_value(at), zone);
    }
    append_count(out, "queued state rows", &overview->states, zone);
    append_count(out, "waiting for the clock", &overview->undated, zone);
    append_count(out, "set aside", &overview->aside, zone);
    for (GTreeNode *at = g_tree_node_first(overview->reasons); at; at = g_tree_node_next(at)) {
        if (shown++ == REASONS_SHOWN) {
            g_string_append_printf(out, "  and %d more\n",
                                   g_tree_nnodes(overview->reasons) - REASONS_SHOWN);
            break;
        }
        g_string_append_printf(out, "  %" G_GUINT64_FORMAT ": ",
                               ((const Count *)g_tree_node_value(at))->rows);
        sg_text_append_printable(out, g_tree_node_key(at), -1);
        g_string_append_c(out, '\n');
    }
}

static int show(SgCli *cli, GError **error)
{
    g_autofree char *dir = NULL;
    const GOptionEntry options[] = { DIR_OPTION(&dir), G_OPTION_ENTRY_NULL };
    g_autoptr(GTree) devices = g_tree_new_full(compare_texts, NULL, g_free, g_free);
    g_autoptr(GTree) reasons = g_tree_new_full(compare_texts, NULL, g_free, g_free);
    Overview overview = { .devices = devices, .reasons = reasons };
    SgSpoolTotals totals;

    if (!sg_cli_parse(cli, NULL, options, "saltgate spool show", error) ||
        !inspect(cli, &dir, count_row, &overview, &totals, error))
        return EXIT_FAILURE;
    g_autoptr(GString) out = g_string_new(NULL);
    g_autoptr(GTimeZone) zone = g_time_zone_new_local();
    g_autofree char *size = g_format_size_full(totals.bytes, G_FORMAT_SIZE_IEC_UNITS);

    sg_text_append_printable(out, dir, -1);
    g_string_append_printf(out, ": %s in %u segment%s\n", size, totals.segments,
                           sg_plural_s(totals.segments));
    append_overview(out, &overview, zone);
    append_count(out, "damaged", &(Count){ totals.damaged }, zone);
    return sg_output_write(out, error) ? EXIT_SUCCESS : EXIT_FAILURE;
}

typedef struct {
    gboolean queues[SG_QUEUES];
    GHashTable *devices; /* whether each was seen; empty for all */
    SgRows *rows;
    guint64 undated;
} Export;

static gboolean export_row(SgQueueId queue, const SgSpoolRecord *record, const char *reason,
                           void *data, GError **error)
{
    Export *export = data;
    gboolean *seen = g_hash_table_lookup(export->devices, record->reading.schema->device);

    if (seen)
        *seen = TRUE;
    if (!export->queues[queue] || (!seen && g_hash_table_size(export->devices) > 0))
        return TRUE;
    export->undated += sg_record_is_undated(record);
    return sg_rows_add_reading(export->rows, &record->reading, error);
}

/* Without @only: all readings, and state rows as @states says. */
static gboolean choose_queues(gboolean *queues, const char *only, gboolean states, GError **error)
{
    queues[SG_QUEUE_READINGS] = queues[SG_QUEUE_HELD] = !only || g_str_equal(only, "queued");
    queues[SG_QUEUE_ASIDE] = !only || g_str_equal(only, "set-aside");
    queues[SG_QUEUE_STATES] = only ? g_str_equal(only, "states") : states;
    return queues[SG_QUEUE_READINGS] || queues[SG_QUEUE_ASIDE] || queues[SG_QUEUE_STATES] ||
           sg_fail(error, SG_ERROR_USAGE, "--only takes queued, set-aside or states, not \"%s\"",
                   only);
}

static gboolean check_export(const Export *export, GStrv ids, const SgSpoolTotals *totals,
                             GError **error)
{
    if (export->undated > 0)
        fprintf(stderr,
                "saltgate: warning: the time may be wrong in %" G_GUINT64_FORMAT
                " of these rows, because neither NTP nor HBase had confirmed the gateway's clock\n",
                export->undated);
    if (totals->damaged > 0)
        return sg_fail(error, SG_ERROR_FAILED,
                       "damaged rows are left out (%" G_GUINT64_FORMAT
                       " of them); the rest is complete",
                       totals->damaged);
    for (; *ids; ids++) {
        if (!*(gboolean *)g_hash_table_lookup(export->devices, *ids))
            return sg_fail(error, SG_ERROR_FAILED,
                           "the spool has no row of \"%s\"; \"saltgate spool show\" lists the ids",
                           *ids);
    }
    return TRUE;
}

static int export(SgCli *cli, GError **error)
{
    g_autofree char *dir = NULL, *only = NULL;
    g_auto(SgOutput) output = { 0 };
    const GOptionEntry options[] = {
        SG_OUTPUT_OPTIONS(&output),
        { "only", 0, 0, G_OPTION_ARG_FILENAME, &only,
          "One kind of row [the queued readings, then what was set aside]",
          "queued|set-aside|states" },
        DIR_OPTION(&dir),
        G_OPTION_ENTRY_NULL,
    };
    g_autoptr(GHashTable) devices = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
    Export job = { .devices = devices };
    SgSpoolTotals totals;

    if (!sg_cli_parse(cli, "[DEVICE...]", options,
                      "saltgate spool export --only set-aside --format csv", error) ||
        !sg_output_check(&output, error) || !choose_queues(job.queues, only, FALSE, error))
        return EXIT_FAILURE;
    g_autoptr(SgNames) columns = sg_names_new();
    g_autoptr(SgRows) rows = job.rows = sg_rows_new(&output, columns);

    for (char **id = cli->args; *id; id++)
        g_hash_table_insert(devices, *id, g_new0(gboolean, 1));
    return inspect(cli, &dir, export_row, &job, &totals, error) && sg_rows_finish(rows, error) &&
                   check_export(&job, cli->args, &totals, error)
               ? EXIT_SUCCESS
               : EXIT_FAILURE;
}

static gboolean parse_shift(const char *text, SgSpoolSend *job, GError **error)
{
    g_autoptr(GError) cause = NULL;

    job->shifts = text != NULL;
    if (text && !sg_duration_parse(text + (*text == '-' || *text == '+'), &job->shift_ms, &cause))
        return sg_fail(error, SG_ERROR_USAGE, "--shift: %s", cause->message);
    if (text && *text == '-')
        job->shift_ms = -job->shift_ms;
    return TRUE;
}

static int send_rows(SgCli *cli, GError **error)
{
    g_autofree char *dir = NULL, *only = NULL, *shift = NULL;
    SgSpoolSend job = { 0 };
    const GOptionEntry options[] = {
        DIR_OPTION(&dir),
        { "only", 0, 0, G_OPTION_ARG_FILENAME, &only, "One kind of row [all]",
          "queued|set-aside|states" },
        { "shift", 0, 0, G_OPTION_ARG_FILENAME, &shift,
          "Move the rows of a wrong clock: 3h if it was three hours slow, -3h if fast",
          "DURATION" },
        { "overwrite", 0, 0, G_OPTION_ARG_NONE, &job.overwrite,
          "Replace stored values that differ from the spool's" },
        { "dry-run", 0, 0, G_OPTION_ARG_NONE, &job.dry_run,
          "Check the rows against the table, and store nothing" },
        G_OPTION_ENTRY_NULL,
    };
    g_autoptr(SgConfig) config = NULL;
    g_autoptr(SgReporter) reporter = sg_terminal_reporter_new();

    if (!sg_cli_parse(cli, NULL, options, "saltgate spool send --only set-aside --shift 3h",
                      error) ||
        !choose_queues(job.queues, only, TRUE, error) || !parse_shift(shift, &job, error) ||
        !(config = sg_cli_load_office_config(cli, error)))
        return EXIT_FAILURE;
    job.config = &config->hbase;
    job.dir = dir ? dir : config->gateway.spool_dir;
    job.reporter = reporter;
    return sg_spool_send(&job, error) ? EXIT_SUCCESS : EXIT_FAILURE;
}

int sg_cmd_spool(SgCli *cli, GError **error)
{
    static const SgCommand commands[] = {
        { "show", show, "Count what waits, what was set aside and why, and what is damaged." },
        { "export", export, "Print the rows, in the formats of query." },
        { "send", send_rows, "Store the rows in HBase. It is safe to run again." },
        { NULL },
    };

    return sg_cli_dispatch(cli, commands, error);
}

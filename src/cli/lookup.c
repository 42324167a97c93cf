#include "cli/lookup.h"

#include <stdlib.h>

#include "core/clock.h"
#include "hbase/diagnose.h"
#include "tables/calls.h"
#include "tables/sample.h"

void sg_lookup_clear(SgLookup *lookup)
{
    sg_rows_free(lookup->rows);
    sg_plot_free(lookup->plot);
    sg_names_free(lookup->columns);
    sg_output_clear(&lookup->output);
    g_free(lookup->table_name);
    g_free(lookup->from);
    g_free(lookup->to);
    g_free(lookup->every);
    g_free(lookup->offset);
    g_strfreev(lookup->tags);
    sg_client_free(lookup->history.client);
    sg_table_info_free((SgTableInfo *)lookup->history.table);
    if (lookup->history.config)
        sg_config_unref((SgConfig *)lookup->history.config);
    sg_progress_free(lookup->progress);
}

static gboolean parse_windows(SgLookup *lookup, GError **error)
{
    SgTimeGrid *every = &lookup->request.every;
    const char *offset = lookup->offset ? lookup->offset : "0";

    every->zone = lookup->output.zone;
    if (lookup->every && !sg_period_parse(lookup->every, &every->step, error)) {
        g_prefix_error(error, "--every: ");
        return FALSE;
    }
    if (lookup->every && sg_time_grid_step_ms(every) == 0)
        return sg_fail(error, SG_ERROR_USAGE, "--every must be from 1ms to ten years");

    SgPeriod period;
    if (!sg_period_parse(offset + (*offset == '-' || *offset == '+'), &period, error)) {
        g_prefix_error(error, "--offset: ");
        return FALSE;
    }
    every->offset_ms = *offset == '-' ? -period.ms : period.ms;
    return period.months == 0 ||
           sg_fail(error, SG_ERROR_USAGE, "--offset takes no months; write it like 6h or 14d");
}

gboolean sg_lookup_parse(SgLookup *lookup, SgCli *cli, const GOptionEntry *options,
                         const char *example, GError **error)
{
    if (!sg_cli_parse(cli, "[DEVICE|PATTERN...]", options, example, error))
        return FALSE;
    lookup->now_ms = sg_clock_wall_ms();
    lookup->columns = sg_names_new();
    lookup->request.devices = (const char *const *)cli->args;
    lookup->request.tags = (const char *const *)lookup->tags;
    lookup->request.explain = TRUE;
    return (!lookup->table_name || sg_cli_check_table_name(lookup->table_name, error)) &&
           sg_output_check(&lookup->output, error) && parse_windows(lookup, error);
}

gboolean sg_lookup_time(const SgLookup *lookup, const char *option, const char *text,
                        gint64 *time_ms, GError **error)
{
    if (sg_time_parse(text, lookup->output.zone, lookup->now_ms, time_ms, error))
        return TRUE;
    g_prefix_error(error, "%s: ", option);
    return FALSE;
}

gboolean sg_lookup_parse_range(SgLookup *lookup, GError **error)
{
    SgTimeRange *range = &lookup->request.range;

    if (!lookup->from)
        return sg_fail(error, SG_ERROR_USAGE,
                       "say where to start, as in --from -15m or --from today");
    if (!sg_lookup_time(lookup, "--from", lookup->from, &range->from_ms, error) ||
        !sg_lookup_time(lookup, "--to", lookup->to ? lookup->to : "now", &range->to_ms, error))
        return FALSE;
    if (range->from_ms < range->to_ms)
        return TRUE;

    g_autofree char *from = sg_time_format(range->from_ms, lookup->output.zone);
    g_autofree char *to = sg_time_format(range->to_ms, lookup->output.zone);
    if (range->from_ms == range->to_ms)
        return sg_fail(error, SG_ERROR_USAGE,
                       "the range is empty: --from and --to are both %s, and --to is left out; "
                       "give a later --to",
                       from);
    return sg_fail(error, SG_ERROR_USAGE, "the range is reversed: --from %s is after %s %s; %s",
                   from, lookup->to ? "--to" : "now,", to,
                   lookup->to ? "swap them" : "check the date and --tz, or give a --to");
}

/* --table may name a readings table, as for the other commands, or the state table itself. */
static SgTableInfo *open_state_table(SgLookup *lookup, GError **error)
{
    const SgHbaseConfig *hbase = &lookup->history.config->hbase;
    SgClient *client = lookup->history.client;
    g_autoptr(GError) cause = NULL;
    g_autoptr(SgTableInfo) readings =
        lookup->table_name
            ? sg_retry_open(client, hbase, SG_READINGS_TABLE, lookup->table_name, &cause)
            : NULL;
    const char *name = lookup->table_name ? lookup->table_name : hbase->state_table;

    if (sg_diagnose_outage(cause)) {
        g_propagate_error(error, g_steal_pointer(&cause));
        return NULL;
    }
    if (readings) {
        name = readings->partner;
        lookup->history.readings = sg_table_short_name(lookup->table_name);
    }
    if (name)
        return sg_retry_open(client, hbase, SG_STATE_TABLE, name, error);
    sg_fail(error, SG_ERROR_FAILED,
            "no states are kept, as [hbase] state_table is empty; set it, or name the state table "
            "with --table");
    return NULL;
}

/* Under a wrong layout, bucket count or TIME format, a scan would look in the wrong place. */
static gboolean check_table(const SgHistory *history, GError **error)
{
    if (history->table->recorded)
        return sg_table_require_enabled(history->client, history->table, error);

    g_autoptr(SgTableSample) sample =
        sg_table_sample_glance(history->client, history->table, error);

    for (guint i = 0; sample && sample->misplaced && i < sample->findings->len; i++)
        sg_output_note("table \"%s\" has rows that are not read: %s", history->table->name,
                       (const char *)sample->findings->pdata[i]);
    return sample != NULL;
}

static void show_note(gpointer data, const char *text)
{
    sg_output_note("%s", text);
}

static void show_hint(gpointer data, const char *text)
{
    SgLookup *lookup = data;

    sg_progress_set_hint(lookup->progress, text ? text : lookup->hint);
}

static void show_progress(gpointer data, guint64 rows, double fraction)
{
    sg_progress_update(((SgLookup *)data)->progress, rows, fraction);
}

static gboolean end_output(gpointer data, GError **error)
{
    SgLookup *lookup = data;
    g_autoptr(GString) text = g_string_new(NULL);

    if (!lookup->plot)
        return sg_rows_finish(lookup->rows, error);
    return sg_plot_draw(lookup->plot, text, error) && sg_output_write(text, error);
}

gboolean sg_lookup_open(SgLookup *lookup, SgCli *cli, SgTableKind kind, GError **error)
{
    SgHistory *history = &lookup->history;

    *history = (SgHistory){ .cancel_fd = -1,
                            .note = show_note,
                            .hint = show_hint,
                            .progress = show_progress,
                            .end = end_output,
                            .data = lookup };
    if (!sg_history_check(&lookup->request, error))
        return FALSE;
    history->config = sg_cli_load_office_config(cli, error);
    if (!history->config)
        return FALSE;
    lookup->progress = sg_progress_new("reading");
    sg_progress_set_hint(lookup->progress, lookup->hint);
    history->client = sg_client_new(&history->config->hbase, -1);
    history->table = kind == SG_STATE_TABLE
                         ? open_state_table(lookup, error)
                         : sg_retry_open(history->client, &history->config->hbase, kind,
                                         lookup->table_name, error);
    return history->table && check_table(history, error);
}

int sg_lookup_print(SgLookup *lookup, SgHistoryCall call, GError **error)
{
    if (!lookup->plot)
        lookup->rows = sg_rows_new(&lookup->output, lookup->columns);
    return call(&lookup->history, &lookup->request, lookup->columns,
                lookup->plot ? sg_plot_sink(lookup->plot) : sg_rows_sink(lookup->rows), error)
               ? EXIT_SUCCESS
               : EXIT_FAILURE;
}

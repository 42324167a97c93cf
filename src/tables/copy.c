/* table copy */
#include "core/error.h"
#include "core/text.h"
#include "summary/store.h"
#include "tables/copy_rows.h"
#include "tables/sample.h"
#include "tables/settings.h"
#include "tables/side_tables.h"
#include "tables/table_set.h"

static SgTableInfo *plan_target(const SgTableCommand *command, const SgTableSet *set,
                                const SgTableInfo *source, const char *name,
                                const SgTableOptions *options)
{
    SgTableInfo *target = sg_table_configured(&command->config->hbase, source->kind, name);

    if (options->has_layout)
        target->keys.layout = options->keys.layout;
    if (options->has_buckets)
        target->keys.buckets = options->keys.buckets;
    target->ttl_ms = options->has_ttl ? options->ttl_ms : source->ttl_ms;
    if (source == set->readings && set->states && !target->partner)
        target->partner = sg_state_table_default(target->name);
    return target;
}

static gboolean check_options(const SgTableInfo *target, const SgTableOptions *options,
                              GError **error)
{
    g_autofree char *settings = sg_table_settings_text(target);
    gboolean readings = target->kind == SG_READINGS_TABLE;

    if ((readings && options->has_layout && target->keys.layout != options->keys.layout) ||
        (readings && options->has_buckets && target->keys.buckets != options->keys.buckets) ||
        (options->has_ttl && target->ttl_ms != options->ttl_ms))
        return sg_fail(error, SG_ERROR_FAILED,
                       "table \"%s\" exists already (%s), and not as the options say; leave them "
                       "out, or name another target",
                       target->name, settings);
    return TRUE;
}

static SgTableInfo *open_target(const SgTableCommand *command, const SgTableInfo *wanted,
                                const SgTableOptions *options, GError **error)
{
    gboolean created;
    g_autoptr(SgTableInfo) target =
        sg_table_ensure(command->client, &command->config->hbase, wanted, &created, error);

    if (!target || !check_options(target, options, error) ||
        (!target->recorded && !sg_table_sample_require_fit(command->client, target, error)))
        return NULL;

    g_autofree char *settings = sg_table_settings_text(target);

    if (created)
        sg_report_result(command->reporter, "%s: created (%s)", target->name, settings);
    if (target->expires_ms)
        sg_report_note(command->reporter, "%s is a trial table itself (%s)", target->name,
                       settings);
    return g_steal_pointer(&target);
}

static void report_shortfall(const SgRowCopy *copy, guint64 rows, const char *what)
{
    if (rows)
        sg_report_note(copy->command->reporter, "%" G_GUINT64_FORMAT " row%s of %s %s %s", rows,
                       sg_plural_s(rows), copy->source->name, sg_plural(rows, "is", "are"), what);
}

/* Clears *@whole unless every row is in the target. */
static gboolean copy_table(const SgTableCommand *command, const SgTableInfo *source,
                           const SgTableInfo *target, gboolean *whole, GError **error)
{
    const SgRowCopy copy = { command, source, target };
    SgCopyCounts counts;

    if (!sg_copy_rows(&copy, &counts, error)) {
        g_prefix_error(error,
                       "the copy stopped after %" G_GUINT64_FORMAT
                       " row%s of %s, and is safe to run again: ",
                       counts.verified, sg_plural_s(counts.verified), source->name);
        return FALSE;
    }
    sg_report_result(
        command->reporter,
        "%s: copied and verified %" G_GUINT64_FORMAT " of %" G_GUINT64_FORMAT " row%s in %s",
        source->name, counts.verified, counts.rows, sg_plural_s(counts.rows), target->name);
    report_shortfall(&copy, counts.too_old,
                     "past the target's TTL; lengthen it with \"saltgate table set-ttl\"");
    report_shortfall(&copy, counts.foreign,
                     "under a key of no known form; \"saltgate table show\" tells more");
    report_shortfall(&copy, counts.missing,
                     "not readable in the target; HBase hides rows that were purged there until a "
                     "major compaction");
    if (counts.verified != counts.rows) {
        sg_report_note(command->reporter, "one of them is \"%s\"", counts.example);
        *whole = FALSE;
    }
    if (source->more_families) {
        sg_report_note(command->reporter,
                       "%s has other column families than \"%s\", and they were not copied",
                       source->name, source->family);
        *whole = FALSE;
    }
    return TRUE;
}

/* A trial's short TTL must not hold for the states of a table that keeps its readings longer. */
static gint64 outlast(gint64 states_ttl_ms, const SgTableInfo *source, const SgTableInfo *target)
{
    if (target->ttl_ms == source->ttl_ms || !states_ttl_ms)
        return states_ttl_ms;
    return target->ttl_ms ? MAX(target->ttl_ms, states_ttl_ms) : 0;
}

/* @readings is the target of the readings. */
static gboolean copy_states(const SgTableCommand *command, const SgTableSet *set, const char *name,
                            const SgTableInfo *readings, const SgTableOptions *options,
                            gboolean *whole, GError **error)
{
    if (g_str_equal(name, set->states->name)) {
        gint64 ttl_ms = outlast(set->states->ttl_ms, set->readings, readings);
        gboolean trial = set->states->expires_ms != 0, longer = ttl_ms != set->states->ttl_ms;

        sg_report_result(command->reporter, "%s: serves both tables, so it is not copied%s%s", name,
                         trial ? ", and no longer expires" : "",
                         longer ? "; it now has the target's TTL" : "");
        set->states->expires_ms = 0;
        set->states->ttl_ms = ttl_ms;
        return !(trial || longer) || sg_table_update(command->client, set->states, error);
    }

    g_autoptr(SgTableInfo) wanted = plan_target(command, set, set->states, name, options);

    wanted->ttl_ms = outlast(wanted->ttl_ms, set->readings, readings);
    g_autoptr(SgTableInfo) target = open_target(command, wanted, options, error);

    return target && copy_table(command, set->states, target, whole, error);
}

/* Before the first row, so that a trial whose copy is cut short does not expire either. Another
 * program's table is not touched. */
static gboolean record_copy(const SgTableCommand *command, SgTableInfo *source, const char *target,
                            GError **error)
{
    if ((!source->recorded && !source->expires_ms) || g_strcmp0(source->copied_to, target) == 0)
        return TRUE;
    if (source->restricted && !source->expires_ms)
        return TRUE;
    if (!sg_table_require_admin(source, error))
        return FALSE;
    g_free(source->copied_to);
    source->copied_to = g_strdup(target);
    return sg_table_update(command->client, source, error);
}

static void note_summaries(const SgTableCommand *command, const SgTableInfo *source,
                           const SgTableInfo *target)
{
    g_autofree char *name = sg_side_table_name(source->name, SG_SIDE_SUMMARIES);
    const SgScan scan = { .columns = { SG_SUMMARY_FAMILY }, .rows = 1 };
    gboolean exists = FALSE;
    g_autoptr(SgPage) page = sg_admin_exists(command->client, name, &exists, NULL) && exists
                                 ? sg_client_scan(command->client, name, &scan, NULL)
                                 : NULL;

    if (page && page->n_rows > 0)
        sg_report_note(command->reporter,
                       "summaries are not copied; \"saltgate summarize --table %s\" computes them "
                       "from the rows%s",
                       target->name,
                       source->ttl_ms ? ", so those of expired rows stay only with the source"
                                      : "");
}

gboolean sg_tables_copy(const SgTableCommand *command, const char *name,
                        const SgTableOptions *options, GError **error)
{
    g_autoptr(SgTableSet) set = sg_table_set_open(command, command->table, error);
    g_autoptr(SgTableInfo) wanted =
        set ? plan_target(command, set, set->readings, name, options) : NULL;
    gboolean whole = TRUE;

    if (!set || !sg_table_require_enabled(command->client, set->readings, error))
        return FALSE;
    if (g_str_equal(wanted->name, set->readings->name))
        return sg_fail(error, SG_ERROR_USAGE,
                       "\"%s\" is the source too; name the source with --table", name);

    g_autoptr(SgTableInfo) target = open_target(command, wanted, options, error);

    if (!target || !record_copy(command, set->readings, target->name, error) ||
        !copy_table(command, set->readings, target, &whole, error))
        return FALSE;
    if (set->states &&
        !copy_states(command, set, target->partner ? target->partner : wanted->partner, target,
                     options, &whole, error))
        return FALSE;
    note_summaries(command, set->readings, target);
    return whole || sg_fail(error, SG_ERROR_FAILED, "the copy is not complete; keep table \"%s\"",
                            set->readings->name);
}

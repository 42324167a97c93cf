/* table drop and expire */
#include "catalog/catalog.h"
#include "catalog/claims_table.h"
#include "core/error.h"
#include "core/text.h"
#include "tables/copy_rows.h"
#include "tables/settings.h"
#include "tables/side_tables.h"
#include "tables/table_set.h"

#define SETTLE_MS SG_MINUTE_MS
#define SETTLE_PAUSE_US (200 * 1000)

/* Waits while HBase finishes enabling or disabling @name, as after a drop that was interrupted. */
static gboolean settle(SgClient *client, const char *name, gboolean *disabled, GError **error)
{
    for (gint64 end_ms = sg_clock_boot_ms() + SETTLE_MS; sg_clock_boot_ms() < end_ms;) {
        gboolean enabled;

        if (!sg_admin_is_enabled(client, name, &enabled, error) ||
            !sg_admin_is_disabled(client, name, disabled, error))
            return FALSE;
        if (enabled || *disabled)
            return TRUE;
        g_usleep(SETTLE_PAUSE_US);
    }
    return sg_fail(error, SG_ERROR_FAILED, "HBase is still changing table \"%s\"; try again later",
                   name);
}

static gboolean drop_one(const SgTableCommand *command, const char *name, const char *what,
                         GError **error)
{
    g_autoptr(GError) cause = NULL;
    gboolean exists = TRUE, disabled;

    if (!sg_admin_exists(command->client, name, &exists, error))
        return FALSE;
    if (!exists)
        return TRUE;
    if (command->confirmed && !(settle(command->client, name, &disabled, &cause) &&
                                sg_admin_drop(command->client, name, &cause))) {
        /* HBase may just have finished an earlier drop. */
        if (!sg_admin_exists(command->client, name, &exists, NULL) || exists) {
            g_propagate_prefixed_error(error, g_steal_pointer(&cause),
                                       "cannot drop table \"%s\": ", name);
            return FALSE;
        }
    }
    sg_report_result(command->reporter, "%s: %s with all its rows (%s)", name,
                     command->confirmed ? "dropped" : "would be dropped", what);
    return TRUE;
}

static void forget_claims(const SgTableCommand *command, const char *table)
{
    g_autoptr(GError) cause = NULL;

    if (!sg_claims_table_forget(command->client, table, &cause))
        sg_report_note(command->reporter,
                       "its claims stay in " SG_CLAIMS_TABLE ", and hold for a new table of this "
                       "name too: %s",
                       cause->message);
}

/* The side tables go first, as they can only be found by their readings table. */
static gboolean drop_table(const SgTableCommand *command, const SgTableInfo *table, GError **error)
{
    g_autofree char *settings = sg_table_settings_text(table);

    for (int side = 0; table->kind == SG_READINGS_TABLE && side < SG_SIDE_TABLES; side++) {
        g_autofree char *name = sg_side_table_name(table->name, side);
        g_autoptr(GError) cause = NULL;
        gboolean exists;

        if (!sg_side_table_find(command->client, table->name, side, &exists, &cause) &&
            cause->domain == SG_ERROR)
            sg_report_note(command->reporter, "%s is left alone: it is another program's", name);
        else if (!drop_one(command, name, sg_side_table_purpose(side), error))
            return FALSE;
    }
    if (!drop_one(command, table->name, settings, error))
        return FALSE;
    if (command->confirmed && table->kind == SG_READINGS_TABLE)
        forget_claims(command, table->name);
    return TRUE;
}

gboolean sg_tables_drop(const SgTableCommand *command, GError **error)
{
    g_autoptr(SgTableSet) set = sg_table_set_open_to_change(command, error);
    const SgTableInfo *table;

    if (!set)
        return FALSE;
    for (guint i = 0; (table = sg_table_set_own(set, i)); i++) {
        if (!drop_table(command, table, error))
            return FALSE;
    }
    return command->confirmed || sg_table_command_refuse(error);
}

static gboolean is_due(const SgTableInfo *table)
{
    return table->expires_ms && table->expires_ms <= sg_clock_wall_ms();
}

static gboolean explain_shortfall(const SgTableSet *trial, const SgRowCopy *copy,
                                  const SgCopyCounts *counts, GError **error)
{
    const char *source = copy->source->name, *target = copy->target->name;
    const char *name = trial->readings->name, *copy_name = trial->readings->copied_to;

    if (counts->missing)
        return sg_fail(error, SG_ERROR_FAILED,
                       "%s gained rows after it was copied: %" G_GUINT64_FORMAT
                       " %s not in %s; stop what writes to it, then run \"saltgate table copy %s "
                       "--table %s\" again",
                       source, counts->missing, sg_plural(counts->missing, "is", "are"), target,
                       copy_name, name);
    if (counts->too_old)
        return sg_fail(
            error, SG_ERROR_FAILED,
            "%" G_GUINT64_FORMAT " row%s of %s %s past the TTL of its copy %s; lengthen "
            "that TTL and copy again, or give them up with \"saltgate table drop --table "
            "%s\"",
            counts->too_old, sg_plural_s(counts->too_old), source,
            sg_plural(counts->too_old, "is", "are"), target, name);
    guint64 rows = counts->purged ? counts->purged : counts->foreign;

    return sg_fail(error, SG_ERROR_FAILED,
                   "%" G_GUINT64_FORMAT " row%s of %s %s not in its copy %s, %s; if such rows are "
                   "not needed, run \"saltgate table drop --table %s\"",
                   rows, sg_plural_s(rows), source, sg_plural(rows, "is", "are"), target,
                   counts->purged ? "where rows of that time have been purged"
                                  : "because of a key of no known form",
                   name);
}

/* A drop that was interrupted leaves its table disabled, and such a table cannot be read. */
static gboolean make_readable(const SgTableCommand *command, const char *name, gboolean *readable,
                              GError **error)
{
    gboolean disabled;

    if (!settle(command->client, name, &disabled, error))
        return FALSE;
    *readable = !disabled || command->confirmed;
    if (disabled)
        sg_report_note(command->reporter, "%s is disabled; %s it, to compare it with its copy",
                       name, command->confirmed ? "enabling" : "--yes will enable");
    return !disabled || !command->confirmed || sg_admin_enable(command->client, name, error);
}

static gboolean require_copied(const SgTableCommand *command, const SgTableSet *trial,
                               SgRowCopy *copy, GError **error)
{
    SgCopyCounts counts;
    gboolean readable;

    if (copy->source->more_families)
        return sg_fail(error, SG_ERROR_FAILED,
                       "%s has other column families than \"%s\", which are not in its copy; once "
                       "they are saved, run \"saltgate table drop --table %s\"",
                       copy->source->name, copy->source->family, trial->readings->name);
    if (!make_readable(command, copy->source->name, &readable, error) ||
        !sg_table_require_enabled(command->client, copy->target, error))
        return FALSE;
    return !readable ||
           (sg_copy_rows(copy, &counts, error) &&
            (counts.verified == counts.rows || explain_shortfall(trial, copy, &counts, error)));
}

/* Whoever copied a trial meant to keep its rows, so each must be in the copy. */
static gboolean require_whole_copy(const SgTableCommand *command, const SgTableSet *trial,
                                   GError **error)
{
    g_autoptr(SgTableSet) copy = sg_table_set_open(command, trial->readings->copied_to, error);
    SgPurges purges;

    if (!copy || !sg_catalog_purges(command->client, copy->readings->name, &purges, error)) {
        g_prefix_error(error, "it was copied, and the copy cannot be read: ");
        return FALSE;
    }

    SgRowCopy rows = { command, trial->readings, copy->readings, TRUE, purges.before_ms };

    if (!require_copied(command, trial, &rows, error))
        return FALSE;
    if (!trial->states || trial->shared_with)
        return TRUE;
    if (!copy->states)
        return sg_fail(error, SG_ERROR_FAILED, "its copy %s has no state table; copy it again",
                       copy->readings->name);
    rows.source = trial->states;
    rows.target = copy->states;
    return require_copied(command, trial, &rows, error);
}

static gboolean expire_trial(const SgTableCommand *command, const char *name, GError **error)
{
    g_autoptr(SgTableSet) set = sg_table_set_open(command, name, error);
    const SgTableInfo *table;

    if (!set || (set->readings->copied_to && !require_whole_copy(command, set, error)))
        return FALSE;
    /* The comparison takes time, in which someone may have extended the trial. */
    sg_table_set_free(set);
    set = sg_table_set_open(command, name, error);
    if (!set || !is_due(set->readings))
        return set != NULL;
    sg_table_set_note_shared(command, set);
    for (guint i = 0; (table = sg_table_set_own(set, i)); i++) {
        if (!is_due(table))
            sg_report_note(command->reporter, "%s is left alone: it has no expiry that is due",
                           table->name);
        else if (!drop_table(command, table, error))
            return FALSE;
    }
    return TRUE;
}

static GPtrArray *list_candidates(const SgTableCommand *command, GError **error)
{
    if (!command->table)
        return sg_table_list(command, error);

    g_autoptr(SgTableSet) set = sg_table_set_open(command, command->table, error);

    if (!set || !sg_table_require_admin(set->readings, error))
        return NULL;

    GPtrArray *tables = g_ptr_array_new_with_free_func((GDestroyNotify)sg_table_info_free);

    g_ptr_array_add(tables, g_steal_pointer(&set->readings));
    return tables;
}

gboolean sg_tables_expire(const SgTableCommand *command, GError **error)
{
    g_autoptr(GPtrArray) tables = list_candidates(command, error);
    guint due = 0, kept = 0;

    if (!tables)
        return FALSE;
    for (guint i = 0; i < tables->len; i++) {
        const SgTableInfo *table = tables->pdata[i];
        g_autoptr(GError) cause = NULL;

        if (!is_due(table))
            continue;
        due++;
        if (!expire_trial(command, table->name, &cause)) {
            sg_report_problem(command->reporter, "table \"%s\" is due, but is kept: %s",
                              table->name, cause->message);
            kept++;
        }
    }
    if (!due)
        sg_report_result(command->reporter, "no trial table is due%s",
                         tables->len > 0 ? ""
                                         : ", of those on which this HBase user has the right C");
    if (due > kept && !command->confirmed)
        return sg_table_command_refuse(error);
    return !kept || sg_fail(error, SG_ERROR_FAILED, "%u of %u trial %s due %s kept", kept, due,
                            sg_plural(due, "table that is", "tables that are"),
                            sg_plural(kept, "is", "are"));
}

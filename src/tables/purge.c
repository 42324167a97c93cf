/* table purge */
#include "catalog/catalog.h"
#include "core/error.h"
#include "core/text.h"
#include "summary/forget.h"
#include "tables/device_list.h"
#include "tables/purge_rows.h"
#include "tables/sample.h"
#include "tables/settings.h"
#include "tables/table_set.h"

static gboolean check_request(const SgPurgeRequest *request, GError **error)
{
    g_autofree char *from = sg_table_time_text(request->range.from_ms);
    g_autofree char *before = sg_table_time_text(request->range.to_ms);

    if (request->range.from_ms && request->range.from_ms >= request->range.to_ms)
        return sg_fail(error, SG_ERROR_USAGE,
                       "--from %s is not earlier than --before %s; swap them", from, before);
    if (request->range.to_ms > sg_clock_wall_ms() && !(request->future && request->range.from_ms))
        return sg_fail(error, SG_ERROR_USAGE,
                       "--before %s is in the future, so the newest rows would go too. A time ago "
                       "has a minus, as in -30d. To delete rows that a wrong clock dated ahead, "
                       "add --from TIME and --future",
                       before);
    for (const char *const *name = request->devices; *name; name++) {
        if (!**name || !g_utf8_validate(*name, -1, NULL))
            return sg_fail(error, SG_ERROR_USAGE, "\"%s\" is no device id: it is %s", *name,
                           **name ? "not UTF-8" : "empty");
    }
    return TRUE;
}

static GHashTable *counters_new(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
}

static GList *sorted_ids(GHashTable *counters)
{
    return counters ? g_list_sort(g_hash_table_get_keys(counters), (GCompareFunc)strcmp) : NULL;
}

static guint64 *counter(GHashTable *counters, const char *id)
{
    return g_hash_table_lookup(counters, id);
}

static gboolean refuse_ambiguous(const char *name, const char *prefix, GError **error)
{
    return sg_fail(error, SG_ERROR_FAILED,
                   "\"%s\" is ambiguous: it may mean this gateway's \"%s%s\", or the stored id "
                   "\"%s\". Nothing was deleted. Give the stored id that you mean, and add --exact",
                   name, prefix, name, name);
}

/* Adds the stored id of each device to @ids. With a device_prefix, a name means this gateway's
 * device; but if it is not configured, only while no rows are stored under the name itself. */
static gboolean resolve_ids(const SgTableCommand *command, const SgTableSet *set,
                            const SgPurgeRequest *request, GHashTable *ids, GError **error)
{
    const char *prefix = request->exact ? "" : command->config->gateway.device_prefix;
    GHashTable *configured = command->config->devices_by_id;
    g_autoptr(GHashTable) others = counters_new();
    SgRowPurge count = { command, request->range, others, TRUE };
    const SgTableInfo *table;
    guint64 n_rows;

    for (const char *const *name = request->devices; *name; name++) {
        gboolean is_configured = g_hash_table_contains(configured, *name);
        gboolean has_prefix = g_str_has_prefix(*name, prefix);

        if (*prefix && has_prefix && is_configured &&
            g_hash_table_contains(configured, *name + strlen(prefix)))
            return refuse_ambiguous(*name, prefix, error);
        if (!is_configured && !has_prefix)
            g_hash_table_insert(others, g_strdup(*name), g_new0(guint64, 1));
        g_hash_table_insert(ids,
                            g_strconcat(is_configured || !has_prefix ? prefix : "", *name, NULL),
                            g_new0(guint64, 1));
    }
    for (guint i = 0; g_hash_table_size(others) > 0 && (table = sg_table_set_own(set, i)); i++) {
        if (!sg_purge_rows(&count, table, &n_rows, error))
            return FALSE;
    }

    g_autoptr(GList) names = sorted_ids(others);

    for (const GList *name = names; name; name = name->next) {
        if (*counter(others, name->data) > 0)
            return refuse_ambiguous(name->data, prefix, error);
    }
    return TRUE;
}

/* Gateways read this note, and then give rows that they send again a newer timestamp. */
static gboolean note_purge(const SgTableCommand *command, SgTimeRange range, GError **error)
{
    const char *table =
        sg_table_short_name(command->table ? command->table : command->config->hbase.table);
    g_autoptr(GError) cause = NULL;
    SgCatalogState state;

    if (sg_catalog_note_purge(command->client, table, range.to_ms, &cause))
        return TRUE;
    if (!sg_catalog_state(command->client, table, &state, NULL) || state != SG_CATALOG_MISSING) {
        g_propagate_error(error, g_steal_pointer(&cause));
        return FALSE;
    }
    sg_report_note(command->reporter,
                   "there is no catalog to tell gateways of this purge, so HBase hides a deleted "
                   "row that one sends again; have \"saltgate table create\" run once (%s)",
                   cause->message);
    return TRUE;
}

static char *span_text(SgTimeRange range)
{
    g_autofree char *from = sg_table_time_text(range.from_ms);
    g_autofree char *before = sg_table_time_text(range.to_ms);

    return range.from_ms ? g_strdup_printf("from %s and before %s", from, before)
                         : g_strdup_printf("before %s", before);
}

static gboolean purge_table(SgRowPurge *purge, const SgTableInfo *table, GHashTable *seen,
                            guint64 *total, GError **error)
{
    const SgReporter *reporter = purge->command->reporter;
    g_autoptr(GList) ids = sorted_ids(purge->devices);
    g_autofree char *span = span_text(purge->range);
    guint64 n_rows;

    if (!sg_purge_rows(purge, table, &n_rows, error)) {
        g_prefix_error(error,
                       "the purge stopped after %" G_GUINT64_FORMAT
                       " row%s of %s, and is safe to run again: ",
                       n_rows, sg_plural_s(n_rows), table->name);
        return FALSE;
    }
    sg_report_result(reporter, "%s: %s %" G_GUINT64_FORMAT " row%s %s", table->name,
                     purge->count_only ? "would delete" : "deleted", n_rows, sg_plural_s(n_rows),
                     span);
    for (const GList *id = ids; id; id = id->next) {
        guint64 *count = counter(purge->devices, id->data);

        sg_report_result(reporter, "  %" G_GUINT64_FORMAT " of the stored id \"%s\"", *count,
                         (const char *)id->data);
        if (*count > 0)
            g_hash_table_add(seen, id->data);
        *count = 0;
    }
    *total += n_rows;
    return TRUE;
}

static gboolean update_side_tables(const SgRowPurge *purge, const SgTableInfo *readings,
                                   GError **error)
{
    SgClient *client = purge->command->client;
    g_autofree const char **ids =
        purge->devices ? (const char **)g_hash_table_get_keys_as_array(purge->devices, NULL) : NULL;

    if (sg_summaries_forget(client, readings, ids, purge->range, error) &&
        sg_marks_close_all(purge->marks, client, error) &&
        sg_device_list_forget_span(client, readings, ids, purge->range, error))
        return TRUE;
    g_prefix_error(error, "the rows are deleted, but the purge must be run again to finish: ");
    return FALSE;
}

static gboolean purge_set(SgRowPurge *purge, const SgTableSet *set, GError **error)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    g_autoptr(GList) ids = sorted_ids(purge->devices);
    g_autofree char *span = span_text(purge->range);
    const SgTableInfo *table;
    guint64 total = 0;

    for (guint i = 0; (table = sg_table_set_own(set, i)); i++) {
        if (!purge_table(purge, table, seen, &total, error))
            return FALSE;
    }
    for (const GList *id = ids; id; id = id->next) {
        if (!g_hash_table_contains(seen, id->data))
            sg_report_note(purge->command->reporter,
                           "device \"%s\" has no rows %s; is that its stored id?",
                           (const char *)id->data, span);
    }
    if (!purge->count_only)
        return update_side_tables(purge, set->readings, error);
    if (purge->range.from_ms < sg_table_oldest_ms(set->readings, sg_clock_wall_ms()))
        sg_report_note(purge->command->reporter,
                       "the summaries of that time would go too, also where the rows have expired");
    return total == 0 || sg_table_command_refuse(error);
}

gboolean sg_tables_purge(const SgTableCommand *command, const SgPurgeRequest *request,
                         GError **error)
{
    g_autoptr(SgTableSet) set = NULL;
    g_autoptr(GHashTable) ids = *request->devices ? counters_new() : NULL;
    const SgTableInfo *table;

    if (!check_request(request, error) ||
        !(set = sg_table_set_open(command, command->table, error)))
        return FALSE;
    sg_table_set_note_shared(command, set);
    for (guint i = 0; (table = sg_table_set_own(set, i)); i++) {
        if (!sg_table_sample_require_fit(command->client, table, error))
            return FALSE;
    }

    g_autoptr(SgMarks) marks = sg_marks_new(set->readings);
    SgRowPurge purge = { command, request->range, ids, !command->confirmed, marks, note_purge };

    return (!ids || resolve_ids(command, set, request, ids, error)) &&
           purge_set(&purge, set, error);
}

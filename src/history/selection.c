#include "history/selection.h"

#include "catalog/from_config.h"
#include "history/choice.h"
#include "history/cursor.h"
#include "history/device_rows.h"

/* As far as delta looks for a reading outside its range. */
#define NEARBY_MS (35 * SG_DAY_MS)

#define ADOPT_CURE "or run \"saltgate summarize --adopt\" once"

static gboolean is_empty(const char *const *list)
{
    return !list || !*list;
}

static gboolean names_all(const SgSelection *selection)
{
    return is_empty(selection->request->devices);
}

void sg_selection_add_ids(const SgSelection *selection, SgNames *devices, const char *typed)
{
    g_auto(GStrv) ids = sg_choice_ids(selection->history->config, typed);
    SgName *first = sg_names_intern(devices, ids[0], strlen(ids[0]));
    SgName *second = ids[1] ? sg_names_intern(devices, ids[1], strlen(ids[1])) : NULL;

    if (second && !g_strv_contains(selection->request->devices, first->text)) {
        first->twin = second;
        second->twin = first;
    }
}

static gboolean fits_a_pattern(const SgSelection *selection, const char *id)
{
    for (guint i = 0; i < selection->patterns->len; i++) {
        if (sg_choice_pattern_fits(selection->history->config, selection->patterns->pdata[i], id))
            return TRUE;
    }
    return names_all(selection);
}

static gboolean has_tags(const SgSelection *selection, const char *id)
{
    return sg_choice_has_tags(g_hash_table_lookup(selection->described, id),
                              selection->request->tags);
}

gboolean sg_selection_wants(const SgSelection *selection, const char *id)
{
    return (sg_names_find(selection->named, id) || fits_a_pattern(selection, id)) &&
           has_tags(selection, id);
}

const SgCatalogColumn *sg_selection_column(const SgSelection *selection, const char *id,
                                           const char *column)
{
    const SgCatalogDevice *device = g_hash_table_lookup(selection->described, id);

    return device ? sg_catalog_device_column(device, column) : NULL;
}

GArray *sg_selection_ranges(const SgSelection *selection, SgTimeRange range)
{
    GArray *ranges = g_array_new(FALSE, FALSE, sizeof(SgDeviceRange));

    for (guint i = 0; i < sg_names_count(selection->query.devices); i++)
        g_array_append_vals(
            ranges, &(SgDeviceRange){ sg_names_get(selection->query.devices, i), range }, 1);
    return ranges;
}

static const char *readings_table(const SgHistory *history)
{
    if (history->table->kind == SG_READINGS_TABLE)
        return history->table->name;
    return history->readings ? history->readings
                             : sg_table_short_name(history->config->hbase.table);
}

/* Of @only, or of all devices if that is NULL. Adds their ids to @listed. */
static gboolean read_catalog(SgSelection *selection, const SgNames *only, SgCatalogParts parts,
                             SgNames *listed, GError **error)
{
    const char *table = readings_table(selection->history);
    g_autofree const char **ids = only ? g_new0(const char *, sg_names_count(only) + 1) : NULL;
    SgClient *client = selection->query.client;
    g_autofree char *name = sg_catalog_table_name(table);
    g_autoptr(GPtrArray) devices = NULL;
    SgRetry retry = { 0 };
    GError *cause = NULL;

    while (!sg_catalog_state(client, table, &selection->catalog, &cause))
        if (!sg_retry(&retry, client, name, g_steal_pointer(&cause), error))
            return FALSE;
    if (selection->catalog == SG_CATALOG_MISSING)
        return TRUE;
    for (guint i = 0; only && i < sg_names_count(only); i++)
        ids[i] = sg_names_get(only, i)->text;
    while (
        !(devices = sg_catalog_devices(client, table, ids, parts | SG_CATALOG_READ_ONLY, &cause)))
        if (!sg_retry(&retry, client, name, g_steal_pointer(&cause), error))
            return FALSE;
    g_ptr_array_set_free_func(devices, NULL);
    for (guint i = 0; i < devices->len; i++) {
        SgCatalogDevice *device = devices->pdata[i];

        sg_names_intern(listed, device->id, strlen(device->id));
        g_hash_table_replace(selection->described, device->id, device);
    }
    return TRUE;
}

/* The configuration describes what the catalog lacks. */
static void add_configured(SgSelection *selection, const SgNames *only, SgNames *configured)
{
    const SgConfig *config = selection->history->config;

    for (guint i = 0; i < config->devices->len; i++) {
        const SgDeviceConfig *device = config->devices->pdata[i];
        g_autofree char *id = g_strconcat(config->gateway.device_prefix, device->id, NULL);

        if (device->wildcard || (only && !sg_names_find(only, id)))
            continue;
        sg_names_intern(configured, id, strlen(id));

        g_autoptr(SgCatalogDevice) own =
            sg_catalog_device_from_config(device, config->gateway.device_prefix, device->id);
        const SgCatalogDevice *known = g_hash_table_lookup(selection->described, id);
        SgCatalogDevice *both = sg_catalog_device_new(id);

        /* The columns of the catalog's entry may be those of other devices too. */
        if (known)
            sg_catalog_device_merge(both, known);
        sg_catalog_device_merge(both, own);
        g_hash_table_replace(selection->described, both->id, both);
    }
}

/* A complete catalog knows nothing of a 0.1.0 gateway or another program. So the devices of the
 * claims and of a sample of the keys are added to @listed, and none of them may be new. */
static gboolean test_catalog(SgSelection *selection, SgNames *listed, GError **error)
{
    SgQuery query = selection->query;
    guint n_listed = sg_names_count(listed);

    if (selection->catalog != SG_CATALOG_COMPLETE)
        return TRUE;
    query.devices = listed;
    if (!sg_query_sample_devices(&query, selection->request->range, error) ||
        !sg_old_claims_read(&query, NULL, NULL, error))
        return FALSE;
    selection->complete = sg_names_count(listed) == n_listed;
    return TRUE;
}

static void hint_at_search(const SgSelection *selection)
{
    if (selection->query.table->keys.layout == SG_LAYOUT_TIME_FIRST)
        sg_history_hint(selection->history,
                        "the server is checking every key of the range to find all devices; to "
                        "save this, name the devices, " ADOPT_CURE);
    else if (!selection->request->quick)
        sg_history_hint(selection->history,
                        "the server is checking every key to find all devices; to save this, name "
                        "the devices, add --quick, " ADOPT_CURE);
}

static gboolean search_devices(SgSelection *selection, SgListing listing, SgNames *listed,
                               GError **error)
{
    SgTimeRange range = selection->request->range;
    SgQuery query = selection->query;

    query.devices = listed;
    hint_at_search(selection);
    if (!sg_query_list_devices(&query, range, error))
        return FALSE;
    sg_history_hint(selection->history, NULL);
    if (listing != SG_LIST_WITH_SILENT || query.table->keys.layout == SG_LAYOUT_DEVICE_FIRST)
        return TRUE;
    return sg_query_sample_devices(
               &query, (SgTimeRange){ range.from_ms - NEARBY_MS, range.from_ms }, error) &&
           sg_query_sample_devices(&query, (SgTimeRange){ range.to_ms, range.to_ms + NEARBY_MS },
                                   error);
}

/* Another program may have stored a device that the sample of the keys does not show. That is worth
 * a search with --raw, and before a pattern is said to fit no device. */
static gboolean doubts_catalog(const SgSelection *selection, const SgNames *listed)
{
    for (const char *const *typed = selection->request->devices; typed && *typed; typed++) {
        gboolean fits = !sg_choice_is_pattern(*typed);

        for (guint i = 0; !fits && i < sg_names_count(listed); i++)
            fits = sg_choice_pattern_fits(selection->history->config, *typed,
                                          sg_names_get(listed, i)->text);
        if (!fits)
            return TRUE;
    }
    return selection->request->raw;
}

/* Sets @closed if @listed then has every device that matters. */
static gboolean list_devices(SgSelection *selection, SgListing listing, SgNames *listed,
                             gboolean *closed, GError **error)
{
    gboolean needed = !names_all(selection) || listing == SG_LIST_WITH_SILENT ||
                      (listing == SG_LIST_IF_CATALOG && selection->catalog != SG_CATALOG_MISSING);

    /* Only a described device has tags. */
    *closed = !is_empty(selection->request->tags);
    if (*closed || listing == SG_LIST_NEVER)
        return TRUE;
    if ((needed || listing != SG_LIST_FOR_PATTERNS || selection->request->early_header) &&
        !test_catalog(selection, listed, error))
        return FALSE;
    *closed = needed || (selection->complete && listing != SG_LIST_FOR_PATTERNS);
    if (!*closed && selection->query.table->keys.layout == SG_LAYOUT_DEVICE_FIRST)
        hint_at_search(selection);
    if (!needed || (selection->complete && !doubts_catalog(selection, listed)))
        return TRUE;

    guint n_listed = sg_names_count(listed);

    if (!search_devices(selection, listing, listed, error))
        return FALSE;
    selection->complete &= sg_names_count(listed) == n_listed;
    return TRUE;
}

static gboolean exists_as_typed(const SgSelection *selection, const SgNames *listed,
                                const char *typed)
{
    g_auto(GStrv) ids = sg_choice_ids(selection->history->config, typed);

    return sg_names_find(listed, ids[0]) || (ids[1] && sg_names_find(listed, ids[1]));
}

static void add_wanted(SgSelection *selection, const SgNames *candidates)
{
    for (guint i = 0; i < sg_names_count(candidates); i++) {
        const char *id = sg_names_get(candidates, i)->text;

        if (sg_selection_wants(selection, id))
            sg_names_intern(selection->query.devices, id, strlen(id));
    }
}

static gboolean choose_devices(SgSelection *selection, SgListing listing, SgCatalogParts parts,
                               GError **error)
{
    const char *const *typed = selection->request->devices;
    g_autoptr(SgNames) listed = sg_names_new();
    g_autoptr(SgNames) configured = sg_names_new();
    gboolean closed = TRUE, lists = names_all(selection);

    for (guint i = 0; typed && typed[i]; i++) {
        lists |= sg_choice_is_pattern(typed[i]);
        if (!sg_choice_is_pattern(typed[i]))
            sg_selection_add_ids(selection, selection->named, typed[i]);
    }
    if (!read_catalog(selection, lists ? NULL : selection->named, parts, listed, error))
        return FALSE;
    add_configured(selection, lists ? NULL : selection->named, configured);
    if (lists && !list_devices(selection, listing, listed, &closed, error))
        return FALSE;
    if (!lists || !is_empty(selection->request->tags))
        selection->complete = selection->catalog == SG_CATALOG_COMPLETE;

    for (guint i = 0; typed && typed[i]; i++) {
        if (sg_choice_is_pattern(typed[i]) && !exists_as_typed(selection, listed, typed[i]) &&
            !exists_as_typed(selection, configured, typed[i])) {
            g_ptr_array_add(selection->patterns, (gpointer)typed[i]);
            continue;
        }
        sg_selection_add_ids(selection, selection->named, typed[i]);
        if (is_empty(selection->request->tags))
            sg_selection_add_ids(selection, selection->query.devices, typed[i]);
    }
    add_wanted(selection, listed);
    if (!selection->complete || !is_empty(selection->request->tags))
        add_wanted(selection, configured);
    if (closed)
        sg_names_close(selection->query.devices);
    return TRUE;
}

SgSelection *sg_selection_new(const SgHistory *history, const SgHistoryRequest *request,
                              SgListing listing, SgCatalogParts parts, GError **error)
{
    g_autoptr(SgSelection) selection = g_new(SgSelection, 1);

    *selection = (SgSelection){
        history,
        request,
        { history->client, sg_pool_new(history->client, history->cancel_fd), history->table,
          sg_names_new(), .quick = request->quick, .progress = history->progress,
          .progress_data = history->data },
        .described = g_hash_table_new_full(g_str_hash, g_str_equal, NULL,
                                           (GDestroyNotify)sg_catalog_device_free),
        .named = sg_names_new(),
        .patterns = g_ptr_array_new(),
    };
    if (!choose_devices(selection, listing, parts | (is_empty(request->tags) ? 0 : SG_CATALOG_TAGS),
                        error))
        return NULL;
    return g_steal_pointer(&selection);
}

void sg_selection_free(SgSelection *selection)
{
    if (!selection)
        return;
    sg_pool_free(selection->query.pool);
    sg_names_free(selection->query.devices);
    sg_names_free(selection->named);
    g_hash_table_unref(selection->described);
    g_ptr_array_unref(selection->patterns);
    g_free(selection);
}

#include "catalog/entry.h"

const char *const sg_fleet_health_names[] = { "ok", "degraded", "failing", "silent", NULL };

static void pair_free(gpointer data)
{
    SgCatalogPair *pair = data;

    g_free(pair->name);
    g_free(pair->value);
    g_free(pair);
}

static GPtrArray *pairs_new(void)
{
    return g_ptr_array_new_with_free_func(pair_free);
}

static SgCatalogPair *find_pair(const GPtrArray *pairs, const char *name)
{
    for (guint i = 0; i < pairs->len; i++)
        if (g_str_equal(((SgCatalogPair *)pairs->pdata[i])->name, name))
            return pairs->pdata[i];
    return NULL;
}

static void replace_text(char **text, const char *with)
{
    char *copy = g_strdup(with);

    g_free(*text);
    *text = copy;
}

void sg_catalog_pairs_add(GPtrArray *pairs, const char *name, const char *value)
{
    SgCatalogPair *pair = g_new(SgCatalogPair, 1);

    *pair = (SgCatalogPair){ g_strdup(name), g_strdup(value) };
    g_ptr_array_add(pairs, pair);
}

void sg_catalog_pairs_replace(GPtrArray *pairs, char *const *list)
{
    g_ptr_array_set_size(pairs, 0);
    for (; list && *list; list += 2)
        sg_catalog_pairs_add(pairs, list[0], list[1]);
}

const char *sg_catalog_pairs_get(const GPtrArray *pairs, const char *name)
{
    const SgCatalogPair *pair = find_pair(pairs, name);

    return pair ? pair->value : NULL;
}

static void copy_pairs(GPtrArray *to, const GPtrArray *from)
{
    g_ptr_array_set_size(to, 0);
    for (guint i = 0; i < from->len; i++) {
        const SgCatalogPair *pair = from->pdata[i];

        sg_catalog_pairs_add(to, pair->name, pair->value);
    }
}

static void period_clear(gpointer data)
{
    g_free(((SgUnitPeriod *)data)->unit);
}

static void column_free(gpointer data)
{
    SgCatalogColumn *column = data;

    g_free(column->name);
    g_free(column->point);
    g_free(column->description);
    g_ptr_array_unref(column->labels);
    g_free(column->rollover);
    g_free(column->max_rate);
    g_array_unref(column->units);
    g_free(column);
}

static const SgUnitPeriod *period_at(const SgCatalogColumn *column, guint index)
{
    return &g_array_index(column->units, SgUnitPeriod, index);
}

const char *sg_catalog_column_unit(const SgCatalogColumn *column)
{
    return column->units->len ? period_at(column, column->units->len - 1)->unit : NULL;
}

const char *sg_catalog_column_unit_in(const SgCatalogColumn *column, gint64 from_ms, gint64 to_ms,
                                      gint64 *changed_ms)
{
    const char *unit = NULL;
    gint64 change_ms = 0;

    for (guint i = 0; i < column->units->len && !change_ms; i++) {
        const SgUnitPeriod *period = period_at(column, i);

        if (i == 0 || period->from_ms <= from_ms)
            unit = period->unit;
        else if (period->from_ms < to_ms)
            change_ms = period->from_ms;
    }
    if (changed_ms)
        *changed_ms = change_ms;
    return change_ms ? NULL : unit;
}

void sg_catalog_column_set_unit(SgCatalogColumn *column, const char *unit, gint64 from_ms)
{
    guint n_periods = column->units->len;

    if (g_strcmp0(unit, sg_catalog_column_unit(column)) == 0)
        return;
    SgUnitPeriod period = { 0, g_strdup(unit) };

    if (n_periods > 0)
        period.from_ms = MAX(from_ms, period_at(column, n_periods - 1)->from_ms + 1);
    g_array_append_val(column->units, period);
}

SgCatalogDevice *sg_catalog_device_new(const char *id)
{
    SgCatalogDevice *device = g_new0(SgCatalogDevice, 1);

    device->id = g_strdup(id);
    device->tags = pairs_new();
    device->columns = g_ptr_array_new_with_free_func(column_free);
    return device;
}

void sg_catalog_device_free(SgCatalogDevice *device)
{
    if (!device)
        return;
    g_free(device->id);
    g_free(device->gateway);
    g_ptr_array_unref(device->tags);
    g_clear_pointer(&device->columns_by_name, g_hash_table_unref);
    g_ptr_array_unref(device->columns);
    g_free(device);
}

GPtrArray *sg_catalog_device_array_new(void)
{
    return g_ptr_array_new_with_free_func((GDestroyNotify)sg_catalog_device_free);
}

GHashTable *sg_catalog_device_index(const GPtrArray *devices)
{
    GHashTable *by_id = g_hash_table_new(g_str_hash, g_str_equal);

    for (guint i = 0; i < devices->len; i++)
        g_hash_table_insert(by_id, ((SgCatalogDevice *)devices->pdata[i])->id, devices->pdata[i]);
    return by_id;
}

int sg_catalog_device_compare(gconstpointer a, gconstpointer b)
{
    return strcmp((*(SgCatalogDevice *const *)a)->id, (*(SgCatalogDevice *const *)b)->id);
}

SgCatalogColumn *sg_catalog_device_column(const SgCatalogDevice *device, const char *name)
{
    return device->columns_by_name ? g_hash_table_lookup(device->columns_by_name, name) : NULL;
}

SgCatalogColumn *sg_catalog_device_add_column(SgCatalogDevice *device, const char *name)
{
    SgCatalogColumn *column = sg_catalog_device_column(device, name);

    if (column)
        return column;
    column = g_new0(SgCatalogColumn, 1);
    column->name = g_strdup(name);
    column->labels = pairs_new();
    column->units = g_array_new(FALSE, FALSE, sizeof(SgUnitPeriod));
    g_array_set_clear_func(column->units, period_clear);
    g_ptr_array_add(device->columns, column);
    if (!device->columns_by_name)
        device->columns_by_name = g_hash_table_new(g_str_hash, g_str_equal);
    g_hash_table_insert(device->columns_by_name, column->name, column);
    return column;
}

void sg_catalog_device_share_columns(SgCatalogDevice *device, const SgCatalogDevice *owner)
{
    g_clear_pointer(&device->columns_by_name, g_hash_table_unref);
    g_ptr_array_unref(device->columns);
    device->columns = g_ptr_array_ref(owner->columns);
    if (owner->columns_by_name)
        device->columns_by_name = g_hash_table_ref(owner->columns_by_name);
}

void sg_catalog_device_note_value(SgCatalogDevice *device, const char *column, gint64 time_ms)
{
    SgCatalogColumn *found = sg_catalog_device_add_column(device, column);

    found->last_ms = MAX(found->last_ms, time_ms);
    device->last_ms = MAX(device->last_ms, time_ms);
}

static void merge_units(SgCatalogColumn *column, const SgCatalogColumn *update, gboolean replace)
{
    guint n_known = column->units->len;

    if (n_known > 0 && !replace)
        return;
    for (guint i = 0; i < update->units->len; i++) {
        const SgUnitPeriod *period = period_at(update, i);
        gboolean is_last = i + 1 == update->units->len;

        if (n_known == 0 || is_last || period->from_ms > period_at(column, n_known - 1)->from_ms)
            sg_catalog_column_set_unit(column, period->unit, period->from_ms);
    }
}

static void merge_column(SgCatalogColumn *column, const SgCatalogColumn *update, gboolean replace)
{
    if (replace || column->type == SG_COLUMN_UNKNOWN)
        column->type = update->type;
    if (replace || !column->point)
        replace_text(&column->point, update->point);
    if (replace || !column->description)
        replace_text(&column->description, update->description);
    if (replace || column->labels->len == 0)
        copy_pairs(column->labels, update->labels);
    if (replace || !column->rollover)
        replace_text(&column->rollover, update->rollover);
    if (replace || !column->max_rate) {
        replace_text(&column->max_rate, update->max_rate);
        column->max_rate_ms = update->max_rate_ms;
    }
    if (replace || !column->every_ms)
        column->every_ms = update->every_ms;
    merge_units(column, update, replace);
    column->last_ms = MAX(column->last_ms, update->last_ms);
}

void sg_catalog_device_merge(SgCatalogDevice *device, const SgCatalogDevice *update)
{
    gboolean replace = update->gateway != NULL;

    if (replace)
        replace_text(&device->gateway, update->gateway);
    if (replace || !device->interval_ms)
        device->interval_ms = update->interval_ms;
    if (replace || device->tags->len == 0)
        copy_pairs(device->tags, update->tags);
    for (guint i = 0; i < update->columns->len; i++) {
        const SgCatalogColumn *column = update->columns->pdata[i];

        merge_column(sg_catalog_device_add_column(device, column->name), column, replace);
    }
    device->last_ms = MAX(device->last_ms, update->last_ms);
}

SgCatalogGateway *sg_catalog_gateway_new(const char *name)
{
    SgCatalogGateway *gateway = g_new0(SgCatalogGateway, 1);

    gateway->name = g_strdup(name);
    gateway->problems = g_ptr_array_new_with_free_func(g_free);
    gateway->down = g_ptr_array_new_with_free_func(g_free);
    gateway->alarms = pairs_new();
    gateway->tags = pairs_new();
    return gateway;
}

void sg_catalog_gateway_free(SgCatalogGateway *gateway)
{
    if (!gateway)
        return;
    g_free(gateway->name);
    g_free(gateway->version);
    g_ptr_array_unref(gateway->problems);
    g_ptr_array_unref(gateway->down);
    g_ptr_array_unref(gateway->alarms);
    g_ptr_array_unref(gateway->tags);
    g_free(gateway);
}

void sg_catalog_gateway_add_alarm(SgCatalogGateway *gateway, const char *device, const char *alarm)
{
    if (gateway->n_alarms++ < SG_CATALOG_LIST_MAX)
        sg_catalog_pairs_add(gateway->alarms, device, alarm);
}

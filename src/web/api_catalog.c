/* The lists of the JSON API that come from the catalog. */
#include "catalog/encoding.h"
#include "web/api.h"

gboolean sg_api_fleet(SgVisit *visit, GError **error)
{
    g_autoptr(GPtrArray) gateways = sg_visit_gateways(visit, error);
    SgJson *out = visit->exchange->json;

    if (!gateways)
        return FALSE;
    sg_json_object(out, NULL);
    sg_json_number(out, "now_ms", sg_clock_wall_ms());
    sg_json_array(out, "gateways");
    for (guint i = 0; i < gateways->len; i++)
        sg_catalog_gateway_to_json(out, gateways->pdata[i]);
    sg_json_end(out);
    sg_json_end(out);
    return TRUE;
}

gboolean sg_api_devices(SgVisit *visit, GError **error)
{
    const char *search = sg_http_exchange_text(visit->exchange, "q");
    guint limit = SG_API_LIST_MAX, total = 0;

    if (!sg_http_exchange_count(visit->exchange, "limit", SG_API_LIST_MAX, &limit, error))
        return FALSE;
    g_autoptr(SgDirectory) directory = sg_visit_directory(visit, error);
    SgJson *out = visit->exchange->json;

    if (!directory)
        return FALSE;
    sg_json_object(out, NULL);
    sg_json_array(out, "devices");
    for (guint i = 0; i < directory->devices->len; i++) {
        const SgCatalogDevice *device = directory->devices->pdata[i];

        if (!sg_search_matches(search, device->id, device->tags) || total++ >= limit)
            continue;
        sg_json_object(out, NULL);
        sg_json_text(out, "id", device->id);
        sg_json_text(out, "gateway", device->gateway);
        sg_catalog_write_tags(out, device);
        sg_json_end(out);
    }
    sg_json_end(out);
    sg_json_number(out, "total", total);
    sg_json_text(out, "note", sg_directory_gap(directory));
    sg_json_end(out);
    return TRUE;
}

gboolean sg_api_describe(SgVisit *visit, GError **error)
{
    g_auto(GStrv) ids = sg_http_exchange_texts(visit->exchange, "device");
    g_autoptr(SgDirectory) directory = sg_visit_directory(visit, error);
    SgJson *out = visit->exchange->json;

    if (!directory)
        return FALSE;
    sg_json_object(out, NULL);
    sg_json_array(out, "devices");
    for (guint i = 0; *ids ? ids[i] != NULL : i < directory->devices->len; i++) {
        const SgCatalogDevice *device =
            *ids ? g_hash_table_lookup(directory->by_id, ids[i]) : directory->devices->pdata[i];

        if (!device)
            continue;
        sg_catalog_device_to_json(out, device);
        if (!sg_http_exchange_trim(visit->exchange, FALSE, error))
            return FALSE;
    }
    sg_json_end(out);
    sg_json_end(out);
    return TRUE;
}

static gboolean counts_energy(const SgCatalogColumn *column)
{
    const char *unit = sg_catalog_column_unit(column);

    return column->max_rate || (unit && g_str_has_suffix(unit, "Wh"));
}

gboolean sg_api_points(SgVisit *visit, GError **error)
{
    g_autoptr(SgDirectory) directory = sg_visit_directory(visit, error);
    g_autoptr(GTree) points = sg_name_set_new();
    g_autoptr(GTree) counters = sg_name_set_new();
    SgJson *out = visit->exchange->json;

    if (!directory)
        return FALSE;
    for (guint i = 0; i < directory->devices->len; i++) {
        const GPtrArray *columns = ((SgCatalogDevice *)directory->devices->pdata[i])->columns;

        for (guint c = 0; c < columns->len; c++) {
            g_tree_insert(points, (char *)sg_column_point(columns->pdata[c]), NULL);
            if (counts_energy(columns->pdata[c]))
                g_tree_insert(counters, (char *)sg_column_point(columns->pdata[c]), NULL);
        }
    }
    sg_json_object(out, NULL);
    sg_name_set_write(points, out, "points", "", SG_API_LIST_MAX);
    sg_name_set_write(counters, out, "counters", "", SG_API_LIST_MAX);
    sg_json_end(out);
    return TRUE;
}

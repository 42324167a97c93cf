/* It also has the calls of catalog.h that read and forget gateways. */
#include "catalog/gateway_row.h"

#include "catalog/catalog.h"
#include "catalog/encoding.h"
#include "catalog/rows.h"
#include "core/error.h"
#include "hbase/put.h"

#define GATEWAY 'g'
#define STATUS "status"
#define RUN "run."
#define STOPPED "stopped"

SgRow sg_catalog_gateway_row(const SgCatalogGateway *gateway, GStringChunk *text,
                             SgRowCell cells[SG_CATALOG_GATEWAY_CELLS])
{
    g_autofree char *run = g_strdup_printf(RUN "%" G_GINT64_MODIFIER "x", gateway->run_id);
    const char *health = gateway->stopped ? STOPPED : sg_fleet_health_names[gateway->health];
    g_autoptr(GString) status = g_string_new(NULL);
    g_autoptr(SgJson) json = sg_json_new(status);

    sg_json_object(json, NULL);
    sg_catalog_write_gateway(json, gateway);
    sg_json_end(json);
    cells[0] = (SgRowCell){ SG_SLICE(STATUS), sg_slice_of(g_string_chunk_insert(text, status->str)),
                            SG_SERVER_TIME };
    cells[1] = (SgRowCell){ sg_slice_of(g_string_chunk_insert(text, run)), sg_slice_of(health),
                            SG_SERVER_TIME };
    return (SgRow){ sg_catalog_rows_key(text, GATEWAY, gateway->name), cells,
                    SG_CATALOG_GATEWAY_CELLS };
}

/* A run's cell holds its health, or STOPPED. Returns 0 for any other cell. */
static guint64 run_of(const SgRowCell *cell)
{
    g_autofree char *qualifier = sg_catalog_rows_text(cell->qualifier);

    return g_str_has_prefix(qualifier, RUN) ? g_ascii_strtoull(qualifier + strlen(RUN), NULL, 16)
                                            : 0;
}

static gboolean holds(const SgRowCell *cell, const char *text)
{
    return sg_slice_equal(cell->value, sg_slice_of(text));
}

/* The status is that of the last report, whichever gateway of this name has made it. */
static void note_shared_name(SgCatalogGateway *gateway, const SgRow *row)
{
    guint n_runs = 0;
    gboolean silent = FALSE, failing = FALSE;

    for (const SgRowCell *cell = row->cells; cell < row->cells + row->n_cells; cell++) {
        if (!run_of(cell) || holds(cell, STOPPED))
            continue;
        n_runs++;
        silent |= cell->timestamp_ms < gateway->seen_ms - SG_CATALOG_SILENT_MS;
        failing |= holds(cell, sg_fleet_health_names[SG_FLEET_FAILING]);
    }
    if (n_runs < 2)
        return;
    char *problem = g_strdup_printf(
        "%u gateways report under this name%s; give each its own [gateway] name%s", n_runs,
        silent    ? ", and one is silent"
        : failing ? ", and one is failing"
                  : "",
        silent ? ", or run \"saltgate fleet forget\" if that one is gone" : "");

    gateway->health =
        MAX(gateway->health, silent || failing ? SG_FLEET_FAILING : SG_FLEET_DEGRADED);
    g_ptr_array_insert(gateway->problems, 0, problem);
    if (gateway->problems->len > SG_CATALOG_LIST_MAX)
        g_ptr_array_set_size(gateway->problems, SG_CATALOG_LIST_MAX);
}

static gpointer read_gateway(const SgRow *row, gpointer unused)
{
    g_autofree char *name = sg_catalog_rows_id(row);
    g_autofree char *json = NULL;
    SgCatalogGateway *gateway = sg_catalog_gateway_new(name);

    for (const SgRowCell *cell = row->cells; cell < row->cells + row->n_cells; cell++) {
        if (!json && sg_catalog_rows_is_cell(cell, STATUS)) {
            json = sg_catalog_rows_text(cell->value);
            gateway->seen_ms = MAX(cell->timestamp_ms, 0);
        }
    }
    sg_catalog_read_gateway(gateway, json ? json : "");
    note_shared_name(gateway, row);
    return gateway;
}

static int compare_gateways(gconstpointer a, gconstpointer b)
{
    return strcmp((*(SgCatalogGateway *const *)a)->name, (*(SgCatalogGateway *const *)b)->name);
}

GPtrArray *sg_catalog_gateways(SgClient *client, const char *table, gint64 now_ms, GError **error)
{
    g_autoptr(GPtrArray) gateways =
        g_ptr_array_new_with_free_func((GDestroyNotify)sg_catalog_gateway_free);

    if (!sg_catalog_rows_scan(client, table, GATEWAY, &(SgColumns){ SG_CATALOG_FAMILY },
                              read_gateway, NULL, gateways, error))
        return NULL;
    /* This machine's clock may be behind HBase's. */
    for (guint i = 0; i < gateways->len; i++)
        now_ms = MAX(now_ms, ((SgCatalogGateway *)gateways->pdata[i])->seen_ms);
    for (guint i = 0; i < gateways->len; i++) {
        SgCatalogGateway *gateway = gateways->pdata[i];

        if (gateway->stopped || now_ms - gateway->seen_ms > SG_CATALOG_SILENT_MS)
            gateway->health = SG_FLEET_SILENT;
    }
    g_ptr_array_sort(gateways, compare_gateways);
    return g_steal_pointer(&gateways);
}

/* A gateway that finds none of its own runs is new, and may replace a dead one. So it removes all,
 * and a gateway that still runs is back with its next report. */
gboolean sg_catalog_forget_runs(SgClient *client, const char *table, const char *name,
                                gboolean (*is_own)(void *data, guint64 run_id), void *data,
                                GError **error)
{
    g_autoptr(SgPage) page =
        sg_catalog_rows_get(client, table, GATEWAY, (const char *[]){ name, NULL },
                            &(SgColumns){ SG_CATALOG_FAMILY }, error);

    if (!page)
        return FALSE;
    const SgRow *row = page->rows;
    g_autofree char *catalog = sg_catalog_table_name(table);
    g_autofree SgRowCell *cells = g_new(SgRowCell, row->n_cells);
    SgRow ended = { row->key, cells };
    gboolean is_new = TRUE;

    for (const SgRowCell *cell = row->cells; cell < row->cells + row->n_cells; cell++)
        is_new &= !(run_of(cell) && is_own(data, run_of(cell)));
    for (const SgRowCell *cell = row->cells; cell < row->cells + row->n_cells; cell++)
        if (run_of(cell) && (is_new || holds(cell, STOPPED) || is_own(data, run_of(cell))))
            cells[ended.n_cells++] = *cell;
    return ended.n_cells == 0 ||
           sg_client_delete_cells(client, catalog, SG_CATALOG_FAMILY, &ended, 1, error) ||
           sg_catalog_rows_explain(client, catalog, error);
}

gboolean sg_catalog_forget_gateway(SgClient *client, const char *table, const char *name,
                                   GError **error)
{
    guint n_found;

    if (!sg_catalog_rows_remove(client, table, GATEWAY, (const char *[]){ name, NULL }, &n_found,
                                error))
        return FALSE;
    return n_found > 0 ||
           sg_fail(error, SG_ERROR_FAILED,
                   "table \"%s\" has no gateway \"%s\"; \"saltgate fleet\" lists the names", table,
                   name);
}

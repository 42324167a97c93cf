#include "tables/calls.h"

#include "core/clock.h"
#include "hbase/diagnose.h"
#include "history/cursor.h"

#define PING_MS (3 * SG_SECOND_MS) /* on a new connection, which may need TLS and a login */

const SgRowCell *sg_cells_find(const SgRowCell *cells, guint n_cells, SgSlice name)
{
    while (n_cells-- > 0) {
        if (sg_slice_equal(cells[n_cells].qualifier, name))
            return &cells[n_cells];
    }
    return NULL;
}

SgTableInfo *sg_retry_open(SgClient *client, const SgHbaseConfig *config, SgTableKind kind,
                           const char *name, GError **error)
{
    g_autoptr(SgTableInfo) configured = sg_table_configured(config, kind, name);

    for (SgRetry retry = { 0 };;) {
        GError *cause = NULL;
        SgTableInfo *table = sg_table_open(client, config, kind, name, &cause);

        if (!table && !sg_diagnose_lost_region(client, cause, PING_MS)) {
            g_propagate_error(error, cause);
            return NULL;
        }
        if (table || !sg_retry(&retry, client, configured->name, cause, error))
            return table;
    }
}

gboolean sg_retry_find(SgClient *client, const SgHbaseConfig *config, SgTableKind kind,
                       const char *name, SgTableInfo **table, GError **error)
{
    g_autoptr(GError) cause = NULL;

    *table = sg_retry_open(client, config, kind, name, &cause);
    if (*table || g_error_matches(cause, SG_TABLE_ERROR, SG_TABLE_ERROR_MISSING))
        return TRUE;
    g_propagate_error(error, g_steal_pointer(&cause));
    return FALSE;
}

SgPage *sg_retry_scan(SgClient *client, const char *table, const SgScan *scan, GError **error)
{
    for (SgRetry retry = { 0 };;) {
        GError *cause = NULL;
        SgPage *page = sg_client_scan(client, table, scan, &cause);

        if (page || !sg_retry(&retry, client, table, cause, error))
            return page;
    }
}

SgPage *sg_retry_get(SgClient *client, const SgTableInfo *table, const SgSlice *keys, guint n_keys,
                     GError **error)
{
    for (SgRetry retry = { 0 };;) {
        GError *cause = NULL;
        SgPage *page =
            sg_client_get(client, table->name, &(SgColumns){ table->family }, keys, n_keys, &cause);

        if (page || !sg_retry(&retry, client, table->name, cause, error))
            return page;
    }
}

static gboolean has_keys(const SgPage *page, const SgSlice *keys, guint n_keys)
{
    for (guint i = 0; i < n_keys; i++) {
        if (i >= page->n_rows || !sg_slice_equal(page->rows[i].key, keys[i]))
            return FALSE;
    }
    return TRUE;
}

SgPage *sg_retry_get_neighbours(SgClient *client, const SgTableInfo *table, const SgSlice *keys,
                                guint n_keys, gboolean *scattered, GError **error)
{
    if (!*scattered && n_keys > 0) {
        const SgScan scan = { keys[0], .columns = { table->family }, .rows = n_keys,
                              .skip_block_cache = TRUE };
        g_autoptr(SgPage) page = sg_retry_scan(client, table->name, &scan, error);

        if (!page || has_keys(page, keys, n_keys))
            return g_steal_pointer(&page);
        *scattered = TRUE;
    }
    return sg_retry_get(client, table, keys, n_keys, error);
}

gboolean sg_retry_put(SgClient *client, const SgTableInfo *table, const SgRow *rows, guint n_rows,
                      GError **error)
{
    for (SgRetry retry = { 0 };;) {
        GError *cause = NULL;
        gboolean done = sg_client_put(client, table->name, table->family, rows, n_rows, &cause);

        if (done || !sg_retry(&retry, client, table->name, cause, error))
            return done;
    }
}

gboolean sg_retry_delete(SgClient *client, const SgTableInfo *table, const SgRow *rows,
                         guint n_rows, GError **error)
{
    for (SgRetry retry = { 0 };;) {
        GError *cause = NULL;
        gboolean done = sg_client_delete(client, table->name, rows, n_rows, &cause);

        if (done || !sg_retry(&retry, client, table->name, cause, error))
            return done;
    }
}

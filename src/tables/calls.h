/* calls.h: calls on a table's own family that are tried again as sg_retry() allows. Errors name
 * the cause and the cure. */
#pragma once

#include "hbase/table.h"

/* The last cell with the qualifier @name, or NULL. */
const SgRowCell *sg_cells_find(const SgRowCell *cells, guint n_cells, SgSlice name);

/* sg_table_open(), which waits for a region but fails at once where no server answers. */
SgTableInfo *sg_retry_open(SgClient *client, const SgHbaseConfig *config, SgTableKind kind,
                           const char *name, GError **error);

/* The same, but a missing table sets *@table to NULL and is no error. */
gboolean sg_retry_find(SgClient *client, const SgHbaseConfig *config, SgTableKind kind,
                       const char *name, SgTableInfo **table, GError **error);

SgPage *sg_retry_scan(SgClient *client, const char *table, const SgScan *scan, GError **error);
SgPage *sg_retry_get(SgClient *client, const SgTableInfo *table, const SgSlice *keys, guint n_keys,
                     GError **error);

/* As sg_retry_get(), for @keys in order. A scan costs the server a fraction of what gets do, so it
 * tries one unless *@scattered, and sets that if the keys turn out not to be neighbours. */
SgPage *sg_retry_get_neighbours(SgClient *client, const SgTableInfo *table, const SgSlice *keys,
                                guint n_keys, gboolean *scattered, GError **error);

gboolean sg_retry_put(SgClient *client, const SgTableInfo *table, const SgRow *rows, guint n_rows,
                      GError **error);
gboolean sg_retry_delete(SgClient *client, const SgTableInfo *table, const SgRow *rows,
                         guint n_rows, GError **error);

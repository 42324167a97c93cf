/* rows.h: the rows of the catalog's table, for the files of this folder. A key is a letter for the
 * kind of entry, a salt digit, a dot and the id. docs/fleet.md lists the cells. @table is the name
 * of the readings table. */
#pragma once

#include "hbase/table_restricted.h"

/* The key is kept in @text. */
SgSlice sg_catalog_rows_key(GStringChunk *text, char kind, const char *id);
char *sg_catalog_rows_id(const SgRow *row);

/* A copy that is valid UTF-8. */
char *sg_catalog_rows_text(SgSlice slice);
gboolean sg_catalog_rows_is_cell(const SgRowCell *cell, const char *qualifier);

/* 0 if the cell is missing, or holds no whole number. */
gint64 sg_catalog_rows_number(const SgRow *row, const char *qualifier);

/* Makes an entry of a row. */
typedef gpointer (*SgCatalogReadRow)(const SgRow *row, gpointer data);

/* Adds an entry for each row that was found. */
void sg_catalog_rows_read(const SgPage *page, SgCatalogReadRow read, gpointer data,
                          GPtrArray *entries);

gboolean sg_catalog_rows_scan(SgClient *client, const char *table, char kind,
                              const SgColumns *columns, SgCatalogReadRow read, gpointer data,
                              GPtrArray *entries, GError **error);
SgPage *sg_catalog_rows_get(SgClient *client, const char *table, char kind, const char *const *ids,
                            const SgColumns *columns, GError **error);
gboolean sg_catalog_rows_put(SgClient *client, const char *table, const SgRow *rows, guint n_rows,
                             GError **error);
gboolean sg_catalog_rows_remove(SgClient *client, const char *table, char kind,
                                const char *const *ids, guint *n_found, GError **error);

/* After a call on the table @name has failed: finds the cause of a refusal. Returns FALSE. */
gboolean sg_catalog_rows_explain(SgClient *client, const char *name, GError **error);

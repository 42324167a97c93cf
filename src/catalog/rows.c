#include "catalog/rows.h"

#include "core/salt.h"

#define KEY_PREFIX_BYTES 3
#define PAGE_ROWS 2000

gboolean sg_catalog_rows_explain(SgClient *client, const char *name, GError **error)
{
    if (error && *error && (*error)->domain == SG_HBASE_ERROR &&
        (*error)->code == SG_HBASE_ERROR_REFUSED)
        sg_client_diagnose(client, name, error);
    return FALSE;
}

SgSlice sg_catalog_rows_key(GStringChunk *text, char kind, const char *id)
{
    g_autofree char *key = g_strdup_printf("%c%u.%s", kind, sg_salt_bucket(id, 10), id);

    return sg_slice_of(g_string_chunk_insert(text, key));
}

char *sg_catalog_rows_text(SgSlice slice)
{
    return g_utf8_make_valid(slice.bytes ? slice.data : "", (gssize)slice.bytes);
}

char *sg_catalog_rows_id(const SgRow *row)
{
    return sg_catalog_rows_text(
        (SgSlice){ row->key.data + KEY_PREFIX_BYTES, row->key.bytes - KEY_PREFIX_BYTES });
}

gboolean sg_catalog_rows_is_cell(const SgRowCell *cell, const char *qualifier)
{
    return sg_slice_equal(cell->qualifier, sg_slice_of(qualifier));
}

gint64 sg_catalog_rows_number(const SgRow *row, const char *qualifier)
{
    gint64 number = 0;

    for (guint i = 0; i < row->n_cells; i++) {
        g_autofree char *text = sg_catalog_rows_is_cell(&row->cells[i], qualifier)
                                    ? sg_catalog_rows_text(row->cells[i].value)
                                    : NULL;

        if (text)
            g_ascii_string_to_signed(text, 10, 0, G_MAXINT64 / 4, &number, NULL);
    }
    return number;
}

static SgPage *get_rows(SgClient *client, const char *table, const SgColumns *columns,
                        const SgSlice *keys, guint n_keys, GError **error)
{
    g_autofree char *name = sg_catalog_table_name(table);
    SgPage *page = sg_client_get(client, name, columns, keys, n_keys, error);

    if (!page)
        sg_catalog_rows_explain(client, name, error);
    return page;
}

gboolean sg_catalog_rows_put(SgClient *client, const char *table, const SgRow *rows, guint n_rows,
                             GError **error)
{
    g_autofree char *name = sg_catalog_table_name(table);

    return sg_client_put(client, name, SG_CATALOG_FAMILY, rows, n_rows, error) ||
           sg_catalog_rows_explain(client, name, error);
}

void sg_catalog_rows_read(const SgPage *page, SgCatalogReadRow read, gpointer data,
                          GPtrArray *entries)
{
    for (guint i = 0; i < page->n_rows; i++)
        if (page->rows[i].key.bytes > KEY_PREFIX_BYTES)
            g_ptr_array_add(entries, read(&page->rows[i], data));
}

gboolean sg_catalog_rows_scan(SgClient *client, const char *table, char kind,
                              const SgColumns *columns, SgCatalogReadRow read, gpointer data,
                              GPtrArray *entries, GError **error)
{
    g_autofree char *name = sg_catalog_table_name(table);
    g_autoptr(GString) start = g_string_new_len(&kind, 1);
    const char stop = (char)(kind + 1);

    for (;;) {
        const SgScan scan = {
            { start->str, start->len }, { &stop, 1 }, *columns, .rows = PAGE_ROWS
        };
        g_autoptr(SgPage) page = sg_client_scan(client, name, &scan, error);

        if (!page)
            return sg_catalog_rows_explain(client, name, error);
        sg_catalog_rows_read(page, read, data, entries);
        if (page->n_rows < PAGE_ROWS)
            return TRUE;
        SgSlice last = page->rows[page->n_rows - 1].key;

        g_string_append_len(g_string_truncate(start, 0), last.data, (gssize)last.bytes);
        g_string_append_c(start, '\0');
    }
}

SgPage *sg_catalog_rows_get(SgClient *client, const char *table, char kind, const char *const *ids,
                            const SgColumns *columns, GError **error)
{
    g_autoptr(GStringChunk) text = g_string_chunk_new(1024);
    guint n_ids = g_strv_length((char **)ids);
    g_autofree SgSlice *keys = g_new(SgSlice, n_ids);

    for (guint i = 0; i < n_ids; i++)
        keys[i] = sg_catalog_rows_key(text, kind, ids[i]);
    return get_rows(client, table, columns, keys, n_ids, error);
}

gboolean sg_catalog_rows_remove(SgClient *client, const char *table, char kind,
                                const char *const *ids, guint *n_found, GError **error)
{
    g_autofree char *name = sg_catalog_table_name(table);
    g_autoptr(SgPage) page =
        sg_catalog_rows_get(client, table, kind, ids, &(SgColumns){ SG_CATALOG_FAMILY }, error);

    if (!page)
        return FALSE;
    g_autofree SgRow *found = g_new(SgRow, page->n_rows);

    *n_found = 0;
    for (guint i = 0; i < page->n_rows; i++)
        if (page->rows[i].key.bytes > 0)
            found[(*n_found)++] = page->rows[i];
    return sg_client_delete(client, name, found, *n_found, error) ||
           sg_catalog_rows_explain(client, name, error);
}

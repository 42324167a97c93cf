/* Scans and gets, and the pages that they return. */
#include "hbase/put.h"

#define ARENA_BLOCK_BYTES (32 * 1024)

typedef struct {
    SgPage public;
    GStringChunk *arena;
    GArray *rows;
    GArray *cells;
    /* What the page held before the present request, and the most rows that this may add. */
    guint earlier_rows, earlier_cells, asked_rows;
} Page;

void sg_page_free(SgPage *public)
{
    Page *page = (Page *)public;

    if (!page)
        return;
    g_string_chunk_free(page->arena);
    g_array_unref(page->rows);
    g_array_unref(page->cells);
    g_free(page);
}

static SgPage *page_new(void)
{
    Page *page = g_new0(Page, 1);

    page->arena = g_string_chunk_new(ARENA_BLOCK_BYTES);
    page->rows = g_array_new(FALSE, FALSE, sizeof(SgRow));
    page->cells = g_array_sized_new(FALSE, FALSE, sizeof(SgRowCell), 1);
    return &page->public;
}

static SgSlice keep_bytes(Page *page, SgThrift *wire)
{
    SgSlice read = sg_thrift_read_bytes(wire);

    return (SgSlice){ g_string_chunk_insert_len(page->arena, read.data, (gssize)read.bytes),
                      read.bytes };
}

static void read_cell(Page *page, SgThrift *wire)
{
    SgRowCell cell = { 0 };

    for (int field = sg_thrift_first_field(wire); field; field = sg_thrift_next_field(wire)) {
        if (field == SG_FIELD(2, T_STRING))
            cell.qualifier = keep_bytes(page, wire);
        else if (field == SG_FIELD(3, T_STRING))
            cell.value = keep_bytes(page, wire);
        else if (field == SG_FIELD(4, T_I64))
            cell.timestamp_ms = sg_thrift_read_number(wire, T_I64);
        else
            sg_thrift_skip(wire, SG_FIELD_TYPE(field));
    }
    if (!cell.qualifier.data || !cell.value.data)
        sg_thrift_refuse(wire, "it holds a cell without a name or a value");
    g_array_append_val(page->cells, cell);
}

static void read_row(Page *page, SgThrift *wire)
{
    SgRow row = { .key = sg_slice_of("") };
    guint first_cell = page->cells->len;

    for (int field = sg_thrift_first_field(wire); field; field = sg_thrift_next_field(wire)) {
        if (field == SG_FIELD(1, T_STRING))
            row.key = keep_bytes(page, wire);
        else if (field == SG_FIELD(2, T_LIST))
            for (guint left = sg_thrift_read_list(wire, T_STRUCT); sg_thrift_more(wire, &left);)
                read_cell(page, wire);
        else
            sg_thrift_skip(wire, SG_FIELD_TYPE(field));
    }
    row.n_cells = page->cells->len - first_cell;
    g_array_append_val(page->rows, row);
}

static void read_rows(SgThrift *wire, void *data)
{
    Page *page = data;
    guint left = sg_thrift_read_list(wire, T_STRUCT);

    g_array_set_size(page->rows, page->earlier_rows);
    g_array_set_size(page->cells, page->earlier_cells);
    if (left > page->asked_rows)
        sg_thrift_refuse(wire, "it holds more rows than were asked for");
    while (sg_thrift_more(wire, &left))
        read_row(page, wire);
}

static void read_one_row_a_key(SgThrift *wire, void *data)
{
    Page *page = data;

    read_rows(wire, page);
    if (page->rows->len != page->earlier_rows + page->asked_rows)
        sg_thrift_refuse(wire, "it holds fewer rows than were asked for");
}

static gboolean receive_rows(SgClient *client, SgPage *public, guint asked_rows,
                             void (*read)(SgThrift *, void *), GError **error)
{
    Page *page = (Page *)public;

    page->earlier_rows = page->rows->len;
    page->earlier_cells = page->cells->len;
    page->asked_rows = asked_rows;
    return sg_call_finish(client, &(SgResult){ T_LIST, read, page }, error);
}

/* The cells no longer move, so the rows can point at them. */
static SgPage *seal(SgPage *public)
{
    Page *page = (Page *)public;
    SgRow *rows = (SgRow *)page->rows->data;
    const SgRowCell *cells = (SgRowCell *)page->cells->data;

    for (guint i = 0; i < page->rows->len; cells += rows[i++].n_cells)
        rows[i].cells = cells;
    *public = (SgPage){ rows, page->rows->len };
    return public;
}

static void write_columns(SgThrift *wire, gint16 id, const SgColumns *columns)
{
    guint named = columns->qualifiers ? columns->n_qualifiers : 0;

    sg_thrift_write_list(wire, id, T_STRUCT, MAX(named, 1));
    for (guint i = 0; i < MAX(named, 1); i++) {
        sg_thrift_open_struct(wire, SG_ELEMENT);
        sg_thrift_write_text(wire, 1, columns->family);
        if (named)
            sg_thrift_write_bytes(wire, 2, columns->qualifiers[i]);
        sg_thrift_close_struct(wire);
    }
}

static void write_scan(SgThrift *wire, gint16 id, const SgScan *scan)
{
    sg_thrift_open_struct(wire, id);
    if (scan->start.bytes)
        sg_thrift_write_bytes(wire, 1, scan->start);
    if (scan->stop.bytes)
        sg_thrift_write_bytes(wire, 2, scan->stop);
    write_columns(wire, 3, &scan->columns);
    sg_thrift_write_number(wire, 4, T_I32, scan->rows); /* caching */
    if (scan->filter.bytes)
        sg_thrift_write_bytes(wire, 7, scan->filter);
    if (scan->raw) {
        sg_thrift_write_text_map(wire, 9, 1); /* attributes, as Scan.setRaw() sets them */
        sg_thrift_write_text(wire, SG_ELEMENT, "_raw_");
        sg_thrift_write_text(wire, SG_ELEMENT, "\xff");
    }
    if (scan->reversed)
        sg_thrift_write_number(wire, 11, T_BOOL, TRUE);
    if (scan->skip_block_cache)
        sg_thrift_write_number(wire, 12, T_BOOL, FALSE);
    sg_thrift_write_number(wire, 15, T_I32, scan->rows); /* limit: saves closing the scanner */
    if (scan->filter_bytes.bytes)
        sg_thrift_write_bytes(wire, 18, scan->filter_bytes);
    sg_thrift_close_struct(wire);
}

SgPage *sg_client_scan(SgClient *client, const char *table, const SgScan *scan, GError **error)
{
    g_autoptr(SgPage) page = page_new();
    SgThrift *wire = sg_call_begin(client, "getScannerResults");

    sg_thrift_write_text(wire, 1, table);
    write_scan(wire, 2, scan);
    sg_thrift_write_number(wire, 3, T_I32, scan->rows);
    if (!receive_rows(client, page, scan->rows, read_rows, error))
        return NULL;
    return seal(g_steal_pointer(&page));
}

/* Returns how many of @keys the request holds. */
static guint begin_get(SgClient *client, const char *table, const SgColumns *columns,
                       const SgSlice *keys, guint n_keys)
{
    SgThrift *wire = sg_call_begin(client, "getMultiple");
    guint count = 0;

    sg_thrift_write_text(wire, 1, table);
    gsize list = sg_thrift_open_list(wire, 2);

    while (count < n_keys && sg_thrift_request_bytes(wire) < SG_REQUEST_FULL_BYTES) {
        sg_thrift_open_struct(wire, SG_ELEMENT);
        sg_thrift_write_bytes(wire, 1, keys[count++]);
        write_columns(wire, 2, columns);
        sg_thrift_close_struct(wire);
    }
    sg_thrift_close_list(wire, list, count);
    return count;
}

SgPage *sg_client_get(SgClient *client, const char *table, const SgColumns *columns,
                      const SgSlice *keys, guint n_keys, GError **error)
{
    g_autoptr(SgPage) page = page_new();

    for (guint done = 0, count; done < n_keys; done += count) {
        count = begin_get(client, table, columns, keys + done, n_keys - done);
        if (!receive_rows(client, page, count, read_one_row_a_key, error))
            return NULL;
    }
    return seal(g_steal_pointer(&page));
}

gboolean sg_call_send_get(SgClient *client, const char *table, const SgColumns *columns,
                          SgSlice key, GError **error)
{
    begin_get(client, table, columns, &key, 1);
    return sg_call_send(client, error);
}

static void skip_rows(SgThrift *wire, void *data)
{
    sg_thrift_skip(wire, T_LIST);
}

gboolean sg_call_receive_get(SgClient *client, GError **error)
{
    return sg_call_receive_result(client, &(SgResult){ T_LIST, skip_rows }, error);
}

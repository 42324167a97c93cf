#include "hbase/put.h"

#include "core/text.h"

/* The most that Thrift adds to a cell's family, qualifier and value. */
#define CELL_OVERHEAD_BYTES 34
#define DELETE_COLUMNS 1 /* of TDeleteType: every version */

/* A row too large for one request goes on in the next; HBase joins the parts by their key. */
typedef struct {
    guint row;
    guint cell;
} Position;

static guint count_fitting(SgSlice family, const SgRowCell *cells, guint n_cells)
{
    gsize bytes = 0;

    for (guint i = 0; i < n_cells; i++) {
        bytes +=
            CELL_OVERHEAD_BYTES + family.bytes + cells[i].qualifier.bytes + cells[i].value.bytes;
        if (bytes > 2 * SG_REQUEST_FULL_BYTES && i > 0)
            return i;
    }
    return n_cells;
}

static void write_put(SgThrift *wire, SgSlice family, const SgRow *row, SgDurability durability)
{
    gint64 timestamp_ms = row->cells[0].timestamp_ms;

    sg_thrift_open_struct(wire, SG_ELEMENT);
    sg_thrift_write_bytes(wire, 1, row->key);
    sg_thrift_write_list(wire, 2, T_STRUCT, row->n_cells);
    for (const SgRowCell *cell = row->cells; cell < row->cells + row->n_cells; cell++) {
        if (cell->timestamp_ms == timestamp_ms) {
            sg_thrift_write_triple(wire, family, cell->qualifier, cell->value);
            continue;
        }
        sg_thrift_open_triple(wire, family, cell->qualifier, cell->value);
        sg_thrift_write_number(wire, 4, T_I64, cell->timestamp_ms);
        sg_thrift_close_struct(wire);
    }
    if (timestamp_ms != SG_SERVER_TIME)
        sg_thrift_write_number(wire, 3, T_I64, timestamp_ms);
    if (durability != SG_DURABILITY_DEFAULT)
        sg_thrift_write_number(wire, 6, T_I32, durability);
    sg_thrift_close_struct(wire);
}

/* Moves @at to the next row that has cells to send, and returns that row; NULL at the end. */
static const SgRow *seek_row(const SgPuts *puts, Position *at)
{
    for (; at->row < puts->n_rows; *at = (Position){ at->row + 1, 0 }) {
        const SgRow *row = puts->row_at(puts->data, at->row);

        if (row && at->cell < row->n_cells)
            return row;
    }
    return NULL;
}

/* FALSE if no row is left. */
static gboolean write_request(SgClient *client, const SgPuts *puts, Position *at)
{
    const SgRow *row = seek_row(puts, at);
    SgSlice family = sg_slice_of(puts->family);
    guint count = 0;

    if (!row)
        return FALSE;
    SgThrift *wire = sg_call_begin(client, "putMultiple");

    sg_thrift_write_text(wire, 1, puts->table);
    gsize list = sg_thrift_open_list(wire, 2);

    for (; row && sg_thrift_request_bytes(wire) < SG_REQUEST_FULL_BYTES; count++) {
        SgRow part = { row->key, row->cells + at->cell };

        part.n_cells = count_fitting(family, part.cells, row->n_cells - at->cell);
        write_put(wire, family, &part, sg_client_config(client)->durability);
        at->cell += part.n_cells;
        if (at->cell == row->n_cells) {
            *at = (Position){ at->row + 1, 0 };
            row = seek_row(puts, at);
        }
    }
    sg_thrift_close_list(wire, list, count);
    return TRUE;
}

gboolean sg_puts_send(SgClient *client, const SgPuts *puts, guint *n_requests, GError **error)
{
    *n_requests = 0;
    for (Position at = { 0 }; write_request(client, puts, &at); ++*n_requests)
        if (!sg_call_send(client, error))
            return FALSE;
    return TRUE;
}

gboolean sg_puts_store(SgClient *client, const SgPuts *puts, GError **error)
{
    for (Position at = { 0 }; write_request(client, puts, &at);)
        if (!sg_call_finish(client, NULL, error))
            return FALSE;
    return TRUE;
}

static const SgRow *array_row_at(void *data, guint index)
{
    return (const SgRow *)data + index;
}

gboolean sg_client_put(SgClient *client, const char *table, const char *family, const SgRow *rows,
                       guint n_rows, GError **error)
{
    return sg_puts_store(client, &(SgPuts){ table, family, n_rows, array_row_at, (void *)rows },
                         error);
}

static void write_cell_delete(SgThrift *wire, const char *family, const SgRow *row)
{
    g_assert(row->n_cells > 0); /* without columns, HBase would delete the whole row */
    sg_thrift_open_struct(wire, SG_ELEMENT);
    sg_thrift_write_bytes(wire, 1, row->key);
    sg_thrift_write_list(wire, 2, T_STRUCT, row->n_cells);
    for (const SgRowCell *cell = row->cells; cell < row->cells + row->n_cells; cell++) {
        sg_thrift_open_struct(wire, SG_ELEMENT);
        sg_thrift_write_text(wire, 1, family);
        sg_thrift_write_bytes(wire, 2, cell->qualifier);
        if (cell->timestamp_ms != SG_SERVER_TIME)
            sg_thrift_write_number(wire, 3, T_I64, cell->timestamp_ms);
        sg_thrift_close_struct(wire);
    }
    sg_thrift_write_number(wire, 4, T_I32, DELETE_COLUMNS);
    sg_thrift_close_struct(wire);
}

static void write_row_delete(SgThrift *wire, const SgRow *row)
{
    gint64 newest_ms = 0;

    for (guint i = 0; i < row->n_cells; i++)
        newest_ms = MAX(newest_ms, row->cells[i].timestamp_ms);
    sg_thrift_open_struct(wire, SG_ELEMENT);
    sg_thrift_write_bytes(wire, 1, row->key);
    sg_thrift_write_number(wire, 3, T_I64, newest_ms);
    sg_thrift_close_struct(wire);
}

static void count_undeleted(SgThrift *wire, void *data)
{
    guint *count = data;

    *count = sg_thrift_read_list(wire, T_STRUCT);
    for (guint left = *count; sg_thrift_more(wire, &left);)
        sg_thrift_skip(wire, T_STRUCT);
}

/* Whole rows if @family is NULL. */
static gboolean delete_multiple(SgClient *client, const char *table, const char *family,
                                const SgRow *rows, guint n_rows, GError **error)
{
    for (guint done = 0; done < n_rows;) {
        SgThrift *wire = sg_call_begin(client, "deleteMultiple");
        guint first = done, undeleted = 0;

        sg_thrift_write_text(wire, 1, table);
        gsize list = sg_thrift_open_list(wire, 2);

        for (; done < n_rows && sg_thrift_request_bytes(wire) < SG_REQUEST_FULL_BYTES; done++) {
            if (family)
                write_cell_delete(wire, family, &rows[done]);
            else
                write_row_delete(wire, &rows[done]);
        }
        sg_thrift_close_list(wire, list, done - first);
        if (!sg_call_finish(client, &(SgResult){ T_LIST, count_undeleted, &undeleted }, error))
            return FALSE;
        if (undeleted > 0) {
            g_set_error(error, SG_HBASE_ERROR, SG_HBASE_ERROR_REFUSED, "%s did not delete %u row%s",
                        sg_client_server(client), undeleted, sg_plural_s(undeleted));
            return FALSE;
        }
    }
    return TRUE;
}

gboolean sg_client_delete(SgClient *client, const char *table, const SgRow *rows, guint n_rows,
                          GError **error)
{
    return delete_multiple(client, table, NULL, rows, n_rows, error);
}

gboolean sg_client_delete_cells(SgClient *client, const char *table, const char *family,
                                const SgRow *rows, guint n_rows, GError **error)
{
    return delete_multiple(client, table, family, rows, n_rows, error);
}

#include "summary/summary_row.h"

#define FORMAT_VERSION 1

struct SgSummaryRow {
    GHashTable *columns; /* from a name to a GString of slots, in the order of their adding */
};

static const SgSlice header_column = SG_SLICE(SG_SUMMARY_HEADER);

SgSummaryHeader sg_summary_header(const SgRow *row)
{
    const SgRowCell *cell = row->n_cells ? &row->cells[row->n_cells - 1] : NULL;
    guint64 version, known;

    if (!cell || !sg_slice_equal(cell->qualifier, header_column))
        return (SgSummaryHeader){ 0 };

    SgSlice value = cell->value;
    gboolean valid = sg_varint_take(&value, &version) && version == FORMAT_VERSION &&
                     sg_varint_take(&value, &known);
    return (SgSummaryHeader){ valid ? (guint32)known : 0, cell->timestamp_ms };
}

gboolean sg_summary_cell_column(const SgRowCell *cell, SgSummaryHeader header, SgSlice *column)
{
    if (cell->timestamp_ms < header.timestamp_ms || cell->qualifier.bytes == 0 ||
        cell->qualifier.data[0] != SG_SUMMARY_COLUMN_PREFIX[0])
        return FALSE;
    *column = (SgSlice){ cell->qualifier.data + 1, cell->qualifier.bytes - 1 };
    return TRUE;
}

gboolean sg_summary_take_slot(SgSlice *value, guint *slot, SgSlice *bytes)
{
    SgSlice rest = *value;
    guint64 number;

    if (!sg_varint_take(&rest, &number) || number >= SG_HOURS_IN_DAY ||
        !sg_sized_take(&rest, bytes))
        return FALSE;
    *slot = (guint)number;
    *value = rest;
    return TRUE;
}

guint32 sg_summary_filled_slots(const SgRow *row)
{
    SgSummaryHeader header = sg_summary_header(row);
    guint32 filled = 0;

    for (guint i = 0; i < row->n_cells && header.known & ~filled; i++) {
        SgSlice column, bytes, value = row->cells[i].value;

        if (!sg_summary_cell_column(&row->cells[i], header, &column))
            continue;
        for (guint slot; sg_summary_take_slot(&value, &slot, &bytes);)
            filled |= 1U << slot;
        if (value.bytes > 0)
            return G_MAXUINT32;
    }
    return filled;
}

static void slots_free(gpointer slots)
{
    g_string_free(slots, TRUE);
}

SgSummaryRow *sg_summary_row_new(void)
{
    SgSummaryRow *row = g_new(SgSummaryRow, 1);

    row->columns = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, slots_free);
    return row;
}

void sg_summary_row_free(SgSummaryRow *row)
{
    if (!row)
        return;
    g_hash_table_unref(row->columns);
    g_free(row);
}

static void append_slot(GString *out, guint slot, SgSlice bytes)
{
    sg_varint_append(out, slot);
    sg_sized_append(out, bytes);
}

void sg_summary_row_add(SgSummaryRow *row, const char *column, guint slot, SgSlice bytes)
{
    GString *slots = g_hash_table_lookup(row->columns, column);

    if (!slots) {
        slots = g_string_new(NULL);
        g_hash_table_insert(row->columns, g_strdup(column), slots);
    }
    append_slot(slots, slot, bytes);
}

guint32 sg_summary_row_add_stored(SgSummaryRow *row, const SgRow *stored, guint32 slots)
{
    SgSummaryHeader header = sg_summary_header(stored);

    slots &= header.known;
    for (guint i = 0; slots && i < stored->n_cells; i++) {
        SgSlice column, bytes, value = stored->cells[i].value;

        if (!sg_summary_cell_column(&stored->cells[i], header, &column))
            continue;
        g_autofree char *name = g_strndup(column.data, column.bytes);
        for (guint slot; sg_summary_take_slot(&value, &slot, &bytes);) {
            if (slots & 1U << slot)
                sg_summary_row_add(row, name, slot, bytes);
        }
    }
    return slots;
}

static void append_in_order(GString *out, const GString *slots, guint32 known)
{
    SgSlice by_slot[SG_HOURS_IN_DAY] = { 0 }, bytes, rest = { slots->str, slots->len };

    for (guint slot; sg_summary_take_slot(&rest, &slot, &bytes);)
        by_slot[slot] = bytes;
    for (guint slot = 0; slot < SG_HOURS_IN_DAY; slot++) {
        if (by_slot[slot].data && known & 1U << slot)
            append_slot(out, slot, by_slot[slot]);
    }
}

void sg_summary_row_write(const SgSummaryRow *row, SgSlice key, SgSummaryHeader header,
                          SgRowList *list)
{
    g_autoptr(GString) qualifier = g_string_new(NULL);
    g_autoptr(GString) value = g_string_new(NULL);
    GHashTableIter iter;
    gpointer name, slots;

    sg_row_list_add(list, key);
    g_hash_table_iter_init(&iter, row->columns);
    while (g_hash_table_iter_next(&iter, &name, &slots)) {
        g_string_append(g_string_assign(qualifier, SG_SUMMARY_COLUMN_PREFIX), name);
        append_in_order(g_string_truncate(value, 0), slots, header.known);
        if (value->len > 0)
            sg_row_list_add_cell(list, (SgRowCell){ { qualifier->str, qualifier->len },
                                                    { value->str, value->len },
                                                    header.timestamp_ms });
    }
    sg_varint_append(g_string_truncate(value, 0), FORMAT_VERSION);
    sg_varint_append(value, header.known);
    sg_row_list_add_cell(
        list, (SgRowCell){ header_column, { value->str, value->len }, header.timestamp_ms });
}

/* summary_row.h: a row of the table of summaries. It has slots: the 24 hours of a day, or the 12
 * five-minute parts of an hour. A header cell says which slots are known. Each column of the
 * readings has one cell, with a summary for every known slot in which it has readings. */
#pragma once

#include "summary/row_list.h"
#include "summary/stats.h"
#include "summary/store.h"

#define SG_PART_MS (5 * SG_MINUTE_MS)
#define SG_PARTS_IN_HOUR 12
#define SG_HOURS_IN_DAY 24

/* The header sorts last, so it is the last to arrive of a row that takes several requests. */
#define SG_SUMMARY_HEADER "known"
#define SG_SUMMARY_COLUMN_PREFIX ":"

typedef struct {
    guint32 known;       /* a bit for each slot */
    gint64 timestamp_ms; /* older cells are of columns that are gone */
} SgSummaryHeader;

/* Nothing is known of a row without a valid header. */
SgSummaryHeader sg_summary_header(const SgRow *row);

/* Whether @cell holds summaries that count, and of which @column. */
gboolean sg_summary_cell_column(const SgRowCell *cell, SgSummaryHeader header, SgSlice *column);

/* Takes the next slot from the start of a cell's @value, with the @bytes for sg_summary_decode().
 * Slots come in order. FALSE at the end, or if the value is damaged, which leaves it not empty. */
gboolean sg_summary_take_slot(SgSlice *value, guint *slot, SgSlice *bytes);

/* A bit for each slot in which a column of @row has readings; all bits if a cell is damaged. */
guint32 sg_summary_filled_slots(const SgRow *row);

/* A row that is being built. */
typedef struct SgSummaryRow SgSummaryRow;

SgSummaryRow *sg_summary_row_new(void);
void sg_summary_row_free(SgSummaryRow *row);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SgSummaryRow, sg_summary_row_free)

/* Each slot of a column is added once, in any order. */
void sg_summary_row_add(SgSummaryRow *row, const char *column, guint slot, SgSlice bytes);

/* Adds those of @slots that @stored knows, and returns them. */
guint32 sg_summary_row_add_stored(SgSummaryRow *row, const SgRow *stored, guint32 slots);

/* Appends it to @list under @key, with the slots that @header knows and no others. */
void sg_summary_row_write(const SgSummaryRow *row, SgSlice key, SgSummaryHeader header,
                          SgRowList *list);

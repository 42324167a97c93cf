/* day_rows.h: fetches the summaries of whole days for many devices, a few days of each at a time.
 * One thread. */
#pragma once

#include "history/query.h"

typedef struct SgDayRows SgDayRows;

/* For the days that each of @ranges touches before @end_ms; there is at least one range, and none
 * is empty. About @most_rows rows are in memory at once. It borrows the pointers. */
SgDayRows *sg_day_rows_new(const SgQuery *query, const char *table, const SgColumns *columns,
                           const GArray *ranges, gint64 end_ms, guint most_rows);
void sg_day_rows_free(SgDayRows *days);

/* Fetches more for each device whose rows are all passed. Its earlier rows are then gone. */
gboolean sg_day_rows_fetch(SgDayRows *days, GError **error);

/* Below, @device is an index into the ranges. */

/* The start of the day of the row @index, counted from the first that is not passed, or G_MAXINT64
 * if there is none. Sets @row unless that is NULL. The row of a day without summaries is empty, or
 * is left out. */
gint64 sg_day_rows_at(const SgDayRows *days, guint device, guint index, const SgRow **row);

void sg_day_rows_pass(SgDayRows *days, guint device, guint n_rows);

/* The start of the first day that is still to be fetched, or G_MAXINT64. */
gint64 sg_day_rows_reached_ms(const SgDayRows *days, guint device);

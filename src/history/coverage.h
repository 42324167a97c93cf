/* coverage.h: what the table of marks says about a query's devices: which hours are being changed,
 * and up to when an hour without a summary is known to be empty. Read it before the summaries: a
 * mark is only deleted after its summary has been stored. */
#pragma once

#include "history/query.h"

typedef struct SgCoverage SgCoverage;

/* Reads the marks of @range for the closed set of devices of @query. Sets *@coverage to NULL if the
 * table has no summaries, or if this user may not read them. */
gboolean sg_coverage_read(const SgQuery *query, SgTimeRange range, SgCoverage **coverage,
                          GError **error);
void sg_coverage_free(SgCoverage *coverage);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SgCoverage, sg_coverage_free)

/* No summary in the range is later than this. */
gint64 sg_coverage_summaries_end_ms(const SgCoverage *coverage);

/* Has the hour of @time_ms read from the rows, as if it were marked. FALSE if that changes nothing:
 * it is so already, or its rows have begun to expire. */
gboolean sg_coverage_prefer_rows(SgCoverage *coverage, const SgName *device, gint64 time_ms);

/* The hours of the UTC day at @day_ms, as bits, whose summaries must not be used. */
guint32 sg_coverage_stale_hours(const SgCoverage *coverage, const SgName *device, gint64 day_ms);

/* Appends to @ranges (SgDeviceRange) the parts of @range, for which no summary is used, that may
 * have rows; all of it, if a summary says that it @has_rows.
 * Calls for a device must go forwards in time. A part that goes on from the one at index *@last is
 * joined to it; start with G_MAXUINT there. */
void sg_coverage_add_rows_needed(const SgCoverage *coverage, const SgName *device,
                                 SgTimeRange range, gboolean has_rows, GArray *ranges, guint *last);

/* Sets end_ms of each of the closed set of devices, where the table of marks knows it and no 0.1.0
 * gateway has claimed the device. One that was never read, and never marked, has no rows. */
gboolean sg_coverage_find_ends(const SgQuery *query, GError **error);

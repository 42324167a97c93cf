/* inspect.h: reads the spool of a stopped gateway, and changes nothing in it. One thread. */
#pragma once

#include "buffer/tail.h"
#include "config/config.h"

/* @reason says why a row of SG_LANE_ASIDE is there, if that is known. The arguments are valid
 * during the call. FALSE ends the walk. */
typedef gboolean (*SgSpoolVisit)(SgLaneId lane, const SgSpoolRecord *record, const char *reason,
                                 void *data, GError **error);

typedef struct {
    gint64 bytes;
    guint segments;
    guint64 damaged; /* rows */
} SgSpoolTotals;

/* Visits every row that is not known to be stored, lane by lane and oldest first. */
gboolean sg_spool_inspect(SgIo *io, SgSpoolVisit visit, void *data, SgSpoolTotals *totals,
                          GError **error);

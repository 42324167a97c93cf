/* tail.h: the file that takes the newest rows until they are stored or in a segment, and the
 * checkpoint. It guards against the death of the process, and needs no sync for that. It is mapped,
 * and starts over whenever it is empty: a healthy gateway rewrites one page, which the kernel
 * writes out twice a minute. Calls that fail set errno. One thread at a time. */
#pragma once

#include "buffer/dating.h"
#include "buffer/lane.h"

#define SG_TAIL_NAME "tail"

typedef enum {
    SG_LANE_READINGS,
    SG_LANE_STATES,
    SG_LANE_HELD, /* waiting for the clock */
    SG_LANE_ASIDE,
    SG_LANES,
} SgLaneId;

typedef struct {
    SgLaneMarks lanes[SG_LANES];
    SgDatingState dating;
    gint64 running_boot_id; /* 0 after a clean stop */
} SgCheckpoint;

typedef struct SgTail SgTail;

/* The file will never take more than @max_bytes. It is not touched yet. */
SgTail *sg_tail_new(SgIo *io, gint64 max_bytes);
void sg_tail_free(SgTail *tail);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SgTail, sg_tail_free)

/* Reads the checkpoint; a missing or damaged one is blank. EPROTO means a newer format. */
gboolean sg_tail_load(SgTail *tail, SgCheckpoint *checkpoint, gboolean skip_unreadable);

/* After that: the SgSpoolRecords that were not given up, or NULL. Counts the damaged ones. */
GPtrArray *sg_tail_replay(SgTail *tail, gboolean skip_unreadable, guint64 *lost);

/* Readies the file for writing, and gives up the rows in it. */
gboolean sg_tail_open(SgTail *tail);
void sg_tail_close(SgTail *tail);

/* -1 unless it is open. A failed append or save closes it. */
int sg_tail_fd(const SgTail *tail);
gint64 sg_tail_bytes(const SgTail *tail);

/* Rows are numbered in order. */
guint64 sg_tail_next_number(const SgTail *tail);

/* The row counts once the tail is saved. ENOBUFS means that it is full; it then grows when next it
 * is empty. */
gboolean sg_tail_append(SgTail *tail, const SgSpoolRecord *record);

/* Also gives up the rows before the number @keep_from. */
gboolean sg_tail_save(SgTail *tail, const SgCheckpoint *checkpoint, guint64 keep_from);

/* At a clean stop: cuts an empty tail down to its checkpoint, syncs and closes it. */
gboolean sg_tail_finish(SgTail *tail);

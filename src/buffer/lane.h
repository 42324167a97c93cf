/* lane.h: a queue of rows on disk, as a chain of segments. Each row has a position, and is free,
 * lent or settled; a segment goes once all of its rows are settled. Calls that fail set errno.
 * One thread at a time. */
#pragma once

#include "buffer/ranges.h"
#include "buffer/segment.h"

/* A row's place that outlasts the process: so many rows into the segment with this salt. */
typedef struct {
    gint64 salt, rows;
} SgBookmark;

typedef struct {
    SgBookmark cursor; /* all before it is settled */
    SgBookmark end;
} SgLaneMarks;

/* When a row entered the buffer. */
typedef struct {
    guint64 serial;
    gint64 boot_ms;
} SgAge;

typedef struct {
    SgIo *io;
    const char *name;
    GArray *segments; /* SgSegment, oldest first */
    guint64 end;      /* the next row's position */
    gint64 bytes;     /* that its files take on disk */
    guint64 lost;     /* rows found damaged or gone; the owner resets it */
    SgRanges *settled;
    SgRanges *taken; /* lent or settled */
    GArray *ages;

    int write_fd; /* of the last segment, or -1 once that is sealed */
    gboolean unsynced;
    SgEncoder encoder;
    SgSummary staged;

    int read_fd;
    guint64 read_number;
    SgScanner *scanner;
    gboolean skip_unreadable;
} SgLane;

void sg_lane_init(SgLane *lane, SgIo *io, const char *name);
void sg_lane_clear(SgLane *lane);

/* Takes in the segments among the sorted @names; the @marks are @exact unless the power may have
 * failed since. It changes nothing on disk. On failure, *@culprit is one of @names. */
gboolean sg_lane_load(SgLane *lane, GStrv names, const SgLaneMarks *marks, gboolean exact,
                      const char **culprit);

/* Seals what a crash left open or too long, and dates the loaded rows by their segments' ages. */
void sg_lane_adopt(SgLane *lane, gint64 wall_ms, gint64 boot_ms);

/* How far the segment that is being written has come. */
gint64 sg_lane_write_offset(const SgLane *lane);

/* Encodes rows, at least one, until they take @max_bytes. Returns how many. */
guint sg_lane_stage(SgLane *lane, const SgSpoolRecord *const *records, guint n, const char *reason,
                    gsize max_bytes);

/* By how much the lane's files must grow to take what is staged. */
gint64 sg_lane_staged_growth(const SgLane *lane);

/* Writes what is staged, and lets the files grow by @spare_bytes more than they must. The new rows
 * are free. After a failure none of them is in the lane. */
gboolean sg_lane_commit(SgLane *lane, gint64 spare_bytes, SgAge age, gint64 wall_ms);

/* Forgets what is staged, and closes the segment that is being written, if any. */
gboolean sg_lane_seal(SgLane *lane);

/* Lends the first free row; SG_SCAN_END if there is none. Its cells are appended to @cells, and
 * its schema is valid until the next call on the lane. */
SgScanResult sg_lane_lend_next(SgLane *lane, SgSpoolRecord *record, GString *cells,
                               guint64 *position);

/* For rows that their borrower has in memory. */
void sg_lane_lend(SgLane *lane, guint64 position, guint n);

/* Each is for a lent row. */
void sg_lane_give_back(SgLane *lane, guint64 position);
void sg_lane_settle(SgLane *lane, guint64 position);

/* Deletes the sealed segments that are settled; with @open_too, also the one being written. */
gboolean sg_lane_trim(SgLane *lane, gboolean open_too);

/* Deletes the oldest segment, which must exist. Its free rows are lost, and so are lent ones that
 * come back. */
gboolean sg_lane_evict(SgLane *lane);

/* The first position that is not settled. */
guint64 sg_lane_cursor(const SgLane *lane);
gboolean sg_lane_is_empty(const SgLane *lane);
SgLaneMarks sg_lane_marks(const SgLane *lane);

/* No later than that of the oldest row. The lane must not be empty. */
SgAge sg_lane_age(const SgLane *lane);

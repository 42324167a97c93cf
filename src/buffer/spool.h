/* spool.h: the directory: four lanes and the tail, within spool_max. A fault of the disk is noted
 * as the spool's problem, and the spool works its way back by itself. One thread at a time. */
#pragma once

#include "buffer/tail.h"
#include "config/config.h"

#define SG_SPOOL_RETRY_MS 1000

typedef struct {
    SgIo *io;
    gint64 budget_bytes; /* of the lanes */
    gint64 tail_bytes, segment_bytes;
    gboolean moving; /* what is appended comes from another file, and may use the reserve */
    SgSpoolFull when_full;
    const SgNow *now;

    gboolean loaded;
    gboolean deleted; /* a segment, since the directory was synced */
    SgLane lanes[SG_LANES];
    SgTail *tail;
    gint64 full_at_bytes[SG_LANES]; /* a lane was refused at this use; 0 if not */

    char problem[256]; /* cause and cure, or empty */
    gint64 failed_ms;
    gint64 write_from_ms, read_from_ms; /* pauses after a fault */
    gint64 unreadable_since_ms;         /* or G_MAXINT64 */
    gboolean skip_unreadable;
} SgSpool;

/* The lane in which @record waits. */
SgLaneId sg_lane_id_of(const SgSpoolRecord *record);

/* Borrows @io, and @now, which its owner keeps current. Nothing is touched yet. */
void sg_spool_init(SgSpool *spool, SgIo *io, const SgGatewayConfig *config, const SgNow *now);
void sg_spool_clear(SgSpool *spool);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(SgSpool, sg_spool_clear)

typedef struct {
    SgCheckpoint checkpoint;
    GPtrArray *records; /* SgSpoolRecord, from the tail; the caller's */
    guint64 lost;       /* damaged in the tail */
} SgSpoolFindings;

/* Locks the directory and takes stock, changing no file. If it fails, *@lasting says whether that
 * is for another process or a newer format, and not for a fault. */
gboolean sg_spool_load(SgSpool *spool, gboolean writer, SgSpoolFindings *findings,
                       gboolean *lasting, GError **error);

/* Makes @message the problem. */
void sg_spool_report(SgSpool *spool, const char *message);

/* Likewise for errno, after @action failed. */
void sg_spool_fail(SgSpool *spool, const char *action);

/* Looks at the disk without writing, and ends a problem that has passed. */
void sg_spool_check(SgSpool *spool);

typedef enum { SG_APPEND_DONE, SG_APPEND_FULL, SG_APPEND_FAILED } SgAppendResult;

/* Writes the first of the *@n records, at least one, and sets *@n to how many it tried. They end
 * the lane. To make room it may evict what was set aside, then state rows, then as spool_full
 * says; only readings take room from another lane. */
SgAppendResult sg_spool_append(SgSpool *spool, SgLaneId id, const SgSpoolRecord *const *records,
                               guint *n, const char *reason, SgAge age);

/* As sg_lane_lend_next(); FALSE also while the lane cannot be read. */
gboolean sg_spool_lend_next(SgSpool *spool, SgLaneId id, SgSpoolRecord *record, GString *cells,
                            guint64 *position);

/* As sg_lane_trim() and sg_lane_seal(), for every lane. */
void sg_spool_trim(SgSpool *spool, gboolean open_too);
void sg_spool_seal(SgSpool *spool);

/* Deletes all that is settled, so that no power cut brings it back. */
void sg_spool_sweep(SgSpool *spool);

gint64 sg_spool_bytes(const SgSpool *spool);

/* Files on their way to the disk. */
typedef struct {
    SgIo *io;
    int fds[SG_LANES + 1];
    guint n_fds;
    int error;
} SgSync;

/* Picks the lanes that hold unsynced rows, and the tail, as asked. */
SgSync sg_spool_begin_sync(SgSpool *spool, gboolean lanes, gboolean tail);

/* Any thread, while the spool is in use. */
void sg_sync_run(SgSync *sync);
void sg_spool_end_sync(SgSpool *spool, SgSync *sync);

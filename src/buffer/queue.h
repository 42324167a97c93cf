/* queue.h: the buffer without its threads: it is given its disk and its clocks. A reading goes
 *
 *     poll ---> ring --+
 *                      +--> log (src/spool) --> live cursor, backlog cursor --> writer
 *     message ---------+
 *
 * Any thread may push to the ring. All else needs the lock, and sg_queue_begin() first.
 * The calls that use the disk let go of the lock meanwhile, and the writer makes none of them. */
#pragma once

#include "buffer/batches.h"
#include "buffer/message_keys.h"
#include "buffer/ring.h"

/* So many runs that have reached HBase are remembered, and as many that have not. */
#define SG_RUNS_KEPT 32

typedef struct {
    GMutex lock;
    SgNow now;
    SgRing *ring;
    SgSpool spool;
    SgDisk disk;
    SgTimekeeper timekeeper;
    SgDating *dating;
    SgMessageKeys *message_keys;
    SgCounters counters;
    SgBatches *batches;

    guint64 run_id;
    gboolean reached_hbase;
    GArray *earlier_runs; /* guint64, oldest first: the id, and a bit if it has reached HBase */
    gboolean stopping;
    gint64 next_take_ms;  /* by when the writer asks again for readings that wait */
    gboolean saved_idle;  /* a checkpoint says that no reading is sent after it */
    guint64 awaited_sync; /* no reading is sent before this sync has ended */
    gint64 awaited_ms;    /* or before this time, if that is sooner */
    guint64 wakeups;      /* counts the times that rows became ready other than by being added */
} SgQueue;

/* Borrows @io. Fails as sg_buffer_open() does. */
SgQueue *sg_queue_open(const SgGatewayConfig *config, SgIo *io, const SgNow *now, GError **error);

/* Writes nothing, as if the process had died. */
void sg_queue_free(SgQueue *queue);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SgQueue, sg_queue_free)

/* With the lock held: sets the time, and moves the ring's polls to the log. */
void sg_queue_begin(SgQueue *queue, const SgNow *now);

/* Appends a reading, past the ring. */
void sg_queue_add(SgQueue *queue, const SgReading *reading);

/* Whether the readings before the position @mark are in a file or settled. */
gboolean sg_queue_is_kept(const SgQueue *queue, guint64 mark);

/* As sg_batches_take() and sg_batches_settle(). No reading goes until the time is confirmed. */
SgBatch *sg_queue_take(SgQueue *queue, const SgBatchLimits *limits, SgWait *wait);
void sg_queue_settle(SgQueue *queue, SgBatch *batch);

/* As the functions of buffer.h. */
gboolean sg_queue_report_hbase_clock(SgQueue *queue, gint64 hbase_ms, gint64 asked_ms,
                                     gint64 answered_ms);
void sg_queue_report_no_hbase_clock(SgQueue *queue);
gboolean sg_queue_has_run(const SgQueue *queue, guint64 run_id);
void sg_queue_status(SgQueue *queue, SgBufferStatus *status);
guint64 sg_queue_mark(const SgQueue *queue);
gboolean sg_queue_reached(SgQueue *queue, guint64 mark);

/* These use the disk. Maintenance writes, reads and checks; it is due at sg_disk_due_ms(), and a
 * sync at sg_disk_sync_due_ms(). */
void sg_queue_maintain(SgQueue *queue);
void sg_queue_sync(SgQueue *queue);

/* Puts all that is not stored on disk. No batch may be out. */
void sg_queue_stop(SgQueue *queue);

/* queue.h: the buffer without its threads: it waits for nothing, and is given its disk and its
 * clocks. One thread at a time, unless a function says otherwise. A reading goes
 *
 *     ring --> writer            while it is current
 *      |-----> tail              within 100 ms, unless it was stored by then
 *      '-----> lane --> writer   as it nears sync_interval
 */
#pragma once

#include "buffer/buffer.h"
#include "buffer/ring.h"
#include "buffer/spool.h"

typedef struct SgQueue SgQueue;

/* A poll is written down this long after it was pushed, which leaves time to be late. */
#define SG_QUEUE_JOURNAL_MS 80

/* Borrows @io. Fails as sg_buffer_open() does. */
SgQueue *sg_queue_open(const SgGatewayConfig *config, SgIo *io, const SgNow *now, GError **error);

/* Puts all that is not stored on disk. No batch may be out. */
void sg_queue_stop(SgQueue *queue, const SgNow *now);

/* Writes nothing, as if the process had died. */
void sg_queue_free(SgQueue *queue);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SgQueue, sg_queue_free)

/* Any thread may push readings here. */
SgRing *sg_queue_ring(SgQueue *queue);

/* Writes down all that was pushed. */
void sg_queue_journal(SgQueue *queue, const SgNow *now);

/* Does what has come due. */
void sg_queue_maintain(SgQueue *queue, const SgNow *now);

/* The boot time at which to call that again, but for what was pushed since the last call. */
gint64 sg_queue_maintenance_due_ms(const SgQueue *queue);

/* Whether a sync has come due. It is begun, run and ended as spool.h says. */
gboolean sg_queue_wants_sync(const SgQueue *queue);
SgSync sg_queue_begin_sync(SgQueue *queue);
void sg_queue_end_sync(SgQueue *queue, SgSync *sync);

/* When no batch is due, what would make one so. */
typedef struct {
    gint64 due_ms;      /* by age; or G_MAXINT64 */
    gint64 earliest_ms; /* for a reading yet to come: see sg_batch_due_ms() */

    gint64 rows, cells_bytes; /* that are still missing */
    gboolean blocked;         /* nothing can go until the batch that is out is settled */
} SgWait;

/* When a reading that came at @added_ms leaves: as soon as its burst is complete, unless the last
 * batch left a moment ago. */
gint64 sg_batch_due_ms(gint64 added_ms, gint64 earliest_ms, gint64 age_ms);

/* As sg_buffer_take(). Readings before @hurry_serial are due at once. Without a batch it fills in
 * @wait. */
SgBatch *sg_queue_take(SgQueue *queue, const SgBatchLimits *limits, guint64 hurry_serial,
                       const SgNow *now, SgWait *wait);
void sg_queue_settle(SgQueue *queue, SgBatch *batch, const SgNow *now);

/* Counts the times that SG_READINGS or SG_STATES came the writer's way other than by a push. */
guint64 sg_queue_arrivals(const SgQueue *queue, guint which);

/* Any thread. A mark is a serial of the ring. */
void sg_queue_status(SgQueue *queue, const SgNow *now, SgBufferStatus *status);
gboolean sg_queue_reached(SgQueue *queue, guint64 mark);

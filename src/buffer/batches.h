/* batches.h: takes batches for the writer out of the log, and applies their verdicts. One thread at
 * a time. */
#pragma once

#include "buffer/batch.h"
#include "buffer/counters.h"
#include "buffer/dating.h"

typedef struct SgBatches SgBatches;

/* Borrows the arguments. */
SgBatches *sg_batches_new(const SgDisk *disk, SgDating *dating, SgCounters *counters);
void sg_batches_free(SgBatches *batches);

/* When no batch is due, what would make one so. */
typedef struct {
    gint64 due_ms;      /* by age; or G_MAXINT64 */
    gint64 earliest_ms; /* for a reading yet to come: see sg_batch_due_ms() */

    gint64 rows, cells_bytes; /* that are still missing */
    gboolean blocked;         /* nothing can go until the batch that is out is settled */
    gboolean for_sync;        /* readings wait for a checkpoint, until due_ms at most */
} SgWait;

/* When a reading that came at @added_ms leaves: as soon as the polls of its tick are in, unless the
 * last batch left a moment ago. */
gint64 sg_batch_due_ms(gint64 added_ms, gint64 earliest_ms, gint64 age_ms);

/* As sg_buffer_take(), but without a batch it fills in @wait. */
SgBatch *sg_batches_take(SgBatches *batches, const SgBatchLimits *limits, SgWait *wait);
void sg_batches_settle(SgBatches *batches, SgBatch *batch);

/* Makes all rows so far due now. */
void sg_batches_hurry(SgBatches *batches);

/* Whether all readings before the position @mark are stored or counted as lost. */
gboolean sg_batches_reached(const SgBatches *batches, guint64 mark);

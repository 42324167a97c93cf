/* Two messages with one key merge in HBase, where the one that is put last wins. So a repeat is
 * never in flight beside an earlier batch, and is settled only once all rows before it are. */
#include "buffer/batches.h"

#include "core/clock.h"

/* The polls of one tick come in within this time. */
#define BURST_MS 25
#define LATER_MS SG_SECOND_MS
/* Held rows that are stored between others that are not cost memory, up to this. */
#define HELD_RANGES_MAX 4096

#define UNDATABLE                                                                                  \
    "it was taken in an earlier boot, whose time was never confirmed; store it with \"saltgate "   \
    "spool send --only set-aside --shift\", and give the machine NTP or a clock chip"

typedef struct {
    guint64 position;
    gboolean repeat;
    gboolean early; /* sent ahead of the backlog, and to be sent again behind it */
} RowReference;

typedef struct {
    SgBatch batch;
    SgQueueId queue;
    RowReference *references;
    SgKeyDoubt *key_doubts; /* or NULL */
    guint room;
    GString *cells;
    gboolean out;
} Batch;

/* For readings, or for state rows. */
typedef struct {
    Batch batches[2];
    gint64 last_live_ms;
    guint64 hurry_end; /* the rows before it are due at once */
} Pipeline;

struct SgBatches {
    const SgDisk *disk;
    SgSpool *spool;
    SgDating *dating;
    SgCounters *counters;
    Pipeline pipelines[2];
    gint64 states_due_ms;
    gboolean sends_early; /* a live repeat has passed the backlog, so all live rows go twice */

    gint64 held_due_ms;
    guint64 held_from;      /* where the round through the held rows goes on */
    guint64 held_round_end; /* rows that are held later do not make the round longer */
    guint64 held_mark;      /* the earliest position among the readings that one of them had */
    guint64 held_devices;   /* a bit for each hash of an id with held messages */
    gboolean held_was_last;
};

gint64 sg_batch_due_ms(gint64 added_ms, gint64 earliest_ms, gint64 age_ms)
{
    return MIN(MAX(earliest_ms, added_ms + BURST_MS), added_ms + age_ms);
}

SgBatches *sg_batches_new(const SgDisk *disk, SgDating *dating, SgCounters *counters)
{
    SgBatches *batches = g_new(SgBatches, 1);

    *batches = (SgBatches){ disk, disk->spool, dating, counters, .held_devices = G_MAXUINT64 };
    return batches;
}

static void batch_empty(Batch *batch)
{
    for (guint i = 0; i < batch->batch.n_rows; i++)
        sg_schema_unref(batch->batch.rows[i].schema);
    batch->batch.n_rows = 0;
    batch->batch.reason = NULL;
    g_clear_pointer(&batch->batch.clash, g_free);
    batch->batch.key_doubts = NULL;
    batch->out = FALSE;
}

static void batch_clear(Batch *batch)
{
    batch_empty(batch);
    g_free(batch->batch.rows);
    g_free(batch->batch.verdicts);
    g_free(batch->references);
    g_free(batch->key_doubts);
    if (batch->cells)
        g_string_free(batch->cells, TRUE);
}

void sg_batches_free(SgBatches *batches)
{
    for (guint i = 0; batches && i < 4; i++)
        batch_clear(&batches->pipelines[i / 2].batches[i % 2]);
    g_free(batches);
}

static void batch_prepare(Batch *batch, guint rows)
{
    if (rows > batch->room) {
        batch_clear(batch);
        *batch = (Batch){
            { .rows = g_new(SgReading, rows), .verdicts = g_new(SgVerdict, rows) },
            .references = g_new(RowReference, rows),
            .room = rows,
            .cells = g_string_new(NULL),
        };
    }
    g_string_truncate(batch->cells, 0);
}

static SgBatch *batch_send(Batch *batch)
{
    const char *cells = batch->cells->str;

    for (guint i = 0; i < batch->batch.n_rows; i++) {
        batch->batch.rows[i].cells = cells;
        cells += batch->batch.rows[i].cells_bytes;
    }
    batch->out = TRUE;
    return &batch->batch;
}

typedef struct {
    SgBatches *batches;
    Batch *batch;
    const SgBatchLimits *limits;
    gboolean alone; /* no other batch is out */
    gboolean blocked;
} Packing;

static gboolean has_room(const Packing *packing)
{
    return packing->batch->batch.n_rows < packing->limits->rows &&
           packing->batch->cells->len < packing->limits->cells_bytes;
}

static void set_aside(SgBatches *batches, const SgSpoolRecord *record, const char *reason)
{
    sg_counters_reject(batches->counters, &record->reading, reason, batches->spool->boot_ms);
    sg_spool_move(batches->spool, SG_QUEUE_ASIDE, record, reason);
}

/* For the row that is being added. */
static void note_key_doubt(Batch *batch, gboolean may_be_sent)
{
    if (!batch->batch.key_doubts) {
        g_free(batch->key_doubts);
        batch->batch.key_doubts = batch->key_doubts = g_new0(SgKeyDoubt, batch->room);
    }
    batch->key_doubts[batch->batch.n_rows] =
        may_be_sent ? SG_KEY_MAY_BE_TAKEN_OR_OWN : SG_KEY_MAY_BE_TAKEN;
}

/* Adds the row, whose cells are the last in the batch's. FALSE if it has to wait for the next. */
static gboolean pack_row(Packing *packing, SgLentRow *row, gboolean early)
{
    SgBatches *batches = packing->batches;
    Batch *batch = packing->batch;
    SgSpoolRecord *record = &row->record;
    guint i = batch->batch.n_rows;

    packing->blocked = record->repeat && !packing->alone;
    if (packing->blocked || (i > 0 && batch->cells->len > packing->limits->cells_bytes))
        return FALSE;
    if (!sg_dating_date(batches->dating, record, row->position)) {
        set_aside(batches, record, UNDATABLE);
        sg_spool_settle(batches->spool, batch->queue, row->position);
        g_string_truncate(batch->cells, batch->cells->len - record->reading.cells_bytes);
        return TRUE;
    }
    if (record->reading.kind == SG_READING_ARRIVAL &&
        sg_dating_is_used_time(batches->dating, record->reading.time_ms))
        note_key_doubt(batch, batch->queue != SG_QUEUE_READINGS ||
                                  sg_dating_may_be_sent(batches->dating, row->position));
    if (batch->queue == SG_QUEUE_READINGS && sg_dating_note_sent(batches->dating, row->position))
        sg_spool_want_checkpoint(batches->spool, FALSE);
    batch->batch.rows[i] = record->reading;
    batch->batch.verdicts[i] = SG_VERDICT_RETRY;
    batch->references[i] = (RowReference){ row->position, record->repeat, early };
    batch->batch.n_rows++;
    sg_schema_ref(record->reading.schema);
    return TRUE;
}

/* TRUE if no live row is left. */
static gboolean pack_live(Packing *packing)
{
    Batch *batch = packing->batch;
    SgCursors *cursors = &packing->batches->spool->cursors[batch->queue];
    gboolean early = batch->queue == SG_QUEUE_READINGS && packing->batches->sends_early;
    SgLentRow row;

    while (has_room(packing)) {
        if (!sg_cursors_lend_live(cursors, &row, batch->cells))
            return TRUE;
        if (!pack_row(packing, &row, early)) {
            sg_cursors_give_back_live(cursors, &row);
            break;
        }
    }
    return FALSE;
}

/* Returns the position behind the last row that it packed. */
static guint64 pack_backlog(Packing *packing, guint64 from)
{
    SgBatches *batches = packing->batches;
    Batch *batch = packing->batch;
    SgCursors *cursors = &batches->spool->cursors[batch->queue];
    gboolean pass_files = sg_disk_is_unreadable(batches->disk) && !batches->sends_early;
    SgLentRow row;

    while (has_room(packing) &&
           sg_cursors_lend_backlog(cursors, from, pass_files, &row, batch->cells)) {
        if (!pack_row(packing, &row, FALSE)) {
            sg_chain_give_back(cursors->chain, row.position);
            break;
        }
        from = row.position + 1;
    }
    return from;
}

/* The held rows are tried in rounds, so that those of one cause do not wait for another's. */
static void pack_held(Packing *packing)
{
    SgBatches *batches = packing->batches;
    const SgChain *chain = &batches->spool->chains[SG_QUEUE_HELD];

    if (batches->spool->boot_ms < batches->held_due_ms || sg_chain_is_empty(chain))
        return;
    if (sg_chain_unsettled(chain, batches->held_from) >= batches->held_round_end ||
        chain->settled->len > HELD_RANGES_MAX) {
        batches->held_from = 0;
        batches->held_round_end = chain->end;
    }
    packing->batch->queue = SG_QUEUE_HELD;
    batches->held_from = pack_backlog(packing, batches->held_from);
    if (packing->batch->batch.n_rows > 0)
        batches->held_due_ms = batches->spool->boot_ms + LATER_MS;
}

static SgWait plan_wait(const Pipeline *pipeline, const SgCursors *cursors,
                        const SgBatchLimits *limits)
{
    gint64 rows = (gint64)sg_cursors_live_rows(cursors);
    SgWait wait = {
        .due_ms = G_MAXINT64,
        .earliest_ms = pipeline->last_live_ms + limits->age_ms,
        .rows = limits->rows - rows,
        .cells_bytes =
            (gint64)MIN(limits->cells_bytes, (gsize)G_MAXINT32) - sg_cursors_live_bytes(cursors),
    };

    if (rows > 0 &&
        (cursors->live.position < pipeline->hurry_end || wait.rows <= 0 || wait.cells_bytes <= 0))
        wait.due_ms = 0;
    else if (rows > 0)
        wait.due_ms = sg_batch_due_ms(cursors->live.since_ms, wait.earliest_ms, limits->age_ms);
    return wait;
}

static void pack_queue(Packing *packing, SgQueueId id, SgWait *wait)
{
    SgSpool *spool = packing->batches->spool;
    Pipeline *pipeline = &packing->batches->pipelines[id];

    packing->batch->queue = id;
    sg_cursors_expire_live(&spool->cursors[id], packing->limits->age_ms, spool->boot_ms);
    *wait = plan_wait(pipeline, &spool->cursors[id], packing->limits);
    /* The backlog also goes behind live rows: where a put takes long, some are due each time. */
    gboolean live_is_done = wait->due_ms > spool->boot_ms || pack_live(packing);

    if (packing->batch->batch.n_rows > 0)
        pipeline->last_live_ms = spool->boot_ms;
    if (live_is_done)
        pack_backlog(packing, 0);
    /* Nothing announces that the files which were passed over can be read again. */
    if (sg_disk_is_unreadable(packing->batches->disk))
        wait->due_ms = MIN(wait->due_ms, spool->boot_ms + LATER_MS);
}

/* Held rows and the others take turns. */
static void pack_readings(Packing *packing, SgWait *wait)
{
    SgBatches *batches = packing->batches;
    SgSpool *spool = batches->spool;
    const SgCursors *cursors = &spool->cursors[SG_QUEUE_READINGS];
    const SgBatch *packed = &packing->batch->batch;

    if (sg_chain_unsettled(cursors->chain, 0) >=
        (cursors->live.cursor.segment ? cursors->live.position : cursors->chain->end))
        batches->sends_early = FALSE;
    if (!batches->held_was_last)
        pack_held(packing);
    if (packed->n_rows == 0)
        pack_queue(packing, SG_QUEUE_READINGS, wait);
    if (packed->n_rows == 0 && batches->held_was_last)
        pack_held(packing);
    if (packed->n_rows > 0)
        batches->held_was_last = packing->batch->queue == SG_QUEUE_HELD;
    if (batches->held_due_ms > spool->boot_ms && !sg_chain_is_empty(&spool->chains[SG_QUEUE_HELD]))
        wait->due_ms = MIN(wait->due_ms, batches->held_due_ms);
}

SgBatch *sg_batches_take(SgBatches *batches, const SgBatchLimits *limits, SgWait *wait)
{
    Batch *pair = batches->pipelines[limits->states ? SG_QUEUE_STATES : SG_QUEUE_READINGS].batches;
    Packing packing = { batches, &pair[pair[0].out], limits, !pair[0].out && !pair[1].out };

    *wait = (SgWait){ batches->states_due_ms, batches->states_due_ms, G_MAXINT64, G_MAXINT64,
                      packing.batch->out };
    if (wait->blocked || (limits->states && batches->spool->boot_ms < batches->states_due_ms))
        return NULL;
    batch_prepare(packing.batch, limits->rows);
    if (limits->states)
        pack_queue(&packing, SG_QUEUE_STATES, wait);
    else
        pack_readings(&packing, wait);
    wait->blocked = packing.blocked;
    if (packing.batch->batch.n_rows > 0)
        return batch_send(packing.batch);
    /* Rows may have turned out to be damaged or undatable. */
    sg_spool_trim(batches->spool);
    return NULL;
}

static guint64 device_bit(const SgReading *row)
{
    return G_GUINT64_CONSTANT(1) << g_str_hash(row->schema->device) % 64;
}

static void hold(SgBatches *batches, const SgReading *row, const RowReference *reference)
{
    SgSpool *spool = batches->spool;

    if (sg_chain_is_empty(&spool->chains[SG_QUEUE_HELD])) {
        batches->held_due_ms = spool->boot_ms + LATER_MS;
        batches->held_mark = G_MAXUINT64;
        batches->held_devices = 0;
    }
    batches->held_mark = MIN(batches->held_mark, reference->position);
    if (row->kind == SG_READING_TIMED)
        batches->held_devices |= device_bit(row);
    sg_spool_move(spool, SG_QUEUE_HELD, &(SgSpoolRecord){ *row, .repeat = reference->repeat },
                  NULL);
}

/* A repeat whose earlier message may still be on its way has to be sent once more, behind that. */
static SgVerdict final_verdict(SgBatches *batches, const Batch *batch, guint i)
{
    const RowReference *reference = &batch->references[i];
    const SgChain *chains = batches->spool->chains;
    SgVerdict verdict = batch->batch.verdicts[i];
    gboolean readings = batch->queue == SG_QUEUE_READINGS;

    if (reference->early || (verdict == SG_VERDICT_LATER && !readings))
        return SG_VERDICT_RETRY;
    if (!reference->repeat || (verdict != SG_VERDICT_STORED && verdict != SG_VERDICT_LATER))
        return verdict;
    if (sg_chain_unsettled(&chains[batch->queue], 0) < reference->position) {
        batches->sends_early |= readings;
        return SG_VERDICT_RETRY;
    }
    if (readings && !sg_chain_is_empty(&chains[SG_QUEUE_HELD]) &&
        batches->held_devices & device_bit(&batch->batch.rows[i]))
        return SG_VERDICT_LATER;
    return verdict;
}

static void settle_row(SgBatches *batches, const Batch *batch, guint i)
{
    SgSpool *spool = batches->spool;
    const SgReading *row = &batch->batch.rows[i];
    const char *reason = batch->batch.reason ? batch->batch.reason : "HBase refused it";
    SgSpoolRecord record = { *row, .repeat = batch->references[i].repeat };

    if (batch->queue == SG_QUEUE_STATES && batch->batch.verdicts[i] == SG_VERDICT_LATER)
        batches->states_due_ms = spool->boot_ms + LATER_MS;
    switch (final_verdict(batches, batch, i)) {
    case SG_VERDICT_STORED:
        sg_counters_of(batches->counters, batch->queue)->stored++;
        break;
    case SG_VERDICT_EXPIRED:
        sg_counters_reject(batches->counters, row, reason, spool->boot_ms);
        break;
    case SG_VERDICT_SET_ASIDE:
        set_aside(batches, &record, reason);
        break;
    case SG_VERDICT_CLASH:
        set_aside(batches, &record, batch->batch.clash);
        break;
    case SG_VERDICT_LATER:
        hold(batches, row, &batch->references[i]);
        break;
    default:
        sg_chain_give_back(&spool->chains[batch->queue], batch->references[i].position);
        return;
    }
    sg_spool_settle(spool, batch->queue, batch->references[i].position);
    if (batch->queue == SG_QUEUE_HELD)
        batches->held_due_ms = 0;
}

void sg_batches_settle(SgBatches *batches, SgBatch *settled)
{
    Batch *batch = (Batch *)settled;
    SgSpool *spool = batches->spool;

    for (guint i = 0; i < settled->n_rows; i++)
        settle_row(batches, batch, i);
    batch_empty(batch);
    if (spool->chains[batch->queue].lost > 0 && spool->loss == SG_LOSS_DAMAGE)
        spool->loss = spool->disk_fails ? SG_LOSS_MEMORY : SG_LOSS_FULL;
    if (spool->loaded && sg_chain_is_empty(&spool->chains[SG_QUEUE_READINGS]) &&
        sg_chain_is_empty(&spool->chains[SG_QUEUE_HELD]))
        sg_dating_forget(batches->dating);
    sg_spool_trim(spool);
}

void sg_batches_hurry(SgBatches *batches)
{
    for (SgQueueId id = SG_QUEUE_READINGS; id <= SG_QUEUE_STATES; id++)
        batches->pipelines[id].hurry_end = batches->spool->chains[id].end;
}

gboolean sg_batches_reached(const SgBatches *batches, guint64 mark)
{
    const SgChain *chains = batches->spool->chains;

    return sg_chain_unsettled(&chains[SG_QUEUE_READINGS], 0) >= mark &&
           (sg_chain_is_empty(&chains[SG_QUEUE_HELD]) || batches->held_mark >= mark);
}

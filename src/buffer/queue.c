/* The queue's life: recovery, the way in, and what comes due with time. */
#include <errno.h>

#include "buffer/queue_private.h"
#include "core/clock.h"

#define CHECK_MS (5 * SG_SECOND_MS)
/* How far a checkpoint that the kernel wrote out may lag behind a power cut. */
#define WRITEBACK_MS SG_MINUTE_MS

static SgSlot *next_waiting(SgSlot *slot)
{
    guint which = sg_count_of(&slot->record.reading);

    do
        slot = slot->next;
    while (slot && (slot->state != SG_SLOT_WAITING || sg_count_of(&slot->record.reading) != which));
    return slot;
}

void sg_queue_set_state(SgQueue *queue, SgSlot *slot, SgSlotState state)
{
    const SgReading *reading = &slot->record.reading;
    SgOutlet *outlet = &queue->outlets[sg_count_of(reading)];
    int more = (state == SG_SLOT_WAITING) - (slot->state == SG_SLOT_WAITING);

    outlet->rows += more;
    outlet->cells_bytes += more * (gint64)reading->cells_bytes;
    queue->n_held += (state == SG_SLOT_HELD) - (slot->state == SG_SLOT_HELD);
    queue->n_early += (state == SG_SLOT_EARLY) - (slot->state == SG_SLOT_EARLY);
    slot->state = state;
    if (outlet->rows == 0)
        outlet->waiting = NULL;
    else if (more > 0 && (!outlet->waiting || slot->serial < outlet->waiting->serial))
        outlet->waiting = slot;
    else if (more < 0 && slot == outlet->waiting)
        outlet->waiting = next_waiting(slot);
}

void sg_queue_begin(SgQueue *queue, const SgNow *now)
{
    SgSlot *first = sg_ring_collect(queue->ring);

    if (sg_now_has_stepped(now, &queue->now))
        queue->stepped_ms = now->boot_ms;
    queue->now = *now;
    queue->unjournalled = queue->unjournalled ? queue->unjournalled : first;
    queue->unspilled = queue->unspilled ? queue->unspilled : first;
    queue->unsettled_reading = queue->unsettled_reading ? queue->unsettled_reading : first;
    for (SgSlot *slot = first; slot; slot = slot->next) {
        queue->seen_serial = slot->serial + 1;
        if (slot->state == SG_SLOT_NEW)
            sg_queue_date(queue, slot);
        else
            sg_queue_set_state(queue, slot, slot->record.boot_id ? SG_SLOT_HELD : SG_SLOT_WAITING);
    }
}

static SgSlot *first_in_memory_only(SgSlot *slot)
{
    while (slot && (slot->state == SG_SLOT_DONE || slot->spilled))
        slot = slot->next;
    return slot;
}

static void advance_cursors(SgQueue *queue)
{
    SgSlot *slot = queue->unsettled_reading;

    queue->unjournalled = first_in_memory_only(queue->unjournalled);
    queue->unspilled = first_in_memory_only(queue->unspilled);
    while (slot && (slot->state == SG_SLOT_DONE || sg_count_of(&slot->record.reading) == SG_STATES))
        slot = slot->next;
    queue->unsettled_reading = slot;
}

static SgCheckpoint make_checkpoint(const SgQueue *queue)
{
    SgCheckpoint checkpoint = { .dating = *sg_dating_state(queue->dating) };

    for (guint id = 0; id < SG_LANES; id++)
        checkpoint.lanes[id] = sg_lane_marks(&queue->spool.lanes[id]);
    checkpoint.running_boot_id = queue->stopped ? 0 : queue->now.boot_id;
    return checkpoint;
}

void sg_queue_save(SgQueue *queue)
{
    SgCheckpoint checkpoint = make_checkpoint(queue);
    SgTail *tail = queue->spool.tail;

    advance_cursors(queue);
    gboolean keeps = queue->unspilled && queue->unspilled != queue->unjournalled;

    if (!sg_tail_save(tail, &checkpoint,
                      keeps ? queue->unspilled->place : sg_tail_next_number(tail)))
        sg_spool_fail(&queue->spool, "write");
    if (checkpoint.dating.steps != queue->synced.dating.steps)
        queue->checkpoint_due = TRUE;
}

void sg_queue_end(SgQueue *queue)
{
    sg_queue_shed(queue);
    sg_queue_save(queue);
    sg_ring_release(queue->ring);
    if (*queue->spool.problem)
        queue->check_due_ms = MIN(queue->check_due_ms, queue->now.boot_ms + SG_SPOOL_RETRY_MS);
    sg_queue_publish(queue);
}

static void recover_lanes(SgQueue *queue)
{
    for (guint id = 0; id < SG_LANES; id++) {
        SgLane *lane = &queue->spool.lanes[id];

        sg_lane_adopt(lane, queue->now.wall_ms, queue->now.boot_ms);
        if (id != SG_LANE_ASIDE)
            sg_queue_counts(queue, id == SG_LANE_STATES)->recovered +=
                lane->end - sg_lane_cursor(lane);
        for (guint i = 0; id == SG_LANE_READINGS && i < lane->segments->len; i++)
            sg_dating_expect_repeats(
                queue->dating, g_array_index(lane->segments, SgSegment, i).summary.own_time_ms);
    }
}

static void recover_tail(SgQueue *queue, const SgSpoolFindings *findings)
{
    for (guint i = 0; i < findings->records->len; i++) {
        const SgSpoolRecord *record = findings->records->pdata[i];

        sg_ring_restore(queue->ring, record, queue->now.boot_ms);
        sg_queue_counts(queue, sg_count_of(&record->reading))->recovered++;
        if (record->reading.kind == SG_READING_TIMED)
            sg_dating_expect_repeats(queue->dating, record->reading.time_ms);
    }
    sg_queue_counts(queue, SG_READINGS)->recovered += findings->lost;
    sg_queue_count_dropped(queue, SG_READINGS, findings->lost, SG_LOSS_DAMAGE);
    sg_queue_begin(queue, &queue->now);
    /* The tail is about to start over. */
    queue->spool.moving = TRUE;
    sg_queue_spill(queue);
    queue->spool.moving = FALSE;
    sg_queue_sync_now(queue);
}

static gboolean recover(SgQueue *queue, gboolean *lasting, GError **error)
{
    SgSpoolFindings findings;

    if (!sg_spool_load(&queue->spool, TRUE, &findings, lasting, error))
        return FALSE;
    guint64 boot_id = findings.checkpoint.running_boot_id;
    gboolean in_doubt = boot_id != 0 && boot_id != queue->now.boot_id && !queue->now.vouched;

    sg_dating_restore(queue->dating, &findings.checkpoint.dating, in_doubt ? WRITEBACK_MS : 0);
    queue->synced = findings.checkpoint;
    queue->held_is_ours = FALSE;
    queue->outlets[SG_READINGS].arrivals++;
    queue->outlets[SG_STATES].arrivals++;
    recover_lanes(queue);
    sg_spool_trim(&queue->spool, FALSE);
    recover_tail(queue, &findings);
    g_ptr_array_unref(findings.records);
    return TRUE;
}

static void open_tail(SgQueue *queue)
{
    SgSpool *spool = &queue->spool;

    /* While it is closed, this only sets the checkpoint that it opens with. */
    sg_queue_save(queue);
    if (spool->io->lock(spool->io, TRUE) && sg_tail_open(spool->tail)) {
        queue->unjournalled = queue->unspilled;
        sg_queue_write_tail(queue);
    } else {
        sg_spool_fail(spool, "write");
    }
}

/* Fails only for a lasting cause, and only if there is an @error to take it. */
static gboolean check_disk(SgQueue *queue, GError **error)
{
    SgSpool *spool = &queue->spool;
    g_autoptr(GError) cause = NULL;
    gboolean lasting = FALSE;

    if (spool->loaded)
        sg_spool_check(spool);
    if (spool->loaded || recover(queue, &lasting, &cause)) {
        if (sg_tail_fd(spool->tail) < 0)
            open_tail(queue);
    } else if (lasting && error) {
        g_propagate_error(error, g_steal_pointer(&cause));
        return FALSE;
    } else {
        sg_spool_report(spool, cause->message);
    }
    queue->check_due_ms = queue->now.boot_ms + CHECK_MS;
    return TRUE;
}

SgQueue *sg_queue_open(const SgGatewayConfig *config, SgIo *io, const SgNow *now, GError **error)
{
    g_autoptr(SgQueue) queue = g_new0(SgQueue, 1);

    queue->sync_after_ms = config->sync_interval_ms - MIN(config->sync_interval_ms / 10, 50);
    queue->clock_wait_ms = config->clock_wait_ms;
    queue->ring = sg_ring_new();
    queue->dating = sg_dating_new();
    queue->seen_serial = 1;
    queue->stepped_ms = G_MININT64 / 2;
    queue->now = *now;
    queue->sync_due_ms = G_MAXINT64;
    queue->minute_due_ms = now->boot_ms + SG_MINUTE_MS;
    g_mutex_init(&queue->published_lock);
    sg_spool_init(&queue->spool, io, config, &queue->now);
    sg_queue_begin(queue, now);
    if (!check_disk(queue, error))
        return NULL;
    sg_queue_maintain(queue, now);
    return g_steal_pointer(&queue);
}

/* What the segments do not take may yet fit the tail. */
static void strand(SgQueue *queue)
{
    SgSpool *spool = &queue->spool;
    guint64 number = sg_tail_next_number(spool->tail);

    advance_cursors(queue);
    queue->unjournalled = queue->unspilled;
    if (queue->unspilled && spool->loaded && sg_tail_open(spool->tail))
        sg_queue_write_tail(queue);
    for (SgSlot *slot = first_in_memory_only(queue->unspilled); slot;
         slot = first_in_memory_only(slot->next)) {
        if (number++ >= sg_tail_next_number(spool->tail))
            sg_queue_count_dropped(queue, sg_count_of(&slot->record.reading), 1,
                                   *spool->problem ? SG_LOSS_STOP : SG_LOSS_FULL);
    }
}

void sg_queue_stop(SgQueue *queue, const SgNow *now)
{
    SgSpool *spool = &queue->spool;

    sg_queue_begin(queue, now);
    spool->write_from_ms = 0;
    if (*spool->problem)
        check_disk(queue, NULL);
    sg_queue_spill(queue);
    strand(queue);
    sg_spool_sweep(spool);
    sg_spool_seal(spool);
    queue->stopped = TRUE;
    sg_queue_end(queue);
    if (!sg_tail_finish(spool->tail))
        sg_spool_fail(spool, "write");
}

void sg_queue_free(SgQueue *queue)
{
    if (!queue)
        return;
    sg_outlet_clear(&queue->outlets[SG_READINGS]);
    sg_outlet_clear(&queue->outlets[SG_STATES]);
    sg_spool_clear(&queue->spool);
    sg_ring_free(queue->ring);
    sg_dating_free(queue->dating);
    g_mutex_clear(&queue->published_lock);
    g_free(queue);
}

SgRing *sg_queue_ring(SgQueue *queue)
{
    return queue->ring;
}

void sg_queue_journal(SgQueue *queue, const SgNow *now)
{
    sg_queue_begin(queue, now);
    sg_queue_write_tail(queue);
    sg_queue_end(queue);
}

static gint64 journal_due_ms(const SgQueue *queue)
{
    return queue->unjournalled ? queue->unjournalled->added_ms + SG_QUEUE_JOURNAL_MS : G_MAXINT64;
}

static void pass_minute(SgQueue *queue)
{
    SgCheckpoint checkpoint = make_checkpoint(queue);

    for (guint id = 0; id < SG_LANES; id++) {
        const SgBookmark *cursor = &checkpoint.lanes[id].cursor;

        if (cursor->rows > 0 &&
            memcmp(cursor, &queue->synced.lanes[id].cursor, sizeof *cursor) != 0)
            queue->checkpoint_due = TRUE;
    }
    sg_spool_sweep(&queue->spool);
    queue->minute_due_ms = queue->now.boot_ms + SG_MINUTE_MS;
}

void sg_queue_maintain(SgQueue *queue, const SgNow *now)
{
    sg_queue_begin(queue, now);
    if (now->boot_ms >= queue->check_due_ms) {
        check_disk(queue, NULL);
        if (now->boot_ms >= queue->minute_due_ms)
            pass_minute(queue);
    }
    if (now->boot_ms >= sg_queue_spill_due_ms(queue))
        sg_queue_spill(queue);
    if (now->boot_ms >= sg_queue_held_due_ms(queue))
        sg_queue_release_held(queue);
    if (now->boot_ms >= journal_due_ms(queue))
        sg_queue_write_tail(queue);
    sg_queue_end(queue);
}

gint64 sg_queue_maintenance_due_ms(const SgQueue *queue)
{
    gint64 due_ms = MIN(journal_due_ms(queue), queue->check_due_ms);

    due_ms = MIN(due_ms, sg_queue_spill_due_ms(queue));
    due_ms = MIN(due_ms, sg_queue_held_due_ms(queue));
    return queue->sync_due_ms > queue->now.boot_ms ? MIN(due_ms, queue->sync_due_ms) : due_ms;
}

gboolean sg_queue_wants_sync(const SgQueue *queue)
{
    return queue->checkpoint_due || queue->now.boot_ms >= queue->sync_due_ms;
}

SgSync sg_queue_begin_sync(SgQueue *queue)
{
    gboolean lanes = queue->now.boot_ms >= queue->sync_due_ms;
    SgSync sync = sg_spool_begin_sync(&queue->spool, lanes, queue->checkpoint_due);

    if (lanes)
        queue->sync_due_ms = G_MAXINT64;
    if (queue->checkpoint_due)
        queue->synced = make_checkpoint(queue);
    queue->checkpoint_due = FALSE;
    return sync;
}

void sg_queue_end_sync(SgQueue *queue, SgSync *sync)
{
    sg_spool_end_sync(&queue->spool, sync);
    sg_queue_publish(queue);
}

guint64 sg_queue_arrivals(const SgQueue *queue, guint which)
{
    return queue->outlets[which].arrivals;
}

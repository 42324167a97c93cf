/* From memory to disk. */
#include <errno.h>

#include "buffer/queue_private.h"
#include "core/clock.h"

#define GROUP_ROWS 256

/* A slot that is on disk stays in memory for a while, so that it can still pass the backlog. */
#define CURRENT_MS (5 * SG_SECOND_MS)
#define CURRENT_WHEN_MANY_MS 1500
#define MANY_BYTES (512 * 1024)
#define CROWDED_BYTES (SG_RING_BYTES / 2)
#define OVERFLOW_BYTES (SG_RING_BYTES / 4 * 3)

static gboolean is_in_memory_only(const SgSlot *slot)
{
    return slot->state != SG_SLOT_DONE && !slot->spilled;
}

SgLane *sg_queue_lane_of(SgQueue *queue, const SgSlot *slot)
{
    return &queue->spool.lanes[sg_lane_id_of(&slot->record)];
}

void sg_queue_write_tail(SgQueue *queue)
{
    SgTail *tail = queue->spool.tail;
    gboolean fits = TRUE;

    for (SgSlot *slot = g_steal_pointer(&queue->unjournalled); slot; slot = slot->next) {
        if (!is_in_memory_only(slot))
            continue;
        slot->place = sg_tail_next_number(tail);
        if (fits && !sg_tail_append(tail, &slot->record)) {
            if (errno != ENOBUFS)
                sg_spool_fail(&queue->spool, "write");
            fits = FALSE;
        }
    }
    if (!fits)
        sg_queue_spill(queue);
}

/* Takes a slot out of memory. Its fate is then with its batch, its lane, or sealed. */
static void let_go(SgQueue *queue, SgSlot *slot, SgLoss loss)
{
    SgLane *lane = slot->spilled ? sg_queue_lane_of(queue, slot) : NULL;

    if (slot->state == SG_SLOT_OUT) {
        slot->loan->slot = NULL;
        slot->loan->lane = lane;
        slot->loan->position = slot->place;
    } else if (lane) {
        sg_lane_give_back(lane, slot->place);
        queue->outlets[sg_count_of(&slot->record.reading)].arrivals++;
    } else if (slot->state == SG_SLOT_EARLY) {
        sg_queue_counts(queue, SG_READINGS)->stored++;
    } else {
        sg_queue_count_dropped(queue, sg_count_of(&slot->record.reading), 1, loss);
    }
    sg_queue_set_state(queue, slot, SG_SLOT_DONE);
}

static void sync_in_time(SgQueue *queue, gint64 added_ms)
{
    queue->sync_due_ms = MIN(queue->sync_due_ms, added_ms + queue->sync_after_ms);
}

static void note_spilled(SgQueue *queue, SgLane *lane, SgSlot **slots, guint n)
{
    sg_lane_lend(lane, lane->end - n, n);
    sync_in_time(queue, slots[0]->added_ms);
    for (guint i = 0; i < n; i++) {
        slots[i]->spilled = TRUE;
        slots[i]->place = lane->end - n + i;
        if (slots[i]->state == SG_SLOT_HELD || slots[i]->state == SG_SLOT_EARLY)
            let_go(queue, slots[i], SG_LOSS_FULL);
    }
}

/* Returns where to go on, or NULL. */
static SgSlot *spill_group(SgQueue *queue, SgLaneId id, SgSlot *slot)
{
    SgSlot *slots[GROUP_ROWS];
    const SgSpoolRecord *records[GROUP_ROWS];
    guint n = 0;

    for (; slot && n < GROUP_ROWS; slot = slot->next) {
        if (is_in_memory_only(slot) && sg_lane_id_of(&slot->record) == id) {
            slots[n] = slot;
            records[n++] = &slot->record;
        }
    }
    if (n == 0)
        return NULL;
    guint tried = n;
    SgAge age = { sg_queue_true_serial(queue, slots[0]->serial), slots[0]->added_ms };
    SgAppendResult result = sg_spool_append(&queue->spool, id, records, &tried, NULL, age);

    g_assert(tried > 0 && tried <= n);
    if (result == SG_APPEND_FAILED)
        return NULL;
    if (result == SG_APPEND_DONE)
        note_spilled(queue, &queue->spool.lanes[id], slots, tried);
    for (guint i = 0; result == SG_APPEND_FULL && i < tried; i++) {
        if (slots[i]->added_ms + queue->sync_after_ms > queue->now.boot_ms)
            return NULL;
        let_go(queue, slots[i], SG_LOSS_FULL);
    }
    return slots[tried - 1]->next;
}

void sg_queue_spill(SgQueue *queue)
{
    SgSpool *spool = &queue->spool;

    if (!spool->loaded || queue->now.boot_ms < spool->write_from_ms)
        return;
    for (SgLaneId id = 0; id < SG_LANE_ASIDE; id++) {
        for (SgSlot *slot = queue->unspilled; slot;)
            slot = spill_group(queue, id, slot);
    }
    queue->spilled_ms = queue->now.boot_ms;
    sg_queue_count_lost(queue, SG_LOSS_FULL);
}

gint64 sg_queue_spill_due_ms(const SgQueue *queue)
{
    gsize bytes = sg_ring_bytes(queue->ring);

    if (!queue->unspilled || !queue->spool.loaded)
        return G_MAXINT64;
    gint64 wait_ms = bytes > CROWDED_BYTES ? 0
                     : bytes > MANY_BYTES  ? MIN(queue->sync_after_ms, CURRENT_WHEN_MANY_MS)
                                           : queue->sync_after_ms;
    gint64 due_ms = queue->unspilled->added_ms + wait_ms;

    /* It was tried, and found no room. */
    if (due_ms <= queue->spilled_ms)
        due_ms = queue->spilled_ms + SG_QUEUE_JOURNAL_MS;
    return MAX(due_ms, queue->spool.write_from_ms);
}

static gboolean is_to_go(const SgQueue *queue, const SgSlot *slot, gsize ring_bytes)
{
    gint64 age_ms = queue->now.boot_ms - slot->added_ms;

    /* The ring frees its room in order, so a state row that waits would crowd out readings. */
    if (!slot->spilled && sg_count_of(&slot->record.reading) == SG_STATES)
        return ring_bytes > CROWDED_BYTES;
    if (!slot->spilled)
        return ring_bytes > OVERFLOW_BYTES && queue->spool.when_full == SG_DROP_OLDEST;
    return ring_bytes > CROWDED_BYTES ||
           age_ms > (ring_bytes > MANY_BYTES ? CURRENT_WHEN_MANY_MS : CURRENT_MS);
}

void sg_queue_shed(SgQueue *queue)
{
    gsize bytes = sg_ring_bytes(queue->ring);

    if (bytes > CROWDED_BYTES && queue->now.boot_ms > queue->spilled_ms)
        sg_queue_spill(queue);
    for (SgSlot *slot = sg_ring_first(queue->ring); slot; slot = slot->next) {
        if (slot->state != SG_SLOT_DONE) {
            if (!is_to_go(queue, slot, bytes) || (!slot->spilled && !*queue->spool.problem))
                break;
            let_go(queue, slot, SG_LOSS_MEMORY);
        }
        bytes -= sg_slot_bytes(&slot->record.reading);
    }
    sg_queue_count_lost(queue, SG_LOSS_FULL);
}

void sg_queue_set_aside(SgQueue *queue, const SgSpoolRecord *const *records, guint n,
                        const char *reason)
{
    const SgAge age = { 0, queue->now.boot_ms };

    for (guint i = 0; i < n; i++)
        sg_queue_count_rejected(queue, &records[i]->reading, reason);
    for (guint done = 0, tried; done < n; done += tried) {
        tried = n - done;
        if (sg_spool_append(&queue->spool, SG_LANE_ASIDE, records + done, &tried, reason, age) ==
            SG_APPEND_DONE)
            sync_in_time(queue, age.boot_ms);
        else
            queue->spool.lanes[SG_LANE_ASIDE].lost += tried;
    }
    sg_queue_count_lost(queue, SG_LOSS_FULL);
}

void sg_queue_sync_now(SgQueue *queue)
{
    SgSync sync = sg_spool_begin_sync(&queue->spool, TRUE, FALSE);

    sg_sync_run(&sync);
    sg_spool_end_sync(&queue->spool, &sync);
    queue->sync_due_ms = G_MAXINT64;
}

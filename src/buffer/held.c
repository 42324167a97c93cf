/* Readings that wait for the clock. While any does, new ones wait behind it, so that all are dated
 * in the order in which they were taken. */
#include "buffer/queue_private.h"
#include "core/clock.h"

#define LOOK_MS 250
#define ROUND_ROWS 2000
/* While so much waits for the writer in memory, the disk has not taken the last round. */
#define BACKED_UP_ROWS (4 * ROUND_ROWS)

#define UNDATABLE                                                                                  \
    "taken before the clock was set, in a boot in which it never was; give the machine NTP or a "  \
    "real-time clock"

static gboolean clock_is_set(const SgQueue *queue)
{
    return sg_now_is_set(&queue->now, queue->clock_wait_ms);
}

static gboolean is_holding(const SgQueue *queue)
{
    return queue->n_held > 0 || !sg_lane_is_empty(&queue->spool.lanes[SG_LANE_HELD]);
}

static void set_aside(SgQueue *queue, const SgSpoolRecord *record)
{
    sg_queue_set_aside(queue, &record, 1, UNDATABLE);
}

/* Gives @record its true time, or sets it aside. */
static gboolean date_late(SgQueue *queue, SgSpoolRecord *record)
{
    gint64 time_ms = record->boot_id == queue->now.boot_id
                         ? sg_dating_date_late(queue->dating, &record->reading, &queue->now)
                         : 0;

    if (time_ms == 0) {
        set_aside(queue, record);
        return FALSE;
    }
    record->reading.time_ms = time_ms;
    record->boot_id = 0;
    return TRUE;
}

/* It was under way while the clock was set or stepped. */
static gboolean has_stale_time(const SgQueue *queue, const SgReading *reading)
{
    return reading->time_ms < SG_CLOCK_SET_MS || reading->time_ms > SG_CLOCK_MAX_MS ||
           (reading->boot_ms <= queue->stepped_ms + SG_SECOND_MS &&
            !sg_now_agrees(&queue->now, reading));
}

void sg_queue_date(SgQueue *queue, SgSlot *slot)
{
    SgSpoolRecord *record = &slot->record;
    SgReading *reading = &record->reading;
    SgSlotState state = SG_SLOT_WAITING;

    if (reading->kind == SG_READING_TIMED || reading->kind == SG_READING_STATE) {
        record->repeat =
            reading->kind == SG_READING_TIMED && sg_dating_is_repeat(queue->dating, reading);
    } else if (!clock_is_set(queue) || is_holding(queue)) {
        record->boot_id = queue->now.boot_id;
        state = SG_SLOT_HELD;
    } else if (has_stale_time(queue, reading)) {
        record->boot_id = queue->now.boot_id;
        state = date_late(queue, record) ? SG_SLOT_WAITING : SG_SLOT_DONE;
    } else {
        reading->time_ms = sg_dating_date(queue->dating, reading, &queue->now);
    }
    sg_queue_set_state(queue, slot, state);
}

guint64 sg_queue_true_serial(const SgQueue *queue, guint64 serial)
{
    return serial < queue->late_end_serial ? MIN(serial, queue->late_serial) : serial;
}

/* Rows of this boot wait for the clock; those of another need not. */
static gboolean can_release(const SgQueue *queue, const SgSpoolRecord *record)
{
    return clock_is_set(queue) || record->boot_id != queue->now.boot_id;
}

/* Moves a round of rows through the ring into the readings' lane. */
static void release_from_lane(SgQueue *queue)
{
    SgLane *lane = &queue->spool.lanes[SG_LANE_HELD];
    g_autoptr(GString) cells = g_string_new(NULL);
    g_autoptr(GArray) positions = g_array_new(FALSE, FALSE, sizeof(guint64));
    SgAge age = sg_lane_age(lane);
    gsize round_bytes = MIN(SG_RING_BYTES / 16, queue->spool.segment_bytes / 2);
    SgSpoolRecord record;
    guint64 position;

    queue->late_serial = sg_queue_true_serial(queue, MIN(age.serial, queue->ledger.oldest_serial));
    while (positions->len < ROUND_ROWS && cells->len < round_bytes &&
           sg_spool_lend_next(&queue->spool, SG_LANE_HELD, &record, cells, &position)) {
        if (!can_release(queue, &record)) {
            sg_lane_give_back(lane, position);
            queue->held_is_ours = TRUE;
            break;
        }
        g_array_append_val(positions, position);
        if (date_late(queue, &record))
            sg_ring_restore(queue->ring, &record, queue->now.boot_ms);
    }
    sg_queue_count_lost(queue, SG_LOSS_DAMAGE);
    sg_queue_begin(queue, &queue->now);
    queue->late_end_serial = queue->seen_serial;
    sg_queue_spill(queue);
    sg_queue_sync_now(queue);
    for (guint i = 0; i < positions->len; i++)
        sg_lane_settle(lane, g_array_index(positions, guint64, i));
    sg_queue_save(queue);
    sg_spool_trim(&queue->spool, sg_lane_is_empty(lane));
}

/* For those that the disk did not take. */
static void release_from_ring(SgQueue *queue)
{
    for (SgSlot *slot = sg_ring_first(queue->ring); slot && queue->n_held; slot = slot->next) {
        if (slot->state == SG_SLOT_HELD && can_release(queue, &slot->record))
            sg_queue_set_state(queue, slot,
                               date_late(queue, &slot->record) ? SG_SLOT_WAITING : SG_SLOT_DONE);
    }
    queue->held_is_ours = TRUE;
}

void sg_queue_release_held(SgQueue *queue)
{
    const SgLane *lane = &queue->spool.lanes[SG_LANE_HELD];

    queue->spool.moving = clock_is_set(queue);
    sg_queue_spill(queue);
    if (!sg_lane_is_empty(lane))
        release_from_lane(queue);
    queue->spool.moving = FALSE;
    if (sg_lane_is_empty(lane))
        release_from_ring(queue);
    queue->outlets[SG_READINGS].arrivals++;
}

gint64 sg_queue_held_due_ms(const SgQueue *queue)
{
    gboolean backed_up = queue->outlets[SG_READINGS].rows > BACKED_UP_ROWS && queue->unspilled &&
                         *queue->spool.problem;

    if (!is_holding(queue))
        return G_MAXINT64;
    if (backed_up || (!clock_is_set(queue) && queue->held_is_ours))
        return queue->now.boot_ms + LOOK_MS;
    return MAX(queue->now.boot_ms, queue->spool.read_from_ms);
}

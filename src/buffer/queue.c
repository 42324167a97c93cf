#include "buffer/queue.h"

#include "core/clock.h"

#define RING_BYTES (256 * 1024)
/* How long readings wait for a slow disk to sync a checkpoint that their keys depend on. */
#define SYNC_WAIT_MS 500
/* A writer that is so late in asking for readings that wait shows an outage. */
#define IDLE_MS (5 * SG_SECOND_MS)
/* Above the bits of a run id. */
#define REACHED_HBASE (G_GUINT64_CONSTANT(1) << 48)

static void save(GString *body, void *data)
{
    SgQueue *queue = data;
    SgChain *readings = &queue->spool.chains[SG_QUEUE_READINGS];
    gint64 oldest_ms = sg_chain_oldest_ms(readings);
    gboolean idle = MAX(oldest_ms, queue->next_take_ms) < queue->now.boot_ms - IDLE_MS;

    queue->saved_idle |= idle;
    sg_dating_save(queue->dating, body, queue->now.boot_ms, !queue->stopping);
    for (guint i = 0; i < queue->earlier_runs->len; i++)
        sg_body_append_number(body, g_array_index(queue->earlier_runs, guint64, i));
    sg_body_append_number(body, queue->run_id | (queue->reached_hbase ? REACHED_HBASE : 0));
    sg_body_append_number(body, 0);
    sg_body_append_number(body, queue->now.boot_id);
    sg_message_keys_save(queue->message_keys, body, queue->now.boot_ms, !queue->stopping);
    sg_dating_save_sent(queue->dating, body, readings, queue->stopping || idle);
    sg_body_append_signed(body, queue->spool.wall_ms - sg_spool_waited_ms(&queue->spool));
}

/* Only a run that has reached HBase has claims there, so the others must not push it out. They are
 * kept too, as a run may crash before a checkpoint says how far it came. */
static void remember_run(GArray *runs, guint64 run)
{
    guint alike = 0;

    g_array_append_val(runs, run);
    for (guint i = runs->len; i-- > 0;) {
        if (!((g_array_index(runs, guint64, i) ^ run) & REACHED_HBASE) && ++alike > SG_RUNS_KEPT)
            g_array_remove_index(runs, i);
    }
}

static void restore(SgQueue *queue, const SgCheckpoint *checkpoint)
{
    SgBody body = sg_checkpoint_extra(checkpoint);
    gint64 used_ms = sg_dating_restore(queue->dating, &body);

    for (guint64 run; (run = sg_body_take_number(&body)) != 0;)
        remember_run(queue->earlier_runs, run);
    gboolean same_boot = sg_body_take_number(&body) == queue->now.boot_id;
    gint64 offset_ms =
        same_boot ? queue->timekeeper.offset_ms : queue->now.machine_ms - queue->now.boot_ms;

    sg_message_keys_restore(same_boot ? queue->message_keys : NULL, &body);
    sg_dating_restore_sent(queue->dating, &body,
                           SG_CHAIN_START - checkpoint->queues[SG_QUEUE_READINGS].end);
    /* Without this time, a row is taken to be as old as its file. */
    gint64 queued_ms = sg_body_take_time(&body);

    if (!body.bad && sg_clock_is_plausible(queued_ms))
        queue->spool.queued_since_ms = MIN(queued_ms - offset_ms, queue->now.boot_ms);
    if (used_ms > 0)
        sg_message_keys_assume_used(queue->message_keys,
                                    MIN(used_ms - offset_ms, queue->now.boot_ms) + 1);
}

static void collect_losses(SgQueue *queue)
{
    sg_counters_collect_losses(&queue->counters, &queue->disk);
}

static void await_checkpoint(SgQueue *queue)
{
    sg_spool_want_checkpoint(&queue->spool, TRUE);
    queue->saved_idle = FALSE;
    queue->awaited_sync = queue->disk.syncs_begun + 1;
    queue->awaited_ms = queue->now.boot_ms + SYNC_WAIT_MS;
}

static void follow_clock(SgQueue *queue)
{
    SgSpool *spool = &queue->spool;

    sg_timekeeper_update(&queue->timekeeper, &queue->now);
    spool->wall_ms = queue->now.boot_ms + queue->timekeeper.offset_ms;
    if (!sg_dating_is_behind(queue->dating))
        return;
    SgChain *readings = &spool->chains[SG_QUEUE_READINGS];
    /* The age of an earlier run's rows was estimated with the clock that is in question. */
    gint64 oldest_ms =
        sg_chain_unsettled(readings, 0) < SG_CHAIN_START ? 0 : sg_chain_oldest_ms(readings);
    gint64 step_ms = queue->timekeeper.former_offset_ms - queue->timekeeper.offset_ms;
    gint64 pushed_ms = sg_ring_oldest_ms(queue->ring);
    gint64 ahead_ms = sg_dating_follow(queue->dating, &queue->now, MIN(oldest_ms, pushed_ms),
                                       sg_message_keys_latest_ms(queue->message_keys));

    if (ahead_ms > 0) {
        sg_message_keys_step_back(queue->message_keys, CLAMP(step_ms, 0, ahead_ms));
        sg_message_keys_assume_used(queue->message_keys, queue->now.boot_ms + ahead_ms);
    }
    await_checkpoint(queue);
    queue->wakeups++;
}

static void append(const SgReading *reading, gint64 added_ms, void *data)
{
    SgQueue *queue = data;
    SgQueueId id = sg_queue_id_of(reading);
    SgSpoolRecord record = { *reading };

    if (id == SG_QUEUE_READINGS)
        sg_dating_stamp(queue->dating, &record, &queue->now);
    if ((reading->kind == SG_READING_ARRIVAL || reading->kind == SG_READING_TIMED) &&
        sg_message_keys_assign(queue->message_keys, &record, queue->now.boot_ms))
        sg_spool_want_checkpoint(&queue->spool, FALSE);
    sg_counters_of(&queue->counters, id)->acquired++;
    sg_spool_append(&queue->spool, id, &record, added_ms);
}

void sg_queue_begin(SgQueue *queue, const SgNow *now)
{
    queue->now = *now;
    queue->spool.boot_ms = now->boot_ms;
    follow_clock(queue);
    sg_ring_drain(queue->ring, append, queue);
    collect_losses(queue);
}

void sg_queue_add(SgQueue *queue, const SgReading *reading)
{
    append(reading, queue->now.boot_ms, queue);
    collect_losses(queue);
}

/* The rows of format 1's tail move to the log. The file goes once they are synced there. */
static void convert_tail(SgQueue *queue, const SgFormat1Tail *tail)
{
    sg_dating_assume_used(queue->dating, tail->used_from_ms, tail->used_to_ms, tail->steps);
    sg_message_keys_assume_used(queue->message_keys, queue->now.boot_ms);
    for (guint i = 0; i < tail->records->len; i++) {
        const SgSpoolRecord *record = tail->records->pdata[i];
        SgQueueId id = sg_queue_id_of(&record->reading);

        sg_counters_of(&queue->counters, id)->recovered++;
        sg_spool_append(&queue->spool, id, record, queue->now.boot_ms);
        if (record->reading.kind == SG_READING_TIMED)
            sg_message_keys_expect_repeats(queue->message_keys, record->reading.time_ms);
    }
    collect_losses(queue);
    queue->counters.status.readings.recovered += tail->damaged;
    queue->spool.chains[SG_QUEUE_READINGS].lost += tail->damaged;
    collect_losses(queue);
}

static void adopt(SgQueue *queue, const SgSpoolContents *contents)
{
    SgSpool *spool = &queue->spool;
    guint64 counts[SG_QUEUES];

    restore(queue, contents->checkpoint);
    for (SgQueueId id = 0; id < SG_QUEUES; id++)
        counts[id] = sg_chain_count(&spool->chains[id]);
    sg_spool_adopt(spool, contents);
    for (SgQueueId id = 0; id < SG_QUEUE_ASIDE; id++) {
        SgChain *chain = &spool->chains[id];

        sg_counters_of(&queue->counters, id)->recovered +=
            sg_chain_count(chain) - counts[id] + contents->missing[id];
        chain->lost += contents->missing[id];
    }
    spool->loss = SG_LOSS_MISSING;
    collect_losses(queue);
    sg_spool_trim(spool);
    for (SgQueueId id = 0; id < SG_QUEUE_ASIDE; id++) {
        for (guint i = 0; i < spool->chains[id].segments->len; i++) {
            const SgSegment *segment = spool->chains[id].segments->pdata[i];

            sg_message_keys_expect_repeats(queue->message_keys, segment->header.own_time_ms);
        }
    }
    if (contents->tail)
        convert_tail(queue, contents->tail);
    queue->wakeups++;
}

static void load(SgQueue *queue, GError **error)
{
    g_autoptr(SgSpoolContents) contents = sg_disk_load(&queue->disk, error);

    if (contents)
        adopt(queue, contents);
}

SgQueue *sg_queue_open(const SgGatewayConfig *config, SgIo *io, const SgNow *now, GError **error)
{
    g_autoptr(SgQueue) queue = g_new0(SgQueue, 1);
    g_autoptr(GError) refusal = NULL;

    g_mutex_init(&queue->lock);
    queue->now = *now;
    queue->ring = sg_ring_new(RING_BYTES);
    sg_spool_init(&queue->spool, config, save, queue);
    queue->spool.wall_ms = now->machine_ms;
    queue->spool.boot_ms = now->boot_ms;
    sg_disk_init(&queue->disk, io, &queue->spool, &queue->lock);
    queue->timekeeper.clock_wait_ms = config->clock_wait_ms;
    queue->dating = sg_dating_new(&queue->timekeeper, now->boot_id);
    queue->message_keys = sg_message_keys_new();
    queue->batches = sg_batches_new(&queue->disk, queue->dating, &queue->counters);
    queue->run_id = (guint64)g_random_int() << 16 | g_random_int_range(1, 1 << 16);
    queue->earlier_runs = g_array_new(FALSE, FALSE, sizeof(guint64));

    g_mutex_lock(&queue->lock);
    load(queue, &refusal);
    sg_queue_begin(queue, now);
    if (queue->spool.loaded)
        sg_queue_sync(queue);
    g_mutex_unlock(&queue->lock);
    if (refusal) {
        g_propagate_error(error, g_steal_pointer(&refusal));
        return NULL;
    }
    return g_steal_pointer(&queue);
}

void sg_queue_free(SgQueue *queue)
{
    if (!queue)
        return;
    sg_batches_free(queue->batches);
    g_mutex_lock(&queue->lock);
    sg_disk_clear(&queue->disk);
    g_mutex_unlock(&queue->lock);
    sg_spool_clear(&queue->spool);
    sg_ring_free(queue->ring);
    sg_dating_free(queue->dating);
    sg_message_keys_free(queue->message_keys);
    g_array_unref(queue->earlier_runs);
    g_mutex_clear(&queue->lock);
    g_free(queue);
}

gboolean sg_queue_is_kept(const SgQueue *queue, guint64 mark)
{
    const SgChain *chains = queue->spool.chains;
    const guint64 *written = queue->disk.written_ends;

    return sg_chain_unsettled(&chains[SG_QUEUE_READINGS], written[SG_QUEUE_READINGS]) >= mark &&
           sg_chain_unsettled(&chains[SG_QUEUE_HELD], written[SG_QUEUE_HELD]) >=
               chains[SG_QUEUE_HELD].end;
}

SgBatch *sg_queue_take(SgQueue *queue, const SgBatchLimits *limits, SgWait *wait)
{
    gboolean confirmed = queue->timekeeper.source != SG_TIME_UNCONFIRMED;

    if (!limits->states && confirmed) {
        queue->next_take_ms = queue->now.boot_ms + limits->age_ms;
        if (queue->saved_idle)
            await_checkpoint(queue);
    }
    gboolean syncing = queue->disk.syncs_ended < queue->awaited_sync && !*queue->disk.problem &&
                       queue->now.boot_ms < queue->awaited_ms;

    if (!limits->states && (!confirmed || syncing)) {
        gint64 due_ms = confirmed ? queue->awaited_ms : G_MAXINT64;

        *wait = (SgWait){ due_ms, due_ms, G_MAXINT64, G_MAXINT64, .for_sync = confirmed };
        return NULL;
    }
    SgBatch *batch = sg_batches_take(queue->batches, limits, wait);

    collect_losses(queue);
    return batch;
}

void sg_queue_settle(SgQueue *queue, SgBatch *batch)
{
    sg_batches_settle(queue->batches, batch);
    collect_losses(queue);
    sg_disk_wake_waiters(&queue->disk);
}

static void note_reached_hbase(SgQueue *queue)
{
    if (!queue->reached_hbase)
        sg_spool_want_checkpoint(&queue->spool, TRUE);
    queue->reached_hbase = TRUE;
}

gboolean sg_queue_report_hbase_clock(SgQueue *queue, gint64 hbase_ms, gint64 asked_ms,
                                     gint64 answered_ms)
{
    gboolean again = sg_timekeeper_add_sample(&queue->timekeeper, hbase_ms, asked_ms, answered_ms);

    note_reached_hbase(queue);
    follow_clock(queue);
    return again;
}

void sg_queue_report_no_hbase_clock(SgQueue *queue)
{
    queue->timekeeper.hbase_unreadable = TRUE;
    note_reached_hbase(queue);
    follow_clock(queue);
}

gboolean sg_queue_has_run(const SgQueue *queue, guint64 run_id)
{
    for (guint i = 0; i < queue->earlier_runs->len; i++) {
        if ((g_array_index(queue->earlier_runs, guint64, i) & ~REACHED_HBASE) == run_id)
            return TRUE;
    }
    return run_id == queue->run_id;
}

void sg_queue_status(SgQueue *queue, SgBufferStatus *status)
{
    const SgTimekeeper *keeper = &queue->timekeeper;

    sg_counters_read(&queue->counters, &queue->disk, status);
    status->clock_is_set = keeper->source != SG_TIME_UNCONFIRMED;
    status->time_source = keeper->source;
    status->clock_error_ms = keeper->machine_offset_ms - keeper->offset_ms;
}

guint64 sg_queue_mark(const SgQueue *queue)
{
    return queue->spool.chains[SG_QUEUE_READINGS].end;
}

gboolean sg_queue_reached(SgQueue *queue, guint64 mark)
{
    gint64 state_ms = sg_chain_oldest_ms(&queue->spool.chains[SG_QUEUE_STATES]);

    return sg_batches_reached(queue->batches, mark) &&
           (state_ms == G_MAXINT64 || state_ms + queue->spool.sync_after_ms <= queue->now.boot_ms);
}

void sg_queue_maintain(SgQueue *queue)
{
    SgDisk *disk = &queue->disk;
    gboolean checks = queue->now.boot_ms >= disk->check_due_ms;

    if (checks && !queue->spool.loaded)
        load(queue, NULL);
    else if (checks)
        sg_disk_check(disk);
    if (checks || queue->now.boot_ms >= queue->spool.write_due_ms)
        sg_disk_write(disk);
    queue->wakeups += sg_disk_read(disk);
}

void sg_queue_sync(SgQueue *queue)
{
    gboolean awaited = queue->disk.syncs_ended < queue->awaited_sync;

    sg_spool_drop_overflow(&queue->spool);
    collect_losses(queue);
    sg_disk_sync(&queue->disk);
    queue->wakeups += awaited;
}

void sg_queue_stop(SgQueue *queue)
{
    SgSpool *spool = &queue->spool;
    SgDisk *disk = &queue->disk;

    queue->stopping = TRUE;
    disk->write_from_ms = 0;
    if (!spool->loaded)
        load(queue, NULL);
    if (spool->moves != spool->synced_moves || spool->disk_fails)
        sg_disk_sync(disk);
    sg_spool_stop(spool);
    disk->write_from_ms = 0;
    sg_disk_sync(disk);
    for (SgQueueId id = 0; id < SG_QUEUES; id++) {
        SgChain *chain = &spool->chains[id];

        for (guint i = 0; i < chain->segments->len; i++)
            sg_chain_lose_unwritten(chain, chain->segments->pdata[i]);
    }
    spool->loss = SG_LOSS_STOP;
    collect_losses(queue);
}

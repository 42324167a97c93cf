/* The queue with the real disk and clocks, and the threads that wait for it. Each sleeps on a timer
 * that others move, so it wakes only when it has work. */
#include "buffer/buffer.h"

#include <sys/timerfd.h>
#include <unistd.h>

#include "buffer/machine_clock.h"
#include "buffer/queue.h"
#include "core/clock.h"
#include "core/error.h"
#include "core/text.h"
#include "core/watchdog.h"

/* A message that has waited so long for the disk is sent to HBase at once. */
#define COMMIT_HURRY_MS 50

typedef struct {
    int fd;
    gint64 at_ms; /* G_MAXINT64 while its thread is awake */
} Alarm;

/* A thread in sg_buffer_take(). */
typedef struct {
    Alarm alarm;
    gboolean woken;
    /* Its last look at the queue, and what has been added since. */
    gboolean waits;
    SgWait wait;
    gint64 age_ms;
    gint64 added_rows, added_bytes, added_since_ms;
    guint64 wakeups;
} Taker;

struct SgBuffer {
    SgIo *io;
    SgQueue *queue;
    int clock_is_set;

    /* Under the queue's lock, which is never held across a call of the disk. */
    SgMachineClock clock;
    SgTimeSource logged_source;
    GCond sync_wanted;
    gboolean stopping;

    /* Taken last, and never for long. */
    GMutex alarm_lock;
    Alarm maintenance;
    Taker takers[2]; /* of readings, and of state rows */

    pthread_t threads[2];
    guint n_threads;
};

static gboolean alarm_open(Alarm *alarm)
{
    *alarm = (Alarm){ timerfd_create(CLOCK_BOOTTIME, TFD_CLOEXEC), G_MAXINT64 };
    return alarm->fd >= 0;
}

static void alarm_set(Alarm *alarm, gint64 at_ms, gint64 now_ms)
{
    gint64 left_ms = CLAMP(at_ms, now_ms, now_ms + SG_DAY_MS) - now_ms;
    const struct itimerspec timer = { .it_value = { left_ms / 1000,
                                                    left_ms % 1000 * 1000000 + 1 } };

    if (at_ms != alarm->at_ms || at_ms == G_MAXINT64)
        timerfd_settime(alarm->fd, 0, &timer, NULL);
    alarm->at_ms = at_ms;
}

static void alarm_advance(Alarm *alarm, gint64 at_ms, gint64 now_ms)
{
    if (at_ms < alarm->at_ms && alarm->at_ms > now_ms)
        alarm_set(alarm, at_ms, now_ms);
}

static void alarm_wait(SgBuffer *buffer, Alarm *alarm)
{
    guint64 expiries;

    while (read(alarm->fd, &expiries, sizeof expiries) < 0)
        continue;
    g_mutex_lock(&buffer->alarm_lock);
    alarm->at_ms = G_MAXINT64;
    g_mutex_unlock(&buffer->alarm_lock);
}

static void wake_at(Taker *taker, gint64 at_ms, gint64 now_ms)
{
    if (taker->waits)
        alarm_advance(&taker->alarm, at_ms, now_ms);
}

/* When what was added since the taker's last look makes a batch due. */
static gint64 added_due_ms(const Taker *taker)
{
    if (taker->added_rows == 0)
        return G_MAXINT64;
    if (taker->added_rows >= taker->wait.rows || taker->added_bytes >= taker->wait.cells_bytes)
        return 0;
    return sg_batch_due_ms(taker->added_since_ms, taker->wait.earliest_ms, taker->age_ms);
}

static void begin(SgBuffer *buffer)
{
    SgNow now = sg_machine_clock_read(&buffer->clock);

    sg_queue_begin(buffer->queue, &now);
}

static SgQueue *lock_queue(SgBuffer *buffer)
{
    g_mutex_lock(&buffer->queue->lock);
    begin(buffer);
    return buffer->queue;
}

/* Makes the whole process follow the confirmed time. */
static void publish_time(SgBuffer *buffer)
{
    const SgTimekeeper *keeper = &buffer->queue->timekeeper;
    gint64 error_ms = keeper->machine_offset_ms - keeper->offset_ms;

    sg_clock_correct(error_ms ? keeper->offset_ms : 0);
    if (keeper->source == buffer->logged_source)
        return;
    g_atomic_int_set(&buffer->clock_is_set, TRUE);
    if (keeper->source == SG_TIME_CORRECTED)
        sg_log(SG_LOG_WARNING, NULL,
               "the clock of this machine is %" G_GINT64_FORMAT
               " s %s, so readings get their times "
               "from the clock of HBase; turn NTP on, or check that it reaches its server",
               ABS(error_ms) / SG_SECOND_MS, error_ms > 0 ? "ahead" : "behind");
    else if (buffer->logged_source == SG_TIME_CORRECTED)
        sg_log(SG_LOG_INFO, NULL, "readings get their times from the clock of this machine again");
    buffer->logged_source = keeper->source;
}

/* Wakes the threads that have got work. With @exactly, the maintenance alarm is also put back if
 * its work has gone. */
static void set_alarms(SgBuffer *buffer, gboolean exactly)
{
    SgQueue *queue = buffer->queue;
    gint64 due_ms = sg_disk_due_ms(&queue->disk), sync_ms = sg_disk_sync_due_ms(&queue->disk);
    gint64 now_ms = sg_clock_boot_ms();

    publish_time(buffer);
    if (sync_ms <= now_ms)
        g_cond_signal(&buffer->sync_wanted);
    else
        due_ms = MIN(due_ms, sync_ms);
    g_mutex_lock(&buffer->alarm_lock);
    if (exactly && !buffer->stopping) {
        gint64 pushed_ms = sg_ring_oldest_ms(queue->ring);

        due_ms = MIN(due_ms - SG_SPOOL_WRITE_AFTER_MS, pushed_ms) + SG_SPOOL_WRITE_AFTER_MS;
        alarm_set(&buffer->maintenance, due_ms, now_ms);
    } else {
        alarm_advance(&buffer->maintenance, due_ms, now_ms);
    }
    for (guint i = 0; i < G_N_ELEMENTS(buffer->takers); i++) {
        if (buffer->takers[i].wakeups != queue->wakeups)
            wake_at(&buffer->takers[i], now_ms, now_ms);
    }
    g_mutex_unlock(&buffer->alarm_lock);
}

static void unlock_queue(SgBuffer *buffer, gboolean exactly)
{
    set_alarms(buffer, exactly);
    g_mutex_unlock(&buffer->queue->lock);
}

/* Neither thread reports to the watchdog: a restart cures no hanging disk, and would stop polls. */
static void *maintain(void *data)
{
    SgBuffer *buffer = data;

    for (SgQueue *queue = lock_queue(buffer); !buffer->stopping; lock_queue(buffer)) {
        sg_queue_maintain(queue);
        if (buffer->stopping)
            break;
        unlock_queue(buffer, TRUE);
        alarm_wait(buffer, &buffer->maintenance);
    }
    g_mutex_unlock(&buffer->queue->lock);
    return NULL;
}

/* A thread of its own, so that a slow sync delays no write. */
static void *sync_files(void *data)
{
    SgBuffer *buffer = data;

    for (SgQueue *queue = lock_queue(buffer); !buffer->stopping; begin(buffer)) {
        if (sg_disk_sync_due_ms(&queue->disk) <= queue->now.boot_ms) {
            sg_queue_sync(queue);
            set_alarms(buffer, FALSE);
        } else {
            g_cond_wait(&buffer->sync_wanted, &queue->lock);
        }
    }
    g_mutex_unlock(&buffer->queue->lock);
    return NULL;
}

static gboolean start_threads(SgBuffer *buffer, GError **error)
{
    if (!alarm_open(&buffer->maintenance) || !alarm_open(&buffer->takers[0].alarm) ||
        !alarm_open(&buffer->takers[1].alarm))
        return sg_fail_errno(error, "cannot make the spool's timers");
    for (guint i = 0; i < G_N_ELEMENTS(buffer->threads); i++, buffer->n_threads++) {
        if (!sg_thread_start(&buffer->threads[i], i ? "spool sync" : "spool",
                             i ? sync_files : maintain, buffer, error))
            return FALSE;
    }
    return TRUE;
}

SgBuffer *sg_buffer_open_on(const SgGatewayConfig *config, SgIo *io, GError **error)
{
    g_autoptr(SgBuffer) buffer = g_new0(SgBuffer, 1);

    g_mutex_init(&buffer->alarm_lock);
    g_cond_init(&buffer->sync_wanted);
    buffer->maintenance.fd = buffer->takers[0].alarm.fd = buffer->takers[1].alarm.fd = -1;
    buffer->io = io;
    sg_machine_clock_init(&buffer->clock);
    SgNow now = sg_machine_clock_read(&buffer->clock);

    buffer->queue = sg_queue_open(config, io, &now, error);
    if (!buffer->queue)
        return NULL;
    publish_time(buffer);
    return start_threads(buffer, error) ? g_steal_pointer(&buffer) : NULL;
}

SgBuffer *sg_buffer_open(const SgGatewayConfig *config, GError **error)
{
    return sg_buffer_open_on(config, sg_io_new(config->spool_dir), error);
}

static void stop(SgBuffer *buffer)
{
    SgQueue *queue = buffer->queue;
    SgBufferStatus status;

    g_mutex_lock(&queue->lock);
    buffer->stopping = TRUE;
    g_cond_signal(&buffer->sync_wanted);
    g_mutex_lock(&buffer->alarm_lock);
    alarm_set(&buffer->maintenance, -1, 0);
    g_mutex_unlock(&buffer->alarm_lock);
    g_mutex_unlock(&queue->lock);
    for (guint i = 0; i < buffer->n_threads; i++)
        pthread_join(buffer->threads[i], NULL);
    sg_queue_stop(lock_queue(buffer));
    sg_queue_status(queue, &status);
    g_mutex_unlock(&queue->lock);
    sg_log(SG_LOG_INFO, NULL,
           "stopped: %" G_GUINT64_FORMAT " reading%s stored, %" G_GUINT64_FORMAT
           " queued, %" G_GUINT64_FORMAT " dropped, %" G_GUINT64_FORMAT " rejected",
           status.readings.stored, sg_plural_s(status.readings.stored), status.readings.queued,
           status.readings.dropped, status.readings.rejected);
}

void sg_buffer_close(SgBuffer *buffer)
{
    if (!buffer)
        return;
    if (buffer->queue)
        stop(buffer);
    sg_queue_free(buffer->queue);
    sg_clock_correct(0);
    sg_io_close(buffer->io, &buffer->maintenance.fd);
    sg_io_close(buffer->io, &buffer->takers[0].alarm.fd);
    sg_io_close(buffer->io, &buffer->takers[1].alarm.fd);
    sg_io_free(buffer->io);
    g_cond_clear(&buffer->sync_wanted);
    g_mutex_clear(&buffer->alarm_lock);
    g_free(buffer);
}

void sg_buffer_add(SgBuffer *buffer, const SgReading *reading)
{
    Taker *taker = &buffer->takers[sg_queue_id_of(reading)];
    gint64 now_ms = sg_clock_boot_ms();
    gboolean poll = reading->kind == SG_READING_POLL;

    if (!poll || !sg_ring_push(buffer->queue->ring, reading, now_ms)) {
        SgQueue *queue = lock_queue(buffer);

        sg_queue_add(queue, reading);
        if (reading->kind == SG_READING_STATE && !sg_disk_is_busy(&queue->disk))
            sg_disk_write(&queue->disk);
        /* A message's commit follows at once, and sets the alarms. */
        if (poll || reading->kind == SG_READING_STATE)
            set_alarms(buffer, FALSE);
        g_mutex_unlock(&queue->lock);
    }
    g_mutex_lock(&buffer->alarm_lock);
    if (poll)
        alarm_advance(&buffer->maintenance, now_ms + SG_SPOOL_WRITE_AFTER_MS, now_ms);
    if (taker->added_rows++ == 0)
        taker->added_since_ms = now_ms;
    taker->added_bytes += (gint64)reading->cells_bytes;
    wake_at(taker, added_due_ms(taker), now_ms);
    g_mutex_unlock(&buffer->alarm_lock);
}

static void hurry(SgQueue *queue)
{
    sg_batches_hurry(queue->batches);
    queue->wakeups++;
}

gboolean sg_buffer_commit(SgBuffer *buffer, gint64 deadline_ms)
{
    SgQueue *queue = lock_queue(buffer);
    SgDisk *disk = &queue->disk;
    guint64 mark = sg_queue_mark(queue);
    gboolean kept, hurried = FALSE;

    for (;; begin(buffer)) {
        if (!sg_queue_is_kept(queue, mark) && !sg_disk_is_busy(disk))
            sg_disk_write(disk);
        kept = sg_queue_is_kept(queue, mark);
        if (kept || queue->now.boot_ms >= deadline_ms)
            break;
        if (!hurried &&
            (*disk->problem || disk->busy_since_ms <= queue->now.boot_ms - COMMIT_HURRY_MS)) {
            hurried = TRUE;
            hurry(queue);
            set_alarms(buffer, FALSE);
        }
        sg_disk_wait(disk, MIN(deadline_ms - queue->now.boot_ms, COMMIT_HURRY_MS));
    }
    unlock_queue(buffer, FALSE);
    return kept;
}

gboolean sg_buffer_clock_is_set(SgBuffer *buffer)
{
    return g_atomic_int_get(&buffer->clock_is_set);
}

void sg_buffer_status(SgBuffer *buffer, SgBufferStatus *status)
{
    sg_queue_status(lock_queue(buffer), status);
    unlock_queue(buffer, FALSE);
}

gboolean sg_buffer_report_hbase_clock(SgBuffer *buffer, gint64 hbase_ms, gint64 asked_ms,
                                      gint64 answered_ms)
{
    gboolean again =
        sg_queue_report_hbase_clock(lock_queue(buffer), hbase_ms, asked_ms, answered_ms);

    unlock_queue(buffer, FALSE);
    return again;
}

void sg_buffer_report_no_hbase_clock(SgBuffer *buffer)
{
    sg_queue_report_no_hbase_clock(lock_queue(buffer));
    unlock_queue(buffer, FALSE);
}

guint64 sg_buffer_run_id(SgBuffer *buffer)
{
    return buffer->queue->run_id;
}

gboolean sg_buffer_has_run(SgBuffer *buffer, guint64 run_id)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&buffer->queue->lock);

    return sg_queue_has_run(buffer->queue, run_id);
}

static void start_waiting(SgBuffer *buffer, Taker *taker, const SgWait *wait, gint64 age_ms,
                          gint64 deadline_ms)
{
    g_mutex_lock(&buffer->alarm_lock);
    taker->waits = TRUE;
    taker->wait = *wait;
    taker->age_ms = age_ms;
    taker->wakeups = buffer->queue->wakeups;
    gint64 due_ms = MIN(wait->due_ms, added_due_ms(taker));

    alarm_set(&taker->alarm, MIN(due_ms, deadline_ms), sg_clock_boot_ms());
    g_mutex_unlock(&buffer->alarm_lock);
}

SgBatch *sg_buffer_take(SgBuffer *buffer, const SgBatchLimits *limits, gint64 deadline_ms)
{
    Taker *taker = &buffer->takers[limits->states ? SG_QUEUE_STATES : SG_QUEUE_READINGS];
    SgQueue *queue = buffer->queue;

    for (gboolean woken = FALSE;;) {
        SgWait wait;

        g_mutex_lock(&queue->lock);
        g_mutex_lock(&buffer->alarm_lock);
        woken |= taker->woken;
        *taker = (Taker){ taker->alarm };
        g_mutex_unlock(&buffer->alarm_lock);
        begin(buffer);
        SgBatch *batch = sg_queue_take(queue, limits, &wait);
        /* A writer that stops would take NULL to mean that nothing is left. */
        gint64 until_ms = wait.for_sync ? wait.due_ms : woken ? 0 : deadline_ms;
        gboolean waits = !batch && !wait.blocked && queue->now.boot_ms < until_ms;

        if (waits)
            start_waiting(buffer, taker, &wait, limits->age_ms, until_ms);
        unlock_queue(buffer, FALSE);
        if (!waits)
            return batch;
        alarm_wait(buffer, &taker->alarm);
    }
}

void sg_buffer_settle(SgBuffer *buffer, SgBatch *batch)
{
    sg_queue_settle(lock_queue(buffer), batch);
    unlock_queue(buffer, TRUE);
}

void sg_buffer_wake(SgBuffer *buffer)
{
    hurry(lock_queue(buffer));
    g_mutex_lock(&buffer->alarm_lock);
    buffer->takers[0].woken = buffer->takers[1].woken = TRUE;
    g_mutex_unlock(&buffer->alarm_lock);
    unlock_queue(buffer, FALSE);
}

guint64 sg_buffer_mark(SgBuffer *buffer)
{
    guint64 mark = sg_queue_mark(lock_queue(buffer));

    unlock_queue(buffer, FALSE);
    return mark;
}

gboolean sg_buffer_reached(SgBuffer *buffer, guint64 mark)
{
    gboolean reached = sg_queue_reached(lock_queue(buffer), mark);

    unlock_queue(buffer, FALSE);
    return reached;
}

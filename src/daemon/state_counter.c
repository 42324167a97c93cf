#include "daemon/state_counter.h"

#include "core/clock.h"
#include "core/state_file.h"
#include "daemon/windows.h"

/* The thread wakes this often to notice a freeze: a stopped process, or a suspended machine. */
#define TICK_MS 2000
#define FROZEN_MS 4000

struct SgStateCounter {
    const SgSourceContext *context;
    gint64 interval_ms;
    char *path;
    gboolean unsaved;
    SgHeartbeat *heartbeat;
    pthread_t thread;

    GMutex lock;
    GCond stop_asked;
    gboolean stopping;
    SgWindows *windows;
    _Atomic gboolean writing; /* the thread holds the lock, and waits for the disk */
};

/* The state that a device was in throughout a freeze has at least that time, and so usually most.
 */
static void leave_out(gint64 spent_ms[SG_DEVICE_WAITING], SgDeviceState state, gint64 frozen_ms)
{
    if (state == SG_DEVICE_WAITING || spent_ms[state] < frozen_ms) {
        state = 0;
        for (guint i = 1; i < SG_DEVICE_WAITING; i++)
            state = spent_ms[i] > spent_ms[state] ? i : state;
    }
    spent_ms[state] -= MIN(spent_ms[state], frozen_ms);
}

/* Nobody watched the devices for the last @frozen_ms, so that time is not counted. */
static void collect(SgStateCounter *counter, gint64 frozen_ms)
{
    g_autoptr(GPtrArray) devices = sg_registry_list(counter->context->registry);
    gint64 now_ms = sg_clock_boot_ms();

    for (guint i = 0; i < devices->len; i++) {
        SgDevice *device = devices->pdata[i];
        gint64 spent_ms[SG_DEVICE_WAITING] = { 0 };

        leave_out(spent_ms, sg_device_collect_ms(device, now_ms, spent_ms), frozen_ms);
        sg_windows_note(counter->windows, sg_device_schema(device)->device,
                        sg_device_config(device)->permission, now_ms - frozen_ms, spent_ms);
    }
}

/* A torn file fails its checksum, and then the row that is already stored for the window stands. */
static void save(SgStateCounter *counter)
{
    g_autoptr(GString) text = sg_windows_save(counter->windows);
    g_autoptr(GError) error = NULL;

    if (!sg_state_file_overwrite(counter->path, text, &error) && !counter->unsaved)
        sg_log(SG_LOG_WARNING, NULL,
               "%s; after a restart, the counts of the open window would start again",
               error->message);
    counter->unsaved = error != NULL;
}

static void checkpoint(SgStateCounter *counter, gint64 frozen_ms)
{
    collect(counter, frozen_ms);
    if (!sg_registry_clock_is_set(counter->context->registry))
        return;
    counter->writing = TRUE;
    sg_windows_emit(counter->windows, sg_clock_wall_ms(), sg_clock_boot_ms());
    save(counter);
    counter->writing = FALSE;
}

static gint64 until_next_ms(gint64 wall_ms, gint64 step_ms)
{
    return sg_clock_align(wall_ms, step_ms) + step_ms - wall_ms;
}

/* Ends early at a stop, or after a freeze, whose length it returns. */
static gint64 wait_for(SgStateCounter *counter, gint64 wait_ms)
{
    gint64 until_us = g_get_monotonic_time() + wait_ms * 1000;

    for (gint64 now_us; !counter->stopping && (now_us = g_get_monotonic_time()) < until_us;) {
        gint64 before_ms = sg_clock_boot_ms();

        g_cond_wait_until(&counter->stop_asked, &counter->lock,
                          MIN(until_us, now_us + TICK_MS * 1000));

        gint64 slept_ms = sg_clock_boot_ms() - before_ms;
        if (slept_ms > FROZEN_MS)
            return slept_ms;
    }
    return 0;
}

static void *run(void *data)
{
    SgStateCounter *counter = data;

    g_mutex_lock(&counter->lock);
    do {
        gint64 wall_ms = sg_clock_wall_ms();
        gint64 wait_ms =
            MIN(until_next_ms(wall_ms, SG_MINUTE_MS), until_next_ms(wall_ms, counter->interval_ms));

        sg_heartbeat_expect(counter->heartbeat, sg_clock_boot_ms() + wait_ms);
        gint64 frozen_ms = wait_for(counter, wait_ms);

        /* The disk may hang, and a restart would not cure that. */
        sg_heartbeat_pause(counter->heartbeat);
        checkpoint(counter, frozen_ms);
    } while (!counter->stopping);
    g_mutex_unlock(&counter->lock);
    return NULL;
}

static void counter_free(SgStateCounter *counter)
{
    sg_windows_free(counter->windows);
    sg_heartbeat_free(counter->heartbeat);
    g_mutex_clear(&counter->lock);
    g_cond_clear(&counter->stop_asked);
    g_free(counter->path);
    g_free(counter);
}

SgStateCounter *sg_state_counter_start(const SgSourceContext *context, const SgSink *sink,
                                       gint64 interval_ms, GError **error)
{
    SgStateCounter *counter = g_new0(SgStateCounter, 1);
    g_autofree char *saved = NULL;

    counter->context = context;
    counter->interval_ms = interval_ms;
    counter->path = g_build_filename(context->state_dir, "windows", NULL);
    counter->heartbeat = sg_heartbeat_new(context->watchdog, "state counter");
    counter->windows = sg_windows_new(interval_ms, sink);
    g_mutex_init(&counter->lock);
    g_cond_init(&counter->stop_asked);
    if (g_file_get_contents(counter->path, &saved, NULL, NULL) &&
        !sg_windows_restore(counter->windows, saved))
        sg_log(SG_LOG_INFO, NULL,
               "state_interval changed, or %s is damaged, so the counts of the open window start "
               "again",
               counter->path);
    if (sg_thread_start(&counter->thread, "counter", run, counter, error))
        return counter;
    counter_free(counter);
    return NULL;
}

void sg_state_counter_collect(SgStateCounter *counter)
{
    /* A thread that is writing has just collected, and its disk may hang. */
    while (!g_mutex_trylock(&counter->lock)) {
        if (counter->writing)
            return;
        g_usleep(1000);
    }
    collect(counter, 0);
    g_mutex_unlock(&counter->lock);
}

void sg_state_counter_stop(SgStateCounter *counter)
{
    g_mutex_lock(&counter->lock);
    counter->stopping = TRUE;
    g_cond_signal(&counter->stop_asked);
    g_mutex_unlock(&counter->lock);
    pthread_join(counter->thread, NULL);
    counter_free(counter);
}

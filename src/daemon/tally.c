#include "daemon/tally.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "core/clock.h"
#include "daemon/windows.h"

struct SgTally {
    const SgSourceContext *context;
    gint64 interval_ms;
    char *path;
    gboolean unsaved;
    SgPulse *pulse;
    pthread_t thread;

    GMutex lock;
    GCond stop_asked;
    gboolean stopping;
    SgWindows *windows;
};

static void collect(SgTally *tally)
{
    g_autoptr(GPtrArray) devices = sg_roster_list(tally->context->roster);
    gint64 now_ms = sg_clock_boot_ms();

    for (guint i = 0; i < devices->len; i++) {
        SgDevice *device = devices->pdata[i];
        gint64 spent_ms[SG_DEVICE_WAITING] = { 0 };

        sg_device_collect_ms(device, now_ms, spent_ms);
        sg_windows_note(tally->windows, sg_device_schema(device)->device,
                        sg_device_config(device)->permission, now_ms, spent_ms);
    }
}

/* In place and unsynced, which wears flash the least. A torn file fails its checksum, and then the
 * row that is already stored for the window stands. */
static void save(SgTally *tally)
{
    g_autoptr(GString) text = sg_windows_save(tally->windows);
    int fd = open(tally->path, O_WRONLY | O_CREAT | O_CLOEXEC, 0640);
    gboolean saved = fd >= 0 && write(fd, text->str, text->len) == (gssize)text->len;

    if (!saved && !tally->unsaved)
        sg_log(SG_LOG_WARNING, NULL, "cannot write %s: %s; a restart would count its window anew",
               tally->path, g_strerror(errno));
    tally->unsaved = !saved;
    if (fd >= 0)
        close(fd);
}

static void checkpoint(SgTally *tally)
{
    collect(tally);
    if (!sg_roster_clock_is_set(tally->context->roster))
        return;
    sg_windows_emit(tally->windows, sg_clock_wall_ms(), sg_clock_boot_ms());
    save(tally);
}

static gint64 until_next_ms(gint64 wall_ms, gint64 step_ms)
{
    return sg_clock_align(wall_ms, step_ms) + step_ms - wall_ms;
}

static void *run(void *data)
{
    SgTally *tally = data;

    g_mutex_lock(&tally->lock);
    do {
        gint64 wall_ms = sg_clock_wall_ms();
        gint64 wait_ms =
            MIN(until_next_ms(wall_ms, SG_MINUTE_MS), until_next_ms(wall_ms, tally->interval_ms));
        gint64 until_us = g_get_monotonic_time() + wait_ms * 1000;

        sg_pulse_promise(tally->pulse, sg_clock_boot_ms() + wait_ms);
        while (!tally->stopping && g_cond_wait_until(&tally->stop_asked, &tally->lock, until_us))
            continue;
        checkpoint(tally);
    } while (!tally->stopping);
    g_mutex_unlock(&tally->lock);
    return NULL;
}

static void tally_free(SgTally *tally)
{
    sg_windows_free(tally->windows);
    sg_pulse_free(tally->pulse);
    g_mutex_clear(&tally->lock);
    g_cond_clear(&tally->stop_asked);
    g_free(tally->path);
    g_free(tally);
}

SgTally *sg_tally_start(const SgSourceContext *context, const SgSink *sink, gint64 interval_ms,
                        GError **error)
{
    SgTally *tally = g_new0(SgTally, 1);
    g_autofree char *saved = NULL;

    tally->context = context;
    tally->interval_ms = interval_ms;
    tally->path = g_build_filename(context->state_dir, "windows", NULL);
    tally->pulse = sg_pulse_new(context->watchdog, "state tally");
    tally->windows = sg_windows_new(interval_ms, sink);
    g_mutex_init(&tally->lock);
    g_cond_init(&tally->stop_asked);
    if (g_file_get_contents(tally->path, &saved, NULL, NULL) &&
        !sg_windows_restore(tally->windows, saved))
        sg_log(SG_LOG_INFO, NULL, "%s is damaged or for another state_interval; counting anew",
               tally->path);
    if (sg_thread_start(&tally->thread, "tally", run, tally, error))
        return tally;
    tally_free(tally);
    return NULL;
}

void sg_tally_collect(SgTally *tally)
{
    g_mutex_lock(&tally->lock);
    collect(tally);
    g_mutex_unlock(&tally->lock);
}

void sg_tally_stop(SgTally *tally)
{
    g_mutex_lock(&tally->lock);
    tally->stopping = TRUE;
    g_cond_signal(&tally->stop_asked);
    g_mutex_unlock(&tally->lock);
    pthread_join(tally->thread, NULL);
    tally_free(tally);
}

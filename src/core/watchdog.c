#include "core/watchdog.h"

#include <errno.h>
#include <stdatomic.h>

#include "core/error.h"

#define STACK_BYTES (512 * 1024)

struct SgWatchdog {
    GMutex lock;
    GQueue pulses;
};

struct SgPulse {
    SgWatchdog *watchdog;
    GList node;
    char *name;
    _Atomic gint64 deadline_ms;
};

SgWatchdog *sg_watchdog_new(void)
{
    SgWatchdog *watchdog = g_new0(SgWatchdog, 1);

    g_mutex_init(&watchdog->lock);
    return watchdog;
}

void sg_watchdog_free(SgWatchdog *watchdog)
{
    if (!watchdog)
        return;
    g_mutex_clear(&watchdog->lock);
    g_free(watchdog);
}

char *sg_watchdog_find_stuck(SgWatchdog *watchdog, gint64 now_ms)
{
    char *name = NULL;

    g_mutex_lock(&watchdog->lock);
    for (GList *node = watchdog->pulses.head; node && !name; node = node->next) {
        SgPulse *pulse = node->data;

        if (pulse->deadline_ms < now_ms - SG_PULSE_GRACE_MS)
            name = g_strdup(pulse->name);
    }
    g_mutex_unlock(&watchdog->lock);
    return name;
}

SgPulse *sg_pulse_new(SgWatchdog *watchdog, const char *name)
{
    SgPulse *pulse = g_new(SgPulse, 1);

    *pulse = (SgPulse){ watchdog, { .data = pulse }, g_strdup(name), G_MAXINT64 };
    g_mutex_lock(&watchdog->lock);
    g_queue_push_tail_link(&watchdog->pulses, &pulse->node);
    g_mutex_unlock(&watchdog->lock);
    return pulse;
}

void sg_pulse_free(SgPulse *pulse)
{
    if (!pulse)
        return;
    g_mutex_lock(&pulse->watchdog->lock);
    g_queue_unlink(&pulse->watchdog->pulses, &pulse->node);
    g_mutex_unlock(&pulse->watchdog->lock);
    g_free(pulse->name);
    g_free(pulse);
}

void sg_pulse_promise(SgPulse *pulse, gint64 deadline_ms)
{
    atomic_store_explicit(&pulse->deadline_ms, deadline_ms, memory_order_relaxed);
}

void sg_pulse_rest(SgPulse *pulse)
{
    sg_pulse_promise(pulse, G_MAXINT64);
}

gboolean sg_thread_start(pthread_t *thread, const char *name, void *(*run)(void *), void *data,
                         GError **error)
{
    pthread_attr_t attributes;
    char short_name[16];

    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    int status = pthread_create(thread, &attributes, run, data);

    pthread_attr_destroy(&attributes);
    if (status != 0) {
        errno = status;
        return sg_fail_errno(error, "cannot start the thread \"%s\"", name);
    }
    g_strlcpy(short_name, name, sizeof short_name);
    pthread_setname_np(*thread, short_name);
    return TRUE;
}

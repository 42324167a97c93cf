#include "core/fiber.h"

#include <sys/epoll.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "core/clock.h"
#include "core/deadlines.h"
#include "core/error.h"
#include "core/shared_stack.h"
#include "core/watchdog.h"

#define EVENTS_MAX 256
/* A timer that is set for so little after a deadline is not set again. */
#define TIMER_SLACK_US 100

struct SgScheduler {
    pthread_t thread;
    gboolean started;
    int epoll_fd, timer_fd;

    GMutex lock;
    GCond fiber_ended;
    GQueue woken;
    gint64 timer_us; /* for when the timer is set */
    gboolean stopping;

    /* The rest is the thread's. */
    SgSharedStack *stack;
    SgDeadlines sleepers;
    GQueue ready;
};

struct SgFiber {
    SgDeadline deadline; /* first, so that it leads to the fiber */
    SgScheduler *scheduler;
    void (*run)(void *data);
    void *data;

    /* Under the scheduler's lock. A node has data while it is in its queue. */
    GList woken;
    gboolean ended;

    GList ready;
    gint64 deadline_us;
    gboolean is_timeout; /* the deadline is seldom reached, and need not be exact */
    gboolean has_event, hung_up;
    SgFrames frames;
};

static _Thread_local SgFiber *current;

static void enqueue(GQueue *queue, GList *node, SgFiber *fiber)
{
    if (node->data)
        return;
    node->data = fiber;
    g_queue_push_tail_link(queue, node);
}

static SgFiber *dequeue(GQueue *queue)
{
    GList *node = g_queue_pop_head_link(queue);

    return node ? g_steal_pointer(&node->data) : NULL;
}

static SgFiber *first_sleeper(const SgScheduler *scheduler, gint64 *deadline_us)
{
    return (SgFiber *)sg_deadlines_first(&scheduler->sleepers, deadline_us);
}

static void make_ready(SgScheduler *scheduler, SgFiber *fiber)
{
    sg_deadlines_remove(&scheduler->sleepers, &fiber->deadline);
    enqueue(&scheduler->ready, &fiber->ready, fiber);
}

/* The timeout of epoll_wait() may be a thousandth late; a timer is not. Call it under the lock. */
static void set_timer(SgScheduler *scheduler, gint64 at_us)
{
    const gint64 left_us = CLAMP(at_us - sg_clock_boot_us(), 1, SG_DAY_MS * 1000);
    const struct itimerspec timer = {
        .it_value = { left_us / G_USEC_PER_SEC, left_us % G_USEC_PER_SEC * 1000 },
    };

    scheduler->timer_us = at_us;
    timerfd_settime(scheduler->timer_fd, 0, &timer, NULL);
}

/* Returns FALSE when it is time to stop. */
static gboolean take_woken(SgScheduler *scheduler)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&scheduler->lock);

    for (SgFiber *fiber; (fiber = dequeue(&scheduler->woken));)
        make_ready(scheduler, fiber);
    scheduler->timer_us = G_MAXINT64;
    return !scheduler->stopping;
}

/* Returns whether the timer has gone off. */
static gboolean take_events(SgScheduler *scheduler, int timeout_ms)
{
    struct epoll_event events[EVENTS_MAX];
    const int count = epoll_wait(scheduler->epoll_fd, events, EVENTS_MAX, timeout_ms);
    gboolean rang = FALSE;

    for (int i = 0; i < count; i++) {
        SgFiber *fiber = events[i].data.ptr;

        rang |= !fiber;
        if (fiber) {
            fiber->has_event = TRUE;
            fiber->hung_up |= (events[i].events & EPOLLRDHUP) != 0;
            make_ready(scheduler, fiber);
        }
    }
    return rang;
}

/* Sees to it that a wait ends at the first deadline, and returns the timeout for epoll_wait(). */
static int prepare_wait(SgScheduler *scheduler)
{
    gint64 deadline_us;
    const SgFiber *first = first_sleeper(scheduler, &deadline_us);

    if (!first)
        return -1;
    const gint64 left_us = deadline_us - sg_clock_boot_us();

    if (left_us <= 0)
        return 0;
    if (first->is_timeout)
        return (int)MIN(left_us / 1000 + 1, SG_DAY_MS);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&scheduler->lock);

    /* A timer of 0 is another thread's, and stays until take_woken(). */
    if (scheduler->timer_us != 0 &&
        (scheduler->timer_us < deadline_us || scheduler->timer_us - deadline_us > TIMER_SLACK_US))
        set_timer(scheduler, deadline_us);
    return -1;
}

/* Waits until a fiber is ready. Returns FALSE when it is time to stop. */
static gboolean find_ready(SgScheduler *scheduler)
{
    SgFiber *first;
    gint64 deadline_us;

    if (take_events(scheduler, prepare_wait(scheduler)) && !take_woken(scheduler))
        return FALSE;
    const gint64 now_us = sg_clock_boot_us();

    while ((first = first_sleeper(scheduler, &deadline_us)) && deadline_us <= now_us)
        make_ready(scheduler, first);
    return TRUE;
}

static void resume(SgScheduler *scheduler, SgFiber *fiber)
{
    current = fiber;
    if (sg_shared_stack_enter(scheduler->stack, &fiber->frames, fiber->run, fiber->data)) {
        sg_deadlines_add(&scheduler->sleepers, &fiber->deadline, fiber->deadline_us);
        return;
    }
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&scheduler->lock);

    if (fiber->woken.data)
        g_queue_unlink(&scheduler->woken, &fiber->woken);
    fiber->ended = TRUE;
    g_cond_broadcast(&scheduler->fiber_ended);
}

static void *run_fibers(void *data)
{
    SgScheduler *scheduler = data;

    while (find_ready(scheduler)) {
        for (SgFiber *fiber; (fiber = dequeue(&scheduler->ready));)
            resume(scheduler, fiber);
    }
    return NULL;
}

SgScheduler *sg_scheduler_new(const char *name, GError **error)
{
    SgScheduler *scheduler = g_new0(SgScheduler, 1);
    struct epoll_event ring = { EPOLLIN | EPOLLET };

    g_mutex_init(&scheduler->lock);
    g_cond_init(&scheduler->fiber_ended);
    scheduler->timer_us = G_MAXINT64;
    scheduler->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
    scheduler->timer_fd = timerfd_create(CLOCK_BOOTTIME, TFD_CLOEXEC);
    if (scheduler->epoll_fd < 0 || scheduler->timer_fd < 0 ||
        epoll_ctl(scheduler->epoll_fd, EPOLL_CTL_ADD, scheduler->timer_fd, &ring) != 0)
        sg_fail_errno(error, "cannot start the thread \"%s\"", name);
    else if ((scheduler->stack = sg_shared_stack_new(error)))
        scheduler->started =
            sg_thread_start(&scheduler->thread, name, run_fibers, scheduler, error);
    if (!scheduler->started)
        g_clear_pointer(&scheduler, sg_scheduler_free);
    return scheduler;
}

void sg_scheduler_free(SgScheduler *scheduler)
{
    if (!scheduler)
        return;
    if (scheduler->started) {
        g_mutex_lock(&scheduler->lock);
        scheduler->stopping = TRUE;
        set_timer(scheduler, 0);
        g_mutex_unlock(&scheduler->lock);
        pthread_join(scheduler->thread, NULL);
    }
    if (scheduler->epoll_fd >= 0)
        close(scheduler->epoll_fd);
    if (scheduler->timer_fd >= 0)
        close(scheduler->timer_fd);
    sg_deadlines_clear(&scheduler->sleepers);
    g_cond_clear(&scheduler->fiber_ended);
    g_mutex_clear(&scheduler->lock);
    sg_shared_stack_free(scheduler->stack);
    g_free(scheduler);
}

SgFiber *sg_fiber_new(SgScheduler *scheduler, void (*run)(void *data), void *data)
{
    SgFiber *fiber = g_new(SgFiber, 1);

    *fiber = (SgFiber){ .scheduler = scheduler, run, data };
    return fiber;
}

void sg_fiber_wake(SgFiber *fiber)
{
    SgScheduler *scheduler = fiber->scheduler;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&scheduler->lock);

    if (fiber->ended)
        return;
    enqueue(&scheduler->woken, &fiber->woken, fiber);
    if (scheduler->timer_us != 0)
        set_timer(scheduler, 0);
}

void sg_fiber_join(SgFiber *fiber)
{
    SgScheduler *scheduler = fiber->scheduler;

    sg_fiber_wake(fiber);
    g_mutex_lock(&scheduler->lock);
    while (!fiber->ended)
        g_cond_wait(&scheduler->fiber_ended, &scheduler->lock);
    g_mutex_unlock(&scheduler->lock);
    g_free(fiber);
}

SgFiber *sg_fiber_self(void)
{
    return current;
}

gboolean sg_fiber_sleep(gint64 deadline_us)
{
    if (!current)
        return FALSE;
    current->deadline_us = deadline_us;
    sg_shared_stack_leave();
    return TRUE;
}

gboolean sg_fiber_watch(int fd, short events)
{
    struct epoll_event event = { (guint16)events | EPOLLET, { .ptr = current } };

    return current && epoll_ctl(current->scheduler->epoll_fd, EPOLL_CTL_ADD, fd, &event) == 0;
}

void sg_fiber_unwatch(int fd)
{
    if (!current)
        return;
    epoll_ctl(current->scheduler->epoll_fd, EPOLL_CTL_DEL, fd, NULL);
    current->hung_up = FALSE;
}

gboolean sg_fiber_take_event(void)
{
    if (!current)
        return FALSE;
    const gboolean had_event = current->has_event || current->hung_up;

    current->has_event = FALSE;
    return had_event;
}

void sg_fiber_await_event(gint64 deadline_us)
{
    if (current && !current->has_event && !current->hung_up) {
        current->is_timeout = TRUE;
        sg_fiber_sleep(deadline_us);
        current->is_timeout = FALSE;
    }
}

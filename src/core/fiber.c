#include "core/fiber.h"

#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/timerfd.h>
#include <ucontext.h>
#include <unistd.h>

#include "core/clock.h"
#include "core/error.h"
#include "core/net.h"
#include "core/watchdog.h"

#ifdef __SANITIZE_THREAD__
#include <sanitizer/tsan_interface.h>
#define TSAN(call) __tsan_##call
#else
#define TSAN(call) (void)0
#endif

/* Address space: only the pages that are used take memory. */
#define STACK_BYTES (256 * 1024)
#define GUARD_BYTES (64 * 1024)
#define EVENTS_MAX 64

typedef struct {
    ucontext_t registers;
    void *tsan;
} Context;

struct SgLoom {
    pthread_t thread;
    gboolean started;
    int epoll_fd, timer_fd;

    GMutex lock;
    GCond fiber_ended;
    GQueue woken;
    gint64 timer_us; /* for when the timer is set */
    gboolean stopping;

    /* The rest is the thread's. */
    Context context;
    GTree *sleepers; /* SgFiber, by deadline */
    GQueue ready;
};

struct SgFiber {
    SgLoom *loom;
    void (*run)(void *data);
    void *data;
    char *stack;

    /* Under the loom's lock. A node has data while it is in its queue. */
    GList woken;
    gboolean ended;

    GList ready;
    gint64 deadline_us;
    gboolean has_event, returned;
    Context context;
};

static _Thread_local SgFiber *current;

static void switch_context(Context *from, Context *to)
{
    TSAN(switch_to_fiber(to->tsan, 0));
    swapcontext(&from->registers, &to->registers);
}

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

static int compare_deadlines(gconstpointer left, gconstpointer right)
{
    const SgFiber *a = left, *b = right;

    if (a->deadline_us != b->deadline_us)
        return a->deadline_us < b->deadline_us ? -1 : 1;
    return ((guintptr)a > (guintptr)b) - ((guintptr)a < (guintptr)b);
}

static SgFiber *first_sleeper(const SgLoom *loom)
{
    GTreeNode *node = g_tree_node_first(loom->sleepers);

    return node ? g_tree_node_key(node) : NULL;
}

static void make_ready(SgLoom *loom, SgFiber *fiber)
{
    g_tree_remove(loom->sleepers, fiber);
    enqueue(&loom->ready, &fiber->ready, fiber);
}

/* The timeout of epoll_wait() may be a thousandth late; a timer is not. Call it under the lock. */
static void set_timer(SgLoom *loom, gint64 at_us)
{
    const gint64 left_us = CLAMP(at_us - sg_clock_boot_us(), 1, SG_DAY_MS * 1000);
    const struct itimerspec timer = {
        .it_value = { left_us / G_USEC_PER_SEC, left_us % G_USEC_PER_SEC * 1000 },
    };

    loom->timer_us = at_us;
    timerfd_settime(loom->timer_fd, 0, &timer, NULL);
}

/* Returns FALSE when it is time to stop. */
static gboolean take_woken(SgLoom *loom)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&loom->lock);

    for (SgFiber *fiber; (fiber = dequeue(&loom->woken));)
        make_ready(loom, fiber);
    loom->timer_us = G_MAXINT64;
    return !loom->stopping;
}

/* Returns whether the timer has gone off. */
static gboolean take_events(SgLoom *loom, int timeout_ms)
{
    struct epoll_event events[EVENTS_MAX];
    const int count = epoll_wait(loom->epoll_fd, events, EVENTS_MAX, timeout_ms);
    gboolean rang = FALSE;

    for (int i = 0; i < count; i++) {
        SgFiber *fiber = events[i].data.ptr;

        rang |= !fiber;
        if (fiber) {
            fiber->has_event = TRUE;
            make_ready(loom, fiber);
        }
    }
    return rang;
}

/* Waits until a fiber is ready. Returns FALSE when it is time to stop. */
static gboolean find_ready(SgLoom *loom)
{
    SgFiber *first = first_sleeper(loom);
    const gboolean waits = !first || first->deadline_us > sg_clock_boot_us();

    g_mutex_lock(&loom->lock);
    /* A timer of 0 is another thread's, and stays until take_woken(). */
    if (first && waits && loom->timer_us != 0 && loom->timer_us != first->deadline_us)
        set_timer(loom, first->deadline_us);
    g_mutex_unlock(&loom->lock);
    if (take_events(loom, waits ? -1 : 0) && !take_woken(loom))
        return FALSE;
    const gint64 now_us = sg_clock_boot_us();

    while ((first = first_sleeper(loom)) && first->deadline_us <= now_us)
        make_ready(loom, first);
    return TRUE;
}

static void resume(SgLoom *loom, SgFiber *fiber)
{
    current = fiber;
    switch_context(&loom->context, &fiber->context);
    if (!fiber->returned) {
        g_tree_insert(loom->sleepers, fiber, NULL);
        return;
    }
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&loom->lock);

    if (fiber->woken.data)
        g_queue_unlink(&loom->woken, &fiber->woken);
    fiber->ended = TRUE;
    g_cond_broadcast(&loom->fiber_ended);
}

static void *weave(void *data)
{
    SgLoom *loom = data;

#ifdef __SANITIZE_THREAD__
    loom->context.tsan = __tsan_get_current_fiber();
#endif
    while (find_ready(loom)) {
        for (SgFiber *fiber; (fiber = dequeue(&loom->ready));)
            resume(loom, fiber);
    }
    return NULL;
}

SgLoom *sg_loom_new(const char *name, GError **error)
{
    SgLoom *loom = g_new0(SgLoom, 1);
    struct epoll_event ring = { EPOLLIN | EPOLLET };

    g_mutex_init(&loom->lock);
    g_cond_init(&loom->fiber_ended);
    loom->sleepers = g_tree_new(compare_deadlines);
    loom->timer_us = G_MAXINT64;
    loom->epoll_fd = sg_net_move_high(epoll_create1(EPOLL_CLOEXEC));
    loom->timer_fd = sg_net_move_high(timerfd_create(CLOCK_BOOTTIME, TFD_CLOEXEC));
    if (loom->epoll_fd < 0 || loom->timer_fd < 0 ||
        epoll_ctl(loom->epoll_fd, EPOLL_CTL_ADD, loom->timer_fd, &ring) != 0)
        sg_fail_errno(error, "cannot start the thread \"%s\"", name);
    else
        loom->started = sg_thread_start(&loom->thread, name, weave, loom, error);
    if (!loom->started)
        g_clear_pointer(&loom, sg_loom_free);
    return loom;
}

void sg_loom_free(SgLoom *loom)
{
    if (!loom)
        return;
    if (loom->started) {
        g_mutex_lock(&loom->lock);
        loom->stopping = TRUE;
        set_timer(loom, 0);
        g_mutex_unlock(&loom->lock);
        pthread_join(loom->thread, NULL);
    }
    if (loom->epoll_fd >= 0)
        close(loom->epoll_fd);
    if (loom->timer_fd >= 0)
        close(loom->timer_fd);
    g_tree_unref(loom->sleepers);
    g_cond_clear(&loom->fiber_ended);
    g_mutex_clear(&loom->lock);
    g_free(loom);
}

static void enter(void)
{
    SgFiber *fiber = current;

    fiber->run(fiber->data);
    fiber->returned = TRUE;
    switch_context(&fiber->context, &fiber->loom->context);
}

static void prepare_context(Context *context, char *stack)
{
    getcontext(&context->registers);
    context->registers.uc_stack = (stack_t){ .ss_sp = stack + GUARD_BYTES, .ss_size = STACK_BYTES };
    makecontext(&context->registers, enter, 0);
#ifdef __SANITIZE_THREAD__
    context->tsan = __tsan_create_fiber(0);
#endif
}

SgFiber *sg_fiber_new(SgLoom *loom, void (*run)(void *data), void *data, GError **error)
{
    char *stack = mmap(NULL, GUARD_BYTES + STACK_BYTES, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);

    if (stack == MAP_FAILED || mprotect(stack, GUARD_BYTES, PROT_NONE) != 0) {
        sg_fail_errno(error, "cannot allocate a stack");
        if (stack != MAP_FAILED)
            munmap(stack, GUARD_BYTES + STACK_BYTES);
        return NULL;
    }
    SgFiber *fiber = g_new(SgFiber, 1);

    *fiber = (SgFiber){ loom, run, data, stack };
    prepare_context(&fiber->context, stack);
    return fiber;
}

void sg_fiber_wake(SgFiber *fiber)
{
    SgLoom *loom = fiber->loom;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&loom->lock);

    if (fiber->ended)
        return;
    enqueue(&loom->woken, &fiber->woken, fiber);
    if (loom->timer_us != 0)
        set_timer(loom, 0);
}

void sg_fiber_join(SgFiber *fiber)
{
    SgLoom *loom = fiber->loom;

    sg_fiber_wake(fiber);
    g_mutex_lock(&loom->lock);
    while (!fiber->ended)
        g_cond_wait(&loom->fiber_ended, &loom->lock);
    g_mutex_unlock(&loom->lock);
    TSAN(destroy_fiber(fiber->context.tsan));
    munmap(fiber->stack, GUARD_BYTES + STACK_BYTES);
    g_free(fiber);
}

gboolean sg_fiber_sleep(gint64 deadline_us)
{
    if (!current)
        return FALSE;
    current->deadline_us = deadline_us;
    switch_context(&current->context, &current->loom->context);
    return TRUE;
}

gboolean sg_fiber_watch(int fd, short events)
{
    struct epoll_event event = { (guint16)events | EPOLLET, { .ptr = current } };

    return current && epoll_ctl(current->loom->epoll_fd, EPOLL_CTL_ADD, fd, &event) == 0;
}

void sg_fiber_unwatch(int fd)
{
    if (current)
        epoll_ctl(current->loom->epoll_fd, EPOLL_CTL_DEL, fd, NULL);
}

gboolean sg_fiber_await_event(gint64 deadline_us)
{
    if (!current)
        return FALSE;
    if (!current->has_event)
        sg_fiber_sleep(deadline_us);
    const gboolean had_event = current->has_event;

    current->has_event = FALSE;
    return had_event;
}

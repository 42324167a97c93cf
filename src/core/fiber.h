/* fiber.h: functions that are written as if each had a thread, and that share one. A scheduler is a
 * thread that runs its fibers in turn, each until it waits. A fiber that shares its scheduler must
 * not block: it may wait only in the functions below, in wait.h, resolver.h and net.h, and never
 * while it holds a lock. Its local variables move while it waits, so nobody else may point to them.
 */
#pragma once

#include <glib.h>

typedef struct SgScheduler SgScheduler;
typedef struct SgFiber SgFiber;

/* @name is the thread's. Free it after its fibers. */
SgScheduler *sg_scheduler_new(const char *name, GError **error);
void sg_scheduler_free(SgScheduler *scheduler);

/* Any thread but the scheduler's. The fiber starts at its first sg_fiber_wake(). */
SgFiber *sg_fiber_new(SgScheduler *scheduler, void (*run)(void *data), void *data);

/* Any thread, or a fiber. Ends the fiber's present sleep, or else its next. */
void sg_fiber_wake(SgFiber *fiber);

/* Wakes it, waits until it has returned, and frees. */
void sg_fiber_join(SgFiber *fiber);

/* The rest concerns the calling fiber. Outside of one, each does nothing and returns FALSE. */

SgFiber *sg_fiber_self(void);

/* Lets the others run, and returns by boot time @deadline_us: earlier if woken, or at an event. */
gboolean sg_fiber_sleep(gint64 deadline_us);

/* Each new poll() event among @events on @fd ends a sleep. FALSE if @fd is watched already. Unwatch
 * it before it is closed. */
gboolean sg_fiber_watch(int fd, short events);
void sg_fiber_unwatch(int fd);

/* Whether there has been an event since the last call. POLLRDHUP counts until its descriptor is
 * unwatched. It makes no system call to find out. */
gboolean sg_fiber_take_event(void);

/* Sleeps once, unless sg_fiber_take_event() has an event to tell of. @deadline_us may be missed by
 * a thousandth. */
void sg_fiber_await_event(gint64 deadline_us);

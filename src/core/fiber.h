/* fiber.h: code that is written as if it had a thread, and shares one. A loom is a thread that runs
 * its fibers in turn, each until it waits. A fiber on a shared loom may wait only in the functions
 * below and in sg_net_wait(), and never while it holds a lock. */
#pragma once

#include <glib.h>

typedef struct SgLoom SgLoom;
typedef struct SgFiber SgFiber;

/* @name is the thread's. Free it after its fibers. */
SgLoom *sg_loom_new(const char *name, GError **error);
void sg_loom_free(SgLoom *loom);

/* Any thread but the loom's. The fiber starts at its first sg_fiber_wake(). */
SgFiber *sg_fiber_new(SgLoom *loom, void (*run)(void *data), void *data, GError **error);

/* Ends the fiber's present sleep, or else its next. */
void sg_fiber_wake(SgFiber *fiber);

/* Wakes it, waits until it has returned, and frees. */
void sg_fiber_join(SgFiber *fiber);

/* The rest concerns the calling fiber. Outside of one, each does nothing and returns FALSE. */

/* Lets the others run, and returns by boot time @deadline_us: earlier if woken, or at an event. */
gboolean sg_fiber_sleep(gint64 deadline_us);

/* Each new poll() event among @events on @fd ends a sleep. FALSE if @fd is watched already. Unwatch
 * it before it is closed. */
gboolean sg_fiber_watch(int fd, short events);
void sg_fiber_unwatch(int fd);

/* Whether there has been an event since the last call; sleeps once for one if not. It makes no
 * system call to find out. */
gboolean sg_fiber_await_event(gint64 deadline_us);

/* Linked into the programs of a ThreadSanitizer build. GLib synchronises with bare futexes and
 * atomics in code that is not instrumented, so each such call of ours is wrapped (ld --wrap) and
 * told to the sanitizer. */
#include <glib.h>
#include <sanitizer/tsan_interface.h>

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
#define WRAP(type, name, ...)                                                                      \
    type __real_##name(__VA_ARGS__);                                                               \
    type __wrap_##name(__VA_ARGS__);                                                               \
    type __wrap_##name(__VA_ARGS__)

/* As mutexes, and not as mere orderings, so that a wrong order of locks is reported too. */
static void note_locked(GMutex *mutex)
{
    __tsan_mutex_pre_lock(mutex, 0);
    __tsan_mutex_post_lock(mutex, 0, 0);
}

static void note_unlocking(GMutex *mutex)
{
    __tsan_mutex_pre_unlock(mutex, 0);
    __tsan_mutex_post_unlock(mutex, 0);
}

WRAP(void, g_mutex_lock, GMutex *mutex)
{
    __real_g_mutex_lock(mutex);
    note_locked(mutex);
}

WRAP(void, g_mutex_unlock, GMutex *mutex)
{
    note_unlocking(mutex);
    __real_g_mutex_unlock(mutex);
}

WRAP(void, g_mutex_clear, GMutex *mutex)
{
    __tsan_mutex_destroy(mutex, 0);
    __real_g_mutex_clear(mutex);
}

WRAP(void, g_cond_wait, GCond *cond, GMutex *mutex)
{
    note_unlocking(mutex);
    __real_g_cond_wait(cond, mutex);
    note_locked(mutex);
}

WRAP(gboolean, g_cond_wait_until, GCond *cond, GMutex *mutex, gint64 end_us)
{
    note_unlocking(mutex);
    gboolean signalled = __real_g_cond_wait_until(cond, mutex, end_us);

    note_locked(mutex);
    return signalled;
}

static _Thread_local GDestroyNotify clear_box;

static void clear_last_reference(gpointer box)
{
    __tsan_acquire(box);
    if (clear_box)
        clear_box(box);
}

WRAP(void, g_atomic_rc_box_release_full, gpointer box, GDestroyNotify clear)
{
    __tsan_release(box);
    clear_box = clear;
    __real_g_atomic_rc_box_release_full(box, clear_last_reference);
}

WRAP(void, g_atomic_rc_box_release, gpointer box)
{
    __wrap_g_atomic_rc_box_release_full(box, NULL);
}

const char *__tsan_default_suppressions(void);

const char *__tsan_default_suppressions(void)
{
    return
        /* G_DEFINE_QUARK caches without a lock; all threads store the same number. */
        "race_top:^sg_*_error_quark$\n"
        /* A GRWLock is made at its first use, and published with an atomic inside GLib. */
        "race:^g_rw_lock_\n";
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

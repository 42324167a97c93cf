#include "spool/mapped_copy.h"

#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>

static _Thread_local sigjmp_buf *volatile copying;

static void on_bus_error(int number)
{
    if (copying)
        siglongjmp(*copying, 1);
    signal(number, SIG_DFL);
    raise(number);
}

/* The signal is not blocked in its handler, so no copy has to save the mask with a system call. */
static void take_signal(void)
{
    sigaction(SIGBUS, &(struct sigaction){ .sa_handler = on_bus_error, .sa_flags = SA_NODEFER },
              NULL);
}

gboolean sg_mapped_copy(void *to, const void *from, gsize bytes)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    sigjmp_buf failure;

    pthread_once(&once, take_signal);
    if (sigsetjmp(failure, FALSE)) {
        copying = NULL;
        return FALSE;
    }
    copying = &failure;
    atomic_signal_fence(memory_order_seq_cst);
    memcpy(to, from, bytes);
    atomic_signal_fence(memory_order_seq_cst);
    copying = NULL;
    return TRUE;
}

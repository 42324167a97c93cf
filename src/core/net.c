#include "core/net.h"

#include <errno.h>
#include <fcntl.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/select.h>
#include <unistd.h>

#include "core/clock.h"
#include "core/error.h"
#include "core/fiber.h"
#include "core/watchdog.h"

/* getaddrinfo() has no deadline, so it runs on a thread that the caller may abandon. */
typedef struct {
    char *host;
    char port[8];
    int done_fd;
    int status;
    struct addrinfo *found;
} Lookup;

char *sg_address_format(const SgAddress *address)
{
    return g_strdup_printf(strchr(address->host, ':') ? "[%s]:%u" : "%s:%u", address->host,
                           address->port);
}

/* A fiber learns of its second descriptor when it is woken. */
static int poll_in_fiber(struct pollfd fds[2], gint64 deadline_ms)
{
    const gboolean watched = sg_fiber_watch(fds[0].fd, fds[0].events);
    int ready;

    while ((ready = poll(fds, 2, 0)) == 0 && sg_clock_timeout_ms(deadline_ms) > 0)
        sg_fiber_sleep(MIN(deadline_ms, G_MAXINT64 / 1000) * 1000);
    if (watched)
        sg_fiber_unwatch(fds[0].fd);
    return ready;
}

gboolean sg_net_wait(int fd, short events, gint64 deadline_ms, int cancel_fd, GError **error)
{
    struct pollfd fds[] = { { fd, events, 0 }, { cancel_fd, POLLIN, 0 } };
    /* The others get a turn even if there is no need to wait, or a flood would starve them. */
    const gboolean in_fiber = sg_fiber_sleep(0);
    int ready;

    do
        ready = in_fiber ? poll_in_fiber(fds, deadline_ms)
                         : poll(fds, G_N_ELEMENTS(fds), sg_clock_timeout_ms(deadline_ms));
    while (ready < 0 && errno == EINTR);
    if (ready < 0)
        return sg_fail_errno(error, "poll");
    if (fds[1].revents)
        return sg_fail(error, SG_ERROR_CANCELLED, "cancelled");
    return ready > 0 || sg_fail(error, SG_ERROR_TIMED_OUT, "no answer in time");
}

static void lookup_clear(gpointer data)
{
    Lookup *lookup = data;

    g_free(lookup->host);
    g_clear_pointer(&lookup->found, freeaddrinfo);
    if (lookup->done_fd >= 0)
        close(lookup->done_fd);
}

static void lookup_unref(Lookup *lookup)
{
    g_atomic_rc_box_release_full(lookup, lookup_clear);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Lookup, lookup_unref)

static void lookup_run(Lookup *lookup)
{
    const struct addrinfo hints = { .ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV };

    lookup->status = getaddrinfo(lookup->host, lookup->port, &hints, &lookup->found);
}

static void *lookup_thread(void *data)
{
    g_autoptr(Lookup) lookup = data;

    lookup_run(lookup);
    eventfd_write(lookup->done_fd, 1);
    return NULL;
}

static gboolean lookup_in_time(Lookup *lookup, gint64 deadline_ms, int cancel_fd, GError **error)
{
    pthread_t thread;

    lookup->done_fd = sg_net_move_high(eventfd(0, EFD_CLOEXEC));
    if (lookup->done_fd < 0)
        return sg_fail_errno(error, "eventfd");
    if (!sg_thread_start(&thread, "resolver", lookup_thread, g_atomic_rc_box_acquire(lookup),
                         error)) {
        lookup_unref(lookup);
        return FALSE;
    }
    if (!sg_net_wait(lookup->done_fd, POLLIN, deadline_ms, cancel_fd, error)) {
        pthread_detach(thread);
        g_prefix_error(error, "cannot resolve the name: ");
        return FALSE;
    }
    pthread_join(thread, NULL);
    return TRUE;
}

static gboolean finish_connect(int fd, const struct addrinfo *target, gint64 deadline_ms,
                               int cancel_fd, GError **error)
{
    const int on = 1;
    int cause = 0;
    socklen_t bytes = sizeof cause;

    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    setsockopt(fd, SOL_SOCKET, SO_KEEPALIVE, &on, sizeof on);
    if (connect(fd, target->ai_addr, target->ai_addrlen) != 0 && errno != EINPROGRESS)
        cause = errno;
    else if (!sg_net_wait(fd, POLLOUT, deadline_ms, cancel_fd, error))
        return FALSE;
    else
        getsockopt(fd, SOL_SOCKET, SO_ERROR, &cause, &bytes);
    return cause == 0 || sg_fail(error, SG_ERROR_FAILED, "%s", g_strerror(cause));
}

static int connect_any(const struct addrinfo *target, gint64 deadline_ms, int cancel_fd,
                       GError **error)
{
    for (; target; target = target->ai_next) {
        /* A silent address leaves half of the time to those after it. */
        gint64 until_ms =
            deadline_ms - (target->ai_next ? sg_clock_timeout_ms(deadline_ms) / 2 : 0);
        GError **last_error = target->ai_next ? NULL : error;
        int fd = socket(target->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

        if (fd < 0) {
            sg_fail_errno(last_error, "socket");
            continue;
        }
        if (finish_connect(fd, target, until_ms, cancel_fd, last_error))
            return fd;
        close(fd);
    }
    return -1;
}

int sg_net_connect(const SgAddress *address, gint64 deadline_ms, int cancel_fd, GError **error)
{
    g_autoptr(Lookup) lookup = g_atomic_rc_box_new0(Lookup);
    gboolean finished = TRUE;
    int fd = -1;

    lookup->host = g_strdup(address->host);
    lookup->done_fd = -1;
    g_snprintf(lookup->port, sizeof lookup->port, "%u", address->port);
    if (g_hostname_is_ip_address(address->host))
        lookup_run(lookup);
    else
        finished = lookup_in_time(lookup, deadline_ms, cancel_fd, error);
    if (finished && lookup->status != 0)
        sg_fail(error, SG_ERROR_FAILED, "cannot resolve the name: %s",
                gai_strerror(lookup->status));
    else if (finished)
        fd = connect_any(lookup->found, deadline_ms, cancel_fd, error);
    if (fd < 0) {
        g_autofree char *name = sg_address_format(address);

        g_prefix_error(error, "cannot connect to %s: ", name);
    }
    return fd;
}

int sg_net_move_high(int fd)
{
    int high = fd < 0 ? -1 : fcntl(fd, F_DUPFD_CLOEXEC, FD_SETSIZE);

    if (high < 0)
        return fd;
    close(fd);
    return high;
}

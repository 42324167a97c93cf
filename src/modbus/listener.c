#include "modbus/listener.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/in.h>
#include <poll.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "config/callers.h"
#include "core/clock.h"
#include "core/error.h"
#include "modbus/hello.h"

/* Few enough at a time that each caller is read before later ones can push it out. */
#define BATCH 64
/* How often ports that failed are tried, and callers whose time is up are looked for. */
#define CHECK_MS 250
/* How long a hello that is also the start of another has to go on. */
#define HELLO_PAUSE_MS SG_SECOND_MS

typedef struct {
    char *name;
    SgAddress address;
    int fd; /* -1 until it listens */
    GError *error;
    GTree *modems;  /* hello -> SgModem */
    guint n_modems; /* with those that were replaced, and have not ended yet */
} Port;

struct SgModem {
    SgLinkConfig *config;
    GBytes *hello; /* empty for none */
    Port *port;
    SgFiber *fiber;
    int call_fd;
};

/* A connection that has not sent its hello yet. */
typedef struct {
    Port *port;
    int fd;
    GList node;
    struct sockaddr_in6 peer; /* or a sockaddr_in */
    gint64 deadline_ms;
    gsize bytes;
    guint8 data[SG_HELLO_MAX_BYTES + 1];
} Caller;

struct SgListener {
    SgFiber *fiber;
    int epoll_fd; /* of the callers */
    int cancel_fd;
    _Atomic gboolean stopping;
    GPtrArray *ports;
    GQueue callers; /* the oldest first */
    gint64 check_ms;
    gint64 accept_ms; /* while links are still being added, calls wait in the kernel */
    SgLogLimit refusals;
};

static void forget_caller(SgListener *listener, Caller *caller)
{
    epoll_ctl(listener->epoll_fd, EPOLL_CTL_DEL, caller->fd, NULL);
    g_queue_unlink(&listener->callers, &caller->node);
    g_free(caller);
}

static void refuse(SgListener *listener, Caller *caller, const char *why)
{
    g_autoptr(GBytes) sent = g_bytes_new_static(caller->data, caller->bytes);
    g_autofree char *text = caller->bytes ? sg_hello_format(sent) : g_strdup("nothing");
    char host[INET6_ADDRSTRLEN] = "?";
    const int fd = caller->fd;

    getnameinfo((struct sockaddr *)&caller->peer, sizeof caller->peer, host, sizeof host, NULL, 0,
                NI_NUMERICHOST);
    sg_log_limited(&listener->refusals, SG_LOG_WARNING, NULL,
                   "%s: hung up on %s, which sent %s: %s", caller->port->name, host, text, why);
    forget_caller(listener, caller);
    close(fd);
}

static gboolean allows(const SgModem *modem, const Caller *caller)
{
    const GArray *networks = modem->config->allow;

    for (guint i = 0; networks && i < networks->len; i++) {
        if (sg_network_contains(&g_array_index(networks, SgNetwork, i),
                                (const struct sockaddr *)&caller->peer))
            return TRUE;
    }
    return !networks;
}

static gboolean may_be_any_modem(const Caller *caller)
{
    GTreeNode *node = g_tree_node_first(caller->port->modems);

    while (node && !allows(g_tree_node_value(node), caller))
        node = g_tree_node_next(node);
    return node != NULL;
}

/* Hands @caller to its link, hangs up on it, or, unless this is its @last chance, lets it go on. */
static void identify(SgListener *listener, Caller *caller, gboolean last)
{
    gboolean may_grow;
    SgModem *modem = sg_hello_match(caller->port->modems, caller->data, caller->bytes, &may_grow);

    if (may_grow && !last) {
        if (modem)
            caller->deadline_ms = MIN(caller->deadline_ms, sg_clock_boot_ms() + HELLO_PAUSE_MS);
    } else if (!modem) {
        refuse(listener, caller, "no link has that `hello`");
    } else if (!allows(modem, caller)) {
        refuse(listener, caller, "its link does not `allow` that address");
    } else {
        if (modem->call_fd >= 0)
            close(modem->call_fd);
        modem->call_fd = caller->fd;
        sg_fiber_wake(modem->fiber);
        forget_caller(listener, caller);
    }
}

static void read_caller(SgListener *listener, Caller *caller)
{
    const gssize got =
        recv(caller->fd, caller->data + caller->bytes, sizeof caller->data - caller->bytes, 0);

    if (got > 0) {
        caller->bytes += got;
        identify(listener, caller, FALSE);
    } else if (got == 0 || errno != EAGAIN) {
        refuse(listener, caller, "it ended the call before its `hello`");
    }
}

/* Returns whether there may be another call. */
static gboolean accept_call(SgListener *listener, Port *port)
{
    struct sockaddr_in6 peer = { 0 };
    const int fd = accept4(port->fd, (struct sockaddr *)&peer, &(socklen_t){ sizeof peer },
                           SOCK_NONBLOCK | SOCK_CLOEXEC);

    if (fd < 0)
        return errno == ECONNABORTED;
    if (listener->callers.length >= SG_CALLERS_MAX)
        refuse(listener, listener->callers.head->data,
               "too many callers have not sent their hello yet");
    Caller *caller = g_new(Caller, 1);

    *caller = (Caller){
        port, fd, { caller }, peer, sg_clock_boot_ms() + SG_HELLO_WAIT_SECONDS * SG_SECOND_MS
    };
    g_queue_push_tail_link(&listener->callers, &caller->node);
    sg_net_set_options(fd);
    epoll_ctl(listener->epoll_fd, EPOLL_CTL_ADD, fd,
              &(struct epoll_event){ EPOLLIN, { .ptr = caller } });
    if (may_be_any_modem(caller))
        identify(listener, caller, FALSE);
    else
        refuse(listener, caller, "no link has that address in `allow`");
    return TRUE;
}

/* Returns whether there is more to do at once. */
static gboolean serve(SgListener *listener, gboolean accepts)
{
    struct epoll_event events[BATCH];
    const int count = epoll_wait(listener->epoll_fd, events, BATCH, 0);
    gboolean more = count > 0;

    for (int i = 0; i < count; i++)
        read_caller(listener, events[i].data.ptr);
    for (guint i = 0; accepts && i < listener->ports->len; i++) {
        Port *port = listener->ports->pdata[i];

        for (guint k = 0; k < BATCH && port->fd >= 0 && accept_call(listener, port); k++)
            more = TRUE;
    }
    return more;
}

static void port_free(gpointer data)
{
    Port *port = data;

    if (port->fd >= 0) {
        sg_fiber_unwatch(port->fd);
        close(port->fd);
    }
    g_tree_unref(port->modems);
    g_clear_error(&port->error);
    g_free(port->address.host);
    g_free(port->name);
    g_free(port);
}

static void check_callers_and_ports(SgListener *listener, gint64 now_ms)
{
    for (GList *node = listener->callers.head, *next; node; node = next) {
        Caller *caller = node->data;

        next = node->next;
        if (caller->deadline_ms <= now_ms || caller->port->n_modems == 0)
            identify(listener, caller, TRUE);
    }
    for (guint i = listener->ports->len; i-- > 0;) {
        if (((Port *)listener->ports->pdata[i])->n_modems == 0)
            g_ptr_array_remove_index(listener->ports, i);
    }
    for (guint i = 0; i < listener->ports->len; i++) {
        Port *port = listener->ports->pdata[i];

        if (port->fd >= 0)
            continue;
        g_clear_error(&port->error);
        port->fd = sg_net_listen(&port->address, listener->cancel_fd, &port->error);
        if (port->fd >= 0)
            sg_fiber_watch(port->fd, POLLIN);
    }
}

static void run(void *data)
{
    SgListener *listener = data;

    sg_fiber_watch(listener->epoll_fd, POLLIN);
    while (!listener->stopping) {
        const gint64 now_ms = sg_clock_boot_ms();

        if (now_ms >= listener->check_ms) {
            listener->check_ms = now_ms + CHECK_MS;
            check_callers_and_ports(listener, now_ms);
        }
        const gboolean accepts = now_ms >= listener->accept_ms;
        const gboolean more = serve(listener, accepts);
        const gboolean idle = accepts && !listener->callers.head;
        const gint64 until_ms = listener->check_ms + (idle ? SG_SECOND_MS : 0);

        if (!listener->stopping)
            sg_fiber_sleep(more ? 0 : until_ms * 1000);
    }
    check_callers_and_ports(listener, G_MAXINT64);
    sg_fiber_unwatch(listener->epoll_fd);
}

SgListener *sg_listener_new(SgScheduler *scheduler, int cancel_fd, GError **error)
{
    SgListener *listener = g_new0(SgListener, 1);

    listener->cancel_fd = cancel_fd;
    listener->ports = g_ptr_array_new_with_free_func(port_free);
    listener->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
    if (listener->epoll_fd < 0)
        sg_fail_errno(error, "cannot listen for modems");
    else
        listener->fiber = sg_fiber_new(scheduler, run, listener);
    if (!listener->fiber)
        g_clear_pointer(&listener, sg_listener_free);
    return listener;
}

void sg_listener_free(SgListener *listener)
{
    if (!listener)
        return;
    listener->stopping = TRUE;
    if (listener->fiber)
        sg_fiber_join(listener->fiber);
    if (listener->epoll_fd >= 0)
        close(listener->epoll_fd);
    g_ptr_array_unref(listener->ports);
    g_free(listener);
}

static Port *find_port(SgListener *listener, const SgAddress *address)
{
    g_autofree char *name = sg_address_format(address);

    for (guint i = 0; i < listener->ports->len; i++) {
        if (g_ascii_strcasecmp(((Port *)listener->ports->pdata[i])->name, name) == 0)
            return listener->ports->pdata[i];
    }
    Port *port = g_new(Port, 1);

    *port = (Port){ g_steal_pointer(&name),
                    { g_strdup(address->host), address->port },
                    -1,
                    .modems = g_tree_new(g_bytes_compare) };
    g_ptr_array_add(listener->ports, port);
    listener->check_ms = 0;
    sg_fiber_wake(listener->fiber);
    return port;
}

SgModem *sg_listener_add(SgListener *listener, SgLinkConfig *config)
{
    SgModem *modem = g_new(SgModem, 1);

    *modem = (SgModem){ sg_link_config_ref(config),
                        config->hello ? g_bytes_ref(config->hello) : g_bytes_new_static("", 0),
                        find_port(listener, &config->address), sg_fiber_self(), -1 };
    modem->port->n_modems++;
    listener->accept_ms = sg_clock_boot_ms() + CHECK_MS;
    g_tree_replace(modem->port->modems, modem->hello, modem);
    return modem;
}

void sg_modem_remove(SgModem *modem)
{
    /* After a reload, a new link may have taken its place. */
    if (g_tree_lookup(modem->port->modems, modem->hello) == modem)
        g_tree_remove(modem->port->modems, modem->hello);
    modem->port->n_modems--;
    if (modem->call_fd >= 0)
        close(modem->call_fd);
    g_bytes_unref(modem->hello);
    sg_link_config_unref(modem->config);
    g_free(modem);
}

gboolean sg_modem_has_call(const SgModem *modem)
{
    return modem->call_fd >= 0;
}

int sg_modem_take_call(SgModem *modem, GError **error)
{
    const int fd = modem->call_fd;

    modem->call_fd = -1;
    if (fd < 0 && modem->port->error)
        sg_fail(error, SG_ERROR_FAILED, "%s", modem->port->error->message);
    else if (fd < 0)
        sg_fail(error, SG_ERROR_FAILED,
                "its modem has not dialled in on %s; check the modem's power, signal and server "
                "address, and `hello` and `allow`. The log names callers that were refused",
                modem->port->name);
    return fd;
}

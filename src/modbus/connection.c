#include "modbus/connection.h"

#include <errno.h>
#include <poll.h>
#include <unistd.h>

#include "core/clock.h"
#include "core/error.h"
#include "modbus/serial.h"

#define CONNECT_MS (3 * SG_SECOND_MS)
/* Enough for the resolver to give up on two name servers, and to ask a third. */
#define NAME_MS (15 * SG_SECOND_MS)

struct SgConnection {
    SgLinkConfig *config;
    SgConnectionContext context;
    _Atomic int fd; /* -1 while closed */
    SgSerial *serial;
    SgModem *modem;
    gboolean has_more; /* the last read filled its buffer, so no event will tell of the rest */
    gboolean is_new;   /* it has not been read yet */
    _Atomic gboolean aborted;
};

SgConnection *sg_connection_new(SgLinkConfig *config, const SgConnectionContext *context)
{
    SgConnection *connection = g_new0(SgConnection, 1);

    connection->config = sg_link_config_ref(config);
    connection->context = context ? *context : (SgConnectionContext){ .cancel_fd = -1 };
    connection->fd = -1;
    return connection;
}

void sg_connection_free(SgConnection *connection)
{
    sg_connection_leave(connection);
    sg_link_config_unref(connection->config);
    g_free(connection);
}

const SgLinkConfig *sg_connection_config(const SgConnection *connection)
{
    return connection->config;
}

void sg_connection_configure(SgConnection *connection, SgLinkConfig *config)
{
    SgLinkConfig *before = connection->config;

    if (!sg_link_config_equal(before, config))
        sg_connection_leave(connection);
    connection->config = sg_link_config_ref(config);
    sg_link_config_unref(before);
}

static void expect(const SgConnection *connection, gint64 deadline_ms)
{
    if (connection->context.heartbeat)
        sg_heartbeat_expect(connection->context.heartbeat, deadline_ms);
}

void sg_connection_expect_call(SgConnection *connection)
{
    if (!connection->modem)
        connection->modem = sg_listener_add(connection->context.listener, connection->config);
}

static int take_call(SgConnection *connection, gint64 wait_ms, GError **error)
{
    const gint64 deadline_ms = sg_clock_boot_ms() + wait_ms;

    sg_connection_expect_call(connection);
    while (!sg_connection_has_call(connection) && !connection->aborted &&
           sg_clock_boot_ms() < deadline_ms)
        sg_fiber_sleep(deadline_ms * 1000);
    return sg_modem_take_call(connection->modem, error);
}

static int connect_to_host(const SgConnection *connection, gint64 connect_ms, GError **error)
{
    g_autoptr(GError) cause = NULL;
    const int fd = sg_net_connect_within(&connection->config->address, NAME_MS, connect_ms,
                                         connection->context.cancel_fd, &cause);

    if (fd < 0)
        sg_fail(error, SG_ERROR_FAILED,
                "%s; check the url, the network, and that Modbus is on in the device",
                cause->message);
    return fd;
}

gboolean sg_connection_open(SgConnection *connection, gboolean await_call, GError **error)
{
    const SgLinkConfig *config = connection->config;
    const gint64 connect_ms = MAX(config->timeout_ms, CONNECT_MS);

    sg_connection_close(connection);
    expect(connection, sg_clock_boot_ms() + NAME_MS + connect_ms);
    if (config->kind == SG_LINK_LISTEN)
        connection->fd = take_call(connection, await_call ? connect_ms : 0, error);
    else if (config->kind == SG_LINK_TCP)
        connection->fd = connect_to_host(connection, connect_ms, error);
    else if ((connection->serial = sg_serial_open(config, error)))
        connection->fd = sg_serial_fd(connection->serial);
    if (connection->fd < 0)
        return FALSE;
    connection->has_more = FALSE;
    connection->is_new = TRUE;
    sg_fiber_watch(connection->fd, POLLIN | POLLRDHUP);
    return TRUE;
}

void sg_connection_close(SgConnection *connection)
{
    if (connection->fd < 0)
        return;
    sg_fiber_unwatch(connection->fd);
    if (connection->serial)
        g_clear_pointer(&connection->serial, sg_serial_close);
    else
        close(connection->fd);
    connection->fd = -1;
}

void sg_connection_leave(SgConnection *connection)
{
    sg_connection_close(connection);
    g_clear_pointer(&connection->modem, sg_modem_remove);
}

gboolean sg_connection_has_call(const SgConnection *connection)
{
    return connection->modem && sg_modem_has_call(connection->modem);
}

gboolean sg_connection_send(SgConnection *connection, const guint8 *data, gsize bytes)
{
    return (connection->serial ? write(connection->fd, data, bytes)
                               : send(connection->fd, data, bytes, MSG_NOSIGNAL)) == (gssize)bytes;
}

/* As sg_connection_receive(), without a wait. */
static gssize read_now(SgConnection *connection, guint8 *data, gsize room)
{
    struct pollfd port = { connection->fd };
    const gssize got =
        connection->serial ? read(port.fd, data, room) : recv(port.fd, data, room, 0);

    connection->is_new = FALSE;
    connection->has_more = got == (gssize)room;
    if (got != 0)
        return got < 0 && errno == EAGAIN ? 0 : got;
    /* A serial port reads as ended whenever it is empty. */
    return connection->serial && poll(&port, 1, 0) == 0 ? 0 : -1;
}

/* Whether a read may be worth its system call. */
static gboolean await_input(SgConnection *connection, gint64 deadline_ms)
{
    if (!sg_fiber_self())
        return sg_net_wait(connection->fd, POLLIN, deadline_ms, -1, NULL);
    /* The others get a turn, or a flood would starve them. */
    if (connection->has_more)
        return sg_fiber_sleep(0);
    if (deadline_ms)
        sg_fiber_await_event(deadline_ms * 1000);
    return sg_fiber_take_event() || connection->is_new;
}

static gboolean is_in_use(const SgConnection *connection)
{
    return !connection->aborted && !sg_connection_has_call(connection);
}

void sg_connection_await(SgConnection *connection, gint64 deadline_ms)
{
    expect(connection, deadline_ms);
    if (is_in_use(connection) && !connection->has_more)
        sg_fiber_await_event(deadline_ms * 1000);
}

gssize sg_connection_receive(SgConnection *connection, guint8 *data, gsize room, gint64 deadline_ms)
{
    if (deadline_ms)
        expect(connection, deadline_ms);
    while (is_in_use(connection)) {
        /* At a deadline it reads in any case: the event may wait behind those of other links. */
        const gboolean reads = await_input(connection, deadline_ms) || deadline_ms;
        const gssize got = reads ? read_now(connection, data, room) : 0;

        if (got != 0 || !deadline_ms || sg_clock_boot_ms() >= deadline_ms)
            return got;
    }
    return -1;
}

void sg_connection_pause(SgConnection *connection, gint64 until_ms)
{
    expect(connection, until_ms);
    while (!connection->aborted && sg_clock_boot_ms() < until_ms) {
        if (!sg_fiber_sleep(until_ms * 1000))
            sg_net_wait(-1, 0, until_ms, -1, NULL);
    }
}

gboolean sg_connection_is_open(const SgConnection *connection)
{
    return connection->fd >= 0;
}

void sg_connection_abort(SgConnection *connection)
{
    connection->aborted = TRUE;
}

gboolean sg_connection_is_aborted(const SgConnection *connection)
{
    return connection->aborted;
}

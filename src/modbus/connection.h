/* connection.h: the socket or serial port of a link, as bytes with deadlines. One thread or fiber
 * may call, unless a function says otherwise. */
#pragma once

#include "core/watchdog.h"
#include "modbus/listener.h"

typedef struct SgConnection SgConnection;

/* Borrowed for a connection's life. */
typedef struct {
    SgHeartbeat *heartbeat; /* is told of each wait; or NULL */
    int cancel_fd;          /* ends a connect once it is readable; or -1 */
    SgListener *listener;   /* for a link that listens, whose fiber must be on its scheduler */
} SgConnectionContext;

/* Closed at first. @context is copied, and may be NULL. */
SgConnection *sg_connection_new(SgLinkConfig *config, const SgConnectionContext *context);
void sg_connection_free(SgConnection *connection);

const SgLinkConfig *sg_connection_config(const SgConnection *connection);

/* Closes the connection if @config differs from the present one. */
void sg_connection_configure(SgConnection *connection, SgLinkConfig *config);

/* From now on, the modem of a link that listens may dial in. Opening does this too. */
void sg_connection_expect_call(SgConnection *connection);

/* A link that listens takes its modem's newest call. With @await_call, it waits for one as long as
 * another link would for a connect. */
gboolean sg_connection_open(SgConnection *connection, gboolean await_call, GError **error);
void sg_connection_close(SgConnection *connection);

/* Also makes the link's modem forget the calling fiber, which may then end. */
void sg_connection_leave(SgConnection *connection);

/* Whether the link's modem has dialled, and waits for sg_connection_open(). */
gboolean sg_connection_has_call(const SgConnection *connection);

gboolean sg_connection_send(SgConnection *connection, const guint8 *data, gsize bytes);

/* The number of bytes; 0 at boot time @deadline_ms; or -1 if the connection has ended, was aborted,
 * or its modem has dialled again. A deadline of 0 costs a fiber no system call unless something has
 * arrived. */
gssize sg_connection_receive(SgConnection *connection, guint8 *data, gsize room,
                             gint64 deadline_ms);

/* Does the wait of the next sg_connection_receive() ahead of it, if that is a fiber's. The fiber
 * then needs no buffer among the frames that it keeps while it waits. */
void sg_connection_await(SgConnection *connection, gint64 deadline_ms);

/* Waits until boot time @until_ms, or an abort. */
void sg_connection_pause(SgConnection *connection, gint64 until_ms);

/* Any thread. After an abort, wake the fiber: its wait ends, and so does every later one. */
gboolean sg_connection_is_open(const SgConnection *connection);
void sg_connection_abort(SgConnection *connection);
gboolean sg_connection_is_aborted(const SgConnection *connection);

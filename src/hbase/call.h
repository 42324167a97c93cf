/* call.h: the steps of one Thrift2 call, for the files that implement client.h and admin.h, and
 * the control over connections that the writer needs. */
#pragma once

#include "core/watchdog.h"
#include "hbase/client.h"
#include "hbase/result.h"
#include "thrift/port.h"

/* As sg_client_new(), but connections come from @connect. */
SgClient *sg_client_new_with(const SgHbaseConfig *config, int cancel_fd, SgConnectFunc connect);
const SgHbaseConfig *sg_client_config(const SgClient *client);

/* Every wait is announced to @heartbeat, which is borrowed. */
void sg_client_set_heartbeat(SgClient *client, SgHeartbeat *heartbeat);

/* The time that each later call gets on each server, in place of `timeout`. Returns the last. */
gint64 sg_client_set_timeout(SgClient *client, gint64 timeout_ms);

/* An open connection holds one of the server's few threads. The next call connects again. */
void sg_client_disconnect(SgClient *client);

/* Disconnects; the next call starts with the server after that of the last call. */
void sg_client_next_server(SgClient *client);

/* Disconnects; the next call starts with the server of @other's last call. */
void sg_client_use_server_of(SgClient *client, const SgClient *other);

/* "host:port", or the URL, of the server that the last call reached, or else tried first. */
const char *sg_client_server(const SgClient *client);

/* The details of the last SG_HBASE_ERROR_CONNECTION. */
typedef struct {
    SgTransportError kind;
    gboolean ping; /* the call was sg_client_ping() */
    gboolean idle; /* the server closed a connection that had worked: a new one is enough */
} SgConnectionFailure;

SgConnectionFailure sg_client_last_failure(const SgClient *client);

/* The one test of whether a server is alive: it succeeds if any Thrift server answers, even with an
 * error. It does not involve HBase itself. */
gboolean sg_client_ping(SgClient *client, GError **error);

/* A way to talk to a server. */
typedef struct {
    const SgTransportType *transport;
    SgProtocolKind protocol;
} SgDialect;

/* As configured for the server of the last call. */
SgDialect sg_client_dialect(const SgClient *client);

/* Pings the server of the last call alone, on a new connection in @dialect. */
gboolean sg_client_try_dialect(SgClient *client, SgDialect dialect);

/* What the port of that server speaks; inside TLS if @tls is set. */
SgPortKind sg_client_identify_port(SgClient *client, gboolean tls);

/* Whether that server is configured with TLS. */
gboolean sg_client_uses_tls(const SgClient *client);

/* Whether @error, which may be NULL, is an answer of the server that mentions @sign, such as a
 * Java class. */
gboolean sg_refusal_mentions(const GError *error, const char *sign);

/* Starts a request; the caller writes its arguments. @method is static. */
SgThrift *sg_call_begin(SgClient *client, const char *method);

/* Sends the request and reads the reply, on each server in turn until one answers. @result is NULL
 * for a method without one. */
gboolean sg_call_finish(SgClient *client, const SgResult *result, GError **error);

/* The same, for a method that answers yes or no. */
gboolean sg_call_finish_flag(SgClient *client, gboolean *flag, GError **error);

/* The halves of sg_call_finish(), so that several requests of one method without a result can be
 * under way. Nothing is retried, and any failure ends them all. */
gboolean sg_call_send(SgClient *client, GError **error);
gboolean sg_call_receive(SgClient *client, GError **error);

/* As sg_call_receive(), for a method with a @result. */
gboolean sg_call_receive_result(SgClient *client, const SgResult *result, GError **error);

/* sg_client_get() of one key in two halves, to learn whether its region answers. */
gboolean sg_call_send_get(SgClient *client, const char *table, const SgColumns *columns,
                          SgSlice key, GError **error);
gboolean sg_call_receive_get(SgClient *client, GError **error);

/* FALSE if sg_call_receive() would still wait after @wait_ms. */
gboolean sg_call_await(SgClient *client, gint64 wait_ms);

/* Fails as sg_call_receive() does at its deadline. */
gboolean sg_call_abandon(SgClient *client, GError **error);

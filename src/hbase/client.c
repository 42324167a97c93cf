#include "core/clock.h"
#include "hbase/call.h"

#define PING_METHOD "getThriftServerType"

struct SgClient {
    SgConnector connector;
    SgThriftBuffer *buffer; /* its transport is the connection, which the client owns */
    SgThrift *wire;
    SgHeartbeat *heartbeat;
    gint64 timeout_ms;

    guint current;                /* the server to use */
    guint reached;                /* the server of the last call */
    const SgTransportType *trial; /* used in place of the configured transport, or NULL */
    gboolean has_answered;        /* this connection has brought a reply */
    SgConnectionFailure last_failure;

    const char *method;
    guint16 sequence; /* of the latest request */
    guint unanswered;
};

SgClient *sg_client_new_with(const SgHbaseConfig *config, int cancel_fd, SgConnectFunc connect)
{
    SgClient *client = g_new0(SgClient, 1);

    client->connector = (SgConnector){ config, connect, cancel_fd };
    client->buffer = sg_thrift_buffer_new();
    client->wire = sg_thrift_new(client->buffer);
    client->timeout_ms = config->timeout_ms;
    sg_thrift_set_protocol(client->wire, config->protocol);
    return client;
}

SgClient *sg_client_new(const SgHbaseConfig *config, int cancel_fd)
{
    return sg_client_new_with(config, cancel_fd, sg_net_connect);
}

void sg_client_free(SgClient *client)
{
    if (!client)
        return;
    sg_client_disconnect(client);
    sg_thrift_free(client->wire);
    g_object_unref(client->buffer);
    sg_tls_free(client->connector.tls);
    g_free(client);
}

const SgHbaseConfig *sg_client_config(const SgClient *client)
{
    return client->connector.config;
}

void sg_client_set_heartbeat(SgClient *client, SgHeartbeat *heartbeat)
{
    client->heartbeat = heartbeat;
}

gint64 sg_client_set_timeout(SgClient *client, gint64 timeout_ms)
{
    gint64 last_ms = client->timeout_ms;

    client->timeout_ms = timeout_ms;
    return last_ms;
}

void sg_client_disconnect(SgClient *client)
{
    SgTransport *transport = client->buffer->transport;

    if (transport)
        transport->type->close(transport, client->unanswered > 0);
    sg_thrift_buffer_attach(client->buffer, NULL);
    client->has_answered = FALSE;
    client->unanswered = 0;
}

void sg_client_next_server(SgClient *client)
{
    sg_client_disconnect(client);
    client->current = (client->reached + 1) % sg_client_config(client)->servers->len;
}

void sg_client_use_server_of(SgClient *client, const SgClient *other)
{
    sg_client_disconnect(client);
    client->current = other->reached;
}

static const SgHbaseServer *reached_server(const SgClient *client)
{
    return &g_array_index(sg_client_config(client)->servers, SgHbaseServer, client->reached);
}

const char *sg_client_server(const SgClient *client)
{
    return reached_server(client)->name;
}

gboolean sg_client_uses_tls(const SgClient *client)
{
    return reached_server(client)->url ? reached_server(client)->https
                                       : sg_client_config(client)->tls;
}

SgDialect sg_client_dialect(const SgClient *client)
{
    const SgHbaseConfig *config = sg_client_config(client);
    SgDialect dialect = { &sg_transport_socket, config->protocol };

    if (reached_server(client)->url)
        dialect.transport = &sg_transport_http;
    else if (config->kerberos)
        dialect.transport = &sg_transport_sasl;
    else if (config->transport == SG_TRANSPORT_FRAMED)
        dialect.transport = &sg_transport_framed;
    return dialect;
}

SgConnectionFailure sg_client_last_failure(const SgClient *client)
{
    return client->last_failure;
}

static void set_deadline(SgClient *client, gint64 wait_ms)
{
    client->connector.deadline_ms = sg_clock_boot_ms() + wait_ms;
    if (client->heartbeat)
        sg_heartbeat_expect(client->heartbeat, client->connector.deadline_ms);
}

static char *describe_failure(const SgClient *client, const GError *cause)
{
    const char *server = sg_client_server(client);
    const char *check = reached_server(client)->url ? "that the URL in \"servers\" leads to Thrift2"
                                                    : "\"tls\" and that the port is Thrift2's";

    switch (cause->code) {
    case SG_TRANSPORT_ERROR_CLOSED:
        return g_strdup_printf(
            "%s closed the connection without an answer; see its log, and check %s", server, check);
    case SG_TRANSPORT_ERROR_SILENT:
        return g_strdup_printf("%s does not answer in time; check the network and that HBase is "
                               "up, or raise \"timeout\"",
                               server);
    case SG_TRANSPORT_ERROR_GARBLED:
        return g_strdup_printf("the reply of %s is not valid: %s; check %s", server, cause->message,
                               check);
    default:
        return g_strdup(cause->message);
    }
}

static gboolean fail_connection(SgClient *client, const GError *cause, GError **error)
{
    g_autofree char *message = describe_failure(client, cause);

    client->last_failure =
        (SgConnectionFailure){ cause->code, g_str_equal(client->method, PING_METHOD),
                               client->has_answered && cause->code == SG_TRANSPORT_ERROR_CLOSED };
    if (client->last_failure.idle)
        sg_client_disconnect(client);
    else
        sg_client_next_server(client);
    g_set_error_literal(error, SG_HBASE_ERROR,
                        cause->code == SG_TRANSPORT_ERROR_CANCELLED ? SG_HBASE_ERROR_CANCELLED
                                                                    : SG_HBASE_ERROR_CONNECTION,
                        message);
    return FALSE;
}

SgThrift *sg_call_begin(SgClient *client, const char *method)
{
    client->method = method;
    sg_thrift_begin_request(client->wire, method, ++client->sequence);
    return client->wire;
}

static SgTransport *connection(SgClient *client, GError **error)
{
    if (!client->buffer->transport) {
        const SgTransportType *type =
            client->trial ? client->trial : sg_client_dialect(client).transport;

        sg_thrift_buffer_attach(client->buffer,
                                type->open(&client->connector, reached_server(client), error));
    }
    return client->buffer->transport;
}

static gboolean send_request(SgClient *client, GError **error)
{
    g_autoptr(GError) cause = NULL;

    client->reached = client->current;
    client->unanswered++;
    set_deadline(client, client->timeout_ms);
    SgTransport *transport = connection(client, &cause);

    if (transport &&
        transport->type->send(transport, sg_bytes_slice(&client->buffer->request), &cause))
        return TRUE;
    return fail_connection(client, cause, error);
}

gboolean sg_refusal_mentions(const GError *error, const char *sign)
{
    return error && error->domain == SG_HBASE_ERROR && error->code != SG_HBASE_ERROR_CONNECTION &&
           strstr(error->message, sign);
}

static gboolean receive_reply(SgClient *client, const SgResult *result, GError **error)
{
    guint16 sequence = client->sequence - (client->unanswered - 1);
    g_autoptr(GError) cause = NULL;
    g_autoptr(GError) refusal =
        sg_result_read(client->wire, sg_client_server(client), client->method, sequence, result);

    if (!sg_thrift_end_reply(client->wire, &cause))
        return fail_connection(client, cause, error);
    client->unanswered--;
    client->has_answered = TRUE;
    if (!refusal)
        return TRUE;
    if (client->unanswered > 0)
        sg_client_disconnect(client);
    g_propagate_error(error, g_steal_pointer(&refusal));
    return FALSE;
}

gboolean sg_call_send(SgClient *client, GError **error)
{
    sg_thrift_close_struct(client->wire);
    return send_request(client, error);
}

gboolean sg_call_receive_result(SgClient *client, const SgResult *result, GError **error)
{
    set_deadline(client, client->timeout_ms);
    return receive_reply(client, result, error);
}

gboolean sg_call_receive(SgClient *client, GError **error)
{
    return sg_call_receive_result(client, NULL, error);
}

gboolean sg_call_await(SgClient *client, gint64 wait_ms)
{
    set_deadline(client, wait_ms);
    return sg_thrift_buffer_await(client->buffer);
}

gboolean sg_call_abandon(SgClient *client, GError **error)
{
    return fail_connection(client, &(GError){ SG_TRANSPORT_ERROR, SG_TRANSPORT_ERROR_SILENT },
                           error);
}

static gboolean is_connection_error(const GError *error)
{
    return g_error_matches(error, SG_HBASE_ERROR, SG_HBASE_ERROR_CONNECTION);
}

/* NULL for success. */
static GError *ask_current_server(SgClient *client, const SgResult *result)
{
    GError *error = NULL;

    do {
        g_clear_error(&error);
        if (send_request(client, &error))
            receive_reply(client, result, &error);
    } while (is_connection_error(error) && client->last_failure.idle);
    return error;
}

gboolean sg_call_finish(SgClient *client, const SgResult *result, GError **error)
{
    g_autoptr(GError) best_error = NULL;
    SgConnectionFailure best_failure = { 0 };
    guint best_server = 0;

    sg_thrift_close_struct(client->wire);
    for (guint i = 0; i < sg_client_config(client)->servers->len; i++) {
        g_autoptr(GError) cause = ask_current_server(client, result);

        if (!cause)
            return TRUE;
        if (!is_connection_error(cause)) {
            g_propagate_error(error, g_steal_pointer(&cause));
            return FALSE;
        }
        /* A server that was reached says more about the fault than one that is down. */
        if (!best_error || (best_failure.kind == SG_TRANSPORT_ERROR_UNREACHABLE &&
                            client->last_failure.kind != SG_TRANSPORT_ERROR_UNREACHABLE)) {
            g_clear_error(&best_error);
            best_error = g_steal_pointer(&cause);
            best_failure = client->last_failure;
            best_server = client->reached;
        }
    }
    client->last_failure = best_failure;
    client->reached = best_server;
    g_propagate_error(error, g_steal_pointer(&best_error));
    return FALSE;
}

static void read_flag(SgThrift *wire, void *data)
{
    *(gboolean *)data = sg_thrift_read_number(wire, T_BOOL) != 0;
}

gboolean sg_call_finish_flag(SgClient *client, gboolean *flag, GError **error)
{
    return sg_call_finish(client, &(SgResult){ T_BOOL, read_flag, flag }, error);
}

static void skip_server_type(SgThrift *wire, void *data)
{
    sg_thrift_skip(wire, T_I32);
}

static const SgResult ping_result = { T_I32, skip_server_type };

/* An older server does not know the method, which is an answer too. */
static gboolean is_answer(const GError *error)
{
    return !error ||
           (error->code != SG_HBASE_ERROR_CONNECTION && error->code != SG_HBASE_ERROR_CANCELLED);
}

gboolean sg_client_ping(SgClient *client, GError **error)
{
    g_autoptr(GError) cause = NULL;

    sg_call_begin(client, PING_METHOD);
    sg_call_finish(client, &ping_result, &cause);
    if (is_answer(cause))
        return TRUE;
    g_propagate_error(error, g_steal_pointer(&cause));
    return FALSE;
}

gboolean sg_client_try_dialect(SgClient *client, SgDialect dialect)
{
    SgConnectionFailure last_failure = client->last_failure;

    sg_client_use_server_of(client, client);
    client->trial = dialect.transport;
    sg_thrift_set_protocol(client->wire, dialect.protocol);
    sg_thrift_close_struct(sg_call_begin(client, PING_METHOD));
    g_autoptr(GError) error = ask_current_server(client, &ping_result);

    sg_client_disconnect(client);
    client->trial = NULL;
    sg_thrift_set_protocol(client->wire, sg_client_config(client)->protocol);
    client->last_failure = last_failure;
    return is_answer(error);
}

SgPortKind sg_client_identify_port(SgClient *client, gboolean tls)
{
    sg_client_disconnect(client);
    set_deadline(client, client->timeout_ms);
    return sg_port_identify(&client->connector, &reached_server(client)->address, tls);
}

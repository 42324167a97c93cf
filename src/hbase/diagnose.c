/* A Thrift2 error seldom says what is wrong: a missing table reads "Failed 1 action", a disabled
 * one is silence, and the wrong framing is a closed connection. So the server is asked. */
#include "hbase/diagnose.h"

#include "core/clock.h"
#include "hbase/admin.h"
#include "hbase/call.h"

#define TIMEOUT_MS (3 * SG_SECOND_MS)

#define WAIT "this passes by itself; if it lasts, see the HBase master's log"

gboolean sg_fail_missing_table(GError **error, const char *table, const char *why)
{
    g_set_error(error, SG_HBASE_ERROR, SG_HBASE_ERROR_TABLE,
                "table \"%s\" does not exist%s; correct the name, or run \"saltgate table create\"",
                table, why);
    return FALSE;
}

gboolean sg_diagnose_enabled(SgClient *client, const char *table, GError **error)
{
    gboolean enabled = FALSE, disabled = TRUE;

    if (!sg_admin_is_enabled(client, table, &enabled, error) || enabled)
        return enabled;
    sg_admin_is_disabled(client, table, &disabled, NULL);
    if (disabled)
        g_set_error(error, SG_HBASE_ERROR, SG_HBASE_ERROR_TABLE,
                    "table \"%s\" is disabled; run \"enable '%s'\" in the HBase shell", table,
                    table);
    else
        g_set_error(error, SG_HBASE_ERROR, SG_HBASE_ERROR_TABLE,
                    "table \"%s\" is being created, enabled or disabled; " WAIT, table);
    return FALSE;
}

G_GNUC_PRINTF(2, 3) static gboolean reword(GError *error, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    char *message = g_strdup_vprintf(format, arguments);

    va_end(arguments);
    g_free(error->message);
    error->message = message;
    return TRUE;
}

static gboolean explain_table(SgClient *client, const char *table, GError *error)
{
    g_autoptr(GError) found = NULL;
    gboolean exists = TRUE;

    if (!sg_admin_exists(client, table, &exists, NULL))
        return FALSE;
    if (!exists)
        sg_fail_missing_table(&found, table, "");
    else
        sg_diagnose_enabled(client, table, &found);
    if (!g_error_matches(found, SG_HBASE_ERROR, SG_HBASE_ERROR_TABLE))
        return FALSE;
    error->code = found->code;
    return reword(error, "%s", found->message);
}

static gboolean has_known_cause(const GError *error)
{
    return error->domain == SG_HBASE_ERROR &&
           (error->code == SG_HBASE_ERROR_DENIED || error->code == SG_HBASE_ERROR_UNAVAILABLE ||
            error->code == SG_HBASE_ERROR_BLOCKED);
}

gboolean sg_diagnose_refusal(SgClient *client, const char *table, GError *error)
{
    if (!error || !has_known_cause(error))
        return FALSE;
    return g_str_has_prefix(error->message, "table \"") ||
           reword(error, "table \"%s\": %s", table, error->message);
}

static gboolean explain_refusal(SgClient *client, const char *table, GError *error)
{
    if (explain_table(client, table, error) || sg_diagnose_refusal(client, table, error))
        return TRUE;
    reword(error, "table \"%s\": %s; see that server's log, and check that it reaches HBase", table,
           error->message);
    return FALSE;
}

/* Every Thrift2 server has getScannerRows, and no Thrift1 server has. No scanner has this id. */
static gboolean is_thrift1(SgClient *client)
{
    g_autoptr(GError) error = NULL;

    sg_thrift_write_number(sg_call_begin(client, "getScannerRows"), 1, T_I32, -1);
    sg_call_finish(client, NULL, &error);
    return g_error_matches(error, SG_HBASE_ERROR, SG_HBASE_ERROR_NO_METHOD);
}

static gboolean explain_method(SgClient *client, GError *error)
{
    if (is_thrift1(client))
        return reword(error,
                      "%s is a Thrift1 server, not Thrift2; start \"hbase thrift2\" and put its "
                      "port in \"servers\"",
                      sg_client_server(client));
    return reword(error,
                  "%s; managing tables through Thrift2 needs HBase 2.2, so use the HBase "
                  "shell",
                  error->message);
}

/* What to change in [hbase] for a port of this kind, or NULL if it is configured so already. */
static const char *advice_for_port(SgClient *client, SgPortKind kind, gboolean inside_tls)
{
    const SgTransportType *transport = sg_client_dialect(client).transport;
    gboolean http = transport == &sg_transport_http;

    if (kind == SG_PORT_SASL && transport != &sg_transport_sasl)
        return http
                   ? "wants Kerberos (SASL) on a socket, not HTTP; write HOST:PORT in \"servers\", "
                     "and set \"principal\" and \"keytab\""
                   : "wants a Kerberos login (SASL); set \"principal\" and \"keytab\" in [hbase]";
    if (kind == SG_PORT_HTTP && !http)
        return inside_tls ? "speaks Thrift over HTTPS; write https://HOST:PORT in \"servers\""
                          : "speaks Thrift over HTTP; write http://HOST:PORT in \"servers\"";
    if (kind == SG_PORT_TLS)
        return http ? "wants TLS; write https:// in \"servers\""
                    : "wants TLS; write https://HOST:PORT in \"servers\" if it is an HTTPS server, "
                      "or set \"tls = yes\" if it is a TLS proxy";
    return NULL;
}

static gboolean explain_dialect(SgClient *client, SgDialect found, GError *error)
{
    SgDialect configured = sg_client_dialect(client);
    const char *server = sg_client_server(client);

    if (found.transport == &sg_transport_sasl || found.transport == &sg_transport_http)
        return reword(error, "%s speaks another protocol; set \"protocol = %s\" in [hbase]", server,
                      found.protocol == SG_PROTOCOL_COMPACT ? "compact" : "binary");
    if (configured.transport == &sg_transport_http)
        return reword(error,
                      "%s speaks Thrift on a socket, not HTTP; write HOST:PORT in \"servers\"",
                      server);
    if (configured.transport == &sg_transport_sasl)
        return reword(
            error,
            "%s does not use Kerberos; remove \"principal\", \"keytab\" and \"kerberos\", "
            "or name the secured server in \"servers\"",
            server);
    return reword(error,
                  "%s speaks another framing or protocol; set \"transport = %s\" and "
                  "\"protocol = %s\" in [hbase]",
                  server, found.transport == &sg_transport_framed ? "framed" : "buffered",
                  found.protocol == SG_PROTOCOL_COMPACT ? "compact" : "binary");
}

/* Buffered binary comes first. It is the only plain server that is silent to another dialect, so no
 * other is tried on a silent one. */
static gboolean find_plain_dialect(SgClient *client, gboolean silent, GError *error)
{
    static const SgDialect dialects[] = {
        { &sg_transport_socket, SG_PROTOCOL_BINARY },
        { &sg_transport_socket, SG_PROTOCOL_COMPACT },
        { &sg_transport_framed, SG_PROTOCOL_BINARY },
        { &sg_transport_framed, SG_PROTOCOL_COMPACT },
    };
    SgDialect configured = sg_client_dialect(client);

    /* No call goes out in the clear where TLS was asked for. */
    if (sg_client_uses_tls(client) != sg_client_config(client)->tls)
        return FALSE;
    for (guint i = 0; i < (silent ? 1 : G_N_ELEMENTS(dialects)); i++) {
        if (dialects[i].transport == configured.transport &&
            (dialects[i].protocol == configured.protocol || silent))
            continue;
        if (sg_client_try_dialect(client, dialects[i]))
            return explain_dialect(client, dialects[i], error);
    }
    return FALSE;
}

static void explain_port(SgClient *client, gboolean silent, GError *error)
{
    gboolean tls = sg_client_uses_tls(client);
    SgPortKind kind = sg_client_identify_port(client, tls);

    /* A SASL server is silent to a TLS handshake. */
    if (kind == SG_PORT_UNKNOWN && silent && tls && !sg_client_config(client)->tls &&
        sg_client_identify_port(client, FALSE) == SG_PORT_SASL)
        kind = SG_PORT_SASL;
    const char *advice = advice_for_port(client, kind, tls);
    SgDialect other = sg_client_dialect(client);

    other.protocol = !other.protocol;
    if (advice)
        reword(error, "%s %s", sg_client_server(client), advice);
    else if (kind == SG_PORT_UNKNOWN)
        find_plain_dialect(client, silent, error);
    else if (!silent && sg_client_try_dialect(client, other))
        explain_dialect(client, other, error);
}

static gboolean explain_connection(SgClient *client, const char *table, GError *error)
{
    SgConnectionFailure last = sg_client_last_failure(client);

    if (last.kind == SG_TRANSPORT_ERROR_UNREACHABLE || last.kind == SG_TRANSPORT_ERROR_REJECTED)
        return TRUE;
    if (!last.ping && sg_client_try_dialect(client, sg_client_dialect(client)))
        return explain_table(client, table, error);
    explain_port(client, last.kind == SG_TRANSPORT_ERROR_SILENT, error);
    return TRUE;
}

gboolean sg_client_diagnose(SgClient *client, const char *table, GError **error)
{
    GError *fault = error ? *error : NULL;
    gboolean explained = TRUE;

    if (!fault || fault->domain != SG_HBASE_ERROR)
        return TRUE;
    gint64 timeout_ms = sg_client_set_timeout(client, TIMEOUT_MS);

    sg_client_set_timeout(client, MIN(timeout_ms, TIMEOUT_MS));
    if (fault->code == SG_HBASE_ERROR_CONNECTION)
        explained = explain_connection(client, table, fault);
    else if (fault->code == SG_HBASE_ERROR_NO_METHOD)
        explained = explain_method(client, fault);
    else if (fault->code == SG_HBASE_ERROR_REFUSED || has_known_cause(fault))
        explained = explain_refusal(client, table, fault);
    sg_client_set_timeout(client, timeout_ms);
    return explained;
}

gboolean sg_diagnose_outage(const GError *cause)
{
    return g_error_matches(cause, SG_HBASE_ERROR, SG_HBASE_ERROR_CONNECTION) ||
           g_error_matches(cause, SG_HBASE_ERROR, SG_HBASE_ERROR_UNAVAILABLE);
}

gboolean sg_diagnose_lost_region(SgClient *client, const GError *cause, gint64 ping_ms)
{
    if (!g_error_matches(cause, SG_HBASE_ERROR, SG_HBASE_ERROR_CONNECTION))
        return g_error_matches(cause, SG_HBASE_ERROR, SG_HBASE_ERROR_UNAVAILABLE);
    gint64 timeout_ms =
        sg_client_set_timeout(client, MIN(ping_ms, sg_client_config(client)->timeout_ms));
    gboolean alive = sg_client_ping(client, NULL);

    sg_client_set_timeout(client, timeout_ms);
    return alive;
}

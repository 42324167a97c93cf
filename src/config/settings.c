/* [gateway] and [hbase]: derived defaults, and the checks that span keys. */
#include <time.h>

#include "config/loader.h"
#include "config/template.h"
#include "core/clock.h"
#include "core/units.h"

#define DAY_S (SG_DAY_MS / SG_SECOND_MS)

void sg_check_tls_files(const SgSection *section, gboolean tls, const SgTlsConfig *files,
                        const char *cure)
{
    const char *key = files->ca_file ? "ca_file" : files->cert_file ? "cert_file" : NULL;

    if (key && !tls)
        sg_section_error(section, sg_section_line(section, key),
                         "%s is set, but TLS is off; %s, or remove it", key, cure);
    if (files->key_file && !files->cert_file)
        sg_section_error(section, sg_section_line(section, "key_file"),
                         "key_file has no certificate; set cert_file too");
}

static char *format_window(const SgHbaseConfig *hbase, gint64 time_s)
{
    g_autoptr(GDateTime) utc = g_date_time_new_from_unix_utc(time_s);
    g_autoptr(GDateTime) local = g_date_time_to_timezone(utc, hbase->state_time_zone);

    return g_date_time_format(local, hbase->state_time_format);
}

/* Whether the window that holds @time_s has the key of the one @apart_s later. */
static gboolean windows_collide(const SgHbaseConfig *hbase, gint64 time_s, gint64 apart_s)
{
    gint64 step_s = hbase->state_interval_ms / SG_SECOND_MS;
    gint64 start_s = time_s - time_s % step_s;
    g_autofree char *first = format_window(hbase, start_s);
    g_autofree char *second =
        format_window(hbase, start_s + (apart_s + step_s - 1) / step_s * step_s);

    return g_strcmp0(first, second) == 0;
}

/* Each distance is the period of a field that the format may lack. */
static gboolean format_is_too_coarse(const SgHbaseConfig *hbase)
{
    static const gint64 new_year_2026_s = 1767225600;
    static const gint64 distances_s[] = { 1,     60,        3600,       DAY_S / 2,
                                          DAY_S, 7 * DAY_S, 31 * DAY_S, 365 * DAY_S };

    for (guint i = 0; i < G_N_ELEMENTS(distances_s); i++) {
        for (gint64 hour = 0; hour < 24; hour += 6) {
            if (windows_collide(hbase, new_year_2026_s + 9 * DAY_S + hour * 3600, distances_s[i]))
                return TRUE;
        }
    }
    return FALSE;
}

/* Readers of the state table parse TIME with strptime(), which takes a colon in %z. */
static gboolean format_reads_back(const SgHbaseConfig *hbase)
{
    g_autofree char *text = format_window(hbase, sg_clock_wall_ms() / SG_SECOND_MS);
    g_autoptr(GString) pattern = g_string_new(hbase->state_time_format);
    struct tm tm = { 0 };

    g_string_replace(pattern, "%:z", "%z", 0);
    const char *end = text && strlen(text) <= 64 ? strptime(text, pattern->str, &tm) : NULL;

    return end && !*end;
}

static gint32 zone_offset_s(GTimeZone *zone, gint64 time_s)
{
    return g_time_zone_get_offset(zone,
                                  g_time_zone_find_interval(zone, G_TIME_TYPE_UNIVERSAL, time_s));
}

static gboolean zone_repeats_keys(const SgHbaseConfig *hbase)
{
    gint64 today_s = sg_clock_align(sg_clock_wall_ms(), SG_DAY_MS) / SG_SECOND_MS;

    for (gint64 day_s = today_s; day_s < today_s + 370 * DAY_S; day_s += DAY_S) {
        gint32 back_s = zone_offset_s(hbase->state_time_zone, day_s) -
                        zone_offset_s(hbase->state_time_zone, day_s + DAY_S);

        for (gint64 at_s = day_s - 7200; back_s > 0 && at_s < day_s + DAY_S; at_s += 900) {
            if (windows_collide(hbase, at_s, back_s))
                return TRUE;
        }
    }
    return FALSE;
}

static void check_states(const SgSection *section, const SgHbaseConfig *hbase)
{
    if (g_str_equal(hbase->state_table, hbase->table))
        sg_section_error(section, sg_section_line(section, "state_table"),
                         "state_table is the table of readings; name another");
    if (hbase->state_interval_ms % SG_SECOND_MS || SG_DAY_MS % hbase->state_interval_ms)
        sg_section_error(section, sg_section_line(section, "state_interval"),
                         "state_interval must be whole seconds that divide a day; use one such as "
                         "1m, 5m or 1h");
    else if (g_str_equal(hbase->state_time_format, "millis"))
        return;
    else if (format_is_too_coarse(hbase) || !format_reads_back(hbase))
        sg_section_error(
            section, sg_section_line(section, "state_time_format"),
            "state_time_format \"%s\" does not give each window a TIME of its own that "
            "can be read back; "
            "write it like %%Y-%%m-%%d %%H:%%M:%%S, or millis",
            hbase->state_time_format);
    else if (zone_repeats_keys(hbase))
        sg_section_error(section, sg_section_line(section, "state_time_zone"),
                         "state_time_zone repeats an hour when daylight saving ends, so windows "
                         "would overwrite each other; use UTC or an offset such as +01:00, or end "
                         "state_time_format with %%z");
}

static void refuse_key(const SgSection *section, gboolean wrong, const char *key, const char *why)
{
    if (wrong)
        sg_section_error(section, sg_section_line(section, key), "%s %s", key, why);
}

static void check_kerberos(const SgSection *section, SgHbaseConfig *hbase)
{
    if (!sg_section_find(section, "kerberos"))
        hbase->kerberos = hbase->principal || hbase->keytab;
    refuse_key(section, !hbase->kerberos && hbase->principal, "principal",
               "is set, but kerberos is off; remove one of them");
    refuse_key(section, hbase->keytab && !hbase->principal, "keytab",
               "needs a principal; set one that \"klist -k KEYTAB\" shows");
    refuse_key(section, !hbase->kerberos && hbase->service, "service",
               "is only for Kerberos; set principal and keytab, or remove it");
}

static void check_transport(const SgSection *section, const SgHbaseConfig *hbase)
{
    guint sockets = 0, plain = 0, secure = 0;

    for (guint i = 0; i < hbase->servers->len; i++) {
        const SgHbaseServer *server = &g_array_index(hbase->servers, SgHbaseServer, i);

        sockets += !server->url;
        plain += server->url && !server->https;
        secure += server->https;
    }
    sg_check_tls_files(section, hbase->tls || secure, &hbase->tls_files,
                       plain ? "write https:// in servers" : "set tls = yes");
    refuse_key(section, hbase->tls && plain, "tls",
               "is on, but a server starts with http://; write https://");
    refuse_key(section,
               hbase->transport == SG_TRANSPORT_FRAMED && (hbase->kerberos || plain || secure),
               "transport", "cannot be framed with Kerberos or HTTP; remove it");
    refuse_key(section, hbase->compress && sockets, "compress",
               "is only for Thrift over HTTP; write https://HOST:PORT in servers, or remove it");
    refuse_key(section, hbase->headers_file && sockets, "headers_file",
               "is only for Thrift over HTTP; write https://HOST:PORT in servers, or remove it");
    refuse_key(section, hbase->headers_file && plain && !hbase->allow_plain_http, "headers_file",
               "would cross the network unencrypted; write https:// in servers, or set "
               "allow_plain_http = yes if you trust the network");
    if (hbase->kerberos && plain && !hbase->allow_plain_http)
        sg_section_warn(section, sg_section_line(section, "servers"),
                        "over http://, Kerberos neither protects the requests nor proves who the "
                        "server is; write https:// in servers, or set allow_plain_http = yes if "
                        "you trust the network");
}

static void load_hbase(const SgSection *section, SgHbaseConfig *hbase, gint64 sync_interval_ms)
{
    gboolean is_read = sg_keys_fill(SG_SECTION_HBASE, section, NULL, hbase);

    if (!sg_section_find(section, "flush_interval")) {
        hbase->flush_interval_ms = MIN(hbase->flush_interval_ms, sync_interval_ms / 4);
    } else if (hbase->flush_interval_ms >= sync_interval_ms) {
        g_autofree char *sync = sg_duration_format(sync_interval_ms);

        sg_section_error(section, sg_section_line(section, "flush_interval"),
                         "flush_interval is not below [gateway] sync_interval (%s), so every "
                         "reading would be synced to disk; lower it, or raise sync_interval",
                         sync);
    }
    /* A refused value leaves the default, which would seem to conflict with other keys. */
    if (is_read) {
        check_kerberos(section, hbase);
        check_transport(section, hbase);
    }
    if (!sg_section_find(section, "state_table"))
        hbase->state_table = sg_state_table_default(hbase->table);
    if (hbase->state_table)
        check_states(section, hbase);
}

static void load_gateway(const SgSection *section, SgGatewayConfig *gateway)
{
    GError *error = NULL;

    sg_keys_fill(SG_SECTION_GATEWAY, section, NULL, gateway);
    if (!gateway->name)
        gateway->name = g_strdup(g_get_host_name());
    else if (!sg_name_check("the name", gateway->name, G_MAXSIZE, &error))
        sg_section_key_error(section, "name", error);
    gateway->tags = sg_load_tags(&section, 1);
    if (!gateway->device_prefix)
        gateway->device_prefix = g_strdup("");
}

void sg_load_settings(SgLoader *loader)
{
    SgConfig *config = loader->config;

    load_gateway(sg_document_find(loader->document, SG_SECTION_GATEWAY, ""), &config->gateway);
    load_hbase(sg_document_find(loader->document, SG_SECTION_HBASE, ""), &config->hbase,
               loader->for_office ? G_MAXINT64 : config->gateway.sync_interval_ms);
}

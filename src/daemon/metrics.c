/* The reply to `metrics`, in Prometheus's text format. */
#include "core/text.h"
#include "daemon/snapshot.h"
#include "daemon/sources.h"

static void describe(GString *out, const char *name, const char *help)
{
    g_string_append_printf(out, "# HELP saltgate_%s %s.\n# TYPE saltgate_%s %s\n", name, help, name,
                           g_str_has_suffix(name, "_total") ? "counter" : "gauge");
}

static void add_label(GString *out, const char *label, const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);

    g_string_append_printf(out, "%s=\"", label);
    for (const char *c = valid; *c; c++) {
        if (strchr("\\\"\n", *c))
            g_string_append_c(out, '\\');
        g_string_append_c(out, *c == '\n' ? 'n' : *c);
    }
    g_string_append_c(out, '"');
}

static void add_sample(GString *out, const char *name, const char *label, const char *text,
                       double value)
{
    char number[G_ASCII_DTOSTR_BUF_SIZE];

    g_string_append(g_string_append(out, "saltgate_"), name);
    if (label) {
        add_label(g_string_append_c(out, '{'), label, text);
        g_string_append_c(out, '}');
    }
    g_string_append_c(out, ' ');
    g_string_append(out, g_ascii_formatd(number, sizeof number, "%.15g", value));
    g_string_append_c(out, '\n');
}

static void add(GString *out, const char *name, const char *help, double value)
{
    describe(out, name, help);
    add_sample(out, name, NULL, NULL, value);
}

static void add_rows(GString *out, const char *rows, const char *title, const SgCounts *counts)
{
    for (const SgCounter *counter = sg_row_counters; counter->name; counter++) {
        gboolean gauge = counter->offset == offsetof(SgCounts, queued);
        g_autofree char *name = g_strconcat(rows, "_", counter->name, gauge ? "" : "_total", NULL);
        g_autofree char *help = g_strconcat(title, " ", counter->help, NULL);

        add(out, name, help, (double)G_STRUCT_MEMBER(guint64, counts, counter->offset));
    }
}

static void add_links(GString *out, const GArray *links)
{
    const SgLinkStatus *link = (const SgLinkStatus *)(void *)links->data;

    describe(out, "link_up", "1 if the link has no problem");
    for (guint i = 0; i < links->len; i++)
        add_sample(out, "link_up", "link", link[i].name, !link[i].problem);
    for (const SgCounter *counter = sg_link_counters; counter->name; counter++) {
        g_autofree char *name = g_strconcat("link_", counter->name, "_total", NULL);

        describe(out, name, counter->help);
        for (guint i = 0; i < links->len; i++) {
            if (sg_sources[link[i].source]->has_messages ||
                counter->offset == offsetof(SgLinkStatus, requests))
                add_sample(out, name, "link", link[i].name,
                           (double)G_STRUCT_MEMBER(guint64, &link[i], counter->offset));
        }
    }
}

static const SgCounter device_metrics[] = {
    { "device_up", .help = "1 unless the device is offline or its answers are unusable" },
    { "device_readings_total", .help = "Readings of the device" },
    { "device_missed_polls_total", .help = "Polls that gave no reading" },
};

static void read_device(const SgDevice *device, const SgDeviceStatus *status, void *data)
{
    double *values = data;

    values[0] = !status->down;
    values[1] = (double)status->readings;
    values[2] = (double)status->missed_polls;
}

static void add_devices(GString *out, const GPtrArray *devices)
{
    double values[G_N_ELEMENTS(device_metrics)];

    for (guint m = 0; m < G_N_ELEMENTS(device_metrics); m++) {
        describe(out, device_metrics[m].name, device_metrics[m].help);
        for (guint i = 0; i < devices->len; i++) {
            sg_device_look(devices->pdata[i], read_device, values);
            add_sample(out, device_metrics[m].name, "device", sg_device_id(devices->pdata[i]),
                       values[m]);
        }
    }
}

/* Starts a sample of one of a device's alarms or points; the caller appends its value. */
static void begin_device_sample(GString *out, const char *name, const SgDevice *device,
                                const char *label, const char *text)
{
    g_string_append_printf(out, "saltgate_%s{", name);
    add_label(out, "device", sg_device_id(device));
    add_label(g_string_append_c(out, ','), label, text);
    g_string_append(out, "} ");
}

static void add_alarms(const SgDevice *device, const SgDeviceStatus *status, void *out)
{
    for (guint i = 0; i < status->n_alarms; i++) {
        begin_device_sample(out, "alarm_active", device, "alarm", status->alarms[i].name);
        g_string_append(out, status->alarms[i].active ? "1\n" : "0\n");
    }
}

/* Stale values, and all of a device that is down, are left out: Prometheus would take them as new.
 */
static void add_values(const SgDevice *device, const SgDeviceStatus *status, void *out)
{
    const SgPoint *points = sg_device_config(device)->profile->points;
    SgLastValue value;

    for (gsize at = 0; !status->down && sg_device_next_value(device, &at, &value);) {
        const SgCell cell = value.cell;
        const SgPoint *point = &points[cell.column];

        if (value.stale || point->type == SG_TYPE_STRING || point->table == SG_TABLE_ALARM ||
            !sg_text_is_number(cell.text, cell.bytes))
            continue;
        begin_device_sample(out, "point_value", device, "point", point->name);
        g_string_append_c(g_string_append_len(out, cell.text, (gssize)cell.bytes), '\n');
    }
}

static void add_for_each(GString *out, const char *name, const char *help, const GPtrArray *devices,
                         SgDeviceLook add_device)
{
    describe(out, name, help);
    for (guint i = 0; i < devices->len; i++)
        sg_device_look(devices->pdata[i], add_device, out);
}

GString *sg_snapshot_metrics(const SgSnapshot *snapshot)
{
    const SgBufferStatus *buffer = &snapshot->buffer;
    const SgWriterStatus *writer = &snapshot->writer;
    GString *out = g_string_new(NULL);

    describe(out, "build_info", "The version that runs");
    add_sample(out, "build_info", "version", SG_VERSION, 1);
    add(out, "health", "0 ok, 1 degraded, 2 failing", snapshot->health);
    add(out, "uptime_seconds", "Time since the start", (double)snapshot->uptime_ms / 1e3);
    add(out, "clock_set", "0 while readings wait for the clock to be confirmed",
        buffer->clock_is_set);
    add_rows(out, "readings", "Readings", &buffer->readings);
    add_rows(out, "state_rows", "State rows", &buffer->states);
    add(out, "queue_wait_seconds", "How long the oldest queued reading has waited",
        (double)buffer->waited_ms / 1e3);
    add(out, "spool_bytes", "Size of the spool", (double)buffer->spool_bytes);
    add(out, "spool_max_bytes", "The spool's limit", (double)snapshot->gateway->spool_max_bytes);
    add(out, "spool_writable", "1 if the spool takes writes", !*buffer->disk_problem);
    add(out, "hbase_up", "1 unless the last write failed", !*writer->problem);
    add(out, "hbase_requests_total", "Puts that HBase acknowledged", (double)writer->requests);
    add(out, "hbase_failures_total", "Attempts that left readings queued",
        (double)writer->failures);
    add(out, "hbase_round_trip_seconds", "Time that the last put took",
        (double)writer->round_trip_us / 1e6);
    add_links(out, snapshot->links);
    add_devices(out, snapshot->devices);
    add_for_each(out, "alarm_active", "1 while the alarm is raised", snapshot->devices, add_alarms);
    if (snapshot->metrics_values)
        add_for_each(out, "point_value", "The last value of the point", snapshot->devices,
                     add_values);
    return out;
}

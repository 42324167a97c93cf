/* The JSON of `health` and `status`. */
#include "core/json.h"
#include "daemon/snapshot.h"
#include "daemon/sources.h"

static const char *const clock_sources[] = {
    [SG_TIME_UNCONFIRMED] = "none",
    [SG_TIME_TRUSTED] = "trusted",
    [SG_TIME_KERNEL] = "kernel",
    [SG_TIME_AGREED] = "hbase",
    [SG_TIME_CORRECTED] = "hbase-corrected",
    [SG_TIME_CHIP] = "chip",
    [SG_TIME_WAIT_ENDED] = "clock_wait",
};

static void open_reply(SgJson *out, const SgSnapshot *snapshot)
{
    sg_json_object(out, NULL);
    sg_json_text(out, "health", sg_health_names[snapshot->health]);
    sg_json_text(out, "message", snapshot->message);
    sg_json_texts(out, "problems", (char **)snapshot->problems->pdata, snapshot->problems->len);
}

GString *sg_snapshot_health_json(const SgSnapshot *snapshot)
{
    GString *text = g_string_new(NULL);
    g_autoptr(SgJson) out = sg_json_new(text);

    open_reply(out, snapshot);
    sg_json_end(out);
    return g_string_append_c(text, '\n');
}

static void add_counters(SgJson *out, const SgCounter *counters, const void *values)
{
    for (; counters->name; counters++)
        sg_json_number(out, counters->name, G_STRUCT_MEMBER(guint64, values, counters->offset));
}

static void add_rows(SgJson *out, const char *name, const SgCounts *counts)
{
    sg_json_object(out, name);
    add_counters(out, sg_row_counters, counts);
    sg_json_end(out);
}

static void add_spool(SgJson *out, const SgSnapshot *snapshot)
{
    sg_json_object(out, "spool");
    sg_json_number(out, "bytes", snapshot->buffer.spool_bytes);
    sg_json_number(out, "max_bytes", snapshot->gateway->spool_max_bytes);
    sg_json_number(out, "waited_ms", snapshot->buffer.waited_ms);
    sg_json_number(out, "drain_ms", snapshot->drain_ms);
    sg_json_text(out, "last_error", snapshot->buffer.disk_problem);
    sg_json_end(out);
}

static void add_hbase(SgJson *out, const SgSnapshot *snapshot)
{
    const SgWriterStatus *writer = &snapshot->writer;

    sg_json_object(out, "hbase");
    sg_json_boolean(out, "connected", writer->connected);
    sg_json_text(out, "server", writer->server);
    sg_json_text(out, "table", snapshot->table);
    sg_json_number(out, "requests", writer->requests);
    sg_json_number(out, "failures", writer->failures);
    sg_json_number(out, "round_trip_us", writer->round_trip_us);
    sg_json_text(out, "last_error", *writer->problem ? writer->problem : writer->state_problem);
    sg_json_end(out);
}

static void add_link(SgJson *out, const SgLinkStatus *link)
{
    sg_json_object(out, NULL);
    sg_json_text(out, "name", link->name);
    sg_json_text(out, "kind", sg_sources[link->source]->name);
    sg_json_boolean(out, "connected", link->connected);
    add_counters(out, sg_link_counters, link);
    sg_json_text(out, "last_error", link->problem ?: "");
    sg_json_end(out);
}

typedef struct {
    SgJson *out;
    gint64 now_ms;
} Page;

/* The last values, then the units and the labels of those that have one. */
static void add_values(SgJson *out, const SgDevice *device)
{
    const SgPoint *points = sg_device_config(device)->profile->points;
    SgLastValue value;
    const SgCell *cell = &value.cell;

    sg_json_object(out, "values");
    for (gsize at = 0; sg_device_next_value(device, &at, &value);) {
        const SgPoint *point = &points[cell->column];

        if (point->type == SG_TYPE_STRING)
            sg_json_string(out, point->name, cell->text, (gssize)cell->bytes);
        else
            sg_json_value(out, point->name, cell->text, (gssize)cell->bytes);
    }
    sg_json_end(out);
    sg_json_object(out, "units");
    for (gsize at = 0; sg_device_next_value(device, &at, &value);) {
        if (points[cell->column].unit)
            sg_json_text(out, points[cell->column].name, points[cell->column].unit);
    }
    sg_json_end(out);
    sg_json_object(out, "labels");
    for (gsize at = 0; sg_device_next_value(device, &at, &value);) {
        const char *label = sg_point_label(&points[cell->column], cell->text, cell->bytes);

        if (label)
            sg_json_text(out, points[cell->column].name, label);
    }
    sg_json_end(out);
}

/* Of the values that did not come with the device's newest reading. */
static void add_value_ages(const Page *page, const SgDevice *device, gint64 newest_ms)
{
    const SgPoint *points = sg_device_config(device)->profile->points;
    SgLastValue value;

    sg_json_object(page->out, "value_ages");
    for (gsize at = 0; sg_device_next_value(device, &at, &value);) {
        if (value.boot_ms == newest_ms)
            continue;
        sg_json_object(page->out, points[value.cell.column].name);
        sg_json_number(page->out, "age_ms", MAX(page->now_ms - value.boot_ms, 0));
        sg_json_boolean(page->out, "stale", value.stale);
        sg_json_end(page->out);
    }
    sg_json_end(page->out);
}

static void add_alarms(SgJson *out, const SgDeviceStatus *status)
{
    sg_json_array(out, "alarms");
    for (guint i = 0; i < status->n_alarms; i++) {
        const SgAlarm *alarm = &status->alarms[i];

        sg_json_object(out, NULL);
        sg_json_text(out, "name", alarm->name);
        sg_json_boolean(out, "active", alarm->active);
        sg_json_number(out, "since_ms", alarm->since_ms ? alarm->since_ms : -1);
        sg_json_text(out, "values", alarm->values);
        sg_json_end(out);
    }
    sg_json_end(out);
}

static void add_tags(SgJson *out, char *const *tags)
{
    sg_json_object(out, "tags");
    for (; tags && *tags; tags += 2)
        sg_json_string(out, tags[0], tags[1], -1);
    sg_json_end(out);
}

static void add_device(const SgDevice *device, const SgDeviceStatus *status, void *data)
{
    const Page *page = data;
    const SgDeviceConfig *config = sg_device_config(device);
    SgJson *out = page->out;
    g_auto(GStrv) without_value = sg_device_points_without_value(device, status);

    sg_json_object(out, NULL);
    sg_json_text(out, "id", sg_device_id(device));
    sg_json_text(out, "link", config->link->name);
    sg_json_text(out, "state", sg_device_state_names[status->state]);
    sg_json_number(out, "readings", status->readings);
    sg_json_number(out, "missed_polls", status->missed_polls);
    sg_json_number(out, "age_ms",
                   status->readings ? MAX(page->now_ms - status->last.boot_ms, 0) : -1);
    sg_json_text(out, "last_error", status->error ? status->error : status->warning);
    sg_json_number(out, "interval_ms", sg_device_schema(device)->interval_ms);
    sg_json_texts(out, "points_without_value", without_value,
                  without_value ? g_strv_length(without_value) : 0);
    add_tags(out, config->tags);
    add_alarms(out, status);
    add_values(out, device);
    add_value_ages(page, device, status->last.boot_ms);
    sg_json_end(out);
}

GString *sg_snapshot_status_json(const SgSnapshot *snapshot)
{
    GString *text = g_string_new(NULL);
    g_autoptr(SgJson) out = sg_json_new(text);
    Page page = { out, snapshot->now_ms };

    open_reply(out, snapshot);
    sg_json_text(out, "name", snapshot->gateway->name);
    sg_json_text(out, "version", SG_VERSION);
    sg_json_number(out, "uptime_ms", snapshot->uptime_ms);
    sg_json_text(out, "clock", snapshot->buffer.clock_is_set ? "set" : "waiting");
    sg_json_text(out, "clock_source", clock_sources[snapshot->buffer.time_source]);
    sg_json_double(out, "clock_error_ms", (double)snapshot->buffer.clock_error_ms);
    sg_json_text(out, "device_prefix", snapshot->gateway->device_prefix);
    add_rows(out, "readings", &snapshot->buffer.readings);
    add_rows(out, "states", &snapshot->buffer.states);
    add_spool(out, snapshot);
    add_hbase(out, snapshot);
    sg_json_array(out, "links");
    for (guint i = 0; i < snapshot->links->len; i++)
        add_link(out, &g_array_index(snapshot->links, SgLinkStatus, i));
    sg_json_end(out);
    sg_json_array(out, "devices");
    for (guint i = 0; i < snapshot->devices->len; i++)
        sg_device_look(snapshot->devices->pdata[i], add_device, &page);
    sg_json_end(out);
    sg_json_end(out);
    return g_string_append_c(text, '\n');
}

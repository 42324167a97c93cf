#include "daemon/gateway.h"

#include <malloc.h>

#include "core/clock.h"
#include "core/error.h"
#include "core/text.h"
#include "daemon/report.h"
#include "daemon/sockets.h"
#include "daemon/sources.h"
#include "daemon/state_counter.h"

#define STOP_GRACE_MS (5 * SG_SECOND_MS)
#define DRAIN_SAMPLE_MS (2 * SG_SECOND_MS)

struct SgGateway {
    SgConfig *started; /* gives the keys that need a restart */
    SgConfig *config;
    gint64 started_ms;
    gint64 configured_ms; /* of the start, or the last reload */
    SgSink sink;
    SgSourceContext context;
    SgBuffer *buffer;
    SgWriter *writer;
    void *sources[SG_SOURCE_KINDS]; /* each only once it has a link */
    SgStateCounter *counter;        /* only with a state table */

    gint64 writing_ms; /* when the writer was last seen without a problem */
    gint64 sample_ms;
    guint64 sample_queued;
    double drain_per_second;
};

static void sink_add(void *buffer, const SgReading *reading)
{
    sg_buffer_add(buffer, reading);
}

static gboolean sink_commit(void *buffer, gint64 deadline_ms)
{
    return sg_buffer_commit(buffer, deadline_ms);
}

static gboolean sink_clock_is_set(void *buffer)
{
    return sg_buffer_clock_is_set(buffer);
}

static gboolean apply_sources(SgGateway *gateway, GError **error)
{
    for (guint i = 0; i < gateway->config->links->len; i++) {
        const SgLinkConfig *link = gateway->config->links->pdata[i];

        if (!gateway->sources[link->source])
            gateway->sources[link->source] = sg_sources[link->source]->start(&gateway->context);
    }
    for (guint i = 0; i < SG_SOURCE_KINDS; i++) {
        if (gateway->sources[i] &&
            !sg_sources[i]->apply(gateway->sources[i], gateway->config, error))
            return FALSE;
    }
    return TRUE;
}

static gboolean start_writer(SgGateway *gateway, GError **error)
{
    if (!gateway->writer)
        gateway->writer = sg_writer_start(gateway->config, &gateway->started->gateway,
                                          gateway->buffer, gateway->context.watchdog, error);
    return gateway->writer != NULL;
}

static void stop_writer(SgGateway *gateway, gint64 grace_ms)
{
    if (gateway->writer)
        sg_writer_stop(g_steal_pointer(&gateway->writer), grace_ms);
}

static gboolean apply_state_counter(SgGateway *gateway, GError **error)
{
    if (!gateway->config->hbase.state_table) {
        g_clear_pointer(&gateway->counter, sg_state_counter_stop);
        return TRUE;
    }
    if (gateway->counter)
        sg_state_counter_collect(gateway->counter);
    else
        gateway->counter = sg_state_counter_start(&gateway->context, &gateway->sink,
                                                  gateway->started->hbase.state_interval_ms, error);
    return gateway->counter != NULL;
}

/* Brings every worker in line with the configuration. Fails only for want of threads. */
static gboolean apply(SgGateway *gateway, GError **error)
{
    SgConfig *config = gateway->config;

    sg_log_set_level(config->gateway.log_level);
    for (guint i = 0; i < config->warnings->len; i++) {
        g_autoptr(GString) line = g_string_new(config->warnings->pdata[i]);

        /* The log names the level itself. */
        g_string_replace(line, ": warning: ", ": ", 1);
        sg_log(SG_LOG_WARNING, NULL, "%s", line->str);
    }
    return start_writer(gateway, error) && apply_state_counter(gateway, error) &&
           apply_sources(gateway, error);
}

SgGateway *sg_gateway_start(SgConfig *config, GError **error)
{
    if (!sg_socket_require_room(config->links->len, error))
        return NULL;
    SgGateway *gateway = g_new0(SgGateway, 1);

    gateway->started = sg_config_ref(config);
    gateway->config = sg_config_ref(config);
    gateway->started_ms = gateway->configured_ms = gateway->writing_ms = sg_clock_boot_ms();
    gateway->context.watchdog = sg_watchdog_new();
    gateway->context.state_dir = config->gateway.spool_dir;
    sg_log_set_level(config->gateway.log_level);
    gateway->buffer = sg_buffer_open(&config->gateway, error);
    if (gateway->buffer) {
        gateway->sink = (SgSink){ sink_add, sink_clock_is_set, gateway->buffer, sink_commit };
        gateway->context.registry = sg_registry_new(config->gateway.device_prefix, &gateway->sink);
    }
    if (!gateway->buffer || !apply(gateway, error))
        g_clear_pointer(&gateway, sg_gateway_stop);
    malloc_trim(0);
    return gateway;
}

void sg_gateway_stop(SgGateway *gateway)
{
    g_clear_pointer(&gateway->counter, sg_state_counter_stop);
    for (guint i = 0; i < SG_SOURCE_KINDS; i++) {
        if (gateway->sources[i])
            sg_sources[i]->stop(gateway->sources[i]);
    }
    stop_writer(gateway, STOP_GRACE_MS);
    g_clear_pointer(&gateway->buffer, sg_buffer_close);
    sg_registry_free(gateway->context.registry);
    sg_watchdog_free(gateway->context.watchdog);
    sg_config_unref(gateway->config);
    sg_config_unref(gateway->started);
    g_free(gateway);
}

static char *describe_change(const SgConfig *before, const SgConfig *after)
{
    guint added = 0, changed = 0, unchanged = 0;
    g_autoptr(GHashTable) old = g_hash_table_new(g_str_hash, g_str_equal);

    for (guint i = 0; i < before->devices->len; i++) {
        SgDeviceConfig *device = before->devices->pdata[i];

        g_hash_table_insert(old, device->id, device);
    }
    for (guint i = 0; i < after->devices->len; i++) {
        const SgDeviceConfig *device = after->devices->pdata[i];
        const SgDeviceConfig *former = g_hash_table_lookup(old, device->id);

        g_hash_table_remove(old, device->id);
        if (!former)
            added++;
        else if (sg_device_config_equal(former, device))
            unchanged++;
        else
            changed++;
    }
    return g_strdup_printf("reloaded: %u device%s added, %u changed, %u removed, %u unchanged",
                           added, sg_plural_s(added), changed, g_hash_table_size(old), unchanged);
}

static gboolean switch_to(SgGateway *gateway, SgConfig *config, GError **error)
{
    if (!sg_hbase_config_equal(&gateway->config->hbase, &config->hbase))
        stop_writer(gateway, 0);
    sg_config_unref(gateway->config);
    gateway->config = sg_config_ref(config);
    return apply(gateway, error);
}

char *sg_gateway_reload(SgGateway *gateway, GStrv *restart_keys, GError **error)
{
    g_autoptr(SgConfig) loaded = sg_config_reload(gateway->started, error);

    if (!loaded || !sg_socket_require_room(loaded->links->len, error))
        return NULL;
    SgConfig *before = sg_config_ref(gateway->config);
    char *summary = NULL;

    if (switch_to(gateway, loaded, error)) {
        gateway->configured_ms = sg_clock_boot_ms();
        sg_writer_review_claims(gateway->writer);
        summary = describe_change(before, loaded);
        *restart_keys = sg_config_restart_keys(gateway->started, loaded);
    } else {
        switch_to(gateway, before, NULL);
    }
    sg_config_unref(before);
    malloc_trim(0);
    return summary;
}

static void read_writer(SgGateway *gateway, SgWriterStatus *status)
{
    if (gateway->writer)
        sg_writer_status(gateway->writer, status);
    else
        *status =
            (SgWriterStatus){ .problem =
                                  "the writer thread could not be started; reload the gateway" };
}

static void follow_backlog(SgGateway *gateway, SgSnapshot *snapshot)
{
    gint64 passed_ms = snapshot->now_ms - gateway->sample_ms;
    guint64 queued = snapshot->buffer.readings.queued;

    if (passed_ms >= DRAIN_SAMPLE_MS) {
        gateway->drain_per_second =
            ((double)gateway->sample_queued - (double)queued) * 1000 / (double)passed_ms;
        gateway->sample_ms = snapshot->now_ms;
        gateway->sample_queued = queued;
    }
    if (!*snapshot->writer.problem)
        gateway->writing_ms = snapshot->now_ms;
    snapshot->writing_ms = gateway->writing_ms;
    snapshot->drain_ms = -1;
    if (gateway->drain_per_second > 0 && !*snapshot->writer.problem)
        snapshot->drain_ms = (gint64)((double)queued * 1000 / gateway->drain_per_second);
}

gboolean sg_gateway_relay(SgGateway *gateway, const char *line, SgRelayDone done, void *data)
{
    for (guint i = 0; i < SG_SOURCE_KINDS; i++) {
        if (gateway->sources[i] && sg_sources[i]->relay &&
            sg_sources[i]->relay(gateway->sources[i], line, done, data))
            return TRUE;
    }
    return FALSE;
}

SgSnapshot *sg_gateway_snapshot(SgGateway *gateway)
{
    SgSnapshot *snapshot = sg_snapshot_new(sg_registry_list(gateway->context.registry));

    snapshot->gateway = &gateway->started->gateway;
    snapshot->flush_interval_ms = gateway->config->hbase.flush_interval_ms;
    snapshot->table = gateway->config->hbase.table;
    snapshot->metrics_values = gateway->config->gateway.metrics_values;
    snapshot->now_ms = sg_clock_boot_ms();
    snapshot->uptime_ms = snapshot->now_ms - gateway->started_ms;
    snapshot->stuck = sg_watchdog_find_stuck(gateway->context.watchdog, snapshot->now_ms);
    sg_buffer_status(gateway->buffer, &snapshot->buffer);
    read_writer(gateway, &snapshot->writer);
    for (guint i = 0; i < SG_SOURCE_KINDS; i++) {
        if (gateway->sources[i])
            sg_sources[i]->status(gateway->sources[i], snapshot->links);
    }
    follow_backlog(gateway, snapshot);
    return snapshot;
}

void sg_gateway_report(SgGateway *gateway, const SgSnapshot *snapshot)
{
    if (gateway->writer)
        sg_report_to_catalog(gateway->writer, snapshot, gateway->config->gateway.tags,
                             gateway->configured_ms);
}

SgFlush sg_gateway_flush(SgGateway *gateway)
{
    SgWriterStatus writer;
    SgBufferStatus buffer;

    read_writer(gateway, &writer);
    sg_buffer_status(gateway->buffer, &buffer);
    SgFlush flush = { sg_buffer_mark(gateway->buffer), writer.failures, buffer.readings };

    if (gateway->writer)
        sg_writer_hurry(gateway->writer);
    return flush;
}

gboolean sg_gateway_flush_ended(SgGateway *gateway, const SgFlush *flush, GError **error)
{
    gboolean reached = sg_buffer_reached(gateway->buffer, flush->mark);
    g_autofree char *stuck = sg_watchdog_find_stuck(gateway->context.watchdog, sg_clock_boot_ms());
    SgWriterStatus writer;
    SgBufferStatus buffer;
    const char *cause = NULL;

    read_writer(gateway, &writer);
    sg_buffer_status(gateway->buffer, &buffer);
    if (reached && buffer.readings.dropped > flush->readings.dropped)
        cause = buffer.drop_cause;
    else if (reached && buffer.readings.rejected > flush->readings.rejected)
        cause = buffer.reject_cause;
    else if (reached)
        return TRUE;
    else if (stuck)
        cause = "a worker is stuck; restart the gateway";
    else if (!buffer.clock_is_set)
        cause = SG_CLOCK_PROBLEM;
    else if (buffer.unreadable)
        cause = buffer.disk_problem;
    else if (*writer.problem && (writer.failures != flush->failures || !gateway->writer))
        cause = writer.problem;
    if (cause)
        sg_fail(error, SG_ERROR_FAILED, "not all is in HBase (%" G_GUINT64_FORMAT " queued): %s",
                buffer.readings.queued, cause);
    return cause != NULL;
}

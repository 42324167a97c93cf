#include "source/device.h"

#include "core/clock.h"

const char *const sg_device_state_names[] = { "online", "offline", "error", "standby", "waiting" };

struct SgDevice {
    SgDeviceConfig *config;
    char *id;
    SgSchema *schema;
    const SgSink *sink;

    GMutex lock;
    SgDeviceStatus status; /* owns its strings and cells */
    gsize cells_room;
    /* A message may leave out a condition's point, so the last verdicts are kept. */
    gboolean standby, faulty;
    gint64 since_ms;
    gint64 spent_ms[SG_DEVICE_WAITING];
    /* A device that flaps is logged in bursts. */
    gint64 burst_end_ms;
    guint burst_changes;
};

#define BURST_MS (10 * SG_MINUTE_MS)
#define BURST_CHANGES 20

SgDevice *sg_device_new(SgDeviceConfig *config, const char *prefix, const char *id,
                        const SgSink *sink)
{
    SgDevice *device = g_atomic_rc_box_new0(SgDevice);

    device->config = sg_device_config_ref(config);
    device->id = g_strdup(id);
    device->schema = sg_device_config_schema(config, prefix, id);
    device->sink = sink;
    g_mutex_init(&device->lock);
    device->status.state = SG_DEVICE_WAITING;
    device->status.last.schema = device->schema;
    device->since_ms = sg_clock_boot_ms();
    return device;
}

SgDevice *sg_device_ref(SgDevice *device)
{
    return g_atomic_rc_box_acquire(device);
}

static void device_clear(gpointer data)
{
    SgDevice *device = data;

    sg_device_config_unref(device->config);
    g_free(device->id);
    sg_schema_unref(device->schema);
    g_mutex_clear(&device->lock);
    g_free((char *)device->status.error);
    g_free((char *)device->status.warning);
    g_free((char *)device->status.last.cells);
}

void sg_device_unref(SgDevice *device)
{
    if (device)
        g_atomic_rc_box_release_full(device, device_clear);
}

const char *sg_device_id(const SgDevice *device)
{
    return device->id;
}

const SgDeviceConfig *sg_device_config(const SgDevice *device)
{
    return device->config;
}

SgSchema *sg_device_schema(const SgDevice *device)
{
    return device->schema;
}

static gboolean replace_text(const char **text, const char *with)
{
    if (g_strcmp0(*text, with) == 0)
        return FALSE;
    g_free((char *)*text);
    *text = g_strdup(with);
    return TRUE;
}

static void count_time(SgDevice *device, SgDeviceState state, gint64 now_ms)
{
    if (now_ms <= device->since_ms)
        return;
    device->spent_ms[state] += now_ms - device->since_ms;
    device->since_ms = now_ms;
}

static void log_change(SgDevice *device, gint64 now_ms)
{
    const SgDeviceStatus *status = &device->status;

    if (now_ms >= device->burst_end_ms) {
        device->burst_end_ms = now_ms + BURST_MS;
        device->burst_changes = 0;
    }
    if (++device->burst_changes > BURST_CHANGES)
        return;
    sg_log(status->error ? SG_LOG_WARNING : SG_LOG_INFO, device->id, "%s%s%s%s",
           sg_device_state_names[status->state], status->error ? ": " : "",
           status->error ? status->error : "",
           device->burst_changes == BURST_CHANGES ? " (it keeps changing: see saltgate status)"
                                                  : "");
}

static void set_state(SgDevice *device, SgDeviceState state, gboolean down, const char *error)
{
    SgDeviceState before = device->status.state;

    device->status.down = down;
    replace_text(&device->status.error, error);
    if (state == before)
        return;
    gint64 now_ms = sg_clock_boot_ms();

    count_time(device, before == SG_DEVICE_WAITING ? state : before, now_ms);
    device->status.state = state;
    if (before != SG_DEVICE_WAITING || error)
        log_change(device, now_ms);
}

static void set_answering(SgDevice *device)
{
    if (device->faulty)
        set_state(device, SG_DEVICE_ERROR, FALSE, "error_when holds");
    else
        set_state(device, device->standby ? SG_DEVICE_STANDBY : SG_DEVICE_ONLINE, FALSE, NULL);
}

static void judge(const SgCondition *condition, const SgReading *reading, gboolean *holds)
{
    SgCell cell;

    for (gsize at = 0; condition && sg_reading_next_cell(reading, &at, &cell);) {
        if (cell.column == sg_condition_point(condition))
            *holds = sg_condition_holds(condition, cell.text, cell.bytes);
    }
}

static void remember(SgDevice *device, const SgReading *reading)
{
    char *cells = (char *)device->status.last.cells;

    if (reading->cells_bytes > device->cells_room) {
        device->cells_room = reading->cells_bytes + reading->cells_bytes / 8;
        cells = g_realloc(cells, device->cells_room);
    }
    memcpy(cells, reading->cells, reading->cells_bytes);
    device->status.last = *reading;
    device->status.last.cells = cells;
    device->status.readings++;
}

void sg_device_report(SgDevice *device, SgReadingKind kind, gint64 time_ms, gint64 boot_ms,
                      const GString *cells)
{
    const SgReading reading = { device->schema, kind, time_ms, boot_ms, cells->str, cells->len };

    if (cells->len > 0)
        device->sink->add(device->sink->data, &reading);
    g_mutex_lock(&device->lock);
    if (cells->len > 0)
        remember(device, &reading);
    judge(device->config->profile->standby_when, &reading, &device->standby);
    judge(device->config->profile->error_when, &reading, &device->faulty);
    set_answering(device);
    g_mutex_unlock(&device->lock);
}

void sg_device_record(SgDevice *device, gint64 time_ms, gint64 boot_ms, const GString *cells)
{
    const SgReading reading = {
        device->schema, SG_READING_TIMED, time_ms, boot_ms, cells->str, cells->len,
    };

    device->sink->add(device->sink->data, &reading);
    g_mutex_lock(&device->lock);
    remember(device, &reading);
    g_mutex_unlock(&device->lock);
}

void sg_device_seen(SgDevice *device)
{
    g_mutex_lock(&device->lock);
    if (device->status.state == SG_DEVICE_OFFLINE || device->status.state == SG_DEVICE_WAITING)
        set_answering(device);
    g_mutex_unlock(&device->lock);
}

void sg_device_await(SgDevice *device)
{
    g_mutex_lock(&device->lock);
    set_state(device, SG_DEVICE_WAITING, FALSE, NULL);
    g_mutex_unlock(&device->lock);
}

void sg_device_fail(SgDevice *device, SgDeviceState state, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    g_autofree char *error = g_strdup_vprintf(format, args);
    va_end(args);
    g_mutex_lock(&device->lock);
    set_state(device, state, TRUE, error);
    g_mutex_unlock(&device->lock);
}

void sg_device_warn(SgDevice *device, const char *warning)
{
    g_mutex_lock(&device->lock);
    if (replace_text(&device->status.warning, warning) && warning)
        sg_log(SG_LOG_WARNING, device->id, "%s", warning);
    g_mutex_unlock(&device->lock);
}

void sg_device_miss(SgDevice *device, guint64 polls)
{
    g_mutex_lock(&device->lock);
    device->status.missed_polls += polls;
    g_mutex_unlock(&device->lock);
}

void sg_device_look(SgDevice *device, SgDeviceLook look, void *data)
{
    g_mutex_lock(&device->lock);
    look(device, &device->status, data);
    g_mutex_unlock(&device->lock);
}

void sg_device_collect_ms(SgDevice *device, gint64 now_ms, gint64 spent_ms[SG_DEVICE_WAITING])
{
    g_mutex_lock(&device->lock);
    SgDeviceState state = device->status.state;

    count_time(device, state == SG_DEVICE_WAITING ? SG_DEVICE_ONLINE : state, now_ms);
    for (guint i = 0; i < SG_DEVICE_WAITING; i++) {
        spent_ms[i] += device->spent_ms[i];
        device->spent_ms[i] = 0;
    }
    g_mutex_unlock(&device->lock);
}

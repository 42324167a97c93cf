#include "writer/catalog_writer.h"

#include "catalog/catalog.h"
#include "catalog/from_config.h"
#include "core/backoff.h"
#include "hbase/call.h"
#include "writer/crowding.h"
#include "writer/device_times.h"
#include "writer/worker.h"

#define ANNOUNCE_WAIT_MS (2 * SG_SECOND_MS)
#define STOP_WAIT_MS SG_SECOND_MS
/* A change of health is reported early, but no more often than this. */
#define CHANGE_GAP_MS (5 * SG_SECOND_MS)
/* A daemon that has stopped reporting is stuck, and must fall silent. */
#define FRESH_MS (20 * SG_SECOND_MS)
/* A device that runs is described every few seconds. */
#define GONE_MS (10 * SG_SECOND_MS)
/* The times of devices are most of the catalog's traffic, so they may be this late. */
#define TIMES_LATE_MS (40 * SG_SECOND_MS)
#define DEVICES_AT_ONCE 250
/* Whole entries are larger than times, and are held both as read and as written. */
#define LISTED_AT_ONCE 100
#define GROUPS 16
#define GROUP_LEAST 32

typedef struct {
    SgDeviceConfig *config;
    SgSchema *schema;
    gint64 since_ms; /* on the boot clock */
} Description;

typedef struct {
    SgDeviceTimes times;
    guint64 described_serial; /* of the schema that was last described, plus one; or 0 */
    Description description;  /* that waits to be written, or zeros */
    gboolean writes;          /* this gateway has sent rows of it */
    gboolean listed;          /* its entry in the catalog has been read and written */
    gboolean outdated;        /* something has changed since that entry was last made */
    gboolean is_ours;         /* that entry is no other gateway's */
    gint64 used_ms;           /* the boot time at which it was last described or sent */
    gboolean times_changed;
    char id[];
} Device;

struct SgCatalogWriter {
    const SgHbaseConfig *config;
    const char *gateway;
    SgBuffer *buffer;
    SgLiveness *liveness;
    SgWorker *worker;
    SgClient *client;
    gboolean logged;      /* that the catalog cannot be written */
    gboolean forgot_runs; /* the earlier ones of this gateway */
    gint64 times_due_ms;  /* reports before this boot time go without the times of devices */

    GMutex lock; /* guards the rest */
    GCond progress;
    GHashTable *devices;      /* Device, by id */
    SgCatalogGateway *report; /* the latest that is not being written, or NULL */
    gboolean table_is_ready;
    gboolean failing;   /* or too slow to be waited for */
    gboolean hurried;   /* the next round writes the times and the report */
    gint64 received_ms; /* when the latest report came */
    gint64 reported_ms; /* when the latest change of health did */
    guint reported_state;
    gint64 resumed_ms;
};

#define LOCK(catalog)                                                                              \
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&(catalog)->lock)

static void clear_description(Description *description)
{
    g_clear_pointer(&description->config, sg_device_config_unref);
    g_clear_pointer(&description->schema, sg_schema_unref);
}

static void device_free(gpointer data)
{
    Device *device = data;

    sg_device_times_clear(&device->times);
    clear_description(&device->description);
    g_free(device);
}

static Device *find_device(SgCatalogWriter *catalog, const char *id)
{
    Device *device = g_hash_table_lookup(catalog->devices, id);

    if (!device) {
        gsize id_bytes = strlen(id) + 1;

        device = g_malloc0(sizeof *device + id_bytes);
        memcpy(device->id, id, id_bytes);
        g_hash_table_insert(catalog->devices, device->id, device);
    }
    return device;
}

static void relist(Device *device)
{
    device->listed = FALSE;
    device->outdated = TRUE;
}

static gboolean needs_listing(const Device *device)
{
    return !device->listed && (device->writes || device->description.config);
}

/* Also forgets the devices that have gone. */
static GPtrArray *choose_devices(SgCatalogWriter *catalog, gboolean to_list)
{
    LOCK(catalog);
    GPtrArray *chosen = g_ptr_array_new();
    gboolean crowded =
        sg_is_crowded(g_hash_table_size(catalog->devices), catalog->liveness->n_devices);
    gint64 gone_ms = sg_clock_boot_ms() - (crowded ? SG_CROWD_IDLE_MS : GONE_MS);
    GHashTableIter iter;
    Device *device;

    g_hash_table_iter_init(&iter, catalog->devices);
    while (g_hash_table_iter_next(&iter, NULL, (gpointer *)&device)) {
        if (to_list ? needs_listing(device) : device->listed && device->times_changed)
            g_ptr_array_add(chosen, device);
        else if (!needs_listing(device) && !device->times_changed && device->used_ms < gone_ms)
            g_hash_table_iter_remove(&iter);
    }
    return chosen;
}

/* Brings @entry, which is what the catalog has, up to date. FALSE if it is not ours to write: a
 * gateway that loses a clash, or only has the device in its file, leaves the writer's entry alone.
 */
static gboolean update_entry(SgCatalogWriter *catalog, Device *device, SgCatalogDevice *entry)
{
    const Description *description = &device->description;
    gint64 now_ms = sg_clock_wall_ms();

    if (!device->writes && entry->gateway && !g_str_equal(entry->gateway, catalog->gateway))
        return FALSE;
    if (device->description.config) {
        sg_catalog_device_apply_config(entry, description->config, description->schema,
                                       now_ms - (sg_clock_boot_ms() - description->since_ms));
        sg_device_times_set_schema(&device->times, description->schema);
        g_clear_pointer(&entry->gateway, g_free);
    }
    if (!entry->gateway)
        entry->gateway = g_strdup(catalog->gateway);
    sg_device_times_import(&device->times, entry, now_ms + SG_MINUTE_MS);
    sg_device_times_export(&device->times, entry);
    return TRUE;
}

/* The devices of one call to the catalog. */
typedef struct {
    SgCatalogWriter *catalog;
    Device **devices;
} Group;

static gboolean list_device(void *data, guint index, SgCatalogDevice *entry)
{
    const Group *group = data;
    Device *device = group->devices[index];
    LOCK(group->catalog);

    device->is_ours = update_entry(group->catalog, device, entry);
    device->outdated = FALSE;
    return device->is_ours;
}

static gboolean list_devices(SgCatalogWriter *catalog, Device **devices, guint count,
                             GError **error)
{
    g_autofree const char **ids = g_new0(const char *, count + 1);

    for (guint i = 0; i < count; i++)
        ids[i] = devices[i]->id;
    if (!sg_catalog_update(catalog->client, catalog->config->table, ids, list_device,
                           &(Group){ catalog, devices }, error))
        return FALSE;
    LOCK(catalog);

    for (guint i = 0; i < count; i++) {
        devices[i]->listed = !devices[i]->outdated;
        if (devices[i]->listed && devices[i]->is_ours)
            clear_description(&devices[i]->description);
    }
    g_cond_broadcast(&catalog->progress);
    return TRUE;
}

static SgCatalogDevice *make_times(void *data, guint index)
{
    const Group *group = data;
    Device *device = group->devices[index];
    SgCatalogDevice *entry = sg_catalog_device_new(device->id);
    LOCK(group->catalog);

    sg_device_times_export(&device->times, entry);
    device->times_changed = FALSE;
    return entry;
}

static gboolean write_times(SgCatalogWriter *catalog, Device **devices, guint count,
                            const SgCatalogGateway *report, GError **error)
{
    if (sg_catalog_put_each(catalog->client, catalog->config->table, count, make_times,
                            &(Group){ catalog, devices }, SG_CATALOG_TIMES, report, error))
        return TRUE;
    LOCK(catalog);

    for (guint i = 0; i < count; i++)
        devices[i]->times_changed = TRUE;
    return FALSE;
}

static gboolean has_run(void *buffer, guint64 run_id)
{
    return sg_buffer_has_run(buffer, run_id);
}

/* The daemon has made the report up to some seconds ago, and a stop sends what it can. */
static void complete_report(SgCatalogWriter *catalog, SgCatalogGateway *report, gboolean stopped)
{
    SgBufferStatus status;

    sg_buffer_status(catalog->buffer, &status);
    report->backlog = (gint64)status.readings.queued;
    report->backlog_ms = status.waited_ms;
    report->run_id = sg_buffer_run_id(catalog->buffer);
    report->stopped = stopped;
}

/* Small groups keep the buffers of a call small beside the site's own memory. */
static guint group_size(const GPtrArray *devices, guint most)
{
    return CLAMP(devices->len / GROUPS, GROUP_LEAST, most);
}

static gboolean write_report(SgCatalogWriter *catalog, gboolean stopped, GError **error)
{
    if (!catalog->forgot_runs &&
        !sg_catalog_forget_runs(catalog->client, catalog->config->table, catalog->gateway, has_run,
                                catalog->buffer, error))
        return FALSE;
    catalog->forgot_runs = TRUE;
    gint64 now_ms = sg_clock_boot_ms();
    gboolean with_times = now_ms >= catalog->times_due_ms;
    g_autoptr(GPtrArray) devices = with_times ? choose_devices(catalog, FALSE) : g_ptr_array_new();
    guint size = group_size(devices, DEVICES_AT_ONCE);
    gboolean written = TRUE;

    g_mutex_lock(&catalog->lock);
    gboolean is_fresh = sg_clock_boot_ms() - catalog->received_ms < FRESH_MS;
    g_autoptr(SgCatalogGateway) report = is_fresh ? g_steal_pointer(&catalog->report) : NULL;

    g_mutex_unlock(&catalog->lock);
    if (report)
        complete_report(catalog, report, stopped);
    for (guint at = 0; written && (at == 0 || at < devices->len); at += size)
        written = write_times(catalog, devices->len ? (Device **)devices->pdata + at : NULL,
                              MIN(devices->len - at, size), at ? NULL : report, error);
    if (written && with_times)
        catalog->times_due_ms = now_ms + TIMES_LATE_MS - sg_liveness_period_ms(catalog->config);
    LOCK(catalog);

    /* It is kept for a retry, and for the last report. */
    if (!catalog->report)
        catalog->report = g_steal_pointer(&report);
    return written;
}

static gboolean write_all(SgCatalogWriter *catalog, gboolean with_report, GError **error)
{
    g_autoptr(GPtrArray) devices = choose_devices(catalog, TRUE);
    guint size = group_size(devices, LISTED_AT_ONCE);

    for (guint at = 0; at < devices->len; at += size)
        if (!list_devices(catalog, (Device **)devices->pdata + at, MIN(devices->len - at, size),
                          error))
            return FALSE;
    return !with_report || write_report(catalog, sg_worker_is_stopping(catalog->worker), error);
}

/* TRUE if the catalog was missing, and is there now. */
static gboolean create_catalog(SgCatalogWriter *catalog, GError **error)
{
    g_autofree char *name = sg_catalog_table_name(catalog->config->table);
    gboolean exists = TRUE;

    if ((*error)->code != SG_HBASE_ERROR_TABLE || !catalog->config->create_tables ||
        !sg_admin_exists(catalog->client, name, &exists, NULL) || exists)
        return FALSE;
    /* It may have been dropped together with the readings table. */
    if (!sg_admin_exists(catalog->client, catalog->config->table, &exists, NULL) || !exists)
        return FALSE;
    g_clear_error(error);
    return sg_catalog_create(catalog->client, catalog->config->table, error);
}

static gboolean run_round(SgCatalogWriter *catalog, gboolean with_report, gboolean table_is_ready)
{
    g_autoptr(GError) error = NULL;
    gboolean written = write_all(catalog, with_report, &error) ||
                       (table_is_ready && create_catalog(catalog, &error) &&
                        write_all(catalog, with_report, &error));
    /* That no server answers is for the thread that sends readings to say. */
    gboolean is_news = error && table_is_ready && error->code != SG_HBASE_ERROR_CONNECTION &&
                       error->code != SG_HBASE_ERROR_CANCELLED;

    sg_liveness_adapt_timeout(catalog->client, error);
    if (!written)
        sg_client_next_server(catalog->client);
    if (is_news && !catalog->logged)
        sg_log(SG_LOG_WARNING, NULL,
               "the catalog cannot be written, so \"fleet\", \"describe\" and \"latest\" may "
               "miss this gateway and its devices: %s",
               error->message);
    else if (written && catalog->logged)
        sg_log(SG_LOG_INFO, NULL, "the catalog is written again");
    catalog->logged = !written && (catalog->logged || is_news);
    LOCK(catalog);

    catalog->failing = error && error->code != SG_HBASE_ERROR_CANCELLED;
    g_cond_broadcast(&catalog->progress);
    return written;
}

static void run(void *data)
{
    SgCatalogWriter *catalog = data;
    gint64 period_ms = sg_liveness_period_ms(catalog->config);
    SgBackoff backoff = { SG_SECOND_MS, period_ms };
    gint64 due_ms = 0;

    for (gboolean last = FALSE; !last;) {
        gint64 now_ms = sg_clock_boot_ms();

        last = sg_worker_is_stopping(catalog->worker);
        g_mutex_lock(&catalog->lock);
        gboolean with_report = last || catalog->hurried || now_ms >= due_ms;
        gboolean table_is_ready = catalog->table_is_ready;

        if (last || catalog->hurried)
            catalog->times_due_ms = 0;
        catalog->hurried = FALSE;
        sg_worker_forget_interrupt(catalog->worker);
        g_mutex_unlock(&catalog->lock);
        if (!sg_liveness_is_up(catalog->liveness)) {
            due_ms = now_ms + period_ms;
        } else if (!run_round(catalog, with_report, table_is_ready && !last)) {
            due_ms = sg_clock_boot_ms() + sg_backoff_next_ms(&backoff);
        } else if (with_report) {
            sg_backoff_reset(&backoff);
            due_ms = now_ms + period_ms;
        }
        sg_client_disconnect(catalog->client);
        sg_worker_pause(catalog->worker, last ? 0 : due_ms);
    }
}

SgCatalogWriter *sg_catalog_writer_start(const SgHbaseConfig *config, const char *gateway,
                                         SgBuffer *buffer, SgLiveness *liveness,
                                         SgWatchdog *watchdog, GError **error)
{
    SgWorker *worker = sg_worker_new("catalog", config, watchdog, error);

    if (!worker)
        return NULL;
    SgCatalogWriter *catalog = g_new(SgCatalogWriter, 1);

    *catalog = (SgCatalogWriter){ config,
                                  gateway,
                                  buffer,
                                  liveness,
                                  worker,
                                  sg_worker_new_client(worker),
                                  .devices = g_hash_table_new_full(g_str_hash, g_str_equal, NULL,
                                                                   device_free) };
    g_mutex_init(&catalog->lock);
    g_cond_init(&catalog->progress);
    if (!sg_worker_start(worker, run, catalog, error))
        g_clear_pointer(&catalog, sg_catalog_writer_stop);
    return catalog;
}

void sg_catalog_writer_stop(SgCatalogWriter *catalog)
{
    if (!catalog)
        return;
    sg_worker_ask_to_stop(catalog->worker);
    sg_worker_join(catalog->worker,
                   sg_clock_boot_ms() + sg_liveness_quick_ms(catalog->liveness, STOP_WAIT_MS));
    sg_client_free(catalog->client);
    sg_worker_free(catalog->worker);
    g_hash_table_unref(catalog->devices);
    sg_catalog_gateway_free(catalog->report);
    g_cond_clear(&catalog->progress);
    g_mutex_clear(&catalog->lock);
    g_free(catalog);
}

void sg_catalog_writer_describe(SgCatalogWriter *catalog, SgDeviceConfig *config, SgSchema *schema,
                                gint64 since_ms)
{
    LOCK(catalog);
    Device *device = find_device(catalog, schema->device);

    device->used_ms = sg_clock_boot_ms();
    if (device->described_serial == schema->serial + 1)
        return;
    device->described_serial = schema->serial + 1;
    if (device->description.config == config)
        since_ms = device->description.since_ms;
    clear_description(&device->description);
    device->description =
        (Description){ sg_device_config_ref(config), sg_schema_ref(schema), since_ms };
    relist(device);
    if (!catalog->failing)
        sg_worker_wake(catalog->worker);
}

void sg_catalog_writer_report(SgCatalogWriter *catalog, SgCatalogGateway *gateway)
{
    LOCK(catalog);
    guint state =
        1 + gateway->health + 4 * (guint)gateway->n_down + 65537 * (guint)gateway->n_alarms;
    gint64 now_ms = sg_clock_boot_ms();

    sg_catalog_gateway_free(catalog->report);
    catalog->report = gateway;
    catalog->received_ms = now_ms;
    if (state == catalog->reported_state ||
        (catalog->reported_state && now_ms - catalog->reported_ms < CHANGE_GAP_MS))
        return;
    catalog->reported_state = state;
    catalog->reported_ms = now_ms;
    catalog->hurried = TRUE;
    sg_worker_wake(catalog->worker);
}

void sg_catalog_writer_review(SgCatalogWriter *catalog)
{
    LOCK(catalog);
    GHashTableIter iter;
    Device *device;

    g_hash_table_iter_init(&iter, catalog->devices);
    while (g_hash_table_iter_next(&iter, NULL, (gpointer *)&device)) {
        device->described_serial = 0;
        /* Its rows may have been purged, so the catalog knows better. */
        if (!device->times_changed) {
            sg_device_times_clear(&device->times);
            device->writes = FALSE;
            relist(device);
        }
    }
}

void sg_catalog_writer_resume(SgCatalogWriter *catalog, gboolean table_is_ready)
{
    LOCK(catalog);

    gint64 now_ms = sg_clock_boot_ms();
    /* While the readings table is at fault, this is called each second. */
    gboolean is_repeat =
        table_is_ready == catalog->table_is_ready && now_ms - catalog->resumed_ms < CHANGE_GAP_MS;

    catalog->resumed_ms = now_ms;
    if (is_repeat)
        return;
    catalog->table_is_ready = table_is_ready;
    catalog->hurried = TRUE;
    catalog->failing = FALSE;
    sg_worker_interrupt(catalog->worker);
}

void sg_catalog_writer_hurry(SgCatalogWriter *catalog)
{
    LOCK(catalog);

    catalog->hurried = TRUE;
    sg_worker_wake(catalog->worker);
}

static gboolean are_listed(SgCatalogWriter *catalog, const SgBatch *batch)
{
    gint64 now_ms = sg_clock_boot_ms();
    gboolean listed = TRUE;

    for (guint i = 0; i < batch->n_rows; i++) {
        if (batch->verdicts[i] != SG_VERDICT_RETRY)
            continue;
        Device *device = find_device(catalog, batch->rows[i].schema->device);

        /* The entry may be another gateway's, from before the device was moved here. */
        if (!device->writes) {
            if (!device->description.config)
                device->described_serial = 0;
            relist(device);
        }
        device->writes = TRUE;
        device->used_ms = now_ms;
        listed &= device->listed;
    }
    return listed;
}

void sg_catalog_writer_announce(SgCatalogWriter *catalog, const SgBatch *batch)
{
    LOCK(catalog);
    gint64 end_us = 0;

    while (!are_listed(catalog, batch) && !catalog->failing) {
        if (!end_us)
            end_us = g_get_monotonic_time() + ANNOUNCE_WAIT_MS * 1000;
        sg_worker_wake(catalog->worker);
        if (!g_cond_wait_until(&catalog->progress, &catalog->lock, end_us))
            catalog->failing = TRUE;
    }
}

gboolean sg_catalog_writer_may_repeat(SgCatalogWriter *catalog, const SgBatch *batch)
{
    LOCK(catalog);

    for (const SgReading *row = batch->rows; row < batch->rows + batch->n_rows; row++) {
        const Device *device =
            row->kind == SG_READING_TIMED ? find_device(catalog, row->schema->device) : NULL;

        if (device && (!device->times.last_ms || row->time_ms <= device->times.last_ms))
            return TRUE;
    }
    return FALSE;
}

void sg_catalog_writer_note_stored(SgCatalogWriter *catalog, const SgBatch *batch)
{
    LOCK(catalog);
    gboolean is_first = FALSE;

    for (guint i = 0; i < batch->n_rows; i++) {
        if (batch->verdicts[i] != SG_VERDICT_STORED)
            continue;
        Device *device = find_device(catalog, batch->rows[i].schema->device);

        is_first |= device->times.last_ms == 0;
        sg_device_times_add_row(&device->times, &batch->rows[i]);
        device->times_changed = TRUE;
    }
    if (is_first && !catalog->failing) {
        catalog->hurried = TRUE;
        sg_worker_wake(catalog->worker);
    }
}

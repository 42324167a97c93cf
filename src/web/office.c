#include "web/office.h"

#include "core/error.h"

#define DIRECTORY_KEEP_MS (3 * SG_SECOND_MS)
/* A directory is also kept for this many times as long as it took to read. */
#define DIRECTORY_KEEP_FACTOR 30
#define DIRECTORY_KEEP_MAX_MS SG_MINUTE_MS

struct SgOffice {
    const SgConfig *config;
    SgConnections *pool;

    GMutex reading; /* so that many viewers cause one read */
    GMutex lock;
    SgDirectory *directory;
    gint64 keep_until_ms;
};

SgOffice *sg_office_new(const SgConfig *config)
{
    SgOffice *office = g_new(SgOffice, 1);

    *office = (SgOffice){ config, sg_connections_new(&config->hbase) };
    g_mutex_init(&office->reading);
    g_mutex_init(&office->lock);
    return office;
}

void sg_office_free(SgOffice *office)
{
    if (!office)
        return;
    sg_connections_free(office->pool);
    sg_directory_unref(office->directory);
    g_mutex_clear(&office->reading);
    g_mutex_clear(&office->lock);
    g_free(office);
}

SgVisit sg_visit_begin(SgOffice *office, SgHttpExchange *exchange)
{
    return (SgVisit){ office, office->config, exchange, g_ptr_array_new_with_free_func(g_free) };
}

void sg_visit_end(SgVisit *visit, GError **error)
{
    if (visit->use)
        sg_connections_give_back(visit->use, error);
    sg_table_info_free(visit->table);
    g_ptr_array_unref(visit->notes);
}

SgClient *sg_visit_client(SgVisit *visit, GError **error)
{
    if (!visit->use)
        visit->use = sg_connections_take(visit->office->pool, visit->exchange->client_fd, error);
    return visit->use ? visit->use->client : NULL;
}

static void add_note(gpointer notes, const char *text)
{
    g_ptr_array_add(notes, sg_http_name_parameters(text));
}

gboolean sg_visit_history(SgVisit *visit, SgTableKind kind, SgHistory *history, GError **error)
{
    const SgHbaseConfig *hbase = &visit->config->hbase;

    if (kind == SG_STATE_TABLE && !hbase->state_table)
        return sg_http_fail(error, 404, "no states are kept, as [hbase] state_table is empty");
    SgClient *client = sg_visit_client(visit, error);

    if (client && !visit->table) {
        g_autoptr(SgTableInfo) table = sg_table_open(client, hbase, kind, NULL, error);

        if (table && sg_table_require_enabled(client, table, error))
            visit->table = g_steal_pointer(&table);
    }
    if (!visit->table)
        return FALSE;
    *history = (SgHistory){ .client = client,
                            .cancel_fd = visit->use->cancel_fd,
                            .config = visit->config,
                            .table = visit->table,
                            .note = add_note,
                            .data = visit->notes };
    return TRUE;
}

GPtrArray *sg_visit_gateways(SgVisit *visit, GError **error)
{
    const char *table = visit->config->hbase.table;
    SgClient *client = sg_visit_client(visit, error);
    SgCatalogState state;

    if (!client || !sg_catalog_state(client, table, &state, error))
        return NULL;
    return state == SG_CATALOG_MISSING
               ? g_ptr_array_new()
               : sg_catalog_gateways(client, table, sg_clock_wall_ms(), error);
}

static void clear_directory(gpointer data)
{
    SgDirectory *directory = data;

    g_clear_pointer(&directory->by_id, g_hash_table_unref);
    g_clear_pointer(&directory->devices, g_ptr_array_unref);
}

void sg_directory_unref(SgDirectory *directory)
{
    if (directory)
        g_atomic_rc_box_release_full(directory, clear_directory);
}

static SgDirectory *read_directory(SgClient *client, const char *table, GError **error)
{
    g_autoptr(SgDirectory) directory = g_atomic_rc_box_new0(SgDirectory);

    if (!sg_catalog_state(client, table, &directory->state, error))
        return NULL;
    directory->devices =
        directory->state == SG_CATALOG_MISSING
            ? sg_catalog_device_array_new()
            : sg_catalog_devices(client, table, NULL,
                                 SG_CATALOG_TAGS | SG_CATALOG_COLUMNS | SG_CATALOG_READ_ONLY,
                                 error);
    if (!directory->devices)
        return NULL;
    directory->by_id = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < directory->devices->len; i++) {
        SgCatalogDevice *device = directory->devices->pdata[i];

        g_hash_table_insert(directory->by_id, device->id, device);
    }
    return g_steal_pointer(&directory);
}

static SgDirectory *recent_directory(SgOffice *office)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&office->lock);

    if (sg_clock_boot_ms() >= office->keep_until_ms)
        g_clear_pointer(&office->directory, sg_directory_unref);
    return office->directory ? g_atomic_rc_box_acquire(office->directory) : NULL;
}

SgDirectory *sg_visit_directory(SgVisit *visit, GError **error)
{
    SgOffice *office = visit->office;
    SgDirectory *directory = recent_directory(office);

    if (directory || !sg_visit_client(visit, error))
        return directory;
    g_autoptr(GMutexLocker) reading = g_mutex_locker_new(&office->reading);
    gint64 start_ms = sg_clock_boot_ms();

    if ((directory = recent_directory(office)))
        return directory;
    if (!(directory = read_directory(visit->use->client, office->config->hbase.table, error)))
        return NULL;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&office->lock);
    gint64 now_ms = sg_clock_boot_ms();

    office->directory = g_atomic_rc_box_acquire(directory);
    office->keep_until_ms = now_ms + CLAMP((now_ms - start_ms) * DIRECTORY_KEEP_FACTOR,
                                           DIRECTORY_KEEP_MS, DIRECTORY_KEEP_MAX_MS);
    return directory;
}

const char *sg_directory_gap(const SgDirectory *directory)
{
    return directory->state == SG_CATALOG_COMPLETE
               ? NULL
               : "the table may hold devices that its catalog does not list, such as those that "
                 "saltgate 0.1.0 stored; run `saltgate summarize --adopt` once to list them";
}

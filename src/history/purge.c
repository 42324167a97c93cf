#include "history/purge.h"

#include "core/salt.h"
#include "history/cursor.h"

/* Each has a connection of its own, and takes the next range when it has swept its last. */
#define SWEEPS 4

typedef struct {
    SgPurge *purge;
    const SgHbaseConfig *config;
    const SgTableInfo *table;
    const char **ids; /* if there is a range for each of these, rather than for each bucket */
    guint n_ranges;

    GMutex lock; /* over the rest, and the results in the purge */
    guint taken, swept;
    GError *error;
} Shared;

typedef struct {
    Shared *shared;
    SgPurge *purge;
    const SgTableInfo *table;
    SgClient *client;
    GString *start, *stop; /* the range in hand */
    const char *only;      /* the one device that this range is for, or NULL */
    GString *device;
    GHashTable *seen;
    GArray *doomed; /* SgRow */
} Sweep;

static gboolean read_key(const SgTableInfo *table, const SgRow *row, gint64 *time_ms,
                         SgSlice *device)
{
    SgKeyParts parts;
    SgSlice time;

    if (table->kind == SG_STATE_TABLE)
        return sg_phoenix_key_split(row->key, &time, device) &&
               sg_phoenix_time_parse(&table->states, time, row->cells->timestamp_ms, time_ms);
    if (!sg_key_parse(table->keys.layout, row->key.data, row->key.bytes, &parts))
        return FALSE;
    *time_ms = parts.time_ms;
    *device = (SgSlice){ parts.device, parts.device_bytes };
    return TRUE;
}

static gboolean is_doomed(Sweep *sweep, const SgRow *row)
{
    const SgPurge *purge = sweep->purge;
    gint64 time_ms;
    SgSlice device;
    gpointer id;

    if (!row->n_cells || !read_key(sweep->table, row, &time_ms, &device) ||
        time_ms >= purge->before_ms)
        return FALSE;
    if (!purge->devices)
        return TRUE;
    g_string_append_len(g_string_truncate(sweep->device, 0), device.data, device.bytes);
    if (strlen(sweep->device->str) != device.bytes ||
        !g_hash_table_lookup_extended(purge->devices, sweep->device->str, &id, NULL) ||
        (sweep->only && id != sweep->only))
        return FALSE;
    g_hash_table_add(sweep->seen, id);
    return TRUE;
}

static gboolean delete_doomed(Sweep *sweep, GError **error)
{
    SgRetry retry = { 0 };
    GError *cause = NULL;

    while (!sg_client_delete(sweep->client, sweep->table->name, (SgRow *)sweep->doomed->data,
                             sweep->doomed->len, &cause)) {
        if (!sg_retry(&retry, sweep->client, sweep->table->name, g_steal_pointer(&cause), error))
            return FALSE;
    }
    return TRUE;
}

/* Hands in the page's results. FALSE once another sweep has failed. */
static gboolean report(Sweep *sweep)
{
    Shared *shared = sweep->shared;
    SgPurge *purge = sweep->purge;
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&shared->lock);
    GHashTableIter each;
    gpointer id;

    g_hash_table_iter_init(&each, sweep->seen);
    while (purge->seen && g_hash_table_iter_next(&each, &id, NULL))
        g_hash_table_add(purge->seen, id);
    g_hash_table_remove_all(sweep->seen);
    purge->rows += sweep->doomed->len;
    purge->progress(purge->progress_data, purge->rows, (double)shared->swept / shared->n_ranges);
    return !shared->error;
}

static gboolean sweep_range(Sweep *sweep, GError **error)
{
    SgPurge *purge = sweep->purge;
    const SgScan scan = {
        .start = { sweep->start->str, sweep->start->len },
        .stop = { sweep->stop->str, sweep->stop->len },
        .columns = { sweep->table->family },
        /* A delete needs the timestamp of every cell; a count needs only one. */
        .filter = purge->dry_run ? (SgSlice)SG_SLICE(SG_FILTER_KEYS_ONLY)
                                 : (SgSlice)SG_SLICE("KeyOnlyFilter()"),
        .skip_block_cache = TRUE,
    };
    g_autoptr(SgCursor) cursor = sg_cursor_new(sweep->client, sweep->table->name, &scan);

    while (!sg_cursor_done(cursor)) {
        g_autoptr(SgPage) page = sg_cursor_next(cursor, error);

        if (!page)
            return FALSE;
        g_array_set_size(sweep->doomed, 0);
        for (guint i = 0; i < page->n_rows; i++) {
            if (is_doomed(sweep, &page->rows[i]))
                g_array_append_val(sweep->doomed, page->rows[i]);
        }
        if (sweep->doomed->len && !purge->dry_run && !delete_doomed(sweep, error))
            return FALSE;
        if (!report(sweep))
            return FALSE;
    }
    return TRUE;
}

static void bound_keys(Sweep *sweep, guint bucket, const char *device)
{
    SgLayout layout = sweep->table->keys.layout;

    sg_key_append(g_string_truncate(sweep->start, 0), layout, bucket, device, 0);
    sg_key_append(g_string_truncate(sweep->stop, 0), layout, bucket, device,
                  MIN(sweep->purge->before_ms, SG_KEY_MAX_MS));
}

static gboolean bucket_is_wanted(const Sweep *sweep, guint bucket)
{
    GHashTableIter each;
    gpointer id;

    if (!sweep->purge->devices || sweep->table->kind == SG_STATE_TABLE)
        return TRUE;
    g_hash_table_iter_init(&each, sweep->purge->devices);
    while (g_hash_table_iter_next(&each, &id, NULL)) {
        if (sg_salt_bucket(id, sweep->table->keys.buckets) == bucket)
            return TRUE;
    }
    return FALSE;
}

static gboolean sweep_device(Sweep *sweep, const char *id, GError **error)
{
    sweep->only = id;
    bound_keys(sweep, sg_salt_bucket(id, sweep->table->keys.buckets), id);
    return sweep_range(sweep, error);
}

static gboolean sweep_bucket(Sweep *sweep, guint bucket, GError **error)
{
    const SgTableInfo *table = sweep->table;

    if (table->kind == SG_STATE_TABLE) {
        sg_phoenix_bounds(&table->states, bucket, 0, sweep->purge->before_ms, sweep->start,
                          sweep->stop);
    } else if (table->keys.layout == SG_LAYOUT_TIME_FIRST) {
        bound_keys(sweep, bucket, "");
    } else {
        g_string_printf(sweep->start, "%02u.", bucket);
        g_string_printf(sweep->stop, "%02u|", bucket);
    }
    return !bucket_is_wanted(sweep, bucket) || sweep_range(sweep, error);
}

static gpointer work(gpointer data)
{
    Shared *shared = data;
    g_autoptr(SgClient) client = sg_client_new(shared->config, -1);
    g_autoptr(GString) start = g_string_new(NULL);
    g_autoptr(GString) stop = g_string_new(NULL);
    g_autoptr(GString) device = g_string_new(NULL);
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    g_autoptr(GArray) doomed = g_array_new(FALSE, FALSE, sizeof(SgRow));
    Sweep sweep = { shared, shared->purge, shared->table, client, start,
                    stop,   NULL,          device,        seen,   doomed };

    g_mutex_lock(&shared->lock);
    while (!shared->error && shared->taken < shared->n_ranges) {
        g_autoptr(GError) failure = NULL;
        guint range = shared->taken++;

        g_mutex_unlock(&shared->lock);
        gboolean swept = shared->ids ? sweep_device(&sweep, shared->ids[range], &failure)
                                     : sweep_bucket(&sweep, range, &failure);
        g_mutex_lock(&shared->lock);
        shared->swept += swept;
        if (!shared->error)
            shared->error = g_steal_pointer(&failure);
    }
    g_mutex_unlock(&shared->lock);
    return NULL;
}

gboolean sg_purge_table(SgPurge *purge, const SgHbaseConfig *config, const SgTableInfo *table,
                        GError **error)
{
    Shared shared = { purge, config, table, .n_ranges = sg_table_buckets(table) };
    GThread *threads[SWEEPS];

    /* No key is older, and a scan that stopped at its own start would be an error. */
    if (purge->before_ms <= SG_KEY_MIN_MS)
        return TRUE;
    /* In a device-first table, each device's old rows are one range. */
    if (purge->devices && table->kind == SG_READINGS_TABLE &&
        table->keys.layout == SG_LAYOUT_DEVICE_FIRST)
        shared.ids =
            (const char **)g_hash_table_get_keys_as_array(purge->devices, &shared.n_ranges);
    g_mutex_init(&shared.lock);
    for (guint i = 0; i < SWEEPS; i++)
        threads[i] = g_thread_new("purge", work, &shared);
    for (guint i = 0; i < SWEEPS; i++)
        g_thread_join(threads[i]);
    g_mutex_clear(&shared.lock);
    g_free((gpointer)shared.ids);
    if (shared.error)
        g_propagate_error(error, shared.error);
    return !shared.error;
}

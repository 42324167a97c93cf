#include "history/purge.h"

#include "core/salt.h"
#include "history/cursor.h"

typedef struct {
    SgPurge *purge;
    SgClient *client;
    const SgTableInfo *table;
    GString *start, *stop; /* the range in hand */
    const char *only;      /* the one device that this range is for, or NULL */
    double fraction;
    GString *device;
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
    if (purge->seen)
        g_hash_table_add(purge->seen, id);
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
        purge->rows += sweep->doomed->len;
        purge->progress(purge->progress_data, purge->rows, sweep->fraction);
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

/* In a device-first table, each device's old rows are one range. */
static gboolean sweep_devices(Sweep *sweep, GError **error)
{
    GHashTable *devices = sweep->purge->devices;
    GHashTableIter each;

    g_hash_table_iter_init(&each, devices);
    while (g_hash_table_iter_next(&each, (gpointer *)&sweep->only, NULL)) {
        bound_keys(sweep, sg_salt_bucket(sweep->only, sweep->table->keys.buckets), sweep->only);
        if (!sweep_range(sweep, error))
            return FALSE;
        sweep->fraction += 1.0 / g_hash_table_size(devices);
    }
    return TRUE;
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

static gboolean sweep_buckets(Sweep *sweep, GError **error)
{
    const SgTableInfo *table = sweep->table;
    guint buckets = sg_table_buckets(table);

    for (guint bucket = 0; bucket < buckets; bucket++) {
        if (table->kind == SG_STATE_TABLE) {
            sg_phoenix_bounds(&table->states, bucket, 0, sweep->purge->before_ms, sweep->start,
                              sweep->stop);
        } else if (table->keys.layout == SG_LAYOUT_TIME_FIRST) {
            bound_keys(sweep, bucket, "");
        } else {
            g_string_printf(sweep->start, "%02u.", bucket);
            g_string_printf(sweep->stop, "%02u|", bucket);
        }
        sweep->fraction = (double)bucket / buckets;
        if (bucket_is_wanted(sweep, bucket) && !sweep_range(sweep, error))
            return FALSE;
    }
    return TRUE;
}

gboolean sg_purge_table(SgPurge *purge, SgClient *client, const SgTableInfo *table, GError **error)
{
    g_autoptr(GString) start = g_string_new(NULL);
    g_autoptr(GString) stop = g_string_new(NULL);
    g_autoptr(GString) device = g_string_new(NULL);
    g_autoptr(GArray) doomed = g_array_new(FALSE, FALSE, sizeof(SgRow));
    Sweep sweep = { purge, client, table, start, stop, .device = device, .doomed = doomed };

    /* No key is older, and a scan that stopped at its own start would be an error. */
    if (purge->before_ms <= SG_KEY_MIN_MS)
        return TRUE;
    if (purge->devices && table->kind == SG_READINGS_TABLE &&
        table->keys.layout == SG_LAYOUT_DEVICE_FIRST)
        return sweep_devices(&sweep, error);
    return sweep_buckets(&sweep, error);
}

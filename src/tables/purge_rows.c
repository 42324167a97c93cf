/* A worker reads a page of keys. The calling thread chooses the rows and marks their hours; then a
 * worker deletes them and reads the next page. */
#include "tables/purge_rows.h"

#include "core/salt.h"
#include "history/cursor.h"
#include "history/filter.h"
#include "tables/calls.h"
#include "tables/workers.h"

/* One range of keys. */
typedef struct {
    const SgTableInfo *table;
    const char *only; /* the one device that it is for, or NULL */
    SgCursor *cursor;
    SgPage *page;
    GArray *chosen; /* SgRow, of the page */
    guint n_deleted;
} KeyRange;

static void free_range(gpointer data)
{
    KeyRange *range = data;

    sg_cursor_free(range->cursor);
    sg_page_free(range->page);
    g_array_unref(range->chosen);
    g_free(range);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(KeyRange, free_range)

static gboolean delete_and_read_on(gpointer job, SgClient *client, GError **error)
{
    KeyRange *range = job;

    if (!sg_retry_delete(client, range->table, (SgRow *)range->chosen->data, range->chosen->len,
                         error))
        return FALSE;
    range->n_deleted = range->chosen->len;
    g_array_set_size(range->chosen, 0);
    g_clear_pointer(&range->page, sg_page_free);
    sg_cursor_set_client(range->cursor, client);
    return sg_cursor_done(range->cursor) || (range->page = sg_cursor_next(range->cursor, error));
}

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

/* Returns how many rows of the page are to go. */
static guint choose_rows(SgRowPurge *purge, KeyRange *range)
{
    g_autoptr(GString) id = g_string_new(NULL);
    guint n_rows = 0;

    for (const SgRow *row = range->page->rows; row < range->page->rows + range->page->n_rows;
         row++) {
        gint64 time_ms;
        SgSlice device;

        if (!row->n_cells || !read_key(range->table, row, &time_ms, &device) ||
            time_ms < purge->range.from_ms || time_ms >= purge->range.to_ms)
            continue;
        g_string_append_len(g_string_truncate(id, 0), device.data, (gssize)device.bytes);

        gboolean is_id = g_utf8_validate_len(id->str, id->len, NULL);
        guint64 *count =
            purge->devices && is_id ? g_hash_table_lookup(purge->devices, id->str) : NULL;

        if ((purge->devices && !count) || (range->only && !g_str_equal(id->str, range->only)))
            continue;
        if (count)
            ++*count;
        n_rows++;
        if (purge->count_only)
            continue;
        g_array_append_val(range->chosen, *row);
        if (is_id && range->table->kind == SG_READINGS_TABLE)
            sg_marks_touch(purge->marks, id->str, time_ms);
    }
    return n_rows;
}

static gboolean prepare_delete(SgRowPurge *purge, GError **error)
{
    if (purge->before_delete && !purge->before_delete(purge->command, purge->range, error))
        return FALSE;
    purge->before_delete = NULL;
    return sg_marks_open(purge->marks, purge->command->client, error);
}

/* A delete needs the timestamp of every cell; a count needs only one. */
static const char *key_filter(const SgRowPurge *purge)
{
    return purge->count_only ? SG_FILTER_KEYS_ONLY : "KeyOnlyFilter()";
}

/* The keys of @device, or else of @bucket. */
static KeyRange *range_new(const SgRowPurge *purge, const SgTableInfo *table, guint bucket,
                           const char *device)
{
    g_autoptr(GString) start = g_string_new(NULL);
    g_autoptr(GString) stop = g_string_new(NULL);
    SgLayout layout = table->keys.layout;
    /* A cursor can only be sliced from a time that a key can have. */
    SgTimeRange times = { MAX(purge->range.from_ms, SG_KEY_MIN_MS), purge->range.to_ms };

    if (table->kind == SG_STATE_TABLE) {
        sg_phoenix_bounds(&table->states, bucket, purge->range.from_ms, times.to_ms, start, stop);
    } else if (device || layout == SG_LAYOUT_TIME_FIRST) {
        sg_key_append(start, layout, bucket, device ? device : "", times.from_ms);
        sg_key_append(stop, layout, bucket, device ? device : "", MIN(times.to_ms, SG_KEY_MAX_MS));
    } else {
        SgBucketBounds bounds = sg_key_bucket_bounds(bucket);

        g_string_assign(start, bounds.start);
        g_string_assign(stop, bounds.stop);
    }

    const SgScan scan = {
        .start = { start->str, start->len },
        .stop = { stop->str, stop->len },
        .columns = { table->family },
        .filter = sg_slice_of(key_filter(purge)),
        .skip_block_cache = TRUE,
    };
    KeyRange *range = g_new(KeyRange, 1);

    *range = (KeyRange){ table, device, sg_cursor_new(NULL, table->name, &scan),
                         .chosen = g_array_new(FALSE, FALSE, sizeof(SgRow)) };
    return range;
}

/* Has the server pass over the rows of other devices. */
static void filter_by_ids(const SgRowPurge *purge, KeyRange *range, const GPtrArray *ids)
{
    g_autofree char *only = sg_filter_devices(SG_FILTER_TIME_FIRST, SG_FILTER_ONLY, ids);
    g_autofree char *filter = g_strconcat(only, " AND ", key_filter(purge), NULL);

    sg_cursor_set_filter(range->cursor, filter);
    sg_cursor_slice_by_time(range->cursor);
}

/* In a device-first table, each device's rows are one range. Otherwise each bucket is. */
static GPtrArray *list_ranges(const SgRowPurge *purge, const SgTableInfo *table)
{
    GPtrArray *ranges = g_ptr_array_new_with_free_func(free_range);
    gboolean by_id = purge->devices && table->kind == SG_READINGS_TABLE;
    g_autoptr(GList) ids = by_id ? g_hash_table_get_keys(purge->devices) : NULL;

    for (guint bucket = 0; bucket < sg_table_buckets(table); bucket++) {
        g_autoptr(GPtrArray) own = g_ptr_array_new();

        for (const GList *id = ids; id; id = id->next) {
            if (sg_salt_bucket(id->data, table->keys.buckets) != bucket)
                continue;
            if (table->keys.layout == SG_LAYOUT_DEVICE_FIRST)
                g_ptr_array_add(ranges, range_new(purge, table, bucket, id->data));
            else
                g_ptr_array_add(own, id->data);
        }
        if (!by_id || own->len > 0)
            g_ptr_array_add(ranges, range_new(purge, table, bucket, NULL));
        if (own->len > 0)
            filter_by_ids(purge, ranges->pdata[ranges->len - 1], own);
    }
    return ranges;
}

gboolean sg_purge_rows(SgRowPurge *purge, const SgTableInfo *table, guint64 *n_rows, GError **error)
{
    *n_rows = 0;
    /* No key is older, and a scan that stopped at its own start would be an error. */
    if (purge->range.to_ms <= SG_KEY_MIN_MS || purge->range.from_ms >= SG_KEY_MAX_MS)
        return TRUE;

    g_autoptr(GPtrArray) waiting = list_ranges(purge, table);
    g_autoptr(SgWorkers) workers =
        sg_workers_new(&purge->command->config->hbase, delete_and_read_on, free_range);

    for (guint n_ranges = waiting->len, n_done = 0; n_done < n_ranges;) {
        while (waiting->len > 0 && !sg_workers_full(workers))
            sg_workers_give(workers, g_ptr_array_steal_index(waiting, waiting->len - 1));

        g_autoptr(KeyRange) range = sg_workers_take(workers, error);

        if (!range)
            return FALSE;

        guint n_chosen = range->page ? choose_rows(purge, range) : 0;

        *n_rows += purge->count_only ? n_chosen : range->n_deleted;
        if (range->chosen->len > 0 && !prepare_delete(purge, error))
            return FALSE;
        if (range->page)
            sg_workers_give(workers, g_steal_pointer(&range));
        else
            n_done++;
        sg_report_progress(purge->command->reporter, purge->count_only ? "counting" : "deleting",
                           *n_rows, (double)n_done / n_ranges);
    }
    return TRUE;
}

/* A scan serves one device, and costs as much as about ten gets. So a few days are asked for by
 * their keys, with many devices in one request. A scan reads more, and skips empty stretches. */
#include "history/day_rows.h"

#include "summary/store.h"

#define SCAN_DAYS_MAX 400
#define GET_DAYS_MAX 10
#define GET_KEYS_MAX 100

/* One request for days by their keys. It is counted, as its devices share the page. */
typedef struct {
    SgPoolTask task;
    const SgDayRows *days;
    GStringChunk *text;
    SgSlice keys[GET_KEYS_MAX];
    guint n_keys;
    SgPage *page;
} Get;

typedef struct {
    const char *id;
    gint64 next_ms, end_ms; /* the days that have not been fetched */
    gboolean in_gap;        /* the last day that was fetched has no summary */

    /* The rows are in the page of the get if there is one, or else in that of the scan. */
    Get *get;
    SgFetch scan;
    guint row, end_row; /* those that have not been passed */
    gboolean is_fetching;
} Device;

struct SgDayRows {
    const SgQuery *query;
    const char *table;
    const SgColumns *columns;
    guint page_days;
    GString *key, *stop;
    guint n_devices;
    Device devices[];
};

static void get_clear(gpointer data)
{
    Get *get = data;

    g_string_chunk_free(get->text);
    sg_page_free(get->page);
}

static void get_unref(Get *get)
{
    g_rc_box_release_full(get, get_clear);
}

static void drop_rows(Device *device)
{
    g_clear_pointer(&device->get, get_unref);
    g_clear_pointer(&device->scan.page, sg_page_free);
    device->row = device->end_row = 0;
}

SgDayRows *sg_day_rows_new(const SgQuery *query, const char *table, const SgColumns *columns,
                           const GArray *ranges, gint64 end_ms, guint most_rows)
{
    SgDayRows *days = g_malloc(sizeof *days + ranges->len * sizeof(Device));

    *days = (SgDayRows){ query,
                         table,
                         columns,
                         CLAMP(most_rows / ranges->len, 2, SCAN_DAYS_MAX),
                         g_string_new(NULL),
                         g_string_new(NULL),
                         ranges->len };
    for (guint i = 0; i < ranges->len; i++) {
        const SgDeviceRange *wanted = &g_array_index(ranges, SgDeviceRange, i);

        days->devices[i] =
            (Device){ wanted->device->text, sg_clock_align(wanted->range.from_ms, SG_DAY_MS),
                      sg_clock_align(MIN(wanted->range.to_ms, end_ms) + SG_DAY_MS - 1, SG_DAY_MS) };
    }
    return days;
}

void sg_day_rows_free(SgDayRows *days)
{
    if (!days)
        return;
    for (Device *device = days->devices; device < days->devices + days->n_devices; device++) {
        drop_rows(device);
        sg_cursor_free(device->scan.cursor);
    }
    g_string_free(days->key, TRUE);
    g_string_free(days->stop, TRUE);
    g_free(days);
}

static SgSlice key_of(const SgDayRows *days, const Device *device, gint64 day_ms, GString *key)
{
    return sg_summary_key(key, days->query->table->keys.buckets, device->id, SG_ROW_DAY, day_ms);
}

static void start_scan(SgDayRows *days, Device *device)
{
    SgScan scan = { key_of(days, device, device->next_ms, days->key),
                    key_of(days, device, device->end_ms, days->stop), *days->columns,
                    .rows = days->page_days };

    if (device->scan.cursor)
        sg_cursor_seek(device->scan.cursor, scan.start);
    else
        device->scan = sg_fetch_init(sg_cursor_new(NULL, days->table, &scan));
    sg_pool_start(days->query->pool, &device->scan.task);
}

static gboolean run_get(SgPoolTask *task, SgClient *client, GError **error)
{
    Get *get = (Get *)task;

    get->page = sg_get_with_retries(client, get->days->table, get->days->columns, get->keys,
                                    get->n_keys, error);
    return get->page != NULL;
}

/* Adds @n_days of @device to the get *@open, which is started first if they do not fit. */
static void add_to_get(SgDayRows *days, Get **open, Device *device, guint n_days)
{
    if (*open && (*open)->n_keys + n_days > GET_KEYS_MAX)
        sg_pool_start(days->query->pool, &g_steal_pointer(open)->task);

    Get *get = device->get = *open = *open ? g_rc_box_acquire(*open) : g_rc_box_new0(Get);

    if (get->n_keys == 0)
        *get = (Get){ { run_get }, days, g_string_chunk_new(1024) };
    device->row = get->n_keys;
    for (guint i = 0; i < n_days; i++, device->next_ms += SG_DAY_MS) {
        SgSlice key = key_of(days, device, device->next_ms, days->key);

        key.data = g_string_chunk_insert_len(get->text, key.data, (gssize)key.bytes);
        get->keys[get->n_keys++] = key;
    }
    device->end_row = get->n_keys;
}

static gint64 day_of_row(const Device *device, guint row)
{
    SgSummaryKey key;

    if (device->get)
        return device->next_ms - (device->end_row - row) * SG_DAY_MS;
    return sg_summary_key_parse(device->scan.page->rows[row].key, &key) ? key.time_ms : 0;
}

static void end_fetch(Device *device)
{
    device->is_fetching = FALSE;
    device->in_gap = device->get && device->get->page->rows[device->end_row - 1].n_cells == 0;
    if (device->get)
        return;
    device->end_row = device->scan.page->n_rows;
    device->next_ms =
        sg_cursor_done(device->scan.cursor)
            ? device->end_ms
            : MAX(day_of_row(device, device->end_row - 1), device->next_ms) + SG_DAY_MS;
    if (device->end_row == 0)
        drop_rows(device);
    if (device->next_ms >= device->end_ms)
        g_clear_pointer(&device->scan.cursor, sg_cursor_free);
}

gboolean sg_day_rows_fetch(SgDayRows *days, GError **error)
{
    Device *end = days->devices + days->n_devices;
    Get *open = NULL;

    for (Device *device = days->devices; device < end; device++) {
        gint64 left = (device->end_ms - device->next_ms) / SG_DAY_MS;

        if (device->row < device->end_row)
            continue;
        drop_rows(device);
        device->is_fetching = left > 0;
        if (left > GET_DAYS_MAX && (days->page_days > GET_DAYS_MAX || device->in_gap))
            start_scan(days, device);
        else if (left > 0)
            add_to_get(days, &open, device, (guint)MIN(left, days->page_days));
    }
    if (open)
        sg_pool_start(days->query->pool, &open->task);
    if (!sg_pool_finish(days->query->pool, error))
        return FALSE;
    for (Device *device = days->devices; device < end; device++) {
        if (device->is_fetching)
            end_fetch(device);
    }
    return TRUE;
}

gint64 sg_day_rows_at(const SgDayRows *days, guint device, guint index, const SgRow **row)
{
    const Device *own = &days->devices[device];

    index += own->row;
    if (index >= own->end_row)
        return G_MAXINT64;
    if (row)
        *row = &(own->get ? own->get->page : own->scan.page)->rows[index];
    return day_of_row(own, index);
}

void sg_day_rows_pass(SgDayRows *days, guint device, guint n_rows)
{
    days->devices[device].row += n_rows;
}

gint64 sg_day_rows_reached_ms(const SgDayRows *days, guint device)
{
    const Device *own = &days->devices[device];

    return own->next_ms < own->end_ms ? own->next_ms : G_MAXINT64;
}

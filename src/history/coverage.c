#include "history/coverage.h"

#include "catalog/claims_table.h"
#include "core/salt.h"
#include "history/device_rows.h"
#include "summary/store.h"

/* With more devices, a scan takes in the marks of a whole group of neighbours. */
#define OWN_SCANS_MAX 500
#define GROUP_DEVICES 100

typedef struct {
    const char *id;
    guint bucket;
    gboolean is_read;         /* all its marks have been seen */
    GHashTable *stale;        /* from the number of a day to a bit for each hour */
    gint64 adopted_ms;        /* every row before this was marked */
    gint64 adoption_ms;       /* when that was recorded, by HBase's clock */
    gint64 unmarked_until_ms; /* a 0.1.0 gateway may have changed any hour before this */
} Device;

struct SgCoverage {
    char *name;
    gint64 oldest_ms;
    gint64 summaries_end_ms;
    guint n_devices;
    Device devices[];
};

static gboolean read_marks_column(const SgQuery *query, SgSlice column, SgDeviceRowFunc visit,
                                  gpointer data, gboolean *readable, GError **error)
{
    g_autofree char *table = sg_summary_table_name(query->table->name, SG_MARKS_TABLE);
    SgDeviceRows rows = {
        table, SG_DEVICE_ROW_PREFIX, { SG_SUMMARY_FAMILY, &column, 1 }, visit, data
    };
    gboolean done = sg_device_rows_read(query, &rows, error);

    *readable = rows.readable;
    return done;
}

static void set_end(gpointer data, SgName *device, const SgRow *row)
{
    device->end_ms = MAX(row->cells->timestamp_ms, 0);
}

static void forget_end(gpointer data, SgName *device, const SgRow *row)
{
    device->end_ms = 0;
}

gboolean sg_coverage_find_ends(const SgQuery *query, GError **error)
{
    gboolean readable;

    if (!read_marks_column(query, (SgSlice)SG_SLICE(SG_DEVICE_END_COLUMN), set_end, NULL, &readable,
                           error))
        return FALSE;
    for (guint i = 0; readable && i < sg_names_count(query->devices); i++) {
        SgName *device = sg_names_get(query->devices, i);

        if (device->never_read && !device->end_ms)
            device->end_ms = SG_KEY_MIN_MS;
    }
    return sg_old_claims_read(query, forget_end, NULL, error);
}

static void set_adopted(gpointer data, SgName *name, const SgRow *row)
{
    Device *device = &((SgCoverage *)data)->devices[name->index];
    g_autofree char *text = g_strndup(row->cells->value.data, row->cells->value.bytes);

    g_ascii_string_to_signed(text, 10, 0, SG_KEY_MAX_MS, &device->adopted_ms, NULL);
    device->adoption_ms = row->cells->timestamp_ms;
}

static void set_unmarked(gpointer data, SgName *name, const SgRow *row)
{
    Device *device = &((SgCoverage *)data)->devices[name->index];

    if (sg_old_claim_ms(row) > device->adoption_ms) {
        device->unmarked_until_ms = sg_old_claim_ms(row) + SG_CLAIM_LEASE_MS;
        device->adopted_ms = 0;
    }
}

static guint32 hours_of_day(const Device *device, gint64 time_ms)
{
    return GPOINTER_TO_UINT(
        g_hash_table_lookup(device->stale, GINT_TO_POINTER(time_ms / SG_DAY_MS)));
}

/* FALSE if it was stale already. */
static gboolean set_stale(Device *device, gint64 time_ms)
{
    guint32 hours = hours_of_day(device, time_ms), bit = 1U << (time_ms % SG_DAY_MS / SG_HOUR_MS);

    g_hash_table_insert(device->stale, GINT_TO_POINTER(time_ms / SG_DAY_MS),
                        GUINT_TO_POINTER(hours | bit));
    return !(hours & bit);
}

/* Reads the marks of devices that are neighbours in the order of the keys. */
typedef struct {
    SgPoolTask task;
    const SgQuery *query;
    SgCoverage *coverage;
    SgTimeRange range;
    Device **devices;
    guint n_devices;
} MarkScan;

static int compare_keys(gconstpointer first, gconstpointer second)
{
    const Device *a = *(Device *const *)first, *b = *(Device *const *)second;

    return a->bucket != b->bucket ? (int)a->bucket - (int)b->bucket : strcmp(a->id, b->id);
}

/* Returns the last wanted device that has a mark in @page, or NULL. */
static Device *add_marks(const MarkScan *scan, const SgPage *page)
{
    Device *device = NULL;
    SgStoredMark mark;

    for (guint i = 0; i < page->n_rows; i++) {
        const SgName *name = sg_mark_parse(&page->rows[i], &mark)
                                 ? sg_names_find(scan->query->devices, mark.device)
                                 : NULL;

        /* A key in the wrong bucket may name a device that another thread has. */
        if (!name || g_ascii_strtoull(page->rows[i].key.data, NULL, 10) !=
                         scan->coverage->devices[name->index].bucket)
            continue;
        device = &scan->coverage->devices[name->index];
        for (gint64 ms = mark.hours.from_ms; ms < mark.hours.to_ms; ms += SG_HOUR_MS)
            set_stale(device, ms);
    }
    return device;
}

/* A group gets one page only, as its keys take in marks of all times and of other devices. */
static gboolean read_marks(SgPoolTask *task, SgClient *client, GError **error)
{
    const MarkScan *scan = (MarkScan *)task;
    guint buckets = scan->query->table->keys.buckets;
    g_autoptr(GString) start = g_string_new(NULL);
    g_autoptr(GString) stop = g_string_new(NULL);
    const SgScan keys = { sg_summary_key(start, buckets, scan->devices[0]->id, SG_ROW_MARK,
                                         scan->range.from_ms - SG_MARK_SPAN_MAX_MS),
                          sg_summary_key(stop, buckets, scan->devices[scan->n_devices - 1]->id,
                                         SG_ROW_MARK, scan->range.to_ms + SG_HOUR_MS),
                          { SG_SUMMARY_FAMILY } };
    g_autoptr(SgCursor) cursor = sg_cursor_new(client, scan->coverage->name, &keys);
    Device *last;

    do {
        sg_cursor_fix_rows(cursor, SG_PAGE_ROWS);
        g_autoptr(SgPage) page = sg_cursor_next(cursor, error);

        if (!page)
            return FALSE;
        last = add_marks(scan, page);
    } while (scan->n_devices == 1 && !sg_cursor_done(cursor));
    for (Device **device = scan->devices; device < scan->devices + scan->n_devices; device++)
        (*device)->is_read = sg_cursor_done(cursor) || (last && compare_keys(device, &last) < 0);
    return TRUE;
}

/* For the devices that are not yet read, in groups of @size. */
static gboolean scan_marks(const SgQuery *query, SgCoverage *coverage, SgTimeRange range,
                           guint size, GError **error)
{
    g_autoptr(GPtrArray) devices = g_ptr_array_new();
    g_autoptr(GArray) scans = g_array_new(FALSE, FALSE, sizeof(MarkScan));

    for (guint i = 0; i < coverage->n_devices; i++) {
        if (!coverage->devices[i].is_read)
            g_ptr_array_add(devices, &coverage->devices[i]);
    }
    g_ptr_array_sort(devices, compare_keys);
    for (guint i = 0; i < devices->len; i += size) {
        MarkScan scan = { { read_marks },
                          query,
                          coverage,
                          range,
                          (Device **)devices->pdata + i,
                          MIN(size, devices->len - i) };

        g_array_append_val(scans, scan);
    }
    return sg_pool_run(query->pool, scans->data, sizeof(MarkScan), scans->len, error);
}

/* Only for a range that reaches into what this machine takes for the future: its clock may be slow.
 * Call it after the marks are read, so that it covers the summary of each that was deleted. */
static gboolean find_summaries_end(const SgQuery *query, SgCoverage *coverage, SgTimeRange range,
                                   GError **error)
{
    coverage->summaries_end_ms = sg_clock_wall_ms() + SG_HOUR_MS;
    if (range.to_ms <= coverage->summaries_end_ms)
        return TRUE;
    g_autoptr(SgPage) page =
        sg_get_with_retries(query->client, coverage->name, &(SgColumns){ SG_SUMMARY_FAMILY },
                            &(SgSlice)SG_SLICE(SG_CLOCK_ROW), 1, error);

    if (page && page->rows->n_cells > 0)
        coverage->summaries_end_ms =
            MAX(coverage->summaries_end_ms, page->rows->cells->timestamp_ms);
    return page != NULL;
}

static SgCoverage *coverage_new(const SgQuery *query)
{
    guint n_devices = sg_names_count(query->devices);
    SgCoverage *coverage = g_malloc0(sizeof(SgCoverage) + n_devices * sizeof(Device));

    coverage->name = sg_summary_table_name(query->table->name, SG_MARKS_TABLE);
    coverage->oldest_ms = sg_table_oldest_ms(query->table, sg_clock_wall_ms());
    coverage->n_devices = n_devices;
    for (guint i = 0; i < n_devices; i++) {
        const char *id = sg_names_get(query->devices, i)->text;

        coverage->devices[i] = (Device){ id, sg_salt_bucket(id, query->table->keys.buckets),
                                         .stale = g_hash_table_new(NULL, NULL) };
    }
    return coverage;
}

gboolean sg_coverage_read(const SgQuery *query, SgTimeRange range, SgCoverage **coverage,
                          GError **error)
{
    g_autofree char *summaries = sg_summary_table_name(query->table->name, SG_SUMMARIES_TABLE);
    g_autoptr(SgCoverage) read = coverage_new(query);
    g_autoptr(SgPage) probe = NULL;
    gboolean readable = FALSE;

    *coverage = NULL;
    if (!sg_get_if_readable(query->client, summaries, &(SgColumns){ SG_SUMMARY_FAMILY },
                            &(SgSlice)SG_SLICE(SG_DEVICE_ROW_PREFIX), 1, &probe, error) ||
        (probe && !read_marks_column(query, (SgSlice)SG_SLICE(SG_DEVICE_ADOPTED_COLUMN),
                                     set_adopted, read, &readable, error)))
        return FALSE;
    if (!readable)
        return TRUE;
    if (!sg_old_claims_read(query, set_unmarked, read, error) ||
        (read->n_devices > OWN_SCANS_MAX &&
         !scan_marks(query, read, range, GROUP_DEVICES, error)) ||
        !scan_marks(query, read, range, 1, error) || !find_summaries_end(query, read, range, error))
        return FALSE;
    *coverage = g_steal_pointer(&read);
    return TRUE;
}

void sg_coverage_free(SgCoverage *coverage)
{
    if (!coverage)
        return;
    for (guint i = 0; i < coverage->n_devices; i++)
        g_hash_table_unref(coverage->devices[i].stale);
    g_free(coverage->name);
    g_free(coverage);
}

gint64 sg_coverage_summaries_end_ms(const SgCoverage *coverage)
{
    return coverage->summaries_end_ms;
}

gboolean sg_coverage_prefer_rows(SgCoverage *coverage, const SgName *device, gint64 time_ms)
{
    return sg_clock_align(time_ms, SG_HOUR_MS) >= coverage->oldest_ms &&
           set_stale(&coverage->devices[device->index], time_ms);
}

guint32 sg_coverage_stale_hours(const SgCoverage *coverage, const SgName *device, gint64 day_ms)
{
    /* Once the rows of an hour are gone, its summary is all that there is. */
    gint64 expired = CLAMP((coverage->oldest_ms - day_ms) / SG_HOUR_MS, 0, 24);

    const Device *state = &coverage->devices[device->index];
    gint64 unmarked =
        CLAMP((state->unmarked_until_ms - day_ms + SG_HOUR_MS - 1) / SG_HOUR_MS, 0, 24);

    return (hours_of_day(state, day_ms) | ((1U << unmarked) - 1)) >> expired << expired;
}

static void add_range(const SgName *device, SgTimeRange range, GArray *ranges, guint *last)
{
    SgDeviceRange *before =
        *last < ranges->len ? &g_array_index(ranges, SgDeviceRange, *last) : NULL;

    if (range.from_ms >= range.to_ms)
        return;
    if (before && before->range.to_ms == range.from_ms) {
        before->range.to_ms = range.to_ms;
    } else {
        *last = ranges->len;
        g_array_append_vals(ranges, &(SgDeviceRange){ device, range }, 1);
    }
}

void sg_coverage_add_rows_needed(const SgCoverage *coverage, const SgName *name, SgTimeRange range,
                                 gboolean has_rows, GArray *ranges, guint *last)
{
    const Device *device = &coverage->devices[name->index];
    gint64 at_ms = MAX(range.from_ms, coverage->oldest_ms);

    /* Before the adoption, an hour with rows has a summary or a mark. */
    while (!has_rows && at_ms < MIN(range.to_ms, device->adopted_ms)) {
        guint32 stale = hours_of_day(device, at_ms);
        gint64 step_ms = stale ? SG_HOUR_MS : SG_DAY_MS;
        gint64 end_ms =
            MIN(MIN(sg_clock_align(at_ms, step_ms) + step_ms, range.to_ms), device->adopted_ms);

        if (stale & 1U << (at_ms % SG_DAY_MS / SG_HOUR_MS))
            add_range(name, (SgTimeRange){ at_ms, end_ms }, ranges, last);
        at_ms = end_ms;
    }
    add_range(name, (SgTimeRange){ at_ms, range.to_ms }, ranges, last);
}

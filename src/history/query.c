#include "history/reader.h"

#include "core/error.h"
#include "core/salt.h"
#include "history/filter.h"

/* @tag is the device of a device-first cursor, whose range may hold keys of look-alike ids. */
static gboolean decode(gpointer data, gconstpointer tag, const SgRow *row, GString *out,
                       GError **error)
{
    SgQueryReader *reader = data;
    gint64 time_ms;
    const SgName *device = sg_reader_identify(reader, row, &time_ms);

    if (device && tag && device->index >= reader->listed_devices)
        return sg_fail(error, SG_ERROR_FAILED,
                       "the output is incomplete: the keys of device \"%s\" are hidden among "
                       "those of \"%s\"; leave out --quick, or name the devices",
                       device->text, ((const SgName *)tag)->text);
    if (device && (!tag || tag == device))
        sg_reader_pack(reader, row, device, time_ms, out);
    return TRUE;
}

static void add_bucket_cursors(SgQueryReader *reader, SgMerge *merge)
{
    g_autoptr(GPtrArray) buckets = sg_reader_ids_by_bucket(reader);
    gboolean all = !sg_names_closed(reader->query->devices);

    for (guint bucket = 0; bucket < buckets->len; bucket++) {
        const GPtrArray *ids = buckets->pdata[bucket];

        if (!all && ids->len == 0)
            continue;
        g_autofree char *filter =
            all ? NULL : sg_filter_devices(SG_FILTER_TIME_FIRST, SG_FILTER_ONLY, ids);
        SgCursor *cursor = sg_reader_cursor(reader, bucket, NULL, reader->range);
        sg_cursor_set_filter(cursor, filter);
        sg_merge_add(merge, cursor, NULL);
    }
}

static void add_device_cursors(SgQueryReader *reader, SgMerge *merge)
{
    const SgQuery *query = reader->query;

    for (guint i = 0; i < sg_names_count(query->devices); i++) {
        const SgName *device = sg_names_get(query->devices, i);
        guint bucket = sg_salt_bucket(device->text, query->table->keys.buckets);

        sg_merge_add(merge, sg_reader_cursor(reader, bucket, device->text, reader->range), device);
    }
}

static gboolean is_device_first(const SgQuery *query)
{
    return query->table->keys.layout == SG_LAYOUT_DEVICE_FIRST;
}

static gboolean list_devices(SgQueryReader *reader, GError **error)
{
    return !is_device_first(reader->query) || sg_names_closed(reader->query->devices) ||
           sg_reader_list_devices(reader, (SgVisitor){ 0 }, error);
}

gboolean sg_query_range(const SgQuery *query, SgTimeRange range, SgRecordSink sink, GError **error)
{
    g_auto(SgQueryReader) reader = sg_reader_init(query, range);
    g_autoptr(SgMerge) merge =
        sg_merge_new(query->pool, (SgMergeSource){ decode, sg_reader_report, &reader });

    if (reader.range.from_ms >= reader.range.to_ms)
        return TRUE;
    if (!list_devices(&reader, error))
        return FALSE;
    reader.listed_devices = sg_names_count(query->devices);
    if (is_device_first(query))
        add_device_cursors(&reader, merge);
    else
        add_bucket_cursors(&reader, merge);
    return sg_merge_run(merge, sink, error);
}

/* Ranges that do not overlap those of other batches are read together, once they are so many. With
 * more cursors at once, each would get less memory for its pages. */
#define BATCH_RANGES 8

/* Passes on the records that lie in a range of their device. */
typedef struct {
    const SgNames *devices;
    const SgDeviceRange *next, *end; /* the ranges that have not begun */
    gint64 *until_ms;                /* by device */
    SgRecordSink sink;
} RangeFilter;

static gboolean add_if_in_range(gpointer data, const SgRecord *record, GError **error)
{
    RangeFilter *filter = data;

    for (; filter->next < filter->end && filter->next->range.from_ms <= record->time_ms;
         filter->next++)
        filter->until_ms[filter->next->device->index] = filter->next->range.to_ms;
    return record->time_ms >=
               filter->until_ms[sg_names_find(filter->devices, record->device)->index] ||
           filter->sink.add(filter->sink.data, record, error);
}

/* Under time-first keys, one cursor reads the ranges of a bucket that overlap. */
typedef struct {
    SgTimeRange range;
    GPtrArray *ids; /* NULL before the first range */
} Overlap;

static void end_overlap(SgQueryReader *reader, SgMerge *merge, guint bucket, Overlap *overlap)
{
    g_autoptr(GPtrArray) ids = g_steal_pointer(&overlap->ids);

    if (!ids)
        return;
    g_autofree char *filter = sg_filter_devices(SG_FILTER_TIME_FIRST, SG_FILTER_ONLY, ids);
    SgCursor *cursor = sg_reader_cursor(reader, bucket, NULL, overlap->range);
    sg_cursor_set_filter(cursor, filter);
    sg_merge_add(merge, cursor, NULL);
}

static void add_range_cursors(SgQueryReader *reader, SgMerge *merge, const SgDeviceRange *first,
                              const SgDeviceRange *end)
{
    guint buckets = reader->query->table->keys.buckets;
    g_autofree Overlap *overlaps = g_new0(Overlap, buckets);

    for (const SgDeviceRange *at = first; at < end; at++) {
        SgTimeRange range = { MAX(at->range.from_ms, reader->range.from_ms),
                              MIN(at->range.to_ms, reader->range.to_ms) };
        guint bucket = sg_salt_bucket(at->device->text, buckets);
        Overlap *overlap = &overlaps[bucket];

        if (range.from_ms >= range.to_ms)
            continue;
        if (is_device_first(reader->query)) {
            sg_merge_add(merge, sg_reader_cursor(reader, bucket, at->device->text, range),
                         at->device);
            continue;
        }
        if (range.from_ms > overlap->range.to_ms)
            end_overlap(reader, merge, bucket, overlap);
        if (!overlap->ids)
            *overlap = (Overlap){ range, g_ptr_array_new() };
        overlap->range.to_ms = MAX(overlap->range.to_ms, range.to_ms);
        g_ptr_array_add(overlap->ids, at->device->text);
    }
    for (guint bucket = 0; bucket < buckets; bucket++)
        end_overlap(reader, merge, bucket, &overlaps[bucket]);
}

static int compare_ranges(gconstpointer a, gconstpointer b)
{
    gint64 a_ms = ((const SgDeviceRange *)a)->range.from_ms;
    gint64 b_ms = ((const SgDeviceRange *)b)->range.from_ms;

    return (a_ms > b_ms) - (a_ms < b_ms);
}

gboolean sg_query_ranges(const SgQuery *query, GArray *ranges, SgRecordSink sink, GError **error)
{
    if (ranges->len == 0)
        return TRUE;
    g_array_sort(ranges, compare_ranges);

    const SgDeviceRange *first = (SgDeviceRange *)ranges->data, *end = first + ranges->len;
    g_autofree gint64 *until_ms = g_new0(gint64, sg_names_count(query->devices));
    RangeFilter filter = { query->devices, first, end, until_ms, sink };
    SgTimeRange whole = first->range;

    for (const SgDeviceRange *at = first; at < end; at++)
        whole.to_ms = MAX(whole.to_ms, at->range.to_ms);

    g_auto(SgQueryReader) reader = sg_reader_init(query, whole);
    reader.listed_devices = sg_names_count(query->devices);
    for (const SgDeviceRange *at = first; first < end; first = at) {
        g_autoptr(SgMerge) merge =
            sg_merge_new(query->pool, (SgMergeSource){ decode, sg_reader_report, &reader });

        for (gint64 to_ms = 0; at < end && (at - first < BATCH_RANGES || at->range.from_ms < to_ms);
             at++)
            to_ms = MAX(to_ms, at->range.to_ms);
        add_range_cursors(&reader, merge, first, at);
        if (!sg_merge_run(merge, (SgRecordSink){ add_if_in_range, &filter }, error))
            return FALSE;
    }
    return TRUE;
}

static GPtrArray *keys_new(void)
{
    return g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
}

static void add_key(const SgQueryReader *reader, GPtrArray *keys, const char *id, gint64 time_ms)
{
    const SgKeyFormat *format = &reader->query->table->keys;

    if (time_ms < reader->range.from_ms || time_ms >= reader->range.to_ms)
        return;
    GString *key = g_string_new(NULL);

    sg_key_append(key, format->layout, sg_salt_bucket(id, format->buckets), id, time_ms);
    g_ptr_array_add(keys, g_string_free_to_bytes(key));
}

/* Once there is a page of @keys, or at the @last, reads their rows and empties the list. */
static gboolean get_keys(SgQueryReader *reader, GPtrArray *keys, gboolean last, SgRecordSink sink,
                         GError **error)
{
    if (keys->len < SG_PAGE_ROWS && !last)
        return TRUE;
    g_autoptr(GString) found = g_string_new(NULL);
    gboolean done =
        sg_reader_get(reader, keys, found, error) && sg_records_emit_sorted(found, sink, error);

    g_ptr_array_set_size(keys, 0);
    return done;
}

static gboolean get_instants(SgQueryReader *reader, const GArray *times, SgRecordSink sink,
                             GError **error)
{
    const SgNames *devices = reader->query->devices;
    g_autoptr(GPtrArray) keys = keys_new();

    for (guint t = 0; t < times->len; t++) {
        for (guint i = 0; i < sg_names_count(devices); i++)
            add_key(reader, keys, sg_names_get(devices, i)->text, g_array_index(times, gint64, t));
        if (!get_keys(reader, keys, t + 1 == times->len, sink, error))
            return FALSE;
    }
    return TRUE;
}

gboolean sg_query_starts(const SgQuery *query, const GArray *ranges, SgRecordSink sink,
                         GError **error)
{
    g_auto(SgQueryReader) reader = sg_reader_init(query, (SgTimeRange){ 0, G_MAXINT64 });
    g_autoptr(GPtrArray) keys = keys_new();

    for (guint i = 0; i < ranges->len; i++) {
        const SgDeviceRange *at = &g_array_index(ranges, SgDeviceRange, i);

        add_key(&reader, keys, at->device->text, at->range.from_ms);
        if (!get_keys(&reader, keys, i + 1 == ranges->len, sink, error))
            return FALSE;
    }
    return TRUE;
}

gboolean sg_query_at(const SgQuery *query, const GArray *times, SgRecordSink sink, GError **error)
{
    g_auto(SgQueryReader) reader = sg_reader_init(query, (SgTimeRange){ 0, G_MAXINT64 });

    if (is_device_first(query) || sg_names_closed(query->devices))
        return list_devices(&reader, error) && get_instants(&reader, times, sink, error);

    /* Without ids there are no keys to get, but the rows of an instant lie together. */
    for (guint i = 0; i < times->len; i++) {
        gint64 time_ms = g_array_index(times, gint64, i);

        if (!sg_query_range(query, (SgTimeRange){ time_ms, time_ms + 1 }, sink, error))
            return FALSE;
    }
    return TRUE;
}

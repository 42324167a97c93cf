#include "history/latest.h"

#include "history/timeline.h"

/* Clocks that agree differ by less than this. */
#define FUTURE_MS SG_MINUTE_MS

/* The catalog's time of a column is at most this much older than it should be. */
#define CATALOG_LAG_MS (2 * SG_MINUTE_MS)

typedef struct {
    gint64 time_ms; /* 0: there is none */
    guint column;
    GString *text;
} Value;

typedef struct {
    const SgSelection *selection;
    SgQuery query;
    SgTimeRange range;
    GHashTable *values; /* from a device's SgName to a table of its Values, by column */
} Values;

static void value_free(gpointer data)
{
    g_string_free(((Value *)data)->text, TRUE);
    g_free(data);
}

static void keep_value(Values *values, const SgName *device, guint column, gint64 time_ms,
                       SgSlice text)
{
    GHashTable *by_column = g_hash_table_lookup(values->values, device);

    if (!by_column) {
        by_column = g_hash_table_new_full(NULL, NULL, NULL, value_free);
        g_hash_table_insert(values->values, (gpointer)device, by_column);
    }

    Value *value = g_hash_table_lookup(by_column, GUINT_TO_POINTER(column));
    if (!value) {
        value = g_memdup2(&(Value){ 0, column, g_string_new(NULL) }, sizeof *value);
        g_hash_table_insert(by_column, GUINT_TO_POINTER(column), value);
    }
    if (time_ms > value->time_ms) {
        value->time_ms = time_ms;
        g_string_append_len(g_string_truncate(value->text, 0), text.data, (gssize)text.bytes);
    }
}

static gboolean add_record(gpointer data, const SgRecord *record, GError **error)
{
    Values *values = data;
    const SgName *device = sg_names_find(values->query.devices, record->device);

    for (const SgCell *cell = record->cells; cell < record->cells + record->n_cells; cell++)
        keep_value(values, device, cell->column, record->time_ms,
                   (SgSlice){ cell->text, cell->bytes });
    return TRUE;
}

static gboolean add_summary(gpointer data, const SgName *device, const SgName *column,
                            gint64 start_ms, const SgColumnSummary *summary, GError **error)
{
    keep_value(data, device, column->index, summary->last_ms, summary->last);
    return TRUE;
}

static int compare_values(gconstpointer first, gconstpointer second)
{
    const Value *a = first, *b = second;

    if (a->time_ms != b->time_ms)
        return a->time_ms > b->time_ms ? -1 : 1;
    return (int)a->column - (int)b->column;
}

/* The newest first. The list is the caller's, and empty for a device without rows. */
static GList *values_of(const Values *values, const SgName *device)
{
    GHashTable *by_column = g_hash_table_lookup(values->values, device);

    return by_column ? g_list_sort(g_hash_table_get_values(by_column), compare_values) : NULL;
}

/* Whether the catalog knows of a value that lies in the range and has not been found. */
static gboolean is_missing(const Values *values, const SgName *device,
                           const SgCatalogColumn *column)
{
    const SgName *name = sg_names_find(values->query.columns, column->name);
    GHashTable *by_column = g_hash_table_lookup(values->values, device);

    return column->last_ms >= values->range.from_ms &&
           !(name && g_hash_table_contains(by_column, GUINT_TO_POINTER(name->index)));
}

static void add_range(GArray *ranges, const SgName *device, gint64 from_ms, gint64 to_ms)
{
    g_array_append_vals(ranges, &(SgDeviceRange){ device, { from_ms, to_ms } }, 1);
}

/* Adds the rows that the catalog names to @instants, and those that are too new for it to @ranges.
 */
static void plan_by_catalog(const Values *values, const SgName *device,
                            const SgCatalogDevice *described, gint64 newest_ms, GArray *instants,
                            GArray *ranges)
{
    g_autoptr(GHashTable) times = g_hash_table_new(g_int64_hash, g_int64_equal);
    gint64 recent_ms =
        MAX(MIN(described->last_ms, newest_ms) - CATALOG_LAG_MS, values->range.from_ms);
    gboolean lacks_any = FALSE;

    for (guint i = 0; i < described->columns->len; i++) {
        SgCatalogColumn *column = described->columns->pdata[i];
        const SgName *name = sg_names_find(values->query.columns, column->name);

        lacks_any |= !name || !g_hash_table_contains(g_hash_table_lookup(values->values, device),
                                                     GUINT_TO_POINTER(name->index));
        if (is_missing(values, device, column) && column->last_ms < recent_ms &&
            g_hash_table_add(times, &column->last_ms))
            add_range(instants, device, column->last_ms, column->last_ms + 1);
    }
    if (lacks_any)
        add_range(ranges, device, recent_ms, newest_ms);
}

static gboolean lacks_a_value(const Values *values, const SgName *device,
                              const SgCatalogDevice *described)
{
    for (guint i = 0; i < described->columns->len; i++) {
        if (is_missing(values, device, described->columns->pdata[i]))
            return TRUE;
    }
    return FALSE;
}

/* For each device that has rows: by the catalog if that knows its columns, or else by a search. It
 * plans the first if there are @instants to add to, and otherwise the second. */
static GArray *plan_reading(const Values *values, GArray *instants)
{
    GArray *ranges = g_array_new(FALSE, FALSE, sizeof(SgDeviceRange));

    for (guint i = 0; i < sg_names_count(values->query.devices); i++) {
        const SgName *device = sg_names_get(values->query.devices, i);
        const SgCatalogDevice *described =
            g_hash_table_lookup(values->selection->described, device->text);
        gboolean known = values->selection->complete && described && described->last_ms &&
                         described->columns->len;
        g_autoptr(GList) found = values_of(values, device);
        gint64 newest_ms = found ? ((Value *)found->data)->time_ms : 0;

        if (found && instants && known)
            plan_by_catalog(values, device, described, newest_ms, instants, ranges);
        else if (found && !instants && (!known || lacks_a_value(values, device, described)))
            add_range(ranges, device, values->range.from_ms, newest_ms);
    }
    return ranges;
}

static gboolean find_older_values(Values *values, GError **error)
{
    g_autoptr(GArray) instants = g_array_new(FALSE, FALSE, sizeof(SgDeviceRange));
    g_autoptr(GArray) recent = plan_reading(values, instants);
    SgRecordSink sink = { add_record, values };
    g_autoptr(SgCoverage) coverage = NULL;

    if (!sg_query_starts(&values->query, instants, sink, error) ||
        !sg_query_ranges(&values->query, recent, sink, error))
        return FALSE;

    g_autoptr(GArray) searched = plan_reading(values, NULL);
    if (searched->len == 0)
        return TRUE;
    sg_history_hint(
        values->selection->history,
        "reading all rows of devices whose columns are not in the catalog; to save this, "
        "add --from -1d, or run \"saltgate summarize --adopt\" once");
    return (values->selection->request->raw ||
            sg_coverage_read(&values->query, values->range, &coverage, error)) &&
           sg_timeline_read(&(SgTimeline){ &values->query, coverage }, searched,
                            (SgTimelineSink){ sink, add_summary }, error);
}

static gboolean give_values(const Values *values, const SgName *device, SgRecordSink sink,
                            GError **error)
{
    g_autoptr(GList) found = values_of(values, device);
    g_autoptr(GArray) cells = g_array_new(FALSE, FALSE, sizeof(SgCell));

    for (const GList *item = found; item; item = item->next) {
        const Value *value = item->data;

        g_array_append_vals(cells, &(SgCell){ value->column, value->text->str, value->text->len },
                            1);
        if (item->next && ((Value *)item->next->data)->time_ms == value->time_ms)
            continue;
        if (!sink.add(
                sink.data,
                &(SgRecord){ value->time_ms, device->text, (SgCell *)cells->data, cells->len },
                error))
            return FALSE;
        g_array_set_size(cells, 0);
    }
    return TRUE;
}

static gboolean read_values(const SgSelection *selection, const SgQuery *query, SgTimeRange range,
                            SgRecordSink sink, GError **error)
{
    g_autoptr(GHashTable) found =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_hash_table_unref);
    Values values = { selection, *query, range, found };

    values.range.from_ms = MAX(MAX(range.from_ms, SG_KEY_MIN_MS),
                               sg_table_oldest_ms(query->table, sg_clock_wall_ms()));
    if (!sg_query_latest(query, range, (SgRecordSink){ add_record, &values }, error))
        return FALSE;
    sg_names_close(query->devices);
    if (!find_older_values(&values, error))
        return FALSE;

    g_autoptr(GPtrArray) devices = sg_names_sorted(query->devices);
    for (guint i = 0; i < devices->len; i++) {
        if (!give_values(&values, devices->pdata[i], sink, error))
            return FALSE;
    }
    return TRUE;
}

typedef struct {
    const SgSelection *selection;
    guint count;
} Future;

static gboolean note_future_row(gpointer data, const SgRecord *record, GError **error)
{
    Future *future = data;
    g_autofree char *time = sg_time_format(record->time_ms, future->selection->request->every.zone);

    if (future->count++ < SG_HISTORY_NOTES_MAX)
        sg_history_note(
            future->selection->history,
            "device \"%s\" has rows in the future, up to %s, which are passed over; check "
            "the clocks of its gateway and of this machine",
            record->device, time);
    return TRUE;
}

static gboolean note_future_rows(const SgSelection *selection, gboolean all, gint64 from_ms,
                                 GError **error)
{
    g_autoptr(SgNames) columns = sg_names_new();
    g_autoptr(SgNames) devices = sg_names_new();
    SgQuery query = selection->query;
    Future future = { selection };

    query.columns = columns;
    if (all && query.table->keys.layout == SG_LAYOUT_TIME_FIRST)
        query.devices = devices;
    else
        sg_names_close(query.devices);
    return sg_query_latest(&query, (SgTimeRange){ from_ms, G_MAXINT64 },
                           (SgRecordSink){ note_future_row, &future }, error);
}

static void take_catalog_times(const SgSelection *selection)
{
    for (guint i = 0; i < sg_names_count(selection->query.devices); i++) {
        SgName *device = sg_names_get(selection->query.devices, i);
        const SgCatalogDevice *described = g_hash_table_lookup(selection->described, device->text);

        device->last_ms = described ? described->last_ms : 0;
        device->never_read = described && described->gateway && !described->last_ms;
    }
}

gboolean sg_latest_read(SgSelection *selection, SgNames *columns, SgRecordSink sink, GError **error)
{
    SgTimeRange range = { selection->request->range.from_ms, sg_clock_wall_ms() + FUTURE_MS };
    SgQuery query = selection->query;
    gboolean time_first = query.table->keys.layout == SG_LAYOUT_TIME_FIRST;
    gboolean all = !sg_names_closed(query.devices);

    query.columns = columns;
    if (selection->request->raw)
        selection->complete = FALSE;
    take_catalog_times(selection);
    if (time_first && !range.from_ms)
        sg_history_hint(
            selection->history,
            "searching the whole table for devices that have fallen silent; for a quick "
            "look, add --from -1h, or run \"saltgate summarize --adopt\" once");
    if (time_first && selection->complete && !sg_coverage_find_ends(&query, error))
        return FALSE;
    return (selection->request->values ? read_values(selection, &query, range, sink, error)
                                       : sg_query_latest(&query, range, sink, error)) &&
           note_future_rows(selection, all, range.to_ms, error);
}

#include "history/aggregator.h"

/* One column of one device, in the open window. */
typedef struct {
    const SgName *const *results; /* by kind */
    gboolean is_text;
    SgStats stats;
} Series;

typedef struct {
    const SgName *name;
    GHashTable *series; /* by column */
    GPtrArray *active;  /* those with readings in the open window */
} Device;

struct SgAggregator {
    const SgQuery *query;
    const SgSelection *selection;
    SgAggregates *aggregates;
    const SgTimeGrid *grid;
    guint extra_decimals;
    SgRecordSink next;

    SgTimeRange window;
    GHashTable *devices; /* by SgName */
    GPtrArray *active;
    GString *text;
    GArray *cells;
};

static void series_free(gpointer data)
{
    sg_stats_clear(&((Series *)data)->stats);
    g_free(data);
}

static void device_free(gpointer data)
{
    Device *device = data;

    g_hash_table_unref(device->series);
    g_ptr_array_unref(device->active);
    g_free(device);
}

SgAggregator *sg_aggregator_new(const SgQuery *query, const SgSelection *selection,
                                SgAggregates *aggregates, const SgTimeGrid *grid,
                                guint extra_decimals, SgRecordSink next)
{
    SgAggregator *aggregator = g_new(SgAggregator, 1);

    *aggregator = (SgAggregator){
        query,
        selection,
        aggregates,
        grid,
        extra_decimals,
        next,
        { G_MININT64, G_MININT64 },
        g_hash_table_new_full(NULL, NULL, NULL, device_free),
        g_ptr_array_new(),
        g_string_new(NULL),
        g_array_new(FALSE, FALSE, sizeof(SgCell)),
    };
    return aggregator;
}

void sg_aggregator_free(SgAggregator *aggregator)
{
    if (!aggregator)
        return;
    g_hash_table_unref(aggregator->devices);
    g_ptr_array_unref(aggregator->active);
    g_string_free(aggregator->text, TRUE);
    g_array_unref(aggregator->cells);
    g_free(aggregator);
}

static void append_result(SgAggregator *aggregator, const SgStats *stats, SgAggKind kind)
{
    const SgKeptText *picked[] = { [SG_AGG_MIN] = &stats->min,
                                   [SG_AGG_MAX] = &stats->max,
                                   [SG_AGG_FIRST] = &stats->first,
                                   [SG_AGG_LAST] = &stats->last };

    if (kind == SG_AGG_AVG)
        sg_stats_append_mean(stats, aggregator->extra_decimals, aggregator->text);
    else if (kind == SG_AGG_SUM)
        sg_number_append(aggregator->text, &stats->sum);
    else if (kind == SG_AGG_COUNT)
        sg_number_append(aggregator->text, SG_NUMBER_WHOLE(stats->count));
    else
        g_string_append_len(aggregator->text, sg_kept_text(picked[kind]).data,
                            (gssize)picked[kind]->bytes);
}

static void end_series(SgAggregator *aggregator, Series *series)
{
    gboolean has_numbers = series->stats.numbers > 0 && !series->is_text;

    for (SgAggKind kind = has_numbers ? SG_AGG_AVG : SG_AGG_FIRST; kind < SG_AGG_DELTA; kind++) {
        gsize start = aggregator->text->len;

        if (!series->results[kind])
            continue;
        append_result(aggregator, &series->stats, kind);
        g_array_append_vals(
            aggregator->cells,
            &(SgCell){ series->results[kind]->index, NULL, aggregator->text->len - start }, 1);
    }
    sg_stats_reset(&series->stats);
}

static gboolean end_device(SgAggregator *aggregator, Device *device, GError **error)
{
    g_string_truncate(aggregator->text, 0);
    g_array_set_size(aggregator->cells, 0);
    for (guint i = 0; i < device->active->len; i++)
        end_series(aggregator, device->active->pdata[i]);
    g_ptr_array_set_size(device->active, 0);

    SgCell *cells = (SgCell *)aggregator->cells->data;
    SgRecord record = { aggregator->window.from_ms, device->name->text, cells,
                        aggregator->cells->len };
    const char *text = aggregator->text->str;
    for (guint i = 0; i < record.n_cells; text += cells[i++].bytes)
        cells[i].text = text;
    return aggregator->next.add(aggregator->next.data, &record, error);
}

static int compare_devices(gconstpointer a, gconstpointer b)
{
    return strcmp((*(Device *const *)a)->name->text, (*(Device *const *)b)->name->text);
}

gboolean sg_aggregator_finish(SgAggregator *aggregator, GError **error)
{
    g_ptr_array_sort(aggregator->active, compare_devices);
    for (guint i = 0; i < aggregator->active->len; i++) {
        if (!end_device(aggregator, aggregator->active->pdata[i], error))
            return FALSE;
    }
    g_ptr_array_set_size(aggregator->active, 0);
    return TRUE;
}

static gboolean move_to(SgAggregator *aggregator, gint64 time_ms, GError **error)
{
    if (time_ms < aggregator->window.to_ms)
        return TRUE;
    if (!sg_aggregator_finish(aggregator, error))
        return FALSE;

    /* Windows overlap where the clocks move by less than one. */
    SgTimeRange next = sg_time_grid_window(aggregator->grid, time_ms);
    aggregator->window = (SgTimeRange){ MAX(next.from_ms, aggregator->window.to_ms), next.to_ms };
    return TRUE;
}

static Device *find_device(SgAggregator *aggregator, const SgName *name)
{
    Device *device = g_hash_table_lookup(aggregator->devices, name);

    if (!device) {
        device = g_new(Device, 1);
        *device = (Device){ name, g_hash_table_new_full(NULL, NULL, NULL, series_free),
                            g_ptr_array_new() };
        g_hash_table_insert(aggregator->devices, (gpointer)name, device);
    }
    return device;
}

/* The caller adds at least one reading to the result. */
static SgStats *open_stats(SgAggregator *aggregator, Device *device, const SgName *column)
{
    Series *series = g_hash_table_lookup(device->series, column);

    if (!series) {
        const SgCatalogColumn *described =
            aggregator->selection
                ? sg_selection_column(aggregator->selection, device->name->text, column->text)
                : NULL;

        series = g_new(Series, 1);
        *series = (Series){ sg_aggregates_results(aggregator->aggregates, column->text),
                            described && described->type == SG_COLUMN_TEXT };
        g_hash_table_insert(device->series, (gpointer)column, series);
    }
    if (series->stats.count == 0 && device->active->len == 0)
        g_ptr_array_add(aggregator->active, device);
    if (series->stats.count == 0)
        g_ptr_array_add(device->active, series);
    return &series->stats;
}

static gboolean add_record(gpointer data, const SgRecord *record, GError **error)
{
    SgAggregator *aggregator = data;
    Device *device =
        find_device(aggregator, sg_names_find(aggregator->query->devices, record->device));

    if (!move_to(aggregator, record->time_ms, error))
        return FALSE;
    for (const SgCell *cell = record->cells; cell < record->cells + record->n_cells; cell++)
        sg_stats_add_reading(
            open_stats(aggregator, device, sg_names_get(aggregator->query->columns, cell->column)),
            record->time_ms, (SgSlice){ cell->text, cell->bytes });
    return TRUE;
}

static gboolean add_summary(gpointer data, const SgName *device, const SgName *column,
                            gint64 start_ms, const SgColumnSummary *summary, GError **error)
{
    SgAggregator *aggregator = data;

    if (!move_to(aggregator, start_ms, error))
        return FALSE;
    sg_stats_add_summary(open_stats(aggregator, find_device(aggregator, device), column), summary);
    return TRUE;
}

SgTimelineSink sg_aggregator_sink(SgAggregator *aggregator)
{
    return (SgTimelineSink){ { add_record, aggregator }, add_summary };
}

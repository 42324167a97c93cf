#include "history/history.h"

#include "core/error.h"
#include "history/availability.h"
#include "history/choice.h"
#include "history/explain.h"
#include "history/latest.h"
#include "history/meanings.h"
#include "history/watch.h"
#include "history/wide.h"
#include "history/window_query.h"
#include "summary/summary_row.h"

#define CHART_AGGREGATES "first,min,max,last"

/* Turns each record of CHART_AGGREGATES into four, with the columns of the readings. */
typedef struct {
    const SgAggregates *aggregates;
    SgRecordSink next;
} Chart;

static gboolean add_to_chart(gpointer data, const SgRecord *record, GError **error)
{
    static const SgAggKind order[] = { SG_AGG_FIRST, SG_AGG_MIN, SG_AGG_MAX, SG_AGG_LAST };
    const Chart *chart = data;
    g_autofree SgCell *cells = g_new(SgCell, record->n_cells);

    for (guint i = 0; i < G_N_ELEMENTS(order); i++) {
        SgRecord part = { record->time_ms, record->device, cells };
        SgAggKind kind;

        for (const SgCell *cell = record->cells; cell < record->cells + record->n_cells; cell++) {
            const SgName *column = sg_aggregates_source(chart->aggregates, cell->column, &kind);

            if (kind == order[i])
                cells[part.n_cells++] = (SgCell){ column->index, cell->text, cell->bytes };
        }
        if (part.n_cells > 0 && !chart->next.add(chart->next.data, &part, error))
            return FALSE;
    }
    return TRUE;
}

static gboolean has_step(const SgHistoryRequest *request)
{
    return sg_time_grid_step_ms(&request->every) > 0;
}

/* The step of a chart's windows: the longest summary that is no wider than a dot; or 0. */
static gint64 chart_step_ms(const SgHistoryRequest *request)
{
    gint64 dot_ms = request->chart_dots && !request->instants && !has_step(request)
                        ? (request->range.to_ms - request->range.from_ms) / request->chart_dots
                        : 0;

    return dot_ms >= SG_HOUR_MS ? SG_HOUR_MS : dot_ms >= SG_PART_MS ? SG_PART_MS : 0;
}

static SgAggregates *parse_aggregates(const SgHistoryRequest *request, GError **error)
{
    return sg_aggregates_parse(!has_step(request)    ? CHART_AGGREGATES
                               : request->aggregates ? request->aggregates
                                                     : "avg",
                               error);
}

static gboolean has_delta(const SgAggregates *aggregates, const SgNames *columns)
{
    g_autoptr(SgNames) counters = sg_aggregates_select(aggregates, columns, TRUE);

    return !sg_names_closed(counters) || sg_names_count(counters) > 0;
}

static gboolean check_windows(const SgHistoryRequest *request, GError **error)
{
    const SgTimeGrid *every = &request->every;

    if (!has_step(request))
        return (!request->aggregates && !every->offset_ms) ||
               sg_fail(error, SG_ERROR_USAGE, "%s needs windows; add a step such as --every 5m",
                       request->aggregates ? "--agg" : "--offset");
    if (request->total)
        return sg_fail(error, SG_ERROR_USAGE,
                       "--total sums the whole range; leave out --every or --total");
    if (every->step.months && every->step.ms)
        return sg_fail(error, SG_ERROR_USAGE,
                       "--every takes months and years, or shorter units, but not both");
    if (sg_time_grid_step_ms(every) > SG_HISTORY_STEP_MAX_MS)
        return sg_fail(error, SG_ERROR_USAGE, "--every must be from 1ms to ten years");
    return ABS(every->offset_ms) < sg_time_grid_step_ms(every) ||
           ABS(every->offset_ms) < SG_DAY_MS ||
           sg_fail(error, SG_ERROR_USAGE, "--offset must be shorter than --every, or than a day");
}

gboolean sg_history_check(const SgHistoryRequest *request, GError **error)
{
    for (const char *const *name = request->columns; name && *name; name++) {
        if (!**name || !g_utf8_validate(*name, -1, NULL))
            return sg_fail(
                error, SG_ERROR_USAGE,
                "--columns: \"%s\" is not a column name; write names with commas between them",
                *name);
    }
    if (!sg_choice_check(request->devices, request->tags, error) || !check_windows(request, error))
        return FALSE;

    g_autoptr(SgAggregates) aggregates = parse_aggregates(request, error);
    if (!aggregates)
        return FALSE;

    g_autoptr(SgNames) columns = sg_aggregates_columns(aggregates, request->columns);
    if (has_delta(aggregates, columns))
        return !request->instants ||
               sg_fail(error, SG_ERROR_USAGE, "delta needs a range; give --from in place of --at");
    return (!request->rollover && !request->max_rate.per_ms) ||
           sg_fail(error, SG_ERROR_USAGE,
                   "--rollover and --max-rate are for counters; add --every 1d --agg delta, or the "
                   "like");
}

/* Checks @request, and cuts its range to what no sum of times can overflow. */
static gboolean prepare(const SgHistoryRequest *request, SgHistoryRequest *prepared, GError **error)
{
    *prepared = *request;
    prepared->range = (SgTimeRange){ CLAMP(request->range.from_ms, 0, SG_KEY_MAX_MS),
                                     CLAMP(request->range.to_ms, 0, SG_KEY_MAX_MS) };
    return sg_history_check(request, error);
}

static gboolean read_rows(const SgSelection *selection, SgNames *columns, SgWatch *watch,
                          GError **error)
{
    const SgHistoryRequest *request = selection->request;
    SgRecordSink sink = sg_watch_sink(watch);
    SgQuery query = selection->query;

    query.columns = columns;
    watch->instants = request->instants;
    if (!request->instants)
        return sg_query_range(&query, request->range, sink, error);
    if (!sg_query_at(&query, request->instants, sink, error))
        return FALSE;
    sg_watch_note_empty_instants(watch, selection->history, request->every.zone);
    return TRUE;
}

static SgListing choose_listing(const SgHistoryRequest *request, const SgTimeGrid *grid,
                                gboolean delta)
{
    if (delta)
        return SG_LIST_WITH_SILENT;
    return sg_time_grid_step_ms(grid) && sg_window_query_can_use_summaries(request, grid)
               ? SG_LIST_IF_CATALOG
               : SG_LIST_FOR_PATTERNS;
}

static gboolean end_records(const SgHistory *history, GError **error)
{
    return !history->end || history->end(history->data, error);
}

/* If @wide is set, @sink is its sink. */
static gboolean query_devices(const SgHistory *history, const SgHistoryRequest *request,
                              SgNames *results, SgRecordSink sink, SgWide *wide, GError **error)
{
    g_autoptr(SgAggregates) aggregates = parse_aggregates(request, NULL);
    g_autoptr(SgNames) wanted = sg_aggregates_columns(aggregates, request->columns);
    g_autoptr(SgNames) chart_results = sg_names_new();
    SgNames *columns = has_step(request) ? wanted : results;
    SgTimeGrid grid =
        has_step(request) ? request->every : (SgTimeGrid){ .step.ms = chart_step_ms(request) };
    gboolean delta = has_delta(aggregates, wanted);
    g_autoptr(SgSelection) selection =
        sg_selection_new(history, request, choose_listing(request, &grid, delta),
                         SG_CATALOG_COLUMNS | (delta ? SG_CATALOG_TIMES : 0), error);
    g_auto(SgWatch) watch = sg_watch_init(results, sink);
    Chart chart = { aggregates, sg_watch_sink(&watch) };
    gboolean done;

    if (!selection)
        return FALSE;
    sg_names_add_all(columns, wanted);
    sg_meanings_apply(selection, request->range, columns);
    if (request->early_header)
        sg_meanings_add_all_columns(selection, columns);
    if (has_step(request)) {
        watch.aggregates = aggregates;
        sg_aggregates_bind(aggregates, columns, results);
        done = sg_window_query_read(selection, &grid, aggregates, columns, chart.next, error);
    } else if (grid.step.ms) {
        sg_aggregates_bind(aggregates, columns, chart_results);
        done = sg_window_query_read(selection, &grid, aggregates, columns,
                                    (SgRecordSink){ add_to_chart, &chart }, error);
    } else {
        done = read_rows(selection, columns, &watch, error);
    }
    return done && (!wide || sg_wide_finish(wide, error)) && end_records(history, error) &&
           (!request->explain || sg_explain_query(selection, columns, &watch.seen, error));
}

gboolean sg_history_query(const SgHistory *history, const SgHistoryRequest *request,
                          SgNames *columns, SgRecordSink sink, GError **error)
{
    SgHistoryRequest prepared;

    if (!prepare(request, &prepared, error))
        return FALSE;
    if (!request->wide)
        return query_devices(history, &prepared, columns, sink, NULL, error);

    g_autoptr(SgNames) results = sg_names_new();
    g_autoptr(SgWide) wide = sg_wide_new(results, columns, sink);
    return query_devices(history, &prepared, results, sg_wide_sink(wide), wide, error);
}

/* Holds the records of latest, as their units depend on their times. */
static gboolean hold_record(gpointer data, const SgRecord *record, GError **error)
{
    sg_record_pack(data, record);
    return TRUE;
}

gboolean sg_history_latest(const SgHistory *history, const SgHistoryRequest *request,
                           SgNames *columns, SgRecordSink sink, GError **error)
{
    g_autoptr(GString) held = g_string_new(NULL);
    g_auto(SgWatch) watch = sg_watch_init(columns, sink);
    SgHistoryRequest prepared;

    if (!prepare(request, &prepared, error))
        return FALSE;
    prepared.range.to_ms = SG_KEY_MAX_MS;

    g_autoptr(SgSelection) selection =
        sg_selection_new(history, &prepared, request->raw ? SG_LIST_FOR_PATTERNS : SG_LIST_IF_QUICK,
                         SG_CATALOG_COLUMNS | (request->values ? SG_CATALOG_TIMES : 0), error);
    if (!selection ||
        !sg_latest_read(selection, columns, (SgRecordSink){ hold_record, held }, error))
        return FALSE;
    sg_meanings_apply_to_records(selection, held, columns);
    return sg_records_emit(held, sg_watch_sink(&watch), error) && end_records(history, error) &&
           (!request->explain || sg_explain_latest(selection, &watch.seen, error));
}

gboolean sg_history_states(const SgHistory *history, const SgHistoryRequest *request,
                           SgNames *columns, SgRecordSink sink, GError **error)
{
    g_auto(SgWatch) watch = sg_watch_init(columns, sink);
    SgHistoryRequest prepared;

    if (!prepare(request, &prepared, error))
        return FALSE;

    g_autoptr(SgSelection) selection =
        sg_selection_new(history, &prepared, SG_LIST_NEVER, SG_CATALOG_BRIEF, error);
    return selection && sg_availability_read(selection, columns, sg_watch_sink(&watch), error) &&
           end_records(history, error) &&
           (!request->explain || sg_explain_states(selection, &watch.seen, error));
}

#include "history/summarize_days.h"

#include "summary/summary_row.h"

#define PUT_BYTES (256 * 1024)

/* One column, in the open part and the open hour. */
typedef struct {
    const SgName *name;
    SgStats part, hour;
} Column;

typedef struct Day {
    SgDayJob job;
    const SgRow *stored;
    struct Day *next; /* of the same device */

    /* These exist from its first row until it is written. */
    GHashTable *columns; /* by index */
    SgSummaryRow *day_row, *hour_row;
    guint part;       /* the open one, counted from the start of the day */
    guint32 computed; /* the hours that have ended */
    guint32 filled;   /* the hours that have readings, or had some before */
} Day;

/* Stores summaries while the next rows are read. Only one runs at a time, as the row of a day must
 * not arrive before those of its hours. */
typedef struct {
    SgPoolTask task;
    const char *table;
    SgRowList *rows;
} Put;

typedef struct {
    const SgQuery *query;
    SgClient *writer;
    char *table;
    Day *days;
    guint n_days;
    Day **open; /* by device: its first day that has not been written */
    SgRowList *puts;
    GString *key, *bytes;
    guint64 n_rows;
    SgPool *put_pool; /* of the writer */
    Put put;
} Work;

static void column_free(gpointer data)
{
    Column *column = data;

    sg_stats_clear(&column->part);
    sg_stats_clear(&column->hour);
    g_free(column);
}

static void day_clear(Day *day)
{
    g_clear_pointer(&day->columns, g_hash_table_unref);
    g_clear_pointer(&day->day_row, sg_summary_row_free);
    g_clear_pointer(&day->hour_row, sg_summary_row_free);
}

static void work_clear(Work *work)
{
    sg_pool_free(work->put_pool);
    sg_row_list_free(work->put.rows);
    for (guint i = 0; i < work->n_days; i++)
        day_clear(&work->days[i]);
    g_free(work->days);
    g_free(work->open);
    g_free(work->table);
    sg_row_list_free(work->puts);
    g_string_free(work->key, TRUE);
    g_string_free(work->bytes, TRUE);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Work, work_clear)

static gboolean run_put(SgPoolTask *task, SgClient *client, GError **error)
{
    Put *put = (Put *)task;

    return sg_row_list_put(put->rows, client, put->table, error);
}

static gboolean start_put(Work *work, GError **error)
{
    if (!sg_pool_finish(work->put_pool, error))
        return FALSE;
    SgRowList *emptied = work->put.rows;

    work->put = (Put){ { run_put }, work->table, work->puts };
    work->puts = emptied;
    sg_pool_start(work->put_pool, &work->put.task);
    return TRUE;
}

static void open_day(Day *day)
{
    if (day->columns)
        return;
    day->columns = g_hash_table_new_full(NULL, NULL, NULL, column_free);
    day->filled = sg_summary_filled_slots(day->stored);
    day->day_row = sg_summary_row_new();
    day->hour_row = sg_summary_row_new();
}

/* Of two summaries of a row, HBase keeps the one with the later timestamp. That is the one whose
 * maker saw the later mark, and so the later rows. */
static gint64 timestamp_of(const Day *day)
{
    gint64 timestamp_ms = day->job.timestamp_ms;

    for (guint i = 0; i < day->stored->n_cells; i++)
        timestamp_ms =
            MAX(timestamp_ms, MIN(day->stored->cells[i].timestamp_ms, SG_KEY_MAX_MS) + 1);
    return timestamp_ms;
}

static SgSlice key_of(Work *work, const Day *day, SgSummaryRowKind kind, gint64 time_ms)
{
    return sg_summary_key(work->key, work->query->table->keys.buckets, day->job.device->text, kind,
                          time_ms);
}

/* Empties @stats. The result is valid until the next call. */
static SgSlice take_encoded(Work *work, SgStats *stats, gint64 start_ms)
{
    sg_stats_encode(stats, start_ms, g_string_truncate(work->bytes, 0));
    sg_stats_reset(stats);
    return (SgSlice){ work->bytes->str, work->bytes->len };
}

static void end_part(Work *work, Day *day)
{
    gint64 start_ms = day->job.day_ms + day->part * SG_PART_MS;
    SgColumnSummary summary;
    GHashTableIter iter;
    Column *column;

    for (g_hash_table_iter_init(&iter, day->columns);
         g_hash_table_iter_next(&iter, NULL, (gpointer *)&column);) {
        if (column->part.count == 0)
            continue;

        SgSlice bytes = take_encoded(work, &column->part, start_ms);
        sg_summary_row_add(day->hour_row, column->name->text, day->part % SG_PARTS_IN_HOUR, bytes);
        sg_summary_decode(bytes, start_ms, &summary);
        sg_stats_add_summary(&column->hour, &summary);
    }
}

static void end_hour(Work *work, Day *day, guint hour)
{
    gint64 start_ms = day->job.day_ms + hour * SG_HOUR_MS;
    gboolean whole = start_ms >= sg_table_oldest_ms(work->query->table, sg_clock_wall_ms());
    GHashTableIter iter;
    Column *column;

    for (g_hash_table_iter_init(&iter, day->columns);
         g_hash_table_iter_next(&iter, NULL, (gpointer *)&column);) {
        if (column->hour.count > 0 && whole)
            sg_summary_row_add(day->day_row, column->name->text, hour,
                               take_encoded(work, &column->hour, start_ms));
        sg_stats_reset(&column->hour);
    }
    if (whole)
        day->computed |= 1U << hour;
    /* The day's row shows that an hour is empty, so its parts need no row. */
    if (!(day->filled & 1U << hour))
        return;
    if (whole) {
        SgSummaryHeader header = { (1U << SG_PARTS_IN_HOUR) - 1, timestamp_of(day) };

        sg_summary_row_write(day->hour_row, key_of(work, day, SG_ROW_HOUR, start_ms), header,
                             work->puts);
    }
    sg_summary_row_free(day->hour_row);
    day->hour_row = sg_summary_row_new();
}

/* Ends the parts and hours before @part. */
static gboolean move_to_part(Work *work, Day *day, guint part, GError **error)
{
    open_day(day);
    if (part == day->part)
        return TRUE;
    end_part(work, day);
    for (guint hour = day->part / SG_PARTS_IN_HOUR; hour < part / SG_PARTS_IN_HOUR; hour++) {
        if (day->job.hours & 1U << hour)
            end_hour(work, day, hour);
    }
    day->part = part;
    return sg_row_list_bytes(work->puts) < PUT_BYTES || start_put(work, error);
}

static gboolean end_day(Work *work, Day *day, GError **error)
{
    if (!move_to_part(work, day, SG_HOURS_IN_DAY * SG_PARTS_IN_HOUR, error))
        return FALSE;

    SgSummaryHeader header = { day->computed | sg_summary_row_add_stored(day->day_row, day->stored,
                                                                         ~day->computed),
                               timestamp_of(day) };
    if (day->computed)
        sg_summary_row_write(day->day_row, key_of(work, day, SG_ROW_DAY, day->job.day_ms), header,
                             work->puts);
    day_clear(day);
    work->open[day->job.device->index] = day->next;
    return TRUE;
}

static gboolean add_record(gpointer data, const SgRecord *record, GError **error)
{
    Work *work = data;
    Day **open = &work->open[sg_names_find(work->query->devices, record->device)->index];

    while (record->time_ms >= (*open)->job.day_ms + SG_DAY_MS) {
        if (!end_day(work, *open, error))
            return FALSE;
    }

    Day *day = *open;
    if (!move_to_part(work, day, (guint)((record->time_ms - day->job.day_ms) / SG_PART_MS), error))
        return FALSE;
    for (const SgCell *cell = record->cells; cell < record->cells + record->n_cells; cell++) {
        Column *column = g_hash_table_lookup(day->columns, GUINT_TO_POINTER(cell->column));

        if (!column) {
            column = g_new0(Column, 1);
            column->name = sg_names_get(work->query->columns, cell->column);
            g_hash_table_insert(day->columns, GUINT_TO_POINTER(cell->column), column);
        }
        sg_stats_add_reading(&column->part, record->time_ms, (SgSlice){ cell->text, cell->bytes });
    }
    day->filled |= 1U << day->part / SG_PARTS_IN_HOUR;
    work->n_rows++;
    return TRUE;
}

/* Call it before the rows are read, so that nothing in it is newer than they are. */
static SgPage *get_stored_days(Work *work, GError **error)
{
    g_autoptr(GStringChunk) texts = g_string_chunk_new(4096);
    g_autofree SgSlice *keys = g_new(SgSlice, work->n_days);

    for (guint i = 0; i < work->n_days; i++) {
        keys[i] = key_of(work, &work->days[i], SG_ROW_DAY, work->days[i].job.day_ms);
        keys[i].data = g_string_chunk_insert_len(texts, keys[i].data, (gssize)keys[i].bytes);
    }
    return sg_get_with_retries(work->writer, work->table, &(SgColumns){ SG_SUMMARY_FAMILY }, keys,
                               work->n_days, error);
}

static void add_ranges(const Day *first, GArray *ranges)
{
    SgDeviceRange run = { first->job.device };

    for (const Day *day = first; day; day = day->next) {
        for (guint hour = 0; hour < SG_HOURS_IN_DAY; hour++) {
            gint64 start_ms = day->job.day_ms + hour * SG_HOUR_MS;

            if (!(day->job.hours & 1U << hour))
                continue;
            if (start_ms != run.range.to_ms && run.range.to_ms)
                g_array_append_val(ranges, run);
            if (start_ms != run.range.to_ms)
                run.range.from_ms = start_ms;
            run.range.to_ms = start_ms + SG_HOUR_MS;
        }
    }
    g_array_append_val(ranges, run);
}

gboolean sg_summarize_days(const SgQuery *query, SgClient *writer, const SgDayJob *jobs,
                           guint n_jobs, guint64 *n_rows, GError **error)
{
    g_autoptr(GArray) ranges = g_array_new(FALSE, FALSE, sizeof(SgDeviceRange));
    g_auto(Work) work = { query,
                          writer,
                          sg_summary_table_name(query->table->name, SG_SUMMARIES_TABLE),
                          g_new0(Day, n_jobs),
                          n_jobs,
                          g_new0(Day *, sg_names_count(query->devices)),
                          sg_row_list_new(),
                          g_string_new(NULL),
                          g_string_new(NULL),
                          .put_pool = sg_pool_new(writer, -1),
                          .put.rows = sg_row_list_new() };

    for (guint i = n_jobs; i-- > 0;) {
        work.days[i] = (Day){ jobs[i], .next = work.open[jobs[i].device->index] };
        work.open[jobs[i].device->index] = &work.days[i];
    }

    g_autoptr(SgPage) stored = get_stored_days(&work, error);
    if (!stored)
        return FALSE;
    for (guint i = 0; i < n_jobs; i++) {
        work.days[i].stored = &stored->rows[i];
        if (work.open[jobs[i].device->index] == &work.days[i])
            add_ranges(&work.days[i], ranges);
    }
    if (!sg_query_ranges(query, ranges, (SgRecordSink){ add_record, &work }, error))
        return FALSE;
    for (Day *day = work.days; day < work.days + n_jobs; day++) {
        if (work.open[day->job.device->index] == day && !end_day(&work, day, error))
            return FALSE;
    }
    *n_rows += work.n_rows;
    return start_put(&work, error) && sg_pool_finish(work.put_pool, error);
}

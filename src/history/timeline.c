/* It goes in rounds. Each round fetches more days of summaries, plans what to use for each device
 * up to the time that all have reached, and then reads the rows that the plan needs. */
#include "history/timeline.h"

#include "core/error.h"
#include "history/day_rows.h"
#include "summary/summary_row.h"

#define ROUND_ROWS 20000 /* of summaries in memory, over all devices */

/* The summaries of one hour or one five-minute part. */
typedef struct {
    gint64 start_ms;
    const SgRow *row;
    guint index; /* in the row */
    gboolean is_part;
    gboolean is_empty; /* an hour without readings */
} Slot;

/* How far a cell of a row has been read. */
typedef struct {
    const SgName *column;
    SgSlice rest;
} CellReader;

typedef struct {
    const SgRow *row;
    GArray *cells; /* CellReader */
} RowReader;

typedef struct {
    const SgName *name;
    SgTimeRange range; /* what is left to plan */
    guint last_range;

    GArray *slots; /* of this round */
    guint next_slot;
    RowReader day, hour;
} Device;

typedef struct {
    SgTimeline *timeline;
    SgTimelineSink sink;
    char *table;
    SgColumns columns;
    GPtrArray *qualifiers;
    Device *devices;
    guint n_devices;
    SgDayRows *days; /* by the index of a device */
    gint64 oldest_ms;
    SgTimeRange window; /* the last that was looked up */

    /* Of this round. */
    GArray *ranges;       /* SgDeviceRange: the rows to read */
    GPtrArray *hour_keys; /* GBytes: the hours that are needed in parts */
    SgPage *hours;
    guint next_hour;
    gint64 due_ms; /* the start of the earliest slot that has not been given out */
} Reading;

static void device_clear(Device *device)
{
    g_array_unref(device->slots);
    g_array_unref(device->day.cells);
    g_array_unref(device->hour.cells);
}

static void reading_clear(Reading *reading)
{
    for (guint i = 0; i < reading->n_devices; i++)
        device_clear(&reading->devices[i]);
    g_free(reading->devices);
    sg_day_rows_free(reading->days);
    g_array_unref(reading->ranges);
    g_ptr_array_unref(reading->hour_keys);
    g_ptr_array_unref(reading->qualifiers);
    g_free((gpointer)reading->columns.qualifiers);
    sg_page_free(reading->hours);
    g_free(reading->table);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Reading, reading_clear)

static void choose_columns(Reading *reading)
{
    const SgQuery *query = reading->timeline->query;
    const SgNames *wanted = sg_names_closed(query->columns) ? query->columns : query->fetched;

    if (!wanted)
        return;
    g_ptr_array_add(reading->qualifiers, g_strdup(SG_SUMMARY_HEADER));
    for (guint i = 0; i < sg_names_count(wanted); i++)
        g_ptr_array_add(reading->qualifiers,
                        g_strconcat(SG_SUMMARY_COLUMN_PREFIX, sg_names_get(wanted, i)->text, NULL));

    SgSlice *qualifiers = g_new(SgSlice, reading->qualifiers->len);
    for (guint i = 0; i < reading->qualifiers->len; i++)
        qualifiers[i] =
            (SgSlice){ reading->qualifiers->pdata[i], strlen(reading->qualifiers->pdata[i]) };
    reading->columns = (SgColumns){ SG_SUMMARY_FAMILY, qualifiers, reading->qualifiers->len };
}

static void add_devices(Reading *reading, const GArray *ranges)
{
    g_autoptr(GArray) kept = g_array_new(FALSE, FALSE, sizeof(SgDeviceRange));

    for (guint i = 0; i < ranges->len; i++) {
        SgDeviceRange wanted = g_array_index(ranges, SgDeviceRange, i);

        wanted.range = (SgTimeRange){ CLAMP(wanted.range.from_ms, SG_KEY_MIN_MS, SG_KEY_MAX_MS),
                                      CLAMP(wanted.range.to_ms, SG_KEY_MIN_MS, SG_KEY_MAX_MS) };
        if (wanted.range.from_ms >= wanted.range.to_ms)
            continue;
        g_array_append_val(kept, wanted);
        reading->devices[reading->n_devices++] =
            (Device){ wanted.device, wanted.range, .slots = g_array_new(FALSE, FALSE, sizeof(Slot)),
                      .day.cells = g_array_new(FALSE, FALSE, sizeof(CellReader)),
                      .hour.cells = g_array_new(FALSE, FALSE, sizeof(CellReader)) };
    }
    if (kept->len > 0)
        reading->days =
            sg_day_rows_new(reading->timeline->query, reading->table, &reading->columns, kept,
                            sg_coverage_summaries_end_ms(reading->timeline->coverage), ROUND_ROWS);
}

/* The end of the round: the start of a day, or G_MAXINT64 for the last. */
static gint64 find_horizon(const Reading *reading)
{
    const SgTimeGrid *grid = reading->timeline->grid;
    guint rows_a_day = grid && grid->step.ms % SG_HOUR_MS  ? SG_HOURS_IN_DAY
                       : grid && grid->step.ms < SG_DAY_MS ? 4
                                                           : 1;
    gint64 most_ms = MAX(ROUND_ROWS / rows_a_day / reading->n_devices, 1) * SG_DAY_MS;
    gint64 horizon_ms = G_MAXINT64;

    for (guint i = 0; i < reading->n_devices; i++) {
        gint64 first_ms = sg_day_rows_at(reading->days, i, 0, NULL);

        if (first_ms < G_MAXINT64)
            horizon_ms = MIN(horizon_ms, first_ms + most_ms);
        horizon_ms = MIN(horizon_ms, sg_day_rows_reached_ms(reading->days, i));
    }
    return horizon_ms;
}

static gboolean fits(Reading *reading, const Device *device, gint64 start_ms, gint64 length_ms)
{
    const SgTimeline *timeline = reading->timeline;
    gint64 end_ms = start_ms + length_ms;

    if (start_ms < device->range.from_ms || end_ms > device->range.to_ms)
        return FALSE;
    if (end_ms <= timeline->cut.from_ms || start_ms >= timeline->cut.to_ms)
        return TRUE;
    if (timeline->grid && (start_ms < reading->window.from_ms || start_ms >= reading->window.to_ms))
        reading->window = sg_time_grid_window(timeline->grid, start_ms);
    return start_ms >= timeline->cut.from_ms && end_ms <= timeline->cut.to_ms &&
           (!timeline->grid || end_ms <= reading->window.to_ms);
}

/* Plans to read the rows of what is left up to @to_ms. */
static void plan_rows(Reading *reading, Device *device, gint64 to_ms, gboolean has_rows)
{
    SgTimeRange range = { device->range.from_ms, MIN(to_ms, device->range.to_ms) };

    if (range.from_ms >= range.to_ms)
        return;
    reading->timeline->lacks_expired |= has_rows && range.from_ms < reading->oldest_ms;
    sg_coverage_add_rows_needed(reading->timeline->coverage, device->name, range, has_rows,
                                reading->ranges, &device->last_range);
    device->range.from_ms = range.to_ms;
}

static void plan_slot(Device *device, Slot slot, gint64 length_ms)
{
    g_array_append_val(device->slots, slot);
    device->range.from_ms = slot.start_ms + length_ms;
}

static void plan_parts(Reading *reading, Device *device, gint64 hour_ms)
{
    const SgRow *row = &reading->hours->rows[reading->next_hour++];
    guint32 known = sg_summary_header(row).known;

    for (guint part = 0; part < SG_PARTS_IN_HOUR; part++) {
        gint64 start_ms = hour_ms + part * SG_PART_MS;

        if (known & 1U << part && fits(reading, device, start_ms, SG_PART_MS))
            plan_slot(device, (Slot){ start_ms, row, part, TRUE }, SG_PART_MS);
        else
            plan_rows(reading, device, start_ms + SG_PART_MS, TRUE);
    }
}

static void plan_hour(Reading *reading, Device *device, Slot hour)
{
    plan_rows(reading, device, hour.start_ms, FALSE);
    if (hour.is_empty)
        device->range.from_ms = hour.start_ms + SG_HOUR_MS;
    else if (fits(reading, device, hour.start_ms, SG_HOUR_MS))
        plan_slot(device, hour, SG_HOUR_MS);
    else
        plan_parts(reading, device, hour.start_ms);
}

static void ask_for_parts(Reading *reading, Device *device, Slot hour)
{
    if (hour.is_empty || fits(reading, device, hour.start_ms, SG_HOUR_MS))
        return;

    GString *key = g_string_new(NULL);
    sg_summary_key(key, reading->timeline->query->table->keys.buckets, device->name->text,
                   SG_ROW_HOUR, hour.start_ms);
    g_ptr_array_add(reading->hour_keys, g_string_free_to_bytes(key));
}

/* Visits each hour of the round whose summary is up to date. Returns the number of days. */
static guint visit_hours(Reading *reading, Device *device, gint64 horizon_ms,
                         void (*visit)(Reading *, Device *, Slot))
{
    guint index = (guint)(device - reading->devices), day = 0;
    const SgRow *row = NULL;

    for (gint64 day_ms; (day_ms = sg_day_rows_at(reading->days, index, day, &row)) < horizon_ms;
         day++) {
        guint32 filled = sg_summary_filled_slots(row);
        guint32 usable =
            sg_summary_header(row).known &
            ~sg_coverage_stale_hours(reading->timeline->coverage, device->name, day_ms);

        for (guint hour = 0; hour < SG_HOURS_IN_DAY; hour++) {
            gint64 start_ms = day_ms + hour * SG_HOUR_MS;

            if (usable & 1U << hour && start_ms + SG_HOUR_MS > device->range.from_ms &&
                start_ms < device->range.to_ms)
                visit(reading, device,
                      (Slot){ start_ms, row, hour, .is_empty = !(filled & 1U << hour) });
        }
    }
    return day;
}

static gboolean plan_round(Reading *reading, gint64 horizon_ms, GError **error)
{
    g_ptr_array_set_size(reading->hour_keys, 0);
    for (Device *device = reading->devices; device < reading->devices + reading->n_devices;
         device++)
        visit_hours(reading, device, horizon_ms, ask_for_parts);

    guint n_keys = reading->hour_keys->len;
    g_autofree SgSlice *keys = g_new(SgSlice, n_keys);
    for (guint i = 0; i < n_keys; i++)
        keys[i].data = g_bytes_get_data(reading->hour_keys->pdata[i], &keys[i].bytes);
    sg_page_free(reading->hours);
    reading->hours = sg_get_with_retries(reading->timeline->query->client, reading->table,
                                         &reading->columns, keys, n_keys, error);
    if (!reading->hours)
        return FALSE;

    reading->next_hour = 0;
    reading->due_ms = 0;
    g_array_set_size(reading->ranges, 0);
    for (Device *device = reading->devices; device < reading->devices + reading->n_devices;
         device++) {
        g_array_set_size(device->slots, 0);
        device->next_slot = 0;
        device->day.row = device->hour.row = NULL;
        device->last_range = G_MAXUINT;
        sg_day_rows_pass(reading->days, (guint)(device - reading->devices),
                         visit_hours(reading, device, horizon_ms, plan_hour));
        plan_rows(reading, device, horizon_ms, FALSE);
    }
    return TRUE;
}

static void open_row(const Reading *reading, RowReader *reader, const SgRow *row)
{
    SgSummaryHeader header = sg_summary_header(row);
    SgSlice column;

    reader->row = row;
    g_array_set_size(reader->cells, 0);
    for (const SgRowCell *cell = row->cells; cell < row->cells + row->n_cells; cell++) {
        const SgName *name =
            sg_summary_cell_column(cell, header, &column)
                ? sg_names_intern(reading->timeline->query->columns, column.data, column.bytes)
                : NULL;

        if (name)
            g_array_append_vals(reader->cells, &(CellReader){ name, cell->value }, 1);
    }
}

static gboolean fail_damaged(const Reading *reading, const Device *device, const Slot *slot,
                             GError **error)
{
    g_autofree char *time = sg_time_format(slot->start_ms, NULL);

    return sg_fail(
        error, SG_ERROR_FAILED,
        "table \"%s\" has a damaged summary of device \"%s\" at %s; add --raw, or repair "
        "it with \"saltgate summarize --adopt\"",
        reading->table, device->name->text, time);
}

static gboolean give_slot(Reading *reading, Device *device, const Slot *slot, GError **error)
{
    RowReader *reader = slot->is_part ? &device->hour : &device->day;
    SgColumnSummary summary;
    SgSlice bytes;
    guint index;

    if (reader->row != slot->row)
        open_row(reading, reader, slot->row);
    for (guint i = 0; i < reader->cells->len; i++) {
        CellReader *cell = &g_array_index(reader->cells, CellReader, i);

        for (SgSlice rest = cell->rest; rest.bytes > 0; cell->rest = rest) {
            if (!sg_summary_take_slot(&rest, &index, &bytes) ||
                (index == slot->index && !sg_summary_decode(bytes, slot->start_ms, &summary)))
                return fail_damaged(reading, device, slot, error);
            if (index > slot->index)
                break;
            if (index == slot->index &&
                !reading->sink.add_summary(reading->sink.rows.data, device->name, cell->column,
                                           slot->start_ms, &summary, error))
                return FALSE;
        }
    }
    return TRUE;
}

static const Slot *next_slot(const Device *device)
{
    return device->next_slot < device->slots->len
               ? &g_array_index(device->slots, Slot, device->next_slot)
               : NULL;
}

static gboolean give_slots_before(Reading *reading, gint64 time_ms, GError **error)
{
    while (reading->due_ms < time_ms) {
        gint64 now_due_ms = reading->due_ms;

        reading->due_ms = G_MAXINT64;
        for (Device *device = reading->devices; device < reading->devices + reading->n_devices;
             device++) {
            const Slot *slot = next_slot(device);

            if (slot && slot->start_ms == now_due_ms) {
                if (!give_slot(reading, device, slot, error))
                    return FALSE;
                device->next_slot++;
                slot = next_slot(device);
            }
            if (slot)
                reading->due_ms = MIN(reading->due_ms, slot->start_ms);
        }
    }
    return TRUE;
}

static gboolean give_row(gpointer data, const SgRecord *record, GError **error)
{
    Reading *reading = data;

    return give_slots_before(reading, record->time_ms, error) &&
           reading->sink.rows.add(reading->sink.rows.data, record, error);
}

static gboolean read_rows(SgTimeline *timeline, GArray *ranges, SgRecordSink sink, GError **error)
{
    gint64 now_ms = sg_clock_wall_ms(), began_ms = sg_clock_boot_ms();
    gboolean done = sg_query_ranges(timeline->query, ranges, sink, error);

    for (guint i = 0; i < ranges->len; i++) {
        SgTimeRange range = g_array_index(ranges, SgDeviceRange, i).range;

        if (MIN(range.to_ms, now_ms) - range.from_ms >= SG_LONG_RANGE_MS) {
            timeline->long_reads_ms += sg_clock_boot_ms() - began_ms;
            break;
        }
    }
    return done;
}

gboolean sg_timeline_read(SgTimeline *timeline, GArray *ranges, SgTimelineSink sink, GError **error)
{
    if (!timeline->coverage)
        return read_rows(timeline, ranges, sink.rows, error);

    const SgTableInfo *table = timeline->query->table;
    g_auto(Reading) reading = {
        timeline,
        sink,
        sg_summary_table_name(table->name, SG_SUMMARIES_TABLE),
        { SG_SUMMARY_FAMILY },
        g_ptr_array_new_with_free_func(g_free),
        g_new(Device, ranges->len),
        .oldest_ms = sg_table_oldest_ms(table, sg_clock_wall_ms()),
        .ranges = g_array_new(FALSE, FALSE, sizeof(SgDeviceRange)),
        .hour_keys = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref),
    };

    choose_columns(&reading);
    add_devices(&reading, ranges);
    for (gint64 horizon_ms = 0; reading.n_devices > 0 && horizon_ms < G_MAXINT64;) {
        if (!sg_day_rows_fetch(reading.days, error))
            return FALSE;
        horizon_ms = find_horizon(&reading);
        if (!plan_round(&reading, horizon_ms, error) ||
            !read_rows(timeline, reading.ranges, (SgRecordSink){ give_row, &reading }, error) ||
            !give_slots_before(&reading, G_MAXINT64, error))
            return FALSE;
    }
    return TRUE;
}

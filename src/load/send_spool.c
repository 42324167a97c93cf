#include "load/send_spool.h"

#include "buffer/stopped_spool.h"
#include "catalog/catalog.h"
#include "catalog/claims_table.h"
#include "core/clock.h"
#include "core/error.h"
#include "core/text.h"
#include "core/timestamp.h"
#include "hbase/phoenix.h"
#include "load/store.h"
#include "tables/calls.h"
#include "tables/table_set.h"

#define ROWS_PER_PROGRESS 2048
#define STATE_BATCH_ROWS 500
#define CONFLICTS_SHOWN 20
#define SHOWN_VALUE_BYTES 60

/* Messages with one device and time merge into one row, in which the later value wins. */
typedef struct {
    guint64 number; /* of the last message that has this cell */
} LastMessage;

typedef struct {
    const SgSpoolSend *send;
    GTimeZone *zone;
    gint64 future_ms;
    guint64 total, number; /* of the chosen rows; of the current one */
    gboolean has_undated;
    GHashTable *repeats; /* LastMessage by device, time and column */
    GString *text, *cells;

    SgStore *store;
    SgClient *client;
    SgTableInfo *state_table;
    SgPurges purges;
    SgPhoenixRow *states;
    GStringChunk *state_texts;
    guint n_states;
    guint64 conflicts_shown, sent_states, skipped_states, unshifted_states, undated, misdated,
        clashing, present_states, fuller_states, other_states;
} Run;

static const char *cell_name(Run *run, const SgReading *reading, const SgCell *cell)
{
    g_string_printf(run->text, "%" G_GINT64_FORMAT "\n%s\n%s", reading->time_ms,
                    reading->schema->device, reading->schema->columns[cell->column]);
    return run->text->str;
}

static gboolean count_row(SgQueueId queue, const SgSpoolRecord *record, const char *reason,
                          void *data, GError **error)
{
    Run *run = data;
    SgCell cell;

    if (!run->send->queues[queue])
        return TRUE;
    const LastMessage last = { ++run->total };

    run->has_undated |= sg_record_is_undated(record);
    for (gsize at = 0; record->repeat && sg_reading_next_cell(&record->reading, &at, &cell);)
        g_hash_table_insert(run->repeats, g_strdup(cell_name(run, &record->reading, &cell)),
                            g_memdup2(&last, sizeof last));
    return TRUE;
}

static void leave_out_replaced_cells(Run *run, SgReading *reading)
{
    SgCell cell;

    g_string_truncate(run->cells, 0);
    for (gsize at = 0; sg_reading_next_cell(reading, &at, &cell);) {
        const LastMessage *last = g_hash_table_lookup(run->repeats, cell_name(run, reading, &cell));

        if (!last || last->number == run->number)
            sg_cells_append(run->cells, cell.column, cell.text, cell.bytes);
    }
    reading->cells = run->cells->str;
    reading->cells_bytes = run->cells->len;
}

static void report_conflict(gpointer data, const SgStoreConflict *conflict)
{
    Run *run = data;
    g_autofree char *time = sg_time_format(conflict->time_ms, run->zone);

    if (run->conflicts_shown++ < CONFLICTS_SHOWN)
        sg_report_problem(run->send->reporter,
                          "device \"%s\" already has %s = %.*s at %s, but the spool has %.*s",
                          conflict->device, conflict->column,
                          (int)MIN(conflict->stored.bytes, SHOWN_VALUE_BYTES),
                          conflict->stored.data, time,
                          (int)MIN(conflict->given.bytes, SHOWN_VALUE_BYTES), conflict->given.data);
}

/* Whether one gateway can have counted on from @earlier to @later. It rounds the running sum of
 * the counts, so that sum never falls, and a single count falls by one second at most. */
static gboolean counts_on(const SgStateRow *earlier, const SgStateRow *later)
{
    gint64 gained = 0;
    gboolean differs = FALSE;

    for (guint column = SG_STATE_ONLINE; column < SG_STATE_COLUMNS; column++) {
        gint64 change = (gint64)later->seconds[column] - earlier->seconds[column];

        gained += change;
        differs |= change != 0;
        if (change < -1 || gained < 0)
            return FALSE;
    }
    return gained > 0 || !differs;
}

/* Whether to put @row, given the table's row @found. Counts the reason if not. */
static gboolean replaces_state(Run *run, const SgRow *row, const SgRow *found)
{
    const SgStateFormat *format = &run->state_table->states;
    SgStateRow ours, stored;
    gint64 gained = 0;

    if (!sg_phoenix_decode(format, row, &ours, NULL) ||
        !sg_phoenix_decode(format, found, &stored, NULL)) {
        run->other_states++;
        return FALSE;
    }
    for (guint column = SG_STATE_ONLINE; column < SG_STATE_COLUMNS; column++)
        gained += (gint64)ours.seconds[column] - stored.seconds[column];
    if (gained > 0 && (run->send->overwrite || counts_on(&stored, &ours)))
        return TRUE;
    if (gained > 0)
        run->fuller_states++;
    else if (counts_on(&ours, &stored))
        run->present_states++;
    else
        run->other_states++;
    return FALSE;
}

static gboolean put_states(Run *run, GError **error)
{
    SgSlice keys[STATE_BATCH_ROWS];
    SgRow rows[STATE_BATCH_ROWS];
    guint n_keys = run->n_states, n = 0;

    if (n_keys == 0)
        return TRUE;
    run->n_states = 0;
    for (guint i = 0; i < n_keys; i++)
        keys[i] = run->states[i].row.key;
    g_autoptr(SgPage) page = sg_retry_get(run->client, run->state_table, keys, n_keys, error);

    if (!page)
        return FALSE;
    for (guint i = 0; i < n_keys; i++)
        if (!page->rows[i].n_cells || replaces_state(run, &run->states[i].row, &page->rows[i]))
            rows[n++] = run->states[i].row;
    if (n > 0 && !run->send->dry_run &&
        !sg_retry_put(run->client, run->state_table, rows, n, error))
        return FALSE;
    run->sent_states += n;
    g_string_chunk_clear(run->state_texts);
    return TRUE;
}

static gboolean open_state_table(Run *run, GError **error)
{
    const SgHbaseConfig *config = run->send->config;
    gboolean create = config->create_tables && !run->send->dry_run;

    run->states = g_new(SgPhoenixRow, STATE_BATCH_ROWS);
    run->state_table =
        sg_table_open_or_create(run->client, config, SG_STATE_TABLE, NULL, create, error);
    return run->state_table && sg_catalog_purges(run->client, config->table, &run->purges, error);
}

static gboolean add_state(Run *run, SgReading *reading, GError **error)
{
    if (!run->send->config->state_table) {
        run->skipped_states++;
        return TRUE;
    }
    if (!run->state_table && !open_state_table(run, error))
        return FALSE;
    SgPhoenixRow *state = &run->states[run->n_states];

    reading->cells =
        g_string_chunk_insert_len(run->state_texts, reading->cells, (gssize)reading->cells_bytes);
    if (!sg_phoenix_encode_reading(&run->state_table->states, reading, state)) {
        run->misdated++;
        return TRUE;
    }
    /* A running gateway may put its row between our get and our put. Being a millisecond older,
     * ours then loses the tie. After a purge, an older row might stay hidden. */
    gint64 purge_ms = sg_purges_shift_ms(&run->purges, reading->time_ms);

    for (guint i = 0; i < state->row.n_cells; i++)
        state->cells[i].timestamp_ms += purge_ms ? purge_ms : -1;
    return ++run->n_states < STATE_BATCH_ROWS || put_states(run, error);
}

/* If some rows are undated, they are the ones whose clock was wrong. Otherwise all that were dated
 * by the gateway's clock are. */
static gboolean is_shifted(const Run *run, const SgSpoolRecord *record)
{
    SgReadingKind kind = record->reading.kind;

    return run->has_undated
               ? sg_record_is_undated(record)
               : kind == SG_READING_POLL || kind == SG_READING_ARRIVAL || kind == SG_READING_STATE;
}

static gboolean send_row(SgQueueId queue, const SgSpoolRecord *record, const char *reason,
                         void *data, GError **error)
{
    Run *run = data;
    const SgSpoolSend *send = run->send;
    SgReading reading = record->reading;

    if (!send->queues[queue])
        return TRUE;
    if (++run->number % ROWS_PER_PROGRESS == 0)
        sg_report_progress(send->reporter, "sending", run->number,
                           (double)run->number / (double)run->total);
    /* Even where no value differs, such a row would add its columns to another site's device. */
    if (reason && g_str_has_prefix(reason, SG_CLASH_REASON)) {
        ++*(reading.kind == SG_READING_STATE ? &run->other_states : &run->clashing);
        return TRUE;
    }
    if (sg_record_is_undated(record) && !send->shifts) {
        run->undated++;
        return TRUE;
    }
    if (is_shifted(run, record))
        reading.time_ms += send->shift_ms;
    if (reading.kind == SG_READING_STATE && reading.time_ms == record->reading.time_ms)
        return add_state(run, &reading, error);
    if (reading.kind == SG_READING_STATE && send->shift_ms % send->config->state_interval_ms != 0) {
        run->unshifted_states++;
        return TRUE;
    }
    if (reading.kind != SG_READING_TIMED &&
        (!sg_clock_is_plausible(reading.time_ms) || reading.time_ms > run->future_ms)) {
        run->misdated++;
        return TRUE;
    }
    if (reading.kind == SG_READING_STATE)
        return add_state(run, &reading, error);
    if (reading.kind == SG_READING_TIMED && g_hash_table_size(run->repeats) > 0)
        leave_out_replaced_cells(run, &reading);
    return reading.cells_bytes == 0 || sg_store_add_reading(run->store, &reading, 0, error);
}

static void append_count(GString *out, const char *before, guint64 count, const char *after)
{
    if (count)
        g_string_append_printf(out, "%s%" G_GUINT64_FORMAT " %s", before, count, after);
}

static void report_counts(const Run *run, const SgTableInfo *table)
{
    const SgStoreCounts *counts = sg_store_counts(run->store);
    guint64 stored = counts->stored + counts->replaced;
    g_autoptr(GString) rest = g_string_new(NULL);

    append_count(rest, ", ", counts->replaced, "of them over other values");
    append_count(rest, ", ", counts->present, "there already");
    append_count(rest, "; ", run->sent_states,
                 sg_plural(run->sent_states, "state row", "state rows"));
    append_count(rest, "; ", run->present_states,
                 sg_plural(run->present_states, "state row was there already",
                           "state rows were there already"));
    sg_report_result(run->send->reporter, "%s: %s %" G_GUINT64_FORMAT " reading%s%s", table->name,
                     run->send->dry_run ? "would store" : "stored", stored, sg_plural_s(stored),
                     rest->str);
    if (run->skipped_states)
        sg_report_note(run->send->reporter,
                       "%" G_GUINT64_FORMAT " state %s left out, as state_table is not set",
                       run->skipped_states, sg_plural(run->skipped_states, "row is", "rows are"));
    if (run->unshifted_states)
        sg_report_note(run->send->reporter,
                       "%" G_GUINT64_FORMAT
                       " state %s left out, as --shift is not a multiple of state_interval",
                       run->unshifted_states,
                       sg_plural(run->unshifted_states, "row is", "rows are"));
}

static gboolean require_all_stored(const Run *run, guint64 damaged, GError **error)
{
    const SgStoreCounts *counts = sg_store_counts(run->store);
    g_autoptr(GString) causes = g_string_new(NULL);

    append_count(causes, "\n", counts->conflicts,
                 "have other values than the table. To replace the table's, add --overwrite.");
    append_count(causes, "\n", run->clashing,
                 "have a device id that another gateway wrote for the same time. Save the "
                 "readings with \"saltgate spool export --only set-aside --format csv\", change "
                 "the id if that is another device, and store the file with \"saltgate load\".");
    append_count(
        causes, "\n", run->other_states,
        "are state rows of windows that another gateway has counted too. The table keeps its own.");
    append_count(causes, "\n", run->fuller_states,
                 "are state rows that count more seconds than the table's, but disagree with them, "
                 "as when a device has moved. To replace the table's, add --overwrite.");
    append_count(causes, "\n", run->undated,
                 "may have a wrong time, as the gateway's clock was never confirmed. See their "
                 "times with \"saltgate spool export\". Then add --shift 0s if they are right, or "
                 "for example --shift 3h if they are three hours too early.");
    append_count(causes, "\n", run->misdated,
                 "would have a time before 2026 or in the future. Check --shift.");
    append_count(causes, "\n", counts->expired,
                 "are past the table's TTL. Lengthen it with \"saltgate table set-ttl\".");
    append_count(causes, "\n", damaged, "are damaged, or their file is missing.");
    return causes->len == 0 || sg_fail(error, SG_ERROR_FAILED, "some rows of %s are not stored:%s",
                                       run->send->dir, causes->str);
}

static gboolean send_rows(Run *run, SgIo *io, GError **error)
{
    const SgSpoolSend *send = run->send;
    g_autoptr(SgTableInfo) table = sg_store_open_table(
        send->config, NULL, send->config->create_tables && !send->dry_run, error);
    const SgStoreOptions options = { send->config,  table,           send->overwrite,
                                     send->dry_run, report_conflict, run };
    g_autoptr(SgStore) store = run->store = table ? sg_store_new(&options, error) : NULL;
    SgSpoolTotals totals;

    if (!store)
        return FALSE;
    gboolean sent = sg_stopped_spool_read(io, send_row, run, &totals, error) &&
                    put_states(run, error) && sg_store_finish(store, error);

    report_counts(run, table);
    if (!sent) {
        g_prefix_error(error, "sending stopped, and is safe to run again: ");
        return FALSE;
    }
    sg_stopped_spool_check_found(send->dir, &totals);
    return require_all_stored(run, totals.damaged, error);
}

gboolean sg_spool_send(const SgSpoolSend *send, GError **error)
{
    g_autoptr(SgIo) io = sg_io_new(send->dir);
    g_autoptr(GTimeZone) zone = g_time_zone_new_local();
    g_autoptr(GHashTable) repeats = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_autoptr(GString) text = g_string_new(NULL), cells = g_string_new(NULL);
    g_autoptr(GStringChunk) state_texts = g_string_chunk_new(4096);
    g_autoptr(SgClient) client = sg_client_new(send->config, -1);
    Run run = { send,
                zone,
                sg_clock_wall_ms() + SG_MINUTE_MS,
                .repeats = repeats,
                .text = text,
                .cells = cells,
                .client = client,
                .state_texts = state_texts };
    SgSpoolTotals totals;
    gboolean sent =
        sg_stopped_spool_read(io, count_row, &run, &totals, error) && send_rows(&run, io, error);

    g_clear_pointer(&run.state_table, sg_table_info_free);
    g_free(run.states);
    return sent;
}

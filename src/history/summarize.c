#include "history/summarize.h"

#include "core/error.h"
#include "hbase/call.h"
#include "history/summarize_days.h"
#include "summary/summary_row.h"

/* These bound the memory: the marks of one round, and the days that are computed together. */
#define ROUND_MARKS 100000
#define GROUP_DAYS 1000

/* A mark whose hours can be computed. */
typedef struct {
    GBytes *key;
    const SgName *device;
    SgTimeRange hours;
    gint64 timestamp_ms;
    gint64 ready_ms; /* since when, by HBase's clock */
} Ready;

typedef struct {
    const SgHistory *history;
    SgShare share;
    SgSummarizeCounts *counts;
    char *marks_table;
    SgClient *writer;
    SgQuery query;
    gint64 now_ms; /* by HBase's clock */

    GArray *ready;
    gint64 horizon_ms; /* marks that start at or after this wait for a later round */
    guint n_deleted;
    GArray *jobs;
    double fraction;
} Round;

static void ready_clear(gpointer ready)
{
    g_bytes_unref(((Ready *)ready)->key);
}

static void round_clear(Round *round)
{
    g_free(round->marks_table);
    sg_pool_free(round->query.pool);
    sg_client_free(round->writer);
    sg_names_free(round->query.devices);
    sg_names_free(round->query.columns);
    g_array_unref(round->ready);
    g_array_unref(round->jobs);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Round, round_clear)

gboolean sg_summarize_prepare(const SgHistory *history, GError **error)
{
    for (SgSummaryTable kind = 0; kind < SG_SUMMARY_TABLES; kind++) {
        g_autofree char *name = sg_summary_table_name(history->table->name, kind);
        g_autoptr(GError) cause = NULL;
        g_autoptr(SgPage) page =
            sg_client_get(history->client, name, &(SgColumns){ SG_SUMMARY_FAMILY },
                          &(SgSlice)SG_SLICE(SG_CLOCK_ROW), 1, &cause);

        if (page || !sg_summary_table_is_missing(history->client, name, cause))
            continue;
        if (!history->config->hbase.create_tables)
            return sg_fail(error, SG_ERROR_FAILED,
                           "table \"%s\" does not exist, and create_tables is off; run \"saltgate "
                           "table create\"",
                           name);
        if (!sg_summary_table_create(history->client, history->table->name, kind, error))
            return FALSE;
    }
    return TRUE;
}

static gboolean read_clock(Round *round, GError **error)
{
    const SgRowCell cell = { SG_SLICE("t"), SG_SLICE(""), SG_SERVER_TIME };
    const SgRow row = { SG_SLICE(SG_CLOCK_ROW), &cell, 1 };
    SgClient *client = round->query.client;

    if (!sg_client_put(client, round->marks_table, SG_SUMMARY_FAMILY, &row, 1, error)) {
        sg_client_diagnose(client, round->marks_table, error);
        return FALSE;
    }

    g_autoptr(SgPage) page = sg_get_with_retries(
        client, round->marks_table, &(SgColumns){ SG_SUMMARY_FAMILY }, &row.key, 1, error);
    round->now_ms = page && page->rows->n_cells ? page->rows->cells->timestamp_ms : 0;
    return page != NULL;
}

/* The hour of which some rows have expired and some have not. */
static SgTimeRange expiring_hour(const Round *round)
{
    gint64 start_ms =
        sg_clock_align(sg_table_oldest_ms(round->query.table, sg_clock_wall_ms()), SG_HOUR_MS);

    return (SgTimeRange){ start_ms, start_ms + SG_HOUR_MS };
}

static int compare_times(gint64 a_ms, gint64 b_ms)
{
    return (a_ms > b_ms) - (a_ms < b_ms);
}

static int compare_starts(gconstpointer a, gconstpointer b)
{
    return compare_times(((const Ready *)a)->hours.from_ms, ((const Ready *)b)->hours.from_ms);
}

static int compare_ends(gconstpointer a, gconstpointer b)
{
    return compare_times(((const Ready *)a)->hours.to_ms, ((const Ready *)b)->hours.to_ms);
}

/* Keeps the earlier half of the marks. */
static void lower_horizon(Round *round)
{
    g_array_sort(round->ready, compare_starts);
    g_array_set_size(round->ready, ROUND_MARKS / 2);
    round->horizon_ms = g_array_index(round->ready, Ready, round->ready->len - 1).hours.from_ms;
}

static void consider_mark(Round *round, const SgRow *row)
{
    SgTimeRange expiring = expiring_hour(round);
    SgStoredMark mark;

    if (!sg_mark_parse(row, &mark))
        return;

    gint64 ready_ms = MAX(mark.timestamp_ms + (mark.open ? SG_MARK_LEASE_MS : 0), mark.hours.to_ms);
    round->counts->some_wait |= ready_ms > round->now_ms;
    if (ready_ms > round->now_ms || mark.hours.from_ms >= round->horizon_ms ||
        (mark.hours.from_ms == expiring.from_ms && mark.hours.to_ms == expiring.to_ms))
        return;

    Ready ready = { g_bytes_new(row->key.data, row->key.bytes),
                    sg_names_intern(round->query.devices, mark.device, strlen(mark.device)),
                    mark.hours, mark.timestamp_ms, ready_ms };
    g_array_append_val(round->ready, ready);
    if (round->ready->len == ROUND_MARKS)
        lower_horizon(round);
}

static gboolean read_marks(Round *round, GError **error)
{
    for (guint bucket = round->share.index; bucket < round->query.table->keys.buckets;
         bucket += round->share.count) {
        SgBucketBounds bounds = sg_key_bucket_bounds(bucket);
        SgScan scan = { sg_slice_of(bounds.start),
                        sg_slice_of(bounds.stop),
                        { SG_SUMMARY_FAMILY } };
        g_autoptr(SgCursor) cursor = sg_cursor_new(round->query.client, round->marks_table, &scan);

        while (!sg_cursor_done(cursor)) {
            g_autoptr(SgPage) page = sg_cursor_next(cursor, error);

            if (!page)
                return FALSE;
            for (guint i = 0; i < page->n_rows; i++)
                consider_mark(round, &page->rows[i]);
        }
    }
    sg_names_close(round->query.devices);
    return TRUE;
}

/* Devices were added bucket by bucket, so those of a bucket stay together. */
static int compare_jobs(gconstpointer first, gconstpointer second)
{
    const SgDayJob *a = first, *b = second;

    return a->day_ms != b->day_ms ? compare_times(a->day_ms, b->day_ms)
                                  : compare_times(a->device->index, b->device->index);
}

static void plan_jobs(Round *round)
{
    g_autoptr(GArray) parts = g_array_new(FALSE, FALSE, sizeof(SgDayJob));
    gint64 oldest_ms = MAX(expiring_hour(round).to_ms, sg_clock_align(SG_KEY_MIN_MS, SG_HOUR_MS));

    for (guint i = 0; i < round->ready->len; i++) {
        const Ready *ready = &g_array_index(round->ready, Ready, i);

        for (gint64 from_ms = MAX(ready->hours.from_ms, oldest_ms); from_ms < ready->hours.to_ms;) {
            SgDayJob part = { ready->device, sg_clock_align(from_ms, SG_DAY_MS), 0,
                              ready->ready_ms };

            for (; from_ms < MIN(ready->hours.to_ms, part.day_ms + SG_DAY_MS);
                 from_ms += SG_HOUR_MS)
                part.hours |= 1U << (from_ms - part.day_ms) / SG_HOUR_MS;
            g_array_append_val(parts, part);
        }
    }
    g_array_sort(parts, compare_jobs);
    for (guint i = 0; i < parts->len; i++) {
        const SgDayJob *part = &g_array_index(parts, SgDayJob, i);

        if (i == 0 || compare_jobs(part - 1, part) != 0)
            g_array_append_val(round->jobs, *part);

        SgDayJob *job = &g_array_index(round->jobs, SgDayJob, round->jobs->len - 1);
        job->hours |= part->hours;
        job->timestamp_ms = MAX(job->timestamp_ms, part->timestamp_ms);
    }
}

/* The mark of the expiring hour stays, so that queries read what is left of its rows. */
static gboolean delete_marks_before(Round *round, gint64 time_ms, GError **error)
{
    g_autoptr(SgRowList) deletes = sg_row_list_new();
    g_autoptr(SgRowList) puts = sg_row_list_new();
    SgTimeRange expiring = expiring_hour(round);
    g_autofree char *narrowed = g_strdup_printf(
        SG_MARK_FORMAT, SG_MARK_CLOSED, expiring.from_ms / SG_HOUR_MS, expiring.to_ms / SG_HOUR_MS);

    for (; round->n_deleted < round->ready->len; round->n_deleted++) {
        const Ready *ready = &g_array_index(round->ready, Ready, round->n_deleted);
        gboolean stays =
            ready->hours.from_ms <= expiring.from_ms && ready->hours.to_ms >= expiring.to_ms;
        SgSlice key;

        if (ready->hours.to_ms > time_ms)
            break;
        key.data = g_bytes_get_data(ready->key, &key.bytes);
        sg_row_list_add(stays ? puts : deletes, key);
        sg_row_list_add_cell(
            stays ? puts : deletes,
            (SgRowCell){ SG_SLICE(SG_MARK_COLUMN), sg_slice_of(narrowed), ready->timestamp_ms });
    }
    return sg_row_list_put(puts, round->writer, round->marks_table, error) &&
           sg_row_list_delete(deletes, round->writer, round->marks_table, error);
}

static void report(gpointer data, guint64 rows, double fraction)
{
    const Round *round = data;

    if (round->history->progress)
        round->history->progress(
            round->history->data, round->counts->rows + rows,
            round->fraction + CLAMP(fraction, 0, 1) *
                                  MIN((double)GROUP_DAYS / round->jobs->len, 1 - round->fraction));
}

static gboolean run_round(Round *round, GError **error)
{
    if (!read_clock(round, error) || !read_marks(round, error))
        return FALSE;
    plan_jobs(round);
    g_array_sort(round->ready, compare_ends);
    for (guint done = 0; done < round->jobs->len;) {
        const SgDayJob *jobs = &g_array_index(round->jobs, SgDayJob, done);
        guint n_jobs = MIN(round->jobs->len - done, GROUP_DAYS);

        round->fraction = (double)done / round->jobs->len;
        if (!sg_summarize_days(&round->query, round->writer, jobs, n_jobs, &round->counts->rows,
                               error))
            return FALSE;
        for (guint i = 0; i < n_jobs; i++)
            round->counts->hours += (guint)__builtin_popcount(jobs[i].hours);
        done += n_jobs;
        if (done < round->jobs->len && !delete_marks_before(round, jobs[n_jobs].day_ms, error))
            return FALSE;
    }
    return delete_marks_before(round, G_MAXINT64, error);
}

gboolean sg_summarize(const SgHistory *history, SgShare share, SgSummarizeCounts *counts,
                      GError **error)
{
    *counts = (SgSummarizeCounts){ 0 };
    for (gboolean more = TRUE; more;) {
        g_auto(Round) round = {
            history,
            share,
            counts,
            sg_summary_table_name(history->table->name, SG_MARKS_TABLE),
            sg_client_new(sg_client_config(history->client), history->cancel_fd),
            { history->client, sg_pool_new(history->client, history->cancel_fd), history->table,
              sg_names_new(), sg_names_new(), .progress = report, .progress_data = &round },
            .ready = g_array_new(FALSE, FALSE, sizeof(Ready)),
            .horizon_ms = G_MAXINT64,
            .jobs = g_array_new(FALSE, FALSE, sizeof(SgDayJob)),
        };

        g_array_set_clear_func(round.ready, ready_clear);
        if (!run_round(&round, error))
            return FALSE;
        more = round.horizon_ms < G_MAXINT64;
    }
    return TRUE;
}

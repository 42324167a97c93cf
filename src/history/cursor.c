#include "history/cursor.h"

#include "core/clock.h"
#include "hbase/call.h"
#include "hbase/diagnose.h"
#include "hbase/key.h"

#define FIRST_PAGE_ROWS 100 /* until the width of a row is known */
#define PAGE_BYTES (1024 * 1024)
#define CELL_OVERHEAD_BYTES 64

#define RETRY_FOR_MS (20 * SG_SECOND_MS) /* a Thrift server restarts in less */
/* HBase takes a minute or two to notice a dead region server, and to open its regions elsewhere. */
#define REGION_TIMEOUTS 12
#define ATTEMPTS_MIN 3

#define BUCKET_BYTES 3
#define FIRST_SPAN_MS (15 * SG_MINUTE_MS)
#define QUICK_MS 150
#define SLOW_MS (2 * SG_SECOND_MS)
#define SPLITS_MAX 16 /* before a page is measured again */
#define SPLIT_FILL 0.95

struct SgCursor {
    SgClient *client;
    const char *table;
    SgScan scan;
    GString *start, *stop, *filter;
    guint fitting_rows;
    gsize time_at;  /* in a key; 0: nowhere */
    gint64 span_ms; /* 0: not sliced */
    double row_ms;  /* the time from row to row in the last full page */
    guint splits_left;
    gboolean done;
};

gboolean sg_retry(SgRetry *retry, SgClient *client, const char *table, GError *cause,
                  GError **error)
{
    gboolean dropped = sg_diagnose_outage(cause);
    gboolean refused = g_error_matches(cause, SG_HBASE_ERROR, SG_HBASE_ERROR_REFUSED);

    if (retry->failures++ == 0) {
        retry->backoff = (SgBackoff){ .first_ms = 50, .cap_ms = SG_SECOND_MS };
        retry->deadline_ms = sg_clock_boot_ms() + RETRY_FOR_MS;
    }
    gint64 late_ms = sg_clock_boot_ms() - retry->deadline_ms;
    gint64 region_ms = REGION_TIMEOUTS * sg_client_config(client)->timeout_ms - RETRY_FOR_MS;

    if (((dropped || refused) && retry->failures < ATTEMPTS_MIN) ||
        (dropped && (late_ms < 0 || (late_ms < region_ms && sg_client_ping(client, NULL))))) {
        g_error_free(cause);
        g_usleep((gulong)sg_backoff_next_ms(&retry->backoff) * 1000);
        return TRUE;
    }
    sg_client_diagnose(client, table, &cause);
    g_propagate_error(error, cause);
    return FALSE;
}

static SgSlice slice_of(const GString *text)
{
    return (SgSlice){ text->str, text->len };
}

static GString *string_of(SgSlice slice)
{
    return g_string_new_len(slice.data, (gssize)slice.bytes);
}

SgCursor *sg_cursor_new(SgClient *client, const char *table, const SgScan *scan)
{
    SgCursor *cursor = g_new0(SgCursor, 1);

    *cursor = (SgCursor){ client,
                          table,
                          *scan,
                          string_of(scan->start),
                          string_of(scan->stop),
                          string_of(scan->filter),
                          .fitting_rows = FIRST_PAGE_ROWS };
    sg_cursor_set_rows(cursor, scan->rows ? scan->rows : SG_PAGE_ROWS);
    return cursor;
}

void sg_cursor_free(SgCursor *cursor)
{
    if (!cursor)
        return;
    g_string_free(cursor->start, TRUE);
    g_string_free(cursor->stop, TRUE);
    g_string_free(cursor->filter, TRUE);
    g_free(cursor);
}

void sg_cursor_slice_by_time(SgCursor *cursor)
{
    if (!cursor->time_at)
        cursor->time_at = BUCKET_BYTES;
    cursor->span_ms = FIRST_SPAN_MS;
}

void sg_cursor_allow_splits(SgCursor *cursor, gsize time_at)
{
    cursor->time_at = time_at;
}

void sg_cursor_set_client(SgCursor *cursor, SgClient *client)
{
    cursor->client = client;
}

static guint page_rows(const SgCursor *cursor)
{
    return MIN(cursor->scan.rows, cursor->fitting_rows);
}

void sg_cursor_set_rows(SgCursor *cursor, guint rows)
{
    cursor->scan.rows = rows;
}

void sg_cursor_fix_rows(SgCursor *cursor, guint rows)
{
    cursor->scan.rows = cursor->fitting_rows = rows;
    cursor->span_ms = 0;
}

void sg_cursor_set_filter(SgCursor *cursor, const char *filter)
{
    g_string_assign(cursor->filter, filter ? filter : "");
}

static gboolean is_before_stop(const SgCursor *cursor, const GString *key)
{
    const GString *stop = cursor->stop;
    int order = memcmp(key->str, stop->str, MIN(key->len, stop->len));

    if (order == 0)
        order = (key->len > stop->len) - (key->len < stop->len);
    return stop->len == 0 || (cursor->scan.reversed ? order > 0 : order < 0);
}

void sg_cursor_seek(SgCursor *cursor, SgSlice key)
{
    g_string_append_len(g_string_truncate(cursor->start, 0), key.data, (gssize)key.bytes);
    cursor->done |= !is_before_stop(cursor, cursor->start);
}

/* Backwards, this is exact for keys that are text, which never holds 0xFF. */
static void step_past(SgCursor *cursor, SgSlice key)
{
    g_autoptr(GString) next = string_of(key);

    if (!cursor->scan.reversed) {
        g_string_append_c(next, '\0');
    } else if (next->str[next->len - 1] == '\0') {
        g_string_truncate(next, next->len - 1);
    } else {
        next->str[next->len - 1]--;
        g_string_append_c(next, '\xff');
    }
    sg_cursor_seek(cursor, slice_of(next));
}

gboolean sg_cursor_done(const SgCursor *cursor)
{
    return cursor->done;
}

/* 0 if the start has no time where one is expected. */
static gint64 start_ms(const SgCursor *cursor)
{
    const char *digits = cursor->start->str + MIN(cursor->start->len, cursor->time_at);

    return cursor->time_at && strspn(digits, "0123456789") == SG_KEY_TIME_DIGITS
               ? g_ascii_strtoll(digits, NULL, 10)
               : 0;
}

/* The key @span_ms after the start, or NULL if that is not before the stop. */
static GString *key_after(const SgCursor *cursor, gint64 span_ms)
{
    gint64 time_ms = start_ms(cursor);

    if (span_ms <= 0 || time_ms < SG_KEY_MIN_MS || time_ms + span_ms > SG_KEY_MAX_MS)
        return NULL;
    g_autoptr(GString) key = g_string_new_len(cursor->start->str, (gssize)cursor->time_at);
    g_string_append_printf(key, "%" G_GINT64_FORMAT, time_ms + span_ms);
    return is_before_stop(cursor, key) ? g_steal_pointer(&key) : NULL;
}

SgCursor *sg_cursor_split(SgCursor *cursor)
{
    g_autoptr(GString) end =
        cursor->splits_left
            ? key_after(cursor, (gint64)(cursor->row_ms * page_rows(cursor) * SPLIT_FILL))
            : NULL;

    if (!end)
        return NULL;
    SgCursor *part = g_memdup2(cursor, sizeof *cursor);
    part->start = string_of(slice_of(cursor->start));
    part->stop = string_of(slice_of(end));
    part->filter = string_of(slice_of(cursor->filter));
    cursor->splits_left--;
    sg_cursor_seek(cursor, slice_of(end));
    return part;
}

/* Moves over a stretch without any rows, which a slice would cross only step by step. */
static gboolean skip_to_a_row(SgCursor *cursor, GError **error)
{
    SgScan scan = { slice_of(cursor->start),
                    slice_of(cursor->stop),
                    { cursor->scan.columns.family },
                    SG_SLICE(SG_FILTER_KEYS_ONLY),
                    .rows = 1 };
    g_autoptr(SgPage) page = sg_client_scan(cursor->client, cursor->table, &scan, error);

    if (page && page->n_rows > 0)
        sg_cursor_seek(cursor, page->rows[0].key);
    else if (page)
        cursor->done = TRUE;
    return page != NULL;
}

static void fit_rows(SgCursor *cursor, const SgPage *page)
{
    guint64 bytes = 1;

    for (const SgRow *row = page->rows; row < page->rows + page->n_rows; row++) {
        for (const SgRowCell *cell = row->cells; cell < row->cells + row->n_cells; cell++)
            bytes += cell->qualifier.bytes + cell->value.bytes + CELL_OVERHEAD_BYTES;
    }
    if (page->n_rows > 0)
        cursor->fitting_rows = (guint)(PAGE_BYTES * (guint64)page->n_rows / bytes) + 1;
}

gint64 sg_cursor_fit_span(gint64 span_ms, gint64 took_ms)
{
    if (took_ms > SLOW_MS)
        return MAX(span_ms / (took_ms / SLOW_MS) / 2, SG_SECOND_MS);
    if (took_ms > SLOW_MS / 2)
        return span_ms;
    return MIN(span_ms * (took_ms < QUICK_MS ? 4 : 2), SG_KEY_MAX_MS);
}

static void pass_full_page(SgCursor *cursor, const SgPage *page)
{
    step_past(cursor, page->rows[0].key);
    gint64 first_ms = start_ms(cursor);
    step_past(cursor, page->rows[page->n_rows - 1].key);
    cursor->row_ms = first_ms ? (double)(start_ms(cursor) - first_ms) / page->n_rows : 0;
}

static SgPage *fetch(SgCursor *cursor, GError **error)
{
    g_autoptr(GString) end = key_after(cursor, cursor->span_ms);
    gint64 began_ms = sg_clock_boot_ms();
    SgScan scan = cursor->scan;

    scan.start = slice_of(cursor->start);
    scan.stop = slice_of(end ? end : cursor->stop);
    scan.filter = slice_of(cursor->filter);
    scan.rows = page_rows(cursor);
    g_autoptr(SgPage) page = sg_client_scan(cursor->client, cursor->table, &scan, error);
    gboolean full = page && page->n_rows >= scan.rows;
    gint64 took_ms = sg_clock_boot_ms() - began_ms;

    /* A failure may have been a timeout. A full page says nothing of the rest of its slice. */
    if (!page)
        took_ms = MAX(took_ms, 2 * SLOW_MS);
    if (cursor->span_ms && (took_ms > SLOW_MS || (end && !full)))
        cursor->span_ms = sg_cursor_fit_span(cursor->span_ms, took_ms);
    if (!page)
        return NULL;
    fit_rows(cursor, page);
    cursor->splits_left = full ? SPLITS_MAX : 0;
    if (full)
        pass_full_page(cursor, page);
    else if (end)
        sg_cursor_seek(cursor, slice_of(end));
    else
        cursor->done = TRUE;
    if (!cursor->done && page->n_rows == 0 && !skip_to_a_row(cursor, error))
        return NULL;
    return g_steal_pointer(&page);
}

SgPage *sg_cursor_next(SgCursor *cursor, GError **error)
{
    SgRetry retry = { 0 };

    for (;;) {
        GError *cause = NULL;
        SgPage *page = fetch(cursor, &cause);

        if (page || !sg_retry(&retry, cursor->client, cursor->table, cause, error))
            return page;
    }
}

SgPage *sg_get_with_retries(SgClient *client, const char *table, const SgColumns *columns,
                            const SgSlice *keys, guint n_keys, GError **error)
{
    SgRetry retry = { 0 };

    for (;;) {
        GError *cause = NULL;
        SgPage *page = sg_client_get(client, table, columns, keys, n_keys, &cause);

        if (page || !sg_retry(&retry, client, table, cause, error))
            return page;
    }
}

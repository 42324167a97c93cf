#include "history/reader.h"

#include "core/clock.h"
#include "core/error.h"
#include "core/salt.h"
#include "history/fetcher.h"

#define DEVICE_COLUMN "deviceid"
#define SAMPLE_ROWS 10

/* More than this would push the rows that others ask for out of the block cache. */
#define BULK_RANGE_MS (2 * SG_HOUR_MS)

/* A walk reads this many keys of each bucket, and then skips from device to device. */
#define WALK_WHOLE_ROWS 1000
#define WALK_SKIPPING_ROWS 1
#define WALK_SKIPPED_DIGITS 10

static const SgSlice keys_only = SG_SLICE(SG_FILTER_KEYS_ONLY);

static gboolean refuse_keys(const SgTableInfo *table, SgSlice key, GError **error)
{
    return sg_fail(error, SG_ERROR_FAILED,
                   "table \"%s\" has keys such as \"%.*s\", which do not fit layout = %s with "
                   "buckets = %u; \"saltgate table show\" tells what to set in [hbase]",
                   table->name, (int)MIN(key.bytes, SG_DEVICE_ID_MAX_BYTES), key.data,
                   sg_layout_names[table->keys.layout], table->keys.buckets);
}

/* Keys of no layout are passed over, if others fit. */
static gboolean check_sample(const SgTableInfo *table, const SgPage *page, gboolean *any_fits,
                             GError **error)
{
    for (const SgRow *row = page->rows; row < page->rows + page->n_rows; row++) {
        SgKeyParts key;

        if (!sg_key_parse(table->keys.layout, row->key.data, row->key.bytes, &key))
            continue;
        g_autofree char *id = g_strndup(key.device, key.device_bytes);
        if (g_utf8_validate(id, -1, NULL) && sg_salt_bucket(id, table->keys.buckets) != key.bucket)
            return refuse_keys(table, row->key, error);
        *any_fits = TRUE;
    }
    return TRUE;
}

/* Under a wrong layout or bucket count, a query would look in the wrong place and find nothing.
 * This samples each bucket that has rows. */
static gboolean check_keys(SgClient *client, const SgTableInfo *table, GError **error)
{
    SgScan scan = { SG_SLICE("0"), SG_SLICE(":"), { table->family }, keys_only, SAMPLE_ROWS };
    g_autoptr(SgCursor) cursor = sg_cursor_new(client, table->name, &scan);
    g_autoptr(GString) last = g_string_new(NULL);
    gboolean any_fits = FALSE;

    while (!sg_cursor_done(cursor)) {
        g_autoptr(SgPage) page = sg_cursor_next(cursor, error);

        if (!page || !check_sample(table, page, &any_fits, error))
            return FALSE;
        if (page->n_rows == 0)
            break;
        SgSlice key = page->rows[page->n_rows - 1].key;
        g_string_append_len(g_string_truncate(last, 0), key.data, (gssize)key.bytes);
        char next_bucket[] = { last->str[0], (char)(last->str[1] + 1) };
        if (!g_ascii_isdigit(last->str[1]))
            break;
        sg_cursor_seek(cursor, (SgSlice){ next_bucket, sizeof next_bucket });
    }
    return any_fits || last->len == 0 ||
           refuse_keys(table, (SgSlice){ last->str, last->len }, error);
}

/* A scan of a disabled table is answered only after minutes. */
static gboolean check_enabled(SgClient *client, const SgTableInfo *table, GError **error)
{
    gboolean enabled = TRUE;

    if (!table->described || !sg_admin_is_enabled(client, table->name, &enabled, NULL) || enabled)
        return TRUE;
    return sg_fail(error, SG_ERROR_FAILED, "table \"%s\" is disabled; enable it in the HBase shell",
                   table->name);
}

SgTableInfo *sg_query_open(SgClient *client, const SgHbaseConfig *config, SgTableKind kind,
                           const char *name, GError **error)
{
    g_autoptr(SgTableInfo) table = NULL;

    for (guint attempt = 1; !table; attempt++) {
        g_autoptr(GError) cause = NULL;

        table = sg_table_open(client, config, kind, name, &cause);
        if (cause && (attempt >= config->servers->len ||
                      !g_error_matches(cause, SG_HBASE_ERROR, SG_HBASE_ERROR_CONNECTION))) {
            g_propagate_error(error, g_steal_pointer(&cause));
            return NULL;
        }
    }
    if (!check_enabled(client, table, error) ||
        (kind == SG_READINGS_TABLE && !table->recorded && !check_keys(client, table, error)))
        return NULL;
    return g_steal_pointer(&table);
}

SgReader sg_reader_init(const SgQuery *query, SgTimeRange range)
{
    gint64 oldest_ms = MAX(sg_table_oldest_ms(query->table, sg_clock_wall_ms()), SG_KEY_MIN_MS);
    SgReader reader = {
        query,
        { CLAMP(range.from_ms, oldest_ms, SG_KEY_MAX_MS),
          CLAMP(range.to_ms, oldest_ms, SG_KEY_MAX_MS) },
        { query->table->family },
        g_array_new(FALSE, FALSE, sizeof(SgCell)),
        g_string_new(NULL),
        g_string_new(NULL),
    };

    reader.whole = reader.range;
    if (query->table->kind == SG_READINGS_TABLE && sg_names_closed(query->columns)) {
        SgSlice *qualifiers = g_new(SgSlice, sg_names_count(query->columns));

        for (guint i = 0; i < sg_names_count(query->columns); i++) {
            const char *text = sg_names_get(query->columns, i)->text;

            qualifiers[reader.columns.n_qualifiers++] = (SgSlice){ text, strlen(text) };
        }
        reader.columns.qualifiers = qualifiers;
    }
    return reader;
}

void sg_reader_clear(SgReader *reader)
{
    g_free((gpointer)reader->columns.qualifiers);
    g_array_unref(reader->cells);
    g_string_free(reader->start, TRUE);
    g_string_free(reader->stop, TRUE);
}

const SgName *sg_reader_device(const SgReader *reader, SgSlice id)
{
    return sg_names_intern(reader->query->devices, id.data, id.bytes);
}

const SgName *sg_reader_identify(const SgReader *reader, const SgRow *row, gint64 *time_ms)
{
    SgKeyParts key;

    if (!sg_key_parse(reader->query->table->keys.layout, row->key.data, row->key.bytes, &key))
        return NULL;
    *time_ms = key.time_ms;
    return sg_reader_device(reader, (SgSlice){ key.device, key.device_bytes });
}

static gboolean is_device_column(SgSlice qualifier)
{
    return qualifier.bytes == strlen(DEVICE_COLUMN) &&
           memcmp(qualifier.data, DEVICE_COLUMN, qualifier.bytes) == 0;
}

void sg_reader_pack(SgReader *reader, const SgRow *row, const SgName *device, gint64 time_ms,
                    GString *out)
{
    SgNames *columns = reader->query->columns;
    SgCell *cells = (SgCell *)g_array_set_size(reader->cells, row->n_cells)->data;
    SgRecord record = { time_ms, device->text, cells };

    for (const SgRowCell *cell = row->cells; cell < row->cells + row->n_cells; cell++) {
        if (is_device_column(cell->qualifier) && !sg_names_closed(columns))
            continue;
        const SgName *name = sg_names_intern(columns, cell->qualifier.data, cell->qualifier.bytes);
        if (name)
            cells[record.n_cells++] = (SgCell){ name->index, cell->value.data, cell->value.bytes };
    }
    sg_record_pack(out, &record);
    reader->rows++;
}

void sg_reader_report(gpointer data, gint64 time_ms)
{
    const SgReader *reader = data;
    SgTimeRange range = reader->whole;
    double fraction = (double)(time_ms - range.from_ms) / (double)(range.to_ms - range.from_ms);

    reader->query->progress(reader->query->progress_data, reader->rows, time_ms ? fraction : -1);
}

GPtrArray *sg_reader_ids_by_bucket(const SgReader *reader)
{
    GPtrArray *buckets = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    const SgQuery *query = reader->query;

    while (buckets->len < query->table->keys.buckets)
        g_ptr_array_add(buckets, g_ptr_array_new());
    for (guint i = 0; i < sg_names_count(query->devices); i++) {
        char *id = sg_names_get(query->devices, i)->text;

        g_ptr_array_add(buckets->pdata[sg_salt_bucket(id, buckets->len)], id);
    }
    return buckets;
}

static SgSlice bound(GString *key, guint bucket, const char *device, gint64 time_ms)
{
    sg_key_append(g_string_truncate(key, 0), device ? SG_LAYOUT_DEVICE_FIRST : SG_LAYOUT_TIME_FIRST,
                  bucket, device ? device : "", time_ms);
    return (SgSlice){ key->str, key->len };
}

SgCursor *sg_reader_cursor(SgReader *reader, guint bucket, const char *device, SgTimeRange range)
{
    SgScan scan = { bound(reader->start, bucket, device, range.from_ms),
                    bound(reader->stop, bucket, device, range.to_ms), reader->columns,
                    .skip_block_cache = range.to_ms - range.from_ms > BULK_RANGE_MS };
    SgCursor *cursor = sg_cursor_new(reader->query->client, reader->query->table->name, &scan);

    if (device)
        sg_cursor_allow_splits(cursor, scan.start.bytes - SG_KEY_TIME_DIGITS);
    if (!device || reader->columns.qualifiers)
        sg_cursor_slice_by_time(cursor);
    return cursor;
}

SgCursor *sg_reader_cursor_back(SgReader *reader, guint bucket, const char *device,
                                SgTimeRange range)
{
    /* A scan takes in its start and not its stop, and a device-first bound is a whole key. */
    gint64 shift_ms = device ? 1 : 0;
    SgScan scan = { bound(reader->start, bucket, device, range.to_ms - shift_ms),
                    bound(reader->stop, bucket, device,
                          MAX(range.from_ms - shift_ms, SG_KEY_MIN_MS)),
                    reader->columns,
                    keys_only,
                    .rows = 1,
                    .reversed = TRUE };

    return sg_cursor_new(reader->query->client, reader->query->table->name, &scan);
}

static SgPage *get_page(const SgReader *reader, const SgSlice *keys, guint n_keys, GError **error)
{
    const SgQuery *query = reader->query;
    SgRetry retry = { 0 };

    for (;;) {
        GError *cause = NULL;
        SgPage *page = sg_client_get(query->client, query->table->name, &reader->columns, keys,
                                     n_keys, &cause);

        if (page || !sg_retry(&retry, query->client, query->table->name, cause, error))
            return page;
    }
}

gboolean sg_reader_get(SgReader *reader, const GPtrArray *keys, GString *out, GError **error)
{
    SgSlice batch[SG_PAGE_ROWS];

    for (guint next = 0; next < keys->len;) {
        guint n_keys = 0;

        for (; next < keys->len && n_keys < SG_PAGE_ROWS; n_keys++)
            batch[n_keys].data = g_bytes_get_data(keys->pdata[next++], &batch[n_keys].bytes);
        g_autoptr(SgPage) page = get_page(reader, batch, n_keys, error);
        if (!page)
            return FALSE;
        for (const SgRow *row = page->rows; row < page->rows + page->n_rows; row++) {
            gint64 time_ms;
            const SgName *device = sg_reader_identify(reader, row, &time_ms);

            if (device)
                sg_reader_pack(reader, row, device, time_ms, out);
        }
    }
    return TRUE;
}

/* The keys of "line.18" lie among those of "line", so a skip stops wherever the first three digits
 * of the time change. */
static void skip_back(SgReader *reader, SgCursor *cursor, SgSlice key)
{
    GString *target = g_string_truncate(reader->start, 0);

    g_string_append_len(target, key.data, (gssize)(key.bytes - WALK_SKIPPED_DIGITS));
    g_string_append_c(target, '0');
    sg_cursor_seek(cursor, (SgSlice){ target->str, target->len });
}

typedef struct {
    SgFetch fetch;
    guint64 rows;
} Walk;

static void walk_clear(gpointer data)
{
    SgFetch *fetch = data;

    sg_cursor_free(fetch->cursor);
    sg_page_free(fetch->page);
    g_clear_error(&fetch->error);
}

static SgCursor *open_walk(const SgQuery *query, guint bucket)
{
    g_autofree char *first = g_strdup_printf("%02u.", bucket);
    g_autofree char *last = g_strdup_printf("%02u/", bucket);
    SgScan scan = { { last, strlen(last) },
                    { first, strlen(first) },
                    { query->table->family },
                    keys_only,
                    .reversed = TRUE };

    return sg_cursor_new(query->client, query->table->name, &scan);
}

static void walk_page(SgReader *reader, Walk *walk, SgVisitor visitor)
{
    g_autoptr(SgPage) page = g_steal_pointer(&walk->fetch.page);
    const SgName *device = NULL;
    gint64 time_ms;

    for (const SgRow *row = page->rows; row < page->rows + page->n_rows; row++) {
        device = sg_reader_identify(reader, row, &time_ms);
        if (visitor.visit)
            visitor.visit(visitor.data, row);
    }
    walk->rows += page->n_rows;
    if (device && walk->rows >= WALK_WHOLE_ROWS) {
        skip_back(reader, walk->fetch.cursor, page->rows[page->n_rows - 1].key);
        sg_cursor_set_rows(walk->fetch.cursor, WALK_SKIPPING_ROWS);
    }
    reader->query->progress(reader->query->progress_data, 0, -1);
}

gboolean sg_reader_walk_devices(SgReader *reader, SgVisitor visitor, GError **error)
{
    const SgQuery *query = reader->query;
    g_autoptr(GArray) walks = g_array_new(FALSE, TRUE, sizeof(Walk));
    g_autoptr(SgFetcher) fetcher = sg_fetcher_new(query->client, query->config); /* freed first */

    g_array_set_clear_func(walks, walk_clear);
    g_array_set_size(walks, query->table->keys.buckets);
    for (guint bucket = 0; bucket < walks->len; bucket++) {
        SgFetch *fetch = &g_array_index(walks, Walk, bucket).fetch;

        fetch->cursor = open_walk(query, bucket);
        sg_fetcher_start(fetcher, fetch);
    }
    for (guint unfinished = walks->len; unfinished > 0;) {
        SgFetch *fetch = sg_fetcher_collect(fetcher, TRUE);

        if (!fetch->page) {
            g_propagate_error(error, g_steal_pointer(&fetch->error));
            return FALSE;
        }
        walk_page(reader, (Walk *)fetch, visitor);
        if (sg_cursor_done(fetch->cursor))
            unfinished--;
        else
            sg_fetcher_start(fetcher, fetch);
    }
    return TRUE;
}

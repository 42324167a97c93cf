#include "catalog/claims_table.h"

#include "catalog/rows.h"
#include "catalog/side_table.h"
#include "core/salt.h"
#include "hbase/call.h"
#include "hbase/key.h"

#define FAMILY "c"
#define HELD "held"
#define RELEASED "released"
#define CLOCK "clock"
#define INHERITED "inherited "
#define RUN_MARK " (run "
#define HEX "%" G_GINT64_MODIFIER "x"
#define DECIMAL "%" G_GINT64_FORMAT
#define TIME_MAX_MS (2 * SG_KEY_MAX_MS)
#define PAGE_ROWS 1000

const char sg_claims_table_statement[] =
    "create '" SG_CLAIMS_TABLE "', {NAME => '" FAMILY "', TTL => 34560000}, "
    "{SPLITS => ['#3', '#6', '$']}";

gboolean sg_claims_table_create(SgClient *client, GError **error)
{
    static const SgSlice split_keys[] = { SG_SLICE("#3"), SG_SLICE("#6"), SG_SLICE("$") };
    g_autoptr(SgDescriptor) descriptor = sg_descriptor_new(SG_CLAIMS_TABLE);

    sg_descriptor_add_family(descriptor, FAMILY)->ttl_ms = 400 * SG_DAY_MS;
    return sg_side_table_create(client, descriptor, split_keys, G_N_ELEMENTS(split_keys), error);
}

void sg_claim_record_free(SgClaimRecord *record)
{
    g_free(record->run.gateway);
    g_array_unref(record->spans);
    g_free(record);
}

void sg_claim_notice_free(SgClaimNotice *notice)
{
    g_free(notice->device);
    g_free(notice->gateway);
    g_free(notice);
}

static gboolean parse_hex(const char *text, guint64 *number)
{
    return g_ascii_string_to_unsigned(text, 16, 0, G_MAXUINT64, number, NULL);
}

static gboolean parse_time(const char *text, gint64 least_ms, gint64 *time_ms)
{
    return g_ascii_string_to_signed(text, 10, least_ms, TIME_MAX_MS, time_ms, NULL);
}

static gint64 stamp_of(const SgRowCell *cell)
{
    return CLAMP(cell->timestamp_ms, 0, TIME_MAX_MS);
}

/* "GATEWAY\nPLACE", then "\nFIRST LAST UNTIL" for each span, and perhaps "\ninherited UNTIL". */
static gboolean parse_claim(const char *run_id, const char *value, SgClaimRecord *record)
{
    g_auto(GStrv) lines = g_strsplit(value, "\n", -1);

    if (g_strv_length(lines) < 2 || !parse_hex(run_id, &record->run.id) || !record->run.id ||
        !parse_hex(lines[1], &record->run.place))
        return FALSE;
    record->run.gateway = g_strdup(lines[0]);
    for (char **line = lines + 2; *line; line++) {
        g_auto(GStrv) times = g_strsplit(*line, " ", 4);
        SgClaimSpan span;

        if (g_str_has_prefix(*line, INHERITED))
            parse_time(times[1], 0, &record->inherited_until_ms);
        else if (g_strv_length(times) >= 3 && parse_time(times[0], 0, &span.first_ms) &&
                 parse_time(times[1], span.first_ms, &span.last_ms) &&
                 parse_time(times[2], span.last_ms, &span.until_ms))
            sg_spans_add(record->spans, span);
    }
    record->held = sg_spans_have_reserve(record->spans);
    return TRUE;
}

void sg_claim_record_parse(const SgRowCell *cell, gboolean old_row, GPtrArray *records)
{
    g_autofree char *qualifier = sg_catalog_rows_text(cell->qualifier);
    g_autofree char *value = sg_catalog_rows_text(cell->value);
    SgClaimRecord *record = g_new(SgClaimRecord, 1);

    *record = (SgClaimRecord){ .stamp_ms = stamp_of(cell), .spans = sg_spans_new() };
    if (old_row) {
        record->run.gateway = g_strdup(qualifier);
        record->held = g_str_equal(value, HELD);
    }
    if (old_row ? !strstr(qualifier, RUN_MARK) : parse_claim(qualifier, value, record))
        g_ptr_array_add(records, record);
    else
        sg_claim_record_free(record);
}

/* Rows of one cell each, or keys alone, with the text that they point to. */
typedef struct {
    const char *table;
    GStringChunk *text;
    GArray *keys;
    GArray *cells;
} Rows;

static Rows rows_new(SgClient *client)
{
    return (Rows){ sg_table_short_name(sg_client_config(client)->table), g_string_chunk_new(1024),
                   g_array_new(FALSE, FALSE, sizeof(SgSlice)),
                   g_array_new(FALSE, FALSE, sizeof(SgRowCell)) };
}

static void rows_clear(Rows *rows)
{
    g_string_chunk_free(rows->text);
    g_array_unref(rows->keys);
    g_array_unref(rows->cells);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Rows, rows_clear)

G_GNUC_PRINTF(2, 3) static SgSlice keep(Rows *rows, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);

    va_end(arguments);
    return sg_slice_of(g_string_chunk_insert(rows->text, text));
}

static SgSlice claim_key(Rows *rows, const char *device)
{
    return keep(rows, "#%u %s %s", sg_salt_bucket(device, 10), rows->table, device);
}

static SgSlice old_key(Rows *rows, const char *device)
{
    return keep(rows, "%s %s", rows->table, device);
}

static SgSlice old_qualifier(Rows *rows, const SgRun *run)
{
    return keep(rows, "%s" RUN_MARK HEX ")", run->gateway, run->id);
}

static SgSlice run_key(Rows *rows, guint64 run_id)
{
    return keep(rows, "#%u @" HEX, (guint)(run_id % 10), run_id);
}

static void add_key(Rows *rows, SgSlice key)
{
    g_array_append_val(rows->keys, key);
}

static void add_cell(Rows *rows, SgSlice key, SgSlice qualifier, SgSlice value, gint64 stamp_ms)
{
    SgRowCell cell = { qualifier, value, stamp_ms };

    add_key(rows, key);
    g_array_append_val(rows->cells, cell);
}

static SgRow *to_rows(const Rows *rows)
{
    SgRow *all = g_new(SgRow, rows->keys->len);

    for (guint i = 0; i < rows->keys->len; i++)
        all[i] = (SgRow){ g_array_index(rows->keys, SgSlice, i),
                          &g_array_index(rows->cells, SgRowCell, i), 1 };
    return all;
}

static void add_claim(Rows *rows, const SgRun *run, const SgClaimRequest *request)
{
    const char *device = request->device;
    const GArray *spans = request->spans;
    g_autoptr(GString) value = g_string_new(NULL);

    g_string_printf(value, "%s\n" HEX, run->gateway, run->place);
    for (guint i = 0; i < spans->len; i++) {
        const SgClaimSpan *span = &g_array_index(spans, SgClaimSpan, i);

        g_string_append_printf(value, "\n" DECIMAL " " DECIMAL " " DECIMAL, span->first_ms,
                               span->last_ms, span->until_ms);
    }
    if (request->inherited_until_ms)
        g_string_append_printf(value, "\n" INHERITED DECIMAL, request->inherited_until_ms);
    add_cell(rows, claim_key(rows, device), keep(rows, HEX, run->id), keep(rows, "%s", value->str),
             SG_SERVER_TIME);
    add_cell(rows, old_key(rows, device), old_qualifier(rows, run),
             sg_slice_of(sg_spans_have_reserve(spans) ? HELD : RELEASED), SG_SERVER_TIME);
}

static gboolean write_claims(SgClient *client, const SgRun *run, const SgClaimRequest *requests,
                             guint n_requests, const GPtrArray *notices, GError **error)
{
    g_auto(Rows) rows = rows_new(client);

    add_cell(&rows, run_key(&rows, run->id), sg_slice_of(CLOCK), sg_slice_of(""), SG_SERVER_TIME);
    for (guint i = 0; i < n_requests; i++)
        if (requests[i].spans)
            add_claim(&rows, run, &requests[i]);
    for (guint i = 0; notices && i < notices->len; i++) {
        const SgClaimNotice *notice = notices->pdata[i];

        add_cell(&rows, run_key(&rows, notice->run_id), keep(&rows, HEX, run->id),
                 keep(&rows, "%s\n%s\n" DECIMAL, run->gateway, notice->device, notice->refused_ms),
                 SG_SERVER_TIME);
    }
    g_autofree SgRow *all = to_rows(&rows);

    return sg_client_put(client, SG_CLAIMS_TABLE, FAMILY, all, rows.keys->len, error);
}

static void read_run_row(const SgRow *row, SgClaimReply *reply)
{
    reply->notices = g_ptr_array_new_with_free_func((GDestroyNotify)sg_claim_notice_free);
    for (const SgRowCell *cell = row->cells; cell < row->cells + row->n_cells; cell++) {
        g_autofree char *qualifier = sg_catalog_rows_text(cell->qualifier);
        g_autofree char *value = sg_catalog_rows_text(cell->value);
        g_auto(GStrv) lines = g_strsplit(value, "\n", 4);
        SgClaimNotice notice = { .stamp_ms = stamp_of(cell) };

        if (g_str_equal(qualifier, CLOCK))
            reply->hbase_ms = notice.stamp_ms;
        if (g_strv_length(lines) < 3 || !parse_hex(qualifier, &notice.run_id) ||
            !parse_time(lines[2], 0, &notice.refused_ms))
            continue;
        notice.gateway = g_strdup(lines[0]);
        notice.device = g_strdup(lines[1]);
        g_ptr_array_add(reply->notices, g_memdup2(&notice, sizeof notice));
    }
}

static void read_records(const SgRow *row, gboolean old_row, GPtrArray *records)
{
    for (guint i = 0; i < row->n_cells; i++)
        sg_claim_record_parse(&row->cells[i], old_row, records);
}

static GPtrArray *records_new(void)
{
    return g_ptr_array_new_with_free_func((GDestroyNotify)sg_claim_record_free);
}

gboolean sg_claims_table_exchange(SgClient *client, const SgRun *run, SgClaimRequest *requests,
                                  guint n_requests, const GPtrArray *notices, SgClaimReply *reply,
                                  GError **error)
{
    g_auto(Rows) rows = rows_new(client);
    gint64 asked_ms = sg_clock_boot_ms();

    if (!write_claims(client, run, requests, n_requests, notices, error))
        return FALSE;
    if (!reply)
        return TRUE;
    *reply = (SgClaimReply){ .asked_ms = asked_ms, .answered_ms = sg_clock_boot_ms() };
    add_key(&rows, run_key(&rows, run->id));
    for (guint i = 0; i < n_requests; i++) {
        if (requests[i].read) {
            add_key(&rows, claim_key(&rows, requests[i].device));
            add_key(&rows, old_key(&rows, requests[i].device));
        }
    }
    g_autoptr(SgPage) page = sg_client_get(client, SG_CLAIMS_TABLE, &(SgColumns){ FAMILY },
                                           (SgSlice *)rows.keys->data, rows.keys->len, error);

    if (!page)
        return FALSE;
    const SgRow *row = page->rows;

    read_run_row(row++, reply);
    for (guint i = 0; i < n_requests; i++) {
        if (requests[i].read) {
            requests[i].records = records_new();
            read_records(row++, FALSE, requests[i].records);
            read_records(row++, TRUE, requests[i].records);
        }
    }
    return TRUE;
}

gboolean sg_claims_table_delete(SgClient *client, const SgClaimCell *cells, guint n_cells,
                                GError **error)
{
    g_auto(Rows) rows = rows_new(client);

    for (const SgClaimCell *cell = cells; cell < cells + n_cells; cell++) {
        const SgClaimRecord *record = cell->record;

        add_cell(&rows, claim_key(&rows, cell->device), keep(&rows, HEX, record->run.id),
                 (SgSlice){ 0 }, record->stamp_ms);
        /* That cell is in another region, which stamped it a moment sooner or later. */
        add_cell(&rows, old_key(&rows, cell->device), old_qualifier(&rows, &record->run),
                 (SgSlice){ 0 }, record->stamp_ms + SG_SECOND_MS);
    }
    g_autofree SgRow *all = to_rows(&rows);

    return sg_client_delete_cells(client, SG_CLAIMS_TABLE, FAMILY, all, rows.keys->len, error);
}

static void add_old_holder(GHashTable *holders, const SgRow *row, gsize prefix_bytes, gint64 now_ms)
{
    g_autoptr(GPtrArray) records = records_new();

    read_records(row, TRUE, records);
    for (guint i = 0; i < records->len && row->key.bytes > prefix_bytes; i++) {
        const SgClaimRecord *record = records->pdata[i];
        SgSlice device = { row->key.data + prefix_bytes, row->key.bytes - prefix_bytes };

        if (record->held && now_ms - record->stamp_ms <= SG_CLAIM_LEASE_MS)
            g_hash_table_insert(holders, sg_catalog_rows_text(device),
                                g_strdup(record->run.gateway));
    }
}

GHashTable *sg_claims_table_old_holders(SgClient *client, const char *table, gint64 now_ms,
                                        GError **error)
{
    g_autoptr(GHashTable) holders = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_autofree char *stop = g_strconcat(sg_table_short_name(table), "!", NULL);
    g_autoptr(GString) start = g_string_append_c(g_string_new(sg_table_short_name(table)), ' ');
    gboolean more = FALSE;

    if (!sg_admin_exists(client, SG_CLAIMS_TABLE, &more, error))
        return NULL;
    while (more) {
        const SgScan scan = {
            { start->str, start->len }, sg_slice_of(stop), { FAMILY }, .rows = PAGE_ROWS
        };
        g_autoptr(SgPage) page = sg_client_scan(client, SG_CLAIMS_TABLE, &scan, error);

        if (!page)
            return NULL;
        for (guint i = 0; i < page->n_rows; i++)
            add_old_holder(holders, &page->rows[i], strlen(stop), now_ms);
        more = page->n_rows == PAGE_ROWS;
        if (more) {
            SgSlice last = page->rows[PAGE_ROWS - 1].key;

            g_string_append_len(g_string_truncate(start, 0), last.data, (gssize)last.bytes);
            g_string_append_c(start, '\0');
        }
    }
    return g_steal_pointer(&holders);
}

/* Deletes the rows whose keys start with @prefix and a space. */
static gboolean delete_rows_of(SgClient *client, const char *prefix, GError **error)
{
    g_autofree char *stop = g_strconcat(prefix, "!", NULL);
    g_autoptr(GString) start = g_string_append_c(g_string_new(prefix), ' ');

    for (;;) {
        const SgScan scan = {
            { start->str, start->len }, sg_slice_of(stop), { FAMILY }, .rows = PAGE_ROWS
        };
        g_autoptr(SgPage) page = sg_client_scan(client, SG_CLAIMS_TABLE, &scan, error);

        if (!page || !sg_client_delete(client, SG_CLAIMS_TABLE, page->rows, page->n_rows, error))
            return FALSE;
        if (page->n_rows < PAGE_ROWS)
            return TRUE;
        SgSlice last = page->rows[PAGE_ROWS - 1].key;

        g_string_append_len(g_string_truncate(start, 0), last.data, (gssize)last.bytes);
    }
}

gboolean sg_claims_table_forget(SgClient *client, const char *table, GError **error)
{
    gboolean exists = FALSE;

    if (!sg_admin_exists(client, SG_CLAIMS_TABLE, &exists, error))
        return FALSE;
    for (guint salt = 0; exists && salt < 10; salt++) {
        g_autofree char *prefix = g_strdup_printf("#%u %s", salt, table);

        if (!delete_rows_of(client, prefix, error))
            return FALSE;
    }
    return !exists || delete_rows_of(client, table, error);
}

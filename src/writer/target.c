#include "writer/target.h"

#include "catalog/catalog.h"
#include "core/clock.h"
#include "core/salt.h"
#include "core/state_file.h"
#include "core/units.h"
#include "hbase/diagnose.h"
#include "summary/store.h"

#define WRITTEN_FILE "tables-written"
#define DEVICE_COLUMN "deviceid"

/* A row that has waited no longer than this beyond flush_interval is taken to be within any TTL
 * that may have been set since the check, and not to have been purged. */
#define YOUNG_MS (5 * SG_SECOND_MS)
#define CHECK_MIN_MS (15 * SG_SECOND_MS)
#define CHECK_MAX_MS (10 * SG_MINUTE_MS)
#define CHECK_EVERY_FLUSHES 60
#define CHECK_OLD_ROWS_MS SG_SECOND_MS
#define CHECK_BUSY_MS (5 * SG_SECOND_MS)
#define PURGES_MS (2 * SG_SECOND_MS)

typedef struct {
    SgReading reading; /* its schema is NULL until the bucket has taken a row */
    GString *cells;
    guint confirmed; /* the number of the batch that it is from */
} Latest;

struct SgTarget {
    SgClient *client;
    const SgLiveness *liveness;
    SgTableInfo *table;
    gboolean verified;
    gboolean warned; /* that it cannot be verified */
    gint64 checked_ms;
    gint64 readable_ms; /* the oldest row that was read back since the check */
    SgPurges purges;
    gint64 purges_ms; /* when to ask for them again, after a failure */

    char *written_path;
    gboolean written;
    gboolean noted;
    gint64 note_ms; /* when to try the note again */

    SgBatch *batch;
    GString *reason;
    SgPhoenixRow state;
    SgRow row;
    GString *key;
    SgRowCell *cells;
    guint cells_room;

    guint n_buckets;
    Latest *latest; /* of each bucket */
    guint confirmed;
};

SgTarget *sg_target_new(SgClient *client, SgTableKind kind, const SgLiveness *liveness,
                        const char *spool_dir)
{
    SgTarget *target = g_new0(SgTarget, 1);

    target->client = client;
    target->table = sg_table_configured(sg_client_config(client), kind, NULL);
    target->written_path = g_build_filename(spool_dir, WRITTEN_FILE, NULL);
    target->written = target->noted =
        sg_state_file_has_line(target->written_path, target->table->name);
    target->key = g_string_new(NULL);
    target->liveness = liveness;
    target->readable_ms = G_MAXINT64;
    target->n_buckets = sg_table_buckets(target->table);
    target->latest = g_new0(Latest, target->n_buckets);
    return target;
}

void sg_target_free(SgTarget *target)
{
    if (!target)
        return;
    sg_table_info_free(target->table);
    g_free(target->written_path);
    g_string_free(target->key, TRUE);
    g_free(target->cells);
    for (Latest *latest = target->latest; latest < target->latest + target->n_buckets; latest++) {
        g_clear_pointer(&latest->reading.schema, sg_schema_unref);
        if (latest->cells)
            g_string_free(latest->cells, TRUE);
    }
    g_free(target->latest);
    g_free(target);
}

const char *sg_target_name(const SgTarget *target)
{
    return target->table->name;
}

const SgTableInfo *sg_target_table(const SgTarget *target)
{
    return target->table;
}

guint sg_target_n_buckets(const SgTarget *target)
{
    return target->n_buckets;
}

gint64 sg_target_count_purges(const SgTarget *target)
{
    return target->purges.count;
}

static gboolean create(SgTarget *target, GError **error)
{
    const SgHbaseConfig *config = sg_client_config(target->client);
    g_autoptr(SgTableInfo) table = sg_table_configured(config, target->table->kind, NULL);

    if (target->written)
        return sg_fail_missing_table(error, table->name,
                                     " any more, and one that was written to is not created again");
    if (!config->create_tables)
        return sg_fail_missing_table(error, table->name, ", and create_tables is off");
    /* An earlier table of this name may have left its summaries behind. */
    if (table->kind == SG_READINGS_TABLE)
        sg_summary_tables_drop(target->client, table->name, NULL);
    if (!sg_table_create(target->client, config, table, error)) {
        sg_diagnose_refusal(target->client, table->name, *error);
        return FALSE;
    }
    /* The table is empty, so its catalog lacks nothing. Readings do not depend on that. */
    if (table->kind == SG_READINGS_TABLE && sg_catalog_create(target->client, table->name, NULL))
        sg_catalog_set_complete(target->client, table->name, NULL);
    sg_log(SG_LOG_INFO, NULL, "created table \"%s\"", table->name);
    return TRUE;
}

static SgTableInfo *open_or_create(SgTarget *target, GError **error)
{
    const SgHbaseConfig *config = sg_client_config(target->client);
    SgTableKind kind = target->table->kind;
    SgTableInfo *table = sg_table_open(target->client, config, kind, NULL, error);

    if (!g_error_matches(*error, SG_TABLE_ERROR, SG_TABLE_ERROR_MISSING))
        return table;
    g_clear_error(error);
    target->verified = FALSE;
    return create(target, error) ? sg_table_open(target->client, config, kind, NULL, error) : NULL;
}

/* Puts need neither HBase's master nor the right to ask about tables. A Thrift server that may not
 * act for this user refuses them too. */
static gboolean may_write_blind(const SgTarget *target, const GError *cause)
{
    if (g_error_matches(cause, SG_HBASE_ERROR, SG_HBASE_ERROR_DENIED))
        return !sg_refusal_mentions(cause, "impersonate");
    return target->verified && cause->domain == SG_HBASE_ERROR &&
           (cause->code == SG_HBASE_ERROR_CONNECTION || cause->code == SG_HBASE_ERROR_REFUSED ||
            cause->code == SG_HBASE_ERROR_UNAVAILABLE);
}

static void warn_of_unknown_ttl(const SgTarget *target, const SgTableInfo *table)
{
    if (table->described && !table->ttl_known && (!target->verified || target->table->ttl_known))
        sg_log(SG_LOG_WARNING, NULL,
               "this user may not read the TTL of table \"%s\", so the configured one is assumed; "
               "run \"saltgate table create\" as an administrator, which records it in the catalog",
               table->name);
}

void sg_target_read_purges(SgTarget *target)
{
    if (sg_clock_boot_ms() < target->purges_ms)
        return;
    gint64 timeout_ms = sg_liveness_hurry(target->liveness, target->client, PURGES_MS);

    if (!sg_catalog_purges(target->client, sg_client_config(target->client)->table, &target->purges,
                           NULL))
        target->purges_ms = sg_clock_boot_ms() + SG_MINUTE_MS;
    sg_client_set_timeout(target->client, timeout_ms);
}

gboolean sg_target_check(SgTarget *target, GError **error)
{
    SgClient *client = target->client;
    g_autoptr(GError) cause = NULL;
    g_autoptr(SgTableInfo) table = open_or_create(target, &cause);

    target->checked_ms = sg_clock_boot_ms();
    target->readable_ms = G_MAXINT64;
    if (table && sg_table_check(table, sg_client_config(client), &cause)) {
        warn_of_unknown_ttl(target, table);
        target->verified = TRUE;
        sg_table_info_free(target->table);
        target->table = g_steal_pointer(&table);
        if (!target->table->described || sg_diagnose_enabled(client, target->table->name, &cause)) {
            sg_target_read_purges(target);
            return TRUE;
        }
    }
    if (may_write_blind(target, cause)) {
        if (!target->verified && !target->warned)
            sg_log(
                SG_LOG_WARNING, NULL,
                "the layout and the TTL cannot be checked, so the configured ones are assumed: %s",
                cause->message);
        target->warned |= !target->verified;
        target->checked_ms += SG_MINUTE_MS;
        return TRUE;
    }
    target->verified &= cause->domain == SG_HBASE_ERROR;
    g_propagate_error(error, g_steal_pointer(&cause));
    return FALSE;
}

void sg_target_delay_check(SgTarget *target)
{
    target->checked_ms = MAX(target->checked_ms, sg_clock_boot_ms());
}

/* Rows from this time on are young. */
static gint64 young_from_ms(const SgTarget *target, gint64 now_ms)
{
    const SgHbaseConfig *config = sg_client_config(target->client);
    /* A state row has the time at which its window began. */
    gint64 window_ms = target->table->kind == SG_STATE_TABLE ? config->state_interval_ms : 0;

    return now_ms - window_ms - config->flush_interval_ms - YOUNG_MS;
}

gboolean sg_target_wants_check(const SgTarget *target, const SgBatch *batch, gboolean busy)
{
    gint64 age_ms = sg_clock_boot_ms() - target->checked_ms;

    if (age_ms < (busy ? CHECK_BUSY_MS : CHECK_OLD_ROWS_MS))
        return FALSE;
    gint64 now_ms = sg_clock_wall_ms();
    gint64 flush_ms = sg_client_config(target->client)->flush_interval_ms;
    gint64 young_ms = MAX(young_from_ms(target, now_ms), sg_table_oldest_ms(target->table, now_ms));

    for (guint i = 0; i < batch->n_rows; i++)
        if (batch->rows[i].time_ms < young_ms)
            return TRUE;
    return age_ms >= CLAMP(CHECK_EVERY_FLUSHES * flush_ms, CHECK_MIN_MS, CHECK_MAX_MS);
}

static const SgRow *encode_reading(SgTarget *target, const SgReading *reading)
{
    const SgSchema *schema = reading->schema;
    const SgKeyFormat *format = &target->table->keys;
    gint64 time_ms = reading->time_ms;
    gint64 timestamp_ms = time_ms + sg_purges_shift_ms(&target->purges, time_ms);
    guint n_cells = 0;
    SgCell cell;

    if (time_ms < SG_KEY_MIN_MS || time_ms > SG_KEY_MAX_MS)
        return NULL;
    if (target->cells_room <= schema->n_columns) {
        target->cells_room = schema->n_columns + 1;
        target->cells = g_renew(SgRowCell, target->cells, target->cells_room);
    }
    g_string_truncate(target->key, 0);
    sg_key_append(target->key, format->layout,
                  sg_salt_bucket_of_hash(schema->salt_hash, format->buckets), schema->device,
                  time_ms);
    target->cells[n_cells++] =
        (SgRowCell){ sg_slice_of(DEVICE_COLUMN), sg_slice_of(schema->device), timestamp_ms };
    for (gsize at = 0; n_cells <= schema->n_columns && sg_reading_next_cell(reading, &at, &cell);)
        target->cells[n_cells++] = (SgRowCell){ { schema->columns[cell.column],
                                                  sg_schema_column_bytes(schema, cell.column) },
                                                { cell.text, cell.bytes },
                                                timestamp_ms };
    target->row = (SgRow){ { target->key->str, target->key->len }, target->cells, n_cells };
    return &target->row;
}

static const SgRow *encode(SgTarget *target, const SgReading *reading)
{
    if (target->table->kind == SG_READINGS_TABLE)
        return encode_reading(target, reading);
    if (!sg_phoenix_encode_reading(&target->table->states, reading, &target->state))
        return NULL;
    for (guint i = 0; i < target->state.row.n_cells; i++)
        target->state.cells[i].timestamp_ms +=
            sg_purges_shift_ms(&target->purges, reading->time_ms);
    return &target->state.row;
}

guint sg_target_bucket(SgTarget *target, const SgReading *reading)
{
    if (target->table->kind == SG_READINGS_TABLE)
        return sg_salt_bucket_of_hash(reading->schema->salt_hash, target->n_buckets);
    const SgRow *row = encode(target, reading);

    return row ? (guint8)row->key.data[0] % target->n_buckets : 0;
}

static const SgRow *row_at(void *data, guint index)
{
    SgTarget *target = data;
    const SgReading *reading = &target->batch->rows[index];

    if (target->batch->verdicts[index] != SG_VERDICT_RETRY)
        return NULL;
    const SgRow *row = encode(target, reading);

    if (!row) {
        target->batch->verdicts[index] = SG_VERDICT_SET_ASIDE;
        g_string_printf(target->reason,
                        "a row's time fits no key; check the clock and state_time_format "
                        "(device \"%s\")",
                        reading->schema->device);
    }
    return row;
}

SgPuts sg_target_puts(SgTarget *target, SgBatch *batch, GString *reason)
{
    target->batch = batch;
    target->reason = reason;
    return (SgPuts){ target->table->name, target->table->family, batch->n_rows, row_at, target };
}

static void keep_latest(SgTarget *target, const SgReading *reading)
{
    Latest *latest = &target->latest[sg_target_bucket(target, reading)];

    if (latest->confirmed == target->confirmed)
        return;
    latest->confirmed = target->confirmed;
    latest->cells = latest->cells ? g_string_truncate(latest->cells, 0) : g_string_new(NULL);
    g_string_append_len(latest->cells, reading->cells, (gssize)reading->cells_bytes);
    g_clear_pointer(&latest->reading.schema, sg_schema_unref);
    latest->reading = *reading;
    latest->reading.schema = sg_schema_ref(reading->schema);
    latest->reading.cells = latest->cells->str;
}

static void note_written(SgTarget *target)
{
    target->written = TRUE;
    if (target->noted || sg_clock_boot_ms() < target->note_ms)
        return;
    target->noted = sg_state_file_append(target->written_path, target->table->name, TRUE, NULL);
    target->note_ms = sg_clock_boot_ms() + SG_MINUTE_MS;
}

/* The TTL runs from the cells' timestamp, which for a state row is later than its key's time. */
static gboolean is_expired(SgTarget *target, const SgReading *reading, gint64 oldest_ms)
{
    return reading->time_ms < oldest_ms && encode(target, reading)->cells->timestamp_ms < oldest_ms;
}

void sg_target_confirm(SgTarget *target, SgBatch *batch, GString *reason)
{
    gint64 oldest_ms = sg_table_oldest_ms(target->table, sg_clock_wall_ms());
    gboolean expired = FALSE, taken = FALSE;

    target->confirmed++;
    for (guint i = batch->n_rows; i-- > 0;) {
        if (batch->verdicts[i] != SG_VERDICT_RETRY)
            continue;
        taken = TRUE;
        keep_latest(target, &batch->rows[i]);
        batch->verdicts[i] =
            is_expired(target, &batch->rows[i], oldest_ms) ? SG_VERDICT_EXPIRED : SG_VERDICT_STORED;
        expired |= batch->verdicts[i] == SG_VERDICT_EXPIRED;
    }
    if (expired && reason->len == 0) {
        g_autofree char *ttl = sg_duration_format(target->table->ttl_ms);

        g_string_printf(reason,
                        "rows are older than the TTL (%s) of table \"%s\"; check the device's "
                        "clock, or run \"saltgate table set-ttl\"",
                        ttl, target->table->name);
    }
    if (taken)
        note_written(target);
}

const SgReading *sg_target_latest(const SgTarget *target, guint bucket)
{
    return target->latest[bucket].reading.schema ? &target->latest[bucket].reading : NULL;
}

static int compare_cells(const void *a, const void *b)
{
    SgSlice left = ((const SgRowCell *)a)->qualifier, right = ((const SgRowCell *)b)->qualifier;
    int order = memcmp(left.data, right.data, MIN(left.bytes, right.bytes));

    return order ? order : (left.bytes > right.bytes) - (left.bytes < right.bytes);
}

/* HBase returns the cells of @stored in the order of their names. */
static SgStored compare_row(const SgRow *row, const SgRow *stored)
{
    for (guint i = 0; stored->n_cells > 0 && i < row->n_cells; i++) {
        const SgRowCell *cell =
            bsearch(&row->cells[i], stored->cells, stored->n_cells, sizeof *cell, compare_cells);

        if (cell && !sg_slice_equal(cell->value, row->cells[i].value))
            return SG_STORED_OTHER_VALUES;
    }
    return stored->n_cells > 0 ? SG_STORED_NO_CONFLICT : SG_STORED_NOTHING;
}

static SgPage *get_rows(SgTarget *target, const SgReading *const *readings, guint count,
                        GError **error)
{
    g_autoptr(GStringChunk) text = g_string_chunk_new(1024);
    g_autofree SgSlice *keys = g_new(SgSlice, count);

    for (guint i = 0; i < count; i++) {
        const SgRow *row = encode(target, readings[i]);

        g_assert(row);
        keys[i] = (SgSlice){ g_string_chunk_insert_len(text, row->key.data, (gssize)row->key.bytes),
                             row->key.bytes };
    }
    return sg_client_get(target->client, target->table->name, &(SgColumns){ target->table->family },
                         keys, count, error);
}

gboolean sg_target_compare(SgTarget *target, const SgReading *const *readings, guint count,
                           SgStored *stored, GError **error)
{
    g_autoptr(SgPage) page = get_rows(target, readings, count, error);

    for (guint i = 0; page && i < count; i++)
        stored[i] = compare_row(encode(target, readings[i]), &page->rows[i]);
    return page != NULL;
}

gboolean sg_target_send_get(SgTarget *target, SgClient *client, const SgReading *reading,
                            GError **error)
{
    const SgRow *row = encode(target, reading);

    g_assert(row);
    return sg_call_send_get(client, target->table->name, &(SgColumns){ target->table->family },
                            row->key, error);
}

/* The rows that would count as stored, although a TTL that this user cannot see may hide them. The
 * oldest comes first. NULL if there are none. */
static GPtrArray *list_doubtful(const SgTarget *target, const SgBatch *batch)
{
    if (!target->table->restricted)
        return NULL;
    gint64 now_ms = sg_clock_wall_ms();
    gint64 from_ms = sg_table_oldest_ms(target->table, now_ms);
    gint64 before_ms = MIN(young_from_ms(target, now_ms), target->readable_ms);
    GPtrArray *rows = NULL;

    for (guint i = 0; i < batch->n_rows; i++) {
        const SgReading *row = &batch->rows[i];

        if (batch->verdicts[i] != SG_VERDICT_RETRY || row->time_ms < from_ms ||
            row->time_ms >= before_ms)
            continue;
        rows = rows ? rows : g_ptr_array_new();
        gboolean oldest = rows->len > 0 && row->time_ms < ((SgReading *)rows->pdata[0])->time_ms;

        g_ptr_array_insert(rows, oldest ? 0 : -1, (gpointer)row);
    }
    return rows;
}

gboolean sg_target_wants_read_back(const SgTarget *target, const SgBatch *batch)
{
    g_autoptr(GPtrArray) doubtful = list_doubtful(target, batch);

    return doubtful != NULL;
}

gboolean sg_target_read_back(SgTarget *target, SgBatch *batch, GString *reason, GError **error)
{
    g_autoptr(GPtrArray) doubtful = list_doubtful(target, batch);

    if (!doubtful)
        return TRUE;
    const SgReading *const *rows = (const SgReading *const *)doubtful->pdata;
    g_autoptr(GError) cause = NULL;
    g_autoptr(SgPage) page = get_rows(target, rows, 1, &cause);

    /* Usually the oldest row is there, and answers for all. */
    if (page && page->rows[0].n_cells == 0) {
        sg_page_free(page);
        page = get_rows(target, rows, doubtful->len, &cause);
    }
    /* A user who may only write cannot look. */
    if (!page && cause->code != SG_HBASE_ERROR_DENIED) {
        g_propagate_error(error, g_steal_pointer(&cause));
        return FALSE;
    }
    for (guint i = 0; page && i < page->n_rows; i++) {
        if (page->rows[i].n_cells > 0) {
            target->readable_ms = MIN(target->readable_ms, rows[i]->time_ms);
            continue;
        }
        batch->verdicts[rows[i] - batch->rows] = SG_VERDICT_EXPIRED;
        if (reason->len == 0)
            g_string_printf(
                reason,
                "HBase hides old rows of table \"%s\", so its TTL was probably lowered; "
                "have an administrator run \"saltgate table create\", and check the TTL",
                target->table->name);
    }
    return TRUE;
}

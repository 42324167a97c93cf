/* Each bucket fills a batch of its own, so that a batch is one range of keys in one region. */
#include "load/store.h"

#include "core/error.h"
#include "load/batch.h"
#include "summary/marks.h"
#include "tables/calls.h"
#include "tables/device_list.h"
#include "tables/sample.h"
#include "tables/table_set.h"
#include "tables/workers.h"

#define BATCH_ROWS 1000
#define BATCH_BYTES (512 * 1024)
#define ALL_BATCHES_BYTES (16 * 1024 * 1024)
#define BATCHES_PER_CLOSE 200 /* then the marks are closed, so that they take bounded memory */

struct SgStore {
    SgStoreOptions options;
    SgClient *client;
    SgDeviceList *devices;
    SgMarks *marks;
    SgPurges purges;
    SgWorkers *workers;
    SgLoadBatch *filling[SG_READINGS_BUCKETS_MAX];
    GArray *out; /* KeyRange, of each batch that a worker has */
    guint batches_since_close;
    gint64 oldest_ms; /* within the TTL */
    GString *key;
    SgStoreCounts counts;
};

typedef struct {
    const SgLoadBatch *batch;
    SgSlice first, last;
} KeyRange;

SgTableInfo *sg_store_open_table(const SgHbaseConfig *config, const char *name, gboolean create,
                                 GError **error)
{
    g_autoptr(SgClient) client = sg_client_new(config, -1);
    g_autoptr(SgTableInfo) table =
        sg_table_open_or_create(client, config, SG_READINGS_TABLE, name, create, error);

    if (!table || !(table->recorded ? sg_table_require_enabled(client, table, error)
                                    : sg_table_sample_require_fit(client, table, error)))
        return NULL;
    return g_steal_pointer(&table);
}

SgStore *sg_store_new(const SgStoreOptions *options, GError **error)
{
    g_autoptr(SgStore) store = g_new(SgStore, 1);

    *store = (SgStore){
        *options,
        sg_client_new(options->config, -1),
        .marks = sg_marks_new(options->table),
        .workers = sg_workers_new(options->config, sg_load_batch_advance,
                                  (GDestroyNotify)sg_load_batch_free),
        .out = g_array_new(FALSE, FALSE, sizeof(KeyRange)),
        .oldest_ms = sg_table_oldest_ms(options->table, sg_clock_wall_ms()),
        .key = g_string_new(NULL),
    };
    store->devices = sg_device_list_new(store->client, options->table, options->dry_run, error);
    if (!store->devices ||
        !sg_catalog_purges(store->client, options->table->name, &store->purges, error))
        return NULL;
    return g_steal_pointer(&store);
}

void sg_store_free(SgStore *store)
{
    if (!store)
        return;
    sg_workers_free(store->workers);
    for (guint i = 0; i < G_N_ELEMENTS(store->filling); i++)
        sg_load_batch_free(store->filling[i]);
    sg_device_list_free(store->devices);
    sg_marks_free(store->marks);
    sg_client_free(store->client);
    g_array_unref(store->out);
    g_string_free(store->key, TRUE);
    g_free(store);
}

const SgStoreCounts *sg_store_counts(const SgStore *store)
{
    return &store->counts;
}

static void count_row(SgStore *store, const SgLoadRow *row, const SgLoadCell *cells)
{
    guint64 *const counts[] = {
        [SG_LOAD_PRESENT] = &store->counts.present,   [SG_LOAD_STORED] = &store->counts.stored,
        [SG_LOAD_REPLACED] = &store->counts.replaced, [SG_LOAD_CONFLICT] = &store->counts.conflicts,
        [SG_LOAD_EXPIRED] = &store->counts.expired,
    };

    ++*counts[row->outcome];
    if (row->outcome == SG_LOAD_CONFLICT && store->options.conflict) {
        const SgLoadCell *cell = &cells[row->conflict_cell];

        store->options.conflict(store->options.data,
                                &(SgStoreConflict){ row->origin, row->device->id, row->time_ms,
                                                    cell->column->name, row->stored, cell->value });
    }
    if (row->outcome == SG_LOAD_CONFLICT || row->outcome == SG_LOAD_EXPIRED)
        return;
    row->device->last_ms = MAX(row->device->last_ms, row->time_ms);
    for (guint i = row->first_cell; i < row->first_cell + row->n_cells; i++)
        cells[i].column->last_ms = MAX(cells[i].column->last_ms, row->time_ms);
}

/* Only hours that really change are marked, so that a second load leaves the summaries in use. */
static gboolean announce_changes(SgStore *store, const SgLoadBatch *batch, GError **error)
{
    for (guint i = 0; i < batch->rows->len; i++) {
        const SgLoadRow *row = &g_array_index(batch->rows, SgLoadRow, i);

        if (row->outcome == SG_LOAD_STORED || row->outcome == SG_LOAD_REPLACED)
            sg_marks_touch(store->marks, row->device->id, row->time_ms);
    }
    return sg_device_list_register(store->devices, FALSE, error) &&
           sg_marks_open(store->marks, store->client, error);
}

/* Waits for a batch, and either gives it out for its next step or counts its rows. */
static gboolean take_back_batch(SgStore *store, GError **error)
{
    g_autoptr(SgLoadBatch) batch = sg_workers_take(store->workers, error);

    if (!batch)
        return FALSE;
    if (batch->puts) {
        if (!announce_changes(store, batch, error))
            return FALSE;
        sg_workers_give(store->workers, g_steal_pointer(&batch));
        return TRUE;
    }
    for (guint i = store->out->len; i-- > 0;) {
        if (g_array_index(store->out, KeyRange, i).batch == batch)
            g_array_remove_index_fast(store->out, i);
    }
    for (guint i = 0; i < batch->rows->len; i++)
        count_row(store, &g_array_index(batch->rows, SgLoadRow, i),
                  (SgLoadCell *)batch->cells->data);
    return TRUE;
}

/* Two batches that may share a key must not be compared at the same time. */
static gboolean overlaps(const SgStore *store, const KeyRange *range)
{
    for (guint i = 0; i < store->out->len; i++) {
        const KeyRange *other = &g_array_index(store->out, KeyRange, i);

        if (sg_slice_compare(range->first, other->last) <= 0 &&
            sg_slice_compare(other->first, range->last) <= 0)
            return TRUE;
    }
    return FALSE;
}

static gboolean close_marks(SgStore *store, GError **error)
{
    while (sg_workers_busy(store->workers)) {
        if (!take_back_batch(store, error))
            return FALSE;
    }
    store->batches_since_close = 0;
    return sg_marks_close_all(store->marks, store->client, error);
}

static gboolean send_batch(SgStore *store, guint bucket, GError **error)
{
    SgLoadBatch *batch = store->filling[bucket];

    sg_load_batch_sort(batch);

    const SgLoadRow *rows = (SgLoadRow *)batch->rows->data;
    const KeyRange range = { batch, rows[0].key, rows[batch->rows->len - 1].key };

    if (++store->batches_since_close > BATCHES_PER_CLOSE && !close_marks(store, error))
        return FALSE;
    while (sg_workers_full(store->workers) || overlaps(store, &range)) {
        if (!take_back_batch(store, error))
            return FALSE;
    }
    g_array_append_val(store->out, range);
    sg_workers_give(store->workers, g_steal_pointer(&store->filling[bucket]));
    return TRUE;
}

static gboolean is_full(const SgStore *store, const SgLoadBatch *batch)
{
    return batch->rows->len >= BATCH_ROWS ||
           batch->text_bytes + batch->cells->len * sizeof(SgLoadCell) >=
               MIN(BATCH_BYTES, ALL_BATCHES_BYTES / store->options.table->keys.buckets);
}

gboolean sg_store_add(SgStore *store, const SgStoreRow *row, GError **error)
{
    if (row->time_ms < store->oldest_ms) {
        store->counts.expired++;
        return TRUE;
    }

    SgListedDevice *device = sg_device_list_find(store->devices, row->device);

    if (sg_device_list_count(store->devices) > SG_DEVICES_MAX)
        return sg_fail(error, SG_ERROR_FAILED,
                       "there are over %d devices; check the column of ids, or split the file",
                       SG_DEVICES_MAX);
    if (!store->filling[device->bucket])
        store->filling[device->bucket] = sg_load_batch_new(&store->options);

    SgLoadBatch *batch = store->filling[device->bucket];
    SgLoadRow kept = {
        .device = device->entry,
        .time_ms = row->time_ms,
        .timestamp_ms = row->time_ms + sg_purges_shift_ms(&store->purges, row->time_ms),
        .origin = row->origin,
        .first_cell = batch->cells->len,
        .n_cells = row->n_cells,
    };

    for (const SgStoreCell *cell = row->cells; cell < row->cells + row->n_cells; cell++) {
        SgLoadCell copy = { sg_device_list_column(store->devices, device, cell->column),
                            sg_load_batch_keep(batch, cell->value), cell->is_text };

        if (device->entry->columns->len > SG_COLUMNS_MAX)
            return sg_fail(error, SG_ERROR_FAILED,
                           "device \"%s\" has over %d columns; use several devices", row->device,
                           SG_COLUMNS_MAX);
        if (cell->unit && !sg_device_list_set_unit(store->devices, device, copy.column, cell->unit,
                                                   row->time_ms, error))
            return FALSE;
        if (cell->is_text)
            copy.column->type = SG_COLUMN_TEXT;
        g_array_append_val(batch->cells, copy);
    }
    sg_key_append(g_string_truncate(store->key, 0), store->options.table->keys.layout,
                  device->bucket, row->device, row->time_ms);
    kept.key = sg_load_batch_keep(batch, (SgSlice){ store->key->str, store->key->len });
    g_array_append_val(batch->rows, kept);
    return !is_full(store, batch) || send_batch(store, device->bucket, error);
}

gboolean sg_store_add_reading(SgStore *store, const SgReading *reading, guint64 origin,
                              GError **error)
{
    g_autofree SgStoreCell *cells = g_new(SgStoreCell, reading->schema->n_columns);
    SgStoreRow row = { reading->schema->device, reading->time_ms, cells, 0, origin };
    SgCell cell;

    for (gsize at = 0; sg_reading_next_cell(reading, &at, &cell);)
        cells[row.n_cells++] =
            (SgStoreCell){ reading->schema->columns[cell.column], { cell.text, cell.bytes } };
    return sg_store_add(store, &row, error);
}

gboolean sg_store_finish(SgStore *store, GError **error)
{
    for (guint bucket = 0; bucket < G_N_ELEMENTS(store->filling); bucket++) {
        if (store->filling[bucket] && !send_batch(store, bucket, error))
            return FALSE;
    }
    return close_marks(store, error) && sg_device_list_register(store->devices, TRUE, error);
}

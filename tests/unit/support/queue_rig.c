#include "queue_rig.h"

#include "core/clock.h"

#define COLUMNS 6

Rig *rig_new(void)
{
    Rig *rig = g_new(Rig, 1);

    sg_log_set_level((SgLogLevel)-1);
    g_random_set_seed(1);
    *rig = (Rig){
        .config = { .spool_max_bytes = 1 << 30,
                    .sync_interval_ms = SG_SECOND_MS,
                    .clock_wait_ms = 10 * SG_MINUTE_MS },
        .disk = fake_io_new(),
        .now = { RIG_START_MS, SG_MINUTE_MS, 1, TRUE },
        .limits = { 1000, 1 << 20, 250 },
        .schemas = g_ptr_array_new_with_free_func((GDestroyNotify)sg_schema_unref),
        .readings = g_array_new(FALSE, FALSE, sizeof(RigReading)),
        .table = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
    };
    return rig;
}

void rig_free(Rig *rig)
{
    rig_kill(rig);
    fake_io_free(rig->disk);
    g_ptr_array_unref(rig->schemas);
    g_array_unref(rig->readings);
    g_hash_table_unref(rig->table);
    g_free(rig);
}

void rig_start(Rig *rig)
{
    g_autoptr(GError) error = NULL;

    rig->queue = sg_queue_open(&rig->config, &rig->disk->io, &rig->now, &error);
    g_assert_no_error(error);
    g_mutex_lock(&rig->queue->lock);
}

SgQueue *rig_queue(Rig *rig)
{
    sg_queue_begin(rig->queue, &rig->now);
    return rig->queue;
}

void rig_stop(Rig *rig)
{
    sg_queue_stop(rig_queue(rig));
    rig_kill(rig);
}

void rig_kill(Rig *rig)
{
    if (rig->queue)
        g_mutex_unlock(&rig->queue->lock);
    g_clear_pointer(&rig->queue, sg_queue_free);
}

void rig_reboot(Rig *rig, gint64 down_ms)
{
    rig->now.machine_ms += down_ms;
    rig->now.boot_ms = 10 * SG_SECOND_MS;
    rig->now.boot_id++;
}

gint64 rig_wall_ms(Rig *rig)
{
    const SgTimekeeper *keeper = &rig->queue->timekeeper;

    return keeper->offset_ms == keeper->machine_offset_ms ? rig->now.machine_ms
                                                          : rig->now.boot_ms + keeper->offset_ms;
}

static SgSchema *schema_of(Rig *rig, guint device)
{
    while (rig->schemas->len <= device) {
        char id[16], names[COLUMNS][32];
        const char *columns[COLUMNS];

        g_snprintf(id, sizeof id, "device-%03u", rig->schemas->len);
        for (guint i = 0; i < COLUMNS; i++) {
            g_snprintf(names[i], sizeof names[i], "%szone%u", id, i + 1);
            columns[i] = names[i];
        }
        g_ptr_array_add(rig->schemas, sg_schema_new(id, SG_SECOND_MS, columns, COLUMNS));
    }
    return rig->schemas->pdata[device];
}

/* The first value is the number, and the others follow from it. */
static GString *cells_of(guint number)
{
    GString *cells = g_string_sized_new(80);
    char text[16];

    sg_cells_append(cells, 0, text, g_snprintf(text, sizeof text, "%07u", number));
    for (guint i = 1; i < COLUMNS; i++) {
        guint value = 100000 + number * i % 9973;

        sg_cells_append(cells, i, text,
                        g_snprintf(text, sizeof text, "%u.%02u", value / 100, value % 100));
    }
    return cells;
}

void rig_push(Rig *rig, const SgReading *reading)
{
    if (reading->kind == SG_READING_POLL &&
        sg_ring_push(rig->queue->ring, reading, rig->now.boot_ms))
        return;
    sg_queue_add(rig_queue(rig), reading);
    if (reading->kind != SG_READING_POLL && !rig->disk_hangs)
        sg_disk_write(&rig->queue->disk);
}

guint rig_add(Rig *rig, guint device, SgReadingKind kind, gint64 time_ms)
{
    guint number = rig->readings->len;
    g_autoptr(GString) cells = cells_of(number);
    gint64 boot_ms =
        rig->now.boot_ms -
        (kind == SG_READING_POLL || kind == SG_READING_ARRIVAL ? rig_wall_ms(rig) - time_ms : 0);
    const RigReading added = { device, kind, time_ms, boot_ms };
    const SgReading reading = {
        schema_of(rig, device), kind, time_ms, boot_ms, cells->str, cells->len
    };

    g_array_append_val(rig->readings, added);
    rig_push(rig, &reading);
    return number;
}

/* As the spool's threads do. Returns when they next have work. */
static gint64 use_disk(Rig *rig)
{
    SgQueue *queue = rig_queue(rig);

    if (rig->disk_hangs)
        return G_MAXINT64;
    if (sg_disk_due_ms(&queue->disk) <= rig->now.boot_ms)
        sg_queue_maintain(queue);
    if (sg_disk_sync_due_ms(&queue->disk) <= rig->now.boot_ms)
        sg_queue_sync(queue);
    gint64 sync_ms = sg_disk_sync_due_ms(&queue->disk), due_ms = sg_disk_due_ms(&queue->disk);

    return MIN(sync_ms, due_ms);
}

/* The disk is quick: what a take asks of it is there for the next. */
static SgBatch *take(Rig *rig, const SgBatchLimits *limits, gboolean hurry, SgWait *wait)
{
    SgQueue *queue = rig_queue(rig);
    SgBatch *batch;
    guint64 wakeups;

    if (hurry)
        sg_batches_hurry(queue->batches);
    do {
        wakeups = queue->wakeups;
        batch = sg_queue_take(queue, limits, wait);
        if (!batch)
            use_disk(rig);
    } while (!batch && queue->wakeups != wakeups && !fake_io_halted(rig->disk));
    return batch;
}

/* Returns when the next batch is due. */
static gint64 write_what_is_due(Rig *rig, gboolean hurry)
{
    SgBatchLimits limits = rig->limits;
    gint64 due_ms = G_MAXINT64;
    SgBatch *batch;
    SgWait wait = { .blocked = TRUE };

    for (limits.states = FALSE; limits.states <= TRUE; limits.states++) {
        while (!fake_io_halted(rig->disk) && (batch = take(rig, &limits, hurry, &wait))) {
            for (guint i = 0; i < batch->n_rows; i++)
                batch->verdicts[i] =
                    rig->verdict ? rig->verdict(&batch->rows[i]) : SG_VERDICT_STORED;
            rig_settle(rig, batch);
        }
        if (!fake_io_halted(rig->disk) && !wait.blocked)
            due_ms = MIN(due_ms, wait.due_ms);
    }
    return due_ms;
}

void rig_pass(Rig *rig, gint64 ms)
{
    for (gint64 end_ms = rig->now.boot_ms + ms; !fake_io_halted(rig->disk);) {
        use_disk(rig);
        gint64 batch_ms = rig->hbase_up ? write_what_is_due(rig, FALSE) : G_MAXINT64;
        gint64 disk_ms = use_disk(rig);

        if (rig->now.boot_ms == end_ms || fake_io_halted(rig->disk))
            return;
        gint64 next_ms = CLAMP(MIN(batch_ms, disk_ms), rig->now.boot_ms + 1, end_ms);

        rig->now.machine_ms += next_ms - rig->now.boot_ms;
        rig->now.boot_ms = next_ms;
    }
}

void rig_poll(Rig *rig, guint devices, guint seconds)
{
    for (guint i = 0; i < seconds && !fake_io_halted(rig->disk); i++) {
        rig_queue(rig);
        rig_pass(rig, SG_SECOND_MS - rig_wall_ms(rig) % SG_SECOND_MS);
        for (guint device = 0; device < devices; device++)
            rig_add(rig, device, SG_READING_POLL, rig_wall_ms(rig));
    }
}

SgBatch *rig_take(Rig *rig, gboolean hurry)
{
    SgWait wait;

    return take(rig, &rig->limits, hurry, &wait);
}

RigReading *rig_reading(Rig *rig, guint number)
{
    g_assert_cmpuint(number, <, rig->readings->len);
    return &g_array_index(rig->readings, RigReading, number);
}

/* GLib's assertions, as each of Check's costs a system call. */
guint rig_number_of(Rig *rig, const SgReading *row)
{
    char text[8] = { 0 };

    memcpy(text, row->cells + SG_CELL_HEADER_BYTES, sizeof text - 1);
    guint number = g_ascii_strtoull(text, NULL, 10);
    const RigReading *added = rig_reading(rig, number);
    const SgSchema *schema = schema_of(rig, added->device);
    g_autoptr(GString) cells = cells_of(number);

    g_assert_cmpmem(row->cells, row->cells_bytes, cells->str, cells->len);
    g_assert_cmpint(row->kind, ==, added->kind);
    g_assert_cmpstr(row->schema->device, ==, schema->device);
    for (guint i = 0; i < COLUMNS; i++)
        g_assert_cmpstr(row->schema->columns[i], ==, schema->columns[i]);
    return number;
}

static char *key_of(const RigReading *reading)
{
    return g_strdup_printf("%u %" G_GINT64_FORMAT "%s", reading->device, reading->key_ms,
                           reading->kind == SG_READING_STATE ? " state" : "");
}

/* As the writer does for a message whose key may be taken. */
static void find_free_key(Rig *rig, SgReading *row, guint number, SgKeyDoubt doubt)
{
    RigReading trial = *rig_reading(rig, number);

    g_assert_true(doubt == SG_KEY_MAY_BE_TAKEN_OR_OWN || trial.puts == 0);
    for (trial.key_ms = row->time_ms;; trial.key_ms++) {
        g_autofree char *key = key_of(&trial);
        gpointer stored = g_hash_table_lookup(rig->table, key);

        if (!stored || stored == GUINT_TO_POINTER(number + 1))
            break;
    }
    row->time_ms = trial.key_ms;
}

void rig_put(Rig *rig, SgBatch *batch, guint index)
{
    SgReading *row = &batch->rows[index];
    guint number = rig_number_of(rig, row);
    RigReading *reading = rig_reading(rig, number);

    if (batch->key_doubts && batch->key_doubts[index] != SG_KEY_SAFE)
        find_free_key(rig, row, number, batch->key_doubts[index]);
    reading->rekeyed |= reading->puts > 0 && reading->key_ms != row->time_ms;
    reading->key_ms = row->time_ms;
    reading->puts++;
    g_hash_table_insert(rig->table, key_of(reading), GUINT_TO_POINTER(number + 1));
}

void rig_settle(Rig *rig, SgBatch *batch)
{
    for (guint i = 0; i < batch->n_rows; i++) {
        if (batch->verdicts[i] == SG_VERDICT_STORED)
            rig_put(rig, batch, i);
        else
            rig_number_of(rig, &batch->rows[i]);
    }
    sg_queue_settle(rig_queue(rig), batch);
}

void rig_settle_as(Rig *rig, SgBatch *batch, SgVerdict verdict)
{
    for (guint i = 0; i < batch->n_rows; i++)
        batch->verdicts[i] = verdict;
    rig_settle(rig, batch);
}

void rig_drain(Rig *rig)
{
    for (guint second = 0; !fake_io_halted(rig->disk); second++) {
        write_what_is_due(rig, TRUE);
        SgBufferStatus status = rig_status(rig);

        if (status.readings.queued + status.states.queued == 0)
            return;
        g_assert_cmpuint(second, <, 300);
        rig_pass(rig, SG_SECOND_MS);
    }
}

gboolean rig_is_stored(Rig *rig, guint number)
{
    g_autofree char *key = key_of(rig_reading(rig, number));

    return g_hash_table_lookup(rig->table, key) == GUINT_TO_POINTER(number + 1);
}

guint rig_count_stored(Rig *rig)
{
    guint count = 0;

    for (guint number = 0; number < rig->readings->len; number++)
        count += rig_is_stored(rig, number);
    return count;
}

SgBufferStatus rig_status(Rig *rig)
{
    SgBufferStatus status;

    sg_queue_status(rig_queue(rig), &status);
    g_assert_cmpuint(status.readings.queued, <=,
                     status.readings.acquired + status.readings.recovered);
    return status;
}

#include "queue_rig.h"

#include <check.h>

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
    ck_assert_msg(rig->queue, "%s", error ? error->message : "");
}

void rig_stop(Rig *rig)
{
    sg_queue_stop(rig->queue, &rig->now);
    rig_kill(rig);
}

void rig_kill(Rig *rig)
{
    g_clear_pointer(&rig->queue, sg_queue_free);
}

void rig_reboot(Rig *rig, gint64 down_ms)
{
    rig->now.wall_ms += down_ms;
    rig->now.boot_ms = 10 * SG_SECOND_MS;
    rig->now.boot_id++;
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

guint rig_add(Rig *rig, guint device, SgReadingKind kind, gint64 time_ms)
{
    guint number = rig->readings->len;
    g_autoptr(GString) cells = cells_of(number);
    gint64 boot_ms = rig->now.boot_ms - (kind == SG_READING_POLL ? rig->now.wall_ms - time_ms : 0);
    const RigReading added = { device, kind, time_ms, boot_ms };
    const SgReading reading = {
        schema_of(rig, device), kind, time_ms, boot_ms, cells->str, cells->len
    };

    g_array_append_val(rig->readings, added);
    sg_ring_push(sg_queue_ring(rig->queue), &reading, rig->now.boot_ms);
    if (kind != SG_READING_POLL)
        sg_queue_journal(rig->queue, &rig->now);
    return number;
}

/* Returns when the next batch is due. */
static gint64 write_what_is_due(Rig *rig, guint64 hurry_serial)
{
    SgBatchLimits limits = rig->limits;
    gint64 due_ms = G_MAXINT64;
    SgBatch *batch;
    SgWait wait = { .blocked = TRUE };

    for (limits.states = FALSE; limits.states <= TRUE; limits.states++) {
        while (!fake_io_halted(rig->disk) &&
               (batch = sg_queue_take(rig->queue, &limits, hurry_serial, &rig->now, &wait)))
            rig_settle_as(rig, batch,
                          fake_io_halted(rig->disk) ? SG_VERDICT_RETRY : SG_VERDICT_STORED);
        if (!fake_io_halted(rig->disk) && !wait.blocked)
            due_ms = MIN(due_ms, wait.due_ms);
    }
    return due_ms;
}

void rig_pass(Rig *rig, gint64 ms)
{
    for (gint64 end_ms = rig->now.boot_ms + ms; !fake_io_halted(rig->disk);) {
        gint64 next_ms = end_ms;

        sg_queue_maintain(rig->queue, &rig->now);
        if (sg_queue_wants_sync(rig->queue)) {
            SgSync sync = sg_queue_begin_sync(rig->queue);

            sg_sync_run(&sync);
            sg_queue_end_sync(rig->queue, &sync);
        }
        if (rig->hbase_up) {
            gint64 due_ms = write_what_is_due(rig, 0);

            next_ms = MIN(next_ms, due_ms);
        }
        if (rig->now.boot_ms == end_ms || fake_io_halted(rig->disk))
            return;
        next_ms = MAX(rig->now.boot_ms, MIN(next_ms, sg_queue_maintenance_due_ms(rig->queue)));
        rig->now.wall_ms += next_ms - rig->now.boot_ms;
        rig->now.boot_ms = next_ms;
    }
}

void rig_poll(Rig *rig, guint devices, guint seconds)
{
    for (guint i = 0; i < seconds && !fake_io_halted(rig->disk); i++) {
        rig_pass(rig, SG_SECOND_MS - rig->now.wall_ms % SG_SECOND_MS);
        for (guint device = 0; device < devices; device++)
            rig_add(rig, device, SG_READING_POLL, rig->now.wall_ms);
    }
}

SgBatch *rig_take(Rig *rig, gboolean hurry)
{
    SgWait wait;

    return sg_queue_take(rig->queue, &rig->limits, hurry ? G_MAXUINT64 : 0, &rig->now, &wait);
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

void rig_settle(Rig *rig, SgBatch *batch)
{
    for (guint i = 0; i < batch->n_rows; i++) {
        guint number = rig_number_of(rig, &batch->rows[i]);
        RigReading *reading = rig_reading(rig, number);

        if (batch->verdicts[i] != SG_VERDICT_STORED)
            continue;
        reading->key_ms = batch->rows[i].time_ms;
        reading->puts++;
        g_hash_table_insert(rig->table, key_of(reading), GUINT_TO_POINTER(number + 1));
    }
    sg_queue_settle(rig->queue, batch, &rig->now);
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
        write_what_is_due(rig, G_MAXUINT64);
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

    sg_queue_status(rig->queue, &rig->now, &status);
    g_assert_cmpuint(status.readings.queued, <=,
                     status.readings.acquired + status.readings.recovered);
    return status;
}

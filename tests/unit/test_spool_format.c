/* The bytes on disk. Every release must read the spools in golden/. */
#include <zlib.h>

#include "buffer/stopped_spool.h"
#include "core/clock.h"
#include "support/queue_rig.h"
#include "support/suite.h"

#define GOLDEN "tests/unit/golden/"

static const char *const golden_rows[] = {
    "0 d1 0 1798884000000 t=-21.5 state=ON\n"
    "0 d1 2 1798883999999 n=18446744073709551614 t=1e-07\n"
    "0 d1 2 1798883999999 again state=\n"
    "0 温度计1 1 1798884000000 温度=°C\n"
    "0 d1 1 1798884010000 state=in the tail\n"
    "0 d1 0 5000 at 80000 t=7\n"
    "1 d1 3 1798884000000 t=300\n"
    "3 d1 2 1798880000000 (too old) t=0\n",

    "0 d1 0 1798884000000 t=-21.5 state=ON\n"
    "0 d1 2 1798883999999 n=18446744073709551614 t=1e-07\n"
    "0 d1 2 1798883999999 again state=\n"
    "0 温度计1 1 1798884000000 温度=°C\n"
    "0 d1 0 80000 at 80000 t=7\n"
    "1 d1 3 1798884000000 t=300\n"
    "2 d1 2 1798881000000 t=1\n"
    "3 d1 2 1798880000000 (too old) t=0\n",
};

static void push(Rig *rig, SgSchema *schema, SgReadingKind kind, gint64 time_ms, const char *text)
{
    g_auto(GStrv) values = g_strsplit(text, ",", -1);
    g_autoptr(GString) cells = g_string_new(NULL);

    for (char **value = values; *value; value++)
        sg_cells_append(cells, **value - '0', *value + 1, strlen(*value + 1));
    const SgReading reading = { schema, kind, time_ms, rig->now.boot_ms, cells->str, cells->len };

    rig_push(rig, &reading);
}

/* Sealed and unsealed segments of each queue, from two boots. */
static Rig *write_golden(void)
{
    g_autoptr(SgSchema) d1 = sg_schema_new("d1", 1000, (const char *[]){ "t", "state", "n" }, 3);
    g_autoptr(SgSchema) other = sg_schema_new("温度计1", 0, (const char *[]){ "温度" }, 1);
    Rig *rig = rig_new();

    rig_start(rig);
    push(rig, d1, SG_READING_TIMED, 1798880000000, "00");
    push(rig, d1, SG_READING_TIMED, 1798881000000, "01");
    SgBatch *batch = rig_take(rig, TRUE);

    batch->verdicts[0] = SG_VERDICT_SET_ASIDE;
    batch->verdicts[1] = SG_VERDICT_LATER;
    batch->reason = "too old";
    sg_queue_settle(rig_queue(rig), batch);
    push(rig, d1, SG_READING_POLL, RIG_START_MS, "0-21.5,1ON");
    push(rig, d1, SG_READING_TIMED, RIG_START_MS - 1, "218446744073709551614,01e-07");
    push(rig, d1, SG_READING_TIMED, RIG_START_MS - 1, "1");
    push(rig, other, SG_READING_ARRIVAL, RIG_START_MS, "0°C");
    rig_stop(rig);
    rig->now = (SgNow){ 80000, 80000, 2 };
    rig_start(rig);
    push(rig, d1, SG_READING_STATE, RIG_START_MS, "0300");
    push(rig, d1, SG_READING_POLL, 80000, "07");
    rig_pass(rig, 100);
    rig_kill(rig);
    return rig;
}

static gboolean describe(SgQueueId queue, const SgSpoolRecord *record, const char *reason,
                         void *out, GError **error)
{
    const SgReading *reading = &record->reading;
    SgCell cell;

    g_string_append_printf(out, "%d %s %d %" G_GINT64_FORMAT "%s", queue, reading->schema->device,
                           reading->kind, reading->time_ms, record->repeat ? " again" : "");
    if (sg_record_is_undated(record))
        g_string_append_printf(out, " at %" G_GINT64_FORMAT, reading->boot_ms);
    if (reason)
        g_string_append_printf(out, " (%s)", reason);
    for (gsize at = 0; sg_reading_next_cell(reading, &at, &cell);)
        g_string_append_printf(out, " %s=%.*s", reading->schema->columns[cell.column],
                               (int)cell.bytes, cell.text);
    g_string_append_c(out, '\n');
    return TRUE;
}

START_TEST(the_golden_spools_are_read)
{
    /* The checkpoints of the last also list the rows that were sent. */
    static const char *const dirs[] = { GOLDEN "spool-1", GOLDEN "spool-2", GOLDEN "spool-2-sent" };
    g_autoptr(SgIo) io = sg_io_new(dirs[_i]);
    g_autoptr(GString) rows = g_string_new(NULL);
    SgSpoolTotals totals;

    ck_assert(sg_stopped_spool_read(io, describe, rows, &totals, NULL));
    ck_assert_str_eq(rows->str, golden_rows[_i > 0]);
    ck_assert_uint_eq(totals.damaged, 0);
}
END_TEST

START_TEST(every_machine_writes_the_golden_bytes)
{
    g_autoptr(Rig) rig = write_golden();
    g_auto(GStrv) names = fake_io_names(rig->disk, "");

    ck_assert_uint_eq(g_strv_length(names), 5);
    for (char **name = names; *name; name++) {
        g_autofree char *path = g_build_filename(GOLDEN "spool-2-sent", *name, NULL),
                        *golden = NULL;
        const GByteArray *file = fake_io_file(rig->disk, *name);
        gsize bytes;

        /* The golden files leave out room that was never written. */
        ck_assert_msg(g_file_get_contents(path, &golden, &bytes, NULL), "%s", path);
        ck_assert_uint_ge(file->len, bytes);
        ck_assert_mem_eq(file->data, golden, bytes);
    }
}
END_TEST

START_TEST(a_newer_format_is_refused_and_left_untouched)
{
    g_autoptr(Rig) rig = write_golden();
    g_auto(GStrv) names = fake_io_names(rig->disk, "");
    g_autoptr(GError) error = NULL;
    guint8 *header = fake_io_file(rig->disk, names[_i])->data;

    header[8] = SG_SPOOL_VERSION + 1;
    guint32 checksum = GUINT32_TO_LE(crc32(0, header, 12));

    memcpy(header + 12, &checksum, sizeof checksum);
    FakeIo before = *rig->disk;
    gint64 bytes = fake_io_used_bytes(rig->disk);

    ck_assert_ptr_null(sg_queue_open(&rig->config, &rig->disk->io, &rig->now, &error));
    ck_assert(strstr(error->message, names[_i]) && strstr(error->message, "newer format"));
    ck_assert_uint_eq(rig->disk->written_bytes + rig->disk->syncs,
                      before.written_bytes + before.syncs);
    ck_assert_int_eq(fake_io_used_bytes(rig->disk), bytes);
}
END_TEST

static GString *random_cells(GRand *rand, guint n_columns)
{
    static const char *const alphabets[] = { "0123456789.-+e: ", "01a\xF9\xF8" };
    GString *cells = g_string_new(NULL);
    guint step = g_rand_int_range(rand, 1, 2000), first = g_rand_int_range(rand, 0, (int)n_columns);

    for (guint column = first; column < first + n_columns; column += step) {
        const char *alphabet = alphabets[g_rand_boolean(rand)];
        char text[SG_VALUE_MAX_BYTES];
        gsize bytes =
            g_rand_int_range(rand, 0, 20) ? (gsize)g_rand_int_range(rand, 0, 40) : sizeof text;

        for (gsize i = 0; i < bytes; i++)
            text[i] = alphabet[g_rand_int_range(rand, 0, (int)strlen(alphabet))];
        sg_cells_append(cells, column % n_columns, text, bytes);
    }
    return cells;
}

START_TEST(any_reading_comes_back_as_it_was)
{
    g_autoptr(GRand) rand = g_rand_new_with_seed(_i);
    g_autoptr(Rig) rig = rig_new();
    guint n_columns = _i % 2 ? SG_COLUMNS_MAX : g_rand_int_range(rand, 1, 100);
    g_autofree const char **columns = g_new(const char *, n_columns);

    for (guint i = 0; i < n_columns; i++)
        columns[i] = i % 2 ? "odd" : "even";
    g_autoptr(SgSchema) schema = sg_schema_new("d", g_rand_int(rand), columns, n_columns);
    g_autoptr(GString) cells = random_cells(rand, n_columns);
    const SgReading reading = { schema, SG_READING_TIMED, g_rand_int(rand) * G_GINT64_CONSTANT(999),
                                0,      cells->str,       cells->len };

    rig_start(rig);
    rig_push(rig, &reading);
    rig_kill(rig);
    rig_start(rig);
    const SgReading *row = rig_take(rig, TRUE)->rows;

    ck_assert_int_eq(row->time_ms, reading.time_ms);
    ck_assert_int_eq(row->schema->interval_ms, schema->interval_ms);
    ck_assert_uint_eq(row->schema->n_columns, n_columns);
    g_assert_cmpmem(row->cells, row->cells_bytes, cells->str, cells->len);
}
END_TEST

START_TEST(ranges_behave_as_a_set)
{
    g_autoptr(GRand) rand = g_rand_new_with_seed(_i);
    SgRanges *ranges = sg_ranges_new();
    gboolean model[200] = { FALSE };

    for (guint round = 0; round < 300; round++) {
        guint from = g_rand_int_range(rand, 0, 100), to = from + g_rand_int_range(rand, 0, 4);
        guint gap = g_rand_int_range(rand, 0, 100), removed = g_rand_int_range(rand, 0, 100);
        guint64 end;

        sg_ranges_add(ranges, from, to);
        for (guint i = from; i < to; i++)
            model[i] = TRUE;
        sg_ranges_remove(ranges, removed, removed + round % 4);
        for (guint i = 0; i < round % 4; i++)
            model[removed + i] = FALSE;
        guint64 found = sg_ranges_gap(ranges, gap, &end);

        while (model[gap])
            gap++;
        g_assert_cmpuint(found, ==, gap);
        while (gap < G_N_ELEMENTS(model) && !model[gap])
            gap++;
        g_assert_cmpuint(MIN(end, G_N_ELEMENTS(model)), ==, gap);
    }
    sg_ranges_free(ranges);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("spool_format");
    TCase *tcase = test_case_new(suite, "format");

    tcase_add_test(tcase, every_machine_writes_the_golden_bytes);
    tcase_add_loop_test(tcase, the_golden_spools_are_read, 0, 3);
    tcase_add_loop_test(tcase, a_newer_format_is_refused_and_left_untouched, 0, 5);
    tcase_add_loop_test(tcase, any_reading_comes_back_as_it_was, 0, 40);
    tcase_add_loop_test(tcase, ranges_behave_as_a_set, 0, 10);
    return suite;
}

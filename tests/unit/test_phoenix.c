#include "core/clock.h"
#include "hbase/phoenix.h"
#include "support/suite.h"

#define SLICE(literal) ((SgSlice){ literal, sizeof(literal) - 1 })
#define ISO "%Y-%m-%d %H:%M:%S"
#define FIVE_PAST_MS G_GINT64_CONSTANT(1704067500000) /* 2024-01-01 00:05:00 UTC */
#define BERLIN "CET-1CEST,M3.5.0,M10.5.0/3"
#define FALL_BACK_MS G_GINT64_CONSTANT(1729990800000) /* 2024-10-27 01:00 UTC */

static GTimeZone *zone;

static SgStateFormat format_of(const char *time_format, const char *zone_name)
{
    g_clear_pointer(&zone, g_time_zone_unref);
    zone = g_time_zone_new_identifier(zone_name);
    return (SgStateFormat){ 6, SG_STATE_ENCODED, time_format, zone };
}

static void assert_slice(SgSlice got, SgSlice want)
{
    ck_assert_uint_eq(got.bytes, want.bytes);
    ck_assert_mem_eq(got.data, want.data, want.bytes);
}

START_TEST(keys_are_salted_as_by_phoenix)
{
    SgStateFormat format = format_of(ISO, "UTC");
    SgStateRow state = { FIVE_PAST_MS, SLICE("AacW6cTXG2") };
    SgPhoenixRow out;

    ck_assert(sg_phoenix_encode(&format, &state, &out));
    assert_slice(out.row.key, SLICE("\0022024-01-01 00:05:00\0AacW6cTXG2"));

    format.time_format = "millis";
    state = (SgStateRow){ G_GINT64_CONSTANT(1700000100000), SLICE("温度计1") };
    ck_assert(sg_phoenix_encode(&format, &state, &out));
    assert_slice(out.row.key, SLICE("\0001700000100000\0温度计1"));
}
END_TEST

START_TEST(a_reading_becomes_phoenix_cells_and_back)
{
    const SgSlice names[][6] = {
        { SLICE("\0\0\0\0"), SLICE("\x80\x0B"), SLICE("\x80\x0C"), SLICE("\x80\x0D"),
          SLICE("\x80\x0E"), SLICE("\x80\x0F") },
        { SLICE("_0"), SLICE("PERMISSION"), SLICE("ONLINE"), SLICE("OFFLINE"), SLICE("ERROR"),
          SLICE("STANDBY") },
    };
    const SgSlice values[] = { SLICE("x"),          SLICE("rw"),         SLICE("\x80\0\x01\x2C"),
                               SLICE("\x80\0\0\0"), SLICE("\x80\0\0\7"), SLICE("\x80\0\0\0") };
    SgStateFormat format = format_of(ISO, "UTC");
    g_autoptr(SgSchema) schema = sg_schema_new("d1", 0, sg_state_columns, SG_STATE_COLUMNS);
    g_autoptr(GString) cells = g_string_new(NULL);
    SgPhoenixRow out;
    SgStateRow state;

    format.columns = _i;
    sg_cells_append(cells, SG_STATE_ERROR, "7", 1);
    sg_cells_append(cells, SG_STATE_PERMISSION, "rw", 2);
    sg_cells_append(cells, SG_STATE_ONLINE, "300", 3);
    SgReading reading = { schema, SG_READING_STATE, FIVE_PAST_MS, 0, cells->str, cells->len };

    ck_assert(sg_phoenix_encode_reading(&format, &reading, &out));
    ck_assert_uint_eq(out.row.n_cells, 6);
    for (guint i = 0; i < 6; i++) {
        assert_slice(out.cells[i].qualifier, names[_i][i]);
        assert_slice(out.cells[i].value, values[i]);
        ck_assert_int_eq(out.cells[i].timestamp_ms, FIVE_PAST_MS + 307000);
    }
    ck_assert(sg_phoenix_decode(&format, &out.row, &state, NULL));
    ck_assert_int_eq(state.time_ms, FIVE_PAST_MS);
    assert_slice(state.device, SLICE("d1"));
    assert_slice(state.permission, SLICE("rw"));
    ck_assert_int_eq(state.seconds[SG_STATE_ONLINE], 300);
    ck_assert_int_eq(state.seconds[SG_STATE_ERROR], 7);
}
END_TEST

START_TEST(foreign_rows_are_refused_with_the_cause)
{
    const SgRowCell text_count = { SLICE("ONLINE"), SLICE("300") };
    const struct {
        SgRow row;
        const char *cause;
    } cases[] = {
        { { SLICE("06.1798884000000.d1") }, "not a salt byte" },
        { { SLICE("\0012024/01/01 00:05\0d1") }, "state_time_format" },
        { { SLICE("\0012024-02-30 00:05:00\0d1") }, "state_time_format" },
        { { SLICE("\0012024-01-01 00:05:00\0d1"), &text_count, 1 }, "INTEGER" },
    };
    SgStateFormat format = format_of(ISO, "UTC");

    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GError) error = NULL;
        SgStateRow state;

        ck_assert(!sg_phoenix_decode(&format, &cases[i].row, &state, &error));
        ck_assert_ptr_nonnull(strstr(error->message, cases[i].cause));
    }
}
END_TEST

static const struct {
    const char *text;
    gboolean sorts;
} time_formats[] = {
    { ISO, TRUE },
    { "millis", TRUE },
    { "%Y%m%d%H%M", TRUE },
    { "%FT%T%:z", TRUE },
    { "%d.%m.%Y %H:%M", FALSE },
    { "%Y-%-m-%-d %H:%M", FALSE },
    { "%F %I:%M %p", FALSE },
};

static int compare_key(SgSlice key, const GString *bound)
{
    int order = memcmp(key.data, bound->str, MIN(key.bytes, bound->len));

    return order ? order : (int)key.bytes - (int)bound->len;
}

/* Every window around the hour that Berlin repeats. */
START_TEST(times_read_back_and_lie_within_their_bounds)
{
    SgStateFormat format = format_of(time_formats[_i].text, BERLIN);
    g_autoptr(GString) start = g_string_new(NULL);
    g_autoptr(GString) stop = g_string_new(NULL);

    ck_assert_int_eq(sg_phoenix_time_sorts(&format), time_formats[_i].sorts);
    for (gint64 ms = FALL_BACK_MS - 8 * SG_HOUR_MS; ms < FALL_BACK_MS + 8 * SG_HOUR_MS;
         ms += 5 * SG_MINUTE_MS) {
        SgStateRow state = { ms, SLICE("d1"), .timestamp_ms = ms + 300000 }, read;
        SgPhoenixRow out;

        ck_assert(sg_phoenix_encode(&format, &state, &out));
        ck_assert(sg_phoenix_decode(&format, &out.row, &read, NULL));
        ck_assert_int_eq(read.time_ms, ms);
        for (gint64 reach_ms = 0; reach_ms < 5 * SG_HOUR_MS; reach_ms += 40 * SG_MINUTE_MS) {
            sg_phoenix_bounds(&format, (guint8)out.key[0], ms - reach_ms, ms + reach_ms + 1, start,
                              stop);
            ck_assert_int_ge(compare_key(out.row.key, start), 0);
            ck_assert_int_lt(compare_key(out.row.key, stop), 0);
        }
    }
}
END_TEST

START_TEST(bounds_are_tight_in_a_steady_zone)
{
    SgStateFormat format = format_of(ISO, "+08:00");
    g_autoptr(GString) start = g_string_new(NULL);
    g_autoptr(GString) stop = g_string_new(NULL);

    sg_phoenix_bounds(&format, 3, FIVE_PAST_MS, FIVE_PAST_MS + SG_HOUR_MS, start, stop);
    ck_assert_str_eq(start->str, "\0032024-01-01 08:05:00");
    ck_assert_str_eq(stop->str, "\0032024-01-01 09:05:00\1");
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("phoenix");
    TCase *test_case = test_case_new(suite, "state rows");

    tcase_add_test(test_case, keys_are_salted_as_by_phoenix);
    tcase_add_loop_test(test_case, a_reading_becomes_phoenix_cells_and_back, 0, 2);
    tcase_add_test(test_case, foreign_rows_are_refused_with_the_cause);
    tcase_add_loop_test(test_case, times_read_back_and_lie_within_their_bounds, 0,
                        G_N_ELEMENTS(time_formats));
    tcase_add_test(test_case, bounds_are_tight_in_a_steady_zone);
    return suite;
}

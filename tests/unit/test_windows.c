#include "core/clock.h"
#include "daemon/windows.h"
#include "support/suite.h"

#define WINDOW_MS (5 * SG_MINUTE_MS)
#define T0 G_GINT64_CONSTANT(1798884000000)

/* "minute of the window's start: the cells", a line a row. */
static GString *rows;

static void add_row(void *data, const SgReading *row)
{
    SgCell cell;

    ck_assert_int_eq(row->kind, SG_READING_STATE);
    g_string_append_printf(rows, "%d:", (int)((row->time_ms - T0) / SG_MINUTE_MS));
    for (gsize at = 0; sg_reading_next_cell(row, &at, &cell);)
        g_string_append_printf(rows, " %.*s", (int)cell.bytes, cell.text);
    g_string_append_c(rows, '\n');
}

static const SgSink sink = { add_row };

static void set_up(void)
{
    rows = g_string_new(NULL);
}

static void tear_down(void)
{
    g_string_free(rows, TRUE);
}

/* The device spent this time until @end_ms after T0. */
static void spend(SgWindows *windows, gint64 end_ms, gint64 online_ms, gint64 offline_ms)
{
    sg_windows_note(windows, "a b", NULL, 77, (gint64[]){ online_ms, offline_ms, 0, 0 });
    sg_windows_emit(windows, T0 + end_ms, 77);
}

START_TEST(rows_are_cumulative_and_a_late_timer_carries_over)
{
    g_autoptr(SgWindows) windows = sg_windows_new(WINDOW_MS, &sink);

    spend(windows, 240000, 200000, 40000);
    spend(windows, 302000, 62000, 0);
    spend(windows, 302100, 100, 0);
    ck_assert_str_eq(rows->str, "0: 200 40 0 0\n0: 260 40 0 0\n5: 2 0 0 0\n");
}
END_TEST

START_TEST(counts_sum_to_the_window_whatever_the_fractions)
{
    g_autoptr(SgWindows) windows = sg_windows_new(WINDOW_MS, &sink);
    g_autoptr(GRand) rand = g_rand_new_with_seed(_i);
    gint64 spent_ms[] = { 0, 0, 0, WINDOW_MS }, sum = 0;

    for (guint i = 0; i < 3; i++) {
        spent_ms[i] = g_rand_int_range(rand, 0, 99999);
        spent_ms[3] -= spent_ms[i];
    }
    sg_windows_note(windows, "d", "ops", 0, spent_ms);
    sg_windows_emit(windows, T0 + WINDOW_MS, 0);
    g_auto(GStrv) words = g_strsplit(rows->str, " ", -1);

    ck_assert_str_eq(words[1], "ops");
    for (guint i = 0; i < 4; i++) {
        gint64 seconds = g_ascii_strtoll(words[2 + i], NULL, 10);

        ck_assert_int_le(ABS(seconds * 1000 - spent_ms[i]), 1000);
        sum += seconds;
    }
    ck_assert_int_eq(sum, 300);
}
END_TEST

START_TEST(a_burst_of_notes_loses_no_time)
{
    g_autoptr(SgWindows) windows = sg_windows_new(WINDOW_MS, &sink);

    for (gint64 end_ms = 1; end_ms <= 100000; end_ms++)
        sg_windows_note(windows, "d", NULL, end_ms, (gint64[]){ end_ms % 2, !(end_ms % 2), 0, 0 });
    sg_windows_emit(windows, T0 + 100000, 100000);
    ck_assert_str_eq(rows->str, "0: 50 50 0 0\n");
}
END_TEST

START_TEST(window_cut_by_a_restart_adds_up)
{
    g_autoptr(SgWindows) before = sg_windows_new(WINDOW_MS, &sink);
    g_autoptr(SgWindows) after = sg_windows_new(WINDOW_MS, &sink);

    spend(before, 100000, 90000, 10000);
    g_autoptr(GString) saved = g_string_append(sg_windows_save(before), "an older, longer file");

    ck_assert(sg_windows_restore(after, saved->str));
    spend(after, 300000, 150000, 0);
    ck_assert_str_eq(rows->str, "0: 90 10 0 0\n0: 240 10 0 0\n");
}
END_TEST

START_TEST(damaged_or_foreign_text_is_refused)
{
    g_autoptr(SgWindows) windows = sg_windows_new(WINDOW_MS, &sink);
    g_autoptr(SgWindows) other = sg_windows_new(SG_MINUTE_MS, &sink);

    spend(windows, 100000, 90000, 10000);
    g_autoptr(GString) saved = sg_windows_save(windows);

    ck_assert(!sg_windows_restore(other, saved->str));
    for (gsize i = 0; i < saved->len - 1; i++) {
        saved->str[i] ^= 1;
        ck_assert(!sg_windows_restore(windows, saved->str));
        saved->str[i] ^= 1;
    }
}
END_TEST

START_TEST(time_under_an_unset_clock_lands_in_its_true_windows)
{
    g_autoptr(SgWindows) windows = sg_windows_new(WINDOW_MS, &sink);

    for (gint64 minute = 1; minute <= 7; minute++)
        sg_windows_note(
            windows, "d", NULL, minute * SG_MINUTE_MS,
            (gint64[]){ minute <= 5 ? SG_MINUTE_MS : 0, minute > 5 ? SG_MINUTE_MS : 0, 0, 0 });
    sg_windows_emit(windows, T0 + 8 * SG_MINUTE_MS, 7 * SG_MINUTE_MS);
    ck_assert_str_eq(rows->str, "0: 240 0 0 0\n5: 60 120 0 0\n");
}
END_TEST

START_TEST(step_back_overwrites_no_earlier_window)
{
    g_autoptr(SgWindows) windows = sg_windows_new(WINDOW_MS, &sink);

    spend(windows, 60000, 60000, 0);
    spend(windows, -SG_HOUR_MS, 0, 60000);
    spend(windows, 360000, 60000, 0);
    ck_assert_str_eq(rows->str, "0: 60 0 0 0\n5: 60 0 0 0\n");
}
END_TEST

START_TEST(counting_goes_on_after_a_false_step_forward_is_corrected)
{
    g_autoptr(SgWindows) windows = sg_windows_new(WINDOW_MS, &sink);

    spend(windows, 60000, 60000, 0);
    spend(windows, 3 * SG_HOUR_MS + 60000, 60000, 0);
    spend(windows, 3 * SG_HOUR_MS + 360000, 60000, 0);
    spend(windows, 240000, 0, 60000);
    spend(windows, 660000, 60000, 0);
    spend(windows, 960000, 60000, 0);
    spend(windows, 660000, 0, 60000);
    ck_assert_str_eq(rows->str, "0: 60 0 0 0\n180: 60 0 0 0\n185: 60 0 0 0\n"
                                "10: 60 0 0 0\n15: 60 0 0 0\n");
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("windows");
    TCase *tcase = test_case_new(suite, "windows");

    tcase_add_checked_fixture(tcase, set_up, tear_down);
    tcase_add_test(tcase, rows_are_cumulative_and_a_late_timer_carries_over);
    tcase_add_loop_test(tcase, counts_sum_to_the_window_whatever_the_fractions, 0, 20);
    tcase_add_test(tcase, a_burst_of_notes_loses_no_time);
    tcase_add_test(tcase, window_cut_by_a_restart_adds_up);
    tcase_add_test(tcase, damaged_or_foreign_text_is_refused);
    tcase_add_test(tcase, time_under_an_unset_clock_lands_in_its_true_windows);
    tcase_add_test(tcase, step_back_overwrites_no_earlier_window);
    tcase_add_test(tcase, counting_goes_on_after_a_false_step_forward_is_corrected);
    return suite;
}

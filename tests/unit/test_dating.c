/* Unset clocks, and clocks that step: no reading may overwrite another, or get a wrong time. */
#include <errno.h>

#include "core/clock.h"
#include "support/queue_rig.h"
#include "support/suite.h"

static Rig *writing_rig(void)
{
    Rig *rig = rig_new();

    rig->hbase_up = TRUE;
    rig_start(rig);
    return rig;
}

/* Two polled devices, and one whose messages have no time. */
static void run(Rig *rig, guint seconds)
{
    for (guint i = 0; i < seconds; i++) {
        rig_poll(rig, 2, 1);
        rig_add(rig, 2, SG_READING_ARRIVAL, rig->now.wall_ms);
    }
    rig_pass(rig, 300);
}

static void assert_none_overwritten(Rig *rig)
{
    rig_drain(rig);
    ck_assert_uint_eq(rig_count_stored(rig), rig->readings->len);
}

/* How far the last reading of a kind was moved. */
static gint64 last_shift_ms(Rig *rig, SgReadingKind kind)
{
    const RigReading *reading = rig_reading(rig, rig->readings->len - 1);

    while (reading->kind != kind)
        reading--;
    return reading->key_ms - reading->time_ms;
}

typedef enum { GO_ON, RESTART, CRASH, N_BREAKS } Break;

static void interrupt(Rig *rig, Break kind)
{
    if (kind == GO_ON)
        return;
    (kind == CRASH ? rig_kill : rig_stop)(rig);
    rig_start(rig);
}

/* The clock says 1970, or is a day slow with nobody to vouch for it. */
START_TEST(readings_wait_for_the_clock_and_get_their_true_times)
{
    g_autoptr(Rig) rig = rig_new();
    const gint64 boot_wall_ms = RIG_START_MS + 337 - rig->now.boot_ms;

    rig->now.wall_ms = _i / N_BREAKS ? RIG_START_MS - SG_DAY_MS : 0;
    rig->now.vouched = FALSE;
    rig->hbase_up = TRUE;
    rig_start(rig);
    run(rig, 100);
    interrupt(rig, _i % N_BREAKS);
    run(rig, 100);
    ck_assert(!rig_status(rig).clock_is_set);
    ck_assert_uint_eq(rig_count_stored(rig), 0);
    guint timed = rig_add(rig, 3, SG_READING_TIMED, RIG_START_MS);

    run(rig, 1);
    ck_assert(rig_is_stored(rig, timed));
    rig->now.wall_ms = boot_wall_ms + rig->now.boot_ms;
    rig->now.vouched = TRUE;
    run(rig, 5);
    ck_assert_uint_eq(rig_count_stored(rig), rig->readings->len);
    for (guint number = 0; number < rig->readings->len; number++) {
        const RigReading *reading = rig_reading(rig, number);
        gint64 true_ms = boot_wall_ms + reading->boot_ms;

        g_assert_cmpuint(reading->puts, ==, 1);
        if (reading->kind == SG_READING_ARRIVAL)
            g_assert_cmpint(reading->key_ms, ==, true_ms);
        else if (reading->kind == SG_READING_POLL && reading->key_ms % 1000 == 0)
            g_assert_cmpint(reading->key_ms, ==, sg_clock_align(true_ms, 1000));
        else
            g_assert_cmpuint(number, ==, timed);
    }
}
END_TEST

START_TEST(a_clock_that_nobody_vouches_for_is_believed_after_clock_wait)
{
    g_autoptr(Rig) rig = rig_new();

    rig->now.vouched = FALSE;
    rig->hbase_up = TRUE;
    if (_i)
        fake_io_inject(rig->disk, 0, FAKE_FAIL_FROM, EROFS);
    rig_start(rig);
    run(rig, 530);
    ck_assert_uint_eq(rig_count_stored(rig), 0);
    guint64 mark = sg_ring_counts(sg_queue_ring(rig->queue)).next_serial;

    ck_assert(!sg_queue_reached(rig->queue, mark));
    run(rig, 12);
    ck_assert(sg_queue_reached(rig->queue, mark));
    for (guint number = 0; number < rig->readings->len; number++)
        g_assert_cmpint(rig_reading(rig, number)->key_ms, ==, rig_reading(rig, number)->time_ms);
}
END_TEST

/* Their true times lie a millisecond to either side of the tick. */
START_TEST(held_polls_on_the_edge_of_a_tick_stay_aligned_and_apart)
{
    g_autoptr(GRand) rand = g_rand_new_with_seed(_i);
    g_autoptr(Rig) rig = rig_new();
    gint64 start_ms = rig->now.boot_ms;

    rig->now.wall_ms = 0;
    rig_start(rig);
    for (guint i = 1; i <= 3000; i++) {
        rig_pass(rig,
                 start_ms + i * SG_SECOND_MS + g_rand_int_range(rand, -1, 2) - rig->now.boot_ms);
        rig_add(rig, 0, SG_READING_POLL, rig->now.wall_ms);
    }
    rig_pass(rig, 500);
    rig->now.wall_ms += RIG_START_MS;
    run(rig, 3);
    assert_none_overwritten(rig);
    for (guint number = 0; number < rig->readings->len; number++)
        g_assert_cmpint(rig_reading(rig, number)->key_ms % 1000, ==, 0);
}
END_TEST

START_TEST(what_another_boot_held_is_set_aside)
{
    g_autoptr(Rig) rig = rig_new();

    rig->now.wall_ms = 0;
    rig_start(rig);
    run(rig, 10);
    (_i % 2 ? rig_kill : rig_stop)(rig);
    rig_reboot(rig, _i / 2 ? RIG_START_MS : 0);
    rig_start(rig);
    run(rig, 1);
    SgBufferStatus status = rig_status(rig);
    g_auto(GStrv) aside = fake_io_names(rig->disk, "aside");

    ck_assert_uint_eq(status.readings.recovered, 30);
    ck_assert_uint_eq(status.readings.rejected, 30);
    ck_assert(strstr(status.reject_cause, "NTP"));
    ck_assert_uint_eq(g_strv_length(aside), 1);
    rig->now.wall_ms += _i / 2 ? 0 : RIG_START_MS;
    rig_drain(rig);
    ck_assert_uint_eq(rig_count_stored(rig), 3);
}
END_TEST

START_TEST(a_step_back_shifts_ticks_until_the_high_water_time)
{
    g_autoptr(Rig) rig = writing_rig();

    run(rig, 100);
    rig->now.wall_ms -= 50 * SG_SECOND_MS;
    interrupt(rig, _i);
    run(rig, 20);
    ck_assert_int_eq(last_shift_ms(rig, SG_READING_POLL), 1);
    interrupt(rig, _i);
    run(rig, 5);
    ck_assert_int_eq(last_shift_ms(rig, SG_READING_POLL), 1);
    rig->now.wall_ms -= 40 * SG_SECOND_MS;
    interrupt(rig, _i);
    run(rig, 60);
    ck_assert_int_eq(last_shift_ms(rig, SG_READING_POLL), 2);
    run(rig, 10);
    ck_assert_int_eq(last_shift_ms(rig, SG_READING_POLL), 0);
    ck_assert_int_eq(last_shift_ms(rig, SG_READING_ARRIVAL), 0);
    assert_none_overwritten(rig);
}
END_TEST

START_TEST(a_step_forward_shifts_nothing)
{
    g_autoptr(Rig) rig = writing_rig();

    run(rig, 5);
    rig->now.wall_ms += (_i ? SG_DAY_MS : SG_HOUR_MS) + 123;
    run(rig, 5);
    assert_none_overwritten(rig);
    for (guint number = 0; number < rig->readings->len; number++)
        ck_assert_int_eq(rig_reading(rig, number)->key_ms, rig_reading(rig, number)->time_ms);
}
END_TEST

START_TEST(a_far_step_forward_is_forgotten_once_it_is_corrected)
{
    g_autoptr(Rig) rig = writing_rig();
    const gint64 step_ms = 400 * SG_DAY_MS;

    run(rig, 5);
    rig->now.wall_ms += step_ms;
    run(rig, 5);
    interrupt(rig, _i);
    rig->now.wall_ms += step_ms;
    run(rig, 5);
    gint64 used_ms = rig->now.wall_ms;

    rig->now.wall_ms -= 2 * step_ms;
    interrupt(rig, _i);
    run(rig, 5);
    ck_assert_int_eq(last_shift_ms(rig, SG_READING_POLL), 0);
    ck_assert_int_eq(last_shift_ms(rig, SG_READING_ARRIVAL), 0);
    /* When that time does come, its rows are still safe. */
    rig->now.wall_ms = used_ms - 10 * SG_SECOND_MS;
    run(rig, 20);
    assert_none_overwritten(rig);
}
END_TEST

START_TEST(late_ticks_of_other_links_and_a_quick_restart_are_no_step)
{
    g_autoptr(Rig) rig = writing_rig();

    run(rig, 3);
    gint64 tick_ms = sg_clock_align(rig->now.wall_ms, 1000);
    guint late = rig_add(rig, 5, SG_READING_POLL, tick_ms - 2 * SG_SECOND_MS);

    rig_pass(rig, 300);
    interrupt(rig, _i);
    guint again = rig_add(rig, 0, SG_READING_POLL, tick_ms);

    run(rig, 3);
    ck_assert_int_eq(rig_reading(rig, late)->key_ms, tick_ms - 2 * SG_SECOND_MS);
    ck_assert_int_eq(rig_reading(rig, again)->key_ms, tick_ms);
    ck_assert_int_eq(last_shift_ms(rig, SG_READING_POLL), 0);
}
END_TEST

START_TEST(messages_of_one_millisecond_stay_apart_across_restarts)
{
    g_autoptr(Rig) rig = writing_rig();

    for (guint round = 0; round < 3; round++) {
        for (guint i = 0; i < 2000; i++)
            rig_add(rig, 0, SG_READING_ARRIVAL, rig->now.wall_ms);
        rig_pass(rig, 300);
        interrupt(rig, _i);
    }
    rig_add(rig, 1, SG_READING_ARRIVAL, rig->now.wall_ms);
    assert_none_overwritten(rig);
    ck_assert_int_eq(rig_reading(rig, 5999)->key_ms, RIG_START_MS + 5999);
    ck_assert_int_eq(last_shift_ms(rig, SG_READING_ARRIVAL), 0);
}
END_TEST

/* The checkpoint on disk is 30 s old, and the machine resumes from a time after that. */
START_TEST(a_power_cut_without_a_real_time_clock_overwrites_nothing)
{
    g_autoptr(Rig) rig = writing_rig();

    run(rig, 10);
    interrupt(rig, RESTART);
    run(rig, 1);
    GByteArray *tail = fake_io_file(rig->disk, SG_TAIL_NAME);
    g_autofree guint8 *written_back = g_memdup2(tail->data, tail->len);

    run(rig, 30);
    rig_kill(rig);
    memcpy(tail->data, written_back, tail->len);
    rig_reboot(rig, -20 * SG_SECOND_MS);
    rig->now.vouched = FALSE;
    rig_start(rig);
    run(rig, 600);
    assert_none_overwritten(rig);
    ck_assert_int_eq(last_shift_ms(rig, SG_READING_POLL), 0);
}
END_TEST

/* Steps of any size, at any moment: also between a poll and its way through the ring. */
START_TEST(random_steps_overwrite_nothing)
{
    static const gint64 sizes_ms[] = { 3000, 30000, SG_HOUR_MS, 3 * SG_HOUR_MS, 30 * SG_DAY_MS };
    g_autoptr(GRand) rand = g_rand_new_with_seed(_i);
    g_autoptr(Rig) rig = writing_rig();
    gint64 error_ms = 0;

    for (guint round = 0; round < 30; round++) {
        gint64 size_ms = sizes_ms[g_rand_int_range(rand, 0, G_N_ELEMENTS(sizes_ms))];
        gint64 next_error_ms =
            size_ms * g_rand_int_range(rand, -1, 2) + g_rand_int_range(rand, 0, 5000);
        Break kind = g_rand_int_range(rand, 0, 2) ? GO_ON : g_rand_int_range(rand, 1, N_BREAKS);

        run(rig, g_rand_int_range(rand, 1, 8));
        if (kind == GO_ON && g_rand_boolean(rand))
            rig_poll(rig, 2, 1);
        rig->now.wall_ms += next_error_ms - error_ms;
        error_ms = next_error_ms;
        interrupt(rig, kind);
    }
    assert_none_overwritten(rig);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("dating");
    TCase *unset = test_case_new(suite, "unset"), *steps = test_case_new(suite, "steps");

    tcase_add_loop_test(unset, readings_wait_for_the_clock_and_get_their_true_times, 0,
                        2 * N_BREAKS);
    tcase_add_loop_test(unset, a_clock_that_nobody_vouches_for_is_believed_after_clock_wait, 0, 2);
    tcase_add_loop_test(unset, held_polls_on_the_edge_of_a_tick_stay_aligned_and_apart, 0, 5);
    tcase_add_loop_test(unset, what_another_boot_held_is_set_aside, 0, 4);
    tcase_add_loop_test(steps, a_step_back_shifts_ticks_until_the_high_water_time, 0, N_BREAKS);
    tcase_add_loop_test(steps, a_step_forward_shifts_nothing, 0, 2);
    tcase_add_loop_test(steps, a_far_step_forward_is_forgotten_once_it_is_corrected, 0, N_BREAKS);
    tcase_add_loop_test(steps, late_ticks_of_other_links_and_a_quick_restart_are_no_step, RESTART,
                        N_BREAKS);
    tcase_add_loop_test(steps, messages_of_one_millisecond_stay_apart_across_restarts, 0, N_BREAKS);
    tcase_add_test(steps, a_power_cut_without_a_real_time_clock_overwrites_nothing);
    tcase_add_loop_test(steps, random_steps_overwrite_nothing, 0, 200);
    return suite;
}

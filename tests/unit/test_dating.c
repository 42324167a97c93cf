/* Unset clocks, and clocks that step: no reading may overwrite another, or get a wrong time. */
#include <errno.h>

#include "buffer/stopped_spool.h"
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
        rig_add(rig, 2, SG_READING_ARRIVAL, rig_wall_ms(rig));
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

/* The true time is RIG_START_MS + 337 at the rig's start. */
#define TRUE_OFFSET_MS (RIG_START_MS + 337 - SG_MINUTE_MS)

static Rig *unsynchronised_rig(gint64 error_ms)
{
    Rig *rig = rig_new();

    rig->now.machine_ms = TRUE_OFFSET_MS + rig->now.boot_ms + error_ms;
    rig->now.synchronised = FALSE;
    return rig;
}

static gboolean sample(Rig *rig, gint64 error_ms, gint64 round_trip_ms)
{
    gint64 asked_ms = rig->now.boot_ms - round_trip_ms;

    return sg_queue_report_hbase_clock(rig_queue(rig),
                                       TRUE_OFFSET_MS + asked_ms + round_trip_ms / 2 + error_ms,
                                       asked_ms, rig->now.boot_ms);
}

static void set_clock(Rig *rig, gint64 error_ms)
{
    rig->now.machine_ms = TRUE_OFFSET_MS + rig->now.boot_ms + error_ms;
}

/* A poll may be rounded down to its interval. */
static void assert_true_times(Rig *rig, guint from)
{
    assert_none_overwritten(rig);
    for (guint number = from; number < rig->readings->len; number++) {
        const RigReading *reading = rig_reading(rig, number);
        gint64 early_ms = TRUE_OFFSET_MS + reading->boot_ms - reading->key_ms;

        g_assert_false(reading->rekeyed);
        g_assert_cmpint(early_ms, >=, 0);
        g_assert_cmpint(early_ms, <, reading->kind == SG_READING_POLL ? SG_SECOND_MS : 1);
    }
}

/* The clock says 1970, or is three hours slow for longer than clock_wait. Then NTP corrects it, or
 * it is set by hand and HBase agrees, or it stays wrong and HBase's clock is used. */
START_TEST(a_backlog_gets_its_true_times_once_the_time_is_confirmed)
{
    g_autoptr(Rig) rig = unsynchronised_rig(_i / 9 ? -3 * SG_HOUR_MS - 123 : -RIG_START_MS);
    guint cure = _i / N_BREAKS % 3;

    rig->hbase_up = TRUE;
    rig_start(rig);
    run(rig, 600);
    interrupt(rig, _i % N_BREAKS);
    run(rig, 100);
    ck_assert(!rig_status(rig).clock_is_set);
    ck_assert_uint_eq(rig_count_stored(rig), 0);
    if (cure < 2)
        set_clock(rig, 0);
    rig->now.synchronised = cure == 0;
    if (cure > 0)
        sample(rig, 0, 20);
    run(rig, 5);
    interrupt(rig, _i % N_BREAKS);
    run(rig, 5);
    assert_true_times(rig, 0);
    ck_assert_int_eq(rig_status(rig).time_source, SG_TIME_KERNEL + cure);
    ck_assert_int_eq(rig_reading(rig, 0)->key_ms % 1000, 0);
    ck_assert_int_eq(last_shift_ms(rig, SG_READING_POLL), 0);
}
END_TEST

/* With clock_wait = 0s too, what has not been sent follows the correction. */
START_TEST(a_trusted_clock_that_is_corrected_dates_the_backlog_anew)
{
    g_autoptr(Rig) rig = unsynchronised_rig((_i ? 3 : -3) * SG_HOUR_MS + 400);

    rig->config.clock_wait_ms = 0;
    rig_start(rig);
    run(rig, 50);
    set_clock(rig, 0);
    run(rig, 5);
    assert_true_times(rig, 0);
}
END_TEST

/* The put is not answered. The last case is a reboot. */
START_TEST(a_row_that_was_sent_keeps_its_key_across_a_step)
{
    g_autoptr(Rig) rig = rig_new();

    rig_start(rig);
    run(rig, 10);
    SgBatch *batch = rig_take(rig, TRUE);

    rig->now.machine_ms += SG_HOUR_MS;
    rig_settle_as(rig, batch, SG_VERDICT_RETRY);
    run(rig, 1);
    for (guint i = 0; i < 2; i++) {
        interrupt(rig, _i % N_BREAKS);
        if (_i == N_BREAKS) {
            rig_stop(rig);
            rig_reboot(rig, SG_MINUTE_MS);
            rig_start(rig);
        }
    }
    assert_none_overwritten(rig);
    for (guint number = 0; number < 30; number++)
        ck_assert_int_eq(rig_reading(rig, number)->key_ms, rig_reading(rig, number)->time_ms);
}
END_TEST

/* An outage begins with a put that is not answered. */
static Rig *rig_with_slow_clock_and_outage(guint *n_sent)
{
    Rig *rig = unsynchronised_rig(-3 * SG_HOUR_MS);

    rig->config.clock_wait_ms = 0;
    rig->hbase_up = TRUE;
    rig_start(rig);
    run(rig, 5);
    rig->hbase_up = FALSE;
    run(rig, 1);
    rig_settle_as(rig, rig_take(rig, TRUE), SG_VERDICT_RETRY);
    *n_sent = rig->readings->len;
    run(rig, 60);
    return rig;
}

START_TEST(the_rest_of_a_backlog_follows_a_correction_after_a_restart)
{
    guint n_sent;
    g_autoptr(Rig) rig = rig_with_slow_clock_and_outage(&n_sent);

    interrupt(rig, _i);
    run(rig, 5);
    interrupt(rig, _i);
    set_clock(rig, 0);
    run(rig, 5);
    assert_true_times(rig, n_sent);
    for (guint number = 0; number < n_sent; number++)
        ck_assert_int_eq(rig_reading(rig, number)->key_ms, rig_reading(rig, number)->time_ms);
}
END_TEST

START_TEST(a_crash_just_after_an_outage_stores_no_row_twice)
{
    guint n_sent;
    g_autoptr(Rig) rig = rig_with_slow_clock_and_outage(&n_sent);

    rig_settle_as(rig, rig_take(rig, TRUE), SG_VERDICT_STORED);
    rig_kill(rig);
    set_clock(rig, 0);
    rig_start(rig);
    assert_none_overwritten(rig);
    for (guint number = 0; number < rig->readings->len; number++)
        g_assert_false(rig_reading(rig, number)->rekeyed);
}
END_TEST

static gboolean note_key(SgQueueId queue, const SgSpoolRecord *record, const char *reason,
                         void *rig, GError **error)
{
    rig_reading(rig, rig_number_of(rig, &record->reading))->key_ms = record->reading.time_ms;
    return TRUE;
}

START_TEST(a_stopped_spool_gives_a_row_that_was_sent_the_same_key)
{
    guint n_sent;
    g_autoptr(Rig) rig = rig_with_slow_clock_and_outage(&n_sent);
    SgSpoolTotals totals;

    set_clock(rig, 0);
    rig_stop(rig);
    ck_assert(sg_stopped_spool_read(&rig->disk->io, note_key, rig, &totals, NULL));
    for (guint number = 0; number < rig->readings->len; number++)
        g_assert_cmpint(rig_reading(rig, number)->key_ms - rig_reading(rig, number)->time_ms, ==,
                        number < n_sent ? 0 : 3 * SG_HOUR_MS);
}
END_TEST

START_TEST(messages_overwrite_nothing_after_a_long_step_back)
{
    g_autoptr(Rig) rig = writing_rig();

    run(rig, 200);
    rig->now.machine_ms -= 100 * SG_SECOND_MS;
    for (guint i = 0; i < 4; i++) {
        interrupt(rig, _i);
        run(rig, 20);
        ck_assert_int_eq(last_shift_ms(rig, SG_READING_ARRIVAL), 1);
    }
    run(rig, 90);
    assert_none_overwritten(rig);
    rig_add(rig, 2, SG_READING_ARRIVAL, rig_wall_ms(rig));
    ck_assert(!rig_take(rig, TRUE)->key_doubts);
}
END_TEST

START_TEST(a_clock_that_agrees_with_hbase_stores_at_once)
{
    g_autoptr(Rig) rig = unsynchronised_rig(_i ? 4900 : -4900);

    rig->hbase_up = TRUE;
    rig_start(rig);
    ck_assert(!sample(rig, 0, 1900));
    run(rig, 1);
    ck_assert_uint_eq(rig_count_stored(rig), 3);
    ck_assert_int_eq(last_shift_ms(rig, SG_READING_POLL), 0);
    ck_assert_int_eq(rig_status(rig).time_source, SG_TIME_AGREED);
}
END_TEST

START_TEST(a_slow_sample_does_not_count_and_it_takes_two_to_change_the_offset)
{
    g_autoptr(Rig) rig = unsynchronised_rig(0);

    rig_start(rig);
    ck_assert(sample(rig, 0, 2000));
    ck_assert(!rig_status(rig).clock_is_set);
    sample(rig, 0, 10);
    ck_assert(sample(rig, SG_MINUTE_MS, 10));
    ck_assert(!sample(rig, 4000, 10));
    ck_assert(sample(rig, SG_MINUTE_MS, 10));
    ck_assert_int_eq(rig_status(rig).time_source, SG_TIME_AGREED);
    ck_assert(!sample(rig, SG_MINUTE_MS, 10));
    ck_assert_int_eq(rig_status(rig).time_source, SG_TIME_CORRECTED);
    ck_assert_int_eq(rig_status(rig).clock_error_ms, -SG_MINUTE_MS);
}
END_TEST

START_TEST(a_clock_that_jumps_without_a_witness_is_not_followed)
{
    g_autoptr(Rig) rig = unsynchronised_rig(0);

    rig->hbase_up = TRUE;
    rig_start(rig);
    sample(rig, 0, 10);
    run(rig, 5);
    set_clock(rig, 365 * SG_DAY_MS);
    run(rig, 3);
    ck_assert_int_eq(rig_status(rig).time_source, SG_TIME_CORRECTED);
    set_clock(rig, 0);
    run(rig, 5);
    assert_true_times(rig, 0);
}
END_TEST

/* The clock is believed while it is an hour ahead. */
START_TEST(messages_get_true_times_from_a_correction_on)
{
    g_autoptr(Rig) rig = unsynchronised_rig(SG_HOUR_MS);

    rig->config.clock_wait_ms = 0;
    rig->hbase_up = TRUE;
    rig_start(rig);
    run(rig, 5);
    set_clock(rig, 0);
    interrupt(rig, _i);
    run(rig, 5);
    interrupt(rig, _i);
    run(rig, 5);
    assert_true_times(rig, 15);
}
END_TEST

START_TEST(without_hbases_clock_a_chip_or_the_end_of_clock_wait_confirms)
{
    g_autoptr(Rig) rig = unsynchronised_rig(0);

    rig->now.chip_agrees = _i == 2;
    rig->hbase_up = TRUE;
    if (_i == 1)
        fake_io_inject(rig->disk, 0, FAKE_FAIL_FROM, EROFS);
    rig_start(rig);
    run(rig, 5);
    ck_assert_uint_eq(rig_count_stored(rig), 0);
    sg_queue_report_no_hbase_clock(rig_queue(rig));
    run(rig, 525);
    ck_assert_uint_eq(rig_count_stored(rig), _i == 2 ? rig->readings->len : 0);
    run(rig, 16);
    ck_assert_uint_eq(rig_count_stored(rig), rig->readings->len);
    ck_assert_int_eq(rig_status(rig).time_source, _i == 2 ? SG_TIME_CHIP : SG_TIME_WAIT_ENDED);
    assert_true_times(rig, 0);
}
END_TEST

/* It had a plausible clock chip; or HBase answered once, and the clock was wrong. */
START_TEST(an_earlier_boot_keeps_its_time_through_power_cuts)
{
    g_autoptr(Rig) rig = unsynchronised_rig(_i ? -SG_DAY_MS : 0);

    rig->now.chip_agrees = !_i;
    rig_start(rig);
    run(rig, 10);
    if (_i)
        sample(rig, 0, 10);
    rig_pass(rig, SG_SECOND_MS);
    for (guint boot = 0; boot < 2; boot++) {
        rig_kill(rig);
        fake_io_cut_power(rig->disk, NULL);
        rig_reboot(rig, 2 * SG_DAY_MS);
        rig->now.synchronised = TRUE;
        rig_start(rig);
    }
    assert_true_times(rig, 0);
}
END_TEST

START_TEST(messages_that_waited_do_not_move_live_ones)
{
    g_autoptr(Rig) rig = writing_rig();

    run(rig, 1);
    rig_stop(rig);
    gint64 left_ms = rig->now.machine_ms;

    if (_i)
        rig_reboot(rig, 2 * SG_DAY_MS);
    else
        rig->now = (SgNow){ left_ms + 2 * SG_DAY_MS, rig->now.boot_ms + 2 * SG_DAY_MS, 1, TRUE };
    rig_start(rig);
    for (guint i = 0; i < 15000; i++)
        rig_add(rig, 2, SG_READING_ARRIVAL, left_ms);
    run(rig, 1);
    assert_none_overwritten(rig);
    ck_assert_int_lt(rig_reading(rig, 15002)->key_ms, left_ms + 15010);
    ck_assert_int_eq(last_shift_ms(rig, SG_READING_ARRIVAL), 0);
}
END_TEST

START_TEST(an_earlier_boot_that_was_never_confirmed_is_set_aside)
{
    g_autoptr(Rig) rig = rig_new();

    rig->now.machine_ms -= _i / 2 ? SG_DAY_MS : RIG_START_MS;
    rig->now.synchronised = FALSE;
    rig_start(rig);
    run(rig, 10);
    (_i % 2 ? rig_kill : rig_stop)(rig);
    rig->now = (SgNow){ RIG_START_MS, SG_MINUTE_MS, 2, TRUE };
    rig->hbase_up = TRUE;
    rig_start(rig);
    run(rig, 1);
    SgBufferStatus status = rig_status(rig);
    g_auto(GStrv) aside = fake_io_names(rig->disk, "aside");

    ck_assert_uint_eq(status.readings.recovered, 30);
    ck_assert_uint_eq(status.readings.rejected, 30);
    ck_assert(strstr(status.reject_cause, "NTP"));
    ck_assert_uint_eq(g_strv_length(aside), 1);
    rig_drain(rig);
    ck_assert_uint_eq(rig_count_stored(rig), 3);
}
END_TEST

START_TEST(a_step_back_shifts_ticks_until_the_high_water_time)
{
    g_autoptr(Rig) rig = writing_rig();

    run(rig, 100);
    rig->now.machine_ms -= 50 * SG_SECOND_MS;
    interrupt(rig, _i);
    run(rig, 20);
    ck_assert_int_eq(last_shift_ms(rig, SG_READING_POLL), 1);
    interrupt(rig, _i);
    run(rig, 5);
    ck_assert_int_eq(last_shift_ms(rig, SG_READING_POLL), 1);
    rig->now.machine_ms -= 30 * SG_SECOND_MS;
    interrupt(rig, _i);
    run(rig, 50);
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
    rig->now.machine_ms += (_i ? SG_DAY_MS : SG_HOUR_MS) + 123;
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
    rig->now.machine_ms += step_ms;
    run(rig, 5);
    interrupt(rig, _i);
    rig->now.machine_ms += step_ms;
    run(rig, 5);
    gint64 used_ms = rig->now.machine_ms;

    rig->now.machine_ms -= 2 * step_ms;
    interrupt(rig, _i);
    run(rig, 5);
    ck_assert_int_eq(last_shift_ms(rig, SG_READING_POLL), 0);
    ck_assert_int_eq(last_shift_ms(rig, SG_READING_ARRIVAL), 0);
    /* When that time does come, its rows are still safe. */
    rig->now.machine_ms = used_ms - 10 * SG_SECOND_MS;
    run(rig, 20);
    assert_none_overwritten(rig);
}
END_TEST

START_TEST(late_ticks_of_other_links_and_a_quick_restart_are_no_step)
{
    g_autoptr(Rig) rig = writing_rig();

    run(rig, 3);
    gint64 tick_ms = sg_clock_align(rig->now.machine_ms, 1000);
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
            rig_add(rig, 0, SG_READING_ARRIVAL, rig->now.machine_ms);
        rig_pass(rig, 300);
        interrupt(rig, _i);
    }
    rig_add(rig, 1, SG_READING_ARRIVAL, rig->now.machine_ms);
    assert_none_overwritten(rig);
    ck_assert_int_le(rig_reading(rig, 5999)->key_ms, RIG_START_MS + 5999 + (_i == CRASH ? 500 : 0));
    ck_assert_int_le(last_shift_ms(rig, SG_READING_ARRIVAL), 2);
}
END_TEST

/* The checkpoint on disk is 30 s old, and the machine resumes from a time after that. */
START_TEST(a_power_cut_without_a_real_time_clock_overwrites_nothing)
{
    g_autoptr(Rig) rig = writing_rig();

    run(rig, 30);
    rig_kill(rig);
    fake_io_cut_power(rig->disk, NULL);
    rig_reboot(rig, -20 * SG_SECOND_MS);
    rig->now.synchronised = FALSE;
    rig->config.clock_wait_ms = 0;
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
        /* A smaller step is not told from jitter, and a tick that is polled twice keeps its key. */
        if (ABS(next_error_ms - error_ms) < SG_SAME_CLOCK_MS)
            continue;
        rig->now.machine_ms += next_error_ms - error_ms;
        error_ms = next_error_ms;
        interrupt(rig, kind);
    }
    assert_none_overwritten(rig);
}
END_TEST

/* HBase stores the next batch, but its answer is lost. */
static void lose_an_answer(Rig *rig)
{
    SgBatch *batch = rig_take(rig, TRUE);

    for (guint i = 0; batch && i < batch->n_rows; i++)
        rig_put(rig, batch, i);
    if (batch)
        rig_settle(rig, batch);
}

START_TEST(random_steps_and_outages_store_each_reading_once)
{
    static const gint64 sizes_ms[] = { 3000, 30000, 100000, SG_HOUR_MS };
    g_autoptr(GRand) rand = g_rand_new_with_seed(_i);
    g_autoptr(Rig) rig = writing_rig();
    SgBatch *batch;

    rig->limits.rows = 20;
    for (guint round = 0; round < 12; round++) {
        rig->hbase_up = g_rand_int_range(rand, 0, 3) == 0;
        run(rig, g_rand_int_range(rand, 1, 8));
        if (g_rand_boolean(rand))
            lose_an_answer(rig);
        if (g_rand_int_range(rand, 0, 4) == 0 && (batch = rig_take(rig, TRUE)))
            rig_settle_as(rig, batch, SG_VERDICT_LATER);
        run(rig, g_rand_boolean(rand) ? 1 : 40);
        if (g_rand_boolean(rand))
            rig->now.machine_ms += sizes_ms[g_rand_int_range(rand, 0, G_N_ELEMENTS(sizes_ms))] *
                                       (g_rand_boolean(rand) ? 1 : -1) +
                                   g_rand_int_range(rand, 0, 900);
        interrupt(rig, g_rand_int_range(rand, 0, N_BREAKS));
    }
    assert_none_overwritten(rig);
    ck_assert_uint_eq(g_hash_table_size(rig->table), rig->readings->len);
}
END_TEST

/* The new clock's first tick is 400 ms after the last one, and a later step joins their seconds. */
START_TEST(polls_on_both_sides_of_a_step_and_a_restart_stay_apart)
{
    g_autoptr(Rig) rig = rig_new();

    rig_start(rig);
    run(rig, 5);
    rig->now.machine_ms += SG_HOUR_MS + 600;
    rig_pass(rig, 50);
    interrupt(rig, _i);
    run(rig, 5);
    rig->now.machine_ms -= SG_HOUR_MS + 400;
    assert_none_overwritten(rig);
}
END_TEST

/* After the step, the backlog's file seems to come from the future, so its age is not known. */
START_TEST(a_backlog_that_keeps_its_times_over_a_crash_is_not_overwritten)
{
    g_autoptr(Rig) rig = rig_new();

    rig_start(rig);
    run(rig, 100);
    rig_stop(rig);
    rig->now.machine_ms -= SG_HOUR_MS;
    rig_start(rig);
    run(rig, 10);
    rig->limits.rows = 3;
    lose_an_answer(rig);
    run(rig, 1);
    interrupt(rig, CRASH);
    rig->now.machine_ms -= 90 * SG_SECOND_MS;
    run(rig, 20);
    assert_none_overwritten(rig);
}
END_TEST

/* A long queue from the broker has taken keys for the next two minutes. */
START_TEST(a_step_back_overwrites_no_message_whose_key_was_far_ahead)
{
    g_autoptr(Rig) rig = writing_rig();

    for (guint i = 0; i < 120000; i++) {
        rig_add(rig, 2, SG_READING_ARRIVAL, rig_wall_ms(rig));
        if (i % 1000 == 0)
            rig_drain(rig);
    }
    rig_drain(rig);
    interrupt(rig, _i);
    rig->now.machine_ms -= 10 * SG_MINUTE_MS;
    rig_pass(rig, 10 * SG_MINUTE_MS + 119 * SG_SECOND_MS);
    rig_add(rig, 2, SG_READING_ARRIVAL, rig_wall_ms(rig));
    assert_none_overwritten(rig);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("dating");
    TCase *unset = test_case_new(suite, "unset"), *steps = test_case_new(suite, "steps");

    tcase_add_loop_test(unset, a_backlog_gets_its_true_times_once_the_time_is_confirmed, 0, 18);
    tcase_add_loop_test(unset, a_trusted_clock_that_is_corrected_dates_the_backlog_anew, 0, 2);
    tcase_add_loop_test(unset, a_clock_that_agrees_with_hbase_stores_at_once, 0, 2);
    tcase_add_test(unset, a_slow_sample_does_not_count_and_it_takes_two_to_change_the_offset);
    tcase_add_loop_test(unset, without_hbases_clock_a_chip_or_the_end_of_clock_wait_confirms, 0, 3);
    tcase_add_loop_test(unset, an_earlier_boot_keeps_its_time_through_power_cuts, 0, 2);
    tcase_add_loop_test(steps, a_row_that_was_sent_keeps_its_key_across_a_step, 0, N_BREAKS + 1);
    tcase_add_loop_test(steps, the_rest_of_a_backlog_follows_a_correction_after_a_restart, 0,
                        N_BREAKS);
    tcase_add_test(steps, a_crash_just_after_an_outage_stores_no_row_twice);
    tcase_add_test(steps, a_stopped_spool_gives_a_row_that_was_sent_the_same_key);
    tcase_add_loop_test(steps, messages_overwrite_nothing_after_a_long_step_back, 0, N_BREAKS);
    tcase_add_test(steps, a_clock_that_jumps_without_a_witness_is_not_followed);
    tcase_add_loop_test(steps, messages_get_true_times_from_a_correction_on, 0, N_BREAKS);
    tcase_add_loop_test(steps, messages_that_waited_do_not_move_live_ones, 0, 2);
    tcase_add_loop_test(unset, an_earlier_boot_that_was_never_confirmed_is_set_aside, 0, 4);
    tcase_add_loop_test(steps, a_step_back_shifts_ticks_until_the_high_water_time, 0, N_BREAKS);
    tcase_add_loop_test(steps, a_step_forward_shifts_nothing, 0, 2);
    tcase_add_loop_test(steps, a_far_step_forward_is_forgotten_once_it_is_corrected, 0, N_BREAKS);
    tcase_add_loop_test(steps, late_ticks_of_other_links_and_a_quick_restart_are_no_step, RESTART,
                        N_BREAKS);
    tcase_add_loop_test(steps, messages_of_one_millisecond_stay_apart_across_restarts, 0, N_BREAKS);
    tcase_add_test(steps, a_power_cut_without_a_real_time_clock_overwrites_nothing);
    tcase_add_loop_test(steps, random_steps_overwrite_nothing, 0, 200);
    tcase_add_loop_test(steps, random_steps_and_outages_store_each_reading_once, 0, 200);
    tcase_add_loop_test(steps, polls_on_both_sides_of_a_step_and_a_restart_stay_apart, 0, N_BREAKS);
    tcase_add_test(steps, a_backlog_that_keeps_its_times_over_a_crash_is_not_overwritten);
    tcase_add_loop_test(steps, a_step_back_overwrites_no_message_whose_key_was_far_ahead, 0,
                        N_BREAKS);
    return suite;
}

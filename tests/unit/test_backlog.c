/* What has reached the disk is delivered: past a slow HBase, and out of a spool with no room. */
#include <errno.h>

#include "core/clock.h"
#include "support/queue_rig.h"
#include "support/suite.h"

/* Each put takes so long that new readings are due whenever the writer asks. */
START_TEST(a_slow_server_still_drains_the_backlog)
{
    g_autoptr(Rig) rig = rig_new();

    rig_start(rig);
    rig_poll(rig, 10, 500);
    for (guint round = 0; round < 10; round++) {
        guint newest = rig->readings->len - 1;

        rig_pass(rig, 300);
        SgBatch *batch = rig_take(rig, FALSE);

        rig_poll(rig, 10, 1);
        rig_settle_as(rig, batch, SG_VERDICT_STORED);
        ck_assert(rig_is_stored(rig, newest));
    }
    ck_assert_uint_eq(rig_status(rig).readings.queued, 10);
}
END_TEST

static Rig *small_rig(SgSpoolFull policy, gint64 max_bytes)
{
    Rig *rig = rig_new();

    rig->config.spool_max_bytes = max_bytes;
    rig->config.spool_full = policy;
    return rig;
}

static void poll_until_full(Rig *rig)
{
    while (rig_status(rig).readings.dropped == 0)
        rig_poll(rig, 10, 1);
}

START_TEST(a_restart_on_a_full_spool_drops_nothing)
{
    g_autoptr(Rig) rig = small_rig(_i % 2, _i / 4 ? 1 << 20 : 64 * 1024);

    rig_start(rig);
    poll_until_full(rig);
    rig_poll(rig, 10, 1);
    rig_pass(rig, 100);
    (_i / 2 % 2 ? rig_kill : rig_stop)(rig);
    rig_start(rig);
    rig_pass(rig, SG_MINUTE_MS);
    ck_assert_int_le(fake_io_used_bytes(rig->disk), rig->config.spool_max_bytes);
    rig_drain(rig);
    ck_assert_uint_eq(rig_status(rig).readings.dropped, 0);
    ck_assert(rig_is_stored(rig, rig->readings->len - 1));
}
END_TEST

START_TEST(setting_the_clock_on_a_full_spool_drops_nothing)
{
    g_autoptr(Rig) rig = small_rig(_i % 2, _i / 2 ? 4 << 20 : 256 * 1024);

    rig->now.wall_ms = 0;
    rig_start(rig);
    poll_until_full(rig);
    rig_pass(rig, SG_MINUTE_MS);
    SgCounts held = rig_status(rig).readings;

    rig->now.wall_ms = RIG_START_MS;
    rig_pass(rig, SG_MINUTE_MS);
    ck_assert_int_le(fake_io_used_bytes(rig->disk), rig->config.spool_max_bytes);
    rig_drain(rig);
    ck_assert_uint_eq(rig_count_stored(rig), held.queued);
}
END_TEST

START_TEST(crashes_on_a_full_disk_keep_the_tail)
{
    g_autoptr(Rig) rig = rig_new();

    rig_start(rig);
    /* The tail grows to hold a tick. */
    for (guint i = 0; i < 6; i++) {
        rig_poll(rig, 300, 1);
        rig_pass(rig, 100);
        rig_drain(rig);
    }
    rig_pass(rig, 2 * SG_MINUTE_MS);
    rig_poll(rig, 300, 1);
    rig_pass(rig, 100);
    rig->disk->disk_bytes = fake_io_used_bytes(rig->disk);
    for (guint i = 0; i < 3; i++) {
        rig_kill(rig);
        rig_start(rig);
        ck_assert_uint_eq(rig_status(rig).readings.recovered, 300);
    }
    rig_drain(rig);
    ck_assert_uint_eq(rig_count_stored(rig), rig->readings->len);
}
END_TEST

START_TEST(what_a_stop_cannot_write_is_counted)
{
    g_autoptr(Rig) rig = rig_new();

    fake_io_inject(rig->disk, 0, FAKE_FAIL_FROM, EROFS);
    rig_start(rig);
    rig_poll(rig, 10, 3);
    rig_add(rig, 0, SG_READING_STATE, RIG_START_MS);
    sg_queue_stop(rig->queue, &rig->now);
    ck_assert_uint_eq(rig_status(rig).readings.dropped, 30);
    ck_assert_uint_eq(rig_status(rig).states.dropped, 1);
    ck_assert(strstr(rig_status(rig).drop_cause, g_strerror(EROFS)));
}
END_TEST

/* Else health would say ok between the polls of a device that loses every one. */
START_TEST(a_rejection_lasts_until_the_next_poll)
{
    g_autoptr(Rig) rig = rig_new();

    rig_start(rig);
    rig_poll(rig, 1, 1);
    rig_settle_as(rig, rig_take(rig, TRUE), SG_VERDICT_SET_ASIDE);
    ck_assert_int_eq(rig_status(rig).rejecting_to_ms, rig->now.boot_ms + SG_SECOND_MS);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("backlog");
    TCase *tcase = test_case_new(suite, "backlog");

    tcase_add_test(tcase, a_slow_server_still_drains_the_backlog);
    tcase_add_loop_test(tcase, a_restart_on_a_full_spool_drops_nothing, 0, 8);
    tcase_add_loop_test(tcase, setting_the_clock_on_a_full_spool_drops_nothing, 0, 4);
    tcase_add_test(tcase, crashes_on_a_full_disk_keep_the_tail);
    tcase_add_test(tcase, what_a_stop_cannot_write_is_counted);
    tcase_add_test(tcase, a_rejection_lasts_until_the_next_poll);
    return suite;
}

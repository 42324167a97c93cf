/* The way of a reading through the queue, and what it does when there is no room. */
#include <errno.h>

#include "buffer/stopped_spool.h"
#include "core/clock.h"
#include "support/queue_rig.h"
#include "support/suite.h"

static Rig *started_rig(void)
{
    Rig *rig = rig_new();

    rig_start(rig);
    return rig;
}

static guint add_message(Rig *rig, gint64 time_ms)
{
    return rig_add(rig, 0, SG_READING_TIMED, time_ms);
}

static void run_reference_site(Rig *rig, guint seconds)
{
    for (guint second = 0; second < seconds; second++) {
        rig_poll(rig, 7, 1);
        for (guint device = 7; device < 10; device++)
            rig_add(rig, device, SG_READING_ARRIVAL, rig->now.machine_ms);
    }
    rig_pass(rig, 250);
}

START_TEST(a_healthy_gateway_changes_one_page_and_neither_syncs_nor_reads)
{
    g_autoptr(Rig) rig = started_rig();

    rig->hbase_up = TRUE;
    run_reference_site(rig, 20);
    FakeIo before = *rig->disk;
    g_auto(GStrv) names = fake_io_names(rig->disk, "");
    const GByteArray *file = fake_io_file(rig->disk, names[0]);
    g_autofree guint8 *copy = g_memdup2(file->data, file->len);

    run_reference_site(rig, 3600);
    ck_assert_uint_eq(rig_count_stored(rig), 36200);
    ck_assert_uint_eq(rig->disk->syncs, before.syncs);
    ck_assert_uint_eq(rig->disk->written_bytes, before.written_bytes);
    ck_assert_uint_eq(rig->disk->read_bytes, 0);
    ck_assert_int_eq(fake_io_used_bytes(rig->disk), file->len);
    ck_assert_mem_eq(file->data, copy, 4096);
    ck_assert_mem_eq(file->data + 8192, copy + 8192, file->len - 8192);
}
END_TEST

/* The writer sleeps until its batch is due, which must not look like an outage. */
START_TEST(a_long_flush_interval_causes_no_sync)
{
    g_autoptr(Rig) rig = rig_new();

    rig->limits.age_ms = SG_MINUTE_MS;
    rig->config.sync_interval_ms = 2 * SG_MINUTE_MS;
    rig_start(rig);
    rig_drain(rig);
    guint64 syncs = rig->disk->syncs;

    for (guint i = 0; i < 10; i++) {
        rig_poll(rig, 1, 60);
        rig_drain(rig);
    }
    ck_assert_uint_eq(rig_count_stored(rig), 600);
    ck_assert_uint_eq(rig->disk->syncs, syncs);
}
END_TEST

START_TEST(a_burst_leaves_as_one_batch_and_the_next_waits_for_its_age)
{
    g_autoptr(Rig) rig = started_rig();

    rig_poll(rig, 10, 1);
    ck_assert_ptr_null(rig_take(rig, FALSE));
    rig_pass(rig, 25);
    SgBatch *batch = rig_take(rig, FALSE);

    ck_assert_uint_eq(batch->n_rows, 10);
    rig_settle_as(rig, batch, SG_VERDICT_STORED);
    add_message(rig, RIG_START_MS);
    rig_pass(rig, 249);
    ck_assert_ptr_null(rig_take(rig, FALSE));
    rig_pass(rig, 1);
    ck_assert_ptr_nonnull(rig_take(rig, FALSE));
}
END_TEST

START_TEST(a_batch_keeps_to_its_rows_and_bytes)
{
    g_autoptr(Rig) rig = started_rig();

    rig_poll(rig, 100, 1);
    rig_pass(rig, _i ? SG_MINUTE_MS : 0);
    rig->limits.rows = 30;
    SgBatch *first = rig_take(rig, FALSE);

    rig->limits.cells_bytes = 3 * first->rows[0].cells_bytes + 1;
    SgBatch *second = rig_take(rig, FALSE);

    ck_assert_uint_eq(first->n_rows, 30);
    ck_assert_uint_eq(second->n_rows, 3);
    ck_assert_ptr_null(rig_take(rig, TRUE));
    rig_settle_as(rig, first, SG_VERDICT_RETRY);
    rig_settle_as(rig, second, SG_VERDICT_STORED);
    rig->limits.cells_bytes = 1;
    rig_drain(rig);
    for (guint number = 0; number < 100; number++)
        ck_assert_uint_eq(rig_reading(rig, number)->puts, 1);
}
END_TEST

/* Even where a batch takes longer than sync_interval, so that they are on disk meanwhile. */
START_TEST(current_readings_pass_the_backlog_and_are_sent_once)
{
    g_autoptr(Rig) rig = started_rig();

    rig_poll(rig, 10, 1000);
    rig->limits.rows = 100;
    for (guint round = 0; rig_status(rig).readings.queued > 100; round++) {
        guint newest = rig->readings->len - 1;

        rig_pass(rig, 300);
        SgBatch *current = rig_take(rig, FALSE), *backlog = rig_take(rig, FALSE);

        rig_poll(rig, 10, 2);
        rig_settle_as(rig, current, SG_VERDICT_STORED);
        if (backlog)
            rig_settle_as(rig, backlog, SG_VERDICT_STORED);
        ck_assert(rig_is_stored(rig, newest));
        ck_assert_uint_lt(round, 100);
    }
    rig_drain(rig);
    for (guint number = 0; number < rig->readings->len; number++)
        g_assert_cmpuint(rig_reading(rig, number)->puts, ==, 1);
}
END_TEST

/* Messages for a few keys, with random verdicts, outages, pipelining and kills. */
START_TEST(of_two_messages_for_one_key_the_later_wins)
{
    g_autoptr(GRand) rand = g_rand_new_with_seed(_i);
    g_autoptr(Rig) rig = started_rig();
    guint last[40] = { 0 };

    rig->limits.rows = 5;
    for (guint round = 0; round < 200; round++) {
        SgBatch *batches[2];

        for (guint b = 0; b < 2; b++) {
            guint key = round / 6 + g_rand_int_range(rand, 0, 4);

            last[key] = add_message(rig, RIG_START_MS + key) + 1;
            batches[b] = rig_take(rig, g_rand_boolean(rand));
            rig_pass(rig, g_rand_int_range(rand, 0, 20) ? 100 : g_rand_int_range(rand, 0, 7000));
        }
        if (g_rand_int_range(rand, 0, 40) == 0) {
            rig_kill(rig);
            rig_start(rig);
            continue;
        }
        for (guint b = 0; b < 2; b++) {
            for (guint i = 0; batches[b] && i < batches[b]->n_rows; i++)
                batches[b]->verdicts[i] = g_rand_int_range(rand, 0, 10) >= _i % 8
                                              ? SG_VERDICT_STORED
                                          : _i % 3 && g_rand_boolean(rand) ? SG_VERDICT_LATER
                                                                           : SG_VERDICT_RETRY;
            if (batches[b])
                rig_settle(rig, batches[b]);
        }
    }
    rig_drain(rig);
    for (guint key = 0; key < G_N_ELEMENTS(last); key++)
        ck_assert_msg(!last[key] || rig_is_stored(rig, last[key] - 1), "key %u", key);
    ck_assert_uint_eq(rig_status(rig).readings.dropped, 0);
}
END_TEST

START_TEST(a_repeat_is_current_too_and_is_sent_once_after_the_backlog)
{
    g_autoptr(Rig) rig = started_rig();

    add_message(rig, RIG_START_MS);
    rig_poll(rig, 10, 10);
    rig_pass(rig, 10 * SG_SECOND_MS);
    guint repeat = add_message(rig, RIG_START_MS);

    rig->limits.rows = 1;
    rig_settle_as(rig, rig_take(rig, TRUE), SG_VERDICT_STORED);
    ck_assert(rig_is_stored(rig, repeat));
    rig->hbase_up = TRUE;

    for (guint i = 0; i < 100; i++) {
        repeat = add_message(rig, RIG_START_MS);
        rig_pass(rig, 100);
    }
    rig_drain(rig);
    ck_assert(rig_is_stored(rig, repeat));
    ck_assert_uint_eq(rig_reading(rig, repeat)->puts, 1);
    ck_assert_uint_eq(rig_status(rig).readings.stored, rig->readings->len);
}
END_TEST

START_TEST(a_power_cut_does_not_bring_back_the_backlog_under_a_repeat)
{
    g_autoptr(Rig) rig = started_rig();

    add_message(rig, RIG_START_MS);
    rig_pass(rig, 10 * SG_SECOND_MS);
    rig_drain(rig);
    guint repeat = add_message(rig, RIG_START_MS);

    rig_drain(rig);
    rig_pass(rig, rig->config.sync_interval_ms);
    rig_kill(rig);
    fake_io_cut_power(rig->disk, NULL);
    rig_start(rig);
    rig_drain(rig);
    ck_assert(rig_is_stored(rig, repeat));
}
END_TEST

START_TEST(state_rows_wait_apart_from_readings)
{
    g_autoptr(Rig) rig = started_rig();
    guint state = rig_add(rig, 0, SG_READING_STATE, RIG_START_MS);

    rig_poll(rig, 1, 1);
    guint64 mark = sg_queue_mark(rig_queue(rig));

    rig_settle_as(rig, rig_take(rig, TRUE), SG_VERDICT_STORED);
    rig_pass(rig, SG_MINUTE_MS);
    ck_assert_ptr_null(rig_take(rig, TRUE));
    ck_assert(sg_queue_reached(rig_queue(rig), mark));
    ck_assert_int_eq(rig_status(rig).waited_ms, 0);
    rig_stop(rig);
    rig_start(rig);
    ck_assert_uint_eq(rig_status(rig).states.recovered, 1);
    ck_assert_uint_eq(rig_status(rig).readings.recovered, 0);
    rig_drain(rig);
    ck_assert(rig_is_stored(rig, state));
    ck_assert_uint_eq(rig_status(rig).states.stored, 1);
}
END_TEST

START_TEST(a_mark_is_reached_when_all_before_it_is_settled)
{
    g_autoptr(Rig) rig = started_rig();

    rig_poll(rig, 10, 300);
    guint64 mark = sg_queue_mark(rig_queue(rig));

    ck_assert_int_eq(rig_status(rig).waited_ms, 299 * SG_SECOND_MS);
    rig_poll(rig, 10, 300);
    rig->limits.rows = 100;
    while (!sg_queue_reached(rig_queue(rig), mark))
        rig_settle_as(rig, rig_take(rig, TRUE), SG_VERDICT_STORED);
    for (guint number = 0; number < 3000; number++)
        g_assert_true(rig_is_stored(rig, number));
    ck_assert_uint_gt(rig_status(rig).readings.queued, 2500);
    ck_assert_int_lt(rig_status(rig).waited_ms, 301 * SG_SECOND_MS);
}
END_TEST

START_TEST(a_backlog_keeps_its_age_over_a_restart)
{
    g_autoptr(Rig) rig = started_rig();

    rig->hbase_up = TRUE;
    rig_poll(rig, 1, 600);
    rig->hbase_up = FALSE;
    rig_poll(rig, 1, 30);
    (_i == 0 ? rig_stop : rig_kill)(rig);
    if (_i == 2)
        rig_reboot(rig, SG_SECOND_MS);
    rig_start(rig);
    ck_assert_int_ge(rig_status(rig).waited_ms, 29 * SG_SECOND_MS);
    ck_assert_int_le(rig_status(rig).waited_ms, 40 * SG_SECOND_MS);
}
END_TEST

START_TEST(a_restart_goes_on_from_the_cursor_without_reading_the_backlog)
{
    g_autoptr(Rig) rig = started_rig();

    rig_poll(rig, 10, 2000);
    rig_pass(rig, 10 * SG_SECOND_MS);
    rig_stop(rig);
    rig_start(rig);
    rig_settle_as(rig, rig_take(rig, TRUE), SG_VERDICT_STORED);
    rig_stop(rig);
    rig->disk->read_bytes = 0;
    rig_start(rig);
    ck_assert_uint_lt(rig->disk->read_bytes, 8192);
    ck_assert_uint_eq(rig_status(rig).readings.recovered, 19000);
    ck_assert_int_gt(rig_status(rig).waited_ms, 1000 * SG_SECOND_MS);
    rig_drain(rig);
    rig_stop(rig);
    for (guint number = 0; number < 20000; number++)
        g_assert_cmpuint(rig_reading(rig, number)->puts, ==, 1);
    ck_assert_int_le(fake_io_used_bytes(rig->disk), 8192);
}
END_TEST

START_TEST(the_progress_of_a_backlog_is_synced_within_sync_interval)
{
    g_autoptr(Rig) rig = started_rig();

    rig_poll(rig, 10, 300);
    rig_pass(rig, 10 * SG_SECOND_MS);
    rig_settle_as(rig, rig_take(rig, TRUE), SG_VERDICT_STORED);
    rig_pass(rig, SG_SECOND_MS);
    rig_kill(rig);
    fake_io_cut_power(rig->disk, NULL);
    rig_start(rig);
    ck_assert_uint_eq(rig_status(rig).readings.recovered, 2000);
}
END_TEST

START_TEST(a_six_value_row_takes_at_most_64_bytes)
{
    g_autoptr(Rig) rig = started_rig();
    guint devices = _i ? 500 : 10;

    rig_poll(rig, devices, 100000 / devices);
    ck_assert_int_le(fake_io_used_bytes(rig->disk), 64 * 100000);
    ck_assert_int_ge(rig_status(rig).spool_bytes, fake_io_used_bytes(rig->disk));
}
END_TEST

START_TEST(a_tick_of_many_devices_is_not_dropped)
{
    g_autoptr(Rig) rig = started_rig();

    /* As many bytes as 5,000 devices of 30 points. */
    rig->hbase_up = _i;
    rig_poll(rig, 15000, 4);
    rig_pass(rig, 99);
    ck_assert_uint_eq(rig_status(rig).readings.dropped, 0);
    rig_kill(rig);
    rig_start(rig);
    rig_drain(rig);
    ck_assert_uint_eq(rig_count_stored(rig), 60000);
}
END_TEST

/* The stored readings are one run at that end, but for those that were still current. */
static void assert_policy(Rig *rig, guint total)
{
    SgCounts counts = rig_status(rig).readings;
    gboolean keeps_newest = rig->config.spool_full == SG_DROP_OLDEST;

    ck_assert_uint_gt(counts.dropped, 0);
    ck_assert_uint_eq(counts.stored, rig_count_stored(rig));
    ck_assert_uint_eq(counts.stored + counts.dropped, total);
    for (guint i = 0; i + 100 < counts.stored; i++)
        g_assert_true(rig_is_stored(rig, keeps_newest ? total - 1 - i : i));
}

START_TEST(a_full_spool_keeps_to_its_cap_and_its_policy)
{
    g_autoptr(Rig) rig = rig_new();

    rig->config.spool_max_bytes = _i / 2 ? 1 << 20 : 64 * 1024;
    rig->config.spool_full = _i % 2;
    rig_start(rig);
    for (guint second = 0; second < 3000; second++) {
        rig_poll(rig, 10, 1);
        g_assert_cmpint(fake_io_used_bytes(rig->disk), <=, rig->config.spool_max_bytes);
    }
    SgBufferStatus status = rig_status(rig);

    ck_assert(strstr(status.drop_cause, "raise spool_max"));
    ck_assert_int_gt(status.readings.queued * 176, rig->config.spool_max_bytes);
    rig_drain(rig);
    assert_policy(rig, 30000);
    rig_poll(rig, 10, 30);
    ck_assert_uint_eq(rig_status(rig).readings.dropped, status.readings.dropped);
}
END_TEST

START_TEST(rows_in_flight_when_their_segment_goes_are_counted_by_their_verdict)
{
    g_autoptr(Rig) rig = rig_new();

    rig->config.spool_max_bytes = 64 * 1024;
    rig->limits.rows = 50;
    rig_start(rig);
    rig_poll(rig, 10, 20);
    rig_pass(rig, 10 * SG_SECOND_MS);
    SgBatch *stored = rig_take(rig, FALSE), *failed = rig_take(rig, FALSE);

    rig_poll(rig, 10, 300);
    rig_settle_as(rig, stored, SG_VERDICT_STORED);
    rig_settle_as(rig, failed, SG_VERDICT_RETRY);
    rig_drain(rig);
    ck_assert(rig_is_stored(rig, 0) && !rig_is_stored(rig, 50));
    ck_assert_uint_eq(rig_status(rig).readings.stored, rig_count_stored(rig));
}
END_TEST

START_TEST(state_rows_never_cost_a_reading)
{
    g_autoptr(Rig) rig = rig_new();

    rig->config.spool_max_bytes = 256 * 1024;
    rig->config.spool_full = _i;
    rig_start(rig);
    for (guint second = 0; second < 300; second++) {
        rig_poll(rig, 10, 1);
        for (guint device = 0; device < 30; device++)
            rig_add(rig, device, SG_READING_STATE, rig->now.machine_ms);
    }
    ck_assert_uint_eq(rig_status(rig).readings.dropped, 0);
    ck_assert_uint_gt(rig_status(rig).states.dropped, 0);
    ck_assert_int_eq(rig_status(rig).last_drop_ms, 0);
    rig_drain(rig);
    ck_assert_uint_eq(rig_count_stored(rig), 3000 + rig_status(rig).states.stored);
}
END_TEST

START_TEST(a_state_row_that_waits_in_memory_costs_no_reading)
{
    g_autoptr(Rig) rig = rig_new();

    rig->config.spool_full = _i;
    fake_io_inject(rig->disk, 0, FAKE_FAIL_FROM, EROFS);
    rig_start(rig);
    rig_add(rig, 0, SG_READING_STATE, RIG_START_MS);
    for (guint second = 0; second < 100; second++) {
        rig_poll(rig, 1000, 1);
        rig_settle_as(rig, rig_take(rig, TRUE), SG_VERDICT_STORED);
    }
    ck_assert_uint_eq(rig_status(rig).readings.stored, 100000);
    ck_assert_uint_eq(rig_status(rig).states.queued, 1);
}
END_TEST

START_TEST(readings_flow_past_an_unwritable_disk_and_it_recovers)
{
    static const int errors[] = { EIO, ENOSPC, EROFS };
    g_autoptr(Rig) rig = rig_new();

    if (_i % 2)
        rig_start(rig);
    fake_io_inject(rig->disk, 0, FAKE_FAIL_FROM, errors[_i / 2]);
    if (!rig->queue)
        rig_start(rig);
    rig->hbase_up = TRUE;
    rig_poll(rig, 10, 10);
    add_message(rig, RIG_START_MS);
    rig_pass(rig, 250);
    ck_assert_uint_eq(rig_count_stored(rig), 101);
    ck_assert(strstr(rig_status(rig).disk_problem, g_strerror(errors[_i / 2])));
    rig->hbase_up = FALSE;
    rig_poll(rig, 10, 100);
    fake_io_heal(rig->disk);
    rig_pass(rig, 5 * SG_SECOND_MS);
    ck_assert_str_eq(rig_status(rig).disk_problem, "");
    rig_kill(rig);
    fake_io_cut_power(rig->disk, NULL);
    rig_start(rig);
    rig_drain(rig);
    ck_assert_uint_eq(rig_count_stored(rig), 1101);
}
END_TEST

START_TEST(memory_is_bounded_while_the_disk_is_full_and_keeps_to_the_policy)
{
    g_autoptr(Rig) rig = rig_new();

    rig->config.spool_full = _i;
    rig->disk->disk_bytes = 16 * 1024;
    rig_start(rig);
    rig_poll(rig, 100, 2000);
    ck_assert_uint_le(rig_status(rig).readings.queued * 40, SG_SPOOL_MEMORY_BYTES);
    ck_assert(strstr(rig_status(rig).drop_cause, "free some space"));
    rig_drain(rig);
    assert_policy(rig, 200000);
}
END_TEST

static gboolean list_aside(SgQueueId queue, const SgSpoolRecord *record, const char *reason,
                           void *data, GError **error)
{
    if (queue == SG_QUEUE_ASIDE)
        g_string_append_printf(data, "%s: %s;", record->reading.schema->device, reason);
    return TRUE;
}

START_TEST(rejected_rows_are_counted_and_those_set_aside_stay_on_disk)
{
    g_autoptr(Rig) rig = started_rig();
    g_autoptr(GString) aside = g_string_new(NULL);
    SgSpoolTotals totals;

    rig_poll(rig, 5, 1);
    rig_pass(rig, _i ? SG_MINUTE_MS : 0);
    SgBatch *batch = rig_take(rig, TRUE);

    for (guint i = 0; i < 5; i++)
        batch->verdicts[i] = i;
    batch->reason = "too large";
    batch->clash = g_strdup("taken");
    rig_settle(rig, batch);
    rig_drain(rig);
    SgBufferStatus status = rig_status(rig);

    ck_assert_uint_eq(status.readings.stored, 2);
    ck_assert_uint_eq(status.readings.rejected, 3);
    ck_assert_str_eq(status.reject_cause, "taken");
    rig_pass(rig, 2 * SG_MINUTE_MS);
    rig_kill(rig);
    fake_io_cut_power(rig->disk, NULL);
    rig_start(rig);
    ck_assert_uint_eq(rig_status(rig).readings.recovered, 0);
    rig_stop(rig);
    ck_assert(sg_stopped_spool_read(&rig->disk->io, list_aside, aside, &totals, NULL));
    ck_assert_str_eq(aside->str, "device-003: too large;device-004: taken;");
}
END_TEST

START_TEST(what_is_set_aside_stays_within_the_cap_and_gives_way_to_readings)
{
    g_autoptr(Rig) rig = rig_new();

    rig->config.spool_max_bytes = 128 * 1024;
    rig->config.spool_full = _i;
    rig_start(rig);
    for (guint second = 0; second < 500; second++) {
        rig_poll(rig, 10, 1);
        rig_settle_as(rig, rig_take(rig, TRUE), SG_VERDICT_SET_ASIDE);
        g_assert_cmpint(fake_io_used_bytes(rig->disk), <=, rig->config.spool_max_bytes);
    }
    rig_poll(rig, 10, 100);
    rig_drain(rig);
    ck_assert_uint_eq(rig_status(rig).readings.rejected, 5000);
    ck_assert_uint_eq(rig_count_stored(rig), 1000);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("queue");
    TCase *flow = test_case_new(suite, "flow"), *room = test_case_new(suite, "room");

    tcase_add_test(flow, a_healthy_gateway_changes_one_page_and_neither_syncs_nor_reads);
    tcase_add_test(flow, a_long_flush_interval_causes_no_sync);
    tcase_add_test(flow, a_burst_leaves_as_one_batch_and_the_next_waits_for_its_age);
    tcase_add_loop_test(flow, a_batch_keeps_to_its_rows_and_bytes, 0, 2);
    tcase_add_test(flow, current_readings_pass_the_backlog_and_are_sent_once);
    tcase_add_loop_test(flow, of_two_messages_for_one_key_the_later_wins, 0, 100);
    tcase_add_test(flow, a_repeat_is_current_too_and_is_sent_once_after_the_backlog);
    tcase_add_test(flow, a_power_cut_does_not_bring_back_the_backlog_under_a_repeat);
    tcase_add_test(flow, state_rows_wait_apart_from_readings);
    tcase_add_test(flow, a_mark_is_reached_when_all_before_it_is_settled);
    tcase_add_loop_test(flow, a_backlog_keeps_its_age_over_a_restart, 0, 3);
    tcase_add_test(flow, a_restart_goes_on_from_the_cursor_without_reading_the_backlog);
    tcase_add_test(flow, the_progress_of_a_backlog_is_synced_within_sync_interval);
    tcase_add_loop_test(flow, rejected_rows_are_counted_and_those_set_aside_stay_on_disk, 0, 2);
    tcase_add_loop_test(room, a_six_value_row_takes_at_most_64_bytes, 0, 2);
    tcase_add_loop_test(room, a_tick_of_many_devices_is_not_dropped, 0, 2);
    tcase_add_loop_test(room, a_full_spool_keeps_to_its_cap_and_its_policy, 0, 4);
    tcase_add_test(room, rows_in_flight_when_their_segment_goes_are_counted_by_their_verdict);
    tcase_add_loop_test(room, state_rows_never_cost_a_reading, 0, 2);
    tcase_add_loop_test(room, a_state_row_that_waits_in_memory_costs_no_reading, 0, 2);
    tcase_add_loop_test(room, readings_flow_past_an_unwritable_disk_and_it_recovers, 0, 6);
    tcase_add_loop_test(room, memory_is_bounded_while_the_disk_is_full_and_keeps_to_the_policy, 0,
                        2);
    tcase_add_loop_test(room, what_is_set_aside_stays_within_the_cap_and_gives_way_to_readings, 0,
                        2);
    return suite;
}

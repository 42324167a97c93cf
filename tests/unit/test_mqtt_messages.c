/* Batches, ids from payloads, the clocks of devices, and messages that waited at the broker. */
#include "core/clock.h"
#include "mqtt/backlog.h"
#include "mqtt/payload.h"
#include "support/mqtt_site.h"
#include "support/suite.h"

#define DEVICE "[device d]\nlink = m\ntopic = t\n"
#define TIMED DEVICE "time = json /t\npoint.v = json /v\n"
#define SAMPLES DEVICE "each = json $.samples[*]\ntime = json /ts\npoint.v = json @.v\n"
#define START_S (SITE_START_MS / 1000)

static Site *site_with(const char *text)
{
    g_autofree char *directory = test_path("");

    return site_new(directory, text);
}

START_TEST(a_payload_names_its_device)
{
    g_autoptr(Site) site = site_with(
        "[profile p]\ndevice_from = json /id\npoint.t = json /t\n"
        "[device freezer]\nlink = m\ntopic = rtl\nprofile = p\nmatch = 11\n"
        "[device 1]\nlink = m\ntopic = rtl\nprofile = p\n"
        "[devices all]\nlink = m\ntopic = list\nprofile = p\neach = json $[*]\nmax_devices = 2\n");

    ck_assert_str_eq(site_send(site, "rtl", "{\"id\":11,\"t\":-18.1}"), "freezer t=-18.1;");
    ck_assert_str_eq(site_send(site, "rtl", "{\"id\":\"1\",\"t\":2}"), "1 t=2;");
    ck_assert_str_eq(site_send(site, "rtl", "{\"id\":111,\"t\":2}"), "");
    ck_assert_str_eq(site_send(site, "rtl", "{\"t\":2}"), "");
    ck_assert_str_eq(site_send(site, "rtl", "{\"id\":11,"), "");
    ck_assert_str_eq(site_states(site), "1 online;freezer online;");
    ck_assert_str_eq(site_send(site, "list",
                               "[{\"id\":\"a1\",\"t\":4},{\"t\":5},{\"id\":\"b2\",\"t\":21},"
                               "{\"id\":\"c3\",\"t\":1},{\"id\":\"d4\",\"t\":1}]"),
                     "a1 t=4;b2 t=21;");
    const SgLinkStatus counts = site_counts(site);

    ck_assert_uint_eq(counts.messages, 6);
    ck_assert_uint_eq(counts.ignored, 2);
    ck_assert_uint_eq(counts.unusable, 1);
    ck_assert_uint_eq(counts.refused_devices, 2);
}
END_TEST

START_TEST(a_batch_gives_a_row_for_each_sample)
{
    g_autoptr(Site) site = site_with(SAMPLES "point.site = json $.site\n");

    ck_assert_str_eq(site_send(site, "t",
                               "{\"samples\":[{\"ts\":1704067200,\"v\":1},{\"ts\":1798884000,"
                               "\"v\":2}],\"site\":7}"),
                     "d@1704067200000 v=1 site=7;d@1798884000000 v=2 site=7;");
}
END_TEST

START_TEST(a_batch_past_the_limit_is_refused_whole)
{
    g_autoptr(Site) site = site_with(SAMPLES);
    g_autoptr(GString) payload = g_string_new("{\"samples\":[{\"v\":1}");

    for (int i = 1; i < SG_PAYLOAD_MATCHES_MAX + _i; i++)
        g_string_append(payload, ",{\"v\":1}");
    ck_assert_uint_eq(strlen(site_send(site, "t", g_string_append(payload, "]}")->str)),
                      _i ? 0 : SG_PAYLOAD_MATCHES_MAX * strlen("d v=1;"));
    ck_assert_uint_eq(site_counts(site).unusable, _i);
}
END_TEST

START_TEST(a_flag_in_the_payload_makes_a_value_invalid)
{
    g_autoptr(Site) site = site_with(
        DEVICE "point.err = json /err store=no\npoint.v = json /value valid=(err == 0)\n");

    ck_assert_str_eq(site_send(site, "t", "{\"value\":\"0\",\"err\":\"1\"}"), "");
    ck_assert_str_eq(site_send(site, "t", "{\"value\":\"3\",\"err\":\"0\"}"), "d v=3;");
}
END_TEST

/* Returns whether the reading kept its own time. */
static gboolean send_at(Site *site, gint64 own_s, int value)
{
    g_autofree char *payload =
        g_strdup_printf("{\"t\":%" G_GINT64_FORMAT ",\"v\":%d}", own_s, value);

    return strchr(site_send(site, "t", payload), '@') != NULL;
}

START_TEST(a_clock_that_is_steadily_off_is_named)
{
    g_autoptr(Site) site = site_with(TIMED);

    for (int i = 0; i < 3; i++, site_wait(site, 10000)) {
        ck_assert_str_eq(site_warnings(site), "");
        ck_assert_int_eq(send_at(site, START_S + 10 * i + (_i ? 3600 : -3600), i), !_i);
    }
    ck_assert_ptr_nonnull(strstr(site_warnings(site), _i ? "ahead" : "behind"));
    ck_assert_ptr_nonnull(strstr(site_warnings(site), "time_zone"));
    ck_assert(send_at(site, START_S + 30, 0));
    ck_assert_str_eq(site_warnings(site), "");
}
END_TEST

/* 2024-01-01, which is known for a default at once, and the date on which a firmware was built. */
START_TEST(a_clock_that_starts_again_is_not_believed)
{
    g_autoptr(Site) site = site_with(TIMED);
    const gint64 default_s = _i ? 1790000000 : 1704067200;

    for (int boot = 0; boot < 3; boot++) {
        for (int i = 0; i < 10; i++, site_wait(site, 1000))
            ck_assert_int_eq(send_at(site, default_s + i, 10 * boot + i), _i && boot == 0);
    }
    ck_assert_ptr_nonnull(strstr(site_warnings(site), "started again"));
    ck_assert(send_at(site, START_S + 30, 0));
}
END_TEST

/* Only a clock that was right (_i) tells this from a source whose readings are always late. */
START_TEST(a_clock_that_goes_on_from_a_recent_date_is_not_believed)
{
    g_autoptr(Site) site = site_with(TIMED);

    if (_i)
        ck_assert(send_at(site, START_S, 0));
    for (int i = 0; i < 20; i++, site_wait(site, 10000))
        ck_assert_int_eq(send_at(site, START_S - 30 * 86400 + 10 * i, i), !_i || i <= 6);
    ck_assert_ptr_nonnull(strstr(site_warnings(site), _i ? "started again" : "behind"));
    ck_assert(send_at(site, START_S + 200, 0));
}
END_TEST

/* The gateway believes that it was away for a second, and 70,000 messages have waited. */
START_TEST(messages_that_a_long_queue_pushes_ahead_are_marked)
{
    g_autoptr(Site) site = site_with(DEVICE "point.v = json /v\n");
    const SgMessage waited = { "t",
                               { "{\"v\":1}", 7 },
                               .wall_ms = site->zero_ms + site->now_ms,
                               .boot_ms = site->now_ms,
                               .waited = TRUE,
                               .away_ms = 1000 };

    for (int i = 0; i < 70000; i++) {
        g_string_truncate(site->stored, 0);
        sg_mqtt_devices_receive(site->devices, &waited);
        g_assert_cmpstr(site->stored->str, ==, i <= 61000 ? "d v=1;" : "d v=1 time_unknown=1;");
    }
    ck_assert_str_eq(site_send(site, "t", "{\"v\":2}"), "d v=2 time_unknown=1;");
    site_wait(site, 10000);
    ck_assert_str_eq(site_send(site, "t", "{\"v\":3}"), "d v=3;");
}
END_TEST

START_TEST(live_messages_that_run_a_minute_ahead_are_marked)
{
    g_autoptr(Site) site = site_with(DEVICE "point.v = json /v\n");

    for (int i = 0; i <= 60000; i++)
        g_assert_cmpstr(site_send(site, "t", "{\"v\":1}"), ==, "d v=1;");
    ck_assert_str_eq(site_send(site, "t", "{\"v\":2}"), "d v=2 time_unknown=1;");
}
END_TEST

START_TEST(late_samples_keep_their_times_when_they_come_twice)
{
    g_autoptr(Site) site = site_with(TIMED);

    ck_assert(send_at(site, START_S, 0));
    for (int i = 0; i < 40; i++, site_wait(site, 100))
        ck_assert(send_at(site, START_S - 3 * 86400 + i % 20 * 60, i % 20));
    ck_assert_str_eq(site_warnings(site), "");
}
END_TEST

static SgMessage arrive(SgBacklog *backlog, gint64 boot_ms)
{
    SgMessage message = { .boot_ms = boot_ms, .acknowledged = TRUE };

    sg_backlog_mark(backlog, &message);
    return message;
}

/* The first run ends cleanly, or with _i in a crash. The second starts after a reboot. */
START_TEST(the_backlog_gets_times_inside_the_time_away)
{
    g_autofree char *path = test_path("away");
    SgBacklog *first = sg_backlog_open(path, 1000, SITE_START_MS, TRUE);

    sg_backlog_subscribed(first, 1000);
    sg_backlog_echo(first);
    ck_assert(!sg_backlog_tick(first, 1000, SITE_START_MS));
    if (!_i)
        sg_backlog_disconnected(first, 1000, SITE_START_MS);
    sg_backlog_free(first);
    g_autoptr(SgBacklog) backlog = sg_backlog_open(path, 5000, SITE_START_MS + 2 * SG_DAY_MS, TRUE);

    ck_assert_int_eq(arrive(backlog, 5000).away_ms, 2 * SG_DAY_MS - (_i ? 5 * SG_MINUTE_MS : 0));
    sg_backlog_subscribed(backlog, 6000);
    ck_assert(arrive(backlog, 7000).time_unknown);
    sg_backlog_echo(backlog);
    ck_assert(!arrive(backlog, 7001).waited);

    sg_backlog_disconnected(backlog, 8000, SITE_START_MS + 2 * SG_DAY_MS + 3000);
    const SgMessage soon = arrive(backlog, 9000);

    ck_assert(soon.away_ms == 1000 && !soon.time_unknown);
    /* The echo may be lost: it is asked for again, and a pause ends the backlog too. */
    sg_backlog_subscribed(backlog, 9000);
    for (gint64 now_ms = 10000; now_ms <= 14000; now_ms += 1000) {
        ck_assert(arrive(backlog, now_ms).waited);
        ck_assert_int_eq(sg_backlog_tick(backlog, now_ms, 0), now_ms == 14000);
    }
    ck_assert(!arrive(backlog, 17000).waited);
}
END_TEST

/* The clock says that 20 s have passed. Unless it is confirmed (_i), it may have been days. */
START_TEST(a_clock_that_stood_still_does_not_hide_the_time_away)
{
    g_autofree char *path = test_path("away");
    g_autoptr(SgBacklog) first = sg_backlog_open(path, 1000, SITE_START_MS, TRUE);

    sg_backlog_echo(first);
    sg_backlog_disconnected(first, 1000, SITE_START_MS);
    g_autoptr(SgBacklog) backlog = sg_backlog_open(path, 15000, SITE_START_MS + 20000, _i);

    ck_assert_int_eq(arrive(backlog, 15000).away_ms, 20000);
    ck_assert_int_eq(arrive(backlog, 15000).time_unknown, !_i);
}
END_TEST

static const char *const refusals[][2] = {
    { DEVICE "point.v = json $..v", "not supported" },
    { DEVICE "point.v = json $.a[1:3]", "slices" },
    { DEVICE "point.v = json $.a[0,1]", "lists" },
    { DEVICE "point.v = json $.a[?length(@.b)>1]", "functions" },
    { DEVICE "point.v = json $.a[?@.id=pressure].v", "==" },
    { DEVICE "point.v = json $.a[?@.id==pressure].v", "in quotes" },
    { DEVICE "point.v = json $.switch:0.apower", "['switch:0']" },
    { DEVICE "point.v = json $[?(((((((((((((((((@.a)))))))))))))))))]", "limit of 16" },
    { DEVICE "point.v = json ENERGY.Power", "/ENERGY/Power" },
    { TIMED "time_format = %H:%M", "needs the year" },
    { TIMED "time_format = %F %T %Z", "cannot be read" },
    { TIMED "match = 11", "without device_from" },
    { DEVICE "point.v = json /v\ntime_format = %F %T", "without time" },
    { "[devices s]\nlink = m\nformat = sparkplug\ntopic = plant/#", "spBv1.0/GROUP/#" },
    { "[devices s]\nlink = m\nformat = sparkplug\ntopic = spBv1.0/#\npoint.v = json /v",
      "no points" },
    { "alarm_topic = alarms/#", "remove the #" },
    { "alarm_topic = alarms/{name}", "{name}" },
};

START_TEST(what_cannot_work_is_refused)
{
    g_autofree char *path = test_path("site.conf");
    g_autofree char *text =
        g_strconcat("[mqtt m]\nurl = mqtt://127.0.0.1\n", refusals[_i][0], NULL);
    g_autoptr(GError) error = NULL;

    ck_assert(g_file_set_contents(path, text, -1, NULL));
    ck_assert_ptr_null(sg_config_load(path, &error));
    ck_assert_msg(strstr(error->message, refusals[_i][1]), "%s", error->message);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("mqtt_messages");
    TCase *tests = test_case_new(suite, "messages");

    tcase_add_test(tests, a_payload_names_its_device);
    tcase_add_test(tests, a_batch_gives_a_row_for_each_sample);
    tcase_add_loop_test(tests, a_batch_past_the_limit_is_refused_whole, 0, 2);
    tcase_add_test(tests, a_flag_in_the_payload_makes_a_value_invalid);
    tcase_add_loop_test(tests, a_clock_that_is_steadily_off_is_named, 0, 2);
    tcase_add_loop_test(tests, a_clock_that_starts_again_is_not_believed, 0, 2);
    tcase_add_loop_test(tests, a_clock_that_goes_on_from_a_recent_date_is_not_believed, 0, 2);
    tcase_add_test(tests, messages_that_a_long_queue_pushes_ahead_are_marked);
    tcase_add_test(tests, live_messages_that_run_a_minute_ahead_are_marked);
    tcase_add_test(tests, late_samples_keep_their_times_when_they_come_twice);
    tcase_add_loop_test(tests, the_backlog_gets_times_inside_the_time_away, 0, 2);
    tcase_add_loop_test(tests, a_clock_that_stood_still_does_not_hide_the_time_away, 0, 2);
    tcase_add_loop_test(tests, what_cannot_work_is_refused, 0, G_N_ELEMENTS(refusals));
    return suite;
}

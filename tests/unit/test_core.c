#include <poll.h>
#include <sys/eventfd.h>
#include <sys/stat.h>
#include <unistd.h>
#define SD_JOURNAL_SUPPRESS_LOCATION
#include <systemd/sd-journal.h>

#include "core/backoff.h"
#include "core/clock.h"
#include "core/error.h"
#include "core/json.h"
#include "core/log.h"
#include "core/net.h"
#include "core/reading.h"
#include "core/salt.h"
#include "core/text.h"
#include "core/watchdog.h"
#include "support/suite.h"

static const struct {
    const char *id;
    gint32 hash;
    guint bucket;
} vectors[] = {
    { "a", 97, 7 },
    { "device-01", 25159896, 6 },
    { "plc-001", -494037685, 5 },
    { "AacW6cTXG2", -1129934768, 8 },
    { "温度计1", 864529165, 5 },
    { "dev😀", 97247288, 8 },
    { "polygenelubricants", G_MININT32, 8 },
};

START_TEST(salt_is_javas)
{
    ck_assert_int_eq(sg_salt_hash(vectors[_i].id), vectors[_i].hash);
    ck_assert_uint_eq(sg_salt_bucket(vectors[_i].id, 10), vectors[_i].bucket);
}
END_TEST

START_TEST(printable_text_cannot_move_the_cursor)
{
    g_autofree char *text = sg_text_printable("°C\033[2J\n\xc2\x9b\xff");

    ck_assert_str_eq(text, "°C\\x1b[2J\\x0a\\xc2\\x9b\\xff");
}
END_TEST

START_TEST(json_strings_are_valid_whatever_the_bytes)
{
    g_autoptr(GString) out = g_string_new(NULL);
    g_autoptr(SgJson) json = sg_json_new(out);

    sg_json_string(json, NULL, "a\"\\\0\n温\xff\xe6", 10);
    ck_assert_str_eq(out->str, "\"a\\\"\\\\\\u0000\\n温\\ufffd\\ufffd\"");
}
END_TEST

START_TEST(only_json_numbers_go_unquoted)
{
    const char *const values[] = { "-0.5", "18446744073709551614", "1e-7", "007", "1.", "-", "" };
    g_autoptr(GString) out = g_string_new(NULL);
    g_autoptr(SgJson) json = sg_json_new(out);

    for (guint i = 0; i < G_N_ELEMENTS(values); i++) {
        sg_json_value(json, NULL, values[i], -1);
        g_string_append_c(out, ' ');
    }
    ck_assert_str_eq(out->str, "-0.5 18446744073709551614 1e-7 \"007\" \"1.\" \"-\" \"\" ");
}
END_TEST

START_TEST(fitted_text_counts_wide_characters)
{
    g_autoptr(GString) out = g_string_new(NULL);

    sg_text_append_fitted(out, "温度计1", 6);
    sg_text_append_fitted(out, "ab", 3);
    ck_assert_str_eq(out->str, "温度… ab ");
}
END_TEST

START_TEST(cells_read_back)
{
    g_autoptr(GString) cells = g_string_new(NULL);
    SgCell cell;
    gsize at = 0;

    sg_cells_append(cells, 300, "21.5", 4);
    sg_cells_append(cells, 0, "", 0);
    SgReading reading = { .cells = cells->str, .cells_bytes = cells->len };

    ck_assert(sg_reading_next_cell(&reading, &at, &cell));
    ck_assert_uint_eq(cell.column, 300);
    ck_assert_mem_eq(cell.text, "21.5", 4);
    ck_assert(sg_reading_next_cell(&reading, &at, &cell));
    ck_assert_uint_eq(cell.bytes, 0);
    ck_assert(!sg_reading_next_cell(&reading, &at, &cell));
}
END_TEST

START_TEST(backoff_doubles_to_its_cap)
{
    SgBackoff backoff = { .first_ms = 100, .cap_ms = 1000 };

    for (int i = 0; i < 100; i++) {
        gint64 step_ms = i < 4 ? 100 << i : 1000;
        gint64 pause_ms = sg_backoff_next_ms(&backoff);

        ck_assert(pause_ms >= step_ms / 2 && pause_ms <= step_ms);
    }
    sg_backoff_reset(&backoff);
    ck_assert_int_le(sg_backoff_next_ms(&backoff), 100);
}
END_TEST

START_TEST(overdue_worker_is_named)
{
    g_autoptr(SgWatchdog) watchdog = sg_watchdog_new();
    SgHeartbeat *heartbeat = sg_heartbeat_new(watchdog, "writer");

    sg_heartbeat_expect(heartbeat, 1000);
    ck_assert_ptr_null(sg_watchdog_find_stuck(watchdog, 1000 + SG_HEARTBEAT_GRACE_MS));
    g_autofree char *stuck = sg_watchdog_find_stuck(watchdog, 1001 + SG_HEARTBEAT_GRACE_MS);

    ck_assert_str_eq(stuck, "writer");
    sg_heartbeat_pause(heartbeat);
    ck_assert_ptr_null(sg_watchdog_find_stuck(watchdog, SG_DAY_MS));
    sg_heartbeat_free(heartbeat);
}
END_TEST

START_TEST(wait_ends_at_the_deadline_or_when_cancelled)
{
    g_autoptr(GError) late = NULL, cancelled = NULL;
    int cancel_fd = eventfd(0, 0);

    ck_assert(!sg_net_wait(-1, POLLIN, sg_clock_boot_ms() + 5, cancel_fd, &late));
    ck_assert(g_error_matches(late, SG_ERROR, SG_ERROR_TIMED_OUT));
    eventfd_write(cancel_fd, 1);
    ck_assert(!sg_net_wait(-1, POLLIN, G_MAXINT64, cancel_fd, &cancelled));
    ck_assert(g_error_matches(cancelled, SG_ERROR, SG_ERROR_CANCELLED));
    close(cancel_fd);
}
END_TEST

static char journal_identifier[64];

/* Takes the library's place. The fields are the message, the priority and the identifier. */
int sd_journal_send(const char *format, ...)
{
    va_list args;

    va_start(args, format);
    (void)va_arg(args, const char *);
    (void)va_arg(args, const char *);
    (void)va_arg(args, int);
    format = va_arg(args, const char *);
    g_vsnprintf(journal_identifier, sizeof journal_identifier, format, args);
    va_end(args);
    return 0;
}

START_TEST(the_journal_gets_the_name_of_the_program)
{
    struct stat info;

    ck_assert_int_eq(fstat(STDERR_FILENO, &info), 0);
    g_autofree char *stream = g_strdup_printf("%" G_GUINT64_FORMAT ":%" G_GUINT64_FORMAT,
                                              (guint64)info.st_dev, (guint64)info.st_ino);

    g_setenv("JOURNAL_STREAM", stream, TRUE);
    sg_log(SG_LOG_INFO, NULL, "ready");
    g_unsetenv("JOURNAL_STREAM");
    ck_assert_str_eq(journal_identifier, "SYSLOG_IDENTIFIER=test_core");
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("core");
    TCase *tcase = test_case_new(suite, "core");

    tcase_add_loop_test(tcase, salt_is_javas, 0, G_N_ELEMENTS(vectors));
    tcase_add_test(tcase, printable_text_cannot_move_the_cursor);
    tcase_add_test(tcase, json_strings_are_valid_whatever_the_bytes);
    tcase_add_test(tcase, only_json_numbers_go_unquoted);
    tcase_add_test(tcase, fitted_text_counts_wide_characters);
    tcase_add_test(tcase, cells_read_back);
    tcase_add_test(tcase, backoff_doubles_to_its_cap);
    tcase_add_test(tcase, overdue_worker_is_named);
    tcase_add_test(tcase, wait_ends_at_the_deadline_or_when_cancelled);
    tcase_add_test(tcase, the_journal_gets_the_name_of_the_program);
    return suite;
}

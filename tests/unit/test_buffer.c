/* The buffer with its threads, on a real directory. */
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "buffer/buffer.h"
#include "core/clock.h"
#include "support/suite.h"

#define PATIENCE_MS (60 * SG_SECOND_MS)
#define SOURCES 4
#define PER_SOURCE 5000

static SgGatewayConfig config;
static SgWatchdog *watchdog;
static const SgBatchLimits limits = { 100, 1 << 20, 250 };

static void set_up(void)
{
    sg_log_set_level((SgLogLevel)-1);
    config = (SgGatewayConfig){ .spool_dir = test_path("spool"),
                                .spool_max_bytes = 1 << 30,
                                .sync_interval_ms = SG_SECOND_MS };
    watchdog = sg_watchdog_new();
}

static void tear_down(void)
{
    g_free(config.spool_dir);
    sg_watchdog_free(watchdog);
}

static SgBuffer *open_buffer(void)
{
    SgBuffer *buffer = sg_buffer_open(&config, watchdog, NULL);

    ck_assert_ptr_nonnull(buffer);
    return buffer;
}

static void add(SgBuffer *buffer, SgReadingKind kind, guint n)
{
    g_autoptr(SgSchema) schema = sg_schema_new("d", 1000, (const char *[]){ "v" }, 1);
    g_autoptr(GString) cells = g_string_new(NULL);

    sg_cells_append(cells, 0, "1", 1);
    for (guint i = 0; i < n; i++) {
        const SgReading reading = { schema,     kind,      sg_clock_wall_ms(), sg_clock_boot_ms(),
                                    cells->str, cells->len };

        sg_buffer_add(buffer, &reading);
    }
}

static SgBufferStatus status_of(SgBuffer *buffer)
{
    SgBufferStatus status;

    sg_buffer_status(buffer, &status);
    return status;
}

/* Returns how many rows it stored. */
static guint store_batch(SgBuffer *buffer, const SgBatchLimits *with)
{
    SgBatch *batch = sg_buffer_take(buffer, with, sg_clock_boot_ms() + PATIENCE_MS);

    if (!batch)
        return 0;
    guint rows = batch->n_rows;

    for (guint i = 0; i < rows; i++)
        batch->verdicts[i] = SG_VERDICT_STORED;
    sg_buffer_settle(buffer, batch);
    return rows;
}

static void wait_for_problem(SgBuffer *buffer, gboolean present)
{
    for (gint64 end_ms = sg_clock_boot_ms() + PATIENCE_MS;
         (status_of(buffer).disk_problem[0] != 0) != present; g_usleep(20000))
        ck_assert_int_lt(sg_clock_boot_ms(), end_ms);
}

static gpointer add_from_source(gpointer buffer)
{
    for (guint i = 0; i < PER_SOURCE / 100; i++) {
        add(buffer, i % 2 ? SG_READING_POLL : SG_READING_ARRIVAL, 100);
        g_assert_cmpuint(status_of(buffer).readings.queued, <=, (guint64)SOURCES * PER_SOURCE);
    }
    add(buffer, SG_READING_STATE, 1);
    return NULL;
}

static gpointer store_states(gpointer buffer)
{
    const SgBatchLimits states = { 100, 1 << 20, 250, TRUE };

    for (guint rows = 0; rows < SOURCES;)
        rows += store_batch(buffer, &states);
    return NULL;
}

START_TEST(sources_and_writers_work_side_by_side)
{
    config.sync_interval_ms = _i ? 10 : SG_SECOND_MS;
    g_autoptr(SgBuffer) buffer = open_buffer();
    GThread *threads[SOURCES + 1];

    for (guint i = 0; i <= SOURCES; i++)
        threads[i] = g_thread_new(NULL, i < SOURCES ? add_from_source : store_states, buffer);
    for (guint rows = 0; rows < SOURCES * PER_SOURCE;)
        rows += store_batch(buffer, &limits);
    for (guint i = 0; i <= SOURCES; i++)
        g_thread_join(threads[i]);
    ck_assert(sg_buffer_reached(buffer, sg_buffer_mark(buffer)));
    ck_assert_uint_eq(status_of(buffer).readings.stored, (guint64)SOURCES * PER_SOURCE);
    ck_assert_uint_eq(status_of(buffer).states.stored, SOURCES);
}
END_TEST

START_TEST(a_wait_ends_at_its_deadline_or_on_a_wake)
{
    g_autoptr(SgBuffer) buffer = open_buffer();
    const SgBatchLimits patient = { 100, 1 << 20, SG_HOUR_MS };
    gint64 deadline_ms = sg_clock_boot_ms() + 30;

    ck_assert_ptr_null(sg_buffer_take(buffer, &limits, deadline_ms));
    ck_assert_int_ge(sg_clock_boot_ms(), deadline_ms);
    sg_buffer_wake(buffer);
    ck_assert_ptr_null(sg_buffer_take(buffer, &limits, G_MAXINT64));
    add(buffer, SG_READING_POLL, 1);
    guint64 mark = sg_buffer_mark(buffer);

    ck_assert(!sg_buffer_reached(buffer, mark));
    sg_buffer_wake(buffer);
    ck_assert_uint_eq(store_batch(buffer, &patient), 1);
    ck_assert(sg_buffer_reached(buffer, mark));
}
END_TEST

START_TEST(a_second_daemon_is_refused)
{
    g_autoptr(SgBuffer) buffer = open_buffer();
    g_autoptr(GError) error = NULL;

    ck_assert_ptr_null(sg_buffer_open(&config, watchdog, &error));
    ck_assert(strstr(error->message, "locked by another saltgate"));
}
END_TEST

START_TEST(messages_outlive_a_kill)
{
    pid_t child = fork();

    if (child == 0) {
        add(open_buffer(), SG_READING_ARRIVAL, 1000);
        raise(SIGKILL);
    }
    waitpid(child, NULL, 0);
    g_autoptr(SgBuffer) buffer = open_buffer();

    ck_assert_uint_eq(status_of(buffer).readings.recovered, 1000);
    ck_assert_uint_eq(status_of(buffer).readings.dropped, 0);
}
END_TEST

/* A store past the end of a file raises SIGBUS, as one on a failing or full disk does. */
START_TEST(a_store_that_fails_does_not_kill)
{
    g_autoptr(SgBuffer) buffer = open_buffer();
    g_autofree char *tail = g_build_filename(config.spool_dir, "tail", NULL);
    sigset_t all;

    sigfillset(&all);
    sigdelset(&all, SIGALRM);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    ck_assert_int_eq(truncate(tail, 0), 0);
    g_thread_join(g_thread_new(NULL, add_from_source, buffer));
    wait_for_problem(buffer, TRUE);
    wait_for_problem(buffer, FALSE);
    g_clear_pointer(&buffer, sg_buffer_close);
    buffer = open_buffer();
    ck_assert_uint_eq(status_of(buffer).readings.recovered, PER_SOURCE);
}
END_TEST

START_TEST(a_directory_that_cannot_be_made_is_made_later)
{
    g_autofree char *obstacle = test_file("spool", "");
    g_autoptr(SgBuffer) buffer = open_buffer();

    ck_assert(strstr(status_of(buffer).disk_problem, config.spool_dir));
    add(buffer, SG_READING_ARRIVAL, 3);
    ck_assert_uint_eq(store_batch(buffer, &limits), 3);
    add(buffer, SG_READING_ARRIVAL, 2);
    ck_assert_int_eq(remove(obstacle), 0);
    wait_for_problem(buffer, FALSE);
    g_clear_pointer(&buffer, sg_buffer_close);
    buffer = open_buffer();
    ck_assert_uint_eq(status_of(buffer).readings.recovered, 2);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("buffer");
    TCase *tcase = test_case_new(suite, "threads");

    tcase_add_checked_fixture(tcase, set_up, tear_down);
    tcase_add_loop_test(tcase, sources_and_writers_work_side_by_side, 0, 2);
    tcase_add_test(tcase, a_wait_ends_at_its_deadline_or_on_a_wake);
    tcase_add_test(tcase, a_second_daemon_is_refused);
    tcase_add_test(tcase, messages_outlive_a_kill);
    tcase_add_test(tcase, a_store_that_fails_does_not_kill);
    tcase_add_test(tcase, a_directory_that_cannot_be_made_is_made_later);
    return suite;
}

/* The buffer with its threads, on a real directory. */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "buffer/buffer.h"
#include "buffer/queue.h"
#include "core/clock.h"
#include "core/log.h"
#include "support/suite.h"

#define PATIENCE_MS (60 * SG_SECOND_MS)
#define SOURCES 4
#define PER_SOURCE 5000

static SgGatewayConfig config;
static const SgBatchLimits limits = { 100, 1 << 20, 250 };

static void set_up(void)
{
    sg_log_set_level((SgLogLevel)-1);
    config = (SgGatewayConfig){ .spool_dir = test_path("spool"),
                                .spool_max_bytes = 1 << 30,
                                .sync_interval_ms = SG_SECOND_MS };
}

static void tear_down(void)
{
    g_free(config.spool_dir);
}

static SgBuffer *open_buffer(void)
{
    SgBuffer *buffer = sg_buffer_open(&config, NULL);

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
        if (kind == SG_READING_ARRIVAL)
            sg_buffer_commit(buffer, 0);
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

static void leave_backlog_of_an_hour_ago(void)
{
    g_autoptr(SgIo) io = sg_io_new(config.spool_dir);
    const SgNow now = { sg_clock_wall_ms() - SG_HOUR_MS, SG_MINUTE_MS, 1 };
    g_autoptr(SgQueue) queue = sg_queue_open(&config, io, &now, NULL);
    g_autoptr(SgSchema) schema = sg_schema_new("d", 1000, (const char *[]){ "v" }, 1);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&queue->lock);

    sg_queue_add(queue, &(SgReading){ schema, SG_READING_POLL, now.machine_ms, now.boot_ms, "" });
    sg_queue_stop(queue);
}

/* A writer that stops takes without a wait, and ends at the first NULL. */
START_TEST(a_reading_that_only_waits_for_a_checkpoint_is_taken_at_a_stop)
{
    leave_backlog_of_an_hour_ago();
    g_autoptr(SgBuffer) buffer = open_buffer();

    add(buffer, SG_READING_ARRIVAL, 1);
    sg_buffer_wake(buffer);
    ck_assert_ptr_nonnull(sg_buffer_take(buffer, &limits, 0));
}
END_TEST

START_TEST(a_second_daemon_is_refused)
{
    g_autoptr(SgBuffer) buffer = open_buffer();
    g_autoptr(GError) error = NULL;

    ck_assert_ptr_null(sg_buffer_open(&config, &error));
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

/* The page that the log starts again on is mapped, and is gone once the file is cut. */
START_TEST(a_file_that_is_cut_under_its_mapping_does_not_kill)
{
    g_autoptr(SgBuffer) buffer = open_buffer();
    g_autoptr(GDir) dir = g_dir_open(config.spool_dir, 0, NULL);
    g_autofree char *path = g_build_filename(config.spool_dir, g_dir_read_name(dir), NULL);

    for (guint round = 0; round < 20; round++) {
        if (round == 10)
            ck_assert_int_eq(truncate(path, 0), 0);
        add(buffer, SG_READING_ARRIVAL, 100);
        ck_assert_uint_eq(store_batch(buffer, &limits), 100);
    }
}
END_TEST

static SgIo real_io;
static GRWLock disk_works;

static gssize hanging_write(SgIo *io, int fd, const void *data, gsize bytes, gint64 offset)
{
    g_autoptr(GRWLockReaderLocker) locker = g_rw_lock_reader_locker_new(&disk_works);

    return real_io.write(io, fd, data, bytes, offset);
}

static int hanging_open(SgIo *io, const char *name, int flags)
{
    g_autoptr(GRWLockReaderLocker) locker = g_rw_lock_reader_locker_new(&disk_works);

    return real_io.open(io, name, flags);
}

static gboolean hanging_copy(SgIo *io, void *map, gsize offset, const void *data, gsize bytes)
{
    g_autoptr(GRWLockReaderLocker) locker = g_rw_lock_reader_locker_new(&disk_works);

    return real_io.copy(io, map, offset, data, bytes);
}

/* There is a backlog in a file, and the polls are more than the ring holds. */
START_TEST(a_hanging_disk_stalls_neither_polls_nor_the_writer)
{
    g_autoptr(SgBuffer) buffer = open_buffer();
    SgIo *io = sg_io_new(config.spool_dir);

    add(buffer, SG_READING_POLL, 500);
    sg_buffer_close(buffer);
    real_io = *io;
    io->write = hanging_write;
    io->open = hanging_open;
    io->copy = hanging_copy;
    buffer = sg_buffer_open_on(&config, io, NULL);
    g_rw_lock_writer_lock(&disk_works);
    add(buffer, SG_READING_POLL, 10000);
    for (guint rows = 0; rows < 10000;)
        rows += store_batch(buffer, &limits);
    wait_for_problem(buffer, TRUE);
    ck_assert(strstr(status_of(buffer).disk_problem, "does not answer"));
    ck_assert_uint_eq(status_of(buffer).readings.queued, 500);
    g_rw_lock_writer_unlock(&disk_works);
    for (guint rows = 0; rows < 500;)
        rows += store_batch(buffer, &limits);
    ck_assert_uint_eq(status_of(buffer).readings.dropped, 0);
}
END_TEST

START_TEST(a_directory_that_is_deleted_is_made_again)
{
    g_autoptr(SgBuffer) buffer = open_buffer();
    g_autoptr(GDir) dir = g_dir_open(config.spool_dir, 0, NULL);
    g_autofree char *path = g_build_filename(config.spool_dir, g_dir_read_name(dir), NULL);

    ck_assert_int_eq(remove(path), 0);
    ck_assert_int_eq(remove(config.spool_dir), 0);
    wait_for_problem(buffer, TRUE);
    wait_for_problem(buffer, FALSE);
    add(buffer, SG_READING_ARRIVAL, 2);
    g_clear_pointer(&buffer, sg_buffer_close);
    buffer = open_buffer();
    ck_assert_uint_eq(status_of(buffer).readings.recovered, 2);
}
END_TEST

typedef struct {
    SgRing *ring;
    SgSchema *schema;
    GRand *rand;
    gint64 pushed, taken;
} RingUse;

static void push_some(RingUse *use)
{
    char cells[200];

    for (int n = g_rand_int_range(use->rand, 0, 3); n > 0; n--) {
        const SgReading reading = { use->schema, .cells = cells, .cells_bytes = use->pushed % 200 };

        memset(cells, (char)use->pushed, sizeof cells);
        use->pushed += sg_ring_push(use->ring, &reading, use->pushed);
    }
}

static void take_and_push(const SgReading *reading, gint64 added_ms, void *data)
{
    RingUse *use = data;

    push_some(use);
    g_assert_cmpint(added_ms, ==, use->taken++);
    for (gsize i = 0; i < reading->cells_bytes; i++)
        g_assert_cmpint(reading->cells[i], ==, (char)added_ms);
}

START_TEST(the_ring_keeps_its_order_as_it_wraps)
{
    g_autoptr(SgSchema) schema = sg_schema_new("d", 0, NULL, 0);
    g_autoptr(GRand) rand = g_rand_new_with_seed(1);
    RingUse use = { sg_ring_new(1000), schema, rand };

    while (use.taken < 20000) {
        push_some(&use);
        g_assert_cmpint(sg_ring_oldest_ms(use.ring), ==,
                        use.pushed > use.taken ? use.taken : G_MAXINT64);
        gint64 pushed = use.pushed;

        sg_ring_drain(use.ring, take_and_push, &use);
        g_assert_cmpint(use.taken, >=, pushed);
    }
    sg_ring_free(use.ring);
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

START_TEST(a_copy_into_a_file_that_was_cut_short_fails)
{
    g_autofree char *dir = test_path("mapped");
    g_autoptr(SgIo) io = sg_io_new(dir);
    char found[4] = "";

    ck_assert(io->lock(io, TRUE));
    int fd = io->open(io, "file", O_RDWR | O_CREAT);
    void *map = io->map(io, fd, 100);

    for (guint round = 0; round < 2; round++) {
        ck_assert(io->truncate(io, fd, 0));
        ck_assert(!io->copy(io, map, 10, "abc", 3));
    }
    ck_assert(io->allocate(io, fd, 100) && io->copy(io, map, 10, "abc", 3));
    ck_assert(sg_io_read_all(io, fd, found, 3, 10));
    ck_assert_str_eq(found, "abc");
    io->unmap(io, map, 100);
    sg_io_close(io, &fd);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("buffer");
    TCase *tcase = test_case_new(suite, "threads");

    tcase_add_checked_fixture(tcase, set_up, tear_down);
    tcase_add_loop_test(tcase, sources_and_writers_work_side_by_side, 0, 2);
    tcase_add_test(tcase, a_wait_ends_at_its_deadline_or_on_a_wake);
    tcase_add_test(tcase, a_reading_that_only_waits_for_a_checkpoint_is_taken_at_a_stop);
    tcase_add_test(tcase, a_second_daemon_is_refused);
    tcase_add_test(tcase, messages_outlive_a_kill);
    tcase_add_test(tcase, a_file_that_is_cut_under_its_mapping_does_not_kill);
    tcase_add_test(tcase, a_hanging_disk_stalls_neither_polls_nor_the_writer);
    tcase_add_test(tcase, a_directory_that_is_deleted_is_made_again);
    tcase_add_test(tcase, the_ring_keeps_its_order_as_it_wraps);
    tcase_add_test(tcase, a_directory_that_cannot_be_made_is_made_later);
    tcase_add_test(tcase, a_copy_into_a_file_that_was_cut_short_fails);
    return suite;
}

#include <poll.h>
#include <stdatomic.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "core/clock.h"
#include "core/deadlines.h"
#include "core/error.h"
#include "core/fiber.h"
#include "core/net.h"
#include "support/suite.h"

#define FIBERS 200

static SgScheduler *scheduler;

static void set_up(void)
{
    scheduler = sg_scheduler_new("test", NULL);
}

static void tear_down(void)
{
    sg_scheduler_free(scheduler);
}

static SgFiber *start(void (*run)(void *), void *data)
{
    SgFiber *fiber = sg_fiber_new(scheduler, run, data);

    sg_fiber_wake(fiber);
    return fiber;
}

typedef struct {
    int fd, cancel_fd, next_fd;
    gint64 deadline_ms;
    GError *error;
} Relay;

/* Passes its event on. */
static void relay(void *data)
{
    Relay *leg = data;

    if (sg_net_wait(leg->fd, POLLIN, leg->deadline_ms, leg->cancel_fd, &leg->error))
        eventfd_write(leg->next_fd, 1);
}

START_TEST(a_waiting_fiber_holds_up_no_other)
{
    Relay legs[FIBERS];
    SgFiber *fibers[FIBERS];
    const int last_fd = eventfd(0, 0);

    /* Each waits for the one that starts after it. */
    for (int i = 0; i < FIBERS; i++) {
        legs[i] = (Relay){ eventfd(0, 0), -1, i ? legs[i - 1].fd : last_fd, G_MAXINT64 };
        fibers[i] = start(relay, &legs[i]);
    }
    eventfd_write(legs[FIBERS - 1].fd, 1);
    ck_assert(sg_net_wait(last_fd, POLLIN, sg_clock_boot_ms() + SG_MINUTE_MS, -1, NULL));
    for (int i = 0; i < FIBERS; i++) {
        sg_fiber_join(fibers[i]);
        ck_assert_ptr_null(legs[i].error);
        close(legs[i].fd);
    }
    close(last_fd);
}
END_TEST

START_TEST(a_wait_ends_at_its_deadline_and_not_when_woken)
{
    Relay leg = { -1, -1, -1, sg_clock_boot_ms() + 50 };

    sg_fiber_join(start(relay, &leg));
    ck_assert_int_ge(sg_clock_boot_ms(), leg.deadline_ms);
    ck_assert(g_error_matches(leg.error, SG_ERROR, SG_ERROR_TIMED_OUT));
    g_error_free(leg.error);
}
END_TEST

START_TEST(a_join_shows_a_fiber_that_it_is_cancelled)
{
    Relay leg = { -1, eventfd(0, 0), -1, G_MAXINT64 };
    SgFiber *fiber = start(relay, &leg);

    g_usleep(_i * 1000);
    eventfd_write(leg.cancel_fd, 1);
    sg_fiber_join(fiber);
    ck_assert(g_error_matches(leg.error, SG_ERROR, SG_ERROR_CANCELLED));
    g_error_free(leg.error);
    close(leg.cancel_fd);
}
END_TEST

static void read_flood(void *enough)
{
    const int fd = eventfd(1, 0);

    while (!*(atomic_bool *)enough)
        sg_net_wait(fd, POLLIN, G_MAXINT64, -1, NULL);
    close(fd);
}

static void end_flood(void *enough)
{
    sg_fiber_sleep(sg_clock_boot_us() + 1000);
    *(atomic_bool *)enough = TRUE;
}

START_TEST(a_flooded_fiber_starves_no_other)
{
    atomic_bool enough = FALSE;
    SgFiber *flooded = start(read_flood, &enough), *other = start(end_flood, &enough);

    sg_fiber_join(flooded);
    sg_fiber_join(other);
    ck_assert(enough);
}
END_TEST

static void sleep_through_event(void *data)
{
    gboolean *seen = data;
    const int fd = eventfd(0, 0);

    sg_fiber_watch(fd, POLLIN);
    eventfd_write(fd, 1);
    sg_fiber_sleep(G_MAXINT64);
    sg_fiber_await_event(G_MAXINT64);
    seen[0] = sg_fiber_take_event();
    sg_fiber_await_event(0);
    seen[1] = sg_fiber_take_event();
    sg_fiber_unwatch(fd);
    close(fd);
}

START_TEST(an_event_during_a_sleep_is_told_once_afterwards)
{
    gboolean seen[2] = { FALSE, TRUE };

    sg_fiber_join(start(sleep_through_event, seen));
    ck_assert(seen[0] && !seen[1]);
}
END_TEST

typedef struct {
    guint32 seed;
    guint spoiled;
} Climb;

/* Waits at many depths, and counts the local bytes that are not as it left them. */
static void descend(Climb *climb, GRand *random, guint depth)
{
    volatile guint8 local[100];
    const guint8 mark = g_rand_int(random);

    for (gsize i = 0; i < sizeof local; i++)
        local[i] = mark;
    sg_fiber_sleep(0);
    if (depth > 0)
        descend(climb, random, depth - 1);
    sg_fiber_sleep(0);
    for (gsize i = 0; i < sizeof local; i++)
        climb->spoiled += local[i] != mark;
}

static void climb_about(void *data)
{
    Climb *climb = data;
    g_autoptr(GRand) random = g_rand_new_with_seed(climb->seed);

    for (guint i = 0; i < 5; i++)
        descend(climb, random, g_rand_int_range(random, 0, 60));
}

START_TEST(a_fiber_finds_its_locals_as_it_left_them)
{
    Climb climbs[FIBERS];
    SgFiber *fibers[FIBERS];

    for (guint i = 0; i < FIBERS; i++) {
        climbs[i] = (Climb){ i };
        fibers[i] = start(climb_about, &climbs[i]);
    }
    for (guint i = 0; i < FIBERS; i++) {
        sg_fiber_join(fibers[i]);
        ck_assert_uint_eq(climbs[i].spoiled, 0);
    }
}
END_TEST

START_TEST(the_first_deadline_is_the_earliest_after_any_changes)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    SgDeadlines set = { 0 };
    SgDeadline deadlines[FIBERS] = { 0 };
    gint64 times[FIBERS], first_time = 0;

    for (guint step = 0; step < 20000; step++) {
        const int chosen = g_rand_int_range(random, 0, step < 1000 ? 3 : FIBERS);
        gint64 earliest = G_MAXINT64;

        sg_deadlines_remove(&set, &deadlines[chosen]);
        times[chosen] = g_rand_int_range(random, 0, 1000);
        if (g_rand_boolean(random))
            sg_deadlines_add(&set, &deadlines[chosen], times[chosen]);
        for (guint i = 0; i < FIBERS; i++)
            earliest = deadlines[i].place ? MIN(earliest, times[i]) : earliest;
        SgDeadline *first = sg_deadlines_first(&set, &first_time);

        ck_assert(first ? first_time == earliest && times[first - deadlines] == earliest
                        : earliest == G_MAXINT64);
        if (first && step % 7 == 0)
            sg_deadlines_remove(&set, first);
    }
    sg_deadlines_clear(&set);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("fiber");
    TCase *tests = test_case_new(suite, "scheduler");

    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_test(tests, a_waiting_fiber_holds_up_no_other);
    tcase_add_test(tests, a_wait_ends_at_its_deadline_and_not_when_woken);
    tcase_add_loop_test(tests, a_join_shows_a_fiber_that_it_is_cancelled, 0, 5);
    tcase_add_test(tests, a_flooded_fiber_starves_no_other);
    tcase_add_test(tests, an_event_during_a_sleep_is_told_once_afterwards);
    tcase_add_test(tests, a_fiber_finds_its_locals_as_it_left_them);
    tcase_add_test(tests, the_first_deadline_is_the_earliest_after_any_changes);
    return suite;
}

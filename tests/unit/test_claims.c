#include "support/suite.h"
#include "writer/device_claim.h"

#define T0 G_GINT64_CONSTANT(1798884000000)
#define RUNS 3
#define SECONDS 900

/* A run, and its cell in the table. */
typedef struct {
    SgClaimant self;
    SgDeviceClaim claim;
    guint64 earlier_run; /* that its spool knows */
    GArray *cell;
    gint64 stamp_ms;
    GArray *proposal;
} Run;

static Run runs[RUNS];

static gboolean has_run(void *data, guint64 run_id)
{
    return run_id == ((Run *)data)->earlier_run;
}

static void setup(void)
{
    for (guint i = 0; i < RUNS; i++) {
        runs[i] = (Run){ { { i + 1, 100 + i, "same-name" }, has_run, &runs[i] } };
        sg_device_claim_init(&runs[i].claim);
    }
}

static void teardown(void)
{
    for (Run *run = runs; run < runs + RUNS; run++) {
        sg_device_claim_clear(&run->claim);
        g_clear_pointer(&run->cell, g_array_unref);
        g_clear_pointer(&run->proposal, g_array_unref);
    }
}

static void read_table(Run *reader, gint64 now_ms)
{
    GPtrArray *records = g_ptr_array_new();

    for (const Run *run = runs; run < runs + RUNS; run++) {
        if (!run->cell)
            continue;
        SgClaimRecord record = { run->self.run, run->stamp_ms, sg_spans_have_reserve(run->cell),
                                 g_array_copy(run->cell) };

        record.run.gateway = g_strdup(record.run.gateway);
        g_ptr_array_add(records, g_memdup2(&record, sizeof record));
    }
    sg_device_claim_update(&reader->claim, &reader->self, records, now_ms);
}

static void write_proposal(Run *run, gint64 now_ms)
{
    run->proposal = sg_device_claim_propose(&run->claim, now_ms);
    if (!run->proposal)
        return;
    g_clear_pointer(&run->cell, g_array_unref);
    run->cell = g_array_copy(run->proposal);
    run->stamp_ms = now_ms;
}

static gboolean verify(Run *run, gint64 now_ms)
{
    g_autoptr(GArray) proposal = g_steal_pointer(&run->proposal);

    read_table(run, now_ms);
    return !proposal || sg_device_claim_grant(&run->claim, proposal);
}

static void do_round(Run *run, gint64 now_ms)
{
    read_table(run, now_ms);
    write_proposal(run, now_ms);
    ck_assert(verify(run, now_ms));
}

static SgClaimAnswer judge(Run *run, gint64 time_ms)
{
    const SgRival *rival;
    SgClaimAnswer answer = sg_device_claim_judge(&run->claim, time_ms, 1000, &rival);

    if (answer == SG_CLAIM_ASK)
        sg_device_claim_want(&run->claim, time_ms);
    return answer;
}

static SgClaimAnswer ask(Run *run, gint64 time_ms, gint64 now_ms)
{
    read_table(run, now_ms);
    judge(run, time_ms);
    do_round(run, now_ms);
    return judge(run, time_ms);
}

START_TEST(only_the_time_of_another_run_is_refused)
{
    ck_assert_int_eq(ask(&runs[0], T0, T0), SG_CLAIM_SEND);
    ck_assert_int_eq(judge(&runs[0], T0 + 5000), SG_CLAIM_SEND);
    do_round(&runs[0], T0 + 6000);

    ck_assert_int_eq(ask(&runs[1], T0 + 2500, T0 + 6100), SG_CLAIM_WAIT);
    ck_assert_int_eq(ask(&runs[1], T0 + 2500, T0 + 9000), SG_CLAIM_REFUSE);
    ck_assert_int_eq(ask(&runs[1], T0 + 7000, T0 + 9000), SG_CLAIM_WAIT);
    ck_assert_int_eq(ask(&runs[1], T0 - 1, T0 + 9000), SG_CLAIM_SEND);

    /* The device gives no more rows, so the next renewal ends the reserve. */
    do_round(&runs[0], T0 + 21000);
    ck_assert_int_eq(ask(&runs[1], T0 + 7000, T0 + 22000), SG_CLAIM_SEND_IF_FREE);
    ck_assert_int_eq(ask(&runs[0], T0 + 8000, T0 + 23000), SG_CLAIM_WAIT);
}
END_TEST

START_TEST(an_offline_window_yields_to_any_row_and_another_only_to_its_end)
{
    const SgDeviceClaim *claim = &runs[1].claim;
    const SgRival *rival;

    ask(&runs[0], T0, T0);
    judge(&runs[0], T0 + 57000);
    sg_device_claim_release(&runs[0].claim);
    do_round(&runs[0], T0 + 58000);
    read_table(&runs[1], T0 + 61000);

    ck_assert(sg_device_claim_has_rows(&runs[0].claim, T0 + 57000, T0 + 59999));
    ck_assert(!sg_device_claim_has_rows(&runs[0].claim, T0 + 57001, T0 + 59999));
    ck_assert_int_eq(sg_device_claim_judge_window(claim, T0, T0 + 59999, FALSE, &rival),
                     SG_CLAIM_REFUSE);
    ck_assert_int_eq(sg_device_claim_judge_window(claim, T0, T0 + 59999, TRUE, &rival),
                     SG_CLAIM_SEND);
    ck_assert_int_eq(sg_device_claim_judge_window(claim, T0, T0 + 29999, TRUE, &rival),
                     SG_CLAIM_REFUSE);
    ck_assert_int_eq(sg_device_claim_judge_window(claim, T0 + 60000, T0 + 119999, FALSE, &rival),
                     SG_CLAIM_SEND);
}
END_TEST

START_TEST(a_run_of_our_spool_is_ours_unless_it_is_renewed)
{
    ask(&runs[0], T0, T0);
    runs[1].earlier_run = runs[2].earlier_run = runs[0].self.run.id;
    ck_assert_int_eq(ask(&runs[1], T0, T0 + 1000), SG_CLAIM_WAIT);
    do_round(&runs[0], T0 + 2000);
    ck_assert_int_eq(ask(&runs[1], T0, T0 + 5000), SG_CLAIM_REFUSE);
    ck_assert_int_eq(ask(&runs[1], T0, T0 + 90000), SG_CLAIM_REFUSE);
    ck_assert_int_eq(ask(&runs[2], T0, T0 + 90000), SG_CLAIM_SEND_IF_FREE);
}
END_TEST

START_TEST(a_copied_spool_overwrites_nothing_of_its_stopped_original)
{
    const SgRival *rival;

    ask(&runs[0], T0, T0);
    runs[1].earlier_run = runs[0].self.run.id;
    judge(&runs[0], T0 + 9000);
    sg_device_claim_release(&runs[0].claim);
    do_round(&runs[0], T0 + 10000);

    ck_assert_int_eq(ask(&runs[1], T0 + 5000, T0 + 11000), SG_CLAIM_SEND_IF_FREE);
    ck_assert_int_eq(ask(&runs[1], T0 + 10000, T0 + 11000), SG_CLAIM_SEND);
    ck_assert_int_eq(sg_device_claim_judge(&runs[1].claim, T0 + 5000, 0, &rival),
                     SG_CLAIM_SEND_IF_FREE);
}
END_TEST

START_TEST(a_crashed_run_on_the_same_folder_needs_no_wait)
{
    ask(&runs[0], T0, T0);
    runs[1].self.run.place = runs[0].self.run.place;
    ck_assert_int_eq(ask(&runs[1], T0, T0 + 1), SG_CLAIM_SEND);
    ck_assert_int_eq(ask(&runs[1], T0 + 1000, T0 + 1000), SG_CLAIM_SEND);
}
END_TEST

START_TEST(a_claim_stays_small_however_often_its_device_pauses)
{
    for (gint64 now_ms = T0; now_ms < T0 + 100 * SG_HOUR_MS; now_ms += SG_HOUR_MS) {
        ck_assert_int_eq(ask(&runs[0], now_ms, now_ms), SG_CLAIM_SEND);
        do_round(&runs[0], now_ms + 15000);
        do_round(&runs[0], now_ms + 30000);
    }
    ck_assert_uint_le(runs[0].cell->len, 8);
    ck_assert_int_eq(ask(&runs[1], T0 + SG_HOUR_MS, T0 + 101 * SG_HOUR_MS), SG_CLAIM_REFUSE);
}
END_TEST

/* Three runs send live rows and backlogs, lose their links, and interleave their rounds. */
START_TEST(no_run_is_told_to_send_over_the_row_of_another)
{
    g_autoptr(GRand) chance = g_rand_new_with_seed(_i);
    guint writer_of[SECONDS] = { 0 }, step[RUNS] = { 0 }, sent = 0;
    gint64 checked_ms[RUNS] = { 0 }, away_to_ms[RUNS] = { 0 };

    for (gint64 now_ms = T0; now_ms < T0 + SECONDS * 1000; now_ms += 100) {
        guint who = g_rand_int_range(chance, 0, RUNS);
        gint32 second = (gint32)((now_ms - T0) / 1000);
        Run *run = &runs[who];

        if (g_rand_int_range(chance, 0, 400) == 0)
            away_to_ms[who] = now_ms + g_rand_int_range(chance, 0, 200000);
        if (now_ms < away_to_ms[who])
            continue;
        if (g_rand_int_range(chance, 0, 8) > 0) {
            second =
                g_rand_int_range(chance, 0, 20) ? second : g_rand_int_range(chance, 0, second + 1);
            SgClaimAnswer answer = now_ms - checked_ms[who] < 50000
                                       ? judge(run, T0 + second * SG_SECOND_MS)
                                       : SG_CLAIM_ASK;

            if (answer == SG_CLAIM_SEND)
                ck_assert(!writer_of[second] || writer_of[second] == who + 1);
            if (answer <= SG_CLAIM_SEND_IF_FREE && !writer_of[second]) {
                writer_of[second] = who + 1;
                sent++;
            }
        } else if (++step[who] % 3 == 1) {
            read_table(run, now_ms);
        } else if (step[who] % 3 == 2) {
            write_proposal(run, now_ms);
        } else if (verify(run, now_ms) && (!run->cell || !sg_spans_have_reserve(run->cell) ||
                                           now_ms - run->stamp_ms < 50000)) {
            checked_ms[who] =
                run->cell && sg_spans_have_reserve(run->cell) ? run->stamp_ms : now_ms;
        }
    }
    ck_assert_uint_gt(sent, SECONDS / 10);
}
END_TEST

START_TEST(a_damaged_cell_is_passed_over)
{
    static const char *const values[] = { "", "north", "north\nxyz", "north\n1\n9 8 7\n1 2",
                                          "north\n1\n1 2 99999999999999999999" };
    g_autoptr(GPtrArray) records =
        g_ptr_array_new_with_free_func((GDestroyNotify)sg_claim_record_free);

    for (guint i = 0; i < G_N_ELEMENTS(values); i++)
        sg_claim_record_parse(&(SgRowCell){ SG_SLICE("a1"), { values[i], strlen(values[i]) }, T0 },
                              FALSE, records);
    ck_assert_uint_eq(records->len, 2);
    for (guint i = 0; i < records->len; i++)
        ck_assert_uint_eq(((SgClaimRecord *)records->pdata[i])->spans->len, 0);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("claims");
    TCase *tcase = test_case_new(suite, "claims");

    tcase_add_checked_fixture(tcase, setup, teardown);
    tcase_add_test(tcase, only_the_time_of_another_run_is_refused);
    tcase_add_test(tcase, an_offline_window_yields_to_any_row_and_another_only_to_its_end);
    tcase_add_test(tcase, a_run_of_our_spool_is_ours_unless_it_is_renewed);
    tcase_add_test(tcase, a_copied_spool_overwrites_nothing_of_its_stopped_original);
    tcase_add_test(tcase, a_crashed_run_on_the_same_folder_needs_no_wait);
    tcase_add_test(tcase, a_claim_stays_small_however_often_its_device_pauses);
    tcase_add_loop_test(tcase, no_run_is_told_to_send_over_the_row_of_another, 0, 200);
    tcase_add_test(tcase, a_damaged_cell_is_passed_over);
    return suite;
}

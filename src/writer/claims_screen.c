/* What the claims say about each row of a batch. */
#include "hbase/key.h"
#include "writer/claims_private.h"

#define SCREEN_WAIT_MS (2 * SG_SECOND_MS)
/* How often a rival that holds up rows is looked at. */
#define WATCH_MS (3 * SG_SECOND_MS)
/* Readings that are sent without a longer pause show that the link has been up all the time. */
#define STEADY_GAP_MS (30 * SG_SECOND_MS)

/* The claim could not be renewed although readings have flowed all the time. Then it is the claims
 * table that is away, and nobody else can have read it to take over. */
static gboolean outlasts_table(const SgClaims *claims, const SgClaimEntry *entry, gint64 time_ms)
{
    const SgDeviceClaim *claim = &entry->claim;

    return entry->checked_ms >= claims->steady_since_ms && !claim->rivals && claim->own->len > 0 &&
           sg_spans_have_reserve(claim->own) &&
           time_ms >= g_array_index(claim->own, SgClaimSpan, claim->own->len - 1).first_ms;
}

static SgClaimAnswer judge(SgClaims *claims, const SgReading *row, gint64 now_ms,
                           const SgRival **rival)
{
    SgClaimEntry *entry = sg_claim_set_entry(&claims->set, row->schema->device);
    SgDeviceClaim *claim = &entry->claim;
    gboolean trusted = sg_claim_entry_is_trusted(entry, now_ms);
    SgClaimAnswer answer = SG_CLAIM_ASK;

    entry->used_ms = now_ms;
    if (!trusted && outlasts_table(claims, entry, row->time_ms)) {
        SgClaimSpan *newest = &g_array_index(claim->own, SgClaimSpan, claim->own->len - 1);

        newest->until_ms = MAX(newest->until_ms, row->time_ms + 1);
        trusted = TRUE;
    }
    if (trusted)
        answer = sg_device_claim_judge(claim, row->time_ms, row->schema->interval_ms, rival);
    if (answer == SG_CLAIM_ASK) {
        sg_device_claim_want(claim, row->time_ms);
    } else if (answer == SG_CLAIM_WAIT ||
               (answer == SG_CLAIM_REFUSE && (*rival)->state != SG_RIVAL_ENDED)) {
        if (!entry->refused_row_ms || row->time_ms < entry->refused_row_ms)
            entry->refused_row_ms = row->time_ms;
        if (!claims->fault && now_ms - claims->set.last_reply.answered_ms > WATCH_MS)
            sg_worker_wake(claims->worker);
    }
    return answer;
}

static void explain_wait(SgClaims *claims, const char *device, const SgRival *rival)
{
    if (!rival)
        g_string_printf(claims->problem,
                        "readings of device \"%s\" wait for an answer from table \"" SG_CLAIMS_TABLE
                        "\"; if this lasts, see the HBase master's log",
                        device);
    else
        g_string_printf(claims->problem,
                        "readings wait, because a gateway named \"%s\" has claimed device \"%s\"; "
                        "if it has stopped or given up the device, this passes by itself; if not, "
                        "set device_prefix on one of the two",
                        rival->record->run.gateway, device);
}

static void refuse(const SgClaims *claims, SgBatch *batch, guint index, const SgRival *rival)
{
    batch->verdicts[index] = SG_VERDICT_CLASH;
    if (!batch->clash)
        batch->clash = g_strdup_printf(
            SG_CLASH_REASON "another one, named \"%s\", has written device \"%s\" to table \"%s\" "
                            "for the same time",
            rival->record->run.gateway, batch->rows[index].schema->device, claims->config->table);
}

/* A row whose time fits no key is never sent, so it needs no claim. */
static gboolean needs_claim(const SgBatch *batch, guint index)
{
    return batch->rows[index].time_ms >= SG_KEY_MIN_MS &&
           batch->rows[index].time_ms <= SG_KEY_MAX_MS;
}

/* Counts the rows of @batch that get each answer. */
static void count_answers(SgClaims *claims, const SgBatch *batch, guint counts[SG_CLAIM_REFUSE + 1])
{
    gint64 now_ms = sg_clock_boot_ms();
    const SgRival *rival;

    memset(counts, 0, (SG_CLAIM_REFUSE + 1) * sizeof *counts);
    for (guint i = 0; i < batch->n_rows; i++)
        counts[claims->unguarded || !needs_claim(batch, i)
                   ? SG_CLAIM_SEND
                   : judge(claims, &batch->rows[i], now_ms, &rival)]++;
}

static void give_verdicts(SgClaims *claims, SgBatch *batch, GArray *doubtful)
{
    gint64 now_ms = sg_clock_boot_ms();

    for (guint i = 0; i < batch->n_rows; i++) {
        const char *device = batch->rows[i].schema->device;
        const SgRival *rival = NULL;
        SgClaimAnswer answer =
            needs_claim(batch, i) ? judge(claims, &batch->rows[i], now_ms, &rival) : SG_CLAIM_SEND;

        if (answer == SG_CLAIM_SEND_IF_FREE) {
            g_array_append_val(doubtful, i);
        } else if (answer == SG_CLAIM_REFUSE) {
            gboolean is_first = !batch->clash;

            refuse(claims, batch, i, rival);
            if (is_first && rival->state == SG_RIVAL_ALIVE) {
                g_string_assign(claims->refusal, batch->clash);
                claims->refusal_ms = now_ms;
            }
        } else if (answer != SG_CLAIM_SEND) {
            batch->verdicts[i] = SG_VERDICT_LATER;
            if (claims->problem_ms != now_ms)
                explain_wait(claims, device, rival);
            claims->problem_ms = now_ms;
        }
    }
}

/* A round takes a new connection and four calls. */
static gint64 round_end_us(const SgClaims *claims)
{
    return g_get_monotonic_time() +
           3 * sg_liveness_quick_ms(claims->liveness, SCREEN_WAIT_MS / 3) * 1000;
}

static void await_answers(SgClaims *claims, const SgBatch *batch, guint counts[SG_CLAIM_REFUSE + 1])
{
    gint64 end_us = round_end_us(claims);

    for (gboolean in_time = TRUE; in_time && counts[SG_CLAIM_ASK] > 0;) {
        if (!claims->fault)
            sg_worker_wake(claims->worker);
        in_time = g_cond_wait_until(&claims->set.progress, &claims->set.lock, end_us);
        claims->slow = !in_time;
        count_answers(claims, batch, counts);
    }
}

gboolean sg_claims_screen(SgClaims *claims, SgBatch *batch, GArray *doubtful)
{
    SG_CLAIMS_LOCK(claims);
    gint64 now_ms = sg_clock_boot_ms();
    guint counts[SG_CLAIM_REFUSE + 1];

    if (now_ms - claims->screened_ms > STEADY_GAP_MS)
        claims->steady_since_ms = now_ms;
    claims->screened_ms = now_ms;
    count_answers(claims, batch, counts);
    if (counts[SG_CLAIM_ASK] < batch->n_rows)
        claims->decided_ms = now_ms;
    if (counts[SG_CLAIM_SEND] == batch->n_rows)
        return TRUE;
    /* Until some row has been decided, waiting delays nobody, and is cheaper than postponing. */
    gboolean is_first = claims->decided_ms < claims->steady_since_ms;

    if (is_first || !(claims->slow || claims->fault))
        await_answers(claims, batch, counts);
    if (is_first && counts[SG_CLAIM_ASK] == batch->n_rows) {
        explain_wait(claims, batch->rows->schema->device, NULL);
        claims->problem_ms = sg_clock_boot_ms();
        return FALSE;
    }
    if (!claims->unguarded)
        give_verdicts(claims, batch, doubtful);
    return TRUE;
}

static gboolean was_reached(const SgReading *state)
{
    SgCell cell;

    for (gsize at = 0; sg_reading_next_cell(state, &at, &cell);)
        if (cell.column != SG_STATE_PERMISSION && cell.column != SG_STATE_OFFLINE &&
            (cell.bytes != 1 || *cell.text != '0'))
            return TRUE;
    return FALSE;
}

/* A state row claims nothing, so a device that gave no reading in its window is looked up. */
static SgClaimAnswer judge_window(SgClaims *claims, const SgReading *row, const SgRival **rival)
{
    SgClaimEntry *entry = sg_claim_set_entry(&claims->set, row->schema->device);
    gint64 last_ms = row->time_ms + claims->config->state_interval_ms - 1;
    gint64 now_ms = sg_clock_boot_ms();
    gint64 wall_ms = sg_clock_wall_ms();
    gint64 over_for_ms = wall_ms - last_ms;
    /* No rival has claimed the end of a long window that is still open. */
    gint64 judged_ms = CLAMP(wall_ms, row->time_ms, last_ms);
    /* A read says nothing of the time after it. A window that is still open makes do with a recent
     * one. */
    gboolean is_known =
        entry->read_ms && now_ms - entry->read_ms <= (over_for_ms > 0 ? over_for_ms : WATCH_MS);
    SgClaimAnswer answer = SG_CLAIM_ASK;

    if (sg_device_claim_has_rows(&entry->claim, row->time_ms, last_ms))
        answer = SG_CLAIM_SEND;
    else if (is_known)
        answer = sg_device_claim_judge_window(&entry->claim, row->time_ms, judged_ms,
                                              was_reached(row), rival);
    if (answer == SG_CLAIM_ASK || (answer == SG_CLAIM_WAIT && now_ms - entry->read_ms > WATCH_MS)) {
        entry->window_waits = TRUE;
        if (!claims->fault)
            sg_worker_wake(claims->worker);
    }
    entry->window_judged = answer != SG_CLAIM_ASK;
    return answer;
}

/* FALSE if some row has no answer yet. */
static gboolean give_window_verdicts(SgClaims *claims, SgBatch *batch)
{
    gboolean answered = TRUE;

    for (guint i = 0; i < batch->n_rows; i++) {
        const SgRival *rival = NULL;

        if (batch->verdicts[i] != SG_VERDICT_LATER)
            continue;
        SgClaimAnswer answer =
            claims->unguarded ? SG_CLAIM_SEND : judge_window(claims, &batch->rows[i], &rival);

        if (answer == SG_CLAIM_SEND)
            batch->verdicts[i] = SG_VERDICT_RETRY;
        else if (answer == SG_CLAIM_REFUSE)
            refuse(claims, batch, i, rival);
        answered &= answer != SG_CLAIM_ASK;
    }
    return answered;
}

void sg_claims_screen_states(SgClaims *claims, SgBatch *batch)
{
    SG_CLAIMS_LOCK(claims);
    gint64 end_us = round_end_us(claims);

    for (guint i = 0; i < batch->n_rows; i++)
        batch->verdicts[i] = SG_VERDICT_LATER;
    gboolean answered = give_window_verdicts(claims, batch);

    while (!answered && g_cond_wait_until(&claims->set.progress, &claims->set.lock, end_us))
        answered = give_window_verdicts(claims, batch);
    claims->states_wait_ms = answered ? 0 : sg_clock_boot_ms();
}

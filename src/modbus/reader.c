#include "modbus/reader.h"

#include "core/clock.h"
#include "modbus/listed.h"
#include "modbus/parts.h"
#include "modbus/sunspec.h"

/* Some devices ignore or garble a request that they cannot serve. So many failures of one request,
 * with the device answering others in between, count as a refusal. It takes more once the request
 * has been served, so that a noisy line splits nothing. */
#define STRIKES 3
#define STRIKES_ONCE_SERVED 10
/* A refused point is asked for again after this, doubled each time. */
#define RETRY_MS (10 * SG_SECOND_MS)
#define RETRY_DOUBLINGS 5
/* Points with `every` are spread over so many ticks, but for their first reading, which comes soon.
 */
#define STAGGER_TICKS 60
#define FIRST_TICKS 5
#define FIRST_MS (5 * SG_SECOND_MS)
#define NAMED_POINTS 5

/* Times are boot times. */
typedef struct {
    gint64 due_ms;   /* for a span with `every`, or a refused one */
    guint32 read_in; /* the number of the reading that last read it */
    guint32 answers; /* the reader's, at the latest strike */
    guint8 strikes;
    guint8 retries;
    guint8 early_ticks;   /* by which its first reading comes before its own tick */
    guint8 outcome, code; /* why it is not read; SG_REPLY_DATA if it is */
} History;

struct SgReader {
    const SgDeviceConfig *device;
    SgPlan *plan;
    guint stagger;
    /* Each of these three may be NULL. */
    SgGapChecks *gap_checks;
    SgListedChecks *listed_checks;
    SgParts *parts;
    guint32 readings, answers;
    guint n_refused;
    gboolean warning_changed;
    /* One of each for a span; NULL until there is something to remember. */
    SgMark *marks;
    History *history;
};

/* Spans that are read with one request. */
typedef struct {
    guint first, n;
    SgRequest request;
} Block;

SgReader *sg_reader_new(const SgDeviceConfig *device, SgPlan *plan, guint stagger)
{
    const SgReader reader = { device,
                              sg_plan_ref(plan),
                              stagger,
                              sg_gap_checks_new(plan->gaps),
                              sg_listed_checks_new(plan),
                              sg_parts_new(plan),
                              .warning_changed = plan->models != NULL };

    return g_memdup2(&reader, sizeof reader);
}

void sg_reader_free(SgReader *reader)
{
    if (!reader)
        return;
    sg_gap_checks_free(reader->gap_checks);
    sg_listed_checks_free(reader->listed_checks);
    sg_parts_free(reader->parts);
    sg_plan_unref(reader->plan);
    g_free(reader->marks);
    g_free(reader->history);
    g_free(reader);
}

const SgPlan *sg_reader_plan(const SgReader *reader)
{
    return reader->plan;
}

void sg_reader_check_gaps(SgReader *reader, const SgReaderIo *io, gint64 budget_us)
{
    sg_gap_checks_advance(reader->gap_checks, budget_us, io->exchange, io->data);
}

static void start_history(SgReader *reader)
{
    if (reader->history)
        return;
    reader->marks = g_new0(SgMark, reader->plan->n_spans);
    reader->history = g_new0(History, reader->plan->n_spans);
    /* Every reading before this one was complete. */
    for (guint i = 0; i < reader->plan->n_spans; i++)
        reader->history[i].read_in = reader->readings > 0 ? reader->readings - 1 : 0;
}

static Block block_at(const SgReader *reader, guint first, guint limit)
{
    Block block = { first };

    block.n = sg_plan_merge(reader->plan, reader->marks, reader->gap_checks, first, limit,
                            &block.request);
    return block;
}

/* Gives each request for points with `every` a tick of its own, which it then keeps. */
static void stagger(SgReader *reader, gint64 tick_ms)
{
    const SgPlan *plan = reader->plan;
    const gint64 interval_ms = reader->device->interval_ms;
    const guint first_ticks = CLAMP(FIRST_MS / interval_ms, 1, FIRST_TICKS);
    guint turn = reader->stagger;

    for (guint i = 0; i < plan->n_spans;) {
        const gint64 every_ms = plan->spans[i].every_ms;
        const guint end = i + sg_plan_merge(plan, NULL, NULL, i, G_MAXUINT, &(SgRequest){ 0 });

        if (every_ms) {
            const guint own = turn++ % MIN(every_ms / interval_ms, STAGGER_TICKS);
            const guint first = own % first_ticks;

            start_history(reader);
            for (; i < end; i++) {
                reader->history[i].due_ms = tick_ms + first * interval_ms;
                reader->history[i].early_ticks = own - first;
            }
        }
        i = end;
    }
}

static gboolean is_refused(const SgReader *reader, guint span)
{
    return reader->marks && reader->marks[span].refused;
}

static gboolean is_due(const SgReader *reader, guint span, gint64 tick_ms)
{
    return !reader->history || reader->n_refused == reader->plan->n_spans ||
           reader->history[span].due_ms <= tick_ms + reader->device->interval_ms / 2;
}

static void ask(SgReader *reader, const SgReaderIo *io, const Block *block, SgReply *reply)
{
    /* A point's own request has a gap if its exponent is some way off. */
    if (sg_gap_checks_insist(reader->gap_checks, &block->request, io->exchange, io->data, reply))
        io->exchange(io->data, &block->request, reply);
    reader->answers += reply->outcome == SG_REPLY_DATA;
}

/* Counts a failure, and says whether it is now taken for a refusal. */
static gboolean strikes_out(SgReader *reader, guint span, const SgReply *reply)
{
    History *history = &reader->history[span];
    const guint limit = history->read_in ? STRIKES_ONCE_SERVED : STRIKES;

    if (!sg_reply_may_be_refusal(reply))
        return FALSE;
    if (history->strikes < limit && history->answers != reader->answers)
        history->strikes++;
    history->answers = reader->answers;
    return history->strikes >= limit || is_refused(reader, span);
}

/* Finds the longest start of the refused @block that the device serves, which makes for the fewest
 * requests whether the cause is a hole or a limit on length. Leaves that start in @block and its
 * answer in @reply; or else the first span, or a failure of another kind. */
static __attribute__((noinline)) void shorten(SgReader *reader, const SgReaderIo *io,
                                              gboolean struck_out, Block *block, SgReply *reply)
{
    /* The whole is tried again, so that a passing fault splits nothing. */
    const guint whole = block->n;
    guint good = 0, bad = whole + 1;
    SgReply answer;

    for (guint n = 1; good + 1 < bad; n = bad > whole ? MIN(2 * n, whole) : (good + bad) / 2) {
        const Block part = block_at(reader, block->first, n);

        ask(reader, io, &part, &answer);
        const gboolean served = answer.outcome == SG_REPLY_DATA;
        const gboolean refused =
            sg_reply_is_refusal(&answer) || (struck_out && sg_reply_may_be_refusal(&answer));

        if (served || !refused || n == 1) {
            *block = part;
            *reply = answer;
        }
        if (!served && !refused)
            return;
        *(served ? &good : &bad) = n;
    }
    if (good == 0 || good == whole)
        return;
    reader->marks[block->first + good].cut = TRUE;
    if (struck_out)
        reader->history[block->first + good].strikes = STRIKES_ONCE_SERVED;
}

static void note_outcome(SgReader *reader, guint span, const SgReply *reply)
{
    History *history = &reader->history[span];

    reader->warning_changed |= history->outcome != reply->outcome;
    history->outcome = reply->outcome;
    history->code = reply->code;
}

static void note_refusal(SgReader *reader, guint span, gint64 tick_ms, const SgReply *reply)
{
    History *history = &reader->history[span];
    const gint64 retry_ms = RETRY_MS << history->retries;

    reader->n_refused += !reader->marks[span].refused;
    reader->marks[span].refused = TRUE;
    history->due_ms = tick_ms + MAX(retry_ms, reader->plan->spans[span].every_ms);
    history->retries = MIN(history->retries + 1, RETRY_DOUBLINGS);
    note_outcome(reader, span, reply);
}

/* A device that serves one refused point again, as after waking up, may serve them all. */
static void note_recovery(SgReader *reader, guint span)
{
    reader->marks[span] = (SgMark){ 0 };
    reader->history[span].retries = 0;
    reader->n_refused--;
    for (guint i = span + 1; i < reader->plan->n_spans; i++) {
        if (!reader->marks[i].refused)
            continue;
        if (reader->history[i].due_ms == 0)
            break;
        reader->history[i].due_ms = 0;
    }
}

static void note_success(SgReader *reader, guint span, gint64 tick_ms, const SgReply *reply)
{
    History *history = &reader->history[span];
    const gint64 every_ms = reader->plan->spans[span].every_ms;

    if (reader->marks[span].refused)
        note_recovery(reader, span);
    note_outcome(reader, span, reply);
    history->strikes = 0;
    history->read_in = reader->readings;
    if (!every_ms)
        history->due_ms = 0;
    else if (history->early_ticks)
        history->due_ms += history->early_ticks * reader->device->interval_ms;
    else
        history->due_ms += sg_clock_align(MAX(tick_ms - history->due_ms, 0), every_ms) + every_ms;
    history->early_ticks = 0;
}

/* Whether @reply, data or a refusal, shows that a SunSpec model is no longer where it was. */
static gboolean has_moved(const SgPlan *plan, const Block *block, const SgReply *reply)
{
    for (guint i = block->first; plan->models && i < block->first + block->n; i++) {
        const guint point = plan->spans[i].point;

        if (point >= plan->n_points &&
            (reply->outcome != SG_REPLY_DATA ||
             !sg_sunspec_is_in_place(&g_array_index(plan->models, SgModel, point - plan->n_points),
                                     &block->request, reply->data)))
            return TRUE;
    }
    return FALSE;
}

/* Cuts the served @block before a listed register that the device skips. If that leaves nothing, it
 * returns TRUE, with the first span in @block and the refusal in @reply. A check that fails for
 * another cause replaces @reply too. */
static gboolean cut_at_skipped(SgReader *reader, const SgReaderIo *io, Block *block, SgReply *reply)
{
    const SgSpan *spans = &reader->plan->spans[block->first];
    guint good_end, n = 0;
    SgReply cause;

    if (!sg_listed_checks_run(reader->listed_checks, &block->request, block->first, io->check,
                              io->data, &good_end, &cause)) {
        start_history(reader);
        *reply = cause;
        return FALSE;
    }
    if (sg_listed_checks_are_done(reader->listed_checks))
        g_clear_pointer(&reader->listed_checks, sg_listed_checks_free);
    if (good_end == block->request.address + block->request.count)
        return FALSE;
    while (spans[n].request.address + spans[n].request.count <= good_end)
        n++;
    start_history(reader);
    block->n = MAX(n, 1);
    if (n > 0)
        reader->marks[block->first + n].cut = TRUE;
    else
        *reply = cause;
    return n == 0;
}

/* Returns whether the reading can go on. */
static gboolean read_block(SgReader *reader, gint64 tick_ms, const SgReaderIo *io, Block *block,
                           SgReply *reply)
{
    const SgPlan *plan = reader->plan;
    gboolean refused = FALSE;

    ask(reader, io, block, reply);
    if (reply->outcome != SG_REPLY_DATA) {
        start_history(reader);
        const gboolean struck_out =
            !sg_reply_is_refusal(reply) && strikes_out(reader, block->first, reply);

        if (block->n > 1 && (struck_out || sg_reply_is_refusal(reply)))
            shorten(reader, io, struck_out, block, reply);
        refused = sg_reply_is_refusal(reply) || (struck_out && sg_reply_may_be_refusal(reply));
    }
    if (reply->outcome == SG_REPLY_DATA)
        refused = cut_at_skipped(reader, io, block, reply);
    if ((refused || reply->outcome == SG_REPLY_DATA) && has_moved(plan, block, reply)) {
        reply->outcome = SG_REPLY_MODEL_MOVED;
        return FALSE;
    }
    if (reply->outcome == SG_REPLY_DATA)
        sg_parts_note(reader->parts, block->first, block->n, &block->request, reply);
    for (guint i = block->first; i < block->first + block->n; i++) {
        const guint point = plan->spans[i].point;

        if (point < plan->n_points)
            io->take(io->data, point, &plan->points[point], &block->request, reply);
        if (refused)
            note_refusal(reader, i, tick_ms, reply);
        else if (reader->history && reply->outcome == SG_REPLY_DATA)
            note_success(reader, i, tick_ms, reply);
        else if (reader->history && sg_reply_is_answer(reply))
            note_outcome(reader, i, reply);
    }
    return refused || sg_reply_is_answer(reply);
}

static SgReadResult read_due(SgReader *reader, gint64 tick_ms, const SgReaderIo *io, SgReply *reply)
{
    SgReadResult result = SG_READ_NOTHING_DUE;

    if (reader->readings++ == 0)
        stagger(reader, tick_ms);
    sg_parts_begin(reader->parts);
    for (guint i = 0; i < reader->plan->n_spans;) {
        Block block = block_at(reader, i, G_MAXUINT);

        if (is_due(reader, i, tick_ms)) {
            if (!read_block(reader, tick_ms, io, &block, reply))
                return SG_READ_FAILED;
            if (reply->outcome == SG_REPLY_DATA)
                result = SG_READ_DONE;
            else if (result != SG_READ_DONE &&
                     (!is_refused(reader, i) || reader->n_refused == reader->plan->n_spans))
                result = SG_READ_FAILED;
        }
        i += block.n;
    }
    return sg_parts_settle(reader->parts, io, reply) ? result : SG_READ_FAILED;
}

SgReadResult sg_reader_read(SgReader *reader, gint64 tick_ms, const SgReaderIo *io, SgReply *reply)
{
    const SgReadResult result = read_due(reader, tick_ms, io, reply);

    sg_gap_checks_confirm(reader->gap_checks, result == SG_READ_DONE);
    return result;
}

void sg_reader_discard(SgReader *reader)
{
    for (guint i = 0; reader->history && i < reader->plan->n_spans; i++) {
        if (reader->history[i].read_in == reader->readings)
            reader->history[i].due_ms -= reader->plan->spans[i].every_ms;
    }
}

gboolean sg_reader_ping(SgReader *reader, const SgReaderIo *io, SgReply *reply)
{
    guint span = 0;

    while (span + 1 < reader->plan->n_spans && is_refused(reader, span))
        span++;
    const Block block = block_at(reader, span, 1);

    ask(reader, io, &block, reply);
    return sg_reply_is_answer(reply);
}

static void name_point(GString *names, guint *n, const SgPoint *point)
{
    if (++*n > NAMED_POINTS)
        return;
    g_string_append_printf(names, "%s%s ", *n > 1 ? ", " : "", point->name);
    if (point->width == 0)
        g_string_append_printf(names, "(model %u)", point->model_first);
    else
        g_string_append_printf(names, "(%s %u)", sg_table_names[point->table], point->address);
}

gboolean sg_reader_take_warning(SgReader *reader, char **warning)
{
    if (!reader->warning_changed)
        return FALSE;
    const SgPlan *plan = reader->plan;
    g_autoptr(GString) names = g_string_new(NULL);
    SgReply cause = { SG_REPLY_NO_MODEL };
    guint n = 0;

    reader->warning_changed = FALSE;
    for (guint i = 0; i < plan->n_points; i++) {
        if (plan->points[i].width == 0)
            name_point(names, &n, &plan->points[i]);
    }
    for (guint i = 0; reader->history && i < plan->n_spans; i++) {
        const History *history = &reader->history[i];

        if (history->outcome == SG_REPLY_DATA || plan->spans[i].point >= plan->n_points)
            continue;
        name_point(names, &n, &plan->points[plan->spans[i].point]);
        if (n == 1)
            cause = (SgReply){ history->outcome, history->code };
    }
    if (n > NAMED_POINTS)
        g_string_append_printf(names, " and %u more", n - NAMED_POINTS);
    g_autofree char *why = n ? sg_reply_explain(&cause, reader->device) : NULL;

    *warning = n ? g_strdup_printf("cannot read %s: %s", names->str, why) : NULL;
    return TRUE;
}

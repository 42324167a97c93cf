#include "modbus/listed.h"

/* Bits for the registers of a span that are still to be checked. */
enum { VALUE = 1, EXPONENT = 2 };

struct SgListedChecks {
    const SgPlan *plan;
    guint n_open; /* spans */
    guint8 open[];
};

typedef struct {
    const SgPlan *plan;
    const SgRequest *served, *first;
    SgExchange exchange;
    void *data;
    SgReply *reply;
} Run;

typedef enum {
    PRESENT,
    SKIPPED,
    UNKNOWN,
    TAKES_BLOCKS, /* the device refuses short reads of what it has, so a refusal proves nothing */
} Verdict;

SgListedChecks *sg_listed_checks_new(const SgPlan *plan)
{
    if (!plan->checks_registers || plan->n_spans == 0)
        return NULL;
    SgListedChecks *checks = g_malloc0(sizeof(SgListedChecks) + plan->n_spans);

    checks->plan = plan;
    for (guint i = 0; i < plan->n_spans; i++) {
        const guint point = plan->spans[i].point;

        /* SunSpec has every register of a model. */
        if (point >= plan->n_points || plan->points[point].model_first)
            continue;
        checks->open[i] = VALUE | (plan->points[point].exponent < 0 ? 0 : EXPONENT);
        checks->n_open++;
    }
    return checks;
}

void sg_listed_checks_free(SgListedChecks *checks)
{
    g_free(checks);
}

gboolean sg_listed_checks_are_done(const SgListedChecks *checks)
{
    return !checks || checks->n_open == 0;
}

/* SKIPPED if @request is refused. Some devices ignore or garble a read instead, which is believed
 * the second time, if the device has answered in between. */
static Verdict try_read(const Run *run, const SgRequest *request, SgReply *reply)
{
    run->exchange(run->data, request, reply);
    if (!sg_reply_is_refusal(reply) && sg_reply_may_be_refusal(reply)) {
        run->exchange(run->data, run->served, reply);
        if (reply->outcome != SG_REPLY_DATA)
            return UNKNOWN;
        run->exchange(run->data, request, reply);
    }
    return reply->outcome == SG_REPLY_DATA  ? PRESENT
           : sg_reply_may_be_refusal(reply) ? SKIPPED
                                            : UNKNOWN;
}

static gboolean is_inside_a_value(const SgPlan *plan, const SgRequest *part)
{
    for (guint i = 0; i < plan->n_points; i++) {
        const SgPoint *point = &plan->points[i];

        if (point->address < part->address && part->address < point->address + point->width &&
            sg_point_request(point).function == part->function)
            return TRUE;
    }
    return FALSE;
}

/* @alone is the refusal of @part. A register is there if a longer read may start at it, as at the
 * first point. Not inlined, so that the usual check keeps fewer frames while it waits. */
static __attribute__((noinline)) Verdict judge_refusal(const Run *run, const SgRequest *part,
                                                       const SgReply *alone)
{
    const guint end = run->served->address + run->served->count;
    const SgRequest rest = { part->function, part->address, end - part->address };
    SgReply other;
    Verdict verdict = try_read(run, run->first, &other);

    if (verdict == SKIPPED)
        return TAKES_BLOCKS;
    if (verdict == PRESENT)
        verdict = rest.count > part->count ? try_read(run, &rest, &other) : SKIPPED;
    if (verdict == PRESENT)
        return TAKES_BLOCKS;
    *run->reply = verdict == SKIPPED ? *alone : other;
    return verdict;
}

/* Leaves run->reply alone unless the verdict is SKIPPED or UNKNOWN. */
static Verdict judge(const Run *run, const SgRequest *part)
{
    SgReply alone;
    const Verdict verdict = try_read(run, part, &alone);

    if (verdict == PRESENT || (verdict == SKIPPED && is_inside_a_value(run->plan, part)))
        return PRESENT;
    if (verdict == SKIPPED)
        return judge_refusal(run, part, &alone);
    *run->reply = alone;
    return UNKNOWN;
}

static SgRequest part_of(const SgPlan *plan, guint span, guint which)
{
    const SgPoint *point = &plan->points[plan->spans[span].point];
    const guint8 function = plan->spans[span].request.function;

    return which == VALUE ? (SgRequest){ function, point->address, point->width }
                          : (SgRequest){ function, point->exponent, 1 };
}

/* Closes the parts that start in the @count registers at @at. */
static void mark_present(SgListedChecks *checks, const SgRequest *at, guint count)
{
    for (guint i = 0; i < checks->plan->n_spans; i++) {
        for (guint which = VALUE; which <= checks->open[i] && which <= EXPONENT; which++) {
            const SgRequest part = part_of(checks->plan, i, which);

            if (part.function != at->function || part.address < at->address ||
                part.address >= at->address + count)
                continue;
            checks->open[i] &= ~which;
            checks->n_open -= checks->open[i] == 0;
        }
    }
}

gboolean sg_listed_checks_run(SgListedChecks *checks, const SgRequest *served, guint first,
                              SgExchange exchange, void *data, guint *good_end, SgReply *reply)
{
    *good_end = served->address + served->count;
    if (sg_listed_checks_are_done(checks))
        return TRUE;
    const SgPlan *plan = checks->plan;
    const Run run = { plan, served, &plan->spans[first].request, exchange, data, reply };

    /* A request also crosses the points that have another `every`. */
    for (guint i = 0; i < plan->n_spans; i++) {
        for (guint which = VALUE; which <= EXPONENT; which++) {
            if (!(checks->open[i] & which))
                continue;
            const SgRequest part = part_of(plan, i, which);

            if (part.function != served->function || part.address < served->address ||
                part.address >= *good_end)
                continue;
            const Verdict verdict = part.address == served->address ? PRESENT : judge(&run, &part);

            if (verdict == UNKNOWN)
                return FALSE;
            if (verdict == SKIPPED)
                *good_end = part.address;
            else if (verdict == PRESENT)
                mark_present(checks, &part, 1);
            else
                mark_present(checks, served, *good_end - served->address);
        }
    }
    return TRUE;
}

#include "modbus/plan.h"

#include <stdlib.h>

/* A request, and a reply without its data, both without their checksums. */
#define OVERHEAD_BYTES (6 + 3)
#define REGISTER_BITS 16

static int compare_spans(const void *left, const void *right)
{
    const SgSpan *a = left, *b = right;

    if (a->every_ms != b->every_ms)
        return a->every_ms < b->every_ms ? -1 : 1;
    if (a->request.function != b->request.function)
        return a->request.function - b->request.function;
    if (a->request.address != b->request.address)
        return a->request.address - b->request.address;
    if (a->request.count != b->request.count)
        return (int)a->request.count - (int)b->request.count;
    return (int)a->point - (int)b->point;
}

/* Bits are allowed as much room in a reply as registers. */
static guint room_for(const SgRequest *request, guint registers)
{
    return registers * (sg_request_reads_bits(request) ? REGISTER_BITS : 1);
}

static guint end_of(const SgSpan *span)
{
    return span->request.address + span->request.count;
}

static gboolean may_share_request(const SgSpan *a, const SgSpan *b)
{
    return a->every_ms == b->every_ms && a->request.function == b->request.function;
}

static void add_spans(SgPlan *plan, gint64 interval_ms)
{
    for (guint i = 0; i < plan->n_points; i++) {
        const SgPoint *point = &plan->points[i];

        plan->uses_models |= point->model_first > 0;
        if (point->width > 0)
            plan->spans[plan->n_spans++] =
                (SgSpan){ sg_point_request(point), i,
                          point->every_ms > interval_ms ? point->every_ms : 0 };
    }
    /* A model's header is read as often as any of its points, to see that it is still there. */
    for (guint i = 0, n_spans = plan->n_spans; plan->models && i < plan->models->len; i++) {
        const SgModel *model = &g_array_index(plan->models, SgModel, i);
        SgSpan header = { sg_model_header(model->address), plan->n_points + i, G_MAXINT64 };

        for (guint k = 0; k < n_spans; k++) {
            const SgSpan *span = &plan->spans[k];

            if (plan->points[span->point].model_first && span->request.address >= model->address &&
                span->request.address < model->address + 2 + model->length)
                header.every_ms = MIN(header.every_ms, span->every_ms);
        }
        if (header.every_ms != G_MAXINT64)
            plan->spans[plan->n_spans++] = header;
    }
    qsort(plan->spans, plan->n_spans, sizeof(SgSpan), compare_spans);
}

/* Makes a group of the spans @first to @last, and of the groups that they touch, if it fits. */
static void join_spans(SgPlan *plan, guint first, guint last)
{
    guint end = 0;

    while (plan->spans[first].is_in_group)
        first--;
    while (last + 1 < plan->n_spans && plan->spans[last + 1].is_in_group)
        last++;
    for (guint i = first; i <= last; i++)
        end = MAX(end, end_of(&plan->spans[i]));
    SgSpan *head = &plan->spans[first];

    if (end - head->request.address > room_for(&head->request, plan->max_registers))
        return;
    head->group_end = end;
    for (guint i = first + 1; i <= last; i++)
        plan->spans[i].is_in_group = TRUE;
}

static int compare_indexes(gconstpointer a, gconstpointer b)
{
    return (int)*(const guint *)a - (int)*(const guint *)b;
}

static void add_groups(SgPlan *plan, const GPtrArray *groups)
{
    g_autofree guint *span_of = g_new0(guint, plan->n_points);
    g_autoptr(GArray) members = g_array_new(FALSE, FALSE, sizeof(guint));

    for (guint i = 0; i < plan->n_spans; i++) {
        if (plan->spans[i].point < plan->n_points)
            span_of[plan->spans[i].point] = i;
    }
    for (guint i = 0; i < groups->len; i++) {
        const GArray *group = groups->pdata[i];

        g_array_set_size(members, 0);
        for (guint k = 0; k < group->len; k++) {
            if (plan->points[g_array_index(group, guint, k)].width > 0)
                g_array_append_val(members, span_of[g_array_index(group, guint, k)]);
        }
        g_array_sort(members, compare_indexes);
        /* Pair by pair, so that a ratio which is far away does not part a counter's two words. */
        for (guint k = 1; k < members->len; k++) {
            const guint a = g_array_index(members, guint, k - 1),
                        b = g_array_index(members, guint, k);

            if (may_share_request(&plan->spans[a], &plan->spans[b]))
                join_spans(plan, a, b);
        }
    }
}

static gboolean is_near(const SgPlan *plan, const SgSpan *span, guint end)
{
    return span->is_in_group ||
           span->request.address <= end + room_for(&span->request, plan->max_gap);
}

static GArray *find_gaps(const SgPlan *plan)
{
    g_autoptr(GArray) wanted = g_array_new(FALSE, FALSE, sizeof(SgRequest));
    g_autoptr(GArray) known = g_array_new(FALSE, FALSE, sizeof(SgRequest));
    guint end = 0;

    for (guint i = 0; plan->checks_registers && i < plan->n_spans; i++) {
        const SgSpan *span = &plan->spans[i];
        const gboolean follows = i > 0 && may_share_request(span, span - 1);
        SgRequest range = span->request;

        if (follows && end < range.address && is_near(plan, span, end))
            range = (SgRequest){ range.function, end, end_of(span) - end };
        g_array_append_val(wanted, range);
        end = MAX(follows ? end : 0, end_of(span));
        if (span->point >= plan->n_points) {
            /* SunSpec has every register of a model. */
            range = span->request;
            range.count +=
                g_array_index(plan->models, SgModel, span->point - plan->n_points).length;
            g_array_append_val(known, range);
            continue;
        }
        const SgPoint *point = &plan->points[span->point];
        const SgRequest listed[] = { { range.function, point->address, point->width },
                                     { range.function, point->exponent, 1 } };

        g_array_append_vals(known, listed, point->exponent < 0 ? 1 : 2);
    }
    return sg_gaps_find(wanted, known);
}

SgPlan *sg_plan_new_located(const SgProfile *profile, gint64 interval_ms, SgPoint *points,
                            GArray *models)
{
    const guint n_points = sg_profile_n_read(profile);
    SgPlan *plan = g_atomic_rc_box_alloc0(sizeof(SgPlan) +
                                          (n_points + (models ? models->len : 0)) * sizeof(SgSpan));

    plan->max_registers = profile->max_registers;
    plan->max_gap = profile->max_gap;
    plan->checks_registers = profile->check_registers;
    plan->groups = profile->read_together;
    plan->points = points;
    plan->n_points = n_points;
    plan->models = models;
    add_spans(plan, interval_ms);
    if (profile->read_together)
        add_groups(plan, profile->read_together);
    plan->gaps = find_gaps(plan);
    return plan;
}

SgPlan *sg_plan_new(const SgProfile *profile, gint64 interval_ms)
{
    return sg_plan_new_located(profile, interval_ms, profile->points, NULL);
}

SgPlan *sg_plan_ref(SgPlan *plan)
{
    return g_atomic_rc_box_acquire(plan);
}

static void plan_clear(gpointer data)
{
    SgPlan *plan = data;

    g_array_unref(plan->gaps);
    if (plan->models) {
        g_array_unref(plan->models);
        g_free((SgPoint *)plan->points);
    }
}

void sg_plan_unref(SgPlan *plan)
{
    if (plan)
        g_atomic_rc_box_release_full(plan, plan_clear);
}

guint sg_plan_merge(const SgPlan *plan, const SgMark *marks, const SgGapChecks *checks, guint first,
                    guint limit, SgRequest *request)
{
    const guint end = first + MIN(limit, plan->n_spans - first);
    guint next = first + 1;
    const SgSpan *head = &plan->spans[first];
    const guint address = head->request.address;
    const guint last_end = address + room_for(&head->request, plan->max_registers);
    guint read_end = end_of(head);

    for (; next < end; next++) {
        const SgSpan *span = &plan->spans[next];
        const guint longer_end = MAX(read_end, end_of(span));

        if (!may_share_request(span, head) || !is_near(plan, span, read_end) ||
            MAX(end_of(span), span->group_end) > last_end)
            break;
        if (marks && (marks[next].cut || marks[next].refused || marks[first].refused))
            break;
        if (checks && !sg_gap_checks_allow(checks, &(SgRequest){ head->request.function, address,
                                                                 longer_end - address }))
            break;
        read_end = longer_end;
    }
    *request = head->request;
    request->count = read_end - address;
    return next - first;
}

static double exchange_ms(const SgLinkConfig *link, const SgRequest *request)
{
    const double gap_ms = sg_serial_gap_ms(link);
    const guint bytes = OVERHEAD_BYTES + sg_request_data_bytes(request);
    /* An ASCII frame has two digits a byte, and five characters more; an RTU frame has its CRC. */
    const guint framed = link->framing == SG_FRAMING_ASCII ? 2 * bytes + 2 * 5 : bytes + 2 * 2;

    return sg_serial_ms(link, framed) + gap_ms + MAX(gap_ms, (double)link->request_pause_ms);
}

SgCycleCost sg_plan_cost(const SgDeviceConfig *device)
{
    g_autoptr(SgPlan) plan = sg_plan_new(device->profile, device->interval_ms);
    SgCycleCost cost = { 0 };
    SgRequest request;

    for (guint i = 0; i < plan->n_spans;) {
        const gint64 every_ms = plan->spans[i].every_ms;
        const double share = every_ms ? (double)device->interval_ms / (double)every_ms : 1;

        i += sg_plan_merge(plan, NULL, NULL, i, G_MAXUINT, &request);
        cost.requests += share;
        if (device->link->kind == SG_LINK_SERIAL)
            cost.wire_ms += share * exchange_ms(device->link, &request);
    }
    return cost;
}

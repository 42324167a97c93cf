#include "writer/device_claim.h"

/* A 0.1.0 gateway renews every 15 seconds. This much silence is enough under our own name. */
#define OWN_NAME_LEASE_MS (22 * SG_SECOND_MS)
#define SETTLED_MS (2 * SG_SECOND_MS)
#define QUIET_POLLED_MS (5 * SG_SECOND_MS)
#define QUIET_MIN_MS (20 * SG_SECOND_MS)
#define QUIET_MAX_MS (30 * SG_MINUTE_MS)
#define SPANS_MAX 8

#define SPAN(spans, index) (&g_array_index(spans, SgClaimSpan, index))

static guint count_rivals(const GArray *rivals)
{
    return rivals ? rivals->len : 0;
}

static void rival_clear(gpointer data)
{
    sg_claim_record_free(((SgRival *)data)->record);
}

void sg_device_claim_init(SgDeviceClaim *claim)
{
    *claim = (SgDeviceClaim){ sg_spans_new() };
}

void sg_device_claim_clear(SgDeviceClaim *claim)
{
    g_array_unref(claim->own);
    g_clear_pointer(&claim->rivals, g_array_unref);
    g_clear_pointer(&claim->inherited, g_ptr_array_unref);
}

static gboolean was_renewed(const GArray *known, const SgClaimRecord *record)
{
    for (guint i = 0; i < count_rivals(known); i++) {
        const SgRival *rival = &g_array_index(known, SgRival, i);

        if (rival->record->run.id == record->run.id &&
            g_str_equal(rival->record->run.gateway, record->run.gateway))
            return rival->renewed || rival->record->stamp_ms != record->stamp_ms;
    }
    return FALSE;
}

static gboolean is_same_place(const SgClaimRecord *record, const SgClaimant *self)
{
    return self->run.place && record->run.place == self->run.place;
}

/* Sets the state of @rival. FALSE if it is no rival, but an ended run of this gateway. */
static gboolean classify(SgRival *rival, const SgClaimant *self, gint64 hbase_ms)
{
    const SgClaimRecord *record = rival->record;
    gboolean is_old = record->run.id == 0;
    gboolean may_be_own =
        !rival->renewed && (is_old ? g_str_equal(record->run.gateway, self->run.gateway)
                                   : self->has_run(self->data, record->run.id));
    gint64 lease_ms = is_old && may_be_own ? OWN_NAME_LEASE_MS : SG_CLAIM_LEASE_MS;

    /* We hold the lock of the spool folder, so no other run on it can be alive. */
    if (is_same_place(record, self))
        return FALSE;
    rival->settled = hbase_ms - record->stamp_ms >= SETTLED_MS;
    if (!record->held || hbase_ms - record->stamp_ms > lease_ms) {
        rival->state = SG_RIVAL_ENDED;
        return !may_be_own;
    }
    rival->state = may_be_own || (is_old && !rival->renewed) ? SG_RIVAL_UNKNOWN : SG_RIVAL_ALIVE;
    return TRUE;
}

static void add_doubt(SgDeviceClaim *claim, gint64 first_ms, gint64 last_ms)
{
    claim->doubt_first_ms = claim->doubt_last_ms ? MIN(claim->doubt_first_ms, first_ms) : first_ms;
    claim->doubt_last_ms = MAX(claim->doubt_last_ms, last_ms);
}

static void add_rival(SgDeviceClaim *claim, SgRival rival)
{
    const SgClaimRecord *record = rival.record;

    if (!claim->rivals) {
        claim->rivals = g_array_new(FALSE, FALSE, sizeof(SgRival));
        g_array_set_clear_func(claim->rivals, rival_clear);
    }
    g_array_append_val(claim->rivals, rival);
    if (record->run.id == 0)
        add_doubt(claim, 0, record->stamp_ms + SG_CLAIM_LEASE_MS);
    for (guint i = 0; i < record->spans->len; i++)
        if (SPAN(record->spans, i)->until_ms > SPAN(record->spans, i)->last_ms)
            add_doubt(claim, SPAN(record->spans, i)->last_ms, SPAN(record->spans, i)->until_ms);
}

static void inherit(SgDeviceClaim *claim, const SgClaimant *self, SgClaimRecord *record)
{
    claim->inherited_until_ms = MAX(claim->inherited_until_ms, record->inherited_until_ms);
    for (guint i = 0; !is_same_place(record, self) && i < record->spans->len; i++)
        claim->inherited_until_ms =
            MAX(claim->inherited_until_ms, SPAN(record->spans, i)->until_ms);
    if (!claim->inherited)
        claim->inherited = g_ptr_array_new_with_free_func((GDestroyNotify)sg_claim_record_free);
    g_ptr_array_add(claim->inherited, record);
    claim->changed = TRUE;
}

/* The times that belong to rivals. The reserve of one that has ended is free again. */
static GArray *taken_times(const SgDeviceClaim *claim)
{
    GArray *taken = sg_spans_new();

    for (guint i = 0; i < count_rivals(claim->rivals); i++) {
        const SgRival *rival = &g_array_index(claim->rivals, SgRival, i);

        for (guint j = 0; j < rival->record->spans->len; j++) {
            SgClaimSpan span = *SPAN(rival->record->spans, j);

            if (rival->state == SG_RIVAL_ENDED)
                span.until_ms = span.last_ms;
            sg_spans_add(taken, span);
        }
    }
    return taken;
}

static void remove_all(GArray *spans, const GArray *taken)
{
    for (guint i = 0; i < taken->len; i++)
        sg_spans_remove(spans, SPAN(taken, i)->first_ms, SPAN(taken, i)->until_ms);
}

void sg_device_claim_update(SgDeviceClaim *claim, const SgClaimant *self, GPtrArray *records,
                            gint64 hbase_ms)
{
    g_autoptr(GArray) known = g_steal_pointer(&claim->rivals);

    g_clear_pointer(&claim->inherited, g_ptr_array_unref);
    while (records->len > 0) {
        SgClaimRecord *record = g_ptr_array_steal_index_fast(records, 0);
        SgRival rival = { record, .renewed = was_renewed(known, record) };
        gboolean is_this_run = record->run.id == self->run.id;

        if (is_this_run && !claim->loaded) {
            sg_spans_add_all(claim->own, record->spans);
            claim->inherited_until_ms = MAX(claim->inherited_until_ms, record->inherited_until_ms);
        }
        if (!is_this_run && classify(&rival, self, hbase_ms))
            add_rival(claim, rival);
        else if (!is_this_run && record->run.id != 0)
            inherit(claim, self, record);
        else
            sg_claim_record_free(record);
    }
    g_ptr_array_unref(records);
    claim->loaded = TRUE;
    g_autoptr(GArray) taken = taken_times(claim);

    /* The time of our own rows stays claimed, as the rival may yet withdraw. */
    for (guint i = 0; i < claim->own->len; i++) {
        SgClaimSpan *span = SPAN(claim->own, i);
        gint64 taken_ms = sg_spans_next_ms(taken, span->last_ms + 1);

        if (taken_ms <= span->until_ms && span->until_ms > span->last_ms) {
            span->until_ms = MAX(span->last_ms, taken_ms - 1);
            claim->changed = TRUE;
        }
    }
}

static const SgRival *find_old_holder(const SgDeviceClaim *claim)
{
    for (guint i = 0; i < count_rivals(claim->rivals); i++) {
        const SgRival *rival = &g_array_index(claim->rivals, SgRival, i);

        if (rival->record->run.id == 0 && rival->state != SG_RIVAL_ENDED)
            return rival;
    }
    return NULL;
}

/* SG_CLAIM_SEND if no rival has a hold on @time_ms. */
static SgClaimAnswer judge_by_rivals(const SgDeviceClaim *claim, gint64 time_ms,
                                     const SgRival **found)
{
    *found = find_old_holder(claim);
    if (*found)
        return (*found)->state == SG_RIVAL_ALIVE ? SG_CLAIM_REFUSE : SG_CLAIM_WAIT;
    for (guint i = 0; i < count_rivals(claim->rivals); i++) {
        const SgRival *rival = &g_array_index(claim->rivals, SgRival, i);
        const SgClaimSpan *span = sg_spans_find(rival->record->spans, time_ms);

        *found = rival;
        if (span && time_ms <= span->last_ms)
            return rival->settled && rival->state != SG_RIVAL_UNKNOWN ? SG_CLAIM_REFUSE
                                                                      : SG_CLAIM_WAIT;
        if (span && rival->state != SG_RIVAL_ENDED)
            return SG_CLAIM_WAIT;
    }
    *found = NULL;
    return SG_CLAIM_SEND;
}

/* The earliest time from @first_ms to @last_ms that lies among the rows of a span, or 0. */
static gint64 find_rows(const GArray *spans, gint64 first_ms, gint64 last_ms)
{
    for (guint i = 0; i < spans->len; i++)
        if (SPAN(spans, i)->first_ms <= last_ms && SPAN(spans, i)->last_ms >= first_ms)
            return MAX(SPAN(spans, i)->first_ms, first_ms);
    return 0;
}

gboolean sg_device_claim_has_rows(const SgDeviceClaim *claim, gint64 first_ms, gint64 last_ms)
{
    return find_rows(claim->own, first_ms, last_ms) != 0;
}

SgClaimAnswer sg_device_claim_judge_window(const SgDeviceClaim *claim, gint64 first_ms,
                                           gint64 last_ms, gboolean reached, const SgRival **rival)
{
    gint64 row_ms = 0;

    /* Whoever has reached the device may just have taken it over, so only the end counts then. */
    for (guint i = 0; !reached && !row_ms && i < count_rivals(claim->rivals); i++)
        row_ms =
            find_rows(g_array_index(claim->rivals, SgRival, i).record->spans, first_ms, last_ms);
    return judge_by_rivals(claim, row_ms ? row_ms : last_ms, rival);
}

static void note_sent(SgDeviceClaim *claim, gint64 time_ms, gint64 interval_ms)
{
    gint64 gap_ms = claim->newest_ms ? time_ms - claim->newest_ms : 0;

    claim->sent_ms = MAX(claim->sent_ms, time_ms);
    if (time_ms < claim->newest_ms)
        return;
    claim->newest_ms = time_ms;
    /* Messages often come in bursts, so a long gap is remembered for a while. */
    claim->quiet_ms =
        interval_ms ? interval_ms + QUIET_POLLED_MS
                    : CLAMP(MAX(2 * gap_ms, claim->quiet_ms * 7 / 8), QUIET_MIN_MS, QUIET_MAX_MS);
}

SgClaimAnswer sg_device_claim_judge(SgDeviceClaim *claim, gint64 time_ms, gint64 interval_ms,
                                    const SgRival **rival)
{
    SgClaimAnswer answer = judge_by_rivals(claim, time_ms, rival);
    SgClaimSpan *span = sg_spans_find(claim->own, time_ms);

    if (answer != SG_CLAIM_SEND)
        return answer;
    if (!span)
        return SG_CLAIM_ASK;
    span->last_ms = MAX(span->last_ms, time_ms);
    note_sent(claim, time_ms, interval_ms);
    if (time_ms <= claim->inherited_until_ms)
        return SG_CLAIM_SEND_IF_FREE;
    return time_ms >= claim->doubt_first_ms && time_ms <= claim->doubt_last_ms
               ? SG_CLAIM_SEND_IF_FREE
               : SG_CLAIM_SEND;
}

void sg_device_claim_want(SgDeviceClaim *claim, gint64 time_ms)
{
    claim->wanted_first_ms = claim->wanted_last_ms ? MIN(claim->wanted_first_ms, time_ms) : time_ms;
    claim->wanted_last_ms = MAX(claim->wanted_last_ms, time_ms);
}

static void release_span(SgDeviceClaim *claim, SgClaimSpan *span)
{
    claim->changed |= span->until_ms > span->last_ms;
    span->until_ms = span->last_ms;
}

void sg_device_claim_release(SgDeviceClaim *claim)
{
    claim->changed |= claim->sent_ms != 0;
    claim->sent_ms = claim->quiet_ms = 0;
    for (guint i = 0; i < claim->own->len; i++)
        release_span(claim, SPAN(claim->own, i));
}

static void add_with_reserve(GArray *proposal, SgClaimSpan span, const GArray *taken, gint64 now_ms)
{
    gint64 free_to_ms = MAX(sg_spans_next_ms(taken, span.last_ms + 1) - 1, span.last_ms);

    span.until_ms = MIN(MAX(now_ms, span.last_ms) + SG_CLAIM_AHEAD_MS, free_to_ms);
    sg_spans_add(proposal, span);
}

/* Joins the neighbours that are closest, unless a rival lies between them. */
static void limit_spans(GArray *spans, const GArray *taken)
{
    while (spans->len > SPANS_MAX) {
        SgClaimSpan best = { 0, G_MAXINT64, G_MAXINT64 };

        for (guint i = 1; i < spans->len; i++) {
            gint64 from_ms = SPAN(spans, i - 1)->until_ms, to_ms = SPAN(spans, i)->first_ms;

            if (sg_spans_next_ms(taken, from_ms) > to_ms &&
                to_ms - from_ms < best.last_ms - best.first_ms)
                best = (SgClaimSpan){ from_ms, to_ms, to_ms };
        }
        if (best.last_ms == G_MAXINT64)
            return;
        sg_spans_add(spans, best);
    }
}

static void add_inherited(GArray *spans, const SgDeviceClaim *claim, const GArray *taken)
{
    g_autoptr(GArray) inherited = sg_spans_new();

    for (guint i = 0; claim->inherited && i < claim->inherited->len; i++)
        sg_spans_add_all(inherited, ((SgClaimRecord *)claim->inherited->pdata[i])->spans);
    remove_all(inherited, taken);
    sg_spans_add_all(spans, inherited);
}

GArray *sg_device_claim_propose(SgDeviceClaim *claim, gint64 now_ms)
{
    g_autoptr(GArray) proposal = sg_spans_new();
    g_autoptr(GArray) wanted = sg_spans_new();
    g_autoptr(GArray) taken = taken_times(claim);
    gboolean may_grow = !find_old_holder(claim);

    if (claim->wanted_last_ms && may_grow)
        sg_spans_add(wanted, (SgClaimSpan){ claim->wanted_first_ms, claim->wanted_last_ms,
                                            claim->wanted_last_ms });
    remove_all(wanted, taken);
    for (guint i = 0; i < wanted->len; i++)
        add_with_reserve(proposal, *SPAN(wanted, i), taken, now_ms);
    for (guint i = 0; i < claim->own->len; i++) {
        SgClaimSpan *span = SPAN(claim->own, i);
        gboolean gives_rows = sg_spans_find(claim->own, claim->sent_ms) == span ||
                              (claim->quiet_ms && now_ms < span->last_ms + claim->quiet_ms);

        if (gives_rows && may_grow) {
            add_with_reserve(proposal, *span, taken, now_ms);
        } else {
            release_span(claim, span);
            sg_spans_add(proposal, *span);
        }
    }
    add_inherited(proposal, claim, taken);
    limit_spans(proposal, taken);
    claim->changed |= wanted->len > 0 || claim->sent_ms || sg_spans_have_reserve(proposal);
    claim->wanted_first_ms = claim->wanted_last_ms = claim->sent_ms = 0;
    return claim->changed ? g_steal_pointer(&proposal) : NULL;
}

gboolean sg_device_claim_grant(SgDeviceClaim *claim, const GArray *proposal)
{
    g_autoptr(GArray) taken = taken_times(claim);
    g_autoptr(GArray) gained = sg_spans_new();

    for (guint i = 0; i < proposal->len; i++) {
        SgClaimSpan span = *SPAN(proposal, i);

        sg_spans_add(gained, (SgClaimSpan){ span.first_ms, span.until_ms, span.until_ms });
    }
    for (guint i = 0; i < claim->own->len; i++)
        sg_spans_remove(gained, SPAN(claim->own, i)->first_ms, SPAN(claim->own, i)->last_ms);
    claim->changed = sg_spans_overlap(gained, taken) ||
                     (find_old_holder(claim) && sg_spans_have_reserve(proposal));
    if (claim->changed)
        return FALSE;
    sg_spans_add_all(claim->own, proposal);
    /* A run of ours may have lapsed since the proposal was made. */
    add_inherited(claim->own, claim, taken);
    claim->changed = claim->inherited != NULL;
    return TRUE;
}

#include "buffer/dating.h"

#include "core/clock.h"

#define SPANS_MAX 4
#define RULES_MAX 32
/* A poll whose time is corrected is rounded down to its interval, if that is no longer than this.
 */
#define ROUNDING_MAX_MS (10 * SG_SECOND_MS)
/* How far the checkpoint may lag after a crash, and what a power cut adds to that. */
#define CRASH_LAG_MS (30 * SG_SECOND_MS)
#define WRITEBACK_MS SG_MINUTE_MS
/* After a step back of up to this, messages keep their order; after more, their true times. */
#define SMALL_STEP_MS SG_MINUTE_MS
/* A burst of messages gets keys ahead of the clock, and so behind the end of a span. */
#define KEYS_AHEAD_MS SG_MINUTE_MS

typedef struct {
    gint64 from_ms, to_ms;
} Span;

/* How the rows of one boot get their keys. */
typedef struct {
    guint64 boot_id;
    gboolean confirmed;
    gint64 offset_ms;
    /* Earlier rules gave out keys in these spans. A poll there is stored @steps ms late. */
    Span used[SPANS_MAX + 1];
    guint n_used;
    gint64 steps;
    SgRanges *sent; /* the positions that keep this rule; NULL for all of an earlier boot */
} Rule;

/* Format 1 did not keep apart the waiting messages of one millisecond. */
typedef struct {
    guint64 position;
    gint64 key_ms;
} LastKey;

struct SgDating {
    SgTimekeeper *keeper;
    Rule rule;
    gint64 from_ms; /* its earliest key */
    gboolean has_sent;
    gint64 doubt_from_ms; /* the last boot may have gone on after this time; or 0 */
    GArray *earlier;      /* Rule, oldest first */
    GHashTable *format1_keys;

    SgClockStamp stamp; /* of the last row */
    gint64 stepped_ms;  /* when its offset last changed, or may have in the run before */
};

static void rule_clear(gpointer rule)
{
    g_clear_pointer(&((Rule *)rule)->sent, sg_ranges_free);
}

SgDating *sg_dating_new(SgTimekeeper *keeper, guint64 boot_id)
{
    SgDating *dating = g_new(SgDating, 1);

    *dating = (SgDating){
        .keeper = keeper,
        .rule = { boot_id, .sent = sg_ranges_new() },
        .earlier = g_array_new(FALSE, FALSE, sizeof(Rule)),
        .format1_keys = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
        .stepped_ms = -G_MAXINT32 * SG_SECOND_MS,
    };
    g_array_set_clear_func(dating->earlier, rule_clear);
    return dating;
}

void sg_dating_free(SgDating *dating)
{
    if (!dating)
        return;
    rule_clear(&dating->rule);
    g_array_unref(dating->earlier);
    g_hash_table_unref(dating->format1_keys);
    g_free(dating);
}

void sg_dating_stamp(SgDating *dating, SgSpoolRecord *record, const SgNow *now)
{
    const SgTimekeeper *keeper = dating->keeper;
    const SgReading *reading = &record->reading;

    /* Other rows need no clock, and a change of it would cost a new definition. */
    if (reading->kind == SG_READING_POLL || reading->kind == SG_READING_ARRIVAL) {
        gint64 offset_ms = sg_timekeeper_recognise(keeper, reading->time_ms - reading->boot_ms);

        if (dating->stamp.boot_id && offset_ms != dating->stamp.offset_ms)
            dating->stepped_ms = now->boot_ms;
        dating->stamp = (SgClockStamp){
            now->boot_id,
            offset_ms,
            offset_ms == keeper->offset_ms &&
                (keeper->source != SG_TIME_UNCONFIRMED || now->chip_agrees),
        };
        record->after_step = reading->kind == SG_READING_POLL &&
                             reading->boot_ms < dating->stepped_ms + reading->schema->interval_ms;
    }
    record->clock = dating->stamp;
}

static void join_with_next(Rule *rule, guint i)
{
    rule->used[i].to_ms = MAX(rule->used[i].to_ms, rule->used[i + 1].to_ms);
    rule->n_used--;
    memmove(&rule->used[i + 1], &rule->used[i + 2], (rule->n_used - i - 1) * sizeof(Span));
}

/* If there are too many spans, the two nearest become one. */
static void add_span(Rule *rule, gint64 from_ms, gint64 to_ms)
{
    guint at = rule->n_used++, nearest = 0;

    for (; at > 0 && rule->used[at - 1].from_ms > from_ms; at--)
        rule->used[at] = rule->used[at - 1];
    rule->used[at] = (Span){ from_ms, to_ms };
    for (guint i = 1; i + 1 < rule->n_used; i++) {
        if (rule->used[i + 1].from_ms - rule->used[i].to_ms <
            rule->used[nearest + 1].from_ms - rule->used[nearest].to_ms)
            nearest = i;
    }
    if (rule->n_used > SPANS_MAX)
        join_with_next(rule, nearest);
}

static void keep_earlier(SgDating *dating, const Rule *rule)
{
    if (dating->earlier->len >= RULES_MAX)
        g_array_remove_index(dating->earlier, 0);
    g_array_append_val(dating->earlier, *rule);
}

gboolean sg_dating_is_behind(const SgDating *dating)
{
    return dating->keeper->source != SG_TIME_UNCONFIRMED &&
           (!dating->rule.confirmed || dating->rule.offset_ms != dating->keeper->offset_ms);
}

gint64 sg_dating_follow(SgDating *dating, const SgNow *now, gint64 oldest_boot_ms,
                        gint64 latest_key_ms)
{
    const SgTimekeeper *keeper = dating->keeper;
    Rule *rule = &dating->rule;
    gint64 wall_ms = now->boot_ms + keeper->offset_ms, used_ms = wall_ms;
    /* Without a witness, a machine that lost power may have resumed from an earlier time. */
    gboolean in_doubt =
        dating->doubt_from_ms && !now->synchronised && !now->chip_agrees && !keeper->has_hbase;
    gboolean overlaps = FALSE, had_sent = dating->has_sent;
    const gint64 oldest_ms = CLAMP(oldest_boot_ms, 0, now->boot_ms), former_ms = rule->offset_ms;

    if (rule->sent->len > 0) {
        keep_earlier(dating, rule);
        rule->sent = sg_ranges_new();
    }
    /* Rows that keep the former rule may have yet to get their keys. */
    if (had_sent)
        add_span(rule, MIN(dating->from_ms, oldest_ms + former_ms), now->boot_ms + former_ms);
    if (in_doubt)
        add_span(rule, dating->doubt_from_ms, dating->doubt_from_ms + WRITEBACK_MS);
    rule->confirmed = TRUE;
    rule->offset_ms = keeper->offset_ms;
    dating->from_ms = oldest_ms + rule->offset_ms;
    dating->has_sent = FALSE;
    dating->doubt_from_ms = 0;
    for (guint i = 0; i < rule->n_used; i++) {
        overlaps |= rule->used[i].to_ms >= dating->from_ms;
        if (rule->used[i].from_ms <= used_ms + SG_SECOND_MS)
            used_ms = MAX(used_ms, rule->used[i].to_ms);
    }
    rule->steps += overlaps;
    if (used_ms > wall_ms && (used_ms - wall_ms <= SMALL_STEP_MS || in_doubt))
        return MIN(used_ms - wall_ms, SMALL_STEP_MS);
    if (had_sent && latest_key_ms > now->boot_ms + KEYS_AHEAD_MS)
        add_span(rule, now->boot_ms + former_ms, latest_key_ms + former_ms);
    return 0;
}

static const Rule *find_rule(const SgDating *dating, guint64 boot_id, guint64 position)
{
    for (guint i = 0; i < dating->earlier->len; i++) {
        const Rule *rule = &g_array_index(dating->earlier, Rule, i);

        if (rule->boot_id == boot_id && (!rule->sent || sg_ranges_has(rule->sent, position)))
            return rule;
    }
    return boot_id == dating->rule.boot_id && dating->rule.confirmed ? &dating->rule : NULL;
}

static gint64 poll_key(const Rule *rule, const SgSpoolRecord *record, gint64 shift_ms)
{
    gint64 interval_ms = MAX(record->reading.schema->interval_ms, 1);
    gint64 grid_ms = interval_ms <= ROUNDING_MAX_MS ? interval_ms : SG_SECOND_MS;
    gint64 key_ms = record->reading.time_ms;

    if (ABS(shift_ms) >= SG_SAME_CLOCK_MS)
        key_ms = sg_clock_align(key_ms + shift_ms, record->after_step ? 1 : grid_ms);
    for (guint i = 0; i < rule->n_used && rule->steps > 0; i++) {
        /* It stays short of the next tick. */
        if (key_ms >= rule->used[i].from_ms && key_ms <= rule->used[i].to_ms)
            return key_ms + (rule->steps - 1) % MAX(interval_ms - 1, 1) + 1;
    }
    return key_ms;
}

static gint64 format1_key(SgDating *dating, const char *device, guint64 position, gint64 key_ms)
{
    LastKey *last = g_hash_table_lookup(dating->format1_keys, device);

    if (!last)
        g_hash_table_insert(dating->format1_keys, g_strdup(device), last = g_new0(LastKey, 1));
    if (position == last->position)
        return last->key_ms;
    *last =
        (LastKey){ position, position > last->position ? MAX(key_ms, last->key_ms + 1) : key_ms };
    return last->key_ms;
}

gboolean sg_dating_date(SgDating *dating, SgSpoolRecord *record, guint64 position)
{
    SgReading *reading = &record->reading;

    if (!sg_record_is_undated(record))
        return TRUE;
    const Rule *rule = find_rule(dating, record->clock.boot_id, position);
    gint64 key_ms = reading->time_ms;

    if (rule && reading->kind == SG_READING_POLL)
        key_ms = poll_key(rule, record, rule->offset_ms - record->clock.offset_ms);
    else if (rule)
        key_ms += rule->offset_ms - record->clock.offset_ms;
    if (!(rule || record->clock.trusted) || !sg_clock_is_plausible(key_ms))
        return FALSE;
    if (reading->kind == SG_READING_ARRIVAL && record->after_step)
        key_ms = format1_key(dating, reading->schema->device, position, key_ms);
    if (rule == &dating->rule)
        dating->from_ms = MIN(dating->from_ms, key_ms);
    reading->time_ms = key_ms;
    record->clock = (SgClockStamp){ 0 };
    return TRUE;
}

gboolean sg_dating_is_used_time(const SgDating *dating, gint64 time_ms)
{
    const Rule *rule = &dating->rule;

    for (guint i = 0; i < rule->n_used && rule->steps > 0; i++) {
        gint64 second = time_ms / SG_SECOND_MS;

        if (second >= rule->used[i].from_ms / SG_SECOND_MS &&
            second <= (rule->used[i].to_ms + KEYS_AHEAD_MS) / SG_SECOND_MS)
            return TRUE;
    }
    return FALSE;
}

gboolean sg_dating_may_be_sent(const SgDating *dating, guint64 position)
{
    return position < SG_CHAIN_START || sg_ranges_has(dating->rule.sent, position) ||
           find_rule(dating, dating->rule.boot_id, position) != &dating->rule;
}

gboolean sg_dating_note_sent(SgDating *dating, guint64 position)
{
    gboolean first = !dating->has_sent;

    sg_ranges_add(dating->rule.sent, position, position + 1);
    dating->has_sent = TRUE;
    return first;
}

void sg_dating_forget(SgDating *dating)
{
    g_array_set_size(dating->rule.sent, 0);
    g_array_set_size(dating->earlier, 0);
}

static void save_rule(GString *body, const Rule *rule)
{
    sg_body_append_number(body, rule->boot_id);
    sg_body_append_signed(body, rule->offset_ms);
    sg_body_append_signed(body, rule->steps);
    sg_body_append_number(body, rule->n_used);
    for (guint i = 0; i < rule->n_used; i++) {
        sg_body_append_signed(body, rule->used[i].from_ms);
        sg_body_append_signed(body, rule->used[i].to_ms);
    }
}

void sg_dating_save(const SgDating *dating, GString *body, gint64 boot_ms, gboolean running)
{
    for (guint i = 0; i < dating->earlier->len; i++) {
        if (!g_array_index(dating->earlier, Rule, i).sent)
            save_rule(body, &g_array_index(dating->earlier, Rule, i));
    }
    sg_body_append_number(body, 0);
    Rule current = dating->rule;

    current.offset_ms = current.confirmed ? current.offset_ms : dating->keeper->offset_ms;
    save_rule(body, &current);
    sg_body_append_number(body, current.confirmed ? dating->keeper->source : SG_TIME_UNCONFIRMED);
    sg_body_append_signed(body, dating->from_ms);
    sg_body_append_signed(body, boot_ms);
    sg_body_append_number(body, dating->has_sent);
    sg_body_append_number(body, running);
}

static Rule take_rule(SgBody *body, guint64 boot_id)
{
    Rule rule = { boot_id, TRUE };

    rule.offset_ms = sg_body_take_time(body);
    rule.steps = sg_body_take_time(body);
    for (guint64 n = sg_body_take_number(body); n > 0 && !body->bad; n--) {
        gint64 from_ms = sg_body_take_time(body);

        add_span(&rule, from_ms, sg_body_take_time(body));
    }
    return rule;
}

gint64 sg_dating_restore(SgDating *dating, SgBody *body)
{
    Rule *rule = &dating->rule;

    for (guint64 boot_id; (boot_id = sg_body_take_number(body)) != 0;) {
        Rule earlier = take_rule(body, boot_id);

        if (!body->bad && boot_id != rule->boot_id)
            keep_earlier(dating, &earlier);
    }
    Rule saved = take_rule(body, sg_body_take_number(body));
    guint64 source = sg_body_take_number(body);
    gint64 from_ms = sg_body_take_time(body);
    gint64 to_ms = sg_body_take_time(body) + saved.offset_ms;
    gboolean has_sent = sg_body_take_number(body) != 0;
    gboolean crashed = sg_body_take_number(body) != 0, same_boot = saved.boot_id == rule->boot_id;

    saved.confirmed = source != SG_TIME_UNCONFIRMED;
    if (body->bad || source > SG_TIME_WAIT_ENDED)
        return 0;
    if (!same_boot && saved.confirmed)
        keep_earlier(dating, &saved);
    /* The disk could be read only after this run had begun to date rows. */
    if (rule->confirmed) {
        if (same_boot && has_sent) {
            sg_ranges_add(saved.sent = sg_ranges_new(), 0, SG_CHAIN_START);
            keep_earlier(dating, &saved);
        }
        return 0;
    }
    memcpy(rule->used, saved.used, sizeof rule->used);
    rule->n_used = saved.n_used;
    rule->steps = saved.steps;
    if (same_boot) {
        sg_timekeeper_restore(dating->keeper, source, saved.offset_ms);
        rule->offset_ms = saved.offset_ms;
        rule->confirmed = saved.confirmed;
        dating->has_sent = has_sent;
        /* Unless sg_dating_restore_sent() knows better, any row on disk may have been sent. */
        sg_ranges_add(rule->sent, 0, has_sent ? SG_CHAIN_START : 0);
        dating->from_ms = from_ms;
        dating->stamp = (SgClockStamp){ rule->boot_id, saved.offset_ms };
        dating->stepped_ms = to_ms - saved.offset_ms;
    } else if (saved.confirmed) {
        add_span(rule, from_ms, to_ms);
        dating->doubt_from_ms = crashed ? to_ms : 0;
    }
    return to_ms + (crashed ? CRASH_LAG_MS + (same_boot ? 0 : WRITEBACK_MS) : 0);
}

/* The length and the start of each range that holds an unsettled row, ended by 0. */
static void save_ranges(GString *body, const SgRanges *sent, const SgChain *readings)
{
    for (guint i = 0; i < sent->len; i++) {
        const SgRange *range = &g_array_index(sent, SgRange, i);
        guint64 from = sg_chain_unsettled(readings, range->from);

        if (from < range->to) {
            sg_body_append_number(body, range->to - from);
            sg_body_append_number(body, from - readings->origin);
        }
    }
    sg_body_append_number(body, 0);
}

void sg_dating_save_sent(const SgDating *dating, GString *body, const SgChain *readings,
                         gboolean complete)
{
    sg_body_append_number(body, complete ? dating->rule.boot_id : 0);
    if (complete)
        save_ranges(body, dating->rule.sent, readings);
    for (guint i = 0; i < dating->earlier->len; i++) {
        const Rule *rule = &g_array_index(dating->earlier, Rule, i);

        if (rule->sent) {
            save_rule(body, rule);
            save_ranges(body, rule->sent, readings);
        }
    }
    sg_body_append_number(body, 0);
}

static SgRanges *take_ranges(SgBody *body, guint64 origin)
{
    SgRanges *ranges = sg_ranges_new();

    for (guint64 length; (length = sg_body_take_number(body)) != 0;) {
        guint64 number = sg_body_take_number(body), end = SG_CHAIN_START - origin;

        if (number < end)
            sg_ranges_add(ranges, origin + number, origin + number + MIN(length, end - number));
    }
    return ranges;
}

void sg_dating_restore_sent(SgDating *dating, SgBody *body, guint64 origin)
{
    guint64 boot_id = sg_body_take_number(body);
    SgRanges *sent = boot_id ? take_ranges(body, origin) : NULL;

    if (sent && !body->bad && boot_id == dating->rule.boot_id) {
        sg_ranges_remove(dating->rule.sent, 0, SG_CHAIN_START);
        for (guint i = 0; i < sent->len; i++)
            sg_ranges_add(dating->rule.sent, g_array_index(sent, SgRange, i).from,
                          g_array_index(sent, SgRange, i).to);
    }
    g_clear_pointer(&sent, sg_ranges_free);
    /* They go in front, as each is older than the last rule of its boot. */
    for (guint at = 0; at < RULES_MAX && (boot_id = sg_body_take_number(body)) != 0;) {
        Rule rule = take_rule(body, boot_id);

        rule.sent = take_ranges(body, origin);
        if (body->bad || rule.sent->len == 0)
            rule_clear(&rule);
        else
            g_array_insert_val(dating->earlier, at++, rule);
    }
}

void sg_dating_assume_used(SgDating *dating, gint64 from_ms, gint64 to_ms, gint64 steps)
{
    if (dating->rule.confirmed || to_ms == 0)
        return;
    add_span(&dating->rule, from_ms, to_ms);
    dating->rule.steps = MAX(dating->rule.steps, steps);
}

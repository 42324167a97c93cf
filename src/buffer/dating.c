#include "buffer/dating.h"

#include "core/clock.h"
#include "core/salt.h"

/* A step of more than this starts a span of its own. */
#define FAR_MS (2 * SG_HOUR_MS)
/* Two clocks are never read at quite the same instant. */
#define JITTER_MS 5
/* A time that is this near to the true one came from a clock that was right. */
#define AGREEMENT_MS 100

typedef struct {
    guint floor;
    guint era;
    gint64 arrival_key_ms;
    gint64 own_time_ms;
    /* Of its last poll. */
    gint64 tick_ms, boot_ms, poll_key_ms, steps;
    gboolean late;
} Device;

struct SgDating {
    SgDatingState state;
    GHashTable *devices; /* by id */
    guint era;           /* counts the changes of span */
    gint64 era_floors_ms[SG_DATING_FLOORS];
    gint64 own_time_ms;
};

gboolean sg_now_is_set(const SgNow *now, gint64 clock_wait_ms)
{
    return now->wall_ms >= SG_CLOCK_SET_MS && now->wall_ms <= SG_CLOCK_MAX_MS &&
           (now->vouched || now->boot_ms >= clock_wait_ms);
}

SgDating *sg_dating_new(void)
{
    SgDating *dating = g_new0(SgDating, 1);

    dating->devices = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    return dating;
}

void sg_dating_free(SgDating *dating)
{
    if (!dating)
        return;
    g_hash_table_unref(dating->devices);
    g_free(dating);
}

const SgDatingState *sg_dating_state(const SgDating *dating)
{
    return &dating->state;
}

static gint64 *high_water(SgDating *dating)
{
    return &dating->state.spans[dating->state.current].to_ms;
}

static void begin_era(SgDating *dating)
{
    memcpy(dating->era_floors_ms, dating->state.floors_ms, sizeof dating->era_floors_ms);
    dating->era++;
}

/* Any key up to @used_ms may have been given out, and none just after. */
static void assume_used(SgDating *dating, gint64 used_ms)
{
    dating->state.last_tick_ms = dating->state.shadow_ms = used_ms;
    for (guint i = 0; i < SG_DATING_FLOORS; i++)
        dating->state.floors_ms[i] = used_ms;
    begin_era(dating);
}

static gboolean is_sound(const SgDatingState *state)
{
    const gint64 *words = (const gint64 *)state;

    for (gsize i = 0; i < sizeof *state / sizeof *words; i++) {
        if (words[i] < 0 || words[i] > 2 * SG_CLOCK_MAX_MS)
            return FALSE;
    }
    return state->n_spans <= SG_DATING_SPANS && state->current < state->n_spans;
}

void sg_dating_restore(SgDating *dating, const SgDatingState *state, gint64 doubt_ms)
{
    if (dating->state.n_spans > 0 || !is_sound(state))
        return;
    dating->state = *state;
    begin_era(dating);
    if (doubt_ms > 0) {
        *high_water(dating) += doubt_ms;
        assume_used(dating, *high_water(dating));
    }
}

static void join_with_next(SgDatingState *state, gint64 i)
{
    state->spans[i].to_ms = MAX(state->spans[i].to_ms, state->spans[i + 1].to_ms);
    state->n_spans--;
    memmove(&state->spans[i + 1], &state->spans[i + 2],
            (state->n_spans - i - 1) * sizeof state->spans[0]);
}

static void start_span(SgDatingState *state, gint64 i, gint64 time_ms)
{
    memmove(&state->spans[i + 1], &state->spans[i], (state->n_spans - i) * sizeof state->spans[0]);
    state->n_spans++;
    state->spans[i].from_ms = state->spans[i].to_ms = time_ms;
    state->current = i;
}

/* Makes the span of @time_ms the current one. */
static void enter_span(SgDating *dating, gint64 time_ms)
{
    SgDatingState *state = &dating->state;
    gint64 i = 0;

    while (i < state->n_spans && time_ms > state->spans[i].to_ms + FAR_MS)
        i++;
    if (i == state->n_spans ||
        time_ms < MIN(state->spans[i].from_ms, state->spans[i].to_ms - FAR_MS)) {
        if (state->n_spans == SG_DATING_SPANS) {
            /* The oldest two become one, unless the time lies between them. */
            join_with_next(state, i == 1 ? 1 : 0);
            i -= i > 1;
        }
        start_span(state, i, time_ms);
        assume_used(dating, 0);
    } else if (i != state->current) {
        state->current = i;
        assume_used(dating, state->spans[i].to_ms);
    }
    state->spans[i].from_ms = MIN(state->spans[i].from_ms, time_ms);
    state->spans[i].to_ms = MAX(state->spans[i].to_ms, time_ms);
    while (i + 1 < state->n_spans && state->spans[i].to_ms >= state->spans[i + 1].from_ms) {
        join_with_next(state, i);
        assume_used(dating, state->spans[i].to_ms);
    }
}

static Device *find_device(SgDating *dating, const char *id)
{
    Device *device = g_hash_table_lookup(dating->devices, id);

    if (!device) {
        device = g_new0(Device, 1);
        device->floor = (guint32)sg_salt_hash(id) % SG_DATING_FLOORS;
        g_hash_table_insert(dating->devices, g_strdup(id), device);
    }
    if (device->era != dating->era) {
        device->era = dating->era;
        device->arrival_key_ms = dating->era_floors_ms[device->floor];
        device->tick_ms = 0;
    }
    return device;
}

static void note_use(SgDating *dating, gint64 time_ms, gint64 now_ms)
{
    /* A time from before a far step back belongs to the span that was left. */
    if (time_ms <= MAX(now_ms, *high_water(dating)) + FAR_MS)
        *high_water(dating) = MAX(*high_water(dating), time_ms);
}

static gint64 date_arrival(SgDating *dating, Device *device, gint64 time_ms, gint64 now_ms)
{
    gint64 *floor_ms = &dating->state.floors_ms[device->floor];

    /* It arrived just before a far step back, and must not drag the next ones after it. */
    if (time_ms > now_ms + FAR_MS)
        time_ms = now_ms;
    device->arrival_key_ms = MAX(time_ms, device->arrival_key_ms + 1);
    *floor_ms = MAX(*floor_ms, device->arrival_key_ms);
    note_use(dating, device->arrival_key_ms, now_ms);
    return device->arrival_key_ms;
}

static void step_back(SgDating *dating)
{
    dating->state.steps++;
    dating->state.shadow_ms = *high_water(dating);
    dating->state.last_tick_ms = 0;
}

/* Stays short of the next tick. */
static gint64 step_offset(gint64 steps, gint64 interval_ms)
{
    return steps > 0 && interval_ms > 1 ? (steps - 1) % (interval_ms - 1) + 1 : steps;
}

static gint64 key_tick(SgDating *dating, Device *device, const SgReading *reading, gint64 tick_ms,
                       gint64 steps)
{
    gboolean shadowed = tick_ms <= dating->state.shadow_ms;

    device->tick_ms = tick_ms;
    device->boot_ms = reading->boot_ms;
    device->steps = steps;
    device->poll_key_ms =
        tick_ms + (shadowed ? step_offset(steps, reading->schema->interval_ms) : 0);
    return device->poll_key_ms;
}

static gint64 date_poll(SgDating *dating, Device *device, const SgReading *reading,
                        const SgNow *now)
{
    SgDatingState *state = &dating->state;
    gint64 tick_ms = reading->time_ms;
    gboolean again = tick_ms <= device->tick_ms && device->steps == state->steps;

    if (again && device->late && tick_ms == device->tick_ms)
        return ++device->poll_key_ms;
    /* The same tick, polled at the same time, is no step: a link was set up anew. */
    if (now->wall_ms < state->last_tick_ms ||
        (again && (tick_ms < device->tick_ms ||
                   reading->boot_ms - device->boot_ms > reading->schema->interval_ms / 2)))
        step_back(dating);
    device->late = FALSE;
    note_use(dating, tick_ms, now->wall_ms);
    state->last_tick_ms = MAX(state->last_tick_ms, MIN(tick_ms, now->wall_ms));
    if (tick_ms <= now->wall_ms + MAX(0, reading->boot_ms - now->boot_ms) + AGREEMENT_MS)
        return key_tick(dating, device, reading, tick_ms, state->steps);

    /* A tick in the future was polled before the step, and will come again. */
    gint64 key_ms = key_tick(dating, device, reading, tick_ms, MAX(0, state->steps - 1));

    state->shadow_ms = *high_water(dating);
    return key_ms;
}

gint64 sg_dating_date(SgDating *dating, const SgReading *reading, const SgNow *now)
{
    enter_span(dating, now->wall_ms);
    Device *device = find_device(dating, reading->schema->device);

    if (reading->kind == SG_READING_POLL)
        return date_poll(dating, device, reading, now);
    return date_arrival(dating, device, reading->time_ms, now->wall_ms);
}

static gint64 date_late_poll(SgDating *dating, Device *device, const SgReading *reading,
                             gint64 true_ms)
{
    gint64 interval_ms = MAX(reading->schema->interval_ms, 1);
    gint64 tick_ms = sg_clock_align(true_ms, interval_ms);

    if (device->late && tick_ms <= device->tick_ms) {
        if (device->tick_ms + interval_ms > true_ms + JITTER_MS)
            return ++device->poll_key_ms;
        tick_ms = device->tick_ms + interval_ms;
    }
    if (tick_ms <= dating->state.last_tick_ms)
        step_back(dating);
    device->late = TRUE;
    note_use(dating, tick_ms, true_ms);
    return key_tick(dating, device, reading, tick_ms, dating->state.steps);
}

gint64 sg_dating_date_late(SgDating *dating, const SgReading *reading, const SgNow *now)
{
    if (reading->boot_ms < 0 || reading->boot_ms > now->boot_ms + FAR_MS)
        return 0;
    gint64 true_ms = reading->boot_ms + now->wall_ms - now->boot_ms;

    if (reading->time_ms > true_ms - AGREEMENT_MS && reading->time_ms < true_ms + AGREEMENT_MS)
        true_ms = reading->time_ms;
    if (true_ms < SG_CLOCK_SET_MS)
        return 0;
    enter_span(dating, true_ms);
    Device *device = find_device(dating, reading->schema->device);

    if (reading->kind == SG_READING_POLL)
        return date_late_poll(dating, device, reading, true_ms);
    return date_arrival(dating, device, true_ms, true_ms);
}

gboolean sg_dating_is_repeat(SgDating *dating, const SgReading *reading)
{
    Device *device = find_device(dating, reading->schema->device);
    gboolean repeat = reading->time_ms <= MAX(device->own_time_ms, dating->own_time_ms);

    device->own_time_ms = MAX(device->own_time_ms, reading->time_ms);
    return repeat;
}

void sg_dating_expect_repeats(SgDating *dating, gint64 time_ms)
{
    dating->own_time_ms = MAX(dating->own_time_ms, time_ms);
}

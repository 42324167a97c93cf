#include "buffer/dating.h"

#include "core/clock.h"
#include "core/salt.h"

/* A step of more than this starts a span of its own. */
#define FAR_MS (2 * SG_HOUR_MS)
/* How far a key may lie from the clock that it was given by. */
#define SPREAD_MS (10 * SG_SECOND_MS)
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
    gint64 tick_ms, steps;
    gboolean late;
} Device;

struct SgDating {
    SgDatingState state;
    GHashTable *devices; /* by id */
    guint era;           /* counts the changes of span */
    gint64 era_floors_ms[SG_DATING_FLOORS];
    gint64 live_tick_ms; /* last_tick_ms, but for the ticks that were dated late since */
    gint64 own_time_ms;
};

gboolean sg_now_is_set(const SgNow *now, gint64 clock_wait_ms)
{
    return now->wall_ms >= SG_CLOCK_SET_MS && now->wall_ms <= SG_CLOCK_MAX_MS &&
           (now->vouched || now->boot_ms >= clock_wait_ms);
}

static gint64 true_time(const SgReading *reading, const SgNow *now)
{
    return reading->boot_ms + now->wall_ms - now->boot_ms;
}

static gboolean is_near(gint64 time_ms, gint64 to_ms)
{
    return time_ms > to_ms - AGREEMENT_MS && time_ms < to_ms + AGREEMENT_MS;
}

gboolean sg_now_agrees(const SgNow *now, const SgReading *reading)
{
    return is_near(reading->time_ms, true_time(reading, now));
}

gboolean sg_now_has_stepped(const SgNow *now, const SgNow *before)
{
    return !is_near(now->wall_ms - now->boot_ms, before->wall_ms - before->boot_ms);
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
    dating->live_tick_ms = dating->state.last_tick_ms;
    dating->era++;
}

static void step_back(SgDating *dating)
{
    dating->state.steps++;
    dating->state.shadow_ms = *high_water(dating);
    dating->state.last_tick_ms = dating->live_tick_ms = 0;
}

/* Any key up to @used_ms may have been given out, and none just after. */
static void assume_used(SgDating *dating, gint64 used_ms)
{
    dating->state.steps += used_ms > 0;
    dating->state.shadow_ms = used_ms;
    dating->state.last_tick_ms = 0;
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
    while (i + 1 < state->n_spans &&
           state->spans[i].to_ms + SPREAD_MS >= state->spans[i + 1].from_ms) {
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

static gint64 date_arrival(SgDating *dating, Device *device, gint64 time_ms)
{
    gint64 *floor_ms = &dating->state.floors_ms[device->floor];

    device->arrival_key_ms = MAX(time_ms, device->arrival_key_ms + 1);
    *floor_ms = MAX(*floor_ms, device->arrival_key_ms);
    *high_water(dating) = MAX(*high_water(dating), device->arrival_key_ms);
    return device->arrival_key_ms;
}

/* Stays short of the next tick. */
static gint64 step_offset(gint64 steps, gint64 interval_ms)
{
    return steps > 0 && interval_ms > 1 ? (steps - 1) % (interval_ms - 1) + 1 : steps;
}

static gint64 key_tick(SgDating *dating, Device *device, const SgReading *reading, gint64 tick_ms)
{
    SgDatingState *state = &dating->state;

    device->tick_ms = tick_ms;
    device->steps = state->steps;
    *high_water(dating) = MAX(*high_water(dating), tick_ms);
    if (tick_ms > state->last_tick_ms) {
        state->last_tick_ms = tick_ms;
        state->last_tick_boot_ms = MAX(reading->boot_ms, 0);
    }
    if (tick_ms > state->shadow_ms)
        return tick_ms;
    return tick_ms + step_offset(state->steps, reading->schema->interval_ms);
}

/* Ticks of different links come in any order, and a link that was set up anew may poll its last
 * tick again. So it takes the clock itself, or a device's own ticks, to show a step. */
static gboolean shows_step(const SgDatingState *state, const Device *device,
                           const SgReading *reading, gint64 wall_ms)
{
    gint64 tick_ms = reading->time_ms;

    if (device->steps == state->steps &&
        (tick_ms < device->tick_ms || (tick_ms == device->tick_ms && device->late)))
        return TRUE;
    if (tick_ms == state->last_tick_ms)
        return reading->boot_ms > state->last_tick_boot_ms + JITTER_MS ||
               !is_near(reading->boot_ms, state->last_tick_boot_ms);
    return tick_ms < state->last_tick_ms && wall_ms + JITTER_MS < state->last_tick_ms;
}

gint64 sg_dating_date(SgDating *dating, const SgReading *reading, const SgNow *now)
{
    /* A reading may be younger than @now. */
    gint64 wall_ms = MAX(now->wall_ms, true_time(reading, now));

    enter_span(dating, now->wall_ms);
    Device *device = find_device(dating, reading->schema->device);

    if (reading->kind != SG_READING_POLL)
        return date_arrival(dating, device, reading->time_ms);
    if (shows_step(&dating->state, device, reading, wall_ms))
        step_back(dating);
    gint64 key_ms = key_tick(dating, device, reading, reading->time_ms);

    device->late = FALSE;
    dating->live_tick_ms = dating->state.last_tick_ms;
    return key_ms;
}

static gint64 date_late_poll(SgDating *dating, Device *device, const SgReading *reading,
                             gint64 true_ms)
{
    gint64 interval_ms = MAX(reading->schema->interval_ms, 1);
    gint64 tick_ms = sg_clock_align(true_ms, interval_ms);

    if (tick_ms == device->tick_ms && tick_ms + interval_ms <= true_ms + JITTER_MS)
        tick_ms += interval_ms;
    if (tick_ms <= dating->live_tick_ms ||
        (tick_ms <= device->tick_ms && device->steps == dating->state.steps))
        step_back(dating);
    device->late = TRUE;
    return key_tick(dating, device, reading, tick_ms);
}

gint64 sg_dating_date_late(SgDating *dating, const SgReading *reading, const SgNow *now)
{
    if (reading->boot_ms < 0 || reading->boot_ms > now->boot_ms + FAR_MS)
        return 0;
    gint64 true_ms = sg_now_agrees(now, reading) ? reading->time_ms : true_time(reading, now);

    if (true_ms < SG_CLOCK_SET_MS)
        return 0;
    enter_span(dating, true_ms);
    Device *device = find_device(dating, reading->schema->device);

    if (reading->kind == SG_READING_POLL)
        return date_late_poll(dating, device, reading, true_ms);
    return date_arrival(dating, device, true_ms);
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

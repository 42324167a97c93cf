/* dating.h: the rules that give each reading a time under which no other is stored. The clocks are
 * arguments. One thread at a time. */
#pragma once

#include "core/reading.h"

/* 2026 and 2286: a wall clock outside these is not set. */
#define SG_CLOCK_SET_MS G_GINT64_CONSTANT(1767225600000)
#define SG_CLOCK_MAX_MS G_GINT64_CONSTANT(9999000000000)

typedef struct {
    gint64 wall_ms, boot_ms;
    guint64 boot_id;  /* never 0 */
    gboolean vouched; /* the machine has a real-time clock, or the kernel calls it synchronised */
} SgNow;

gboolean sg_now_is_set(const SgNow *now, gint64 clock_wait_ms);

gboolean sg_now_has_stepped(const SgNow *now, const SgNow *before);

/* Whether the wall clock has not stepped since it gave @reading its time. */
gboolean sg_now_agrees(const SgNow *now, const SgReading *reading);

#define SG_DATING_SPANS 4
#define SG_DATING_FLOORS 32

/* What must outlast the process. It starts as zeros. */
typedef struct {
    /* The stretches of time in which keys were given out, in order. The end of the current one is
     * the high-water time, so a clock that comes back from a far future leaves that behind. */
    struct {
        gint64 from_ms, to_ms;
    } spans[SG_DATING_SPANS];
    gint64 n_spans, current;
    gint64 steps;        /* backward, so far */
    gint64 shadow_ms;    /* the high-water time at the latest of them */
    gint64 last_tick_ms; /* the latest since then */
    gint64 last_tick_boot_ms;
    /* The last key of a message without a time, over the devices whose ids share a hash. */
    gint64 floors_ms[SG_DATING_FLOORS];
} SgDatingState;

typedef struct SgDating SgDating;

SgDating *sg_dating_new(void);
void sg_dating_free(SgDating *dating);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SgDating, sg_dating_free)

const SgDatingState *sg_dating_state(const SgDating *dating);

/* Goes on from @state, which may lag by @doubt_ms, unless something was dated already. */
void sg_dating_restore(SgDating *dating, const SgDatingState *state, gint64 doubt_ms);

/* The time to store a poll or an arrival under. The clock must be set. */
gint64 sg_dating_date(SgDating *dating, const SgReading *reading, const SgNow *now);

/* Likewise for one that was taken in this boot before the clock was set or stepped; 0 if it has no
 * true time. They must come in order, and before those taken since. */
gint64 sg_dating_date_late(SgDating *dating, const SgReading *reading, const SgNow *now);

/* Whether an earlier message may have the key of this one, which has a time of its own. */
gboolean sg_dating_is_repeat(SgDating *dating, const SgReading *reading);

/* Messages of unknown devices, with own times up to @time_ms, are still to be stored. */
void sg_dating_expect_repeats(SgDating *dating, gint64 time_ms);

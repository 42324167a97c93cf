/* own_time.h: the time that a device puts into its message, and whether to believe it. */
#pragma once

#include "config/config.h"
#include "mqtt/message.h"

/* Reads @text by the time_format of @profile. Without one, reads ISO 8601, or a count since 1970 in
 * the unit that its size shows. Returns NULL, or why it is no time, as words to follow it. */
const char *sg_own_time_parse(SgText text, const SgProfile *profile, gint64 arrival_ms,
                              gint64 *time_ms);

/* Returns NULL, or why @time_ms cannot be true, as words to follow it. */
const char *sg_own_time_check(gint64 time_ms, gint64 arrival_ms, gboolean clock_is_set);

/* What one device's messages show of its clock. It starts as zeros. */
typedef struct {
    /* The latest run of rising times that were all over a day old. */
    gint64 old_first_ms, old_last_ms;
    guint old_count, old_first_hash;
    gboolean restarted; /* so that the times of this run are false */
    gboolean was_right; /* some message had the time of its arrival */

    /* The latest run of messages whose times were off by the same amount. */
    gint64 offset_ms, offset_since_ms;
    guint offset_count;
} SgDeviceClock;

/* Takes note of a message whose one time is @time_ms. Returns whether the device's clock has
 * started again from a default date. */
gboolean sg_device_clock_note(SgDeviceClock *clock, gint64 time_ms, const SgMessage *message);

/* Whether the clock has restarted, or is steadily off. */
gboolean sg_device_clock_is_wrong(const SgDeviceClock *clock);

/* The fault of a wrong clock, and its cure. */
char *sg_device_clock_explain(const SgDeviceClock *clock);

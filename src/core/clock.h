/* clock.h: the system's clocks. Logic takes times as arguments, so that tests can run days. */
#pragma once

#include <glib.h>

#define SG_SECOND_MS G_GINT64_CONSTANT(1000)
#define SG_MINUTE_MS (60 * SG_SECOND_MS)
#define SG_HOUR_MS (60 * SG_MINUTE_MS)
#define SG_DAY_MS (24 * SG_HOUR_MS)

/* Milliseconds since 1970, by the machine's clock. It may be unset, and may step either way. */
gint64 sg_clock_machine_ms(void);

/* The same, unless the gateway has found the machine's clock wrong and corrected it. */
gint64 sg_clock_wall_ms(void);
gint64 sg_clock_wall_us(void);

/* From now on the wall time is the time since boot plus @offset_ms; 0 ends the correction. */
void sg_clock_correct(gint64 offset_ms);

/* Whether a clock that shows @time_ms can be right: from 2026 to 2286. */
gboolean sg_clock_is_plausible(gint64 time_ms);

/* Milliseconds since boot. It never steps; every deadline is on this clock. */
gint64 sg_clock_boot_ms(void);
gint64 sg_clock_boot_us(void);

/* The latest multiple of @step_ms that is not after @time_ms. */
gint64 sg_clock_align(gint64 time_ms, gint64 step_ms);

/* The time left until @deadline_ms, as a timeout for poll(). */
int sg_clock_timeout_ms(gint64 deadline_ms);

/* Whether the kernel says that NTP, or the like, has set the wall clock. */
gboolean sg_clock_is_synchronised(void);

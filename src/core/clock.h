/* clock.h: the system's clocks. Logic takes times as arguments, so that tests can run days. */
#pragma once

#include <glib.h>

#define SG_SECOND_MS G_GINT64_CONSTANT(1000)
#define SG_MINUTE_MS (60 * SG_SECOND_MS)
#define SG_HOUR_MS (60 * SG_MINUTE_MS)
#define SG_DAY_MS (24 * SG_HOUR_MS)

/* Milliseconds since 1970. It may be unset, and may step either way. */
gint64 sg_clock_wall_ms(void);

/* Milliseconds since boot. It never steps; every deadline is on this clock. */
gint64 sg_clock_boot_ms(void);
gint64 sg_clock_boot_us(void);

/* The latest multiple of @step_ms that is not after @time_ms. */
gint64 sg_clock_align(gint64 time_ms, gint64 step_ms);

/* The time left until @deadline_ms, as a timeout for poll(). */
int sg_clock_timeout_ms(gint64 deadline_ms);

/* Whether the kernel says that NTP, or the like, has set the wall clock. */
gboolean sg_clock_is_synchronised(void);

/* systemd.h: the protocol of sd_notify(3). It is one datagram, for which libsystemd and the six
 * libraries that it loads would keep a megabyte resident. */
#pragma once

#include <glib.h>

/* Sends @state, such as "READY=1", if a service manager listens. */
void sg_systemd_notify(const char *state);

/* The unit's WatchdogSec, or 0. */
guint64 sg_systemd_watchdog_us(void);

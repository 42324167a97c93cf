/* backoff.h: pauses between retries that double up to a cap. One thread per instance. */
#pragma once

#include <glib.h>

typedef struct {
    gint64 first_ms;
    gint64 cap_ms;
    gint64 step_ms; /* 0 until the first failure */
} SgBackoff;

/* The next pause: at random between half the step and all of it, so gateways drift apart. */
gint64 sg_backoff_next_ms(SgBackoff *backoff);
void sg_backoff_reset(SgBackoff *backoff);

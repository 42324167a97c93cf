#include "core/backoff.h"

gint64 sg_backoff_next_ms(SgBackoff *backoff)
{
    gint64 step_ms = backoff->step_ms ? backoff->step_ms * 2 : backoff->first_ms;

    backoff->step_ms = MIN(step_ms, backoff->cap_ms);
    return (gint64)((double)backoff->step_ms * g_random_double_range(0.5, 1));
}

void sg_backoff_reset(SgBackoff *backoff)
{
    backoff->step_ms = 0;
}

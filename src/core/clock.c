#include "core/clock.h"

#include <stdatomic.h>
#include <sys/timex.h>
#include <time.h>

#define PLAUSIBLE_FROM_MS G_GINT64_CONSTANT(1767225600000)
#define PLAUSIBLE_TO_MS G_GINT64_CONSTANT(9999000000000)

static _Atomic gint64 corrected_offset_ms;

static gint64 read_us(clockid_t clock)
{
    struct timespec now;

    clock_gettime(clock, &now);
    return (gint64)now.tv_sec * G_USEC_PER_SEC + now.tv_nsec / 1000;
}

gint64 sg_clock_machine_ms(void)
{
    return read_us(CLOCK_REALTIME) / 1000;
}

gint64 sg_clock_wall_us(void)
{
    gint64 offset_ms = atomic_load_explicit(&corrected_offset_ms, memory_order_relaxed);

    return offset_ms ? sg_clock_boot_us() + offset_ms * 1000 : read_us(CLOCK_REALTIME);
}

gint64 sg_clock_wall_ms(void)
{
    return sg_clock_wall_us() / 1000;
}

void sg_clock_correct(gint64 offset_ms)
{
    atomic_store_explicit(&corrected_offset_ms, offset_ms, memory_order_relaxed);
}

gboolean sg_clock_is_plausible(gint64 time_ms)
{
    return time_ms >= PLAUSIBLE_FROM_MS && time_ms <= PLAUSIBLE_TO_MS;
}

gint64 sg_clock_boot_ms(void)
{
    return read_us(CLOCK_BOOTTIME) / 1000;
}

gint64 sg_clock_boot_us(void)
{
    return read_us(CLOCK_BOOTTIME);
}

gboolean sg_clock_is_synchronised(void)
{
    struct timex query = { 0 };
    int state = adjtimex(&query);

    return state >= 0 && state != TIME_ERROR;
}

gint64 sg_clock_align(gint64 time_ms, gint64 step_ms)
{
    gint64 rest = time_ms % step_ms;

    return time_ms - (rest < 0 ? rest + step_ms : rest);
}

int sg_clock_timeout_ms(gint64 deadline_ms)
{
    gint64 left_ms = deadline_ms - sg_clock_boot_ms();

    return (int)CLAMP(left_ms, 0, G_MAXINT);
}

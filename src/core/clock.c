#include "core/clock.h"

#include <sys/timex.h>
#include <time.h>

static gint64 read_us(clockid_t clock)
{
    struct timespec now;

    clock_gettime(clock, &now);
    return (gint64)now.tv_sec * G_USEC_PER_SEC + now.tv_nsec / 1000;
}

gint64 sg_clock_wall_ms(void)
{
    return read_us(CLOCK_REALTIME) / 1000;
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

    /* The systemd unit forbids the call; saltgate-clock.service makes it in our place. */
    if (state < 0)
        return g_file_test("/run/saltgate-clock/synchronised", G_FILE_TEST_EXISTS);
    return state != TIME_ERROR;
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

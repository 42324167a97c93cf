#include "signals.h"

#include <math.h>
#include <string.h>
#include <zlib.h>

#define COUNTERS_START_SECOND 1767225600 /* 2026 */

static const struct {
    const char *unit;
    gint32 low_tenths, high_tenths;
    gboolean counter;
} ranges[] = {
    { "°C", 180, 260 },     { "%", 350, 600 },    { "V", 2250, 2350 },
    { "A", 20, 120 },       { "Hz", 500, 500 },   { "W", 5000, 25000 },
    { "hPa", 9900, 10300 }, { "Wh", 0, 0, TRUE }, { "kWh", 0, 0, TRUE },
};

SimSignal sim_signal_new(const char *device, const SgPoint *point)
{
    g_autofree char *name = g_strconcat(device, "/", point->name, NULL);
    SimSignal signal = { crc32_z(0, (const Bytef *)name, strlen(name)), 10, 1000 };

    for (guint i = 0; i < G_N_ELEMENTS(ranges); i++) {
        if (g_strcmp0(point->unit, ranges[i].unit) == 0)
            return (SimSignal){ signal.seed, ranges[i].low_tenths, ranges[i].high_tenths,
                                ranges[i].counter };
    }
    return signal;
}

gint64 sim_signal_tenths(const SimSignal *signal, gint64 time_ms)
{
    gint64 second = time_ms / 1000;
    gint64 half_period = 600 + signal->seed % 600;
    gint64 phase = (second + signal->seed) % (2 * half_period);

    if (signal->counter)
        return (second - COUNTERS_START_SECOND) / 60 + signal->seed % 1000;
    /* A slow triangle, and a ripple that tells each second from its neighbours. */
    return signal->low_tenths +
           (signal->high_tenths - signal->low_tenths) * ABS(phase - half_period) / half_period +
           phase % 3 - 1;
}

gboolean sim_signal_bit(const SimSignal *signal, gint64 time_ms)
{
    return (time_ms / 1000 + signal->seed) / 60 % 2 == 1;
}

static double to_double(const SgDecimal *decimal)
{
    return (decimal->negative ? -1.0 : 1.0) * (double)decimal->digits * pow(10, decimal->exponent);
}

double sim_signal_raw(const SimSignal *signal, const SgPoint *point, gint64 time_ms)
{
    return ((double)sim_signal_tenths(signal, time_ms) / 10 - to_double(&point->scaling.offset)) /
           to_double(&point->scaling.scale);
}

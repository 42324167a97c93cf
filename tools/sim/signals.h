/* signals.h: what a simulated point reads. It depends only on the device id, the point and the
 * second, so anyone can compute it: docs/simulator.md has the formula. */
#pragma once

#include "config/point.h"

typedef struct {
    guint32 seed;
    gint32 low_tenths, high_tenths;
    gboolean counter;
} SimSignal;

SimSignal sim_signal_new(const char *device, const SgPoint *point);

/* In tenths of the point's unit. */
gint64 sim_signal_tenths(const SimSignal *signal, gint64 time_ms);

/* On and off by turns, a minute each. */
gboolean sim_signal_bit(const SimSignal *signal, gint64 time_ms);

/* What a device serves so that the point's scale and offset give the signal. */
double sim_signal_raw(const SimSignal *signal, const SgPoint *point, gint64 time_ms);

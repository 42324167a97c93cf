/* windows.h: adds up each device's seconds in each state, by window. One thread at a time. */
#pragma once

#include "source/device.h"

typedef struct SgWindows SgWindows;

/* State rows go to @sink, which is borrowed. */
SgWindows *sg_windows_new(gint64 interval_ms, const SgSink *sink);
void sg_windows_free(SgWindows *windows);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SgWindows, sg_windows_free)

/* Notes time that @device, a stored id, spent up to boot time @end_ms. It waits for
 * sg_windows_emit(), so it can be taken while the wall clock is unset. */
void sg_windows_note(SgWindows *windows, const char *device, const char *permission, gint64 end_ms,
                     const gint64 spent_ms[SG_DEVICE_WAITING]);

/* Places all notes, given that boot time @boot_ms is @wall_ms, and emits a cumulative row for each
 * window that gained seconds. */
void sg_windows_emit(SgWindows *windows, gint64 wall_ms, gint64 boot_ms);

/* The open windows as text, and back. Text that is damaged, or for another interval, is refused;
 * whatever follows it is ignored. */
GString *sg_windows_save(SgWindows *windows);
gboolean sg_windows_restore(SgWindows *windows, const char *text);

/* units.h: durations and sizes as users write them. Errors are SG_ERROR_USAGE. */
#pragma once

#include <glib.h>

/* Such as 500ms, 5m, 1h30m or 30d. A number without a unit is refused, but for 0. */
gboolean sg_duration_parse(const char *text, gint64 *ms, GError **error);

/* Such as 64MiB or 1GB. */
gboolean sg_size_parse(const char *text, gint64 *bytes, GError **error);

/* Exact, and read back by sg_duration_parse(). */
char *sg_duration_format(gint64 ms);

/* Rounded to what a person wants to read, such as 3.2s or 2d4h. */
char *sg_duration_format_rough(gint64 ms);

/* Whatever parses as a time is written so that it reads back, and lies in its own window. */
#include "core/clock.h"
#include "core/timestamp.h"

#define NOW_MS G_GINT64_CONSTANT(1798884000000)
#define YEAR_9000_MS G_GINT64_CONSTANT(221845392000000)

static void check_instant(gint64 time_ms, GTimeZone *zone, gint64 step_ms)
{
    g_autofree char *text = sg_time_format(time_ms, zone);
    SgTimeRange window = sg_time_window(time_ms, step_ms, zone);
    gint64 again_ms;

    g_assert(window.from_ms <= time_ms && time_ms < window.to_ms);
    if (time_ms >= 0 && time_ms < YEAR_9000_MS)
        g_assert(sg_time_parse(text, zone, NOW_MS, &again_ms, NULL) && again_ms == time_ms);
}

int LLVMFuzzerTestOneInput(const guint8 *data, size_t bytes)
{
    static GTimeZone *zone;
    g_autofree char *text = g_strndup(bytes ? (const char *)data : "", bytes);
    g_autoptr(GError) error = NULL;
    gint64 step_ms = (gint64)(bytes + 1) * 10 * SG_MINUTE_MS, time_ms;

    if (!zone)
        zone = sg_time_zone_parse("Europe/Berlin", NULL);
    if (sg_time_parse_iso((const char *)data, bytes, zone, NOW_MS, &time_ms, NULL))
        check_instant(time_ms, zone, step_ms);
    if (sg_time_parse(text, zone, NOW_MS, &time_ms, &error))
        check_instant(time_ms, zone, step_ms);
    else
        g_assert(g_utf8_validate(error->message, -1, NULL));
    return 0;
}

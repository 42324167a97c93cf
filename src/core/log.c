#include "core/log.h"

#include <stdio.h>
#include <syslog.h>
#include <unistd.h>

#include "core/clock.h"
#include "core/text.h"

#define LIMIT_PAUSE_MS (10 * SG_SECOND_MS)

static const struct {
    const char *name;
    const char *priority;
} levels[] = {
    [SG_LOG_ERROR] = { "error", G_STRINGIFY(LOG_ERR) },
    [SG_LOG_WARNING] = { "warning", G_STRINGIFY(LOG_WARNING) },
    [SG_LOG_INFO] = { "info", G_STRINGIFY(LOG_INFO) },
    [SG_LOG_DEBUG] = { "debug", G_STRINGIFY(LOG_DEBUG) },
};

static int threshold = SG_LOG_INFO;

void sg_log_set_level(SgLogLevel level)
{
    g_atomic_int_set(&threshold, level);
}

static gboolean write_to_journal(SgLogLevel level, const char *device, const char *line)
{
    g_autofree char *id = device ? sg_text_printable(device) : NULL;
    const GLogField fields[] = {
        { "MESSAGE", line, -1 },
        { "PRIORITY", levels[level].priority, -1 },
        { "SYSLOG_IDENTIFIER", "saltgate", -1 },
        { "DEVICE", id, -1 },
    };

    return g_log_writer_journald(G_LOG_LEVEL_MESSAGE, fields, G_N_ELEMENTS(fields) - !device,
                                 NULL) == G_LOG_WRITER_HANDLED;
}

static void write_entry(SgLogLevel level, const char *device, const char *line)
{
    if (g_log_writer_is_journald(STDERR_FILENO) && write_to_journal(level, device, line))
        return;
    g_autoptr(GDateTime) now = g_date_time_new_now_utc();
    g_autofree char *stamp = g_date_time_format(now, "%FT%T");

    fprintf(stderr, "%s.%03dZ %s: %s\n", stamp, g_date_time_get_microsecond(now) / 1000,
            levels[level].name, line);
}

G_GNUC_PRINTF(4, 0)
static void log_valist(SgLogLevel level, const char *device, guint64 held, const char *format,
                       va_list args)
{
    if ((int)level > g_atomic_int_get(&threshold))
        return;
    g_autoptr(GString) text = g_string_new(NULL);

    if (device)
        g_string_printf(text, "device \"%s\": ", device);
    g_string_append_vprintf(text, format, args);
    if (held)
        g_string_append_printf(text, " (and %" G_GUINT64_FORMAT " more like it)", held);
    g_autofree char *line = sg_text_printable(text->str);

    write_entry(level, device, line);
}

void sg_log(SgLogLevel level, const char *device, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    log_valist(level, device, 0, format, args);
    va_end(args);
}

void sg_log_limited(SgLogLimit *limit, SgLogLevel level, const char *device, const char *format,
                    ...)
{
    gint64 now_ms = sg_clock_boot_ms();
    va_list args;

    if (now_ms < limit->next_ms) {
        limit->held++;
        return;
    }
    va_start(args, format);
    log_valist(level, device, limit->held, format, args);
    va_end(args);
    *limit = (SgLogLimit){ .next_ms = now_ms + LIMIT_PAUSE_MS };
}

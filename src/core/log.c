#include "core/log.h"

#include <stdio.h>
#include <sys/stat.h>
#include <syslog.h>
#include <unistd.h>
#define SD_JOURNAL_SUPPRESS_LOCATION
#include <systemd/sd-journal.h>

#include "core/clock.h"
#include "core/text.h"

#define LIMIT_PAUSE_MS (10 * SG_SECOND_MS)

static const struct {
    const char *name;
    int priority;
} levels[] = {
    [SG_LOG_ERROR] = { "error", LOG_ERR },
    [SG_LOG_WARNING] = { "warning", LOG_WARNING },
    [SG_LOG_INFO] = { "info", LOG_INFO },
    [SG_LOG_DEBUG] = { "debug", LOG_DEBUG },
};

static int threshold = SG_LOG_INFO;

void sg_log_set_level(SgLogLevel level)
{
    g_atomic_int_set(&threshold, level);
}

/* systemd names the device and inode of the stream that it connected to the journal. */
static gboolean stderr_is_journal(void)
{
    const char *stream = g_getenv("JOURNAL_STREAM");
    struct stat info;
    char ours[48];

    if (!stream || fstat(STDERR_FILENO, &info) != 0)
        return FALSE;
    g_snprintf(ours, sizeof ours, "%" G_GUINT64_FORMAT ":%" G_GUINT64_FORMAT, (guint64)info.st_dev,
               (guint64)info.st_ino);
    return g_str_equal(stream, ours);
}

static void write_entry(SgLogLevel level, const char *device, const char *line)
{
    if (stderr_is_journal()) {
        g_autofree char *field = device ? sg_text_printable(device) : NULL;

        sd_journal_send("MESSAGE=%s", line, "PRIORITY=%d", levels[level].priority,
                        "SYSLOG_IDENTIFIER=saltgate", field ? "DEVICE=%s" : NULL, field, NULL);
        return;
    }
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

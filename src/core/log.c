#include "core/log.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <syslog.h>
#include <unistd.h>
#define SD_JOURNAL_SUPPRESS_LOCATION
#include <systemd/sd-journal.h>

#include "core/clock.h"
#include "core/text.h"
#include "core/watchdog.h"

#define LIMIT_PAUSE_MS (10 * SG_SECOND_MS)
#define QUEUE_MAX_BYTES (1 << 20)
#define FLUSH_US (2 * G_TIME_SPAN_SECOND)

static const struct {
    const char *name;
    int priority;
} levels[] = {
    [SG_LOG_ERROR] = { "error", LOG_ERR },
    [SG_LOG_WARNING] = { "warning", LOG_WARNING },
    [SG_LOG_INFO] = { "info", LOG_INFO },
    [SG_LOG_DEBUG] = { "debug", LOG_DEBUG },
};

typedef struct {
    SgLogLevel level;
    gint64 time_us;
    char *device; /* or NULL */
    char *line;
    guint64 left_out_after; /* lines that found the queue full behind this one */
} Entry;

static int threshold = SG_LOG_INFO;

static struct {
    gboolean started;
    GMutex lock;
    GCond changed;
    GQueue entries; /* the first is being written */
    gsize bytes;
} queue;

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

static void write_line(SgLogLevel level, gint64 time_us, const char *device, const char *line)
{
    if (stderr_is_journal()) {
        sd_journal_send("MESSAGE=%s", line, "PRIORITY=%d", levels[level].priority,
                        "SYSLOG_IDENTIFIER=%s", program_invocation_short_name,
                        device ? "DEVICE=%s" : NULL, device, NULL);
        return;
    }
    g_autoptr(GDateTime) time = g_date_time_new_from_unix_utc(time_us / G_USEC_PER_SEC);
    g_autofree char *stamp = g_date_time_format(time, "%FT%T");
    g_autofree char *text = g_strdup_printf("%s.%03dZ %s: %s\n", stamp,
                                            (int)(time_us / 1000 % 1000), levels[level].name, line);
    gssize written = 0;

    /* Not through stdio, which exit() would wait for. */
    for (const char *rest = text; *rest && written >= 0; rest += MAX(written, 0))
        written = write(STDERR_FILENO, rest, strlen(rest));
}

static gsize entry_bytes(const Entry *entry)
{
    return sizeof *entry + strlen(entry->line);
}

static void entry_free(Entry *entry)
{
    g_free(entry->device);
    g_free(entry->line);
    g_free(entry);
}

static void *write_queue(void *unused)
{
    g_mutex_lock(&queue.lock);
    while (queue.started) {
        Entry *entry = g_queue_peek_head(&queue.entries);

        if (!entry) {
            g_cond_wait(&queue.changed, &queue.lock);
            continue;
        }
        g_mutex_unlock(&queue.lock);
        write_line(entry->level, entry->time_us, entry->device, entry->line);
        g_mutex_lock(&queue.lock);
        guint64 left_out = entry->left_out_after;

        queue.bytes -= entry_bytes(entry);
        entry_free(g_queue_pop_head(&queue.entries));
        if (left_out > 0) {
            entry = g_new(Entry, 1);
            *entry =
                (Entry){ SG_LOG_WARNING, g_get_real_time(), NULL,
                         g_strdup_printf("%" G_GUINT64_FORMAT
                                         " %s missing here, because nothing read the log",
                                         left_out, sg_plural(left_out, "line is", "lines are")) };
            queue.bytes += entry_bytes(entry);
            g_queue_push_head(&queue.entries, entry);
        }
        g_cond_broadcast(&queue.changed);
    }
    g_mutex_unlock(&queue.lock);
    return NULL;
}

gboolean sg_log_start_queue(GError **error)
{
    pthread_t thread;

    queue.started = TRUE;
    if (sg_thread_start(&thread, "log", write_queue, NULL, error))
        return pthread_detach(thread) == 0;
    queue.started = FALSE;
    return FALSE;
}

void sg_log_flush(void)
{
    gint64 until_us = g_get_monotonic_time() + FLUSH_US;

    g_mutex_lock(&queue.lock);
    while (queue.entries.length > 0 && g_cond_wait_until(&queue.changed, &queue.lock, until_us))
        continue;
    g_mutex_unlock(&queue.lock);
}

/* Takes @entry. */
static void submit(Entry *entry)
{
    if (!queue.started) {
        write_line(entry->level, entry->time_us, entry->device, entry->line);
        entry_free(entry);
        return;
    }
    g_mutex_lock(&queue.lock);
    if (queue.bytes < QUEUE_MAX_BYTES) {
        queue.bytes += entry_bytes(entry);
        g_queue_push_tail(&queue.entries, entry);
        g_cond_broadcast(&queue.changed);
    } else {
        ((Entry *)g_queue_peek_tail(&queue.entries))->left_out_after++;
        entry_free(entry);
    }
    g_mutex_unlock(&queue.lock);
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
    Entry *entry = g_new(Entry, 1);

    *entry = (Entry){ level, g_get_real_time(), device ? sg_text_printable(device) : NULL,
                      sg_text_printable(text->str) };
    submit(entry);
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

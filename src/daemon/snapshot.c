#include "daemon/snapshot.h"

#include "core/clock.h"
#include "core/text.h"
#include "core/units.h"

/* How long a reading may wait beyond flush_interval. */
#define LATE_MS (5 * SG_SECOND_MS)
/* How long after the last loss data still counts as being lost. */
#define LOSS_MS (10 * SG_SECOND_MS)

const char *const sg_health_names[] = { "ok", "degraded", "failing", NULL };

const SgCounter sg_row_counters[] = {
    { "acquired", offsetof(SgCounts, acquired), "made since the start" },
    { "recovered", offsetof(SgCounts, recovered), "found in the spool at the start" },
    { "stored", offsetof(SgCounts, stored), "acknowledged by HBase" },
    { "queued", offsetof(SgCounts, queued), "waiting for HBase" },
    { "dropped", offsetof(SgCounts, dropped), "lost to a full or damaged spool" },
    { "rejected", offsetof(SgCounts, rejected), "set aside, or past the table's TTL" },
    { NULL },
};

const SgCounter sg_link_counters[] = {
    { "requests", offsetof(SgLinkStatus, requests), "Requests sent" },
    { "messages", offsetof(SgLinkStatus, messages), "Messages received" },
    { "unusable", offsetof(SgLinkStatus, unusable), "Messages that could not be parsed" },
    { "ignored", offsetof(SgLinkStatus, ignored), "Messages with no device or no point" },
    { "retained_skipped", offsetof(SgLinkStatus, retained_skipped),
      "Retained messages without a time of their own" },
    { "refused_devices", offsetof(SgLinkStatus, refused_devices),
      "Messages of devices that a wildcard may not create" },
    { "bad_times", offsetof(SgLinkStatus, bad_times), "Messages with an implausible time" },
    { "foreign", offsetof(SgLinkStatus, foreign),
      "Messages on topics that are not in the configuration" },
    { "unknown_aliases", offsetof(SgLinkStatus, unknown_aliases),
      "Sparkplug messages with a metric that no birth declared" },
    { "sequence_gaps", offsetof(SgLinkStatus, sequence_gaps),
      "Times that Sparkplug messages were missing" },
    { "sessions_lost", offsetof(SgLinkStatus, sessions_lost),
      "Times that the broker had lost the session" },
    { "sessions_shortened", offsetof(SgLinkStatus, sessions_shortened),
      "Connections on which the broker shortened the session expiry" },
    { NULL },
};

static void clear_link(gpointer link)
{
    g_free(((SgLinkStatus *)link)->problem);
}

SgSnapshot *sg_snapshot_new(GPtrArray *devices)
{
    SgSnapshot *snapshot = g_new0(SgSnapshot, 1);

    snapshot->devices = devices;
    snapshot->links = g_array_new(FALSE, TRUE, sizeof(SgLinkStatus));
    g_array_set_clear_func(snapshot->links, clear_link);
    snapshot->problems = g_ptr_array_new_with_free_func(g_free);
    return snapshot;
}

void sg_snapshot_free(SgSnapshot *snapshot)
{
    if (!snapshot)
        return;
    g_ptr_array_unref(snapshot->devices);
    g_array_unref(snapshot->links);
    g_ptr_array_unref(snapshot->problems);
    g_free(snapshot->stuck);
    g_free(snapshot->message);
    g_free(snapshot);
}

G_GNUC_PRINTF(3, 4)
static void complain(SgSnapshot *snapshot, SgHealth health, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    g_ptr_array_add(snapshot->problems, g_strdup_vprintf(format, args));
    va_end(args);
    snapshot->health = MAX(snapshot->health, health);
}

static void judge_loss(SgSnapshot *snapshot)
{
    const SgBufferStatus *buffer = &snapshot->buffer;
    gint64 recent_ms = snapshot->now_ms - LOSS_MS;

    if (snapshot->stuck)
        complain(snapshot, SG_HEALTH_FAILING, "the worker \"%s\" is stuck; restart the gateway",
                 snapshot->stuck);
    /* A full spool drops a segment at a time: the loss lasts for as long as the outage does. */
    if (buffer->last_drop_ms && buffer->last_drop_ms > MIN(recent_ms, snapshot->writing_ms))
        complain(snapshot, SG_HEALTH_FAILING, "readings are being dropped: %s", buffer->drop_cause);
    if (buffer->rejecting_to_ms && buffer->rejecting_to_ms > recent_ms)
        complain(snapshot, SG_HEALTH_FAILING, "readings are being rejected: %s",
                 buffer->reject_cause);
    else if (snapshot->writer.loses_clash)
        complain(snapshot, SG_HEALTH_FAILING, "readings are being rejected: %s",
                 snapshot->writer.clash);
}

static void judge_delivery(SgSnapshot *snapshot)
{
    const SgBufferStatus *buffer = &snapshot->buffer;

    if (*snapshot->writer.problem)
        complain(snapshot, SG_HEALTH_DEGRADED, "%s", snapshot->writer.problem);
    if (*snapshot->writer.clash && !snapshot->writer.loses_clash)
        complain(snapshot, SG_HEALTH_DEGRADED, "%s", snapshot->writer.clash);
    if (*buffer->disk_problem)
        complain(snapshot, SG_HEALTH_DEGRADED, "%s", buffer->disk_problem);
    if (!buffer->clock_is_set)
        complain(snapshot, SG_HEALTH_DEGRADED, SG_CLOCK_PROBLEM);
    if (buffer->time_source == SG_TIME_CORRECTED) {
        g_autofree char *error = sg_duration_format_rough(ABS(buffer->clock_error_ms));

        complain(snapshot, SG_HEALTH_DEGRADED,
                 "the clock of this machine is %s %s, so readings get their times from the clock "
                 "of HBase; turn NTP on, or check that it reaches its server",
                 error, buffer->clock_error_ms > 0 ? "ahead" : "behind");
    }
    if (buffer->waited_ms > snapshot->flush_interval_ms + LATE_MS) {
        g_autofree char *waited = sg_duration_format_rough(buffer->waited_ms);

        complain(snapshot, SG_HEALTH_DEGRADED, "%" G_GUINT64_FORMAT " %s for %s",
                 buffer->readings.queued,
                 sg_plural(buffer->readings.queued, "reading is queued,",
                           "readings are queued, the oldest"),
                 waited);
    }
    if (*snapshot->writer.state_problem)
        complain(snapshot, SG_HEALTH_DEGRADED, "%s", snapshot->writer.state_problem);
}

/* The first of a kind of problem, and how many there are. */
typedef struct {
    guint count;
    char *first;
} Group;

static void complain_of_group(SgSnapshot *snapshot, Group *group, const char *things)
{
    if (group->count > 1)
        complain(snapshot, SG_HEALTH_DEGRADED, "%u %s, such as %s", group->count, things,
                 group->first);
    else if (group->count == 1)
        complain(snapshot, SG_HEALTH_DEGRADED, "%s", group->first);
    g_free(group->first);
}

static void count_down(const SgDevice *device, const SgDeviceStatus *status, void *data)
{
    Group *down = data;

    if (status->down && down->count++ == 0)
        down->first = g_strdup_printf("device \"%s\" (%s): %s", sg_device_id(device),
                                      sg_device_state_names[status->state], status->error);
}

static void judge_sources(SgSnapshot *snapshot)
{
    Group links = { 0 }, devices = { 0 };

    for (guint i = 0; i < snapshot->links->len; i++) {
        const SgLinkStatus *link = &g_array_index(snapshot->links, SgLinkStatus, i);

        if (link->problem && links.count++ == 0)
            links.first = g_strdup_printf("link \"%s\": %s", link->name, link->problem);
    }
    for (guint i = 0; i < snapshot->devices->len; i++)
        sg_device_look(snapshot->devices->pdata[i], count_down, &devices);
    complain_of_group(snapshot, &links, "links have a problem");
    complain_of_group(snapshot, &devices, "devices are down");
}

void sg_snapshot_judge(SgSnapshot *snapshot)
{
    GString *message = g_string_new(NULL);

    judge_loss(snapshot);
    judge_delivery(snapshot);
    judge_sources(snapshot);
    if (snapshot->listener_problem)
        complain(snapshot, SG_HEALTH_DEGRADED, "%s", snapshot->listener_problem);
    for (guint i = 0; i < snapshot->problems->len; i++)
        g_string_append_printf(message, "%s%s", i ? " | " : "",
                               (char *)snapshot->problems->pdata[i]);
    if (snapshot->health == SG_HEALTH_OK)
        g_string_printf(message, "%u device%s, %" G_GUINT64_FORMAT " reading%s stored",
                        snapshot->devices->len, sg_plural_s(snapshot->devices->len),
                        snapshot->buffer.readings.stored,
                        sg_plural_s(snapshot->buffer.readings.stored));
    snapshot->message = g_string_free(message, FALSE);
}

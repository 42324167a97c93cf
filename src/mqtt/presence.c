#include "mqtt/presence.h"

#include "core/clock.h"
#include "core/units.h"
#include "mqtt/own_time.h"
#include "mqtt/request.h"

/* Devices that fall silent one after another are noticed together. */
#define STALE_CHECK_MIN_MS 100
/* The default of stale_after for a device whose availability topic has never spoken. Sensors on a
 * battery report at least once a day. */
#define UNWATCHED_STALE_MS (25 * SG_HOUR_MS)

typedef enum { PRESENT, STALE, UNAVAILABLE, CUT_OFF } Absence;
typedef enum { NO_MESSAGE, NO_VALUES, SOME_VALUES } Yield;

struct SgPresence {
    SgRegistry *registry;
    SgDevice *device;
    const SgDeviceConfig *config;

    gboolean known;  /* it has given a sign of life */
    gint64 heard_ms; /* the latest; at first, the start */
    gint64 stale_after_ms;
    guint32 unavailable; /* a bit for each availability topic that says so */
    gboolean cut_off;
    Absence absence; /* as the SgDevice was told */
    Yield yield;
    SgDeviceClock *clock; /* NULL until a message has a time */
    gint64 key_ms;        /* of the latest message that is stored under its arrival */

    gint64 tick_ms;      /* the latest, on the wall clock; 0 before the first call */
    gint64 tick_boot_ms; /* the same instant */
    gboolean asked;      /* the latest poll is unanswered */
};

SgPresence *sg_presence_new(SgRegistry *registry, SgDeviceConfig *config, const char *id,
                            gint64 now_ms)
{
    SgDevice *device = sg_registry_add(registry, config, id, NULL);

    if (!device)
        return NULL;
    const SgPresence presence = {
        registry,
        device,
        config,
        .heard_ms = now_ms,
        .key_ms = G_MININT64,
        .stale_after_ms =
            config->stale_unless_watched ? UNWATCHED_STALE_MS : config->stale_after_ms,
    };

    return g_memdup2(&presence, sizeof presence);
}

void sg_presence_free(SgPresence *presence)
{
    if (!presence)
        return;
    sg_registry_remove(presence->registry, presence->device);
    g_free(presence->clock);
    g_free(presence);
}

SgDevice *sg_presence_device(const SgPresence *presence)
{
    return presence->device;
}

static gint64 until_stale_ms(const SgPresence *presence, gint64 now_ms)
{
    gint64 stale_after_ms = presence->stale_after_ms;

    return stale_after_ms ? presence->heard_ms + stale_after_ms - now_ms : G_MAXINT64;
}

static Absence absence_at(const SgPresence *presence, gint64 now_ms)
{
    if (presence->unavailable)
        return UNAVAILABLE;
    if (presence->cut_off && presence->known)
        return CUT_OFF;
    return until_stale_ms(presence, now_ms) <= 0 ? STALE : PRESENT;
}

static void report_stale(const SgPresence *presence)
{
    g_autofree char *limit = sg_duration_format(presence->stale_after_ms);

    sg_device_fail(presence->device, SG_DEVICE_OFFLINE,
                   "no message for %s; check the device and its topic, or raise stale_after",
                   limit);
}

static void update_state(SgPresence *presence, gint64 now_ms)
{
    Absence absence = absence_at(presence, now_ms);

    if (absence == presence->absence)
        return;
    presence->absence = absence;
    if (absence == STALE)
        report_stale(presence);
    else if (absence == UNAVAILABLE)
        sg_device_fail(presence->device, SG_DEVICE_OFFLINE, "%s",
                       presence->config->format == SG_FORMAT_SPARKPLUG
                           ? "it, or its node, has sent a Sparkplug death message"
                           : "its availability topic says so");
    else if (absence == CUT_OFF)
        sg_device_fail(presence->device, SG_DEVICE_OFFLINE, "link \"%s\" is not connected",
                       presence->config->link->name);
    else if (presence->known)
        sg_device_seen(presence->device);
    else
        sg_device_await(presence->device);
}

void sg_presence_heard(SgPresence *presence, gint64 now_ms)
{
    presence->known = TRUE;
    presence->heard_ms = now_ms;
    presence->unavailable = presence->cut_off = presence->asked = FALSE;
    presence->absence = PRESENT;
}

void sg_presence_found_nothing(SgPresence *presence, const char *topic)
{
    sg_device_seen(presence->device);
    if (presence->yield != NO_MESSAGE)
        return;
    g_autofree char *warning =
        g_strdup_printf("no message has had a value for its points yet; compare them with what "
                        "saltgate probe shows for \"%.300s\"",
                        topic);

    presence->yield = NO_VALUES;
    sg_device_warn(presence->device, warning);
}

void sg_presence_found_values(SgPresence *presence)
{
    if (presence->yield == NO_VALUES)
        sg_device_warn(presence->device, NULL);
    presence->yield = SOME_VALUES;
}

gboolean sg_presence_note_time(SgPresence *presence, gint64 own_ms, const SgMessage *message)
{
    SgDeviceClock *clock = presence->clock = presence->clock ?: g_new0(SgDeviceClock, 1);
    const gboolean was_wrong = sg_device_clock_is_wrong(clock), had_restarted = clock->restarted;
    const gboolean restarted = sg_device_clock_note(clock, own_ms, message);

    if (sg_device_clock_is_wrong(clock) != was_wrong || restarted != had_restarted) {
        g_autofree char *warning =
            sg_device_clock_is_wrong(clock) ? sg_device_clock_explain(clock) : NULL;

        sg_device_warn(presence->device, warning);
    }
    return restarted;
}

gboolean sg_presence_note_arrival(SgPresence *presence, const SgMessage *message)
{
    presence->key_ms = MAX(presence->key_ms + 1, message->boot_ms - message->away_ms);
    return presence->key_ms > message->boot_ms + SG_MINUTE_MS;
}

static void note_life(SgPresence *presence, gint64 then_ms, gint64 now_ms)
{
    presence->known = TRUE;
    presence->heard_ms = MAX(presence->heard_ms, then_ms);
    presence->cut_off = FALSE;
    update_state(presence, now_ms);
    if (presence->absence == PRESENT)
        sg_device_seen(presence->device);
}

void sg_presence_heard_earlier(SgPresence *presence, gint64 then_ms, gint64 now_ms)
{
    if (now_ms - then_ms < presence->config->stale_after_ms)
        note_life(presence, MIN(then_ms, now_ms), now_ms);
}

/* "Online" may be retained from long ago, so it does not put off stale_after. */
void sg_presence_set_available(SgPresence *presence, guint topic, gboolean shared,
                               gboolean available, gint64 now_ms)
{
    const guint32 bit = 1u << MIN(topic, 31);

    presence->unavailable = available ? presence->unavailable & ~bit : presence->unavailable | bit;
    if (shared) {
        update_state(presence, now_ms);
        return;
    }
    presence->stale_after_ms = presence->config->stale_after_ms;
    note_life(presence, presence->heard_ms, now_ms);
}

gboolean sg_presence_is_gone(const SgPresence *presence)
{
    return presence->absence == STALE || presence->absence == UNAVAILABLE;
}

gint64 sg_presence_heard_ms(const SgPresence *presence)
{
    return presence->heard_ms;
}

static gint64 poll_if_due(SgPresence *presence, gint64 now_ms, gint64 wall_ms, GPtrArray *requests)
{
    gint64 interval_ms = presence->config->interval_ms;
    gint64 tick_ms = sg_clock_align(wall_ms, interval_ms);
    gint64 tick_boot_ms = now_ms - (wall_ms - tick_ms);
    /* Counted on the boot clock, so that a step of the wall clock misses nothing. */
    gint64 ticks = (tick_boot_ms - presence->tick_boot_ms + interval_ms / 2) / interval_ms;

    if (presence->tick_ms != 0 && tick_ms != presence->tick_ms && ticks > 0) {
        gint64 missed = presence->asked + ticks - 1 + presence->cut_off;

        if (missed > 0)
            sg_device_miss(presence->device, missed);
        presence->asked = !presence->cut_off;
        if (presence->asked)
            sg_requests_add_poll(requests, presence->config->profile,
                                 sg_device_id(presence->device));
    }
    presence->tick_ms = tick_ms;
    presence->tick_boot_ms = tick_boot_ms;
    return tick_ms + interval_ms - wall_ms;
}

gint64 sg_presence_tick(SgPresence *presence, gint64 now_ms, gint64 wall_ms, gboolean connected,
                        GPtrArray *requests)
{
    gint64 wait_ms = G_MAXINT64;

    sg_device_check_alarms(presence->device, wall_ms, now_ms);
    presence->cut_off = !connected;
    update_state(presence, now_ms);
    if (presence->absence == PRESENT)
        wait_ms = MAX(until_stale_ms(presence, now_ms), STALE_CHECK_MIN_MS);
    if (presence->config->profile->request_topic) {
        gint64 poll_ms = poll_if_due(presence, now_ms, wall_ms, requests);

        wait_ms = MIN(wait_ms, poll_ms);
    }
    return wait_ms;
}

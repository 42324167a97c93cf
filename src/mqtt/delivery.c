#include "mqtt/delivery.h"

#include <stdatomic.h>

#include "core/error.h"
#include "mqtt/own_time.h"

/* What became of a message. Where its devices differ, the last of these counts. */
typedef enum { IGNORED, SKIPPED, REFUSED, UNUSABLE, USED, MISTIMED, OUTCOMES } Outcome;

struct SgDelivery {
    const SgLinkConfig *link;
    SgRegistry *registry;
    _Atomic guint64 messages, counts[OUTCOMES], foreign, unknown_aliases, sequence_gaps;
    SgLogLimit logs[OUTCOMES], foreign_log, gap_log;

    /* For the present message. */
    const SgMessage *message;
    const SgMqttSection *section;
    Outcome outcome;
    GError *refusal;
};

/* Values for one device, with what is known of their time. */
typedef struct {
    const char *id;
    SgDeviceConfig *config;
    const GString *cells;
    gboolean has_time;
    gint64 time_ms;
    SgText time;       /* as it was sent */
    const char *fault; /* why it is no time */
    gboolean in_batch; /* so that it may be late, and says nothing of the device's clock */
    gboolean historical;
} Values;

SgDelivery *sg_delivery_new(const SgLinkConfig *link, SgRegistry *registry)
{
    SgDelivery *delivery = g_new0(SgDelivery, 1);

    delivery->link = link;
    delivery->registry = registry;
    return delivery;
}

void sg_delivery_free(SgDelivery *delivery)
{
    g_free(delivery);
}

static void conclude(SgDelivery *delivery, Outcome outcome)
{
    delivery->outcome = MAX(delivery->outcome, outcome);
}

static void count(SgDelivery *delivery)
{
    delivery->counts[delivery->outcome]++;
    /* A wildcard may also match the topic of a configured device, which takes the message. */
    if (delivery->outcome == REFUSED)
        sg_log_limited(&delivery->logs[REFUSED], SG_LOG_WARNING, NULL, "%s",
                       delivery->refusal->message);
    g_clear_error(&delivery->refusal);
    delivery->outcome = IGNORED;
}

static void refuse(SgDelivery *delivery, const char *cause)
{
    conclude(delivery, REFUSED);
    g_clear_error(&delivery->refusal);
    sg_fail(&delivery->refusal, SG_ERROR_FAILED,
            "[devices %s]: a message on \"%.300s\" is left out: %s", delivery->section->config->id,
            delivery->message->topic, cause);
}

static SgPresence *find_device(const SgDelivery *delivery, const char *id)
{
    const SgMqttSection *section = delivery->section;

    return !section->wildcard ? section->device
           : id               ? sg_wildcard_find(section->wildcard, id)
                              : NULL;
}

static SgPresence *find_or_adopt(SgDelivery *delivery, const Values *values)
{
    g_autoptr(GError) error = NULL;

    if (!delivery->section->wildcard)
        return delivery->section->device;
    SgPresence *device = sg_wildcard_adopt(delivery->section->wildcard, values->id, values->config,
                                           delivery->message->boot_ms, &error);

    if (error)
        refuse(delivery, error->message);
    return device;
}

static void take_availability(SgDelivery *delivery, const SgMatch *match)
{
    SgWildcard *wildcard = delivery->section->wildcard;
    SgPresence *device = find_device(delivery, match->id);
    const gboolean online = match->kind == SG_MATCH_ONLINE;
    const gint64 now_ms = delivery->message->boot_ms;

    conclude(delivery, USED);
    if (device)
        sg_presence_set_available(device, match->topic_number, match->shared, online, now_ms);
    else if (wildcard && match->id)
        sg_wildcard_set_candidate(wildcard, match->id, online);
    else if (wildcard)
        sg_wildcard_set_available(wildcard, match->topic_number, online, now_ms);
}

static void log_problem(SgDelivery *delivery, const char *id, const char *problem)
{
    conclude(delivery, UNUSABLE);
    sg_log_limited(&delivery->logs[UNUSABLE], SG_LOG_WARNING, id ?: delivery->section->config->id,
                   "topic \"%.300s\": %s", delivery->message->topic, problem);
}

static void take_no_values(SgDelivery *delivery, const SgMatch *match)
{
    SgPresence *device = find_device(delivery, match->id);
    const SgMessage *message = delivery->message;

    /* An empty message only clears a retained one. */
    if (message->retained || message->payload.bytes == 0)
        return;
    if (!device) {
        if (delivery->section->wildcard && match->id && !match->decoded.problem)
            sg_wildcard_set_candidate(delivery->section->wildcard, match->id, FALSE);
        return;
    }
    sg_presence_heard(device, message->boot_ms);
    if (match->decoded.problem)
        sg_device_fail(sg_presence_device(device), SG_DEVICE_ERROR, "%s", match->decoded.problem);
    else
        sg_presence_found_nothing(device, message->topic);
}

static void report_at_arrival(SgPresence *presence, const SgMessage *message, const GString *cells)
{
    SgDevice *device = sg_presence_device(presence);
    const gint64 time_ms = message->wall_ms - message->away_ms;
    const gint64 boot_ms = message->boot_ms - message->away_ms;

    if (sg_presence_note_arrival(presence, message) || message->time_unknown)
        sg_device_report_time_unknown(device, time_ms, boot_ms, cells);
    else
        sg_device_report(device, SG_READING_ARRIVAL, time_ms, boot_ms, cells);
}

/* It is counted at once, as the message's other rows may be good. */
static void lose_history(SgDelivery *delivery, const Values *values, const char *fault)
{
    delivery->counts[UNUSABLE]++;
    conclude(delivery, USED);
    sg_log_limited(&delivery->logs[UNUSABLE], SG_LOG_WARNING, values->id,
                   "historical values are left out, as their time \"%.*s\" %s",
                   (int)values->time.bytes, values->time.text, fault ?: "is not set");
}

/* Returns whether the values have a device. */
static gboolean take_values(SgDelivery *delivery, const Values *values)
{
    const SgMessage *message = delivery->message;
    const gboolean parsed = values->has_time && !values->fault;
    const gboolean clock_is_set = parsed && sg_registry_clock_is_set(delivery->registry);
    const char *fault =
        parsed ? sg_own_time_check(values->time_ms, message->wall_ms, clock_is_set) : values->fault;
    const gboolean old = message->retained || values->historical;

    if (old && (!parsed || fault)) {
        if (message->retained)
            conclude(delivery, SKIPPED);
        else
            lose_history(delivery, values, fault);
        return FALSE;
    }
    SgPresence *presence = find_or_adopt(delivery, values);

    if (!presence)
        return FALSE;
    SgDevice *device = sg_presence_device(presence);

    conclude(delivery, USED);
    sg_presence_found_values(presence);
    if (old) {
        sg_device_record(device, values->time_ms, message->boot_ms, values->cells);
        sg_presence_heard_earlier(presence, message->boot_ms - (message->wall_ms - values->time_ms),
                                  message->boot_ms);
        return TRUE;
    }
    if (clock_is_set && !message->resent && (!values->in_batch || fault) &&
        sg_presence_note_time(presence, values->time_ms, message))
        fault = fault ?: "is from a clock that has started again; give the device a time server";
    sg_presence_heard(presence, message->boot_ms);
    if (parsed && !fault)
        sg_device_report(device, SG_READING_TIMED, values->time_ms, message->boot_ms,
                         values->cells);
    else
        report_at_arrival(presence, message, values->cells);
    if (fault) {
        conclude(delivery, MISTIMED);
        sg_log_limited(&delivery->logs[MISTIMED], SG_LOG_WARNING, sg_device_id(device),
                       "the arrival time is used, as its time \"%.*s\" %s",
                       (int)MIN(values->time.bytes, 40), values->time.text, fault);
    }
    return TRUE;
}

static void take_payload(SgDelivery *delivery, const SgMatch *match)
{
    const SgPayloadResult *decoded = &match->decoded;
    Values values = { match->id,
                      delivery->section->config,
                      decoded->cells,
                      decoded->time.text != NULL,
                      .time = decoded->time,
                      .in_batch = match->in_batch };

    if (decoded->problem)
        log_problem(delivery, match->id, decoded->problem);
    if (decoded->cells->len == 0) {
        take_no_values(delivery, match);
        return;
    }
    if (values.has_time)
        values.fault = sg_own_time_parse(values.time, values.config->profile,
                                         delivery->message->wall_ms, &values.time_ms);
    take_values(delivery, &values);
}

/* Each part of a batch that is lost is counted, and not only the message. */
static void take_part(SgDelivery *delivery, const SgMatch *match)
{
    const Outcome before = delivery->outcome;
    g_autoptr(GError) refusal = g_steal_pointer(&delivery->refusal);

    delivery->outcome = IGNORED;
    take_payload(delivery, match);
    const gboolean counts = delivery->outcome != IGNORED;

    if (counts)
        count(delivery);
    delivery->outcome = counts ? MAX(before, USED) : before;
    delivery->refusal = g_steal_pointer(&refusal);
}

static gboolean take_sparkplug_row(const char *id, SgDeviceConfig *config,
                                   const SgSparkplugRow *row, void *delivery)
{
    char time[24];
    const SgText text = { time, g_snprintf(time, sizeof time, "%" G_GINT64_FORMAT, row->time_ms) };

    return take_values(delivery, &(Values){ id, config, row->cells, row->time_ms != 0, row->time_ms,
                                            text, NULL, TRUE, row->historical });
}

static void take_sparkplug_presence(const char *id, gboolean online, void *data)
{
    SgDelivery *delivery = data;
    SgPresence *device = find_device(delivery, id);

    if (!online)
        conclude(delivery, USED);
    if (device && !(online && delivery->message->retained))
        sg_presence_set_available(device, 0, FALSE, online, delivery->message->boot_ms);
}

static void take_sparkplug(SgDelivery *delivery)
{
    const SgSparkplugListener listener = { take_sparkplug_row, take_sparkplug_presence, delivery };
    const SgSparkplugResult result = sg_sparkplug_read(
        sg_wildcard_sparkplug(delivery->section->wildcard), delivery->message, &listener);

    if (result.refused)
        refuse(delivery, result.problem);
    else if (result.problem)
        log_problem(delivery, result.id, result.problem);
    delivery->unknown_aliases += result.unknown;
    delivery->sequence_gaps += result.gap;
    if (result.gap)
        sg_log_limited(&delivery->gap_log, SG_LOG_WARNING, result.id,
                       "Sparkplug messages are missing before this one, as its seq shows; check "
                       "the node's connection to the broker");
}

static void take_match(const SgMatch *match, void *data)
{
    SgDelivery *delivery = data;

    delivery->section = match->owner;
    if (match->kind == SG_MATCH_VALUES && match->in_batch)
        take_part(delivery, match);
    else if (match->kind == SG_MATCH_VALUES)
        take_payload(delivery, match);
    else if (match->kind == SG_MATCH_UNUSABLE)
        log_problem(delivery, NULL, match->decoded.problem);
    else if (match->kind == SG_MATCH_SPARKPLUG)
        take_sparkplug(delivery);
    else
        take_availability(delivery, match);
}

void sg_delivery_run(SgDelivery *delivery, SgRouter *router, const SgMessage *message)
{
    delivery->message = message;
    if (!sg_router_deliver(router, message, take_match, delivery)) {
        delivery->foreign++;
        sg_log_limited(&delivery->foreign_log, SG_LOG_WARNING, NULL,
                       "link \"%s\": a message on \"%.300s\" is discarded, as that topic is not in "
                       "the configuration; if it never was, another gateway has the same client_id",
                       delivery->link->name, message->topic);
    } else if (delivery->outcome == IGNORED) {
        sg_log_limited(&delivery->logs[IGNORED], SG_LOG_DEBUG, NULL,
                       "link \"%s\": no point is in the message on \"%.300s\"",
                       delivery->link->name, message->topic);
    }
    count(delivery);
    delivery->messages++;
}

void sg_delivery_count(const SgDelivery *delivery, SgLinkStatus *status)
{
    status->messages = delivery->messages;
    status->ignored = delivery->counts[IGNORED];
    status->retained_skipped = delivery->counts[SKIPPED];
    status->refused_devices = delivery->counts[REFUSED];
    status->unusable = delivery->counts[UNUSABLE];
    status->bad_times = delivery->counts[MISTIMED];
    status->foreign = delivery->foreign;
    status->unknown_aliases = delivery->unknown_aliases;
    status->sequence_gaps = delivery->sequence_gaps;
}

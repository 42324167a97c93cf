#include "mqtt/client.h"

#include <poll.h>
#include <stdatomic.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "core/clock.h"
#include "core/error.h"
#include "mqtt/copies.h"
#include "mqtt/dial.h"
#include "mqtt/linger.h"
#include "mqtt/payload.h"
#include "mqtt/shed.h"

#define ANSWER_MS (15 * SG_SECOND_MS)
/* The answer to a subscription comes after the backlog. */
#define SUBSCRIBE_MS (50 * SG_SECOND_MS)
#define FAREWELL_MS 1500
#define LINGER_MS (3 * SG_SECOND_MS)
/* The most that some hosted brokers take in one packet. */
#define FILTERS_PER_PACKET 8

/* One packet of a subscription. */
typedef struct {
    SgMqtt *mqtt;
    guint count;
    gboolean refused[FILTERS_PER_PACKET];
} Packet;

struct SgMqtt {
    SgMqttOptions options;
    gboolean mqtt5;
    MQTTAsync paho;

    /* For the latest subscription; Paho's thread uses them until its last answer. */
    Packet *packets;
    SgCopies *copies;
    gboolean overlapping; /* between its first answer and its last */

    /* Written by Paho's threads, which then write to event_fd. */
    int event_fd;
    atomic_int pending; /* answers that are awaited */
    atomic_int reason;  /* the broker's, for refusing or ending the connection */
    atomic_bool ended;
    atomic_bool bloated;        /* a payload was over the limit */
    _Atomic gint64 received_ms; /* the latest message */
};

/* Paho starts and ends its threads with its first and last client, and is not safe against another
 * thread meanwhile. One client that never connects keeps them. */
static gpointer start_paho(gpointer unused)
{
    static MQTTAsync keeper;
    /* OpenSSL starts by itself when TLS is used; Paho would start it always. */
    MQTTAsync_init_options options = MQTTAsync_init_options_initializer;

    MQTTAsync_global_init(&options);
    MQTTAsync_create(&keeper, "", "keeper", MQTTCLIENT_PERSISTENCE_NONE, NULL);
    /* By default it formats a trace line for each step of each message, and shows it to nobody. */
    MQTTAsync_setTraceLevel(MQTTASYNC_TRACE_ERROR);
    return keeper;
}

static void answered(SgMqtt *mqtt)
{
    mqtt->overlapping = mqtt->copies && mqtt->pending > 1;
    mqtt->pending--;
    eventfd_write(mqtt->event_fd, 1);
}

static void ended(SgMqtt *mqtt, int reason)
{
    if (reason > 0)
        mqtt->reason = reason;
    mqtt->ended = TRUE;
    eventfd_write(mqtt->event_fd, 1);
}

static void on_done(void *mqtt, MQTTAsync_successData *response)
{
    answered(mqtt);
}

static void on_done5(void *mqtt, MQTTAsync_successData5 *response)
{
    answered(mqtt);
}

static void on_failed(void *mqtt, MQTTAsync_failureData *response)
{
    ended(mqtt, response->code);
}

static void on_failed5(void *mqtt, MQTTAsync_failureData5 *response)
{
    ended(mqtt, response->code);
}

static void on_lost(void *mqtt, char *cause)
{
    ended(mqtt, 0);
}

static void on_dismissed(void *mqtt, MQTTProperties *properties, enum MQTTReasonCodes reason)
{
    ended(mqtt, reason);
}

static void on_suback(void *data, MQTTAsync_successData *response)
{
    Packet *packet = data;

    for (guint i = 0; packet->count > 1 && i < packet->count; i++)
        packet->refused[i] = response->alt.qosList[i] >= MQTT_BAD_SUBSCRIBE;
    answered(packet->mqtt);
}

static void on_suback5(void *data, MQTTAsync_successData5 *response)
{
    Packet *packet = data;
    guint count = MIN(packet->count, (guint)response->alt.sub.reasonCodeCount);

    for (guint i = 0; count > 1 && i < count; i++)
        packet->refused[i] = response->alt.sub.reasonCodes[i] >= MQTT_BAD_SUBSCRIBE;
    answered(packet->mqtt);
}

/* Paho calls the refusal of a packet's only filter a failure. */
static void subscribe_failed(Packet *packet, gboolean refused)
{
    packet->refused[0] = refused;
    if (refused)
        answered(packet->mqtt);
    else
        ended(packet->mqtt, 0);
}

static void on_subscribe_failed(void *packet, MQTTAsync_failureData *response)
{
    subscribe_failed(packet, response->code == MQTT_BAD_SUBSCRIBE);
}

static void on_subscribe_failed5(void *packet, MQTTAsync_failureData5 *response)
{
    subscribe_failed(packet, response->reasonCode >= MQTT_BAD_SUBSCRIBE);
}

static int on_message(void *data, char *topic, int topic_bytes, MQTTAsync_message *arrived)
{
    SgMqtt *mqtt = data;
    const SgMessage message = {
        /* A topic with a NUL is against the protocol, and must not pass for its first part. */
        .topic = topic_bytes == 0 || strlen(topic) == (gsize)topic_bytes ? topic : "",
        .payload = { arrived->payloadlen > 0 ? arrived->payload : "", arrived->payloadlen },
        .retained = arrived->retained,
        .wall_ms = sg_clock_wall_ms(),
        .boot_ms = sg_clock_boot_ms(),
    };

    if (!mqtt->overlapping || !sg_copies_is_second(mqtt->copies, &message))
        mqtt->options.receive(&message, mqtt->options.data);
    atomic_store_explicit(&mqtt->received_ms, message.boot_ms, memory_order_relaxed);
    if (message.payload.bytes > SG_PAYLOAD_MAX_BYTES)
        mqtt->bloated = TRUE;
    MQTTAsync_freeMessage(&arrived);
    MQTTAsync_free(topic);
    /* Anything else would have Paho acknowledge it all the same, and queue without limit. */
    return TRUE;
}

static MQTTAsync_responseOptions callbacks(SgMqtt *mqtt)
{
    MQTTAsync_responseOptions response = MQTTAsync_responseOptions_initializer;

    response.context = mqtt;
    response.onSuccess = mqtt->mqtt5 ? NULL : on_done;
    response.onFailure = mqtt->mqtt5 ? NULL : on_failed;
    response.onSuccess5 = mqtt->mqtt5 ? on_done5 : NULL;
    response.onFailure5 = mqtt->mqtt5 ? on_failed5 : NULL;
    return response;
}

static void check_call(SgMqtt *mqtt, int status)
{
    if (status != MQTTASYNC_SUCCESS)
        ended(mqtt, 0);
}

static gboolean fail_ended(const SgMqtt *mqtt, GError **error)
{
    if (mqtt->reason)
        return sg_fail(error, SG_ERROR_FAILED, "%s", sg_mqtt_dial_refusal(mqtt->reason));
    return sg_fail(error, SG_ERROR_FAILED, "the connection was closed");
}

static gboolean await_answers(SgMqtt *mqtt, gint64 wait_ms, int cancel_fd, GError **error)
{
    gint64 deadline_ms = sg_clock_boot_ms() + wait_ms;
    eventfd_t events;

    while (mqtt->pending > 0 && !mqtt->ended) {
        if (!sg_net_wait(mqtt->event_fd, POLLIN, deadline_ms, cancel_fd, error))
            return FALSE;
        eventfd_read(mqtt->event_fd, &events);
    }
    return mqtt->pending == 0 || fail_ended(mqtt, error);
}

static const char *status_topic(const SgMqtt *mqtt)
{
    return mqtt->options.visitor ? NULL : mqtt->options.link->status_topic;
}

/* A client serves one connection, so that nothing which was queued on it outlives it. */
static gboolean open_client(SgMqtt *mqtt, const SgMqttDial *dial, GError **error)
{
    const MQTTAsync_responseOptions response = callbacks(mqtt);
    MQTTAsync_createOptions options = MQTTAsync_createOptions_initializer;
    g_autofree char *client_id = mqtt->options.visitor
                                     ? g_strdup_printf("saltgateprobe%08x", g_random_int())
                                     : g_strdup(mqtt->options.link->client_id);

    options.MQTTVersion = mqtt->mqtt5 ? MQTTVERSION_5 : MQTTVERSION_3_1_1;
    options.maxBufferedMessages = G_MAXINT;
    int status = MQTTAsync_createWithOptions(&mqtt->paho, dial->uri, client_id,
                                             MQTTCLIENT_PERSISTENCE_NONE, NULL, &options);

    if (status == MQTTASYNC_SUCCESS) {
        MQTTAsync_setCallbacks(mqtt->paho, mqtt, on_lost, on_message, NULL);
        MQTTAsync_setDisconnected(mqtt->paho, mqtt, on_dismissed);
        status = sg_mqtt_dial_connect(dial, mqtt->paho, &response);
    }
    if (status != MQTTASYNC_SUCCESS)
        return sg_fail(error, SG_ERROR_FAILED, "%s", MQTTAsync_strerror(status));
    return await_answers(mqtt, ANSWER_MS, mqtt->options.cancel_fd, error);
}

static void client_free(SgMqtt *mqtt)
{
    gboolean busy = !mqtt->ended && mqtt->received_ms > sg_clock_boot_ms() - LINGER_MS;
    GArray *held = busy ? sg_linger_begin(mqtt->options.link->address.port) : NULL;

    if (mqtt->paho)
        MQTTAsync_destroy(&mqtt->paho);
    if (held)
        sg_linger_end(held, sg_clock_boot_ms() + LINGER_MS);
    if (mqtt->event_fd >= 0)
        close(mqtt->event_fd);
    g_free(mqtt->packets);
    sg_copies_free(mqtt->copies);
    g_free(mqtt);
}

static SgMqtt *connect_as(const SgMqttOptions *options, SgMqttDial *dial, GError **error)
{
    SgMqtt *mqtt = g_new0(SgMqtt, 1);
    g_autoptr(GError) failure = NULL;

    mqtt->options = *options;
    mqtt->pending = 1;
    mqtt->mqtt5 = dial->mqtt5;
    mqtt->event_fd = sg_net_move_high(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
    if (mqtt->event_fd < 0)
        sg_fail_errno(&failure, "eventfd");
    else if (open_client(mqtt, dial, &failure))
        return mqtt;
    int reason = mqtt->reason;
    gboolean closed = mqtt->ended;

    client_free(mqtt);
    if (dial->mqtt5 && sg_mqtt_dial_refuses_version(reason)) {
        dial->mqtt5 = FALSE;
        return connect_as(options, dial, error);
    }
    if (closed && !reason)
        sg_mqtt_dial_explain_close(options->link, options->cancel_fd, error);
    else
        g_propagate_error(error, g_steal_pointer(&failure));
    return NULL;
}

SgMqtt *sg_mqtt_connect(const SgMqttOptions *options, GError **error)
{
    static GOnce paho = G_ONCE_INIT;
    g_autoptr(SgMqttDial) dial =
        sg_mqtt_dial(options->link, options->visitor, options->cancel_fd, error);

    if (!dial)
        return NULL;
    g_once(&paho, start_paho, NULL);
    return connect_as(options, dial, error);
}

void sg_mqtt_close(SgMqtt *mqtt)
{
    if (!mqtt)
        return;
    if (status_topic(mqtt) && !mqtt->ended) {
        /* At QoS 0 the answer is that it was written, so no broker is waited for. */
        MQTTAsync_responseOptions response = callbacks(mqtt);

        mqtt->pending++;
        check_call(mqtt, MQTTAsync_send(mqtt->paho, status_topic(mqtt), strlen(SG_MQTT_OFFLINE),
                                        SG_MQTT_OFFLINE, 0, TRUE, &response));
        await_answers(mqtt, FAREWELL_MS, -1, NULL);
    }
    client_free(mqtt);
}

static void send_subscribe(SgMqtt *mqtt, Packet *packet, char *const *filters)
{
    MQTTAsync_responseOptions response = callbacks(mqtt);
    int qos[FILTERS_PER_PACKET];

    for (guint i = 0; i < packet->count; i++)
        qos[i] = 1;
    response.context = packet;
    response.onSuccess = mqtt->mqtt5 ? NULL : on_suback;
    response.onFailure = mqtt->mqtt5 ? NULL : on_subscribe_failed;
    response.onSuccess5 = mqtt->mqtt5 ? on_suback5 : NULL;
    response.onFailure5 = mqtt->mqtt5 ? on_subscribe_failed5 : NULL;
    check_call(mqtt, MQTTAsync_subscribeMany(mqtt->paho, packet->count, filters, qos, &response));
}

static guint count_packets(const GPtrArray *filters)
{
    return filters ? (filters->len + FILTERS_PER_PACKET - 1) / FILTERS_PER_PACKET : 0;
}

static void send_unsubscribes(SgMqtt *mqtt, const GPtrArray *filters)
{
    for (guint i = 0; i < filters->len; i += FILTERS_PER_PACKET) {
        MQTTAsync_responseOptions response = callbacks(mqtt);

        check_call(mqtt,
                   MQTTAsync_unsubscribeMany(mqtt->paho, MIN(filters->len - i, FILTERS_PER_PACKET),
                                             (char **)filters->pdata + i, &response));
    }
}

gboolean sg_mqtt_subscribe(SgMqtt *mqtt, const GPtrArray *filters, const GPtrArray *leaving,
                           GPtrArray *refused, GError **error)
{
    mqtt->pending = count_packets(filters) + count_packets(leaving);
    sg_copies_free(mqtt->copies);
    mqtt->copies = leaving ? sg_copies_new(leaving) : NULL;
    mqtt->packets = g_renew(Packet, mqtt->packets, count_packets(filters));
    for (guint i = 0; i < filters->len; i += FILTERS_PER_PACKET) {
        Packet *packet = &mqtt->packets[i / FILTERS_PER_PACKET];

        *packet = (Packet){ mqtt, MIN(filters->len - i, FILTERS_PER_PACKET) };
        send_subscribe(mqtt, packet, (char **)filters->pdata + i);
    }
    if (leaving)
        send_unsubscribes(mqtt, leaving);
    if (!await_answers(mqtt, SUBSCRIBE_MS, mqtt->options.cancel_fd, error))
        return FALSE;
    for (guint i = 0; i < filters->len; i++) {
        if (mqtt->packets[i / FILTERS_PER_PACKET].refused[i % FILTERS_PER_PACKET])
            g_ptr_array_add(refused, g_strdup(filters->pdata[i]));
    }
    return TRUE;
}

gboolean sg_mqtt_check_refused(const GPtrArray *refused, GError **error)
{
    if (refused->len == 0)
        return TRUE;
    g_autofree char *others =
        refused->len > 1 ? g_strdup_printf(" and %u more", refused->len - 1) : NULL;

    return sg_fail(
        error, SG_ERROR_FAILED,
        "the broker refuses the subscription to \"%.200s\"%s; allow it in the broker's access list",
        (char *)refused->pdata[0], others ?: "");
}

void sg_mqtt_announce(SgMqtt *mqtt)
{
    if (status_topic(mqtt))
        MQTTAsync_send(mqtt->paho, status_topic(mqtt), strlen(SG_MQTT_ONLINE), SG_MQTT_ONLINE, 1,
                       TRUE, NULL);
}

guint sg_mqtt_request(SgMqtt *mqtt, GPtrArray *requests)
{
    guint sent = 0;

    sg_request_drop_repeats(requests);
    for (guint i = 0; i < requests->len; i += 2) {
        const char *topic = requests->pdata[i], *payload = requests->pdata[i + 1];

        sent += MQTTAsync_send(mqtt->paho, topic, strlen(payload), payload, 0, FALSE, NULL) ==
                MQTTASYNC_SUCCESS;
    }
    g_ptr_array_set_size(requests, 0);
    return sent;
}

gboolean sg_mqtt_idle(SgMqtt *mqtt, gint64 deadline_ms, int wake_fd, GError **error)
{
    eventfd_t events;

    if (!mqtt->ended && sg_net_wait(mqtt->event_fd, POLLIN, deadline_ms, wake_fd, NULL))
        eventfd_read(mqtt->event_fd, &events);
    if (atomic_exchange(&mqtt->bloated, FALSE))
        sg_shed_paho_buffer(mqtt->options.cancel_fd);
    /* This takes the mutex that Paho holds during a callback. */
    return (MQTTAsync_isConnected(mqtt->paho) && !mqtt->ended) || fail_ended(mqtt, error);
}

#include "mqtt/link.h"

#include <sys/eventfd.h>
#include <unistd.h>

#include "core/backoff.h"
#include "core/clock.h"
#include "core/error.h"
#include "core/units.h"
#include "mqtt/alarms.h"
#include "mqtt/intake.h"
#include "mqtt/session.h"

/* Also bounds how late a step of the clock, or a hung callback, is noticed. */
#define SLEEP_MAX_MS SG_SECOND_MS
#define RETRY_FIRST_MS 250
#define RETRY_CAP_MS (5 * SG_SECOND_MS)
#define RESUBSCRIBE_MS (10 * SG_SECOND_MS)
/* A connection that is lost sooner does not shorten the pause before the next. */
#define SETTLED_MS (20 * SG_SECOND_MS)
/* So many connections in a row that the broker ends early point to a second client with our id. */
#define CLASH_CONNECTIONS 3
#define CLASH_PROBLEM                                                                              \
    "the broker ends our connection again and again, as it does when another gateway uses the "    \
    "same client id \"%.80s\" and takes part of our messages; give each gateway its own "          \
    "[gateway] name or client_id"
#define BLOCKED_PROBLEM                                                                            \
    "messages are left at the broker, as neither the spool nor HBase takes readings; free some "   \
    "disk space, or bring HBase back"

struct SgMqttLink {
    SgLinkConfig *config;
    SgIntake intake;
    SgAlarmQueue *alarms; /* or NULL */
    SgHeartbeat *heartbeat;
    pthread_t thread;
    gboolean started;
    int stop_fd, wake_fd;

    GMutex lock;
    SgLinkStatus status;
    GPtrArray *new_filters; /* until the thread takes them */
    gboolean stopping;

    /* The thread's own. */
    SgSession *session;
    SgMqtt *mqtt;
    GPtrArray *filters, *refused, *requests;
    gint64 resubscribe_ms;
    gint64 connected_ms;
    guint short_connections; /* in a row: those that did not settle */
};

static gboolean is_stopping(SgMqttLink *link)
{
    return g_atomic_int_get(&link->stopping);
}

static void report(SgMqttLink *link, gboolean connected, const char *problem)
{
    g_mutex_lock(&link->lock);
    gboolean changed = !g_str_equal(link->status.problem, problem);

    link->status.connected = connected;
    g_free(link->status.problem);
    link->status.problem = g_strdup(problem);
    g_mutex_unlock(&link->lock);

    if (!changed || is_stopping(link))
        return;
    if (*problem)
        sg_log(SG_LOG_WARNING, NULL, "link \"%s\": %s", link->config->name, problem);
    else
        sg_log(SG_LOG_INFO, NULL, "link \"%s\": subscribed at %s", link->config->name,
               link->config->url);
}

static gboolean has_clash(const SgMqttLink *link)
{
    return link->short_connections >= CLASH_CONNECTIONS;
}

static void report_clash(SgMqttLink *link, gboolean connected)
{
    g_autofree char *problem = g_strdup_printf(CLASH_PROBLEM, link->config->client_id);

    report(link, connected, problem);
}

static void report_subscriptions(SgMqttLink *link)
{
    g_autoptr(GError) error = NULL;

    if (has_clash(link))
        report_clash(link, TRUE);
    else
        report(link, TRUE, sg_mqtt_check_refused(link->refused, &error) ? "" : error->message);
    link->resubscribe_ms = sg_clock_boot_ms() + RESUBSCRIBE_MS;
}

static void check_session(SgMqttLink *link)
{
    const SgMqttFacts facts = sg_mqtt_facts(link->mqtt);
    const gboolean lost = !facts.session_present && sg_session_exists(link->session);

    if (!facts.session_present)
        sg_backlog_end(link->intake.backlog);
    g_mutex_lock(&link->lock);
    link->status.sessions_lost += lost;
    const gboolean shortened =
        facts.session_expiry_ms >= 0 && link->status.sessions_shortened++ == 0;

    g_mutex_unlock(&link->lock);
    if (lost)
        sg_log(SG_LOG_WARNING, NULL,
               "link \"%s\": the broker has lost our session, and with it the messages of the time "
               "that the gateway was away; turn on the broker's persistence",
               link->config->name);
    if (shortened) {
        g_autofree char *expiry = sg_duration_format(facts.session_expiry_ms);

        sg_log(SG_LOG_WARNING, NULL,
               "link \"%s\": the broker has shortened the session expiry to %s, so messages are "
               "lost if the gateway is away for longer; raise that limit at the broker",
               link->config->name, expiry);
    }
}

static void expect_network(SgMqttLink *link)
{
    sg_heartbeat_expect(link->heartbeat, sg_clock_boot_ms() + SG_MQTT_WAIT_MAX_MS);
}

static gboolean take_new_filters(SgMqttLink *link)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&link->lock);

    if (!link->new_filters || is_stopping(link))
        return FALSE;

    g_clear_pointer(&link->filters, g_ptr_array_unref);
    link->filters = g_steal_pointer(&link->new_filters);
    return TRUE;
}

/* Returns the boot time at which it is due again. */
static gint64 tick(SgMqttLink *link)
{
    GPtrArray *requests = link->requests;
    /* In this order, a sleep that starts from the boot time never ends before the tick. */
    gint64 wall_ms = sg_clock_wall_ms(), now_ms = sg_clock_boot_ms();
    gint64 wait_ms =
        sg_mqtt_devices_tick(link->intake.devices, now_ms, wall_ms, link->mqtt != NULL, requests);

    sg_session_tick(link->session, now_ms);
    if (requests->len > 0) {
        guint sent = sg_mqtt_request(link->mqtt, requests);

        g_mutex_lock(&link->lock);
        link->status.requests += sent;
        g_mutex_unlock(&link->lock);
    }
    gint64 due_ms = now_ms + MIN(wait_ms, SLEEP_MAX_MS);

    sg_heartbeat_expect(link->heartbeat, due_ms);
    return due_ms;
}

static gboolean subscribe(SgMqttLink *link, GError **error)
{
    expect_network(link);
    if (!sg_session_sync(link->session, link->mqtt, link->filters, link->refused, error))
        return FALSE;
    report_subscriptions(link);
    return TRUE;
}

static gboolean subscribe_to_refused(SgMqttLink *link, GError **error)
{
    g_autoptr(GPtrArray) filters = link->refused;

    link->refused = g_ptr_array_new_with_free_func(g_free);
    expect_network(link);
    if (!sg_mqtt_subscribe(link->mqtt, filters, NULL, 0, link->refused, error))
        return FALSE;
    report_subscriptions(link);
    return TRUE;
}

/* Sets @more if it should be called again at once. */
static gboolean do_what_is_due(SgMqttLink *link, gboolean *more, GError **error)
{
    const gint64 now_ms = sg_clock_boot_ms();

    expect_network(link);
    if (link->short_connections > 0 && now_ms - link->connected_ms >= SETTLED_MS) {
        link->short_connections = 0;
        report_subscriptions(link);
    }
    if (take_new_filters(link) && !subscribe(link, error))
        return FALSE;
    if (link->refused->len > 0 && now_ms >= link->resubscribe_ms &&
        !subscribe_to_refused(link, error))
        return FALSE;
    /* The tick writes a file. The disk may hang, and a restart would not cure that. */
    sg_heartbeat_pause(link->heartbeat);
    const gboolean announces = sg_backlog_tick(link->intake.backlog, now_ms, sg_clock_wall_ms());

    sg_heartbeat_expect(link->heartbeat, sg_clock_boot_ms() + SG_MQTT_WAIT_MAX_MS);
    if (announces && !sg_mqtt_announce(link->mqtt, error))
        return FALSE;
    return !link->alarms || sg_alarm_queue_publish(link->alarms, link->mqtt, more, error);
}

/* Returns when the connection has failed, or when it is time to stop. */
static void serve(SgMqttLink *link, GError **error)
{
    gboolean more = FALSE;
    eventfd_t wakes;

    check_session(link);
    take_new_filters(link);
    expect_network(link);
    if (!sg_session_sync(link->session, link->mqtt, link->filters, link->refused, error))
        return;
    sg_backlog_subscribed(link->intake.backlog, sg_clock_boot_ms());
    report_subscriptions(link);
    for (;;) {
        eventfd_read(link->wake_fd, &wakes);
        if (is_stopping(link) || !do_what_is_due(link, &more, error))
            return;
        sg_heartbeat_expect(link->heartbeat, sg_clock_boot_ms());
        const gint64 due_ms = tick(link);

        if (!sg_mqtt_idle(link->mqtt, more ? 0 : due_ms, link->wake_fd, error))
            return;
    }
}

static void close_connection(SgMqttLink *link, SgBackoff *backoff)
{
    const gboolean taken_over = sg_mqtt_facts(link->mqtt).taken_over;

    g_clear_pointer(&link->mqtt, sg_mqtt_close);
    if (sg_clock_boot_ms() - link->connected_ms >= SETTLED_MS)
        sg_backoff_reset(backoff);
    else if (!link->intake.blocked)
        link->short_connections++;
    if (taken_over)
        link->short_connections = MAX(link->short_connections, CLASH_CONNECTIONS);
}

static void run_connection(SgMqttLink *link, SgBackoff *backoff)
{
    const SgMqttOptions options = {
        link->config, FALSE, link->stop_fd, sg_intake_receive, sg_intake_echo, &link->intake,
    };
    g_autoptr(GError) error = NULL;

    expect_network(link);
    link->mqtt = sg_mqtt_connect(&options, &error);
    if (link->mqtt) {
        link->connected_ms = sg_clock_boot_ms();
        serve(link, &error);
        close_connection(link, backoff);
    } else {
        link->short_connections = 0;
    }
    sg_backlog_disconnected(link->intake.backlog, sg_clock_boot_ms(), sg_clock_wall_ms());
    if (link->intake.blocked) {
        report(link, FALSE, BLOCKED_PROBLEM);
    } else if (has_clash(link)) {
        report_clash(link, FALSE);
    } else if (error) {
        g_autofree char *problem = g_strdup_printf("%s: %s", link->config->url, error->message);

        report(link, FALSE, problem);
    }
}

static void *run(void *data)
{
    SgMqttLink *link = data;
    SgBackoff backoff = { RETRY_FIRST_MS, RETRY_CAP_MS };

    while (!is_stopping(link)) {
        if (!link->intake.blocked || sg_registry_commit(link->intake.registry, 0)) {
            link->intake.blocked = FALSE;
            run_connection(link, &backoff);
        }
        gint64 retry_ms = sg_clock_boot_ms() + sg_backoff_next_ms(&backoff);

        while (!is_stopping(link) && sg_clock_boot_ms() < retry_ms) {
            gint64 due_ms = tick(link);

            sg_net_wait(-1, 0, MIN(due_ms, retry_ms), link->stop_fd, NULL);
        }
    }
    return NULL;
}

SgMqttLink *sg_mqtt_link_start(SgLinkConfig *config, const SgConfig *whole,
                               const SgSourceContext *context, SgDiscovered *discovered,
                               GError **error)
{
    SgMqttLink *link = g_new0(SgMqttLink, 1);
    g_autofree char *name = g_strconcat("mqtt ", config->name, NULL);
    g_autofree char *away_path = sg_session_path(config, context->state_dir, "away");

    link->config = sg_link_config_ref(config);
    link->intake.registry = context->registry;
    link->intake.devices = sg_mqtt_devices_new(config, context->registry, discovered);
    link->intake.backlog = sg_backlog_open(away_path, sg_clock_boot_ms(), sg_clock_wall_ms(),
                                           sg_registry_clock_is_set(context->registry));
    link->heartbeat = sg_heartbeat_new(context->watchdog, name);
    link->session = sg_session_open(config, context->state_dir);
    link->refused = g_ptr_array_new_with_free_func(g_free);
    link->requests = sg_requests_new();
    link->filters = sg_mqtt_devices_apply(link->intake.devices, whole, sg_clock_boot_ms());
    g_mutex_init(&link->lock);
    link->status.source = SG_SOURCE_MQTT;
    link->status.name = link->config->name;
    link->status.problem = g_strdup_printf("connecting to %s", config->url);
    link->stop_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    link->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (config->alarm_topic) {
        link->alarms = sg_alarm_queue_new(config, whole->gateway.name, link->wake_fd);
        sg_registry_watch_alarms(context->registry, sg_alarm_queue_add, link->alarms);
    }
    if (link->stop_fd < 0 || link->wake_fd < 0)
        sg_fail_errno(error, "link \"%s\": eventfd", config->name);
    else
        link->started = sg_thread_start(&link->thread, name, run, link, error);
    if (!link->started)
        g_clear_pointer(&link, sg_mqtt_link_free);
    return link;
}

void sg_mqtt_link_cancel(SgMqttLink *link)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&link->lock);

    g_atomic_int_set(&link->stopping, TRUE);
    eventfd_write(link->stop_fd, 1);
    eventfd_write(link->wake_fd, 1);
}

void sg_mqtt_link_free(SgMqttLink *link)
{
    if (link->started) {
        sg_mqtt_link_cancel(link);
        pthread_join(link->thread, NULL);
    }
    if (link->alarms)
        sg_registry_unwatch_alarms(link->intake.registry, link->alarms);
    sg_alarm_queue_free(link->alarms);
    if (link->stop_fd >= 0)
        close(link->stop_fd);
    if (link->wake_fd >= 0)
        close(link->wake_fd);
    g_clear_pointer(&link->new_filters, g_ptr_array_unref);
    g_ptr_array_unref(link->filters);
    g_ptr_array_unref(link->refused);
    g_ptr_array_unref(link->requests);
    sg_session_free(link->session);
    sg_heartbeat_free(link->heartbeat);
    sg_mqtt_devices_free(link->intake.devices);
    sg_backlog_free(link->intake.backlog);
    sg_intake_clear(&link->intake);
    sg_link_config_unref(link->config);
    g_mutex_clear(&link->lock);
    g_free(link->status.problem);
    g_free(link);
}

const SgLinkConfig *sg_mqtt_link_config(const SgMqttLink *link)
{
    return link->config;
}

void sg_mqtt_link_apply(SgMqttLink *link, const SgConfig *config)
{
    GPtrArray *filters = sg_mqtt_devices_apply(link->intake.devices, config, sg_clock_boot_ms());

    if (!filters)
        return;
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&link->lock);

    g_clear_pointer(&link->new_filters, g_ptr_array_unref);
    link->new_filters = filters;
    eventfd_write(link->wake_fd, 1);
}

void sg_mqtt_link_status(SgMqttLink *link, SgLinkStatus *status)
{
    g_mutex_lock(&link->lock);
    *status = link->status;
    status->problem = *status->problem ? g_strdup(status->problem) : NULL;
    g_mutex_unlock(&link->lock);
    sg_mqtt_devices_count(link->intake.devices, status);
}

#include "modbus/link.h"

#include <stdatomic.h>

#include "core/clock.h"
#include "modbus/poll.h"
#include "modbus/relay.h"
#include "modbus/wire.h"

#define RECONNECT_FIRST_MS 250
#define RECONNECT_CAP_MS (5 * SG_SECOND_MS)

/* A read for `probe` waits so long for a moment when no poll is due. */
#define RELAY_WAIT_MS 250
#define RELAYS_MAX 128

typedef struct {
    guint unit;
    SgRequest request;
    SgRelayDone done;
    void *data;
} Relay;

struct SgLink {
    SgFiber *fiber;
    SgScheduler *own_scheduler; /* or NULL */
    SgHeartbeat *heartbeat;
    SgWire *wire;
    SgConnection *connection; /* the wire's */
    _Atomic gboolean changed, ending, ended, has_relays;

    GMutex lock;
    SgLinkConfig *newest_config;
    GPtrArray *newest_tasks;
    char *problem;
    GQueue relays;

    /* The rest is the fiber's. */
    SgLinkConfig *config;
    GPtrArray *tasks; /* the schedule's */
    SgSchedule *schedule;
    GString *cells;
    SgBackoff backoff;
    gint64 offset_us;  /* wall time less boot time, when the clocks were last read */
    gint64 connect_ms; /* boot time before which no connection is tried */
    gboolean used;     /* the connection has carried a request */
    guint overload;
    gint64 relayed_ms; /* boot time at which the latest read for `probe` ended */
};

/* Both clocks, read again if the thread was interrupted between them. */
static SgInstant read_clocks(SgLink *link)
{
    gint64 boot_us, wall_us;

    do {
        boot_us = sg_clock_boot_us();
        wall_us = sg_clock_wall_us();
    } while (sg_clock_boot_us() - boot_us > 1000);
    link->offset_us = wall_us - boot_us;
    return (SgInstant){ wall_us / 1000, boot_us / 1000 };
}

static void take_up_change(SgLink *link)
{
    SgLinkConfig *before = link->config;

    g_mutex_lock(&link->lock);
    link->changed = FALSE;
    link->config = sg_link_config_ref(link->newest_config);
    link->tasks = g_ptr_array_ref(link->newest_tasks);
    g_mutex_unlock(&link->lock);
    if (before)
        sg_link_config_unref(before);
    sg_connection_configure(link->connection, link->config);
    sg_schedule_set(link->schedule, link->tasks, link->config->timeout_ms);
    link->connect_ms = 0;
}

static char *explain_overload(const SgLink *link)
{
    return g_strdup_printf("the polls do not fit their interval, and %u%% are skipped; raise "
                           "`interval` or `max_gap`, give slow points `every`, or split the link",
                           link->overload);
}

static void publish_problem(SgLink *link)
{
    const char *unreachable = sg_wire_problem(link->wire);
    char *problem = unreachable      ? g_strdup(unreachable)
                    : link->overload ? explain_overload(link)
                                     : NULL;

    g_mutex_lock(&link->lock);
    g_free(link->problem);
    link->problem = problem;
    g_mutex_unlock(&link->lock);
}

static void watch_load(SgLink *link)
{
    const guint before = link->overload;

    link->overload = sg_schedule_overload(link->schedule);
    if (link->overload == before)
        return;
    publish_problem(link);
    if (!before || !link->overload) {
        g_autofree char *text = link->overload ? explain_overload(link) : NULL;

        sg_log(text ? SG_LOG_WARNING : SG_LOG_INFO, NULL, "link %s: %s", link->config->name,
               text ? text : "the polls fit their interval again");
    }
}

static void lose_link(SgLink *link)
{
    if (link->ending)
        return;
    link->connect_ms = sg_clock_boot_ms() + sg_backoff_next_ms(&link->backoff);
    publish_problem(link);
    for (guint i = 0; i < link->tasks->len; i++) {
        const SgTask *task = link->tasks->pdata[i];

        sg_device_fail(task->device, SG_DEVICE_OFFLINE, "%s", sg_wire_problem(link->wire));
    }
}

/* The cause for which the devices are offline is gone, and some will not be asked for long. */
static void regain_link(SgLink *link)
{
    const gint64 soon_ms = sg_clock_boot_ms() + RECONNECT_CAP_MS;

    for (guint i = 0; i < link->tasks->len; i++) {
        const SgTask *task = link->tasks->pdata[i];

        if (!task->down && sg_schedule_tick_boot_ms(link->schedule, task) > soon_ms)
            sg_device_await(task->device);
    }
}

static void connect_link(SgLink *link)
{
    const gboolean was_lost = sg_wire_problem(link->wire) != NULL;

    link->used = FALSE;
    if (!sg_wire_open(link->wire)) {
        lose_link(link);
        return;
    }
    sg_backoff_reset(&link->backoff);
    publish_problem(link);
    if (was_lost)
        regain_link(link);
}

static void serve(SgLink *link, SgTurn turn)
{
    link->used = TRUE;
    if (!sg_poll_device(link->wire, link->schedule, turn, link->cells))
        lose_link(link);
}

static void answer_relay(Relay *relay, const SgReply *reply, const char *problem)
{
    relay->done(relay->data, sg_relay_format_reply(reply, problem));
    g_free(relay);
}

static void refuse_relay(gpointer relay)
{
    answer_relay(relay, &(SgReply){ SG_REPLY_NO_LINK },
                 "the running gateway is busy, or is closing this link; try again");
}

/* Not inlined: its reply would be among the frames that each link keeps while it waits. */
static __attribute__((noinline)) void serve_relay(SgLink *link)
{
    SgReply reply;

    g_mutex_lock(&link->lock);
    Relay *relay = g_queue_pop_head(&link->relays);

    link->has_relays = link->relays.length > 0;
    g_mutex_unlock(&link->lock);
    const gboolean was_lost = sg_wire_problem(link->wire) != NULL;

    if (!sg_connection_is_open(link->connection) &&
        (!was_lost || link->connect_ms <= sg_clock_boot_ms()))
        connect_link(link);
    if (sg_connection_is_open(link->connection))
        sg_wire_exchange(link->wire, relay->unit, &relay->request, link->config->timeout_ms,
                         &reply);
    else
        reply = (SgReply){ SG_REPLY_NO_LINK };
    link->relayed_ms = sg_clock_boot_ms();
    if (link->ending)
        refuse_relay(relay);
    else
        answer_relay(relay, &reply, sg_wire_problem(link->wire));
}

/* The wait is on the boot clock, so no step of the wall clock lengthens it. */
static void sleep_until(SgLink *link, gint64 wall_ms)
{
    const gint64 until_us = wall_ms * 1000 - link->offset_us;

    sg_heartbeat_expect(link->heartbeat, until_us / 1000);
    if (!link->changed && !link->ending && !link->has_relays)
        sg_fiber_sleep(until_us);
}

/* A link that is not kept open connects so that its pause ends at the tick. */
static void step_closed(SgLink *link, SgInstant now, SgTurn turn)
{
    const SgLinkConfig *config = link->config;
    const gint64 allowed_ms = now.wall_ms + link->connect_ms - now.boot_ms;
    const gint64 wanted_ms =
        config->keep_open || turn.task ? now.wall_ms : turn.due_ms - config->connect_pause_ms;
    const gint64 connect_ms = MAX(allowed_ms, wanted_ms);

    if (connect_ms <= now.wall_ms || sg_connection_has_call(link->connection))
        connect_link(link);
    else if (turn.task)
        sg_schedule_pass(link->schedule, turn.task, TRUE);
    else
        sleep_until(link, MIN(connect_ms, turn.wake_ms));
}

static void step(SgLink *link)
{
    const SgInstant now = read_clocks(link);
    const SgTurn turn = sg_schedule_next(link->schedule, now);

    watch_load(link);
    if (link->has_relays && (!turn.task || now.boot_ms - link->relayed_ms >= RELAY_WAIT_MS))
        serve_relay(link);
    else if (!sg_connection_is_open(link->connection))
        step_closed(link, now, turn);
    else if (turn.task)
        serve(link, turn);
    else if (!link->config->keep_open &&
             (link->used || turn.due_ms - now.wall_ms > link->config->connect_pause_ms))
        sg_connection_close(link->connection);
    else
        sleep_until(link, turn.wake_ms);
}

static void run(void *data)
{
    SgLink *link = data;

    while (!link->ending) {
        if (link->changed)
            take_up_change(link);
        /* A modem may hang up, dial again or send heartbeats at any time. */
        if (link->config->kind == SG_LINK_LISTEN)
            sg_wire_idle(link->wire, 0);
        step(link);
    }
    sg_connection_leave(link->connection);
    sg_heartbeat_pause(link->heartbeat);
    link->ended = TRUE;
}

static void link_clear(SgLink *link)
{
    g_queue_clear_full(&link->relays, refuse_relay);
    sg_scheduler_free(link->own_scheduler);
    sg_schedule_free(link->schedule);
    sg_wire_free(link->wire);
    sg_heartbeat_free(link->heartbeat);
    g_clear_pointer(&link->config, sg_link_config_unref);
    sg_link_config_unref(link->newest_config);
    g_ptr_array_unref(link->newest_tasks);
    g_string_free(link->cells, TRUE);
    g_free(link->problem);
    g_mutex_clear(&link->lock);
    g_free(link);
}

SgLink *sg_link_start(SgLinkConfig *config, GPtrArray *tasks, const SgLinkContext *context,
                      GError **error)
{
    g_autofree char *name = g_strconcat("modbus ", config->name, NULL);
    SgLink *link = g_new0(SgLink, 1);

    g_mutex_init(&link->lock);
    link->heartbeat = sg_heartbeat_new(context->watchdog, name);
    link->wire = sg_wire_new(
        config, &(SgConnectionContext){ link->heartbeat, context->stop_fd, context->listener });
    link->connection = sg_wire_connection(link->wire);
    link->schedule = sg_schedule_new();
    link->cells = g_string_new(NULL);
    link->backoff = (SgBackoff){ RECONNECT_FIRST_MS, RECONNECT_CAP_MS };
    link->newest_config = sg_link_config_ref(config);
    link->newest_tasks = tasks;
    link->changed = TRUE;
    if (config->kind == SG_LINK_SERIAL)
        link->own_scheduler = sg_scheduler_new(name, error);
    SgScheduler *scheduler =
        config->kind == SG_LINK_SERIAL ? link->own_scheduler : context->scheduler;

    if (!scheduler) {
        link_clear(link);
        return NULL;
    }
    link->fiber = sg_fiber_new(scheduler, run, link);
    sg_fiber_wake(link->fiber);
    return link;
}

void sg_link_update(SgLink *link, SgLinkConfig *config, GPtrArray *tasks)
{
    g_mutex_lock(&link->lock);
    sg_link_config_unref(link->newest_config);
    g_ptr_array_unref(link->newest_tasks);
    link->newest_config = sg_link_config_ref(config);
    link->newest_tasks = tasks;
    link->changed = TRUE;
    g_mutex_unlock(&link->lock);
    sg_fiber_wake(link->fiber);
}

gboolean sg_link_has_key(const SgLink *link, const char *key)
{
    g_autofree char *own = sg_relay_key(link->newest_config);

    return g_str_equal(own, key);
}

void sg_link_relay(SgLink *link, guint unit, const SgRequest *request, SgRelayDone done, void *data)
{
    Relay *relay = g_new(Relay, 1);

    *relay = (Relay){ unit, *request, done, data };
    g_mutex_lock(&link->lock);
    if (link->relays.length < RELAYS_MAX)
        g_queue_push_tail(&link->relays, g_steal_pointer(&relay));
    link->has_relays = TRUE;
    g_mutex_unlock(&link->lock);
    if (relay)
        refuse_relay(relay);
    sg_fiber_wake(link->fiber);
}

void sg_link_end(SgLink *link)
{
    link->ending = TRUE;
    sg_connection_abort(link->connection);
    sg_fiber_wake(link->fiber);
}

gboolean sg_link_has_ended(SgLink *link)
{
    return link->ended;
}

void sg_link_free(SgLink *link)
{
    sg_fiber_join(link->fiber);
    link_clear(link);
}

void sg_link_status(SgLink *link, SgLinkStatus *status)
{
    *status = (SgLinkStatus){ .requests = sg_wire_requests(link->wire) };
    g_mutex_lock(&link->lock);
    status->name = link->newest_config->name;
    status->problem = g_strdup(link->problem);
    status->source = SG_SOURCE_MODBUS;
    g_mutex_unlock(&link->lock);
    status->connected = sg_connection_is_open(link->connection);
}

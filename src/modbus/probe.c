#include "modbus/probe.h"

#include <stdio.h>

#include "core/clock.h"
#include "modbus/relay.h"
#include "modbus/report.h"
#include "modbus/wire.h"

typedef struct {
    const SgProbe *probe;
    const GPtrArray *devices;
    SgConnectionContext context;
    GHashTable *routes;    /* SgLinkConfig -> Route */
    gint64 calls_until_ms; /* modems are waited for until this boot time */
    guint failed;
} Job;

/* The way to one link. */
typedef struct {
    Job *job;
    const SgDeviceConfig *device; /* that is being read */
    SgWire *wire;                 /* NULL for as long as the gateway reads for us */
    char *problem;                /* once set, the link is not tried again */
} Route;

static void route_free(gpointer data)
{
    Route *route = data;

    sg_wire_free(route->wire);
    g_free(route->problem);
    g_free(route);
}

static gboolean ask_gateway(Route *route, const SgRequest *request, SgReply *reply)
{
    const SgProbe *probe = route->job->probe;
    g_autofree char *line =
        sg_relay_format_request(route->device->link, route->device->unit, request);
    g_autofree char *answer = probe->ask_gateway(probe, line);
    g_autofree char *problem = NULL;

    if (!answer || !sg_relay_parse_reply(answer, reply, &problem))
        return FALSE;
    if (reply->outcome == SG_REPLY_NO_LINK)
        route->problem = g_steal_pointer(&problem);
    return TRUE;
}

static Route *find_route(Job *job, SgLinkConfig *link)
{
    if (!g_hash_table_contains(job->routes, link))
        g_hash_table_insert(job->routes, link, g_memdup2(&(Route){ job }, sizeof(Route)));
    return g_hash_table_lookup(job->routes, link);
}

/* Modems dial in any order, so all on the port are expected from now on. */
static void make_own_wire(Route *route)
{
    Job *job = route->job;
    SgLinkConfig *link = route->device->link;

    if (link->kind != SG_LINK_LISTEN) {
        route->wire = sg_wire_new(link, &job->context);
        return;
    }
    job->calls_until_ms = sg_clock_boot_ms() + job->probe->wait_ms;
    for (guint i = 0; i < job->devices->len; i++) {
        SgLinkConfig *other = ((SgDeviceConfig *)job->devices->pdata[i])->link;
        Route *sibling = find_route(job, other);

        if (other->kind == SG_LINK_LISTEN && other->address.port == link->address.port &&
            !sibling->wire) {
            sibling->wire = sg_wire_new(other, &job->context);
            sg_connection_expect_call(sg_wire_connection(sibling->wire));
        }
    }
}

static void await_call(const Route *route)
{
    const gint64 until_ms = route->job->calls_until_ms;

    while (!sg_wire_open(route->wire) && sg_clock_boot_ms() < until_ms)
        sg_fiber_sleep(until_ms * 1000);
}

static void exchange(void *data, const SgRequest *request, SgReply *reply)
{
    Route *route = data;
    const SgDeviceConfig *device = route->device;

    *reply = (SgReply){ SG_REPLY_NO_LINK };
    if (route->problem || (!route->wire && ask_gateway(route, request, reply)))
        return;
    if (!route->wire)
        make_own_wire(route);
    if (device->link->kind == SG_LINK_LISTEN && !sg_wire_openings(route->wire))
        await_call(route);
    sg_wire_exchange(route->wire, device->unit, request, device->link->timeout_ms, reply);
    if (reply->outcome == SG_REPLY_NO_LINK)
        route->problem = g_strdup(sg_wire_problem(route->wire));
}

static void probe_devices(void *data)
{
    Job *job = data;
    const SgProbe *probe = job->probe;

    job->routes = g_hash_table_new_full(NULL, NULL, NULL, route_free);
    for (guint i = 0; i < job->devices->len; i++) {
        const SgDeviceConfig *device = job->devices->pdata[i];
        Route *route = find_route(job, device->link);

        route->device = device;
        g_autoptr(SgModbusSample) sample = sg_modbus_sample_take(device, exchange, route);

        if (!sample->error)
            sample->error = g_strdup(route->problem);
        job->failed += sample->error != NULL;
        if (probe->json) {
            g_ptr_array_add(probe->json, sg_modbus_sample_json(sample, probe->orders));
            continue;
        }
        if (i > 0)
            putchar('\n');
        sg_modbus_sample_print(sample, probe->orders);
    }
    g_hash_table_unref(job->routes);
}

/* It runs on a fiber, as a link does, so that a modem can dial in meanwhile. */
guint sg_modbus_probe(const SgProbe *probe, const GPtrArray *devices)
{
    g_autoptr(GError) error = NULL;
    SgScheduler *scheduler = sg_scheduler_new("probe", &error);
    SgListener *listener = scheduler ? sg_listener_new(scheduler, -1, &error) : NULL;
    Job job = { probe, devices, { .cancel_fd = -1, .listener = listener } };
    SgFiber *fiber = listener ? sg_fiber_new(scheduler, probe_devices, &job) : NULL;

    if (fiber)
        sg_fiber_join(fiber);
    else
        sg_log(SG_LOG_ERROR, NULL, "%s", error->message);
    sg_listener_free(listener);
    sg_scheduler_free(scheduler);
    return fiber ? job.failed : devices->len;
}

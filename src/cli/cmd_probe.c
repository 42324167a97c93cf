#include <stdio.h>
#include <stdlib.h>

#include "cli/cli.h"
#include "core/suggest.h"
#include "core/text.h"
#include "core/units.h"
#include "daemon/remote.h"
#include "daemon/request.h"
#include "daemon/sockets.h"
#include "daemon/sources.h"

#define DEFAULT_WAIT "30s"
#define RELAY_TIMEOUT_SECONDS 120

static char *ask_gateway(const SgProbe *probe, const char *line)
{
    g_autofree char *request = g_strconcat(SG_REQUEST_RELAY_PREFIX, line, NULL);

    return sg_remote_ask(probe->config->gateway.socket, request, RELAY_TIMEOUT_SECONDS, NULL);
}

static gboolean refuse_id(const SgConfig *config, const char *id, GError **error)
{
    g_autofree const char **ids = g_new0(const char *, config->devices->len + 1);
    g_autofree char *wildcard = NULL;

    if (g_hash_table_contains(config->devices_by_id, id))
        return sg_fail(error, SG_ERROR_USAGE, "device \"%s\" is off; remove its enabled = no", id);
    for (guint i = 0; i < config->devices->len; i++) {
        const SgDeviceConfig *device = config->devices->pdata[i];

        ids[i] = device->id;
        if (device->wildcard && !wildcard)
            wildcard = g_strdup_printf("if [devices %s] is to find it, run `saltgate probe %s`",
                                       device->id, device->id);
    }
    g_autofree char *cure = sg_suggest(id, ids, wildcard ?: "add a [device] section for it");

    return sg_fail(error, SG_ERROR_USAGE, "%s has no device \"%s\"; %s", config->path, id, cure);
}

static const SgDeviceConfig *find_wildcard(const SgConfig *config, const char *id)
{
    const SgDeviceConfig *wildcard = NULL;

    for (guint i = 0; i < SG_SOURCE_KINDS && !wildcard; i++) {
        if (sg_sources[i]->find_wildcard)
            wildcard = sg_sources[i]->find_wildcard(config, id);
    }
    return wildcard;
}

/* Returns how many of @chosen could not be read in full. */
static guint probe_by_source(const SgProbe *probe, const GPtrArray *chosen)
{
    guint failed = 0, done = 0;

    for (guint source = 0; source < SG_SOURCE_KINDS; source++) {
        g_autoptr(GPtrArray) devices = g_ptr_array_new();

        for (guint i = 0; i < chosen->len; i++) {
            SgDeviceConfig *device = chosen->pdata[i];

            if (device->link->source == source)
                g_ptr_array_add(devices, device);
        }
        if (devices->len == 0)
            continue;
        if (done++ > 0 && !probe->json)
            putchar('\n');
        failed += sg_sources[source]->probe(probe, devices);
    }
    return failed;
}

/* No id means every device. */
static gboolean choose(const SgConfig *config, char *const *ids, GPtrArray *chosen, GError **error)
{
    g_autoptr(GHashTable) found = g_hash_table_new(g_str_hash, g_str_equal);

    for (guint i = 0; i < config->devices->len; i++) {
        SgDeviceConfig *device = config->devices->pdata[i];

        if (*ids && !g_strv_contains((const char *const *)ids, device->id))
            continue;
        g_hash_table_add(found, device->id);
        g_ptr_array_add(chosen, sg_device_config_ref(device));
    }
    for (; *ids; ids++) {
        if (!g_hash_table_add(found, *ids))
            continue;
        const SgDeviceConfig *wildcard = find_wildcard(config, *ids);

        if (!wildcard)
            return refuse_id(config, *ids, error);
        g_ptr_array_add(chosen, sg_device_config_narrow(wildcard, *ids));
    }
    return config->devices->len > 0 ||
           sg_fail(error, SG_ERROR_FAILED, "%s has no devices; add a [device] section",
                   config->path);
}

static void print_json(const GPtrArray *objects)
{
    putchar('[');
    for (guint i = 0; i < objects->len; i++)
        printf("%s%s", i ? ",\n" : "", (char *)objects->pdata[i]);
    puts("]");
}

int sg_cmd_probe(SgCli *cli, GError **error)
{
    gboolean as_json = FALSE, orders = FALSE;
    g_autofree char *wait = NULL;
    const GOptionEntry options[] = {
        { "json", 0, 0, G_OPTION_ARG_NONE, &as_json,
          "Print a JSON array, with an object a device" },
        { "orders", 0, 0, G_OPTION_ARG_NONE, &orders,
          "Show each Modbus value in all four byte orders" },
        { "wait", 0, 0, G_OPTION_ARG_FILENAME, &wait,
          "How long to wait for MQTT messages, or for a modem to dial in [" DEFAULT_WAIT "]",
          "DURATION" },
        G_OPTION_ENTRY_NULL,
    };
    gint64 wait_ms;

    if (!sg_cli_parse(cli, "[DEVICE...]", options, "saltgate probe meter-02 --orders", error))
        return EXIT_FAILURE;
    if (!sg_duration_parse(wait ? wait : DEFAULT_WAIT, &wait_ms, error)) {
        g_prefix_error(error, "--wait: ");
        return EXIT_FAILURE;
    }
    g_autoptr(SgConfig) config = sg_cli_load_config(cli, error);
    g_autoptr(GPtrArray) chosen =
        g_ptr_array_new_with_free_func((GDestroyNotify)sg_device_config_unref);
    g_autoptr(GPtrArray) json = as_json ? g_ptr_array_new_with_free_func(g_free) : NULL;

    if (!config || !choose(config, cli->args, chosen, error))
        return EXIT_FAILURE;
    sg_cli_print_warnings(config);
    sg_socket_prepare_process();
    guint failed =
        probe_by_source(&(SgProbe){ config, orders, wait_ms, json, ask_gateway }, chosen);

    if (json)
        print_json(json);
    if (failed > 0)
        sg_fail(error, SG_ERROR_FAILED, "%u device%s could not be read in full", failed,
                sg_plural_s(failed));
    return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}

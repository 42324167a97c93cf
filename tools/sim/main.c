#include <glib-unix.h>
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>

#include "buses.h"
#include "cli/report.h"
#include "core/error.h"
#include "core/text.h"
#include "daemon/sockets.h"
#include "layout.h"
#include "publisher.h"

static gboolean quit(gpointer loop)
{
    g_main_loop_quit(loop);
    return G_SOURCE_CONTINUE;
}

static gboolean play(const SgConfig *config, GPtrArray *plant, int seconds, GError **error)
{
    g_autoptr(GMainLoop) loop = g_main_loop_new(NULL, FALSE);
    g_autoptr(SimBuses) buses = sim_buses_open(plant, error);
    g_autoptr(GPtrArray) publishers =
        g_ptr_array_new_with_free_func((GDestroyNotify)sim_publisher_free);

    if (!buses)
        return FALSE;
    for (guint i = 0; i < config->links->len; i++) {
        const SgLinkConfig *link = config->links->pdata[i];

        if (link->source == SG_SOURCE_MODBUS)
            continue;
        SimPublisher *publisher = sim_publisher_new(plant, link, error);

        if (!publisher)
            return FALSE;
        g_ptr_array_add(publishers, publisher);
    }
    g_unix_signal_add(SIGINT, quit, loop);
    g_unix_signal_add(SIGTERM, quit, loop);
    if (seconds > 0)
        g_timeout_add_seconds(seconds, quit, loop);
    sg_log(SG_LOG_INFO, NULL, "simulating %u device%s on %u link%s", plant->len,
           sg_plural_s(plant->len), config->links->len, sg_plural_s(config->links->len));
    g_main_loop_run(loop);
    return TRUE;
}

static SgConfig *load_text(const char *text, GError **error)
{
    g_autofree char *path = NULL;
    int fd = g_file_open_tmp("plant-XXXXXX.conf", &path, error);

    if (fd < 0)
        return NULL;
    close(fd);
    SgConfig *config =
        g_file_set_contents(path, text, -1, error) ? sg_config_load(path, error) : NULL;

    unlink(path);
    return config;
}

static gboolean simulate(const SgConfig *config, GStrv faults, int seconds, GError **error)
{
    g_autoptr(GPtrArray) plant = sim_plant_new(config, error);

    for (; plant && faults && *faults; faults++) {
        if (!sim_plant_add_fault(plant, *faults, error))
            return FALSE;
    }
    return plant && play(config, plant, seconds, error);
}

static gboolean run(GStrv *args, SimLayout *layout, GError **error)
{
    g_autoptr(GOptionContext) context = g_option_context_new(NULL);
    g_autofree char *path = NULL;
    g_auto(GStrv) faults = NULL;
    gboolean print = FALSE;
    int seconds = 0;
    const GOptionEntry options[] = {
        { "config", 'c', 0, G_OPTION_ARG_FILENAME, &path,
          "Play the devices of this configuration, not a generated plant", "FILE" },
        { "fault", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &faults,
          "silent, gone, holes, invalid, late, slow, cut, echo, wrong-unit, garbage, stray, "
          "wrong-length or wrong-id",
          "DEVICE=FAULT[:START[:LENGTH]]" },
        { "seconds", 0, 0, G_OPTION_ARG_INT, &seconds, "Stop after this long", "N" },
        { "devices", 0, 0, G_OPTION_ARG_INT, &layout->devices, "Devices in the plant [10]", "N" },
        { "zones", 0, 0, G_OPTION_ARG_INT, &layout->zones, "Temperatures a device [6]", "N" },
        { "profile", 0, 0, G_OPTION_ARG_FILENAME, &layout->profile_path,
          "A profile in place of the zones", "FILE" },
        { "mqtt-devices", 0, 0, G_OPTION_ARG_INT, &layout->mqtt_devices,
          "How many of the devices use MQTT [0]", "N" },
        { "broker", 0, 0, G_OPTION_ARG_FILENAME, &layout->broker,
          "Their broker [mqtt://127.0.0.1:1883]", "URL" },
        { "port", 0, 0, G_OPTION_ARG_INT, &layout->first_port,
          "The first Modbus link's port [15020]", "N" },
        { "units-per-link", 0, 0, G_OPTION_ARG_INT, &layout->units_per_link,
          "Devices that share a Modbus link [1]", "N" },
        { "interval", 0, 0, G_OPTION_ARG_FILENAME, &layout->interval, "Of polls and messages [1s]",
          "DURATION" },
        { "print-config", 0, 0, G_OPTION_ARG_NONE, &print,
          "Print the plant's configuration, and stop" },
        G_OPTION_ENTRY_NULL,
    };

    g_option_context_set_summary(context, "Plays Modbus and MQTT devices on this machine.");
    g_option_context_set_description(
        context, "Example:\n  saltgate-sim --devices 50 --print-config > plant.conf\n"
                 "  saltgate-sim -c plant.conf --fault device3=silent:1m:30s");
    g_option_context_add_main_entries(context, options, NULL);
    if (!g_option_context_parse_strv(context, args, error))
        return FALSE;
    if ((*args)[1])
        return sg_fail(error, SG_ERROR_USAGE, "\"%s\" is not expected; see --help", (*args)[1]);
    if (path && print)
        return sg_fail(error, SG_ERROR_USAGE,
                       "--print-config is for a generated plant; leave out -c");
    g_autofree char *text = path ? NULL : sim_layout_describe(layout, error);
    g_autoptr(SgConfig) config = path   ? sg_config_load(path, error)
                                 : text ? load_text(text, error)
                                        : NULL;

    if (config && print)
        fputs(text, stdout);
    return config && (print || simulate(config, faults, seconds, error));
}

int main(int argc, char **argv)
{
    SimLayout layout = { .devices = 10, .zones = 6, .units_per_link = 1, .first_port = 15020 };
    g_auto(GStrv) args = g_strdupv(argv);
    g_autoptr(GError) error = NULL;

    setlocale(LC_CTYPE, "C.UTF-8");
    sg_socket_prepare_process();
    run(&args, &layout, &error);
    g_free(layout.broker);
    g_free(layout.interval);
    g_free(layout.profile_path);
    return sg_cli_finish("saltgate-sim", EXIT_SUCCESS, error);
}

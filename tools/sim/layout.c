#include "layout.h"

#include "core/error.h"

#define DEVICES_MAX 100000
#define ZONES_MAX 10000
#define UNITS_MAX 247

static void add_zones(GString *text, const SimLayout *layout, gboolean mqtt)
{
    g_string_append(text, mqtt ? "\n[profile mqtt-zones]\ntime = json /time\n"
                               : "\n[profile modbus-zones]\n");
    for (int zone = 1; zone <= layout->zones; zone++) {
        if (mqtt)
            g_string_append_printf(text, "point.zone%d = json /zone%d unit=°C\n", zone, zone);
        else
            g_string_append_printf(text, "point.zone%d = holding %d int16 scale=0.1 unit=°C\n",
                                   zone, zone - 1);
    }
}

/* Copies the file into @text, and returns the name of its first profile. */
static char *add_profile(GString *text, const char *path, GError **error)
{
    g_autoptr(GRegex) header =
        g_regex_new("^\\s*\\[\\s*profile\\s+([^]]*?)\\s*\\]",
                    G_REGEX_MULTILINE | G_REGEX_CASELESS | G_REGEX_RAW, 0, NULL);
    g_autofree char *contents = NULL;
    g_autoptr(GMatchInfo) match = NULL;

    if (!g_file_get_contents(path, &contents, NULL, error))
        return NULL;
    if (!g_regex_match(header, contents, 0, &match)) {
        sg_fail(error, SG_ERROR_USAGE, "%s has no [profile NAME] section", path);
        return NULL;
    }
    g_string_append_printf(text, "\n%s", contents);
    return g_match_info_fetch(match, 1);
}

static void add_device(GString *text, const SimLayout *layout, int index, const char *profile)
{
    gboolean mqtt = index >= layout->devices - layout->mqtt_devices;
    int link = index / layout->units_per_link, unit = index % layout->units_per_link + 1;

    if (!mqtt && unit == 1)
        g_string_append_printf(text, "\n[modbus line%d]\nurl = tcp://127.0.0.1:%d\n", link,
                               layout->first_port + link);
    g_string_append_printf(text, "\n[device device%d]\nprofile = %s\n", index,
                           profile ? profile
                           : mqtt  ? "mqtt-zones"
                                   : "modbus-zones");
    if (mqtt)
        g_string_append(text, "link = broker\ntopic = plant/{device}\n");
    else
        g_string_append_printf(text, "link = line%d\nunit = %d\n", link, unit);
    if (layout->interval)
        g_string_append_printf(text, "interval = %s\n", layout->interval);
}

static gboolean check_range(const char *option, int value, int low, int high, GError **error)
{
    return (value >= low && value <= high) ||
           sg_fail(error, SG_ERROR_USAGE, "--%s is %d; give %d to %d", option, value, low, high);
}

char *sim_layout_describe(const SimLayout *layout, GError **error)
{
    g_autoptr(GString) text = g_string_new("; A simulated plant, written by saltgate-sim.\n");
    g_autofree char *profile = NULL;

    if (!check_range("devices", layout->devices, 1, DEVICES_MAX, error) ||
        !check_range("mqtt-devices", layout->mqtt_devices, 0, layout->devices, error) ||
        !check_range("zones", layout->zones, 1, ZONES_MAX, error) ||
        !check_range("units-per-link", layout->units_per_link, 1, UNITS_MAX, error) ||
        !check_range("port", layout->first_port, 1, G_MAXUINT16, error))
        return NULL;
    if (layout->profile_path) {
        profile = add_profile(text, layout->profile_path, error);
        if (!profile)
            return NULL;
    }
    if (!profile && layout->mqtt_devices < layout->devices)
        add_zones(text, layout, FALSE);
    if (!profile && layout->mqtt_devices > 0)
        add_zones(text, layout, TRUE);
    if (layout->mqtt_devices > 0)
        g_string_append_printf(text, "\n[mqtt broker]\nurl = %s\n",
                               layout->broker ? layout->broker : "mqtt://127.0.0.1:1883");
    for (int i = 0; i < layout->devices; i++)
        add_device(text, layout, i, profile);
    return g_string_free(g_steal_pointer(&text), FALSE);
}

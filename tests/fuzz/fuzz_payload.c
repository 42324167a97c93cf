/* A message through the whole MQTT source. The first byte picks the topic and the retained flag. */
#include <glib/gstdio.h>

#include "../unit/support/mqtt_site.h"

static const char devices[] =
    "[device d]\nlink = m\ntopic = json, both\n"
    "availability_topic = lwt\n"
    "time = json /t\ntime_zone = Europe/Berlin\n"
    "point.a = json /a /b/0\n"
    "point.s = json /s string\n"
    "point.n = json /n /a scale=0.1 offset=-40 invalid=-999,n/a\n"
    "point.p = payload topic=bare\n"
    "point.q = payload topic=both scale=1e3\n"
    "error_when = a > 5\n"
    "[device list]\nlink = m\ntopic = list\neach = json $.l[*]\ndevice_from = json /id\n"
    "time = json /t\ntime_format = %d.%m.%y %H%M%S%f %z\npoint.v = json @.v $.c[?@.k=='a'].v\n"
    "[device text]\nlink = m\ntopic = text\nsplit = \", \"\ntime = json /0\npoint.v = json $[-1]\n";

static Site *start(void)
{
    g_autofree char *directory = g_dir_make_tmp("saltgate-fuzz-XXXXXX", NULL);
    g_autofree char *path = g_build_filename(directory, "site.conf", NULL);
    Site *site = site_new(directory, devices);

    g_remove(path);
    g_rmdir(directory);
    return site;
}

int LLVMFuzzerTestOneInput(const guint8 *data, size_t bytes)
{
    static const char *const topics[] = { "json", "bare", "both", "lwt", "list", "text" };
    static Site *site;

    site = site ?: start();
    if (bytes == 0)
        return 0;
    /* On a clock that stands still, the runs would add up to a flood. */
    site->now_ms += 10;
    site_deliver(site, topics[(data[0] & 3) + (data[0] & 8 && !(data[0] & 2) ? 4 : 0)],
                 (SgText){ (const char *)data + 1, bytes - 1 }, data[0] & 4);
    g_assert_cmpstr(site_send(site, "json", "{\"s\":\"x\"}"), ==, "d s=x;");
    return 0;
}

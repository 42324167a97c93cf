#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/cli.h"
#include "core/salt.h"
#include "core/text.h"
#include "core/units.h"
#include "modbus/plan.h"

#define BAR_COLUMNS 30

/* What the devices of one link come to. */
typedef struct {
    guint devices;
    guint wildcards;
    guint64 points;
    double requests;
    double busy; /* the share of time in which a serial line is in use */
    gint64 shortest_ms;
    const SgDeviceConfig *costed;
    SgCycleCost cost;
} Load;

static void add_device(Load *load, const SgDeviceConfig *device)
{
    if (device->wildcard) {
        load->wildcards++;
        return;
    }
    load->devices++;
    load->points += device->profile->n_points;
    if (device->link->source != SG_SOURCE_MODBUS)
        return;
    if (!load->costed || load->costed->profile != device->profile ||
        load->costed->interval_ms != device->interval_ms) {
        load->costed = device;
        load->cost = sg_plan_cost(device);
    }
    load->requests += load->cost.requests;
    load->busy += load->cost.wire_ms / (double)device->interval_ms;
    if (load->shortest_ms == 0 || device->interval_ms < load->shortest_ms)
        load->shortest_ms = device->interval_ms;
}

static void print_load(const Load *load)
{
    printf("%u device%s, %" G_GUINT64_FORMAT " point%s", load->devices, sg_plural_s(load->devices),
           load->points, sg_plural_s(load->points));
    if (load->requests > 0)
        printf(", %.*f request%s per cycle", load->requests == (guint64)load->requests ? 0 : 1,
               load->requests, load->requests == 1.0 ? "" : "s");
    if (load->wildcards > 0)
        printf(", %u wildcard%s", load->wildcards, sg_plural_s(load->wildcards));
    putchar('\n');
}

static void print_link(const SgLinkConfig *link, const Load *load)
{
    g_autofree char *name = sg_text_printable(link->name);
    g_autofree char *url = sg_text_printable(link->url);

    printf("  %s (%s): ", name, url);
    print_load(load);
    if (link->kind != SG_LINK_SERIAL || load->devices == 0)
        return;
    g_autofree char *interval = sg_duration_format(load->shortest_ms);

    printf("    wire time at %u 8%c%u: %.0fms of each %s interval (%.0f%%)\n", link->baud,
           link->parity, link->stop_bits, load->busy * (double)load->shortest_ms, interval,
           load->busy * 100);
    if (load->busy > 1)
        fprintf(stderr,
                "warning: link \"%s\": a cycle does not fit, so polls will be skipped; raise "
                "interval or baud, or give slow points every=\n",
                name);
}

static void print_links(const SgConfig *config)
{
    g_autoptr(GHashTable) loads = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    Load total = { 0 };

    for (guint i = 0; i < config->links->len; i++)
        g_hash_table_insert(loads, config->links->pdata[i], g_new0(Load, 1));
    for (guint i = 0; i < config->devices->len; i++) {
        const SgDeviceConfig *device = config->devices->pdata[i];

        add_device(g_hash_table_lookup(loads, device->link), device);
    }
    for (guint i = 0; i < config->links->len; i++) {
        const Load *load = g_hash_table_lookup(loads, config->links->pdata[i]);

        total.devices += load->devices;
        total.wildcards += load->wildcards;
        total.points += load->points;
        total.requests += load->requests;
    }
    print_load(&total);
    for (guint i = 0; i < config->links->len; i++)
        print_link(config->links->pdata[i], g_hash_table_lookup(loads, config->links->pdata[i]));
}

static void print_buckets(const SgConfig *config)
{
    guint buckets = config->hbase.buckets, most = 0, used = 0;
    g_autofree guint *counts = g_new0(guint, buckets);

    for (guint i = 0; i < config->devices->len; i++) {
        const SgDeviceConfig *device = config->devices->pdata[i];
        g_autofree char *id = g_strconcat(config->gateway.device_prefix, device->id, NULL);
        guint *count = &counts[sg_salt_bucket(id, buckets)];

        if (!device->wildcard) {
            used += ++*count == 1;
            most = MAX(most, *count);
        }
    }
    if (most == 0)
        return;
    printf("devices per bucket (%u of %u in use):\n", used, buckets);
    for (guint i = 0; i < buckets; i++) {
        guint columns = most <= BAR_COLUMNS ? counts[i] : counts[i] * BAR_COLUMNS / most;
        g_autofree char *bar = g_strnfill(columns, '#');

        printf("  %02u %6u%s%s\n", i, counts[i], columns ? " " : "", bar);
    }
}

/* Only a warning: the daemon may run as another user, or get the file as a credential. */
static void warn_if_unreadable(const char *key, const char *path)
{
    if (!path || access(path, R_OK) == 0)
        return;
    const char *cause = g_strerror(errno);
    g_autofree char *safe = sg_text_printable(path);

    fprintf(stderr, "warning: %s %s: %s; make sure that the gateway can read it\n", key, safe,
            cause);
}

static void warn_of_tls_files(const SgTlsConfig *files)
{
    warn_if_unreadable("ca_file", files->ca_file);
    warn_if_unreadable("cert_file", files->cert_file);
    warn_if_unreadable("key_file", files->key_file);
}

static void warn(const SgConfig *config)
{
    sg_cli_print_warnings(config);
    warn_of_tls_files(&config->hbase.tls_files);
    warn_if_unreadable("keytab", config->hbase.keytab);
    warn_if_unreadable("headers_file", config->hbase.headers_file);
    for (guint i = 0; i < config->links->len; i++) {
        const SgLinkConfig *link = config->links->pdata[i];

        warn_if_unreadable("password_file", link->password_file);
        warn_of_tls_files(&link->tls_files);
    }
}

int sg_cmd_check_config(SgCli *cli, GError **error)
{
    if (!sg_cli_parse(cli, NULL, NULL, "saltgate check-config -c site.conf", error))
        return EXIT_FAILURE;
    g_autoptr(SgConfig) config = sg_cli_load_config(cli, error);

    if (!config)
        return EXIT_FAILURE;
    warn(config);
    printf("ok: ");
    print_links(config);
    print_buckets(config);
    return EXIT_SUCCESS;
}

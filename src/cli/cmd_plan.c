#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "cli/cli.h"
#include "core/clock.h"
#include "core/text.h"
#include "core/units.h"
#include "tables/cluster_size.h"

#define GIB (1024.0 * 1024 * 1024)
#define BAR_COLUMNS 30
#define METERED_FLUSH_MS (10 * SG_SECOND_MS)
#define GATEWAYS_MAX 1000000

typedef struct {
    const SgConfig *config;
    SgCapacity site;
    int gateways;
    gint64 heap_bytes;
} Plan;

static char *size_text(double bytes)
{
    return g_format_size_full((guint64)MIN(bytes, (double)G_MAXINT64), G_FORMAT_SIZE_IEC_UNITS);
}

static void print_volume(const char *name, const SgVolume *volume)
{
    g_autofree char *cells = size_text(volume->cell_bytes);
    g_autofree char *disk = size_text(volume->disk_bytes);

    printf("  %-10s%.0f row%s, %.0f cell%s, %s uncompressed, about %s on disk\n", name,
           volume->rows, sg_plural_s(llrint(volume->rows)), volume->cells,
           sg_plural_s(llrint(volume->cells)), cells, disk);
}

static void print_day(const Plan *plan, int per_wildcard)
{
    const SgCapacity *site = &plan->site;
    g_autofree char *summaries = size_text(site->summary_disk_bytes);

    printf("A day of %u device%s\n", site->devices, sg_plural_s(site->devices));
    print_volume("readings", &site->readings);
    if (plan->config->hbase.state_table)
        print_volume("states", &site->states);
    printf("  summaries %.0f rows with their marks, about %s on disk\n", site->summary_rows,
           summaries);
    if (site->unpolled)
        printf("  assumed   one message each interval from %u MQTT device%s\n", site->unpolled,
               sg_plural_s(site->unpolled));
    if (site->wildcards)
        printf("  assumed   %d device%s for each wildcard (--per-wildcard)\n", per_wildcard,
               sg_plural_s(per_wildcard));
}

static void print_spool(const Plan *plan)
{
    double daily_bytes = plan->site.readings.spool_bytes + plan->site.states.spool_bytes;
    double max_bytes = (double)plan->config->gateway.spool_max_bytes;
    double days = max_bytes / daily_bytes;
    g_autofree char *daily = size_text(daily_bytes);
    g_autofree char *max = size_text(max_bytes);

    printf("\nSpool\n  %s holds about %.*f days of outage, at %s a day\n", max, days < 1 ? 3 : 1,
           days, daily);
}

static void print_uplink_case(const Plan *plan, gboolean gzip, gint64 flush_interval_ms)
{
    const SgHbaseConfig *hbase = &plan->config->hbase;
    SgUplink uplink = sg_capacity_uplink(&plan->site, hbase, gzip, flush_interval_ms);
    gboolean configured = gzip == (hbase->compress == SG_COMPRESS_GZIP) &&
                          flush_interval_ms == hbase->flush_interval_ms;
    g_autofree char *bytes = size_text(uplink.bytes);
    g_autofree char *with_packets = size_text(uplink.bytes + uplink.packet_bytes);
    g_autofree char *flush = sg_duration_format(flush_interval_ms);

    printf("  %-10sabout %s a day with flush_interval = %s (%s with TCP/IP headers)%s\n",
           gzip ? "gzip" : "plain", bytes, flush, with_packets,
           configured ? ", as configured" : "");
}

static void print_uplink(const Plan *plan)
{
    gint64 flush_interval_ms = plan->config->hbase.flush_interval_ms;

    printf("\nUplink of one gateway, in both directions, with its claims and its catalog\n");
    print_uplink_case(plan, FALSE, flush_interval_ms);
    print_uplink_case(plan, TRUE, flush_interval_ms);
    if (flush_interval_ms < METERED_FLUSH_MS)
        print_uplink_case(plan, TRUE, METERED_FLUSH_MS);
}

static void print_spread(const Plan *plan)
{
    const double *rows = plan->site.bucket_rows;
    guint buckets = plan->config->hbase.buckets, used = 0;
    double most = 0;

    for (guint i = 0; i < buckets; i++) {
        used += rows[i] > 0;
        most = MAX(most, rows[i]);
    }
    printf("\nRows a day by bucket: %u of %u in use, the busiest takes %.0f%%\n", used, buckets,
           100 * most / plan->site.readings.rows);
    for (guint i = 0; i < buckets; i++) {
        g_autofree char *bar = g_strnfill((gsize)ceil(rows[i] / most * BAR_COLUMNS), '#');

        printf("  %02u %11.0f%s%s\n", i, rows[i], *bar ? " " : "", bar);
    }
}

static void print_cluster(const Plan *plan)
{
    const SgHbaseConfig *hbase = &plan->config->hbase;
    SgClusterSize size = sg_cluster_size(&plan->site, hbase, plan->gateways, plan->heap_bytes);
    g_autofree char *ttl = sg_duration_format(hbase->ttl_ms);
    g_autofree char *disk = size_text(size.disk_bytes);
    g_autofree char *summaries = size_text(size.summary_bytes_a_year);
    g_autofree char *heap = size_text((double)plan->heap_bytes);

    printf("\nCluster, for %d gateway%s\n", plan->gateways, sg_plural_s(plan->gateways));
    printf("  writes    %.1f rows a second\n", size.rows_a_second);
    printf("  disk      about %s %s%s, before HDFS replication\n", disk,
           hbase->ttl_ms ? "with a TTL of " : "more each year", hbase->ttl_ms ? ttl : "");
    printf("  summaries about %s more each year, as they have no TTL\n", summaries);
    printf("  regions   %.0f %s, of which %.0f %s writes; and %.0f small ones for the catalog, "
           "claims, marks and summaries\n",
           size.regions, hbase->ttl_ms ? "in all" : "after a year", size.active_regions,
           sg_plural(llrint(size.active_regions), "takes", "take"), size.side_regions);
    printf("  heap      %s has memstores for %.0f such region%s: %.0f region server%s\n", heap,
           size.memstores, sg_plural_s(llrint(size.memstores)), size.servers,
           size.servers > 1 ? "s are needed" : " is enough");
    if (size.servers_for_regions > size.servers)
        printf(
            "  but       a server stops splitting at %d regions: %.0f region servers are needed\n",
            SG_SERVER_REGIONS, size.servers_for_regions);
    if (size.thrift_servers > 1)
        printf("  Thrift    a server answers %d connections: %.0f Thrift servers are needed\n",
               SG_THRIFT_CONNECTIONS, size.thrift_servers);
}

static gboolean check_options(Plan *plan, const char *heap, int per_wildcard, GError **error)
{
    if (heap && !sg_size_parse(heap, &plan->heap_bytes, error))
        return FALSE;
    if (sg_cluster_memstores(plan->heap_bytes) < 1)
        return sg_fail(error, SG_ERROR_USAGE,
                       "--heap %s has no room for one memstore; give 512MiB or more", heap);
    if (plan->gateways < 1 || plan->gateways > GATEWAYS_MAX)
        return sg_fail(error, SG_ERROR_USAGE, "--gateways must be from 1 to %d", GATEWAYS_MAX);
    if (per_wildcard < 1 || per_wildcard > SG_DEVICES_MAX)
        return sg_fail(error, SG_ERROR_USAGE, "--per-wildcard must be from 1 to %d",
                       SG_DEVICES_MAX);
    return TRUE;
}

int sg_cmd_plan(SgCli *cli, GError **error)
{
    Plan plan = { .gateways = 1, .heap_bytes = (gint64)(16 * GIB) };
    g_autofree char *heap = NULL;
    int per_wildcard = 10;
    const GOptionEntry options[] = {
        { "heap", 0, 0, G_OPTION_ARG_FILENAME, &heap, "A region server's heap [16GiB]", "SIZE" },
        { "gateways", 0, 0, G_OPTION_ARG_INT, &plan.gateways,
          "Sites like this one that write the same table [1]", "N" },
        { "per-wildcard", 0, 0, G_OPTION_ARG_INT, &per_wildcard,
          "Devices that each MQTT wildcard finds [10]", "N" },
        G_OPTION_ENTRY_NULL,
    };
    g_autoptr(SgConfig) config = NULL;

    if (!sg_cli_parse(cli, NULL, options, "saltgate plan --gateways 100 --heap 32GiB", error) ||
        !check_options(&plan, heap, per_wildcard, error) ||
        !(config = sg_cli_load_config(cli, error)))
        return EXIT_FAILURE;
    plan.config = config;
    sg_capacity_estimate(config, per_wildcard, &plan.site);
    if (plan.site.readings.rows == 0) {
        sg_fail(error, SG_ERROR_FAILED, "%s has no device to plan for; add a [device] section",
                config->path);
        return EXIT_FAILURE;
    }
    print_day(&plan, per_wildcard);
    print_spool(&plan);
    print_uplink(&plan);
    print_spread(&plan);
    print_cluster(&plan);
    return EXIT_SUCCESS;
}

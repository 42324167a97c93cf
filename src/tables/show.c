/* table show */
#include "catalog/catalog.h"
#include "catalog/claims_table.h"
#include "core/error.h"
#include "core/text.h"
#include "history/cursor.h"
#include "tables/sample.h"
#include "tables/settings.h"
#include "tables/side_tables.h"
#include "tables/table_set.h"

#define FIELD "  %-13s"
#define COUNTED_ROWS 1000

static void show_format(const SgTableCommand *command, const SgTableInfo *table)
{
    const char *origin = table->recorded ? "as recorded" : "as configured; the table has no record";
    g_autofree char *zone = sg_table_zone_name(table);

    if (table->kind == SG_READINGS_TABLE) {
        sg_report_result(command->reporter, FIELD "%s, %u bucket%s (%s)", "layout",
                         sg_layout_names[table->keys.layout], table->keys.buckets,
                         sg_plural_s(table->keys.buckets), origin);
        return;
    }
    sg_report_result(command->reporter, FIELD "%u bucket%s, %s columns (%s)", "layout",
                     table->states.buckets, sg_plural_s(table->states.buckets),
                     sg_state_encoding_names[table->states.columns], origin);
    sg_report_result(command->reporter, FIELD "%s in %s", "TIME", table->states.time_format, zone);
}

static gboolean show_settings(const SgTableCommand *command, const SgTableInfo *table,
                              GError **error)
{
    g_autoptr(SgDescriptor) descriptor =
        table->restricted ? NULL : sg_admin_describe(command->client, table->name, error);
    const SgFamily *family = descriptor ? sg_descriptor_family(descriptor, table->family) : NULL;
    g_autofree char *ttl = sg_table_ttl_text(table->ttl_ms);
    g_autofree char *due = table->expires_ms ? sg_table_time_text(table->expires_ms) : NULL;

    if (table->restricted && !table->ttl_known) {
        sg_report_result(
            command->reporter, FIELD "%s", "settings",
            "unknown to this user until an administrator runs \"saltgate table create\"");
        return TRUE;
    }
    if (family)
        sg_report_result(command->reporter,
                         FIELD "%s: compression %s, Bloom filter %s, %d version%s", "family",
                         family->name, family->compression, family->bloom, family->max_versions,
                         sg_plural_s(family->max_versions));
    sg_report_result(command->reporter, FIELD "%s", "TTL", ttl);
    sg_report_result(command->reporter, FIELD "%s%s", "expires", due ? due : "never",
                     due && table->expires_ms <= sg_clock_wall_ms() ? " (due)" : "");
    if (table->copied_to)
        sg_report_result(command->reporter, FIELD "%s", "copied to", table->copied_to);
    return descriptor || table->restricted;
}

static void append_bound(GString *out, const GString *key, const char *open)
{
    if (key->len)
        sg_text_append_printable(out, key->str, key->len);
    else
        g_string_append(out, open);
}

static gboolean show_region(const SgTableCommand *command, const SgTableInfo *table,
                            const SgRegion *region, GError **error)
{
    const SgScan scan = {
        .start = { region->start->str, region->start->len },
        .stop = { region->end->str, region->end->len },
        .columns = { table->family },
        .filter = SG_SLICE(SG_FILTER_KEYS_ONLY),
        .rows = COUNTED_ROWS + 1,
        .skip_block_cache = TRUE,
    };
    g_autoptr(SgPage) page = sg_client_scan(command->client, table->name, &scan, error);
    g_autoptr(GString) range = g_string_new(NULL);

    if (!page)
        return FALSE;
    append_bound(range, region->start, "start");
    g_string_append(range, " to ");
    append_bound(range, region->end, "end");
    sg_report_result(command->reporter, "    %-14s %5u%c rows  %s", range->str,
                     MIN(page->n_rows, COUNTED_ROWS), page->n_rows > COUNTED_ROWS ? '+' : ' ',
                     region->server);
    return TRUE;
}

static gboolean show_regions(const SgTableCommand *command, const SgTableInfo *table,
                             GError **error)
{
    g_autoptr(GPtrArray) regions = sg_admin_regions(command->client, table->name, error);

    if (!regions)
        return FALSE;
    sg_report_result(command->reporter, FIELD "%u", "regions", regions->len);
    for (guint i = 0; table->kind == SG_READINGS_TABLE && i < regions->len; i++) {
        if (!show_region(command, table, regions->pdata[i], error))
            return FALSE;
    }
    if (regions->len < sg_table_buckets(table))
        sg_report_result(command->reporter,
                         FIELD
                         "%u buckets share fewer regions, so writes are not spread; split the "
                         "table in the HBase shell",
                         "warning", sg_table_buckets(table));
    return TRUE;
}

static gboolean show_phoenix(const SgTableCommand *command, const SgTableInfo *table,
                             SgTableSample *sample, GError **error)
{
    g_autoptr(GError) cause = NULL;
    gboolean mapped = FALSE;

    if (!sg_table_sample_add_phoenix(sample, command->client, table, &mapped, &cause) &&
        !g_error_matches(cause, SG_HBASE_ERROR, SG_HBASE_ERROR_DENIED)) {
        g_propagate_error(error, g_steal_pointer(&cause));
        return FALSE;
    }
    sg_report_result(command->reporter, FIELD "%s", "Phoenix",
                     cause    ? "unknown: this user may not read its catalog"
                     : mapped ? "mapped"
                              : "not mapped");
    return TRUE;
}

static void show_sample(const SgTableCommand *command, const SgTableSample *sample)
{
    g_autofree char *oldest = sg_table_time_text(sample->oldest_ms);
    g_autofree char *newest = sg_table_time_text(sample->newest_ms);

    if (sample->newest_ms)
        sg_report_result(command->reporter, FIELD "%u row%s, from %s to %s", "sample", sample->rows,
                         sg_plural_s(sample->rows), oldest, newest);
    else
        sg_report_result(command->reporter, FIELD "%u row%s", "sample", sample->rows,
                         sg_plural_s(sample->rows));
    for (guint i = 0; i < sample->findings->len; i++)
        sg_report_result(command->reporter, FIELD "%s", "MISMATCH",
                         (const char *)sample->findings->pdata[i]);
    if (!sample->findings->len)
        sg_report_result(command->reporter, FIELD "agrees with the configuration", "verdict");
}

static gboolean show_table(const SgTableCommand *command, const SgTableSet *set,
                           const SgTableInfo *table, guint *mismatches, GError **error)
{
    g_autoptr(SgTableSample) sample = sg_table_sample_take(command->client, table, error);
    g_autoptr(GError) mismatch = NULL;

    if (!sample)
        return FALSE;
    if (!sg_table_check(table, &command->config->hbase, &mismatch))
        g_ptr_array_insert(sample->findings, 0, g_strdup(mismatch->message));
    sg_report_result(command->reporter, "%s: %s", table->name,
                     table->kind == SG_READINGS_TABLE ? "readings" : "states");
    show_format(command, table);
    if (table == set->states && set->shared_with)
        sg_report_result(command->reporter, FIELD "%s", "shared with", set->shared_with);
    if (!table->described) {
        sg_report_result(command->reporter, FIELD "unknown: the server is older than HBase 2.2",
                         "settings");
    } else {
        if (!show_settings(command, table, error) || !show_regions(command, table, error) ||
            !show_phoenix(command, table, sample, error))
            return FALSE;
    }
    show_sample(command, sample);
    *mismatches += sample->findings->len;
    return TRUE;
}

static gboolean show_presence(const SgTableCommand *command, const char *name, const char *purpose,
                              GError **error)
{
    gboolean exists;

    if (!sg_admin_exists(command->client, name, &exists, error))
        return FALSE;
    sg_report_result(command->reporter, "%s: %s%s", name, purpose,
                     exists ? ""
                            : "; it does not exist yet, and \"saltgate table create\" adds it");
    return TRUE;
}

static gboolean show_side_tables(const SgTableCommand *command, const char *table, GError **error)
{
    SgCatalogState state;

    for (int side = 0; side < SG_SIDE_TABLES; side++) {
        g_autofree char *name = sg_side_table_name(table, side);

        if (!show_presence(command, name, sg_side_table_purpose(side), error))
            return FALSE;
    }
    if (!sg_catalog_state(command->client, table, &state, error))
        return FALSE;
    if (state != SG_CATALOG_MISSING)
        sg_report_result(
            command->reporter, FIELD "%s", "devices",
            state == SG_CATALOG_COMPLETE
                ? "all are listed"
                : "older ones may be missing; \"saltgate summarize --adopt\" adds them");
    return show_presence(command, SG_CLAIMS_TABLE, "the cluster's claims on device ids", error);
}

gboolean sg_tables_show(const SgTableCommand *command, GError **error)
{
    g_autoptr(SgTableSet) set = sg_table_set_open(command, command->table, error);
    guint mismatches = 0;

    if (!set || !show_table(command, set, set->readings, &mismatches, error) ||
        (set->states && !show_table(command, set, set->states, &mismatches, error)))
        return FALSE;
    if (!set->states && set->readings->partner)
        sg_report_result(command->reporter, "%s: does not exist yet", set->readings->partner);
    if (set->readings->described && !show_side_tables(command, set->readings->name, error))
        return FALSE;
    return mismatches == 0 ||
           sg_fail(error, SG_ERROR_FAILED,
                   "the tables disagree with the configuration; see each MISMATCH");
}

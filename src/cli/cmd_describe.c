#include <stdlib.h>

#include "catalog/listing.h"
#include "cli/cli.h"
#include "history/choice.h"
#include "output/output.h"

static GPtrArray *read_devices(const SgConfig *config, const char *table, GError **error)
{
    g_autoptr(SgClient) client = sg_client_new(&config->hbase, -1);
    SgCatalogState state;

    if (!sg_listing_open(client, table, &state, error))
        return NULL;
    if (state != SG_CATALOG_COMPLETE)
        sg_output_note("table \"%s\" is older than its catalog, so devices may be missing here; "
                       "\"saltgate summarize --adopt\" adds them",
                       table);
    return state == SG_CATALOG_MISSING
               ? sg_catalog_device_array_new()
               : sg_catalog_devices(client, table, NULL,
                                    SG_CATALOG_TAGS | SG_CATALOG_COLUMNS | SG_CATALOG_READ_ONLY,
                                    error);
}

int sg_cmd_describe(SgCli *cli, GError **error)
{
    gboolean json = FALSE;
    g_autofree char *table = NULL;
    g_auto(GStrv) tags = NULL;
    g_auto(SgOutput) output = { 0 };
    const GOptionEntry options[] = {
        { "tag", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &tags,
          "Only devices with this tag; may be repeated", "NAME=VALUE" },
        { "json", 0, 0, G_OPTION_ARG_NONE, &json, "Print JSON" },
        { "tz", 0, 0, G_OPTION_ARG_FILENAME, &output.zone_text,
          "The time zone, such as UTC, +02:00 or Europe/Berlin [local]", "ZONE" },
        { "table", 0, 0, G_OPTION_ARG_FILENAME, &table, "The readings table [the configured one]",
          "NAME" },
        G_OPTION_ENTRY_NULL,
    };

    if (!sg_cli_parse(cli, "[DEVICE|PATTERN...]", options,
                      "saltgate describe 'north-*' --tag building=B2", error) ||
        !sg_output_check(&output, error) || (table && !sg_cli_check_table_name(table, error)) ||
        !sg_choice_check((const char *const *)cli->args, (const char *const *)tags, error))
        return EXIT_FAILURE;
    g_autoptr(SgConfig) config = sg_cli_load_office_config(cli, error);
    g_autoptr(GPtrArray) all =
        config ? read_devices(config, table ? table : config->hbase.table, error) : NULL;
    g_autoptr(GPtrArray) chosen =
        all ? sg_choice_filter(config, all, (const char *const *)cli->args,
                               (const char *const *)tags, error)
            : NULL;
    g_autoptr(GString) out = g_string_new(NULL);

    if (!chosen)
        return EXIT_FAILURE;
    if (chosen->len == 0)
        sg_output_note("the catalog lists no %sdevice", all->len > 0 ? "such " : "");
    if (json)
        sg_listing_append_devices_json(out, chosen);
    else
        sg_listing_append_devices(out, chosen, output.zone);
    return sg_output_write(out, error) ? EXIT_SUCCESS : EXIT_FAILURE;
}

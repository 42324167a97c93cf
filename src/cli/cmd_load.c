#include <stdlib.h>

#include "cli/cli.h"
#include "config/words.h"
#include "core/timestamp.h"
#include "load/load.h"

static gboolean parse_spelling(const char *date_order, const char *decimal, SgSpelling *spelling,
                               GError **error)
{
    static const char *const orders[] = { "dmy", "mdy", "ymd", NULL };
    static const char *const marks[] = { "point", "comma", NULL };
    g_autoptr(GError) cause = NULL;

    if (date_order)
        spelling->date_order =
            SG_DATES_DAY_FIRST + sg_words_choose(date_order, orders, "order", &cause);
    if (cause)
        return sg_fail(error, SG_ERROR_USAGE, "--date-order: %s", cause->message);
    if (decimal)
        spelling->decimal_mark = sg_words_choose(decimal, marks, "mark", &cause) ? ',' : '.';
    return !cause || sg_fail(error, SG_ERROR_USAGE, "--decimal: %s", cause->message);
}

static gboolean check_arguments(const SgCli *cli, const SgLoad *load, GError **error)
{
    const SgLoadFormat *format = &load->format;
    g_autoptr(GError) cause = NULL;

    if (g_strv_length(cli->args) != 1)
        return sg_fail(error, SG_ERROR_USAGE,
                       "give one file, or - for standard input; see \"%s --help\"", cli->name);
    if (!!format->device + !!format->device_column + format->wide > 1)
        return sg_fail(error, SG_ERROR_USAGE,
                       "give only one of --device, --device-column and --wide");
    if (format->device && !sg_device_id_check(format->device, &cause))
        return sg_fail(error, SG_ERROR_USAGE, "--device: %s", cause->message);
    return !load->table || sg_cli_check_table_name(load->table, error);
}

int sg_cmd_load(SgCli *cli, GError **error)
{
    g_autofree char *table = NULL, *device = NULL, *time_column = NULL, *device_column = NULL;
    g_autofree char *date_column = NULL;
    g_autofree char *zone_name = NULL, *date_order = NULL, *decimal = NULL, *encoding = NULL;
    SgLoad load = { 0 };
    const GOptionEntry options[] = {
        { "table", 0, 0, G_OPTION_ARG_FILENAME, &table,
          "The table of readings [the configured one]", "NAME" },
        { "overwrite", 0, 0, G_OPTION_ARG_NONE, &load.overwrite,
          "Replace stored values that differ from the file's" },
        { "dry-run", 0, 0, G_OPTION_ARG_NONE, &load.dry_run,
          "Check the file against the table, and store nothing" },
        { "tz", 0, 0, G_OPTION_ARG_FILENAME, &zone_name,
          "The time zone of times that have no offset [local]", "ZONE" },
        { "device", 0, 0, G_OPTION_ARG_FILENAME, &device,
          "The device of a file that has no device column", "ID" },
        { "wide", 0, 0, G_OPTION_ARG_NONE, &load.format.wide,
          "The columns are named DEVICE.COLUMN, as by query --wide" },
        { "time-column", 0, 0, G_OPTION_ARG_FILENAME, &time_column,
          "The column that holds the time [time]", "NAME" },
        { "date-column", 0, 0, G_OPTION_ARG_FILENAME, &date_column,
          "The column that holds the date, if the time column has only the time of day", "NAME" },
        { "device-column", 0, 0, G_OPTION_ARG_FILENAME, &device_column,
          "The column that holds the device [device]", "NAME" },
        { "date-order", 0, 0, G_OPTION_ARG_FILENAME, &date_order,
          "How to read a date such as 01/02/2027", "dmy|mdy|ymd" },
        { "decimal", 0, 0, G_OPTION_ARG_FILENAME, &decimal,
          "The decimal mark, for a number such as 1.234", "point|comma" },
        { "encoding", 0, 0, G_OPTION_ARG_FILENAME, &encoding,
          "The file's encoding, such as windows-1252 or utf-16 [UTF-8]", "NAME" },
        G_OPTION_ENTRY_NULL,
    };
    g_autoptr(GTimeZone) zone = NULL;
    g_autoptr(SgConfig) config = NULL;
    g_autoptr(SgReporter) reporter = sg_terminal_reporter_new();

    if (!sg_cli_parse(cli, "FILE", options, "saltgate load january.csv --tz Europe/Berlin", error))
        return EXIT_FAILURE;
    load.path = cli->args[0];
    load.table = table;
    load.format.encoding = encoding;
    load.format.device = device;
    load.format.time_column = time_column;
    load.format.date_column = date_column;
    load.format.device_column = device_column;
    load.reporter = reporter;
    if (!check_arguments(cli, &load, error) ||
        !parse_spelling(date_order, decimal, &load.format.spelling, error) ||
        !(load.format.zone = zone = sg_time_zone_parse(zone_name ? zone_name : "local", error)) ||
        !(load.config = config = sg_cli_load_office_config(cli, error)))
        return EXIT_FAILURE;
    return sg_load_run(&load, error) ? EXIT_SUCCESS : EXIT_FAILURE;
}

#include <stdlib.h>

#include "cli/lookup.h"

int sg_cmd_latest(SgCli *cli, GError **error)
{
    g_auto(SgLookup) lookup = { 0 };
    const GOptionEntry options[] = {
        { "values", 0, 0, G_OPTION_ARG_NONE, &lookup.request.values,
          "The last value of every column, each with its own time" },
        { "from", 0, 0, G_OPTION_ARG_FILENAME, &lookup.from,
          "Leave out what has been silent since this time", "TIME" },
        { "raw", 0, 0, G_OPTION_ARG_NONE, &lookup.request.raw,
          "Search the rows, to find those of other programs too" },
        SG_QUICK_OPTION(&lookup),
        SG_LOOKUP_OPTIONS(&lookup),
        G_OPTION_ENTRY_NULL,
    };

    if (!sg_lookup_parse(&lookup, cli, options, "saltgate latest room-01 'meter-*'", error) ||
        (lookup.from &&
         !sg_lookup_time(&lookup, "--from", lookup.from, &lookup.request.range.from_ms, error)) ||
        !sg_lookup_open(&lookup, cli, SG_READINGS_TABLE, error))
        return EXIT_FAILURE;
    return sg_lookup_print(&lookup, sg_history_latest, error);
}

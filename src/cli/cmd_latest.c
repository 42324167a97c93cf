#include <stdlib.h>

#include "cli/lookup.h"
#include "cli/rows.h"

int sg_cmd_latest(SgCli *cli, GError **error)
{
    g_auto(SgLookup) lookup = { .query.columns = sg_names_new() };
    const GOptionEntry options[] = {
        { "from", 0, 0, G_OPTION_ARG_FILENAME, &lookup.from,
          "Search back to this time, however long it takes", "TIME" },
        SG_LOOKUP_OPTIONS(&lookup),
        G_OPTION_ENTRY_NULL,
    };
    gint64 reached_ms;

    if (!sg_lookup_parse(&lookup, cli, options, "saltgate latest room-01 room-02", error) ||
        (lookup.from &&
         !sg_lookup_time(&lookup, "--from", lookup.from, &lookup.range.from_ms, error)) ||
        !sg_lookup_open(&lookup, cli, SG_READINGS_TABLE, error))
        return EXIT_FAILURE;

    g_autoptr(SgRows) rows = sg_rows_new(&lookup.output, lookup.query.columns);
    gboolean done =
        sg_query_latest(&lookup.query, lookup.range.from_ms,
                        lookup.from ? 0 : SG_LOOKUP_PATIENCE_MS,
                        sg_lookup_watch(&lookup, sg_rows_sink(rows)), &reached_ms, error) &&
        sg_rows_finish(rows, error) && sg_lookup_explain_latest(&lookup, reached_ms, error);
    return done ? EXIT_SUCCESS : EXIT_FAILURE;
}

#include "history/watch.h"

#include "core/text.h"

SgWatch sg_watch_init(const SgNames *columns, SgRecordSink next)
{
    return (SgWatch){ next,
                      { sg_names_new(), sg_names_new() },
                      columns,
                      .has_column = g_array_new(FALSE, TRUE, sizeof(gboolean)) };
}

void sg_watch_clear(SgWatch *watch)
{
    sg_names_free(watch->seen.devices);
    sg_names_free(watch->seen.columns);
    g_array_unref(watch->has_column);
}

static void pass_instants(SgWatch *watch, gint64 time_ms)
{
    for (; watch->instants && watch->n_passed < watch->instants->len; watch->n_passed++) {
        gint64 asked_ms = g_array_index(watch->instants, gint64, watch->n_passed);

        if (asked_ms > time_ms)
            return;
        if (asked_ms < time_ms && watch->n_empty++ == 0)
            watch->first_empty_ms = asked_ms;
    }
}

static gboolean watch_record(gpointer data, const SgRecord *record, GError **error)
{
    SgWatch *watch = data;
    SgAggKind kind;

    pass_instants(watch, record->time_ms);
    sg_names_intern(watch->seen.devices, record->device, strlen(record->device));
    g_array_set_size(watch->has_column, sg_names_count(watch->columns));
    for (const SgCell *cell = record->cells; cell < record->cells + record->n_cells; cell++) {
        if (g_array_index(watch->has_column, gboolean, cell->column))
            continue;
        g_array_index(watch->has_column, gboolean, cell->column) = TRUE;

        const SgName *column = watch->aggregates
                                   ? sg_aggregates_source(watch->aggregates, cell->column, &kind)
                                   : sg_names_get(watch->columns, cell->column);
        sg_names_intern(watch->seen.columns, column->text, strlen(column->text));
    }
    return watch->next.add(watch->next.data, record, error);
}

SgRecordSink sg_watch_sink(SgWatch *watch)
{
    return (SgRecordSink){ watch_record, watch };
}

void sg_watch_note_empty_instants(SgWatch *watch, const SgHistory *history, GTimeZone *zone)
{
    pass_instants(watch, G_MAXINT64);

    g_autofree char *first = sg_time_format(watch->first_empty_ms, zone);
    if (watch->n_empty > 0)
        sg_history_note(history, "no row is stored at exactly %s (%u of %u instant%s %s none)",
                        first, watch->n_empty, watch->instants->len,
                        sg_plural_s(watch->instants->len),
                        sg_plural(watch->n_empty, "has", "have"));
}

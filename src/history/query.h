/* query.h: reads a readings table or a state table. Rows past the TTL are left out. One thread. */
#pragma once

#include "core/timestamp.h"
#include "hbase/table.h"
#include "history/record.h"

/* It borrows all that it points to. */
typedef struct {
    SgClient *client;
    const SgHbaseConfig *config; /* for further connections */
    const SgTableInfo *table;

    /* If closed, only these are read. Otherwise all are, and are added as they occur. */
    SgNames *devices;
    SgNames *columns;

    /* Called after each page; @fraction is negative if unknown. */
    void (*progress)(gpointer data, guint64 rows, double fraction);
    gpointer progress_data;
} SgQuery;

/* sg_table_open() on whichever server answers. Refuses a disabled table, and one without a record
 * whose keys are not as configured. */
SgTableInfo *sg_query_open(SgClient *client, const SgHbaseConfig *config, SgTableKind kind,
                           const char *name, GError **error);

/* The readings of @range, by time and then device. */
gboolean sg_query_range(const SgQuery *query, SgTimeRange range, SgSink sink, GError **error);

/* The readings at exactly @times, which are gint64, distinct and in order. */
gboolean sg_query_at(const SgQuery *query, const GArray *times, SgSink sink, GError **error);

/* The newest reading of each device, in the order of their names, with every column.
 *
 * Under time-first keys, only a search of its whole bucket proves that a device has no row. The
 * search goes back to @from_ms, but ends once it has found nothing new for @patience_ms, unless
 * that is 0. It then
 * sets *@reached_ms to the time from which on it is complete; otherwise to 0. */
gboolean sg_query_latest(const SgQuery *query, gint64 from_ms, gint64 patience_ms, SgSink sink,
                         gint64 *reached_ms, GError **error);

/* The columns of state records: those of SgStateColumn, then the share of the counted time that
 * the device was online or on standby, in percent. */
SgNames *sg_query_state_columns(void);

/* The windows that start in @range, by time and then device; with @total, one sum a device. */
gboolean sg_query_states(const SgQuery *query, SgTimeRange range, gboolean total, SgSink sink,
                         GError **error);

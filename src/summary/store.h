/* store.h: the two tables that keep the summaries of a readings table, and their row keys. In every
 * call, @table is the name of the readings table. docs/summaries.md gives the formats. */
#pragma once

#include "core/clock.h"
#include "core/timestamp.h"
#include "hbase/admin.h"

#define SG_SUMMARY_FAMILY "s"

typedef enum {
    SG_MARKS_TABLE,     /* TABLE_marks: gateways write it, and queries read it */
    SG_SUMMARIES_TABLE, /* TABLE_summaries: summarize writes it, and queries read it */
    SG_SUMMARY_TABLES,
} SgSummaryTable;

char *sg_summary_table_name(const char *table, SgSummaryTable kind);

/* It has no TTL and no split keys: the table is small, and HBase splits it as it grows. */
SgDescriptor *sg_summary_table_descriptor(const SgHbaseConfig *config, const char *table,
                                          SgSummaryTable kind);

/* Succeeds if it is there already. */
gboolean sg_summary_table_create(SgClient *client, const char *table, SgSummaryTable kind,
                                 GError **error);

/* Drops both, if they exist. Call it when the readings table is dropped, and before a new readings
 * table is created under the name of an earlier one. */
gboolean sg_summary_tables_drop(SgClient *client, const char *table, GError **error);

/* Whether @cause, the failure of a call on the table @name, means that there is no such table. */
gboolean sg_summary_table_is_missing(SgClient *client, const char *name, const GError *cause);

/* The kinds of row. Each letter is part of the key. */
typedef enum {
    SG_ROW_MARK = 'c', /* by its first hour */
    SG_ROW_DAY = 'd',  /* the summaries of a day's hours */
    SG_ROW_HOUR = 'h', /* the summaries of an hour's five-minute parts */
} SgSummaryRowKind;

/* Sets @key to "BB.DEVICE", a zero byte, the letter and the hour since 1970 in seven digits. */
SgSlice sg_summary_key(GString *key, guint buckets, const char *device, SgSummaryRowKind kind,
                       gint64 time_ms);

typedef struct {
    const char *device; /* points into the key, and is terminated */
    SgSummaryRowKind kind;
    gint64 time_ms;
} SgSummaryKey;

/* FALSE if @key does not start with such a key. */
gboolean sg_summary_key_parse(SgSlice key, SgSummaryKey *parts);

/* The table of marks also has a row "#DEVICE" for each device, with these columns. */
#define SG_DEVICE_ROW_PREFIX "#"
#define SG_DEVICE_END_COLUMN "e"     /* no marked row is as late as this cell's timestamp */
#define SG_DEVICE_ADOPTED_COLUMN "a" /* epoch ms: every row before this time was marked */

/* summarize writes this row of the table of marks to read HBase's clock, and then computes only
 * hours that have ended. So no summary is later than its timestamp. */
#define SG_CLOCK_ROW "!clock"

/* The value of a mark: a letter for its state, its first hour, and the hour after its last. */
#define SG_MARK_COLUMN "m"
#define SG_MARK_OPEN 'o'
#define SG_MARK_CLOSED 'c'
#define SG_MARK_FORMAT "%c %" G_GINT64_FORMAT " %" G_GINT64_FORMAT

typedef struct {
    const char *device; /* points into the key */
    SgTimeRange hours;
    gboolean open;
    gint64 timestamp_ms; /* when it was opened or closed, by HBase's clock */
} SgStoredMark;

/* FALSE if @row is no mark. */
gboolean sg_mark_parse(const SgRow *row, SgStoredMark *mark);

/* A mark covers no more than this. */
#define SG_MARK_SPAN_MAX_MS (50 * SG_HOUR_MS)

/* A mark that is still open after this long belongs to a writer that has died. */
#define SG_MARK_LEASE_MS (3 * SG_HOUR_MS)

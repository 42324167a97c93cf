/* request.h: what a user asks of the history, and where it is read. */
#pragma once

#include "core/rate.h"
#include "core/timestamp.h"
#include "hbase/table.h"

/* It borrows all that it points to. The callbacks may be NULL, and never run at the same time. */
typedef struct {
    SgClient *client;         /* a call opens up to three more connections with its settings */
    int cancel_fd;            /* -1, or a descriptor that ends the call once it is readable */
    const SgConfig *config;   /* its devices and its prefix add to what the catalog says */
    const SgTableInfo *table; /* from sg_table_open(); for states, the state table */
    const char *readings;     /* for states: the readings table, if it is not the configured one */

    /* Something that the user should know and that is no error, as a sentence. */
    void (*note)(gpointer data, const char *text);
    /* Why the work that starts now may be slow, and the quicker way. @text is static, or NULL. */
    void (*hint)(gpointer data, const char *text);
    /* After each page; @fraction is negative if unknown. */
    void (*progress)(gpointer data, guint64 rows, double fraction);
    /* After the last record, and before a search that request->explain asks for. */
    gboolean (*end)(gpointer data, GError **error);
    gpointer data;
} SgHistory;

/* The longest window: ten years, if each month has 31 days. */
#define SG_HISTORY_STEP_MAX_MS (3720 * SG_DAY_MS)

/* The extra_decimals for a result that a program will read. */
#define SG_MEAN_EXTRA_DECIMALS 12

/* Starts as zeros, and borrows all that it points to. Lists end with NULL, and may be NULL. */
typedef struct {
    const char *const *devices; /* ids, or patterns with * and ?; none means all */
    const char *const *tags;    /* NAME=VALUE; a device needs each name, with one of its values */
    const char *const *columns; /* none means all */
    SgTimeRange range;
    const GArray *instants; /* gint64, distinct and in order: read only these times of the range */

    SgTimeGrid every;       /* a step of 0 gives the readings. Set its zone in any case. */
    const char *aggregates; /* as for --agg: "min,max" or "energy:delta,power:avg"; NULL is avg */
    guint extra_decimals;   /* of a mean, over those of its readings */
    const SgDecimal *rollover; /* for delta, in place of each column's own */
    SgRate max_rate;           /* likewise */

    /* Without a step: the records are for a chart so many dots wide. Over a long range, each window
     * then gives its first, lowest, highest and last value as four records, from the summaries. */
    guint chart_dots;

    gboolean wide;         /* one record for each instant, with a column DEVICE.COLUMN */
    gboolean raw;          /* ignore the summaries, and trust no catalog to be complete */
    gboolean quick;        /* as in SgQuery */
    gboolean early_header; /* start the set of columns with all that the catalog lists */
    gboolean values;       /* for latest: the last value of every column, not the last row */
    gboolean total;        /* for states: one record for each device */

    /* Afterwards, look for each device or column that gave nothing. Note those that exist, and fail
     * for the others. This can take a search of the table. */
    gboolean explain;
} SgHistoryRequest;

/* Of notes of one kind, a call gives no more than this. */
#define SG_HISTORY_NOTES_MAX 10

void sg_history_note(const SgHistory *history, const char *format, ...) G_GNUC_PRINTF(2, 3);
void sg_history_hint(const SgHistory *history, const char *text);

/* stats.h: what is kept of one column over a stretch of time. Adding up the summaries of shorter
 * stretches gives exactly what adding their readings gives. */
#pragma once

#include "core/decimal.h"
#include "hbase/client.h"

/* A stored summary. It points into the bytes that it was read from. */
typedef struct {
    guint64 count;
    guint64 numbers; /* how many of the readings are numbers */
    gint64 first_ms, last_ms;
    SgSlice first, last;

    /* Of the numbers. */
    SgSlice min, max, sum;
    guint decimals;  /* of the finest */
    gboolean rises;  /* all readings are numbers, and none is below the one before it */
    double steepest; /* if it rises: no sg_step_rate() is above this */
} SgColumnSummary;

/* The text of a reading. Nearly all fit in place, so that a column needs no allocation. */
typedef struct {
    char *long_text; /* kept for the next one that does not fit */
    guint bytes;
    char short_text[20];
} SgKeptText;

static inline SgSlice sg_kept_text(const SgKeptText *kept)
{
    return (SgSlice){ kept->bytes > sizeof kept->short_text ? kept->long_text : kept->short_text,
                      kept->bytes };
}

/* Starts as zeros. The fields are as in SgColumnSummary. */
typedef struct {
    guint64 count, numbers;
    gint64 first_ms, last_ms;
    SgKeptText first, last, min, max;
    SgDecimal min_value, max_value, last_value;
    SgNumber sum;
    guint decimals;
    gboolean rises;
    double steepest;
} SgStats;

/* Makes it empty, and keeps its memory. */
void sg_stats_reset(SgStats *stats);
void sg_stats_clear(SgStats *stats);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(SgStats, sg_stats_clear)

/* What is added must be later than all that was added before. */
void sg_stats_add_reading(SgStats *stats, gint64 time_ms, SgSlice text);
void sg_stats_add_summary(SgStats *stats, const SgColumnSummary *summary);

/* Appends the mean, with @extra_decimals more than the finest number has. There must be a number.
 */
void sg_stats_append_mean(const SgStats *stats, guint extra_decimals, GString *out);

/* Appends the stored form of @stats, which is not empty. Times are kept relative to @start_ms. */
void sg_stats_encode(const SgStats *stats, gint64 start_ms, GString *out);

/* FALSE if @bytes are not such a form. */
gboolean sg_summary_decode(SgSlice bytes, gint64 start_ms, SgColumnSummary *summary);

/* The value of a stored text; FALSE if it is no number. More than 19 digits are rounded. */
gboolean sg_stored_number(SgSlice text, SgDecimal *number);

/* The growth for each millisecond of a counter that went from @from up to @to. A step of one in
 * the last digit gives 0: however slowly a counter runs, it must make that step at some time. */
double sg_step_rate(const SgDecimal *from, const SgDecimal *to, gint64 took_ms);

/* A number of any size in as few bytes as it needs: seven bits a byte, the lowest first. Taking
 * one moves @in past it, and fails if @in ends inside it. */
void sg_varint_append(GString *out, guint64 value);
gboolean sg_varint_take(SgSlice *in, guint64 *value);

/* The same for bytes, after their number. */
void sg_sized_append(GString *out, SgSlice bytes);
gboolean sg_sized_take(SgSlice *in, SgSlice *bytes);

/* phoenix.h: state rows, in the bytes that Phoenix reads and writes. Any thread may call. */
#pragma once

#include "hbase/client.h"

#define SG_PHOENIX_FAMILY "0"
#define SG_PHOENIX_TIME_MAX_BYTES 64

/* How a state table is keyed and encoded. It borrows its pointers. */
typedef struct {
    guint buckets;
    SgStateEncoding columns;
    const char *time_format; /* as for g_date_time_format(), or "millis" */
    GTimeZone *time_zone;
} SgStateFormat;

/* The salt byte of a key, from the @bytes that follow it. */
guint8 sg_phoenix_salt(const char *rest, gsize bytes, guint buckets);

/* The TIME column's text, or NULL if the format cannot express @time_ms. */
char *sg_phoenix_time_text(const SgStateFormat *format, gint64 time_ms);

/* FALSE unless sg_phoenix_time_text() gives exactly @text for some instant. In a repeated
 * daylight-saving hour, takes the one nearer to @near_ms. */
gboolean sg_phoenix_time_parse(const SgStateFormat *format, SgSlice text, gint64 near_ms,
                               gint64 *time_ms);

/* Whether keys within a bucket are in the order of the zone's wall clock. */
gboolean sg_phoenix_time_sorts(const SgStateFormat *format);

/* TRUE within hours of a daylight-saving change, where even such keys may be out of order. */
gboolean sg_phoenix_clocks_shift_near(const SgStateFormat *format, gint64 time_ms);

/* Sets @start and @stop around every row of @bucket in [@from_ms, @to_ms). The range may hold other
 * rows too, up to the whole bucket: test each row's own time. */
void sg_phoenix_bounds(const SgStateFormat *format, guint bucket, gint64 from_ms, gint64 to_ms,
                       GString *start, GString *stop);

/* One device's window. It borrows its text. */
typedef struct {
    gint64 time_ms;
    SgSlice device;
    SgSlice permission;               /* data is NULL for none */
    gint32 seconds[SG_STATE_COLUMNS]; /* from SG_STATE_ONLINE on; 0 for SQL's NULL */
    gint64 timestamp_ms;              /* of its newest cell */
} SgStateRow;

/* Room for an encoded row. @row points into it, so it must not be moved. */
typedef struct {
    SgRow row;
    SgRowCell cells[SG_STATE_COLUMNS + 1];
    guint32 integers[SG_STATE_COLUMNS];
    char key[SG_PHOENIX_TIME_MAX_BYTES + SG_DEVICE_ID_MAX_BYTES + 2];
} SgPhoenixRow;

/* Fills @out->row, which borrows the permission. FALSE if the time or the id fits no key. */
gboolean sg_phoenix_encode(const SgStateFormat *format, const SgStateRow *state, SgPhoenixRow *out);

/* The same for an SG_READING_STATE. The cell timestamp is the window's start plus the seconds
 * counted, so the fullest version of a row wins in whatever order they arrive. */
gboolean sg_phoenix_encode_reading(const SgStateFormat *format, const SgReading *reading,
                                   SgPhoenixRow *out);

/* Cuts a state key into TIME and DEVICEID; FALSE if it is none. */
gboolean sg_phoenix_key_split(SgSlice key, SgSlice *time, SgSlice *device);

/* Which encoding @qualifier belongs to; FALSE if it is no column of a state table. */
gboolean sg_phoenix_qualifier_encoding(SgSlice qualifier, SgStateEncoding *encoding);

/* The same column in @encoding; any other qualifier is returned as it is. */
SgSlice sg_phoenix_qualifier_in(SgSlice qualifier, SgStateEncoding encoding);

/* Reads a row in either column encoding. @error names what does not fit @format. */
gboolean sg_phoenix_decode(const SgStateFormat *format, const SgRow *row, SgStateRow *state,
                           GError **error);

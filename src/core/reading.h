/* reading.h: one device at one instant, as it travels from a source to HBase. */
#pragma once

#include <glib.h>
#include <string.h>

#define SG_DEVICE_ID_MAX_BYTES 200
#define SG_COLUMN_MAX_BYTES 400
#define SG_COLUMNS_MAX 10000
#define SG_VALUE_MAX_BYTES 4096

/* A device id and its column names. Immutable and counted, so any thread may hold one. */
typedef struct {
    guint64 serial;     /* never the same for two schemas of one process: a key for caches */
    const char *device; /* as stored, with the gateway's prefix */
    gint64 interval_ms; /* the polling interval, or 0 */
    guint n_columns;
    gint32 salt_hash;      /* of the device */
    const char *columns[]; /* end to end, with one more pointer behind the last */
} SgSchema;

static inline gsize sg_schema_column_bytes(const SgSchema *schema, guint column)
{
    return schema->columns[column + 1] - schema->columns[column] - 1;
}

/* Copies the strings. */
SgSchema *sg_schema_new(const char *device, gint64 interval_ms, const char *const *columns,
                        guint n_columns);
SgSchema *sg_schema_ref(SgSchema *schema);
void sg_schema_unref(SgSchema *schema);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SgSchema, sg_schema_unref)

typedef enum {
    SG_READING_POLL,    /* time_ms is the tick */
    SG_READING_ARRIVAL, /* a message without a time of its own; time_ms is its arrival */
    SG_READING_TIMED,   /* a message; time_ms is its own */
    SG_READING_STATE,   /* a state row; time_ms starts the window, columns are SgStateColumn */
} SgReadingKind;

/* The columns of a state row. The counts are seconds, in decimal. */
typedef enum {
    SG_STATE_PERMISSION,
    SG_STATE_ONLINE,
    SG_STATE_OFFLINE,
    SG_STATE_ERROR,
    SG_STATE_STANDBY,
    SG_STATE_COLUMNS,
} SgStateColumn;

extern const char *const sg_state_columns[SG_STATE_COLUMNS];

/* A view: it owns nothing, and whoever keeps it copies the cells and refs the schema. */
typedef struct {
    SgSchema *schema;
    SgReadingKind kind;
    gint64 time_ms;
    gint64 boot_ms; /* the tick or the arrival on the boot clock; set by sources */
    const char *cells;
    gsize cells_bytes;
} SgReading;

/* One value, as the UTF-8 text that is stored; not terminated. */
typedef struct {
    guint column;
    const char *text;
    gsize bytes;
} SgCell;

/* Packed cells are, for each: column and length as two native guint16, then the text. This is a
 * format for memory only. A column appears at most once, in any order. */
#define SG_CELL_HEADER_BYTES 4

/* @bytes is at most SG_VALUE_MAX_BYTES. */
void sg_cells_append(GString *cells, guint column, const char *text, gsize bytes);

/* for (gsize at = 0; sg_reading_next_cell(reading, &at, &cell);) */
static inline gboolean sg_reading_next_cell(const SgReading *reading, gsize *at, SgCell *cell)
{
    guint16 header[2];

    if (*at >= reading->cells_bytes)
        return FALSE;
    memcpy(header, reading->cells + *at, sizeof header);
    *cell = (SgCell){ header[0], reading->cells + *at + sizeof header, header[1] };
    *at += sizeof header + header[1];
    return TRUE;
}

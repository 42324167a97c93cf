/* frame.h: the bytes of the spool's files, as docs/spool-format.md gives them. */
#pragma once

#include "core/reading.h"

#define SG_SPOOL_VERSION 2

/* The wall clock by which a reading was taken. */
typedef struct {
    guint64 boot_id;  /* 0: the reading's time is final */
    gint64 offset_ms; /* wall time less the time since boot */
    gboolean trusted; /* it was confirmed, or a plausible clock chip had set it */
} SgClockStamp;

/* A reading, and what the spool keeps with it. */
typedef struct {
    SgReading reading;
    SgClockStamp clock;
    gboolean repeat;     /* a message whose key an earlier one may have */
    gboolean after_step; /* a poll that may be less than its interval after the one before */
    guint64 number;      /* its place in its queue; only sg_spool_inspect() sets it */
} SgSpoolRecord;

/* Whether the record's key still depends on the confirmed time. */
static inline gboolean sg_record_is_undated(const SgSpoolRecord *record)
{
    return record->clock.boot_id != 0 &&
           (record->reading.kind == SG_READING_POLL || record->reading.kind == SG_READING_ARRIVAL);
}

/* What the rows of one device share in a file. */
typedef struct {
    SgSchema *schema;
    SgClockStamp clock;
} SgDefinition;

/* A file's header: a preamble that every version keeps, 64-bit words, and a checksum. */
#define SG_HEADER_BYTES(words_bytes) (16 + (words_bytes) + 4)

typedef enum { SG_HEADER_VALID, SG_HEADER_DAMAGED, SG_HEADER_NEWER } SgHeaderVerdict;

/* @words is a struct of nothing but 64-bit integers. */
void sg_header_encode(guint8 *header, const void *words, gsize words_bytes);
SgHeaderVerdict sg_header_decode(const guint8 *header, void *words, gsize words_bytes);

/* A frame starts with one of these bytes, none of which occurs in UTF-8. */
typedef enum {
    SG_FRAME_FORMAT1_DEFINITION = 0xF8,
    SG_FRAME_ROW,
    SG_FRAME_REASON,
    SG_FRAME_DEFINITION,
    SG_FRAME_CHECKPOINT,
} SgFrameKind;

#define SG_FRAME_HEAD_MAX_BYTES 10

/* Each appends one frame. The checksum starts from @seed, so it holds in one file only. */
void sg_frame_append_definition(GString *out, guint32 seed, guint32 id,
                                const SgDefinition *definition);
void sg_frame_append_row(GString *out, guint32 seed, guint32 ordinal, guint32 id,
                         const SgSpoolRecord *record);
void sg_frame_append(GString *out, guint32 seed, SgFrameKind kind, const char *body, gsize bytes);

/* For building a body. */
void sg_body_append_number(GString *out, guint64 value);
void sg_body_append_signed(GString *out, gint64 value);

typedef struct {
    SgFrameKind kind;
    gsize head_bytes, body_bytes;
} SgFrame;

/* Whether a frame may start at @data, of which SG_FRAME_HEAD_MAX_BYTES are read at most. */
gboolean sg_frame_parse_head(const guint8 *data, gsize bytes, guint32 seed, SgFrame *frame);
gboolean sg_frame_is_intact(const guint8 *data, guint32 seed, const SgFrame *frame);

/* A body being read. After a read past its end, @bad is set. */
typedef struct {
    const guint8 *at, *end;
    gboolean bad;
} SgBody;

/* A definition starts with its id; a row with its ordinal, then its definition's id. */
guint64 sg_body_take_number(SgBody *body);

/* A signed number; one that is too large for a time makes the body bad. */
gint64 sg_body_take_time(SgBody *body);

/* The rest of a definition. Its schema is the caller's. */
gboolean sg_body_take_definition(SgBody *body, SgFrameKind kind, SgDefinition *definition);

/* The rest of a row. Appends its cells to @cells, into which @record then points. */
gboolean sg_body_take_record(SgBody *body, const SgDefinition *definition, SgSpoolRecord *record,
                             GString *cells);

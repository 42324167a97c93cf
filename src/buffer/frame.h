/* frame.h: the bytes of the spool's files, as docs/spool-format.md gives them. */
#pragma once

#include "core/reading.h"

#define SG_SPOOL_VERSION 1

/* A reading, and what the spool keeps with it. */
typedef struct {
    SgReading reading;
    guint64 boot_id; /* not 0: undated, and only reading.boot_ms in that boot says when it was */
    gboolean repeat; /* a message whose key an earlier one may have */
} SgSpoolRecord;

/* A file's header: a preamble that every version keeps, 64-bit words, and a checksum. */
#define SG_HEADER_BYTES(words_bytes) (16 + (words_bytes) + 4)

typedef enum { SG_HEADER_VALID, SG_HEADER_DAMAGED, SG_HEADER_NEWER } SgHeaderVerdict;

/* @words is a struct of nothing but 64-bit integers. */
void sg_header_encode(guint8 *header, const void *words, gsize words_bytes);
SgHeaderVerdict sg_header_decode(const guint8 *header, void *words, gsize words_bytes);

/* A frame starts with one of these bytes, none of which occurs in UTF-8. */
typedef enum { SG_FRAME_DEFINITION = 0xF8, SG_FRAME_ROW, SG_FRAME_REASON } SgFrameKind;

#define SG_FRAME_HEAD_MAX_BYTES 10

/* Each appends one frame. The checksum starts from @salt, so it holds in one file only. */
void sg_frame_append_definition(GString *out, guint32 salt, guint32 id, const SgSchema *schema);
void sg_frame_append_row(GString *out, guint32 salt, guint32 ordinal, guint32 id,
                         const SgSpoolRecord *record);
void sg_frame_append_reason(GString *out, guint32 salt, const char *reason);

typedef struct {
    SgFrameKind kind;
    gsize head_bytes, body_bytes;
} SgFrame;

/* Whether a frame may start at @data, of which SG_FRAME_HEAD_MAX_BYTES are read at most. */
gboolean sg_frame_parse_head(const guint8 *data, gsize bytes, guint32 salt, SgFrame *frame);
gboolean sg_frame_is_intact(const guint8 *data, guint32 salt, const SgFrame *frame);

/* A body being read. After a read past its end, @bad is set. */
typedef struct {
    const guint8 *at, *end;
    gboolean bad;
} SgBody;

/* A definition starts with its id; a row with its ordinal, then its definition's id. */
guint64 sg_body_take_number(SgBody *body);

/* The rest of a definition, or NULL. */
SgSchema *sg_body_take_schema(SgBody *body);

/* The rest of a row. Appends its cells to @cells, into which @record then points. */
gboolean sg_body_take_record(SgBody *body, SgSchema *schema, SgSpoolRecord *record, GString *cells);

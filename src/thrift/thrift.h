/* thrift.h: Thrift values, through the library's binary or compact protocol. Writing cannot fail.
 * After a fault every read gives zero or empty and every loop ends, so a reader needs no checks:
 * sg_thrift_end_reply() reports it. */
#pragma once

#include <thrift/c_glib/protocol/thrift_protocol.h>

#include "thrift/buffer.h"

typedef struct SgThrift SgThrift;

/* Borrows @buffer. */
SgThrift *sg_thrift_new(SgThriftBuffer *buffer);
void sg_thrift_free(SgThrift *wire);
void sg_thrift_set_protocol(SgThrift *wire, SgProtocolKind kind);

/* A field's id and type as one number, for a switch: a field of another type is then unknown. */
#define SG_FIELD(id, type) ((id)*256 + (type))
#define SG_FIELD_ID(field) ((field) >> 8)
#define SG_FIELD_TYPE(field) ((ThriftType)((field)&0xFF))

/* Starts a request and opens the struct of its arguments. */
void sg_thrift_begin_request(SgThrift *wire, const char *method, gint32 sequence);
gsize sg_thrift_request_bytes(const SgThrift *wire);

/* These write a field, or with SG_ELEMENT for @id, an element of a list or map. */
#define SG_ELEMENT (-1)
void sg_thrift_write_bytes(SgThrift *wire, gint16 id, SgSlice value);
void sg_thrift_write_text(SgThrift *wire, gint16 id, const char *value);
void sg_thrift_write_number(SgThrift *wire, gint16 id, ThriftType type, gint64 value);
void sg_thrift_write_list(SgThrift *wire, gint16 id, ThriftType type, guint count);
void sg_thrift_write_text_map(SgThrift *wire, gint16 id, guint count);
void sg_thrift_open_struct(SgThrift *wire, gint16 id);
void sg_thrift_close_struct(SgThrift *wire);

/* An element that is a struct with the strings 1, 2 and 3, as a cell is. The second leaves it open
 * for more fields. */
void sg_thrift_write_triple(SgThrift *wire, SgSlice first, SgSlice second, SgSlice third);
void sg_thrift_open_triple(SgThrift *wire, SgSlice first, SgSlice second, SgSlice third);

/* A list of structs whose number is known only afterwards. */
gsize sg_thrift_open_list(SgThrift *wire, gint16 id);
void sg_thrift_close_list(SgThrift *wire, gsize opened, guint count);

/* Checks the name and the sequence id. TRUE if a TApplicationException follows, not a result. */
gboolean sg_thrift_begin_reply(SgThrift *wire, const char *method, gint32 sequence);
gboolean sg_thrift_end_reply(SgThrift *wire, GError **error);
void sg_thrift_refuse(SgThrift *wire, const char *cause);

/* for (int field = sg_thrift_first_field(wire); field; field = sg_thrift_next_field(wire)) */
int sg_thrift_first_field(SgThrift *wire);
int sg_thrift_next_field(SgThrift *wire);

/* for (guint left = sg_thrift_read_list(wire, type); sg_thrift_more(wire, &left);) */
guint sg_thrift_read_list(SgThrift *wire, ThriftType type);
guint sg_thrift_read_text_map(SgThrift *wire);
gboolean sg_thrift_more(const SgThrift *wire, guint *left);

/* Valid until the next read. */
SgSlice sg_thrift_read_bytes(SgThrift *wire);

/* A copy that is valid UTF-8. */
char *sg_thrift_read_text(SgThrift *wire);
void sg_thrift_replace_text(SgThrift *wire, char **text);
gint64 sg_thrift_read_number(SgThrift *wire, ThriftType type);
void sg_thrift_skip(SgThrift *wire, ThriftType type);

/* wire.h: Thrift values, through the library's binary or compact protocol. Writing cannot fail.
 * After a fault every read gives zero or empty and every loop ends, so a reader needs no checks:
 * sg_wire_end_reply() reports it. */
#pragma once

#include <thrift/c_glib/protocol/thrift_protocol.h>

#include "hbase/client.h"
#include "hbase/transport.h"

typedef struct SgWire SgWire;

/* Borrows @transport. */
SgWire *sg_wire_new(SgTransport *transport);
void sg_wire_free(SgWire *wire);
void sg_wire_set_protocol(SgWire *wire, SgProtocolKind kind);

/* A field's id and type as one number, for a switch: a field of another type is then unknown. */
#define SG_FIELD(id, type) ((id)*256 + (type))
#define SG_FIELD_ID(field) ((field) >> 8)
#define SG_FIELD_TYPE(field) ((ThriftType)((field)&0xFF))

static inline SgSlice sg_slice_of(const char *text)
{
    return (SgSlice){ text, strlen(text) };
}

/* Starts a request and opens the struct of its arguments. */
void sg_wire_begin_request(SgWire *wire, const char *method, gint32 sequence);
gsize sg_wire_request_bytes(const SgWire *wire);

/* These write a field, or with SG_ELEMENT for @id, an element of a list or map. */
#define SG_ELEMENT (-1)
void sg_wire_write_bytes(SgWire *wire, gint16 id, SgSlice value);
void sg_wire_write_text(SgWire *wire, gint16 id, const char *value);
void sg_wire_write_number(SgWire *wire, gint16 id, ThriftType type, gint64 value);
void sg_wire_write_list(SgWire *wire, gint16 id, ThriftType type, guint count);
void sg_wire_write_text_map(SgWire *wire, gint16 id, guint count);
void sg_wire_open_struct(SgWire *wire, gint16 id);
void sg_wire_close_struct(SgWire *wire);

/* A list of structs whose number is known only afterwards. */
gsize sg_wire_open_list(SgWire *wire, gint16 id);
void sg_wire_close_list(SgWire *wire, gsize opened, guint count);

/* Checks the name and the sequence id. TRUE if a TApplicationException follows, not a result. */
gboolean sg_wire_begin_reply(SgWire *wire, const char *method, gint32 sequence);
gboolean sg_wire_end_reply(SgWire *wire, GError **error);
void sg_wire_refuse(SgWire *wire, const char *cause);

/* for (int field = sg_wire_first_field(wire); field; field = sg_wire_next_field(wire)) */
int sg_wire_first_field(SgWire *wire);
int sg_wire_next_field(SgWire *wire);

/* for (guint left = sg_wire_read_list(wire, type); sg_wire_more(wire, &left);) */
guint sg_wire_read_list(SgWire *wire, ThriftType type);
guint sg_wire_read_text_map(SgWire *wire);
gboolean sg_wire_more(const SgWire *wire, guint *left);

/* Valid until the next read. */
SgSlice sg_wire_read_bytes(SgWire *wire);

/* A copy that is valid UTF-8. */
char *sg_wire_read_text(SgWire *wire);
void sg_wire_replace_text(SgWire *wire, char **text);
gint64 sg_wire_read_number(SgWire *wire, ThriftType type);
void sg_wire_skip(SgWire *wire, ThriftType type);

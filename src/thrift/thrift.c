/* Field headers and strings in the binary protocol are most of every put and scan. They are coded
 * here, because the library spends several calls and type checks on each. */
#include "thrift/thrift.h"

#include <thrift/c_glib/protocol/thrift_binary_protocol.h>
#include <thrift/c_glib/protocol/thrift_compact_protocol.h>

#define METHOD_MAX_BYTES 100
#define STRING_MAX_BYTES (64 * 1024 * 1024)
#define DEPTH_MAX 16

struct SgThrift {
    SgThriftBuffer *buffer;
    ThriftProtocol *protocols[2]; /* by SgProtocolKind */
    SgProtocolKind kind;
    ThriftProtocol *protocol;
    const ThriftProtocolClass *calls; /* thrift_protocol_*() would check the type once more */
};

SgThrift *sg_thrift_new(SgThriftBuffer *buffer)
{
    SgThrift *wire = g_new0(SgThrift, 1);

    wire->buffer = buffer;
    wire->protocols[SG_PROTOCOL_BINARY] =
        g_object_new(THRIFT_TYPE_BINARY_PROTOCOL, "transport", buffer, NULL);
    wire->protocols[SG_PROTOCOL_COMPACT] = g_object_new(
        THRIFT_TYPE_COMPACT_PROTOCOL, "transport", buffer, "string_limit", METHOD_MAX_BYTES, NULL);
    return wire;
}

void sg_thrift_free(SgThrift *wire)
{
    if (!wire)
        return;
    g_object_unref(wire->protocols[SG_PROTOCOL_BINARY]);
    g_object_unref(wire->protocols[SG_PROTOCOL_COMPACT]);
    g_free(wire);
}

void sg_thrift_set_protocol(SgThrift *wire, SgProtocolKind kind)
{
    wire->kind = kind;
    wire->protocol = wire->protocols[kind];
    wire->calls = THRIFT_PROTOCOL_GET_CLASS(wire->protocol);
}

void sg_thrift_begin_request(SgThrift *wire, const char *method, gint32 sequence)
{
    wire->buffer->request.length = 0;
    wire->calls->write_message_begin(wire->protocol, method, T_CALL, sequence, NULL);
    sg_thrift_open_struct(wire, SG_ELEMENT);
}

gsize sg_thrift_request_bytes(const SgThrift *wire)
{
    return wire->buffer->request.length;
}

#define BINARY_FIELD_BYTES 3
#define BINARY_STRING_BYTES (BINARY_FIELD_BYTES + sizeof(guint32))

static char *put_binary_field(char *at, gint16 id, ThriftType type)
{
    const guint8 header[BINARY_FIELD_BYTES] = { type, id >> 8, id };

    return mempcpy(at, header, sizeof header);
}

static inline char *put_binary_string(char *at, gint16 id, SgSlice value)
{
    const guint32 length = GUINT32_TO_BE(value.bytes);

    at = mempcpy(put_binary_field(at, id, T_STRING), &length, sizeof length);
    return value.bytes > 0 ? mempcpy(at, value.data, value.bytes) : at;
}

/* Neither protocol marks the end of a field, list, map or message, so those calls are left out. */
static void begin_field(SgThrift *wire, gint16 id, ThriftType type)
{
    SgBytes *request = &wire->buffer->request;

    if (id == SG_ELEMENT)
        return;
    if (wire->kind == SG_PROTOCOL_BINARY)
        sg_bytes_end_at(request,
                        put_binary_field(sg_bytes_reserve(request, BINARY_FIELD_BYTES), id, type));
    else
        wire->calls->write_field_begin(wire->protocol, "", type, id, NULL);
}

void sg_thrift_write_bytes(SgThrift *wire, gint16 id, SgSlice value)
{
    SgBytes *request = &wire->buffer->request;

    if (wire->kind == SG_PROTOCOL_BINARY && id != SG_ELEMENT) {
        char *at = sg_bytes_reserve(request, BINARY_STRING_BYTES + value.bytes);

        sg_bytes_end_at(request, put_binary_string(at, id, value));
        return;
    }
    begin_field(wire, id, T_STRING);
    wire->calls->write_binary(wire->protocol, (gpointer)value.data, value.bytes, NULL);
}

void sg_thrift_write_text(SgThrift *wire, gint16 id, const char *value)
{
    sg_thrift_write_bytes(wire, id, sg_slice_of(value));
}

void sg_thrift_write_number(SgThrift *wire, gint16 id, ThriftType type, gint64 value)
{
    begin_field(wire, id, type);
    if (type == T_BOOL)
        wire->calls->write_bool(wire->protocol, value != 0, NULL);
    else if (type == T_I16)
        wire->calls->write_i16(wire->protocol, (gint16)value, NULL);
    else if (type == T_I32)
        wire->calls->write_i32(wire->protocol, (gint32)value, NULL);
    else
        wire->calls->write_i64(wire->protocol, value, NULL);
}

void sg_thrift_write_list(SgThrift *wire, gint16 id, ThriftType type, guint count)
{
    begin_field(wire, id, T_LIST);
    wire->calls->write_list_begin(wire->protocol, type, count, NULL);
}

void sg_thrift_write_text_map(SgThrift *wire, gint16 id, guint count)
{
    begin_field(wire, id, T_MAP);
    wire->calls->write_map_begin(wire->protocol, T_STRING, T_STRING, count, NULL);
}

void sg_thrift_open_struct(SgThrift *wire, gint16 id)
{
    begin_field(wire, id, T_STRUCT);
    wire->calls->write_struct_begin(wire->protocol, "", NULL);
}

void sg_thrift_close_struct(SgThrift *wire)
{
    wire->calls->write_field_stop(wire->protocol, NULL);
    wire->calls->write_struct_end(wire->protocol, NULL);
}

void sg_thrift_write_triple(SgThrift *wire, SgSlice first, SgSlice second, SgSlice third)
{
    SgBytes *request = &wire->buffer->request;

    if (wire->kind != SG_PROTOCOL_BINARY) {
        sg_thrift_open_triple(wire, first, second, third);
        sg_thrift_close_struct(wire);
        return;
    }
    char *at = sg_bytes_reserve(request, 3 * BINARY_STRING_BYTES + first.bytes + second.bytes +
                                             third.bytes + 1);

    at = put_binary_string(put_binary_string(put_binary_string(at, 1, first), 2, second), 3, third);
    *at++ = T_STOP;
    sg_bytes_end_at(request, at);
}

void sg_thrift_open_triple(SgThrift *wire, SgSlice first, SgSlice second, SgSlice third)
{
    sg_thrift_open_struct(wire, SG_ELEMENT);
    sg_thrift_write_bytes(wire, 1, first);
    sg_thrift_write_bytes(wire, 2, second);
    sg_thrift_write_bytes(wire, 3, third);
}

gsize sg_thrift_open_list(SgThrift *wire, gint16 id)
{
    begin_field(wire, id, T_LIST);
    return sg_thrift_request_bytes(wire);
}

void sg_thrift_close_list(SgThrift *wire, gsize opened, guint count)
{
    SgBytes *request = &wire->buffer->request;
    gsize end = request->length;
    char header[8];

    /* The list's header is written at the end, and then moved in front of the elements. */
    sg_thrift_write_list(wire, SG_ELEMENT, T_STRUCT, count);
    gsize bytes = request->length - end;

    memcpy(header, request->data + end, bytes);
    memmove(request->data + opened + bytes, request->data + opened, end - opened);
    memcpy(request->data + opened, header, bytes);
}

void sg_thrift_refuse(SgThrift *wire, const char *cause)
{
    sg_thrift_buffer_refuse(wire->buffer, cause);
}

static gboolean is_sound(SgThrift *wire, gint32 result)
{
    if (result < 0)
        sg_thrift_refuse(wire, "it is not in the configured protocol");
    return !wire->buffer->error;
}

gint64 sg_thrift_read_number(SgThrift *wire, ThriftType type)
{
    gboolean flag = FALSE;
    gint8 i8 = 0;
    gint16 i16 = 0;
    gint32 i32 = 0;
    gint64 i64 = 0;

    switch (type) {
    case T_BOOL:
        return is_sound(wire, wire->calls->read_bool(wire->protocol, &flag, NULL)) && flag;
    case T_BYTE:
        return is_sound(wire, wire->calls->read_byte(wire->protocol, &i8, NULL)) ? i8 : 0;
    case T_I16:
        return is_sound(wire, wire->calls->read_i16(wire->protocol, &i16, NULL)) ? i16 : 0;
    case T_I32:
        return is_sound(wire, wire->calls->read_i32(wire->protocol, &i32, NULL)) ? i32 : 0;
    case T_I64:
        return is_sound(wire, wire->calls->read_i64(wire->protocol, &i64, NULL)) ? i64 : 0;
    default:
        sg_thrift_refuse(wire, "it holds an unknown type");
        return 0;
    }
}

static guint32 read_string_length(SgThrift *wire)
{
    if (wire->kind == SG_PROTOCOL_BINARY) {
        const char *length = sg_thrift_buffer_take(wire->buffer, sizeof(guint32));

        return length ? sg_read_be32(length) : 0;
    }
    /* A compact length is a plain varint: undo the zigzag decoding of an i32. */
    gint32 number = (gint32)sg_thrift_read_number(wire, T_I32);

    return number < 0 ? ~((guint32)number << 1) : (guint32)number << 1;
}

/* The library's read_binary() allocates whatever length a reply claims, for each string. */
SgSlice sg_thrift_read_bytes(SgThrift *wire)
{
    guint32 bytes = read_string_length(wire);

    if (bytes > STRING_MAX_BYTES)
        sg_thrift_refuse(wire, "it holds a string over 64 MiB");
    const char *data = sg_thrift_buffer_take(wire->buffer, bytes);

    return data ? (SgSlice){ data, bytes } : sg_slice_of("");
}

char *sg_thrift_read_text(SgThrift *wire)
{
    SgSlice text = sg_thrift_read_bytes(wire);

    return g_utf8_make_valid(text.data, (gssize)text.bytes);
}

void sg_thrift_replace_text(SgThrift *wire, char **text)
{
    g_free(*text);
    *text = sg_thrift_read_text(wire);
}

/* The binary protocol's own reader has no limit on the name, and accepts text such as HTTP. */
static char *read_header(SgThrift *wire, ThriftMessageType *type, gint32 *sequence)
{
    char *name = NULL;

    if (wire->kind == SG_PROTOCOL_COMPACT) {
        /* A name that it failed to read is freed already. */
        gint32 result =
            wire->calls->read_message_begin(wire->protocol, &name, type, sequence, NULL);

        is_sound(wire, result);
        return result < 0 ? NULL : name;
    }
    guint32 version = sg_thrift_read_number(wire, T_I32);

    if ((version & THRIFT_BINARY_PROTOCOL_VERSION_MASK) != THRIFT_BINARY_PROTOCOL_VERSION_1)
        is_sound(wire, -1);
    *type = version & 0xFF;
    name = sg_thrift_read_text(wire);
    *sequence = (gint32)sg_thrift_read_number(wire, T_I32);
    return name;
}

gboolean sg_thrift_begin_reply(SgThrift *wire, const char *method, gint32 sequence)
{
    ThriftMessageType type = T_CALL;
    gint32 answered = 0;

    sg_thrift_buffer_begin_reply(wire->buffer);
    g_autofree char *name = read_header(wire, &type, &answered);

    if ((type != T_REPLY && type != T_EXCEPTION) || answered != sequence ||
        g_strcmp0(name, method) != 0)
        sg_thrift_refuse(wire, "it answers another request");
    return type == T_EXCEPTION;
}

gboolean sg_thrift_end_reply(SgThrift *wire, GError **error)
{
    return sg_thrift_buffer_end_reply(wire->buffer, error);
}

int sg_thrift_first_field(SgThrift *wire)
{
    char *name = NULL;

    if (wire->kind == SG_PROTOCOL_COMPACT)
        wire->calls->read_struct_begin(wire->protocol, &name, NULL);
    return sg_thrift_next_field(wire);
}

static int next_binary_field(SgThriftBuffer *buffer)
{
    const guint8 *first = (const guint8 *)sg_thrift_buffer_take(buffer, 1);
    int type = first ? *first : T_STOP;
    const guint8 *id = type == T_STOP ? NULL : (const guint8 *)sg_thrift_buffer_take(buffer, 2);

    return id ? SG_FIELD(id[0] << 8 | id[1], type) : 0;
}

static int next_compact_field(SgThrift *wire)
{
    char *name = NULL;
    ThriftType type = T_STOP;
    gint16 id = 0;

    if (is_sound(wire, wire->calls->read_field_begin(wire->protocol, &name, &type, &id, NULL)) &&
        type != T_STOP)
        return SG_FIELD((guint16)id, type & 0xFF);
    wire->calls->read_struct_end(wire->protocol, NULL);
    return 0;
}

int sg_thrift_next_field(SgThrift *wire)
{
    return wire->kind == SG_PROTOCOL_BINARY ? next_binary_field(wire->buffer)
                                            : next_compact_field(wire);
}

/* @types are those of the elements, or of the keys and the values. */
static guint read_container(SgThrift *wire, ThriftType kind, ThriftType types[2])
{
    guint32 count = 0;
    gint32 result =
        kind == T_MAP
            ? wire->calls->read_map_begin(wire->protocol, &types[0], &types[1], &count, NULL)
            : wire->calls->read_list_begin(wire->protocol, &types[0], &count, NULL);

    if (count > wire->buffer->reply_left)
        sg_thrift_refuse(wire, "it holds a list longer than itself");
    return is_sound(wire, result) ? count : 0;
}

static guint read_container_of(SgThrift *wire, ThriftType kind, ThriftType type)
{
    ThriftType types[2] = { type, type };
    guint count = read_container(wire, kind, types);

    if (count > 0 && (types[0] != type || types[1] != type))
        sg_thrift_refuse(wire, "it holds a list of the wrong type");
    return count;
}

guint sg_thrift_read_list(SgThrift *wire, ThriftType type)
{
    return read_container_of(wire, T_LIST, type);
}

guint sg_thrift_read_text_map(SgThrift *wire)
{
    return read_container_of(wire, T_MAP, T_STRING);
}

gboolean sg_thrift_more(const SgThrift *wire, guint *left)
{
    return !wire->buffer->error && (*left)-- > 0;
}

/* The library's skip has no limit on depth, and crashes on a string that is cut short. */
static void skip(SgThrift *wire, ThriftType type, guint depth)
{
    ThriftType types[2] = { T_STOP, T_STOP };

    if (depth > DEPTH_MAX) {
        sg_thrift_refuse(wire, "it is nested too deeply");
    } else if (type == T_STRING) {
        sg_thrift_read_bytes(wire);
    } else if (type == T_DOUBLE) {
        sg_thrift_buffer_take(wire->buffer, sizeof(double));
    } else if (type == T_STRUCT) {
        for (int field = sg_thrift_first_field(wire); field; field = sg_thrift_next_field(wire))
            skip(wire, SG_FIELD_TYPE(field), depth + 1);
    } else if (type == T_LIST || type == T_SET || type == T_MAP) {
        for (guint left = read_container(wire, type, types); sg_thrift_more(wire, &left);) {
            skip(wire, types[0], depth + 1);
            if (type == T_MAP)
                skip(wire, types[1], depth + 1);
        }
    } else {
        sg_thrift_read_number(wire, type);
    }
}

void sg_thrift_skip(SgThrift *wire, ThriftType type)
{
    skip(wire, type, 0);
}

/* bytes.h: borrowed bytes, and bytes that grow. */
#pragma once

#include <glib.h>
#include <string.h>

/* Borrowed bytes. */
typedef struct {
    const char *data;
    gsize bytes;
} SgSlice;

/* An initialiser, from a string literal. */
#define SG_SLICE(literal)                                                                          \
    {                                                                                              \
        literal, sizeof(literal) - 1                                                               \
    }

static inline SgSlice sg_slice_of(const char *text)
{
    return (SgSlice){ text, strlen(text) };
}

/* In the order of HBase's keys. */
static inline int sg_slice_compare(SgSlice a, SgSlice b)
{
    int order = memcmp(a.data, b.data, MIN(a.bytes, b.bytes));

    return order ? order : (a.bytes > b.bytes) - (a.bytes < b.bytes);
}

static inline gboolean sg_slice_equal(SgSlice a, SgSlice b)
{
    return a.bytes == b.bytes && (a.bytes == 0 || memcmp(a.data, b.data, a.bytes) == 0);
}

/* Starts as zeros. Unlike a GString, it lets its owner write into the free room and then add to
 * the length, which Thrift does for every few bytes. */
typedef struct {
    char *data;
    gsize length;
    gsize capacity;
} SgBytes;

void sg_bytes_grow(SgBytes *bytes, gsize room);
void sg_bytes_clear(SgBytes *bytes);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(SgBytes, sg_bytes_clear)

/* The end of the bytes, after which at least @room more can be written. */
static inline char *sg_bytes_reserve(SgBytes *bytes, gsize room)
{
    if (G_UNLIKELY(bytes->capacity - bytes->length <= room))
        sg_bytes_grow(bytes, room);
    return bytes->data + bytes->length;
}

/* Takes in what was written into that room, up to @end. */
static inline void sg_bytes_end_at(SgBytes *bytes, const char *end)
{
    bytes->length = end - bytes->data;
}

void sg_bytes_append(SgBytes *bytes, const void *data, gsize count);
void sg_bytes_append_be32(SgBytes *bytes, guint32 number);
void sg_bytes_remove_first(SgBytes *bytes, gsize count);

static inline SgSlice sg_bytes_slice(const SgBytes *bytes)
{
    return (SgSlice){ bytes->data, bytes->length };
}

/* The big-endian number in the four bytes at @data. */
static inline guint32 sg_read_be32(const char *data)
{
    guint32 number;

    memcpy(&number, data, sizeof number);
    return GUINT32_FROM_BE(number);
}

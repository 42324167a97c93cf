#include "buffer/scanner.h"

#include <errno.h>

#define READ_BYTES (32 * 1024)
#define BLOCK_BYTES 4096

/* No row before @offset has @ordinal or a later one. */
typedef struct {
    gint64 offset;
    guint64 ordinal;
} Place;

struct SgScanner {
    SgIo *io;
    int fd;
    guint32 salt;
    gint64 start, end;
    gboolean skip_unreadable;

    GByteArray *window;
    gint64 window_offset;
    Place place, found, remembered;
    gint64 intact_end;
    gboolean damage_follows;

    GHashTable *schemas; /* by id */
    gint64 searched_end; /* every definition before it is known */
    char *reason;
};

SgScanner *sg_scanner_new(SgIo *io, int fd, guint32 salt, gint64 start, gint64 end)
{
    SgScanner *scanner = g_new(SgScanner, 1);

    *scanner = (SgScanner){
        .io = io,
        .fd = fd,
        .salt = salt,
        .start = start,
        .end = end,
        .window = g_byte_array_new(),
        .place = { start },
        .found = { start },
        .remembered = { start },
        .intact_end = start,
        .schemas = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)sg_schema_unref),
        .searched_end = start,
    };
    return scanner;
}

void sg_scanner_free(SgScanner *scanner)
{
    if (!scanner)
        return;
    g_byte_array_unref(scanner->window);
    g_hash_table_unref(scanner->schemas);
    g_free(scanner->reason);
    g_free(scanner);
}

void sg_scanner_extend(SgScanner *scanner, gint64 end)
{
    scanner->end = end;
}

void sg_scanner_skip_unreadable(SgScanner *scanner, gboolean skip)
{
    scanner->skip_unreadable = skip;
}

static void read_what_is_readable(SgScanner *scanner, guint8 *data, gsize bytes, gint64 offset)
{
    while (bytes > 0) {
        gsize part = MIN(bytes, BLOCK_BYTES - (gsize)(offset % BLOCK_BYTES));

        if (!sg_io_read_all(scanner->io, scanner->fd, data, part, offset))
            memset(data, 0, part);
        data += part;
        offset += part;
        bytes -= part;
    }
}

/* The @bytes at @offset, which end within the run; NULL if they cannot be read. */
static const guint8 *view(SgScanner *scanner, gint64 offset, gsize bytes)
{
    GByteArray *window = scanner->window;

    if (offset < scanner->window_offset ||
        offset + (gint64)bytes > scanner->window_offset + window->len) {
        g_byte_array_set_size(window, MAX((gint64)bytes, MIN(READ_BYTES, scanner->end - offset)));
        scanner->window_offset = offset;
        if (!sg_io_read_all(scanner->io, scanner->fd, window->data, window->len, offset)) {
            if (!scanner->skip_unreadable || errno != EIO) {
                g_byte_array_set_size(window, 0);
                return NULL;
            }
            read_what_is_readable(scanner, window->data, window->len, offset);
        }
    }
    return window->data + (offset - scanner->window_offset);
}

/* Moves *@offset past the next intact frame. */
static SgScanResult next_frame(SgScanner *scanner, gint64 *offset, SgFrameKind *kind, SgBody *body)
{
    for (; *offset < scanner->end; ++*offset) {
        gint64 left = scanner->end - *offset;
        gsize head_bytes = MIN(left, SG_FRAME_HEAD_MAX_BYTES);
        const guint8 *data = view(scanner, *offset, head_bytes);
        SgFrame frame;

        if (!data)
            return SG_SCAN_FAILED;
        if (data[0] != 0 && *offset >= scanner->intact_end)
            scanner->damage_follows = TRUE;
        if (!sg_frame_parse_head(data, head_bytes, scanner->salt, &frame))
            continue;
        gsize bytes = frame.head_bytes + frame.body_bytes;

        if ((gint64)bytes > left)
            continue;
        data = view(scanner, *offset, bytes);
        if (!data)
            return SG_SCAN_FAILED;
        if (!sg_frame_is_intact(data, scanner->salt, &frame))
            continue;
        *offset += bytes;
        if (*offset > scanner->intact_end) {
            scanner->intact_end = *offset;
            scanner->damage_follows = FALSE;
        }
        *kind = frame.kind;
        *body = (SgBody){ data + frame.head_bytes, data + bytes };
        return SG_SCAN_ROW;
    }
    return SG_SCAN_END;
}

static void learn_definition(SgScanner *scanner, SgBody *body)
{
    gpointer id = GUINT_TO_POINTER((guint32)sg_body_take_number(body));
    SgSchema *schema =
        g_hash_table_contains(scanner->schemas, id) ? NULL : sg_body_take_schema(body);

    if (schema)
        g_hash_table_insert(scanner->schemas, id, schema);
}

/* A row's definition was damaged: looks ahead for the copies. */
static gboolean search_definitions(SgScanner *scanner)
{
    SgScanResult result;
    SgFrameKind kind;
    SgBody body;

    while ((result = next_frame(scanner, &scanner->searched_end, &kind, &body)) == SG_SCAN_ROW) {
        if (kind == SG_FRAME_DEFINITION)
            learn_definition(scanner, &body);
    }
    return result == SG_SCAN_END;
}

static SgScanResult next_row(SgScanner *scanner, SgBody *body)
{
    SgScanResult result;
    SgFrameKind kind;

    while ((result = next_frame(scanner, &scanner->place.offset, &kind, body)) == SG_SCAN_ROW &&
           kind != SG_FRAME_ROW) {
        if (kind == SG_FRAME_DEFINITION) {
            learn_definition(scanner, body);
        } else {
            g_free(scanner->reason);
            scanner->reason = g_strndup((const char *)body->at, body->end - body->at);
        }
    }
    return result;
}

SgScanResult sg_scanner_next(SgScanner *scanner, guint32 *ordinal, SgSpoolRecord *record,
                             GString *cells)
{
    if (*ordinal < scanner->place.ordinal)
        scanner->place = scanner->found;
    if (*ordinal < scanner->place.ordinal)
        scanner->place = scanner->remembered;
    if (*ordinal < scanner->place.ordinal)
        scanner->place = (Place){ scanner->start };
    for (;;) {
        Place before = scanner->place;
        SgBody body;
        SgScanResult result = next_row(scanner, &body);

        if (result != SG_SCAN_ROW)
            return result;
        guint64 found = sg_body_take_number(&body);
        gpointer id = GUINT_TO_POINTER((guint32)sg_body_take_number(&body));

        if (body.bad || found >= G_MAXINT32 || found < before.ordinal)
            continue;
        scanner->place.ordinal = found + 1;
        if (found < *ordinal)
            continue;
        SgSchema *schema = g_hash_table_lookup(scanner->schemas, id);

        if (schema && sg_body_take_record(&body, schema, record, cells)) {
            scanner->found = before;
            *ordinal = found;
            return SG_SCAN_ROW;
        }
        if (!schema && scanner->searched_end < scanner->end) {
            scanner->place = before;
            if (!search_definitions(scanner))
                return SG_SCAN_FAILED;
        }
    }
}

void sg_scanner_remember(SgScanner *scanner)
{
    scanner->remembered = scanner->found;
}

const char *sg_scanner_reason(const SgScanner *scanner)
{
    return scanner->reason;
}

gint64 sg_scanner_intact_end(const SgScanner *scanner, gboolean *damage_follows)
{
    *damage_follows = scanner->damage_follows;
    return scanner->intact_end;
}

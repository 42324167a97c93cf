#include "buffer/tail.h"

#include <errno.h>
#include <fcntl.h>

#include "core/log.h"

/* Two copies of the header, then two halves that take rows in turn. */
#define COPY_BYTES 1024
#define ROWS_START (2 * COPY_BYTES)
#define FIRST_BYTES (16 * 1024)
#define PAGE_BYTES 4096

typedef struct {
    gint64 salt, start, end;
    gint64 rows, released;
} Half;

typedef struct {
    SgCheckpoint checkpoint;
    Half halves[2]; /* the older first */
} Header;

#define HEADER_BYTES SG_HEADER_BYTES(sizeof(Header))
G_STATIC_ASSERT(HEADER_BYTES <= COPY_BYTES);

struct SgTail {
    SgIo *io;
    int fd;
    void *map;
    gint64 bytes, max_bytes;
    gboolean too_small;
    Header header;
    SgEncoder encoder; /* of the newer half */
    guint64 next_number;
};

SgTail *sg_tail_new(SgIo *io, gint64 max_bytes)
{
    SgTail *tail = g_new(SgTail, 1);

    *tail = (SgTail){ io, -1, .bytes = MIN(FIRST_BYTES, max_bytes), .max_bytes = max_bytes };
    sg_encoder_init(&tail->encoder);
    return tail;
}

void sg_tail_close(SgTail *tail)
{
    int cause = errno;

    if (tail->map)
        tail->io->unmap(tail->io, g_steal_pointer(&tail->map), tail->bytes);
    sg_io_close(tail->io, &tail->fd);
    errno = cause;
}

void sg_tail_free(SgTail *tail)
{
    if (!tail)
        return;
    sg_tail_close(tail);
    sg_encoder_clear(&tail->encoder);
    g_free(tail);
}

gboolean sg_tail_load(SgTail *tail, SgCheckpoint *checkpoint, gboolean skip_unreadable)
{
    static const guint8 blank[ROWS_START];
    guint8 copies[ROWS_START] = { 0 };
    int fd = tail->io->open(tail->io, SG_TAIL_NAME, O_RDONLY);
    gboolean readable =
        fd < 0 ? errno == ENOENT
               : sg_io_read_all(tail->io, fd, copies, sizeof copies, 0) || skip_unreadable;
    SgHeaderVerdict verdict = SG_HEADER_DAMAGED;

    sg_io_close(tail->io, &fd);
    if (!readable)
        return FALSE;
    tail->header = (Header){ 0 };
    for (gsize at = 0; at < sizeof copies && verdict == SG_HEADER_DAMAGED; at += COPY_BYTES)
        verdict = sg_header_decode(copies + at, &tail->header, sizeof(Header));
    if (verdict == SG_HEADER_DAMAGED && memcmp(copies, blank, sizeof blank) != 0)
        sg_log(SG_LOG_WARNING, NULL,
               "%s/" SG_TAIL_NAME " is damaged: some stored rows may be sent again, and if the "
               "gateway crashed, its last second of readings is lost",
               tail->io->dir);
    *checkpoint = tail->header.checkpoint;
    errno = EPROTO;
    return verdict != SG_HEADER_NEWER;
}

static gboolean holds_rows(const Half *half)
{
    return half->released >= 0 && half->released < half->rows && half->rows <= G_MAXINT32 &&
           half->start >= ROWS_START && half->end <= G_MAXINT32;
}

static SgSpoolRecord *record_copy(const SgSpoolRecord *record)
{
    SgSpoolRecord *copy = g_malloc(sizeof *copy + record->reading.cells_bytes);

    *copy = *record;
    copy->reading.cells = memcpy(copy + 1, record->reading.cells, record->reading.cells_bytes);
    sg_schema_ref(copy->reading.schema);
    return copy;
}

static void record_free(gpointer record)
{
    sg_schema_unref(((SgSpoolRecord *)record)->reading.schema);
    g_free(record);
}

static gboolean replay_half(const Half *half, SgScanner *scanner, GPtrArray *records, guint64 *lost)
{
    g_autoptr(GString) cells = g_string_new(NULL);
    guint32 next = half->released;
    SgScanResult result;
    SgSpoolRecord record;

    *lost += half->rows - half->released;
    while ((result = sg_scanner_next(scanner, &next, &record, cells)) == SG_SCAN_ROW &&
           next++ < half->rows) {
        g_ptr_array_add(records, record_copy(&record));
        --*lost;
        g_string_truncate(cells, 0);
    }
    return result != SG_SCAN_FAILED;
}

GPtrArray *sg_tail_replay(SgTail *tail, gboolean skip_unreadable, guint64 *lost)
{
    g_autoptr(GPtrArray) records = g_ptr_array_new_with_free_func(record_free);
    gboolean replayed = TRUE;

    for (guint i = 0; i < 2 && replayed; i++) {
        const Half *half = &tail->header.halves[i];

        if (!holds_rows(half))
            continue;
        int fd = tail->io->open(tail->io, SG_TAIL_NAME, O_RDONLY);
        gint64 bytes = fd < 0 ? -1 : tail->io->size(tail->io, fd);
        g_autoptr(SgScanner) scanner =
            sg_scanner_new(tail->io, fd, half->salt, half->start, MIN(half->end, bytes));

        /* The rows come back here if no segment takes them. */
        tail->bytes = CLAMP(bytes / PAGE_BYTES * PAGE_BYTES, tail->bytes, tail->max_bytes);
        sg_scanner_skip_unreadable(scanner, skip_unreadable);
        replayed = bytes >= 0 && replay_half(half, scanner, records, lost);
        sg_io_close(tail->io, &fd);
    }
    return replayed ? g_steal_pointer(&records) : NULL;
}

static void start_half(SgTail *tail, gint64 start)
{
    sg_encoder_restart(&tail->encoder);
    tail->header.halves[0] = tail->header.halves[1];
    tail->header.halves[1] = (Half){ tail->encoder.salt, start, start };
}

static gboolean store(SgTail *tail, gint64 offset, const void *data, gsize bytes)
{
    if (!tail->map)
        errno = EBADF;
    else if (tail->io->store(tail->io, tail->map, offset, data, bytes))
        return TRUE;
    sg_tail_close(tail);
    return FALSE;
}

static gboolean store_header(SgTail *tail)
{
    guint8 header[HEADER_BYTES];

    sg_header_encode(header, &tail->header, sizeof(Header));
    return store(tail, 0, header, sizeof header) && store(tail, COPY_BYTES, header, sizeof header);
}

gboolean sg_tail_open(SgTail *tail)
{
    SgIo *io = tail->io;

    sg_tail_close(tail);
    tail->fd = io->open(io, SG_TAIL_NAME, O_RDWR | O_CREAT);
    if (tail->fd >= 0 && io->allocate(io, tail->fd, tail->bytes) && io->sync_dir(io))
        tail->map = io->map(io, tail->fd, tail->bytes);
    if (!tail->map) {
        sg_tail_close(tail);
        return FALSE;
    }
    tail->header.halves[1] = (Half){ 0 };
    start_half(tail, ROWS_START);
    if (!store_header(tail))
        return FALSE;
    /* An earlier run may have left it larger; that does no harm but to the budget. */
    io->truncate(io, tail->fd, tail->bytes);
    return TRUE;
}

int sg_tail_fd(const SgTail *tail)
{
    return tail->fd;
}

gint64 sg_tail_bytes(const SgTail *tail)
{
    return tail->map ? tail->bytes : 0;
}

guint64 sg_tail_next_number(const SgTail *tail)
{
    return tail->next_number;
}

static gboolean is_empty(const SgTail *tail)
{
    return !holds_rows(&tail->header.halves[0]) && !holds_rows(&tail->header.halves[1]);
}

/* Without room on the disk it goes on as it is. */
static void grow(SgTail *tail)
{
    gint64 bytes = MIN(tail->bytes * 4, tail->max_bytes);
    SgIo *io = tail->io;
    void *map = io->allocate(io, tail->fd, bytes) ? io->map(io, tail->fd, bytes) : NULL;

    tail->too_small = FALSE;
    if (!map)
        return;
    io->unmap(io, tail->map, tail->bytes);
    tail->map = map;
    tail->bytes = bytes;
}

static gboolean stage(SgTail *tail, const SgSpoolRecord *record)
{
    const Half *half = &tail->header.halves[1];
    gint64 limit = half->start == ROWS_START ? tail->bytes / 2 : tail->bytes;

    g_string_truncate(tail->encoder.out, 0);
    sg_encoder_add(&tail->encoder, record, NULL, 0);
    return half->end + (gint64)tail->encoder.out->len <= limit;
}

/* Encodes the row for a half that has room for it. */
static gboolean find_room(SgTail *tail, const SgSpoolRecord *record)
{
    const Half *halves = tail->header.halves;

    if (is_empty(tail)) {
        if (tail->too_small)
            grow(tail);
        start_half(tail, ROWS_START);
        return stage(tail, record);
    }
    /* After a row that did not fit, the encoder is ahead of the half. */
    if (tail->encoder.rows == halves[1].rows && stage(tail, record))
        return TRUE;
    if (holds_rows(&halves[0]))
        return FALSE;
    start_half(tail, halves[1].start == ROWS_START ? tail->bytes / 2 : ROWS_START);
    return stage(tail, record);
}

gboolean sg_tail_append(SgTail *tail, const SgSpoolRecord *record)
{
    Half *half = &tail->header.halves[1];
    const GString *out = tail->encoder.out;

    if (!tail->map || !find_room(tail, record)) {
        tail->too_small = tail->map && tail->bytes < tail->max_bytes;
        errno = ENOBUFS;
        return FALSE;
    }
    if (!store(tail, half->end, out->str, out->len))
        return FALSE;
    half->end += out->len;
    half->rows++;
    tail->next_number++;
    return TRUE;
}

gboolean sg_tail_save(SgTail *tail, const SgCheckpoint *checkpoint, guint64 keep_from)
{
    gint64 kept = tail->next_number - keep_from;

    tail->header.checkpoint = *checkpoint;
    if (!tail->map)
        return TRUE;
    for (guint i = 2; i-- > 0;) {
        Half *half = &tail->header.halves[i];

        half->released = MAX(half->released, half->rows - kept);
        kept = MAX(0, kept - half->rows);
    }
    return store_header(tail);
}

gboolean sg_tail_finish(SgTail *tail)
{
    if (!tail->map)
        return TRUE;
    if (is_empty(tail))
        tail->io->truncate(tail->io, tail->fd, ROWS_START);
    gboolean synced = tail->io->sync(tail->io, tail->fd);

    sg_tail_close(tail);
    return synced;
}

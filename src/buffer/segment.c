#include "buffer/segment.h"

#include <errno.h>
#include <fcntl.h>

void sg_segment_init(SgSegment *segment, const char *lane, guint64 number, guint32 salt)
{
    *segment = (SgSegment){ .number = number, .salt = salt, .summary.end = SG_SEGMENT_START };
    g_snprintf(segment->name, sizeof segment->name, "%s-%010" G_GUINT64_FORMAT "-%08x.seg", lane,
               number, salt);
}

gboolean sg_segment_init_from_name(SgSegment *segment, const char *lane, const char *name)
{
    char *rest;

    if (!g_str_has_prefix(name, lane) || name[strlen(lane)] != '-')
        return FALSE;
    guint64 number = g_ascii_strtoull(name + strlen(lane) + 1, &rest, 10);

    if (*rest != '-')
        return FALSE;
    sg_segment_init(segment, lane, number, g_ascii_strtoull(rest + 1, NULL, 16));
    return g_str_equal(segment->name, name);
}

void sg_summary_note(SgSummary *summary, const SgReading *reading)
{
    if (reading->kind == SG_READING_TIMED)
        summary->own_time_ms = MAX(summary->own_time_ms, reading->time_ms);
}

static gboolean summarise(SgSegment *segment, SgScanner *scanner, SgHearsay hearsay)
{
    g_autoptr(GString) cells = g_string_new(NULL);
    SgSummary *summary = &segment->summary;
    gboolean damage_follows;
    SgScanResult result;
    SgSpoolRecord record;
    guint32 next = 0;

    for (; (result = sg_scanner_next(scanner, &next, &record, cells)) == SG_SCAN_ROW; next++) {
        sg_summary_note(summary, &record.reading);
        g_string_truncate(cells, 0);
    }
    summary->end = sg_scanner_intact_end(scanner, &damage_follows);
    summary->rows = MAX(hearsay.rows, next + (damage_follows && !hearsay.exact ? 1 : 0));
    return result == SG_SCAN_END;
}

static gboolean is_final(const SgSummary *summary)
{
    return summary->end > 0 && summary->end <= G_MAXINT32 && summary->rows >= 0 &&
           summary->rows <= G_MAXINT32;
}

static gboolean load_open(SgSegment *segment, SgIo *io, int fd, SgHearsay hearsay,
                          gboolean skip_unreadable)
{
    guint8 header[SG_SEGMENT_START] = { 0 };

    segment->file_bytes = io->size(io, fd);
    if (segment->file_bytes < 0 ||
        (!sg_io_read_all(io, fd, header, sizeof header, 0) && !skip_unreadable))
        return FALSE;
    SgHeaderVerdict verdict = sg_header_decode(header, &segment->summary, sizeof(SgSummary));

    if (verdict == SG_HEADER_NEWER) {
        errno = EPROTO;
        return FALSE;
    }
    segment->sealed = verdict == SG_HEADER_VALID && is_final(&segment->summary);
    if (segment->sealed) {
        segment->summary.end = MIN(segment->summary.end, segment->file_bytes);
        return TRUE;
    }
    g_autoptr(SgScanner) scanner =
        sg_scanner_new(io, fd, segment->salt, SG_SEGMENT_START, segment->file_bytes);

    sg_scanner_skip_unreadable(scanner, skip_unreadable);
    return summarise(segment, scanner, hearsay);
}

gboolean sg_segment_load(SgSegment *segment, SgIo *io, SgHearsay hearsay, gboolean skip_unreadable)
{
    int fd = io->open(io, segment->name, O_RDONLY);
    gboolean loaded = fd >= 0 && load_open(segment, io, fd, hearsay, skip_unreadable);

    sg_io_close(io, &fd);
    return loaded;
}

static gboolean write_header(SgIo *io, int fd, const SgSummary *summary)
{
    guint8 header[SG_SEGMENT_START];

    sg_header_encode(header, summary, sizeof *summary);
    return sg_io_write_all(io, fd, header, sizeof header, 0);
}

int sg_segment_create(const SgSegment *segment, SgIo *io)
{
    const SgSummary unsealed = { .created_ms = segment->summary.created_ms };
    int fd = io->open(io, segment->name, O_RDWR | O_CREAT | O_EXCL);

    if (fd >= 0 && !(write_header(io, fd, &unsealed) && io->sync_dir(io))) {
        int cause = errno;

        sg_io_close(io, &fd);
        io->remove(io, segment->name);
        errno = cause;
    }
    return fd;
}

gboolean sg_segment_seal(SgSegment *segment, SgIo *io, int fd)
{
    gboolean summarised = write_header(io, fd, &segment->summary);

    if (summarised && io->truncate(io, fd, segment->summary.end))
        segment->file_bytes = segment->summary.end;
    segment->sealed = TRUE;
    return io->sync(io, fd) && summarised;
}

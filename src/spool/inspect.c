#include "spool/inspect.h"

#include "core/error.h"

typedef struct {
    SgIo *io;
    SgSpoolVisit visit;
    void *data;
    SgSpoolTotals *totals;
} Walk;

static gboolean walk_segment(const Walk *walk, const SgSegment *segment, const SgRanges *settled,
                             GError **error)
{
    g_auto(SgFileReader) file = { 0 };
    g_autoptr(SgScanner) scanner =
        sg_scanner_new(sg_file_reader_view, &file, segment->seed, SG_SEGMENT_START, NULL);
    g_autoptr(GString) cells = g_string_new(NULL);
    guint64 end = sg_segment_end(segment), at = segment->first, gap_end;

    if (!sg_file_reader_open(&file, walk->io, segment->name, TRUE))
        return sg_fail_errno(error, "cannot read %s/%s", walk->io->dir, segment->name);
    while ((at = sg_ranges_gap(settled, at, &gap_end)) < end) {
        guint32 ordinal = at - segment->first;
        SgSpoolRecord record;
        SgScanResult result = sg_scanner_next(scanner, segment->header.end, &ordinal, &record,
                                              g_string_truncate(cells, 0));

        if (result == SG_SCAN_FAILED)
            return sg_fail_errno(error, "cannot read %s/%s", walk->io->dir, segment->name);
        guint64 limit = MIN(gap_end, end);
        guint64 found = result == SG_SCAN_ROW ? MIN(segment->first + ordinal, limit) : limit;

        walk->totals->damaged += found - at;
        at = found + 1;
        record.number = found;
        if (found < limit &&
            !walk->visit(segment->queue, &record, sg_scanner_reason(scanner), walk->data, error))
            return FALSE;
    }
    return TRUE;
}

static gboolean walk_tail(const Walk *walk, const SgSpoolContents *contents, SgQueueId id,
                          GError **error)
{
    const SgFormat1Tail *tail = contents->tail;

    for (guint i = 0; tail && i < tail->records->len; i++) {
        SgSpoolRecord record = *(const SgSpoolRecord *)tail->records->pdata[i];

        record.number = contents->checkpoint->queues[id].end + i;
        if (sg_queue_id_of(&record.reading) == id &&
            !walk->visit(id, &record, NULL, walk->data, error))
            return FALSE;
    }
    return TRUE;
}

gboolean sg_spool_inspect(SgIo *io, const SgSpoolContents *contents, SgSpoolVisit visit, void *data,
                          SgSpoolTotals *totals, GError **error)
{
    const Walk walk = { io, visit, data, totals };

    *totals = (SgSpoolTotals){ .damaged = contents->tail ? contents->tail->damaged : 0,
                               .has_tail = contents->tail != NULL };
    for (SgQueueId id = 0; id < SG_QUEUES; id++) {
        for (guint i = 0; i < contents->segments[id]->len; i++) {
            const SgSegment *segment = contents->segments[id]->pdata[i];

            totals->bytes += segment->disk_bytes;
            totals->segments++;
            if (!walk_segment(&walk, segment, contents->checkpoint->queues[id].settled, error))
                return FALSE;
        }
        totals->damaged += contents->missing[id];
        if (!walk_tail(&walk, contents, id, error))
            return FALSE;
    }
    return TRUE;
}

#include "buffer/inspect.h"

#include "buffer/spool.h"
#include "core/error.h"

typedef struct {
    SgSpoolVisit visit;
    void *data;
} Visitor;

static gboolean walk_lane(SgLane *lane, SgLaneId id, const Visitor *visitor, GError **error)
{
    g_autoptr(GString) cells = g_string_new(NULL);
    SgSpoolRecord record;
    SgScanResult result;
    guint64 position;

    lane->skip_unreadable = TRUE;
    while ((result = sg_lane_lend_next(lane, &record, cells, &position)) == SG_SCAN_ROW) {
        if (!visitor->visit(id, &record, sg_scanner_reason(lane->scanner), visitor->data, error))
            return FALSE;
        g_string_truncate(cells, 0);
    }
    return result == SG_SCAN_END || sg_fail_errno(error, "cannot read the spool %s", lane->io->dir);
}

static gboolean walk_tail(GPtrArray *records, SgLaneId id, const Visitor *visitor, GError **error)
{
    for (guint i = 0; i < records->len; i++) {
        const SgSpoolRecord *record = records->pdata[i];

        if (sg_lane_id_of(record) == id && !visitor->visit(id, record, NULL, visitor->data, error))
            return FALSE;
    }
    return TRUE;
}

gboolean sg_spool_inspect(SgIo *io, SgSpoolVisit visit, void *data, SgSpoolTotals *totals,
                          GError **error)
{
    const SgGatewayConfig unbounded = { .spool_max_bytes = G_MAXINT64 };
    const Visitor visitor = { visit, data };
    const SgNow now = { .boot_id = G_MAXUINT64 };
    g_auto(SgSpool) spool = { 0 };
    SgSpoolFindings findings;
    gboolean lasting;

    sg_spool_init(&spool, io, &unbounded, &now);
    spool.skip_unreadable = TRUE;
    if (!sg_spool_load(&spool, FALSE, &findings, &lasting, error))
        return FALSE;
    g_autoptr(GPtrArray) records = findings.records;

    *totals = (SgSpoolTotals){ sg_spool_bytes(&spool), .damaged = findings.lost };
    for (SgLaneId id = 0; id < SG_LANES; id++) {
        SgLane *lane = &spool.lanes[id];

        if (!walk_lane(lane, id, &visitor, error) || !walk_tail(records, id, &visitor, error))
            return FALSE;
        totals->segments += lane->segments->len;
        totals->damaged += lane->lost;
    }
    return TRUE;
}

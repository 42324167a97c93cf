#include "buffer/stopped_spool.h"

#include "buffer/dating.h"
#include "buffer/message_keys.h"
#include "core/log.h"

/* Keeps the positions of the queues apart. */
#define QUEUE_POSITIONS (G_GUINT64_CONSTANT(1) << 58)

typedef struct {
    SgDating *dating;
    guint64 origin;
    SgSpoolVisit visit;
    void *data;
} Visitor;

static gboolean date_and_visit(SgQueueId queue, const SgSpoolRecord *record, const char *reason,
                               void *data, GError **error)
{
    Visitor *visitor = data;
    SgSpoolRecord dated = *record;

    sg_dating_date(visitor->dating, &dated,
                   visitor->origin + queue * QUEUE_POSITIONS + record->number);
    return visitor->visit(queue, &dated, reason, visitor->data, error);
}

gboolean sg_stopped_spool_read(SgIo *io, SgSpoolVisit visit, void *data, SgSpoolTotals *totals,
                               GError **error)
{
    g_autoptr(SgSpoolContents) contents = sg_spool_contents_read(io, FALSE, TRUE, error);
    SgTimekeeper keeper = { 0 };
    g_autoptr(SgDating) dating = sg_dating_new(&keeper, 0);
    Visitor visitor = { dating, 0, visit, data };

    if (!contents)
        return FALSE;
    SgBody extra = sg_checkpoint_extra(contents->checkpoint);

    visitor.origin = SG_CHAIN_START - contents->checkpoint->queues[SG_QUEUE_READINGS].end;
    sg_dating_restore(dating, &extra);
    /* The run ids and the boot's id do not matter here. */
    while (sg_body_take_number(&extra) != 0)
        continue;
    sg_body_take_number(&extra);
    sg_message_keys_restore(NULL, &extra);
    sg_dating_restore_sent(dating, &extra, visitor.origin);
    return sg_spool_inspect(io, contents, date_and_visit, &visitor, totals, error);
}

void sg_stopped_spool_check_found(const char *dir, const SgSpoolTotals *totals)
{
    if (totals->segments == 0 && !totals->has_tail)
        sg_log(
            SG_LOG_WARNING, NULL,
            "%s has no spool files (*.seg); check that this is the gateway's spool_dir, which is "
            "/var/lib/saltgate by default",
            dir);
}

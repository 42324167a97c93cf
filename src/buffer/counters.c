#include "buffer/counters.h"

#include "core/clock.h"

SgCounts *sg_counters_of(SgCounters *counters, SgQueueId id)
{
    return id == SG_QUEUE_STATES ? &counters->status.states : &counters->status.readings;
}

void sg_counters_reject(SgCounters *counters, const SgReading *reading, const char *reason,
                        gint64 now_ms)
{
    SgQueueId id = sg_queue_id_of(reading);
    SgBufferStatus *status = &counters->status;

    sg_counters_of(counters, id)->rejected++;
    sg_log_limited(&counters->reject_log, SG_LOG_WARNING, NULL, "a %s is rejected: %s",
                   id == SG_QUEUE_STATES ? "state row" : "reading", reason);
    if (id == SG_QUEUE_READINGS) {
        gint64 next_ms = now_ms + MIN(reading->schema->interval_ms, SG_HOUR_MS);

        g_strlcpy(status->reject_cause, reason, sizeof status->reject_cause);
        status->rejecting_to_ms = MAX(status->rejecting_to_ms, next_ms);
    }
}

static char *describe_loss(const SgDisk *disk, SgLoss loss)
{
    const char *problem =
        *disk->problem ? disk->problem : "the spool's disk is too slow or hangs; check the disk";

    switch (loss) {
    case SG_LOSS_FULL:
        return g_strdup_printf("the spool is full, so the %s readings are dropped; let HBase take "
                               "the backlog, or raise spool_max",
                               disk->spool->when_full == SG_DROP_OLDEST ? "oldest" : "newest");
    case SG_LOSS_MISSING:
        return g_strdup_printf("a file is missing from the spool %s; check the disk, and that no "
                               "other program deletes files there",
                               disk->io->dir);
    case SG_LOSS_STOP:
        return g_strdup_printf("they were only in memory when the gateway stopped: %s", problem);
    case SG_LOSS_MEMORY:
        return g_strdup_printf("memory is full: %s", problem);
    default:
        return g_strdup_printf("records in the spool %s are damaged; check the disk",
                               disk->io->dir);
    }
}

/* One line for a run of losses, and another each minute while it lasts. */
static void log_losses(SgCounters *counters, const SgDisk *disk, SgQueueId id)
{
    guint64 dropped = sg_counters_of(counters, id)->dropped;
    const SgSpool *spool = disk->spool;

    if (dropped == counters->losses[id].logged_rows ||
        (spool->boot_ms < counters->losses[id].log_from_ms && !spool->stopped))
        return;
    g_autofree char *cause = describe_loss(disk, counters->losses[id].loss);

    sg_log(SG_LOG_ERROR, NULL, "%" G_GUINT64_FORMAT " %s dropped: %s",
           dropped - counters->losses[id].logged_rows,
           id == SG_QUEUE_STATES ? "state rows" : "readings", cause);
    counters->losses[id].logged_rows = dropped;
    counters->losses[id].log_from_ms = spool->boot_ms + SG_MINUTE_MS;
}

static void count_lost(SgCounters *counters, const SgDisk *disk, const SgChain *chain)
{
    SgBufferStatus *status = &counters->status;
    SgLoss loss = disk->spool->loss;

    if (chain->id == SG_QUEUE_ASIDE) {
        sg_log_limited(&counters->aside_log, SG_LOG_WARNING, NULL,
                       "the spool cannot keep %" G_GUINT64_FORMAT
                       " of the rows that were set aside",
                       chain->lost);
        return;
    }
    sg_counters_of(counters, chain->id)->dropped += chain->lost;
    counters->losses[chain->id == SG_QUEUE_STATES].loss = loss;
    if (chain->id != SG_QUEUE_STATES) {
        g_autofree char *cause = describe_loss(disk, loss);

        g_strlcpy(status->drop_cause, cause, sizeof status->drop_cause);
        status->last_drop_ms = disk->spool->boot_ms;
    }
}

void sg_counters_collect_losses(SgCounters *counters, const SgDisk *disk)
{
    for (SgQueueId id = 0; id < SG_QUEUES; id++) {
        SgChain *chain = &disk->spool->chains[id];

        if (chain->lost > 0)
            count_lost(counters, disk, chain);
        chain->lost = 0;
    }
    disk->spool->loss = SG_LOSS_DAMAGE;
    log_losses(counters, disk, SG_QUEUE_READINGS);
    log_losses(counters, disk, SG_QUEUE_STATES);
}

static void count_queued(SgCounts *counts)
{
    counts->queued =
        counts->acquired + counts->recovered - counts->stored - counts->dropped - counts->rejected;
}

void sg_counters_read(const SgCounters *counters, const SgDisk *disk, SgBufferStatus *status)
{
    SgSpool *spool = disk->spool;

    *status = counters->status;
    count_queued(&status->readings);
    count_queued(&status->states);
    status->waited_ms = sg_spool_waited_ms(spool);
    status->spool_bytes = spool->loaded ? sg_spool_disk_bytes(spool) : 0;
    g_strlcpy(status->disk_problem, disk->problem, sizeof status->disk_problem);
    if (!*disk->problem && sg_disk_hangs(disk))
        g_snprintf(status->disk_problem, sizeof status->disk_problem,
                   "the disk of the spool %s does not answer; check the disk", disk->io->dir);
    status->unreadable = *status->disk_problem && spool->loaded && sg_disk_is_unreadable(disk);
}

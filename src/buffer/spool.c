#include "buffer/spool.h"

#include <errno.h>
#include <stdlib.h>

#include "core/clock.h"
#include "core/error.h"

#define KIB G_GINT64_CONSTANT(1024)
#define MIB (1024 * KIB)
#define STAGE_BYTES (32 * KIB)
#define PROBE_BYTES (64 * KIB)
/* A problem has passed when a retry in this time has not failed. */
#define CALM_MS (2 * SG_SPOOL_RETRY_MS)
/* A block that cannot be read for so long is damaged. */
#define PATIENCE_MS SG_MINUTE_MS

static const char *const lane_names[] = { "readings", "states", "held", "aside" };

SgLaneId sg_lane_id_of(const SgSpoolRecord *record)
{
    if (record->boot_id)
        return SG_LANE_HELD;
    return record->reading.kind == SG_READING_STATE ? SG_LANE_STATES : SG_LANE_READINGS;
}

void sg_spool_init(SgSpool *spool, SgIo *io, const SgGatewayConfig *config, const SgNow *now)
{
    gint64 max_bytes = config->spool_max_bytes;
    gint64 tail_bytes = CLAMP(max_bytes / 16, 8 * KIB, 2 * MIB) / (4 * KIB) * (4 * KIB);

    *spool = (SgSpool){
        .io = io,
        .budget_bytes = max_bytes - tail_bytes,
        .tail_bytes = tail_bytes,
        .segment_bytes = MIN(max_bytes / 16, CLAMP(max_bytes / 1024, 4 * MIB, 32 * MIB)),
        .when_full = config->spool_full,
        .now = now,
        .tail = sg_tail_new(io, tail_bytes),
        .unreadable_since_ms = G_MAXINT64,
    };
    for (guint id = 0; id < SG_LANES; id++)
        sg_lane_init(&spool->lanes[id], io, lane_names[id]);
}

void sg_spool_clear(SgSpool *spool)
{
    if (!spool->io)
        return;
    for (guint id = 0; id < SG_LANES; id++)
        sg_lane_clear(&spool->lanes[id]);
    sg_tail_free(spool->tail);
}

static const char *cure(int cause)
{
    switch (cause) {
    case ENOSPC:
    case EDQUOT:
    case EFBIG:
        return "free some space, or lower spool_max";
    case EROFS:
        return "mount the file system for writing, or change spool_dir";
    case EACCES:
    case EPERM:
        return "give the directory and its files to the gateway's user, or change spool_dir";
    case EIO:
        return "check the disk";
    default:
        return "check spool_dir";
    }
}

static char *describe_errno(const SgSpool *spool, const char *action)
{
    int cause = errno;

    return g_strdup_printf("cannot %s the spool %s: %s; %s", action, spool->io->dir,
                           g_strerror(cause), cure(cause));
}

void sg_spool_report(SgSpool *spool, const char *message)
{
    spool->failed_ms = spool->now->boot_ms;
    if (*spool->problem)
        return;
    g_strlcpy(spool->problem, message, sizeof spool->problem);
    sg_log(SG_LOG_ERROR, NULL, "%s (until then, readings may wait in memory only)", message);
}

void sg_spool_fail(SgSpool *spool, const char *action)
{
    g_autofree char *message = describe_errno(spool, action);

    sg_spool_report(spool, message);
}

static void fail_to_write(SgSpool *spool)
{
    sg_spool_fail(spool, "write");
    spool->write_from_ms = spool->now->boot_ms + SG_SPOOL_RETRY_MS;
}

static void note_unreadable(SgSpool *spool)
{
    int cause = errno;

    spool->read_from_ms = spool->now->boot_ms + SG_SPOOL_RETRY_MS;
    if (cause == EIO) {
        spool->unreadable_since_ms = MIN(spool->unreadable_since_ms, spool->now->boot_ms);
        /* Blocks are given up only on a disk that otherwise works. */
        spool->skip_unreadable = spool->now->boot_ms - spool->unreadable_since_ms >= PATIENCE_MS &&
                                 spool->io->sync_dir(spool->io);
    }
    errno = cause;
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

static gboolean take_stock(SgSpool *spool, GStrv names, SgSpoolFindings *findings,
                           const char **culprit)
{
    qsort(names, g_strv_length(names), sizeof *names, compare_names);
    *culprit = SG_TAIL_NAME;
    if (!sg_tail_load(spool->tail, &findings->checkpoint, spool->skip_unreadable))
        return FALSE;
    for (guint id = 0; id < SG_LANES; id++) {
        SgLane *lane = &spool->lanes[id];

        lane->skip_unreadable = spool->skip_unreadable;
        if (!sg_lane_load(lane, names, &findings->checkpoint.lanes[id],
                          findings->checkpoint.running_boot_id == (gint64)spool->now->boot_id,
                          culprit))
            return FALSE;
    }
    findings->lost = 0;
    findings->records = sg_tail_replay(spool->tail, spool->skip_unreadable, &findings->lost);
    return findings->records != NULL;
}

gboolean sg_spool_load(SgSpool *spool, gboolean writer, SgSpoolFindings *findings,
                       gboolean *lasting, GError **error)
{
    SgIo *io = spool->io;
    g_auto(GStrv) names = io->lock(io, writer) ? io->list(io) : NULL;
    const char *culprit = NULL;

    spool->loaded = names && take_stock(spool, names, findings, &culprit);
    if (spool->loaded)
        return TRUE;
    note_unreadable(spool);
    *lasting = errno == EWOULDBLOCK || errno == EPROTO;
    if (errno == EWOULDBLOCK) {
        sg_fail(error, SG_ERROR_FAILED, "the spool %s is locked by another saltgate; %s", io->dir,
                writer ? "stop that one, or give each gateway a spool_dir of its own"
                       : "stop the gateway first, or ask it with \"saltgate status\"");
    } else if (errno == EPROTO) {
        sg_fail(error, SG_ERROR_FAILED,
                "%s/%s has a newer format than this release reads, and is left as it is; run the "
                "newer release, or change spool_dir",
                io->dir, culprit);
    } else {
        g_autofree char *message = describe_errno(spool, names ? "read" : "open");

        sg_fail(error, SG_ERROR_FAILED, "%s", message);
    }
    for (guint id = 0; id < SG_LANES; id++) {
        sg_lane_clear(&spool->lanes[id]);
        sg_lane_init(&spool->lanes[id], io, lane_names[id]);
    }
    return FALSE;
}

void sg_spool_check(SgSpool *spool)
{
    SgIo *io = spool->io;

    if (!io->probe(io, SG_TAIL_NAME, MIN(PROBE_BYTES, spool->segment_bytes))) {
        gboolean gone = errno == ENOENT;

        if (sg_tail_fd(spool->tail) >= 0 || !gone)
            sg_spool_fail(spool, "write");
        if (gone) {
            sg_spool_seal(spool);
            sg_tail_close(spool->tail);
        }
    } else if (*spool->problem && spool->now->boot_ms - spool->failed_ms >= CALM_MS) {
        sg_log(SG_LOG_INFO, NULL, "the spool %s works again", io->dir);
        *spool->problem = 0;
        spool->unreadable_since_ms = G_MAXINT64;
        spool->skip_unreadable = FALSE;
    }
}

static gint64 lanes_bytes(const SgSpool *spool)
{
    gint64 bytes = 0;

    for (guint id = 0; id < SG_LANES; id++)
        bytes += spool->lanes[id].bytes;
    return bytes;
}

/* A segment's definitions are to be a small part of it, so long as it is a small part of all. */
static gint64 complete_bytes(const SgSpool *spool, SgLaneId id)
{
    return CLAMP(16 * spool->lanes[id].encoder.definition_bytes, spool->segment_bytes,
                 MAX(spool->segment_bytes, MIN(spool->budget_bytes / 8, 64 * MIB)));
}

/* Rows that move between files are in both for a while, so the others leave room for that: the
 * tail's at a start, and held ones a segment at a time. */
static gint64 room_bytes(const SgSpool *spool, SgLaneId id)
{
    gint64 reserve_bytes =
        spool->tail_bytes + (id == SG_LANE_HELD ? 2 * complete_bytes(spool, id) : 0);

    return spool->budget_bytes - lanes_bytes(spool) - (spool->moving ? 0 : reserve_bytes);
}

gint64 sg_spool_bytes(const SgSpool *spool)
{
    return lanes_bytes(spool) + sg_tail_bytes(spool->tail);
}

/* The lane that gives way to lane @id, or NULL. */
static SgLane *find_victim(SgSpool *spool, SgLaneId id)
{
    static const SgLaneId order[] = { SG_LANE_ASIDE, SG_LANE_STATES, SG_LANE_READINGS,
                                      SG_LANE_HELD };
    gboolean for_readings = id == SG_LANE_READINGS || id == SG_LANE_HELD;

    for (guint i = 0; i < SG_LANES; i++) {
        SgLane *lane = &spool->lanes[order[i]];
        gboolean lesser = order[i] == SG_LANE_ASIDE || order[i] == SG_LANE_STATES;

        if (lane->segments->len == 0)
            continue;
        if (sg_lane_is_empty(lane) || (for_readings && lesser) ||
            (spool->when_full == SG_DROP_OLDEST && (for_readings || order[i] == id)))
            return lane;
    }
    return NULL;
}

static SgAppendResult refuse(SgSpool *spool, SgLane *lane)
{
    if (!sg_lane_seal(lane))
        fail_to_write(spool);
    return SG_APPEND_FULL;
}

static SgAppendResult stage(SgSpool *spool, SgLaneId id, const SgSpoolRecord *const *records,
                            guint *n, const char *reason)
{
    SgLane *lane = &spool->lanes[id];

    for (;;) {
        /* Evicting the segment that is being written takes what is staged with it. */
        if (lane->encoder.out->len == 0)
            *n = sg_lane_stage(lane, records, *n, reason,
                               MIN(STAGE_BYTES, spool->segment_bytes / 4));
        gint64 growth = sg_lane_staged_growth(lane);

        if (growth <= room_bytes(spool, id))
            return SG_APPEND_DONE;
        if (growth > room_bytes(spool, id) + lanes_bytes(spool))
            return refuse(spool, lane);
        SgLane *victim = find_victim(spool, id);

        if (!victim) {
            refuse(spool, lane);
            spool->full_at_bytes[id] = lanes_bytes(spool);
            return SG_APPEND_FULL;
        }
        if (!sg_lane_evict(victim)) {
            fail_to_write(spool);
            sg_lane_seal(lane);
            return SG_APPEND_FAILED;
        }
    }
}

SgAppendResult sg_spool_append(SgSpool *spool, SgLaneId id, const SgSpoolRecord *const *records,
                               guint *n, const char *reason, SgAge age)
{
    SgLane *lane = &spool->lanes[id];

    if (!spool->loaded || spool->now->boot_ms < spool->write_from_ms)
        return SG_APPEND_FAILED;
    if (spool->full_at_bytes[id] > 0 && lanes_bytes(spool) >= spool->full_at_bytes[id] &&
        !spool->moving && !find_victim(spool, id))
        return SG_APPEND_FULL;
    spool->full_at_bytes[id] = 0;
    SgAppendResult result = stage(spool, id, records, n, reason);

    if (result != SG_APPEND_DONE)
        return result;
    gint64 room = room_bytes(spool, id) - sg_lane_staged_growth(lane);
    gint64 spare = MAX(sg_lane_write_offset(lane) / 8, MIN(STAGE_BYTES, spool->segment_bytes / 4));

    if (!sg_lane_commit(lane, MIN(spare, room), age, spool->now->wall_ms)) {
        fail_to_write(spool);
        return SG_APPEND_FAILED;
    }
    if (sg_lane_write_offset(lane) >= complete_bytes(spool, id) && !sg_lane_seal(lane))
        fail_to_write(spool);
    return SG_APPEND_DONE;
}

gboolean sg_spool_lend_next(SgSpool *spool, SgLaneId id, SgSpoolRecord *record, GString *cells,
                            guint64 *position)
{
    SgLane *lane = &spool->lanes[id];
    gsize cells_bytes = cells->len;
    SgScanResult result;

    if (spool->now->boot_ms < spool->read_from_ms)
        return FALSE;
    lane->skip_unreadable = spool->skip_unreadable;
    /* A row of another lane, as in a file that was renamed, is damage. */
    while ((result = sg_lane_lend_next(lane, record, cells, position)) == SG_SCAN_ROW &&
           sg_lane_id_of(record) != id) {
        sg_lane_settle(lane, *position);
        lane->lost++;
        g_string_truncate(cells, cells_bytes);
    }

    if (result == SG_SCAN_FAILED) {
        note_unreadable(spool);
        sg_spool_fail(spool, "read");
    }
    return result == SG_SCAN_ROW;
}

void sg_spool_trim(SgSpool *spool, gboolean open_too)
{
    for (guint id = 0; id < SG_LANES; id++) {
        guint segments = spool->lanes[id].segments->len;

        if (!sg_lane_trim(&spool->lanes[id], open_too))
            sg_spool_fail(spool, "delete from");
        spool->deleted |= spool->lanes[id].segments->len < segments;
    }
}

void sg_spool_sweep(SgSpool *spool)
{
    sg_spool_trim(spool, TRUE);
    if (spool->deleted && spool->io->sync_dir(spool->io))
        spool->deleted = FALSE;
}

void sg_spool_seal(SgSpool *spool)
{
    for (guint id = 0; id < SG_LANES; id++) {
        if (!sg_lane_seal(&spool->lanes[id]))
            fail_to_write(spool);
    }
}

static void sync_add(SgSync *sync, int fd)
{
    fd = sync->io->dup(sync->io, fd);
    if (fd < 0)
        sync->error = errno;
    else
        sync->fds[sync->n_fds++] = fd;
}

SgSync sg_spool_begin_sync(SgSpool *spool, gboolean lanes, gboolean tail)
{
    SgSync sync = { spool->io };

    for (guint id = 0; lanes && id < SG_LANES; id++) {
        SgLane *lane = &spool->lanes[id];

        if (lane->unsynced && !sg_lane_is_empty(lane)) {
            sync_add(&sync, lane->write_fd);
            lane->unsynced = FALSE;
        }
    }
    if (tail && sg_tail_fd(spool->tail) >= 0)
        sync_add(&sync, sg_tail_fd(spool->tail));
    return sync;
}

void sg_sync_run(SgSync *sync)
{
    for (guint i = 0; i < sync->n_fds; i++) {
        if (!sync->io->sync(sync->io, sync->fds[i]))
            sync->error = errno;
    }
}

void sg_spool_end_sync(SgSpool *spool, SgSync *sync)
{
    for (guint i = 0; i < sync->n_fds; i++)
        sg_io_close(spool->io, &sync->fds[i]);
    if (sync->error == 0)
        return;
    /* What a failed sync left of a file is unknown, so nothing more goes into it. */
    errno = sync->error;
    fail_to_write(spool);
    sg_spool_seal(spool);
}

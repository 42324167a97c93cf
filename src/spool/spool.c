#include "spool/spool.h"

#include "core/clock.h"

#define KIB G_GINT64_CONSTANT(1024)
#define MIB (1024 * KIB)
/* So that an ordinal takes three bytes. */
#define SEGMENT_ROWS_MAX (1 << 21)
#define NEW_SCHEMAS_MAX 512
/* Half a page: the rows of a healthy gateway then keep to one. */
#define REWIND_BYTES 2048
#define CHECKPOINT_MS SG_SECOND_MS
/* While rows come in, the time in the checkpoint is never older than this. */
#define CHECKPOINT_MAX_MS (30 * SG_SECOND_MS)

void sg_spool_init(SgSpool *spool, const SgGatewayConfig *config, SgSpoolSave save, void *data)
{
    gint64 max_bytes = config->spool_max_bytes;
    gint64 segment_bytes =
        CLAMP(max_bytes / 16, 8 * KIB, CLAMP(max_bytes / 1024, 4 * MIB, 32 * MIB));
    /* For a restart and, with drop-newest, for the readings that pass a full spool. */
    gint64 spare_bytes = MAX(max_bytes / 8, config->spool_full == SG_DROP_OLDEST ? 0 : 16 * KIB);

    *spool = (SgSpool){
        .max_bytes = max_bytes,
        .budget_bytes = max_bytes - MIN(spare_bytes, 8 * MIB),
        .segment_bytes = segment_bytes,
        .step_bytes = sg_disk_blocks_bytes(MIN(segment_bytes / 4, 64 * KIB)),
        .when_full = config->spool_full,
        .sync_after_ms = config->sync_interval_ms - MIN(config->sync_interval_ms / 10, 50),
        .save = save,
        .data = data,
        .queued_since_ms = G_MININT64,
        .overflow_from = G_MAXUINT64,
        .obsolete = g_ptr_array_new_with_free_func((GDestroyNotify)sg_segment_unref),
        .checkpoint = g_string_new(NULL),
        .write_due_ms = G_MAXINT64,
        .sync_due_ms = G_MAXINT64,
    };
    for (SgQueueId id = 0; id < SG_QUEUES; id++) {
        sg_chain_init(&spool->chains[id], id);
        sg_cursors_init(&spool->cursors[id], &spool->chains[id]);
    }
}

void sg_spool_clear(SgSpool *spool)
{
    for (SgQueueId id = 0; id < SG_QUEUES; id++) {
        sg_cursors_clear(&spool->cursors[id]);
        sg_chain_clear(&spool->chains[id]);
    }
    g_ptr_array_unref(spool->obsolete);
    g_string_free(spool->checkpoint, TRUE);
}

void sg_spool_adopt(SgSpool *spool, const SgSpoolContents *contents)
{
    const SgCheckpoint *checkpoint = contents->checkpoint;

    for (SgQueueId id = 0; id < SG_QUEUES; id++)
        sg_chain_adopt(&spool->chains[id], contents->segments[id], checkpoint->queues[id].settled,
                       checkpoint->queues[id].end, spool->wall_ms, spool->boot_ms);
    spool->loaded = TRUE;
    spool->checkpoint_serial = checkpoint->serial;
    spool->has_tail = contents->tail != NULL;
    sg_spool_want_checkpoint(spool, TRUE);
}

gint64 sg_spool_waited_ms(SgSpool *spool)
{
    gint64 oldest_ms = sg_chain_oldest_ms(&spool->chains[SG_QUEUE_READINGS]);
    gint64 held_ms = sg_chain_oldest_ms(&spool->chains[SG_QUEUE_HELD]);

    return spool->boot_ms - CLAMP(MIN(oldest_ms, held_ms), spool->queued_since_ms, spool->boot_ms);
}

static void sync_within(SgSpool *spool, gint64 wait_ms)
{
    spool->sync_due_ms = MIN(spool->sync_due_ms, spool->boot_ms + wait_ms);
}

void sg_spool_want_checkpoint(SgSpool *spool, gboolean synced)
{
    spool->checkpoint_wanted = TRUE;
    spool->write_due_ms = MIN(spool->write_due_ms, spool->boot_ms + SG_SPOOL_WRITE_AFTER_MS);
    if (synced)
        sync_within(spool, 0);
}

GString *sg_spool_encode_checkpoint(SgSpool *spool)
{
    GString *body = g_string_sized_new(spool->checkpoint->len);

    sg_body_append_number(body, ++spool->checkpoint_serial);
    for (SgQueueId id = 0; id < SG_QUEUES; id++) {
        SgChain *chain = &spool->chains[id];

        sg_checkpoint_append_queue(body, chain->origin, chain->end, chain->settled);
        chain->changed = FALSE;
    }
    spool->save(body, spool->data);
    spool->checkpoint_ms = spool->boot_ms;
    spool->checkpoint_wanted = FALSE;
    return body;
}

static void allocate(const SgSpool *spool, SgSegment *segment)
{
    if (segment->header.end >= segment->disk_bytes)
        segment->disk_bytes = (segment->header.end / spool->step_bytes + 1) * spool->step_bytes;
}

void sg_spool_append_checkpoint(SgSpool *spool, const GString *body)
{
    SgChain *chain = &spool->chains[SG_QUEUE_READINGS];

    if (body != spool->checkpoint)
        g_string_append_len(g_string_truncate(spool->checkpoint, 0), body->str, (gssize)body->len);
    if (!chain->encoder)
        sg_chain_open(chain, spool->wall_ms);
    if (body->len > 0)
        sg_chain_append_checkpoint(chain, body);
    allocate(spool, sg_chain_open_segment(chain));
}

static gboolean can_checkpoint(const SgSpool *spool)
{
    return spool->loaded && !spool->stopped && spool->moves == spool->synced_moves;
}

static void append_new_checkpoint(SgSpool *spool)
{
    g_autoptr(GString) body = sg_spool_encode_checkpoint(spool);

    sg_spool_append_checkpoint(spool, body);
}

void sg_spool_checkpoint(SgSpool *spool, gboolean now)
{
    gboolean changed = FALSE;

    for (SgQueueId id = 0; id < SG_QUEUES; id++)
        changed |= spool->chains[id].changed;
    if (can_checkpoint(spool) &&
        (spool->checkpoint_wanted ||
         (changed && (now || spool->boot_ms >= spool->checkpoint_ms + CHECKPOINT_MS))))
        append_new_checkpoint(spool);
}

/* A segment of readings starts with a checkpoint, so that the older segments can go. */
static void open_segment(SgSpool *spool, SgChain *chain)
{
    if (chain->id != SG_QUEUE_READINGS)
        sg_chain_open(chain, spool->wall_ms);
    else if (can_checkpoint(spool))
        append_new_checkpoint(spool);
    else
        sg_spool_append_checkpoint(spool, spool->checkpoint);
}

static void remove_segment(SgSpool *spool, SgChain *chain, guint index)
{
    SgSegment *segment = sg_chain_remove(chain, index);

    if (*segment->name)
        g_ptr_array_add(spool->obsolete, segment);
    else
        sg_segment_unref(segment);
}

static gint64 unwritten_bytes(const SgSegment *segment)
{
    return segment->header.end - segment->written_end;
}

typedef struct {
    gint64 disk_bytes, memory_bytes;
} Usage;

static Usage measure(const SgSpool *spool)
{
    Usage usage = { 0 };

    for (SgQueueId id = 0; id < SG_QUEUES; id++) {
        for (guint i = 0; i < spool->chains[id].segments->len; i++) {
            const SgSegment *segment = spool->chains[id].segments->pdata[i];

            usage.disk_bytes += segment->disk_bytes;
            usage.memory_bytes += unwritten_bytes(segment);
        }
    }
    for (guint i = spool->n_deletable; i < spool->obsolete->len; i++)
        usage.disk_bytes += ((const SgSegment *)spool->obsolete->pdata[i])->disk_bytes;
    return usage;
}

gint64 sg_spool_disk_bytes(const SgSpool *spool)
{
    return measure(spool).disk_bytes;
}

static gboolean holds_readings(SgQueueId id)
{
    return id == SG_QUEUE_READINGS || id == SG_QUEUE_HELD;
}

/* Gives up a segment, or with SG_LOSS_MEMORY its unwritten part, for a row of the queue @id. */
static gboolean evict(SgSpool *spool, SgQueueId id, SgLoss loss)
{
    static const SgQueueId order[] = { SG_QUEUE_ASIDE, SG_QUEUE_STATES, SG_QUEUE_HELD,
                                       SG_QUEUE_READINGS };

    for (guint rank = 0; rank < SG_QUEUES; rank++) {
        SgChain *chain = &spool->chains[order[rank]];
        gboolean lesser = holds_readings(id) && !holds_readings(chain->id);
        gboolean equal = holds_readings(id) || chain->id == id;

        if (!lesser && !(equal && spool->when_full == SG_DROP_OLDEST))
            continue;
        if (lesser)
            sg_chain_close(chain);
        for (guint i = 0; i + (chain->encoder != NULL) < chain->segments->len; i++) {
            SgSegment *segment = chain->segments->pdata[i];

            if (loss == SG_LOSS_MEMORY && unwritten_bytes(segment) == 0)
                continue;
            if (loss == SG_LOSS_MEMORY && segment->written_rows > 0)
                sg_chain_lose_unwritten(chain, segment);
            else
                remove_segment(spool, chain, i);
            spool->loss = loss;
            return TRUE;
        }
    }
    return FALSE;
}

/* Whether the queue @id may grow by one step. Readings may use the room beyond the budget. */
static gboolean make_room(SgSpool *spool, SgQueueId id)
{
    SgChain *chain = &spool->chains[id];
    Usage usage;

    while ((usage = measure(spool)).memory_bytes > SG_SPOOL_MEMORY_BYTES) {
        if (!evict(spool, id, SG_LOSS_MEMORY)) {
            spool->loss = SG_LOSS_MEMORY;
            return FALSE;
        }
    }
    while (usage.disk_bytes + spool->step_bytes > spool->budget_bytes &&
           (spool->n_deletable < spool->obsolete->len || evict(spool, id, SG_LOSS_FULL))) {
        spool->n_deletable = spool->obsolete->len;
        usage = measure(spool);
    }
    if (usage.disk_bytes + spool->step_bytes <= spool->budget_bytes)
        return TRUE;
    if (id == SG_QUEUE_READINGS && spool->when_full == SG_DROP_NEWEST &&
        spool->overflow_from == G_MAXUINT64) {
        sg_chain_close(chain);
        spool->overflow_from = chain->end;
    }
    if (holds_readings(id) && usage.disk_bytes + 2 * spool->step_bytes <= spool->max_bytes)
        return TRUE;
    spool->loss = SG_LOSS_FULL;
    return FALSE;
}

static gboolean is_settled(const SgChain *chain, const SgSegment *segment)
{
    return sg_chain_unsettled(chain, segment->first) >= sg_segment_end(segment);
}

/* As a database does with its write-ahead log: once all rows are stored, the next ones overwrite
 * them. A healthy gateway then changes one page, which the kernel writes out twice a minute. */
static void rewind_if_stored(SgSpool *spool, SgChain *chain)
{
    const SgSegment *segment = sg_chain_open_segment(chain);

    if (segment && segment->header.end > sg_chain_rewind_offset(chain) + REWIND_BYTES &&
        can_checkpoint(spool) && is_settled(chain, segment)) {
        sg_chain_rewind(chain);
        append_new_checkpoint(spool);
    }
}

/* The open segment keeps its definitions in memory, even those of wildcard ids that have gone. A
 * device that stays is new in one segment only, so a large site still gets large segments. */
static gboolean has_many_new_schemas(const SgChain *chain)
{
    return chain->new_schemas > MAX(NEW_SCHEMAS_MAX, chain->encoder->ends->len / 2);
}

static gboolean is_complete(const SgSpool *spool, const SgChain *chain, const SgSegment *segment)
{
    /* Its definitions are to be a small part of it, so long as it is a small part of all. */
    gint64 most_bytes = MAX(spool->segment_bytes, MIN(spool->budget_bytes / 8, 64 * MIB));
    gint64 definition_bytes = chain->encoder->definition_bytes;
    gint64 bytes = CLAMP(16 * definition_bytes, spool->segment_bytes, most_bytes);

    /* The last copies of the definitions are still to come. */
    return segment->header.end + MIN(definition_bytes + 128, bytes / 4) >= bytes ||
           segment->header.rows >= SEGMENT_ROWS_MAX || has_many_new_schemas(chain) ||
           unwritten_bytes(segment) > SG_SPOOL_MEMORY_BYTES / (spool->disk_fails ? 8 : 2);
}

static void append(SgSpool *spool, SgQueueId id, const SgSpoolRecord *record, const char *reason,
                   gint64 boot_ms)
{
    SgChain *chain = &spool->chains[id];
    gsize cells_bytes = record->reading.cells_bytes;

    if (id == SG_QUEUE_READINGS)
        rewind_if_stored(spool, chain);
    SgSegment *segment = sg_chain_open_segment(chain);

    if ((!segment || segment->header.end + (gint64)cells_bytes + 32 >= segment->disk_bytes) &&
        !make_room(spool, id)) {
        chain->lost++;
        return;
    }
    if (!chain->encoder)
        open_segment(spool, chain);
    segment = sg_chain_open_segment(chain);
    if (id == sg_queue_id_of(&record->reading))
        sg_cursors_expect_row(&spool->cursors[id], cells_bytes, boot_ms);
    sg_chain_append(chain, record, reason, boot_ms);
    allocate(spool, segment);
    if (is_complete(spool, chain, segment))
        sg_chain_close(chain);
    spool->write_due_ms =
        MIN(spool->write_due_ms,
            boot_ms + (unwritten_bytes(segment) > MIB ? 0 : SG_SPOOL_WRITE_AFTER_MS));
    spool->checkpoint_wanted |= spool->boot_ms >= spool->checkpoint_ms + CHECKPOINT_MAX_MS;
}

void sg_spool_append(SgSpool *spool, SgQueueId id, const SgSpoolRecord *record, gint64 boot_ms)
{
    append(spool, id, record, NULL, boot_ms);
}

void sg_spool_move(SgSpool *spool, SgQueueId id, const SgSpoolRecord *record, const char *reason)
{
    spool->moves++;
    sync_within(spool, spool->sync_after_ms);
    append(spool, id, record, reason, spool->boot_ms);
}

void sg_spool_settle(SgSpool *spool, SgQueueId id, guint64 position)
{
    SgChain *chain = &spool->chains[id];

    sg_chain_settle(chain, position, position + 1);
    /* Else a power cut would bring the row back, to overwrite a later message with its key. */
    if (position < chain->synced_end)
        sync_within(spool, spool->sync_after_ms);
}

/* Whether the open segment, whose rows are settled, is better replaced than used again. */
static gboolean is_spent(const SgChain *chain, const SgSegment *segment)
{
    if (chain->id != SG_QUEUE_READINGS)
        return segment->header.end > 64 * KIB;
    return segment->header.end > 256 * KIB + 16 * chain->encoder->definition_bytes;
}

void sg_spool_trim(SgSpool *spool)
{
    guint n_obsolete = spool->obsolete->len;
    gboolean empty = spool->moves == spool->synced_moves && !spool->checkpoint_wanted;

    for (SgQueueId id = 0; id < SG_QUEUES; id++) {
        SgChain *chain = &spool->chains[id];
        const SgSegment *open = sg_chain_open_segment(chain);

        if (open && is_spent(chain, open) && is_settled(chain, open))
            sg_chain_close(chain);
        for (guint i = chain->segments->len - (chain->encoder != NULL); i-- > 0;) {
            if (is_settled(chain, chain->segments->pdata[i]))
                remove_segment(spool, chain, i);
        }
        empty &= id == SG_QUEUE_ASIDE || sg_chain_is_empty(chain);
    }
    if (spool->obsolete->len > n_obsolete) {
        spool->checkpoint_wanted = TRUE;
        sync_within(spool, spool->sync_after_ms);
    }
    if (spool->overflow_from != G_MAXUINT64) {
        spool->n_deletable = spool->obsolete->len;
        if (measure(spool).disk_bytes + spool->step_bytes <= spool->budget_bytes)
            spool->overflow_from = G_MAXUINT64;
    }
    /* Polls that HBase has taken need not be written at all. */
    if (empty)
        spool->write_due_ms = G_MAXINT64;
}

gint64 sg_spool_sync_due_ms(SgSpool *spool)
{
    gint64 oldest_ms = G_MAXINT64 - spool->sync_after_ms;

    for (SgQueueId id = 0; id < SG_QUEUES; id++) {
        gint64 unsynced_ms = sg_chain_oldest_unsynced_ms(&spool->chains[id]);

        oldest_ms = MIN(oldest_ms, unsynced_ms);
    }
    return MIN(spool->sync_due_ms, oldest_ms + spool->sync_after_ms);
}

void sg_spool_drop_overflow(SgSpool *spool)
{
    SgChain *chain = &spool->chains[SG_QUEUE_READINGS];

    if (spool->overflow_from == G_MAXUINT64 ||
        sg_chain_oldest_unsynced_ms(chain) > spool->boot_ms - spool->sync_after_ms)
        return;
    sg_chain_lose(chain, spool->overflow_from, chain->end);
    spool->loss = SG_LOSS_FULL;
    sg_spool_trim(spool);
}

void sg_spool_stop(SgSpool *spool)
{
    for (SgQueueId id = SG_QUEUE_STATES; id < SG_QUEUES; id++)
        sg_chain_close(&spool->chains[id]);
    sg_spool_trim(spool);
    /* Twice, so that one damaged byte does not bring stored rows back. */
    for (guint copy = 0; copy < 2 && can_checkpoint(spool); copy++)
        append_new_checkpoint(spool);
    sg_chain_close(&spool->chains[SG_QUEUE_READINGS]);
    spool->stopped = TRUE;
}

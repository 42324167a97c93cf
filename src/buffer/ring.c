#include "buffer/ring.h"

#define CHUNK_BYTES (32 * 1024)
#define SPARE_CHUNKS 16

typedef struct SgChunk {
    GList node;
    gsize room, used;
    _Alignas(SgSlot) char data[];
} SgChunk;

typedef struct {
    SgSlot *first, *last;
} List;

struct SgRing {
    GMutex lock;
    GQueue chunks, spares;
    gsize chunks_bytes;
    List added;
    SgRingCounts counts;

    List collected;
    gsize collected_bytes;
};

gsize sg_slot_bytes(const SgReading *reading)
{
    const gsize unit = _Alignof(SgSlot);

    return (sizeof(SgSlot) + reading->cells_bytes + unit - 1) / unit * unit;
}

static void list_join(List *list, List more)
{
    *(list->first ? &list->last->next : &list->first) = more.first;
    list->last = more.last;
}

SgRing *sg_ring_new(void)
{
    SgRing *ring = g_new0(SgRing, 1);

    g_mutex_init(&ring->lock);
    ring->counts.next_serial = 1;
    return ring;
}

void sg_ring_free(SgRing *ring)
{
    sg_ring_collect(ring);
    for (SgSlot *slot = ring->collected.first; slot; slot = slot->next)
        sg_schema_unref(slot->record.reading.schema);
    while (ring->chunks.head)
        g_free(g_queue_pop_head_link(&ring->chunks));
    while (ring->spares.head)
        g_free(g_queue_pop_head_link(&ring->spares));
    g_mutex_clear(&ring->lock);
    g_free(ring);
}

static SgChunk *find_room(SgRing *ring, gsize bytes, gboolean bounded)
{
    SgChunk *chunk = (SgChunk *)ring->chunks.tail;
    gsize room = MAX(bytes, CHUNK_BYTES);

    if (chunk && chunk->room - chunk->used >= bytes)
        return chunk;
    if (bounded && ring->chunks_bytes >= SG_RING_BYTES)
        return NULL;
    chunk = room == CHUNK_BYTES ? (SgChunk *)g_queue_pop_tail_link(&ring->spares) : NULL;
    if (!chunk)
        chunk = g_malloc(sizeof *chunk + room);
    *chunk = (SgChunk){ .room = room };
    g_queue_push_tail_link(&ring->chunks, &chunk->node);
    ring->chunks_bytes += room;
    return chunk;
}

static gboolean add(SgRing *ring, const SgSpoolRecord *record, gint64 now_ms, SgSlotState state)
{
    const SgReading *reading = &record->reading;
    SgChunk *chunk = find_room(ring, sg_slot_bytes(reading), state == SG_SLOT_NEW);

    if (!chunk)
        return FALSE;
    SgSlot *slot = (void *)(chunk->data + chunk->used);

    chunk->used += sg_slot_bytes(reading);
    *slot = (SgSlot){ *record, ring->counts.next_serial++, now_ms, .chunk = chunk, .state = state };
    slot->record.reading.cells = memcpy(slot + 1, reading->cells, reading->cells_bytes);
    sg_schema_ref(reading->schema);
    list_join(&ring->added, (List){ slot, slot });
    return TRUE;
}

void sg_ring_push(SgRing *ring, const SgReading *reading, gint64 now_ms)
{
    const SgSpoolRecord record = { *reading };
    guint kind = sg_count_of(reading);

    g_mutex_lock(&ring->lock);
    ring->counts.pushed[kind]++;
    if (!add(ring, &record, now_ms, SG_SLOT_NEW)) {
        ring->counts.refused[kind]++;
        ring->counts.last_refusal_ms = now_ms;
    }
    g_mutex_unlock(&ring->lock);
}

void sg_ring_restore(SgRing *ring, const SgSpoolRecord *record, gint64 now_ms)
{
    g_mutex_lock(&ring->lock);
    add(ring, record, now_ms, SG_SLOT_RESTORED);
    g_mutex_unlock(&ring->lock);
}

SgRingCounts sg_ring_counts(SgRing *ring)
{
    g_mutex_lock(&ring->lock);
    SgRingCounts counts = ring->counts;

    counts.uncollected_since_ms = ring->added.first ? ring->added.first->added_ms : G_MAXINT64;
    g_mutex_unlock(&ring->lock);
    return counts;
}

SgSlot *sg_ring_collect(SgRing *ring)
{
    g_mutex_lock(&ring->lock);
    List added = ring->added;

    ring->added = (List){ 0 };
    g_mutex_unlock(&ring->lock);
    if (added.first)
        list_join(&ring->collected, added);
    for (const SgSlot *slot = added.first; slot; slot = slot->next)
        ring->collected_bytes += sg_slot_bytes(&slot->record.reading);
    return added.first;
}

SgSlot *sg_ring_first(const SgRing *ring)
{
    return ring->collected.first;
}

void sg_ring_release(SgRing *ring)
{
    SgSlot *slot = ring->collected.first;

    if (!slot || slot->state != SG_SLOT_DONE)
        return;
    for (; slot && slot->state == SG_SLOT_DONE; slot = slot->next) {
        ring->collected_bytes -= sg_slot_bytes(&slot->record.reading);
        sg_schema_unref(slot->record.reading.schema);
    }
    ring->collected.first = slot;
    g_mutex_lock(&ring->lock);
    slot = slot ? slot : ring->added.first;
    while (ring->chunks.head && (!slot || ring->chunks.head != &slot->chunk->node)) {
        SgChunk *chunk = (SgChunk *)g_queue_pop_head_link(&ring->chunks);

        ring->chunks_bytes -= chunk->room;
        if (chunk->room == CHUNK_BYTES && ring->spares.length < SPARE_CHUNKS)
            g_queue_push_tail_link(&ring->spares, &chunk->node);
        else
            g_free(chunk);
    }
    g_mutex_unlock(&ring->lock);
}

gsize sg_ring_bytes(const SgRing *ring)
{
    return ring->collected_bytes;
}

/* ring.h: the readings in memory, in order, within a fixed bound. Any thread may push and count;
 * the rest is for one thread at a time. Its room is taken in chunks as needed and used again. */
#pragma once

#include "buffer/frame.h"

#define SG_RING_BYTES (8 * 1024 * 1024)

/* Readings and state rows are counted and handed out apart. */
enum { SG_READINGS, SG_STATES };

static inline guint sg_count_of(const SgReading *reading)
{
    return reading->kind == SG_READING_STATE ? SG_STATES : SG_READINGS;
}

typedef enum {
    SG_SLOT_NEW,
    SG_SLOT_RESTORED,
    SG_SLOT_HELD,    /* waits for the clock */
    SG_SLOT_WAITING, /* for the writer */
    SG_SLOT_OUT,     /* in a batch */
    SG_SLOT_EARLY,   /* stored ahead of the backlog, and to be sent again behind it */
    SG_SLOT_DONE,
} SgSlotState;

typedef struct SgSlot {
    SgSpoolRecord record;
    guint64 serial;
    gint64 added_ms;
    struct SgSlot *next;
    struct SgChunk *chunk;

    /* The rest is the consumer's. */
    guint8 state;
    guint8 spilled;
    guint64 place;       /* its number in the tail; once spilled, its position in its lane */
    struct SgLoan *loan; /* while it is out */
} SgSlot;

/* What a slot for @reading takes. */
gsize sg_slot_bytes(const SgReading *reading);

typedef struct SgRing SgRing;

SgRing *sg_ring_new(void);
void sg_ring_free(SgRing *ring);

/* Copies a source's @reading, or counts it as refused if the ring is full. */
void sg_ring_push(SgRing *ring, const SgReading *reading, gint64 now_ms);

/* Copies a record that was counted before, even past the bound. */
void sg_ring_restore(SgRing *ring, const SgSpoolRecord *record, gint64 now_ms);

typedef struct {
    guint64 pushed[2], refused[2];
    gint64 last_refusal_ms;
    guint64 next_serial;
    gint64 uncollected_since_ms; /* or G_MAXINT64 */
} SgRingCounts;

SgRingCounts sg_ring_counts(SgRing *ring);

/* Links what was added since the last call behind the collected slots, and returns its first. */
SgSlot *sg_ring_collect(SgRing *ring);

/* The oldest collected slot, or NULL. */
SgSlot *sg_ring_first(const SgRing *ring);

/* Frees the oldest slots that are done. */
void sg_ring_release(SgRing *ring);

/* What the collected slots take. */
gsize sg_ring_bytes(const SgRing *ring);

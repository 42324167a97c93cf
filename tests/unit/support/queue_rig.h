/* queue_rig.h: a queue on a fake disk and fake clocks, with a table that behaves as HBase's: of two
 * puts under one key, the later wins. Readings are numbered, and each is checked as it is put. */
#pragma once

#include "buffer/queue.h"
#include "fake_io.h"

#define RIG_START_MS G_GINT64_CONSTANT(1798884000000)

typedef struct {
    SgGatewayConfig config;
    FakeIo *disk;
    SgNow now;
    SgQueue *queue;
    SgBatchLimits limits;
    gboolean hbase_up;                          /* whether rig_pass() writes */
    SgVerdict (*verdict)(const SgReading *row); /* of those writes; NULL: all are stored */
    gboolean disk_hangs;                        /* whether rig_pass() leaves the disk alone */

    GPtrArray *schemas; /* by device, with six columns */
    GArray *readings;   /* RigReading, by number */
    GHashTable *table;  /* number + 1 by "DEVICE TIME" */
} Rig;

typedef struct {
    guint device;
    SgReadingKind kind;
    gint64 time_ms, boot_ms; /* as it was added */
    gint64 key_ms;           /* of its last put */
    guint puts;
    gboolean rekeyed; /* it was put under two keys */
} RigReading;

/* With default settings, synchronised at RIG_START_MS, and not started. Once it is, it holds the
 * queue's lock. It silences the log. */
Rig *rig_new(void);
void rig_free(Rig *rig);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Rig, rig_free)

void rig_start(Rig *rig);
void rig_stop(Rig *rig);
void rig_kill(Rig *rig);

/* Another boot, @down_ms later. The queue must not be running. */
void rig_reboot(Rig *rig, gint64 down_ms);

/* What sg_clock_wall_ms() would give. */
gint64 rig_wall_ms(Rig *rig);

/* The queue, at the rig's time. */
SgQueue *rig_queue(Rig *rig);

/* Adds a reading as sg_buffer_add() and sg_buffer_commit() do. */
void rig_push(Rig *rig, const SgReading *reading);

/* Likewise for a numbered one; returns its number. */
guint rig_add(Rig *rig, guint device, SgReadingKind kind, gint64 time_ms);

/* Lets time pass, in which the buffer's threads and the writer do their work. */
void rig_pass(Rig *rig, gint64 ms);

/* For each of @seconds: polls @devices on the next tick. */
void rig_poll(Rig *rig, guint devices, guint seconds);

/* A batch that is due now, or NULL; with @hurry, all is. */
SgBatch *rig_take(Rig *rig, gboolean hurry);

/* Puts one row into the table, whatever its verdict. */
void rig_put(Rig *rig, SgBatch *batch, guint index);

/* Puts the rows whose verdict is SG_VERDICT_STORED, and settles the batch. */
void rig_settle(Rig *rig, SgBatch *batch);

/* Likewise, with one verdict for all. */
void rig_settle_as(Rig *rig, SgBatch *batch, SgVerdict verdict);

/* Stores readings and state rows until none is queued. */
void rig_drain(Rig *rig);

guint rig_number_of(Rig *rig, const SgReading *row);
RigReading *rig_reading(Rig *rig, guint number);

/* Whether the table holds that reading, and not another, under its key. */
gboolean rig_is_stored(Rig *rig, guint number);
guint rig_count_stored(Rig *rig);
SgBufferStatus rig_status(Rig *rig);

/* spool.h: the log: four chains of segments within spool_max, and their checkpoint. Rows are
 * appended in memory, and nothing here touches the disk: disk.h does that. One thread at a time. */
#pragma once

#include "config/config.h"
#include "spool/contents.h"
#include "spool/cursors.h"

/* A poll is written this long after it was taken, which leaves time to be late. */
#define SG_SPOOL_WRITE_AFTER_MS 80

/* The most that waits in memory while the disk does not take it. */
#define SG_SPOOL_MEMORY_BYTES (8 * 1024 * 1024)

typedef enum { SG_LOSS_DAMAGE, SG_LOSS_FULL, SG_LOSS_MEMORY, SG_LOSS_STOP, SG_LOSS_MISSING } SgLoss;

/* Appends what the owner keeps in each checkpoint. */
typedef void (*SgSpoolSave)(GString *body, void *data);

typedef struct {
    gint64 max_bytes, budget_bytes, segment_bytes, step_bytes;
    SgSpoolFull when_full;
    gint64 sync_after_ms;
    SgSpoolSave save;
    void *data;
    gint64 wall_ms, boot_ms; /* the owner keeps them current */
    gint64 queued_since_ms;  /* no reading waits from before this boot time; the owner may set it */

    SgChain chains[SG_QUEUES];
    SgCursors cursors[SG_QUEUES];
    SgLoss loss;           /* why rows were lost; the owner resets it to SG_LOSS_DAMAGE */
    guint64 overflow_from; /* readings from here on found the spool full, or G_MAXUINT64 */

    gboolean loaded, stopped;
    gboolean disk_fails;
    GPtrArray *obsolete; /* segments whose files are still there */
    guint n_deletable;   /* the first so many need not wait for a sync */
    gboolean has_tail;   /* of format 1 */

    /* A row that has moved to another file is not settled on disk until that file is synced. */
    guint64 moves, synced_moves;
    GString *checkpoint; /* the latest */
    guint64 checkpoint_serial;
    gint64 checkpoint_ms;
    gboolean checkpoint_wanted;

    gint64 write_due_ms, sync_due_ms; /* or G_MAXINT64 */
} SgSpool;

void sg_spool_init(SgSpool *spool, const SgGatewayConfig *config, SgSpoolSave save, void *data);
void sg_spool_clear(SgSpool *spool);

/* Takes in the segments that were found on disk. */
void sg_spool_adopt(SgSpool *spool, const SgSpoolContents *contents);

/* Appends a row that was taken at @boot_ms. To make room, it gives up what was set aside, then
 * state rows, then readings as spool_full says. A row that finds no room counts as lost. */
void sg_spool_append(SgSpool *spool, SgQueueId id, const SgSpoolRecord *record, gint64 boot_ms);

/* Likewise for a row from another file, whose old copy is to be settled. @reason may be NULL. */
void sg_spool_move(SgSpool *spool, SgQueueId id, const SgSpoolRecord *record, const char *reason);

/* Settles a lent row. Call sg_spool_trim() after the last of a batch. */
void sg_spool_settle(SgSpool *spool, SgQueueId id, guint64 position);
void sg_spool_trim(SgSpool *spool);

/* Has a checkpoint written soon, or at once and synced. */
void sg_spool_want_checkpoint(SgSpool *spool, gboolean synced);

gint64 sg_spool_disk_bytes(const SgSpool *spool);

/* For how long the oldest unsettled reading has waited, or 0. */
gint64 sg_spool_waited_ms(SgSpool *spool);

/* When a row that is not settled reaches sync_interval, or something else wants a sync. */
gint64 sg_spool_sync_due_ms(SgSpool *spool);

/* The rest is for disk.c. */

/* Appends a checkpoint if one is due, or with @now if anything has changed. */
void sg_spool_checkpoint(SgSpool *spool, gboolean now);

/* The state of this moment, to be appended once the moved rows are synced. */
GString *sg_spool_encode_checkpoint(SgSpool *spool);
void sg_spool_append_checkpoint(SgSpool *spool, const GString *body);

/* With spool_full = drop-newest, gives up what HBase has not taken in time. */
void sg_spool_drop_overflow(SgSpool *spool);

/* Appends the last checkpoint, and closes every segment. */
void sg_spool_stop(SgSpool *spool);

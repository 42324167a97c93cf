/* buffer.h: everything between the sources and the writer: the ring, the spool, and the rules that
 * give each reading a time of its own. Any thread may call unless a function says otherwise. */
#pragma once

#include "buffer/batch.h"
#include "buffer/status.h"
#include "config/config.h"
#include "core/watchdog.h"
#include "spool/io.h"

typedef struct SgBuffer SgBuffer;

/* Creates and locks the spool directory, counts what waits in it, and starts its two threads.
 * It fails if another daemon holds the lock; an unwritable spool is only a problem in the status.
 * Other modules may keep small files of their own in the directory. */
SgBuffer *sg_buffer_open(const SgGatewayConfig *config, GError **error);

/* Likewise on @io, which it takes over. */
SgBuffer *sg_buffer_open_on(const SgGatewayConfig *config, SgIo *io, GError **error);

/* Syncs what is not stored yet, saves the checkpoint and logs the counts. Stop the sources and the
 * writer first. */
void sg_buffer_close(SgBuffer *buffer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SgBuffer, sg_buffer_close)

/* Copies @reading, which has at least one cell. A poll never waits for the disk. After the rows of
 * a message, call sg_buffer_commit(). Unless the reading has a time of its own, its time_ms and
 * boot_ms must name the same instant. */
void sg_buffer_add(SgBuffer *buffer, const SgReading *reading);

/* Writes all that was added so far to the spool. If the disk does not take it, this waits until the
 * disk or HBase does. TRUE means that a crash cannot lose it, so a message may be acknowledged.
 * FALSE comes at boot time @deadline_ms: the rows stay queued in memory, so do not add them again,
 * but call this again. */
gboolean sg_buffer_commit(SgBuffer *buffer, gint64 deadline_ms);

/* FALSE until something has confirmed the time that sg_clock_wall_ms() gives. */
gboolean sg_buffer_clock_is_set(SgBuffer *buffer);

/* Never waits for the disk. */
void sg_buffer_status(SgBuffer *buffer, SgBufferStatus *status);

/* The rest is for the writer: one thread may take readings, and another state rows. */

/* Any thread: HBase's clock showed @hbase_ms during a call that lasted from boot time @asked_ms to
 * @answered_ms. No reading is handed out before the time is confirmed, so report a sample on each
 * new connection, then about once a minute, and again soon while this returns TRUE. */
gboolean sg_buffer_report_hbase_clock(SgBuffer *buffer, gint64 hbase_ms, gint64 asked_ms,
                                      gint64 answered_ms);

/* Any thread: HBase answers, but its clock cannot be read. */
void sg_buffer_report_no_hbase_clock(SgBuffer *buffer);

/* Any thread: the random id of this start, which is never 0; and whether @run_id is that, or the id
 * of an earlier start on this spool. Starts that never reach HBase do not push out those that did.
 */
guint64 sg_buffer_run_id(SgBuffer *buffer);
gboolean sg_buffer_has_run(SgBuffer *buffer, guint64 run_id);

/* Waits until a batch is due by rows, bytes or age. Returns NULL at boot time @deadline_ms, or
 * after sg_buffer_wake(), but first waits up to half a second for a checkpoint that readings depend
 * on. Current readings go before the backlog. Two batches of a kind may be out at once, to be
 * settled in order; while one is, NULL may also come early. */
SgBatch *sg_buffer_take(SgBuffer *buffer, const SgBatchLimits *limits, gint64 deadline_ms);

/* Applies the verdicts, and takes @batch back. */
void sg_buffer_settle(SgBuffer *buffer, SgBatch *batch);

/* Any thread: makes whatever was added so far due now, and ends one wait of each kind. */
void sg_buffer_wake(SgBuffer *buffer);

/* Any thread: a mark behind all that was added so far, and whether all before a mark is settled.
 * State rows that HBase does not take hold a mark up for no longer than sync_interval. */
guint64 sg_buffer_mark(SgBuffer *buffer);
gboolean sg_buffer_reached(SgBuffer *buffer, guint64 mark);

/* claims.h: keeps two gateways from writing the same device at the same time. A thread of its own
 * claims the times of the rows that are to be sent, renews the claims, and gives the buffer samples
 * of HBase's clock. Rows go unguarded only if HBase says that the claims table cannot be used. */
#pragma once

#include "writer/liveness.h"
#include "writer/writer.h"

typedef struct SgClaims SgClaims;

/* Borrows its arguments. */
SgClaims *sg_claims_start(const SgHbaseConfig *config, const SgGatewayConfig *gateway,
                          SgBuffer *buffer, SgLiveness *liveness, SgWatchdog *watchdog,
                          GError **error);

/* Gives up the reserved time if a server answers soon, so that another gateway can go on at once.
 */
void sg_claims_stop(SgClaims *claims);

/* Any thread: devices may have gone, so only those that go on giving rows keep their reserve. */
void sg_claims_review(SgClaims *claims);

/* Any thread: fills in the clash and the clock, and the problem if there is none yet. */
void sg_claims_status(SgClaims *claims, SgWriterStatus *status);

/* Any thread: sets aside the state rows of windows in which another gateway had the device, and
 * postpones those that cannot be decided yet. Waits a few seconds at most. */
void sg_claims_screen_states(SgClaims *claims, SgBatch *batch);

/* The rest is for the thread that sends the readings. */

/* A server answers, for the first time or after a fault. */
void sg_claims_resume(SgClaims *claims);

/* Sets aside the rows in another gateway's time, and postpones those that cannot be decided yet.
 * Adds to @doubtful the index (guint) of each row that may be sent only if its key is free. Waits a
 * few seconds at most. FALSE, with no verdict given, if no claim has been answered yet: try the
 * batch again. */
gboolean sg_claims_screen(SgClaims *claims, SgBatch *batch, GArray *doubtful);

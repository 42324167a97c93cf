/* key_lookup.h: reads the keys of rows that might replace stored ones, before they are sent. Rows
 * of a bucket that cannot be read are postponed, and the others go on. One thread. */
#pragma once

#include "writer/buckets.h"

typedef struct SgKeyLookup SgKeyLookup;

/* Borrows its arguments. */
SgKeyLookup *sg_key_lookup_new(SgWorker *worker, SgClient *client, SgTarget *target,
                               const SgLiveness *liveness);
void sg_key_lookup_free(SgKeyLookup *lookup);

/* Checks the rows of @batch that have a key doubt, and those at the ascending indexes (guint) in
 * @doubtful. If its key is taken, the first kind gets a new time, and the second is set aside, with
 * a @reason. Sets @postponed if some row was. The client must have no request under way. */
gboolean sg_key_lookup_check(SgKeyLookup *lookup, SgBatch *batch, const GArray *doubtful,
                             GString *reason, gboolean *postponed, GError **error);

/* After a fault of the whole connection or table. */
void sg_key_lookup_reset(SgKeyLookup *lookup);

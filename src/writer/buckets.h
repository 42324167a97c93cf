/* buckets.h: the buckets whose region does not take rows just now. Their rows are postponed, so
 * that the other buckets stay current. Each such bucket is tried with one row, on a connection of
 * its own that waits for the answer, so that puts do not pile up on the server. One thread. */
#pragma once

#include "writer/liveness.h"
#include "writer/target.h"
#include "writer/worker.h"

typedef struct SgBuckets SgBuckets;

/* A row whose key has yet to be looked up must not be put, so its bucket is tried with a get. */
typedef enum { SG_PROBE_PUT, SG_PROBE_GET } SgProbeKind;

/* Borrows its arguments. @client is the one that sends the batches. */
SgBuckets *sg_buckets_new(SgWorker *worker, SgClient *client, SgTarget *target,
                          const SgLiveness *liveness, SgProbeKind kind);
void sg_buckets_free(SgBuckets *buckets);

/* The put or get of @batch hangs or has failed, although the server answers. Tries each of its
 * buckets alone, which takes about a second. TRUE if some turn out to be lost. */
gboolean sg_buckets_find_lost(SgBuckets *buckets, const SgBatch *batch);

void sg_buckets_set_lost(SgBuckets *buckets, guint bucket, const char *cause);

/* Postpones the rows of lost buckets, and looks whether those are back. It does not wait. */
void sg_buckets_screen(SgBuckets *buckets, SgBatch *batch);

/* After a fault of the whole connection or table, or when no row is left to wait. */
void sg_buckets_reset(SgBuckets *buckets);

gboolean sg_buckets_any_lost(const SgBuckets *buckets);

/* Names the lost buckets, the cause and the cure; NULL if there are none. */
char *sg_buckets_describe(const SgBuckets *buckets);

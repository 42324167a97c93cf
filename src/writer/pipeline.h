/* pipeline.h: the batches that are on their way to one table. While the server works on one, the
 * next is encoded and sent behind it. One thread per instance. */
#pragma once

#include "writer/buckets.h"
#include "writer/catalog_writer.h"
#include "writer/claims.h"
#include "writer/status.h"

/* What one sending thread works with. All is borrowed. */
typedef struct {
    SgBuffer *buffer;
    SgWorker *worker;
    SgClient *client;
    SgTarget *target;
    SgSendStatus *status;
    SgLiveness *liveness;
    SgClaims *claims;
    SgCatalogWriter *catalog; /* NULL for state rows */
    gboolean states;
} SgSender;

typedef struct SgPipeline SgPipeline;

SgPipeline *sg_pipeline_new(const SgSender *sender);
void sg_pipeline_free(SgPipeline *pipeline);

/* The batches that wait for their answer. */
guint sg_pipeline_count(const SgPipeline *pipeline);

/* How many rows the next batch should have at most: fewer while a link is too slow for more. */
guint sg_pipeline_batch_rows(const SgPipeline *pipeline);

/* After a failure of either, every batch is settled and @error names the cause and the cure. */

/* Takes over @batch and sends it. At most two are under way. */
gboolean sg_pipeline_send(SgPipeline *pipeline, SgBatch *batch, GError **error);

/* Waits for the answer to the oldest batch, and settles it. */
gboolean sg_pipeline_receive(SgPipeline *pipeline, GError **error);

/* No row has come for a while. With @stopping, none will. */
void sg_pipeline_idle(SgPipeline *pipeline, gboolean stopping);

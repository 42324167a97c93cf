/* catalog_writer.h: the thread that keeps this gateway's part of the catalog up to date. Readings
 * never depend on it: a gateway that cannot write the catalog says so once in its log, and goes on.
 */
#pragma once

#include "writer/liveness.h"
#include "writer/writer.h"

typedef struct SgCatalogWriter SgCatalogWriter;

/* Borrows its arguments. @gateway is this gateway's name. */
SgCatalogWriter *sg_catalog_writer_start(const SgHbaseConfig *config, const char *gateway,
                                         SgBuffer *buffer, SgLiveness *liveness,
                                         SgWatchdog *watchdog, GError **error);

/* If a server answers soon, writes the last times, and that the gateway has stopped. */
void sg_catalog_writer_stop(SgCatalogWriter *catalog);

/* Any thread may call the rest. The first two are explained in writer.h. */
void sg_catalog_writer_describe(SgCatalogWriter *catalog, SgDeviceConfig *config, SgSchema *schema,
                                gint64 since_ms);
void sg_catalog_writer_report(SgCatalogWriter *catalog, SgCatalogGateway *gateway);

/* The configuration or the catalog may have changed, so every device is described again. */
void sg_catalog_writer_review(SgCatalogWriter *catalog);

/* A server answers. @table_is_ready: the readings table exists, so its catalog may be created. */
void sg_catalog_writer_resume(SgCatalogWriter *catalog, gboolean table_is_ready);

/* Writes what has changed now. */
void sg_catalog_writer_hurry(SgCatalogWriter *catalog);

/* Before @batch is sent: lists its new devices, so that no crash can leave rows that the catalog
 * does not know of. Waits two seconds at most, and not at all while the catalog fails. */
void sg_catalog_writer_announce(SgCatalogWriter *catalog, const SgBatch *batch);

/* Whether @batch has a message whose own time may have been stored before. */
gboolean sg_catalog_writer_may_repeat(SgCatalogWriter *catalog, const SgBatch *batch);

/* Notes the times of the rows that were stored. */
void sg_catalog_writer_note_stored(SgCatalogWriter *catalog, const SgBatch *batch);

/* writer.h: the threads that move rows from the buffer into HBase, and that keep this gateway's
 * claims and its part of the catalog. Call from one thread. */
#pragma once

#include "buffer/buffer.h"
#include "catalog/entry.h"

typedef struct SgWriter SgWriter;

/* Returns at once, without waiting for HBase. Refs @config for its [hbase] section; @gateway,
 * @buffer and @watchdog are borrowed. */
SgWriter *sg_writer_start(SgConfig *config, const SgGatewayConfig *gateway, SgBuffer *buffer,
                          SgWatchdog *watchdog, GError **error);

/* Sends what it can within @grace_ms, or until the first failure; the rest stays in the buffer. */
void sg_writer_stop(SgWriter *writer, gint64 grace_ms);

/* Cuts a pause between retries short, and sends what waits. */
void sg_writer_hurry(SgWriter *writer);

/* After a reload: frees the ids of devices that have gone, for other gateways. */
void sg_writer_review_claims(SgWriter *writer);

/* Tells the catalog about a running device, whose units hold since boot time @since_ms. Call it for
 * every device every few seconds: it does nothing for a @schema that it knows. Refs both. */
void sg_writer_describe(SgWriter *writer, SgDeviceConfig *config, SgSchema *schema,
                        gint64 since_ms);

/* Takes over this gateway's record for the catalog. Call it every few seconds. The latest is
 * written at intervals, and early when the health changes; without calls, the gateway falls silent.
 * The backlog is filled in when it is written. */
void sg_writer_report(SgWriter *writer, SgCatalogGateway *gateway);

/* Each text is a cause and a cure, and is empty again once the fault has ended. */
typedef struct {
    gboolean connected; /* the last exchange with a server worked */
    char server[280];
    guint64 requests;        /* puts that were acknowledged */
    guint64 failures;        /* attempts that left readings queued */
    gint64 round_trip_us;    /* of the last put */
    char problem[512];       /* some readings, or all, cannot be written */
    char state_problem[512]; /* the same for state rows */
    char clash[512];         /* another gateway that is running has one of our device ids */
    gboolean loses_clash;    /* and it is our readings that are set aside */
    gboolean clock_known;    /* whether the next is */
    gint64 clock_offset_ms;  /* how far the machine's clock is ahead of HBase's */
} SgWriterStatus;

void sg_writer_status(SgWriter *writer, SgWriterStatus *status);

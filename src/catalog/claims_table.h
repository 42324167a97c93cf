/* claims_table.h: the cluster's one table of claims, in which each run of a gateway records the
 * times for which it has used a device id. HBase stamps the cells, so no gateway's clock decides
 * whether a claim is alive. docs/hbase-faults.md has the format. One thread per client. */
#pragma once

#include "catalog/spans.h"
#include "core/clock.h"
#include "hbase/client.h"

#define SG_CLAIMS_TABLE "saltgate_claims"

/* A claim that is not renewed for this long has lapsed. */
#define SG_CLAIM_LEASE_MS SG_MINUTE_MS

/* Starts the reason for which a row is set aside if its device id is another gateway's. Spools
 * keep this text, and `spool send` goes by it. */
#define SG_CLASH_REASON "set device_prefix on one of two gateways: "

/* Succeeds if the table is there already. */
gboolean sg_claims_table_create(SgClient *client, GError **error);

/* The HBase shell statement that does the same. */
extern const char sg_claims_table_statement[];

/* One start of a gateway. */
typedef struct {
    guint64 id;    /* 0: a 0.1.0 gateway, which claims the id for all times */
    guint64 place; /* the same for runs on one spool folder, until the machine starts again */
    char *gateway;
} SgRun;

/* What one run has claimed of one device. */
typedef struct {
    SgRun run;
    gint64 stamp_ms; /* of the last renewal, by HBase's clock */
    gboolean held;   /* it reserves time for rows that may come */
    GArray *spans;
    gint64 inherited_until_ms; /* up to here, it took over claims of another boot or folder; or 0 */
} SgClaimRecord;

void sg_claim_record_free(SgClaimRecord *record);

/* Adds the SgClaimRecord of one cell to @records, unless it cannot be read. @old_row says that the
 * cell is from the row that 0.1.0 gateways use. */
void sg_claim_record_parse(const SgRowCell *cell, gboolean old_row, GPtrArray *records);

/* What a run tells another run that holds a device which it wants too. */
typedef struct {
    guint64 run_id; /* when written, the receiver; when read, the sender */
    char *device;
    gint64 refused_ms; /* the time of a row that the sender could not store, or 0 */
    char *gateway;     /* only when read: the sender's name */
    gint64 stamp_ms;   /* likewise */
} SgClaimNotice;

void sg_claim_notice_free(SgClaimNotice *notice);

/* One device's part in an exchange. */
typedef struct {
    const char *device;
    const GArray *spans;       /* to write as this run's claim, or NULL */
    gint64 inherited_until_ms; /* to write with them */
    gboolean read;
    GPtrArray *records; /* the result of reading, which the caller frees: SgClaimRecord */
} SgClaimRequest;

typedef struct {
    gint64 hbase_ms;              /* HBase's clock during the write; 0 if the reply lacks it */
    gint64 asked_ms, answered_ms; /* boot times around the write */
    GPtrArray *notices;           /* SgClaimNotice, to this run; the caller frees it */
} SgClaimReply;

/* Writes the claims and the @notices (which may be NULL), and then reads. So of two runs that claim
 * at once, at least one sees the other. It takes two calls for all devices of the configured table.
 * With a NULL @reply it only writes. */
gboolean sg_claims_table_exchange(SgClient *client, const SgRun *run, SgClaimRequest *requests,
                                  guint n_requests, const GPtrArray *notices, SgClaimReply *reply,
                                  GError **error);

typedef struct {
    const char *device;
    const SgClaimRecord *record;
} SgClaimCell;

/* Deletes these records, unless they have been renewed since they were read. */
gboolean sg_claims_table_delete(SgClient *client, const SgClaimCell *cells, guint n_cells,
                                GError **error);

/* The ids of the readings table @table that a 0.1.0 gateway holds at @now_ms, each with the name of
 * that gateway. Empty if there is no table of claims. */
GHashTable *sg_claims_table_old_holders(SgClient *client, const char *table, gint64 now_ms,
                                        GError **error);

/* Deletes every claim on the readings table @table, which has been dropped. */
gboolean sg_claims_table_forget(SgClient *client, const char *table, GError **error);

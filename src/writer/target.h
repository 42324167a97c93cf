/* target.h: a table that the gateway writes to: whether it may, and the rows that readings become.
 * One thread per target. */
#pragma once

#include "buffer/buffer.h"
#include "hbase/put.h"
#include "hbase/table.h"
#include "writer/liveness.h"

typedef struct SgTarget SgTarget;

/* Borrows @client and @liveness. In @spool_dir it notes that the table has been written to. */
SgTarget *sg_target_new(SgClient *client, SgTableKind kind, const SgLiveness *liveness,
                        const char *spool_dir);
void sg_target_free(SgTarget *target);
const char *sg_target_name(const SgTarget *target);

/* Valid until the next check. */
const SgTableInfo *sg_target_table(const SgTarget *target);

guint sg_target_n_buckets(const SgTarget *target);
guint sg_target_bucket(SgTarget *target, const SgReading *reading);

/* Asks how often the table has been purged, as each check does too; and the latest answer. */
void sg_target_read_purges(SgTarget *target);
gint64 sg_target_count_purges(const SgTarget *target);

/* Creates the table if that is allowed, and checks that it is enabled and laid out as configured.
 * The rest needs one success of this. @error names the cause and the cure. */
gboolean sg_target_check(SgTarget *target, GError **error);

/* Whether to check again before @batch: the TTL can change, and the table can be replaced. With
 * @busy, a check would interrupt a stream of puts, and is asked for less often. */
gboolean sg_target_wants_check(const SgTarget *target, const SgBatch *batch, gboolean busy);

/* No check is wanted for a few seconds, as part of the cluster is slow to answer. */
void sg_target_delay_check(SgTarget *target);

/* The puts for those of @batch's rows that have no verdict; valid until the next call. A row that
 * fits no key is set aside instead, and @reason says why. */
SgPuts sg_target_puts(SgTarget *target, SgBatch *batch, GString *reason);

/* A user who may not read the descriptor has only a copy of the TTL, which may be out of date. So
 * old rows are read back after their put, and those that HBase hides are past the TTL. The client
 * must have no request under way for that. */
gboolean sg_target_wants_read_back(const SgTarget *target, const SgBatch *batch);
gboolean sg_target_read_back(SgTarget *target, SgBatch *batch, GString *reason, GError **error);

/* HBase has taken those rows: each is stored, or past the TTL. */
void sg_target_confirm(SgTarget *target, SgBatch *batch, GString *reason);

/* The latest row that @bucket took, or NULL. Sending it again changes nothing. */
const SgReading *sg_target_latest(const SgTarget *target, guint bucket);

/* What the table holds under a reading's key. */
typedef enum {
    SG_STORED_NOTHING,
    SG_STORED_NO_CONFLICT, /* a row in which the reading would replace no value */
    SG_STORED_OTHER_VALUES,
} SgStored;

/* Reads the rows under the keys of @readings, and fills in @stored for each. */
gboolean sg_target_compare(SgTarget *target, const SgReading *const *readings, guint count,
                           SgStored *stored, GError **error);

/* Asks on @client for the row under the key of @reading; sg_call_receive_get() awaits it. */
gboolean sg_target_send_get(SgTarget *target, SgClient *client, const SgReading *reading,
                            GError **error);

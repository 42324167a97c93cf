#include "writer/buckets.h"

#include "core/clock.h"

#define ANSWER_MS SG_SECOND_MS
#define RETRY_MS SG_SECOND_MS
#define POLL_MS 10
/* Connections while lost buckets are being found, and while they are being waited for. */
#define SEARCH_PROBES_MAX 10
#define WAITING_PROBES_MAX 3
#define SILENT "HBase does not answer"

/* Times are on the boot clock. */
typedef struct {
    char *cause;     /* why it is lost; NULL while it is not */
    SgClient *probe; /* waits for the answer to one row, or is NULL */
    guint requests;  /* that the probe waits for */
    gint64 tried_ms; /* when the last probe was sent, or failed */
} Bucket;

struct SgBuckets {
    SgWorker *worker;
    SgClient *client;
    SgTarget *target;
    const SgLiveness *liveness;
    SgProbeKind kind;
    Bucket *all; /* made when first needed */
    guint n_buckets, n_lost, n_probes;
    /* One silent probe at a time is replaced, ever more seldom, in case its connection is dead. */
    gint64 replaced_ms, replace_after_ms;
};

SgBuckets *sg_buckets_new(SgWorker *worker, SgClient *client, SgTarget *target,
                          const SgLiveness *liveness, SgProbeKind kind)
{
    SgBuckets *buckets = g_new(SgBuckets, 1);

    *buckets = (SgBuckets){ worker,   client, target,
                            liveness, kind,   .n_buckets = sg_target_n_buckets(target) };
    return buckets;
}

static Bucket *bucket_at(SgBuckets *buckets, guint index)
{
    if (!buckets->all)
        buckets->all = g_new0(Bucket, buckets->n_buckets);
    return &buckets->all[index];
}

static void end_probe(SgBuckets *buckets, Bucket *bucket)
{
    if (bucket->probe) {
        sg_client_disconnect(bucket->probe);
        buckets->n_probes--;
    }
    g_clear_pointer(&bucket->probe, sg_client_free);
    bucket->tried_ms = sg_clock_boot_ms();
}

static void set_cause(SgBuckets *buckets, Bucket *bucket, const char *cause)
{
    if (cause && buckets->n_lost == 0) {
        buckets->replaced_ms = sg_clock_boot_ms();
        buckets->replace_after_ms = sg_client_config(buckets->client)->timeout_ms;
    }
    buckets->n_lost += (cause != NULL) - (bucket->cause != NULL);
    g_free(bucket->cause);
    bucket->cause = g_strdup(cause);
}

void sg_buckets_reset(SgBuckets *buckets)
{
    for (guint i = 0; buckets->all && i < buckets->n_buckets; i++) {
        end_probe(buckets, &buckets->all[i]);
        set_cause(buckets, &buckets->all[i], NULL);
    }
    g_clear_pointer(&buckets->all, g_free);
}

void sg_buckets_free(SgBuckets *buckets)
{
    if (!buckets)
        return;
    sg_buckets_reset(buckets);
    g_free(buckets);
}

void sg_buckets_set_lost(SgBuckets *buckets, guint bucket, const char *cause)
{
    end_probe(buckets, bucket_at(buckets, bucket));
    set_cause(buckets, bucket_at(buckets, bucket), cause);
}

/* A refusal without a known cause may be the row's fault, so it only keeps a bucket lost. Any fault
 * that is not the bucket's own is left for the next batch to meet. */
static void finish_probe(SgBuckets *buckets, Bucket *bucket, const GError *error)
{
    gboolean is_lost = error && (error->code == SG_HBASE_ERROR_UNAVAILABLE ||
                                 (error->code == SG_HBASE_ERROR_REFUSED && bucket->cause));

    end_probe(buckets, bucket);
    set_cause(buckets, bucket, is_lost ? error->message : NULL);
}

static gboolean send_probe(SgBuckets *buckets, Bucket *bucket, const SgReading *reading,
                           GError **error)
{
    if (buckets->kind == SG_PROBE_GET) {
        bucket->requests = 1;
        return sg_target_send_get(buckets->target, bucket->probe, reading, error);
    }
    g_autoptr(GString) reason = g_string_new(NULL);
    SgReading row = *reading;
    SgVerdict verdict = SG_VERDICT_RETRY;
    SgBatch batch = { .n_rows = 1, .rows = &row, .verdicts = &verdict };
    SgPuts puts = sg_target_puts(buckets->target, &batch, reason);

    return sg_puts_send(bucket->probe, &puts, &bucket->requests, error);
}

static gboolean receive_probe(const SgBuckets *buckets, Bucket *bucket, GError **error)
{
    return buckets->kind == SG_PROBE_GET ? sg_call_receive_get(bucket->probe, error)
                                         : sg_call_receive(bucket->probe, error);
}

static void start_probe(SgBuckets *buckets, Bucket *bucket, const SgReading *reading)
{
    g_autoptr(GError) error = NULL;

    bucket->probe = sg_worker_new_client(buckets->worker);
    bucket->tried_ms = sg_clock_boot_ms();
    buckets->n_probes++;
    sg_client_use_server_of(bucket->probe, buckets->client);
    sg_liveness_hurry(buckets->liveness, bucket->probe, ANSWER_MS);
    if (!send_probe(buckets, bucket, reading, &error) || bucket->requests == 0)
        finish_probe(buckets, bucket, error);
}

static void poll_probe(SgBuckets *buckets, Bucket *bucket, gint64 wait_ms)
{
    g_autoptr(GError) error = NULL;

    if (bucket->probe && sg_call_await(bucket->probe, wait_ms) &&
        (!receive_probe(buckets, bucket, &error) || --bucket->requests == 0))
        finish_probe(buckets, bucket, error);
}

/* Waits for the probes of buckets that are not known to be lost. Those that stay silent are. */
static void await_search(SgBuckets *buckets)
{
    gint64 deadline_ms = sg_clock_boot_ms() + sg_liveness_quick_ms(buckets->liveness, ANSWER_MS);

    for (gboolean waiting = TRUE; waiting;) {
        gboolean late = sg_clock_boot_ms() >= deadline_ms;

        waiting = FALSE;
        for (Bucket *bucket = buckets->all; bucket < buckets->all + buckets->n_buckets; bucket++) {
            if (!bucket->cause)
                poll_probe(buckets, bucket, POLL_MS);
            if (!bucket->cause && bucket->probe && late)
                set_cause(buckets, bucket, SILENT);
            waiting |= !bucket->cause && bucket->probe;
        }
    }
}

gboolean sg_buckets_find_lost(SgBuckets *buckets, const SgBatch *batch)
{
    g_autofree gboolean *tried = g_new0(gboolean, buckets->n_buckets);
    guint lost_before = buckets->n_lost, started = 0;

    /* The last row of each bucket, which no other row of the batch replaces. */
    for (guint i = batch->n_rows; i-- > 0;) {
        guint index = sg_target_bucket(buckets->target, &batch->rows[i]);
        Bucket *bucket = bucket_at(buckets, index);

        if (batch->verdicts[i] != SG_VERDICT_RETRY || tried[index] || bucket->cause)
            continue;
        tried[index] = TRUE;
        start_probe(buckets, bucket, &batch->rows[i]);
        if (++started % SEARCH_PROBES_MAX == 0)
            await_search(buckets);
    }
    if (started > 0)
        await_search(buckets);
    return buckets->n_lost > lost_before;
}

/* Of the buckets that have one of @rows, the one with or without a probe that has waited longest.
 */
static Bucket *longest_waiting(SgBuckets *buckets, const SgReading **rows, gboolean with_probe)
{
    Bucket *found = NULL;

    for (guint i = 0; i < buckets->n_buckets; i++) {
        Bucket *bucket = &buckets->all[i];

        if (rows[i] && bucket->cause && (bucket->probe != NULL) == with_probe &&
            (!found || bucket->tried_ms < found->tried_ms))
            found = bucket;
    }
    return found;
}

static void renew_probes(SgBuckets *buckets, const SgReading **rows)
{
    gint64 now_ms = sg_clock_boot_ms();
    Bucket *bucket = longest_waiting(buckets, rows, TRUE);

    if (bucket &&
        now_ms - MAX(buckets->replaced_ms, bucket->tried_ms) >= buckets->replace_after_ms) {
        buckets->replaced_ms = now_ms;
        buckets->replace_after_ms = sg_liveness_longer_ms(buckets->replace_after_ms);
        end_probe(buckets, bucket);
        start_probe(buckets, bucket, rows[bucket - buckets->all]);
    }
    while (buckets->n_probes < WAITING_PROBES_MAX &&
           (bucket = longest_waiting(buckets, rows, FALSE)) &&
           now_ms - bucket->tried_ms >= RETRY_MS)
        start_probe(buckets, bucket, rows[bucket - buckets->all]);
}

void sg_buckets_screen(SgBuckets *buckets, SgBatch *batch)
{
    for (guint i = 0; buckets->n_lost > 0 && i < buckets->n_buckets; i++)
        poll_probe(buckets, &buckets->all[i], 0);
    if (buckets->n_lost == 0)
        return;
    g_autofree const SgReading **rows = g_new0(const SgReading *, buckets->n_buckets);
    guint first = (guint)g_random_int_range(0, (gint32)batch->n_rows);

    /* A row is picked at random, so that one bad row cannot keep its bucket lost. */
    for (guint step = 0; step < batch->n_rows; step++) {
        guint i = (first + step) % batch->n_rows;
        guint index = sg_target_bucket(buckets->target, &batch->rows[i]);

        if (batch->verdicts[i] == SG_VERDICT_RETRY && buckets->all[index].cause) {
            batch->verdicts[i] = SG_VERDICT_LATER;
            rows[index] = &batch->rows[i];
        }
    }
    renew_probes(buckets, rows);
}

gboolean sg_buckets_any_lost(const SgBuckets *buckets)
{
    return buckets->n_lost > 0;
}

char *sg_buckets_describe(const SgBuckets *buckets)
{
    if (buckets->n_lost == 0)
        return NULL;
    GString *text =
        g_string_new(buckets->n_lost == 1 ? "the region of bucket" : "the regions of buckets");
    const char *cause = NULL;
    guint named = 0;

    for (guint i = 0; i < buckets->n_buckets && named < SEARCH_PROBES_MAX; i++) {
        if (buckets->all[i].cause) {
            g_string_append_printf(text, "%s %02u", named++ ? "," : "", i);
            cause = buckets->all[i].cause;
        }
    }
    if (named < buckets->n_lost)
        g_string_append_printf(text, " and %u more", buckets->n_lost - named);
    g_string_append_printf(text,
                           " of table \"%s\" %s no rows, so those wait; if this lasts, see the "
                           "HBase master's log (%s)",
                           sg_target_name(buckets->target), buckets->n_lost == 1 ? "takes" : "take",
                           cause);
    return g_string_free(text, FALSE);
}

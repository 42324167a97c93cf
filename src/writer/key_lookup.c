#include "writer/key_lookup.h"

#include "core/backoff.h"
#include "core/clock.h"
#include "hbase/diagnose.h"

#define ANSWER_MS SG_SECOND_MS
/* A message tries 1 ms later, then 3 earlier, 6 later, 10 earlier, and so on across its second. */
#define MOVES_MAX 31

struct SgKeyLookup {
    SgClient *client;
    SgTarget *target;
    const SgLiveness *liveness;
    SgBuckets *buckets;
    gint64 answer_ms; /* what a lookup may take; it grows while HBase or the link is slow */
    SgBackoff backoff;
    gint64 retry_ms; /* no lookup is tried before this boot time */
};

SgKeyLookup *sg_key_lookup_new(SgWorker *worker, SgClient *client, SgTarget *target,
                               const SgLiveness *liveness)
{
    SgKeyLookup *lookup = g_new(SgKeyLookup, 1);

    *lookup =
        (SgKeyLookup){ client,    target,
                       liveness,  sg_buckets_new(worker, client, target, liveness, SG_PROBE_GET),
                       ANSWER_MS, { 2 * ANSWER_MS, SG_MINUTE_MS } };
    return lookup;
}

void sg_key_lookup_free(SgKeyLookup *lookup)
{
    if (!lookup)
        return;
    sg_buckets_free(lookup->buckets);
    g_free(lookup);
}

void sg_key_lookup_reset(SgKeyLookup *lookup)
{
    sg_buckets_reset(lookup->buckets);
    lookup->retry_ms = 0;
}

static gboolean compare(SgKeyLookup *lookup, const GPtrArray *rows, SgStored *stored,
                        GError **error)
{
    gint64 began_ms = sg_clock_boot_ms();
    gint64 timeout_ms = sg_liveness_hurry(lookup->liveness, lookup->client, lookup->answer_ms);
    gboolean answered = sg_target_compare(lookup->target, (const SgReading **)rows->pdata,
                                          rows->len, stored, error);
    gint64 wanted_ms = MAX(2 * (sg_clock_boot_ms() - began_ms), lookup->answer_ms * 3 / 4);

    sg_client_set_timeout(lookup->client, timeout_ms);
    lookup->answer_ms = MAX(wanted_ms, ANSWER_MS);
    if (answered)
        sg_backoff_reset(&lookup->backoff);
    return answered;
}

/* Copies of the rows to check. A verdict is SG_VERDICT_RETRY while that row is undecided, and
 * SG_VERDICT_STORED once it may be sent. */
typedef struct {
    SgBatch batch;
    SgKeyDoubt *doubts;
    guint *indexes;   /* in the real batch */
    GHashTable *keys; /* the messages among them that have got their key */
} Check;

static guint hash_key(gconstpointer row)
{
    return g_str_hash(((const SgReading *)row)->schema->device) +
           (guint)((const SgReading *)row)->time_ms;
}

static gboolean is_same_key(gconstpointer a, gconstpointer b)
{
    const SgReading *one = a, *other = b;

    return one->time_ms == other->time_ms &&
           g_str_equal(one->schema->device, other->schema->device);
}

static Check check_new(const SgBatch *batch, const GArray *doubtful)
{
    guint most = batch->n_rows, next = 0;
    Check check = { { .rows = g_new(SgReading, most), .verdicts = g_new0(SgVerdict, most) },
                    g_new(SgKeyDoubt, most),
                    g_new(guint, most),
                    g_hash_table_new(hash_key, is_same_key) };

    for (guint i = 0; i < most; i++) {
        SgKeyDoubt doubt = batch->key_doubts ? batch->key_doubts[i] : SG_KEY_SAFE;
        gboolean listed = next < doubtful->len && g_array_index(doubtful, guint, next) == i;

        next += listed;
        if (batch->verdicts[i] != SG_VERDICT_RETRY || (!listed && doubt == SG_KEY_SAFE))
            continue;
        check.doubts[check.batch.n_rows] = doubt;
        check.indexes[check.batch.n_rows] = i;
        check.batch.rows[check.batch.n_rows++] = batch->rows[i];
    }
    return check;
}

static void check_clear(Check *check)
{
    g_free(check->batch.rows);
    g_free(check->batch.verdicts);
    g_free(check->doubts);
    g_free(check->indexes);
    g_hash_table_unref(check->keys);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Check, check_clear)

static void give_rest(Check *check, SgVerdict verdict)
{
    for (guint i = 0; i < check->batch.n_rows; i++)
        if (check->batch.verdicts[i] == SG_VERDICT_RETRY)
            check->batch.verdicts[i] = verdict;
}

/* A message stays in its second, which is claimed, marked and in doubt like its first key. It
 * always tries the same keys, so that it finds its own row if it is sent again. */
static SgVerdict judge(Check *check, SgReading *row, SgStored stored, guint moves)
{
    SgKeyDoubt doubt = check->doubts[row - check->batch.rows];
    gint64 second_ms = sg_clock_align(row->time_ms, SG_SECOND_MS);
    gboolean is_taken = doubt == SG_KEY_MAY_BE_TAKEN ? stored != SG_STORED_NOTHING
                                                     : stored == SG_STORED_OTHER_VALUES;

    if (doubt == SG_KEY_SAFE)
        return is_taken ? SG_VERDICT_SET_ASIDE : SG_VERDICT_STORED;
    if (!is_taken && !g_hash_table_contains(check->keys, row)) {
        g_hash_table_add(check->keys, row);
        return SG_VERDICT_STORED;
    }
    gint64 step_ms = (gint64)(moves + 1) * (moves + 1);

    row->time_ms += moves % 2 ? -step_ms : step_ms;
    row->time_ms = CLAMP(row->time_ms, second_ms, second_ms + SG_SECOND_MS - 1);
    return moves < MOVES_MAX ? SG_VERDICT_RETRY : SG_VERDICT_SET_ASIDE;
}

/* Clears @cause, unless it concerns the whole table. */
static gboolean handle_fault(SgKeyLookup *lookup, Check *check, GError **cause)
{
    /* A user who may only write cannot look. */
    if ((*cause)->code == SG_HBASE_ERROR_DENIED) {
        give_rest(check, SG_VERDICT_STORED);
    } else if (sg_diagnose_lost_region(lookup->client, *cause,
                                       sg_liveness_quick_ms(lookup->liveness, SG_SECOND_MS))) {
        if (!sg_buckets_find_lost(lookup->buckets, &check->batch))
            lookup->retry_ms = sg_clock_boot_ms() + sg_backoff_next_ms(&lookup->backoff);
        give_rest(check, SG_VERDICT_LATER);
    } else {
        sg_client_diagnose(lookup->client, sg_target_name(lookup->target), cause);
        return FALSE;
    }
    g_clear_error(cause);
    return TRUE;
}

static gboolean decide(SgKeyLookup *lookup, Check *check, GError **error)
{
    g_autoptr(GPtrArray) rows = g_ptr_array_new();
    g_autofree SgStored *stored = g_new(SgStored, check->batch.n_rows);

    if (sg_clock_boot_ms() < lookup->retry_ms)
        give_rest(check, SG_VERDICT_LATER);
    sg_buckets_screen(lookup->buckets, &check->batch);
    for (guint moves = 0;; moves++) {
        g_ptr_array_set_size(rows, 0);
        for (guint i = 0; i < check->batch.n_rows; i++)
            if (check->batch.verdicts[i] == SG_VERDICT_RETRY)
                g_ptr_array_add(rows, &check->batch.rows[i]);
        if (rows->len == 0)
            return TRUE;
        if (!compare(lookup, rows, stored, error))
            return handle_fault(lookup, check, error);
        for (guint i = 0; i < rows->len; i++) {
            SgReading *row = rows->pdata[i];

            check->batch.verdicts[row - check->batch.rows] = judge(check, row, stored[i], moves);
        }
    }
}

static void explain(GString *reason, SgKeyDoubt doubt, const char *device)
{
    if (doubt == SG_KEY_SAFE)
        g_string_printf(reason,
                        "another gateway, or this one before its last boot, has stored other "
                        "values of device \"%s\" for the same time; if two gateways have that "
                        "id, set device_prefix on one",
                        device);
    else
        g_string_printf(reason,
                        "the clock has stepped back, and earlier rows of device \"%s\" fill that "
                        "second; store it with \"saltgate spool send --only set-aside --shift\"",
                        device);
}

gboolean sg_key_lookup_check(SgKeyLookup *lookup, SgBatch *batch, const GArray *doubtful,
                             GString *reason, gboolean *postponed, GError **error)
{
    g_auto(Check) check = check_new(batch, doubtful);

    if (check.batch.n_rows > 0 && !decide(lookup, &check, error))
        return FALSE;
    for (guint i = 0; i < check.batch.n_rows; i++) {
        SgVerdict verdict = check.batch.verdicts[i];

        if (verdict == SG_VERDICT_STORED)
            batch->rows[check.indexes[i]].time_ms = check.batch.rows[i].time_ms;
        else
            batch->verdicts[check.indexes[i]] = verdict;
        if (verdict == SG_VERDICT_SET_ASIDE)
            explain(reason, check.doubts[i], check.batch.rows[i].schema->device);
        *postponed |= verdict == SG_VERDICT_LATER;
    }
    return TRUE;
}

/* A refusal does not say which row is at fault, and a server that cannot reach a region refuses in
 * the same words. So a row is proved bad only by refusals of it alone, between which its own bucket
 * takes a good row and its own region answers. Any error with a known cause proves nothing. */
#include "writer/bad_rows.h"

#include "hbase/diagnose.h"

/* More than the least that is proof, so that a server that refuses at random sets no row aside. */
#define ROUNDS 3
#define REFUSALS_A_ROUND 2
#define GOOD_ROW_TRIES 3

typedef struct {
    SgClient *client;
    SgTarget *target;
    GString *reason;
    guint bucket;  /* that is being searched */
    GError *error; /* of the last put */
} Search;

typedef enum { TAKEN, REFUSED, FAULT } Outcome;

static SgBatch part_of(const SgBatch *batch, guint first, guint n_rows)
{
    return (SgBatch){ .n_rows = n_rows,
                      .rows = batch->rows + first,
                      .verdicts = batch->verdicts + first };
}

static Outcome send_rows(Search *search, SgBatch *batch)
{
    SgPuts puts = sg_target_puts(search->target, batch, search->reason);

    g_clear_error(&search->error);
    if (sg_puts_store(search->client, &puts, &search->error))
        return TAKEN;
    if (search->error->code != SG_HBASE_ERROR_REFUSED ||
        sg_diagnose_refusal(search->client, puts.table, search->error))
        return FAULT;
    return REFUSED;
}

static Outcome store(Search *search, SgBatch part)
{
    Outcome outcome = send_rows(search, &part);

    if (outcome == TAKEN)
        sg_target_confirm(search->target, &part, search->reason);
    return outcome;
}

/* A row that @bucket took before shows whether it takes rows now. */
static Outcome send_good_row(Search *search, guint bucket)
{
    const SgReading *latest = sg_target_latest(search->target, bucket);

    if (!latest)
        return REFUSED;
    SgReading row = *latest;
    SgVerdict verdict = SG_VERDICT_RETRY;

    return send_rows(search, &(SgBatch){ .n_rows = 1, .rows = &row, .verdicts = &verdict });
}

/* A bucket that has grown is split, and then the good row may be in another region. */
static gboolean region_answers(Search *search, const SgReading *row)
{
    g_autoptr(GError) error = NULL;
    SgStored stored;

    return sg_target_compare(search->target, &row, 1, &stored, &error) ||
           error->code == SG_HBASE_ERROR_DENIED;
}

static gboolean try_row(Search *search, SgBatch row)
{
    g_autofree char *refusal = NULL;

    for (guint refusals = 1; refusals <= ROUNDS * REFUSALS_A_ROUND; refusals++) {
        Outcome outcome = store(search, row);

        if (outcome != REFUSED)
            return outcome == TAKEN;
        if (!refusal)
            refusal = g_strdup(search->error->message);
        if (refusals % REFUSALS_A_ROUND == 0 &&
            (send_good_row(search, search->bucket) != TAKEN || !region_answers(search, row.rows)))
            return FALSE;
    }
    *row.verdicts = SG_VERDICT_SET_ASIDE;
    g_string_printf(search->reason,
                    "HBase takes other rows but not one of device \"%s\"; see the Thrift server's "
                    "log and \"saltgate spool export\" (%s)",
                    row.rows->schema->device, refusal);
    return TRUE;
}

static gboolean halve(Search *search, SgBatch part)
{
    guint half = part.n_rows / 2;

    if (half == 0)
        return try_row(search, part);
    Outcome outcome = store(search, part);

    if (outcome != REFUSED)
        return outcome == TAKEN;
    return halve(search, part_of(&part, 0, half)) &&
           halve(search, part_of(&part, half, part.n_rows - half));
}

/* There may be no good row yet, or the table's rules may have changed since it was taken. */
static gboolean find_good_row(Search *search, const SgBatch *rows)
{
    Outcome outcome = send_good_row(search, search->bucket);
    guint first = (guint)g_random_int_range(0, (gint32)rows->n_rows);

    for (guint i = 0; outcome == REFUSED && i < MIN(GOOD_ROW_TRIES, rows->n_rows); i++) {
        SgBatch row = part_of(rows, (first + i) % rows->n_rows, 1);
        /* It is sent again in its turn, so that an earlier row with its key cannot overwrite it. */
        SgVerdict verdict = SG_VERDICT_RETRY;

        row.verdicts = &verdict;
        outcome = store(search, row);
    }
    return outcome == TAKEN && sg_target_latest(search->target, search->bucket);
}

/* Searches the rows of one bucket. TAKEN if each has a verdict afterwards. */
static Outcome search_bucket(Search *search, SgBatch *batch, const guint *bucket_of)
{
    g_autofree SgReading *rows = g_new(SgReading, batch->n_rows);
    g_autofree SgVerdict *verdicts = g_new0(SgVerdict, batch->n_rows);
    g_autofree guint *places = g_new0(guint, batch->n_rows);
    SgBatch part = { .rows = rows, .verdicts = verdicts };

    for (guint i = 0; i < batch->n_rows; i++) {
        if (bucket_of[i] == search->bucket && batch->verdicts[i] == SG_VERDICT_RETRY) {
            places[part.n_rows] = i;
            rows[part.n_rows++] = batch->rows[i];
        }
    }
    Outcome outcome = part.n_rows ? store(search, part) : TAKEN;

    if (outcome == REFUSED && find_good_row(search, &part) && halve(search, part))
        outcome = TAKEN;
    for (guint i = 0; i < part.n_rows; i++)
        batch->verdicts[places[i]] = verdicts[i];
    return outcome;
}

static gboolean other_bucket_takes_rows(Search *search, char *const *refusals)
{
    for (guint bucket = 0; bucket < sg_target_n_buckets(search->target); bucket++)
        if (!refusals[bucket] && sg_target_latest(search->target, bucket))
            return send_good_row(search, bucket) == TAKEN;
    return FALSE;
}

gboolean sg_bad_rows_find(SgClient *client, SgTarget *target, SgBuckets *buckets, SgBatch *batch,
                          GString *reason)
{
    Search search = { client, target, reason };
    guint n_buckets = sg_target_n_buckets(target), n_refusing = 0;
    g_autofree guint *bucket_of = g_new0(guint, batch->n_rows);
    g_autofree char **refusals = g_new0(char *, n_buckets);
    Outcome outcome = TAKEN;

    for (guint i = 0; i < batch->n_rows; i++)
        bucket_of[i] = sg_target_bucket(target, &batch->rows[i]);
    for (; search.bucket < n_buckets && outcome != FAULT; search.bucket++) {
        outcome = search_bucket(&search, batch, bucket_of);
        if (outcome == REFUSED) {
            refusals[search.bucket] = g_strdup(search.error ? search.error->message : "no reason");
            n_refusing++;
        }
    }
    gboolean found =
        outcome != FAULT && (n_refusing == 0 || other_bucket_takes_rows(&search, refusals));

    for (guint bucket = 0; bucket < n_buckets; bucket++) {
        if (found && refusals[bucket])
            sg_buckets_set_lost(buckets, bucket, refusals[bucket]);
        g_free(refusals[bucket]);
    }
    if (found)
        sg_buckets_screen(buckets, batch);
    g_clear_error(&search.error);
    return found;
}

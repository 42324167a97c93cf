#include "writer/pipeline.h"

#include "hbase/diagnose.h"
#include "writer/bad_rows.h"
#include "writer/guards.h"
#include "writer/silent_put.h"

#define BATCHES_MAX 2
#define DIAGNOSE_BROKEN_MS SG_SECOND_MS
#define QUESTION_MS (2 * SG_SECOND_MS)
/* Until one row has been stored, only the company of others can prove a row bad. */
#define COMPANY_ROWS 16
/* Postponed rows come back each second, so after this long without one, none is left. */
#define NONE_LEFT_MS (10 * SG_SECOND_MS)
/* HBase replaces a dead region server within this time. */
#define RECOVERY_MS (3 * SG_MINUTE_MS)

typedef struct {
    SgBatch *batch;
    GString *reason;
    guint requests;
    gint64 sent_us;
    gboolean read_back; /* so no batch is sent behind it */
} Pending;

struct SgPipeline {
    SgSender sender;
    const SgHbaseConfig *config;
    SgBuckets *buckets;
    SgGuards *guards;         /* NULL for state rows */
    Pending all[BATCHES_MAX]; /* the oldest first */
    guint count;
    guint batch_rows;
    gint64 round_trip_ms; /* of the last put */
    gint64 postponed_ms;  /* when a row last was */
    gint64 recovered_ms;  /* when lost buckets or bad rows last were found */
    gboolean reopened;    /* after an idle close, with no put answered since */
    gboolean gave_up;     /* on a put, which may still arrive */
};

SgPipeline *sg_pipeline_new(const SgSender *sender)
{
    SgPipeline *pipeline = g_new0(SgPipeline, 1);

    pipeline->sender = *sender;
    pipeline->config = sg_client_config(sender->client);
    pipeline->buckets = sg_buckets_new(sender->worker, sender->client, sender->target,
                                       sender->liveness, SG_PROBE_PUT);
    if (!sender->states)
        pipeline->guards = sg_guards_new(sender->worker, sender->client, sender->target,
                                         sender->liveness, sender->claims);
    pipeline->batch_rows = pipeline->config->batch_rows;
    for (guint i = 0; i < BATCHES_MAX; i++)
        pipeline->all[i].reason = g_string_new(NULL);
    return pipeline;
}

void sg_pipeline_free(SgPipeline *pipeline)
{
    if (!pipeline)
        return;
    for (guint i = 0; i < BATCHES_MAX; i++)
        g_string_free(pipeline->all[i].reason, TRUE);
    sg_guards_free(pipeline->guards);
    sg_buckets_free(pipeline->buckets);
    g_free(pipeline);
}

guint sg_pipeline_count(const SgPipeline *pipeline)
{
    return pipeline->count;
}

guint sg_pipeline_batch_rows(const SgPipeline *pipeline)
{
    return pipeline->batch_rows;
}

static void show_lost_buckets(SgPipeline *pipeline)
{
    g_autofree char *problem = sg_buckets_describe(pipeline->buckets);

    if (!problem && pipeline->guards)
        problem = sg_guards_describe(pipeline->guards);
    sg_send_status_set_lost_buckets(pipeline->sender.status, problem);
}

/* After a fault of the whole connection or table. */
static void start_afresh(SgPipeline *pipeline)
{
    sg_buckets_reset(pipeline->buckets);
    if (pipeline->guards)
        sg_guards_reset(pipeline->guards);
}

static void settle(SgPipeline *pipeline, SgBatch *batch, GString *reason)
{
    const SgSender *sender = &pipeline->sender;
    gboolean postponed = FALSE;

    for (guint i = 0; i < batch->n_rows; i++)
        postponed |= batch->verdicts[i] == SG_VERDICT_LATER;
    show_lost_buckets(pipeline);
    if (postponed) {
        pipeline->postponed_ms = sg_clock_boot_ms();
        sg_send_status_postponed(sender->status);
    }
    if (sender->catalog)
        sg_catalog_writer_note_stored(sender->catalog, batch);
    batch->reason = reason->str;
    sg_buffer_settle(sender->buffer, batch);
    g_string_truncate(reason, 0);
}

static void settle_oldest(SgPipeline *pipeline)
{
    Pending oldest = pipeline->all[0];

    settle(pipeline, oldest.batch, oldest.reason);
    pipeline->all[0] = pipeline->all[1];
    pipeline->all[1] = (Pending){ .reason = oldest.reason };
    pipeline->count--;
}

static void settle_all(SgPipeline *pipeline)
{
    while (pipeline->all[0].batch)
        settle_oldest(pipeline);
}

static gboolean search_oldest(SgPipeline *pipeline)
{
    const SgSender *sender = &pipeline->sender;

    if (sg_bad_rows_find(sender->client, sender->target, pipeline->buckets, pipeline->all[0].batch,
                         pipeline->all[0].reason))
        return TRUE;
    pipeline->batch_rows = MAX(pipeline->batch_rows, COMPANY_ROWS);
    return FALSE;
}

/* Whether the rows, or some buckets, were at fault, and have been dealt with. */
static gboolean find_culprit(SgPipeline *pipeline, GError **cause)
{
    const SgSender *sender = &pipeline->sender;
    const SgBatch *batch = pipeline->all[0].batch;
    gboolean broken = (*cause)->code == SG_HBASE_ERROR_CONNECTION;
    gint64 timeout_ms = sg_liveness_hurry(sender->liveness, sender->client,
                                          broken ? DIAGNOSE_BROKEN_MS : QUESTION_MS);
    gboolean explained = sg_client_diagnose(sender->client, sg_target_name(sender->target), cause);

    sg_client_set_timeout(sender->client, timeout_ms);
    /* The batch may have been too much for the link. */
    if (broken)
        pipeline->batch_rows = MAX(batch->n_rows / 2, 1);
    if ((*cause)->code == SG_HBASE_ERROR_UNAVAILABLE)
        return sg_buckets_find_lost(pipeline->buckets, batch);
    return (*cause)->code == SG_HBASE_ERROR_REFUSED && !explained && search_oldest(pipeline);
}

/* Settles every batch. TRUE if sending can go on. A NULL *@cause is a put that waits for buckets
 * which are now known to be lost. */
static gboolean recover(SgPipeline *pipeline, GError **cause)
{
    const SgSender *sender = &pipeline->sender;
    gboolean was_idle = g_error_matches(*cause, SG_HBASE_ERROR, SG_HBASE_ERROR_CONNECTION) &&
                        sg_client_last_failure(sender->client).idle && !pipeline->reopened;

    pipeline->reopened |= was_idle;
    sg_client_disconnect(sender->client);
    pipeline->gave_up |= !was_idle;
    gboolean recovered = !*cause || was_idle || find_culprit(pipeline, cause);

    if (recovered && !was_idle) {
        pipeline->recovered_ms = sg_clock_boot_ms();
        sg_send_status_recovered(sender->status);
        sg_target_delay_check(sender->target);
    }
    settle_all(pipeline);
    if (recovered)
        g_clear_error(cause);
    else
        start_afresh(pipeline);
    return recovered;
}

gboolean sg_pipeline_receive(SgPipeline *pipeline, GError **error)
{
    const SgSender *sender = &pipeline->sender;
    Pending *oldest = &pipeline->all[0];
    const SgSilentPut put = { sender->worker,
                              sender->client,
                              sender->liveness,
                              pipeline->buckets,
                              sg_target_name(sender->target),
                              oldest->batch,
                              pipeline->round_trip_ms };

    for (guint i = 0; i < oldest->requests; i++)
        if (!sg_silent_put_await(&put, error) || !sg_call_receive(sender->client, error))
            return recover(pipeline, error);
    gint64 round_trip_us = g_get_monotonic_time() - oldest->sent_us;

    if (oldest->read_back &&
        !sg_target_read_back(sender->target, oldest->batch, oldest->reason, error))
        return recover(pipeline, error);
    sg_target_confirm(sender->target, oldest->batch, oldest->reason);
    if (oldest->requests > 0) {
        sg_send_status_acknowledged(sender->status, sg_client_server(sender->client),
                                    oldest->requests, round_trip_us);
        pipeline->reopened = FALSE;
        /* A check may need the server that is lost, and would hold up the healthy buckets. */
        if (sg_buckets_any_lost(pipeline->buckets) &&
            sg_clock_boot_ms() - pipeline->recovered_ms < RECOVERY_MS)
            sg_target_delay_check(sender->target);
        pipeline->round_trip_ms = round_trip_us / 1000;
        if (pipeline->round_trip_ms < pipeline->config->timeout_ms / 4)
            pipeline->batch_rows = MIN(2 * pipeline->batch_rows, pipeline->config->batch_rows);
    }
    sg_send_status_recovered(sender->status);
    settle_oldest(pipeline);
    return TRUE;
}

/* Any other call needs the connection for itself. */
static gboolean receive_all(SgPipeline *pipeline, GError **error)
{
    while (pipeline->all[0].batch)
        if (!sg_pipeline_receive(pipeline, error))
            return FALSE;
    return TRUE;
}

static gboolean check_table(SgPipeline *pipeline, const SgBatch *batch, GError **error)
{
    const SgSender *sender = &pipeline->sender;
    gboolean busy = pipeline->count > 0 || sg_buckets_any_lost(pipeline->buckets);
    gint64 purges = sg_target_count_purges(sender->target);
    gboolean usable = TRUE;

    if (sg_target_wants_check(sender->target, batch, busy)) {
        if (!receive_all(pipeline, error))
            return FALSE;
        gint64 timeout_ms = sg_liveness_hurry(sender->liveness, sender->client, QUESTION_MS);

        usable = sg_target_check(sender->target, error);
        sg_client_set_timeout(sender->client, timeout_ms);
    } else if (!busy && sender->catalog && sg_catalog_writer_may_repeat(sender->catalog, batch)) {
        sg_target_read_purges(sender->target);
    }
    if (sender->catalog && sg_target_count_purges(sender->target) != purges)
        sg_catalog_writer_review(sender->catalog);
    return usable;
}

/* Gives a verdict to each row that must not be sent. FALSE, with or without an error, if no row can
 * be sent now. */
static gboolean screen(SgPipeline *pipeline, SgBatch *batch, GString *reason, GError **error)
{
    if (!check_table(pipeline, batch, error))
        return FALSE;
    if (pipeline->guards) {
        if (!sg_guards_screen(pipeline->guards, batch))
            return FALSE;
        if (sg_guards_must_ask(pipeline->guards, batch) &&
            !(receive_all(pipeline, error) &&
              sg_guards_ask(pipeline->guards, batch, reason, error)))
            return FALSE;
        sg_catalog_writer_announce(pipeline->sender.catalog, batch);
    } else {
        sg_claims_screen_states(pipeline->sender.claims, batch);
    }
    sg_buckets_screen(pipeline->buckets, batch);
    return TRUE;
}

static void close_marks(SgPipeline *pipeline, gboolean all)
{
    const SgSender *sender = &pipeline->sender;

    /* A row that waits for a lost bucket may be in a put that has not ended. */
    if (!pipeline->guards || sg_buckets_any_lost(pipeline->buckets))
        return;
    gint64 timeout_ms = sg_liveness_hurry(sender->liveness, sender->client, QUESTION_MS);

    sg_guards_close_marks(pipeline->guards, all && !pipeline->gave_up);
    sg_client_set_timeout(sender->client, timeout_ms);
}

gboolean sg_pipeline_send(SgPipeline *pipeline, SgBatch *batch, GError **error)
{
    const SgSender *sender = &pipeline->sender;
    g_autoptr(GString) reason = g_string_new(NULL);

    if (pipeline->count == 0)
        close_marks(pipeline, FALSE);
    if (!screen(pipeline, batch, reason, error)) {
        gboolean goes_on = !*error && receive_all(pipeline, error);

        settle(pipeline, batch, reason);
        if (goes_on)
            sg_send_status_postponed(sender->status);
        else
            start_afresh(pipeline);
        return goes_on;
    }
    Pending *pending = &pipeline->all[pipeline->count++];
    SgPuts puts =
        sg_target_puts(sender->target, batch, g_string_assign(pending->reason, reason->str));

    pending->batch = batch;
    pending->sent_us = g_get_monotonic_time();
    if (!sg_puts_send(sender->client, &puts, &pending->requests, error))
        return recover(pipeline, error);
    pending->read_back = sg_target_wants_read_back(sender->target, batch);
    return !pending->read_back || receive_all(pipeline, error);
}

void sg_pipeline_idle(SgPipeline *pipeline, gboolean stopping)
{
    if (sg_clock_boot_ms() - pipeline->postponed_ms > NONE_LEFT_MS + pipeline->config->timeout_ms) {
        sg_buckets_reset(pipeline->buckets);
        show_lost_buckets(pipeline);
    }
    close_marks(pipeline, stopping);
}

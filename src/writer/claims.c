#include "writer/claims.h"

#include <stdint.h>
#include <sys/stat.h>

#include "core/backoff.h"
#include "hbase/admin.h"
#include "hbase/call.h"
#include "writer/claims_private.h"

#define RELEASE_WAIT_MS SG_SECOND_MS
/* Rows that wait are offered again each second, so the problem is over once they stop coming. */
#define PROBLEM_LASTS_MS (3 * SG_SECOND_MS)

static gboolean may_pass(const GError *error)
{
    return error->code == SG_HBASE_ERROR_CONNECTION || error->code == SG_HBASE_ERROR_CANCELLED ||
           error->code == SG_HBASE_ERROR_UNAVAILABLE || sg_refusal_mentions(error, "Throttling");
}

typedef enum { TRY_AGAIN, MAY_PASS, UNUSABLE } Outlook;

static Outlook create_table(SgClaims *claims, GError **error)
{
    g_clear_error(error);
    if (!claims->config->create_tables)
        g_set_error(error, SG_HBASE_ERROR, SG_HBASE_ERROR_TABLE,
                    "table \"" SG_CLAIMS_TABLE "\" does not exist, and create_tables is off; run "
                    "\"saltgate table create\"");
    else if (sg_claims_table_create(claims->client, error))
        return TRY_AGAIN;
    return may_pass(*error) ? MAY_PASS : UNUSABLE;
}

/* Only a clear answer makes the table unusable. One that is slow or silent may hold a claim. */
static Outlook examine_fault(SgClaims *claims, GError **error)
{
    g_autoptr(GError) cause = NULL;
    gboolean exists = TRUE, disabled = FALSE;
    int code = (*error)->code;

    if (code == SG_HBASE_ERROR_CANCELLED || !sg_liveness_is_up(claims->liveness))
        return MAY_PASS;
    if (!may_pass(*error) && code != SG_HBASE_ERROR_REFUSED && code != SG_HBASE_ERROR_TABLE)
        return UNUSABLE;
    if (!sg_admin_exists(claims->client, SG_CLAIMS_TABLE, &exists, &cause))
        return cause->code == SG_HBASE_ERROR_NO_METHOD && !may_pass(*error) ? UNUSABLE : MAY_PASS;
    if (!exists)
        return create_table(claims, error);
    if (!sg_admin_is_disabled(claims->client, SG_CLAIMS_TABLE, &disabled, NULL) || !disabled)
        return MAY_PASS;
    sg_client_diagnose(claims->client, SG_CLAIMS_TABLE, error);
    return UNUSABLE;
}

static void end_round(SgClaims *claims, gboolean unguarded, const char *fault)
{
    SG_CLAIMS_LOCK(claims);

    /* A round that began before the link came back says nothing about the time after it. */
    if (!fault || !claims->resumed) {
        claims->unguarded = unguarded;
        g_free(claims->fault);
        claims->fault = unguarded ? NULL : g_strdup(fault);
    }
    claims->slow = FALSE;
    g_cond_broadcast(&claims->set.progress);
}

/* TRUE if another try is worth making at once. */
static gboolean handle_fault(SgClaims *claims, GError **error)
{
    Outlook outlook = examine_fault(claims, error);

    if (outlook == TRY_AGAIN)
        return TRUE;
    sg_client_next_server(claims->client);
    claims->refusing_servers = outlook == UNUSABLE ? claims->refusing_servers + 1 : 0;
    if (outlook == UNUSABLE && claims->refusing_servers < claims->config->servers->len)
        return TRUE;
    end_round(claims, outlook == UNUSABLE, (*error)->message);
    if (outlook != UNUSABLE)
        return FALSE;
    sg_buffer_report_no_hbase_clock(claims->buffer);
    if (!claims->logged)
        sg_log(SG_LOG_WARNING, NULL,
               "device ids cannot be claimed, so another gateway with the same id would go "
               "unnoticed: %s",
               (*error)->message);
    claims->logged = TRUE;
    return FALSE;
}

static gboolean run_round(SgClaims *claims, gboolean renew)
{
    for (guint tries = 0; tries <= claims->config->servers->len; tries++) {
        g_autoptr(GError) error = NULL;
        gboolean done = sg_claim_set_run_round(&claims->set, claims->client, renew,
                                               claims->liveness->n_devices, &error);

        sg_liveness_adapt_timeout(claims->client, error);
        if (done) {
            end_round(claims, FALSE, NULL);
            if (claims->logged)
                sg_log(SG_LOG_INFO, NULL, "device ids are claimed again");
            claims->logged = FALSE;
            claims->refusing_servers = 0;
            return TRUE;
        }
        if (!handle_fault(claims, &error))
            break;
    }
    return FALSE;
}

/* TRUE if the buffer wants another sample soon. */
static gboolean report_clock(SgClaims *claims)
{
    const SgClaimReply *reply = &claims->set.last_reply;

    if (reply->hbase_ms)
        return sg_buffer_report_hbase_clock(claims->buffer, reply->hbase_ms, reply->asked_ms,
                                            reply->answered_ms);
    sg_buffer_report_no_hbase_clock(claims->buffer);
    return FALSE;
}

/* TRUE if the link has come back since the last call. */
static gboolean begin_round(SgClaims *claims)
{
    SG_CLAIMS_LOCK(claims);
    gboolean resumed = claims->resumed;

    claims->resumed = FALSE;
    sg_worker_forget_interrupt(claims->worker);
    return resumed;
}

static void run(void *data)
{
    SgClaims *claims = data;
    gint64 period_ms = sg_liveness_period_ms(claims->config);
    SgBackoff backoff = { SG_SECOND_MS / 2, period_ms }, sampling = backoff;
    gint64 renew_ms = 0;

    while (!sg_worker_is_stopping(claims->worker)) {
        gint64 now_ms = sg_clock_boot_ms();
        gboolean renew = begin_round(claims) || now_ms >= renew_ms;

        if (!sg_liveness_is_up(claims->liveness)) {
            renew_ms = now_ms + period_ms;
        } else if (!run_round(claims, renew)) {
            renew_ms = sg_clock_boot_ms() + sg_backoff_next_ms(&backoff);
        } else if (renew) {
            sg_backoff_reset(&backoff);
            renew_ms = now_ms + (report_clock(claims) ? sg_backoff_next_ms(&sampling) : period_ms);
        }
        gint64 next_ms = renew_ms;

        if (claims->set.repeat) {
            /* Two gateways that keep claiming in step would keep withdrawing. */
            g_usleep((gulong)g_random_int_range(0, 200) * 1000);
            next_ms = 0;
            claims->set.repeat = FALSE;
        }
        sg_client_disconnect(claims->client);
        sg_worker_pause(claims->worker, next_ms);
    }
    sg_worker_forget_interrupt(claims->worker);
    sg_claim_set_release(&claims->set, claims->client);
}

static gboolean has_run(void *buffer, guint64 run_id)
{
    return sg_buffer_has_run(buffer, run_id);
}

/* A copy of the folder has another inode, and another machine or boot has another boot id. */
static guint64 find_place(const char *spool_dir)
{
    g_autofree char *boot_id = NULL;
    struct stat folder;

    if (!g_file_get_contents("/proc/sys/kernel/random/boot_id", &boot_id, NULL, NULL) ||
        stat(spool_dir, &folder) != 0)
        return 0;
    g_autofree char *text =
        g_strdup_printf("%s %ju %ju", boot_id, (uintmax_t)folder.st_dev, (uintmax_t)folder.st_ino);
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, text, -1);

    digest[12] = '\0';
    return g_ascii_strtoull(digest, NULL, 16);
}

SgClaims *sg_claims_start(const SgHbaseConfig *config, const SgGatewayConfig *gateway,
                          SgBuffer *buffer, SgLiveness *liveness, SgWatchdog *watchdog,
                          GError **error)
{
    SgWorker *worker = sg_worker_new("claims", config, watchdog, error);

    if (!worker)
        return NULL;
    SgClaims *claims = g_new(SgClaims, 1);
    SgRun this_run = { sg_buffer_run_id(buffer), find_place(gateway->spool_dir), gateway->name };

    *claims = (SgClaims){ config,
                          buffer,
                          liveness,
                          worker,
                          sg_worker_new_client(worker),
                          .problem = g_string_new(NULL),
                          .refusal = g_string_new(NULL) };
    sg_claim_set_init(&claims->set, (SgClaimant){ this_run, has_run, buffer });
    if (!sg_worker_start(worker, run, claims, error))
        g_clear_pointer(&claims, sg_claims_stop);
    return claims;
}

void sg_claims_stop(SgClaims *claims)
{
    if (!claims)
        return;
    sg_worker_interrupt(claims->worker);
    sg_worker_ask_to_stop(claims->worker);
    sg_worker_join(claims->worker,
                   sg_clock_boot_ms() + sg_liveness_quick_ms(claims->liveness, RELEASE_WAIT_MS));
    sg_client_free(claims->client);
    sg_worker_free(claims->worker);
    sg_claim_set_clear(&claims->set);
    g_free(claims->fault);
    g_string_free(claims->problem, TRUE);
    g_string_free(claims->refusal, TRUE);
    g_free(claims);
}

void sg_claims_review(SgClaims *claims)
{
    SG_CLAIMS_LOCK(claims);
    GHashTableIter iter;
    SgClaimEntry *entry;

    g_hash_table_iter_init(&iter, claims->set.by_id);
    while (g_hash_table_iter_next(&iter, NULL, (gpointer *)&entry))
        entry->claim.quiet_ms = 0;
}

void sg_claims_status(SgClaims *claims, SgWriterStatus *status)
{
    SG_CLAIMS_LOCK(claims);
    const SgClaimReply *reply = &claims->set.last_reply;
    gint64 now_ms = sg_clock_boot_ms();
    gboolean rows_wait = claims->problem->len && now_ms - claims->problem_ms < PROBLEM_LASTS_MS;

    status->loses_clash = claims->refusal->len && now_ms - claims->refusal_ms < SG_CLAIM_LEASE_MS;
    if (status->loses_clash || claims->set.clash)
        g_strlcpy(status->clash, status->loses_clash ? claims->refusal->str : claims->set.clash,
                  sizeof status->clash);
    if (!*status->problem && claims->fault && (rows_wait || !reply->hbase_ms))
        g_snprintf(status->problem, sizeof status->problem,
                   "readings wait until their device ids are claimed in \"" SG_CLAIMS_TABLE
                   "\": %s",
                   claims->fault);
    else if (!*status->problem && rows_wait)
        g_strlcpy(status->problem, claims->problem->str, sizeof status->problem);
    if (!*status->state_problem && claims->states_wait_ms &&
        now_ms - claims->states_wait_ms < SG_CLAIM_LEASE_MS)
        g_strlcpy(status->state_problem,
                  "state rows wait for an answer from table \"" SG_CLAIMS_TABLE
                  "\"; if this lasts, see the HBase master's log",
                  sizeof status->state_problem);
    /* A slow reply does not say when HBase read its clock. */
    status->clock_known =
        reply->hbase_ms != 0 && reply->answered_ms - reply->asked_ms < 2 * SG_SECOND_MS;
    status->clock_offset_ms = g_get_real_time() / 1000 - reply->hbase_ms -
                              (now_ms - (reply->asked_ms + reply->answered_ms) / 2);
}

void sg_claims_resume(SgClaims *claims)
{
    SG_CLAIMS_LOCK(claims);

    claims->resumed = TRUE;
    claims->unguarded = claims->slow = FALSE;
    claims->steady_since_ms = sg_clock_boot_ms();
    g_clear_pointer(&claims->fault, g_free);
    /* A call that began during the outage would hang until its timeout. */
    sg_worker_interrupt(claims->worker);
}

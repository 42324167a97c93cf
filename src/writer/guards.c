#include "writer/guards.h"

#include "core/clock.h"
#include "writer/crowding.h"
#include "writer/key_lookup.h"
#include "writer/mark_opener.h"

/* Rows that wait are offered again each second, so the problem is over once they stop coming. */
#define PROBLEM_LASTS_MS (3 * SG_SECOND_MS)

/* Times are on the boot clock. */
struct SgGuards {
    SgClient *client;
    SgTarget *target;
    const SgLiveness *liveness;
    SgClaims *claims;

    SgMarks *marks; /* made for the first batch, when the table has been checked */
    SgMarkOpener *opener;
    gboolean must_open; /* the opener has failed, for a cause that concerns every row */
    gint64 ahead_ms;    /* when to look ahead again */
    gint64 close_ms;    /* closing is not tried again before this */

    GArray *doubtful; /* guint: rows of the batch whose keys must be looked up */
    SgKeyLookup *lookup;

    gboolean waits_for_marks; /* else for a lookup */
    gint64 postponed_ms;      /* when a row last was, or 0 */
};

SgGuards *sg_guards_new(SgWorker *worker, SgClient *client, SgTarget *target,
                        const SgLiveness *liveness, SgClaims *claims)
{
    SgGuards *guards = g_new(SgGuards, 1);

    *guards = (SgGuards){ client,
                          target,
                          liveness,
                          claims,
                          .opener = sg_mark_opener_new(worker, client, liveness),
                          .doubtful = g_array_new(FALSE, FALSE, sizeof(guint)),
                          .lookup = sg_key_lookup_new(worker, client, target, liveness) };
    return guards;
}

void sg_guards_free(SgGuards *guards)
{
    if (!guards)
        return;
    sg_mark_opener_free(guards->opener);
    g_clear_pointer(&guards->marks, sg_marks_free);
    g_array_unref(guards->doubtful);
    sg_key_lookup_free(guards->lookup);
    g_free(guards);
}

static void note_postponed(SgGuards *guards, gboolean for_marks)
{
    guards->waits_for_marks = for_marks;
    guards->postponed_ms = sg_clock_boot_ms();
}

/* FALSE if that row is to be sent, and its mark is not stored yet. */
static gboolean touch(SgGuards *guards, const SgBatch *batch, guint index)
{
    const SgReading *row = &batch->rows[index];

    return batch->verdicts[index] != SG_VERDICT_RETRY || row->time_ms < SG_KEY_MIN_MS ||
           row->time_ms > SG_KEY_MAX_MS ||
           sg_marks_touch(guards->marks, row->schema->device, row->time_ms);
}

static void screen_marks(SgGuards *guards, SgBatch *batch)
{
    gint64 now_ms = sg_clock_boot_ms();
    gboolean needed = FALSE;

    if (!guards->marks)
        guards->marks = sg_marks_new(sg_target_table(guards->target));
    for (guint i = 0; i < batch->n_rows; i++)
        needed |= !touch(guards, batch, i);
    if (sg_is_crowded(sg_marks_count_devices(guards->marks), guards->liveness->n_devices))
        sg_marks_forget(guards->marks, now_ms - SG_CROWD_IDLE_MS);
    if (now_ms >= guards->ahead_ms) {
        guards->ahead_ms = now_ms + SG_MINUTE_MS;
        sg_marks_look_ahead(guards->marks, sg_clock_wall_ms());
    }
    guards->must_open = !sg_mark_opener_advance(guards->opener, guards->marks, needed);
    for (guint i = 0; needed && !guards->must_open && i < batch->n_rows; i++) {
        if (!touch(guards, batch, i)) {
            batch->verdicts[i] = SG_VERDICT_LATER;
            note_postponed(guards, TRUE);
        }
    }
}

gboolean sg_guards_screen(SgGuards *guards, SgBatch *batch)
{
    if (!sg_claims_screen(guards->claims, batch, g_array_set_size(guards->doubtful, 0)))
        return FALSE;
    screen_marks(guards, batch);
    return TRUE;
}

static gboolean needs_lookup(const SgGuards *guards, const SgBatch *batch)
{
    return guards->doubtful->len > 0 || batch->key_doubts;
}

gboolean sg_guards_must_ask(const SgGuards *guards, const SgBatch *batch)
{
    return needs_lookup(guards, batch) || guards->must_open;
}

gboolean sg_guards_ask(SgGuards *guards, SgBatch *batch, GString *reason, GError **error)
{
    gboolean postponed = FALSE;

    if (needs_lookup(guards, batch) &&
        !sg_key_lookup_check(guards->lookup, batch, guards->doubtful, reason, &postponed, error))
        return FALSE;
    if (postponed)
        note_postponed(guards, FALSE);
    return !guards->must_open || sg_marks_open(guards->marks, guards->client, error);
}

char *sg_guards_describe(const SgGuards *guards)
{
    if (!guards->postponed_ms || sg_clock_boot_ms() - guards->postponed_ms > PROBLEM_LASTS_MS)
        return NULL;
    return g_strdup_printf(guards->waits_for_marks
                               ? "readings that need a new mark wait for an answer from table "
                                 "\"%s_marks\"; if this lasts, see the HBase master's log"
                               : "readings that may replace stored values wait until table \"%s\" "
                                 "can be read; if this lasts, see the HBase master's log",
                           sg_target_name(guards->target));
}

void sg_guards_reset(SgGuards *guards)
{
    sg_mark_opener_reset(guards->opener);
    sg_key_lookup_reset(guards->lookup);
    guards->postponed_ms = 0;
}

void sg_guards_close_marks(SgGuards *guards, gboolean all)
{
    if (!guards->marks)
        return;
    if (all)
        sg_marks_close_all(guards->marks, guards->client, NULL);
    else if (sg_marks_may_close(guards->marks, sg_client_config(guards->client)) &&
             sg_clock_boot_ms() >= guards->close_ms &&
             !sg_marks_close_finished(guards->marks, guards->client, NULL))
        guards->close_ms = sg_clock_boot_ms() + 3 * SG_MINUTE_MS;
}

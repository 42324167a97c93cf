/* guards.h: what must be true before a reading is sent: its time is claimed, no other row
 * is under its key, and its hour is marked as changing. A row for which a lost region keeps that
 * unknown is postponed, and the others go on. One thread. */
#pragma once

#include "writer/claims.h"
#include "writer/target.h"
#include "writer/worker.h"

typedef struct SgGuards SgGuards;

/* Borrows its arguments. */
SgGuards *sg_guards_new(SgWorker *worker, SgClient *client, SgTarget *target,
                        const SgLiveness *liveness, SgClaims *claims);
void sg_guards_free(SgGuards *guards);

/* The first step, which does not use the client. The result is that of sg_claims_screen(). */
gboolean sg_guards_screen(SgGuards *guards, SgBatch *batch);

/* Whether that batch needs the second step, which is seldom. */
gboolean sg_guards_must_ask(const SgGuards *guards, const SgBatch *batch);

/* The second step, for which the client must have no request under way. */
gboolean sg_guards_ask(SgGuards *guards, SgBatch *batch, GString *reason, GError **error);

/* Why rows have just been postponed; NULL if none have. */
char *sg_guards_describe(const SgGuards *guards);

/* After a fault of the whole connection or table. */
void sg_guards_reset(SgGuards *guards);

/* Closes the marks of hours that are over, or @all marks. A failure only delays summaries. */
void sg_guards_close_marks(SgGuards *guards, gboolean all);

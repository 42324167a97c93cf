/* claims_private.h: what the claims thread (claims.c) shares with the screening of rows
 * (claims_screen.c). */
#pragma once

#include "writer/claim_round.h"
#include "writer/claims.h"
#include "writer/worker.h"

struct SgClaims {
    const SgHbaseConfig *config;
    SgBuffer *buffer;
    SgLiveness *liveness;
    SgWorker *worker;
    SgClient *client;
    guint refusing_servers; /* in a row, that have said that the table cannot be used */
    gboolean logged;        /* that rows go unguarded */

    /* The lock of the set guards the rest too. Times are on the boot clock. */
    SgClaimSet set;
    gboolean unguarded;
    gboolean resumed; /* since the last round began */
    gboolean slow;    /* the present round has already been waited for in vain */
    char *fault;      /* of the last round, or NULL */
    gint64 screened_ms, steady_since_ms;
    gint64 decided_ms; /* when a row last got an answer */
    GString *problem;  /* why rows wait */
    gint64 problem_ms;
    gint64 states_wait_ms; /* when state rows last got no answer, or 0 if they have since */
    GString *refusal;      /* why rows were set aside, if that gateway is alive */
    gint64 refusal_ms;
};

#define SG_CLAIMS_LOCK(claims)                                                                     \
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&(claims)->set.lock)

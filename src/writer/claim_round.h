/* claim_round.h: the claims of all devices, and one round of bringing them up to date in HBase. It
 * is shared by the claims thread and the threads that send rows. */
#pragma once

#include "writer/device_claim.h"

/* Shorter than the lease, so that a row has arrived before another gateway may take over. */
#define SG_CLAIM_TRUSTED_MS (SG_CLAIM_LEASE_MS - 10 * SG_SECOND_MS)

/* Times are on the boot clock, unless they are those of rows. */
typedef struct {
    SgDeviceClaim claim;
    gint64 checked_ms; /* when HBase last confirmed it; 0: never */
    gint64 used_ms;    /* when a row last asked for it */
    gint64 read_ms;    /* when the other runs' records were last read; 0: never */
    gboolean must_read;
    gboolean window_waits, window_judged; /* a state row needs a read; one has got its answer */
    gint64
        refused_row_ms; /* the earliest row that a rival has held up since the last round, or 0 */
    char id[];
} SgClaimEntry;

typedef struct {
    SgClaimant self;
    guint64 notices_seen; /* changes whenever a notice is added or renewed */

    GMutex lock;       /* guards all below, and every entry */
    GCond progress;    /* some claims have been decided */
    GHashTable *by_id; /* SgClaimEntry; only a round removes one */
    SgClaimReply last_reply;
    char *clash;     /* what another gateway that wants our device has told us, or NULL */
    gboolean repeat; /* another gateway claimed at the same moment, so a further round is needed */
} SgClaimSet;

/* Borrows the name in @self. */
void sg_claim_set_init(SgClaimSet *set, SgClaimant self);
void sg_claim_set_clear(SgClaimSet *set);

/* With the lock held. Adds the entry if it is missing. */
SgClaimEntry *sg_claim_set_entry(SgClaimSet *set, const char *id);

static inline gboolean sg_claim_entry_is_trusted(const SgClaimEntry *entry, gint64 now_ms)
{
    return entry->checked_ms && now_ms - entry->checked_ms < SG_CLAIM_TRUSTED_MS;
}

/* Claims what is wanted, and looks again at the rivals that hold up rows. With @renew it renews all
 * claims too, and reads HBase's clock even if there are none. The gateway has @n_devices now. */
gboolean sg_claim_set_run_round(SgClaimSet *set, SgClient *client, gboolean renew, guint n_devices,
                                GError **error);

/* Gives up all reserved time. */
void sg_claim_set_release(SgClaimSet *set, SgClient *client);

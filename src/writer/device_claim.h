/* device_claim.h: the rules that decide whether this run may write a device's row of some time.
 * They ask no server and read no clock. The caller locks.
 *
 * A claim grows in three steps: read the other runs' records, write a proposal, and read again.
 * The proposal is granted if it still overlaps nobody. */
#pragma once

#include "catalog/claims_table.h"

/* How far ahead of the present a claim reserves time. */
#define SG_CLAIM_AHEAD_MS (2 * SG_MINUTE_MS)

/* Who this gateway is. */
typedef struct {
    SgRun run;
    gboolean (*has_run)(void *data, guint64 run_id); /* whether our spool knows that run */
    void *data;
} SgClaimant;

typedef enum {
    SG_RIVAL_ENDED,   /* it has given up the device, or its claim has lapsed */
    SG_RIVAL_ALIVE,   /* its claim is in force */
    SG_RIVAL_UNKNOWN, /* it may be this gateway before a crash; a renewal would show otherwise */
} SgRivalState;

typedef struct {
    SgClaimRecord *record;
    SgRivalState state;
    gboolean renewed; /* while we watched */
    gboolean settled; /* its record is too old to be a proposal that it is about to withdraw */
} SgRival;

typedef struct {
    GArray *own;
    GArray *rivals; /* SgRival; NULL if there are none, as for nearly every device */
    GPtrArray
        *inherited;   /* SgClaimRecord of our ended runs, which the next grant takes in; or NULL */
    gboolean loaded;  /* the table has been read once */
    gboolean changed; /* the table does not hold what we own, so it must be written */

    gint64 wanted_first_ms, wanted_last_ms; /* rows that need the claim to grow; 0 if none */
    gint64 sent_ms;   /* the newest row that was allowed since the last proposal, or 0 */
    gint64 newest_ms; /* the newest that was ever allowed */
    gint64 quiet_ms;  /* the reserve is given up after so long without a row */
    /* A rival may have written in this time without recording it. */
    gint64 doubt_first_ms, doubt_last_ms;
    /* Up to this time, our claim was made on another boot or folder. Our spool may be a copy, and
     * that run may have gone on writing after the copy was made. */
    gint64 inherited_until_ms;
} SgDeviceClaim;

void sg_device_claim_init(SgDeviceClaim *claim);
void sg_device_claim_clear(SgDeviceClaim *claim);

/* Takes over @records, which were read at @hbase_ms. Our own ended runs are inherited. */
void sg_device_claim_update(SgDeviceClaim *claim, const SgClaimant *self, GPtrArray *records,
                            gint64 hbase_ms);

typedef enum {
    SG_CLAIM_SEND,
    SG_CLAIM_SEND_IF_FREE, /* only if the readings table has no other values under the row's key */
    SG_CLAIM_ASK,          /* the claim must grow first */
    SG_CLAIM_WAIT,         /* a rival has reserved that time, and may yet give it up */
    SG_CLAIM_REFUSE,       /* a rival has written during that time */
} SgClaimAnswer;

/* @interval_ms is the device's polling interval, or 0. Sets @rival for the last two answers. */
SgClaimAnswer sg_device_claim_judge(SgDeviceClaim *claim, gint64 time_ms, gint64 interval_ms,
                                    const SgRival **rival);

/* Whether this gateway has claimed rows between these times, which are inclusive. */
gboolean sg_device_claim_has_rows(const SgDeviceClaim *claim, gint64 first_ms, gint64 last_ms);

/* For the state row of a window in which it has not: SG_CLAIM_SEND, SG_CLAIM_WAIT or
 * SG_CLAIM_REFUSE. @reached says that the row counts other seconds than offline ones. */
SgClaimAnswer sg_device_claim_judge_window(const SgDeviceClaim *claim, gint64 first_ms,
                                           gint64 last_ms, gboolean reached, const SgRival **rival);

/* The next proposal is to hold @time_ms. */
void sg_device_claim_want(SgDeviceClaim *claim, gint64 time_ms);

/* Gives up the reserve at once. */
void sg_device_claim_release(SgDeviceClaim *claim);

/* What to write at the key time @now_ms, or NULL if the table is right as it is. It holds what is
 * wanted and free, and a reserve while the device gives rows. */
GArray *sg_device_claim_propose(SgDeviceClaim *claim, gint64 now_ms);

/* FALSE if a rival has claimed part of @proposal meanwhile. The next proposal withdraws it. */
gboolean sg_device_claim_grant(SgDeviceClaim *claim, const GArray *proposal);

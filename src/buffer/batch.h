/* batch.h: rows on their way to HBase, and what became of each. */
#pragma once

#include "core/reading.h"

typedef enum {
    SG_VERDICT_RETRY, /* stays queued, and is handed out again */
    SG_VERDICT_STORED,
    SG_VERDICT_EXPIRED,   /* past the table's TTL: counted as rejected */
    SG_VERDICT_SET_ASIDE, /* kept on disk, and counted as rejected */
    SG_VERDICT_CLASH,     /* likewise, because its device id was another gateway's at that time */
    /* Stays queued, but steps out of the way of other rows. Such readings come back in batches of
     * their own: one a second, and at full speed while they are being stored. */
    SG_VERDICT_LATER,
} SgVerdict;

/* After a step back of the clock, a message without a time may get the key of an earlier row. */
typedef enum {
    SG_KEY_SAFE,
    SG_KEY_MAY_BE_TAKEN,        /* it then takes a free key of the same second */
    SG_KEY_MAY_BE_TAKEN_OR_OWN, /* likewise, but it may have been sent before */
} SgKeyDoubt;

typedef struct {
    guint n_rows;
    SgReading *rows;              /* with their final times */
    SgVerdict *verdicts;          /* one a row, each SG_VERDICT_RETRY at first */
    const char *reason;           /* cause and cure for the rejected rows; borrowed until settled */
    char *clash;                  /* likewise for SG_VERDICT_CLASH; settling frees it */
    const SgKeyDoubt *key_doubts; /* one a row; NULL if all are safe, as they usually are */
} SgBatch;

typedef struct {
    guint rows;
    gsize cells_bytes; /* exceeded only by a batch of one row */
    gint64 age_ms;     /* no reading waits longer than this for others to join it */
    gboolean states;   /* state rows only; FALSE: readings only */
} SgBatchLimits;

/* encoder.h: turns records into a run of frames that describes itself. One thread at a time. */
#pragma once

#include "buffer/frame.h"

typedef struct {
    GString *out; /* frames; the caller takes them and empties it */
    guint32 salt;
    guint32 rows;
    gint64 definition_bytes; /* of one copy of each */
    gint64 owed_bytes;       /* of the distant copies that are still to come */

    GHashTable *ids;     /* by schema */
    GArray *definitions; /* by id */
    guint n_near, n_far; /* so many have their copy of that kind */
    char *reason;
} SgEncoder;

void sg_encoder_init(SgEncoder *encoder);
void sg_encoder_clear(SgEncoder *encoder);

/* Starts a new run, with a new salt. */
void sg_encoder_restart(SgEncoder *encoder);

/* @out will be written at @offset. @reason, if not NULL, says why the row was set aside. */
void sg_encoder_add(SgEncoder *encoder, const SgSpoolRecord *record, const char *reason,
                    gint64 offset);

/* Repeats each definition that now lies a disk block behind. One that does not gets a copy in
 * the meantime, once. @offset G_MAXINT32 pays all that is owed. */
void sg_encoder_repeat_definitions(SgEncoder *encoder, gint64 offset);

/* reply.h: what came of one request. */
#pragma once

#include "modbus/plan.h"

#define SG_REPLY_DATA_BYTES 250

typedef enum {
    SG_REPLY_DATA,
    SG_REPLY_EXCEPTION,
    SG_REPLY_SILENCE,
    SG_REPLY_CLOSED,     /* the peer ended the connection, or the port went away */
    SG_REPLY_WRONG_UNIT, /* another unit answered */
    SG_REPLY_ECHO,
    SG_REPLY_CUT,
    SG_REPLY_GARBLED,
    SG_REPLY_NO_LINK, /* nothing was sent: see sg_wire_problem() */
} SgOutcome;

typedef struct {
    SgOutcome outcome;
    guint8 code;    /* the exception, or the unit that answered */
    gint64 sent_ms; /* boot time */
    gint64 round_trip_us;
    guint8 data[SG_REPLY_DATA_BYTES];
} SgReply;

/* Judges @frame, which runs from the unit id to the end of the data, as the answer to @request. */
void sg_reply_parse(SgReply *reply, guint unit, const SgRequest *request, const guint8 *frame,
                    gsize bytes);

static inline gboolean sg_reply_is_sound(const SgReply *reply)
{
    return reply->outcome == SG_REPLY_DATA || reply->outcome == SG_REPLY_EXCEPTION;
}

/* Whether the unit itself answered, as opposed to nobody, or a gateway on its behalf. */
gboolean sg_reply_is_answer(const SgReply *reply);

/* Whether the unit says that it does not have what was asked for. */
gboolean sg_reply_is_refusal(const SgReply *reply);

/* Cause and cure of any outcome but SG_REPLY_DATA and SG_REPLY_NO_LINK. */
char *sg_reply_explain(const SgReply *reply, const SgDeviceConfig *device);

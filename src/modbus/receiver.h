/* receiver.h: picks the reply to a request out of all that arrives on a connection: stray bytes,
 * echoes, copies, and replies to others. One thread or fiber. */
#pragma once

#include "modbus/connection.h"
#include "modbus/frame.h"
#include "modbus/reply.h"

/* Set the first three, and the rest to zeros. */
typedef struct {
    SgConnection *connection;
    /* Is told of each reply that is not the one awaited. */
    void (*on_other_reply)(void *data, const SgReplyFrame *frame);
    void *data;

    guint16 last_answered; /* MBAP: the transaction */
    guint32 stray_sum;     /* MBAP: a checksum of the latest bytes that were no frame */
    /* RTU and ASCII: checksums of the latest request and reply, and of pairs of the two in which
     * the reply proved to be no copy of the one before. */
    guint32 last_request, last_reply;
    gint64 last_took_ms;
    guint32 *genuine; /* NULL until a reply repeats */
} SgReceiver;

void sg_receiver_clear(SgReceiver *receiver);

/* Waits for the reply to @sent, whose first byte must come by boot time @deadline_ms. Sets all of
 * @reply but its times. If no reply comes, it tells of the most telling thing that did. */
void sg_receiver_await(SgReceiver *receiver, const SgRequestFrame *sent, gint64 deadline_ms,
                       SgReply *reply);

/* Discards what has arrived, and what arrives until boot time @until_ms, which may be 0. A serial
 * line is then left to fall quiet. FALSE if the connection has ended. */
gboolean sg_receiver_discard(SgReceiver *receiver, gint64 until_ms);

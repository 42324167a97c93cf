/* Modbus TCP. libmodbus hides the unit id of a reply from its read calls, gives its raw calls no
 * transaction id, and spends seven system calls on a read; this framing checks both, in two. */
#include <errno.h>
#include <poll.h>
#include <sys/socket.h>

#include "core/clock.h"
#include "core/fiber.h"
#include "core/net.h"
#include "modbus/channel.h"

/* The transaction, the protocol (zero) and the length of the rest, two bytes each. */
#define PREFIX_BYTES 6

typedef struct {
    gsize bytes;
    guint8 data[2 * MODBUS_TCP_MAX_ADU_LENGTH];
} Inbox;

void sg_mbap_start(SgChannel *channel)
{
    sg_fiber_watch(channel->fd, POLLIN);
}

/* Returns SG_REPLY_DATA if more has arrived. */
static SgOutcome receive(SgChannel *channel, Inbox *inbox, gint64 deadline_ms, gboolean ready)
{
    sg_channel_promise(channel, deadline_ms);
    for (;; ready = FALSE) {
        if (!ready && !sg_net_wait(channel->fd, POLLIN, deadline_ms, -1, NULL))
            return SG_REPLY_SILENCE;
        const gssize got =
            recv(channel->fd, inbox->data + inbox->bytes, sizeof inbox->data - inbox->bytes, 0);

        if (got > 0) {
            inbox->bytes += got;
            return SG_REPLY_DATA;
        }
        if (got == 0 || errno != EAGAIN)
            return SG_REPLY_CLOSED;
    }
}

/* The length of the first frame: more than has arrived if it is not whole, 0 if it is no frame. */
static gsize frame_bytes(const Inbox *inbox)
{
    if (inbox->bytes < PREFIX_BYTES)
        return PREFIX_BYTES;
    const gsize bytes = PREFIX_BYTES + MODBUS_GET_INT16_FROM_INT8(inbox->data, 4);

    return inbox->data[2] || inbox->data[3] || bytes > MODBUS_TCP_MAX_ADU_LENGTH ? 0 : bytes;
}

/* Only a copy may follow the answer. Anything else means that it was cut, and filled up from the
 * next frame. */
static void take_answer(SgChannel *channel, const SgQuestion *question, const Inbox *inbox,
                        gsize bytes, SgReply *reply)
{
    if (memcmp(inbox->data, inbox->data + bytes, inbox->bytes - bytes) != 0)
        reply->outcome = SG_REPLY_GARBLED;
    else
        sg_reply_parse(reply, question->bytes[0], question->request, inbox->data + PREFIX_BYTES,
                       bytes - PREFIX_BYTES);
    channel->spoiled = reply->outcome == SG_REPLY_GARBLED || inbox->bytes % bytes != 0;
}

static void await_answer(SgChannel *channel, const SgQuestion *question, const guint8 *sent,
                         SgReply *reply)
{
    const gint64 deadline_ms = reply->sent_ms + question->timeout_ms;
    SgOutcome nothing = SG_REPLY_SILENCE;
    Inbox inbox;

    inbox.bytes = 0;
    sg_channel_promise(channel, deadline_ms);
    reply->outcome =
        receive(channel, &inbox, deadline_ms, sg_fiber_await_event(deadline_ms * 1000));
    while (reply->outcome == SG_REPLY_DATA) {
        const gsize bytes = frame_bytes(&inbox);

        if (bytes == 0) {
            reply->outcome = SG_REPLY_GARBLED;
            break;
        }
        if (bytes <= inbox.bytes && memcmp(inbox.data, sent, 2) == 0) {
            if (bytes != PREFIX_BYTES + SG_QUESTION_BYTES || memcmp(inbox.data, sent, bytes) != 0) {
                take_answer(channel, question, &inbox, bytes, reply);
                return;
            }
            nothing = SG_REPLY_ECHO;
        }
        const gint64 now_ms = sg_clock_boot_ms();

        if (bytes > inbox.bytes) {
            /* A frame that has begun may take a whole timeout for each piece. */
            reply->outcome =
                receive(channel, &inbox,
                        inbox.bytes ? now_ms + channel->config->timeout_ms : deadline_ms, FALSE);
        } else {
            /* An echo, or a late answer to an earlier request. A flood of them ends. */
            inbox.bytes -= bytes;
            memmove(inbox.data, inbox.data + bytes, inbox.bytes);
            if (now_ms > deadline_ms + channel->config->timeout_ms)
                reply->outcome = SG_REPLY_GARBLED;
        }
    }
    if (reply->outcome != SG_REPLY_GARBLED && inbox.bytes > 0)
        reply->outcome = SG_REPLY_CUT;
    channel->spoiled = reply->outcome != SG_REPLY_SILENCE;
    if (reply->outcome == SG_REPLY_SILENCE)
        reply->outcome = nothing;
}

void sg_mbap_exchange(SgChannel *channel, const SgQuestion *question, SgReply *reply)
{
    const guint16 id = ++channel->transaction;
    guint8 frame[PREFIX_BYTES + SG_QUESTION_BYTES] = { id >> 8,
                                                       id & 0xFF, [5] = SG_QUESTION_BYTES };

    memcpy(frame + PREFIX_BYTES, question->bytes, SG_QUESTION_BYTES);
    if (send(channel->fd, frame, sizeof frame, MSG_NOSIGNAL | MSG_DONTWAIT) == sizeof frame) {
        await_answer(channel, question, frame, reply);
    } else {
        reply->outcome = SG_REPLY_CLOSED;
        channel->spoiled = TRUE;
    }
}

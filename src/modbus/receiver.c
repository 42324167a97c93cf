#include "modbus/receiver.h"

#include <zlib.h>

#include "core/clock.h"

/* USB adapters hand over what they have every 16 ms. */
#define QUIET_MS 20
#define GENUINE_PAIRS 64

typedef struct {
    gsize n;
    guint8 bytes[2 * SG_REPLY_FRAME_MAX_BYTES];
} Inbox;

/* One wait for a reply. */
typedef struct {
    SgReceiver *receiver;
    const SgRequestFrame *sent;
    SgReply *reply;
    gint64 deadline_ms;
    gboolean begun;   /* the inbox starts with what may be the reply */
    gboolean tainted; /* one of its pieces looked like a modem's heartbeat */
    guint32 sum;      /* of the reply that was taken */
    Inbox inbox;
} Wait;

static void drop(Inbox *inbox, gsize bytes)
{
    inbox->n -= bytes;
    memmove(inbox->bytes, inbox->bytes + bytes, inbox->n);
}

static gssize fill(SgReceiver *receiver, Inbox *inbox, gint64 deadline_ms)
{
    const gssize got = sg_connection_receive(receiver->connection, inbox->bytes + inbox->n,
                                             sizeof inbox->bytes - inbox->n, deadline_ms);

    inbox->n += MAX(got, 0);
    return got;
}

/* Records what came in place of the reply. A frame says more than stray bytes do. */
static void refuse(SgReply *reply, SgOutcome outcome, const guint8 *bytes, gsize n)
{
    if (sg_reply_is_valid(reply))
        return;
    if (outcome != SG_REPLY_GARBLED || reply->outcome == SG_REPLY_SILENCE ||
        (reply->outcome == SG_REPLY_ECHO && n > 1)) {
        reply->outcome = outcome;
        reply->n_refused = 0;
    }
    if (reply->outcome != outcome)
        return;
    n = MIN(n, sizeof reply->data - reply->n_refused);
    memcpy(reply->data + reply->n_refused, bytes, n);
    reply->n_refused += n;
}

static void accept_frame(SgReply *reply, const SgReplyFrame *frame)
{
    reply->outcome = frame->is_exception ? SG_REPLY_EXCEPTION : SG_REPLY_DATA;
    reply->code = frame->is_exception ? frame->code : 0;
    reply->n_refused = 0;
    memcpy(reply->data, frame->data, frame->is_exception ? 0 : frame->code);
}

static void refuse_frame(Wait *wait, const SgReplyFrame *frame, SgOutcome outcome)
{
    refuse(wait->reply, outcome, wait->inbox.bytes + frame->start, frame->end - frame->start);
    if (wait->reply->outcome == SG_REPLY_WRONG_UNIT)
        wait->reply->code = frame->unit;
    wait->receiver->on_other_reply(wait->receiver->data, frame);
}

static SgOutcome misfit(const Wait *wait, const SgReplyFrame *frame)
{
    return frame->unit == wait->sent->unit ? SG_REPLY_WRONG_LENGTH : SG_REPLY_WRONG_UNIT;
}

/* The two functions below return whether the wait is over. */

/* Modbus TCP has no checksum. A reply that came in pieces may have been cut, and filled up with
 * other bytes, so it is refused at any sign of them. */
static gboolean take_mbap(Wait *wait, const SgReplyFrame *frame)
{
    SgReceiver *receiver = wait->receiver;
    const Inbox *inbox = &wait->inbox;
    const guint16 id = wait->sent->transaction, age = id - frame->transaction;

    if (age != 0) {
        refuse_frame(wait, frame,
                     age < (guint16)(id - receiver->last_answered) ? SG_REPLY_LATE
                                                                   : SG_REPLY_WRONG_TRANSACTION);
        return FALSE;
    }
    receiver->last_answered = id;
    if (wait->begun && frame->start == 0 &&
        (wait->tainted ||
         memcmp(inbox->bytes, inbox->bytes + frame->end, inbox->n - frame->end) != 0))
        refuse(wait->reply, SG_REPLY_CUT, inbox->bytes, inbox->n);
    else if (sg_reply_frame_fits(frame, wait->sent))
        accept_frame(wait->reply, frame);
    else
        refuse_frame(wait, frame, misfit(wait, frame));
    return TRUE;
}

static guint32 request_sum(const Wait *wait, guint32 start)
{
    return crc32(start, wait->sent->bytes, wait->sent->n_bytes);
}

static guint32 *genuine_slot(SgReceiver *receiver, guint32 pair)
{
    if (!receiver->genuine)
        receiver->genuine = g_new0(guint32, GENUINE_PAIRS);
    return &receiver->genuine[pair % GENUINE_PAIRS];
}

/* A reply that repeats the last one, to another request, may be a copy of it, with the true reply
 * still to come. Registers that are merely equal cost this wait once. */
static gboolean take_serial(Wait *wait, const SgReplyFrame *frame)
{
    SgReceiver *receiver = wait->receiver;

    if (!sg_reply_frame_fits(frame, wait->sent)) {
        refuse_frame(wait, frame, misfit(wait, frame));
        return FALSE;
    }
    const gboolean is_first = !sg_reply_is_valid(wait->reply);

    accept_frame(wait->reply, frame);
    wait->sum = crc32(0, wait->inbox.bytes + frame->start, frame->end - frame->start);
    if (wait->sum != receiver->last_reply || request_sum(wait, 0) == receiver->last_request)
        return TRUE;
    const guint32 pair = request_sum(wait, wait->sum);

    if (is_first)
        wait->deadline_ms =
            sg_clock_boot_ms() + MIN(3 * (receiver->last_took_ms + QUIET_MS),
                                     sg_connection_config(receiver->connection)->timeout_ms);
    return *genuine_slot(receiver, pair) == pair;
}

/* Returns whether the wait is over. */
static gboolean take_frames(Wait *wait)
{
    const gboolean mbap = wait->sent->framing == SG_FRAMING_MBAP;
    Inbox *inbox = &wait->inbox;
    SgReplyFrame frame;

    for (;;) {
        const SgFound kind = sg_reply_frame_find(wait->sent, inbox->bytes, inbox->n, &frame);

        if (frame.start > 0) {
            refuse(wait->reply, SG_REPLY_GARBLED, inbox->bytes, frame.start);
            wait->receiver->stray_sum = crc32(0, inbox->bytes, frame.start);
            wait->begun = wait->tainted = FALSE;
        }
        if (kind == SG_FOUND_NOTHING || kind == SG_FOUND_BEGUN) {
            drop(inbox, frame.start);
            wait->begun =
                kind == SG_FOUND_BEGUN && (wait->begun || sg_clock_boot_ms() <= wait->deadline_ms);
            return FALSE;
        }
        if (kind == SG_FOUND_ECHO)
            refuse(wait->reply, SG_REPLY_ECHO, inbox->bytes, 0);
        else if (mbap ? take_mbap(wait, &frame) : take_serial(wait, &frame))
            return TRUE;
        drop(inbox, frame.end);
        wait->begun = wait->tainted = FALSE;
    }
}

/* Returns FALSE if the time ran out or the connection ended. */
static gboolean receive_until_taken(Wait *wait)
{
    SgReceiver *receiver = wait->receiver;
    const gint64 timeout_ms = sg_connection_config(receiver->connection)->timeout_ms;
    Inbox *inbox = &wait->inbox;

    do {
        /* A reply that has begun may take a whole timeout for each piece. */
        const gssize got =
            fill(receiver, inbox,
                 wait->begun ? MAX(sg_clock_boot_ms() + timeout_ms, wait->deadline_ms)
                             : wait->deadline_ms);

        if (got < 0 && !sg_reply_is_valid(wait->reply))
            wait->reply->outcome = SG_REPLY_CLOSED;
        if (got <= 0)
            return FALSE;
        wait->tainted |=
            wait->begun && crc32(0, inbox->bytes + inbox->n - got, got) == receiver->stray_sum;
        if (take_frames(wait))
            return TRUE;
        /* A flood does not lengthen the wait by more than one timeout. */
    } while (wait->begun || sg_clock_boot_ms() <= wait->deadline_ms + timeout_ms);
    return FALSE;
}

static __attribute__((noinline)) void receive(SgReceiver *receiver, const SgRequestFrame *sent,
                                              gint64 deadline_ms, SgReply *reply)
{
    Wait wait;

    /* The inbox is not cleared, as this runs for every request. */
    memset(&wait, 0, offsetof(Wait, inbox.bytes));
    wait.receiver = receiver;
    wait.sent = sent;
    wait.reply = reply;
    wait.deadline_ms = deadline_ms;
    reply->outcome = SG_REPLY_SILENCE;
    const gboolean taken = receive_until_taken(&wait);

    if (!taken && wait.inbox.n > 0 && reply->outcome != SG_REPLY_CLOSED)
        refuse(reply, wait.begun && wait.inbox.n > 2 ? SG_REPLY_CUT : SG_REPLY_GARBLED,
               wait.inbox.bytes, wait.inbox.n);
    if (sent->framing == SG_FRAMING_MBAP || !sg_reply_is_valid(reply))
        return;
    if (taken)
        receiver->last_took_ms = sg_clock_boot_ms() - reply->sent_ms;
    else
        *genuine_slot(receiver, request_sum(&wait, wait.sum)) = request_sum(&wait, wait.sum);
    receiver->last_request = request_sum(&wait, 0);
    receiver->last_reply = wait.sum;
}

void sg_receiver_await(SgReceiver *receiver, const SgRequestFrame *sent, gint64 deadline_ms,
                       SgReply *reply)
{
    sg_connection_await(receiver->connection, deadline_ms);
    receive(receiver, sent, deadline_ms, reply);
}

void sg_receiver_clear(SgReceiver *receiver)
{
    g_clear_pointer(&receiver->genuine, g_free);
}

static void discard_frames(SgReceiver *receiver, SgFraming framing, Inbox *inbox)
{
    const SgRequestFrame nothing = sg_request_frame(framing, 0, 0, &(SgRequest){ 0 });
    SgReplyFrame frame;

    for (;;) {
        const SgFound kind = sg_reply_frame_find(&nothing, inbox->bytes, inbox->n, &frame);

        if (kind == SG_FOUND_REPLY)
            receiver->on_other_reply(receiver->data, &frame);
        if (kind == SG_FOUND_NOTHING || kind == SG_FOUND_BEGUN)
            break;
        drop(inbox, frame.end);
    }
    drop(inbox, frame.start);
}

gboolean sg_receiver_discard(SgReceiver *receiver, gint64 until_ms)
{
    const SgLinkConfig *config = sg_connection_config(receiver->connection);
    const gboolean serial = config->kind == SG_LINK_SERIAL;
    gint64 end_ms = 0;
    gssize got;
    Inbox inbox;

    inbox.n = 0;
    while ((got = fill(receiver, &inbox, until_ms)) > 0) {
        const gint64 now_ms = sg_clock_boot_ms();

        if ((gsize)got == inbox.n)
            receiver->stray_sum = crc32(0, inbox.bytes, got);
        discard_frames(receiver, config->framing, &inbox);
        if (!end_ms)
            end_ms = MAX(now_ms, until_ms) + config->timeout_ms +
                     (serial ? (gint64)sg_serial_ms(config, SG_REPLY_FRAME_MAX_BYTES) : 0);
        if (now_ms >= end_ms)
            break;
        if (serial)
            until_ms = MAX(until_ms, now_ms + QUIET_MS + (gint64)sg_serial_ms(config, 4));
    }
    return got >= 0;
}

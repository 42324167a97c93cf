#include "modbus/wire.h"

#include <stdatomic.h>

#include "core/clock.h"
#include "modbus/receiver.h"
#include "modbus/unanswered.h"

/* A wire on which nobody has answered for so long is opened anew: the peer may have vanished
 * without a word, or its name or path may lead elsewhere by now. */
#define UNANSWERED_MS (3 * SG_SECOND_MS)
/* After so long without traffic, a firewall may have forgotten the connection. */
#define IDLE_MS (10 * SG_SECOND_MS)
/* Test reads in one exchange; and how many a unit may ignore before it is taken to ignore all. */
#define TESTS_MAX 3

/* An RTU or ASCII unit whose replies may be out of step with the requests. */
typedef struct {
    SgUnanswered unanswered;
    gboolean answers;    /* something came for the latest request */
    guint tests;         /* that were sent */
    guint ignored_tests; /* since its last late reply */
} Suspect;

/* What a unit has shown of test reads. */
typedef enum {
    TESTS_UNTRIED,
    TESTS_ANSWERED, /* so if it seems to ignore them, their replies are held up */
    TESTS_IGNORED,  /* it got in step only by a quiet line */
} TestRecord;

struct SgWire {
    SgConnection *connection;
    SgReceiver receiver;
    /* These two are NULL until there is a suspect. */
    GHashTable *suspects; /* unit -> Suspect */
    guint8 *test_records; /* TestRecord, by unit */
    GError *problem;
    guint16 transaction;
    guint openings;
    gint64 opened_ms;
    gint64 used_ms;             /* when the latest exchange ended */
    gint64 unanswered_since_ms; /* 0 if the latest request was answered */
    _Atomic guint64 requests;
    void (*notify)(void *data, guint unit);
    void *notify_data;
};

static Suspect *find_suspect(const SgWire *wire, guint unit)
{
    return wire->suspects ? g_hash_table_lookup(wire->suspects, GUINT_TO_POINTER(unit)) : NULL;
}

static void on_other_reply(void *data, const SgReplyFrame *frame)
{
    SgWire *wire = data;
    Suspect *suspect = find_suspect(wire, frame->unit);
    const SgReply reply = { frame->is_exception ? SG_REPLY_EXCEPTION : SG_REPLY_DATA, frame->code };

    if (suspect)
        suspect->ignored_tests = 0;
    if (wire->notify && sg_reply_is_answer(&reply))
        wire->notify(wire->notify_data, frame->unit);
}

SgWire *sg_wire_new(SgLinkConfig *config, const SgConnectionContext *context)
{
    SgWire *wire = g_new0(SgWire, 1);

    wire->connection = sg_connection_new(config, context);
    wire->receiver = (SgReceiver){ wire->connection, on_other_reply, wire };
    return wire;
}

void sg_wire_free(SgWire *wire)
{
    if (!wire)
        return;
    sg_connection_free(wire->connection);
    g_clear_pointer(&wire->suspects, g_hash_table_unref);
    g_free(wire->test_records);
    sg_receiver_clear(&wire->receiver);
    g_clear_error(&wire->problem);
    g_free(wire);
}

SgConnection *sg_wire_connection(SgWire *wire)
{
    return wire->connection;
}

guint sg_wire_openings(const SgWire *wire)
{
    return wire->openings;
}

guint64 sg_wire_requests(SgWire *wire)
{
    return wire->requests;
}

const char *sg_wire_problem(const SgWire *wire)
{
    return wire->problem ? wire->problem->message : NULL;
}

void sg_wire_watch_late_answers(SgWire *wire, void (*notify)(void *data, guint unit), void *data)
{
    wire->notify = notify;
    wire->notify_data = data;
}

gboolean sg_wire_open(SgWire *wire)
{
    const gint64 pause_ms = sg_connection_config(wire->connection)->connect_pause_ms;
    const gboolean await_call = !wire->problem;

    g_clear_error(&wire->problem);
    if (!sg_connection_open(wire->connection, await_call, &wire->problem))
        return FALSE;
    if (pause_ms > 0)
        sg_connection_pause(wire->connection, sg_clock_boot_ms() + pause_ms + 1);
    wire->openings++;
    wire->opened_ms = sg_clock_boot_ms();
    wire->unanswered_since_ms = 0;
    return TRUE;
}

void sg_wire_idle(SgWire *wire, gint64 until_ms)
{
    if (sg_connection_is_open(wire->connection) && !sg_receiver_discard(&wire->receiver, until_ms))
        sg_connection_close(wire->connection);
}

/* Returns whether a request can be sent now. */
static gboolean get_ready(SgWire *wire, const SgLinkConfig *config)
{
    const gint64 gap_ms = config->kind == SG_LINK_SERIAL ? (gint64)sg_serial_gap_ms(config) + 1 : 0;
    const gint64 pause_ms = MAX(config->request_pause_ms, gap_ms);

    /* The clock drops fractions of a millisecond. */
    if (pause_ms > 0)
        sg_connection_pause(wire->connection, wire->used_ms + pause_ms + 1);
    sg_wire_idle(wire, 0);
    if (!sg_connection_is_open(wire->connection) && !sg_connection_is_aborted(wire->connection) &&
        sg_wire_open(wire))
        sg_receiver_discard(&wire->receiver, 0);
    return sg_connection_is_open(wire->connection) && !sg_connection_is_aborted(wire->connection);
}

static void send_once(SgWire *wire, guint unit, const SgRequest *request, gint64 timeout_ms,
                      SgReply *reply)
{
    const SgLinkConfig *config = sg_connection_config(wire->connection);

    reply->outcome = SG_REPLY_NO_LINK;
    if (!get_ready(wire, config))
        return;
    const SgRequestFrame frame =
        sg_request_frame(config->framing, ++wire->transaction, unit, request);
    const gint64 sending_ms = config->kind == SG_LINK_SERIAL
                                  ? (gint64)sg_serial_ms(config, (double)frame.n_bytes) + 1
                                  : 0;
    const gint64 start_us = sg_clock_boot_us();

    reply->outcome = SG_REPLY_CLOSED;
    reply->sent_ms = start_us / 1000;
    atomic_fetch_add_explicit(&wire->requests, 1, memory_order_relaxed);
    if (sg_connection_send(wire->connection, frame.bytes, frame.n_bytes))
        sg_receiver_await(&wire->receiver, &frame, reply->sent_ms + sending_ms + timeout_ms, reply);
    reply->round_trip_us = sg_clock_boot_us() - start_us;
    wire->used_ms = (start_us + reply->round_trip_us) / 1000;
    if (sg_reply_is_valid(reply))
        wire->unanswered_since_ms = 0;
    else if (!wire->unanswered_since_ms)
        wire->unanswered_since_ms = reply->sent_ms;
    if (reply->outcome == SG_REPLY_CLOSED)
        sg_connection_close(wire->connection);
}

/* Returns whether the request had to be sent again. A modem that dials in is never hung up on, as
 * only it can make a new connection. */
static gboolean send_and_retry(SgWire *wire, guint unit, const SgRequest *request,
                               gint64 timeout_ms, SgReply *reply)
{
    const SgLinkKind kind = sg_connection_config(wire->connection)->kind;

    *reply = (SgReply){ .sent_ms = sg_clock_boot_ms() };
    if (kind != SG_LINK_LISTEN && !wire->notify && wire->unanswered_since_ms &&
        wire->used_ms - wire->unanswered_since_ms >= UNANSWERED_MS)
        sg_connection_close(wire->connection);
    const gboolean was_open = sg_connection_is_open(wire->connection);
    const gboolean was_idle =
        kind == SG_LINK_TCP && reply->sent_ms - MAX(wire->used_ms, wire->opened_ms) >= IDLE_MS;

    send_once(wire, unit, request, timeout_ms, reply);
    if (!was_open ||
        !(reply->outcome == SG_REPLY_CLOSED || (was_idle && reply->outcome == SG_REPLY_SILENCE)))
        return FALSE;
    sg_connection_close(wire->connection);
    send_once(wire, unit, request, timeout_ms, reply);
    return TRUE;
}

/* Asks, and keeps track of what is unanswered. Returns whether a reply came that can only be to
 * this request. */
static gboolean ask(SgWire *wire, guint unit, const SgRequest *request, gint64 timeout_ms,
                    SgReply *reply)
{
    const gboolean resent = send_and_retry(wire, unit, request, timeout_ms, reply);

    if (sg_connection_config(wire->connection)->framing == SG_FRAMING_MBAP ||
        (reply->outcome == SG_REPLY_NO_LINK && !resent))
        return sg_reply_is_valid(reply);
    Suspect *suspect = find_suspect(wire, unit);
    const gboolean is_certain =
        sg_reply_is_valid(reply) &&
        !(suspect && sg_unanswered_could_give(&suspect->unanswered, request, reply->outcome));

    if (suspect && reply->outcome == SG_REPLY_WRONG_LENGTH)
        reply->outcome = SG_REPLY_LATE;
    if (suspect && is_certain)
        g_hash_table_remove(wire->suspects, GUINT_TO_POINTER(unit));
    if (is_certain && !resent)
        return TRUE;
    if (!wire->suspects) {
        wire->suspects = g_hash_table_new_full(NULL, NULL, NULL, g_free);
        wire->test_records = g_malloc0(G_MAXUINT8 + 1);
    }
    if (!suspect || is_certain) {
        suspect = g_new0(Suspect, 1);
        suspect->ignored_tests = wire->test_records[unit] == TESTS_IGNORED ? TESTS_MAX : 0;
        g_hash_table_insert(wire->suspects, GUINT_TO_POINTER(unit), suspect);
    }
    sg_unanswered_add(&suspect->unanswered, request);
    suspect->answers = sg_reply_is_answer(reply);
    return is_certain;
}

/* For a unit that ignores every read but its usual ones. It has just answered, so the line is open,
 * and replies that were held up would follow at once. */
static gboolean await_quiet(SgWire *wire, guint unit, Suspect *suspect, SgReply *reply)
{
    const gint64 timeout_ms = sg_connection_config(wire->connection)->timeout_ms;

    if (wire->test_records[unit] == TESTS_UNTRIED)
        wire->test_records[unit] = TESTS_IGNORED;
    suspect->ignored_tests = TESTS_MAX;
    suspect->answers = FALSE;
    sg_wire_idle(wire, sg_clock_boot_ms() + 2 * timeout_ms);
    *reply = (SgReply){ SG_REPLY_LATE, .sent_ms = reply->sent_ms };
    return suspect->ignored_tests > 0 && sg_connection_is_open(wire->connection) &&
           g_hash_table_remove(wire->suspects, GUINT_TO_POINTER(unit));
}

/* Proves that no earlier reply of @unit can still arrive. If it cannot, @reply says why. */
static gboolean get_in_step(SgWire *wire, guint unit, const SgRequest *near, SgReply *reply)
{
    const gint64 timeout_ms = sg_connection_config(wire->connection)->timeout_ms;
    Suspect *suspect = find_suspect(wire, unit);
    SgRequest test;

    for (guint i = 0; i < TESTS_MAX; i++) {
        if ((suspect->ignored_tests >= TESTS_MAX && wire->test_records[unit] != TESTS_ANSWERED) ||
            !sg_unanswered_find_test(&suspect->unanswered, near, suspect->tests++ % 2, &test))
            return await_quiet(wire, unit, suspect, reply);
        if (ask(wire, unit, &test, timeout_ms, reply)) {
            wire->test_records[unit] = TESTS_ANSWERED;
            return TRUE;
        }
        suspect->ignored_tests +=
            reply->outcome != SG_REPLY_LATE && reply->outcome != SG_REPLY_NO_LINK;
        if (!sg_reply_is_answer(reply))
            return FALSE;
    }
    *reply = (SgReply){ SG_REPLY_LATE, .sent_ms = reply->sent_ms };
    return FALSE;
}

void sg_wire_exchange(SgWire *wire, guint unit, const SgRequest *request, gint64 timeout_ms,
                      SgReply *reply)
{
    const Suspect *suspect = find_suspect(wire, unit);

    reply->sent_ms = wire->used_ms;
    /* A silent unit gets no test reads, or it would use up their lengths. */
    if ((suspect && suspect->answers &&
         sg_unanswered_could_give(&suspect->unanswered, request, SG_REPLY_DATA)) ||
        (!ask(wire, unit, request, timeout_ms, reply) && sg_reply_is_answer(reply))) {
        if (get_in_step(wire, unit, request, reply))
            ask(wire, unit, request, sg_connection_config(wire->connection)->timeout_ms, reply);
    }
    if (sg_connection_is_aborted(wire->connection) && reply->outcome != SG_REPLY_DATA)
        reply->outcome = SG_REPLY_NO_LINK;
}

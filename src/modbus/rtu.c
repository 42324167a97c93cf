/* RTU, on a serial port or a socket. libmodbus frames and checks; but RTU has no transaction id, so
 * this file sees to it that an answer belongs to its request. */
#include <errno.h>
#include <poll.h>
#include <sys/select.h>
#include <unistd.h>
#include <zlib.h>

#include "core/clock.h"
#include "core/error.h"
#include "core/net.h"
#include "modbus/channel.h"

#define CRC_BYTES 2
/* USB adapters hand over what they have every 16 ms. */
#define QUIET_MS 20
#define GENUINE_SLOTS 64
#define COPIES_MAX 8

struct SgRtuMemory {
    gint64 hold_ms[256];
    /* The latest answer, and its question, as checksums. */
    guint32 last_question, last_answer;
    gint64 last_took_ms;
    guint32 genuine[GENUINE_SLOTS]; /* pairs of question and answer that proved no duplicate */
};

gboolean sg_rtu_start(SgChannel *channel, GError **error)
{
    const gint64 timeout_ms = channel->config->timeout_ms;

    if (channel->fd >= FD_SETSIZE)
        return sg_fail(error, SG_ERROR_FAILED,
                       "cannot use %s: all %d descriptors that libmodbus can wait on are taken; "
                       "share the links among more gateways",
                       channel->config->url, FD_SETSIZE);
    if (!channel->context) {
        channel->context = modbus_new_rtu("socket", 9600, 'N', 8, 1);
        modbus_set_socket(channel->context, channel->fd);
    }
    modbus_set_response_timeout(channel->context, timeout_ms / 1000, timeout_ms % 1000 * 1000);
    modbus_set_byte_timeout(channel->context, timeout_ms / 1000, timeout_ms % 1000 * 1000);
    if (!channel->memory)
        channel->memory = g_new0(SgRtuMemory, 1);
    return TRUE;
}

gint64 sg_rtu_hold_ms(const SgChannel *channel, guint unit)
{
    return channel->memory ? channel->memory->hold_ms[unit] : 0;
}

static gboolean arrives_by(SgChannel *channel, gint64 deadline_ms)
{
    sg_channel_promise(channel, deadline_ms);
    return sg_net_wait(channel->fd, POLLIN, deadline_ms, channel->cancel_fd, NULL);
}

static gint64 line_ms(const SgChannel *channel, guint bytes)
{
    return channel->serial ? (gint64)sg_serial_ms(channel->config, bytes) + 1 : 0;
}

void sg_rtu_drain(SgChannel *channel)
{
    const gint64 start_ms = sg_clock_boot_ms();
    const gint64 end_ms =
        start_ms + channel->config->timeout_ms + line_ms(channel, MODBUS_RTU_MAX_ADU_LENGTH);
    guint8 waste[MODBUS_RTU_MAX_ADU_LENGTH];

    for (gint64 until_ms = start_ms; until_ms < end_ms && arrives_by(channel, until_ms);) {
        if (read(channel->fd, waste, sizeof waste) <= 0)
            return;
        until_ms = sg_clock_boot_ms() + QUIET_MS + line_ms(channel, 4);
    }
}

/* Reads one frame, of which the first byte is there. */
static void receive(SgChannel *channel, const SgQuestion *question, SgReply *reply, guint32 *sum)
{
    guint8 frame[MODBUS_MAX_ADU_LENGTH] = { 0 };

    sg_channel_promise(channel, sg_clock_boot_ms() +
                                    MODBUS_RTU_MAX_ADU_LENGTH * channel->config->timeout_ms);
    const int bytes = modbus_receive_confirmation(channel->context, frame);

    if (bytes < 0 && errno != ETIMEDOUT && errno < MODBUS_ENOBASE) {
        reply->outcome = SG_REPLY_CLOSED;
        channel->spoiled = TRUE;
    } else if (bytes == 0) {
        reply->outcome = SG_REPLY_WRONG_UNIT;
        reply->code = frame[0];
    } else if (bytes < 0) {
        /* libmodbus takes at least five bytes of an echo before it fails. */
        reply->outcome = memcmp(frame, question->bytes, 5) == 0 ? SG_REPLY_ECHO
                         : errno == ETIMEDOUT                   ? SG_REPLY_CUT
                                                                : SG_REPLY_GARBLED;
    } else if (bytes == SG_QUESTION_BYTES + CRC_BYTES &&
               memcmp(frame, question->bytes, SG_QUESTION_BYTES) == 0) {
        /* The echo of a request for 17 to 24 bits near address 768 is a well-formed answer. */
        reply->outcome = SG_REPLY_ECHO;
    } else {
        sg_reply_parse(reply, question->bytes[0], question->request, frame, bytes - CRC_BYTES);
        *sum = crc32(0, frame, bytes - CRC_BYTES);
    }
}

/* An answer that repeats the last one, to another question, may be its duplicate, with the true
 * answer still to come. Registers that are merely equal cost this wait once. */
static gboolean more_follows(SgChannel *channel, const SgQuestion *question, guint32 sum)
{
    SgRtuMemory *memory = channel->memory;
    const guint32 pair = crc32(sum, question->bytes, SG_QUESTION_BYTES);
    guint32 *genuine = &memory->genuine[pair % GENUINE_SLOTS];

    if (sum != memory->last_answer || *genuine == pair ||
        crc32(0, question->bytes, SG_QUESTION_BYTES) == memory->last_question)
        return FALSE;
    const gint64 wait_ms = MIN(3 * (memory->last_took_ms + QUIET_MS), channel->config->timeout_ms);

    if (arrives_by(channel, sg_clock_boot_ms() + wait_ms))
        return TRUE;
    *genuine = pair;
    return FALSE;
}

static void await_answer(SgChannel *channel, const SgQuestion *question, SgReply *reply)
{
    SgRtuMemory *memory = channel->memory;
    const gint64 deadline_ms =
        reply->sent_ms + line_ms(channel, SG_QUESTION_BYTES + CRC_BYTES) + question->timeout_ms;
    guint32 sum = 0;

    /* A late answer of another unit is passed over. */
    reply->outcome = SG_REPLY_SILENCE;
    while (arrives_by(channel, deadline_ms)) {
        receive(channel, question, reply, &sum);
        if (reply->outcome != SG_REPLY_WRONG_UNIT || sg_clock_boot_ms() > deadline_ms)
            break;
    }
    const gint64 took_ms = sg_clock_boot_ms() - reply->sent_ms;

    for (guint copies = 0; sg_reply_is_sound(reply) && more_follows(channel, question, sum);
         copies++) {
        receive(channel, question, reply, &sum);
        if (copies == COPIES_MAX)
            reply->outcome = SG_REPLY_GARBLED;
    }
    if (sg_reply_is_sound(reply)) {
        memory->last_question = crc32(0, question->bytes, SG_QUESTION_BYTES);
        memory->last_answer = sum;
        memory->last_took_ms = took_ms;
    } else if (reply->outcome != SG_REPLY_CLOSED) {
        memory->hold_ms[question->bytes[0]] =
            deadline_ms - question->timeout_ms + 2 * channel->config->timeout_ms;
    }
}

void sg_rtu_exchange(SgChannel *channel, const SgQuestion *question, SgReply *reply)
{
    modbus_set_slave(channel->context, question->bytes[0]);
    if (modbus_send_raw_request(channel->context, question->bytes, SG_QUESTION_BYTES) ==
        SG_QUESTION_BYTES + CRC_BYTES) {
        await_answer(channel, question, reply);
    } else {
        reply->outcome = SG_REPLY_CLOSED;
        channel->spoiled = TRUE;
    }
}

/* Whatever a device sends, in both framings, and every way to decode what is taken as data. */
#include <stdint.h>
#include <sys/socket.h>
#include <unistd.h>

#include "core/clock.h"
#include "modbus/channel.h"
#include "modbus/decode.h"

#define REGISTERS 5

static void decode_every_way(const SgRequest *request, const guint8 *data)
{
    for (SgType type = SG_TYPE_BOOL; type <= SG_TYPE_STRING; type++) {
        for (SgOrder order = SG_ORDER_ABCD; order <= SG_ORDER_DCBA; order++) {
            const SgPoint point = {
                .table = SG_TABLE_HOLDING,
                .type = type,
                .scaling = { { G_MAXUINT64, -40 }, { 27315, -2, TRUE } },
                .width = type == SG_TYPE_STRING ? REGISTERS : sg_type_width(type),
                .order = order,
                .exponent = REGISTERS - 1,
            };
            SgValue value;

            if (sg_decode(&point, request, data, &value) == SG_DECODED_VALUE)
                g_assert_true(value.bytes > 0 && g_utf8_validate(value.text, value.bytes, NULL));
        }
    }
}

static void exchange(gboolean rtu, const uint8_t *data, size_t size)
{
    const SgRequest request = { 3, 0, REGISTERS };
    const SgQuestion question = { &request, { 1, 3, 0, 0, 0, REGISTERS }, 1000 };
    SgLinkConfig config = { .timeout_ms = 1000 };
    SgReply reply = { .sent_ms = sg_clock_boot_ms() };
    int ends[2];

    g_assert_true(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    g_assert_true(write(ends[1], data, size) == (gssize)size);
    shutdown(ends[1], SHUT_WR);
    SgChannel channel = { &config, .cancel_fd = -1, .fd = ends[0] };

    if (rtu && sg_rtu_start(&channel, NULL))
        sg_rtu_exchange(&channel, &question, &reply);
    else
        sg_mbap_exchange(&channel, &question, &reply);
    if (reply.outcome == SG_REPLY_DATA) {
        const guint8 *found = memmem(data, size, reply.data, 2 * REGISTERS);

        g_assert_true(found && memmem(data, size, "\1\3\12", 3));
        decode_every_way(&request, reply.data);
    }
    g_clear_pointer(&channel.context, modbus_free);
    g_free(channel.memory);
    close(ends[0]);
    close(ends[1]);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    exchange(FALSE, data, MIN(size, 4096));
    exchange(TRUE, data, MIN(size, 4096));
    return 0;
}

#include "mqtt/shed.h"

#include <MQTTAsync.h>
#include <malloc.h>
#include <netinet/in.h>
#include <poll.h>
#include <unistd.h>

#include "core/clock.h"
#include "core/net.h"

#define WAIT_MS (3 * SG_SECOND_MS)

/* Returns when Paho has hung up. */
static void answer_in_part(int listener, int cancel_fd)
{
    static const char connack_start[] = { 0x20, 2, 0 };
    const gint64 deadline_ms = sg_clock_boot_ms() + WAIT_MS;
    char request[256];
    int fd = sg_net_wait(listener, POLLIN, deadline_ms, cancel_fd, NULL)
                 ? accept4(listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK)
                 : -1;

    if (fd < 0)
        return;
    while (sg_net_wait(fd, POLLIN, deadline_ms, cancel_fd, NULL) &&
           recv(fd, request, sizeof request, 0) > 0) {
        send(fd, connack_start, sizeof connack_start, MSG_NOSIGNAL);
        shutdown(fd, SHUT_WR);
    }
    close(fd);
}

static void call(int listener, guint16 port, int cancel_fd)
{
    g_autofree char *uri = g_strdup_printf("tcp://127.0.0.1:%u", port);
    MQTTAsync_connectOptions options = MQTTAsync_connectOptions_initializer;
    MQTTAsync paho = NULL;

    options.MQTTVersion = MQTTVERSION_3_1_1;
    if (MQTTAsync_create(&paho, uri, "shed", MQTTCLIENT_PERSISTENCE_NONE, NULL) !=
        MQTTASYNC_SUCCESS)
        return;
    if (MQTTAsync_connect(paho, &options) == MQTTASYNC_SUCCESS)
        answer_in_part(listener, cancel_fd);
    MQTTAsync_destroy(&paho);
}

void sg_shed_paho_buffer(int cancel_fd)
{
    struct sockaddr_in address = { AF_INET, 0, { htonl(INADDR_LOOPBACK) } };
    socklen_t bytes = sizeof address;
    int listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

    if (listener < 0)
        return;
    if (bind(listener, (struct sockaddr *)&address, bytes) == 0 && listen(listener, 1) == 0 &&
        getsockname(listener, (struct sockaddr *)&address, &bytes) == 0)
        call(listener, ntohs(address.sin_port), cancel_fd);
    close(listener);
    malloc_trim(0);
}

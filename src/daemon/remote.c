#include "daemon/remote.h"

#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

#include "core/error.h"
#include "daemon/sockets.h"

static gboolean exchange(int fd, const char *request, GString *reply)
{
    g_autofree char *line = g_strconcat(request, "\n", NULL);
    char part[65536];
    gssize bytes = send(fd, line, strlen(line), MSG_NOSIGNAL);

    while (bytes > 0 && (bytes = recv(fd, part, sizeof part, 0)) > 0)
        g_string_append_len(reply, part, bytes);
    if (bytes == 0 && !g_str_has_suffix(reply->str, "\n")) {
        errno = ECONNRESET;
        return FALSE;
    }
    return bytes == 0;
}

char *sg_remote_ask(const char *socket, const char *request, int timeout_seconds, GError **error)
{
    g_autoptr(GString) reply = g_string_new(NULL);
    int fd = sg_socket_connect_unix(socket, timeout_seconds);
    gboolean answered = fd >= 0 && exchange(fd, request, reply);
    int cause = errno;

    if (fd >= 0)
        close(fd);
    if (answered)
        return g_string_free(g_steal_pointer(&reply), FALSE);
    sg_fail(error, SG_ERROR_FAILED, "no answer on %s: %s; %s", socket,
            g_strerror(cause == EAGAIN ? ETIMEDOUT : cause),
            cause == EACCES   ? "use sudo, or join the socket's group"
            : cause == EAGAIN ? "the gateway hangs, so restart it"
                              : "is the gateway running, and with this configuration file?");
    return NULL;
}

yajl_val sg_remote_ask_json(const char *socket, const char *request, int timeout_seconds,
                            GError **error)
{
    g_autofree char *reply = sg_remote_ask(socket, request, timeout_seconds, error);
    yajl_val tree = reply ? yajl_tree_parse(reply, NULL, 0) : NULL;

    if (reply && !tree)
        sg_fail(error, SG_ERROR_FAILED, "the answer on %s is not JSON; is that a gateway's socket?",
                socket);
    return tree;
}

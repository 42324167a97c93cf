#include "daemon/sockets.h"

#include <errno.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "core/error.h"

#define LISTENER (SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC)
/* About twice what a gateway has open beside its links. */
#define OWN_FILES 64

void sg_socket_prepare_process(void)
{
    struct rlimit files;

    if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
        files.rlim_cur = files.rlim_max;
        setrlimit(RLIMIT_NOFILE, &files);
    }
    signal(SIGPIPE, SIG_IGN);
    g_unsetenv("http_proxy");
    g_unsetenv("https_proxy");
}

gboolean sg_socket_require_room(guint n_links, GError **error)
{
    struct rlimit files;

    return getrlimit(RLIMIT_NOFILE, &files) != 0 || n_links + OWN_FILES <= files.rlim_cur ||
           sg_fail(error, SG_ERROR_CONFIG,
                   "this configuration needs %u open files, but the limit is %u; raise it with "
                   "\"ulimit -n\", or with LimitNOFILE= in the unit, and start the gateway again",
                   n_links + OWN_FILES, (guint)files.rlim_cur);
}

static int close_keeping_errno(int fd)
{
    int cause = errno;

    if (fd >= 0)
        close(fd);
    errno = cause;
    return -1;
}

/* The configuration has checked the length. */
static struct sockaddr_un unix_address(const char *path)
{
    struct sockaddr_un address = { .sun_family = AF_UNIX };

    g_strlcpy(address.sun_path, path, sizeof address.sun_path);
    return address;
}

int sg_socket_connect_unix(const char *path, int timeout_seconds)
{
    const struct sockaddr_un address = unix_address(path);
    const struct timeval timeout = { .tv_sec = timeout_seconds };
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);

    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout) != 0 ||
        setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout) != 0 ||
        connect(fd, (const struct sockaddr *)&address, sizeof address) != 0)
        return close_keeping_errno(fd);
    return fd;
}

static gboolean clear_path(const char *path, GError **error)
{
    struct stat info;

    if (lstat(path, &info) != 0)
        return TRUE;
    if (!S_ISSOCK(info.st_mode))
        return sg_fail(error, SG_ERROR_FAILED,
                       "%s exists and is not a socket; give [gateway] socket another path", path);
    int fd = sg_socket_connect_unix(path, 1);

    if (fd >= 0 || errno == EAGAIN) {
        close_keeping_errno(fd);
        return sg_fail(error, SG_ERROR_FAILED,
                       "another gateway answers on %s; stop it, or give this one its own "
                       "[gateway] socket and spool_dir",
                       path);
    }
    unlink(path);
    return TRUE;
}

int sg_socket_listen_unix(const char *path, GError **error)
{
    const struct sockaddr_un address = unix_address(path);
    g_autofree char *directory = g_path_get_dirname(path);

    if (!clear_path(path, error))
        return -1;
    int fd = socket(AF_UNIX, LISTENER, 0);

    /* Nobody can connect before listen(), so the mode is right in time. */
    if (fd < 0 || g_mkdir_with_parents(directory, 0755) != 0 ||
        bind(fd, (const struct sockaddr *)&address, sizeof address) != 0 ||
        chmod(path, 0660) != 0 || listen(fd, SOMAXCONN) != 0) {
        sg_fail(error, SG_ERROR_FAILED,
                "cannot listen on %s: %s; set [gateway] socket to a path that this user may write",
                path, g_strerror(errno));
        return close_keeping_errno(fd);
    }
    return fd;
}

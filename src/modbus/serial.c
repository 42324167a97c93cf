#include "modbus/serial.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/major.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <termios.h>
#include <unistd.h>

#include "core/error.h"
#include "core/net.h"

/* libmodbus changes a port's settings as it opens it, so the lock comes first, on a descriptor of
 * its own. */
struct SgSerial {
    int lock_fd;
    struct termios found;
};

static gboolean fail_to_open(const char *path, GError **error)
{
    const char *cure = "check the path";

    if (errno == EBUSY || errno == EWOULDBLOCK)
        return sg_fail(
            error, SG_ERROR_FAILED,
            "%s is held by another program, such as a running saltgate, and was left "
            "alone; stop that first, or see the daemon's values with \"saltgate status\"",
            path);
    if (errno == EACCES || errno == EPERM)
        cure = "add the user to the port's group, usually dialout";
    else if (errno == ENOENT)
        cure = "plug the adapter in, or find its name in /dev/serial/by-id";
    return sg_fail(error, SG_ERROR_FAILED, "cannot open the serial port %s: %s; %s", path,
                   g_strerror(errno), cure);
}

static gboolean is_pseudo_terminal(int fd)
{
    struct stat info;

    return fstat(fd, &info) == 0 && major(info.st_rdev) == UNIX98_PTY_SLAVE_MAJOR;
}

static gboolean set_up(const SgLinkConfig *link, modbus_t *context, GError **error)
{
    const char *path = link->serial_path;
    struct termios settings;

    if (modbus_connect(context) != 0)
        return errno != EINVAL ? fail_to_open(path, error)
                               : sg_fail(error, SG_ERROR_FAILED,
                                         "%s refuses %u baud, 8%c%u; check baud, parity, stop_bits",
                                         path, link->baud, link->parity, link->stop_bits);
    const int fd = modbus_get_socket(context);

    /* libmodbus turns a rate that it does not know into 9600. */
    if (link->baud != 9600 && tcgetattr(fd, &settings) == 0 && cfgetospeed(&settings) == B9600)
        return sg_fail(error, SG_ERROR_FAILED, "%s cannot run at %u baud; choose a standard rate",
                       path, link->baud);
    if (link->rs485 && modbus_rtu_set_serial_mode(context, MODBUS_RTU_RS485) != 0)
        return sg_fail(error, SG_ERROR_FAILED,
                       "%s has no RS-485 mode (%s); set rs485 = no if the adapter switches "
                       "direction by itself, as USB adapters do",
                       path, g_strerror(errno));
    /* For programs that ignore flock(). On a pseudo-terminal this would outlive a crash. */
    if (!is_pseudo_terminal(fd))
        ioctl(fd, TIOCEXCL);
    return TRUE;
}

SgSerial *sg_serial_open(const SgLinkConfig *link, modbus_t **context, GError **error)
{
    SgSerial serial = {
        sg_net_move_high(open(link->serial_path, O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC)),
    };

    if (serial.lock_fd < 0 || flock(serial.lock_fd, LOCK_EX | LOCK_NB) != 0 ||
        tcgetattr(serial.lock_fd, &serial.found) != 0) {
        fail_to_open(link->serial_path, error);
        if (serial.lock_fd >= 0)
            close(serial.lock_fd);
        return NULL;
    }
    SgSerial *locked = g_memdup2(&serial, sizeof serial);
    /* A virtual port has no parity, and fails a request for it. */
    const char parity = is_pseudo_terminal(serial.lock_fd) ? 'N' : link->parity;

    *context = modbus_new_rtu(link->serial_path, link->baud, parity, 8, link->stop_bits);
    if (set_up(link, *context, error))
        return locked;
    modbus_close(*context);
    g_clear_pointer(context, modbus_free);
    sg_serial_close(locked);
    return NULL;
}

void sg_serial_close(SgSerial *serial)
{
    if (!serial)
        return;
    /* Closing would wait for bytes that a stalled line never takes. */
    if (!is_pseudo_terminal(serial->lock_fd))
        tcflush(serial->lock_fd, TCOFLUSH);
    tcsetattr(serial->lock_fd, TCSANOW, &serial->found);
    ioctl(serial->lock_fd, TIOCNXCL);
    close(serial->lock_fd);
    g_free(serial);
}

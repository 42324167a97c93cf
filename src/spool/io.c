#include "spool/io.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "spool/mapped_copy.h"

typedef struct {
    SgIo io;
    int fd;
} Directory;

static int dir_fd(SgIo *io)
{
    return ((Directory *)io)->fd;
}

static gboolean real_lock(SgIo *io, gboolean writer)
{
    Directory *directory = (Directory *)io;
    struct stat info;

    if (directory->fd >= 0 && fstat(directory->fd, &info) == 0 && info.st_nlink > 0)
        return TRUE;
    sg_io_close(io, &directory->fd);
    if (writer && g_mkdir_with_parents(io->dir, 0750) != 0)
        return FALSE;
    directory->fd = open(io->dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (directory->fd >= 0 && flock(directory->fd, (writer ? LOCK_EX : LOCK_SH) | LOCK_NB) != 0)
        sg_io_close(io, &directory->fd);
    return directory->fd >= 0;
}

static GStrv real_list(SgIo *io)
{
    struct dirent **entries;
    int count = scandirat(dir_fd(io), ".", &entries, NULL, NULL);

    if (count < 0)
        return NULL;
    GStrv names = g_new0(char *, count + 1);

    for (int i = 0; i < count; i++) {
        names[i] = g_strdup(entries[i]->d_name);
        free(entries[i]);
    }
    free(entries);
    return names;
}

static gboolean real_remove(SgIo *io, const char *name)
{
    return unlinkat(dir_fd(io), name, 0) == 0;
}

static gboolean real_sync_dir(SgIo *io)
{
    return fsync(dir_fd(io)) == 0;
}

static gboolean real_probe(SgIo *io, const char *name, gint64 bytes)
{
    struct statvfs disk;

    if (faccessat(dir_fd(io), name, W_OK, 0) != 0 || faccessat(dir_fd(io), ".", W_OK, 0) != 0 ||
        fstatvfs(dir_fd(io), &disk) != 0)
        return FALSE;
    guint64 blocks = geteuid() == 0 ? disk.f_bfree : disk.f_bavail;

    errno = ENOSPC;
    return disk.f_blocks == 0 || blocks * disk.f_frsize >= (guint64)bytes;
}

static int real_open(SgIo *io, const char *name, int flags)
{
    return openat(dir_fd(io), name, flags | O_CLOEXEC, 0640);
}

static void real_close(SgIo *io, int fd)
{
    close(fd);
}

static gint64 real_size(SgIo *io, int fd)
{
    return lseek(fd, 0, SEEK_END);
}

static gssize real_read(SgIo *io, int fd, void *data, gsize bytes, gint64 offset)
{
    return TEMP_FAILURE_RETRY(pread(fd, data, bytes, offset));
}

static gssize real_write(SgIo *io, int fd, const void *data, gsize bytes, gint64 offset)
{
    return TEMP_FAILURE_RETRY(pwrite(fd, data, bytes, offset));
}

static gboolean real_allocate(SgIo *io, int fd, gint64 bytes)
{
    do
        errno = posix_fallocate(fd, 0, bytes);
    while (errno == EINTR);
    return errno == 0;
}

static gboolean real_truncate(SgIo *io, int fd, gint64 bytes)
{
    return ftruncate(fd, bytes) == 0;
}

static gboolean real_sync(SgIo *io, int fd)
{
    return fdatasync(fd) == 0;
}

static void *real_map(SgIo *io, int fd, gsize bytes)
{
    void *map = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

    if (map == MAP_FAILED)
        return NULL;
    /* Read-ahead caches a file in large pieces, and a copy would dirty a whole one. */
    posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED);
    madvise(map, bytes, MADV_RANDOM);
    return map;
}

static void real_unmap(SgIo *io, void *map, gsize bytes)
{
    munmap(map, bytes);
}

static gboolean real_copy(SgIo *io, void *map, gsize offset, const void *data, gsize bytes)
{
    return sg_mapped_copy((char *)map + offset, data, bytes);
}

SgIo *sg_io_new(const char *dir)
{
    Directory *directory = g_new(Directory, 1);

    /* Past a limit on file size, a write is to fail and not to kill. */
    signal(SIGXFSZ, SIG_IGN);
    directory->fd = -1;
    directory->io = (SgIo){
        .dir = g_strdup(dir),
        .lock = real_lock,
        .list = real_list,
        .remove = real_remove,
        .sync_dir = real_sync_dir,
        .probe = real_probe,
        .open = real_open,
        .close = real_close,
        .size = real_size,
        .read = real_read,
        .write = real_write,
        .allocate = real_allocate,
        .truncate = real_truncate,
        .sync = real_sync,
        .map = real_map,
        .unmap = real_unmap,
        .copy = real_copy,
    };
    return &directory->io;
}

void sg_io_free(SgIo *io)
{
    if (!io)
        return;
    sg_io_close(io, &((Directory *)io)->fd);
    g_free(io->dir);
    g_free(io);
}

gboolean sg_io_read_all(SgIo *io, int fd, void *data, gsize bytes, gint64 offset)
{
    for (gsize done = 0; done < bytes;) {
        gssize got = io->read(io, fd, (char *)data + done, bytes - done, offset + done);

        if (got < 0)
            return FALSE;
        if (got == 0) {
            memset((char *)data + done, 0, bytes - done);
            break;
        }
        done += got;
    }
    return TRUE;
}

gboolean sg_io_write_all(SgIo *io, int fd, const void *data, gsize bytes, gint64 offset)
{
    for (gsize done = 0; done < bytes;) {
        gssize put = io->write(io, fd, (const char *)data + done, bytes - done, offset + done);

        if (put < 0)
            return FALSE;
        done += put;
    }
    return TRUE;
}

void sg_io_close(SgIo *io, int *fd)
{
    int cause = errno;

    if (*fd >= 0)
        io->close(io, *fd);
    *fd = -1;
    errno = cause;
}

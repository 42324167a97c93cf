/* load.h: a configuration from bytes in memory. */
#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include "config/config.h"

static inline SgConfig *fuzz_load(const void *data, size_t size, GError **error)
{
    int fd = memfd_create("config", 0);
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fd);

    g_assert_true(write(fd, data, size) == (ssize_t)size);
    SgConfig *config = sg_config_load(path, error);

    close(fd);
    return config;
}

/* mapped_copy.h: memcpy() into a mapped file. Any thread may call. */
#pragma once

#include <glib.h>

/* FALSE where memcpy() would end the process with SIGBUS: the disk fails or is full, or the file
 * was cut short. Some of the bytes may have been copied then. It takes over that signal. */
gboolean sg_mapped_copy(void *to, const void *from, gsize bytes);

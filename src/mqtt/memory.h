/* memory.h: lists of text that outlive the daemon, each a small file in its state directory. A file
 * that cannot be written is logged, and work goes on without it. */
#pragma once

#include <glib.h>

/* The lines of the file; none if it is missing. */
GPtrArray *sg_memory_load(const char *path);

/* Replaces the file in one step; removes it if @lines is empty. */
void sg_memory_save(const char *path, const GPtrArray *lines);

void sg_memory_append(const char *path, const char *line);

#include "mqtt/memory.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "core/log.h"

GPtrArray *sg_memory_load(const char *path)
{
    GPtrArray *lines = g_ptr_array_new_with_free_func(g_free);
    g_autofree char *text = NULL;

    if (!g_file_get_contents(path, &text, NULL, NULL))
        return lines;
    /* A line without its end was cut short by a crash. */
    for (char *line = text, *end; (end = strchr(line, '\n')); line = end + 1) {
        if (end > line && g_utf8_validate_len(line, end - line, NULL))
            g_ptr_array_add(lines, g_strndup(line, end - line));
    }
    return lines;
}

void sg_memory_save(const char *path, const GPtrArray *lines)
{
    g_autoptr(GString) text = g_string_new(NULL);
    g_autoptr(GError) error = NULL;

    for (guint i = 0; i < lines->len; i++)
        g_string_append_c(g_string_append(text, lines->pdata[i]), '\n');
    if (lines->len == 0)
        unlink(path);
    else if (!g_file_set_contents(path, text->str, text->len, &error))
        sg_log(SG_LOG_WARNING, NULL, "%s", error->message);
}

void sg_memory_append(const char *path, const char *line)
{
    FILE *file = fopen(path, "ae");
    gboolean written = file && fprintf(file, "%s\n", line) > 0;

    if ((file && fclose(file) != 0) || !written)
        sg_log(SG_LOG_WARNING, NULL, "cannot write %s: %s", path, g_strerror(errno));
}

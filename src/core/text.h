/* text.h: keeps text from users and devices as text wherever it is written. */
#pragma once

#include <glib.h>

/* Whether @c is a control character, or changes the direction of the text. */
gboolean sg_text_moves_cursor(gunichar c);

/* Appends @text for a terminal or a log: control characters, direction overrides and bytes that
 * are not UTF-8 become \xNN. @bytes may be -1 for a terminated string. */
void sg_text_append_printable(GString *out, const char *text, gssize bytes);
char *sg_text_printable(const char *text);

/* Whether @text is a number as JSON writes one. */
gboolean sg_text_is_number(const char *text, gsize bytes);

/* For a count in a message: "%u row%s", and "%u %s" with "row is" and "rows are". */
static inline const char *sg_plural(guint64 count, const char *one, const char *many)
{
    return count == 1 ? one : many;
}

static inline const char *sg_plural_s(guint64 count)
{
    return sg_plural(count, "", "s");
}

/* Terminal columns taken by printable @text. */
guint sg_text_width(const char *text);

/* Appends @text made printable, padded or cut to exactly @width columns. */
void sg_text_append_fitted(GString *out, const char *text, guint width);

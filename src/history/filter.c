#include "history/filter.h"

#include <stdlib.h>
#include <string.h>

/* What surrounds the id, as Java regular expressions. */
static const struct {
    const char *before, *after;
} around[] = {
    [SG_FILTER_TIME_FIRST] = { "\\d\\d\\.\\d{13}\\.", "" },
    [SG_FILTER_DEVICE_FIRST] = { "\\d\\d\\.", "\\.\\d{13}" },
    [SG_FILTER_STATE] = { "(?s:.[^\\x00]*\\x00)", "" },
};

static int compare_ids(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

/* Anything but letters and digits goes by number, so that neither the filter language nor the
 * regular expression can take it for syntax. */
static void append_literal(GString *out, gunichar c)
{
    if (c < 0x80 && g_ascii_isalnum(c))
        g_string_append_c(out, (char)c);
    else
        g_string_append_printf(out, "\\x{%x}", c);
}

/* Matches the rests, from byte @at, of sorted @ids that agree until there. */
/* NOLINTNEXTLINE(misc-no-recursion): as deep as an id is long */
static void append_tree(GString *out, const char *const *ids, guint n_ids, gsize at)
{
    gboolean branches = g_utf8_get_char(ids[0] + at) != g_utf8_get_char(ids[n_ids - 1] + at);

    if (branches)
        g_string_append(out, "(?:");
    for (guint first = 0, end = 0; first < n_ids; first = end) {
        gunichar c = g_utf8_get_char(ids[first] + at);

        while (end < n_ids && g_utf8_get_char(ids[end] + at) == c)
            end++;
        if (first > 0)
            g_string_append_c(out, '|');
        if (c != 0) {
            append_literal(out, c);
            append_tree(out, ids + first, end - first, at + g_unichar_to_utf8(c, NULL));
        }
    }
    if (branches)
        g_string_append_c(out, ')');
}

char *sg_filter_devices(SgFilterKeys keys, SgFilterSense sense, const GPtrArray *ids)
{
    g_autofree const char **sorted = g_memdup2(ids->pdata, ids->len * sizeof(char *));
    GString *out = g_string_new(NULL);

    qsort((void *)sorted, ids->len, sizeof(char *), compare_ids);
    g_string_printf(out, "RowFilter(%s, 'regexstring:\\A%s",
                    sense == SG_FILTER_ONLY ? "=" : "!=", around[keys].before);
    append_tree(out, sorted, ids->len, 0);
    g_string_append_printf(out, "%s\\z')", around[keys].after);
    return g_string_free(out, FALSE);
}

#include "core/suggest.h"

#include <string.h>

#define NAME_MAX_BYTES 63
#define LISTED_MAX 12

static gboolean same(char a, char b)
{
    return g_ascii_tolower(a) == g_ascii_tolower(b);
}

/* Insertions, deletions, changes and swaps of neighbours. */
static guint distance(const char *a, gsize a_bytes, const char *b, gsize b_bytes)
{
    guint8 cost[NAME_MAX_BYTES + 1][NAME_MAX_BYTES + 1];

    for (gsize i = 0; i <= a_bytes; i++) {
        for (gsize j = 0; j <= b_bytes; j++) {
            guint best = i + j;

            if (i > 0 && j > 0) {
                best = MIN(cost[i - 1][j], cost[i][j - 1]) + 1u;
                best = MIN(best, cost[i - 1][j - 1] + (same(a[i - 1], b[j - 1]) ? 0u : 1u));
            }
            if (i > 1 && j > 1 && same(a[i - 1], b[j - 2]) && same(a[i - 2], b[j - 1]))
                best = MIN(best, cost[i - 2][j - 2] + 1u);
            cost[i][j] = best;
        }
    }
    return cost[a_bytes][b_bytes];
}

const char *sg_suggest_nearest(const char *typed, const char *const *names)
{
    gsize typed_bytes = strlen(typed);
    guint least = MIN(typed_bytes / 3, 3) + 1;
    const char *nearest = NULL;

    for (; *names && typed_bytes <= NAME_MAX_BYTES; names++) {
        gsize bytes = strlen(*names);
        guint edits = bytes <= NAME_MAX_BYTES ? distance(typed, typed_bytes, *names, bytes) : least;

        if (edits < least) {
            least = edits;
            nearest = *names;
        }
    }
    return nearest;
}

char *sg_suggest(const char *typed, const char *const *names, const char *otherwise)
{
    const char *nearest = sg_suggest_nearest(typed, names);

    if (nearest)
        return g_strdup_printf("did you mean \"%s\"?", nearest);
    if (!names[0] || g_strv_length((char **)names) > LISTED_MAX)
        return g_strdup(otherwise);
    g_autofree char *list = g_strjoinv(", ", (char **)names);

    return g_strconcat("use one of: ", list, NULL);
}

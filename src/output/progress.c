#include "output/progress.h"

#include <stdio.h>
#include <unistd.h>

#include "core/clock.h"
#include "core/text.h"
#include "core/units.h"

#define QUIET_MS 500
#define HINT_MS 3000
#define REDRAW_MS 200
#define ERASE_LINE "\r\033[K"

struct SgProgress {
    const char *verb;
    gint64 began_ms;
    gint64 next_ms;
    const char *hint;
    gint64 hint_ms;
};

/* A process has one terminal line, whoever drew on it. */
static gboolean drawn;

SgProgress *sg_progress_new(const char *verb)
{
    SgProgress *progress = g_new(SgProgress, 1);
    gboolean terminal = isatty(STDERR_FILENO) && g_strcmp0(g_getenv("TERM"), "dumb") != 0;
    gint64 now_ms = sg_clock_boot_ms();

    *progress = (SgProgress){ verb, now_ms, terminal ? now_ms + QUIET_MS : G_MAXINT64 };
    return progress;
}

void sg_progress_free(SgProgress *progress)
{
    sg_progress_erase();
    g_free(progress);
}

void sg_progress_set_hint(SgProgress *progress, const char *hint)
{
    progress->hint = hint;
    progress->hint_ms = sg_clock_boot_ms() + HINT_MS;
}

void sg_progress_update(SgProgress *progress, guint64 rows, double fraction)
{
    gint64 now_ms = sg_clock_boot_ms();

    if (now_ms < progress->next_ms)
        return;
    if (progress->hint && now_ms >= progress->hint_ms)
        fprintf(stderr, ERASE_LINE "saltgate: %s\n", g_steal_pointer(&progress->hint));
    g_autofree char *spent = sg_duration_format_rough(now_ms - progress->began_ms);
    g_autofree char *share =
        fraction < 0 ? g_strdup("") : g_strdup_printf("%.0f%%, ", MIN(fraction, 1) * 100);

    fprintf(stderr, ERASE_LINE "%s: %s%" G_GUINT64_FORMAT " row%s in %s", progress->verb, share,
            rows, sg_plural_s(rows), spent);
    progress->next_ms = now_ms + REDRAW_MS;
    drawn = TRUE;
}

void sg_progress_erase(void)
{
    if (drawn)
        fputs(ERASE_LINE, stderr);
    drawn = FALSE;
}

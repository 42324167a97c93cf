/* screen.h: the gateway's status, laid out for a person. */
#pragma once

#include "cli/remote.h"

typedef struct SgScreen SgScreen;

/* With @trends, it keeps a history of each device's first number, for a sparkline. */
SgScreen *sg_screen_new(gboolean trends);
void sg_screen_free(SgScreen *screen);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SgScreen, sg_screen_free)

/* Takes a `status` reply. */
void sg_screen_update(SgScreen *screen, yajl_val status);

/* Moves the list of devices by @pages and @lines. */
void sg_screen_scroll(SgScreen *screen, int pages, int lines);

/* Printable lines, devices in trouble first. @columns and @rows bound them, unless they are 0. */
GPtrArray *sg_screen_render(SgScreen *screen, guint columns, guint rows);

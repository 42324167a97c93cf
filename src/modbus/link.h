/* link.h: the thread that polls the devices of one Modbus link. Call from one thread. */
#pragma once

#include "modbus/schedule.h"
#include "source/roster.h"

typedef struct SgLink SgLink;

/* Takes over @tasks (SgTask), even on failure. Once @stop_fd is readable, no wait lasts. */
SgLink *sg_link_start(SgLinkConfig *config, GPtrArray *tasks, SgWatchdog *watchdog, int stop_fd,
                      GError **error);

/* The thread takes these up after the reading that is under way. Takes over @tasks. */
void sg_link_update(SgLink *link, SgLinkConfig *config, GPtrArray *tasks);

/* Tells the thread to end, and does not wait. */
void sg_link_end(SgLink *link);
gboolean sg_link_has_ended(SgLink *link);

/* After sg_link_end(): waits for the thread, and frees. */
void sg_link_free(SgLink *link);

void sg_link_status(SgLink *link, SgLinkStatus *status);

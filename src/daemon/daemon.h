/* daemon.h: the life cycle of the process: signals, systemd and the main loop. */
#pragma once

#include "config/config.h"

/* Runs until SIGTERM or SIGINT. Call it before any thread exists. */
gboolean sg_daemon_run(SgConfig *config, GError **error);

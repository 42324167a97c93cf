/* report.h: how a program ends. */
#pragma once

#include <glib.h>

/* The last call of main(). Prints @error on stderr and returns the exit code for it, or returns
 * @status if there is none. While a thread waits for the KDC, it ends the process itself. */
int sg_cli_finish(const char *program, int status, const GError *error);

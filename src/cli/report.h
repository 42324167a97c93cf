/* report.h: how a program ends with an error. */
#pragma once

#include <glib.h>

/* Prints @error on stderr, and returns the exit code for it. */
int sg_cli_report(const char *program, const GError *error);

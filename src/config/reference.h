/* reference.h: the table of keys, for people. */
#pragma once

#include <glib.h>

/* A table for each section, and one of point options, as docs/configuration-keys.md holds them. */
char *sg_reference_markdown(void);

/* All of saltgate.conf(5). */
char *sg_reference_man(void);

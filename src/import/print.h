/* print.h: writes a list's entries as the lines of a [profile] section. */
#pragma once

#include "import/entry.h"

/* Appends a comment that says what was taken from which column. */
void sg_import_print_columns(const SgList *list, GString *out);

/* Appends a point or a comment for each of @entries, and to @notes why rows were left out. Returns
 * the number of points. */
guint sg_import_print_entries(const SgList *list, GArray *entries, const char *path, GString *out,
                              GString *notes);

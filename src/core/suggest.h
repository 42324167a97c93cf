/* suggest.h: "did you mean", for a name that is not known. */
#pragma once

#include <glib.h>

/* The one of @names, ended by NULL, that @typed is most likely a slip for; or NULL. */
const char *sg_suggest_nearest(const char *typed, const char *const *names);

/* The cure for a message: `did you mean "x"?`, else `use one of: a, b`, else @otherwise if there
 * are no names, or too many to list. */
char *sg_suggest(const char *typed, const char *const *names, const char *otherwise);

/* filter.h: chooses rows by device on the server. */
#pragma once

#include <glib.h>

typedef enum { SG_FILTER_ONLY, SG_FILTER_ALL_BUT } SgFilterSense;

/* What comes before the id in a key, as a Java regular expression. */
#define SG_FILTER_TIME_FIRST "\\d\\d\\.\\d{13}\\."
#define SG_FILTER_STATE "(?s:.[^\\x00]*\\x00)"

/* A filter for keys that are @lead and then exactly one of @ids, at least one, in UTF-8. Its
 * cost for a row does not grow with their number. */
char *sg_filter_devices(const char *lead, SgFilterSense sense, const GPtrArray *ids);

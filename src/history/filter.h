/* filter.h: chooses rows by device on the server. */
#pragma once

#include <glib.h>

typedef enum { SG_FILTER_ONLY, SG_FILTER_ALL_BUT } SgFilterSense;

/* The kinds of key, by where the id stands in them. */
typedef enum { SG_FILTER_TIME_FIRST, SG_FILTER_DEVICE_FIRST, SG_FILTER_STATE } SgFilterKeys;

/* A filter for keys with exactly one of @ids, at least one, in UTF-8. Its cost for a row does not
 * grow with their number. */
char *sg_filter_devices(SgFilterKeys keys, SgFilterSense sense, const GPtrArray *ids);

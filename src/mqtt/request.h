/* request.h: the messages that poll devices. A list holds a topic, then its payload, and so on. */
#pragma once

#include "config/config.h"

/* Adds the request for device @id, if @profile has one. @requests frees with g_free(). */
void sg_request_add(GPtrArray *requests, const SgProfile *profile, const char *id);

/* Devices that ask the same share one request. */
void sg_request_drop_repeats(GPtrArray *requests);

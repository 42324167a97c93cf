/* session.h: the subscriptions that a broker keeps for us. They outlive the daemon, and no broker
 * lists them, so they are remembered on disk. One thread at a time. */
#pragma once

#include "mqtt/client.h"

typedef struct SgSession SgSession;

SgSession *sg_session_open(const SgLinkConfig *link, const char *state_dir);
void sg_session_free(SgSession *session);

/* Subscribes to @filters, then ends every other subscription. Replaces the contents of @refused. */
gboolean sg_session_sync(SgSession *session, SgMqtt *mqtt, const GPtrArray *filters,
                         GPtrArray *refused, GError **error);

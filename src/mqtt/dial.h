/* dial.h: what comes before Paho connects, and why it could not. Paho resolves names while it holds
 * the mutex of all its connections, and gives no cause for a failure. Any thread may call. */
#pragma once

#include "config/config.h"

typedef struct {
    char *uri;      /* for Paho */
    char *password; /* or NULL */
} SgMqttDial;

/* Reads the password file anew, and finds an address at which the broker takes connections. */
SgMqttDial *sg_mqtt_dial(const SgLinkConfig *link, int cancel_fd, GError **error);
void sg_mqtt_dial_free(SgMqttDial *dial);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SgMqttDial, sg_mqtt_dial_free)

/* Cause and cure for the code of a CONNACK or DISCONNECT, in either version of MQTT. */
const char *sg_mqtt_dial_refusal(int reason);
gboolean sg_mqtt_dial_refuses_version(int reason);

/* Sets @error to why a connection ended before the broker had said anything. */
void sg_mqtt_dial_explain_close(const SgLinkConfig *link, int cancel_fd, GError **error);

/* payloads.h: the messages of a simulated MQTT device. */
#pragma once

#include "plant.h"

typedef struct SimMessage SimMessage;

/* A SimMessage for each topic that @device's points are on. It borrows @device. */
GPtrArray *sim_messages_new(const SimDevice *device);

const char *sim_message_topic(const SimMessage *message);

/* Replaces the text of @payload. */
void sim_message_write(const SimMessage *message, gint64 time_ms, SimFault fault, GString *payload);

/* @template for @device, with a word in place of each wildcard. */
char *sim_topic(const SimDevice *device, const char *template);

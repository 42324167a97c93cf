/* publisher.h: the simulated devices of one MQTT link. They publish each interval, on the clock's
 * ticks; those with a request_topic answer requests instead. It runs on GLib's main loop. */
#pragma once

#include "plant.h"

typedef struct SimPublisher SimPublisher;

/* Borrows @plant and @link. It connects, and connects again, by itself. */
SimPublisher *sim_publisher_new(GPtrArray *plant, const SgLinkConfig *link, GError **error);
void sim_publisher_free(SimPublisher *publisher);

/* buses.h: the simulator's Modbus servers: TCP, RTU over TCP, and RTU on a pseudo-terminal. They
 * run on GLib's main loop. */
#pragma once

#include "plant.h"

typedef struct SimBuses SimBuses;

/* Serves the Modbus devices of @plant, which is borrowed. */
SimBuses *sim_buses_open(GPtrArray *plant, GError **error);
void sim_buses_close(SimBuses *buses);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SimBuses, sim_buses_close)

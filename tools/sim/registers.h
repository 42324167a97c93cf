/* registers.h: a simulated device's answer to a Modbus read. */
#pragma once

#include "plant.h"

#define SIM_PDU_MAX_BYTES 253

/* @request is function, address and count: five bytes. @device is NULL for a unit that does not
 * exist. Returns the length of @reply. */
gsize sim_registers_answer(const SimDevice *device, SimFault fault, const guint8 *request,
                           guint8 reply[SIM_PDU_MAX_BYTES]);

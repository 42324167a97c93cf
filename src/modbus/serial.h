/* serial.h: a serial port, locked against other users and set up by libmodbus. One thread. */
#pragma once

#include <modbus.h>

#include "config/config.h"

typedef struct SgSerial SgSerial;

/* A port that another program holds is left as it is. Sets @context, which the caller frees after
 * sg_serial_close(). */
SgSerial *sg_serial_open(const SgLinkConfig *link, modbus_t **context, GError **error);

/* Restores the port's settings, and unlocks it. */
void sg_serial_close(SgSerial *serial);

/* modbus_site.h: configurations for the Modbus tests. */
#pragma once

#include "config/config.h"

/* Loads the formatted text, which must be valid. */
SgConfig *modbus_site(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* One device on a TCP link, with these further @keys. */
SgConfig *modbus_site_of_one(const char *keys);

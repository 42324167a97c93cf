/* sample.h: one reading of a device for a person to look at, with all that came over the wire. */
#pragma once

#include "modbus/wire.h"

typedef struct {
    gboolean asked;
    SgRequest request;
    SgReply reply;
} SgPointSample;

typedef struct {
    const SgDeviceConfig *device;
    guint requests;
    char *error; /* cause and cure unless every point was read */
    SgPointSample points[];
} SgModbusSample;

/* Reads every point of @device, which is borrowed, whatever its `every`. A wire that has failed to
 * open is not tried again. */
SgModbusSample *sg_modbus_sample_take(SgWire *wire, const SgDeviceConfig *device);
void sg_modbus_sample_free(SgModbusSample *sample);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SgModbusSample, sg_modbus_sample_free)

#include "modbus/sample.h"

#include "modbus/reader.h"

typedef struct {
    SgWire *wire;
    SgModbusSample *sample;
} Sampling;

static void exchange(void *data, const SgRequest *request, SgReply *reply)
{
    const Sampling *sampling = data;
    const SgDeviceConfig *device = sampling->sample->device;

    sg_wire_exchange(sampling->wire, device->unit, request, device->link->timeout_ms, reply);
    sampling->sample->requests += reply->outcome != SG_REPLY_NO_LINK;
}

static void take(void *data, const SgPoint *point, const SgRequest *request, const SgReply *reply)
{
    SgModbusSample *sample = ((Sampling *)data)->sample;

    sample->points[point - sample->device->profile->points] =
        (SgPointSample){ TRUE, *request, *reply };
}

SgModbusSample *sg_modbus_sample_take(SgWire *wire, const SgDeviceConfig *device)
{
    SgModbusSample *sample =
        g_malloc0(sizeof(SgModbusSample) + device->profile->n_points * sizeof(SgPointSample));
    g_autoptr(SgPlan) plan = sg_plan_new(device->profile, G_MAXINT64);
    g_autoptr(SgReader) reader = sg_reader_new(device, plan, 0);
    Sampling sampling = { wire, sample };
    SgReply reply = { SG_REPLY_NO_LINK };

    sample->device = device;
    if (!sg_wire_problem(wire) &&
        sg_reader_read(reader, 0, &(SgReaderIo){ exchange, take, &sampling }, &reply) ==
            SG_READ_DONE)
        sg_reader_take_warning(reader, &sample->error);
    else if (reply.outcome == SG_REPLY_NO_LINK)
        sample->error = g_strdup(sg_wire_problem(wire));
    else
        sample->error = sg_reply_explain(&reply, device);
    return sample;
}

void sg_modbus_sample_free(SgModbusSample *sample)
{
    if (sample)
        g_free(sample->error);
    g_free(sample);
}

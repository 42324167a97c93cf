#include "modbus/sample.h"

#include "modbus/reader.h"

/* Enough for the reader to learn a few reads that the device ignores. */
#define READINGS_MAX 12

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

/* Some devices ignore a read across a hole. As in the daemon, one that answers a short request is
 * asked again, until the reader has found its way. */
static gboolean read_all(SgReader *reader, Sampling *sampling, SgReply *reply)
{
    const SgReaderIo io = { exchange, take, sampling };
    const gboolean merges = sampling->sample->device->profile->n_points > 1;
    SgReply short_reply;

    for (guint i = 1; sg_reader_read(reader, 0, &io, reply) != SG_READ_DONE; i++) {
        if (i == READINGS_MAX || !merges || reply->outcome != SG_REPLY_SILENCE ||
            !sg_reader_probe(reader, &io, &short_reply))
            return FALSE;
    }
    return TRUE;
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
    if (!sg_wire_problem(wire) && read_all(reader, &sampling, &reply))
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

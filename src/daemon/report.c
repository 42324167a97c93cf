#include "daemon/report.h"

static void count_device(const SgDevice *device, const SgDeviceStatus *status, void *data)
{
    SgCatalogGateway *gateway = data;
    const char *id = sg_device_schema(device)->device;

    if (status->down && gateway->n_down++ < SG_CATALOG_LIST_MAX)
        g_ptr_array_add(gateway->down, g_strdup(id));
    for (guint i = 0; i < status->n_alarms; i++)
        if (status->alarms[i].active)
            sg_catalog_gateway_add_alarm(gateway, id, status->alarms[i].name);
}

void sg_report_to_catalog(SgWriter *writer, const SgSnapshot *snapshot, char *const *tags,
                          gint64 configured_ms)
{
    static const SgFleetHealth healths[] = { SG_FLEET_OK, SG_FLEET_DEGRADED, SG_FLEET_FAILING };
    SgCatalogGateway *gateway = sg_catalog_gateway_new(snapshot->gateway->name);

    gateway->health = healths[snapshot->health];
    gateway->version = g_strdup(SG_VERSION);
    gateway->clock_known = snapshot->writer.clock_known;
    gateway->clock_offset_ms = snapshot->writer.clock_offset_ms;
    gateway->n_devices = snapshot->devices->len;
    sg_catalog_pairs_replace(gateway->tags, tags);
    for (guint i = 0; i < MIN(snapshot->problems->len, SG_CATALOG_LIST_MAX); i++)
        g_ptr_array_add(gateway->problems, g_strdup(snapshot->problems->pdata[i]));
    for (guint i = 0; i < snapshot->devices->len; i++) {
        SgDevice *device = snapshot->devices->pdata[i];

        sg_device_look(device, count_device, gateway);
        sg_writer_describe(writer, (SgDeviceConfig *)sg_device_config(device),
                           sg_device_schema(device), configured_ms);
    }
    sg_writer_report(writer, gateway);
}

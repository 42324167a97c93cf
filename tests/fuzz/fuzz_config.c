/* The INI file. */
#include <stdint.h>

#include "config/words.h"
#include "load.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *text = g_utf8_make_valid((const char *)data, (gssize)size);

    /* It would read whatever files the input names. */
    sg_words_blank_invisibles(text);
    if (strcasestr(text, "include"))
        return 0;
    g_autoptr(SgConfig) config = fuzz_load(data, size, NULL);

    for (guint i = 0; config && i < config->devices->len; i++) {
        const SgDeviceConfig *device = config->devices->pdata[i];

        g_assert_true(device->profile->n_points > 0 && sg_device_config_equal(device, device));
        sg_schema_unref(sg_device_config_schema(device, "", device->id));
    }
    return 0;
}

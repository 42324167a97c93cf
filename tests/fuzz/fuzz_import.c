/* Point lists: whatever the importer prints must load. */
#include <stdint.h>

#include "import/import.h"
#include "load.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    SgImportOptions options = { "list", "p", "holding", sg_addressing_names[size % 3] };
    g_autoptr(GString) out = g_string_new(NULL);
    g_autoptr(GString) notes = g_string_new(NULL);
    g_autoptr(GError) error = NULL;

    if (sg_import(&options, (const char *)data, size, out, notes, NULL)) {
        sg_config_unref(fuzz_load(out->str, out->len, &error));
        g_assert_no_error(error);
    }
    return 0;
}

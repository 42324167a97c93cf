/* A server's reply to each kind of call. The first byte picks the call and the dialect. */
#include "../unit/support/fake_thrift.h"
#include "hbase/admin.h"

static const SgRowCell cell = { SG_SLICE("a"), SG_SLICE("1"), 5 };
static const SgRow row = { SG_SLICE("k"), &cell, 1 };
static const SgSlice keys[] = { SG_SLICE("k1"), SG_SLICE("k2") };

static gboolean use_page(SgPage *taken)
{
    g_autoptr(SgPage) page = taken;
    g_autoptr(GString) copy = g_string_new(NULL);

    for (guint i = 0; page && i < page->n_rows; i++) {
        const SgRow *found = &page->rows[i];

        g_string_append_len(copy, found->key.data, (gssize)found->key.bytes);
        for (const SgRowCell *at = found->cells; at < found->cells + found->n_cells; at++) {
            g_string_append_len(copy, at->qualifier.data, (gssize)at->qualifier.bytes);
            g_string_append_len(copy, at->value.data, (gssize)at->value.bytes);
        }
    }
    return page != NULL;
}

static gboolean use_list(GPtrArray *taken)
{
    g_autoptr(GPtrArray) list = taken;

    return list != NULL;
}

static gboolean describe_and_write_back(SgClient *client, GError **error)
{
    g_autoptr(SgDescriptor) descriptor = sg_admin_describe(client, "t", error);

    if (descriptor && descriptor->families->len > 0)
        sg_admin_modify_family(client, "t", descriptor->families->pdata[0], NULL);
    return descriptor != NULL;
}

static gboolean call(SgClient *client, guint which, GError **error)
{
    const SgScan scan = { .columns = { "f" }, .rows = 100 };
    gboolean exists;

    switch (which) {
    case 0:
        return sg_client_put(client, "t", "f", &row, 1, error);
    case 1:
        return use_page(sg_client_scan(client, "t", &scan, error));
    case 2:
        return use_page(sg_client_get(client, "t", &scan.columns, keys, 2, error));
    case 3:
        return describe_and_write_back(client, error);
    case 4:
        return use_list(sg_admin_list(client, error));
    case 5:
        return use_list(sg_admin_regions(client, "t", error));
    case 6:
        return sg_client_delete(client, "t", &row, 1, error);
    default:
        return sg_admin_exists(client, "t", &exists, error);
    }
}

int LLVMFuzzerTestOneInput(const guint8 *data, gsize bytes)
{
    g_autoptr(GError) error = NULL;

    if (bytes == 0)
        return 0;
    g_log_set_always_fatal(G_LOG_LEVEL_CRITICAL | G_LOG_LEVEL_WARNING);
    SgClient *client = fake_thrift_client(data[0] >> 1 & 1, data[0] & 1, 1);

    fake_thrift_accept(data + 1, bytes - 1, FALSE);
    if (call(client, data[0] >> 2 & 7, &error) == (error != NULL))
        abort();
    sg_client_diagnose(client, "t", &error);
    if (error && !g_utf8_validate(error->message, -1, NULL))
        abort();
    fake_thrift_end(client);
    return 0;
}

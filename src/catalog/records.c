/* The calls of catalog.h that read and write devices. A gateway's report can go with them. */
#include "catalog/catalog.h"
#include "catalog/encoding.h"
#include "catalog/gateway_row.h"
#include "catalog/rows.h"
#include "hbase/put.h"

#define DEVICE 'd'
#define DEVICE_CELLS_MAX 5
#define SHARED_LISTS_MAX 256

G_STATIC_ASSERT(DEVICE_CELLS_MAX >= SG_CATALOG_GATEWAY_CELLS);

/* Devices of one profile have the same columns. @lists maps their JSON to a device that has only
 * them. */
static void read_shared_columns(SgCatalogDevice *device, const char *json, GHashTable *lists)
{
    SgCatalogDevice *owner = g_hash_table_lookup(lists, json);

    if (!owner) {
        if (g_hash_table_size(lists) == SHARED_LISTS_MAX)
            g_hash_table_remove_all(lists);
        owner = sg_catalog_device_new("");
        sg_catalog_read_device(owner, json);
        g_hash_table_insert(lists, g_strdup(json), owner);
    }
    sg_catalog_device_share_columns(device, owner);
}

/* @lists is NULL if the device needs columns of its own. */
static SgCatalogDevice *read_cells(SgCatalogDevice *device, const SgRow *row, GHashTable *lists)
{
    device->last_ms = sg_catalog_rows_number(row, "last_ms");
    for (const SgRowCell *cell = row->cells; cell < row->cells + row->n_cells; cell++) {
        g_autofree char *text = sg_catalog_rows_text(cell->value);

        if (sg_catalog_rows_is_cell(cell, "gateway") && *text && !device->gateway)
            device->gateway = g_steal_pointer(&text);
        else if (lists && sg_catalog_rows_is_cell(cell, "columns"))
            read_shared_columns(device, text, lists);
        else if (*text == '{')
            sg_catalog_read_device(device, text);
    }
    return device;
}

static gpointer read_device(const SgRow *row, gpointer lists)
{
    g_autofree char *id = sg_catalog_rows_id(row);

    return read_cells(sg_catalog_device_new(id), row, lists);
}

/* The cells that hold JSON. */
static const struct {
    SgCatalogParts part;
    SgSlice qualifier;
    void (*write)(SgJson *out, const SgCatalogDevice *device);
} device_cells[] = {
    { SG_CATALOG_COLUMNS, SG_SLICE("columns"), sg_catalog_write_columns },
    { SG_CATALOG_TAGS, SG_SLICE("tags"), sg_catalog_write_tags },
    { SG_CATALOG_TIMES, SG_SLICE("times"), sg_catalog_write_times },
};

static SgColumns device_columns(SgCatalogParts parts, SgSlice qualifiers[DEVICE_CELLS_MAX])
{
    SgColumns columns = { SG_CATALOG_FAMILY, qualifiers, 2 };

    qualifiers[0] = sg_slice_of("gateway");
    qualifiers[1] = sg_slice_of("last_ms");
    for (guint i = 0; i < G_N_ELEMENTS(device_cells); i++)
        if (parts & device_cells[i].part)
            qualifiers[columns.n_qualifiers++] = device_cells[i].qualifier;
    return columns;
}

GPtrArray *sg_catalog_devices(SgClient *client, const char *table, const char *const *ids,
                              SgCatalogParts parts, GError **error)
{
    g_autoptr(GPtrArray) devices = sg_catalog_device_array_new();
    SgSlice qualifiers[DEVICE_CELLS_MAX];
    const SgColumns columns = device_columns(parts, qualifiers);
    g_autoptr(GHashTable) lists =
        parts & SG_CATALOG_READ_ONLY && !(parts & SG_CATALOG_TIMES)
            ? g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
                                    (GDestroyNotify)sg_catalog_device_free)
            : NULL;

    if (ids) {
        g_autoptr(SgPage) page = sg_catalog_rows_get(client, table, DEVICE, ids, &columns, error);

        if (!page)
            return NULL;
        sg_catalog_rows_read(page, read_device, lists, devices);
    } else if (!sg_catalog_rows_scan(client, table, DEVICE, &columns, read_device, lists, devices,
                                     error)) {
        return NULL;
    }
    g_ptr_array_sort(devices, sg_catalog_device_compare);
    return g_steal_pointer(&devices);
}

/* Encodes one row at a time: the devices, and then the gateway. */
typedef struct {
    SgCatalogParts parts;
    const SgCatalogGateway *gateway;
    guint n_devices;
    const GPtrArray *devices; /* or NULL, and they are made */
    SgCatalogMake make;
    void *data;
    guint n_encoded; /* the latest row may be asked for again */
    GStringChunk *text;
    GString *value;
    SgJson *json; /* writes to the value */
    SgRowCell cells[DEVICE_CELLS_MAX];
    SgRow row;
} Encoder;

static void add_cell(Encoder *encoder, SgSlice qualifier, const char *value)
{
    encoder->cells[encoder->row.n_cells++] =
        (SgRowCell){ qualifier, sg_slice_of(g_string_chunk_insert(encoder->text, value)),
                     SG_SERVER_TIME };
}

static void encode_device(Encoder *encoder, const SgCatalogDevice *device)
{
    GString *value = encoder->value;

    encoder->row.key = sg_catalog_rows_key(encoder->text, DEVICE, device->id);
    if (encoder->parts & SG_CATALOG_TAGS)
        add_cell(encoder, sg_slice_of("gateway"), device->gateway ? device->gateway : "");
    g_string_printf(value, "%" G_GINT64_FORMAT, device->last_ms);
    if (encoder->parts & SG_CATALOG_TIMES)
        add_cell(encoder, sg_slice_of("last_ms"), value->str);
    for (guint i = 0; i < G_N_ELEMENTS(device_cells); i++) {
        if (!(encoder->parts & device_cells[i].part))
            continue;
        g_string_truncate(value, 0);
        sg_json_object(encoder->json, NULL);
        device_cells[i].write(encoder->json, device);
        sg_json_end(encoder->json);
        add_cell(encoder, device_cells[i].qualifier, value->str);
    }
}

static void encode_row(Encoder *encoder, guint index)
{
    g_string_chunk_clear(encoder->text);
    encoder->row = (SgRow){ .cells = encoder->cells };
    if (index == encoder->n_devices) {
        encoder->row = sg_catalog_gateway_row(encoder->gateway, encoder->text, encoder->cells);
    } else if (encoder->devices) {
        encode_device(encoder, encoder->devices->pdata[index]);
    } else {
        g_autoptr(SgCatalogDevice) device = encoder->make(encoder->data, index);

        if (device)
            encode_device(encoder, device);
    }
}

static const SgRow *row_at(void *data, guint index)
{
    Encoder *encoder = data;

    if (index + 1 != encoder->n_encoded)
        encode_row(encoder, index);
    encoder->n_encoded = index + 1;
    return encoder->row.n_cells ? &encoder->row : NULL;
}

static gboolean put_rows(SgClient *client, const char *table, Encoder *encoder, GError **error)
{
    g_autofree char *name = sg_catalog_table_name(table);
    g_autoptr(GStringChunk) text = g_string_chunk_new(1024);
    g_autoptr(GString) value = g_string_new(NULL);
    g_autoptr(SgJson) json = sg_json_new(value);
    const SgPuts puts = { name, SG_CATALOG_FAMILY, encoder->n_devices + (encoder->gateway != NULL),
                          row_at, encoder };

    encoder->text = text;
    encoder->value = value;
    encoder->json = json;
    return sg_puts_store(client, &puts, error) || sg_catalog_rows_explain(client, name, error);
}

gboolean sg_catalog_put(SgClient *client, const char *table, const GPtrArray *devices,
                        SgCatalogParts parts, const SgCatalogGateway *gateway, GError **error)
{
    return put_rows(client, table,
                    &(Encoder){ parts, gateway, devices ? devices->len : 0, devices }, error);
}

gboolean sg_catalog_put_each(SgClient *client, const char *table, guint n_devices,
                             SgCatalogMake make, void *data, SgCatalogParts parts,
                             const SgCatalogGateway *gateway, GError **error)
{
    return put_rows(client, table, &(Encoder){ parts, gateway, n_devices, NULL, make, data },
                    error);
}

typedef struct {
    const char *const *ids;
    const SgPage *page; /* a row for each id */
    SgCatalogUpdate update;
    void *data;
} Updating;

static SgCatalogDevice *make_updated(void *data, guint index)
{
    const Updating *updating = data;
    const SgRow *row = &updating->page->rows[index];
    g_autoptr(SgCatalogDevice) entry =
        read_cells(sg_catalog_device_new(updating->ids[index]), row, NULL);

    return updating->update(updating->data, index, entry) ? g_steal_pointer(&entry) : NULL;
}

gboolean sg_catalog_update(SgClient *client, const char *table, const char *const *ids,
                           SgCatalogUpdate update, void *data, GError **error)
{
    SgSlice qualifiers[DEVICE_CELLS_MAX];
    const SgColumns columns = device_columns(SG_CATALOG_ALL, qualifiers);
    g_autoptr(SgPage) page = sg_catalog_rows_get(client, table, DEVICE, ids, &columns, error);

    return page &&
           sg_catalog_put_each(client, table, page->n_rows, make_updated,
                               &(Updating){ ids, page, update, data }, SG_CATALOG_ALL, NULL, error);
}

gboolean sg_catalog_register(SgClient *client, const char *table, const GPtrArray *devices,
                             GError **error)
{
    g_autofree const char **ids = g_new0(const char *, devices->len + 1);

    for (guint i = 0; i < devices->len; i++)
        ids[i] = ((SgCatalogDevice *)devices->pdata[i])->id;
    g_autoptr(GPtrArray) known = sg_catalog_devices(client, table, ids, SG_CATALOG_ALL, error);

    if (!known)
        return FALSE;
    g_autoptr(GHashTable) by_id = sg_catalog_device_index(known);

    for (guint i = 0; i < devices->len; i++) {
        SgCatalogDevice *device = g_hash_table_lookup(by_id, ids[i]);

        if (!device) {
            device = sg_catalog_device_new(ids[i]);
            g_ptr_array_add(known, device);
            g_hash_table_insert(by_id, device->id, device);
        }
        sg_catalog_device_merge(device, devices->pdata[i]);
    }
    return sg_catalog_put(client, table, known, SG_CATALOG_ALL, NULL, error);
}

gboolean sg_catalog_remove(SgClient *client, const char *table, const char *const *ids,
                           GError **error)
{
    guint n_found;

    return sg_catalog_rows_remove(client, table, DEVICE, ids, &n_found, error);
}

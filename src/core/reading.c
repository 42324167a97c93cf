#include "core/reading.h"

#include <stdatomic.h>

#include "core/salt.h"

const char *const sg_state_columns[] = { "PERMISSION", "ONLINE", "OFFLINE", "ERROR", "STANDBY" };

SgSchema *sg_schema_new(const char *device, gint64 interval_ms, const char *const *columns,
                        guint n_columns)
{
    static _Atomic guint64 last_serial;
    gsize head_bytes = sizeof(SgSchema) + (n_columns + 1) * sizeof(char *);
    gsize bytes = head_bytes + strlen(device) + 1;

    for (guint i = 0; i < n_columns; i++)
        bytes += strlen(columns[i]) + 1;
    SgSchema *schema = g_atomic_rc_box_alloc(bytes);
    char *text = (char *)schema + head_bytes;

    *schema = (SgSchema){ ++last_serial, text, interval_ms, n_columns, sg_salt_hash(device) };
    text = g_stpcpy(text, device) + 1;
    for (guint i = 0; i < n_columns; i++) {
        schema->columns[i] = text;
        text = g_stpcpy(text, columns[i]) + 1;
    }
    schema->columns[n_columns] = text;
    return schema;
}

SgSchema *sg_schema_ref(SgSchema *schema)
{
    return g_atomic_rc_box_acquire(schema);
}

void sg_schema_unref(SgSchema *schema)
{
    if (schema)
        g_atomic_rc_box_release(schema);
}

void sg_cells_append(GString *cells, guint column, const char *text, gsize bytes)
{
    const guint16 header[2] = { column, bytes };
    gsize at = cells->len;

    g_string_set_size(cells, at + sizeof header + bytes);
    memcpy(cells->str + at, header, sizeof header);
    memcpy(cells->str + at + sizeof header, text, bytes);
}

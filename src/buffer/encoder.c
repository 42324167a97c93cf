#include "buffer/encoder.h"

#define APART_BYTES 4096

typedef struct {
    SgSchema *schema;
    gint64 end;
    gsize bytes;
} Definition;

static void definition_clear(gpointer data)
{
    sg_schema_unref(((Definition *)data)->schema);
}

void sg_encoder_init(SgEncoder *encoder)
{
    *encoder = (SgEncoder){
        .out = g_string_new(NULL),
        .salt = g_random_int(),
        .ids = g_hash_table_new(NULL, NULL),
        .definitions = g_array_new(FALSE, FALSE, sizeof(Definition)),
    };
    g_array_set_clear_func(encoder->definitions, definition_clear);
}

void sg_encoder_clear(SgEncoder *encoder)
{
    g_string_free(encoder->out, TRUE);
    g_hash_table_unref(encoder->ids);
    g_array_unref(encoder->definitions);
    g_free(encoder->reason);
}

void sg_encoder_restart(SgEncoder *encoder)
{
    g_hash_table_remove_all(encoder->ids);
    g_array_set_size(encoder->definitions, 0);
    g_free(encoder->reason);
    *encoder = (SgEncoder){
        .out = g_string_truncate(encoder->out, 0),
        .salt = encoder->salt + 1,
        .ids = encoder->ids,
        .definitions = encoder->definitions,
    };
}

static guint32 define(SgEncoder *encoder, SgSchema *schema, gint64 offset)
{
    gpointer known = g_hash_table_lookup(encoder->ids, schema);

    if (known)
        return GPOINTER_TO_UINT(known) - 1;
    guint32 id = encoder->definitions->len;
    gsize start = encoder->out->len;

    sg_frame_append_definition(encoder->out, encoder->salt, id, schema);
    Definition definition = { sg_schema_ref(schema), offset + encoder->out->len,
                              encoder->out->len - start };

    g_array_append_val(encoder->definitions, definition);
    g_hash_table_insert(encoder->ids, schema, GUINT_TO_POINTER(id + 1));
    encoder->definition_bytes += definition.bytes;
    encoder->owed_bytes += definition.bytes;
    return id;
}

void sg_encoder_add(SgEncoder *encoder, const SgSpoolRecord *record, const char *reason,
                    gint64 offset)
{
    guint32 id = define(encoder, record->reading.schema, offset);

    if (reason && g_strcmp0(reason, encoder->reason) != 0) {
        g_free(encoder->reason);
        encoder->reason = g_strdup(reason);
        sg_frame_append_reason(encoder->out, encoder->salt, reason);
    }
    sg_frame_append_row(encoder->out, encoder->salt, encoder->rows++, id, record);
}

void sg_encoder_repeat_definitions(SgEncoder *encoder, gint64 offset)
{
    for (guint id = encoder->n_far; id < encoder->definitions->len; id++) {
        const Definition *definition = &g_array_index(encoder->definitions, Definition, id);
        gboolean far = id == encoder->n_far &&
                       offset + (gint64)encoder->out->len >= definition->end + APART_BYTES;

        if (far || id >= encoder->n_near)
            sg_frame_append_definition(encoder->out, encoder->salt, id, definition->schema);
        if (far) {
            encoder->n_far++;
            encoder->owed_bytes -= definition->bytes;
        }
    }
    encoder->n_near = encoder->definitions->len;
}

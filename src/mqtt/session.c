#include "mqtt/session.h"

#include "mqtt/memory.h"

struct SgSession {
    char *path;
    GPtrArray *held; /* every filter that the broker may have; as in the file */
};

SgSession *sg_session_open(const SgLinkConfig *link, const char *state_dir)
{
    SgSession *session = g_new(SgSession, 1);
    /* Not by address as well: the broker may be the same under another. */
    g_autofree char *key = g_strconcat(link->name, "\n", link->client_id, NULL);
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, key, -1);

    session->path = g_strdup_printf("%s/mqtt-topics-%.16s", state_dir, digest);
    session->held = sg_memory_load(session->path);
    return session;
}

void sg_session_free(SgSession *session)
{
    g_ptr_array_unref(session->held);
    g_free(session->path);
    g_free(session);
}

/* Copies of those of @these that are not among @others. */
static GPtrArray *without(const GPtrArray *these, const GPtrArray *others)
{
    g_autoptr(GHashTable) set = g_hash_table_new(g_str_hash, g_str_equal);
    GPtrArray *rest = g_ptr_array_new_with_free_func(g_free);

    for (guint i = 0; i < others->len; i++)
        g_hash_table_add(set, others->pdata[i]);
    for (guint i = 0; i < these->len; i++) {
        if (!g_hash_table_contains(set, these->pdata[i]))
            g_ptr_array_add(rest, g_strdup(these->pdata[i]));
    }
    return rest;
}

gboolean sg_session_sync(SgSession *session, SgMqtt *mqtt, const GPtrArray *filters,
                         GPtrArray *refused, GError **error)
{
    g_autoptr(GPtrArray) coming = without(filters, session->held);
    g_autoptr(GPtrArray) leaving = without(session->held, filters);

    if (coming->len > 0) {
        g_ptr_array_extend_and_steal(session->held, g_steal_pointer(&coming));
        sg_memory_save(session->path, session->held);
    }
    g_ptr_array_set_size(refused, 0);
    if (!sg_mqtt_subscribe(mqtt, filters, leaving, refused, error))
        return FALSE;
    if (leaving->len > 0) {
        g_autoptr(GPtrArray) before = session->held;

        session->held = without(before, leaving);
        sg_memory_save(session->path, session->held);
    }
    return TRUE;
}

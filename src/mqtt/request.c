#include "mqtt/request.h"

void sg_request_add(GPtrArray *requests, const SgProfile *profile, const char *id)
{
    if (!profile->request_topic)
        return;
    g_ptr_array_add(requests, sg_template_expand(profile->request_topic, id));
    g_ptr_array_add(requests, sg_template_expand(profile->request_payload ?: "", id));
}

void sg_request_drop_repeats(GPtrArray *requests)
{
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    char **pairs = (char **)requests->pdata;
    guint kept = 0;

    for (guint i = 0; i < requests->len; i += 2) {
        if (!g_hash_table_add(seen, g_strconcat(pairs[i], "#", pairs[i + 1], NULL)))
            continue;
        for (guint j = i; j < i + 2; j++, kept++) {
            char *repeat = pairs[kept];

            pairs[kept] = pairs[j];
            pairs[j] = repeat;
        }
    }
    g_ptr_array_set_size(requests, kept);
}

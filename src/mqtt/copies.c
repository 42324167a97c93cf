#include "mqtt/copies.h"

#include <string.h>

#include "mqtt/topics.h"

struct SgCopies {
    SgTopicTree *leaving;
    GString *first; /* the topic, a NUL and the payload; empty after a second copy */
};

SgCopies *sg_copies_new(const GPtrArray *leaving)
{
    SgCopies *copies = g_new(SgCopies, 1);

    *copies = (SgCopies){ sg_topic_tree_new(), g_string_new(NULL) };
    for (guint i = 0; i < leaving->len; i++)
        sg_topic_tree_add(copies->leaving, leaving->pdata[i], copies);
    return copies;
}

void sg_copies_free(SgCopies *copies)
{
    if (!copies)
        return;
    sg_topic_tree_free(copies->leaving);
    g_string_free(copies->first, TRUE);
    g_free(copies);
}

gboolean sg_copies_is_second(SgCopies *copies, const SgMessage *message)
{
    g_autoptr(GPtrArray) filters = g_ptr_array_new();
    g_autoptr(GString) before = copies->first;

    copies->first = g_string_new(NULL);
    sg_topic_tree_find(copies->leaving, message->topic, filters);
    if (filters->len == 0 || message->retained)
        return FALSE;
    g_string_append_len(copies->first, message->topic, strlen(message->topic) + 1);
    g_string_append_len(copies->first, message->payload.text, message->payload.bytes);
    if (!g_string_equal(copies->first, before))
        return FALSE;
    g_string_truncate(copies->first, 0);
    return TRUE;
}

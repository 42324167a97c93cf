#include "source/roster.h"

struct SgRoster {
    char *prefix;
    SgSink sink;
    GMutex lock;
    GTree *devices; /* id -> SgDevice, which owns the id */
};

static int compare_ids(gconstpointer a, gconstpointer b, gpointer unused)
{
    return strcmp(a, b);
}

SgRoster *sg_roster_new(const char *prefix, const SgSink *sink)
{
    SgRoster *roster = g_new0(SgRoster, 1);

    roster->prefix = g_strdup(prefix);
    roster->sink = *sink;
    g_mutex_init(&roster->lock);
    roster->devices = g_tree_new_full(compare_ids, NULL, NULL, (GDestroyNotify)sg_device_unref);
    return roster;
}

void sg_roster_free(SgRoster *roster)
{
    if (!roster)
        return;
    g_tree_unref(roster->devices);
    g_mutex_clear(&roster->lock);
    g_free(roster->prefix);
    g_free(roster);
}

SgDevice *sg_roster_add(SgRoster *roster, SgDeviceConfig *config, const char *id, GError **error)
{
    g_autofree char *stored_id = g_strconcat(roster->prefix, id, NULL);

    if (!sg_device_id_check(stored_id, error))
        return NULL;
    SgDevice *device = sg_device_new(config, roster->prefix, id, &roster->sink);

    g_mutex_lock(&roster->lock);
    g_tree_replace(roster->devices, (char *)sg_device_id(device), sg_device_ref(device));
    g_mutex_unlock(&roster->lock);
    return device;
}

void sg_roster_remove(SgRoster *roster, SgDevice *device)
{
    g_mutex_lock(&roster->lock);
    if (g_tree_lookup(roster->devices, sg_device_id(device)) == device)
        g_tree_remove(roster->devices, sg_device_id(device));
    g_mutex_unlock(&roster->lock);
    sg_device_unref(device);
}

static gboolean add_reference(gpointer id, gpointer device, gpointer list)
{
    g_ptr_array_add(list, sg_device_ref(device));
    return FALSE;
}

GPtrArray *sg_roster_list(SgRoster *roster)
{
    GPtrArray *list = g_ptr_array_new_with_free_func((GDestroyNotify)sg_device_unref);

    g_mutex_lock(&roster->lock);
    g_tree_foreach(roster->devices, add_reference, list);
    g_mutex_unlock(&roster->lock);
    return list;
}

gboolean sg_roster_clock_is_set(SgRoster *roster)
{
    return roster->sink.clock_is_set(roster->sink.data);
}

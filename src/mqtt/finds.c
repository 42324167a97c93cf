#include "mqtt/finds.h"

#include "core/error.h"
#include "mqtt/memory.h"

#define FILE_NAME "mqtt-devices"

typedef struct {
    const SgDeviceConfig *config;
    GPtrArray *ids;
} Section;

struct SgFinds {
    char *path;
    GMutex lock;
    GPtrArray *lines; /* as in the file: the section, a tab and the id, oldest first */
    SgConfig *config;
    GHashTable *sections; /* by name */
    GHashTable *owners;   /* id -> Section */
};

static void section_free(gpointer section)
{
    g_ptr_array_unref(((Section *)section)->ids);
    g_free(section);
}

SgFinds *sg_finds_open(const char *state_dir)
{
    SgFinds *finds = g_new0(SgFinds, 1);

    finds->path = g_build_filename(state_dir, FILE_NAME, NULL);
    g_mutex_init(&finds->lock);
    finds->lines = sg_memory_load(finds->path);
    finds->sections = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, section_free);
    finds->owners = g_hash_table_new(g_str_hash, g_str_equal);
    return finds;
}

void sg_finds_free(SgFinds *finds)
{
    if (!finds)
        return;
    g_hash_table_unref(finds->owners);
    g_hash_table_unref(finds->sections);
    g_clear_pointer(&finds->config, sg_config_unref);
    g_ptr_array_unref(finds->lines);
    g_mutex_clear(&finds->lock);
    g_free(finds->path);
    g_free(finds);
}

/* Adds a line, unless it refuses. */
static gboolean claim(SgFinds *finds, const char *name, const char *id, GError **error)
{
    Section *section = g_hash_table_lookup(finds->sections, name);
    const Section *owner = g_hash_table_lookup(finds->owners, id);

    if (!section || g_hash_table_contains(finds->config->devices_by_id, id))
        return FALSE;
    g_autofree char *stored_id = g_strconcat(finds->config->gateway.device_prefix, id, NULL);

    if (!sg_device_id_check(id, error) || !sg_device_id_check(stored_id, error) ||
        !sg_profile_check_id(section->config->profile, id, error))
        return FALSE;
    if (owner)
        return sg_fail(error, SG_ERROR_FAILED,
                       "[devices %s] has found that id already; if it is one device, give one "
                       "section both topics",
                       owner->config->id);
    if (section->ids->len >= section->config->max_devices)
        return sg_fail(error, SG_ERROR_FAILED, "the section has its %u devices; raise max_devices",
                       section->config->max_devices);
    char *line = g_strconcat(name, "\t", id, NULL);
    char *kept_id = line + strlen(name) + 1;

    g_ptr_array_add(finds->lines, line);
    g_ptr_array_add(section->ids, kept_id);
    g_hash_table_insert(finds->owners, kept_id, section);
    return TRUE;
}

static void take_sections(SgFinds *finds, SgConfig *config)
{
    G_GNUC_UNUSED g_autoptr(SgConfig) before = finds->config;

    finds->config = sg_config_ref(config);
    g_hash_table_remove_all(finds->owners);
    g_hash_table_remove_all(finds->sections);
    for (guint i = 0; i < config->devices->len; i++) {
        const SgDeviceConfig *device = config->devices->pdata[i];

        if (device->wildcard)
            g_hash_table_insert(
                finds->sections, device->id,
                g_memdup2(&(Section){ device, g_ptr_array_new() }, sizeof(Section)));
    }
}

void sg_finds_configure(SgFinds *finds, SgConfig *config)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&finds->lock);
    g_autoptr(GPtrArray) known = finds->lines;

    take_sections(finds, config);
    finds->lines = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < known->len; i++) {
        char *line = known->pdata[i], *tab = strrchr(line, '\t');

        if (tab) {
            *tab = '\0';
            claim(finds, line, tab + 1, NULL);
        }
    }
    if (finds->lines->len != known->len)
        sg_memory_save(finds->path, finds->lines);
}

GPtrArray *sg_finds_list(SgFinds *finds, const SgDeviceConfig *section)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&finds->lock);
    const Section *found = g_hash_table_lookup(finds->sections, section->id);
    GPtrArray *ids = g_ptr_array_new_with_free_func(g_free);

    for (guint i = 0; i < found->ids->len; i++)
        g_ptr_array_add(ids, g_strdup(found->ids->pdata[i]));
    return ids;
}

gboolean sg_finds_claim(SgFinds *finds, const SgDeviceConfig *section, const char *id,
                        GError **error)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&finds->lock);

    if (!claim(finds, section->id, id, error))
        return FALSE;
    sg_memory_append(finds->path, finds->lines->pdata[finds->lines->len - 1]);
    return TRUE;
}

const SgDeviceConfig *sg_finds_look_up(const SgConfig *config, const char *id)
{
    g_autofree char *path = g_build_filename(config->gateway.spool_dir, FILE_NAME, NULL);
    g_autoptr(GPtrArray) lines = sg_memory_load(path);

    for (guint i = 0; i < config->devices->len; i++) {
        const SgDeviceConfig *device = config->devices->pdata[i];
        g_autofree char *line = device->wildcard ? g_strconcat(device->id, "\t", id, NULL) : NULL;

        if (line && g_ptr_array_find_with_equal_func(lines, line, g_str_equal, NULL))
            return device;
    }
    return NULL;
}

#include "mqtt/discovered.h"

#include "core/clock.h"
#include "core/error.h"
#include "core/state_file.h"
#include "core/text.h"

/* Each line is a section, a tab and an id. */
#define FILE_NAME "mqtt-devices"
#define REWRITE_PAUSE_MS (30 * SG_SECOND_MS)

typedef struct {
    const SgDeviceConfig *config;
    GQueue ids; /* oldest first */
} Section;

typedef struct {
    Section *section;
    GList link; /* in the section's ids */
    char id[];
} Entry;

struct SgDiscovered {
    char *directory, *path;
    GMutex lock;
    SgConfig *config;
    GHashTable *sections; /* by name */
    GHashTable *entries;  /* by id */
    gboolean file_is_old, write_failed;
    gint64 next_rewrite_ms;
};

SgDiscovered *sg_discovered_open(const char *state_dir)
{
    SgDiscovered *discovered = g_new0(SgDiscovered, 1);

    discovered->directory = g_strdup(state_dir);
    discovered->path = g_build_filename(state_dir, FILE_NAME, NULL);
    g_mutex_init(&discovered->lock);
    discovered->sections = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
    discovered->entries = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
    return discovered;
}

static GPtrArray *format_lines(const SgDiscovered *discovered)
{
    GPtrArray *lines = g_ptr_array_new_with_free_func(g_free);
    GHashTableIter all;
    gpointer name, section;

    for (g_hash_table_iter_init(&all, discovered->sections);
         g_hash_table_iter_next(&all, &name, &section);) {
        for (const GList *link = ((Section *)section)->ids.head; link; link = link->next)
            g_ptr_array_add(lines, g_strconcat(name, "\t", link->data, NULL));
    }
    return lines;
}

static void note_write(SgDiscovered *discovered, const GError *error)
{
    if (error && !discovered->write_failed)
        sg_log(SG_LOG_WARNING, NULL, "the list of found devices cannot be saved for now: %s",
               error->message);
    discovered->write_failed = error != NULL;
    discovered->file_is_old |= error != NULL;
}

static void rewrite_if_old(SgDiscovered *discovered)
{
    if (!discovered->file_is_old)
        return;
    g_autoptr(GPtrArray) lines = format_lines(discovered);
    g_autoptr(GError) error = NULL;

    discovered->file_is_old = FALSE;
    sg_state_file_write(discovered->path, lines, &error);
    note_write(discovered, error);
}

void sg_discovered_free(SgDiscovered *discovered)
{
    if (!discovered)
        return;
    rewrite_if_old(discovered);
    g_hash_table_unref(discovered->entries);
    g_hash_table_unref(discovered->sections);
    g_clear_pointer(&discovered->config, sg_config_unref);
    g_mutex_clear(&discovered->lock);
    g_free(discovered->directory);
    g_free(discovered->path);
    g_free(discovered);
}

const char *sg_discovered_directory(const SgDiscovered *discovered)
{
    return discovered->directory;
}

static gboolean check(const SgDiscovered *discovered, const Section *section, const char *id,
                      GError **error)
{
    const Entry *taken = g_hash_table_lookup(discovered->entries, id);
    gpointer configured = NULL;

    if (!section ||
        g_hash_table_lookup_extended(discovered->config->devices_by_id, id, NULL, &configured))
        return configured &&
               sg_fail(error, SG_ERROR_FAILED,
                       "the id \"%s\" belongs to a configured device on link \"%s\"; rename one of "
                       "the two",
                       id, ((SgDeviceConfig *)configured)->link->name);
    g_autofree char *stored_id = g_strconcat(discovered->config->gateway.device_prefix, id, NULL);

    if (!sg_device_id_check(id, error) || !sg_device_id_check(stored_id, error) ||
        !sg_profile_check_id(section->config->profile, id, error))
        return FALSE;
    return !taken || sg_fail(error, SG_ERROR_FAILED,
                             "[devices %s] has found the id \"%s\" already; if it is one device, "
                             "give one section both topics",
                             taken->section->config->id, id);
}

static gboolean claim(SgDiscovered *discovered, const char *name, const char *id, GError **error)
{
    Section *section = g_hash_table_lookup(discovered->sections, name);

    if (!check(discovered, section, id, error))
        return FALSE;
    if (section->ids.length >= section->config->max_devices)
        return sg_fail(error, SG_ERROR_FAILED,
                       "the section has its %u device%s, and none is offline; raise max_devices",
                       section->config->max_devices, sg_plural_s(section->config->max_devices));
    Entry *entry = g_malloc0(sizeof *entry + strlen(id) + 1);

    entry->section = section;
    entry->link.data = memcpy(entry->id, id, strlen(id) + 1);
    g_queue_push_tail_link(&section->ids, &entry->link);
    g_hash_table_insert(discovered->entries, entry->id, entry);
    return TRUE;
}

static void take_sections(SgDiscovered *discovered, SgConfig *config)
{
    G_GNUC_UNUSED g_autoptr(SgConfig) before = discovered->config;

    discovered->config = sg_config_ref(config);
    g_hash_table_remove_all(discovered->entries);
    g_hash_table_remove_all(discovered->sections);
    for (guint i = 0; i < config->devices->len; i++) {
        const SgDeviceConfig *device = config->devices->pdata[i];

        if (device->wildcard)
            g_hash_table_insert(discovered->sections, device->id,
                                g_memdup2(&(Section){ device }, sizeof(Section)));
    }
}

void sg_discovered_configure(SgDiscovered *discovered, SgConfig *config)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&discovered->lock);
    g_autoptr(GPtrArray) lines =
        discovered->config ? format_lines(discovered) : sg_state_file_read(discovered->path);

    take_sections(discovered, config);
    for (guint i = 0; i < lines->len; i++) {
        char *line = lines->pdata[i], *tab = strrchr(line, '\t');

        if (tab)
            *tab = '\0';
        discovered->file_is_old |= !tab || !claim(discovered, line, tab + 1, NULL);
    }
    rewrite_if_old(discovered);
}

GPtrArray *sg_discovered_list(SgDiscovered *discovered, const SgDeviceConfig *section)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&discovered->lock);
    const Section *found = g_hash_table_lookup(discovered->sections, section->id);
    GPtrArray *ids = g_ptr_array_new_with_free_func(g_free);

    for (const GList *link = found->ids.head; link; link = link->next)
        g_ptr_array_add(ids, g_strdup(link->data));
    return ids;
}

gboolean sg_discovered_check(SgDiscovered *discovered, const SgDeviceConfig *section,
                             const char *id, GError **error)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&discovered->lock);

    return check(discovered, g_hash_table_lookup(discovered->sections, section->id), id, error);
}

gboolean sg_discovered_claim(SgDiscovered *discovered, const SgDeviceConfig *section,
                             const char *id, GError **error)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&discovered->lock);
    g_autofree char *line = g_strconcat(section->id, "\t", id, NULL);
    g_autoptr(GError) write_error = NULL;

    if (!claim(discovered, section->id, id, error))
        return FALSE;
    sg_state_file_append(discovered->path, line, FALSE, &write_error);
    note_write(discovered, write_error);
    return TRUE;
}

void sg_discovered_forget(SgDiscovered *discovered, const char *id)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&discovered->lock);
    Entry *entry = g_hash_table_lookup(discovered->entries, id);

    if (!entry)
        return;
    g_queue_unlink(&entry->section->ids, &entry->link);
    g_hash_table_remove(discovered->entries, id);
    discovered->file_is_old = TRUE;
}

void sg_discovered_tick(SgDiscovered *discovered, gint64 now_ms)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&discovered->lock);

    if (!discovered->file_is_old || now_ms < discovered->next_rewrite_ms)
        return;
    discovered->next_rewrite_ms = now_ms + REWRITE_PAUSE_MS;
    rewrite_if_old(discovered);
}

const SgDeviceConfig *sg_discovered_look_up(const SgConfig *config, const char *id)
{
    g_autofree char *path = g_build_filename(config->gateway.spool_dir, FILE_NAME, NULL);

    for (guint i = 0; i < config->devices->len; i++) {
        const SgDeviceConfig *device = config->devices->pdata[i];
        g_autofree char *line = device->wildcard ? g_strconcat(device->id, "\t", id, NULL) : NULL;

        if (line && sg_state_file_has_line(path, line))
            return device;
    }
    return NULL;
}

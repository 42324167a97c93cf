/* [device] and [devices] sections. */
#include "config/loader.h"
#include "config/messages.h"
#include "config/template.h"
#include "config/words.h"
#include "core/clock.h"
#include "core/error.h"
#include "core/suggest.h"
#include "core/text.h"

#define STALE_AFTER_MS (15 * SG_MINUTE_MS)

/* What the devices of one section have in common. Faults may leave link and profile NULL. */
typedef struct {
    SgLoader *loader;
    const SgSection *section;
    SgLinkConfig *link;
    SgProfile *profile;
    const char *longest_name; /* of a point */
    GStrv tags;
} Group;

/* @entry names no section of the kinds @first to @last. */
static void report_undefined(const SgSection *section, const SgEntry *entry, SgSectionKind first,
                             SgSectionKind last, const char *otherwise)
{
    GPtrArray *sections = sg_document_sections(section->document);
    g_autofree const char **names = g_new0(const char *, sections->len + 1);
    guint n_names = 0;

    for (guint i = 0; i < sections->len; i++) {
        const SgSection *other = sections->pdata[i];

        if (other->kind >= first && other->kind <= last)
            names[n_names++] = other->name;
    }
    g_autofree char *cure = sg_suggest(entry->value, names, otherwise);

    sg_section_error(section, entry->line, "%s \"%s\" is not defined; %s", entry->key, entry->value,
                     cure);
}

static SgLinkConfig *find_link(SgLoader *loader, const SgSection *section)
{
    const SgEntry *entry = sg_section_find(section, "link");
    gpointer link = NULL;

    if (!entry)
        sg_section_error(section, section->line,
                         "link is missing; add link = NAME, of a [modbus] or [mqtt] section");
    else if (!g_hash_table_lookup_extended(loader->links, entry->value, NULL, &link))
        report_undefined(section, entry, SG_SECTION_MODBUS, SG_SECTION_MQTT,
                         "add a [modbus] or [mqtt] section of that name");
    return link;
}

static SgProfile *find_profile(SgLoader *loader, const SgSection *section)
{
    const SgEntry *entry = sg_section_find(section, "profile");
    const SgSection *base =
        entry ? sg_document_find(loader->document, SG_SECTION_PROFILE, entry->value) : NULL;

    if (entry && !base) {
        report_undefined(section, entry, SG_SECTION_PROFILE, SG_SECTION_PROFILE,
                         "add that section, or its file to [gateway] include");
        return NULL;
    }
    if (!sg_section_find(section, "points"))
        g_hash_table_add(loader->used, (gpointer)base);
    return sg_load_profile(loader, section, base);
}

static gboolean check_points(Group *group)
{
    const SgSection *section = group->section;
    gboolean mqtt = group->link->source == SG_SOURCE_MQTT;

    if (sg_profile_n_read(group->profile) == 0 && !(mqtt && sg_section_is_sparkplug(section)))
        return sg_section_error(section, section->line,
                                "it has no points to read; set profile, or add point.NAME lines");
    for (guint i = 0; i < group->profile->n_points; i++) {
        const SgPoint *point = &group->profile->points[i];

        if (strlen(point->name) > strlen(group->longest_name))
            group->longest_name = point->name;
        if (i >= sg_profile_n_read(group->profile))
            continue;
        if ((point->table >= SG_TABLE_JSON) != mqtt)
            return sg_section_error(section, sg_section_line(section, "link"),
                                    "the %s point \"%s\" cannot be read over the %s link \"%s\"; "
                                    "change the link or the points",
                                    sg_table_names[point->table], point->name,
                                    mqtt ? "MQTT" : "Modbus", group->link->name);
        if (mqtt && !point->topic && !sg_section_find(section, "topic"))
            return sg_section_error(
                section, section->line,
                "topic is missing; add one such as topic = tele/{device}/SENSOR");
    }
    return TRUE;
}

gboolean sg_profile_check_id(const SgProfile *profile, const char *id, GError **error)
{
    for (guint i = 0; strstr("deviceid", id) && i < profile->n_points; i++) {
        if (!sg_column_check(profile->column, id, profile->points[i].name, error))
            return FALSE;
    }
    return TRUE;
}

/* Those that use {device}; the others were checked with the profile. */
static void check_columns(const Group *group, const char *id)
{
    const SgProfile *profile = group->profile;
    GError *error = NULL;

    if (!strstr(profile->column, "{device}"))
        return;
    if (!sg_column_check(profile->column, id, group->longest_name, &error) ||
        !sg_profile_check_id(profile, id, &error))
        sg_section_key_error(group->section, "column", error);
}

static void check_wildcard_topic(const Group *group, const char *topic, const char *key)
{
    if (topic && !sg_topic_names_device(topic) && !group->profile->device_from &&
        !sg_section_is_sparkplug(group->section))
        sg_section_error(group->section, sg_section_line(group->section, key),
                         "\"%s\" does not name the device; make {device} one whole level of it, "
                         "set device_from, or list the devices in ids",
                         topic);
}

static void check_wildcard(const Group *group, const SgDeviceConfig *device)
{
    g_autofree char *longest_id = g_strnfill(SG_DEVICE_ID_MAX_BYTES, 'x');

    for (char **topic = device->topics; *topic; topic++)
        check_wildcard_topic(group, *topic, "topic");
    for (guint i = 0; i < group->profile->n_points; i++)
        check_wildcard_topic(group, group->profile->points[i].topic, "profile");
    check_columns(group, longest_id);
}

static void check_unit(const Group *group, guint unit, const char *key)
{
    guint line = sg_section_line(group->section, key);

    if (group->link->framing == SG_FRAMING_MBAP)
        return;
    if (unit == 0)
        sg_section_error(group->section, line,
                         "unit 0 is the broadcast address of a serial line, which no device "
                         "answers; use the device's own, from 1 to 247");
    else if (unit > 247)
        sg_section_error(group->section, line, "unit %u is reserved on a serial line; use 1 to 247",
                         unit);
}

static void finish_mqtt(const Group *group, SgDeviceConfig *device)
{
    if (!device->topics)
        device->topics = g_new0(char *, 1);
    sg_check_message_keys(group->section, device);
    if (sg_section_find(group->section, "stale_after") || device->format == SG_FORMAT_SPARKPLUG)
        return;
    if (device->profile->request_topic)
        device->stale_after_ms = 3 * device->interval_ms;
    else if (device->profile->availability_topics)
        device->stale_unless_watched = TRUE;
    else
        device->stale_after_ms = STALE_AFTER_MS;
}

static void count_columns(const Group *group)
{
    group->loader->n_columns += group->profile->n_points;
    if (group->loader->n_columns <= SG_CONFIG_COLUMNS_MAX)
        return;
    group->loader->past_limit = TRUE;
    sg_section_error(
        group->section, group->section->line,
        "more than the limit of %d points over all devices; share them between gateways",
        SG_CONFIG_COLUMNS_MAX);
}

/* NULL if the section is faulty. */
static SgDeviceConfig *new_device(const Group *group, const char *id)
{
    SgDeviceConfig *device = g_atomic_rc_box_new0(SgDeviceConfig);

    sg_keys_fill(SG_SECTION_DEVICE, group->section, NULL, device);
    sg_keys_fill(SG_SECTION_DEVICES, group->section, NULL, device);
    if (!group->link || !group->profile) {
        sg_device_config_unref(device);
        return NULL;
    }
    count_columns(group);
    device->id = g_strdup(id);
    device->tags = g_strdupv(group->tags);
    device->link = sg_link_config_ref(group->link);
    device->profile = g_atomic_rc_box_acquire(group->profile);
    if (group->link->source == SG_SOURCE_MQTT)
        finish_mqtt(group, device);
    return device;
}

static SgDeviceConfig *keep_if_enabled(const Group *group, SgDeviceConfig *device)
{
    if (device->enabled)
        g_ptr_array_add(group->loader->config->devices, device);
    else
        g_clear_pointer(&device, sg_device_config_unref);
    return device;
}

static gboolean claim_id(const Group *group, const char *id)
{
    const SgSection *section = group->section;
    const SgSection *first = g_hash_table_lookup(group->loader->ids, id);
    g_autofree char *stored = g_strconcat(group->loader->config->gateway.device_prefix, id, NULL);
    g_autoptr(GError) error = NULL;

    if (g_hash_table_size(group->loader->ids) == SG_DEVICES_MAX) {
        group->loader->past_limit = TRUE;
        return sg_section_error(section, section->line,
                                "more than the limit of %d devices; share them between gateways",
                                SG_DEVICES_MAX);
    }
    if (first)
        return sg_section_error(section, section->line,
                                "the id \"%s\" is also given at %s:%u; give each device its own",
                                id, first->file->path, first->line);
    g_hash_table_insert(group->loader->ids, g_strdup(id), (gpointer)section);
    if (!sg_device_id_check(stored, &error))
        return sg_section_error(section, section->line, "%s", error->message);
    return TRUE;
}

static gboolean topics_use_id(const SgDeviceConfig *device)
{
    g_autofree char *topics = g_strjoinv(" ", device->topics);
    gboolean used = strstr(topics, "{device}") != NULL;
    const char *request = device->profile->request_topic;

    used |= request && strstr(request, "{device}");
    for (char **topic = device->profile->availability_topics; topic && *topic; topic++)
        used |= strstr(*topic, "{device}") != NULL;
    for (guint i = 0; i < device->profile->n_points; i++)
        used |= device->profile->points[i].topic &&
                strstr(device->profile->points[i].topic, "{device}");
    return used;
}

/* As after a section was copied, and its unit or topic left as it was. */
static void warn_of_duplicate(const Group *group, const SgDeviceConfig *device)
{
    const gboolean mqtt = group->link->source == SG_SOURCE_MQTT;
    g_autofree char *topics = mqtt ? g_strjoinv("\n", device->topics) : NULL;
    char *source = g_strdup_printf("%p %p %u %s", (void *)device->link, (void *)device->profile,
                                   device->unit, topics ?: "");
    const char *twin = g_hash_table_lookup(group->loader->sources, source);

    g_hash_table_insert(group->loader->sources, source, device->id);
    if (twin)
        sg_section_warn(group->section, sg_section_line(group->section, mqtt ? "topic" : "unit"),
                        "\"%s\" would store the same values as \"%s\"; give it its own %s",
                        device->id, twin, mqtt ? "topic, or use {device} in it" : "unit");
}

/* A @unit of -1 is the section's own. */
static void add_device(const Group *group, const char *id, int unit)
{
    if (group->loader->past_limit || !claim_id(group, id))
        return;
    SgDeviceConfig *device = new_device(group, id);

    if (!device)
        return;
    if (unit >= 0)
        device->unit = unit;
    const gboolean own_topics = group->link->source == SG_SOURCE_MQTT && topics_use_id(device);

    if (group->link->source == SG_SOURCE_MODBUS)
        check_unit(group, device->unit, unit >= 0 ? "units" : "unit");
    if (own_topics && strpbrk(id, "+#"))
        sg_section_error(group->section, group->section->line,
                         "the id \"%s\" would put a wildcard into a topic; rename the device", id);
    if (!own_topics && !device->profile->device_from && device->enabled)
        warn_of_duplicate(group, device);
    check_columns(group, id);
    g_hash_table_insert(group->loader->config->devices_by_id, g_strdup(id),
                        keep_if_enabled(group, device));
}

static void add_wildcard(const Group *group)
{
    SgDeviceConfig *device = new_device(group, group->section->name);

    if (!device)
        return;
    device->wildcard = TRUE;
    check_wildcard(group, device);
    keep_if_enabled(group, device);
}

/* The unit ids as bytes, or NULL. */
static GByteArray *parse_units(const SgSection *section, const char *text)
{
    g_auto(GStrv) ranges = sg_words_split_list(text);
    g_autoptr(GByteArray) units = g_byte_array_new();
    GError *error = NULL;
    guint first, last;

    if (!ranges[0])
        sg_fail(&error, SG_ERROR_CONFIG, "the list is empty; write it like 2-13");
    for (char **range = ranges; *range && !error; range++) {
        if (!sg_words_range(*range, G_MAXUINT8, &first, &last, &error))
            break;
        for (guint unit = first; unit <= last && !error; unit++) {
            if (units->len && memchr(units->data, (int)unit, units->len))
                sg_fail(&error, SG_ERROR_CONFIG, "%u is listed twice; remove one", unit);
            g_byte_array_append(units, &(guint8){ unit }, 1);
        }
    }
    if (!error)
        return g_steal_pointer(&units);
    sg_section_key_error(section, "units", error);
    return NULL;
}

static void add_units(const Group *group, const GByteArray *units)
{
    const SgEntry *entry = sg_section_find(group->section, "id");
    g_autofree char *template =
        entry ? g_strdup(entry->value) : g_strconcat(group->section->name, "-{unit}", NULL);
    GError *error = NULL;

    if (units->len > 1 && !strchr(template, '{'))
        sg_fail(&error, SG_ERROR_CONFIG, "every unit would be \"%s\"; add {unit} to it", template);
    for (guint i = 0; i < units->len && !error; i++) {
        g_autofree char *id = sg_template_unit(template, units->data[i], &error);

        if (id)
            add_device(group, id, units->data[i]);
    }
    if (error)
        sg_section_key_error(group->section, "id", error);
}

static void add_listed(const Group *group, const SgEntry *entry, const GByteArray *units)
{
    g_auto(GStrv) ids = sg_words_split_list(entry->value);
    guint n_ids = g_strv_length(ids);

    if (sg_section_find(group->section, "id"))
        sg_section_error(group->section, entry->line, "both id and ids are set; keep one");
    else if (n_ids == 0)
        sg_section_error(group->section, entry->line, "ids is empty; list some, with commas");
    else if (units && units->len != n_ids)
        sg_section_error(group->section, entry->line,
                         "the list has %u id%s for %u unit%s; list one for each, with commas",
                         n_ids, sg_plural_s(n_ids), units->len, sg_plural_s(units->len));
    else
        for (guint i = 0; i < n_ids; i++)
            add_device(group, ids[i], units ? units->data[i] : -1);
}

static void add_many(const Group *group)
{
    const SgSection *section = group->section;
    const SgEntry *ids = sg_section_find(section, "ids");
    const SgEntry *listed = sg_section_find(section, "units");
    g_autoptr(GByteArray) units = listed ? parse_units(section, listed->value) : NULL;

    if (listed && sg_section_find(section, "unit"))
        sg_section_error(section, listed->line, "both unit and units are set; remove unit");
    if (!listed && group->link && group->link->source == SG_SOURCE_MODBUS)
        sg_section_error(section, section->line,
                         "units is missing; add a list such as units = 2-13, or use [device]");
    else if (ids)
        add_listed(group, ids, units);
    else if (units)
        add_units(group, units);
    else if (!listed)
        add_wildcard(group);
}

static GStrv load_tags(const SgSection *section)
{
    const SgEntry *profile = sg_section_find(section, "profile");
    const SgSection *sections[] = {
        sg_document_find(section->document, SG_SECTION_GATEWAY, ""),
        profile ? sg_document_find(section->document, SG_SECTION_PROFILE, profile->value) : NULL,
        section,
    };

    return sg_load_tags(sections, G_N_ELEMENTS(sections));
}

/* `enabled = no` without a link only keeps an id from the wildcards, and needs no other key. */
static gboolean reserve_ids(SgLoader *loader, const SgSection *section)
{
    const SgEntry *enabled = sg_section_find(section, "enabled");
    const SgEntry *listed = sg_section_find(section, "ids");
    const Group group = { loader, section };
    gboolean on;

    if (!enabled || !sg_words_flag(enabled->value, &on, NULL) || on ||
        (sg_section_find(section, "link") && section->n_entries > 2 + (listed != NULL)))
        return FALSE;
    g_auto(GStrv) ids = sg_words_split_list(listed ? listed->value : "");
    const char *own[] = { section->name, NULL };

    for (const char **id = section->kind == SG_SECTION_DEVICE ? own : (const char **)ids; *id;
         id++) {
        if (!loader->past_limit && claim_id(&group, *id))
            g_hash_table_insert(loader->config->devices_by_id, g_strdup(*id), NULL);
    }
    return TRUE;
}

void sg_load_devices(SgLoader *loader, const SgSection *section)
{
    if (reserve_ids(loader, section))
        return;
    g_auto(GStrv) tags = load_tags(section);
    Group group = { loader, section, find_link(loader, section), find_profile(loader, section),
                    "",     tags };

    if (group.link)
        sg_keys_check_apply(section, group.link);
    if (group.link && group.profile && !check_points(&group))
        group.profile = NULL;
    if (section->kind == SG_SECTION_DEVICE)
        add_device(&group, section->name, -1);
    else
        add_many(&group);
}

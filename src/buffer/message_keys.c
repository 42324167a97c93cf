#include "buffer/message_keys.h"

#include "core/clock.h"

#define NEVER_MS (G_MININT64 / 2)
/* A checkpoint covers so many further keys. */
#define RESERVE_MS 250
#define DEVICES_KEPT 1024
/* Ends the saved devices. It is too large for a time, so a reader that knows no further part stops
 * there. */
#define END_MARK G_MAXUINT64

typedef struct {
    gint64 key_ms, reserved_ms;
    gint64 own_time_ms;
    gint64 seen_ms;
    char id[];
} Device;

struct SgMessageKeys {
    GHashTable *devices; /* by id */
    GHashTable *ahead;   /* those of them whose keys are ahead of the clock */
    guint prune_at;
    gint64 key_ms, own_time_ms; /* hold for every device */
};

SgMessageKeys *sg_message_keys_new(void)
{
    SgMessageKeys *keys = g_new(SgMessageKeys, 1);

    *keys = (SgMessageKeys){ g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free),
                             g_hash_table_new(NULL, NULL), DEVICES_KEPT, NEVER_MS };
    return keys;
}

void sg_message_keys_free(SgMessageKeys *keys)
{
    if (!keys)
        return;
    g_hash_table_unref(keys->devices);
    g_hash_table_unref(keys->ahead);
    g_free(keys);
}

/* Forgets the devices that are silent, as wildcard ids come and go: sooner if there are many. */
static void prune(SgMessageKeys *keys, gint64 now_ms)
{
    gint64 silent_ms =
        g_hash_table_size(keys->devices) > 2 * DEVICES_KEPT ? 5 * SG_SECOND_MS : SG_MINUTE_MS;
    GHashTableIter iter;
    Device *device;

    g_hash_table_iter_init(&iter, keys->devices);
    while (g_hash_table_iter_next(&iter, NULL, (gpointer *)&device)) {
        if (MAX(device->seen_ms, device->key_ms) > now_ms - silent_ms)
            continue;
        keys->key_ms = MAX(keys->key_ms, device->key_ms);
        keys->own_time_ms = MAX(keys->own_time_ms, device->own_time_ms);
        g_hash_table_remove(keys->ahead, device);
        g_hash_table_iter_remove(&iter);
    }
    keys->prune_at = g_hash_table_size(keys->devices) + DEVICES_KEPT;
}

static Device *find_device(SgMessageKeys *keys, const char *id)
{
    Device *device = g_hash_table_lookup(keys->devices, id);

    if (!device) {
        gsize bytes = strlen(id) + 1;

        device = g_malloc(sizeof *device + bytes);
        *device = (Device){ NEVER_MS, NEVER_MS };
        g_hash_table_insert(keys->devices, memcpy(device->id, id, bytes), device);
    }
    return device;
}

gboolean sg_message_keys_assign(SgMessageKeys *keys, SgSpoolRecord *record, gint64 now_ms)
{
    SgReading *reading = &record->reading;

    if (g_hash_table_size(keys->devices) >= keys->prune_at)
        prune(keys, now_ms);
    Device *device = find_device(keys, reading->schema->device);

    device->seen_ms = now_ms;
    if (reading->kind == SG_READING_TIMED) {
        record->repeat = reading->time_ms <= MAX(device->own_time_ms, keys->own_time_ms);
        device->own_time_ms = MAX(device->own_time_ms, reading->time_ms);
        return FALSE;
    }
    gint64 last_ms = MAX(device->key_ms, keys->key_ms);

    device->key_ms = MAX(reading->time_ms - record->clock.offset_ms, last_ms + 1);
    reading->time_ms = device->key_ms + record->clock.offset_ms;
    if (device->key_ms <= MAX(now_ms + 1, device->reserved_ms))
        return FALSE;
    device->reserved_ms = device->key_ms + RESERVE_MS;
    g_hash_table_add(keys->ahead, device);
    return TRUE;
}

gint64 sg_message_keys_latest_ms(const SgMessageKeys *keys)
{
    gint64 latest_ms = keys->key_ms;
    GHashTableIter iter;
    Device *device;

    g_hash_table_iter_init(&iter, keys->ahead);
    while (g_hash_table_iter_next(&iter, (gpointer *)&device, NULL))
        latest_ms = MAX(latest_ms, device->key_ms);
    return latest_ms;
}

void sg_message_keys_assume_used(SgMessageKeys *keys, gint64 boot_ms)
{
    keys->key_ms = MAX(keys->key_ms, boot_ms);
}

void sg_message_keys_step_back(SgMessageKeys *keys, gint64 step_ms)
{
    GHashTableIter iter;
    Device *device;

    g_hash_table_iter_init(&iter, keys->ahead);
    while (g_hash_table_iter_next(&iter, (gpointer *)&device, NULL)) {
        device->key_ms += step_ms;
        device->reserved_ms += step_ms;
    }
}

void sg_message_keys_expect_repeats(SgMessageKeys *keys, gint64 time_ms)
{
    keys->own_time_ms = MAX(keys->own_time_ms, time_ms);
}

void sg_message_keys_save(SgMessageKeys *keys, GString *body, gint64 now_ms, gboolean running)
{
    GHashTableIter iter;
    Device *device;

    sg_body_append_signed(body, keys->key_ms > now_ms ? keys->key_ms : -1);
    g_hash_table_iter_init(&iter, keys->ahead);
    while (g_hash_table_iter_next(&iter, (gpointer *)&device, NULL)) {
        if (device->reserved_ms <= now_ms) {
            g_hash_table_iter_remove(&iter);
            continue;
        }
        sg_body_append_signed(body, running ? device->reserved_ms : device->key_ms);
        g_string_append_len(body, device->id, (gssize)strlen(device->id) + 1);
    }
    sg_body_append_number(body, END_MARK);
}

static gboolean take_end_mark(SgBody *body)
{
    SgBody rest = *body;
    gboolean is_mark = sg_body_take_number(&rest) == END_MARK;

    if (is_mark)
        *body = rest;
    return is_mark;
}

void sg_message_keys_restore(SgMessageKeys *keys, SgBody *body)
{
    gint64 all_ms = sg_body_take_time(body);

    if (keys && all_ms > 0)
        sg_message_keys_assume_used(keys, all_ms);
    while (body->at < body->end && !body->bad && !take_end_mark(body)) {
        gint64 key_ms = sg_body_take_time(body);
        const guint8 *id_end = memchr(body->at, 0, body->end - body->at);

        body->bad |= !id_end;
        if (body->bad)
            return;
        if (keys) {
            Device *device = find_device(keys, (const char *)body->at);

            device->key_ms = device->reserved_ms = MAX(device->key_ms, key_ms);
            g_hash_table_add(keys->ahead, device);
        }
        body->at = id_end + 1;
    }
}

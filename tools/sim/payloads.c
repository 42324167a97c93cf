#include "payloads.h"

#include "core/text.h"
#include "core/timestamp.h"

#define TIME_FIELD (-1)
#define NO_FIELD (-2)

/* A member of the JSON document. Array indices become member names, which pointers read alike. */
typedef struct {
    char *name;
    int field; /* a point's index, or one of the above */
    GPtrArray *members;
} Member;

struct SimMessage {
    const SimDevice *device;
    char *topic;
    Member *root;
};

static void member_free(gpointer data)
{
    Member *member = data;

    g_free(member->name);
    g_ptr_array_unref(member->members);
    g_free(member);
}

static Member *member_new(const char *name)
{
    Member *member = g_new(Member, 1);

    *member = (Member){ g_strdup(name), NO_FIELD, g_ptr_array_new_with_free_func(member_free) };
    return member;
}

static gboolean is_named(gconstpointer member, gconstpointer name)
{
    return g_str_equal(((const Member *)member)->name, name);
}

static void add_field(Member *member, const char *pointer, int field)
{
    g_auto(GStrv) tokens = g_strsplit(pointer, "/", -1);

    for (guint i = 1; tokens[0] && tokens[i]; i++) {
        g_autoptr(GString) name = g_string_new(tokens[i]);
        guint at = member->members->len;

        g_string_replace(name, "~1", "/", 0);
        g_string_replace(name, "~0", "~", 0);
        if (!g_ptr_array_find_with_equal_func(member->members, name->str, is_named, &at))
            g_ptr_array_add(member->members, member_new(name->str));
        member = member->members->pdata[at];
    }
    member->field = field;
}

char *sim_topic(const SimDevice *device, const char *template)
{
    return g_strdelimit(sg_template_expand(template, device->id), "+#", 'x');
}

static void message_free(gpointer data)
{
    SimMessage *message = data;

    member_free(message->root);
    g_free(message->topic);
    g_free(message);
}

static gboolean has_topic(gconstpointer message, gconstpointer topic)
{
    return g_str_equal(sim_message_topic(message), topic);
}

GPtrArray *sim_messages_new(const SimDevice *device)
{
    const SgProfile *profile = device->config->profile;
    GPtrArray *messages = g_ptr_array_new_with_free_func(message_free);

    for (guint i = 0; i < profile->n_points; i++) {
        const SgPoint *point = &profile->points[i];
        g_autofree char *topic =
            sim_topic(device, point->topic ? point->topic : device->config->topics[0]);
        guint at = messages->len;

        if (!g_ptr_array_find_with_equal_func(messages, topic, has_topic, &at)) {
            SimMessage added = { device, g_steal_pointer(&topic), member_new("") };

            if (profile->time_pointers)
                add_field(added.root, profile->time_pointers[0], TIME_FIELD);
            g_ptr_array_add(messages, g_memdup2(&added, sizeof added));
        }
        add_field(((SimMessage *)messages->pdata[at])->root,
                  point->table == SG_TABLE_JSON ? point->pointers[0] : "", (int)i);
    }
    return messages;
}

const char *sim_message_topic(const SimMessage *message)
{
    return message->topic;
}

static void write_value(const SimDevice *device, int field, gint64 time_ms, GString *out)
{
    const SgPoint *point = &device->config->profile->points[field];
    const SimSignal *signal = &device->signals[field];

    if (point->type == SG_TYPE_BOOL)
        g_string_append(out, sim_signal_bit(signal, time_ms) ? "true" : "false");
    else
        g_string_append_printf(out, "%.12g", sim_signal_raw(signal, point, time_ms));
}

static void write_member(const SimDevice *device, const Member *member, gint64 time_ms,
                         SimFault fault, GString *out)
{
    if (member->field == TIME_FIELD) {
        sg_time_append(g_string_append_c(out, '"'), time_ms, NULL);
        g_string_append_c(out, '"');
    } else if (member->field != NO_FIELD && fault == SIM_FAULT_INVALID) {
        g_string_append(out, "null");
    } else if (member->field != NO_FIELD) {
        write_value(device, member->field, time_ms, out);
    } else {
        for (guint i = 0; i < member->members->len; i++) {
            const Member *inner = member->members->pdata[i];

            sg_text_append_json(g_string_append_c(out, i ? ',' : '{'), inner->name, -1);
            write_member(device, inner, time_ms, fault, g_string_append_c(out, ':'));
        }
        g_string_append_c(out, '}');
    }
}

void sim_message_write(const SimMessage *message, gint64 time_ms, SimFault fault, GString *payload)
{
    write_member(message->device, message->root, time_ms, fault, g_string_truncate(payload, 0));
    if (fault == SIM_FAULT_CUT)
        g_string_truncate(payload, payload->len / 2);
    if (fault == SIM_FAULT_GARBAGE)
        g_string_assign(payload, "{\xff<garbage>");
}

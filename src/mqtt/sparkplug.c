#include "mqtt/sparkplug.h"

#include <glib/gstdio.h>

#include "core/clock.h"
#include "core/text.h"
#include "mqtt/request.h"

#define REBIRTH_PAUSE_MS (5 * SG_SECOND_MS)
/* Of nodes and devices that have given no reading, no more than this many are kept. */
#define STRANGERS_MAX 1000

typedef struct {
    char *group, *name;
    GPtrArray *senders; /* the node itself and its devices */
    int next_sequence;  /* -1 if unknown */
    gboolean wants_birth;
    gint64 next_rebirth_ms;
} Node;

/* A node or one of its devices. */
typedef struct {
    char *id;
    Node *node;
    SgSparkplugMetrics *metrics;
    gboolean is_device; /* of the gateway */
} Sender;

struct SgSparkplug {
    const SgDeviceConfig *section;
    char *state_dir;
    GHashTable *nodes;   /* by GROUP/NODE */
    GHashTable *senders; /* by id */
    guint n_strangers;
    gboolean needs_tick;
    GString *id, *problem;
    SgLogLimit log;
};

static void node_free(gpointer data)
{
    Node *node = data;

    g_free(node->group);
    g_free(node->name);
    g_ptr_array_unref(node->senders);
    g_free(node);
}

static void sender_free(gpointer data)
{
    Sender *sender = data;

    sg_sparkplug_metrics_free(sender->metrics);
    g_free(sender->id);
    g_free(sender);
}

SgSparkplug *sg_sparkplug_new(const SgDeviceConfig *section, const char *state_dir)
{
    SgSparkplug *sparkplug = g_new(SgSparkplug, 1);

    *sparkplug = (SgSparkplug){
        .section = section,
        .state_dir = g_strdup(state_dir),
        .nodes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, node_free),
        .senders = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, sender_free),
        .id = g_string_new(NULL),
        .problem = g_string_new(NULL),
    };
    return sparkplug;
}

void sg_sparkplug_free(SgSparkplug *sparkplug)
{
    if (!sparkplug)
        return;
    sg_sparkplug_tick(sparkplug, 0, 0, NULL);
    g_hash_table_unref(sparkplug->senders);
    g_hash_table_unref(sparkplug->nodes);
    g_string_free(sparkplug->id, TRUE);
    g_string_free(sparkplug->problem, TRUE);
    g_free(sparkplug->state_dir);
    g_free(sparkplug);
}

static Node *find_node(SgSparkplug *sparkplug, const char *owner)
{
    g_auto(GStrv) levels = g_strsplit(owner, "/", 3);
    g_autofree char *key = g_strjoin("/", levels[0], levels[1], NULL);
    Node *node = g_hash_table_lookup(sparkplug->nodes, key);

    if (!node) {
        node = g_new(Node, 1);
        *node = (Node){ g_strdup(levels[0]), g_strdup(levels[1]), g_ptr_array_new(), -1 };
        g_hash_table_insert(sparkplug->nodes, g_steal_pointer(&key), node);
    }
    return node;
}

/* With no @owner, it finds only what a file remembers. */
static Sender *find_sender(SgSparkplug *sparkplug, const char *id, const char *owner)
{
    Sender *sender = g_hash_table_lookup(sparkplug->senders, id);

    if (sender)
        return sender;
    g_autofree char *key = g_strconcat(sparkplug->section->id, "\n", id, NULL);
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, key, -1);
    g_autofree char *path = sparkplug->state_dir ? g_strdup_printf("%s/mqtt-sparkplug-%.16s",
                                                                   sparkplug->state_dir, digest)
                                                 : NULL;
    SgSparkplugMetrics *metrics = sg_sparkplug_metrics_open(path);

    metrics->owner = metrics->owner ?: g_strdup(owner);
    if (!metrics->owner || !strchr(metrics->owner, '/')) {
        sg_sparkplug_metrics_free(metrics);
        return NULL;
    }
    sender = g_new(Sender, 1);
    *sender = (Sender){ g_strdup(id), find_node(sparkplug, metrics->owner), metrics };
    g_ptr_array_add(sender->node->senders, sender);
    g_hash_table_insert(sparkplug->senders, sender->id, sender);
    sparkplug->n_strangers++;
    return sender;
}

static void detach(SgSparkplug *sparkplug, Sender *sender)
{
    Node *node = sender->node;
    g_autofree char *key = g_strjoin("/", node->group, node->name, NULL);

    sparkplug->n_strangers -= !sender->is_device;
    g_ptr_array_remove_fast(node->senders, sender);
    if (node->senders->len == 0)
        g_hash_table_remove(sparkplug->nodes, key);
}

static gboolean detach_if_stranger(gpointer id, gpointer sender, gpointer sparkplug)
{
    if (((Sender *)sender)->is_device)
        return FALSE;
    detach(sparkplug, sender);
    return TRUE;
}

static void make_device(SgSparkplug *sparkplug, Sender *sender)
{
    sparkplug->n_strangers -= !sender->is_device;
    sender->is_device = TRUE;
}

SgDeviceConfig *sg_sparkplug_recall(SgSparkplug *sparkplug, const char *id)
{
    Sender *sender = find_sender(sparkplug, id, NULL);

    if (!sender)
        return NULL;
    make_device(sparkplug, sender);
    return sg_sparkplug_metrics_config(sender->metrics, sparkplug->section);
}

void sg_sparkplug_forget(SgSparkplug *sparkplug, const char *id)
{
    Sender *sender = g_hash_table_lookup(sparkplug->senders, id);

    if (!sender)
        return;
    if (sender->metrics->path)
        g_unlink(sender->metrics->path);
    detach(sparkplug, sender);
    g_hash_table_remove(sparkplug->senders, id);
}

static void save(SgSparkplug *sparkplug, Sender *sender)
{
    g_autoptr(GError) error = NULL;

    if (sender->is_device && !sg_sparkplug_metrics_save(sender->metrics, &error))
        sg_log_limited(&sparkplug->log, SG_LOG_WARNING, sender->id,
                       "its Sparkplug aliases will not outlive a restart: %s", error->message);
}

static void end_aliases(SgSparkplug *sparkplug, Sender *sender)
{
    sender->metrics->aliases_valid = FALSE;
    sender->metrics->changed = sparkplug->needs_tick = TRUE;
}

static void ask_for_birth(SgSparkplug *sparkplug, Node *node)
{
    node->wants_birth = sparkplug->section->rebirth;
    sparkplug->needs_tick |= node->wants_birth;
}

/* A broker may publish the will of an old connection after the birth of a new one. */
static void end_node(SgSparkplug *sparkplug, Sender *sender, gint64 birth_number,
                     const SgSparkplugListener *listener)
{
    const gint64 current = sender->metrics->birth_number;
    Node *node = sender->node;

    if (birth_number >= 0 && current >= 0 && birth_number != current)
        return;
    node->next_sequence = -1;
    node->wants_birth = FALSE;
    for (guint i = 0; i < node->senders->len; i++) {
        end_aliases(sparkplug, node->senders->pdata[i]);
        listener->presence(((Sender *)node->senders->pdata[i])->id, FALSE, listener->data);
    }
}

static void begin_node(SgSparkplug *sparkplug, Sender *sender, const SgSparkplugPayload *payload)
{
    Node *node = sender->node;

    for (guint i = 0; i < node->senders->len; i++)
        end_aliases(sparkplug, node->senders->pdata[i]);
    node->wants_birth = FALSE;
    node->next_sequence = (MAX(sg_sparkplug_payload_sequence(payload), 0) + 1) & G_MAXUINT8;
    sender->metrics->birth_number = sg_sparkplug_payload_birth_number(payload);
}

/* What is missing may be a birth, and so may what came before the gateway started. */
static gboolean follow_sequence(SgSparkplug *sparkplug, Node *node, int sequence)
{
    const int expected = node->next_sequence;

    if (sequence < 0)
        return TRUE;
    node->next_sequence = (sequence + 1) & G_MAXUINT8;
    if (sequence != expected)
        ask_for_birth(sparkplug, node);
    return expected < 0 || sequence == expected;
}

static gboolean read_values(SgSparkplug *sparkplug, Sender *sender, SgSparkplugPayload *payload,
                            gboolean is_birth, const SgSparkplugListener *listener)
{
    SgSparkplugMetrics *metrics = sender->metrics;
    SgSparkplugRow row;

    if (is_birth) {
        sg_sparkplug_metrics_reset(metrics);
        metrics->aliases_valid = TRUE;
    }
    const guint unknown =
        sg_sparkplug_payload_resolve(payload, metrics, is_birth, sparkplug->problem);

    while (sg_sparkplug_payload_next_row(payload, &row)) {
        if (listener->row(sender->id, sg_sparkplug_metrics_config(metrics, sparkplug->section),
                          &row, listener->data))
            make_device(sparkplug, sender);
    }
    save(sparkplug, sender);
    listener->presence(sender->id, TRUE, listener->data);
    if (unknown == 0 || is_birth)
        return TRUE;
    ask_for_birth(sparkplug, sender->node);
    g_string_printf(sparkplug->problem, "%u of its metrics %s in no birth that the gateway has; %s",
                    unknown, sg_plural(unknown, "is", "are"),
                    sparkplug->section->rebirth ? "the node is asked for a rebirth"
                                                : "restart the node, or set rebirth = yes");
    return FALSE;
}

static void follow(SgSparkplug *sparkplug, Sender *sender, const char *type,
                   SgSparkplugPayload *payload, const SgSparkplugListener *listener,
                   SgSparkplugResult *result)
{
    if (g_str_equal(type, "NDEATH")) {
        end_node(sparkplug, sender, sg_sparkplug_payload_birth_number(payload), listener);
        return;
    }
    if (g_str_equal(type, "NBIRTH"))
        begin_node(sparkplug, sender, payload);
    else
        result->gap =
            !follow_sequence(sparkplug, sender->node, sg_sparkplug_payload_sequence(payload));
    if (g_str_equal(type, "DDEATH")) {
        end_aliases(sparkplug, sender);
        listener->presence(sender->id, FALSE, listener->data);
    } else {
        result->unknown =
            !read_values(sparkplug, sender, payload, g_str_equal(type + 1, "BIRTH"), listener);
    }
}

/* spBv1.0/GROUP/TYPE/NODE, and for the types that start with D, /DEVICE. */
static gboolean is_report(char **levels)
{
    static const char *const types[] = { "NBIRTH", "NDATA",  "NDEATH", "DBIRTH",
                                         "DDATA",  "DDEATH", NULL };
    const guint count = g_strv_length(levels);

    return count >= 4 && g_strv_contains(types, levels[2]) &&
           count == (levels[2][0] == 'D' ? 5u : 4u);
}

SgSparkplugResult sg_sparkplug_read(SgSparkplug *sparkplug, const SgMessage *message,
                                    const SgSparkplugListener *listener)
{
    g_auto(GStrv) levels = g_strsplit(message->topic, "/", 6);
    g_autoptr(GError) error = NULL;

    if (!is_report(levels))
        return (SgSparkplugResult){ NULL };
    g_string_assign(sparkplug->id, levels[3]);
    if (levels[4])
        g_string_append(g_string_append_c(sparkplug->id, '.'), levels[4]);
    if (sparkplug->n_strangers >= STRANGERS_MAX)
        g_hash_table_foreach_remove(sparkplug->senders, detach_if_stranger, sparkplug);
    g_autofree char *owner = g_strjoin("/", levels[1], levels[3], levels[4], NULL);
    g_autoptr(SgSparkplugPayload) payload = sg_sparkplug_payload_parse(message->payload, &error);
    Sender *sender = payload ? find_sender(sparkplug, sparkplug->id->str, owner) : NULL;
    SgSparkplugResult result = { sparkplug->id->str };

    g_string_assign(sparkplug->problem, error ? error->message : "");
    result.refused = sender && !g_str_equal(sender->metrics->owner, owner);
    if (result.refused)
        g_string_printf(sparkplug->problem, "%.300s has that id already; rename one of the two",
                        sender->metrics->owner);
    else if (sender)
        follow(sparkplug, sender, levels[2], payload, listener, &result);
    result.problem = sparkplug->problem->len > 0 ? sparkplug->problem->str : NULL;
    return result;
}

void sg_sparkplug_tick(SgSparkplug *sparkplug, gint64 now_ms, gint64 wall_ms, GPtrArray *requests)
{
    GHashTableIter all;
    gpointer entry;

    if (!sparkplug->needs_tick)
        return;
    sparkplug->needs_tick = FALSE;
    for (g_hash_table_iter_init(&all, sparkplug->nodes);
         g_hash_table_iter_next(&all, NULL, &entry);) {
        Node *node = entry;

        for (guint i = 0; i < node->senders->len; i++)
            save(sparkplug, node->senders->pdata[i]);
        if (node->wants_birth && requests && now_ms >= node->next_rebirth_ms) {
            sg_requests_add(requests,
                            g_strdup_printf("spBv1.0/%s/NCMD/%s", node->group, node->name),
                            sg_sparkplug_rebirth_command(wall_ms));
            node->wants_birth = FALSE;
            node->next_rebirth_ms = now_ms + REBIRTH_PAUSE_MS;
        }
        sparkplug->needs_tick |= node->wants_birth;
    }
}

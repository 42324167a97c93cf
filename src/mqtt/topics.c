#include "mqtt/topics.h"

#include <string.h>

typedef struct Node Node;
struct Node {
    const Node *parent;
    const char *level;
    gsize bytes;
    Node *one, *rest;    /* the children + and # */
    Node *first, *later; /* all children, and the next of this one's siblings */
    GSList *values;
};

struct SgTopicTree {
    Node root;
    GHashTable *nodes; /* by parent and level */
};

static guint node_hash(gconstpointer data)
{
    const Node *node = data;
    guint hash = g_direct_hash(node->parent);

    for (gsize i = 0; i < node->bytes; i++)
        hash = hash * 33 + (guchar)node->level[i];
    return hash;
}

static gboolean node_equal(gconstpointer first, gconstpointer second)
{
    const Node *a = first, *b = second;

    return a->parent == b->parent && a->bytes == b->bytes &&
           memcmp(a->level, b->level, a->bytes) == 0;
}

static void node_free(gpointer node)
{
    g_slist_free(((Node *)node)->values);
    g_free(node);
}

SgTopicTree *sg_topic_tree_new(void)
{
    SgTopicTree *tree = g_new0(SgTopicTree, 1);

    tree->nodes = g_hash_table_new_full(node_hash, node_equal, node_free, NULL);
    return tree;
}

void sg_topic_tree_free(SgTopicTree *tree)
{
    if (!tree)
        return;
    g_hash_table_unref(tree->nodes);
    g_free(tree);
}

static gsize level_bytes(const char *level)
{
    return strchrnul(level, '/') - level;
}

/* NULL after the last. */
static const char *next_level(const char *level)
{
    const char *slash = strchr(level, '/');

    return slash ? slash + 1 : NULL;
}

static gboolean level_is(const char *level, char wildcard)
{
    return level[0] == wildcard && (level[1] == '/' || level[1] == '\0');
}

const char *sg_topic_level(const char *topic, guint index, gsize *bytes)
{
    while (index-- > 0)
        topic = strchr(topic, '/') + 1;
    *bytes = level_bytes(topic);
    return topic;
}

static Node *find_child(const SgTopicTree *tree, const Node *parent, const char *level)
{
    return g_hash_table_lookup(tree->nodes, &(Node){ parent, level, level_bytes(level) });
}

static Node *add_child(SgTopicTree *tree, Node *parent, const char *level)
{
    gsize bytes = level_bytes(level);
    Node *node = g_malloc(sizeof *node + bytes + 1);
    char *copy = (char *)(node + 1);

    *(char *)mempcpy(copy, level, bytes) = '\0';
    *node = (Node){ parent, copy, bytes, .later = parent->first };
    parent->first = node;
    if (level_is(level, '+'))
        parent->one = node;
    if (level_is(level, '#'))
        parent->rest = node;
    g_hash_table_add(tree->nodes, node);
    return node;
}

static Node *node_of(SgTopicTree *tree, const char *filter)
{
    Node *node = &tree->root;

    for (const char *level = filter; level; level = next_level(level)) {
        Node *child = find_child(tree, node, level);

        node = child ? child : add_child(tree, node, level);
    }
    return node;
}

void sg_topic_tree_add(SgTopicTree *tree, const char *filter, void *value)
{
    Node *node = node_of(tree, filter);

    node->values = g_slist_prepend(node->values, value);
}

static void collect(const Node *node, GPtrArray *values)
{
    for (GSList *item = node ? node->values : NULL; item; item = item->next)
        g_ptr_array_add(values, item->data);
}

/* A wildcard in the first level does not match topics such as $SYS/uptime. */
static gboolean is_reserved(const Node *parent, const char *level)
{
    return !parent->parent && level[0] == '$';
}

static void search(const SgTopicTree *tree, const Node *node, const char *level, GPtrArray *values)
{
    if (!node)
        return;
    if (!level) {
        collect(node, values);
        collect(node->rest, values);
    } else if (level_is(level, '#') || level_is(level, '+')) {
        gboolean rest = level[0] == '#';

        collect(rest ? node : node->rest, values);
        for (const Node *child = node->first; child; child = child->later) {
            if (!is_reserved(node, child->level) && (rest || child != node->rest))
                search(tree, child, rest ? level : next_level(level), values);
        }
    } else {
        search(tree, find_child(tree, node, level), next_level(level), values);
        if (!is_reserved(node, level)) {
            collect(node->rest, values);
            search(tree, node->one, next_level(level), values);
        }
    }
}

void sg_topic_tree_find(const SgTopicTree *tree, const char *filter, GPtrArray *values)
{
    search(tree, &tree->root, filter, values);
}

/* The narrowest filter that covers @a and @b, which overlap. */
static char *merge(const char *a, const char *b)
{
    GString *merged = g_string_new(NULL);

    for (; a || b; a = next_level(a), b = next_level(b)) {
        if (!a || !b || level_is(a, '#') || level_is(b, '#')) {
            g_string_append(merged, "#/");
            break;
        }
        if (level_bytes(a) == level_bytes(b) && memcmp(a, b, level_bytes(a)) == 0)
            g_string_append_len(merged, a, level_bytes(a));
        else
            g_string_append_c(merged, '+');
        g_string_append_c(merged, '/');
    }
    return g_string_free(g_string_truncate(merged, merged->len - 1), FALSE);
}

static int compare_filters(gconstpointer a, gconstpointer b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

/* The values of @tree are its filters, each an allocated string. */
static void add_to_cover(SgTopicTree *tree, char *filter, GPtrArray *overlaps)
{
    do {
        g_ptr_array_set_size(overlaps, 0);
        sg_topic_tree_find(tree, filter, overlaps);
        for (guint i = 0; i < overlaps->len; i++) {
            g_autofree char *other = overlaps->pdata[i];
            g_autofree char *narrower = filter;

            g_clear_slist(&node_of(tree, other)->values, NULL);
            filter = merge(narrower, other);
        }
    } while (overlaps->len > 0);
    sg_topic_tree_add(tree, filter, filter);
}

GPtrArray *sg_topics_cover(const GPtrArray *filters)
{
    g_autoptr(SgTopicTree) tree = sg_topic_tree_new();
    g_autoptr(GPtrArray) overlaps = g_ptr_array_new();
    GPtrArray *cover = g_ptr_array_new_with_free_func(g_free);
    GHashTableIter nodes;
    gpointer node;

    for (guint i = 0; i < filters->len; i++)
        add_to_cover(tree, g_strdup(filters->pdata[i]), overlaps);
    for (g_hash_table_iter_init(&nodes, tree->nodes); g_hash_table_iter_next(&nodes, &node, NULL);)
        collect(node, cover);
    g_ptr_array_sort(cover, compare_filters);
    return cover;
}

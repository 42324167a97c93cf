/* topics.h: MQTT topic filters: which of them match a topic, and what to subscribe to. */
#pragma once

#include <glib.h>

typedef struct SgTopicTree SgTopicTree;

SgTopicTree *sg_topic_tree_new(void);
void sg_topic_tree_free(SgTopicTree *tree);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SgTopicTree, sg_topic_tree_free)

/* Borrows @value. A filter may have several. */
void sg_topic_tree_add(SgTopicTree *tree, const char *filter, void *value);

/* Appends the value of every filter that some topic matches together with @filter. For a plain
 * topic these are the filters that match it, found with one hash lookup a level. */
void sg_topic_tree_find(const SgTopicTree *tree, const char *filter, GPtrArray *values);

/* Sorted filters that take every topic of @filters, and no topic twice: a broker may send one copy
 * of a message for each subscription. Two that overlap become one that covers both. */
GPtrArray *sg_topics_cover(const GPtrArray *filters);

/* Level @index of @topic, counted from 0, and its length. The level must exist. */
const char *sg_topic_level(const char *topic, guint index, gsize *bytes);

#include "mqtt/alarms.h"

#include <sys/eventfd.h>

#include "config/template.h"
#include "core/json.h"
#include "core/text.h"
#include "core/timestamp.h"

struct SgAlarmQueue {
    const SgLinkConfig *link;
    char *gateway;
    int wake_fd;

    GMutex lock;
    GPtrArray *waiting; /* SgMqttRequest, oldest first */
    SgLogLimit full_log;

    /* The link's thread's own. */
    GPtrArray *sending; /* one at most */
    SgLogLimit refusal_log;
};

SgAlarmQueue *sg_alarm_queue_new(const SgLinkConfig *link, const char *gateway, int wake_fd)
{
    SgAlarmQueue *queue = g_new(SgAlarmQueue, 1);

    *queue = (SgAlarmQueue){ link, g_strdup(gateway), wake_fd, .waiting = sg_requests_new(),
                             .sending = sg_requests_new() };
    g_mutex_init(&queue->lock);
    return queue;
}

void sg_alarm_queue_free(SgAlarmQueue *queue)
{
    if (!queue)
        return;
    guint left = queue->waiting->len + queue->sending->len;

    if (left > 0)
        sg_log(SG_LOG_WARNING, NULL, "link \"%s\": %u %s not published", queue->link->name, left,
               sg_plural(left, "change of an alarm was", "changes of alarms were"));
    g_ptr_array_unref(queue->waiting);
    g_ptr_array_unref(queue->sending);
    g_mutex_clear(&queue->lock);
    g_free(queue->gateway);
    g_free(queue);
}

/* A name stays one level of the topic, and no wildcard. */
static char *topic_for(const char *template, const char *device, const char *alarm)
{
    g_autofree char *device_level = g_strdelimit(g_strdup(device), "/+#", '_');
    g_autofree char *alarm_level = g_strdelimit(g_strdup(alarm), "/+#{", '_');
    g_autoptr(GString) topic = g_string_new(template);

    g_string_replace(topic, "{alarm}", alarm_level, 0);
    return sg_template_expand(topic->str, device_level);
}

void sg_alarm_queue_add(void *data, const SgDevice *device, const char *name, gboolean active,
                        gint64 time_ms, const char *values)
{
    SgAlarmQueue *queue = data;
    const char *id = sg_device_schema(device)->device;
    g_autofree char *time = sg_time_format(time_ms, NULL);
    g_autoptr(GString) text = g_string_new(NULL);
    g_autoptr(SgJson) json = sg_json_new(text);

    sg_json_object(json, NULL);
    sg_json_text(json, "gateway", queue->gateway);
    sg_json_text(json, "device", id);
    sg_json_text(json, "alarm", name);
    sg_json_boolean(json, "active", active);
    sg_json_text(json, "time", time);
    sg_json_text(json, "values", values);
    sg_json_end(json);
    g_mutex_lock(&queue->lock);
    if (queue->waiting->len == SG_ALARM_QUEUE_MAX) {
        g_ptr_array_remove_index(queue->waiting, 0);
        sg_log_limited(&queue->full_log, SG_LOG_WARNING, NULL,
                       "link \"%s\": %d changes of alarms wait for the broker, so the oldest is "
                       "not published",
                       queue->link->name, SG_ALARM_QUEUE_MAX);
    }
    sg_requests_add(queue->waiting, topic_for(queue->link->alarm_topic, id, name),
                    g_bytes_new(text->str, text->len));
    g_mutex_unlock(&queue->lock);
    eventfd_write(queue->wake_fd, 1);
}

gboolean sg_alarm_queue_publish(SgAlarmQueue *queue, SgMqtt *mqtt, gboolean *more, GError **error)
{
    const char *template = queue->link->alarm_topic;
    gboolean accepted;

    g_mutex_lock(&queue->lock);
    if (queue->sending->len == 0 && queue->waiting->len > 0)
        g_ptr_array_add(queue->sending, g_ptr_array_steal_index(queue->waiting, 0));
    *more = queue->waiting->len > 0;
    g_mutex_unlock(&queue->lock);
    if (queue->sending->len == 0)
        return TRUE;
    const SgMqttRequest *request = queue->sending->pdata[0];

    /* A topic of its own can hold the present state of an alarm. */
    if (!sg_mqtt_publish(mqtt, request, strstr(template, "{device}") && strstr(template, "{alarm}"),
                         &accepted, error))
        return FALSE;
    if (!accepted)
        sg_log_limited(&queue->refusal_log, SG_LOG_WARNING, NULL,
                       "link \"%s\": the broker refuses alarms on \"%.300s\"; allow that topic in "
                       "its access list",
                       queue->link->name, request->topic);
    g_ptr_array_set_size(queue->sending, 0);
    return TRUE;
}

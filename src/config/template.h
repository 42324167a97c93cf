/* template.h: text with {fields}, and the names made from it. Errors are SG_ERROR_CONFIG. */
#pragma once

#include <glib.h>

/* Whether each {field} of @template is one of @fields, such as "{device}". */
gboolean sg_template_check(const char *template, const char *const *fields, GError **error);

/* @template with {device} and, unless @point is NULL, {point} replaced. */
char *sg_template_column(const char *template, const char *id, const char *point);

/* @template with {unit} or {unit:0N} replaced; NULL if it has another field. */
char *sg_template_unit(const char *template, guint unit, GError **error);

/* Whether MQTT allows @topic, in which {device} may stand, to publish on or as a @filter. */
gboolean sg_topic_check(const char *topic, gboolean filter, GError **error);

/* Whether {device} is a whole level of @topic, and stands nowhere else in it. */
gboolean sg_topic_names_device(const char *topic);

/* Whether @name is UTF-8 without control characters, of 1 to @max_bytes. @what is "the id". */
gboolean sg_name_check(const char *what, const char *name, gsize max_bytes, GError **error);

/* Whether the column that @template gives can be stored. */
gboolean sg_column_check(const char *template, const char *id, const char *point, GError **error);

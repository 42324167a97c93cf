#include "config/template.h"

#include "config/config.h"
#include "core/error.h"
#include "core/salt.h"
#include "core/suggest.h"
#include "core/text.h"

#define DEVICE "{device}"
#define POINT "{point}"
#define TOPIC_MAX_BYTES 1000

gboolean sg_template_check(const char *template, const char *const *fields, GError **error)
{
    for (const char *at = template; (at = strchr(at, '{')); at++) {
        g_autofree char *field = g_strndup(at, strcspn(at, "}") + 1);

        if (!g_strv_contains(fields, field)) {
            g_autofree char *cure = sg_suggest(field, fields, "remove it");

            return sg_fail(error, SG_ERROR_CONFIG, "%s is not a known field; %s", field, cure);
        }
    }
    return TRUE;
}

char *sg_template_column(const char *template, const char *id, const char *point)
{
    GString *text = g_string_new(NULL);

    while (*template) {
        if (*template == '{' && g_str_has_prefix(template, DEVICE)) {
            g_string_append(text, id);
            template += strlen(DEVICE);
        } else if (point && *template == '{' && g_str_has_prefix(template, POINT)) {
            g_string_append(text, point);
            template += strlen(POINT);
        } else {
            g_string_append_c(text, *template ++);
        }
    }
    return g_string_free(text, FALSE);
}

char *sg_template_expand(const char *template, const char *id)
{
    return sg_template_column(template, id, NULL);
}

char *sg_template_unit(const char *template, guint unit, GError **error)
{
    g_autoptr(GString) text = g_string_new(NULL);

    for (const char *at = template; *at; at++) {
        if (g_str_has_prefix(at, "{unit}")) {
            g_string_append_printf(text, "%u", unit);
            at += strlen("{unit");
        } else if (g_str_has_prefix(at, "{unit:0") && g_ascii_isdigit(at[7]) && at[8] == '}') {
            g_string_append_printf(text, "%0*u", at[7] - '0', unit);
            at += strlen("{unit:02");
        } else if (*at == '{') {
            sg_fail(error, SG_ERROR_CONFIG,
                    "\"%s\" has an unknown field; use {unit}, or {unit:02} to pad", template);
            return NULL;
        } else {
            g_string_append_c(text, *at);
        }
    }
    return g_string_free(g_steal_pointer(&text), FALSE);
}

static gboolean is_level(const char *topic, const char *at, gsize bytes)
{
    return (at == topic || at[-1] == '/') && (!at[bytes] || at[bytes] == '/');
}

gboolean sg_topic_check(const char *topic, gboolean filter, GError **error)
{
    if (!sg_name_check("the topic", topic, TOPIC_MAX_BYTES, error) ||
        !sg_template_check(topic, (const char *const[]){ DEVICE, NULL }, error))
        return FALSE;
    if (g_str_has_prefix(topic, "$share/"))
        return sg_fail(error, SG_ERROR_CONFIG,
                       "a shared subscription would give this gateway only some of a device's "
                       "messages; remove $share/GROUP/");
    for (const char *at = topic; (at = strpbrk(at, "+#")); at++) {
        if (!filter)
            return sg_fail(error, SG_ERROR_CONFIG,
                           "nothing can be published on \"%s\"; remove the %c", topic, *at);
        if (!is_level(topic, at, 1) || (*at == '#' && at[1]))
            return sg_fail(error, SG_ERROR_CONFIG,
                           "\"%s\" is not a topic filter; + must be a whole level, and # the whole "
                           "last level",
                           topic);
    }
    return TRUE;
}

gboolean sg_topic_names_device(const char *topic)
{
    const char *at = strstr(topic, DEVICE);

    return at && is_level(topic, at, strlen(DEVICE)) && !strstr(at + 1, DEVICE);
}

gboolean sg_name_check(const char *what, const char *name, gsize max_bytes, GError **error)
{
    const char *cause = NULL;

    if (!*name)
        return sg_fail(error, SG_ERROR_CONFIG, "%s is empty; give it a name", what);
    if (strlen(name) > max_bytes)
        return sg_fail(error, SG_ERROR_CONFIG, "%s is longer than %zu bytes; shorten it", what,
                       max_bytes);
    if (!g_utf8_validate(name, -1, NULL))
        cause = "is not UTF-8";
    for (const char *at = name; !cause && *at; at = g_utf8_next_char(at)) {
        if (!g_ascii_isprint(*at) && g_unichar_iscntrl(g_utf8_get_char(at)))
            cause = "holds a control character";
    }
    if (!cause)
        return TRUE;
    g_autofree char *safe = sg_text_printable(name);

    return sg_fail(error, SG_ERROR_CONFIG, "%s \"%s\" %s; change it", what, safe, cause);
}

gboolean sg_device_id_check(const char *id, GError **error)
{
    if (!sg_name_check("the device id", id, SG_DEVICE_ID_MAX_BYTES, error))
        return FALSE;
    if (sg_salt_hash(id) == G_MININT32)
        return sg_fail(error, SG_ERROR_CONFIG,
                       "the device id \"%s\" has the one hash for which Java readers compute a "
                       "negative bucket; change it",
                       id);
    return TRUE;
}

gboolean sg_table_name_check(const char *name, GError **error)
{
    static const char word[] = G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_";
    const char *at = name + strspn(name, word);

    at = *at == ':' && at > name ? at + 1 : name;
    if (strspn(at, word) > 0 && strlen(name) <= 240) {
        while (*at && (strchr(word, *at) || strchr(".-", *at)))
            at++;
        if (!*at)
            return TRUE;
    }
    return sg_fail(error, SG_ERROR_CONFIG,
                   "\"%s\" cannot name a table; write NAME or NAMESPACE:NAME, in at most 240 "
                   "letters, digits, _, - and .",
                   name);
}

char *sg_state_table_default(const char *table)
{
    char *name = g_strconcat(table, "_STATE", NULL);
    char *colon = strchr(name, ':');

    for (char *at = colon ? colon : name; *at; at++)
        *at = g_ascii_toupper(*at);
    return name;
}

gboolean sg_column_check(const char *template, const char *id, const char *point, GError **error)
{
    g_autofree char *column = sg_template_column(template, id, point);

    if (g_str_equal(column, "deviceid"))
        return sg_fail(error, SG_ERROR_CONFIG,
                       "the column \"deviceid\" holds the device's id in every row; rename the "
                       "point \"%s\"",
                       point);
    return sg_name_check("the column's name", column, SG_COLUMN_MAX_BYTES, error);
}

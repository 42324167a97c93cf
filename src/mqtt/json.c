#include "mqtt/json.h"

#include <string.h>
#include <yajl/yajl_parse.h>

#include "core/error.h"

typedef struct {
    gsize pointer_bytes; /* of the container's own pointer */
    int next_index;      /* -1 in an object */
} Container;

typedef struct {
    GString *pointer;
    SgJsonVisit visit;
    void *data;
    guint depth;
    Container *open;
} Walk;

static Container *start_member(Walk *walk)
{
    Container *container = &walk->open[walk->depth - 1];

    g_string_truncate(walk->pointer, container->pointer_bytes);
    g_string_append_c(walk->pointer, '/');
    return container;
}

static void append_index(GString *pointer, int index)
{
    if (index >= 10)
        append_index(pointer, index / 10);
    g_string_append_c(pointer, '0' + index % 10);
}

static int on_value(Walk *walk, SgJsonKind kind, const char *text, gsize bytes)
{
    if (walk->depth > 0 && walk->open[walk->depth - 1].next_index >= 0)
        append_index(walk->pointer, start_member(walk)->next_index++);
    walk->visit(walk->pointer, kind, text, bytes, walk->data);
    return TRUE;
}

static int on_null(void *walk)
{
    return on_value(walk, SG_JSON_NULL, "", 0);
}

static int on_boolean(void *walk, int value)
{
    const char *text = value ? "true" : "false";

    return on_value(walk, SG_JSON_SCALAR, text, strlen(text));
}

static int on_number(void *walk, const char *text, size_t bytes)
{
    return on_value(walk, SG_JSON_SCALAR, text, bytes);
}

static int on_string(void *walk, const unsigned char *text, size_t bytes)
{
    return on_value(walk, SG_JSON_STRING, (const char *)text, bytes);
}

static int on_key(void *data, const unsigned char *key, size_t bytes)
{
    /* A NUL would end the pointer early, so it gets an escape that no valid pointer has. */
    static const char escaped[] = { '~', '/', '\0' };
    Walk *walk = data;

    start_member(walk);
    for (size_t i = 0; i < bytes; i++) {
        char c = (char)key[i];

        if (c == escaped[0] || c == escaped[1] || c == escaped[2]) {
            g_string_append_c(walk->pointer, '~');
            c = '0' + (strchr(escaped, c) - escaped);
        }
        g_string_append_c(walk->pointer, c);
    }
    return TRUE;
}

static int on_open(Walk *walk, int first_index)
{
    if (walk->depth == SG_JSON_DEPTH_MAX)
        return FALSE;
    on_value(walk, SG_JSON_CONTAINER, "", 0);
    walk->open[walk->depth++] = (Container){ walk->pointer->len, first_index };
    return TRUE;
}

static int on_object(void *walk)
{
    return on_open(walk, -1);
}

static int on_array(void *walk)
{
    return on_open(walk, 0);
}

static int on_close(void *walk)
{
    ((Walk *)walk)->depth--;
    return TRUE;
}

static gboolean fail_syntax(yajl_handle parser, gsize at, GError **error)
{
    char *text = (char *)yajl_get_error(parser, FALSE, NULL, 0);
    const char *cause = strstr(text, ": ");
    gsize bytes = strlen(g_strchomp(text));

    if (g_str_has_suffix(text, "."))
        text[bytes - 1] = '\0';
    sg_fail(error, SG_ERROR_FAILED, "it is not JSON near byte %" G_GSIZE_FORMAT " (%s)", at,
            cause ? cause + 2 : text);
    yajl_free_error(parser, (unsigned char *)text);
    return FALSE;
}

/* yajl stops within a letter of the word's start. */
static gboolean is_at_nan(const char *text, gsize bytes, gsize at)
{
    for (gsize start = at - MIN(at, 2); start <= at && start + 3 <= bytes; start++) {
        if (g_ascii_strncasecmp(text + start, "nan", 3) == 0 ||
            g_ascii_strncasecmp(text + start, "inf", 3) == 0)
            return TRUE;
    }
    return FALSE;
}

static gboolean parse(yajl_handle parser, const char *text, gsize bytes, GError **error)
{
    /* yajl's own check for trailing text misses an unclosed string. */
    yajl_config(parser, yajl_allow_trailing_garbage, 1);
    yajl_status status = yajl_parse(parser, (const unsigned char *)text, bytes);
    gsize at = yajl_get_bytes_consumed(parser);

    if (status == yajl_status_client_canceled)
        return sg_fail(error, SG_ERROR_FAILED, "it is nested deeper than the limit of %d levels",
                       SG_JSON_DEPTH_MAX);
    if (status != yajl_status_ok || yajl_complete_parse(parser) != yajl_status_ok)
        return is_at_nan(text, bytes, at)
                   ? sg_fail(error, SG_ERROR_FAILED,
                             "JSON has no NaN or infinity; have the device send null")
                   : fail_syntax(parser, at, error);
    return at == bytes || sg_fail(error, SG_ERROR_FAILED,
                                  "more text follows its JSON, after byte %" G_GSIZE_FORMAT, at);
}

gboolean sg_json_walk(const char *text, gsize bytes, GString *pointer, SgJsonVisit visit,
                      void *data, GError **error)
{
    static const yajl_callbacks callbacks = {
        .yajl_null = on_null,
        .yajl_boolean = on_boolean,
        .yajl_number = on_number,
        .yajl_string = on_string,
        .yajl_start_map = on_object,
        .yajl_map_key = on_key,
        .yajl_end_map = on_close,
        .yajl_start_array = on_array,
        .yajl_end_array = on_close,
    };
    Container open[SG_JSON_DEPTH_MAX];
    Walk walk = { g_string_truncate(pointer, 0), visit, data, .open = open };
    yajl_handle parser = yajl_alloc(&callbacks, NULL, &walk);
    gboolean parsed = parse(parser, text, bytes, error);

    yajl_free(parser);
    return parsed;
}

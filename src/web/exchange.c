#include "web/exchange.h"

#include <errno.h>
#include <unistd.h>

#include "core/error.h"
#include "core/suggest.h"

#define MEMORY_MAX_BYTES (256 * 1024)

G_DEFINE_QUARK(sg_http_error, sg_http_error)

gboolean sg_http_fail(GError **error, guint status, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    g_propagate_error(error, g_error_new_valist(SG_HTTP_ERROR, (int)status, format, args));
    va_end(args);
    return FALSE;
}

static void begin_reply(SgHttpExchange *exchange)
{
    exchange->content_type = "application/json";
    exchange->reply = g_string_new(NULL);
    exchange->json = sg_json_new(exchange->reply);
    exchange->reply_fd = -1;
    exchange->reply_fd_bytes = 0;
}

static void drop_reply(SgHttpExchange *exchange)
{
    g_clear_pointer(&exchange->file_name, g_free);
    sg_json_free(exchange->json);
    g_string_free(exchange->reply, TRUE);
    if (exchange->reply_fd >= 0)
        close(exchange->reply_fd);
}

SgHttpExchange *sg_http_exchange_new(void)
{
    SgHttpExchange *exchange = g_new0(SgHttpExchange, 1);

    exchange->parameters = g_ptr_array_new_with_free_func(g_free);
    exchange->body = g_string_new(NULL);
    exchange->client_fd = -1;
    begin_reply(exchange);
    return exchange;
}

void sg_http_exchange_free(SgHttpExchange *exchange)
{
    if (!exchange)
        return;
    drop_reply(exchange);
    g_ptr_array_unref(exchange->parameters);
    g_string_free(exchange->body, TRUE);
    g_free(exchange);
}

const char *sg_http_exchange_text(const SgHttpExchange *exchange, const char *name)
{
    char **words = (char **)exchange->parameters->pdata;

    for (guint i = exchange->parameters->len; i > 0; i -= 2) {
        if (g_str_equal(words[i - 2], name) && *words[i - 1])
            return words[i - 1];
    }
    return NULL;
}

GStrv sg_http_exchange_texts(const SgHttpExchange *exchange, const char *name)
{
    g_autoptr(GStrvBuilder) values = g_strv_builder_new();
    char **words = (char **)exchange->parameters->pdata;

    for (guint i = 0; i < exchange->parameters->len; i += 2) {
        if (g_str_equal(words[i], name) && *words[i + 1])
            g_strv_builder_add(values, words[i + 1]);
    }
    return g_strv_builder_end(values);
}

gboolean sg_http_exchange_count(const SgHttpExchange *exchange, const char *name, guint max,
                                guint *count, GError **error)
{
    const char *text = sg_http_exchange_text(exchange, name);
    guint64 number = *count;

    if (text && !g_ascii_string_to_unsigned(text, 10, 0, max, &number, NULL))
        return sg_fail(error, SG_ERROR_USAGE, "%s takes a whole number up to %u, not \"%s\"", name,
                       max, text);
    *count = number;
    return TRUE;
}

gboolean sg_http_exchange_flag(const SgHttpExchange *exchange, const char *name, gboolean *flag,
                               GError **error)
{
    const char *text = sg_http_exchange_text(exchange, name) ?: "no";
    g_autofree char *word = g_ascii_strdown(text, -1);

    *flag = g_strv_contains((const char *const[]){ "true", "yes", "1", NULL }, word);
    return *flag || g_strv_contains((const char *const[]){ "false", "no", "0", NULL }, word) ||
           sg_fail(error, SG_ERROR_USAGE, "%s takes yes or no, not \"%s\"", name, text);
}

gboolean sg_http_exchange_check_names(const SgHttpExchange *exchange, const char *const *names,
                                      GError **error)
{
    for (guint i = 0; i < exchange->parameters->len; i += 2) {
        const char *name = exchange->parameters->pdata[i];

        if (g_strv_contains(names, name))
            continue;
        g_autofree char *known = g_strjoinv(", ", (char **)names);
        g_autofree char *list = g_strconcat("it takes ", *names ? known : "none", NULL);
        g_autofree char *cure = sg_suggest(name, names, list);

        return sg_fail(error, SG_ERROR_USAGE, "%s has no parameter \"%s\"; %s", exchange->path,
                       name, cure);
    }
    return TRUE;
}

gboolean sg_http_exchange_trim(SgHttpExchange *exchange, gboolean last, GError **error)
{
    GString *reply = exchange->reply;

    if (last ? exchange->reply_fd < 0 : reply->len < MEMORY_MAX_BYTES)
        return TRUE;
    if (exchange->reply_fd_bytes + reply->len > SG_HTTP_REPLY_MAX_BYTES)
        return sg_fail(error, SG_ERROR_USAGE,
                       "the reply would be over %d MiB; ask for a shorter range, or use `saltgate "
                       "query`, which has no limit",
                       SG_HTTP_REPLY_MAX_BYTES >> 20);
    if (exchange->reply_fd < 0) {
        g_autofree char *path = NULL;

        exchange->reply_fd = g_file_open_tmp("saltgate-web-XXXXXX", &path, error);
        if (exchange->reply_fd < 0)
            return FALSE;
        unlink(path);
    }
    errno = ENOSPC;
    if (write(exchange->reply_fd, reply->str, reply->len) != (gssize)reply->len)
        return sg_http_fail(error, 507, "cannot keep the reply in %s: %s", g_get_tmp_dir(),
                            g_strerror(errno));
    exchange->reply_fd_bytes += reply->len;
    g_string_truncate(reply, 0);
    return TRUE;
}

static gboolean append(gpointer data, const char *bytes, gsize n_bytes, GError **error)
{
    SgHttpExchange *exchange = data;

    g_string_append_len(exchange->reply, bytes, (gssize)n_bytes);
    return sg_http_exchange_trim(exchange, FALSE, error);
}

SgByteSink sg_http_exchange_sink(SgHttpExchange *exchange)
{
    return (SgByteSink){ append, exchange };
}

/* Quoted text is the user's, or a whole command, and stays as it is. */
#define OPTION_PATTERN                                                                             \
    "(?:\"[^\"]*\"|`[^`]*`)(*SKIP)(*FAIL)|(?<!\\S)--(agg|column|every|format|from|offset|raw|tag|" \
    "to|total|tz)s?\\b(:| (?:-?\\d\\w*|jsonl))?"

static gboolean name_parameter(const GMatchInfo *match, GString *out, gpointer unused)
{
    g_autofree char *name = g_match_info_fetch(match, 1);
    g_autofree char *rest = g_match_info_fetch(match, 2);

    if (!rest || !*rest)
        g_string_append_printf(out, "\"%s\"", name);
    else
        g_string_append_printf(out, "%s%c%s", name, *rest == ':' ? ':' : '=', rest + 1);
    return FALSE;
}

char *sg_http_name_parameters(const char *message)
{
    g_autoptr(GRegex) option = g_regex_new(OPTION_PATTERN, G_REGEX_RAW, 0, NULL);

    return g_regex_replace_eval(option, message, -1, 0, 0, name_parameter, NULL, NULL)
               ?: g_strdup(message);
}

guint sg_http_exchange_report(SgHttpExchange *exchange, const GError *error)
{
    guint status = error->domain == SG_HTTP_ERROR                     ? (guint)error->code
                   : g_error_matches(error, SG_ERROR, SG_ERROR_USAGE) ? 400
                                                                      : 502;
    g_autofree char *message = sg_http_name_parameters(error->message);

    drop_reply(exchange);
    begin_reply(exchange);
    sg_json_object(exchange->json, NULL);
    sg_json_object(exchange->json, "error");
    sg_json_number(exchange->json, "code", status);
    sg_json_text(exchange->json, "message", message);
    sg_json_end(exchange->json);
    sg_json_end(exchange->json);
    return status;
}

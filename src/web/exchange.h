/* exchange.h: one HTTP request, and the reply that is made for it. One thread per exchange. A reply
 * is complete before its first byte is sent, so a failure is never taken for a short answer. */
#pragma once

#include "core/json.h"
#include "output/output.h"

#define SG_HTTP_BODY_MAX_BYTES (64 * 1024)
#define SG_HTTP_REPLY_MAX_BYTES (128 * 1024 * 1024)

/* The code of an error is its HTTP status. SG_ERROR_USAGE is 400, and any other error is 502. */
#define SG_HTTP_ERROR (sg_http_error_quark())
GQuark sg_http_error_quark(void);

/* Sets @error and returns FALSE. */
gboolean sg_http_fail(GError **error, guint status, const char *format, ...) G_GNUC_PRINTF(3, 4);

typedef struct {
    const char *path;
    GPtrArray *parameters; /* those of the URL: a name, its value, the next name, and so on */
    GString *body;
    int client_fd; /* only to see whether the client has left */

    const char *content_type; /* JSON unless set */
    char *file_name;          /* makes the reply a download */
    GString *reply;           /* its end; the start is in reply_fd if that is not -1 */
    SgJson *json;             /* writes to reply */
    int reply_fd;
    gsize reply_fd_bytes;
} SgHttpExchange;

SgHttpExchange *sg_http_exchange_new(void);
void sg_http_exchange_free(SgHttpExchange *exchange);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SgHttpExchange, sg_http_exchange_free)

/* The last value of the parameter @name, or NULL if it is missing or empty. */
const char *sg_http_exchange_text(const SgHttpExchange *exchange, const char *name);

/* Every value of a parameter that may be repeated. */
GStrv sg_http_exchange_texts(const SgHttpExchange *exchange, const char *name);

/* Leaves @count as it is if the parameter is missing. */
gboolean sg_http_exchange_count(const SgHttpExchange *exchange, const char *name, guint max,
                                guint *count, GError **error);

/* Reads yes, true or 1, and no, false or 0, in either case. A missing one is no. */
gboolean sg_http_exchange_flag(const SgHttpExchange *exchange, const char *name, gboolean *flag,
                               GError **error);

/* Refuses a parameter that is not among @names, so that a typing error changes no answer. */
gboolean sg_http_exchange_check_names(const SgHttpExchange *exchange, const char *const *names,
                                      GError **error);

/* Call this while a reply grows: it moves a large one from memory to a temporary file, and refuses
 * one that is over the limit. With @last, a reply that has a file is moved there whole. */
gboolean sg_http_exchange_trim(SgHttpExchange *exchange, gboolean last, GError **error);

/* Appends to the reply, and trims it. */
SgByteSink sg_http_exchange_sink(SgHttpExchange *exchange);

/* Replaces the reply by {"error":{"code":STATUS,"message":TEXT}}, and returns the status. */
guint sg_http_exchange_report(SgHttpExchange *exchange, const GError *error);

/* Rewrites a message of the commands for the API: "--every 5m" becomes "every=5m". */
char *sg_http_name_parameters(const char *message);

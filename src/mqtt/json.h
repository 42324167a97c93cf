/* json.h: one pass over a JSON document, which names each value by its pointer (RFC 6901). */
#pragma once

#include <glib.h>

#define SG_JSON_DEPTH_MAX 64

typedef enum {
    SG_JSON_NULL,
    SG_JSON_SCALAR, /* a number, true or false, as written */
    SG_JSON_STRING,
    SG_JSON_CONTAINER,
} SgJsonKind;

/* @text is not terminated, and is empty for null and containers. */
typedef void (*SgJsonVisit)(const GString *pointer, SgJsonKind kind, const char *text, gsize bytes,
                            void *data);

/* Visits the values in order, so some may have been visited when it fails. @text has no space at
 * its end. @pointer is working room. */
gboolean sg_json_walk(const char *text, gsize bytes, GString *pointer, SgJsonVisit visit,
                      void *data, GError **error);

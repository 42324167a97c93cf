/* error.h: the one error domain. A message names the thing, the cause and the cure. */
#pragma once

#include <glib.h>

#define SG_ERROR (sg_error_quark())

typedef enum {
    SG_ERROR_FAILED,    /* exit 1 */
    SG_ERROR_USAGE,     /* exit 64 */
    SG_ERROR_CONFIG,    /* exit 78; the message has one line per problem */
    SG_ERROR_TIMED_OUT, /* exit 1 */
    SG_ERROR_CANCELLED, /* exit 1 */
} SgErrorCode;

GQuark sg_error_quark(void);

/* Sets @error and returns FALSE. */
gboolean sg_fail(GError **error, SgErrorCode code, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* As sg_fail() with SG_ERROR_FAILED, and the text of errno appended. Keeps errno. */
gboolean sg_fail_errno(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);

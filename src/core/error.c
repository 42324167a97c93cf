#include "core/error.h"

#include <errno.h>

GQuark sg_error_quark(void)
{
    return g_quark_from_static_string("saltgate");
}

gboolean sg_fail(GError **error, SgErrorCode code, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    g_propagate_error(error, g_error_new_valist(SG_ERROR, code, format, args));
    va_end(args);
    return FALSE;
}

gboolean sg_fail_errno(GError **error, const char *format, ...)
{
    int cause = errno;
    va_list args;

    va_start(args, format);
    char *what = g_strdup_vprintf(format, args);
    va_end(args);
    g_set_error(error, SG_ERROR, SG_ERROR_FAILED, "%s: %s", what, g_strerror(cause));
    g_free(what);
    errno = cause;
    return FALSE;
}

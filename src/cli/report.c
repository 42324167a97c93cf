#include "cli/report.h"

#include <stdio.h>
#include <stdlib.h>
#include <sysexits.h>
#include <unistd.h>

#include "core/error.h"
#include "core/text.h"
#include "thrift/login.h"

static int report(const char *program, const GError *error)
{
    gboolean config = g_error_matches(error, SG_ERROR, SG_ERROR_CONFIG);
    gboolean usage =
        g_error_matches(error, SG_ERROR, SG_ERROR_USAGE) || error->domain == G_OPTION_ERROR;
    g_auto(GStrv) lines = g_strsplit(error->message, "\n", -1);

    if (!config)
        fprintf(stderr, "%s: ", program);
    for (char **line = lines; *line; line++) {
        g_autofree char *safe = sg_text_printable(*line);

        fprintf(stderr, "%s\n", safe);
    }
    return config ? EX_CONFIG : usage ? EX_USAGE : EXIT_FAILURE;
}

int sg_cli_finish(const char *program, int status, const GError *error)
{
    if (error)
        status = report(program, error);
    /* exit() would run the destructors of the Kerberos library while that thread uses it. */
    if (sg_login_is_fetching()) {
        fflush(stdout);
        _exit(status);
    }
    return status;
}

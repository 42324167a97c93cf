#include <stdio.h>
#include <stdlib.h>

#include "cli/cli.h"
#include "config/reference.h"

int sg_cmd_config_reference(SgCli *cli, GError **error)
{
    g_autofree char *format = NULL;
    const GOptionEntry options[] = {
        { "format", 0, 0, G_OPTION_ARG_FILENAME, &format, "How to write it [markdown]",
          "markdown|man" },
        { NULL },
    };

    if (!sg_cli_parse(cli, NULL, options, "saltgate config-reference --format man | man -l -",
                      error))
        return EXIT_FAILURE;
    gboolean man = g_strcmp0(format, "man") == 0;

    if (format && !man && !g_str_equal(format, "markdown")) {
        sg_fail(error, SG_ERROR_USAGE, "--format %s is not known; use markdown or man", format);
        return EXIT_FAILURE;
    }
    g_autofree char *text = man ? sg_reference_man() : sg_reference_markdown();

    fputs(text, stdout);
    return EXIT_SUCCESS;
}

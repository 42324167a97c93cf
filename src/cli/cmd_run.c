#include <stdlib.h>

#include "cli/cli.h"
#include "daemon/daemon.h"

int sg_cmd_run(SgCli *cli, GError **error)
{
    if (!sg_cli_parse(cli, NULL, NULL, "saltgate run -c site.conf", error))
        return EXIT_FAILURE;
    g_autoptr(SgConfig) config = sg_cli_load_config(cli, error);

    return config && sg_daemon_run(config, error) ? EXIT_SUCCESS : EXIT_FAILURE;
}

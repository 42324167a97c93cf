#include <locale.h>
#include <malloc.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <systemd/sd-daemon.h>

#include "cli/cli.h"
#include "cli/report.h"
#include "daemon/sockets.h"
#include "web/http.h"
#include "web/office.h"
#include "web/routes.h"

static gboolean serve(const SgConfig *config, GError **error)
{
    sigset_t signals;
    int received;

    sigemptyset(&signals);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGINT);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    sg_socket_prepare_process();
    /* There is a thread for each connection, and each arena would keep memory of its own. */
    mallopt(M_ARENA_MAX, 2);
    g_autoptr(SgOffice) office = sg_office_new(config);
    g_autoptr(SgHttp) http = sg_http_start(&config->web, sg_web_route, office, error);
    g_autofree char *address = sg_address_format(&config->web.listen);

    if (!http)
        return FALSE;
    sg_log(SG_LOG_INFO, NULL, "saltgate-web " SG_VERSION " serves the table \"%s\" at %s://%s/",
           config->hbase.table, config->web.key_file ? "https" : "http", address);
    sd_notify(0, "READY=1");
    sigwait(&signals, &received);
    return TRUE;
}

static gboolean run(SgCli *cli, GError **error)
{
    gboolean version = FALSE;
    const GOptionEntry options[] = {
        { "version", 0, 0, G_OPTION_ARG_NONE, &version, "Print the version" },
        G_OPTION_ENTRY_NULL,
    };

    if (!sg_cli_parse(cli, NULL, options, "saltgate-web -c office.conf", error))
        return FALSE;
    if (version)
        return puts("saltgate-web " SG_VERSION) >= 0;
    g_autoptr(SgConfig) config = sg_config_load_office(sg_cli_config_path(cli), TRUE, error);

    return config && serve(config, error);
}

int main(int argc, char **argv)
{
    g_autoptr(GError) error = NULL;
    SgCli cli = {
        .name = g_strdup("saltgate-web"),
        .summary = "Serve the web pages, the JSON API and Grafana's data source. It only reads.",
        .args = g_strdupv(argv + (argc > 0)),
    };

    setlocale(LC_CTYPE, "C.UTF-8");
    run(&cli, &error);
    g_free(cli.name);
    g_free(cli.config_path);
    g_strfreev(cli.args);
    return sg_cli_finish("saltgate-web", EXIT_SUCCESS, error);
}

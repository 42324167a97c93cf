#include <errno.h>
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>

#include "cli/cli.h"
#include "cli/report.h"

static const SgCommand commands[] = {
    { "run", sg_cmd_run, "Run the gateway in the foreground." },
    { "check-config", sg_cmd_check_config, "List every problem in the configuration." },
    { "config-reference", sg_cmd_config_reference, "Print every configuration key." },
    { "scan", sg_cmd_scan, "Find devices, and print a configuration for them." },
    { "probe", sg_cmd_probe, "Read devices once, and store nothing." },
    { "import", sg_cmd_import, "Turn a CSV or TSV point list into a [profile] section." },
    { "health", sg_cmd_health, "Say in one line how the gateway is." },
    { "status", sg_cmd_status, "Show the devices, the backlog and the HBase link." },
    { "metrics", sg_cmd_metrics, "Print the gateway's metrics for Prometheus." },
    { "reload", sg_cmd_reload, "Make the gateway read its configuration again." },
    { "flush", sg_cmd_flush, "Wait until all that was read so far is in HBase." },
    { "query", sg_cmd_query, "Print stored readings." },
    { "latest", sg_cmd_latest, "Print the newest stored reading of each device." },
    { "states", sg_cmd_states, "Print state counts and availability." },
    { "load", sg_cmd_load, "Store the readings of a CSV or JSON lines file." },
    { "summarize", sg_cmd_summarize,
      "Bring the summaries up to date, which make long queries quick." },
    { "fleet", sg_cmd_fleet, "Show the health of every gateway that writes to the table." },
    { "describe", sg_cmd_describe, "Show devices with their gateway, tags and units." },
    { "table", sg_cmd_table, "Create, inspect, copy, trim and drop tables." },
    { "plan", sg_cmd_plan, "Estimate rows, bytes, spool days, uplink traffic and regions." },
    { "spool", sg_cmd_spool, "Show, export or send the spool of a stopped gateway." },
    { NULL },
};

int main(int argc, char **argv)
{
    g_autoptr(GError) error = NULL;
    SgCli cli = {
        .name = g_strdup("saltgate"),
        .summary = "An edge gateway from Modbus and MQTT devices to HBase.",
        .args = g_strdupv(argv + (argc > 0)),
    };

    /* Configuration, rows and output are UTF-8 wherever it runs. */
    setlocale(LC_CTYPE, "C.UTF-8");
    int status = sg_cli_dispatch(&cli, commands, &error);

    if ((fflush(stdout) != 0 || ferror(stdout)) && !error && errno != EPIPE)
        sg_fail_errno(&error, "cannot write the output");
    g_free(cli.name);
    g_free(cli.config_path);
    g_strfreev(cli.args);
    return sg_cli_finish("saltgate", status, error);
}

#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "cli/cli.h"
#include "core/text.h"
#include "hbase/call.h"
#include "history/summarize.h"
#include "output/output.h"
#include "output/progress.h"
#include "tables/calls.h"
#include "tables/sample.h"

#define FOLLOW_PAUSE_MS 20000

typedef struct {
    gboolean follow, adopt;
    char *table_name, *share_text;
    SgShare share;
    SgHistory history;
    char *last_error; /* of --follow, so that it is said once */
} Options;

static void options_clear(Options *options)
{
    g_free(options->table_name);
    g_free(options->share_text);
    g_free(options->last_error);
    sg_client_free(options->history.client);
    if (options->history.cancel_fd >= 0)
        close(options->history.cancel_fd);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Options, options_clear)

static gboolean parse_share(Options *options, GError **error)
{
    g_auto(GStrv) words = g_strsplit(options->share_text ? options->share_text : "1/1", "/", -1);
    guint64 number, count;

    if (g_strv_length(words) != 2 ||
        !g_ascii_string_to_unsigned(words[1], 10, 1, SG_READINGS_BUCKETS_MAX, &count, NULL) ||
        !g_ascii_string_to_unsigned(words[0], 10, 1, count, &number, NULL))
        return sg_fail(error, SG_ERROR_USAGE,
                       "--share: \"%s\" is not a share; write 2/3 for the second of three",
                       options->share_text);
    options->share = (SgShare){ (guint)number - 1, (guint)count };
    return TRUE;
}

static void show_progress(gpointer data, guint64 rows, double fraction)
{
    sg_progress_update(data, rows, fraction);
}

static gboolean adopt(Options *options, GString *refusals, GError **error)
{
    g_autoptr(SgProgress) progress = options->history.data = sg_progress_new("adopting");
    guint n_devices;

    if (!sg_summarize_adopt(&options->history, &n_devices, refusals, error))
        return FALSE;
    sg_progress_erase();
    printf("Adopted %u device%s.\n", n_devices, sg_plural_s(n_devices));
    options->adopt = FALSE;
    return TRUE;
}

static gboolean summarize(Options *options, GError **error)
{
    g_autoptr(SgProgress) progress = options->history.data = sg_progress_new("summarizing");
    SgSummarizeCounts counts;

    if (!sg_summarize(&options->history, options->share, &counts, error))
        return FALSE;
    sg_progress_erase();
    if (counts.hours > 0)
        printf("Summarized %" G_GUINT64_FORMAT " %s, from %" G_GUINT64_FORMAT " row%s.\n",
               counts.hours, sg_plural(counts.hours, "hour of a device", "hours of devices"),
               counts.rows, sg_plural_s(counts.rows));
    else if (!options->follow)
        printf("No hour needs a new summary.\n");
    if (counts.some_wait && !options->follow)
        printf("Some hours are not over yet, or are still being written.\n");
    fflush(stdout);
    return TRUE;
}

/* The table is opened each time, as its TTL may have changed. */
static gboolean run_once(Options *options, GError **error)
{
    SgHistory *history = &options->history;
    g_autoptr(GString) refusals = g_string_new(NULL);
    g_autoptr(SgTableInfo) table = sg_retry_open(history->client, &history->config->hbase,
                                                 SG_READINGS_TABLE, options->table_name, error);

    history->table = table;
    if (!table ||
        !(table->recorded ? sg_table_require_enabled : sg_table_sample_require_fit)(history->client,
                                                                                    table, error) ||
        !sg_summarize_prepare(history, error) ||
        (options->adopt && !adopt(options, refusals, error)) || !summarize(options, error) ||
        !sg_summarize_list_old_devices(history, error))
        return FALSE;
    return refusals->len == 0 ||
           sg_fail(error, SG_ERROR_FAILED,
                   "%supgrade or stop those gateways, and then run --adopt again", refusals->str);
}

static gboolean is_stopped(const Options *options, int wait_ms)
{
    return poll(&(struct pollfd){ options->history.cancel_fd, POLLIN }, 1, wait_ms) > 0;
}

static gboolean follow(Options *options, GError **error)
{
    sigset_t signals;

    sigemptyset(&signals);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGINT);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    options->history.cancel_fd = signalfd(-1, &signals, SFD_CLOEXEC);
    if (options->history.cancel_fd < 0)
        return sg_fail_errno(error, "cannot wait for signals");
    options->history.client =
        sg_client_new(&options->history.config->hbase, options->history.cancel_fd);
    do {
        g_autoptr(GError) cause = NULL;

        if (!run_once(options, &cause) && !is_stopped(options, 0) &&
            g_strcmp0(cause->message, options->last_error) != 0)
            sg_output_note("%s", cause->message);
        g_free(options->last_error);
        options->last_error = cause ? g_strdup(cause->message) : NULL;
        sg_client_disconnect(options->history.client);
    } while (!is_stopped(options, FOLLOW_PAUSE_MS));
    return TRUE;
}

int sg_cmd_summarize(SgCli *cli, GError **error)
{
    g_autoptr(SgConfig) config = NULL;
    g_auto(Options) options = { .history = { .cancel_fd = -1, .progress = show_progress } };
    const GOptionEntry entries[] = {
        { "follow", 0, 0, G_OPTION_ARG_NONE, &options.follow,
          "Keep running, and summarize each hour soon after it ends" },
        { "adopt", 0, 0, G_OPTION_ARG_NONE, &options.adopt,
          "First take in the rows that release 0.1.0 or another program wrote" },
        { "share", 0, 0, G_OPTION_ARG_FILENAME, &options.share_text,
          "Take only a share of the buckets, such as 2/3", "N/OF" },
        { "table", 0, 0, G_OPTION_ARG_FILENAME, &options.table_name,
          "Another table than the configured one", "NAME" },
        G_OPTION_ENTRY_NULL,
    };

    if (!sg_cli_parse(cli, NULL, entries, "saltgate summarize --follow", error) ||
        !parse_share(&options, error) ||
        (options.table_name && !sg_cli_check_table_name(options.table_name, error)))
        return EXIT_FAILURE;
    options.history.config = config = sg_cli_load_office_config(cli, error);
    if (!config)
        return EXIT_FAILURE;
    if (options.follow)
        return follow(&options, error) ? EXIT_SUCCESS : EXIT_FAILURE;
    options.history.client = sg_client_new(&config->hbase, -1);
    return run_once(&options, error) ? EXIT_SUCCESS : EXIT_FAILURE;
}

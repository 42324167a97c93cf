/* Readings and state rows each have a thread with a connection of its own, so that a state table
 * that is silent or being created never holds up a reading. */
#include "writer/writer.h"

#include "core/backoff.h"
#include "core/clock.h"
#include "writer/pipeline.h"

#define BATCH_CELLS_BYTES (192 * 1024)
#define IDLE_MS (30 * SG_SECOND_MS)
#define FIRST_PAUSE_MS 50
#define READINGS_PAUSE_MAX_MS SG_SECOND_MS
#define STATES_PAUSE_MAX_MS (5 * SG_SECOND_MS)

typedef struct {
    SgWriter *writer;
    SgSender sender;
    SgPipeline *pipeline;
    SgBackoff backoff;
} Thread;

struct SgWriter {
    SgConfig *config;
    SgBuffer *buffer;
    SgLiveness liveness;
    SgClaims *claims;
    SgCatalogWriter *catalog;
    Thread readings;
    Thread states; /* zeros if there is no state table */
};

static gboolean readings_flow(const SgWriter *writer)
{
    return sg_send_status_is_sending(writer->readings.sender.status);
}

static gboolean prepare(Thread *thread, GError **error)
{
    const SgSender *sender = &thread->sender;

    if (!thread->sender.states &&
        !sg_liveness_check(sender->liveness, sender->client, sg_target_name(sender->target), error))
        return FALSE;
    gboolean usable = sg_target_check(sender->target, error);

    /* The office should hear of a gateway that cannot store its readings, too. */
    if (sender->catalog)
        sg_catalog_writer_resume(sender->catalog, usable);
    if (!usable)
        return FALSE;
    sg_send_status_connected(sender->status, sg_client_server(sender->client));
    if (!sender->states)
        sg_claims_resume(sender->claims);
    return TRUE;
}

static SgBatch *take(Thread *thread, gint64 wait_ms)
{
    const SgBatchLimits limits = { sg_pipeline_batch_rows(thread->pipeline), BATCH_CELLS_BYTES,
                                   thread->writer->config->hbase.flush_interval_ms,
                                   thread->sender.states };
    gint64 deadline_ms = sg_clock_boot_ms() + wait_ms;

    sg_worker_expect(thread->sender.worker, deadline_ms);
    return sg_buffer_take(thread->sender.buffer, &limits, deadline_ms);
}

/* Takes one step: sends a batch that is due, else awaits an answer, else waits for rows. Sets
 * @empty if there were none within @wait_ms. */
static gboolean step(Thread *thread, gint64 wait_ms, gboolean *empty, GError **error)
{
    guint under_way = sg_pipeline_count(thread->pipeline);
    gboolean has_room = under_way < (thread->sender.states ? 1 : 2) &&
                        !sg_worker_is_cancelled(thread->sender.worker);
    SgBatch *batch = has_room ? take(thread, under_way ? 0 : wait_ms) : NULL;

    *empty = !batch && under_way == 0;
    if (batch)
        return sg_pipeline_send(thread->pipeline, batch, error);
    return *empty || sg_pipeline_receive(thread->pipeline, error);
}

/* Returns at a failure, or when a stop has found nothing left to send. */
static void send_batches(Thread *thread, GError **error)
{
    const SgSender *sender = &thread->sender;
    SgWriter *writer = thread->writer;
    gboolean proven = FALSE, empty = FALSE;

    for (gboolean stopping = FALSE; !(stopping && empty);) {
        /* A fault has ended once a put succeeds, or once no row is left that could fail. */
        gint64 wait_ms = proven ? IDLE_MS : writer->config->hbase.flush_interval_ms + 100;

        stopping = sg_worker_is_stopping(sender->worker);
        if (thread->sender.states && sg_pipeline_count(thread->pipeline) == 0)
            sg_client_disconnect(sender->client);
        if (stopping)
            sg_buffer_wake(sender->buffer);
        if (!step(thread, stopping ? 0 : wait_ms, &empty, error))
            return;
        if (empty)
            sg_pipeline_idle(thread->pipeline, stopping);
        if (empty && !stopping)
            sg_send_status_recovered(sender->status);
        if (!proven && sg_send_status_is_sending(sender->status)) {
            proven = TRUE;
            sg_backoff_reset(&thread->backoff);
            if (!thread->sender.states && writer->states.pipeline)
                sg_worker_wake(writer->states.sender.worker);
        }
    }
}

static void report_fault(Thread *thread, const GError *error)
{
    SgClient *client = thread->sender.client;
    gboolean broken = g_error_matches(error, SG_HBASE_ERROR, SG_HBASE_ERROR_CONNECTION);

    /* A broken link is told once, for the readings, unless there are none to send. */
    if (!(thread->sender.states && broken && !readings_flow(thread->writer)))
        sg_send_status_failed(thread->sender.status, sg_client_server(client), error);
    sg_client_next_server(client);
}

static void run(void *data)
{
    Thread *thread = data;
    SgWorker *worker = thread->sender.worker;

    for (gboolean last = FALSE; !last;) {
        g_autoptr(GError) error = NULL;
        gint64 started_ms = sg_clock_boot_ms();

        last = sg_worker_is_stopping(worker);
        if (!thread->sender.states || readings_flow(thread->writer)) {
            if (prepare(thread, &error))
                send_batches(thread, &error);
            if (!error || sg_worker_is_cancelled(worker))
                return;
            report_fault(thread, error);
            last = sg_worker_is_stopping(worker);
        }
        sg_worker_pause(worker, last ? 0 : started_ms + sg_backoff_next_ms(&thread->backoff));
    }
}

static gboolean thread_init(Thread *thread, SgWriter *writer, const char *spool_dir,
                            SgWatchdog *watchdog, GError **error)
{
    gboolean states = thread == &writer->states;
    SgWorker *worker =
        sg_worker_new(states ? "state writer" : "writer", &writer->config->hbase, watchdog, error);

    if (!worker)
        return FALSE;
    SgClient *client = sg_worker_new_client(worker);

    *thread = (Thread){
        .writer = writer,
        .sender = { writer->buffer, worker, client,
                    sg_target_new(client, states ? SG_STATE_TABLE : SG_READINGS_TABLE,
                                  &writer->liveness, spool_dir),
                    sg_send_status_new(states ? "state rows" : "readings"), &writer->liveness,
                    writer->claims, states ? NULL : writer->catalog, states },
        .backoff = { FIRST_PAUSE_MS, states ? STATES_PAUSE_MAX_MS : READINGS_PAUSE_MAX_MS },
    };
    thread->pipeline = sg_pipeline_new(&thread->sender);
    return TRUE;
}

static void thread_clear(Thread *thread)
{
    sg_pipeline_free(thread->pipeline);
    sg_send_status_free(thread->sender.status);
    sg_target_free(thread->sender.target);
    sg_client_free(thread->sender.client);
    sg_worker_free(thread->sender.worker);
}

static void each_worker(SgWriter *writer, void (*act)(SgWorker *worker))
{
    if (writer->readings.pipeline)
        act(writer->readings.sender.worker);
    if (writer->states.pipeline)
        act(writer->states.sender.worker);
    sg_buffer_wake(writer->buffer);
}

SgWriter *sg_writer_start(SgConfig *config, const SgGatewayConfig *gateway, SgBuffer *buffer,
                          SgWatchdog *watchdog, GError **error)
{
    SgWriter *writer = g_new0(SgWriter, 1);
    const SgHbaseConfig *hbase = &config->hbase;
    Thread *readings = &writer->readings;
    Thread *states = hbase->state_table ? &writer->states : NULL;

    writer->config = sg_config_ref(config);
    writer->buffer = buffer;
    writer->liveness.n_devices = config->devices->len;
    writer->claims = sg_claims_start(hbase, gateway, buffer, &writer->liveness, watchdog, error);
    if (writer->claims)
        writer->catalog = sg_catalog_writer_start(hbase, gateway->name, buffer, &writer->liveness,
                                                  watchdog, error);
    if (writer->catalog && thread_init(readings, writer, gateway->spool_dir, watchdog, error) &&
        (!states || thread_init(states, writer, gateway->spool_dir, watchdog, error)) &&
        sg_worker_start(readings->sender.worker, run, readings, error) &&
        (!states || sg_worker_start(states->sender.worker, run, states, error)))
        return writer;
    sg_writer_stop(writer, 0);
    return NULL;
}

void sg_writer_stop(SgWriter *writer, gint64 grace_ms)
{
    gint64 deadline_ms = sg_clock_boot_ms() + grace_ms;

    each_worker(writer, sg_worker_ask_to_stop);
    if (writer->readings.pipeline)
        sg_worker_join(writer->readings.sender.worker, deadline_ms);
    if (writer->states.pipeline)
        sg_worker_join(writer->states.sender.worker, deadline_ms);
    sg_claims_stop(writer->claims);
    sg_catalog_writer_stop(writer->catalog);
    thread_clear(&writer->states);
    thread_clear(&writer->readings);
    sg_config_unref(writer->config);
    g_free(writer);
}

void sg_writer_hurry(SgWriter *writer)
{
    each_worker(writer, sg_worker_wake);
    sg_catalog_writer_hurry(writer->catalog);
}

void sg_writer_review_claims(SgWriter *writer)
{
    sg_claims_review(writer->claims);
}

void sg_writer_describe(SgWriter *writer, SgDeviceConfig *config, SgSchema *schema, gint64 since_ms)
{
    sg_catalog_writer_describe(writer->catalog, config, schema, since_ms);
}

void sg_writer_report(SgWriter *writer, SgCatalogGateway *gateway)
{
    writer->liveness.n_devices = (guint)gateway->n_devices;
    sg_catalog_writer_report(writer->catalog, gateway);
}

void sg_writer_status(SgWriter *writer, SgWriterStatus *status)
{
    SgWriterStatus states;

    sg_send_status_read(writer->readings.sender.status, status);
    if (writer->states.pipeline) {
        sg_send_status_read(writer->states.sender.status, &states);
        g_strlcpy(status->state_problem, states.problem, sizeof status->state_problem);
    }
    sg_claims_status(writer->claims, status);
}

#include "history/fetcher.h"

#include <pthread.h>

struct SgFetcher {
    SgClient *own_clients[SG_FETCHES_AT_ONCE - 1];
    GThread *threads[SG_FETCHES_AT_ONCE];

    pthread_mutex_t lock;
    pthread_cond_t may_start, has_ended;
    GQueue waiting, ended, idle_clients;
    guint started;
    gboolean closing;
};

static void *work(void *data)
{
    SgFetcher *fetcher = data;

    pthread_mutex_lock(&fetcher->lock);
    while (!fetcher->closing) {
        if (fetcher->started == SG_FETCHES_AT_ONCE || fetcher->waiting.length == 0) {
            pthread_cond_wait(&fetcher->may_start, &fetcher->lock);
            continue;
        }
        SgFetch *fetch = g_queue_pop_head(&fetcher->waiting);
        SgClient *client = g_queue_pop_head(&fetcher->idle_clients);

        fetcher->started++;
        pthread_mutex_unlock(&fetcher->lock);
        sg_cursor_set_client(fetch->cursor, client);
        fetch->page = sg_cursor_next(fetch->cursor, &fetch->error);
        pthread_mutex_lock(&fetcher->lock);

        /* At the head, so that no connection is opened while an open one is idle. */
        g_queue_push_head(&fetcher->idle_clients, client);
        g_queue_push_tail(&fetcher->ended, fetch);
        pthread_cond_signal(&fetcher->has_ended);
    }
    pthread_mutex_unlock(&fetcher->lock);
    return NULL;
}

SgFetcher *sg_fetcher_new(SgClient *client, const SgHbaseConfig *config)
{
    SgFetcher *fetcher = g_new(SgFetcher, 1);

    *fetcher = (SgFetcher){ .lock = PTHREAD_MUTEX_INITIALIZER,
                            .may_start = PTHREAD_COND_INITIALIZER,
                            .has_ended = PTHREAD_COND_INITIALIZER };
    g_queue_push_tail(&fetcher->idle_clients, client);
    for (guint i = 0; i < G_N_ELEMENTS(fetcher->own_clients); i++) {
        fetcher->own_clients[i] = sg_client_new(config, -1);
        g_queue_push_tail(&fetcher->idle_clients, fetcher->own_clients[i]);
    }
    for (guint i = 0; i < SG_FETCHES_AT_ONCE; i++)
        fetcher->threads[i] = g_thread_new("fetch", work, fetcher);
    return fetcher;
}

void sg_fetcher_free(SgFetcher *fetcher)
{
    if (!fetcher)
        return;
    pthread_mutex_lock(&fetcher->lock);
    fetcher->closing = TRUE;
    pthread_cond_broadcast(&fetcher->may_start);
    pthread_mutex_unlock(&fetcher->lock);
    for (guint i = 0; i < SG_FETCHES_AT_ONCE; i++)
        g_thread_join(fetcher->threads[i]);
    for (guint i = 0; i < G_N_ELEMENTS(fetcher->own_clients); i++)
        sg_client_free(fetcher->own_clients[i]);
    g_queue_clear(&fetcher->waiting);
    g_queue_clear(&fetcher->ended);
    g_queue_clear(&fetcher->idle_clients);
    g_free(fetcher);
}

void sg_fetcher_start(SgFetcher *fetcher, SgFetch *fetch)
{
    pthread_mutex_lock(&fetcher->lock);
    g_queue_push_tail(&fetcher->waiting, fetch);
    pthread_cond_signal(&fetcher->may_start);
    pthread_mutex_unlock(&fetcher->lock);
}

SgFetch *sg_fetcher_collect(SgFetcher *fetcher, gboolean wait)
{
    pthread_mutex_lock(&fetcher->lock);
    while (wait && fetcher->ended.length == 0)
        pthread_cond_wait(&fetcher->has_ended, &fetcher->lock);
    SgFetch *fetch = g_queue_pop_head(&fetcher->ended);
    if (fetch && fetch->page) {
        fetcher->started--;
        pthread_cond_signal(&fetcher->may_start);
    }
    pthread_mutex_unlock(&fetcher->lock);
    return fetch;
}

#include "history/fetcher.h"

struct SgFetcher {
    GThreadPool *threads;
    GAsyncQueue *idle_clients, *ended;
    SgClient *own_clients[SG_FETCHES_AT_ONCE - 1];
    GQueue waiting;
    guint started;
};

static void run_fetch(gpointer data, gpointer user_data)
{
    SgFetcher *fetcher = user_data;
    SgClient *client = g_async_queue_pop(fetcher->idle_clients);
    SgFetch *fetch = data;

    sg_cursor_set_client(fetch->cursor, client);
    fetch->page = sg_cursor_next(fetch->cursor, &fetch->error);

    /* At the front, so that no connection is opened while an open one is idle. */
    g_async_queue_push_front(fetcher->idle_clients, client);
    g_async_queue_push(fetcher->ended, fetch);
}

SgFetcher *sg_fetcher_new(SgClient *client, const SgHbaseConfig *config)
{
    SgFetcher *fetcher = g_new0(SgFetcher, 1);

    fetcher->threads = g_thread_pool_new(run_fetch, fetcher, SG_FETCHES_AT_ONCE, FALSE, NULL);
    fetcher->idle_clients = g_async_queue_new();
    fetcher->ended = g_async_queue_new();
    g_async_queue_push(fetcher->idle_clients, client);
    for (guint i = 0; i < G_N_ELEMENTS(fetcher->own_clients); i++) {
        fetcher->own_clients[i] = sg_client_new(config, -1);
        g_async_queue_push(fetcher->idle_clients, fetcher->own_clients[i]);
    }
    return fetcher;
}

void sg_fetcher_free(SgFetcher *fetcher)
{
    if (!fetcher)
        return;
    g_thread_pool_free(fetcher->threads, TRUE, TRUE);
    g_async_queue_unref(fetcher->idle_clients);
    g_async_queue_unref(fetcher->ended);
    for (guint i = 0; i < G_N_ELEMENTS(fetcher->own_clients); i++)
        sg_client_free(fetcher->own_clients[i]);
    g_queue_clear(&fetcher->waiting);
    g_free(fetcher);
}

static void start_waiting(SgFetcher *fetcher)
{
    for (; fetcher->started < SG_FETCHES_AT_ONCE && fetcher->waiting.length; fetcher->started++)
        g_thread_pool_push(fetcher->threads, g_queue_pop_head(&fetcher->waiting), NULL);
}

void sg_fetcher_start(SgFetcher *fetcher, SgFetch *fetch)
{
    g_queue_push_tail(&fetcher->waiting, fetch);
    start_waiting(fetcher);
}

SgFetch *sg_fetcher_collect(SgFetcher *fetcher, gboolean wait)
{
    SgFetch *fetch = (wait ? g_async_queue_pop : g_async_queue_try_pop)(fetcher->ended);

    if (fetch && fetch->page) {
        fetcher->started--;
        start_waiting(fetcher);
    }
    return fetch;
}

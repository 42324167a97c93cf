/* fetcher.h: asks for the pages of several cursors at once, each on a connection of its own. One
 * thread uses it; it runs further ones. */
#pragma once

#include "history/cursor.h"

#define SG_FETCHES_AT_ONCE 4

/* One call of sg_cursor_next(). The caller owns all of it. */
typedef struct {
    SgCursor *cursor;
    SgPage *page;
    GError *error;
} SgFetch;

typedef struct SgFetcher SgFetcher;

/* Borrows both; @client is the first connection. */
SgFetcher *sg_fetcher_new(SgClient *client, const SgHbaseConfig *config);

/* Waits for the fetches that are running. */
void sg_fetcher_free(SgFetcher *fetcher);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SgFetcher, sg_fetcher_free)

/* Leave @fetch and its cursor alone until it is collected. Fetches start in order, and wait while
 * SG_FETCHES_AT_ONCE others are running or uncollected. */
void sg_fetcher_start(SgFetcher *fetcher, SgFetch *fetch);

/* A fetch that has ended; if there is none, waits for one or returns NULL. One that has failed
 * makes no room for another. */
SgFetch *sg_fetcher_collect(SgFetcher *fetcher, gboolean wait);

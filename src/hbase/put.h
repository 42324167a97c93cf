/* put.h: puts that are sent ahead of their answers, so that the next batch is encoded and on its
 * way while the server works on this one. */
#pragma once

#include "hbase/call.h"

/* A request ends once it has this size: about 1,000 usual rows, beyond which a server gains
 * nothing, and far below the 2 MiB at which it closes the connection. */
#define SG_REQUEST_FULL_BYTES (288 * 1024)

typedef struct {
    const char *table;
    const char *family;
    guint n_rows;
    /* Valid until the next call; NULL leaves that row out. */
    const SgRow *(*row_at)(void *data, guint index);
    void *data;
} SgPuts;

/* Sends as many requests as it takes, and sets @n_requests: each needs one sg_call_receive(). */
gboolean sg_puts_send(SgClient *client, const SgPuts *puts, guint *n_requests, GError **error);

/* Waits for each request's answer, as sg_client_put() does. */
gboolean sg_puts_store(SgClient *client, const SgPuts *puts, GError **error);

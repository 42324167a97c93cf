/* tls.h: TLS over a non-blocking socket, for stream.c. Errors are SG_STREAM_ERROR. */
#pragma once

#include "config/config.h"

typedef struct SgTls SgTls;

/* Borrows @files. They are read at the first connection, and again after a failure of TLS. */
SgTls *sg_tls_new(const SgTlsConfig *files);
void sg_tls_free(SgTls *tls);

/* The server's certificate must name @address's host. Borrows @fd until sg_tls_end(). */
gboolean sg_tls_begin(SgTls *tls, int fd, const SgAddress *address, GError **error);
void sg_tls_end(SgTls *tls);

/* FALSE without @error, or 0 bytes, means: call again once the socket has @events. */
gboolean sg_tls_shake_hands(SgTls *tls, short *events, GError **error);
gssize sg_tls_write(SgTls *tls, const char *data, gsize bytes, short *events, GError **error);
gssize sg_tls_read(SgTls *tls, char *data, gsize room, short *events, GError **error);

/* Whether a read gives bytes without the socket. */
gboolean sg_tls_has_data(const SgTls *tls);

/* sockets.h: the control socket and the metrics port. */
#pragma once

#include "core/net.h"

/* Allows as many descriptors as the system does, and ignores SIGPIPE and the proxy variables, which
 * Paho would obey. Call it before any thread exists. */
void sg_socket_prepare_process(void);

/* Fails if so many links would leave no descriptors for the spool and for HBase. */
gboolean sg_socket_require_room(guint n_links, GError **error);

/* The rest return a socket, or -1. */

/* Creates the directory, and replaces a socket that nobody answers on. Mode 0660. */
int sg_socket_listen_unix(const char *path, GError **error);

/* Blocking; connecting, and each send or receive, takes at most @timeout_seconds. Keeps errno. */
int sg_socket_connect_unix(const char *path, int timeout_seconds);

/* linger.h: a clean end for a connection that Paho closes with messages still unread. The kernel
 * would reset it, the broker would lose our last acknowledgements, and their messages would be
 * stored again. Paho does not name its socket, so all sockets to the port are held. */
#pragma once

#include <glib.h>

/* Before Paho closes: second descriptors for this process's connections to @port. */
GArray *sg_linger_begin(guint16 port);

/* After it: waits until the peer has closed those that Paho closed, at most until boot time
 * @deadline_ms. Frees @held. */
void sg_linger_end(GArray *held, gint64 deadline_ms);

/* login.h: keeps the Kerberos ticket for one server fresh. The Kerberos library has no deadlines,
 * so tickets are fetched on a thread of their own. Any thread may call. */
#pragma once

#include "thrift/connector.h"
#include "thrift/ticket.h"

typedef struct SgLogin SgLogin;

/* Every client with the same settings gets the same login, which lasts as long as the process. */
SgLogin *sg_login_find(const SgHbaseConfig *config, const SgHbaseServer *server);

/* Starts to fetch a new ticket if half of the present one's life is over. It never waits. */
void sg_login_renew(SgLogin *login);

/* The same, and returns a valid ticket. Only without one does it wait, until the deadline. */
SgKerberosTicket *sg_login_ticket(SgLogin *login, const SgConnector *connector, GError **error);

/* For a ticket that the server has refused: the next call fetches another. */
void sg_login_drop_ticket(SgLogin *login);

/* Whether a thread is inside the Kerberos library. It cannot be stopped there. */
gboolean sg_login_is_fetching(void);

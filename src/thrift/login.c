#include "thrift/login.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "core/clock.h"
#include "core/error.h"
#include "core/log.h"
#include "core/units.h"
#include "core/watchdog.h"

/* The least time between two visits to the KDC: without a valid ticket, and with one. */
#define RETRY_MS SG_SECOND_MS
#define RENEW_RETRY_MS (3 * SG_SECOND_MS)
/* A ticket comes with the difference between our clock and the KDC's, which a step makes wrong. */
#define CLOCK_STEP_MS SG_MINUTE_MS

struct SgLogin {
    SgTicketRequest request;
    SgKerberosTicket *ticket;
    GError *error;     /* of the last fetch */
    gint64 fetched_ms; /* when that ended */
    gboolean fetching;
    gboolean warned; /* that the present ticket cannot be renewed */
    int idle_fd;     /* readable unless a fetch is under way */
};

static GMutex lock; /* guards the list and every login */
static GSList *logins;

static gboolean is_same_request(const SgTicketRequest *a, const SgTicketRequest *b)
{
    return g_strcmp0(a->principal, b->principal) == 0 && g_strcmp0(a->keytab, b->keytab) == 0 &&
           g_str_equal(a->service, b->service) && g_str_equal(a->host, b->host);
}

SgLogin *sg_login_find(const SgHbaseConfig *config, const SgHbaseServer *server)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    char *usual_service = server->url ? "HTTP" : "hbase";
    SgTicketRequest request = { config->principal, config->keytab,
                                config->service ? config->service : usual_service,
                                server->address.host };

    for (GSList *at = logins; at; at = at->next)
        if (is_same_request(&((SgLogin *)at->data)->request, &request))
            return at->data;
    SgLogin *login = g_new(SgLogin, 1);

    *login = (SgLogin){ { g_strdup(request.principal), g_strdup(request.keytab),
                          g_strdup(request.service), g_strdup(request.host) },
                        .idle_fd = -1 };
    logins = g_slist_prepend(logins, login);
    return login;
}

static gboolean is_valid(const SgKerberosTicket *ticket, gint64 now_ms)
{
    return ticket && now_ms < ticket->end_ms &&
           ABS(sg_clock_wall_ms() - now_ms - ticket->clock_ms) < CLOCK_STEP_MS;
}

/* Half of a ticket's life is time enough to mend a keytab or a KDC, if somebody is told. */
static void warn_of_failed_renewal(SgLogin *login)
{
    if (login->warned || !is_valid(login->ticket, login->fetched_ms))
        return;
    g_autofree char *left = sg_duration_format_rough(login->ticket->end_ms - login->fetched_ms);

    sg_log(SG_LOG_WARNING, NULL, "the ticket for %s ends in %s, and cannot be renewed: %s",
           login->ticket->server, left, login->error->message);
    login->warned = TRUE;
}

static void *fetch(void *data)
{
    SgLogin *login = data;
    GError *error = NULL;
    SgKerberosTicket *ticket = sg_ticket_fetch(&login->request, &error);
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);

    if (ticket) {
        g_clear_pointer(&login->ticket, sg_ticket_unref);
        login->ticket = ticket;
        login->warned = FALSE;
    }
    login->error = error;
    login->fetched_ms = sg_clock_boot_ms();
    if (error)
        warn_of_failed_renewal(login);
    login->fetching = FALSE;
    eventfd_write(login->idle_fd, 1);
    return NULL;
}

static void start_fetch(SgLogin *login)
{
    pthread_t thread;
    eventfd_t count;

    g_clear_error(&login->error);
    if (login->idle_fd < 0)
        login->idle_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (login->idle_fd < 0) {
        sg_fail_errno(&login->error, "cannot ask for a Kerberos ticket");
    } else if (sg_thread_start(&thread, "kerberos", fetch, login, &login->error)) {
        pthread_detach(thread);
        eventfd_read(login->idle_fd, &count);
        login->fetching = TRUE;
    }
}

/* Whether the login has a valid ticket. */
static gboolean renew_locked(SgLogin *login)
{
    const SgKerberosTicket *ticket = login->ticket;
    gint64 now_ms = sg_clock_boot_ms();
    gboolean valid = is_valid(ticket, now_ms);
    gint64 due_ms = login->error ? login->fetched_ms + RETRY_MS : 0;

    if (valid)
        due_ms = MAX((ticket->start_ms + ticket->end_ms) / 2, login->fetched_ms + RENEW_RETRY_MS);
    if (!login->fetching && now_ms >= due_ms)
        start_fetch(login);
    return valid;
}

void sg_login_renew(SgLogin *login)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);

    renew_locked(login);
}

SgKerberosTicket *sg_login_ticket(SgLogin *login, const SgConnector *connector, GError **error)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    g_autoptr(GError) cause = NULL;

    if (renew_locked(login))
        return sg_ticket_ref(login->ticket);
    while (login->fetching && !cause) {
        int idle_fd = login->idle_fd;

        g_mutex_unlock(&lock);
        sg_connector_wait(connector, idle_fd, POLLIN, &cause);
        g_mutex_lock(&lock);
    }
    if (is_valid(login->ticket, sg_clock_boot_ms()))
        return sg_ticket_ref(login->ticket);
    if (g_error_matches(cause, SG_TRANSPORT_ERROR, SG_TRANSPORT_ERROR_CANCELLED))
        g_propagate_error(error, g_steal_pointer(&cause));
    else if (cause)
        sg_transport_fail(error, SG_TRANSPORT_ERROR_REJECTED,
                          "no Kerberos ticket: the KDC does not answer in time; check the network, "
                          "that the KDC runs, and its address in /etc/krb5.conf");
    else
        sg_transport_fail(error, SG_TRANSPORT_ERROR_REJECTED, "%s",
                          login->error ? login->error->message
                                       : "the Kerberos ticket has expired; run kinit, or set "
                                         "\"principal\" and \"keytab\"");
    return NULL;
}

void sg_login_drop_ticket(SgLogin *login)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);

    g_clear_pointer(&login->ticket, sg_ticket_unref);
}

gboolean sg_login_is_fetching(void)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);

    for (GSList *at = logins; at; at = at->next)
        if (((SgLogin *)at->data)->fetching)
            return TRUE;
    return FALSE;
}

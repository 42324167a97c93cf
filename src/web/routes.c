#include "web/routes.h"

#include "web/api.h"
#include "web/files.h"

#define NAMES(...) ((const char *const[]){ __VA_ARGS__, NULL })
#define ROWS "device", "tag", "from", "tz", "format", "units"

static const struct {
    const char *path;
    gboolean (*answer)(SgVisit *visit, GError **error);
    const char *const *parameters;
    gboolean is_post;
} routes[] = {
    { "/api/v1/server", sg_api_server, NAMES(NULL) },
    { "/api/v1/fleet", sg_api_fleet, NAMES(NULL) },
    { "/api/v1/gateway", sg_api_gateway, NAMES("name", "q", "offset", "limit") },
    { "/api/v1/devices", sg_api_devices, NAMES("q", "limit") },
    { "/api/v1/describe", sg_api_describe, NAMES("device") },
    { "/api/v1/points", sg_api_points, NAMES(NULL) },
    { "/api/v1/query", sg_api_query,
      NAMES(ROWS, "column", "point", "to", "every", "offset", "agg", "wide", "raw") },
    { "/api/v1/latest", sg_api_latest, NAMES(ROWS, "column", "point", "values", "raw") },
    { "/api/v1/states", sg_api_states, NAMES(ROWS, "to", "every", "offset", "total") },

    { "/api/suggest", sg_tsdb_suggest, NAMES("type", "q", "max") },
    { "/api/search/lookup", sg_tsdb_lookup, NAMES("m", "limit") },
    { "/api/aggregators", sg_tsdb_aggregators, NAMES(NULL) },
    { "/api/config/filters", sg_tsdb_filters, NAMES(NULL) },
    { "/api/query", sg_tsdb_query, NAMES("arrays"), .is_post = TRUE },
};

gboolean sg_web_route(void *office, SgHttpExchange *exchange, gboolean is_post, GError **error)
{
    for (guint i = 0; i < G_N_ELEMENTS(routes); i++) {
        if (!g_str_equal(routes[i].path, exchange->path))
            continue;
        if (is_post != routes[i].is_post)
            return sg_http_fail(error, 405, "%s takes only %s", routes[i].path,
                                is_post ? "GET" : "POST, with a JSON body");
        if (!sg_http_exchange_check_names(exchange, routes[i].parameters, error))
            return FALSE;
        SgVisit visit = sg_visit_begin(office, exchange);
        gboolean answered = routes[i].answer(&visit, error);

        sg_visit_end(&visit, error);
        return answered;
    }
    return sg_web_send_file(exchange, error);
}

#include "web/tsdb_request.h"

#include "core/clock.h"
#include "core/error.h"
#include "history/request.h"
#include "json/tree.h"

#define NAMES(...) ((const char *const[]){ __VA_ARGS__, NULL })
#define refuse(...) sg_fail(error, SG_ERROR_USAGE, __VA_ARGS__)

/* Larger times are milliseconds. */
#define SECONDS_MAX G_GINT64_CONSTANT(9999999999)
#define TIME_MAX_MS G_GINT64_CONSTANT(9999999999999)
#define BRACKETS_MAX 2000

/* A member that is false or null asks for nothing, so it may be one that we do not know. */
static gboolean check_members(yajl_val object, const char *what, const char *const *known,
                              GError **error)
{
    if (!YAJL_IS_OBJECT(object))
        return refuse("%s must be a JSON object", what);
    for (gsize i = 0; i < object->u.object.len; i++) {
        yajl_val value = object->u.object.values[i];

        if (!g_strv_contains(known, object->u.object.keys[i]) && !YAJL_IS_FALSE(value) &&
            !YAJL_IS_NULL(value))
            return refuse("\"%s\" in %s is not supported", object->u.object.keys[i], what);
    }
    return TRUE;
}

/* A string, or a number as it was written; NULL for anything else. */
static const char *scalar(yajl_val object, const char *name)
{
    yajl_val value = sg_tree_member(object, name);

    return YAJL_IS_NUMBER(value) ? value->u.number.r : YAJL_GET_STRING(value);
}

static gboolean flag(yajl_val object, const char *name)
{
    return YAJL_IS_TRUE(sg_tree_member(object, name)) ||
           g_strcmp0(scalar(object, name), "true") == 0;
}

/* Reads such as 15m, and returns what follows it; NULL if there is none. */
static const char *read_length(const char *text, gint64 *ms, guint *months)
{
    static const struct {
        const char *name;
        gint64 ms;
        guint months;
    } units[] = {
        { "ms", 1 },
        { "s", SG_SECOND_MS },
        { "m", SG_MINUTE_MS },
        { "h", SG_HOUR_MS },
        { "d", SG_DAY_MS },
        { "w", 7 * SG_DAY_MS },
        { "n", 30 * SG_DAY_MS, 1 },
        { "y", 365 * SG_DAY_MS, 12 },
    };
    char *unit;
    guint64 count = g_ascii_strtoull(text, &unit, 10);

    for (guint i = 0; count > 0 && i < G_N_ELEMENTS(units); i++) {
        if (g_str_has_prefix(unit, units[i].name) &&
            count <= (guint64)(TIME_MAX_MS / units[i].ms)) {
            *ms = (gint64)count * units[i].ms;
            *months = count * units[i].months;
            return unit + strlen(units[i].name);
        }
    }
    return NULL;
}

static gboolean read_time(const char *name, const char *text, gint64 now_ms, gint64 *time_ms,
                          GError **error)
{
    gint64 ago_ms = 0;
    guint months;

    if (!text)
        return refuse("the request needs \"%s\"", name);
    if (g_ascii_string_to_signed(text, 10, 0, TIME_MAX_MS, time_ms, NULL))
        *time_ms *= *time_ms > SECONDS_MAX ? 1 : SG_SECOND_MS;
    else if (g_str_equal(text, "now"))
        *time_ms = now_ms;
    else if (g_strcmp0(read_length(text, &ago_ms, &months), "-ago") == 0)
        *time_ms = MAX(now_ms - ago_ms, 0);
    else
        return refuse("%s: \"%s\" is not supported; give epoch seconds or milliseconds, or a time "
                      "such as 1h-ago",
                      name, text);
    return TRUE;
}

static gboolean read_downsample(const SgTsdbRequest *request, const char *text, SgTsdbQuery *query,
                                GError **error)
{
    g_auto(GStrv) parts = g_strsplit(text, "-", 3);
    guint n_parts = g_strv_length(parts), months = 0;
    gint64 step_ms = 0;
    const char *rest = n_parts > 1 ? read_length(parts[0], &step_ms, &months) : NULL;
    gboolean calendar = g_strcmp0(rest, "c") == 0;

    if (!rest || (*rest && !calendar))
        return refuse("the downsample \"%s\" is not supported; write it as 5m-avg, 1h-sum-zero or "
                      "1dc-max",
                      text);
    if (step_ms > SG_HISTORY_STEP_MAX_MS)
        return refuse("the downsample \"%s\" is not supported; a window may have ten years", text);
    query->downsampler = sg_tsdb_aggregator_find(parts[1]);
    if (!query->downsampler || !query->downsampler->in_time)
        return refuse("a downsample by \"%s\" is not supported; use avg, sum, min, max, count, "
                      "first or last",
                      parts[1]);
    if (n_parts > 2 && !g_strv_contains(NAMES("none", "null", "zero"), parts[2]))
        return refuse("the fill policy \"%s\" is not supported; use none, null or zero", parts[2]);
    if (n_parts > 2 && !g_str_equal(parts[2], "none"))
        query->fill = g_str_equal(parts[2], "zero") ? SG_TSDB_FILL_ZERO : SG_TSDB_FILL_NULL;

    /* A reply in seconds cannot tell shorter windows apart. */
    query->grid.step.ms = request->milliseconds ? step_ms : MAX(step_ms, SG_SECOND_MS);
    if (calendar) {
        query->grid.zone = request->zone;
        query->grid.step = months ? (SgPeriod){ .months = months } : query->grid.step;
    } else {
        /* OpenTSDB counts weeks from 1970, as it does all windows, and we from a Monday. */
        gint64 start_ms = sg_time_grid_window(&query->grid, 0).from_ms;

        query->grid.offset_ms = -start_ms;
    }
    return TRUE;
}

static gboolean add_filter(SgTsdbQuery *query, const char *tag, const char *type, const char *text,
                           gboolean group_by, GError **error)
{
    if (!tag || !text)
        return refuse("a filter needs the name of a tag, and text to compare it with");
    SgTsdbFilter *filter = sg_tsdb_filter_new(tag, type, text, group_by, error);

    if (filter)
        g_ptr_array_add(query->filters, filter);
    return filter != NULL;
}

static gboolean read_filters(yajl_val object, SgTsdbQuery *query, GError **error)
{
    yajl_val tags = sg_tree_member(object, "tags"), list = sg_tree_member(object, "filters");

    if ((tags && !YAJL_IS_OBJECT(tags) && !YAJL_IS_NULL(tags)) ||
        (list && !YAJL_IS_ARRAY(list) && !YAJL_IS_NULL(list)))
        return refuse("\"tags\" must be an object, and \"filters\" an array");
    for (gsize i = 0; YAJL_IS_OBJECT(tags) && i < tags->u.object.len; i++) {
        const char *tag = tags->u.object.keys[i];

        if (!add_filter(query, tag, NULL, scalar(tags, tag), TRUE, error))
            return FALSE;
    }
    for (gsize i = 0; YAJL_IS_ARRAY(list) && i < list->u.array.len; i++) {
        yajl_val one = list->u.array.values[i];

        if (!check_members(one, "a filter", NAMES("type", "tagk", "filter", "groupBy"), error) ||
            !add_filter(query, scalar(one, "tagk"), sg_tree_text(one, "type"),
                        scalar(one, "filter"), flag(one, "groupBy"), error))
            return FALSE;
    }
    return TRUE;
}

static gboolean read_rate(yajl_val options, SgTsdbRate *rate, GError **error)
{
    const char *max = scalar(options, "counterMax"), *reset = scalar(options, "resetValue");

    *rate = (SgTsdbRate){
        .counter = flag(options, "counter"),
        .drop_resets = flag(options, "dropResets"),
        .counter_max = max ? g_ascii_strtod(max, NULL) : (double)G_MAXINT64,
        .reset_value = reset ? g_ascii_strtod(reset, NULL) : 0,
    };
    return !options || YAJL_IS_NULL(options) ||
           check_members(options, "rateOptions",
                         NAMES("counter", "counterMax", "resetValue", "dropResets"), error);
}

static gboolean read_query(const SgTsdbRequest *request, yajl_val object, SgTsdbQuery *query,
                           GError **error)
{
    const char *aggregator = sg_tree_text(object, "aggregator");
    const char *downsample = scalar(object, "downsample");

    *query = (SgTsdbQuery){
        .metric = g_strdup(sg_tree_text(object, "metric")),
        .aggregator = sg_tsdb_aggregator_find(aggregator),
        .filters = g_ptr_array_new_with_free_func((GDestroyNotify)sg_tsdb_filter_free),
        .grid.zone = request->utc,
        .has_rate = flag(object, "rate"),
    };
    if (!check_members(object, "a query",
                       NAMES("metric", "aggregator", "downsample", "rate", "rateOptions", "tags",
                             "filters", "index"),
                       error))
        return FALSE;
    if (!*query->metric)
        return refuse("a query needs a metric, which is the name of a point");
    if (!query->aggregator ||
        (query->aggregator->merge == SG_TSDB_NONE && query->aggregator->in_time))
        return refuse("the aggregator \"%s\" is not supported; use avg, sum, min, max, count, "
                      "zimsum, mimmin, mimmax or none",
                      aggregator);
    return (!downsample || !*downsample || read_downsample(request, downsample, query, error)) &&
           read_filters(object, query, error) &&
           read_rate(sg_tree_member(object, "rateOptions"), &query->rate, error);
}

static void clear_query(gpointer data)
{
    SgTsdbQuery *query = data;

    g_free(query->metric);
    g_clear_pointer(&query->filters, g_ptr_array_unref);
}

static gboolean read_request(yajl_val root, gint64 now_ms, SgTsdbRequest *request, GError **error)
{
    gsize count;
    yajl_val *queries = sg_tree_array(root, "queries", &count);

    /* There are no annotations, so asking for them or not changes nothing. */
    if (!check_members(root, "the request",
                       NAMES("start", "end", "queries", "msResolution", "ms", "showQuery",
                             "timezone", "globalAnnotations", "noAnnotations"),
                       error) ||
        !read_time("start", scalar(root, "start"), now_ms, &request->range.from_ms, error) ||
        !read_time("end", scalar(root, "end") ?: "now", now_ms, &request->range.to_ms, error))
        return FALSE;
    /* OpenTSDB's end is part of the range. */
    if (request->range.from_ms > request->range.to_ms++)
        return refuse("the start is after the end");
    if (count == 0 || count > SG_TSDB_QUERIES_MAX)
        return refuse("\"queries\" must hold 1 to %d queries", SG_TSDB_QUERIES_MAX);
    request->milliseconds = flag(root, "msResolution") || flag(root, "ms");
    request->show_query = flag(root, "showQuery");
    request->zone = sg_time_zone_parse(scalar(root, "timezone") ?: "UTC", error);
    g_array_set_size(request->queries, count);
    for (gsize i = 0; request->zone && i < count; i++) {
        if (!read_query(request, queries[i], &g_array_index(request->queries, SgTsdbQuery, i),
                        error))
            return FALSE;
    }
    return request->zone != NULL;
}

/* yajl frees a tree by recursion, so its depth needs a bound. */
static gboolean has_few_brackets(const char *body)
{
    guint count = 0;

    for (; *body; body++)
        count += *body == '[' || *body == '{';
    return count <= BRACKETS_MAX;
}

SgTsdbRequest *sg_tsdb_request_parse(const char *body, gint64 now_ms, GError **error)
{
    g_autoptr(SgTsdbRequest) request = g_new0(SgTsdbRequest, 1);
    g_auto(yajl_val) root = has_few_brackets(body) && g_utf8_validate(body, -1, NULL)
                                ? yajl_tree_parse(body, NULL, 0)
                                : NULL;

    request->utc = g_time_zone_new_utc();
    request->queries = g_array_new(FALSE, TRUE, sizeof(SgTsdbQuery));
    g_array_set_clear_func(request->queries, clear_query);
    if (!root)
        refuse("the body must be JSON in UTF-8, with at most %d objects and arrays", BRACKETS_MAX);
    return root && read_request(root, now_ms, request, error) ? g_steal_pointer(&request) : NULL;
}

void sg_tsdb_request_free(SgTsdbRequest *request)
{
    if (!request)
        return;
    g_array_unref(request->queries);
    g_clear_pointer(&request->zone, g_time_zone_unref);
    g_time_zone_unref(request->utc);
    g_free(request);
}

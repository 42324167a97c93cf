#include "modbus/report.h"

#include <stdio.h>

#include "core/json.h"
#include "core/text.h"
#include "modbus/decode.h"
#include "source/compute.h"

#define ORDERS 4
#define SHOWN_WORDS 4
/* A float in the wrong order can have hundreds of digits. */
#define ORDER_WIDTH 22
#define COLUMNS_MAX 9

static gboolean was_read(const SgPointSample *read)
{
    return read->asked && read->reply.outcome == SG_REPLY_DATA;
}

/* NULL if there is no value, and then @reason says why. */
static char *value_of(const SgPoint *point, SgOrder order, const SgPointSample *read,
                      const char **reason)
{
    SgPoint ordered = *point;
    SgValue value;

    *reason = "not read";
    if (!was_read(read))
        return NULL;
    ordered.order = order;
    const SgDecoded decoded = sg_decode(&ordered, &read->request, read->reply.data, &value);

    *reason = sg_decoded_reasons[decoded];
    return decoded == SG_DECODED_VALUE ? g_strndup(value.text, value.bytes) : NULL;
}

/* What is left of each point after calc, valid, min and max. */
typedef struct {
    GPtrArray *texts;     /* NULL for no value */
    const char **reasons; /* then why */
} Values;

static void values_clear(Values *values)
{
    g_ptr_array_unref(values->texts);
    g_free(values->reasons);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Values, values_clear)

static Values values_of(const SgModbusSample *sample)
{
    const SgProfile *profile = sample->device->profile;
    const Values values = { g_ptr_array_new_with_free_func(g_free),
                            g_new0(const char *, profile->n_points) };
    g_autoptr(GString) cells = g_string_new(NULL);
    SgCell cell;

    g_ptr_array_set_size(values.texts, (int)profile->n_points);
    for (guint i = 0; i < sg_profile_n_read(profile); i++) {
        const SgPointSample *read = &sample->points[i];
        g_autofree char *text = value_of(&read->point, read->point.order, read, &values.reasons[i]);

        if (text)
            sg_cells_append(cells, i, text, strlen(text));
    }
    sg_compute_explain(profile, cells, values.reasons);
    const SgReading reading = { .cells = cells->str, .cells_bytes = cells->len };

    for (gsize at = 0; sg_reading_next_cell(&reading, &at, &cell);)
        values.texts->pdata[cell.column] = g_strndup(cell.text, cell.bytes);
    return values;
}

static gboolean is_computed(const SgPoint *point)
{
    return point->table > SG_TABLE_INPUT;
}

static guint word_at(const SgPointSample *read, guint address)
{
    return sg_decode_word(&read->request, read->reply.data, address);
}

static void json_value(SgJson *out, const char *name, const SgPoint *point, const char *value)
{
    if (point->type == SG_TYPE_STRING)
        sg_json_string(out, name, value, -1);
    else
        sg_json_value(out, name, value, -1);
}

static void json_point(SgJson *out, const SgPointSample *read, const char *value,
                       const char *reason, gboolean orders)
{
    const SgPoint *point = &read->point;

    sg_json_object(out, NULL);
    sg_json_text(out, "name", point->name);
    sg_json_number(out, "function", is_computed(point) ? -1 : sg_point_request(point).function);
    sg_json_number(out, "address", is_computed(point) ? -1 : point->address);
    sg_json_array(out, "raw");
    for (guint i = 0; was_read(read) && i < point->width; i++)
        sg_json_number(out, NULL, word_at(read, point->address + i));
    sg_json_end(out);
    if (was_read(read) && point->exponent >= 0)
        sg_json_number(out, "raw_exponent", word_at(read, point->exponent));
    json_value(out, "value", point, value);
    sg_json_text(out, "label", value ? sg_point_label(point, value, strlen(value)) : NULL);
    sg_json_text(out, "unit", point->unit);
    sg_json_text(out, "note", reason);
    sg_json_number(out, "exception",
                   read->reply.outcome == SG_REPLY_EXCEPTION ? read->reply.code : -1);
    sg_json_number(out, "round_trip_us", was_read(read) ? read->reply.round_trip_us : -1);
    if (orders) {
        sg_json_object(out, "orders");
        for (guint order = 0; order < ORDERS; order++) {
            g_autofree char *ordered = value_of(point, order, read, &reason);

            json_value(out, sg_order_names[order], point, ordered);
        }
        sg_json_end(out);
    }
    sg_json_end(out);
}

char *sg_modbus_sample_json(const SgModbusSample *sample, gboolean orders)
{
    const SgDeviceConfig *device = sample->device;
    g_auto(Values) values = values_of(sample);
    GString *text = g_string_new(NULL);
    g_autoptr(SgJson) out = sg_json_new(text);

    sg_json_object(out, NULL);
    sg_json_text(out, "device", device->id);
    sg_json_text(out, "link", device->link->name);
    sg_json_number(out, "unit_id", device->unit);
    sg_json_number(out, "requests", sample->requests);
    sg_json_text(out, "error", sample->error);
    sg_json_array(out, "points");
    for (guint i = 0; i < device->profile->n_points; i++)
        json_point(out, &sample->points[i], values.texts->pdata[i], values.reasons[i], orders);
    sg_json_end(out);
    sg_json_end(out);
    return g_string_free(text, FALSE);
}

static char *raw_text(const SgPoint *point, const SgPointSample *read)
{
    if (!was_read(read))
        return g_strdup("-");
    if (sg_request_reads_bits(&read->request))
        return g_strdup_printf("%u", word_at(read, point->address));
    GString *text = g_string_new(NULL);

    for (guint i = 0; i < MIN(point->width, SHOWN_WORDS); i++)
        g_string_append_printf(text, "%s%04X", i ? " " : "", word_at(read, point->address + i));
    if (point->width > SHOWN_WORDS)
        g_string_append(text, " …");
    if (point->exponent >= 0)
        g_string_append_printf(text, " ^%04X", word_at(read, point->exponent));
    return g_string_free(text, FALSE);
}

static char *value_text(const SgPointSample *read, const char *value, const char *reason)
{
    const char *label = value ? sg_point_label(&read->point, value, strlen(value)) : NULL;
    g_autofree char *labelled = label ? g_strdup_printf("%s (%s)", value, label) : NULL;

    if (read->reply.outcome == SG_REPLY_EXCEPTION)
        return g_strdup_printf("(exception %u)", read->reply.code);
    if (!value)
        return g_strdup_printf("(%s)", reason ? reason : "no value");
    return sg_text_printable(label ? labelled : value);
}

/* The configured order has a star. */
static char *order_text(const SgPoint *point, SgOrder order, const SgPointSample *read)
{
    const char *reason;
    g_autofree char *value = value_of(point, order, read, &reason);
    GString *text = g_string_new(order == point->order ? "*" : "");

    sg_text_append_fitted(text, value ? value : "-", ORDER_WIDTH);
    return g_strchomp(g_string_free(text, FALSE));
}

static GStrv row_of(const SgPointSample *read, const char *value, const char *reason,
                    gboolean orders)
{
    const SgPoint *point = &read->point;
    GStrv row = g_new0(char *, COLUMNS_MAX + 1), cell = row;

    *cell++ = sg_text_printable(point->name);
    *cell++ = is_computed(point) ? g_strdup(point->table == SG_TABLE_CALC ? "calc" : "alarm")
                                 : g_strdup_printf("%u", sg_point_request(point).function);
    *cell++ = is_computed(point) ? g_strdup("-") : g_strdup_printf("%u", point->address);
    *cell++ = raw_text(point, read);
    for (guint order = 0; orders && order < ORDERS; order++)
        *cell++ = is_computed(point) && order == point->order ? value_text(read, value, reason)
                                                              : order_text(point, order, read);
    if (!orders)
        *cell++ = value_text(read, value, reason);
    *cell++ = sg_text_printable(point->unit ? point->unit : "");
    if (!orders && was_read(read))
        *cell = g_strdup_printf("%.1f ms", (double)read->reply.round_trip_us / 1000);
    return row;
}

static void print_rows(const GPtrArray *rows)
{
    g_autoptr(GString) line = g_string_new(NULL);
    guint widths[COLUMNS_MAX] = { 0 };

    for (guint i = 0; i < rows->len; i++) {
        GStrv row = rows->pdata[i];

        for (guint k = 0; row[k]; k++)
            widths[k] = MAX(widths[k], sg_text_width(row[k]));
    }
    for (guint i = 0; i < rows->len; i++) {
        GStrv row = rows->pdata[i];

        g_string_truncate(line, 0);
        for (guint k = 0; row[k]; k++)
            sg_text_append_fitted(g_string_append(line, "  "), row[k], widths[k]);
        puts(g_strchomp(line->str));
    }
}

void sg_modbus_sample_print(const SgModbusSample *sample, gboolean orders)
{
    const SgDeviceConfig *device = sample->device;
    g_autoptr(GPtrArray) rows = g_ptr_array_new_with_free_func((GDestroyNotify)g_strfreev);
    g_autofree char *title = g_strdup_printf("%s: link %s, %s, unit %u, %u request%s", device->id,
                                             device->link->name, device->link->url, device->unit,
                                             sample->requests, sg_plural_s(sample->requests));
    g_autofree char *safe_title = sg_text_printable(title);
    g_autofree char *safe_error = sample->error ? sg_text_printable(sample->error) : NULL;
    g_auto(Values) values = values_of(sample);
    gboolean answered = FALSE;

    puts(safe_title);
    g_ptr_array_add(rows, g_strsplit(orders ? "POINT,FUNCTION,ADDRESS,RAW,ABCD,CDAB,BADC,DCBA,UNIT"
                                            : "POINT,FUNCTION,ADDRESS,RAW,VALUE,UNIT,ROUND TRIP",
                                     ",", -1));
    for (guint i = 0; i < device->profile->n_points; i++) {
        answered |= sample->points[i].asked && sg_reply_is_answer(&sample->points[i].reply);
        g_ptr_array_add(
            rows, row_of(&sample->points[i], values.texts->pdata[i], values.reasons[i], orders));
    }
    if (answered)
        print_rows(rows);
    if (safe_error)
        printf("  error: %s\n", safe_error);
    fflush(stdout);
}

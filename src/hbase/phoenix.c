#include "hbase/phoenix.h"

#include <stdlib.h>
#include <time.h>

#include "core/clock.h"
#include "core/error.h"
#include "core/text.h"
#include "hbase/key.h"

#define MARKER SG_STATE_COLUMNS
#define SIGN_BIT 0x80000000U
/* No zone moves its clock by more. */
#define CLOCK_SHIFT_MAX_MS (3 * SG_HOUR_MS)

/* By SgStateEncoding and SgStateColumn; last, the marker by which Phoenix sees that a row exists.
 */
static const SgSlice qualifiers[][SG_STATE_COLUMNS + 1] = {
    [SG_STATE_ENCODED] = { SG_SLICE("\x80\x0B"), SG_SLICE("\x80\x0C"), SG_SLICE("\x80\x0D"),
                           SG_SLICE("\x80\x0E"), SG_SLICE("\x80\x0F"), SG_SLICE("\0\0\0\0") },
    [SG_STATE_PLAIN] = { SG_SLICE("PERMISSION"), SG_SLICE("ONLINE"), SG_SLICE("OFFLINE"),
                         SG_SLICE("ERROR"), SG_SLICE("STANDBY"), SG_SLICE("_0") },
};

guint8 sg_phoenix_salt(const char *rest, gsize bytes, guint buckets)
{
    guint32 hash = 1;

    for (gsize i = 0; i < bytes; i++)
        hash = hash * 31 + (guint32)(gint8)rest[i];
    return abs((gint32)hash % (gint32)buckets);
}

static gboolean is_millis(const SgStateFormat *format)
{
    return g_str_equal(format->time_format, "millis");
}

char *sg_phoenix_time_text(const SgStateFormat *format, gint64 time_ms)
{
    if (is_millis(format))
        return g_strdup_printf("%" G_GINT64_FORMAT, time_ms);

    g_autoptr(GDateTime) utc = g_date_time_new_from_unix_utc(time_ms / SG_SECOND_MS);
    g_autoptr(GDateTime) local = utc ? g_date_time_to_timezone(utc, format->time_zone) : NULL;

    return local ? g_date_time_format(local, format->time_format) : NULL;
}

static gint64 zone_offset_ms(GTimeZone *zone, gint64 time_ms)
{
    int interval = g_time_zone_find_interval(zone, G_TIME_TYPE_UNIVERSAL, time_ms / SG_SECOND_MS);

    return g_time_zone_get_offset(zone, interval) * SG_SECOND_MS;
}

/* What the wall clock shows in @text, counted as if it were UTC. */
static gboolean parse_wall_clock(const char *time_format, const char *text, gint64 *wall_ms)
{
    /* strptime() reads an offset with or without its colon, but only as %z. */
    g_autoptr(GString) pattern = g_string_new(time_format);
    struct tm tm = { .tm_mday = 1 };

    g_string_replace(pattern, "%:z", "%z", 0);
    if (!strptime(text, pattern->str, &tm))
        return FALSE;

    g_autoptr(GDateTime) wall = g_date_time_new_utc(tm.tm_year + 1900, tm.tm_mon + 1, tm.tm_mday,
                                                    tm.tm_hour, tm.tm_min, tm.tm_sec);

    if (wall)
        *wall_ms = g_date_time_to_unix(wall) * SG_SECOND_MS;
    return wall != NULL;
}

static gboolean time_has_text(const SgStateFormat *format, gint64 time_ms, const char *text)
{
    g_autofree char *written = sg_phoenix_time_text(format, time_ms);

    return g_strcmp0(written, text) == 0;
}

gboolean sg_phoenix_time_parse(const SgStateFormat *format, SgSlice text, gint64 near_ms,
                               gint64 *time_ms)
{
    g_autofree char *copy = g_strndup(text.data, text.bytes);
    gint64 wall_ms;

    if (!copy)
        return FALSE;
    if (is_millis(format))
        return g_ascii_string_to_signed(copy, 10, SG_KEY_MIN_MS, SG_KEY_MAX_MS, time_ms, NULL);
    if (!parse_wall_clock(format->time_format, copy, &wall_ms))
        return FALSE;

    gint64 early_ms = wall_ms - zone_offset_ms(format->time_zone, wall_ms - SG_DAY_MS);
    gint64 late_ms = wall_ms - zone_offset_ms(format->time_zone, wall_ms + SG_DAY_MS);
    gboolean early = time_has_text(format, early_ms, copy);
    gboolean late = late_ms != early_ms && time_has_text(format, late_ms, copy);

    *time_ms = late && (!early || near_ms > (early_ms + late_ms) / 2) ? late_ms : early_ms;
    return early || late;
}

gboolean sg_phoenix_time_sorts(const SgStateFormat *format)
{
    /* From each to the next, one field grows or gains a digit while all the smaller ones fall. */
    static const char *const instants[] = {
        "2026-12-31T23:59:59Z", "2027-01-09T09:09:09Z", "2027-01-09T09:09:10Z",
        "2027-01-09T09:10:00Z", "2027-01-09T10:00:00Z", "2027-01-09T13:00:00Z",
        "2027-01-10T00:00:00Z", "2027-02-01T00:00:00Z", "2027-09-30T00:00:00Z",
        "2027-10-01T00:00:00Z",
    };
    g_autoptr(GTimeZone) utc = g_time_zone_new_utc();
    const SgStateFormat steady = { .time_format = format->time_format, .time_zone = utc };
    g_autofree char *previous = NULL;

    for (gsize i = 0; i < G_N_ELEMENTS(instants); i++) {
        g_autoptr(GDateTime) instant = g_date_time_new_from_iso8601(instants[i], NULL);
        g_autofree char *earlier = previous;

        previous = sg_phoenix_time_text(&steady, g_date_time_to_unix(instant) * SG_SECOND_MS);
        if (g_strcmp0(earlier, previous) > 0)
            return FALSE;
    }
    return TRUE;
}

gboolean sg_phoenix_clocks_shift_near(const SgStateFormat *format, gint64 time_ms)
{
    return zone_offset_ms(format->time_zone, time_ms - CLOCK_SHIFT_MAX_MS) !=
           zone_offset_ms(format->time_zone, time_ms + CLOCK_SHIFT_MAX_MS);
}

/* The text of @time_ms, moved in @direction past any hour that the zone repeats near it. */
static char *bound_text(const SgStateFormat *format, gint64 time_ms, int direction)
{
    if (time_ms <= SG_KEY_MIN_MS || time_ms >= SG_KEY_MAX_MS || !sg_phoenix_time_sorts(format))
        return NULL;
    if (sg_phoenix_clocks_shift_near(format, time_ms))
        time_ms += direction * CLOCK_SHIFT_MAX_MS;
    return sg_phoenix_time_text(format, time_ms);
}

void sg_phoenix_bounds(const SgStateFormat *format, guint bucket, gint64 from_ms, gint64 to_ms,
                       GString *start, GString *stop)
{
    g_autofree char *first = bound_text(format, from_ms, -1);
    g_autofree char *last = bound_text(format, to_ms, 1);

    g_string_append_c(g_string_truncate(start, 0), (char)bucket);
    g_string_append(start, first ? first : "");
    g_string_append_c(g_string_truncate(stop, 0), (char)bucket);
    g_string_append(stop, last ? last : "");
    /* No UTF-8 text holds 0xFF, and 0x01 sorts just after the 0x00 that ends TIME. */
    g_string_append_c(stop, last ? '\x01' : '\xFF');
}

gboolean sg_phoenix_encode(const SgStateFormat *format, const SgStateRow *state, SgPhoenixRow *out)
{
    g_autofree char *time = sg_phoenix_time_text(format, state->time_ms);
    const SgSlice *names = qualifiers[format->columns];
    guint n = 0;

    if (!time || strlen(time) > SG_PHOENIX_TIME_MAX_BYTES ||
        state->device.bytes > SG_DEVICE_ID_MAX_BYTES)
        return FALSE;

    char *device = g_stpcpy(out->key + 1, time) + 1;
    gsize key_bytes = device - out->key + state->device.bytes;

    memcpy(device, state->device.data, state->device.bytes);
    out->key[0] = (char)sg_phoenix_salt(out->key + 1, key_bytes - 1, format->buckets);

    out->cells[n++] = (SgRowCell){ names[MARKER], SG_SLICE("x"), state->timestamp_ms };
    if (state->permission.bytes)
        out->cells[n++] =
            (SgRowCell){ names[SG_STATE_PERMISSION], state->permission, state->timestamp_ms };
    for (guint column = SG_STATE_ONLINE; column < SG_STATE_COLUMNS; column++) {
        SgSlice value = { (const char *)&out->integers[column], sizeof(guint32) };

        out->integers[column] = GUINT32_TO_BE((guint32)state->seconds[column] ^ SIGN_BIT);
        out->cells[n++] = (SgRowCell){ names[column], value, state->timestamp_ms };
    }
    out->row = (SgRow){ { out->key, key_bytes }, out->cells, n };
    return TRUE;
}

gboolean sg_phoenix_encode_reading(const SgStateFormat *format, const SgReading *reading,
                                   SgPhoenixRow *out)
{
    SgStateRow state = {
        .time_ms = reading->time_ms,
        .device = { reading->schema->device, strlen(reading->schema->device) },
        .timestamp_ms = reading->time_ms,
    };
    SgCell cell;

    for (gsize at = 0; sg_reading_next_cell(reading, &at, &cell);) {
        if (cell.column == SG_STATE_PERMISSION) {
            state.permission = (SgSlice){ cell.text, cell.bytes };
            continue;
        }

        g_autofree char *text = g_strndup(cell.text, cell.bytes);
        gint64 seconds;

        if (cell.column >= SG_STATE_COLUMNS ||
            !g_ascii_string_to_signed(text, 10, 0, G_MAXINT32, &seconds, NULL))
            return FALSE;
        state.seconds[cell.column] = (gint32)seconds;
        state.timestamp_ms += seconds * SG_SECOND_MS;
    }
    return sg_phoenix_encode(format, &state, out);
}

gboolean sg_phoenix_key_split(SgSlice key, SgSlice *time, SgSlice *device)
{
    const char *end = key.bytes > 1 ? memchr(key.data + 1, 0, key.bytes - 1) : NULL;

    if (!end)
        return FALSE;
    *time = (SgSlice){ key.data + 1, end - key.data - 1 };
    *device = (SgSlice){ end + 1, key.bytes - time->bytes - 2 };
    return time->bytes && device->bytes;
}

/* The SgStateColumn or MARKER that @qualifier names, or -1. */
static int find_column(SgSlice qualifier, SgStateEncoding *encoding)
{
    for (*encoding = SG_STATE_ENCODED; *encoding <= SG_STATE_PLAIN; ++*encoding) {
        for (int column = 0; column <= MARKER; column++) {
            if (sg_slice_equal(qualifiers[*encoding][column], qualifier))
                return column;
        }
    }
    return -1;
}

gboolean sg_phoenix_qualifier_encoding(SgSlice qualifier, SgStateEncoding *encoding)
{
    return find_column(qualifier, encoding) >= 0;
}

SgSlice sg_phoenix_qualifier_in(SgSlice qualifier, SgStateEncoding encoding)
{
    SgStateEncoding own;
    int column = find_column(qualifier, &own);

    return column < 0 ? qualifier : qualifiers[encoding][column];
}

static gboolean refuse_row(const SgRow *row, const char *cause, GError **error)
{
    g_autoptr(GString) key = g_string_new(NULL);

    sg_text_append_printable(key, row->key.data, (gssize)row->key.bytes);
    return sg_fail(error, SG_ERROR_FAILED, "state row \"%s\": %s", key->str, cause);
}

static gboolean decode_cell(const SgRowCell *cell, SgStateRow *state)
{
    SgStateEncoding encoding;
    int column = find_column(cell->qualifier, &encoding);
    guint32 stored;

    state->timestamp_ms = MAX(state->timestamp_ms, cell->timestamp_ms);
    if (column < 0 || column == MARKER || !cell->value.bytes)
        return TRUE;
    if (column == SG_STATE_PERMISSION) {
        state->permission = cell->value;
        return TRUE;
    }
    if (cell->value.bytes != sizeof stored)
        return FALSE;
    memcpy(&stored, cell->value.data, sizeof stored);
    state->seconds[column] = (gint32)(GUINT32_FROM_BE(stored) ^ SIGN_BIT);
    return TRUE;
}

gboolean sg_phoenix_decode(const SgStateFormat *format, const SgRow *row, SgStateRow *state,
                           GError **error)
{
    SgSlice time;

    *state = (SgStateRow){ 0 };
    if (!sg_phoenix_key_split(row->key, &time, &state->device))
        return refuse_row(row, "the key is not a salt byte, TIME and DEVICEID; check state_table",
                          error);
    for (guint i = 0; i < row->n_cells; i++) {
        if (!decode_cell(&row->cells[i], state))
            return refuse_row(row, "a count is not a Phoenix INTEGER; check state_table", error);
    }
    if (!sg_phoenix_time_parse(format, time, state->timestamp_ms, &state->time_ms))
        return refuse_row(row, "its TIME is not in the expected form; set state_time_format to it",
                          error);
    return TRUE;
}

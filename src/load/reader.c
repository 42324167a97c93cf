#include "load/reader.h"

#include "config/template.h"
#include "core/clock.h"
#include "core/error.h"
#include "core/timestamp.h"

#define NOTES_MAX 20

G_DEFINE_QUARK(sg - bad - line - quark, sg_bad_line)

gboolean sg_bad_line(GError **error, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    g_propagate_error(error, g_error_new_valist(SG_BAD_LINE, 0, format, args));
    va_end(args);
    return FALSE;
}

SgLoadReader *sg_load_reader_new(SgLines *lines, const SgLoadFormat *format,
                                 const SgLoadHandlers *handlers)
{
    SgLoadReader *reader = g_new(SgLoadReader, 1);

    *reader = (SgLoadReader){
        format,
        handlers,
        lines,
        format->spelling,
        .cells = g_array_new(FALSE, FALSE, sizeof(SgStoreCell)),
        .text = g_string_chunk_new(1000),
        .scratch = g_string_new(NULL),
        .last_times = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
        .noted = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
    };
    return reader;
}

void sg_load_reader_free(SgLoadReader *reader)
{
    if (!reader)
        return;
    sg_lines_free(reader->lines);
    g_array_unref(reader->cells);
    g_string_chunk_free(reader->text);
    g_string_free(reader->scratch, TRUE);
    g_hash_table_unref(reader->last_times);
    g_hash_table_unref(reader->noted);
    g_free(reader);
}

/* Case, spaces and punctuation do not count: "Date/Time" is "datetime". */
static gboolean is_spelled_like(const char *name, const char *word)
{
    for (; *name; name++) {
        if (!strchr(" _-/@#", *name) && g_ascii_tolower(*name) != *word++)
            return FALSE;
    }
    return !*word;
}

static guint rank(const char *name, const char *chosen, const char *const *words, guint n_words)
{
    if (chosen)
        return g_ascii_strcasecmp(name, chosen) == 0;
    for (guint i = 0; i < n_words; i++) {
        if (is_spelled_like(name, words[i]))
            return 2 * (n_words - i) + g_str_equal(name, words[i]);
    }
    return 0;
}

guint sg_load_reader_rank_time(const SgLoadReader *reader, const char *name)
{
    static const char *const words[] = { "time", "timestamp", "datetime", "date",
                                         "ts",   "ms",        "epoch" };

    return rank(name, reader->format->time_column, words, G_N_ELEMENTS(words));
}

guint sg_load_reader_rank_device(const SgLoadReader *reader, const char *name)
{
    static const char *const words[] = { "device", SG_DEVICE_COLUMN };

    return rank(name, reader->format->device_column, words, G_N_ELEMENTS(words));
}

gboolean sg_load_reader_check_device(const SgLoadReader *reader, gboolean has_column,
                                     GError **error)
{
    gboolean has_option = reader->format->device || reader->format->wide;

    if (has_column && has_option)
        return sg_fail(error, SG_ERROR_FAILED,
                       "the file names its own devices; leave out --device and --wide");
    return has_column || has_option ||
           sg_fail(error, SG_ERROR_FAILED,
                   "there is no column \"%s\"; name the device with --device ID, or its column "
                   "with --device-column NAME, or add --wide for columns named DEVICE.COLUMN",
                   reader->format->device_column ? reader->format->device_column : "device");
}

gboolean sg_load_reader_check_column(const SgLoadReader *reader, const char *name, GError **error)
{
    g_autoptr(GError) cause = NULL;
    const char *dot = strchr(name, '.');

    if (!sg_name_check("the column name", name, SG_COLUMN_MAX_BYTES, &cause))
        return sg_bad_line(error, "%s", cause->message);
    if (reader->format->wide && (!dot || dot == name || !dot[1] || strchr(dot + 1, '.')))
        return sg_bad_line(error,
                           "--wide needs names with one dot, as in DEVICE.COLUMN, and \"%s\" is "
                           "not so; export the rows without --wide",
                           name);
    if (g_str_equal(reader->format->wide ? dot + 1 : name, SG_DEVICE_COLUMN))
        return sg_bad_line(error, "the column \"" SG_DEVICE_COLUMN "\" is reserved; rename it");
    return TRUE;
}

void sg_load_reader_begin_line(SgLoadReader *reader, guint64 number)
{
    reader->line = number;
    g_array_set_size(reader->cells, 0);
    g_string_chunk_clear(reader->text);
}

gboolean sg_load_reader_end_line(SgLoadReader *reader, GError *cause, GError **error)
{
    if (cause && cause->domain != SG_BAD_LINE) {
        g_propagate_error(error, cause);
        return FALSE;
    }
    if (cause)
        reader->handlers->bad_line(reader->handlers->data, reader->line, cause->message);
    g_clear_error(&cause);
    return TRUE;
}

gboolean sg_load_reader_check_text(const SgLine *line, GError **error)
{
    return g_utf8_validate_len(line->text, line->bytes, NULL) ||
           sg_bad_line(error, "it is not UTF-8 text; name the file's encoding, such as --encoding "
                              "windows-1252 or --encoding utf-16");
}

void sg_load_reader_note(SgLoadReader *reader, const char *subject, const char *format, ...)
{
    va_list args;

    if (g_hash_table_size(reader->noted) >= NOTES_MAX ||
        !g_hash_table_add(reader->noted, g_strdup(subject)))
        return;
    va_start(args, format);
    g_autofree char *text = g_strdup_vprintf(format, args);
    va_end(args);
    reader->handlers->note(reader->handlers->data, reader->line, text);
}

static gboolean refuse_ambiguous(const SgLoadReader *reader, const char *text, const char *cause,
                                 GError **error)
{
    if (!reader->look_ahead)
        return sg_bad_line(error, "%s", cause);
    return sg_fail(error, SG_ERROR_FAILED, "line %" G_GUINT64_FORMAT ": \"%.60s\" is ambiguous: %s",
                   reader->line, text, cause);
}

gboolean sg_load_reader_number(SgLoadReader *reader, const char *text, gboolean expected,
                               gboolean *is_number, GError **error)
{
    static const char *const causes[] = {
        [SG_SPELLING_AMBIGUOUS] =
            "its mark may stand before decimals or between thousands; say which "
            "mark is the decimal one, with --decimal point or --decimal comma",
        [SG_SPELLING_LIST] =
            "in a file with commas it may be a number or a list; give --decimal comma "
            "to store it as a number, or --decimal point to store it as text",
        [SG_SPELLING_ADDRESS] =
            "it may be a number or an IP address; give --decimal comma to store it as a "
            "number, or write an apostrophe in front of each address",
        [SG_SPELLING_CONTRADICTS] =
            "its decimal mark is not that of earlier lines, so numbers such as 1.234 "
            "or 1,234 in those may have been stored wrongly; load the file again "
            "with --overwrite, and --decimal point or --decimal comma",
    };
    SgSpelling *spelling = &reader->spelling;
    SgSpellingResult result = sg_spelling_read_number(spelling, text, expected, reader->scratch);

    for (SgLookFor wanted = SG_LOOK_FOR_USUAL_MARK;
         result == SG_SPELLING_SEARCH && reader->look_ahead; wanted = SG_LOOK_FOR_ALL_MARKS) {
        reader->look_ahead(reader, wanted);
        result = sg_spelling_read_number(spelling, text, expected, reader->scratch);
    }
    *is_number = result == SG_SPELLING_READ || result == SG_SPELLING_SEARCH;
    return *is_number || result == SG_SPELLING_OTHER || !reader->look_ahead ||
           refuse_ambiguous(reader, text, causes[result], error);
}

/* When the clocks go back, a local time occurs twice. The device's line before tells which is
 * meant: the nearer of the two that is not that line's own. */
static gboolean choose_instant(SgLoadReader *reader, const GString *iso, gint64 last_ms,
                               gint64 *time_ms)
{
    GTimeZone *zone = reader->format->zone;
    gint64 first_ms, second_ms;

    if (!sg_time_parse_iso(iso->str, iso->len, zone, 0, &first_ms, NULL) ||
        !sg_time_parse_iso(iso->str, iso->len, zone, G_MAXINT64, &second_ms, NULL) ||
        last_ms < first_ms - SG_HOUR_MS || last_ms >= second_ms)
        return FALSE;
    *time_ms = last_ms < first_ms ? first_ms : second_ms;
    sg_load_reader_note(reader, "repeated hour",
                        "the clocks go back, so this time occurs twice; such lines are taken to be "
                        "in the order of time");
    return TRUE;
}

gboolean sg_load_reader_time(SgLoadReader *reader, const char *text, const char *device,
                             gint64 *time_ms, GError **error)
{
    GString *iso = reader->scratch;
    SgSpellingResult result = sg_spelling_read_time(&reader->spelling, text, iso);
    gint64 *last_ms = g_hash_table_lookup(reader->last_times, device ? device : "");
    g_autoptr(GError) cause = NULL;

    if (result == SG_SPELLING_AMBIGUOUS && reader->look_ahead) {
        reader->look_ahead(reader, SG_LOOK_FOR_DATE_ORDER);
        result = sg_spelling_read_time(&reader->spelling, text, iso);
    }
    if (result == SG_SPELLING_AMBIGUOUS)
        return refuse_ambiguous(reader, text,
                                "the order of day, month and year is not clear; give it with "
                                "--date-order dmy, mdy or ymd",
                                error);
    if (!*text)
        return sg_bad_line(error, "it has no time");
    if (result == SG_SPELLING_OTHER)
        return sg_bad_line(error,
                           "\"%.60s\" is not a date and time; write it like 2027-01-31 14:30:00, "
                           "or as epoch seconds or milliseconds with all their digits",
                           text);
    if (!sg_time_parse_iso(iso->str, iso->len, reader->format->zone, SG_TIME_NO_HINT, time_ms,
                           &cause) &&
        !(last_ms && choose_instant(reader, iso, *last_ms, time_ms)))
        return sg_bad_line(error, "%s", cause->message);
    if (*time_ms < SG_KEY_MIN_MS || *time_ms > SG_KEY_MAX_MS)
        return sg_bad_line(error,
                           "the time \"%.60s\" cannot be stored: keys reach from September 2001 to "
                           "the year 2286",
                           text);
    if (last_ms)
        *last_ms = *time_ms;
    else if (g_hash_table_size(reader->last_times) < SG_DEVICES_MAX)
        g_hash_table_insert(reader->last_times, g_strdup(device ? device : ""),
                            g_memdup2(time_ms, sizeof *time_ms));
    return TRUE;
}

static gboolean check_device(const char *id, GError **error)
{
    g_autoptr(GError) cause = NULL;

    return sg_device_id_check(id, &cause) || sg_bad_line(error, "%s", cause->message);
}

/* Neighbouring columns of one device make a row. */
static gboolean emit_wide(SgLoadReader *reader, SgStoreRow row, GError **error)
{
    SgStoreCell *cell = (SgStoreCell *)reader->cells->data, *end = cell + reader->cells->len;

    while (cell < end) {
        const char *name = cell->column;
        gsize id_bytes = strcspn(name, ".");

        row.device = g_string_chunk_insert_len(reader->text, name, (gssize)id_bytes);
        for (row.cells = cell; cell < end && strncmp(cell->column, name, id_bytes + 1) == 0; cell++)
            cell->column += id_bytes + 1;
        row.n_cells = cell - row.cells;
        if (!check_device(row.device, error) ||
            !reader->handlers->row(reader->handlers->data, &row, error))
            return FALSE;
    }
    return TRUE;
}

gboolean sg_load_reader_emit(SgLoadReader *reader, const char *device, gint64 time_ms,
                             GError **error)
{
    const SgStoreRow row = { device ? device : reader->format->device, time_ms,
                             (SgStoreCell *)reader->cells->data, reader->cells->len, reader->line };

    for (guint i = 0; i < row.n_cells; i++) {
        if (row.cells[i].value.bytes > SG_VALUE_MAX_BYTES)
            return sg_bad_line(error, "the value of \"%s\" is longer than %d bytes; shorten it",
                               row.cells[i].column, SG_VALUE_MAX_BYTES);
    }
    if (row.n_cells == 0) {
        sg_load_reader_note(reader, "no values",
                            "it has a time but no value; such lines are passed over");
        return TRUE;
    }
    if (reader->format->wide)
        return emit_wide(reader, row, error);
    return check_device(row.device, error) &&
           reader->handlers->row(reader->handlers->data, &row, error);
}

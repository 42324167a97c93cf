#include "load/read_csv.h"

#include "core/error.h"
#include "core/text.h"
#include "load/header.h"
#include "output/csv_text.h"

#define HEADER_SEARCH_LINES 100
#define ROW_LINES_MAX 100     /* then a quote is taken to be a stray one */
#define WIDE_FORMS "\xef\xbc" /* how U+FF00 to U+FF3F start */
#define CELLS_MAX (SG_COLUMNS_MAX + 3)

typedef struct {
    SgLoadReader *reader;
    SgCsv *csv;
    SgHeader *header;
} CsvFile;

static void clear_file(CsvFile *file)
{
    sg_csv_free(file->csv);
    sg_header_free(file->header);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CsvFile, clear_file)

/* Of the delimiters under which @line is a header, keeps the one that gives the most cells. */
static void try_delimiters(CsvFile *file, const SgLine *line)
{
    for (const char *delimiter = ",;\t|"; *delimiter; delimiter++) {
        g_autoptr(SgCsv) csv = sg_csv_new(*delimiter, TRUE, CELLS_MAX);

        if (sg_csv_add_line(csv, line->text, line->bytes) != SG_CSV_ROW ||
            !sg_header_recognise(file->reader, csv) ||
            (file->csv && sg_csv_count(csv) <= sg_csv_count(file->csv)))
            continue;
        sg_csv_free(file->csv);
        file->csv = g_steal_pointer(&csv);
        file->reader->spelling.delimiter = *delimiter;
    }
}

/* Lines above the header are titles. */
static SgHeader *find_header(CsvFile *file, GError **error)
{
    SgLoadReader *reader = file->reader;
    const char *wanted = reader->format->time_column;
    g_autoptr(GError) not_text = NULL;
    SgLine line;

    for (guint i = 0; i < HEADER_SEARCH_LINES && !file->csv; i++) {
        if (!sg_lines_next(reader->lines, &line, error))
            return NULL;
        if (!line.text)
            break;
        reader->line = line.number;
        if (sg_load_reader_check_text(&line, not_text ? NULL : &not_text))
            try_delimiters(file, &line);
    }
    if (file->csv)
        return sg_header_read(reader, file->csv, error);
    if (not_text)
        sg_fail(error, SG_ERROR_FAILED, "%s", not_text->message);
    else
        sg_fail(error, SG_ERROR_FAILED,
                "no header line has a column \"%s\"; add a header such as "
                "\"time,device,temperature\", or name the column with --time-column NAME",
                wanted ? wanted : "time");
    return NULL;
}

static gboolean is_one_of(const char *text, const char *const *words)
{
    while (*words && g_ascii_strcasecmp(text, *words) != 0)
        words++;
    return *words != NULL;
}

/* Such as #WERT! or #NOM?, or the ##### of a column that is too narrow. */
static gboolean is_translated_error(const char *text)
{
    return *text == '#' && (g_str_has_suffix(text, "!") || g_str_has_suffix(text, "?") ||
                            g_str_has_prefix(text, "###"));
}

/* What spreadsheets and other programs write where there is no value. A device may have sent some
 * of these words, so in query's own CSV they are text. */
static gboolean means_no_value(const CsvFile *file, const SgHeaderColumn *column, const char *text)
{
    static const char *const errors[] = { "NaN",   "#N/A",   "#DIV/0!", "#VALUE!", "#REF!",
                                          "#NUM!", "#NAME?", "#NULL!",  NULL };
    static const char *const words[] = { "null", "N/A", "NA", "-", "#NV", "#N/D", "#N/B", NULL };
    const char *time = sg_csv_cell(file->csv, file->header->time, NULL);

    return is_one_of(text, errors) ||
           ((is_one_of(text, words) || is_translated_error(text)) &&
            (column->had_number || !g_pattern_match_simple("*-*-*T*:*:*.*", time)));
}

/* Accountants write -3.25 as (3.25) or 3.25-, and East Asian keyboards have wide digits. */
static const char *plain_number(SgLoadReader *reader, const SgHeaderColumn *column,
                                const char *text, gsize bytes)
{
    gboolean brackets = *text == '(' && text[bytes - 1] == ')';
    g_autofree char *plain = NULL;

    if (g_str_has_prefix(text, WIDE_FORMS))
        plain = g_utf8_normalize(text, -1, G_NORMALIZE_NFKC);
    else if ((brackets || text[bytes - 1] == '-') && (column->had_number || strpbrk(text, ".,")))
        plain = g_strdup_printf("-%.*s", (int)bytes - 1 - brackets, text + brackets);
    return plain ? g_string_chunk_insert(reader->text, plain) : text;
}

static gboolean add_value(CsvFile *file, SgHeaderColumn *column, const char *text, gsize bytes,
                          GError **error)
{
    SgLoadReader *reader = file->reader;
    const char *plain = sg_csv_unguard(text);
    SgStoreCell cell = { column->name, { plain, bytes - (plain - text) }, column->unit };
    gboolean is_number = FALSE;

    if (plain != text) {
        cell.is_text = sg_text_is_number(plain, cell.value.bytes) && !sg_csv_is_long_number(plain);
    } else if (!sg_load_reader_number(reader, plain_number(reader, column, text, bytes),
                                      column->had_number, &is_number, error)) {
        return FALSE;
    } else if (is_number) {
        column->had_number = TRUE;
        cell.value.bytes = reader->scratch->len;
        if (!g_str_equal(reader->scratch->str, text))
            cell.value.data = g_string_chunk_insert(reader->text, reader->scratch->str);
    } else if (means_no_value(file, column, text)) {
        sg_load_reader_note(reader, text, "\"%s\" is taken to mean that there is no value", text);
        return TRUE;
    } else if (column->had_number) {
        sg_load_reader_note(reader, column->name,
                            "\"%.60s\" is stored as text, although column \"%s\" also has numbers",
                            text, column->name);
    }
    g_array_append_val(reader->cells, cell);
    return TRUE;
}

static gboolean add_values(CsvFile *file, GError **error)
{
    GArray *columns = file->header->columns;

    for (guint i = 0; i < sg_csv_count(file->csv); i++) {
        gsize bytes;
        const char *text = sg_csv_cell(file->csv, i, &bytes);

        if (bytes == 0)
            continue;
        if (i >= columns->len)
            return sg_bad_line(error,
                               "it has more cells than the header's %u; put a value that holds the "
                               "delimiter in quotes",
                               columns->len);

        SgHeaderColumn *column = &g_array_index(columns, SgHeaderColumn, i);

        if (column->role == SG_HEADER_UNNAMED)
            sg_load_reader_note(file->reader, "", "column %u has no name, so it is left out",
                                i + 1);
        else if (column->role == SG_HEADER_VALUE && !add_value(file, column, text, bytes, error))
            return FALSE;
    }
    return TRUE;
}

static gboolean is_empty(const SgCsv *csv)
{
    for (guint i = 0; i < sg_csv_count(csv); i++) {
        if (*sg_csv_cell(csv, i, NULL))
            return FALSE;
    }
    return TRUE;
}

/* Exports that were joined into one file each have their own header. */
static gboolean is_header(const CsvFile *file)
{
    guint time = file->header->time;

    return time < sg_csv_count(file->csv) &&
           !g_ascii_isdigit(*sg_csv_cell(file->csv, time, NULL)) &&
           sg_load_reader_rank_time(file->reader, sg_csv_cell(file->csv, time, NULL)) &&
           sg_header_recognise(file->reader, file->csv);
}

/* A date that is followed by a time of day under an unknown name would be stored at midnight. */
static gboolean check_time_of_day(const CsvFile *file, const char *time, GError **error)
{
    const SgHeader *header = file->header;
    guint next = header->time + 1;

    if (header->date >= 0 || next >= header->columns->len || strchr(time, ':') ||
        sg_text_is_number(time, strlen(time)))
        return TRUE;

    const SgHeaderColumn *date = &g_array_index(header->columns, SgHeaderColumn, header->time);
    const char *cell = sg_csv_cell(file->csv, next, NULL);
    gsize digits = strspn(cell, "0123456789");

    if (date[1].role != SG_HEADER_VALUE || digits < 1 || digits > 2 || cell[digits] != ':')
        return TRUE;
    return sg_fail(error, SG_ERROR_FAILED,
                   "line %" G_GUINT64_FORMAT ": column \"%s\" has only a date, and is followed by "
                   "\"%.20s\"; name the date with --date-column and the time of day with "
                   "--time-column, or give both options the date's column if \"%s\" is a value",
                   file->reader->line, date->name, cell, date[1].name);
}

static gboolean read_row(CsvFile *file, GError **error)
{
    const SgHeader *header = file->header;
    const SgCsv *csv = file->csv;
    g_autofree char *joined = NULL;
    gint64 time_ms;

    if (is_empty(csv))
        return TRUE;
    if (is_header(file)) {
        sg_header_free(file->header);
        return (file->header = sg_header_read(file->reader, csv, error)) != NULL;
    }
    if (sg_csv_count(csv) < header->columns->len)
        return sg_bad_line(error,
                           "it has %u cell%s, but the header has %u; write an empty cell for each "
                           "missing value",
                           sg_csv_count(csv), sg_plural_s(sg_csv_count(csv)), header->columns->len);

    const char *time = sg_csv_cell(csv, header->time, NULL);
    const char *device =
        header->device < 0 ? NULL : sg_csv_unguard(sg_csv_cell(csv, header->device, NULL));

    if (header->date >= 0 && header->date != header->time && *time)
        time = joined = g_strconcat(sg_csv_cell(csv, header->date, NULL), " ", time, NULL);
    return check_time_of_day(file, time, error) &&
           sg_load_reader_time(file->reader, time + (*time == '\''), device, &time_ms, error) &&
           add_values(file, error) && sg_load_reader_emit(file->reader, device, time_ms, error);
}

/* Reads on while a quote is open. If it is never closed, only the first line is bad. */
static gboolean split_row(CsvFile *file, SgLine line, GError **error)
{
    SgLines *lines = file->reader->lines;
    gsize bytes = 0;

    if (!sg_load_reader_check_text(&line, error))
        return FALSE;

    SgCsvResult result = sg_csv_add_line(file->csv, line.text, line.bytes);

    sg_lines_mark(lines);
    for (guint i = 1; result == SG_CSV_OPEN_QUOTE && i < ROW_LINES_MAX && bytes < SG_LINE_MAX_BYTES;
         i++) {
        if (!sg_lines_next(lines, &line, error))
            return FALSE;
        if (!line.text || !sg_load_reader_check_text(&line, NULL))
            break;
        result = sg_csv_add_line(file->csv, line.text, line.bytes);
        bytes += line.bytes;
    }
    if (result == SG_CSV_ROW) {
        sg_lines_unmark(lines);
        return TRUE;
    }
    sg_csv_end_row(file->csv);
    sg_lines_go_back(lines);
    return sg_bad_line(error, "a quote is misplaced or not closed; put the whole cell in quotes, "
                              "and write a quote inside it twice");
}

gboolean sg_load_read_csv(SgLoadReader *reader, GError **error)
{
    g_auto(CsvFile) file = { reader };
    SgLine line;

    if (!(file.header = find_header(&file, error)))
        return FALSE;
    while (sg_lines_next(reader->lines, &line, error)) {
        GError *cause = NULL;

        if (!line.text)
            return TRUE;
        sg_load_reader_begin_line(reader, line.number);
        if (split_row(&file, line, &cause))
            read_row(&file, &cause);
        if (!sg_load_reader_end_line(reader, cause, error))
            return FALSE;
    }
    return FALSE;
}

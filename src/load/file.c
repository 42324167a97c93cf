#include "load/file.h"

#include <unistd.h>

#include "core/error.h"
#include "load/read_csv.h"
#include "load/read_jsonl.h"

typedef struct {
    int fd;
    off_t start; /* negative for a pipe */
} Input;

static gboolean starts_with(const SgLine *line, const char *prefix)
{
    return strncmp(line->text + strspn(line->text, " \t"), prefix, strlen(prefix)) == 0;
}

/* The first line that is not empty tells the format. A file without one has no rows. */
static gboolean read_any_format(SgLoadReader *reader, GError **error)
{
    SgLine line;

    do {
        sg_lines_mark(reader->lines);
        if (!sg_lines_next(reader->lines, &line, error))
            return FALSE;
    } while (line.text && line.bytes == 0);
    if (!line.text)
        return TRUE;
    sg_lines_go_back(reader->lines);
    if (starts_with(&line, "PK\3\4") || starts_with(&line, "\xd0\xcf\x11\xe0"))
        return sg_fail(error, SG_ERROR_FAILED,
                       "this is a workbook or a ZIP file; save the sheet as CSV, and load that");
    if (starts_with(&line, "\x1f\x8b"))
        return sg_fail(error, SG_ERROR_FAILED,
                       "this file is compressed; run \"zcat FILE | saltgate load -\"");
    if (starts_with(&line, "[{") || (starts_with(&line, "[") && line.bytes == 1))
        return sg_fail(error, SG_ERROR_FAILED,
                       "this is one JSON list, but each line must hold one object; convert it with "
                       "\"jq -c '.[]'\"");
    return (starts_with(&line, "{") ? sg_load_read_jsonl : sg_load_read_csv)(reader, error);
}

typedef struct {
    SgLoadReader *reader;
    SgLookFor wanted;
    gboolean found;
} Search;

/* Ends the search, by an error, once it has found what it is for. */
static gboolean search_row(gpointer data, const SgStoreRow *row, GError **error)
{
    Search *search = data;
    const SgSpelling *spelling = &search->reader->spelling;

    if (search->wanted == SG_LOOK_FOR_DATE_ORDER)
        search->found = spelling->date_order != SG_DATES_UNKNOWN;
    else if (search->wanted == SG_LOOK_FOR_USUAL_MARK)
        search->found = sg_spelling_has_usual_mark(spelling);
    return !search->found || sg_fail(error, SG_ERROR_CANCELLED, "the spelling is known");
}

static void ignore(gpointer data, guint64 line, const char *text)
{
}

/* Reads the file once more, only to learn its spelling. */
static void look_ahead(SgLoadReader *reader, SgLookFor wanted)
{
    const Input *input = reader->look_ahead_data;
    Search search = { NULL, wanted };
    const SgLoadHandlers handlers = { search_row, ignore, ignore, &search };
    off_t resume = lseek(input->fd, 0, SEEK_CUR);

    if (input->start < 0 || lseek(input->fd, input->start, SEEK_SET) < 0) {
        reader->spelling.marks.is_complete = TRUE;
        return;
    }

    g_autoptr(SgLoadReader) second = search.reader = sg_load_reader_new(
        sg_lines_new(input->fd, reader->format->encoding, NULL), reader->format, &handlers);

    second->spelling = reader->spelling;
    read_any_format(second, NULL);
    reader->spelling.date_order = second->spelling.date_order;
    reader->spelling.marks = second->spelling.marks;
    reader->spelling.marks.is_complete |= !search.found;
    lseek(input->fd, resume, SEEK_SET);
}

gboolean sg_load_file_read(int fd, const SgLoadFormat *format, const SgLoadHandlers *handlers,
                           GError **error)
{
    Input input = { fd, lseek(fd, 0, SEEK_CUR) };
    SgLines *lines = sg_lines_new(fd, format->encoding, error);

    if (!lines)
        return FALSE;

    g_autoptr(SgLoadReader) reader = sg_load_reader_new(lines, format, handlers);

    reader->look_ahead = look_ahead;
    reader->look_ahead_data = &input;
    return read_any_format(reader, error);
}

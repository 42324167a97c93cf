/* reader.h: turns the fields of one line into rows, for the readers of CSV and JSON lines. */
#pragma once

#include "load/file.h"
#include "load/lines.h"

typedef struct SgLoadReader SgLoadReader;

typedef enum { SG_LOOK_FOR_DATE_ORDER, SG_LOOK_FOR_USUAL_MARK, SG_LOOK_FOR_ALL_MARKS } SgLookFor;

/* Called at a date or a number with two meanings. It may add to the reader's spelling. */
typedef void (*SgLookAhead)(SgLoadReader *reader, SgLookFor wanted);

struct SgLoadReader {
    const SgLoadFormat *format;
    const SgLoadHandlers *handlers;
    SgLines *lines;
    SgSpelling spelling;
    SgLookAhead look_ahead; /* NULL in the look ahead itself, where such a line is only bad */
    gpointer look_ahead_data;

    /* The line that is being read. */
    guint64 line;
    GArray *cells; /* SgStoreCell */
    GStringChunk *text;
    GString *scratch;

    GHashTable *last_times; /* by device: the time of its latest line */
    GHashTable *noted;      /* the subjects of the notes so far */
};

/* The error of a bad line, after which reading goes on. Any other error ends it. */
#define SG_BAD_LINE (sg_bad_line_quark())
GQuark sg_bad_line_quark(void);
gboolean sg_bad_line(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Borrows the pointers, and takes @lines. */
SgLoadReader *sg_load_reader_new(SgLines *lines, const SgLoadFormat *format,
                                 const SgLoadHandlers *handlers);
void sg_load_reader_free(SgLoadReader *reader);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SgLoadReader, sg_load_reader_free)

/* How well a column's name fits the time or the device: 0 not at all, and the highest wins. */
guint sg_load_reader_rank_time(const SgLoadReader *reader, const char *name);
guint sg_load_reader_rank_device(const SgLoadReader *reader, const char *name);

/* Fails unless the options say whose rows these are exactly when the file does not. */
gboolean sg_load_reader_check_device(const SgLoadReader *reader, gboolean has_column,
                                     GError **error);

/* Fails with SG_BAD_LINE unless a column can have this name. */
gboolean sg_load_reader_check_column(const SgLoadReader *reader, const char *name, GError **error);

void sg_load_reader_begin_line(SgLoadReader *reader, guint64 number);

/* Takes @cause, which may be NULL. Reports it if it is a bad line, and otherwise fails with it. */
gboolean sg_load_reader_end_line(SgLoadReader *reader, GError *cause, GError **error);

/* Fails with SG_BAD_LINE unless @line is UTF-8. */
gboolean sg_load_reader_check_text(const SgLine *line, GError **error);

/* Gives a note, unless there has been one on @subject. */
void sg_load_reader_note(SgLoadReader *reader, const char *subject, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

/* Sets @is_number, and if so the reader's scratch text, as sg_spelling_read_number() does. */
gboolean sg_load_reader_number(SgLoadReader *reader, const char *text, gboolean expected,
                               gboolean *is_number, GError **error);

gboolean sg_load_reader_time(SgLoadReader *reader, const char *text, const char *device,
                             gint64 *time_ms, GError **error);

/* Hands on the line's cells. @device is NULL if the file has no column for it. */
gboolean sg_load_reader_emit(SgLoadReader *reader, const char *device, gint64 time_ms,
                             GError **error);

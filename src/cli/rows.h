/* rows.h: prints rows on stdout in any of the formats. One thread. A closed pipe ends the process
 * quietly, by SIGPIPE. */
#pragma once

#include "history/record.h"

typedef enum {
    SG_FORMAT_TABLE,
    SG_FORMAT_CSV,
    SG_FORMAT_JSONL,
    SG_FORMAT_EXCEL,
    SG_FORMAT_EXCEL_EU, /* semicolons and decimal commas */
} SgFormat;

/* What --format and --tz come to. */
typedef struct {
    char *format_text, *zone_text; /* set by the options */
    SgFormat format;
    GTimeZone *zone; /* for times that the user types or reads */
} SgOutput;

/* clang-format off */
#define SG_OUTPUT_OPTIONS(output)                                                                  \
    { "format", 0, 0, G_OPTION_ARG_FILENAME, &(output)->format_text,                               \
      "table, csv, jsonl, excel, or excel-eu for decimal commas [table]", "FORMAT" },              \
    { "tz", 0, 0, G_OPTION_ARG_FILENAME, &(output)->zone_text,                                     \
      "The time zone, such as UTC, +02:00 or Europe/Berlin [local]", "ZONE" }
/* clang-format on */

/* Starts as zeros; call this once the options are parsed. */
gboolean sg_output_check(SgOutput *output, GError **error);
void sg_output_clear(SgOutput *output);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(SgOutput, sg_output_clear)

/* Writes @text to stdout at once, and empties it. */
gboolean sg_output_write(GString *text, GError **error);

typedef struct SgRows SgRows;

/* Borrows both. @columns may grow meanwhile. Unless it is closed, the CSV formats hold rows back,
 * in a temporary file if they are many, so that the header covers them all. */
SgRows *sg_rows_new(const SgOutput *output, SgNames *columns);
void sg_rows_free(SgRows *rows);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SgRows, sg_rows_free)

SgSink sg_rows_sink(SgRows *rows);

/* Adds the reading's columns to the set as they occur. */
gboolean sg_rows_add_reading(SgRows *rows, const SgReading *reading, GError **error);

/* Prints whatever is held back. */
gboolean sg_rows_finish(SgRows *rows, GError **error);

/* spelling.h: dates and numbers as spreadsheets of any country write them. A file's clear dates
 * and numbers show how the others are meant; nothing is guessed. */
#pragma once

#include <glib.h>

typedef enum {
    SG_DATES_UNKNOWN,
    SG_DATES_DAY_FIRST,
    SG_DATES_MONTH_FIRST,
    SG_DATES_YEAR_FIRST
} SgDateOrder;

/* Where a point or a comma stands, in numbers that can be read in only one way. */
typedef struct {
    gboolean before_decimals;
    gboolean between_thousands;
} SgMarkUse;

typedef struct {
    SgMarkUse point, comma;
    gboolean is_complete; /* a search would find nothing more */
} SgNumberMarks;

/* What is known of one file. Starts as zeros, or with what the user has said. */
typedef struct {
    SgDateOrder date_order;
    char decimal_mark; /* '.' or ',' if the user has said it, or else 0 */
    char delimiter;
    SgNumberMarks marks;
    char assumed_for_point; /* the decimal mark with which a 1.234 has been read, or 0 */
    char assumed_for_comma; /* the same for a 1,234 */
} SgSpelling;

typedef enum {
    SG_SPELLING_READ,
    SG_SPELLING_OTHER,     /* it is no date, or no number */
    SG_SPELLING_AMBIGUOUS, /* it has two meanings, such as 01/02/2027 or 1.234 */

    /* Only for numbers: */
    SG_SPELLING_SEARCH,      /* other lines may tell what it means; read them, and ask again */
    SG_SPELLING_LIST,        /* "1,5" in a file with commas may be two numbers */
    SG_SPELLING_ADDRESS,     /* 192.168.100.200 may be an IP address */
    SG_SPELLING_CONTRADICTS, /* it shows that earlier numbers may have been read wrongly */
} SgSpellingResult;

/* Sets @iso to the date and time @text in ISO 8601, for sg_time_parse_iso() to check. Reads
 * 2027/1/31 14:30, 31.01.27 14:30:05,5, 1/31/2027 2:30 PM, 31-Jan-2027 and the like; epoch seconds,
 * milliseconds, microseconds and nanoseconds; and a spreadsheet's count of days, such as 46418.6.
 */
SgSpellingResult sg_spelling_read_time(SgSpelling *spelling, const char *text, GString *iso);

/* Sets @number to @text with a decimal point, and without a plus or marks between thousands.
 * @expected says that its column has had numbers. */
SgSpellingResult sg_spelling_read_number(SgSpelling *spelling, const char *text, gboolean expected,
                                         GString *number);

/* Whether the file has shown the decimal mark that is usual with its delimiter. */
gboolean sg_spelling_has_usual_mark(const SgSpelling *spelling);

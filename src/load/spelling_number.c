#include <string.h>

#include "load/spelling.h"

#define DIGITS "0123456789"
#define MINUS_SIGN "\xe2\x88\x92"

static char other_mark(char mark)
{
    return mark == '.' ? ',' : '.';
}

/* The length of the mark at @text that may stand between thousands, or 0. */
static gsize group_mark_bytes(const char *text, char decimal_mark)
{
    static const char *const others[] = { " ", "'", "\xc2\xa0", "\xe2\x80\xaf", "\xe2\x80\x99" };

    for (guint i = 0; *text && i < G_N_ELEMENTS(others); i++) {
        if (g_str_has_prefix(text, others[i]))
            return strlen(others[i]);
    }
    return *text == other_mark(decimal_mark);
}

typedef struct {
    gboolean valid;
    gboolean has_decimal_mark;
    gboolean has_other_mark; /* of the point and the comma */
    gsize decimals;
} Reading;

/* Reads @text on the belief that @mark is the decimal mark. */
static Reading read_with(char mark, const char *text, GString *out)
{
    Reading reading = { 0 };
    gboolean negative = *text == '-' || g_str_has_prefix(text, MINUS_SIGN);

    g_string_assign(out, negative ? "-" : "");
    text += *text == '-' || *text == '+' ? 1 : negative ? strlen(MINUS_SIGN) : 0;

    gsize digits = strspn(text, DIGITS), bytes;
    gboolean may_group = digits >= 1 && digits <= 3 && *text != '0';

    /* 007 is a code. */
    if (digits > 1 && *text == '0')
        return reading;
    g_string_append_len(out, digits ? text : "0", (gssize)MAX(digits, 1));
    text += digits;
    for (const char *first = text; may_group && (bytes = group_mark_bytes(text, mark));
         text += bytes + 3) {
        if (strspn(text + bytes, DIGITS) != 3 || strncmp(text, first, bytes) != 0)
            return reading;
        reading.has_other_mark |= *text == '.' || *text == ',';
        g_string_append_len(out, text + bytes, 3);
    }
    if (*text == mark) {
        bytes = strspn(++text, DIGITS);
        if (bytes > 0)
            g_string_append_len(g_string_append_c(out, '.'), text, (gssize)bytes);
        reading.has_decimal_mark = TRUE;
        reading.decimals = bytes;
        digits += bytes;
        text += bytes;
    }
    if (*text == 'e' || *text == 'E') {
        const char *power = text + 1 + (text[1] == '+' || text[1] == '-');

        reading.valid = digits > 0 && *power && !power[strspn(power, DIGITS)];
        g_string_append(out, text);
    } else {
        reading.valid = digits > 0 && !*text;
    }
    return reading;
}

static char usual_mark(const SgSpelling *spelling)
{
    return (char)(spelling->delimiter == ',' ? '.' : spelling->delimiter == ';' ? ',' : 0);
}

static SgMarkUse use_of(const SgSpelling *spelling, char mark)
{
    return mark == '.' ? spelling->marks.point : spelling->marks.comma;
}

static gboolean is_shown_as_decimal(const SgSpelling *spelling, char mark)
{
    return use_of(spelling, mark).before_decimals ||
           use_of(spelling, other_mark(mark)).between_thousands;
}

gboolean sg_spelling_has_usual_mark(const SgSpelling *spelling)
{
    return usual_mark(spelling) && is_shown_as_decimal(spelling, usual_mark(spelling));
}

/* The decimal mark for a number whose only mark is @mark, or 0 if the file does not settle it. */
static char settled_mark(const SgSpelling *spelling, char mark)
{
    char other = other_mark(mark);
    gboolean shown = is_shown_as_decimal(spelling, mark);
    gboolean other_shown = is_shown_as_decimal(spelling, other);

    if (spelling->decimal_mark)
        return spelling->decimal_mark;
    if (use_of(spelling, mark).between_thousands)
        return (char)(shown ? 0 : other);
    /* A version such as 1.10 does not outweigh the usual mark. */
    if (mark == usual_mark(spelling))
        return (char)(shown || !other_shown ? mark : 0);
    /* Where commas separate values, "1,5" does not show that they are decimal marks. */
    if (mark == spelling->delimiter)
        shown = use_of(spelling, other).between_thousands;
    return (char)(shown && !other_shown ? mark : 0);
}

static gboolean needs_search(const SgSpelling *spelling, char mark)
{
    return !spelling->decimal_mark && !spelling->marks.is_complete &&
           !(mark == usual_mark(spelling) && sg_spelling_has_usual_mark(spelling));
}

/* For one mark before three digits: 1.234 or 1,234. */
static SgSpellingResult read_two_meanings(SgSpelling *spelling, const char *text, GString *number)
{
    char mark = strchr(text, ',') ? ',' : '.';
    char decimal_mark = settled_mark(spelling, mark);

    if (needs_search(spelling, mark))
        return SG_SPELLING_SEARCH;
    if (!decimal_mark)
        return SG_SPELLING_AMBIGUOUS;
    *(mark == '.' ? &spelling->assumed_for_point : &spelling->assumed_for_comma) = decimal_mark;
    read_with(decimal_mark, text, number);
    return SG_SPELLING_READ;
}

static gboolean still_holds(const SgSpelling *spelling, char mark, char assumed)
{
    return !assumed || assumed == settled_mark(spelling, mark);
}

/* For a number that can only be read with the decimal mark @mark. */
static SgSpellingResult learn_from(SgSpelling *spelling, char mark, Reading reading)
{
    SgMarkUse *point = &spelling->marks.point, *comma = &spelling->marks.comma;

    (mark == '.' ? point : comma)->before_decimals |= reading.has_decimal_mark;
    (mark == '.' ? comma : point)->between_thousands |= reading.has_other_mark;
    if (!still_holds(spelling, '.', spelling->assumed_for_point) ||
        !still_holds(spelling, ',', spelling->assumed_for_comma))
        return SG_SPELLING_CONTRADICTS;
    if (mark != spelling->delimiter || reading.has_other_mark ||
        settled_mark(spelling, mark) == mark)
        return SG_SPELLING_READ;
    return needs_search(spelling, mark) ? SG_SPELLING_SEARCH : SG_SPELLING_LIST;
}

SgSpellingResult sg_spelling_read_number(SgSpelling *spelling, const char *text, gboolean expected,
                                         GString *number)
{
    char mark = '.';
    Reading reading = read_with(mark, text, number);

    if (reading.valid && !reading.has_decimal_mark && !reading.has_other_mark)
        return SG_SPELLING_READ;
    if (!reading.valid) {
        reading = read_with(mark = ',', text, number);
    } else if (reading.has_other_mark || reading.decimals == 3) {
        if (read_with(',', text, number).valid)
            return read_two_meanings(spelling, text, number);
        read_with(mark, text, number);
    }
    if (!reading.valid || (mark == ',' && spelling->decimal_mark == '.'))
        return SG_SPELLING_OTHER;

    /* Several points and no comma: a number only where points may stand between thousands. */
    if (mark == ',' && !reading.has_decimal_mark && !spelling->decimal_mark) {
        if (usual_mark(spelling) != ',' && !is_shown_as_decimal(spelling, ','))
            return SG_SPELLING_OTHER;
        if (!expected && g_hostname_is_ip_address(text))
            return SG_SPELLING_ADDRESS;
    }
    return learn_from(spelling, mark, reading);
}

#include "core/units.h"

#include <string.h>

#include "core/clock.h"
#include "core/error.h"

typedef struct {
    const char *names; /* each between spaces */
    gint64 size;
} Unit;

static const Unit time_units[] = {
    { " ms msec ", 1 },
    { " s sec second seconds ", SG_SECOND_MS },
    { " m min minute minutes ", SG_MINUTE_MS },
    { " h hr hour hours ", SG_HOUR_MS },
    { " d day days ", SG_DAY_MS },
    { " w week weeks ", 7 * SG_DAY_MS },
    { " y year years ", 365 * SG_DAY_MS },
    { NULL },
};

static const Unit size_units[] = {
    { " b byte bytes ", 1 },
    { " kb ", 1000 },
    { " mb ", 1000000 },
    { " gb ", 1000000000 },
    { " tb ", G_GINT64_CONSTANT(1000000000000) },
    { " k kib ", 1 << 10 },
    { " m mib ", 1 << 20 },
    { " g gib ", 1 << 30 },
    { " t tib ", G_GINT64_CONSTANT(1) << 40 },
    { NULL },
};

/* Far from overflow when added to any time. */
#define TOTAL_MAX (G_GINT64_CONSTANT(1) << 53)
#define DIGITS "0123456789"
#define BLANKS " \t"

static gint64 take_unit(const char **text, const Unit *units)
{
    gsize bytes = 0;

    while (g_ascii_isalpha((*text)[bytes]))
        bytes++;
    g_autofree char *word = g_ascii_strdown(*text, bytes);
    g_autofree char *padded = g_strconcat(" ", word, " ", NULL);

    *text += bytes;
    while (units->names && !strstr(units->names, padded))
        units++;
    return units->size;
}

/* Adds one number with its unit. Returns what is wrong, or NULL. */
static const char *take_term(const char **text, const Unit *units, gint64 *total)
{
    const char *at = *text;
    gint64 digits = 0, divisor = 1;
    gsize whole = strspn(at, DIGITS);
    gsize fraction = at[whole] == '.' ? strspn(at + whole + 1, DIGITS) : 0;

    if (whole + fraction == 0)
        return *at == '-' ? "it is negative" : "a number is missing";
    if (whole + fraction > 16)
        return "it has too many digits";
    for (gsize i = 0; i < whole + fraction; i++, at++) {
        at += *at == '.';
        digits = digits * 10 + (*at - '0');
        divisor *= i < whole ? 1 : 10;
    }
    if (*at == ',')
        return "it has a comma, where only a decimal point may stand";
    at += strspn(at, BLANKS);
    if (!*at)
        return "it has no unit";

    gint64 size = take_unit(&at, units), product;

    if (size == 0)
        return "its unit is unknown";
    if (__builtin_mul_overflow(digits, size, &product) || product / divisor > TOTAL_MAX - *total)
        return "it is too large";
    if (units == time_units && product % divisor != 0)
        return "it is finer than a millisecond";
    *total += product / divisor;
    *text = at + strspn(at, BLANKS);
    return NULL;
}

static const char *parse_terms(const char *text, const Unit *units, gint64 *value)
{
    const char *cause = NULL;
    gint64 total = 0;

    if (strcmp(text, "0") != 0) {
        do
            cause = take_term(&text, units, &total);
        while (!cause && *text);
    }
    if (!cause)
        *value = total;
    return cause;
}

gboolean sg_duration_parse(const char *text, gint64 *ms, GError **error)
{
    const char *cause = parse_terms(text, time_units, ms);

    return !cause ||
           sg_fail(error, SG_ERROR_USAGE,
                   "\"%s\" is not a duration: %s; write it like 500ms, 10s, 5m, 2h or 30d", text,
                   cause);
}

gboolean sg_size_parse(const char *text, gint64 *bytes, GError **error)
{
    const char *cause = parse_terms(text, size_units, bytes);

    return !cause || sg_fail(error, SG_ERROR_USAGE,
                             "\"%s\" is not a size: %s; write it like 64MiB or 1GB", text, cause);
}

static const Unit printed_units[] = {
    { "d", SG_DAY_MS },    { "h", SG_HOUR_MS }, { "m", SG_MINUTE_MS },
    { "s", SG_SECOND_MS }, { "ms", 1 },         { NULL },
};

char *sg_duration_format(gint64 ms)
{
    GString *text = g_string_new(ms == 0 ? "0s" : ms < 0 ? "-" : "");

    for (const Unit *unit = printed_units; unit->names; unit++) {
        gint64 count = ms / unit->size;

        if (count != 0)
            g_string_append_printf(text, "%" G_GINT64_FORMAT "%s", ABS(count), unit->names);
        ms %= unit->size;
    }
    return g_string_free(text, FALSE);
}

char *sg_duration_format_rough(gint64 ms)
{
    const Unit *unit = printed_units;

    if (ms < SG_SECOND_MS)
        return sg_duration_format(ms);
    if (ms < 9950)
        return g_strdup_printf("%g%s", (double)(int)((ms + 50) / 100) / 10, "s");
    while (ms < unit->size)
        unit++;
    gint64 step = MAX(unit[1].size, SG_SECOND_MS);

    return sg_duration_format((ms + step / 2) / step * step);
}

#include "summary/stats.h"

#include <math.h>

#include "core/clock.h"

#define EXPONENT_MAX 400 /* past any float */
#define OFFSET_MAX_MS (SG_HOUR_MS - 1)

/* The first byte of the stored form says what is left out of it. */
enum {
    ALL_NUMBERS = 1 << 0,
    RISES = 1 << 1,
    LAST_IS_FIRST = 1 << 2,
    MIN_IS_FIRST = 1 << 3,
    MAX_IS_LAST = 1 << 4,
};

gboolean sg_stored_number(SgSlice text, SgDecimal *number)
{
    if (sg_decimal_parse(text.data, text.bytes, number))
        return ABS(number->exponent) <= EXPONENT_MAX;

    g_autofree char *copy =
        sg_decimal_is_number(text.data, text.bytes) ? g_strndup(text.data, text.bytes) : NULL;
    return copy && sg_decimal_from_float(g_ascii_strtod(copy, NULL), 64, number);
}

static double power_of_ten(int exponent)
{
    static const double fractions[] = { 1, 1e-1, 1e-2, 1e-3, 1e-4, 1e-5, 1e-6 };

    return exponent <= 0 && -exponent < (int)G_N_ELEMENTS(fractions) ? fractions[-exponent]
                                                                     : pow(10, exponent);
}

double sg_step_rate(const SgDecimal *from, const SgDecimal *to, gint64 took_ms)
{
    g_auto(SgNumber) step = { 0 };

    sg_number_subtract(&step, SG_NUMBER(*to), SG_NUMBER(*from));
    if (step.big) {
        g_autoptr(GString) text = g_string_new(NULL);

        sg_number_append(text, &step);
        return g_ascii_strtod(text->str, NULL) / (double)took_ms;
    }
    if (step.small.digits <= 1 && step.small.exponent <= 0)
        return 0;
    return (double)step.small.digits * power_of_ten(step.small.exponent) / (double)took_ms;
}

void sg_stats_reset(SgStats *stats)
{
    sg_number_clear(&stats->sum);
    *stats = (SgStats){
        .first = stats->first, .last = stats->last, .min = stats->min, .max = stats->max
    };
}

void sg_stats_clear(SgStats *stats)
{
    g_free(stats->first.long_text);
    g_free(stats->last.long_text);
    g_free(stats->min.long_text);
    g_free(stats->max.long_text);
    sg_number_clear(&stats->sum);
    *stats = (SgStats){ 0 };
}

static void keep(SgKeptText *kept, SgSlice text)
{
    char *place = kept->short_text;

    if (text.bytes > sizeof kept->short_text)
        place = kept->long_text = g_realloc(kept->long_text, text.bytes);
    memcpy(place, text.data, text.bytes);
    kept->bytes = (guint)text.bytes;
}

/* Begins to add readings, of which the first is @text. @number is its value, or NULL unless all of
 * them rise. */
static void add_first(SgStats *stats, gint64 time_ms, SgSlice text, const SgDecimal *number)
{
    if (stats->count == 0) {
        keep(&stats->first, text);
        stats->first_ms = time_ms;
        stats->rises = number != NULL;
    } else if (stats->rises) {
        int order = number ? sg_decimal_compare(number, &stats->last_value) : -1;

        stats->rises = order >= 0;
        if (order > 0)
            stats->steepest = fmax(stats->steepest, sg_step_rate(&stats->last_value, number,
                                                                 time_ms - stats->last_ms));
    }
}

static void add_extremes(SgStats *stats, SgSlice min, const SgDecimal *min_value, SgSlice max,
                         const SgDecimal *max_value)
{
    if (stats->numbers == 0 || sg_decimal_compare(min_value, &stats->min_value) < 0) {
        stats->min_value = *min_value;
        keep(&stats->min, min);
    }
    if (stats->numbers == 0 || sg_decimal_compare(max_value, &stats->max_value) > 0) {
        stats->max_value = *max_value;
        keep(&stats->max, max);
    }
}

void sg_stats_add_reading(SgStats *stats, gint64 time_ms, SgSlice text)
{
    SgDecimal number;
    gboolean is_number = sg_stored_number(text, &number);

    add_first(stats, time_ms, text, is_number ? &number : NULL);
    keep(&stats->last, text);
    stats->last_ms = time_ms;
    stats->count++;
    if (!is_number)
        return;
    add_extremes(stats, text, &number, text, &number);
    sg_number_add(&stats->sum, &stats->sum, SG_NUMBER(number));
    stats->decimals = MAX((int)stats->decimals, -number.exponent);
    stats->last_value = number;
    stats->numbers++;
}

void sg_stats_add_summary(SgStats *stats, const SgColumnSummary *summary)
{
    g_auto(SgNumber) sum = { 0 };
    SgDecimal min, max;
    gboolean has_numbers = summary->numbers > 0 && sg_stored_number(summary->min, &min) &&
                           sg_stored_number(summary->max, &max) &&
                           sg_number_parse(summary->sum.data, summary->sum.bytes, &sum);

    add_first(stats, summary->first_ms, summary->first,
              has_numbers && summary->rises ? &min : NULL);
    keep(&stats->last, summary->last);
    stats->last_ms = summary->last_ms;
    stats->count += summary->count;
    if (!has_numbers)
        return;
    add_extremes(stats, summary->min, &min, summary->max, &max);
    sg_number_add(&stats->sum, &stats->sum, &sum);
    stats->decimals = MAX(stats->decimals, summary->decimals);
    stats->steepest = fmax(stats->steepest, summary->steepest);
    stats->last_value = max;
    stats->numbers += summary->numbers;
}

void sg_stats_append_mean(const SgStats *stats, guint extra_decimals, GString *out)
{
    g_auto(SgNumber) mean = { 0 };

    sg_number_divide(&mean, &stats->sum, SG_NUMBER_WHOLE(stats->numbers),
                     (int)(stats->decimals + extra_decimals));
    sg_number_append(out, &mean);
}

void sg_varint_append(GString *out, guint64 value)
{
    for (; value >= 0x80; value >>= 7)
        g_string_append_c(out, (char)(value | 0x80));
    g_string_append_c(out, (char)value);
}

gboolean sg_varint_take(SgSlice *in, guint64 *value)
{
    *value = 0;
    for (guint shift = 0; in->bytes > 0 && shift < 64; shift += 7) {
        guint8 byte = (guint8)*in->data++;

        in->bytes--;
        *value |= (guint64)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return TRUE;
    }
    return FALSE;
}

void sg_sized_append(GString *out, SgSlice bytes)
{
    sg_varint_append(out, bytes.bytes);
    g_string_append_len(out, bytes.data, (gssize)bytes.bytes);
}

gboolean sg_sized_take(SgSlice *in, SgSlice *bytes)
{
    guint64 size;

    if (!sg_varint_take(in, &size) || size > in->bytes)
        return FALSE;
    *bytes = (SgSlice){ in->data, size };
    *in = (SgSlice){ in->data + size, in->bytes - size };
    return TRUE;
}

typedef union {
    float value;
    guint32 bits;
} Float;

static guint32 round_up(double rate)
{
    Float near = { rate > G_MAXFLOAT ? INFINITY : (float)rate };

    return near.bits + (near.value < rate);
}

void sg_stats_encode(const SgStats *stats, gint64 start_ms, GString *out)
{
    SgSlice first = sg_kept_text(&stats->first), last = sg_kept_text(&stats->last);
    SgSlice min = sg_kept_text(&stats->min), max = sg_kept_text(&stats->max);
    guint flags = (stats->numbers == stats->count ? ALL_NUMBERS : 0) | (stats->rises ? RISES : 0) |
                  (sg_slice_equal(last, first) ? LAST_IS_FIRST : 0) |
                  (stats->numbers && sg_slice_equal(min, first) ? MIN_IS_FIRST : 0) |
                  (stats->numbers && sg_slice_equal(max, last) ? MAX_IS_LAST : 0);

    sg_varint_append(out, flags);
    sg_varint_append(out, stats->count);
    if (!(flags & ALL_NUMBERS))
        sg_varint_append(out, stats->numbers);
    sg_varint_append(out, stats->first_ms - start_ms);
    sg_varint_append(out, stats->last_ms - start_ms);
    sg_sized_append(out, first);
    if (!(flags & LAST_IS_FIRST))
        sg_sized_append(out, last);
    if (stats->numbers == 0)
        return;
    if (!(flags & MIN_IS_FIRST))
        sg_sized_append(out, min);
    if (!(flags & MAX_IS_LAST))
        sg_sized_append(out, max);

    g_autoptr(GString) sum = g_string_new(NULL);
    sg_number_append(sum, &stats->sum);
    sg_sized_append(out, (SgSlice){ sum->str, sum->len });
    sg_varint_append(out, stats->decimals);
    if (flags & RISES)
        sg_varint_append(out, round_up(stats->steepest));
}

static gboolean decode_numbers(SgSlice *in, guint64 flags, SgColumnSummary *summary)
{
    guint64 decimals, steepest = 0;

    summary->min = summary->first;
    summary->max = summary->last;
    if ((!(flags & MIN_IS_FIRST) && !sg_sized_take(in, &summary->min)) ||
        (!(flags & MAX_IS_LAST) && !sg_sized_take(in, &summary->max)) ||
        !sg_sized_take(in, &summary->sum) || !sg_varint_take(in, &decimals) ||
        decimals > EXPONENT_MAX || (flags & RISES && !sg_varint_take(in, &steepest)))
        return FALSE;
    summary->decimals = (guint)decimals;
    summary->rises = (flags & RISES) != 0;
    summary->steepest = (Float){ .bits = (guint32)steepest }.value;
    return TRUE;
}

gboolean sg_summary_decode(SgSlice bytes, gint64 start_ms, SgColumnSummary *summary)
{
    guint64 flags, first, last;

    *summary = (SgColumnSummary){ 0 };
    if (!sg_varint_take(&bytes, &flags) || !sg_varint_take(&bytes, &summary->count))
        return FALSE;
    summary->numbers = summary->count;
    if ((!(flags & ALL_NUMBERS) && !sg_varint_take(&bytes, &summary->numbers)) ||
        !sg_varint_take(&bytes, &first) || !sg_varint_take(&bytes, &last) || first > last ||
        last > OFFSET_MAX_MS || summary->count == 0 || summary->count > last - first + 1 ||
        summary->numbers > summary->count || !sg_sized_take(&bytes, &summary->first))
        return FALSE;
    summary->first_ms = start_ms + (gint64)first;
    summary->last_ms = start_ms + (gint64)last;
    summary->last = summary->first;
    return (flags & LAST_IS_FIRST || sg_sized_take(&bytes, &summary->last)) &&
           (summary->numbers == 0 || decode_numbers(&bytes, flags, summary));
}

#include "history/sum.h"

#include <string.h>

#define LIMB_DIGITS 9
#define LIMB_BASE 1000000000
#define TERM_LIMBS 4 /* twenty digits, shifted by up to eight */

void sg_sum_clear(SgSum *sum)
{
    g_free(sum->limbs);
    *sum = (SgSum){ 0 };
}

/* Makes room for the limbs from @lowest to before @end, and always for the units. */
static void cover(SgSum *sum, int lowest, int end)
{
    int old_end = sum->lowest + (int)sum->n_limbs;

    if (lowest >= sum->lowest && end <= old_end)
        return;
    lowest = MIN(lowest, sum->lowest);
    end = MAX(MAX(end, old_end), 1);
    gint64 *limbs = g_new0(gint64, end - lowest);
    for (guint i = 0; i < sum->n_limbs; i++)
        limbs[sum->lowest - lowest + (int)i] = sum->limbs[i];
    g_free(sum->limbs);
    *sum = (SgSum){ limbs, end - lowest, lowest, sum->decimals };
}

static void add_signed(SgSum *sum, const SgDecimal *term, gboolean negative)
{
    int shift = (term->exponent % LIMB_DIGITS + LIMB_DIGITS) % LIMB_DIGITS;
    int lowest = (term->exponent - shift) / LIMB_DIGITS;
    gint64 factor = negative ? -1 : 1;

    while (shift-- > 0)
        factor *= 10;
    cover(sum, lowest, lowest + TERM_LIMBS);
    sum->decimals = MAX(sum->decimals, -term->exponent);
    gint64 *limb = sum->limbs + (lowest - sum->lowest);
    for (guint64 digits = term->digits; digits > 0; digits /= LIMB_BASE, limb++) {
        gint64 product = (gint64)(digits % LIMB_BASE) * factor;

        limb[0] += product % LIMB_BASE;
        limb[1] += product / LIMB_BASE;
    }
}

void sg_sum_add(SgSum *sum, const SgDecimal *term)
{
    add_signed(sum, term, term->negative);
}

void sg_sum_subtract(SgSum *sum, const SgDecimal *term)
{
    add_signed(sum, term, !term->negative);
}

/* Sets @digits to those of @sign × the sum, after a leading zero. FALSE if that is negative. */
static gboolean spell(const SgSum *sum, int sign, GString *digits)
{
    gint64 carry = 0;
    char *at = g_string_set_size(digits, (gsize)(sum->n_limbs + 2) * LIMB_DIGITS)->str;

    at += digits->len;
    for (guint i = 0; i < sum->n_limbs + 2; i++) {
        gint64 value = carry + (i < sum->n_limbs ? sign * sum->limbs[i] : 0);
        guint32 limb = (guint32)((value % LIMB_BASE + LIMB_BASE) % LIMB_BASE);

        carry = (value - limb) / LIMB_BASE;
        for (guint n = 0; n < LIMB_DIGITS; n++, limb /= 10)
            *--at = (char)('0' + limb % 10);
    }
    return carry == 0;
}

/* Divides in place, keeps the first @kept digits, and rounds a half up. */
static void divide(GString *digits, guint64 divisor, gsize kept)
{
    guint64 rest = 0;

    while (digits->len <= kept)
        g_string_append_c(digits, '0');
    for (gsize i = 0; i <= kept; i++) {
        rest = rest * 10 + (guint64)(digits->str[i] - '0');
        digits->str[i] = (char)('0' + rest / divisor);
        rest %= divisor;
    }
    if (digits->str[kept] >= '5') {
        gsize i = kept - 1;

        for (; digits->str[i] == '9'; i--)
            digits->str[i] = '0';
        digits->str[i]++;
    }
    g_string_truncate(digits, kept);
}

void sg_sum_append(GString *out, const SgSum *sum, guint64 divisor, guint extra_decimals)
{
    g_autoptr(GString) digits = g_string_new(NULL);
    gboolean negative = !spell(sum, 1, digits) && spell(sum, -1, digits);
    gsize point = digits->len - (gsize)-sum->lowest * LIMB_DIGITS;

    divide(digits, divisor, point + (gsize)sum->decimals + extra_decimals);
    gsize first = strspn(digits->str, "0"), end = digits->len;
    if (negative && first < end)
        g_string_append_c(out, '-');
    first = MIN(first, point - 1);
    while (end > point && digits->str[end - 1] == '0')
        end--;
    g_string_append_len(out, digits->str + first, (gssize)(point - first));
    if (end > point)
        g_string_append_len(g_string_append_c(out, '.'), digits->str + point,
                            (gssize)(end - point));
}

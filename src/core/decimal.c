#include "core/decimal.h"

#include <math.h>
#include <string.h>

#define LIMB 1000000000u
#define LIMB_DIGITS 9
/* The exact value of a double has up to 770 digits. */
#define LIMBS_MAX 90
/* Any number of so many digits fits a guint64. */
#define WORD_DIGITS 19

static const guint32 tens[] = {
    1, 10, 100, 1000, 10000, 100000, 1000000, 10000000, 100000000, LIMB
};

/* A natural number in base 10^9, lowest limb first, with no leading zero limb. */
typedef struct {
    guint n;
    guint32 limbs[LIMBS_MAX];
} Big;

static void big_push(Big *big, guint64 value)
{
    for (; value; value /= LIMB)
        big->limbs[big->n++] = value % LIMB;
}

static void big_set(Big *big, guint64 value)
{
    big->n = 0;
    big_push(big, value);
}

static void big_trim(Big *big)
{
    while (big->n > 0 && big->limbs[big->n - 1] == 0)
        big->n--;
}

static guint32 big_limb(const Big *big, guint i)
{
    return i < big->n ? big->limbs[i] : 0;
}

static int big_digits(const Big *big)
{
    int top = 1;

    if (big->n == 0)
        return 0;
    while (big->limbs[big->n - 1] >= tens[top])
        top++;
    return (big->n - 1) * LIMB_DIGITS + top;
}

/* Multiplies by @base ^ @power. */
static void big_raise(Big *big, guint base, int power)
{
    while (power > 0) {
        guint64 factor = 1, carry = 0;

        for (; power > 0 && factor < LIMB; power--)
            factor *= base;
        for (guint i = 0; i < big->n; i++) {
            carry += big->limbs[i] * factor;
            big->limbs[i] = carry % LIMB;
            carry /= LIMB;
        }
        big_push(big, carry);
    }
}

static void big_multiply(Big *product, const Big *big, guint64 factor)
{
    const guint64 low = factor % LIMB, middle = factor / LIMB % LIMB, high = factor / LIMB / LIMB;
    guint64 carry = 0;

    product->n = big->n + (middle || high ? 2 : 0);
    for (guint i = 0; i < product->n; i++) {
        carry += big_limb(big, i) * low + big_limb(big, i - 1) * middle;
        carry += big_limb(big, i - 2) * high;
        product->limbs[i] = carry % LIMB;
        carry /= LIMB;
    }
    big_push(product, carry);
    big_trim(product);
}

static int big_compare(const Big *a, const Big *b)
{
    for (guint i = MAX(a->n, b->n); i-- > 0;) {
        if (big_limb(a, i) != big_limb(b, i))
            return big_limb(a, i) < big_limb(b, i) ? -1 : 1;
    }
    return 0;
}

/* Adds @sign × @other, which is not the larger of the two. */
static void big_add(Big *big, const Big *other, int sign)
{
    int carry = 0;

    for (guint i = 0; i < big->n; i++) {
        gint64 sum = big->limbs[i] + sign * (gint64)big_limb(other, i) + carry;

        carry = sum < 0 ? -1 : sum >= LIMB;
        big->limbs[i] = sum - carry * (gint64)LIMB;
    }
    big_push(big, carry);
    big_trim(big);
}

/* The number without its last @cut digits; @rest tells whether any of those is not zero. */
static guint64 big_head(const Big *big, int cut, gboolean *rest)
{
    const guint at = cut / LIMB_DIGITS, part = cut % LIMB_DIGITS;
    guint64 head = 0;

    for (guint i = big->n; i > at + 1; i--)
        head = head * LIMB + big->limbs[i - 1];
    *rest = big_limb(big, at) % tens[part] != 0;
    for (guint i = 0; i < at; i++)
        *rest |= big_limb(big, i) != 0;
    return head * tens[LIMB_DIGITS - part] + big_limb(big, at) / tens[part];
}

static gboolean append_digit(guint64 *digits, guint digit)
{
    if (*digits > (G_MAXUINT64 - digit) / 10)
        return FALSE;
    *digits = *digits * 10 + digit;
    return TRUE;
}

/* Trailing zeros are held back in @zeros, so that any number of them fits. */
static gboolean parse_digits(const char **text, const char *end, guint64 *digits, gint64 *zeros)
{
    const char *start = *text;

    for (; *text < end && g_ascii_isdigit(**text); ++*text) {
        if (**text == '0') {
            ++*zeros;
            continue;
        }
        for (; *zeros > 0; --*zeros) {
            if (!append_digit(digits, 0))
                return FALSE;
        }
        if (!append_digit(digits, **text - '0'))
            return FALSE;
    }
    return *text > start;
}

static gboolean parse_minus(const char **text, const char *end)
{
    return *text < end && (**text == '-' || **text == '+') && *(*text)++ == '-';
}

static gboolean parse_exponent(const char *text, const char *end, gint64 *exponent)
{
    gint64 power = 0;

    if (text == end)
        return TRUE;
    if (g_ascii_tolower(*text++) != 'e')
        return FALSE;
    gboolean negative = parse_minus(&text, end);

    if (text == end)
        return FALSE;
    for (; text < end && g_ascii_isdigit(*text) && power < G_MAXINT32; text++)
        power = power * 10 + (*text - '0');
    *exponent += negative ? -power : power;
    return text == end;
}

gboolean sg_decimal_parse(const char *text, gsize bytes, SgDecimal *value)
{
    const char *end = text + bytes;
    gboolean negative = parse_minus(&text, end);
    guint64 digits = 0;
    gint64 exponent = 0;

    if (!parse_digits(&text, end, &digits, &exponent))
        return FALSE;
    if (text < end && *text == '.') {
        const char *fraction = ++text;

        if (!parse_digits(&text, end, &digits, &exponent))
            return FALSE;
        exponent -= text - fraction;
    }
    if (!parse_exponent(text, end, &exponent))
        return FALSE;
    if (digits == 0)
        exponent = 0;
    while (exponent > 0 && append_digit(&digits, 0))
        exponent--;
    if (exponent < G_MININT16 || exponent > G_MAXINT16)
        return FALSE;
    *value = (SgDecimal){ digits, exponent, negative && digits };
    return TRUE;
}

/* Of the integers from @low to @high with the most trailing zeros, the nearest to @value, which is
 * a little larger than given if @rest. */
static SgDecimal shortest_between(guint64 low, guint64 high, guint64 value, gboolean rest,
                                  int exponent)
{
    guint dropped = 0;

    for (; (low + 9) / 10 <= high / 10; exponent++) {
        low = (low + 9) / 10;
        high /= 10;
        rest |= dropped != 0;
        dropped = value % 10;
        value /= 10;
    }
    value += dropped > 5 || (dropped == 5 && (rest || value % 2));
    return (SgDecimal){ CLAMP(value, low, high), exponent };
}

gboolean sg_decimal_from_float(double value, guint bits, SgDecimal *decimal)
{
    const int precision = bits == 16 ? 11 : bits == 32 ? 24 : 53;
    const int least_power = bits == 16 ? -24 : bits == 32 ? -149 : -1074;
    int power;

    *decimal = (SgDecimal){ 0 };
    if (!isfinite(value) || value == 0)
        return value == 0;
    frexp(value, &power);
    power = MAX(power - precision, least_power);
    const guint64 mantissa = (guint64)ldexp(fabs(value), -power);
    /* Below a power of two, floats lie twice as close. */
    const gboolean narrow =
        mantissa == G_GUINT64_CONSTANT(1) << (precision - 1) && power > least_power;
    Big quarter, low, middle, high;
    gboolean low_rest, rest, high_rest;

    /* Whatever lies within half a step of the value reads back as it. 2^-n is 5^n × 10^-n. */
    power -= 2;
    big_set(&quarter, 1);
    big_raise(&quarter, power < 0 ? 5 : 2, ABS(power));
    big_multiply(&low, &quarter, 4 * mantissa - (narrow ? 1 : 2));
    big_multiply(&middle, &quarter, 4 * mantissa);
    big_multiply(&high, &quarter, 4 * mantissa + 2);

    const int cut = MAX(big_digits(&high) - WORD_DIGITS, 0);
    guint64 first = big_head(&low, cut, &low_rest), last = big_head(&high, cut, &high_rest);
    const guint64 head = big_head(&middle, cut, &rest);

    /* A tie reads back as the even mantissa. */
    first += low_rest || mantissa % 2;
    last -= !high_rest && mantissa % 2;
    *decimal = shortest_between(first, last, head, rest, MIN(power, 0) + cut);
    decimal->negative = value < 0;
    return TRUE;
}

static int sign_of(const SgDecimal *value)
{
    return value->digits == 0 ? 0 : value->negative ? -1 : 1;
}

int sg_decimal_compare(const SgDecimal *a, const SgDecimal *b)
{
    const int sign = sign_of(a);
    Big left, right;

    if (sign != sign_of(b))
        return sign - sign_of(b);
    big_set(&left, a->digits);
    big_set(&right, b->digits);
    big_raise(&left, 10, MIN(a->exponent - b->exponent, WORD_DIGITS + 1));
    big_raise(&right, 10, MIN(b->exponent - a->exponent, WORD_DIGITS + 1));
    return sign * big_compare(&left, &right);
}

static gsize write_plain(const Big *big, int exponent, gboolean negative, char *text)
{
    char digits[LIMBS_MAX * LIMB_DIGITS];
    int count = 0, first = 0; /* the lowest digit comes first */
    char *out = text;

    for (guint i = 0; i < big->n; i++) {
        const int end = i + 1 < big->n ? count + LIMB_DIGITS : 0;

        for (guint32 limb = big->limbs[i]; limb || count < end; limb /= 10)
            digits[count++] = '0' + limb % 10;
    }
    if (count == 0)
        return g_stpcpy(text, "0") - text;
    while (first < count && digits[first] == '0')
        first++;
    const int top = MAX(count - 1 + exponent, 0), bottom = MIN(first + exponent, 0);

    if (negative + top - bottom + 1 + (bottom < 0) >= SG_DECIMAL_TEXT_BYTES)
        return 0;
    if (negative)
        *out++ = '-';
    for (int place = top; place >= bottom; place--) {
        const int at = place - exponent;

        if (place == -1)
            *out++ = '.';
        *out++ = at >= 0 && at < count ? digits[at] : '0';
    }
    *out = '\0';
    return out - text;
}

gsize sg_decimal_format(const SgDecimal *raw, int power, const SgScaling *scaling,
                        char text[SG_DECIMAL_TEXT_BYTES])
{
    const SgDecimal *offset = &scaling->offset;
    const gboolean negative = !raw->negative != !scaling->scale.negative;
    const int exponent = raw->exponent + power + scaling->scale.exponent;
    Big term, product;

    big_set(&term, raw->digits);
    big_multiply(&product, &term, scaling->scale.digits);
    if (offset->digits == 0)
        return write_plain(&product, exponent, negative, text);
    big_set(&term, offset->digits);
    if (product.n == 0)
        return write_plain(&term, offset->exponent, !!offset->negative, text);
    if (ABS(exponent - offset->exponent) > SG_DECIMAL_TEXT_BYTES + 2 * (WORD_DIGITS + 1))
        return 0;
    big_raise(&product, 10, exponent - offset->exponent);
    big_raise(&term, 10, offset->exponent - exponent);

    const gboolean offset_wins = big_compare(&term, &product) > 0;
    Big *sum = offset_wins ? &term : &product;

    big_add(sum, offset_wins ? &product : &term, negative == !!offset->negative ? 1 : -1);
    return write_plain(sum, MIN(exponent, offset->exponent),
                       offset_wins ? !!offset->negative : negative, text);
}

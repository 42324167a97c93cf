/* decimal.h: exact decimal arithmetic, and the text that is stored for a number. */
#pragma once

#include <glib.h>

/* digits × 10^exponent. */
typedef struct {
    guint64 digits;
    gint16 exponent;
    gboolean negative;
} SgDecimal;

/* Room for any text that these functions write, with its terminator. */
#define SG_DECIMAL_TEXT_BYTES 400

/* stored = raw × 10^power × scale + offset, where the device gives the power. */
typedef struct {
    SgDecimal scale;
    SgDecimal offset;
} SgScaling;

#define SG_SCALING_NONE ((SgScaling){ .scale = { .digits = 1 } })

/* Reads [+-]digits[.digits][e[+-]digits]. FALSE for anything else, or if a digit would be lost. */
gboolean sg_decimal_parse(const char *text, gsize bytes, SgDecimal *value);

/* The shortest decimal that reads back as @value in a float of @bits (16, 32 or 64). FALSE for NaN
 * and infinity. */
gboolean sg_decimal_from_float(double value, guint bits, SgDecimal *decimal);

/* Below, at or above zero, as @a is to @b. */
int sg_decimal_compare(const SgDecimal *a, const SgDecimal *b);

/* Writes the exact result and returns its length, or 0 if it does not fit. */
gsize sg_decimal_format(const SgDecimal *raw, int power, const SgScaling *scaling,
                        char text[SG_DECIMAL_TEXT_BYTES]);

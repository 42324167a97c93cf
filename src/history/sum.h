/* sum.h: an exact sum of decimals, however many digits it takes. */
#pragma once

#include "core/decimal.h"

/* Starts as zeros. Holds up to a billion terms. */
typedef struct {
    gint64 *limbs; /* nine digits each, the lowest first; signed, and carried only when written */
    guint n_limbs;
    int lowest;   /* limbs[0] counts 10^(9 × lowest) */
    int decimals; /* of the finest term */
} SgSum;

/* Back to zero; this frees it too. */
void sg_sum_clear(SgSum *sum);

void sg_sum_add(SgSum *sum, const SgDecimal *term);
void sg_sum_subtract(SgSum *sum, const SgDecimal *term);

/* Appends the sum over @divisor, rounded to @extra_decimals more than its finest term has, without
 * trailing zeros. */
void sg_sum_append(GString *out, const SgSum *sum, guint64 divisor, guint extra_decimals);

// Double-word arithmetic on the FPU, written once for both precisions: a number is the unrounded sum of two floats.
// It needs rounding to nearest, and magnitudes at which no part underflows.
#ifndef TWOFOLD_H
#define TWOFOLD_H

#include "extended.h"

#if WIDTH == 32
#define fused __builtin_fmaf
#define hardware_root __builtin_sqrtf
#define magnitude_of __builtin_fabsf
#else
#define fused __builtin_fma
#define hardware_root __builtin_sqrt
#define magnitude_of __builtin_fabs
#endif

// It is normal if `low` is within an ulp or so of `high`.
struct twofold {
    real high, low;
};

#include "fpu_coefficients.h"

INLINE struct twofold twofold_of(real x) { return (struct twofold){x, 0}; }
INLINE struct twofold twofold_negated(struct twofold x) { return (struct twofold){-x.high, -x.low}; }
INLINE struct twofold twofold_scaled(struct twofold x, real by) { return (struct twofold){x.high * by, x.low * by}; }
INLINE struct twofold with_more_low(struct twofold x, real more) { return x.low += more, x; }
INLINE real collapsed(struct twofold x) { return x.high + x.low; }

// Dekker's sum, for an `a` that is the larger or has no bit below the last of `b`.
INLINE struct twofold ordered_sum(real a, real b) {
    real high = a + b;
    return (struct twofold){high, b - (high - a)};
}

// Knuth's, for any order.
INLINE struct twofold exact_sum(real a, real b) {
    real high = a + b, b_part = high - a;
    return (struct twofold){high, (a - (high - b_part)) + (b - b_part)};
}

INLINE struct twofold exact_product(real a, real b) {
    real high = a * b;
    return (struct twofold){high, fused(a, b, -high)};
}

INLINE struct twofold renormalised(struct twofold x) { return ordered_sum(x.high, x.low); }

INLINE struct twofold twofold_sum(struct twofold a, struct twofold b) {
    return with_more_low(exact_sum(a.high, b.high), a.low + b.low);
}

INLINE struct twofold plus_real(struct twofold a, real b) { return with_more_low(exact_sum(a.high, b), a.low); }

INLINE struct twofold times_real(struct twofold a, real b) {
    struct twofold result = exact_product(a.high, b);
    return result.low = fused(a.low, b, result.low), result;
}

// The operands of these three are normal.
INLINE struct twofold twofold_product(struct twofold a, struct twofold b) {
    struct twofold result = times_real(a, b.high);
    return result.low = fused(a.high, b.low, result.low), result;
}

INLINE struct twofold twofold_quotient(struct twofold a, struct twofold b) {
    real inverse = 1 / b.high, high = a.high * inverse;
    return (struct twofold){high, fused(-high, b.low, fused(-high, b.high, a.high) + a.low) * inverse};
}

INLINE struct twofold twofold_root(struct twofold x) {
    real high = hardware_root(x.high);
    return (struct twofold){high, (fused(-high, high, x.high) + x.low) / (high + high)};
}

INLINE real fused_horner(const real *coefficients, int count, real t) {
    real result = coefficients[0];
    _Pragma("GCC unroll 24") for (int i = 1; i < count; i++) result = fused(result, t, coefficients[i]);
    return result;
}

#define EVALUATE(table, t) fused_horner(table, COUNT(table), t)

// The integer nearest to a product that is small.
INLINE real nearest_whole(real a, real b) {
    const real shifter = 3 * (HIDDEN >> 1);
    return fused(a, b, shifter) - shifter;
}

INLINE real with_sign_of(real x, real magnitude) { return x < 0 ? -magnitude : magnitude; }
INLINE real real_power_of_two(int power) { return to_real((bits)(BIAS + power) << FRACTION); }

// Whether the magnitude is at least 2^least and below 2^most. A NaN is not, and raises no flag.
INLINE int is_between(real x, int least, int most) {
    return (unsigned)(exponent_of(to_bits(x)) - BIAS - least) < (unsigned)(most - least);
}

#endif

// Exponentials, logarithms and the functions made of them, on the FPU.
#include "fpu.h"

#if HAS_FPU

// e^t is scale (1 + excess), where the scale is a power of two.
struct reduced_exponential {
    real scale;
    struct twofold excess;
};

// The result must be normal. With r = t - power ln 2, the excess is r + r^2/2 + ..., and those two terms are exact.
INLINE struct reduced_exponential reduce_exponential(struct twofold t) {
    real power = nearest_whole(t.high, TWOFOLD_LOG2_E.high);
    real rest = fused(-power, TWOFOLD_LN2.high, t.high), rest_low = fused(-power, TWOFOLD_LN2.low, t.low);
    struct twofold half_square = exact_product(rest, rest * 0.5f), excess = ordered_sum(rest, half_square.high);
    excess.low += fused(rest * half_square.high, EVALUATE(EXP_CUBIC, rest), half_square.low);
    excess.low += fused(rest_low, collapsed(excess), rest_low);
    return (struct reduced_exponential){real_power_of_two(power), excess};
}

// 1 + excess
INLINE struct twofold growth(struct reduced_exponential x) {
    return with_more_low(ordered_sum(1, x.excess.high), x.excess.low);
}

INLINE real rounded_exp(struct twofold t) {
    struct reduced_exponential parts = reduce_exponential(t);
    return collapsed(growth(parts)) * parts.scale;
}

// For a magnitude below 32.
INLINE struct twofold twofold_expm1(real x) {
    struct reduced_exponential parts = reduce_exponential(twofold_of(x));
    return renormalised(twofold_sum(exact_sum(parts.scale, -1), twofold_scaled(parts.excess, parts.scale)));
}

// Of a normal, positive number below 2^(BIAS - 1), reduced as in logarithm.h.
INLINE struct twofold twofold_log(struct twofold x, int has_low) {
    bits value = to_bits(x.high);
    int power = exponent_of(value) - BIAS, row = ((int)(value >> (FRACTION - 6) & 63) + 1) >> 1;
    const struct logarithm_row *entry = &LOG_ROWS[row], *two = &LOG_ROWS[COUNT(LOG_ROWS) - 1];
    real inverse = entry->inverse * real_power_of_two(-power);
    struct twofold near_one = has_low ? times_real(x, inverse) : exact_product(x.high, inverse);
    struct twofold z = ordered_sum(near_one.high - 1, near_one.low);
    // Two words can cancel against the table so far that the cube would underflow, and then count for nothing.
    if (has_low && !is_between(z.high, (4 - BIAS) / 3, 0)) z = twofold_of(0);
    struct twofold half_square = exact_product(z.high, z.high * 0.5f);
    struct twofold linear = ordered_sum(fused(power, two->high, entry->high), z.high);
    struct twofold result = ordered_sum(linear.high, -half_square.high);
    real tail = fused(z.high, fused(half_square.high, EVALUATE(LOG_CUBIC, z.high), -z.low), z.low - half_square.low);
    return renormalised(with_more_low(result, (linear.low + tail) + fused(power, two->low, entry->low)));
}

INLINE real rounded_log(struct twofold x) { return twofold_log(renormalised(x), 1).high; }

// Below 2 to these powers, exponentials are normal: in the bases 2 and e, and in the base 10.
enum { EXP_LIMIT = WIDTH == 32 ? 6 : 9, EXP10_LIMIT = EXP_LIMIT - 1 };

INLINE int exp_on_fpu(real *result, real x) {
    return is_between(x, TINY, EXP_LIMIT) && (*result = rounded_exp(twofold_of(x)), 1);
}

INLINE int exp2_on_fpu(real *result, real x) {
    return is_between(x, TINY, EXP_LIMIT) && (*result = rounded_exp(times_real(TWOFOLD_LN2, x)), 1);
}

INLINE int exp10_on_fpu(real *result, real x) {
    return is_between(x, TINY, EXP10_LIMIT) && (*result = rounded_exp(times_real(TWOFOLD_LN10, x)), 1);
}

INLINE int expm1_on_fpu(real *result, real x) { return is_between(x, TINY, 5) && (*result = twofold_expm1(x).high, 1); }

INLINE int is_log_ordinary(real x) { return is_between(x, 1 - BIAS, BIAS - 1) && x > 0; }

INLINE int log_on_fpu(real *result, real x) {
    return is_log_ordinary(x) && (*result = twofold_log(twofold_of(x), 0).high, 1);
}

INLINE int scaled_log_on_fpu(real *result, real x, struct twofold factor) {
    return is_log_ordinary(x) && (*result = collapsed(twofold_product(twofold_log(twofold_of(x), 0), factor)), 1);
}

INLINE int log2_on_fpu(real *result, real x) { return scaled_log_on_fpu(result, x, TWOFOLD_LOG2_E); }
INLINE int log10_on_fpu(real *result, real x) { return scaled_log_on_fpu(result, x, TWOFOLD_LOG10_E); }

INLINE int log1p_on_fpu(real *result, real x) {
    return is_between(x, TINY, -TINY) && x > -1 && (*result = twofold_log(exact_sum(1, x), 1).high, 1);
}

INLINE int pow_on_fpu(real *result, real x, real y) {
    if (!is_between(x, 1 - BIAS, BIAS - 1) || !is_between(y, TINY, -TINY)) return 0;
    real sign = 1;
    if (x < 0) {
        int whole = y;
        if (whole != y) return 0;
        if (whole & 1) sign = -1;
    }
    // The product multiplies the logarithm's error, which bounds it in both precisions.
    struct twofold t = times_real(twofold_log(twofold_of(magnitude_of(x)), 0), y);
    return is_between(t.high, TINY, 6) && (*result = sign * rounded_exp(t), 1);
}

INLINE int cbrt_on_fpu(real *result, real x) {
    if (!is_log_ordinary(magnitude_of(x))) return 0;
    struct twofold t = twofold_product(twofold_log(twofold_of(magnitude_of(x)), 0), TWOFOLD_THIRD);
    return *result = with_sign_of(x, rounded_exp(t)), 1;
}

INLINE int hypot_on_fpu(real *result, real x, real y) {
    if (!is_between(x, -BIAS / 5, BIAS / 5) || !is_between(y, -BIAS / 5, BIAS / 5)) return 0;
    return *result = collapsed(twofold_root(twofold_sum(exact_product(x, x), exact_product(y, y)))), 1;
}

INLINE int sinh_on_fpu(real *result, real x) {
    if (!is_between(x, TINY, 5)) return 0;
    struct twofold grown = twofold_expm1(magnitude_of(x));
    struct twofold twice = twofold_sum(grown, twofold_quotient(grown, plus_real(grown, 1)));
    return *result = with_sign_of(x, 0.5f * collapsed(twice)), 1;
}

INLINE int cosh_on_fpu(real *result, real x) {
    if (!is_between(x, TINY, 5)) return 0;
    struct reduced_exponential parts = reduce_exponential(twofold_of(x));
    struct twofold grown = twofold_scaled(renormalised(growth(parts)), parts.scale);
    return *result = 0.5f * collapsed(twofold_sum(grown, twofold_quotient(twofold_of(1), grown))), 1;
}

INLINE int tanh_on_fpu(real *result, real x) {
    if (!is_between(x, TINY, 4)) return 0;
    struct twofold grown = twofold_expm1(2 * magnitude_of(x));
    return *result = with_sign_of(x, collapsed(twofold_quotient(grown, plus_real(grown, 2)))), 1;
}

// ln(x + sqrt(x^2 + offset))
INLINE real log_with_root(real x, real offset) {
    return rounded_log(plus_real(twofold_root(renormalised(plus_real(exact_product(x, x), offset))), x));
}

INLINE int asinh_on_fpu(real *result, real x) {
    return is_between(x, SMALL, -TINY / 2) && (*result = with_sign_of(x, log_with_root(magnitude_of(x), 1)), 1);
}

INLINE int acosh_on_fpu(real *result, real x) {
    return is_between(x, 0, -TINY / 2) && x > 1 && (*result = log_with_root(x, -1), 1);
}

INLINE int atanh_on_fpu(real *result, real x) {
    if (!is_between(x, SMALL, 0)) return 0;
    return *result = 0.5f * rounded_log(twofold_quotient(ordered_sum(1, x), ordered_sum(1, -x))), 1;
}

#endif

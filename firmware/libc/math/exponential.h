// Exponentials: e^t is 2^n e^r, where r = t - n ln 2 is small.
#ifndef EXPONENTIAL_H
#define EXPONENTIAL_H

#include "extended.h"

// An argument with a larger exponent than this gives a result outside the range.
enum { LARGEST_POWER = 9 };

// A number that needs more than one word's precision.
struct split {
    struct extended high, low;
};

INLINE struct pair multiple_of_ln2(int count) {
    struct pair ln2 = LOG_TABLE[COUNT(LOG_TABLE) - 1];
    unsigned magnitude = count < 0 ? -count : count;
    struct pair result = full_product(ln2.low, magnitude);
    result.high += ln2.high * magnitude;
    return pair_with_sign(result, count < 0);
}

ARITHMETIC struct extended exp_of_fixed(struct pair t) {
    // The top of t has 20 bits after the point, and this 1 / ln 2 has 30.
    int power = ((int32_t)((int64_t)(int32_t)(t.high >> (WIDTH - 32)) * 0x5c551d95 >> 32) + (1 << 17)) >> 18;
    signed_bits rest = pair_shifted(pair_difference(t, multiple_of_ln2(power)), INTEGER_BITS).high;
    bits result = (SIGN >> 1) + signed_high_product(rest, horner(EXPM1_RATIO, COUNT(EXPM1_RATIO), rest));
    int is_short = result < SIGN >> 1;
    return (struct extended){result << (1 + is_short), power - is_short, 0};
}

INLINE struct extended beyond_range(int is_tiny) { return POWER_OF_TWO(is_tiny ? -HUGE_EXPONENT : HUGE_EXPONENT); }

ARITHMETIC struct extended exp_of(struct extended x) {
    return x.exponent > LARGEST_POWER ? beyond_range(x.is_negative) : exp_of_fixed(to_fixed(x));
}

static inline struct extended exp_of_product(struct extended x, const struct split *factor) {
    if (x.exponent + factor->high.exponent > LARGEST_POWER) {
        return beyond_range(x.is_negative ^ factor->high.is_negative);
    }
    return exp_of_fixed(pair_sum(fixed_product(x, factor->high), to_fixed(product(x, factor->low))));
}

static inline struct extended expm1_of(struct extended x) {
    const struct extended third = {SIGN / 3 * 4, -2, 0};
    return is_smaller(x, third) ? product(x, POLYNOMIAL(EXPM1_RATIO, x, 0)) : difference(exp_of(x), UNITY);
}

// What exp, exp2 and exp10 give for a zero, an infinity or a NaN.
INLINE bits exact_exponential(bits x) { return is_zero(x) ? ONE : x == (SIGN | INFINITE) ? 0 : quieted(x); }
INLINE int is_ordinary(bits x) { return is_finite(x) && !is_zero(x); }

INLINE bits exponential(bits x) { return is_ordinary(x) ? rounded(exp_of(extend(x))) : exact_exponential(x); }

static inline bits exponential_in_base(bits x, const struct extended *log_high, const struct extended *log_low) {
    if (!is_ordinary(x)) return exact_exponential(x);
    return rounded(exp_of_product(extend(x), &(struct split){*log_high, *log_low}));
}

INLINE bits exponential_minus_one(bits x) {
    return is_ordinary(x) ? rounded(expm1_of(extend(x))) : x == (SIGN | INFINITE) ? SIGN | ONE : quieted(x);
}

#endif

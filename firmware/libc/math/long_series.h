// What the transcendental functions on long double share: power series, exponentials and logarithms.
#ifndef LONG_SERIES_H
#define LONG_SERIES_H

#include "big.h"
#include "long_coefficients.h"

// A series ends at this many bits, of which a result still has KEPT_BITS.
enum { SERIES_BITS = 160, KEPT_BITS = 124, LEAST_NORMAL_EXPONENT = -16382, LARGEST_POWER = 14 };

ROUTINE long double rounded(struct big x) {
    if (!is_zero(x)) raise_flags(INEXACT);
    if (!is_zero(x) && x.exponent < LEAST_NORMAL_EXPONENT) raise_flags(UNDERFLOW);
    return packed(shortened(x, KEPT_BITS));
}

INLINE int still_counts(struct big term, struct big total) {
    return !is_zero(term) && term.exponent > total.exponent - SERIES_BITS;
}

// Each term is the one before times `factor`, over the next one or two integers after `k`.
ROUTINE struct big factorial_series(struct big term, struct big factor, unsigned k, int step) {
    struct big total = term;
    for (; still_counts(term, total); k += step) {
        term = over_word(product(factor, term), step == 1 ? k + 1 : (k + 1) * (k + 2));
        total = sum(total, term);
    }
    return total;
}

// x (1 + factor/3 + factor^2/5 + ...)
ROUTINE struct big odd_series(struct big x, struct big factor) {
    struct big total = x;
    for (unsigned k = 3; still_counts(x, total); k += 2) x = product(x, factor), total = sum(total, over_word(x, k));
    return total;
}

INLINE struct big beyond_range(int is_tiny) { return POWER_OF_TWO(is_tiny ? -HUGE_EXPONENT : HUGE_EXPONENT); }

ROUTINE struct big exp_of(struct big x) {
    if (x.exponent > LARGEST_POWER) return beyond_range(x.is_negative);
    const struct big rough_log2_e = {{0xb8aa3b29}, 0, 0};
    int power;
    split_nearest(product(rough_log2_e, x), &power);
    return doubled(factorial_series(UNITY, difference(x, product(of_integer(power), LN2)), 0, 1), power);
}

ROUTINE struct big expm1_of(struct big x) {
    return x.exponent < -1 ? factorial_series(x, x, 1, 1) : difference(exp_of(x), UNITY);
}

// ln(1 + x) is 2 atanh(x / (2 + x)).
ROUTINE struct big log_near_one(struct big excess) {
    struct big z = quotient(excess, sum(excess, POWER_OF_TWO(1)));
    return doubled(odd_series(z, product(z, z)), 1);
}

// Of the magnitude, which is not zero.
ROUTINE struct big log_of(struct big x) {
    const uint32_t root_of_two = 0xb504f333;
    int power = x.exponent + (x.words[0] > root_of_two);
    return sum(log_near_one(difference(with_sign(doubled(x, -power), 0), UNITY)), product(of_integer(power), LN2));
}

ROUTINE struct big log1p_of(struct big x) { return x.exponent < -2 ? log_near_one(x) : log_of(sum(x, UNITY)); }

#endif

// The error and gamma functions.
#include "logarithm.h"

// For a magnitude below 1.
static inline struct extended erf_of(struct extended x) {
    struct extended square = product(x, x);
    return product(x, POLYNOMIAL(ERF_RATIO, square, -1));
}

// Of the magnitude, which is at least 1/2.
static inline struct extended erfc_of(struct extended x) {
    int row = x.exponent + 1;
    if (row >= COUNT(SCALED_ERFC)) return beyond_range(1);
    signed_bits scaled = horner(SCALED_ERFC[row], COUNT(SCALED_ERFC[0]), (x.significand << 1) ^ SIGN);
    return product(of_scaled(scaled, WIDTH - 2 + row), exp_of_fixed(fixed_product(x, negated(x))));
}

INLINE bits error_function(bits value) {
    if (!is_ordinary(value)) return (value & ~SIGN) == INFINITE ? (value & SIGN) | ONE : quieted(value);
    struct extended x = extend(value);
    return rounded(x.exponent < 0 ? erf_of(x) : with_sign(difference(UNITY, erfc_of(x)), x.is_negative));
}

INLINE bits complementary_error_function(bits value) {
    if (!is_ordinary(value)) {
        return is_zero(value) ? ONE : is_nan(value) ? quieted(value) : value & SIGN ? ONE + HIDDEN : 0;
    }
    struct extended x = extend(value);
    if (x.exponent < -1) return rounded(difference(UNITY, erf_of(x)));
    return rounded(x.is_negative ? difference(POWER_OF_TWO(1), erfc_of(x)) : erfc_of(x));
}

// A positive number with a significand of two words. Its top bit has the weight 2^exponent, and is set.
struct precise {
    struct pair significand;
    int exponent;
};

// a * b / 2^WIDTH
INLINE struct pair pair_product(struct pair a, bits b) {
    return pair_sum(full_product(a.high, b), (struct pair){0, high_product(a.low, b)});
}

static inline struct precise normalised_precise(struct pair significand, int exponent) {
    for (; significand.high < SIGN; exponent--) significand = pair_shifted(significand, 1);
    return (struct precise){significand, exponent};
}

INLINE struct extended shortened(struct precise x) { return (struct extended){x.significand.high, x.exponent, 0}; }

// 1 / gamma(1 + t), for t from -1/2 to 1/2.
static inline struct precise reciprocal_gamma(struct extended t) {
    bits magnitude = to_scaled(with_sign(t, 0), WIDTH);
    struct pair result = {0, 0};
    for (int i = 0; i < COUNT(RECIPROCAL_GAMMA); i++) {
        struct pair term = pair_product(result, magnitude);
        if (result.high & SIGN) term.high -= magnitude;
        result = pair_sum(RECIPROCAL_GAMMA[i], pair_with_sign(term, t.is_negative));
    }
    return normalised_precise(result, 1);
}

// A number as the nearest integer, of which only the low bits are kept, and the rest.
static inline struct extended split_nearest(struct extended x, int *whole) {
    if (x.exponent < -1) return *whole = 0, x;
    struct pair parts = pair_shifted((struct pair){0, x.significand}, x.exponent + 1);
    *whole = (parts.high + (parts.low >> (WIDTH - 1))) & 0xffff;
    struct extended rest = of_scaled(parts.low, WIDTH);
    return x.is_negative ? *whole = -*whole, negated(rest) : rest;
}

struct gamma_ratio {
    struct precise above, below;
    int is_negative;
};

// The recurrence gamma(x + 1) = x gamma(x), from within 1/2 of 1. Its factors are exact, and two words keep a full word
// of the logarithm even beside its zeros: at 1, at 2, and twice between each two negative integers.
static inline struct gamma_ratio gamma_ratio(int whole, struct extended rest) {
    struct gamma_ratio ratio = {{{SIGN, 0}, 0}, reciprocal_gamma(rest), 0};
    struct precise *side = whole > 0 ? &ratio.above : &ratio.below;
    for (int i = whole > 0 ? 1 : whole; i < (whole > 0 ? whole : 1); i++) {
        struct extended factor = sum(rest, of_integer(i));
        struct pair significand = pair_product(side->significand, factor.significand);
        *side = normalised_precise(significand, side->exponent + factor.exponent + 1);
        ratio.is_negative ^= factor.is_negative;
    }
    return ratio;
}

// The sign of the function between its poles.
INLINE int is_gamma_negative(int whole, struct extended rest) { return whole <= 0 && (whole & 1) != rest.is_negative; }

INLINE bits gamma_function(bits value) {
    if (is_nan(value) || value == INFINITE) return quieted(value);
    if (is_zero(value)) return pole_error(value);
    int whole;
    struct extended x = extend(value), rest = split_nearest(x, &whole);
    if (x.is_negative && rest.significand == 0) return domain_error();
    if (x.exponent >= (WIDTH == 32 ? 6 : 8)) {
        return rounded(with_sign(beyond_range(x.is_negative), x.is_negative && is_gamma_negative(whole, rest)));
    }
    struct gamma_ratio ratio = gamma_ratio(whole, rest);
    return rounded(with_sign(quotient(shortened(ratio.above), shortened(ratio.below)), ratio.is_negative));
}

static inline struct extended log_of_ratio(struct precise above, struct precise below) {
    int gap = above.exponent - below.exponent;
    if (gap < -1 || gap > 1) return log_of(quotient(shortened(above), shortened(below)));
    struct pair excess = pair_difference(pair_shifted(above.significand, gap - 2), pair_shifted(below.significand, -2));
    return log1p_of(quotient(of_pair(excess, below.exponent + 3), shortened(below)));
}

// For an x of 32 or more.
static inline struct extended stirling(struct extended x) {
    struct extended inverse = quotient(UNITY, x), square = product(inverse, inverse);
    struct extended small = sum(LN_ROOT_TWO_PI, product(inverse, POLYNOMIAL(STIRLING_TAIL, square, 8)));
    return sum(product(difference(x, POWER_OF_TWO(-1)), difference(log_of(x), UNITY)),
               difference(small, POWER_OF_TWO(-1)));
}

static inline bits log_gamma(bits value, int *sign) {
    *sign = value == SIGN ? -1 : 1;
    if (!is_finite(value)) return quieted(value & ~SIGN);
    int whole;
    struct extended x = extend(value), rest = split_nearest(x, &whole);
    if (is_zero(value) || (x.is_negative && rest.significand == 0)) return pole_error(0);
    if (x.is_negative && is_gamma_negative(whole, rest)) *sign = -1;
    if (x.exponent < 5) {
        struct gamma_ratio ratio = gamma_ratio(whole, rest);
        return rounded(log_of_ratio(ratio.above, ratio.below));
    }
    if (!x.is_negative) return rounded(stirling(x));
    // The reflection formula, in which sin(pi t) / pi is t / (gamma(1 + t) gamma(1 - t)).
    struct extended sine = product(shortened(reciprocal_gamma(rest)), shortened(reciprocal_gamma(negated(rest))));
    return rounded(negated(sum(stirling(negated(x)), log_of(product(product(x, rest), sine)))));
}

// The error and gamma functions, on long double.
#define _DEFAULT_SOURCE
#include <math.h>

#include "../../start/export.h"
#include "long_series.h"

// From 4 on, the error function is too near 1 for its series to give the complement. From 128, that is out of range.
enum { SERIES_LIMIT = 2, COMPLEMENT_LIMIT = 7, FRACTION_DEPTH = 120 };

// exp(-x^2) / sqrt(pi)
static struct big gaussian(struct big x) { return quotient(exp_of(negated(product(x, x))), root(PI)); }

static struct big erf_by_series(struct big x) {
    struct big factor = doubled(product(x, x), 1), term = x, total = x;
    for (unsigned k = 3; still_counts(term, total); k += 2) {
        term = over_word(product(factor, term), k), total = sum(total, term);
    }
    return doubled(product(total, gaussian(x)), 1);
}

// Of the magnitude, by Laplace's continued fraction: 1 / (x + (1/2) / (x + (2/2) / (x + ...))).
static struct big erfc_by_fraction(struct big x) {
    if (x.exponent >= COMPLEMENT_LIMIT) return beyond_range(1);
    x.is_negative = 0;
    struct big above = x, below = UNITY;
    for (unsigned k = FRACTION_DEPTH; k > 0; k--) {
        struct big next = sum(product(x, above), product(doubled(of_word(k), -1), below));
        below = above, above = next;
    }
    return product(quotient(below, above), gaussian(x));
}

EXPORT long double erfl(long double value) {
    if (is_nan(value) || value == 0) return quieted(value);
    struct big x = extend(value);
    if (x.exponent < SERIES_LIMIT) return rounded(erf_by_series(x));
    return rounded(with_sign(difference(UNITY, erfc_by_fraction(x)), x.is_negative));
}

EXPORT long double erfcl(long double value) {
    if (!is_ordinary(value)) return is_nan(value) ? quieted(value) : value == 0 ? 1 : value < 0 ? 2 : 0;
    struct big x = extend(value);
    if (x.exponent < SERIES_LIMIT) return rounded(difference(UNITY, erf_by_series(x)));
    return rounded(x.is_negative ? difference(POWER_OF_TWO(1), erfc_by_fraction(x)) : erfc_by_fraction(x));
}

// 1 / gamma(1 + t), for t from -1/2 to 1/2.
static struct big reciprocal_gamma(struct big t) {
    struct big result = of_word(0);
    for (unsigned i = 0; i < sizeof RECIPROCAL_GAMMA / sizeof *RECIPROCAL_GAMMA; i++) {
        result = sum(product(t, result), RECIPROCAL_GAMMA[i]);
    }
    return result;
}

// Below 2 to this power, the recurrence gamma(x + 1) = x gamma(x) leads from within 1/2 of 1.
enum { RECURRENCE_LIMIT = 7 };

static struct big gamma_by_recurrence(int whole, struct big rest) {
    struct big above = UNITY, below = reciprocal_gamma(rest);
    for (int i = 1; i < whole; i++) above = product(sum(rest, of_integer(i)), above);
    for (int i = whole; i < 1; i++) below = product(sum(rest, of_integer(i)), below);
    return quotient(above, below);
}

// The logarithm of the function's magnitude, by Stirling's series and the reflection formula.
static struct big log_gamma_of_large(struct big x, struct big rest) {
    // Bernoulli's numbers B(2k) over 2k (2k - 1), without their alternating signs.
    static const uint32_t terms[][2] = {{43867, 244188}, {3617, 122400}, {1, 156}, {691, 360360}, {1, 1188},
                                        {1, 1680}, {1, 1260}, {1, 360}, {1, 12}};
    struct big size = with_sign(x, 0), inverse = quotient(UNITY, size), tail = of_word(0);
    for (unsigned i = 0; i < sizeof terms / sizeof *terms; i++) {
        tail = difference(over_word(of_word(terms[i][0]), terms[i][1]), product(product(inverse, inverse), tail));
    }
    struct big leading = difference(product(difference(size, POWER_OF_TWO(-1)), log_of(size)), size);
    struct big result = sum(leading, sum(doubled(log_of(doubled(PI, 1)), -1), product(inverse, tail)));
    if (!x.is_negative) return result;
    // sin(pi t) / pi is t / (gamma(1 + t) gamma(1 - t)).
    struct big sine = product(rest, product(reciprocal_gamma(rest), reciprocal_gamma(negated(rest))));
    return negated(sum(result, log_of(product(x, sine))));
}

// The sign of the function between its poles.
static int is_gamma_negative(struct big x, int whole, struct big rest) {
    return x.is_negative && (whole & 1) != rest.is_negative;
}

EXPORT long double tgammal(long double value) {
    if (is_nan(value) || value == INFINITY) return quieted(value);
    if (value == 0) return pole_error(is_negative(value));
    int whole;
    struct big x = extend(value), rest = split_nearest(x, &whole);
    if (x.is_negative && is_zero(rest)) return domain_error();
    if (x.exponent < RECURRENCE_LIMIT) return rounded(gamma_by_recurrence(whole, rest));
    return rounded(with_sign(exp_of(log_gamma_of_large(x, rest)), is_gamma_negative(x, whole, rest)));
}

EXPORT long double lgammal(long double value) {
    signgam = value == 0 && is_negative(value) ? -1 : 1;
    if (!is_finite(value)) return quieted(__builtin_fabsl(value));
    if (value == 1 || value == 2) return 0;
    int whole;
    struct big x = extend(value), rest = split_nearest(x, &whole);
    if (value <= 0 && is_zero(rest)) return pole_error(0);
    if (is_gamma_negative(x, whole, rest)) signgam = -1;
    if (x.exponent < RECURRENCE_LIMIT) return rounded(log_of(gamma_by_recurrence(whole, rest)));
    return rounded(log_gamma_of_large(x, rest));
}

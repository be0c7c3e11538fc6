// Exponentials, logarithms, powers and the hyperbolic functions, on long double.
#include <math.h>

#include "../../start/export.h"
#include "long_series.h"

// For a zero, an infinity or a NaN.
static long double exact_exponential(long double x) { return x == 0 ? 1 : x == -INFINITY ? 0 : quieted(x); }

EXPORT long double expl(long double x) { return is_ordinary(x) ? rounded(exp_of(extend(x))) : exact_exponential(x); }

EXPORT long double exp2l(long double x) {
    return is_ordinary(x) ? rounded(exp_of(product(extend(x), LN2))) : exact_exponential(x);
}

EXPORT long double expm1l(long double x) {
    return is_ordinary(x) ? rounded(expm1_of(extend(x))) : x == -INFINITY ? -1 : quieted(x);
}

static long double scaled_logarithm(long double x, struct big factor) {
    if (is_nan(x) || x == INFINITY) return quieted(x);
    if (x <= 0) return x == 0 ? pole_error(1) : domain_error();
    return x == 1 ? 0 : rounded(product(log_of(extend(x)), factor));
}

EXPORT long double logl(long double x) { return scaled_logarithm(x, UNITY); }
EXPORT long double log2l(long double x) { return scaled_logarithm(x, quotient(UNITY, LN2)); }
EXPORT long double log10l(long double x) { return scaled_logarithm(x, LOG10_E); }

EXPORT long double log1pl(long double x) {
    if (is_nan(x) || x == 0 || x == INFINITY) return quieted(x);
    if (x <= -1) return x == -1 ? pole_error(1) : domain_error();
    return rounded(log1p_of(extend(x)));
}

EXPORT long double powl(long double x, long double y) {
    if (y == 0 || x == 1) return 1;
    if (is_nan(x) || is_nan(y)) return x + y;
    int is_minus = 0;
    if (is_negative(x)) {
        int whole, is_whole = is_zero(split_nearest(extend(y), &whole));
        if (!is_whole && is_ordinary(x)) return domain_error();
        is_minus = is_whole && whole & 1;
        if (x == -1) return is_minus ? -1 : 1;
    }
    if (!is_ordinary(x) || !is_finite(y)) {
        if ((__builtin_fabsl(x) > 1) == is_negative(y)) return is_minus ? -0.0L : 0;
        return x == 0 && is_finite(y) ? pole_error(is_minus) : is_minus ? -INFINITY : INFINITY;
    }
    return rounded(with_sign(exp_of(product(extend(y), log_of(extend(x)))), is_minus));
}

EXPORT long double cbrtl(long double x) {
    return is_ordinary(x) ? rounded(with_sign(exp_of(over_word(log_of(extend(x)), 3)), is_negative(x))) : quieted(x);
}

EXPORT long double hypotl(long double x, long double y) {
    if (__builtin_fabsl(x) == INFINITY || __builtin_fabsl(y) == INFINITY) return INFINITY;
    if (!is_ordinary(x) || !is_ordinary(y)) return __builtin_fabsl(x) + __builtin_fabsl(y);
    struct big a = extend(x), b = extend(y);
    return rounded(root(sum(product(a, a), product(b, b))));
}

EXPORT long double sinhl(long double x) {
    if (!is_ordinary(x)) return quieted(x);
    struct big grown = expm1_of(with_sign(extend(x), 0));
    return rounded(with_sign(doubled(sum(grown, quotient(grown, sum(grown, UNITY))), -1), is_negative(x)));
}

EXPORT long double coshl(long double x) {
    if (!is_ordinary(x)) return exact_exponential(__builtin_fabsl(x));
    struct big grown = exp_of(extend(x));
    return rounded(doubled(sum(grown, quotient(UNITY, grown)), -1));
}

EXPORT long double tanhl(long double x) {
    if (is_nan(x) || x == 0) return quieted(x);
    struct big grown = expm1_of(doubled(with_sign(extend(x), 0), 1));
    return rounded(with_sign(quotient(grown, sum(grown, POWER_OF_TWO(1))), is_negative(x)));
}

EXPORT long double asinhl(long double value) {
    if (!is_ordinary(value)) return quieted(value);
    struct big x = with_sign(extend(value), 0), square = product(x, x);
    struct big excess = sum(x, quotient(square, sum(UNITY, root(sum(UNITY, square)))));
    return rounded(with_sign(log1p_of(excess), is_negative(value)));
}

EXPORT long double acoshl(long double value) {
    if (is_nan(value) || value == INFINITY) return quieted(value);
    if (value <= 1) return value == 1 ? 0 : domain_error();
    struct big x = extend(value);
    return rounded(log_of(sum(x, root(difference(product(x, x), UNITY)))));
}

EXPORT long double atanhl(long double value) {
    if (is_nan(value) || value == 0) return quieted(value);
    if (__builtin_fabsl(value) >= 1) return __builtin_fabsl(value) == 1 ? pole_error(value < 0) : domain_error();
    struct big x = extend(value);
    return rounded(doubled(log1p_of(quotient(doubled(x, 1), difference(UNITY, x))), -1));
}

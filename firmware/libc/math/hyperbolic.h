// The hyperbolic functions and their inverses, in forms that do not cancel near zero.
#include "logarithm.h"

INLINE bits hyperbolic_sine(bits x) {
    if (!is_ordinary(x)) return quieted(x);
    struct extended grown = expm1_of(extend(x & ~SIGN));
    return rounded(with_sign(doubled(sum(grown, quotient(grown, sum(grown, UNITY))), -1), x >> (WIDTH - 1)));
}

INLINE bits hyperbolic_cosine(bits x) {
    if (!is_ordinary(x)) return exact_exponential(x & ~SIGN);
    struct extended grown = exp_of(extend(x & ~SIGN));
    return rounded(doubled(sum(grown, quotient(UNITY, grown)), -1));
}

INLINE bits hyperbolic_tangent(bits x) {
    if (!is_ordinary(x)) return (x & ~SIGN) == INFINITE ? (x & SIGN) | ONE : quieted(x);
    struct extended grown = expm1_of(doubled(extend(x & ~SIGN), 1));
    return rounded(with_sign(quotient(grown, sum(grown, POWER_OF_TWO(1))), x >> (WIDTH - 1)));
}

INLINE bits area_sine(bits value) {
    if (!is_ordinary(value)) return quieted(value);
    struct extended x = extend(value & ~SIGN), square = product(x, x);
    struct extended excess = sum(x, quotient(square, sum(UNITY, root(sum(UNITY, square)))));
    return rounded(with_sign(log1p_of(excess), value >> (WIDTH - 1)));
}

INLINE bits area_cosine(bits value) {
    if (is_nan(value) || value == INFINITE) return quieted(value);
    if ((signed_bits)value <= (signed_bits)ONE) return value == ONE ? 0 : domain_error();
    struct extended excess = difference(extend(value), UNITY);
    return rounded(log1p_of(sum(excess, root(product(excess, sum(excess, POWER_OF_TWO(1)))))));
}

INLINE bits area_tangent(bits value) {
    if (is_nan(value) || is_zero(value)) return quieted(value);
    if ((value & ~SIGN) >= ONE) return (value & ~SIGN) == ONE ? pole_error(value & SIGN) : domain_error();
    struct extended x = extend(value & ~SIGN), excess = quotient(doubled(x, 1), difference(UNITY, x));
    return rounded(with_sign(doubled(log1p_of(excess), -1), value >> (WIDTH - 1)));
}

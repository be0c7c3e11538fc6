// Powers, cube roots and hypotenuses.
#include "logarithm.h"

enum parity { FRACTIONAL, EVEN, ODD };

// For a value that is not zero. An infinity is even.
static inline enum parity parity_of(bits value) {
    int power = exponent_of(value) - BIAS;
    if (power < 0 || power > FRACTION) return power < 0 ? FRACTIONAL : EVEN;
    bits from_units = (value << (SPARE + 1) | SIGN) << power;
    return from_units & ~SIGN ? FRACTIONAL : from_units ? ODD : EVEN;
}

INLINE bits power(bits x, bits y) {
    if ((is_zero(y) || x == ONE) && !is_signalling(x) && !is_signalling(y)) return ONE;
    if (is_nan(x) || is_nan(y)) return nan_result(x, y);
    bits magnitude = x & ~SIGN, sign = 0;
    if (x & SIGN) {
        enum parity parity = parity_of(y);
        if (parity == FRACTIONAL && is_ordinary(x)) return domain_error();
        if (parity == ODD) sign = SIGN;
        if (magnitude == ONE) return sign | ONE;
    }
    if (!is_ordinary(x) || !is_finite(y)) {
        if ((magnitude > ONE) == y >> (WIDTH - 1)) return sign;
        return magnitude == 0 && is_finite(y) ? pole_error(sign) : sign | INFINITE;
    }
    struct split logarithm = precise_log_of(extend(x));
    return rounded(with_sign(exp_of_product(extend(y), &logarithm), sign != 0));
}

INLINE bits cube_root(bits value) {
    if (!is_ordinary(value)) return quieted(value);
    // With the exponent taken out, the logarithm is small, and so is its error.
    struct extended x = extend(value);
    const struct extended third = {SIGN / 3 * 4 + 3, -2, 0};
    int power = x.exponent / 3;
    return rounded(with_sign(doubled(exp_of(product(log_of(doubled(x, -3 * power)), third)), power), x.is_negative));
}

INLINE bits hypotenuse(bits x, bits y) {
    x &= ~SIGN, y &= ~SIGN;
    if ((x == INFINITE || y == INFINITE) && !is_signalling(x) && !is_signalling(y)) return INFINITE;
    if (is_nan(x) || is_nan(y)) return nan_result(x, y);
    if (x == 0 || y == 0) return x | y;
    struct extended a = extend(x), b = extend(y);
    return rounded(root(sum(product(a, a), product(b, b))));
}

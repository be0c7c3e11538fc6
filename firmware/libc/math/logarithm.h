// Logarithms: x is 2^k (1 + z) / r, where r comes from a table and has so few bits that z is exact.
#ifndef LOGARITHM_H
#define LOGARITHM_H

#include "exponential.h"

enum { Z_SCALE = WIDTH + 4 };

struct reduced_logarithm {
    // k ln 2 - ln r, in fixed point. It is exactly zero near 1.
    struct pair base;
    signed_bits z;
    // ln(1 + z) is z + z^2 * tail.
    signed_bits tail;
};

ARITHMETIC struct reduced_logarithm reduce_logarithm(struct extended x) {
    int row = ((int)(x.significand >> (WIDTH - 7)) - 63) >> 1;
    unsigned inverse = LOG_RECIPROCALS[row];
    // The product's leading 1 falls off the top.
    signed_bits z = (x.significand >> 3) * inverse + (((unsigned)x.significand & 7) * inverse >> 3);
    struct pair base = pair_sum(multiple_of_ln2(x.exponent), LOG_TABLE[row]);
    return (struct reduced_logarithm){base, z, horner(LOG_TAIL, COUNT(LOG_TAIL), z)};
}

INLINE struct pair plus_scaled(struct pair base, signed_bits z) {
    return pair_sum(base, (struct pair){z >> (4 + INTEGER_BITS), (bits)z << (WIDTH - 4 - INTEGER_BITS)});
}

// Of the magnitude, which is not zero.
static inline struct extended log_of(struct extended x) {
    struct reduced_logarithm parts = reduce_logarithm(x);
    signed_bits z = parts.z;
    if (parts.base.high == 0) {
        signed_bits ratio = (SIGN >> 1) + (signed_high_product(z, parts.tail) >> 4);
        return product(of_scaled(z, Z_SCALE), of_scaled(ratio, WIDTH - 2));
    }
    z += signed_high_product(signed_high_product(z, z), parts.tail) >> 2;
    return of_pair(plus_scaled(parts.base, z), INTEGER_BITS);
}

// With the further bits that a power needs, for an x that came straight from a float or a double.
static inline struct split precise_log_of(struct extended x) {
    struct reduced_logarithm parts = reduce_logarithm(x);
    struct pair leading = plus_scaled(parts.base, parts.z);
    struct extended high = of_pair(leading, INTEGER_BITS), z = of_scaled(parts.z, Z_SCALE);
    struct extended rest = of_pair(pair_difference(leading, to_fixed(high)), INTEGER_BITS);
    return (struct split){high, sum(rest, product(product(z, z), of_scaled(parts.tail, WIDTH - 2)))};
}

static inline struct extended log1p_of(struct extended x) {
    return x.exponent < -2 ? product(x, POLYNOMIAL(LOG1P_RATIO, x, 0)) : log_of(sum(x, UNITY));
}

// The natural logarithm, times a factor if there is one.
static inline bits logarithm(bits x, const struct extended *factor) {
    if (x - 1 >= INFINITE - 1) {
        return is_zero(x) ? pole_error(SIGN) : is_nan(x) || x == INFINITE ? quieted(x) : domain_error();
    }
    struct extended result = log_of(extend(x));
    return rounded(factor ? product(result, *factor) : result);
}

INLINE bits logarithm_of_one_plus(bits x) {
    if (is_nan(x) || is_zero(x) || x == INFINITE) return quieted(x);
    if (x >= (SIGN | ONE)) return x == (SIGN | ONE) ? pole_error(SIGN) : domain_error();
    return rounded(log1p_of(extend(x)));
}

#endif

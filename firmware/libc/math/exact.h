// The functions of math.h whose results are exact or correctly rounded, written once for both precisions.
#include <limits.h>
#include <math.h>

#include "errors.h"

// For values that are not NaN, the unsigned order of these keys is that of the values, with -0 before +0.
INLINE bits order_key(bits value) { return value & SIGN ? ~value : value | SIGN; }

INLINE bits to_whole(bits value, enum rounding direction) {
    int power = exponent_of(value) - BIAS;
    if (power >= FRACTION) return quieted(value);
    int is_away = direction == (value & SIGN ? DOWN : UP);
    if (power < 0) {
        bits magnitude = value & ~SIGN, half = ONE - HIDDEN;
        if (direction == NEAREST_AWAY) is_away = magnitude >= half;
        if (direction == NEAREST_EVEN) is_away = magnitude > half;
        return (value & SIGN) | (is_away && magnitude != 0 ? ONE : 0);
    }
    // A carry out of the fraction steps the exponent, as it should. The bias is odd, so the unit's bit shows parity.
    bits fraction = (HIDDEN - 1) >> power;
    if (is_away) value += fraction;
    if (direction == NEAREST_AWAY) value += (fraction >> 1) + 1;
    if (direction == NEAREST_EVEN) value += (fraction >> 1) + ((value & (fraction + 1)) != 0);
    return value & ~fraction;
}

// `rint`, which differs from `nearbyint` only in this flag.
INLINE bits to_whole_inexactly(bits value) {
    bits whole = to_whole(value, rounding_mode());
    if (whole != value && !is_nan(value)) raise_flags(INEXACT);
    return whole;
}

#ifdef __riscv_mul

// Moves an estimate of a root to the floor of it. Only the low 64 bits of the radicand matter. Returns the remainder.
INLINE uint64_t settle_root(uint64_t *root, uint64_t radicand) {
    int64_t rest = radicand - *root * *root;
    while (rest < 0) rest += 2 * --*root + 1;
    while ((uint64_t)rest > 2 * *root) rest -= 2 * (*root)++ + 1;
    return rest;
}

// The root of a significand from 1 to 4, as a working one.
INLINE bits root_sticky(bits significand) {
    uint64_t radicand = (uint64_t)significand << (52 - FRACTION);
    uint32_t x = radicand >> 22, inverse = inverse_root(x);
    uint64_t root = (uint64_t)x * inverse >> 35, rest = settle_root(&root, radicand);
    if (WIDTH == 32) return root << 4 | (rest != 0);
    root = (root << 27) + ((uint64_t)(uint32_t)rest * inverse >> 31);
    rest = settle_root(&root, radicand << 54);
    return root << 9 | (rest != 0);
}

#else

// Without a multiplier, one bit at a time is quicker.
INLINE bits root_sticky(bits significand) {
    bits rest = significand << 1, twice_root = 0;
    for (bits bit = HIDDEN << 1; bit != 0; bit >>= 1, rest <<= 1) {
        bits trial = twice_root | bit;
        if (trial <= rest) rest -= trial, twice_root |= bit << 1;
    }
    return twice_root << (SPARE - 2) | (rest != 0);
}

#endif

INLINE bits square_root(bits value) {
    if (is_nan(value) || is_zero(value) || value == INFINITE) return quieted(value);
    if (value & SIGN) return domain_error();
    int exponent;
    bits significand = unpack(value, &exponent);
    exponent += BIAS;
    return round_and_pack(0, exponent >> 1, root_sticky(exponent & 1 ? significand << 1 : significand));
}

static bits scale(bits value, long power) {
    if (!is_finite(value) || is_zero(value)) return quieted(value);
    int exponent;
    bits significand = unpack(value, &exponent);
    exponent += power > 4 * BIAS ? 4 * BIAS : power < -4 * BIAS ? -4 * BIAS : power;
    bits result = round_and_pack(value & SIGN, exponent, significand << SPARE);
    if (!is_finite(result) || is_zero(result)) errno = ERANGE;
    return result;
}

static bits split_exponent(bits value, int *power) {
    *power = 0;
    if (!is_finite(value) || is_zero(value)) return quieted(value);
    bits significand = unpack(value, power);
    *power -= BIAS - 1;
    return (value & SIGN) | (ONE - 2 * HIDDEN + significand);
}

static int power_of(bits value) {
    int power;
    if (is_finite(value) && !is_zero(value)) return split_exponent(value, &power), power - 1;
    domain_error();
    return is_zero(value) ? FP_ILOGB0 : INT_MAX;
}

static real power_as_real(bits value) {
    if (!is_finite(value)) return to_real(quieted(value & ~SIGN));
    return is_zero(value) ? to_real(pole_error(SIGN)) : (real)power_of(value);
}

static bits split_whole(bits value, real *whole_part) {
    bits whole = to_whole(value, TOWARD_ZERO);
    *whole_part = to_real(whole);
    if (is_nan(value) || is_zero(whole)) return quieted(value);
    return whole == value ? value & SIGN : normalise_and_pack(value & SIGN, exponent_of(value),
        (value - whole) << SPARE);
}

// The remainder of a quotient that is truncated, or rounded to nearest even. `low_bits` gets the quotient's.
INLINE bits remainder_of(bits a, bits b, int is_nearest, int *low_bits) {
    unsigned quotient = *low_bits = 0;
    if (is_nan(a) || is_nan(b)) return nan_result(a, b);
    if (!is_finite(a) || is_zero(b)) return domain_error();
    if (!is_finite(b) || is_zero(a)) return a;
    int a_exponent, exponent, is_odd = 0;
    bits rest = unpack(a, &a_exponent), divisor = unpack(b, &exponent), sign = a & SIGN;
    if (a_exponent < exponent - is_nearest) return a;
    // One bit of the quotient a step. The remainder ends up doubled, to be compared with half the divisor.
    for (; a_exponent >= exponent; a_exponent--, rest <<= 1) {
        if ((is_odd = rest >= divisor) != 0) rest -= divisor;
        quotient = quotient << 1 | is_odd;
    }
    if (is_nearest && rest + is_odd > divisor) rest = 2 * divisor - rest, sign ^= SIGN, quotient++;
    *low_bits = (a ^ b) & SIGN ? -(quotient & INT_MAX) : quotient & INT_MAX;
    return rest == 0 ? sign : normalise_and_pack(sign, exponent, rest << (SPARE - 1));
}

INLINE bits extreme(bits a, bits b, int wants_larger) {
    if (is_nan(a) || is_nan(b)) return quieted(is_nan(a) ? b : a);
    return (order_key(a) > order_key(b)) == wants_larger ? a : b;
}

static real positive_difference(real a, real b) {
    real difference = islessequal(a, b) ? 0 : a - b;
    if (to_bits(difference) == INFINITE && is_finite(to_bits(a)) && is_finite(to_bits(b))) errno = ERANGE;
    return difference;
}

static bits step_toward(bits from, bits to) {
    if (is_nan(from) || is_nan(to)) return nan_result(from, to);
    if (from == to || is_zero(from | to)) return to;
    int grows = (order_key(from) < order_key(to)) == !(from & SIGN);
    bits result = is_zero(from) ? (to & SIGN) | 1 : grows ? from + 1 : from - 1;
    if (!is_normal(exponent_of(result))) {
        errno = ERANGE;
        if (is_finite(result)) raise_flags(UNDERFLOW | INEXACT);
        else raise_flags(OVERFLOW | INEXACT);
    }
    return result;
}

// The arithmetic in which the transcendental functions work, written once for both precisions.
//
// A number's significand fills a whole word of WIDTH bits: 8 bits more than a float has, or 11 more than a double.
// Operations truncate, and a few dozen of them lose only a small part of an ulp, so plain formulas will do, with one
// true rounding at the end. All is integer arithmetic. That is several times quicker than software doubles, and
// leaves the flags and the rounding mode to the last step.
#ifndef EXTENDED_H
#define EXTENDED_H

#include "errors.h"

#if WIDTH == 32
typedef int32_t signed_bits;
#define ARITHMETIC INLINE
#else
typedef int64_t signed_bits;
#define ARITHMETIC static inline
#endif

// The magnitude is significand * 2^(exponent - WIDTH + 1). The significand has its top bit set, or is zero.
struct extended {
    bits significand;
    int exponent, is_negative;
};

// An integer of two words. In fixed point it has a sign, and INTEGER_BITS before the point.
struct pair {
    bits high, low;
};

// Infinities and zeros are numbers far outside the range.
enum { INTEGER_BITS = 12, HUGE_EXPONENT = 1 << 16, ZERO_EXPONENT = -(1 << 20) };

#include "coefficients.h"

#define POWER_OF_TWO(power) ((struct extended){SIGN, power, 0})
#define UNITY POWER_OF_TWO(0)
#define COUNT(array) (int)(sizeof array / sizeof *array)

ARITHMETIC struct pair full_product(bits a, bits b) {
#if WIDTH == 32
    uint64_t product = (uint64_t)a * b;
    return (struct pair){product >> 32, product};
#else
    uint32_t a_high = a >> 32, a_low = a, b_high = b >> 32, b_low = b;
    uint64_t low = (uint64_t)a_low * b_low, middle = (uint64_t)a_high * b_low + (low >> 32);
    uint64_t other_middle = (uint64_t)a_low * b_high + (uint32_t)middle;
    return (struct pair){(uint64_t)a_high * b_high + (middle >> 32) + (other_middle >> 32),
                         other_middle << 32 | (uint32_t)low};
#endif
}

// These two may fall short by 2 in the wider precision.
INLINE bits high_product(bits a, bits b) {
#if WIDTH == 32
    return (uint64_t)a * b >> 32;
#else
    uint32_t a_high = a >> 32, b_high = b >> 32;
    return (uint64_t)a_high * b_high + ((uint64_t)a_high * (uint32_t)b >> 32) + ((uint64_t)b_high * (uint32_t)a >> 32);
#endif
}

INLINE signed_bits signed_high_product(signed_bits a, signed_bits b) {
#if WIDTH == 32
    return (int64_t)a * b >> 32;
#else
    int32_t a_high = a >> 32, b_high = b >> 32;
    return (int64_t)a_high * b_high + ((int64_t)a_high * (uint32_t)b >> 32) + ((int64_t)b_high * (uint32_t)a >> 32);
#endif
}

INLINE struct pair pair_sum(struct pair a, struct pair b) {
    bits low = a.low + b.low;
    return (struct pair){a.high + b.high + (low < a.low), low};
}

INLINE struct pair pair_difference(struct pair a, struct pair b) {
    return (struct pair){a.high - b.high - (a.low < b.low), a.low - b.low};
}

INLINE struct pair pair_with_sign(struct pair a, int is_negative) {
    return is_negative ? pair_difference((struct pair){0, 0}, a) : a;
}

// Shifts as an unsigned number, and to the right if `left` is negative.
ARITHMETIC struct pair pair_shifted(struct pair a, int left) {
    if (left >= WIDTH) return (struct pair){left < 2 * WIDTH ? a.low << (left - WIDTH) : 0, 0};
    if (left >= 0) return (struct pair){a.high << left | a.low >> 1 >> (WIDTH - 1 - left), a.low << left};
    if (left > -WIDTH) return (struct pair){a.high >> -left, a.low >> -left | a.high << (WIDTH + left)};
    return (struct pair){0, left > -2 * WIDTH ? a.high >> (-left - WIDTH) : 0};
}

// `exponent` is that of the word's top bit.
ARITHMETIC struct extended normalised(bits magnitude, int exponent, int is_negative) {
    if (magnitude == 0) return (struct extended){0, ZERO_EXPONENT, is_negative};
    int shift = magnitude >> (WIDTH - 3) ? (magnitude < SIGN) + (magnitude < SIGN >> 1) : leading_zeros_of(magnitude);
    return (struct extended){magnitude << shift, exponent - shift, is_negative};
}

// value / 2^scale
INLINE struct extended of_scaled(signed_bits value, int scale) {
    return normalised(value < 0 ? -(bits)value : (bits)value, WIDTH - 1 - scale, value < 0);
}

INLINE struct extended of_integer(int value) { return of_scaled(value, 0); }

// x * 2^scale, which must fit.
INLINE signed_bits to_scaled(struct extended x, int scale) {
    int right = WIDTH - 1 - scale - x.exponent;
    bits magnitude = right < WIDTH ? x.significand >> right : 0;
    return x.is_negative ? -magnitude : magnitude;
}

// From a signed pair with so many bits before its point.
ARITHMETIC struct extended of_pair(struct pair a, int integer_bits) {
    int is_negative = a.high >> (WIDTH - 1);
    a = pair_with_sign(a, is_negative);
    if (a.high == 0) return normalised(a.low, integer_bits - 1 - WIDTH, is_negative);
    int shift = leading_zeros_of(a.high);
    bits significand = a.high << shift | a.low >> 1 >> (WIDTH - 1 - shift);
    return (struct extended){significand, integer_bits - 1 - shift, is_negative};
}

INLINE struct pair to_fixed(struct extended x) {
    return pair_with_sign(pair_shifted((struct pair){x.significand, 0}, x.exponent + 1 - INTEGER_BITS), x.is_negative);
}

// With no rounding but that to fixed point.
INLINE struct pair fixed_product(struct extended a, struct extended b) {
    struct pair product = full_product(a.significand, b.significand);
    product = pair_shifted(product, a.exponent + b.exponent + 2 - INTEGER_BITS);
    return pair_with_sign(product, a.is_negative ^ b.is_negative);
}

// For any value but a NaN.
ARITHMETIC struct extended extend(bits value) {
    int exponent = exponent_of(value), is_negative = value >> (WIDTH - 1);
    if (__builtin_expect(exponent == 0, 0)) return normalised(value & ~SIGN, SPARE + 2 - BIAS, is_negative);
    exponent = exponent == TOP_EXPONENT ? HUGE_EXPONENT : exponent - BIAS;
    return (struct extended){value << (SPARE + 1) | SIGN, exponent, is_negative};
}

INLINE struct extended with_sign(struct extended x, int is_negative) { return x.is_negative = is_negative, x; }
INLINE struct extended negated(struct extended x) { return with_sign(x, !x.is_negative); }
INLINE struct extended doubled(struct extended x, int times) { return x.exponent += times, x; }

// Compares magnitudes.
INLINE int is_smaller(struct extended a, struct extended b) {
    return a.exponent < b.exponent || (a.exponent == b.exponent && a.significand < b.significand);
}

static inline struct extended sum(struct extended a, struct extended b) {
    if (is_smaller(a, b)) {
        struct extended larger = b;
        b = a, a = larger;
    }
    bits addend = a.exponent - b.exponent < WIDTH ? b.significand >> (a.exponent - b.exponent) : 0;
    if (a.is_negative != b.is_negative) return normalised(a.significand - addend, a.exponent, a.is_negative);
    a.significand += addend;
    if (a.significand < addend) a.significand = a.significand >> 1 | SIGN, a.exponent++;
    return a;
}

INLINE struct extended difference(struct extended a, struct extended b) { return sum(a, negated(b)); }

ARITHMETIC struct extended product(struct extended a, struct extended b) {
    bits high = high_product(a.significand, b.significand);
    int is_short = high < SIGN;
    return (struct extended){is_short ? high << 1 | (high != 0) : high, a.exponent + b.exponent + 1 - is_short,
                             a.is_negative ^ b.is_negative};
}

// The divisor is not zero.
static inline struct extended quotient(struct extended a, struct extended b) {
#if WIDTH == 32
    int is_short = a.significand < b.significand;
    uint32_t rest = a.significand >> !is_short;
    bits result = divide_two_words(&rest, is_short ? 0 : a.significand << 31, b.significand);
    return (struct extended){result, a.exponent - b.exponent - is_short, a.is_negative ^ b.is_negative};
#else
    // Half the quotient, by a reciprocal of 29 good bits. Each step adds as many.
    bits inverse = (bits)reciprocal(b.significand >> 32) << 32, result = high_product(a.significand, inverse);
    for (int step = 0; step < 2; step++) {
        signed_bits rest = (a.significand >> 1) - high_product(result, b.significand);
        result += signed_high_product(rest * 4, inverse >> 1);
    }
    return normalised(result, a.exponent - b.exponent, a.is_negative ^ b.is_negative);
#endif
}

// Of the magnitude.
static inline struct extended root(struct extended x) {
    if (x.significand == 0) return with_sign(x, 0);
    // From 1 to 4, with two bits before the point. So has the result.
    bits radicand = x.significand >> !(x.exponent & 1);
    bits inverse = (bits)inverse_root(radicand >> (WIDTH - 32)) << (WIDTH - 32);
    bits result = high_product(radicand, inverse) << 1;
    for (int step = 0; step < WIDTH / 32; step++) {
        signed_bits rest = radicand - pair_shifted(full_product(result, result), 2).high;
        result += signed_high_product(rest * 2, inverse >> 1);
    }
    return normalised(result, (x.exponent >> 1) + 1, 0);
}

// The argument is scaled by 2^WIDTH, and the result by 2^(WIDTH - 2).
ARITHMETIC signed_bits horner(const bits *coefficients, int count, signed_bits t) {
    signed_bits result = coefficients[0];
    for (int i = 1; i < count; i++) result = signed_high_product(result, t) + coefficients[i];
    return result;
}

// The value at x * 2^power, which is less than 1/2 in magnitude.
#define POLYNOMIAL(table, x, power) of_scaled(horner(table, COUNT(table), to_scaled(x, WIDTH + (power))), WIDTH - 2)

static inline bits round_significand(bits significand, int exponent, int is_negative) {
    bits sign = (bits)is_negative << (WIDTH - 1), quarter = 1 << (SPARE - 2);
    if (significand == 0) return sign;
    significand >>= 1;
    // Our own error must not carry a directed rounding past a neighbour, or away from an exact result.
    if (rounding_mode() != NEAREST_EVEN && !((significand + quarter) & 2 * quarter)) {
        significand = (significand + quarter) & -(4 * quarter);
        if (significand & SIGN) significand >>= 1, exponent++;
    }
    raise_flags(INEXACT);
    bits result = round_and_pack(sign, exponent + BIAS, significand);
    if (__builtin_expect(exponent >= BIAS || exponent <= -BIAS, 0)) {
        if (exponent_of(result) == 0) raise_flags(UNDERFLOW);
        if (exponent > BIAS || !is_finite(result) || is_zero(result)) errno = ERANGE;
    }
    return result;
}

INLINE bits rounded(struct extended x) { return round_significand(x.significand, x.exponent, x.is_negative); }

#endif

// The arithmetic in which the functions on long double work. A significand has 256 bits, more than twice a long
// double's, so textbook series and formulas will do, even where they cancel. It is written for size, not for speed.
#ifndef BIG_H
#define BIG_H

#include <errno.h>

#include "../../support/bits.h"
#include "../../support/rounding.h"
#include "../../support/wide.h"

#define ROUTINE static __attribute__((noinline, unused))

// Infinities and zeros are numbers far outside the range.
enum { WORDS = 8, HUGE_EXPONENT = 1 << 20, ZERO_EXPONENT = -(1 << 24) };

// The first word is the most significant. Its top bit has the weight 2^exponent, and is set unless the number is zero.
// The lowest bit is sticky, so a sum or a product of long doubles can be rounded correctly.
struct big {
    uint32_t words[WORDS];
    int exponent, is_negative;
};

#define POWER_OF_TWO(power) ((struct big){{0x80000000}, power, 0})
#define UNITY POWER_OF_TWO(0)

union long_pun {
    long double real;
    uint32_t words[4];
};

INLINE uint32_t top_word(long double x) { return (union long_pun){x}.words[3]; }
INLINE int is_negative(long double x) { return top_word(x) >> 31; }
INLINE int is_finite(long double x) { return top_word(x) << 1 >> 17 != 0x7fff; }
INLINE int is_nan(long double x) { return __builtin_isunordered(x, x); }
INLINE int is_ordinary(long double x) { return is_finite(x) && x != 0; }
INLINE long double quieted(long double x) { return is_nan(x) ? x + x : x; }

ROUTINE long double domain_error(void) {
    errno = EDOM;
    raise_flags(INVALID);
    return __builtin_nanl("");
}

ROUTINE long double pole_error(int is_minus) {
    errno = ERANGE;
    raise_flags(DIVIDE_BY_ZERO);
    return is_minus ? -__builtin_infl() : __builtin_infl();
}

// The 32 bits that begin so far below the top. There are zeros beyond both ends.
INLINE uint32_t bits_at(const uint32_t *words, unsigned count, int offset) {
    unsigned index = offset >> 5, shift = offset & 31;
    uint32_t high = index < count ? words[index] : 0, low = index + 1 < count ? words[index + 1] : 0;
    return high << shift | low >> 1 >> (31 - shift);
}

// Fills WORDS words with the bits from `offset` on.
ROUTINE void extract(uint32_t *to, const uint32_t *words, int count, int offset) {
    for (int i = 0; i < WORDS; i++, offset += 32) to[i] = bits_at(words, count, offset);
    for (offset = offset < 0 ? 0 : offset; offset < 32 * count; offset += 32) {
        to[WORDS - 1] |= bits_at(words, count, offset) != 0;
    }
}

// `exponent` is that of the first word's top bit.
ROUTINE struct big normalised(const uint32_t *words, int count, int exponent, int is_minus) {
    struct big result = {{0}, ZERO_EXPONENT, is_minus};
    for (int i = 0; i < count; i++) {
        if (words[i] == 0) continue;
        int shift = 32 * i + leading_zeros(words[i]);
        extract(result.words, words, count, shift);
        return result.exponent = exponent - shift, result;
    }
    return result;
}

INLINE struct big of_word(uint32_t word) { return normalised(&word, 1, 31, 0); }
INLINE int is_zero(struct big x) { return x.words[0] == 0; }
INLINE struct big with_sign(struct big x, int is_minus) { return x.is_negative = is_minus, x; }
INLINE struct big negated(struct big x) { return with_sign(x, !x.is_negative); }
INLINE struct big doubled(struct big x, int times) { return x.exponent += times, x; }
INLINE struct big of_integer(int value) { return with_sign(of_word(value < 0 ? -value : value), value < 0); }

// For any value but a NaN.
ROUTINE struct big extend(long double x) {
    struct wide wide;
    __wide_unpack(&wide, &x, sizeof x);
    if (wide.kind == WIDE_INFINITE) return with_sign(POWER_OF_TWO(HUGE_EXPONENT), wide.is_negative);
    uint32_t words[WIDE_WORDS];
    for (int i = 0; i < WIDE_WORDS; i++) words[i] = wide.significand[WIDE_WORDS - 1 - i];
    return normalised(words, WIDE_WORDS, wide.exponent + 1, wide.is_negative);
}

// Rounds correctly, and reports a result that is out of range.
ROUTINE long double packed(struct big x) {
    struct wide wide = {is_zero(x) ? WIDE_ZERO : WIDE_FINITE, x.is_negative, x.exponent, {0}};
    for (int i = 0; i < WORDS + 1; i++) {
        uint32_t word = bits_at(x.words, WORDS, 32 * i - 1);
        if (i < WIDE_WORDS) wide.significand[WIDE_WORDS - 1 - i] = word;
        else wide.significand[0] |= word != 0;
    }
    long double result;
    if (__wide_pack(&result, sizeof result, &wide)) errno = ERANGE;
    return result;
}

// Compares magnitudes.
ROUTINE int is_smaller(struct big a, struct big b) {
    if (is_zero(a) || is_zero(b)) return !is_zero(b);
    int i = 0;
    while (i < WORDS - 1 && a.words[i] == b.words[i]) i++;
    return a.exponent != b.exponent ? a.exponent < b.exponent : a.words[i] < b.words[i];
}

ROUTINE struct big sum(struct big a, struct big b) {
    const struct big *larger = &a, *smaller = &b;
    if (is_smaller(a, b)) larger = &b, smaller = &a;
    uint32_t words[1 + WORDS], invert = -(a.is_negative != b.is_negative);
    extract(words + 1, smaller->words, WORDS, smaller->exponent - larger->exponent);
    uint64_t carry = invert & 1;
    for (int i = WORDS; i > 0; i--, carry >>= 32) {
        words[i] = carry += (uint64_t)larger->words[i - 1] + (words[i] ^ invert);
    }
    words[0] = carry + invert;
    return normalised(words, 1 + WORDS, larger->exponent + 32, larger->is_negative);
}

INLINE struct big difference(struct big a, struct big b) { return sum(a, negated(b)); }

ROUTINE struct big product(struct big a, struct big b) {
    uint32_t words[2 * WORDS] = {0};
    for (int i = WORDS - 1; i >= 0; i--) {
        if (a.words[i] == 0) continue;
        uint64_t carry = 0;
        for (int j = WORDS - 1; j >= 0; j--, carry >>= 32) {
            words[i + j + 1] = carry += (uint64_t)a.words[i] * b.words[j] + words[i + j + 1];
        }
        words[i] = carry;
    }
    return normalised(words, 2 * WORDS, a.exponent + b.exponent + 1, a.is_negative ^ b.is_negative);
}

// The divisor is not zero.
ROUTINE struct big over_word(struct big x, uint32_t divisor) {
    int shift = leading_zeros(divisor);
    uint32_t words[WORDS + 1], rest = 0;
    for (int i = 0; i <= WORDS; i++) words[i] = divide_two_words(&rest, i < WORDS ? x.words[i] : 0, divisor << shift);
    return normalised(words, WORDS + 1, x.exponent + shift, x.is_negative);
}

// Each of Newton's steps doubles the 29 good bits of the first estimate.
enum { NEWTON_STEPS = 4 };

ROUTINE struct big quotient(struct big a, struct big b) {
    struct big inverse = with_sign(doubled(of_word(reciprocal(b.words[0])), -32 - b.exponent), b.is_negative);
    for (int step = 0; step < NEWTON_STEPS; step++) {
        inverse = product(inverse, difference(POWER_OF_TWO(1), product(b, inverse)));
    }
    return product(a, inverse);
}

// Of the magnitude.
ROUTINE struct big root(struct big x) {
    x.is_negative = 0;
    if (is_zero(x)) return x;
    struct big inverse = doubled(of_word(inverse_root(x.words[0] >> !(x.exponent & 1))), -31 - (x.exponent >> 1));
    for (int step = 0; step < NEWTON_STEPS; step++) {
        inverse = doubled(product(inverse, difference(of_word(3), product(x, product(inverse, inverse)))), -1);
    }
    return product(x, inverse);
}

// Toward zero, to an integer.
ROUTINE struct big truncated(struct big x) {
    for (int i = 0, kept = x.exponent + 1; i < WORDS; i++, kept -= 32) {
        if (kept < 32) x.words[i] &= kept > 0 ? ~(UINT32_MAX >> kept) : 0;
    }
    return x.exponent < 0 ? with_sign(of_word(0), x.is_negative) : x;
}

// Ties go away from zero.
ROUTINE struct big nearest_to(struct big x) {
    return x.exponent > 32 * WORDS - 3 ? x : truncated(sum(x, with_sign(POWER_OF_TWO(-1), x.is_negative)));
}

// Of the whole part of the magnitude.
INLINE uint32_t low_word(struct big x) { return bits_at(x.words, WORDS, x.exponent - 31); }

// A number as the nearest integer, of which only the low bits are kept, and the rest.
ROUTINE struct big split_nearest(struct big x, int *whole) {
    struct big nearest = nearest_to(x);
    *whole = x.is_negative ? -low_word(nearest) : low_word(nearest);
    return difference(x, nearest);
}

// To so many bits, so that an error beyond them does not carry a directed rounding away from an exact result.
ROUTINE struct big shortened(struct big x, int kept) {
    int shift = kept - 1 - x.exponent;
    return is_zero(x) ? x : doubled(nearest_to(doubled(x, shift)), -shift);
}

#endif

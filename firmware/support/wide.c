#include "wide.h"

#include "../start/export.h"
#include "bits.h"
#include "rounding.h"

enum { WORDS = WIDE_WORDS, TOP = WORDS - 1 };

// Over so few words, a loop's own instructions would be most of the work.
#define UNROLLED _Pragma("GCC unroll 6")

static inline void shift_left(uint32_t *number, int count) {
    for (; count >= 32; count -= 32) {
        UNROLLED for (int i = TOP; i > 0; i--) number[i] = number[i - 1];
        number[0] = 0;
    }
    if (count == 0) return;
    UNROLLED for (int i = TOP; i > 0; i--) number[i] = number[i] << count | number[i - 1] >> (32 - count);
    number[0] <<= count;
}

static inline void shift_right_sticky(uint32_t *number, int count) {
    uint32_t lost = 0;
    for (count = count < 32 * WORDS ? count : 32 * WORDS; count >= 32; count -= 32) {
        lost |= number[0];
        UNROLLED for (int i = 0; i < TOP; i++) number[i] = number[i + 1];
        number[TOP] = 0;
    }
    if (count > 0) {
        lost |= number[0] << (32 - count);
        UNROLLED for (int i = 0; i < TOP; i++) number[i] = number[i] >> count | number[i + 1] << (32 - count);
        number[TOP] >>= count;
    }
    number[0] |= lost != 0;
}

static int is_less(const uint32_t *a, const uint32_t *b) {
    int i = TOP;
    while (i > 0 && a[i] == b[i]) i--;
    return a[i] < b[i];
}

// Adds b, or subtracts it if `invert` is all ones.
static inline void add_words(uint32_t *a, const uint32_t *b, uint32_t invert) {
    uint64_t sum = invert & 1;
    UNROLLED for (int i = 0; i < WORDS; i++, sum >>= 32) a[i] = sum += (uint64_t)a[i] + (b[i] ^ invert);
}

EXPORT void __wide_normalise(struct wide *value) {
    int top = TOP;
    while (top >= 0 && value->significand[top] == 0) top--;
    value->kind = top < 0 ? WIDE_ZERO : WIDE_FINITE;
    if (top < 0) return;
    int shift = 32 * (TOP - top) + leading_zeros(value->significand[top]) - 1;
    if (shift < 0) shift_right_sticky(value->significand, 1);
    else shift_left(value->significand, shift);
    value->exponent -= shift;
}

// How many bits of the fraction share a word with the sign and exponent.
static int top_fraction_bits(int size) {
    return size == 4 ? 23 : size == 8 ? 20 : 16;
}

EXPORT void __wide_unpack(struct wide *value, const void *packed, int size) {
    const uint32_t *words = packed;
    int count = size / 4, fraction_bits = top_fraction_bits(size), all_ones = 0x7fffffff >> fraction_bits;
    int biased = words[count - 1] >> fraction_bits & all_ones;
    value->is_negative = words[count - 1] >> 31;
    UNROLLED for (int i = 0; i < WORDS; i++) value->significand[TOP - i] = i < count ? words[count - 1 - i] : 0;
    value->significand[TOP] &= (1 << fraction_bits) - 1;
    value->exponent = biased - all_ones / 2;
    if (biased > 0 && biased < all_ones) {
        value->kind = WIDE_FINITE;
        value->significand[TOP] |= 1 << fraction_bits;
        shift_left(value->significand, 30 - fraction_bits);
    } else {
        value->exponent += 31 - fraction_bits;
        __wide_normalise(value);
        if (biased == all_ones) value->kind = value->kind == WIDE_ZERO ? WIDE_INFINITE : WIDE_NAN;
        if (value->kind == WIDE_NAN && !(words[count - 1] >> (fraction_bits - 1) & 1)) raise_flags(INVALID);
    }
}

// Rounds the significand, shifted right, to its top `count` words. Returns whether that was inexact.
static int round_into(uint32_t *words, int count, struct wide value, int shift) {
    uint32_t *significand = value.significand;
    shift_right_sticky(significand, shift);
    uint32_t sticky = significand[TOP - count] << 1;
    for (int i = 0; i < TOP - count; i++) sticky |= significand[i];
    uint32_t rest = significand[TOP - count] >> 31 << 1 | (sticky != 0);
    uint32_t carry = (rest + rounding_increment(value.is_negative, 2, significand[WORDS - count] & 1)) >> 2;
    for (int i = 0; i < count; i++) words[i] = significand[WORDS - count + i] + carry, carry &= words[i] == 0;
    return rest != 0;
}

EXPORT int __wide_pack(void *packed, int size, struct wide *value) {
    uint32_t *words = packed;
    int count = size / 4, fraction_bits = top_fraction_bits(size), all_ones = 0x7fffffff >> fraction_bits;
    int biased = value->exponent + all_ones / 2, is_out_of_range = 0;
    if (value->kind == WIDE_FINITE) {
        int is_inexact = round_into(words, count, *value, 30 - fraction_bits);
        // RISC-V detects both overflow and tininess after rounding.
        int rounded_exponent = biased + (words[count - 1] >> (fraction_bits + 1));
        if (biased < 1) is_inexact = round_into(words, count, *value, 31 - fraction_bits - biased);
        else words[count - 1] += (uint32_t)(biased - 1) << fraction_bits;
        if (is_inexact) raise_flags(INEXACT);
        if (is_inexact && rounded_exponent < 1) raise_flags(UNDERFLOW);
        is_out_of_range = (is_inexact && rounded_exponent < 1) || rounded_exponent >= all_ones;
        if (rounded_exponent >= all_ones) {
            uint32_t step_back = -!overflows_to_infinity(value->is_negative);
            for (int i = 0; i < count; i++) words[i] = step_back;
            words[count - 1] += all_ones << fraction_bits;
        }
    } else {
        for (int i = 0; i < count - 1; i++) words[i] = 0;
        words[count - 1] = value->kind == WIDE_ZERO ? 0 : all_ones << fraction_bits;
    }
    words[count - 1] |= value->kind == WIDE_NAN ? (uint32_t)1 << (fraction_bits - 1) :
        (uint32_t)value->is_negative << 31;
    return is_out_of_range;
}

EXPORT void __wide_from_integer(struct wide *value, int is_negative, uint64_t magnitude) {
    value->is_negative = is_negative;
    value->exponent = 62;
    value->significand[TOP] = magnitude >> 32;
    value->significand[TOP - 1] = magnitude;
    value->significand[2] = value->significand[1] = value->significand[0] = 0;
    __wide_normalise(value);
}

EXPORT uint64_t __wide_to_integer(const struct wide *value, int width, int is_signed) {
    if (value->kind == WIDE_ZERO) return 0;
    const uint32_t *words = value->significand;
    uint64_t top = (uint64_t)words[TOP] << 33 | (uint64_t)words[TOP - 1] << 1 | words[TOP - 2] >> 31;
    uint64_t magnitude = (unsigned)value->exponent < 64 ? top >> (63 - value->exponent) : 0;
    uint64_t limit = (UINT64_MAX >> (64 - width + is_signed)) + value->is_negative;
    if (value->is_negative && !is_signed) limit = 0;
    if (value->exponent >= 64 || magnitude > limit) {
        raise_flags(INVALID);
        return limit;
    }
    if (HAS_FCSR && (value->exponent < 0 || top << 1 << value->exponent || words[TOP - 2] << 1 || words[1])) {
        raise_flags(INEXACT);
    }
    return value->is_negative ? -magnitude : magnitude;
}

static void invalidate(struct wide *value) {
    raise_flags(INVALID);
    value->kind = WIDE_NAN;
}

static void exchange(struct wide *a, struct wide *b) {
    struct wide other = *a;
    *a = *b, *b = other;
}

EXPORT void __wide_add(struct wide *a, struct wide *b) {
    int is_difference = a->is_negative != b->is_negative;
    if (a->kind != WIDE_FINITE || b->kind != WIDE_FINITE) {
        if (a->kind < b->kind) exchange(a, b);
        if (a->kind == WIDE_ZERO && is_difference) a->is_negative = is_zero_sum_negative();
        if (a->kind == WIDE_INFINITE && b->kind == WIDE_INFINITE && is_difference) invalidate(a);
        return;
    }
    if (a->exponent < b->exponent || (a->exponent == b->exponent && is_less(a->significand, b->significand))) {
        exchange(a, b);
    }
    shift_right_sticky(b->significand, a->exponent - b->exponent);
    add_words(a->significand, b->significand, is_difference ? UINT32_MAX : 0);
    __wide_normalise(a);
    if (a->kind == WIDE_ZERO) a->is_negative = is_zero_sum_negative();
}

// Settles a product whose kind is not finite, and says whether it did.
static int is_special_product(struct wide *a, enum wide_kind other) {
    int is_zero = a->kind == WIDE_ZERO || other == WIDE_ZERO,
        is_infinite = a->kind == WIDE_INFINITE || other == WIDE_INFINITE;
    if (a->kind == WIDE_NAN || other == WIDE_NAN) a->kind = WIDE_NAN;
    else if (is_zero && is_infinite) invalidate(a);
    else if (is_zero || is_infinite) a->kind = is_zero ? WIDE_ZERO : WIDE_INFINITE;
    return a->kind != WIDE_FINITE;
}

// The operands are freshly unpacked, so their lowest words are zero.
EXPORT void __wide_multiply(struct wide *a, struct wide *b) {
    a->is_negative ^= b->is_negative;
    if (is_special_product(a, b->kind)) return;
    uint32_t product[2 * WORDS];
    UNROLLED for (int i = 0; i <= WORDS; i++) product[i] = 0;
    for (int i = 1; i < WORDS; i++) {
        uint64_t sum = 0;
        if (a->significand[i] != 0) {
            UNROLLED for (int j = 1; j < WORDS; j++, sum >>= 32) {
                product[i + j] = sum += (uint64_t)a->significand[i] * b->significand[j] + product[i + j];
            }
        }
        product[i + WORDS] = sum;
    }
    UNROLLED for (int i = 0; i < WORDS; i++) a->significand[i] = product[WORDS + i];
    a->significand[0] |= (product[2] | product[3] | product[4]) != 0;
    a->exponent += b->exponent + 2;
    __wide_normalise(a);
}

// Five digits of 27 bits, each estimated by the reciprocal and then corrected.
EXPORT void __wide_divide(struct wide *a, struct wide *b) {
    a->is_negative ^= b->is_negative;
    if (a->kind == WIDE_FINITE && b->kind == WIDE_ZERO) raise_flags(DIVIDE_BY_ZERO);
    if (is_special_product(a, b->kind == WIDE_ZERO ? WIDE_INFINITE : b->kind == WIDE_INFINITE ? WIDE_ZERO : b->kind)) {
        return;
    }
    uint32_t *rest = a->significand, *divisor = b->significand, digits[5];
    uint32_t inverse = reciprocal(divisor[TOP] << 1 | divisor[TOP - 1] >> 31);
    // Room for a remainder that is several times the divisor.
    shift_right_sticky(rest, 8);
    shift_right_sticky(divisor, 8);
    for (int step = 0; step < 5; step++) {
        uint32_t digit = (uint64_t)(uint32_t)(rest[TOP] << 8 | rest[TOP - 1] >> 24) * inverse >> 35, borrow = 0;
        shift_left(rest, 27);
        UNROLLED for (int i = 0; i < WORDS; i++) {
            uint64_t product = (uint64_t)digit * divisor[i] + borrow;
            borrow = (product >> 32) + (rest[i] < (uint32_t)product);
            rest[i] -= product;
        }
        for (; !is_less(rest, divisor); digit++) add_words(rest, divisor, UINT32_MAX);
        digits[step] = digit;
    }
    int is_inexact = (rest[0] | rest[1] | rest[2] | rest[3] | rest[4]) != 0;
    uint32_t *quotient = a->significand;
    quotient[4] = digits[0] << 3 | digits[1] >> 24;
    quotient[3] = digits[1] << 8 | digits[2] >> 19;
    quotient[2] = digits[2] << 13 | digits[3] >> 14;
    quotient[1] = digits[3] << 18 | digits[4] >> 9;
    quotient[0] = digits[4] << 23 | is_inexact;
    a->exponent -= b->exponent;
    __wide_normalise(a);
}

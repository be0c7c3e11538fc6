// Arithmetic, comparison and conversion in software, written once for float.c and double.c.
#include "ieee.h"

INLINE bits zero_sum(void) { return is_zero_sum_negative() ? SIGN : 0; }

INLINE bits add(bits a, bits b) {
    // Make a the larger in magnitude.
    if ((a & ~SIGN) < (b & ~SIGN)) {
        bits larger = b;
        b = a, a = larger;
    }
    int exponent = exponent_of(a), b_exponent = exponent_of(b), is_difference = (a ^ b) >> (WIDTH - 1);
    bits sum = (a & (HIDDEN - 1)) | HIDDEN, addend = (b & (HIDDEN - 1)) | HIDDEN;
    if (__builtin_expect(exponent == TOP_EXPONENT, 0)) {
        return is_nan(a) ? nan_result(a, b) : (a ^ b) == SIGN ? invalid_result() : a;
    }
    if (__builtin_expect(b_exponent == 0, 0)) {
        if (addend == HIDDEN) return (a ^ b) == SIGN ? zero_sum() : a;
        // Subnormals add as integers do.
        if (exponent == 0) return (a ^ b) == SIGN ? zero_sum() : is_difference ? a - (b & ~SIGN) : a + (b & ~SIGN);
        addend -= HIDDEN, b_exponent = 1;
    }
    sum <<= SPARE;
    addend = shift_right_sticky(addend << SPARE, exponent - b_exponent);
    if (!is_difference) {
        sum += addend;
        if (sum & SIGN) sum = sum >> 1 | (sum & 1), exponent++;
    } else {
        sum -= addend;
        if (sum < SIGN >> 1) {
            if (sum == 0) return zero_sum();
            int shift = sum >= SIGN >> 2 ? 1 : leading_zeros_of(sum) - 1;
            sum <<= shift, exponent -= shift;
        }
    }
    return round_and_pack(a & SIGN, exponent, sum);
}

// The high half of the product, with the low half as a sticky bit.
INLINE bits multiply_sticky(bits a, bits b) {
#if WIDTH == 32
    uint64_t product = (uint64_t)a * b;
    return product >> 32 | ((uint32_t)product != 0);
#else
    uint32_t a_high = a >> 32, a_low = a, b_high = b >> 32, b_low = b;
    uint64_t low = (uint64_t)a_low * b_low;
    uint64_t middle = (uint64_t)a_high * b_low + (low >> 32);
    uint64_t other_middle = (uint64_t)a_low * b_high + (uint32_t)middle;
    uint64_t high = (uint64_t)a_high * b_high + (middle >> 32) + (other_middle >> 32);
    return high | (((uint32_t)low | (uint32_t)other_middle) != 0);
#endif
}

INLINE bits multiply(bits a, bits b) {
    bits sign = (a ^ b) & SIGN;
    if (__builtin_expect(!is_normal(exponent_of(a)) || !is_normal(exponent_of(b)), 0)) {
        int has_zero = (a & ~SIGN) == 0 || (b & ~SIGN) == 0;
        if (exponent_of(a) == TOP_EXPONENT || exponent_of(b) == TOP_EXPONENT) {
            return is_nan(a) || is_nan(b) ? nan_result(a, b) : has_zero ? invalid_result() : sign | INFINITE;
        }
        if (has_zero) return sign;
    }
    int a_exponent, b_exponent;
    bits a_significand = unpack(a, &a_exponent), b_significand = unpack(b, &b_exponent);
    bits product = multiply_sticky(a_significand << SPARE, b_significand << (SPARE + 1));
    int exponent = a_exponent + b_exponent - BIAS + 1;
    if (product < SIGN >> 1) product <<= 1, exponent--;
    return round_and_pack(sign, exponent, product);
}

// The quotient of two significands, as a working one. It is at least 1 and less than 2.
INLINE bits divide_sticky(bits a, bits b) {
#if WIDTH == 32
    uint32_t rest = a << 6, quotient = divide_two_words(&rest, 0, b << 8);
    return quotient | (rest != 0);
#else
    // Two digits of 27 bits, each estimated by the reciprocal and then corrected.
    uint32_t inverse = reciprocal(b >> 21);
    bits quotient = 0;
    for (int step = 0; step < 2; step++) {
        uint32_t digit = (uint64_t)(uint32_t)(a >> 22) * inverse >> 35;
        for (a = (a << 27) - digit * b; a >= b; a -= b) digit++;
        quotient = quotient << 27 | digit;
    }
    return quotient << 8 | (a != 0);
#endif
}

INLINE bits divide(bits a, bits b) {
    bits sign = (a ^ b) & SIGN;
    if (__builtin_expect(!is_normal(exponent_of(a)) || !is_normal(exponent_of(b)), 0)) {
        int is_huge = (a & ~SIGN) == INFINITE || (b & ~SIGN) == 0,
            is_tiny = (a & ~SIGN) == 0 || (b & ~SIGN) == INFINITE;
        if (is_nan(a) || is_nan(b)) return nan_result(a, b);
        if (is_huge && is_tiny) return invalid_result();
        if (is_huge && (a & ~SIGN) != INFINITE) raise_flags(DIVIDE_BY_ZERO);
        if (is_huge) return sign | INFINITE;
        if (is_tiny) return sign;
    }
    int a_exponent, b_exponent;
    bits dividend = unpack(a, &a_exponent), divisor = unpack(b, &b_exponent);
    if (dividend < divisor) dividend <<= 1, a_exponent--;
    return round_and_pack(sign, a_exponent - b_exponent + BIAS, divide_sticky(dividend, divisor));
}

// Only a signalling NaN makes this test invalid.
INLINE int are_unordered(bits a, bits b) {
    return (is_nan(a) || is_nan(b)) && nan_result(a, b);
}

INLINE int differ(bits a, bits b) {
    if (HAS_FCSR && are_unordered(a, b)) return 1;
    return a == b ? !HAS_FCSR && is_nan(a) : ((a | b) & ~SIGN) != 0;
}

// -1, 0 or 1; or `if_unordered`.
INLINE int compare(bits a, bits b, int if_unordered) {
    if (is_nan(a) || is_nan(b)) return invalid_result(), if_unordered;
    if (a == b || ((a | b) & ~SIGN) == 0) return 0;
    return (a < b) != (int)((a | b) >> (WIDTH - 1)) ? -1 : 1;
}

INLINE bits from_word(int is_negative, uint32_t magnitude) {
    if (magnitude == 0) return 0;
    int shift = leading_zeros(magnitude);
    magnitude <<= shift;
#if WIDTH == 32
    return round_and_pack((bits)is_negative << 31, BIAS + 31 - shift, magnitude >> 1 | (magnitude & 1));
#else
    return ((bits)is_negative << 63 | (bits)(BIAS + 30 - shift) << FRACTION) + ((bits)magnitude << (FRACTION - 31));
#endif
}

INLINE bits from_two_words(int is_negative, uint64_t magnitude) {
    if (magnitude == 0) return 0;
    int shift = leading_zeros_64(magnitude);
    magnitude <<= shift;
    bits significand = magnitude >> (65 - WIDTH) | (magnitude << (WIDTH - 1) != 0);
    return round_and_pack((bits)is_negative << (WIDTH - 1), BIAS + 63 - shift, significand);
}

// Truncates to an integer of `width` bits. What is out of range gives the nearest that is in range.
INLINE uint64_t to_integer(bits value, int width, int is_signed) {
    int power = exponent_of(value) - BIAS, is_negative = value >> (WIDTH - 1);
    if (power < 0 || (is_negative && !is_signed)) {
        if (power >= 0) raise_flags(INVALID);
        else if (value & ~SIGN) raise_flags(INEXACT);
        return 0;
    }
    uint64_t top_aligned = (uint64_t)(value << (SPARE + 1) | SIGN) << (64 - WIDTH);
    if (power >= width - is_signed) {
        // The most negative integer has this power too.
        if (!is_negative || power >= width || top_aligned >> (64 - width) != (uint64_t)1 << (width - 1)) {
            raise_flags(INVALID);
        } else if (top_aligned << 1 != 0) {
            raise_flags(INEXACT);
        }
        return (UINT64_MAX >> (64 - width + is_signed)) + is_negative;
    }
    if (HAS_FCSR && top_aligned << 1 << power != 0) raise_flags(INEXACT);
    uint64_t magnitude = width == 32 ? (uint32_t)(top_aligned >> 32) >> (31 - power) : top_aligned >> (63 - power);
    return is_negative ? -magnitude : magnitude;
}

// Conversion between float and double.
#define WIDTH 32
#include "../start/export.h"
#include "ieee.h"

enum { DOUBLE_BIAS = 1023, DOUBLE_TOP_EXPONENT = 2047, DOUBLE_FRACTION = 52 };

union double_pun {
    double real;
    uint64_t bits;
};

EXPORT double __extendsfdf2(float value) {
    bits narrow = to_bits(value);
    uint64_t wide = (uint64_t)(narrow & SIGN) << 32;
    if (exponent_of(narrow) == TOP_EXPONENT) {
        if (is_signalling(narrow)) raise_flags(INVALID);
        wide = is_nan(narrow) ? 0x7ff8000000000000 : wide | 0x7ff0000000000000;
    } else if (narrow & ~SIGN) {
        int exponent;
        uint64_t significand = (uint64_t)unpack(narrow, &exponent) << (DOUBLE_FRACTION - FRACTION);
        wide += ((uint64_t)(exponent - BIAS + DOUBLE_BIAS - 1) << DOUBLE_FRACTION) + significand;
    }
    return (union double_pun){.bits = wide}.real;
}

EXPORT float __truncdfsf2(double value) {
    uint64_t wide = (union double_pun){.real = value}.bits;
    int exponent = wide >> DOUBLE_FRACTION & DOUBLE_TOP_EXPONENT;
    bits sign = wide >> 32 & SIGN;
    if (exponent == DOUBLE_TOP_EXPONENT) {
        return to_real(wide << 12 == 0 ? sign | INFINITE : wide >> 51 & 1 ? CANONICAL_NAN : invalid_result());
    }
    if (HAS_FCSR && wide << 1 == 0) return to_real(sign);
    // A subnormal gets a 1 that it lacks, and underflows all the same.
    bits significand = (wide >> 22 & 0x3fffffff) | 0x40000000 | ((wide & 0x3fffff) != 0);
    return to_real(round_and_pack(sign, exponent - DOUBLE_BIAS + BIAS, significand));
}

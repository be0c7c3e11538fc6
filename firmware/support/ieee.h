// The layout of a float or a double, whichever WIDTH (32 or 64) says, and how to round into it.
// A NaN result is always the canonical one.
#ifndef IEEE_H
#define IEEE_H

#include "bits.h"
#include "rounding.h"

#if WIDTH == 32
typedef float real;
typedef uint32_t bits;
#define FRACTION 23
#define leading_zeros_of leading_zeros
#else
typedef double real;
typedef uint64_t bits;
#define FRACTION 52
#define leading_zeros_of leading_zeros_64
#endif

// Whether instructions compute in this format, and the constraint for their operands.
#if defined __riscv_flen && __riscv_flen >= WIDTH
#define HAS_FPU 1
#define FPU_OPERAND "f"
#elif defined __riscv_zfinx && __riscv_zfinx && WIDTH == 32 // GCC 12 takes the name, as version 0, and ignores it.
#define HAS_FPU 1
#define FPU_OPERAND "r"
#else
#define HAS_FPU 0
#endif

#define SIGN ((bits)1 << (WIDTH - 1))
#define HIDDEN ((bits)1 << FRACTION)
#define INFINITE (SIGN - HIDDEN)
#define CANONICAL_NAN (INFINITE | HIDDEN >> 1)
#define TOP_EXPONENT ((1 << (WIDTH - 1 - FRACTION)) - 1)
#define BIAS (TOP_EXPONENT / 2)

// In a working significand, 1 is bit WIDTH - 2. That leaves one bit for a carry, and these for rounding.
#define SPARE (WIDTH - 2 - FRACTION)

union pun {
    real real;
    bits bits;
};

INLINE bits to_bits(real value) { return (union pun){.real = value}.bits; }
INLINE real to_real(bits value) { return (union pun){.bits = value}.real; }
INLINE int exponent_of(bits value) { return value >> FRACTION & TOP_EXPONENT; }
INLINE int is_nan(bits value) { return (value & ~SIGN) > INFINITE; }
INLINE int is_normal(int exponent) { return (unsigned)(exponent - 1) < TOP_EXPONENT - 1; }
INLINE int is_signalling(bits value) { return is_nan(value) && !(value & HIDDEN >> 1); }

INLINE bits invalid_result(void) {
    raise_flags(INVALID);
    return CANONICAL_NAN;
}

// The result of an operation on a NaN.
INLINE bits nan_result(bits a, bits b) {
    return HAS_FCSR && (is_signalling(a) || is_signalling(b)) ? invalid_result() : CANONICAL_NAN;
}

// The lowest bit records whether any bit was lost.
INLINE bits shift_right_sticky(bits value, int count) {
    if (count >= WIDTH) return value != 0;
#if WIDTH == 64
    uint32_t high = value >> 32, low = value;
    if (count >= 32) return high >> (count - 32) | ((low | high << 1 << (63 - count)) != 0);
    return (bits)(high >> count) << 32 | high << 1 << (31 - count) | low >> count | (low << 1 << (31 - count) != 0);
#else
    return value >> count | (value << 1 << (31 - count) != 0);
#endif
}

// The significand of a finite, non-zero value, with its 1 at HIDDEN. A subnormal one gets an exponent below 1.
INLINE bits unpack(bits value, int *exponent) {
    bits fraction = value & (HIDDEN - 1);
    *exponent = exponent_of(value);
    if (__builtin_expect(*exponent != 0, 1)) return fraction | HIDDEN;
    int shift = leading_zeros_of(fraction) - (SPARE + 1);
    *exponent = 1 - shift;
    return fraction << shift;
}

INLINE bits with_increment(bits sign, bits significand) {
    return significand + rounding_increment(sign != 0, 1 << (SPARE - 1), (uint32_t)significand >> SPARE & 1);
}

INLINE int is_inexact(bits significand) { return (uint32_t)significand << (32 - SPARE) != 0; }

// The significand's leading 1, or the carry out of it, adds to the exponent.
INLINE bits pack(bits sign, int exponent, bits significand, bits incremented) {
    if (HAS_FCSR && is_inexact(significand)) raise_flags(INEXACT);
    return (sign | (bits)(exponent - 1) << FRACTION) + (incremented >> SPARE);
}

// Without flags or modes, little of this is left, and it is not worth a call.
#if HAS_FCSR
__attribute__((noinline, unused)) static
#else
INLINE
#endif
bits round_in_any_case(bits sign, int exponent, bits significand) {
    if (__builtin_expect((unsigned)(exponent - 1) >= TOP_EXPONENT - 1 - HAS_FCSR, 0)) {
        // RISC-V detects both overflow and tininess after rounding.
        int rounded_exponent = exponent + (HAS_FCSR && with_increment(sign, significand) & SIGN);
        if (rounded_exponent >= TOP_EXPONENT) return sign | (INFINITE - !overflows_to_infinity(sign != 0));
        if (!HAS_FCSR || exponent < 1) {
            significand = shift_right_sticky(significand, 1 - exponent);
            if (rounded_exponent < 1 && is_inexact(significand)) raise_flags(UNDERFLOW);
            exponent = 1;
        }
    }
    return pack(sign, exponent, significand, with_increment(sign, significand));
}

// Takes a working significand and a biased exponent of any size.
INLINE bits round_and_pack(bits sign, int exponent, bits significand) {
    int is_well_in_range = (unsigned)(exponent - 1) < TOP_EXPONENT - 2;
    if (HAS_FCSR && __builtin_expect(is_well_in_range && rounding_mode() == NEAREST_EVEN, 1)) {
        uint32_t increment = (1 << (SPARE - 1)) - 1 + ((uint32_t)significand >> SPARE & 1);
        return pack(sign, exponent, significand, significand + increment);
    }
    return round_in_any_case(sign, exponent, significand);
}

// The same for a non-zero significand whose 1 is at bit WIDTH - 2 or lower.
INLINE bits normalise_and_pack(bits sign, int exponent, bits significand) {
    int shift = leading_zeros_of(significand) - 1;
    return round_and_pack(sign, exponent - shift, significand << shift);
}

#endif

// The rounding mode and the exception flags, which software floats share with the FPU as libgcc's do.
// Without `fcsr`, rounding is to nearest even, and no flags are kept.
#ifndef ROUNDING_H
#define ROUNDING_H

#define INLINE static inline __attribute__((always_inline))

// In the order of `frm`.
enum rounding { NEAREST_EVEN, TOWARD_ZERO, DOWN, UP, NEAREST_AWAY };

// The bits of `fflags`.
enum { INEXACT = 1, UNDERFLOW = 2, OVERFLOW = 4, DIVIDE_BY_ZERO = 8, INVALID = 16 };

#if defined __riscv_flen || defined __riscv_zfinx

#define HAS_FCSR 1
#define raise_flags(flags) __asm__ volatile("csrsi fflags, %0" : : "i"(flags))

INLINE enum rounding rounding_mode(void) {
    enum rounding mode;
    __asm__ volatile("csrr %0, frm" : "=r"(mode));
    return mode;
}

#else

#define HAS_FCSR 0
#define raise_flags(flags) ((void)0)

INLINE enum rounding rounding_mode(void) { return NEAREST_EVEN; }

#endif

// What to add to a magnitude before the bits below its last place are cut off. `half` is half of that place.
INLINE unsigned rounding_increment(int is_negative, unsigned half, unsigned is_odd) {
    enum rounding mode = rounding_mode();
    if (__builtin_expect(mode == NEAREST_EVEN, 1)) return half - 1 + is_odd;
    return mode == NEAREST_AWAY ? half : mode == (is_negative ? DOWN : UP) ? 2 * half - 1 : 0;
}

// Whether a result beyond the range becomes an infinity, rather than the largest finite value.
INLINE int overflows_to_infinity(int is_negative) {
    raise_flags(OVERFLOW | INEXACT);
    return rounding_increment(is_negative, 1, 1) != 0;
}

// The sign of x - x.
INLINE int is_zero_sum_negative(void) { return rounding_mode() == DOWN; }

#endif

#define WIDTH 32
#include "../../start/export.h"
#include "exact.h"

EXPORT float sqrtf(float x) {
#if HAS_FPU && defined __riscv_fsqrt
    if (isless(x, 0)) errno = EDOM;
    __asm__("fsqrt.s %0, %0" : "+" FPU_OPERAND(x));
    return x;
#else
    return to_real(square_root(to_bits(x)));
#endif
}

EXPORT float fabsf(float x) { return to_real(to_bits(x) & ~SIGN); }
EXPORT float copysignf(float x, float y) { return to_real((to_bits(x) & ~SIGN) | (to_bits(y) & SIGN)); }
EXPORT float nanf(const char *payload) { return (void)payload, to_real(CANONICAL_NAN); }
EXPORT float nextafterf(float x, float y) { return to_real(step_toward(to_bits(x), to_bits(y))); }
EXPORT float fminf(float x, float y) { return to_real(extreme(to_bits(x), to_bits(y), 0)); }
EXPORT float fmaxf(float x, float y) { return to_real(extreme(to_bits(x), to_bits(y), 1)); }
EXPORT float fdimf(float x, float y) { return positive_difference(x, y); }
EXPORT float fmodf(float x, float y) { return to_real(remainder_of(to_bits(x), to_bits(y), 0, &(int){0})); }
EXPORT float remainderf(float x, float y) { return remquof(x, y, &(int){0}); }
EXPORT float remquof(float x, float y, int *low) { return to_real(remainder_of(to_bits(x), to_bits(y), 1, low)); }

EXPORT float truncf(float x) { return to_real(to_whole(to_bits(x), TOWARD_ZERO)); }
EXPORT float floorf(float x) { return to_real(to_whole(to_bits(x), DOWN)); }
EXPORT float ceilf(float x) { return to_real(to_whole(to_bits(x), UP)); }
EXPORT float roundf(float x) { return to_real(to_whole(to_bits(x), NEAREST_AWAY)); }
EXPORT float rintf(float x) { return to_real(to_whole_inexactly(to_bits(x))); }
EXPORT float nearbyintf(float x) { return to_real(to_whole(to_bits(x), rounding_mode())); }
EXPORT long lroundf(float x) { return roundf(x); }
EXPORT long lrintf(float x) { return rintf(x); }
EXPORT long long llroundf(float x) { return roundf(x); }
EXPORT long long llrintf(float x) { return rintf(x); }
EXPORT float modff(float x, float *whole) { return to_real(split_whole(to_bits(x), whole)); }

EXPORT float ldexpf(float x, int power) { return to_real(scale(to_bits(x), power)); }
EXPORT float scalbnf(float x, int power) { return to_real(scale(to_bits(x), power)); }
EXPORT float scalblnf(float x, long power) { return to_real(scale(to_bits(x), power)); }
EXPORT float frexpf(float x, int *power) { return to_real(split_exponent(to_bits(x), power)); }
EXPORT int ilogbf(float x) { return power_of(to_bits(x)); }
EXPORT float logbf(float x) { return power_as_real(to_bits(x)); }

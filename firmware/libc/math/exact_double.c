#define WIDTH 64
#include "../../start/export.h"
#include "exact.h"

EXPORT double sqrt(double x) {
#if HAS_FPU && defined __riscv_fsqrt
    if (isless(x, 0)) errno = EDOM;
    __asm__("fsqrt.d %0, %0" : "+" FPU_OPERAND(x));
    return x;
#else
    return to_real(square_root(to_bits(x)));
#endif
}

EXPORT double fabs(double x) { return to_real(to_bits(x) & ~SIGN); }
EXPORT double copysign(double x, double y) { return to_real((to_bits(x) & ~SIGN) | (to_bits(y) & SIGN)); }
EXPORT double nan(const char *payload) { return (void)payload, to_real(CANONICAL_NAN); }
EXPORT double nextafter(double x, double y) { return to_real(step_toward(to_bits(x), to_bits(y))); }
EXPORT double fmin(double x, double y) { return to_real(extreme(to_bits(x), to_bits(y), 0)); }
EXPORT double fmax(double x, double y) { return to_real(extreme(to_bits(x), to_bits(y), 1)); }
EXPORT double fdim(double x, double y) { return positive_difference(x, y); }
EXPORT double fmod(double x, double y) { return to_real(remainder_of(to_bits(x), to_bits(y), 0, &(int){0})); }
EXPORT double remainder(double x, double y) { return remquo(x, y, &(int){0}); }
EXPORT double remquo(double x, double y, int *low) { return to_real(remainder_of(to_bits(x), to_bits(y), 1, low)); }

EXPORT double trunc(double x) { return to_real(to_whole(to_bits(x), TOWARD_ZERO)); }
EXPORT double floor(double x) { return to_real(to_whole(to_bits(x), DOWN)); }
EXPORT double ceil(double x) { return to_real(to_whole(to_bits(x), UP)); }
EXPORT double round(double x) { return to_real(to_whole(to_bits(x), NEAREST_AWAY)); }
EXPORT double rint(double x) { return to_real(to_whole_inexactly(to_bits(x))); }
EXPORT double nearbyint(double x) { return to_real(to_whole(to_bits(x), rounding_mode())); }
EXPORT long lround(double x) { return round(x); }
EXPORT long lrint(double x) { return rint(x); }
EXPORT long long llround(double x) { return round(x); }
EXPORT long long llrint(double x) { return rint(x); }
EXPORT double modf(double x, double *whole) { return to_real(split_whole(to_bits(x), whole)); }

EXPORT double ldexp(double x, int power) { return to_real(scale(to_bits(x), power)); }
EXPORT double scalbn(double x, int power) { return to_real(scale(to_bits(x), power)); }
EXPORT double scalbln(double x, long power) { return to_real(scale(to_bits(x), power)); }
EXPORT double frexp(double x, int *power) { return to_real(split_exponent(to_bits(x), power)); }
EXPORT int ilogb(double x) { return power_of(to_bits(x)); }
EXPORT double logb(double x) { return power_as_real(to_bits(x)); }

#define WIDTH 64
#include <math.h>

#include "../../start/export.h"
#include "exponential_fpu.h"
#include "hyperbolic.h"
#include "power.h"

EXPORT double exp(double x) { TRY_FPU(exp, x); return to_real(exponential(to_bits(x))); }
EXPORT double exp2(double x) { TRY_FPU(exp2, x); return to_real(exponential_in_base(to_bits(x), &LN2_HIGH, &LN2_LOW)); }
EXPORT double exp10(double x) {
    TRY_FPU(exp10, x);
    return to_real(exponential_in_base(to_bits(x), &LN10_HIGH, &LN10_LOW));
}
EXPORT double expm1(double x) { TRY_FPU(expm1, x); return to_real(exponential_minus_one(to_bits(x))); }

EXPORT double log(double x) { TRY_FPU(log, x); return to_real(logarithm(to_bits(x), 0)); }
EXPORT double log2(double x) { TRY_FPU(log2, x); return to_real(logarithm(to_bits(x), &LOG2_E)); }
EXPORT double log10(double x) { TRY_FPU(log10, x); return to_real(logarithm(to_bits(x), &LOG10_E)); }
EXPORT double log1p(double x) { TRY_FPU(log1p, x); return to_real(logarithm_of_one_plus(to_bits(x))); }

EXPORT double pow(double x, double y) { TRY_FPU(pow, x, y); return to_real(power(to_bits(x), to_bits(y))); }
EXPORT double cbrt(double x) { TRY_FPU(cbrt, x); return to_real(cube_root(to_bits(x))); }
EXPORT double hypot(double x, double y) { TRY_FPU(hypot, x, y); return to_real(hypotenuse(to_bits(x), to_bits(y))); }

EXPORT double sinh(double x) { TRY_FPU(sinh, x); return to_real(hyperbolic_sine(to_bits(x))); }
EXPORT double cosh(double x) { TRY_FPU(cosh, x); return to_real(hyperbolic_cosine(to_bits(x))); }
EXPORT double tanh(double x) { TRY_FPU(tanh, x); return to_real(hyperbolic_tangent(to_bits(x))); }
EXPORT double asinh(double x) { TRY_FPU(asinh, x); return to_real(area_sine(to_bits(x))); }
EXPORT double acosh(double x) { TRY_FPU(acosh, x); return to_real(area_cosine(to_bits(x))); }
EXPORT double atanh(double x) { TRY_FPU(atanh, x); return to_real(area_tangent(to_bits(x))); }

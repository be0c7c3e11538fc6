#define WIDTH 32
#include <math.h>

#include "../../start/export.h"
#include "exponential_fpu.h"
#include "hyperbolic.h"
#include "power.h"

EXPORT float expf(float x) { TRY_FPU(exp, x); return to_real(exponential(to_bits(x))); }
EXPORT float exp2f(float x) { TRY_FPU(exp2, x); return to_real(exponential_in_base(to_bits(x), &LN2_HIGH, &LN2_LOW)); }
EXPORT float exp10f(float x) {
    TRY_FPU(exp10, x);
    return to_real(exponential_in_base(to_bits(x), &LN10_HIGH, &LN10_LOW));
}
EXPORT float expm1f(float x) { TRY_FPU(expm1, x); return to_real(exponential_minus_one(to_bits(x))); }

EXPORT float logf(float x) { TRY_FPU(log, x); return to_real(logarithm(to_bits(x), 0)); }
EXPORT float log2f(float x) { TRY_FPU(log2, x); return to_real(logarithm(to_bits(x), &LOG2_E)); }
EXPORT float log10f(float x) { TRY_FPU(log10, x); return to_real(logarithm(to_bits(x), &LOG10_E)); }
EXPORT float log1pf(float x) { TRY_FPU(log1p, x); return to_real(logarithm_of_one_plus(to_bits(x))); }

EXPORT float powf(float x, float y) { TRY_FPU(pow, x, y); return to_real(power(to_bits(x), to_bits(y))); }
EXPORT float cbrtf(float x) { TRY_FPU(cbrt, x); return to_real(cube_root(to_bits(x))); }
EXPORT float hypotf(float x, float y) { TRY_FPU(hypot, x, y); return to_real(hypotenuse(to_bits(x), to_bits(y))); }

EXPORT float sinhf(float x) { TRY_FPU(sinh, x); return to_real(hyperbolic_sine(to_bits(x))); }
EXPORT float coshf(float x) { TRY_FPU(cosh, x); return to_real(hyperbolic_cosine(to_bits(x))); }
EXPORT float tanhf(float x) { TRY_FPU(tanh, x); return to_real(hyperbolic_tangent(to_bits(x))); }
EXPORT float asinhf(float x) { TRY_FPU(asinh, x); return to_real(area_sine(to_bits(x))); }
EXPORT float acoshf(float x) { TRY_FPU(acosh, x); return to_real(area_cosine(to_bits(x))); }
EXPORT float atanhf(float x) { TRY_FPU(atanh, x); return to_real(area_tangent(to_bits(x))); }

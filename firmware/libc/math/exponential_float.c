#define WIDTH 32
#include <math.h>

#include "../../start/export.h"
#include "hyperbolic.h"
#include "power.h"

EXPORT float expf(float x) { return to_real(exponential(to_bits(x))); }
EXPORT float exp2f(float x) { return to_real(exponential_in_base(to_bits(x), &LN2_HIGH, &LN2_LOW)); }
EXPORT float exp10f(float x) { return to_real(exponential_in_base(to_bits(x), &LN10_HIGH, &LN10_LOW)); }
EXPORT float expm1f(float x) { return to_real(exponential_minus_one(to_bits(x))); }

EXPORT float logf(float x) { return to_real(logarithm(to_bits(x), 0)); }
EXPORT float log2f(float x) { return to_real(logarithm(to_bits(x), &LOG2_E)); }
EXPORT float log10f(float x) { return to_real(logarithm(to_bits(x), &LOG10_E)); }
EXPORT float log1pf(float x) { return to_real(logarithm_of_one_plus(to_bits(x))); }

EXPORT float powf(float x, float y) { return to_real(power(to_bits(x), to_bits(y))); }
EXPORT float cbrtf(float x) { return to_real(cube_root(to_bits(x))); }
EXPORT float hypotf(float x, float y) { return to_real(hypotenuse(to_bits(x), to_bits(y))); }

EXPORT float sinhf(float x) { return to_real(hyperbolic_sine(to_bits(x))); }
EXPORT float coshf(float x) { return to_real(hyperbolic_cosine(to_bits(x))); }
EXPORT float tanhf(float x) { return to_real(hyperbolic_tangent(to_bits(x))); }
EXPORT float asinhf(float x) { return to_real(area_sine(to_bits(x))); }
EXPORT float acoshf(float x) { return to_real(area_cosine(to_bits(x))); }
EXPORT float atanhf(float x) { return to_real(area_tangent(to_bits(x))); }

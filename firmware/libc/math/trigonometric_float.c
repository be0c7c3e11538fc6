#define WIDTH 32
#include <math.h>

#include "../../start/export.h"
#include "trigonometric.h"
#include "trigonometric_fpu.h"

EXPORT float sinf(float x) { TRY_FPU(sin, x); return to_real(sine_or_cosine(to_bits(x), 0)); }
EXPORT float cosf(float x) { TRY_FPU(cos, x); return to_real(sine_or_cosine(to_bits(x), 1)); }
EXPORT float tanf(float x) { TRY_FPU(tan, x); return to_real(tangent(to_bits(x))); }
EXPORT void sincosf(float x, float *sine, float *cosine) { *sine = sinf(x), *cosine = cosf(x); }

EXPORT float asinf(float x) { TRY_FPU(asin, x); return to_real(arc_sine_or_cosine(to_bits(x), 0)); }
EXPORT float acosf(float x) { TRY_FPU(acos, x); return to_real(arc_sine_or_cosine(to_bits(x), 1)); }
EXPORT float atanf(float x) { TRY_FPU(atan, x); return to_real(arc_tangent(to_bits(x), ONE)); }
EXPORT float atan2f(float y, float x) { TRY_FPU(atan2, y, x); return to_real(arc_tangent(to_bits(y), to_bits(x))); }

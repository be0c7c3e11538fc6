#define WIDTH 32
#include <math.h>

#include "../../start/export.h"
#include "trigonometric.h"

EXPORT float sinf(float x) { return to_real(sine_or_cosine(to_bits(x), 0)); }
EXPORT float cosf(float x) { return to_real(sine_or_cosine(to_bits(x), 1)); }
EXPORT float tanf(float x) { return to_real(tangent(to_bits(x))); }
EXPORT void sincosf(float x, float *sine, float *cosine) { *sine = sinf(x), *cosine = cosf(x); }

EXPORT float asinf(float x) { return to_real(arc_sine_or_cosine(to_bits(x), 0)); }
EXPORT float acosf(float x) { return to_real(arc_sine_or_cosine(to_bits(x), 1)); }
EXPORT float atanf(float x) { return to_real(arc_tangent(to_bits(x), ONE)); }
EXPORT float atan2f(float y, float x) { return to_real(arc_tangent(to_bits(y), to_bits(x))); }

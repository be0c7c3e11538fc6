#define WIDTH 64
#include <math.h>

#include "../../start/export.h"
#include "trigonometric.h"
#include "trigonometric_fpu.h"

EXPORT double sin(double x) { TRY_FPU(sin, x); return to_real(sine_or_cosine(to_bits(x), 0)); }
EXPORT double cos(double x) { TRY_FPU(cos, x); return to_real(sine_or_cosine(to_bits(x), 1)); }
EXPORT double tan(double x) { TRY_FPU(tan, x); return to_real(tangent(to_bits(x))); }
EXPORT void sincos(double x, double *sine, double *cosine) { *sine = sin(x), *cosine = cos(x); }

EXPORT double asin(double x) { TRY_FPU(asin, x); return to_real(arc_sine_or_cosine(to_bits(x), 0)); }
EXPORT double acos(double x) { TRY_FPU(acos, x); return to_real(arc_sine_or_cosine(to_bits(x), 1)); }
EXPORT double atan(double x) { TRY_FPU(atan, x); return to_real(arc_tangent(to_bits(x), ONE)); }
EXPORT double atan2(double y, double x) { TRY_FPU(atan2, y, x); return to_real(arc_tangent(to_bits(y), to_bits(x))); }

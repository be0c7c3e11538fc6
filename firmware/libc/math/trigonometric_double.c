#define WIDTH 64
#include <math.h>

#include "../../start/export.h"
#include "trigonometric.h"

EXPORT double sin(double x) { return to_real(sine_or_cosine(to_bits(x), 0)); }
EXPORT double cos(double x) { return to_real(sine_or_cosine(to_bits(x), 1)); }
EXPORT double tan(double x) { return to_real(tangent(to_bits(x))); }
EXPORT void sincos(double x, double *sine, double *cosine) { *sine = sin(x), *cosine = cos(x); }

EXPORT double asin(double x) { return to_real(arc_sine_or_cosine(to_bits(x), 0)); }
EXPORT double acos(double x) { return to_real(arc_sine_or_cosine(to_bits(x), 1)); }
EXPORT double atan(double x) { return to_real(arc_tangent(to_bits(x), ONE)); }
EXPORT double atan2(double y, double x) { return to_real(arc_tangent(to_bits(y), to_bits(x))); }

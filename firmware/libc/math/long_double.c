// The functions on long double that need no arithmetic of their own.
#include <math.h>

#include "../../start/export.h"

EXPORT long double fabsl(long double x) { return __builtin_fabsl(x); }
EXPORT long double copysignl(long double x, long double y) { return __builtin_copysignl(x, y); }

EXPORT double nexttoward(double x, long double y) {
    return isunordered(x, y) ? (double)(x + y) : x == y ? (double)y : nextafter(x, x < y ? INFINITY : -INFINITY);
}

EXPORT float nexttowardf(float x, long double y) {
    return isunordered(x, y) ? (float)(x + y) : x == y ? (float)y : nextafterf(x, x < y ? INFINITY : -INFINITY);
}

#define __STDC_WANT_IEC_60559_TYPES_EXT__
#include <math.h>

#include "cases.h"

#ifndef __riscv
// glibc's own gives some zeros the wrong sign.
#define remainder(a, b) remquo(a, b, &(int){0})
#define remainderf128(a, b) remquof128(a, b, &(int){0})
#define nexttowardf128 nextafterf128
#endif

// A quad's functions have another suffix on the host.
#define NAME(type, function) (sizeof(type) == 16 ? "quad" : #function)
#define UNARY(type, function) GROUP(NAME(type, function)) SEE_REAL(type, function(any_##type()));
#define BINARY(type, function, condition) \
    GROUP(NAME(type, function)) { \
        type a = any_##type(), b = any_##type(); \
        if (condition) SEE_REAL(type, function(a, b)); \
    }
// C leaves open the order of zeros, and the result for a signalling NaN.
#define IS_ORDERED (a == a && b == b && (a != 0 || b != 0))

#define FUNCTIONS(type, f)                                                                              \
    static void check_##type(void) {                                                                    \
        UNARY(type, sqrt##f) UNARY(type, fabs##f) UNARY(type, logb##f) UNARY(type, floor##f)            \
        UNARY(type, ceil##f) UNARY(type, trunc##f) UNARY(type, round##f) UNARY(type, rint##f)           \
        UNARY(type, nearbyint##f)                                                                       \
        BINARY(type, copysign##f, 1) BINARY(type, fdim##f, 1) BINARY(type, nextafter##f, 1)             \
        BINARY(type, fmod##f, 1) BINARY(type, remainder##f, 1)                                          \
        BINARY(type, fmin##f, IS_ORDERED) BINARY(type, fmax##f, IS_ORDERED)                             \
        GROUP(#type " roots of squares") { type a = any_float(); SEE_REAL(type, sqrt##f(a * a)); }      \
        GROUP(#type " remquo and nexttoward") {                                                         \
            type a = any_##type(), b = any_##type();                                                    \
            int low = 0;                                                                                \
            SEE_REAL(type, remquo##f(a, b, &low));                                                      \
            if (isfinite(a) && isfinite(b) && b != 0) see(low % 8 & 7);                                 \
            SEE_REAL(type, nexttoward##f(a, any_double())); SEE_REAL(type, scalbln##f(a, left - 99));   \
        }                                                                                               \
        GROUP(#type " fma") {                                                                           \
            type a = any_##type(), b = any_##type(), c = left % 2 ? any_##type() : -(a * b);            \
            SEE_REAL(type, fma##f(a, b, c));                                                            \
        }                                                                                               \
        GROUP(#type " parts") {                                                                         \
            type a = any_##type(), whole;                                                               \
            int power = (int32_t)random32() >> (left % 16 ? 20 + left % 8 : 0);                         \
            SEE_REAL(type, ldexp##f(a, power)); SEE_REAL(type, scalbn##f(a, power));                    \
            SEE_REAL(type, frexp##f(a, &power)); see(power);                                            \
            SEE_REAL(type, modf##f(a, &whole)); SEE_REAL(type, whole);                                  \
            SEE_REAL(type, fmin##f(NAN, whole));                                                        \
            see(!!isnan(a) | !!isinf(a) << 1 | !!isnormal(a) << 2 | !!signbit(a) << 3 | \
                (fpclassify(a) == FP_SUBNORMAL) << 4); \
            if (isfinite(a) && a != 0) see(ilogb##f(a));                                                \
            if (fabs##f(a) < 2e9f) see(lround##f(a)), see(lrint##f(a));                                 \
            if (fabs##f(a) < 9e18f) see(llround##f(a)), see(llrint##f(a));                              \
        }                                                                                               \
    }
FUNCTIONS(float, f)
FUNCTIONS(double, )
// They are slow.
enum { QUAD_CASES = CASES / 8 };
#undef CASES
#define CASES QUAD_CASES
#ifdef __riscv
FUNCTIONS(quad, l)
#else
FUNCTIONS(quad, f128)
#endif

int main(void) {
    check_float();
    check_double();
    check_quad();
}

// Complex products and quotients, with the infinities of the C standard's Annex G, and powers by integers.
// The calling convention returns a structure of two floating-point members as it does a complex number.
#include "../start/export.h"

#ifndef __clang__
#pragma GCC diagnostic ignored "-Wbuiltin-declaration-mismatch"
#endif

#define IS_NAN(x) ((x) != (x))
#define IS_INFINITE(x) __builtin_isinf(x)
#define IS_FINITE(x) __builtin_isfinite(x)
#define SIGNED(magnitude, x) (__builtin_signbit(x) ? -(magnitude) : (magnitude))
#define MAGNITUDE(x) SIGNED(x, x)

// Reduces a number with an infinite part to its direction.
#define DIRECTION(re, im) \
    (re = SIGNED(IS_INFINITE(re) ? 1.0f : 0.0f, re), im = SIGNED(IS_INFINITE(im) ? 1.0f : 0.0f, im))
#define NAN_TO_ZERO(x) (x = IS_NAN(x) ? SIGNED(0.0f, x) : x)
// `x * ratio`, where the ratio of `small` to `large` may have underflowed.
#define BY_RATIO(x, small, large) (small == 0 || __builtin_isnormal(ratio) ? x * ratio : small * (x / large))

#define DEFINE(type, name)                                                                               \
    typedef struct {                                                                                     \
        type re, im;                                                                                     \
    } name;                                                                                              \
                                                                                                         \
    static name multiply_##name(type a, type b, type c, type d) {                                        \
        type ac = a * c, bd = b * d, ad = a * d, bc = b * c, infinity = __builtin_inff();                \
        name z = {ac - bd, ad + bc};                                                                     \
        if (!IS_NAN(z.re) || !IS_NAN(z.im)) return z;                                                    \
        int left = IS_INFINITE(a) || IS_INFINITE(b), right = IS_INFINITE(c) || IS_INFINITE(d);           \
        if (!(left || right || IS_INFINITE(ac) || IS_INFINITE(bd) || IS_INFINITE(ad) || IS_INFINITE(bc))) \
            return z;                                                                                    \
        if (left) DIRECTION(a, b);                                                                       \
        if (right) DIRECTION(c, d);                                                                      \
        NAN_TO_ZERO(a), NAN_TO_ZERO(b), NAN_TO_ZERO(c), NAN_TO_ZERO(d);                                  \
        return (name){infinity * (a * c - b * d), infinity * (a * d + b * c)};                           \
    }                                                                                                    \
                                                                                                         \
    /* Smith's method, which avoids squaring the divisor. */                                             \
    static name divide_##name(type a, type b, type c, type d) {                                          \
        int is_steep = MAGNITUDE(c) < MAGNITUDE(d);                                                      \
        type ratio = is_steep ? c / d : d / c, scale = is_steep ? c * ratio + d : d * ratio + c;         \
        name z = is_steep ? (name){(BY_RATIO(a, c, d) + b) / scale, (BY_RATIO(b, c, d) - a) / scale}     \
                          : (name){(BY_RATIO(b, d, c) + a) / scale, (b - BY_RATIO(a, d, c)) / scale};    \
        if (!IS_NAN(z.re) || !IS_NAN(z.im)) return z;                                                    \
        type size = __builtin_inff();                                                                    \
        if (c == 0 && d == 0) return (name){SIGNED(size, c) * a, SIGNED(size, c) * b};                   \
        if ((IS_INFINITE(a) || IS_INFINITE(b)) && IS_FINITE(c) && IS_FINITE(d)) DIRECTION(a, b);         \
        else if ((IS_INFINITE(c) || IS_INFINITE(d)) && IS_FINITE(a) && IS_FINITE(b)) DIRECTION(c, d), size = 0; \
        else return z;                                                                                   \
        return (name){size * (a * c + b * d), size * (b * c - a * d)};                                   \
    }                                                                                                    \
                                                                                                         \
    static type power_##name(type base, int exponent) {                                                  \
        type result = 1;                                                                                 \
        for (unsigned rest = exponent < 0 ? -(unsigned)exponent : (unsigned)exponent; rest; rest >>= 1) { \
            if (rest & 1) result *= base;                                                                \
            if (rest > 1) base *= base;                                                                  \
        }                                                                                                \
        return exponent < 0 ? 1 / result : result;                                                       \
    }

DEFINE(float, single)
DEFINE(double, twice)
DEFINE(long double, quad)

EXPORT single __mulsc3(float a, float b, float c, float d) { return multiply_single(a, b, c, d); }
EXPORT twice __muldc3(double a, double b, double c, double d) { return multiply_twice(a, b, c, d); }
EXPORT quad __multc3(long double a, long double b, long double c, long double d) { return multiply_quad(a, b, c, d); }

// Extreme operands could overflow or underflow on the way, so they are divided in the next wider type.
#define IS_MODERATE(x, limit) ((x) == 0 || (MAGNITUDE(x) < (limit) && MAGNITUDE(x) > 1 / (limit)))
#define ARE_MODERATE(limit) \
    (IS_MODERATE(a, limit) && IS_MODERATE(b, limit) && IS_MODERATE(c, limit) && IS_MODERATE(d, limit))

EXPORT single __divsc3(float a, float b, float c, float d) {
    if (ARE_MODERATE(0x1p30f)) return divide_single(a, b, c, d);
    twice z = divide_twice(a, b, c, d);
    return (single){z.re, z.im};
}

EXPORT twice __divdc3(double a, double b, double c, double d) {
    if (ARE_MODERATE(0x1p250)) return divide_twice(a, b, c, d);
    quad z = divide_quad(a, b, c, d);
    return (twice){z.re, z.im};
}

// The power of two that brings the larger part of a number well within the range.
static long double moderating(long double re, long double im) {
    long double larger = MAGNITUDE(re) < MAGNITUDE(im) ? MAGNITUDE(im) : MAGNITUDE(re);
    return larger > 0x1p16380L ? 0x1p-4L : larger < 0x1p-16000L ? 0x1p400L : 1;
}

// There is no wider type, so the operands are scaled instead.
EXPORT quad __divtc3(long double a, long double b, long double c, long double d) {
    long double above = moderating(a, b), below = moderating(c, d);
    quad z = divide_quad(a * above, b * above, c * below, d * below);
    return (quad){z.re * (below / above), z.im * (below / above)};
}

EXPORT float __powisf2(float base, int exponent) { return power_single(base, exponent); }
EXPORT double __powidf2(double base, int exponent) { return power_twice(base, exponent); }
EXPORT long double __powitf2(long double base, int exponent) { return power_quad(base, exponent); }

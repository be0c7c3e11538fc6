// Prints what the transcendental functions give: the name, the format, the rounding mode, the arguments and the result
// as words, the flags and errno. accuracy_judge.c reads that.
#define _GNU_SOURCE
#include <errno.h>
#include <fenv.h>
#include <math.h>

#include "cases.h"

enum format { DOUBLE, FLOAT, QUAD };

// atanh(-0.9375) needs the logarithm of a number that all but cancels against the table.
static const double SPECIAL[] = {0, -0.0, 1, -1, 2, -2, 0.5, -0.5, 3, -3, -0.9375, INFINITY, -INFINITY, NAN};
enum { SPECIALS = sizeof SPECIAL / sizeof *SPECIAL };

// The worst cases of reduction in each precision; zeros of lgamma; and arguments at which results leave the range.
static const double HARD[] = {
    0x1.6ac5b262ca1ffp+849, 0x1.f37c8ap+95, M_PI_2, M_PI, -2.4570247382208006, -2.7476826467274127, -3.1435808883499798,
    -3.9552942848585979, -4.0393618397405371, -5.0082181683225935, -9.9999997244266296, 1, 2, 709.782712893384,
    -745.13321910194111, 88.722839, -103.97208, 171.62437695630272, 35.040096, 710.47586007394386, 89.415986,
    27.226017111, 10.054195, 11356.523406294143, -11433.462743336298, 1755.5483429, 106.9, 128, 4};

static double uniform(void) { return ((uint64_t)random32() << 21 ^ random32()) * 0x1p-53; }

// Edge-biased bits; or evenly within the function's range; or of any small magnitude; or near a hard case.
static quad argument(enum format format, double low, double high) {
    uint32_t choice = random32();
    quad blur = format == QUAD ? 1 + (quad)ldexp(uniform(), -53) : 1;
    switch (choice % 8) {
    case 0: case 1: return format == FLOAT ? any_float() : format == DOUBLE ? any_double() : any_quad();
    case 2: return blur * ldexp(uniform() - 0.5, (int32_t)random32() >> (choice & 8 ? 28 : 26));
    case 3: {
        quad hard = choice & 8 ? HARD[(choice >> 8) % (sizeof HARD / sizeof *HARD)] : choice & 16 ? 1 : -1;
        int places = format == FLOAT ? 28 : format == DOUBLE ? 57 : 117;
        return hard + hard * ldexp(uniform() - 0.5, -(int)(random32() % places));
    }
    default: return blur * (low + (high - low) * uniform());
    }
}

static void print_words(quad value) {
    union { quad real; uint64_t bits[2]; } pun = {value};
    printf(" %llx %llx", (unsigned long long)pun.bits[0], (unsigned long long)pun.bits[1]);
}

#define CALL(type) do { \
    volatile type narrow_x = x, narrow_y = y, narrow_result; \
    x = narrow_x, y = narrow_y; \
    errno = 0; \
    fesetround(mode); \
    feclearexcept(FE_ALL_EXCEPT); \
    narrow_result = is_binary ? ((type (*)(type, type))function)(narrow_x, narrow_y) : \
        ((type (*)(type))function)(narrow_x); \
    flags = FE_ALL_EXCEPT ? fetestexcept(FE_ALL_EXCEPT) : -1, error = errno; \
    fesetround(FE_TONEAREST); \
    result = narrow_result; \
} while (0)

static void report(const char *name, void *function, enum format format, int is_binary, int mode, quad x, quad y) {
    quad result;
    int flags, error;
    if (format == FLOAT) CALL(float);
    else if (format == DOUBLE) CALL(double);
    else CALL(quad);
    printf("%s %d %d", name, format, mode);
    print_words(x), print_words(y), print_words(result);
    printf(" %d %d\n", flags, error == EDOM ? 1 : error == ERANGE ? 2 : 0);
}

// Conversion makes a signalling NaN quiet.
static quad quiet(quad x) { return x == x ? x : NAN; }

static void try(const char *name, void *function, enum format format, int is_binary, double low, double high) {
    for (int i = 0; i < SPECIALS * (is_binary ? SPECIALS : 1); i++) {
        report(name, function, format, is_binary, FE_TONEAREST, SPECIAL[i % SPECIALS], SPECIAL[i / SPECIALS]);
    }
    for (int i = 0; i < (format == QUAD ? CASES / 12 + 10 : CASES); i++) {
        quad x = argument(format, low, high), y = is_binary ? argument(format, low, high) : 0;
        // Powers whose results spread over the whole range, and powers by integers.
        if (name[0] == 'p' && i % 3 == 0) {
            double spread = format == FLOAT ? 210 : format == DOUBLE ? 1500 : 23000;
            x = format == FLOAT ? fabsf(x) : fabsl(x);
            y = (uniform() - 0.5) * spread / (format == QUAD ? logl(x) : log(x));
        }
        if (name[0] == 'p' && i % 3 == 1) y = roundl(y);
        report(name, function, format, is_binary, FE_ALL_EXCEPT && i % 2 ? random32() % 4 : 0, quiet(x), quiet(y));
    }
}

#define EACH(name, is_binary, low, high) try(#name, name, DOUBLE, is_binary, low, high), \
    try(#name, name##f, FLOAT, is_binary, low, high), try(#name, name##l, QUAD, is_binary, low, high)
#define UNARY(name, low, high) EACH(name, 0, low, high)

// C17 has no exp10l.
static quad exp10l(quad x) { return powl(10, x); }

int main(void) {
    UNARY(sin, -10, 10), UNARY(cos, -10, 10), UNARY(tan, -10, 10);
    UNARY(asin, -1, 1), UNARY(acos, -1, 1), UNARY(atan, -4, 4), EACH(atan2, 1, -4, 4);
    UNARY(sinh, -5, 5), UNARY(cosh, -90, 90), UNARY(tanh, -5, 5);
    UNARY(asinh, -3, 3), UNARY(acosh, 1, 3), UNARY(atanh, -1, 1);
    UNARY(exp, -750, 750), UNARY(exp2, -150, 150), UNARY(exp10, -45, 45), UNARY(expm1, -2, 2);
    UNARY(log, 0, 3), UNARY(log2, 0, 3), UNARY(log10, 0, 3), UNARY(log1p, -1, 1);
    UNARY(sqrt, 0, 9), UNARY(cbrt, -9, 9), EACH(hypot, 1, -9, 9), EACH(pow, 1, -9, 9);
    UNARY(erf, -4, 4), UNARY(erfc, -3, 28), UNARY(lgamma, -40, 40), UNARY(lgamma, -6, 4);
    UNARY(tgamma, -190, 175), UNARY(tgamma, -42, 36);
}

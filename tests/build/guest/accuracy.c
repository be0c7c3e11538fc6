// Prints what the transcendental functions give: the name, the rounding mode, the arguments and the result as words,
// the flags and errno. accuracy_judge.c reads that.
#define _GNU_SOURCE
#include <errno.h>
#include <fenv.h>
#include <math.h>

#include "cases.h"

static const double SPECIAL[] = {0, -0.0, 1, -1, 2, -2, 0.5, -0.5, 3, -3, INFINITY, -INFINITY, NAN};
enum { SPECIALS = sizeof SPECIAL / sizeof *SPECIAL };

// The worst cases of reduction in each precision; zeros of lgamma; and arguments at which results leave the range.
static const double HARD[] = {
    0x1.6ac5b262ca1ffp+849, 0x1.f37c8ap+95, M_PI_2, M_PI, -2.4570247382208006, -2.7476826467274127, -3.1435808883499798,
    -3.9552942848585979, -4.0393618397405371, -5.0082181683225935, -9.9999997244266296, 1, 2, 709.782712893384,
    -745.13321910194111, 88.722839, -103.97208, 171.62437695630272, 35.040096, 710.47586007394386, 89.415986,
    27.226017111, 10.054195};

static double uniform(void) { return ((uint64_t)random32() << 21 ^ random32()) * 0x1p-53; }

// Edge-biased bits; or evenly within the function's range; or of any small magnitude; or near a hard case.
static double argument(int is_single, double low, double high) {
    uint32_t choice = random32();
    switch (choice % 8) {
    case 0: case 1: return is_single ? any_float() : any_double();
    case 2: return ldexp(uniform() - 0.5, (int)(choice >> 8) % 16 - 8);
    case 3: {
        double hard = choice & 8 ? HARD[(choice >> 8) % (sizeof HARD / sizeof *HARD)] : choice & 16 ? 1 : -1;
        return hard + ldexp(hard * (uniform() - 0.5), -(int)(random32() % (is_single ? 28 : 57)));
    }
    default: return low + (high - low) * uniform();
    }
}

static void print_words(double value) {
    union { double real; uint64_t bits; } pun = {value};
    printf(" %llx", (unsigned long long)pun.bits);
}

static void report(const char *name, void *function, int is_single, int is_binary, int mode, double x, double y) {
    if (is_single) x = (float)x, y = (float)y;
    float narrow_x = x, narrow_y = y;
    double result;
    errno = 0;
    fesetround(mode);
    feclearexcept(FE_ALL_EXCEPT);
    if (is_single) {
        result = is_binary ? ((float (*)(float, float))function)(narrow_x, narrow_y) :
            ((float (*)(float))function)(narrow_x);
    } else {
        result = is_binary ? ((double (*)(double, double))function)(x, y) : ((double (*)(double))function)(x);
    }
    int flags = FE_ALL_EXCEPT ? fetestexcept(FE_ALL_EXCEPT) : -1, error = errno;
    fesetround(FE_TONEAREST);
    printf("%s %d %d", name, is_single, mode);
    print_words(x), print_words(y), print_words(result);
    printf(" %d %d\n", flags, error == EDOM ? 1 : error == ERANGE ? 2 : 0);
}

// Conversion makes a signalling NaN quiet.
static double quiet(double x) { return x == x ? x : NAN; }

static void try(const char *name, void *function, int is_single, int is_binary, double low, double high) {
    for (int i = 0; i < SPECIALS * (is_binary ? SPECIALS : 1); i++) {
        report(name, function, is_single, is_binary, FE_TONEAREST, SPECIAL[i % SPECIALS], SPECIAL[i / SPECIALS]);
    }
    for (int i = 0; i < CASES; i++) {
        double x = argument(is_single, low, high), y = is_binary ? argument(is_single, low, high) : 0;
        // Powers whose results spread over the whole range, and powers by integers.
        if (name[0] == 'p' && i % 3 == 0) {
            x = fabs(x), y = (uniform() - 0.5) * (is_single ? 210 : 1500) / log(is_single ? (float)x : x);
        }
        if (name[0] == 'p' && i % 3 == 1) y = round(y);
        report(name, function, is_single, is_binary, FE_ALL_EXCEPT && i % 2 ? random32() % 4 : 0, quiet(x), quiet(y));
    }
}

#define BOTH(name, is_binary, low, high) try(#name, name, 0, is_binary, low, high), \
    try(#name, name##f, 1, is_binary, low, high)
#define UNARY(name, low, high) BOTH(name, 0, low, high)

int main(void) {
    UNARY(sin, -10, 10), UNARY(cos, -10, 10), UNARY(tan, -10, 10);
    UNARY(asin, -1, 1), UNARY(acos, -1, 1), UNARY(atan, -4, 4), BOTH(atan2, 1, -4, 4);
    UNARY(sinh, -5, 5), UNARY(cosh, -90, 90), UNARY(tanh, -5, 5);
    UNARY(asinh, -3, 3), UNARY(acosh, 1, 3), UNARY(atanh, -1, 1);
    UNARY(exp, -750, 750), UNARY(exp2, -150, 150), UNARY(exp10, -45, 45), UNARY(expm1, -2, 2);
    UNARY(log, 0, 3), UNARY(log2, 0, 3), UNARY(log10, 0, 3), UNARY(log1p, -1, 1);
    UNARY(sqrt, 0, 9), UNARY(cbrt, -9, 9), BOTH(hypot, 1, -9, 9), BOTH(pow, 1, -9, 9);
    UNARY(erf, -4, 4), UNARY(erfc, -3, 28), UNARY(lgamma, -40, 40), UNARY(lgamma, -6, 4);
    UNARY(tgamma, -190, 175), UNARY(tgamma, -42, 36);
}

// Judges the lines of accuracy.c by MPFR, on the host. It prints each fault, and then each function's worst error.
#define MPFR_WANT_FLOAT128
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#include <mpfr.h>

enum { UNDERFLOW = 2, OVERFLOW = 4, DIVIDE_BY_ZERO = 8, INVALID = 16, DOMAIN_ERROR = 1, RANGE_ERROR = 2 };

static int mpfr_log_gamma(mpfr_ptr result, mpfr_srcptr x, mpfr_rnd_t mode) {
    return mpfr_lgamma(result, &(int){0}, x, mode);
}

#define NAMED(name, function) {#name, function, NULL, {0}}
#define UNARY(name) NAMED(name, mpfr_##name)
#define BINARY(name) {#name, NULL, mpfr_##name, {0}}

static struct function {
    const char *name;
    int (*unary)(mpfr_ptr, mpfr_srcptr, mpfr_rnd_t), (*binary)(mpfr_ptr, mpfr_srcptr, mpfr_srcptr, mpfr_rnd_t);
    double worst[3];
} functions[] = {
    UNARY(sin), UNARY(cos), UNARY(tan), UNARY(asin), UNARY(acos), UNARY(atan), BINARY(atan2), UNARY(sinh), UNARY(cosh),
    UNARY(tanh), UNARY(asinh), UNARY(acosh), UNARY(atanh), UNARY(exp), UNARY(exp2), UNARY(exp10), UNARY(expm1),
    UNARY(log), UNARY(log2), UNARY(log10), UNARY(log1p), UNARY(sqrt), UNARY(cbrt), BINARY(hypot), BINARY(pow),
    UNARY(erf), UNARY(erfc), NAMED(lgamma, mpfr_log_gamma), NAMED(tgamma, mpfr_gamma),
};

union pun {
    unsigned long long bits[2];
    _Float128 real;
};

// Of double, float and long double: the digits, and the least and the greatest exponent.
static const int FORMATS[][3] = {{53, -1021, 1024}, {24, -125, 128}, {113, -16381, 16384}};

int main(void) {
    char name[16];
    int format, mode, flags, error, faults = 0;
    union pun x, y, result;
    mpfr_t a, b, exact, largest;
    mpfr_inits2(160, a, b, exact, largest, NULL);
    while (scanf("%15s %d %d %llx %llx %llx %llx %llx %llx %d %d", name, &format, &mode, x.bits, x.bits + 1, y.bits,
                 y.bits + 1, result.bits, result.bits + 1, &flags, &error) == 11) {
        struct function *function = functions;
        while (strcmp(function->name, name) != 0) function++;
        mpfr_set_float128(a, x.real, MPFR_RNDN), mpfr_set_float128(b, y.real, MPFR_RNDN);
        mpfr_clear_flags();
        int is_inexact = function->unary ? function->unary(exact, a, MPFR_RNDN) :
            function->binary(exact, a, b, MPFR_RNDN);
        int is_pole = mpfr_divby0_p(), is_invalid = mpfr_nan_p(exact) && !isnan(x.real) && !isnan(y.real);
        // Where C and MPFR differ: lgamma(-inf) is no error.
        if (isinf(x.real) && mpfr_inf_p(exact)) is_pole = 0;

        int digits = FORMATS[format][0], least = FORMATS[format][1], most = FORMATS[format][2];
        int expected = is_pole ? DIVIDE_BY_ZERO : is_invalid ? INVALID : 0;
        int optional = 1, is_right;
        double ulps = 0;
        if (!mpfr_regular_p(exact) && !is_inexact) {
            _Float128 wanted = mpfr_get_float128(exact, MPFR_RNDN);
            is_right = isnan(wanted) ? isnan(result.real) : memcmp(&wanted, &result.real, sizeof wanted) == 0;
        } else {
            long exponent = mpfr_zero_p(exact) ? least - 199 : mpfr_inf_p(exact) ? most + 99 : mpfr_get_exp(exact);
            expected = exponent > most ? OVERFLOW : exponent < least - 1 && is_inexact ? UNDERFLOW : 0;
            optional |= exponent == most || exponent == most + 1 ? OVERFLOW : 0;
            optional |= exponent <= least ? UNDERFLOW & ~expected : 0;
            is_right = !signbit(result.real) == !mpfr_signbit(exact);
            // Beyond the range, both numbers count as the first power of two that is too large.
            mpfr_set_si_2exp(largest, 1, most, MPFR_RNDN);
            mpfr_abs(exact, exact, MPFR_RNDN), mpfr_min(exact, exact, largest, MPFR_RNDN);
            mpfr_set_float128(a, __builtin_fabsf128(result.real), MPFR_RNDN), mpfr_min(a, a, largest, MPFR_RNDN);
            mpfr_sub(a, a, exact, MPFR_RNDN);
            mpfr_mul_2si(a, a, digits - (exponent < least ? least : exponent > most ? most : exponent), MPFR_RNDN);
            ulps = fabs(mpfr_get_d(a, MPFR_RNDN));
            is_right &= !isnan(result.real) && (mode == 0 ? ulps < 1 : ulps <= 1);
        }
        int wanted_error = expected & INVALID ? DOMAIN_ERROR : expected & (DIVIDE_BY_ZERO | OVERFLOW) ? RANGE_ERROR : 0;
        int may_be_range_error = (expected | optional) & (UNDERFLOW | OVERFLOW);
        if (error != wanted_error && !(may_be_range_error && (optional & OVERFLOW || error == RANGE_ERROR))) {
            is_right = 0;
        }
        if (flags >= 0 && (flags | optional) != (expected | optional)) is_right = 0;
        if (mode == 0 && ulps > function->worst[format]) function->worst[format] = ulps;
        if (!is_right && faults++ < 40) {
            printf("fault: %s%c(%La, %La) in mode %d is %La: %g ulp, flags %d, errno %d\n", name, " fl"[format],
                   (long double)x.real, (long double)y.real, mode, (long double)result.real, ulps, flags, error);
        }
    }
    int is_complete = 1;
    for (struct function *function = functions; function < (&functions)[1]; function++) {
        printf("%s %.3f %.3f %.3f\n", function->name, function->worst[0], function->worst[1], function->worst[2]);
        is_complete &= function->worst[0] > 0 && function->worst[1] > 0 && function->worst[2] > 0;
    }
    return faults > 0 || !is_complete;
}

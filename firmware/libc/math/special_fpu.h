// The gamma function and its logarithm, on the FPU.
#include "exponential_fpu.h"

#if HAS_FPU

// ln gamma(2 + t), for t from -1/2 to 1/2.
INLINE struct twofold log_gamma_near_two(real t) {
    struct twofold slope = times_real(TWOFOLD_GAMMA_SQUARE, t);
    slope.low = fused(t * t, EVALUATE(GAMMA_CUBIC, t), slope.low);
    struct twofold ratio = ordered_sum(TWOFOLD_GAMMA_LINEAR.high, slope.high);
    return times_real(renormalised(with_more_low(ratio, TWOFOLD_GAMMA_LINEAR.low + slope.low)), t);
}

// By the recurrence, gamma(whole + rest) is gamma(2 + rest) times this if `whole` is over 2, and else over this.
INLINE struct twofold recurrence_product(real whole, real rest) {
    struct twofold result = twofold_of(1);
    for (real i = 2; i < whole; i++) result = times_real(result, rest + i);
    for (real i = whole; i < 1; i++) result = times_real(result, rest + i);
    if (whole < 2) result = twofold_product(result, ordered_sum(1, rest));
    return renormalised(result);
}

INLINE int tgamma_on_fpu(real *result, real x) {
    if (!is_between(x, TINY, 5) || x < -16) return 0;
    real whole = nearest_whole(x, 1), rest = x - whole;
    if (rest == 0 && whole <= 0) return 0;
    struct reduced_exponential parts = reduce_exponential(log_gamma_near_two(rest));
    struct twofold near_two = twofold_scaled(renormalised(growth(parts)), parts.scale);
    struct twofold factors = recurrence_product(whole, rest);
    return *result = collapsed(whole < 2 ? twofold_quotient(near_two, factors) : twofold_product(near_two, factors)), 1;
}

INLINE int lgamma_on_fpu(real *result, real x, int *sign) {
    if (!is_between(x, SMALL, FRACTION - 1) || x < 0) return 0;
    *sign = 1;
    if (x >= 8) {
        real inverse = 1 / x, tail = fused(inverse, EVALUATE(STIRLING_RATIO, inverse * inverse), REAL_LN_ROOT_TWO_PI);
        struct twofold leading = plus_real(times_real(twofold_log(twofold_of(x), 0), x - 0.5f), -x);
        return *result = leading.high + (leading.low + tail), 1;
    }
    real whole = nearest_whole(x, 1), rest = x - whole;
    struct twofold total = log_gamma_near_two(rest);
    if (whole != 2) {
        struct twofold logarithm = twofold_log(recurrence_product(whole, rest), 1);
        total = twofold_sum(total, whole < 2 ? twofold_negated(logarithm) : logarithm);
    }
    return *result = collapsed(total), 1;
}

#endif

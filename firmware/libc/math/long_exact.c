// The functions on long double whose results are exact or correctly rounded.
#include <limits.h>
#include <math.h>

#include "../../start/export.h"
#include "big.h"

// A root that is not exact lies further than this many bits from any result, and from any midpoint of two.
enum { ROOT_BITS = 240 };

EXPORT long double sqrtl(long double x) {
    if (is_nan(x) || x == 0 || x == INFINITY) return quieted(x);
    return x < 0 ? domain_error() : packed(shortened(root(extend(x)), ROOT_BITS));
}

EXPORT long double fmal(long double x, long double y, long double z) {
    if (!is_ordinary(x) || !is_ordinary(y)) return x * y + z;
    if (!is_finite(z)) return quieted(z);
    struct big result = sum(product(extend(x), extend(y)), extend(z));
    return packed(is_zero(result) ? with_sign(result, is_zero_sum_negative()) : result);
}

static long double to_whole(long double value, enum rounding direction) {
    if (!is_finite(value)) return quieted(value);
    struct big x = extend(value), whole = truncated(x), rest = difference(x, whole);
    int is_away = direction == (x.is_negative ? DOWN : UP) && !is_zero(rest);
    if (direction == NEAREST_AWAY || (direction == NEAREST_EVEN && low_word(whole) & 1)) is_away = rest.exponent == -1;
    else if (direction == NEAREST_EVEN) is_away = is_smaller(POWER_OF_TWO(-1), rest);
    return packed(is_away ? sum(whole, with_sign(UNITY, x.is_negative)) : whole);
}

EXPORT long double truncl(long double x) { return to_whole(x, TOWARD_ZERO); }
EXPORT long double floorl(long double x) { return to_whole(x, DOWN); }
EXPORT long double ceill(long double x) { return to_whole(x, UP); }
EXPORT long double roundl(long double x) { return to_whole(x, NEAREST_AWAY); }
EXPORT long double nearbyintl(long double x) { return to_whole(x, rounding_mode()); }

EXPORT long double rintl(long double x) {
    long double whole = to_whole(x, rounding_mode());
    if (whole != x && !is_nan(x)) raise_flags(INEXACT);
    return whole;
}

EXPORT long lroundl(long double x) { return roundl(x); }
EXPORT long lrintl(long double x) { return rintl(x); }
EXPORT long long llroundl(long double x) { return roundl(x); }
EXPORT long long llrintl(long double x) { return rintl(x); }

EXPORT long double modfl(long double x, long double *whole) {
    *whole = to_whole(x, TOWARD_ZERO);
    return __builtin_copysignl(*whole == x ? 0 : x - *whole, x);
}

// The remainder of a quotient that is truncated, or rounded to nearest even. `low_bits` gets the quotient's.
static long double remainder_of(long double x, long double y, int is_nearest, int *low_bits) {
    unsigned count = *low_bits = 0;
    if (is_nan(x) || is_nan(y)) return x + y;
    if (!is_finite(x) || y == 0) return domain_error();
    struct big rest = with_sign(extend(x), 0), divisor = with_sign(extend(y), 0);
    while (!is_smaller(rest, divisor)) {
        int place = rest.exponent - divisor.exponent;
        place -= is_smaller(rest, doubled(divisor, place));
        rest = difference(rest, doubled(divisor, place));
        if (place < 32) count += 1u << place;
    }
    struct big twice = doubled(rest, 1);
    int is_over = is_nearest && (count & 1 ? !is_smaller(twice, divisor) : is_smaller(divisor, twice));
    if (is_over) rest = difference(rest, divisor), count++;
    *low_bits = is_negative(x) != is_negative(y) ? -(count & INT_MAX) : count & INT_MAX;
    return packed(with_sign(rest, is_negative(x) != is_over));
}

EXPORT long double fmodl(long double x, long double y) { return remainder_of(x, y, 0, &(int){0}); }
EXPORT long double remainderl(long double x, long double y) { return remainder_of(x, y, 1, &(int){0}); }
EXPORT long double remquol(long double x, long double y, int *low) { return remainder_of(x, y, 1, low); }

EXPORT long double scalblnl(long double x, long power) {
    power = power > HUGE_EXPONENT ? HUGE_EXPONENT : power < -HUGE_EXPONENT ? -HUGE_EXPONENT : power;
    return is_ordinary(x) ? packed(doubled(extend(x), power)) : quieted(x);
}

EXPORT long double scalbnl(long double x, int power) { return scalblnl(x, power); }
EXPORT long double ldexpl(long double x, int power) { return scalblnl(x, power); }

EXPORT long double frexpl(long double x, int *power) {
    *power = is_ordinary(x) ? extend(x).exponent + 1 : 0;
    return scalblnl(x, -*power);
}

EXPORT int ilogbl(long double x) {
    return is_ordinary(x) ? extend(x).exponent : (domain_error(), x == 0 ? FP_ILOGB0 : INT_MAX);
}

EXPORT long double logbl(long double x) {
    return !is_finite(x) ? quieted(__builtin_fabsl(x)) : x == 0 ? pole_error(1) : extend(x).exponent;
}

EXPORT long double nanl(const char *payload) { return (void)payload, NAN; }

static long double extreme(long double x, long double y, int wants_larger) {
    if (is_nan(x) || is_nan(y)) return quieted(is_nan(x) ? y : x);
    return (x == y ? is_negative(y) : x > y) == wants_larger ? x : y;
}

EXPORT long double fminl(long double x, long double y) { return extreme(x, y, 0); }
EXPORT long double fmaxl(long double x, long double y) { return extreme(x, y, 1); }

EXPORT long double fdiml(long double x, long double y) {
    long double result = islessequal(x, y) ? 0 : x - y;
    if (result == INFINITY && is_finite(x) && is_finite(y)) errno = ERANGE;
    return result;
}

EXPORT long double nextafterl(long double from, long double to) {
    if (is_nan(from) || is_nan(to)) return from + to;
    if (from == to) return to;
    union long_pun next = {from == 0 ? __builtin_copysignl(0, to) : from};
    int grows = (from < to) != is_negative(next.real);
    for (uint32_t *word = next.words; (grows ? ++*word : (*word)--) == 0;) word++;
    if (!isnormal(next.real)) {
        errno = ERANGE;
        if (is_finite(next.real)) raise_flags(UNDERFLOW | INEXACT);
        else raise_flags(OVERFLOW | INEXACT);
    }
    return next.real;
}

EXPORT long double nexttowardl(long double from, long double to) { return nextafterl(from, to); }

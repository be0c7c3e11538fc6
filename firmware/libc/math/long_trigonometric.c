// The circular functions and their inverses, on long double.
#include <math.h>

#include "../../start/export.h"
#include "long_series.h"

// Payne and Hanek's method. The words of 2/pi that would only add whole turns are skipped. Those after them leave
// enough of the rest even for the number that lies nearest to a multiple of pi/2.
static struct big without_quarter_turns(struct big x, unsigned *quarters) {
    enum { USED_WORDS = 14 };
    *quarters = 0;
    if (x.exponent < -1) return x;
    struct big rest = of_word(0);
    int first = x.exponent < 129 ? 0 : (x.exponent - 129) / 32, whole;
    for (int i = first; i < first + USED_WORDS; i++, *quarters += whole) {
        rest = split_nearest(sum(rest, doubled(product(of_word(TWO_OVER_PI[i]), x), -32 * (i + 1))), &whole);
    }
    return product(rest, doubled(PI, -1));
}

// The sine of the rest plus so many quarter turns.
static struct big sine_at(struct big rest, unsigned quarters) {
    struct big result = factorial_series(quarters & 1 ? UNITY : rest, negated(product(rest, rest)), ~quarters & 1, 2);
    return quarters & 2 ? negated(result) : result;
}

static long double without_angle(long double x) { return is_nan(x) ? quieted(x) : domain_error(); }

enum circular { SINE, COSINE, TANGENT };

static long double circular(long double x, enum circular kind) {
    if (!is_finite(x)) return without_angle(x);
    if (x == 0) return kind == COSINE ? 1 : x;
    unsigned quarters;
    struct big rest = without_quarter_turns(extend(x), &quarters), result = sine_at(rest, quarters + (kind == COSINE));
    return rounded(kind == TANGENT ? quotient(result, sine_at(rest, quarters + 1)) : result);
}

EXPORT long double sinl(long double x) { return circular(x, SINE); }
EXPORT long double cosl(long double x) { return circular(x, COSINE); }
EXPORT long double tanl(long double x) { return circular(x, TANGENT); }

// The angle of the point (x, y), from the nearest multiple of pi/4.
static long double angle_of(struct big y, struct big x) {
    int is_steep = is_smaller(x, y);
    struct big across = with_sign(is_steep ? x : y, 0), along = with_sign(is_steep ? y : x, 0), angle = across;
    if (!is_zero(across)) {
        int is_diagonal = is_smaller(along, product(over_word(of_word(12), 5), across));
        angle = is_diagonal ? quotient(difference(across, along), sum(across, along)) : quotient(across, along);
        angle = odd_series(angle, negated(product(angle, angle)));
        if (is_diagonal) angle = sum(angle, doubled(PI, -2));
    }
    if (is_steep) angle = difference(doubled(PI, -1), angle);
    if (x.is_negative) angle = difference(PI, angle);
    return rounded(with_sign(angle, y.is_negative));
}

EXPORT long double atan2l(long double y, long double x) {
    if (is_nan(x) || is_nan(y)) return x + y;
    return angle_of(extend(is_finite(y) && !is_finite(x) ? __builtin_copysignl(0, y) : y), extend(x));
}

EXPORT long double atanl(long double x) { return is_nan(x) ? quieted(x) : angle_of(extend(x), UNITY); }

static long double arc_sine_or_cosine(long double value, int is_cosine) {
    if (is_nan(value) || __builtin_fabsl(value) > 1) return without_angle(value);
    struct big x = extend(value), other = root(difference(UNITY, product(x, x)));
    return is_cosine ? angle_of(other, x) : angle_of(x, other);
}

EXPORT long double asinl(long double x) { return arc_sine_or_cosine(x, 0); }
EXPORT long double acosl(long double x) { return arc_sine_or_cosine(x, 1); }

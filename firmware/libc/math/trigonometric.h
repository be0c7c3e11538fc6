// The circular functions and their inverses.
#include "extended.h"

// An angle as whole quarter turns, and what is left: at most pi/4 either way.
struct reduced_angle {
    unsigned quarters;
    struct extended rest;
};

// Payne and Hanek's method: of the bits of 2/pi, those that would add whole turns are skipped, and three words after
// them leave a full word of the rest even for the number that lies nearest to a multiple of pi/2.
ARITHMETIC struct reduced_angle reduce_angle(bits value) {
    struct extended x = extend(value & ~SIGN);
    if (x.exponent < -1) return (struct reduced_angle){0, x};
    unsigned position = x.exponent - FRACTION - 2 + WIDTH, shift = position % WIDTH;
    const bits *words = TWO_OVER_PI + position / WIDTH;
#define WINDOW(i) (words[i] << shift | words[i + 1] >> 1 >> (WIDTH - 1 - shift))
    bits whole = x.significand >> (SPARE + 1);
    struct pair ends = {whole * WINDOW(0), high_product(whole, WINDOW(2))};
    struct pair turns = pair_sum(ends, full_product(whole, WINDOW(1)));
    unsigned quarters = (turns.high + (SIGN >> 2)) >> (WIDTH - 2);
    turns.high -= (bits)quarters << (WIDTH - 2);
    return (struct reduced_angle){quarters, product(of_pair(turns, 2), doubled(PI, -1))};
}

// The sine of the rest plus so many quarter turns.
ARITHMETIC struct extended sine_at(struct extended rest, unsigned quarters) {
    struct extended square = product(rest, rest);
    struct extended result =
        quarters & 1 ? POLYNOMIAL(COSINE, square, -1) : product(rest, POLYNOMIAL(SINE_RATIO, square, -1));
    return quarters & 2 ? negated(result) : result;
}

INLINE bits without_angle(bits x) { return is_nan(x) ? quieted(x) : domain_error(); }

static inline bits sine_or_cosine(bits x, int is_cosine) {
    if (!is_finite(x)) return without_angle(x);
    if (is_zero(x)) return is_cosine ? ONE : x;
    struct reduced_angle angle = reduce_angle(x);
    return rounded(sine_at(angle.rest, angle.quarters + (is_cosine ? 1 : x & SIGN ? 2 : 0)));
}

INLINE bits tangent(bits x) {
    if (!is_finite(x)) return without_angle(x);
    if (is_zero(x)) return x;
    struct reduced_angle angle = reduce_angle(x);
    struct extended sine = sine_at(angle.rest, angle.quarters + (x & SIGN ? 2 : 0));
    return rounded(quotient(sine, sine_at(angle.rest, angle.quarters + 1)));
}

// The angle of the point (x, y), from the nearest multiple of pi/4.
static inline bits angle_of(struct extended y, struct extended x) {
    int is_below = y.is_negative, is_left = x.is_negative, is_steep = is_smaller(x, y);
    struct extended across = with_sign(is_steep ? x : y, 0), along = with_sign(is_steep ? y : x, 0), angle = across;
    if (across.significand != 0) {
        const struct extended tangent_of_pi_8 = {SIGN / 16 * 27, -2, 0};
        int is_diagonal = is_smaller(product(along, tangent_of_pi_8), across);
        angle = is_diagonal ? quotient(difference(across, along), sum(across, along)) : quotient(across, along);
        struct extended square = product(angle, angle);
        angle = product(angle, POLYNOMIAL(ARCTANGENT_RATIO, square, 1));
        if (is_diagonal) angle = sum(angle, doubled(PI, -2));
    }
    if (is_steep) angle = difference(doubled(PI, -1), angle);
    if (is_left) angle = difference(PI, angle);
    return rounded(with_sign(angle, is_below));
}

INLINE bits arc_tangent(bits y, bits x) {
    if (is_nan(x) || is_nan(y)) return nan_result(x, y);
    return angle_of(extend(is_finite(y) && !is_finite(x) ? y & SIGN : y), extend(x));
}

static inline bits arc_sine_or_cosine(bits value, int is_cosine) {
    if ((value & ~SIGN) > ONE) return without_angle(value);
    struct extended x = extend(value), other = root(product(difference(UNITY, x), sum(UNITY, x)));
    return is_cosine ? angle_of(other, x) : angle_of(x, other);
}

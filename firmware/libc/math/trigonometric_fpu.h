// The circular functions and their inverses, on the FPU.
#include "fpu.h"

#if HAS_FPU

// Up to this power of two, three words of pi/2 leave more than a word of what is left of any angle.
enum { ANGLE_LIMIT = (FRACTION + 5) / 2 };

// Cody and Waite's method. It gives the rest, which is about pi/4 at most.
INLINE struct twofold without_quarter_turns(real x, int *quarters) {
    if (magnitude_of(x) < 0.5f * TWOFOLD_HALF_PI.high) return *quarters = 0, twofold_of(x);
    real count = nearest_whole(x, 1 / TWOFOLD_HALF_PI.high);
    struct twofold middle = exact_product(-count, TWOFOLD_HALF_PI.low);
    middle.low = fused(-count, HALF_PI_THIRD_WORD, middle.low);
    return *quarters = count, plus_real(middle, fused(-count, TWOFOLD_HALF_PI.high, x));
}

// The results of these two are not normal.
INLINE struct twofold twofold_sine(struct twofold x) {
    real square = x.high * x.high, first_order = fused(-0.5f * square, x.low, x.low);
    return (struct twofold){x.high, fused(x.high * square, EVALUATE(SINE_CUBIC, square), first_order)};
}

INLINE struct twofold twofold_cosine(struct twofold x) {
    struct twofold half_square = exact_product(x.high, 0.5f * x.high);
    real tail = fused(half_square.high, half_square.high * EVALUATE(COSINE_QUARTIC, half_square.high),
                      -fused(x.high, x.low, half_square.low));
    return with_more_low(ordered_sum(1, -half_square.high), tail);
}

// The sine of x plus so many quarter turns.
INLINE int shifted_sine_on_fpu(real *result, real x, int shift) {
    if (!is_between(x, TINY, ANGLE_LIMIT)) return 0;
    int quarters;
    struct twofold rest = without_quarter_turns(x, &quarters);
    real value = (quarters + shift) & 1 ? collapsed(twofold_cosine(rest)) : collapsed(twofold_sine(rest));
    return *result = (quarters + shift) & 2 ? -value : value, 1;
}

INLINE int sin_on_fpu(real *result, real x) { return shifted_sine_on_fpu(result, x, 0); }
INLINE int cos_on_fpu(real *result, real x) { return shifted_sine_on_fpu(result, x, 1); }

INLINE int tan_on_fpu(real *result, real x) {
    if (!is_between(x, TINY, ANGLE_LIMIT)) return 0;
    int quarters;
    struct twofold rest = without_quarter_turns(x, &quarters);
    struct twofold sine = renormalised(twofold_sine(rest)), cosine = renormalised(twofold_cosine(rest));
    if (quarters & 1) return *result = -collapsed(twofold_quotient(cosine, sine)), 1;
    return *result = collapsed(twofold_quotient(sine, cosine)), 1;
}

// So many quarter turns, plus an angle that is smaller unless they are none.
INLINE real with_quarter_turns(real quarters, struct twofold angle) {
    struct twofold base = times_real(TWOFOLD_HALF_PI, quarters);
    return collapsed(with_more_low(ordered_sum(base.high, angle.high), base.low + angle.low));
}

// The angle of the point (x, y), as `angle_of` finds it. The ratio of the two is not tiny.
INLINE real rounded_angle(real y, real x) {
    int is_left = x < 0, is_steep = magnitude_of(x) < magnitude_of(y);
    real across = magnitude_of(is_steep ? x : y), along = magnitude_of(is_steep ? y : x), quarters = 0;
    struct twofold angle;
    if (across > 0.4142f * along) {
        angle = twofold_quotient(ordered_sum(-along, across), ordered_sum(along, across)), quarters = 0.5f;
    } else {
        angle = twofold_quotient(twofold_of(across), twofold_of(along));
    }
    real square = angle.high * angle.high;
    angle.low = fused(angle.high * square, EVALUATE(ARCTANGENT_CUBIC, square), fused(-square, angle.low, angle.low));
    if (is_steep) quarters = 1 - quarters;
    if (is_left) quarters = 2 - quarters;
    return with_sign_of(y, with_quarter_turns(quarters, is_steep != is_left ? twofold_negated(angle) : angle));
}

INLINE int atan_on_fpu(real *result, real x) {
    return is_between(x, TINY, -TINY) && (*result = rounded_angle(x, 1), 1);
}

INLINE int atan2_on_fpu(real *result, real y, real x) {
    int power = exponent_of(to_bits(x)) - BIAS;
    if (!is_between(x, -BIAS / 3, BIAS / 3) || !is_between(y, power + TINY, power - TINY)) return 0;
    return *result = rounded_angle(y, x), 1;
}

// For a magnitude of at most 1/2.
INLINE struct twofold twofold_arc_sine(struct twofold x, real square) {
    real first_order = fused(0.5f * square, x.low, x.low);
    return (struct twofold){x.high, fused(x.high * square, EVALUATE(ARCSINE_CUBIC, square), first_order)};
}

// Of a magnitude of at least 1/2, by the half angle.
INLINE struct twofold twofold_arc_cosine(real x) {
    real square = fused(-0.5f, magnitude_of(x), 0.5f);
    return twofold_scaled(twofold_arc_sine(twofold_root(twofold_of(square)), square), 2);
}

INLINE int asin_on_fpu(real *result, real x) {
    if (is_between(x, TINY, -1)) return *result = collapsed(twofold_arc_sine(twofold_of(x), x * x)), 1;
    if (!is_between(x, -1, 0)) return 0;
    return *result = with_sign_of(x, with_quarter_turns(1, twofold_negated(twofold_arc_cosine(x)))), 1;
}

INLINE int acos_on_fpu(real *result, real x) {
    if (is_between(x, TINY, -1)) return *result = with_quarter_turns(1, twofold_arc_sine(twofold_of(-x), x * x)), 1;
    if (!is_between(x, -1, 0)) return 0;
    struct twofold angle = twofold_arc_cosine(x);
    return *result = x > 0 ? collapsed(angle) : with_quarter_turns(2, twofold_negated(angle)), 1;
}

#endif

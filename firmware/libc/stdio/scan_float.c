// Text to floats, correctly rounded and in integer arithmetic alone.
//
// The digits make a long integer. That is multiplied or divided by the power of five, a word's worth at a time, and
// its top words are rounded, with a sticky bit for all the rest.
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "../../start/export.h"
#include "../../support/bits.h"
#include "../../support/wide.h"
#include "scan.h"

// A tie between two doubles has at most 768 digits, and one between long doubles 11,564. Later digits are only sticky.
// Outside the range of decimal exponents, all overflow or vanish. The words hold the most that either needs.
struct capacity {
    int digits, range, words;
};

static const struct capacity FOR_DOUBLE = {770, 330, 96}, FOR_LONG_DOUBLE = {11570, 4970, 1288};

enum { FIVES_IN_WORD = 13, FAR_EXPONENT = 1 << 28 };

// words * 2^twos * 5^fives, and a little more if it is `inexact`.
struct number {
    uint32_t *words;
    int count, twos, fives, inexact;
};

static void multiply_add(struct number *number, uint32_t factor, uint32_t carry) {
    for (int i = 0; i < number->count; i++) {
        uint64_t product = (uint64_t)number->words[i] * factor + carry;
        number->words[i] = product, carry = product >> 32;
    }
    if (carry) number->words[number->count++] = carry;
}

static void divide(struct number *number, uint32_t divisor) {
    int shift = leading_zeros(divisor);
    uint32_t rest = 0;
    for (int i = number->count; i-- > 0;) {
        number->words[i] = divide_two_words(&rest, number->words[i], divisor << shift);
    }
    number->twos += shift, number->inexact |= rest != 0;
    number->count -= number->words[number->count - 1] == 0;
}

static void apply_fives(struct number *number) {
    // Each division takes up to a word.
    int padding = WIDE_WORDS + (number->fives < 0 ? -number->fives / FIVES_IN_WORD + 1 : 0) - number->count;
    if (padding > 0) {
        memmove(number->words + padding, number->words, number->count * sizeof *number->words);
        memset(number->words, 0, padding * sizeof *number->words);
        number->count += padding, number->twos -= 32 * padding;
    }
    for (int left = number->fives < 0 ? -number->fives : number->fives; left > 0;) {
        uint32_t power = 1;
        for (int i = 0; i < FIVES_IN_WORD && left > 0; i++, left--) power *= 5;
        if (number->fives > 0) multiply_add(number, power, 0);
        else divide(number, power);
    }
}

static void to_wide(struct number *number, struct wide *result) {
    apply_fives(number);
    int dropped = number->count - WIDE_WORDS;
    for (int i = 0; i < dropped; i++) number->inexact |= number->words[i] != 0;
    memcpy(result->significand, number->words + dropped, sizeof result->significand);
    result->significand[0] |= number->inexact;
    result->exponent = number->twos + 32 * dropped + 158;
    __wide_normalise(result);
}

// Reads any exponent, and moves `end` past it.
static int read_exponent(struct input *input, int letter, size_t *end) {
    if (!accept(input, letter)) return 0;
    int is_negative = accept_sign(input), exponent = 0;
    for (unsigned digit; (digit = digit_value(peek(input))) < 10; *end = input->count) {
        exponent = exponent < FAR_EXPONENT / 10 ? 10 * exponent + (int)digit : FAR_EXPONENT;
        take(input);
    }
    return is_negative ? -exponent : exponent;
}

static size_t read_finite(struct input *input, struct wide *result, const struct capacity *capacity) {
    uint32_t words[capacity->words], chunk = 0, chunk_scale = 1;
    struct number number = {words, 0, 0, 0, 0};
    int has_digits = accept(input, '0');
    size_t end = has_digits ? input->count : 0;
    unsigned base = has_digits && accept(input, 'x') ? (has_digits = 0, 16) : 10;
    // The value is the digits that are kept, times the base to the power `scale`.
    int kept = 0, most = base == 16 ? 8 * WIDE_WORDS : capacity->digits, scale = 0;
    for (int is_fraction = 0;; take(input)) {
        unsigned digit = digit_value(peek(input));
        if (digit < base && kept < most) {
            kept += kept > 0 || digit > 0, scale -= is_fraction;
            chunk = chunk * base + digit, chunk_scale *= base;
            if (chunk_scale >= 1 << 28) multiply_add(&number, chunk_scale, chunk), chunk = 0, chunk_scale = 1;
        } else if (digit < base) {
            number.inexact |= digit > 0, scale += !is_fraction;
        } else if (peek(input) != '.' || is_fraction++) {
            break;
        }
        if ((has_digits |= digit < base) != 0) end = input->count + 1;
    }
    multiply_add(&number, chunk_scale, chunk);
    int exponent = has_digits ? read_exponent(input, base == 16 ? 'p' : 'e', &end) : 0;
    if (kept == 0) return end;
    number.twos = base == 16 ? 4 * scale + exponent : scale + exponent;
    if (base == 10 && abs(kept + number.twos) <= capacity->range) number.fives = number.twos;
    else if (base == 10) number.twos = kept + number.twos < 0 ? -FAR_EXPONENT : FAR_EXPONENT;
    to_wide(&number, result);
    return end;
}

static int accept_word(struct input *input, const char *word) {
    while (*word && accept(input, *word)) word++;
    return !*word;
}

static size_t read_special(struct input *input, struct wide *result) {
    result->kind = (peek(input) | 0x20) == 'i' ? WIDE_INFINITE : WIDE_NAN;
    if (!accept_word(input, result->kind == WIDE_INFINITE ? "inf" : "nan")) return result->kind = WIDE_ZERO, 0;
    size_t end = input->count;
    if (result->kind == WIDE_INFINITE) return accept_word(input, "inity") ? input->count : end;
    if (!accept(input, '(')) return end;
    while (digit_value(peek(input)) < 36 || peek(input) == '_') take(input);
    return accept(input, ')') ? input->count : end;
}

EXPORT size_t __scan_float(struct input *input, void *value, int size) {
    struct wide result = {.kind = WIDE_ZERO};
    int is_negative = accept_sign(input), letter = peek(input) | 0x20;
    const struct capacity *capacity = size > 8 ? &FOR_LONG_DOUBLE : &FOR_DOUBLE;
    size_t end = letter == 'i' || letter == 'n' ? read_special(input, &result) : read_finite(input, &result, capacity);
    result.is_negative = is_negative && end > 0;
    if (__wide_pack(value, size, &result)) errno = ERANGE;
    return end;
}

static void convert(const char *string, char **end, void *value, int size) {
    struct input input = string_input(string);
    skip_space(&input);
    size_t length = __scan_float(&input, value, size);
    if (end) *end = (char *)string + length;
}

#define RETURN_CONVERTED(type) type value; return convert(string, end, &value, sizeof value), value

EXPORT float strtof(const char *string, char **end) { RETURN_CONVERTED(float); }
EXPORT double strtod(const char *string, char **end) { RETURN_CONVERTED(double); }
EXPORT long double strtold(const char *string, char **end) { RETURN_CONVERTED(long double); }
EXPORT double atof(const char *string) { return strtod(string, NULL); }

// What printf's parts share.
#ifndef FORMAT_H
#define FORMAT_H

#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

// A buffer to fill. What does not fit is counted and dropped, unless there is a `flush` to make room.
struct output {
    char *next;
    size_t room, count;
    void (*flush)(struct output *);
};

enum { LEFT = 1, PLUS = 2, SPACE = 4, ALTERNATE = 8, ZEROS = 16 };

struct conversion {
    unsigned flags;
    int width, precision; // a precision below 0 is none
    char letter;
    char prefix[3]; // the sign and 0x
    int prefix_length;
};

int __format(struct output *, const char *format, va_list);
void __format_bytes(struct output *, const char *bytes, int count);
void __format_repeat(struct output *, char byte, int count);

// Writes what goes before `length` bytes of a value, and returns how many spaces go after them.
int __format_begin(struct output *, const struct conversion *, int length);

// Writes the digits so that they end at `end`, and returns their start. Zero has none.
char *__format_decimal(char *end, uint32_t value);

// `words` hold an IEEE number, least significant first: two for a double, and four for a long double.
void __format_float(struct output *, struct conversion *, const uint32_t *words, int count);

static inline void add_sign(struct conversion *conversion, int is_negative) {
    char sign = is_negative ? '-' : conversion->flags & PLUS ? '+' : conversion->flags & SPACE ? ' ' : 0;
    if (sign) conversion->prefix[conversion->prefix_length++] = sign;
}

// Divides a number of `count` words by 10^9, in place, and returns the remainder.
static inline uint32_t divide_by_billion(uint32_t *words, int count) {
    uint32_t rest = 0;
    while (count-- > 0) {
        // An estimate from the top 32 bits, by the reciprocal 2^61 / 10^9, falls short by at most 3.
        uint64_t value = (uint64_t)rest << 32 | words[count];
        uint32_t quotient = (uint64_t)(uint32_t)(value >> 30) * 2305843009u >> 31;
        for (rest = (uint32_t)value - quotient * 1000000000u; rest >= 1000000000u; rest -= 1000000000u) quotient++;
        words[count] = quotient;
    }
    return rest;
}

#endif

// Word arithmetic that the base instruction set lacks, for the rest of the runtime.
#ifndef BITS_H
#define BITS_H

#include <stdint.h>

// 32 for zero.
static inline int leading_zeros(uint32_t word) {
    static const unsigned char in_nibble[16] = {4, 3, 2, 2, 1, 1, 1, 1};
    int count = 0;
    if (word >> 16 == 0) count = 16, word <<= 16;
    if (word >> 24 == 0) count += 8, word <<= 8;
    if (word >> 28 == 0) count += 4, word <<= 4;
    return count + in_nibble[word >> 28];
}

static inline int leading_zeros_64(uint64_t value) {
    uint32_t high = value >> 32;
    return (high ? 0 : 32) + leading_zeros(high ? high : (uint32_t)value);
}

// -1 for zero.
static inline int trailing_zeros(uint32_t word) {
    return 31 - leading_zeros(word & -word);
}

// One 16-bit digit of Knuth's algorithm D.
static inline uint32_t divide_step(uint32_t *rest, uint32_t next_digit, uint32_t divisor) {
    uint32_t digit = *rest / (divisor >> 16), product = digit * (divisor & 0xffff);
    uint32_t partial = (*rest - digit * (divisor >> 16)) << 16 | next_digit;
    if (partial < product) {
        digit--, partial += divisor;
        // Unless that addition carried, the estimate may be too large by one more.
        if (partial >= divisor && partial < product) digit--, partial += divisor;
    }
    *rest = partial - product;
    return digit;
}

// Divides *rest * 2^32 + low, and leaves the remainder in *rest. The divisor has its top bit set, and exceeds *rest.
static inline uint32_t divide_two_words(uint32_t *rest, uint32_t low, uint32_t divisor) {
    uint32_t high_digit = divide_step(rest, low >> 16, divisor);
    return high_digit << 16 | divide_step(rest, low & 0xffff, divisor);
}

// A little under 2^63 / d, for every d from `divisor`, which has its top bit set, to `divisor` + 1.
static inline uint32_t reciprocal(uint32_t divisor) {
    uint32_t rest = 0x7fffffff;
    return divide_two_words(&rest, 0xffffffff, divisor) - 2;
}

// 1 / sqrt(x) to about 29 bits, by Newton's method from a straight line. x is from 1 to 4, with 30 bits after the
// point, and the result has 31.
static inline uint32_t inverse_root(uint32_t x) {
    uint32_t inverse = 0x88000000 - (x >> 2) - (x >> 4);
    for (int step = 0; step < 4; step++) {
        uint32_t square = (uint64_t)inverse * inverse >> 32, product = (uint64_t)x * square >> 32;
        inverse = (uint64_t)inverse * ((3 << 28) - product) >> 29;
    }
    return inverse;
}

#endif

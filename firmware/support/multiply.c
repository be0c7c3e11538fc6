// Multiplication, for processors without M.
#include <stdint.h>

#include "../start/export.h"

// The smaller operand decides the number of steps.
static inline uint32_t multiply(uint32_t a, uint32_t b) {
    uint32_t product = 0;
    if (a < b) product = a, a = b, b = product, product = 0;
    for (; b != 0; a <<= 2, b >>= 2) {
        if (b & 1) product += a;
        if (b & 2) product += a << 1;
    }
    return product;
}

EXPORT uint32_t __mulsi3(uint32_t a, uint32_t b) {
    // A small negative number would take every step.
    if ((int32_t)b < 0) a = -a, b = -b;
    if ((int32_t)a < 0) return -multiply(-a, b);
    return multiply(a, b);
}

EXPORT uint64_t __muldi3(uint64_t a, uint64_t b) {
    uint32_t a_low = a, a_high = a >> 32, b_low = b, b_high = b >> 32;
    uint32_t high = a_high | b_high ? __mulsi3(a_high, b_low) + __mulsi3(a_low, b_high) : 0;
    uint64_t product = (uint64_t)high << 32, addend = a_low > b_low ? a_low : b_low;
    for (uint32_t bits = a_low > b_low ? b_low : a_low; bits != 0; bits >>= 1, addend <<= 1) {
        if (bits & 1) product += addend;
    }
    return product;
}

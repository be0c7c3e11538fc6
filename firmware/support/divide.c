// Division of words, for processors without M. Division by zero gives what the instructions would.
#include <stdint.h>

#include "../start/export.h"

struct division {
    uint32_t quotient, remainder;
};

static inline struct division divide(uint32_t rest, uint32_t divisor) {
    if (divisor == 0) return (struct division){UINT32_MAX, rest};
    uint32_t quotient = 0, bit = 1;
    for (uint32_t limit = rest >> 4; divisor <= limit;) divisor <<= 4, bit <<= 4;
    for (uint32_t limit = rest >> 1; divisor <= limit;) divisor <<= 1, bit <<= 1;
    do {
        if (rest >= divisor) rest -= divisor, quotient |= bit;
        divisor >>= 1;
    } while ((bit >>= 1) != 0);
    return (struct division){quotient, rest};
}

static inline uint32_t magnitude(int32_t value) {
    return value < 0 ? -(uint32_t)value : (uint32_t)value;
}

EXPORT uint32_t __udivsi3(uint32_t a, uint32_t b) { return divide(a, b).quotient; }
EXPORT uint32_t __umodsi3(uint32_t a, uint32_t b) { return divide(a, b).remainder; }

EXPORT int32_t __divsi3(int32_t a, int32_t b) {
    uint32_t quotient = divide(magnitude(a), magnitude(b)).quotient;
    return (a ^ b) < 0 && b != 0 ? -quotient : quotient;
}

EXPORT int32_t __modsi3(int32_t a, int32_t b) {
    uint32_t remainder = divide(magnitude(a), magnitude(b)).remainder;
    return a < 0 ? -remainder : remainder;
}

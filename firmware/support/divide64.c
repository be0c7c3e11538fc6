// Division of 64-bit integers, by Knuth's algorithm D. Division by zero gives what RV64's instructions would.
#include "../start/export.h"
#include "bits.h"

static inline __attribute__((always_inline)) uint64_t divide(uint64_t a, uint64_t b, uint64_t *remainder) {
    uint32_t a_high = a >> 32, a_low = a, b_high = b >> 32, b_low = b;
    *remainder = a;
    if (a < b) return 0;
    if (b == 0) return UINT64_MAX;
    if (a_high == 0) {
        uint32_t quotient = a_low / b_low;
        *remainder = a_low - quotient * b_low;
        return quotient;
    }
    uint32_t quotient_high = 0;
    if (b_high == 0 && a_high >= b_low) quotient_high = a_high / b_low, a_high -= quotient_high * b_low;

    // Both are shifted until the divisor's top word is full. A two-word divisor leaves a third word of the dividend.
    int shift = leading_zeros(b_high ? b_high : b_low);
    uint32_t rest = a_high << shift | a_low >> 1 >> (31 - shift), next = a_low << shift, divisor = b_low << shift;
    if (b_high != 0) {
        next = rest, rest = a_high >> 1 >> (31 - shift);
        divisor = b_high << shift | b_low >> 1 >> (31 - shift);
    }
    uint32_t quotient = divide_two_words(&rest, next, divisor);
    if (b_high == 0) {
        *remainder = rest >> shift;
    } else {
        // Ignoring the divisor's low word made the quotient too large by at most one.
        if ((uint64_t)quotient * (uint32_t)(b_low << shift) > ((uint64_t)rest << 32 | (uint32_t)(a_low << shift))) {
            quotient--;
        }
        *remainder = a - quotient * b;
    }
    return (uint64_t)quotient_high << 32 | quotient;
}

static inline uint64_t magnitude(int64_t value) {
    return value < 0 ? -(uint64_t)value : (uint64_t)value;
}

EXPORT uint64_t __udivdi3(uint64_t a, uint64_t b) {
    uint64_t remainder;
    return divide(a, b, &remainder);
}

EXPORT uint64_t __umoddi3(uint64_t a, uint64_t b) {
    uint64_t remainder;
    divide(a, b, &remainder);
    return remainder;
}

EXPORT int64_t __divdi3(int64_t a, int64_t b) {
    uint64_t remainder, quotient = divide(magnitude(a), magnitude(b), &remainder);
    return (a ^ b) < 0 && b != 0 ? -quotient : quotient;
}

EXPORT int64_t __moddi3(int64_t a, int64_t b) {
    uint64_t remainder;
    divide(magnitude(a), magnitude(b), &remainder);
    return a < 0 ? -remainder : remainder;
}

EXPORT uint64_t __udivmoddi4(uint64_t a, uint64_t b, uint64_t *remainder) {
    uint64_t quotient = __udivdi3(a, b);
    if (remainder) *remainder = a - quotient * b;
    return quotient;
}

EXPORT int64_t __divmoddi4(int64_t a, int64_t b, int64_t *remainder) {
    int64_t quotient = __divdi3(a, b);
    *remainder = a - (uint64_t)quotient * b;
    return quotient;
}

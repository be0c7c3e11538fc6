// Bit counts, byte swaps, and the 64-bit operations that compilers call when they optimise for size.
#include "bits.h"

#include "../start/export.h"

static inline uint64_t join(uint32_t high, uint32_t low) { return (uint64_t)high << 32 | low; }

static inline int ones(uint32_t word) {
    word -= word >> 1 & 0x55555555;
    word = (word & 0x33333333) + (word >> 2 & 0x33333333);
    word = (word + (word >> 4)) & 0x0f0f0f0f;
    word += word >> 16;
    return (word + (word >> 8)) & 0x3f;
}

static inline int parity(uint32_t word) {
    word ^= word >> 16;
    word ^= word >> 8;
    return 0x6996 >> ((word ^ word >> 4) & 15) & 1;
}

static inline int trailing_zeros_64(uint64_t value) {
    uint32_t low = value;
    return (low ? 0 : 32) + trailing_zeros(low ? low : value >> 32);
}

// In two steps, so that no compiler takes it for a byte swap and calls the function that it defines.
static inline uint32_t swap_bytes(uint32_t word) {
    word = word << 16 | word >> 16;
    __asm__("" : "+r"(word));
    return (word & 0x00ff00ff) << 8 | (word >> 8 & 0x00ff00ff);
}

EXPORT int __clzsi2(uint32_t word) { return leading_zeros(word); }
EXPORT int __clzdi2(uint64_t value) { return leading_zeros_64(value); }
EXPORT int __ctzsi2(uint32_t word) { return trailing_zeros(word); }
EXPORT int __ctzdi2(uint64_t value) { return trailing_zeros_64(value); }
EXPORT int __ffssi2(uint32_t word) { return trailing_zeros(word) + 1; }
EXPORT int __ffsdi2(uint64_t value) { return value ? trailing_zeros_64(value) + 1 : 0; }
EXPORT int __clrsbsi2(int32_t word) { return leading_zeros(word ^ word >> 31) - 1; }
EXPORT int __clrsbdi2(int64_t value) { return leading_zeros_64(value ^ value >> 63) - 1; }
EXPORT int __popcountsi2(uint32_t word) { return ones(word); }
EXPORT int __popcountdi2(uint64_t value) { return ones(value) + ones(value >> 32); }
EXPORT int __paritysi2(uint32_t word) { return parity(word); }
EXPORT int __paritydi2(uint64_t value) { return parity(value ^ value >> 32); }
EXPORT uint32_t __bswapsi2(uint32_t word) { return swap_bytes(word); }
EXPORT uint64_t __bswapdi2(uint64_t value) { return join(swap_bytes(value), swap_bytes(value >> 32)); }

// GCC turns __builtin_ffs into this.
EXPORT int ffs(int word) { return trailing_zeros(word) + 1; }

EXPORT uint64_t __ashldi3(uint64_t value, int count) {
    uint32_t high = value >> 32, low = value;
    return count >= 32 ? join(low << (count - 32), 0) : join(high << count | low >> 1 >> (31 - count), low << count);
}

EXPORT uint64_t __lshrdi3(uint64_t value, int count) {
    uint32_t high = value >> 32, low = value;
    return count >= 32 ? high >> (count - 32) : join(high >> count, low >> count | high << 1 << (31 - count));
}

EXPORT int64_t __ashrdi3(int64_t value, int count) {
    int32_t high = value >> 32;
    if (count >= 32) return high >> (count - 32);
    return join(high >> count, (uint32_t)value >> count | (uint32_t)high << 1 << (31 - count));
}

EXPORT int __cmpdi2(int64_t a, int64_t b) { return (a >= b) + (a > b); }
EXPORT int __ucmpdi2(uint64_t a, uint64_t b) { return (a >= b) + (a > b); }
EXPORT uint64_t __negdi2(uint64_t value) { return -value; }

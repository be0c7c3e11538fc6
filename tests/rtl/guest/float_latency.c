// Divides and takes roots of operands on which the latency turns: short fractions, subnormals, and exponents at the
// edge of overflow and underflow, in every rounding mode.
#include <stdint.h>

static volatile float sink;

static uint32_t next(void) {
    static uint32_t state = 1;
    state ^= state << 13;
    state ^= state >> 17;
    return state ^= state << 5;
}

static float from_bits(uint32_t bits) {
    float value;
    __builtin_memcpy(&value, &bits, sizeof value);
    return value;
}

static float with_exponent(uint32_t exponent) {
    uint32_t fraction = next() & 0x7fffff & ~0u << next() % 24;
    return from_bits((exponent & 0xff) << 23 | (exponent == 0 ? fraction >> next() % 23 : fraction));
}

int main(void) {
    static const int gaps[8] = {0, 3, 126, 128, -126, -149, -151, -130};
    for (unsigned count = 0; count < CASES; count++) {
        __asm__ volatile("fsrm %0" : : "r"(count % 5) : "memory");
        int gap = gaps[next() % 8] + (int)(next() % 3) - 1;
        uint32_t low = next() % 4 == 0 ? 0 : next() % 104;
        float dividend = with_exponent(gap > 0 ? low + gap : low), divisor = with_exponent(gap > 0 ? low : low - gap);
        float factor = with_exponent(next() % 2 ? 127 : 52 + next() % 16), root;
        sink = dividend / divisor;
        sink = divisor * factor / divisor;
        __asm__ volatile("fsqrt.s %0, %1" : "=f"(root) : "f"(count % 4 ? factor * factor : dividend));
        sink = root;
    }
    return 0;
}

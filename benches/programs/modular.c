// Powers modulo a 64-bit number, without a 128-bit type: by doubling and adding, by long division, and by Montgomery.
#include "bench.h"

typedef struct { uint64_t high, low; } product;

static product multiply(uint64_t a, uint64_t b) {
    uint64_t a0 = (uint32_t)a, a1 = a >> 32, b0 = (uint32_t)b, b1 = b >> 32;
    uint64_t bottom = a0 * b0, left = a1 * b0 + (bottom >> 32), right = a0 * b1 + (left & 0xffffffff);
    return (product){a1 * b1 + (left >> 32) + (right >> 32), right << 32 | (bottom & 0xffffffff)};
}

uint64_t by_doubling(uint64_t a, uint64_t b, uint64_t modulus) {
    uint64_t sum = 0;
    for (; b != 0; b >>= 1) {
        if (b & 1) {
            sum += a;
            if (sum >= modulus) sum -= modulus;
        }
        a <<= 1;
        if (a >= modulus) a -= modulus;
    }
    return sum;
}

static uint64_t remainder_of(product p, uint64_t modulus) {
    for (int bit = 0; bit < 64; bit++) {
        uint64_t carry = (int64_t)p.high >> 63;
        p.high = p.high << 1 | p.low >> 63;
        p.low <<= 1;
        if ((p.high | carry) >= modulus) p.high -= modulus;
    }
    return p.high;
}

uint64_t by_division(uint64_t a, uint64_t b, uint64_t modulus) { return remainder_of(multiply(a, b), modulus); }

uint64_t by_montgomery(uint64_t a, uint64_t b, uint64_t modulus, uint64_t inverse) {
    product t = multiply(a, b), m = multiply(t.low * inverse, modulus);
    uint64_t low = t.low + m.low, high = t.high + m.high + (low < t.low);
    return high >= modulus ? high - modulus : high;
}

static uint64_t random_word(void) {
    uint64_t high = next_random();
    return high << 32 | next_random();
}

int main(void) {
    uint32_t checksum = 0;
    for (int round = 0; round < SIZE; round++) {
        uint64_t modulus = random_word() >> 2 | 1ull << 62 | 1, inverse = modulus, base = random_word() >> 2;
        for (int i = 0; i < 5; i++) inverse *= 2 - modulus * inverse;
        uint64_t doubled = base, divided = base, scaled = remainder_of((product){base, 0}, modulus);
        for (int i = 0; i < 4; i++) {
            doubled = by_doubling(doubled, doubled, modulus);
            divided = by_division(divided, divided, modulus);
        }
        for (int i = 0; i < 64; i++) scaled = by_montgomery(scaled, scaled, modulus, -inverse);
        if (doubled != divided) return 1;
        checksum = mix(mix(checksum, doubled ^ scaled), (doubled ^ scaled) >> 32);
    }
    report("modular", checksum);
    return 0;
}

// Long division: SIZE digits of pi by a spigot, then powers modulo a number that needs 64-bit remainders.
#include "bench.h"

enum { BASE = 10000, TERMS_A_GROUP = 14, TERMS = SIZE / 4 * TERMS_A_GROUP };

static uint32_t remainders[TERMS + 1];

static uint32_t power(uint32_t base, uint32_t exponent, uint32_t modulus) {
    uint32_t result = 1;
    for (; exponent; exponent >>= 1) {
        if (exponent & 1) result = (uint64_t)result * base % modulus;
        base = (uint64_t)base * base % modulus;
    }
    return result;
}

int main(void) {
    uint32_t checksum = 0, carry = 0;
    for (int i = 0; i < TERMS; i++) remainders[i] = BASE / 5;
    for (uint32_t terms = TERMS; terms > 0; terms -= TERMS_A_GROUP) {
        uint32_t sum = 0;
        for (uint32_t i = terms; i > 0; i--) {
            sum = sum * i + remainders[i] * BASE;
            remainders[i] = sum % (2 * i - 1);
            sum /= 2 * i - 1;
        }
        checksum = mix(checksum, carry + sum / BASE);
        carry = sum % BASE;
    }
    for (int i = 0; i < 5 * SIZE; i++) {
        uint32_t candidate = next_random() | 1;
        checksum = mix(checksum, power(3, candidate - 1, candidate));
    }
    report("division", checksum);
    return 0;
}

// Raises 1,024-bit numbers to powers by Montgomery multiplication, in 32-bit limbs.
#include "bench.h"

enum { LIMBS = 32 };

static uint32_t modulus[LIMBS], negated_inverse;

// Adds `factor` times `number` to `sum`, which has two more limbs.
static void add_multiple(uint32_t *sum, const uint32_t *number, uint32_t factor) {
    uint64_t carry = 0;
    for (int limb = 0; limb < LIMBS; limb++) {
        carry += (uint64_t)number[limb] * factor + sum[limb];
        sum[limb] = carry;
        carry >>= 32;
    }
    carry += sum[LIMBS];
    sum[LIMBS] = carry;
    sum[LIMBS + 1] += carry >> 32;
}

static void multiply(uint32_t *product, const uint32_t *a, const uint32_t *b) {
    uint32_t sum[2 * LIMBS + 2] = {0};
    for (int limb = 0; limb < LIMBS; limb++) {
        add_multiple(sum + limb, a, b[limb]);
        add_multiple(sum + limb, modulus, sum[limb] * negated_inverse);
    }
    uint32_t mask = sum[2 * LIMBS] ? UINT32_MAX : 0, borrow = 0;
    for (int limb = 0; limb < LIMBS; limb++) {
        uint64_t difference = (uint64_t)sum[LIMBS + limb] - (modulus[limb] & mask) - borrow;
        product[limb] = difference;
        borrow = difference >> 63;
    }
}

int main(void) {
    uint32_t base[LIMBS], power[LIMBS], inverse = 1, checksum = 0;
    for (int limb = 0; limb < LIMBS; limb++) {
        modulus[limb] = next_random() | 0x80000001;
        base[limb] = power[limb] = next_random() >> 1;
    }
    for (int step = 0; step < 5; step++) inverse *= 2 - modulus[0] * inverse;
    negated_inverse = -inverse;
    for (int bit = 0; bit < SIZE; bit++) {
        multiply(power, power, power);
        if (random_below(2)) multiply(power, power, base);
        checksum = mix(checksum, power[bit % LIMBS]);
    }
    report("bignum", checksum);
    return 0;
}

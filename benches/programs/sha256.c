// Long straight runs of arithmetic: SHA-256's compression function, on made-up blocks.
#include "bench.h"

static uint32_t constants[64], state[8];

static uint32_t rotate(uint32_t value, int by) { return value >> by | value << (32 - by); }

// The first 32 bits of the fraction of a square or cube root.
static uint32_t root_fraction(int number, int degree) {
    double root = 2;
    for (int i = 0; i < 12; i++) root = ((degree - 1) * root + number / (degree == 2 ? root : root * root)) / degree;
    return (uint32_t)((root - (int)root) * 4294967296.0);
}

static void compress(uint32_t words[64]) {
    for (int i = 16; i < 64; i++) {
        uint32_t early = words[i - 15], late = words[i - 2];
        words[i] = words[i - 16] + (rotate(early, 7) ^ rotate(early, 18) ^ early >> 3) + words[i - 7] +
                   (rotate(late, 17) ^ rotate(late, 19) ^ late >> 10);
    }
    uint32_t a = state[0], b = state[1], c = state[2], d = state[3];
    uint32_t e = state[4], f = state[5], g = state[6], h = state[7];
#pragma GCC unroll 8
    for (int i = 0; i < 64; i++) {
        uint32_t first = h + (rotate(e, 6) ^ rotate(e, 11) ^ rotate(e, 25)) + ((e & f) ^ (~e & g));
        first += constants[i] + words[i];
        uint32_t second = (rotate(a, 2) ^ rotate(a, 13) ^ rotate(a, 22)) + ((a & b) ^ (a & c) ^ (b & c));
        h = g, g = f, f = e, e = d + first, d = c, c = b, b = a, a = first + second;
    }
    state[0] += a, state[1] += b, state[2] += c, state[3] += d;
    state[4] += e, state[5] += f, state[6] += g, state[7] += h;
}

int main(void) {
    for (int number = 2, primes = 0; primes < 64; number++) {
        int divisor = 2;
        while (number % divisor) divisor++;
        if (divisor < number) continue;
        if (primes < 8) state[primes] = root_fraction(number, 2);
        constants[primes++] = root_fraction(number, 3);
    }
    uint32_t words[64];
    for (int block = 0; block < SIZE; block++) {
        for (int i = 0; i < 16; i++) words[i] = next_random();
        compress(words);
    }
    report("sha256", state[0]);
    return 0;
}

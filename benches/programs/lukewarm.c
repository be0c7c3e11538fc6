// A large, flat body of code with no hot spot: 1,024 different functions, each called SIZE times.
#include "bench.h"

static uint32_t table[256];

// A function's number decides its constants and, through the tests that the compiler folds, its shape.
#define SALT(n, step) ((uint32_t)(n) * 2654435761u * (2 * (step) + 1) >> 9)
#define STEP(n, step)                                                                  \
    switch (SALT(n, step) % 5) {                                                       \
    case 0: a += table[(b >> SALT(n, step) % 23) & 255]; break;                        \
    case 1: b ^= a * (SALT(n, step) | 1); break;                                       \
    case 2: if ((a & 63) == SALT(n, step) % 64) table[b & 255] += a; break;            \
    case 3: table[SALT(n, step) & 255] ^= a + b; break;                                \
    default: a = (a << 3 | a >> 29) - (b >> (1 + SALT(n, step) % 13)); break;          \
    }
#define FOUR_STEPS(n, first) STEP(n, first) STEP(n, first + 1) STEP(n, first + 2) STEP(n, first + 3)
#define DEFINE(n)                                                                      \
    static __attribute__((noinline)) uint32_t function_##n(uint32_t a, uint32_t b) {   \
        FOUR_STEPS(n, 0) FOUR_STEPS(n, 4) FOUR_STEPS(n, 8) FOUR_STEPS(n, 12)           \
        return a + b;                                                                  \
    }
#define CALL(n) checksum = function_##n(checksum, round + n);

#define TIMES_4(each, n) each(n##0) each(n##1) each(n##2) each(n##3)
#define TIMES_16(each, n) TIMES_4(each, n##0) TIMES_4(each, n##1) TIMES_4(each, n##2) TIMES_4(each, n##3)
#define TIMES_64(each, n) TIMES_16(each, n##0) TIMES_16(each, n##1) TIMES_16(each, n##2) TIMES_16(each, n##3)
#define TIMES_256(each, n) TIMES_64(each, n##0) TIMES_64(each, n##1) TIMES_64(each, n##2) TIMES_64(each, n##3)
#define ALL(each) TIMES_256(each, 1) TIMES_256(each, 2) TIMES_256(each, 3) TIMES_256(each, 4)

ALL(DEFINE)

int main(void) {
    uint32_t checksum = 0;
    for (uint32_t round = 0; round < SIZE; round++) {
        ALL(CALL)
    }
    report("lukewarm", checksum);
    return 0;
}

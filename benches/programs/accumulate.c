// Dot products: with `lt.mac` if CUSTOM is defined, and otherwise with `mul` and `add`.
#include "bench.h"

#ifdef CUSTOM
#define ACCUMULATE(sum, a, b) __asm__(".insn r 0x5b, 1, 0, %0, %1, %2" : "+r"(sum) : "r"(a), "r"(b))
#else
#define ACCUMULATE(sum, a, b) ((sum) += (a) * (b))
#endif

static uint32_t left[1024], right[1024];

int main(void) {
    uint32_t sum = 0;
    for (unsigned i = 0; i < COUNT(left); i++) left[i] = next_random(), right[i] = next_random();
    for (unsigned turn = 0; turn < SIZE; turn++) {
        for (unsigned i = 0; i < COUNT(left); i++) ACCUMULATE(sum, left[i], right[i]);
        left[turn % COUNT(left)] = sum;
    }
    report("accumulate", sum);
    return 0;
}

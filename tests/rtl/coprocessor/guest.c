// Prints products of the coprocessor's and the cycles that they took, for multipliers of every length.
#include <stdio.h>

#include "xcarryless.h"

static unsigned cycles(void) {
    unsigned now;
    __asm__ volatile("rdcycle %0" : "=r"(now) : : "memory");
    return now;
}

int main(void) {
    static volatile unsigned result;
    unsigned seed = 1;
    for (int length = 0; length <= 32; length++) {
        unsigned start = cycles();
        for (int turn = 0; turn < 20; turn++) {
            seed = seed * 1664525 + 1013904223;
            unsigned multiplier = length == 0 ? 0 : seed >> (32 - length);
            // One feeds the next, after a load and before a store.
            result = __builtin_riscv_cl_mul(__builtin_riscv_cl_mul(result ^ seed, multiplier, 1), turn, 4);
        }
        printf("%d: %x in %u\n", length, result, cycles() - start);
    }
    return 0;
}

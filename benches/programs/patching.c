// Rewrites a two-instruction routine in RAM again and again, between stretches of ordinary work.
#include "bench.h"

enum { XORI_A0 = 0x00054513, RET = 0x00008067 };

static uint32_t routine[1024] __attribute__((aligned(4096))), table[256];

int main(void) {
    uint32_t checksum = 1;
    for (uint32_t round = 0; round < SIZE; round++) {
        routine[0] = XORI_A0 | round % 2048 << 20;
        routine[1] = RET;
        __asm__ volatile("fence.i" : : : "memory");
        checksum = ((uint32_t (*)(uint32_t))routine)(checksum);
        for (int step = 0; step < 1000; step++) {
            checksum = mix(checksum, table[step % 256]);
            table[checksum >> 24] += step;
        }
    }
    report("patching", checksum);
    return 0;
}

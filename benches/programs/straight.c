// KIB kibibytes of code with no loop and no call in it, run SIZE times.
#include "bench.h"

#ifndef KIB
#define KIB 1500
#endif

#define TEXT(number) #number
#define NUMBER(macro) TEXT(macro)

uint32_t straight(uint32_t seed, uint32_t *words);

__asm__(".pushsection .text\n"
        ".option push\n"
        ".option norelax\n"
        "straight:\n"
        ".set group, 0\n"
        ".rept " NUMBER(KIB) " * 32\n"
        "lw a2, group % 256 * 4(a1); addi a3, a0, group % 2047; xor a0, a3, a2; slli a4, a0, group % 13 + 1\n"
        "add a0, a0, a4; srli a5, a0, group % 11 + 3; xor a0, a0, a5; sw a0, group * 7 % 256 * 4(a1)\n"
        ".set group, group + 1\n"
        ".endr\n"
        "ret\n"
        ".option pop\n"
        ".popsection");

int main(void) {
    static uint32_t words[256];
    uint32_t checksum = 1;
    for (int round = 0; round < SIZE; round++) checksum = straight(checksum, words);
    report("straight", checksum);
    return 0;
}

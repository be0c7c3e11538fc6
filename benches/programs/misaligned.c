// Reads and writes words at every alignment, as a parser of packed records does on a core that allows it.
#include "bench.h"

int main(void) {
    static uint8_t packed[8192];
    uint32_t checksum = 1;
    for (int round = 0; round < SIZE; round++) {
        for (uint32_t offset = 0; offset < 7000; offset += 7) {
            uint32_t field;
            __asm__ volatile("lw %0, 0(%1)" : "=r"(field) : "r"(packed + offset) : "memory");
            checksum = checksum * 31 + field + offset;
            __asm__ volatile("sw %0, 0(%1)" : : "r"(checksum), "r"(packed + (checksum >> 20)) : "memory");
        }
    }
    report("misaligned", checksum);
    return 0;
}

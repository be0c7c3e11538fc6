// Stores to data that lies between two hot functions, as in a flat image with no padding.
// QEMU would translate the page again after every store, so it is given a build with APART, which has no such data.
#include "bench.h"

#if defined __riscv && !defined APART
// Sections keep their order, so the counters land between the functions.
__asm__(".section .text.middle_1, \"ax\"\n.section .text.middle_2, \"awx\"\n.section .text.middle_3, \"ax\"\n.text");
__asm__(".section .text.middle_2\n.balign 4\ncounters: .zero 256\n.text");
extern uint32_t counters[64];
#define PLACED(name) __attribute__((noinline, section(".text.middle_" #name)))
#else
static uint32_t counters[64];
#define PLACED(name) __attribute__((noinline))
#endif

PLACED(1) static uint32_t stir(uint32_t value) {
    for (int i = 0; i < 8; i++) value = mix(value, counters[value >> 26]);
    return value;
}

PLACED(3) static void record(uint32_t value) { counters[value & 63] += value >> 8; }

int main(void) {
    uint32_t checksum = 1;
    for (uint32_t i = 0; i < SIZE; i++) record(checksum = stir(checksum + i));
    report("beside code", checksum);
    return 0;
}

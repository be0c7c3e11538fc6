// Masks and unmasks interrupts around very little work, with a timer armed that never fires.
#include "bench.h"

#define MTIMECMP_HIGH (*(volatile uint32_t *)0x2004004)

enum { MIE_TIMER = 1 << 7 };

int main(void) {
    static volatile uint32_t counters[16];
    MTIMECMP_HIGH = 1000;
    __asm__ volatile("csrs mie, %0" : : "r"(MIE_TIMER));
    for (uint32_t turn = 0; turn < SIZE; turn++) {
        uint32_t status;
        __asm__ volatile("csrrci %0, mstatus, 8" : "=r"(status) : : "memory");
        counters[turn % COUNT(counters)] ^= turn;
        __asm__ volatile("csrw mstatus, %0" : : "r"(status | 8) : "memory");
    }
    report("masking", counters[3]);
    return 0;
}

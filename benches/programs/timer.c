// Sieves primes on the virt machine, under a timer interrupt every 10,000 cycles.
#include "bench.h"

#define MTIME ((volatile uint32_t *)0x200bff8)
#define MTIMECMP ((volatile uint32_t *)0x2004000)

enum { PERIOD_CYCLES = 10000, MIE_TIMER = 1 << 7, MSTATUS_INTERRUPTS = 1 << 3 };

static uint32_t period;
static volatile uint32_t interrupts;

static uint32_t cycles(void) {
    uint32_t count;
    __asm__ volatile("csrr %0, mcycle" : "=r"(count));
    return count;
}

static __attribute__((interrupt, aligned(4))) void on_timer(void) {
    MTIMECMP[0] += period;
    interrupts++;
}

// Simulators differ in how many cycles make a tick.
static uint32_t ticks_in_period(void) {
    uint32_t first_tick = MTIME[0], first_cycle = cycles();
    while (cycles() - first_cycle < PERIOD_CYCLES) {}
    return MTIME[0] - first_tick;
}

static uint32_t count_primes(uint32_t limit) {
    static uint8_t composite[1 << 16];
    uint32_t count = 0;
    for (uint32_t i = 0; i < limit; i++) composite[i] = i < 2;
    for (uint32_t i = 0; i < limit; i++) {
        if (composite[i]) continue;
        count++;
        for (uint32_t multiple = i * i; multiple < limit; multiple += i) composite[multiple] = 1;
    }
    return count;
}

int main(void) {
    period = ticks_in_period();
    MTIMECMP[0] = MTIME[0] + period;
    MTIMECMP[1] = 0;
    __asm__ volatile("csrw mtvec, %0; csrs mie, %1; csrs mstatus, %2"
                     :
                     : "r"(on_timer), "r"(MIE_TIMER), "r"(MSTATUS_INTERRUPTS)
                     : "memory");
    uint32_t start = cycles(), checksum = 0;
    for (int round = 0; round < SIZE; round++) checksum = mix(checksum, count_primes(60000 + random_below(5000)));
    uint32_t due = (cycles() - start) / PERIOD_CYCLES, taken = interrupts;
    report("primes", checksum);
    return taken < due - due / 20 || taken > due + due / 20;
}

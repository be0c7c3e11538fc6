// Wraps a program's main (link with --wrap=main) and prints the cycle counter before and after it.
// COUNTER names the CSR. With TIMER_PERIOD, a timer interrupt comes every so many cycles meanwhile.
#include <stdint.h>
#include <stdio.h>

#include "vectors.h"

int __real_main(int count, char **arguments);

#ifdef TIMER_PERIOD
#define TIMER (*(volatile uint32_t *)0x200bff8)
#define TIMER_COMPARE ((volatile uint32_t *)0x2004000)

enum { MSTATUS_MIE = 1 << 3, MIE_TIMER = 1 << 7 };

static uint32_t next_tick;

__attribute__((interrupt)) void on_trap(void) { TIMER_COMPARE[0] = next_tick += TIMER_PERIOD; }

static void start_timer(void) {
    install_vectors();
    TIMER_COMPARE[0] = next_tick = TIMER + TIMER_PERIOD;
    TIMER_COMPARE[1] = 0;
    __asm__ volatile("csrs mie, %0; csrs mstatus, %1" : : "r"(MIE_TIMER), "r"(MSTATUS_MIE) : "memory");
}
#else
static void start_timer(void) {}
#endif

static uint32_t read_counter(void) {
    uint32_t cycles;
    __asm__ volatile("csrr %0, %1" : "=r"(cycles) : "i"(COUNTER) : "memory");
    return cycles;
}

// With no branch on the digits, this takes the same time whatever the reading.
static void print_reading(uint32_t cycles) {
    putchar('@');
    for (int shift = 28; shift >= 0; shift -= 4) putchar("0123456789abcdef"[cycles >> shift & 15]);
    putchar('\n');
}

int __wrap_main(int count, char **arguments) {
    uint32_t before = read_counter();
    start_timer();
    int status = __real_main(count, arguments);
    uint32_t after = read_counter();
    print_reading(before);
    print_reading(after);
    return status;
}

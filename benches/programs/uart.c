// A console on the virt machine: it polls the UART for input that never comes, and prints a line now and then.
#include "bench.h"

#define UART_LINE_STATUS (*(volatile uint8_t *)0x10000005)

enum { DATA_READY = 1, POLLS_A_LINE = 1000 };

int main(void) {
    uint32_t reading = 0;
    for (int line = 0; line < SIZE; line++) {
        for (int poll = 0; poll < POLLS_A_LINE; poll++) {
            if (UART_LINE_STATUS & DATA_READY) return 1;
            reading = mix(reading, next_random());
        }
        report("reading", reading);
    }
    return 0;
}

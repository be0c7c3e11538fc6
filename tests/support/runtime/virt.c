// The console and the exit on the devices of QEMU's virt machine.
#include <stdint.h>

#include "system.h"

#define UART ((volatile uint8_t *)0x10000000)
#define FINISHER (*(volatile uint32_t *)0x100000)

enum { UART_TRANSMIT = 0, UART_LINE_STATUS = 5, TRANSMITTER_EMPTY = 0x20 };
enum { FINISH_PASS = 0x5555, FINISH_FAIL = 0x3333 };
enum { MSTATUS_FS_INITIAL = 1 << 13 };

void system_start(void) {
#ifdef __riscv_flen
    __asm__ volatile("csrs mstatus, %0" : : "r"(MSTATUS_FS_INITIAL));
#endif
}

void system_put(char character) {
    while (!(UART[UART_LINE_STATUS] & TRANSMITTER_EMPTY)) {}
    UART[UART_TRANSMIT] = character;
}

void _exit(int status) {
    for (;;) FINISHER = status == 0 ? FINISH_PASS : (uint32_t)status << 16 | FINISH_FAIL;
}

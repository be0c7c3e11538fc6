// For CV32E40P's example bench, with its own start-up code, vectors and linker script: the CSRs' reset values and
// quirks, the counters, the FPU and a trap.
#include <stdint.h>
#include <stdio.h>

#define CONSOLE (*(volatile uint32_t *)0x10000000)
#define EXIT (*(volatile uint32_t *)0x20000004)

#define SHOW(csr) \
    do { \
        uint32_t value; \
        __asm__ volatile("csrr %0, " #csr : "=r"(value) : : "memory"); \
        printf(#csr " %lx\n", value); \
    } while (0)

static int put(char character, FILE *file) {
    (void)file;
    CONSOLE = character;
    return (unsigned char)character;
}

static FILE console = FDEV_SETUP_STREAM(put, NULL, NULL, _FDEV_SETUP_WRITE);
FILE *const stdout = &console;

void _exit(int status) {
    for (;;) EXIT = status;
}

int main(void) {
    SHOW(mcycle);
    __asm__ volatile("csrwi mcountinhibit, 0");
    SHOW(mcycle);
    SHOW(minstret);
    __asm__ volatile("csrs mtvec, %0" : : "r"(0xfc));
    SHOW(mtvec);
    __asm__ volatile("ecall");
    SHOW(mcause);
    SHOW(mtval);
    __asm__ volatile("csrs mstatus, %0" : : "r"(1 << 13));
    volatile float third = 1.0f;
    third /= 3.0f;
    printf("%d\n", (int)(third * 1000.0f));
    SHOW(mcycle);
    __asm__ volatile("csrwi mcountinhibit, 5");
    SHOW(mcycle);
    return 7;
}

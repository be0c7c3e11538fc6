// Does the job that its host chooses.
#include <stdint.h>
#include <stdio.h>

enum { GREET, USE_DEVICE, CRASH, COMPUTE, SPIN };

#define DEVICE ((volatile uint32_t *)0x40000000)

volatile uint32_t job = -1, ticks;
volatile float sum, tiny = 1e-38f;

// It tells the device which interrupt has come.
__attribute__((interrupt, aligned(4))) static void on_trap(void) {
    uint32_t cause;
    __asm__ volatile("csrr %0, mcause" : "=r"(cause));
    DEVICE[1] = cause;
    ticks++;
}

static int use_device(void) {
    __asm__ volatile("csrw mtvec, %0; csrs mie, %1; csrsi mstatus, 8" : : "r"(on_trap), "r"(1 << 11));
    DEVICE[0] = DEVICE[0] + 1;
    while (ticks < 2) {}
    return ((volatile int8_t *)DEVICE)[3];
}

// Any other rounding mode, or flushing small results to zero, would change this.
static void compute(void) {
    for (int i = 1; i <= 200000; i++) sum += 1.0f / i + tiny / 1024 * 1e38f;
}

int main(void) {
    switch (job) {
    case GREET: return printf("hello, %c\n", getchar());
    case USE_DEVICE: return use_device();
    case CRASH: return *(volatile int *)(uintptr_t)ticks;
    case COMPUTE: compute(); return 0;
    default: for (;;) ticks++;
    }
}

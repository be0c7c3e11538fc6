// Makes system calls to a handler that does next to nothing.
#include "bench.h"

static volatile uint32_t served;

static __attribute__((interrupt, aligned(4))) void on_trap(void) {
    uint32_t address;
    __asm__ volatile("csrr %0, mepc; addi %0, %0, 4; csrw mepc, %0" : "=&r"(address));
    served += 3;
}

int main(void) {
    __asm__ volatile("csrw mtvec, %0" : : "r"(on_trap));
    for (int call = 0; call < SIZE; call++) __asm__ volatile("ecall" : : : "memory");
    report("traps", served);
    return 0;
}

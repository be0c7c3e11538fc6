// Takes each kind of synchronous trap, among other work.
#include <stdint.h>

#include "vectors.h"

enum { ILLEGAL_INSTRUCTION = 2, BREAKPOINT = 3, ENVIRONMENT_CALL = 11, ROUNDS = 40 };

static volatile unsigned taken[ENVIRONMENT_CALL + 1];

__attribute__((interrupt)) void on_trap(void) {
    uint32_t cause;
    const uint16_t *instruction;
    __asm__ volatile("csrr %0, mcause; csrr %1, mepc" : "=r"(cause), "=r"(instruction));
    taken[cause]++;
    __asm__ volatile("csrw mepc, %0" : : "r"(instruction + ((*instruction & 3) == 3 ? 2 : 1)));
}

int main(void) {
    static volatile unsigned total;
    install_vectors();
    for (unsigned round = 1; round <= ROUNDS; round++) {
        __asm__ volatile("ecall");
        total += 1000000 / round;
        __asm__ volatile("ebreak");
        if (round % 2 == 0) __asm__ volatile("unimp");
        __asm__ volatile("fence; fence.i");
    }
    return taken[ENVIRONMENT_CALL] != ROUNDS || taken[BREAKPOINT] != ROUNDS || taken[ILLEGAL_INSTRUCTION] != ROUNDS / 2;
}

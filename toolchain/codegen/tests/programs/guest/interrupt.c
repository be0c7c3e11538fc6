// A handler that calls other code must give every register back, and the float flags too.
#include "show.h"

static volatile int calls;

APART static void spoil(void) {
    __asm__ volatile(".irp r, t0,t1,t2,t3,t4,t5,t6,a0,a1,a2,a3,a4,a5,a6,a7\n li \\r, -1\n .endr" : : :
                     "t0", "t1", "t2", "t3", "t4", "t5", "t6", "a0", "a1", "a2", "a3", "a4", "a5", "a6", "a7");
#ifdef __riscv_flen
    __asm__ volatile("fmv.w.x ft11, zero; fdiv.s ft11, ft11, ft11" : : : "ft11");
#endif
}

__attribute__((interrupt)) static void handler(void) {
    volatile char large[5000];
    unsigned next;
    large[4999] = 1;
    spoil();
    calls += large[4999];
    __asm__ volatile("csrr %0, mepc; addi %0, %0, 4; csrw mepc, %0" : "=r"(next));
}

int main(void) {
    unsigned sum;
    __asm__ volatile("csrw mtvec, %0" : : "r"(handler));
    __asm__ volatile(".irp r, ra,t0,t1,t2,t3,t4,t5,t6,a0,a1,a2,a3,a4,a5,a6,a7\n li \\r, 1\n .endr\n ecall\n li %0, 0\n"
                     ".irp r, ra,t0,t1,t2,t3,t4,t5,t6,a0,a1,a2,a3,a4,a5,a6,a7\n add %0, %0, \\r\n .endr"
                     : "=r"(sum) : :
                     "ra", "t0", "t1", "t2", "t3", "t4", "t5", "t6", "a0", "a1", "a2", "a3", "a4", "a5", "a6", "a7");
#ifdef __riscv_flen
    unsigned bits, flags;
    __asm__ volatile("fsflags zero; fmv.w.x ft11, %2; ecall; fmv.x.w %0, ft11; frflags %1"
                     : "=r"(bits), "=r"(flags) : "r"(12345) : "ft11");
    if (bits != 12345 || flags != 0) return 1;
#endif
    return sum == 16 && calls > 0 ? 0 : 2;
}

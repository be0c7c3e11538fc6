// `asm goto`: labels by name and by number, outputs on every path, loops, inlining, and a label's address in a table.
#include "show.h"

static inline int sign(int x) {
    asm goto("bltz %0, %l[negative]\n\tbeqz %0, %l2" : : "r"(x) : : negative, zero);
    return 1;
negative:
    return -1;
zero:
    return 0;
}

APART static unsigned halve(unsigned x, unsigned *rest) {
    unsigned low;
    asm goto("andi %1, %0, 1\n\tsrli %0, %0, 1\n\tbnez %1, %l3" : "+r"(x), "=&r"(low) : : : odd);
    *rest = 100 + low;
    return x;
odd:
    *rest = 200 + low;
    return x + 1000;
}

APART static int count_down(int n) {
    int total = 0;
again:
    total += n * sign(n - 3);
    asm volatile goto("addi %[n], %[n], -1\n\tlui t0, %%hi(4096)\n\tbgtz %[n], %l[again]" : [n] "+r"(n) : : "t0" : again);
    return total;
}

APART static int resumed(int fails, uint64_t wide) {
    asm goto(".pushsection .rodata\n\t.balign 4\n1:\t.word %l[fault]\n\t.popsection\n\t"
             "beqz %0, 2f\n\tlw t1, 1b\n\tjr t1\n2:"
             :
             : "r"(fails)
             : "t1", "memory"
             : fault);
    return wide;
fault:
    return wide >> 32;
}

int main(void) {
    for (int i = -2; i < 3; i++) {
        unsigned rest;
        SHOW(sign(i) + 2 * sign(i + 1));
        SHOW(halve(i + 9, &rest));
        SHOW(rest);
        SHOW(count_down(i + 5));
        SHOW(resumed(i, 0x700000009));
    }
    return 0;
}

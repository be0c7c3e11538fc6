// Extended asm: constraints, modifiers, clobbers and register variables.
#include "show.h"

int table[4] = {10, 20, 30, 40};
register unsigned kept __asm__("s7");

APART static int sum(int a, int b) {
    int result;
    __asm__("add%i2 %0, %z1, %2" : "=r"(result) : "rJ"(a), "rI"(b));
    __asm__("add%i2 %0, %z1, %2" : "=r"(result) : "rJ"(0), "rI"(result));
    __asm__("add%i1 %0, %0, %1" : "+r"(result) : "rI"(-7));
    __asm__("add%i1 %0, %0, %1" : "+r"(result) : "rI"(70000));
    return result;
}

APART static int early(int a, int b) {
    int first, second = a;
    __asm__("li %0, 1\n add %0, %0, %2\n slli %1, %1, 4\n add %1, %1, %3\n add %0, %0, %2"
            : "=&r"(first), "+&r"(second)
            : "r"(a), "r"(b));
    return first * 1000 + second + a;
}

APART static int matched(int a, int b) {
    int x, y;
    __asm__("sub %0, %0, %1\n addi %1, %1, 3" : "=r"(x), "=r"(y) : "1"(a), "0"(b));
    return x * 100 + y + a + b;
}

APART static int clobbering(int a, int b, int c) {
    int result;
    __asm__ volatile("li a0, 0; li a1, 0; li a2, 0; li a5, 0; li t0, 0; li s1, 0; li s11, 0; li ra, 0; add %0, %1, %2"
                     : "=r"(result)
                     : "r"(a), "r"(b)
                     : "a0", "a1", "a2", "a5", "t0", "s1", "s11", "ra");
    return result + c;
}

APART static int named(int a, int b) {
    register int first __asm__("a1") = a, second __asm__("a0") = b, third __asm__("t6") = 5, fourth __asm__("s3");
    __asm__ volatile("sub a0, a0, a1; add s3, a0, t6" : "+r"(second), "=r"(fourth) : "r"(first), "r"(third));
    return second * 256 + fourth + a;
}

APART static int in_memory(int *p) {
    int local[700], result;
    __asm__ volatile("sw %1, %0" : "=m"(local[699]) : "r"(p[0]));
    __asm__ volatile("lw %0, %1" : "=r"(result) : "m"(p[2]));
    __asm__ volatile("lw t0, %1; sw t0, %0" : "=A"(table[0]) : "m"(table[3]) : "t0");
    return result + local[699];
}

APART static int looping(int count) {
    int total = 0;
    __asm__("again%=: add %0, %0, %1; addi %1, %1, -1; bnez %1, again%=" : "+r"(total), "+r"(count));
    __asm__("again%=: addi %0, %0, -50; bgtz %0, again%=" : "+r"(total));
    return total;
}

APART static uint64_t pair(uint64_t value) {
    __asm__("addi %0, %0, 1" : "+r"(value));
    return value;
}

__attribute__((naked)) static int twice(int value) { __asm__("add a0, a0, a0; ret"); }

APART static void count(void) { kept += 3; }

int main(void) {
    int *address, number;
    __asm__("lui %0, %%hi(%1); addi %0, %0, %%lo(%1)" : "=r"(address) : "i"(&table[1]));
    __asm__("li %0, %1 + %2" : "=r"(number) : "n"(100000), "K"(31));
    SHOW(*address + number);
    SHOW(sum(3, 4));
    SHOW(early(3, 3));
    SHOW(matched(3, 10));
    SHOW(clobbering(1, 2, 4));
    SHOW(named(2, 9));
    SHOW(in_memory(table));
    SHOW(table[0]);
    SHOW(looping(10));
    SHOW(pair(0x500000006));
    SHOW(twice(21));
    kept = 1;
    count();
    count();
    SHOW(kept);
#ifdef __riscv_flen
    float root, square = 6.25f;
    __asm__("fsqrt.s %0, %1" : "=f"(root) : "f"(square));
    __asm__("fmadd.s %0, %1, %1, %0" : "+f"(root) : "f"(2.0f) : "fs0", "fa5");
    __asm__("mv %0, %1" : "=r"(number) : "r"(root));
    SHOW(number);
#endif
}

// Extended asm: constraints, modifiers, clobbers and register variables.
#include <stdio.h>

static int cells[4] = {3, 5, 7, 11};

static int __attribute__((noinline)) early_clobber(int a, int b) {
    int result;
    asm("add %0, %1, %1\n\tadd %0, %0, %2" : "=&r"(result) : "r"(a), "r"(b));
    return result;
}

static int __attribute__((noinline)) tied(int a, int b) {
    int result;
    asm("sub %0, %0, %2" : "=r"(result) : "0"(a), "r"(b));
    asm("addi %[value], %[value], %[step]" : [value] "+r"(result) : [step] "I"(-2048));
    return result + a;
}

static int __attribute__((noinline)) modifiers(int a) {
    int sum, constant;
    asm("add%i2 %0, %z1, %2" : "=r"(sum) : "rJ"(0), "rI"(a));
    asm("add%i2 %0, %z1, %2" : "=r"(constant) : "rJ"(a), "rI"(17));
    return sum * 100 + constant;
}

static int __attribute__((noinline)) memory(int index) {
    int loaded;
    asm("lw %0, %1" : "=r"(loaded) : "m"(cells[index]));
    asm("sw %1, %0" : "=m"(cells[index + 1]) : "r"(loaded * 2));
    asm volatile("sw %1, 0(%0)" : : "r"(cells), "r"(index) : "memory");
    return cells[index + 1] + cells[0];
}

static int __attribute__((noinline)) clobbers(int a, int b, int c) {
    asm volatile("li a0, 0\n\tli a1, 0\n\tli a2, 0\n\tli t0, 0\n\tli s1, 0\n\tli s2, 0"
                 : : : "a0", "a1", "a2", "t0", "s1", "s2");
    return a * 100 + b * 10 + c;
}

static int __attribute__((noinline)) named_registers(int a, int b) {
    register int left asm("t3") = a;
    register int right asm("a5") = b;
    asm("sub t3, t3, a5" : "+r"(left) : "r"(right));
    return left;
}

int main(void) {
    for (int i = 0; i < 3; i++) {
        printf("%d %d %d ", early_clobber(i, 9), tied(i, 40), modifiers(i));
        printf("%d %d %d\n", memory(i), clobbers(i, 2, 3), named_registers(50, i));
    }
    return 0;
}

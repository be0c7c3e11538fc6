// Frames that are large, over-aligned or of varying size, and arguments on the stack.
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>

static unsigned __attribute__((noinline)) churn(volatile unsigned char *bytes, int count) {
    unsigned hash = count;
    for (int i = 0; i < count; i++) bytes[i] = i * 7 + count;
    for (int i = 0; i < count; i++) hash = hash * 31 + bytes[i];
    return hash;
}

static long long __attribute__((noinline)) many(int a, int b, int c, int d, int e, int f, int g, long long split, char h,
                                                long long last) {
    return a + 2 * b + 3 * c + 4 * d + 5 * e + 6 * f + 7 * g + 8 * split + 9 * h + 10 * last;
}

static unsigned __attribute__((noinline)) large(int seed) {
    unsigned char first[2040], second[70000], third[9];
    return churn(first, sizeof first) + churn(second, sizeof second - seed) + churn(third, sizeof third) + first[seed] +
           second[65536 + seed] + many(seed, 2, 3, 4, 5, 6, 7, 1LL << 31, 9, -seed);
}

static unsigned __attribute__((noinline)) aligned(int count, int b, int c, int d, int e, int f, int g, int h, int stacked) {
    _Alignas(256) unsigned char block[40];
    unsigned char varying[count];
    volatile uintptr_t address = (uintptr_t)block;
    unsigned hash = churn(block, sizeof block) + churn(varying, count);
    return hash + address % 256 + block[count] + many(count, b, c, d, e, f, g, h, stacked, stacked);
}

static unsigned __attribute__((noinline)) varying(int rounds) {
    unsigned hash = 0;
    unsigned char *kept = __builtin_alloca(rounds + 1);
    churn(kept, rounds + 1);
    // Each round must give its array back, or the stack overflows.
    for (int i = 0; i < 4000; i++) {
        unsigned char bytes[10000 + i];
        hash += churn(bytes + i, rounds + 1);
    }
    return hash + kept[rounds];
}

static long long __attribute__((noinline)) variadic(int pairs, ...) {
    unsigned char padding[3000];
    long long sum = churn(padding, sizeof padding);
    va_list list;
    va_start(list, pairs);
    while (pairs--) {
        sum = sum * 3 + va_arg(list, int);
        sum = sum * 5 + va_arg(list, long long);
    }
    va_end(list);
    return sum;
}

int main(void) {
    for (int i = 1; i < 4; i++) {
        long long sum = variadic(i, 1, 2LL << 33, 3, -4LL, 5, 6LL << 40);
        printf("%u %u %u %x %x\n", large(i), aligned(i * 9, 1, 2, 3, 4, 5, 6, 7, 8), varying(i), (unsigned)sum,
               (unsigned)(sum >> 32));
    }
    return 0;
}

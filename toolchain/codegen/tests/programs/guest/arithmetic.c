// Expressions for which the back end has special sequences, over edge operands.
#include <stdio.h>

#define EXPRESSIONS(X)                                                                                                  \
    X(scaled, a * 4 + b) X(and_not, a & ~b) X(or_not, a | ~b) X(xor_not, ~(a ^ b))                                      \
    X(least, (int)a < (int)b ? a : b) X(greatest, a > b ? a : b)                                                        \
    X(left, a << (b & 31) | a >> (-b & 31)) X(right, a >> 7 | a << 25)                                                  \
    X(swapped, __builtin_bswap32(a)) X(ones, __builtin_popcount(a))                                                     \
    X(leading, a ? __builtin_clz(a) : 32) X(trailing, a ? __builtin_ctz(a) : 32)                                        \
    X(half, (unsigned short)(a + b)) X(signed_byte, (signed char)(a + b))                                               \
    X(set, a | 1u << (b & 31)) X(clear, a & ~(1u << 20)) X(bit, a >> (b & 31) & 1) X(field, a >> 9 & 0x3fff)            \
    X(or_zero, b ? a : 0) X(either, a < 77 ? a + 1 : b)                                                                 \
    X(tenth, a / 10) X(signed_seventh, (int)a / 7) X(remainder_of, (int)a % 16) X(by_constant, a * 1000003)             \
    X(high, (unsigned long long)a * b >> 32) X(signed_high, (long long)(int)a * (int)b >> 32)                           \
    X(wide_shift, (((unsigned long long)a << 32 | b) << (b & 63)) >> 29) X(range, a - 2048 < 4096)                      \
    X(raised_byte, (unsigned)(signed char)(a >> 20) << 10) X(scaled_half, (short)(a >> 8) * 4)                          \
    X(quotient, b ? a / b + a % b : 0) X(rounded, (int)((float)(a >> 2) * 0.5f))

#define DEFINE(name, expression) \
    static unsigned __attribute__((noinline)) name(unsigned a, unsigned b) { return (expression); }
EXPRESSIONS(DEFINE)

static const unsigned edges[] = {0,      1,      2,       31,         32,         77,         2047,       2048,      6143,
                                 0x8000, 0xffff, 1 << 20, 0x12345678, 0x7fffffff, 0x80000000, 0xfffff800, 0xffffffff};

static void show(const char *name, unsigned (*function)(unsigned, unsigned)) {
    unsigned hash = 0, count = sizeof edges / sizeof *edges;
    for (unsigned i = 0; i < count * count; i++) {
        hash = (hash ^ hash >> 15) * 1000003 + function(edges[i / count], edges[i % count]);
    }
    printf("%s %x\n", name, hash);
}

int main(void) {
#define SHOW(name, expression) show(#name, name);
    EXPRESSIONS(SHOW)
    return 0;
}

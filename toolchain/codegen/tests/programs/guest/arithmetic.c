// Operations on numbers at the edges of immediates' ranges, and the shapes that Zba, Zbb, Zbs and Zicond take over.
#include "show.h"

static const int edges[] = {0, 1, -1, 2, 31, 255, 2047, 2048, -2048, -2049, 4094, 4095, -4096, 0x8000, 0xffff,
                            0x12345678, -0x7654321, INT32_MAX, INT32_MIN};
static unsigned hash;

APART static void note(unsigned value) { hash = (hash ^ value) * 16777619; }
APART static void taken(void) { hash += 77; }

#define TEST(condition) note(condition); if (condition) taken(); note((condition) ? x : y);
#define WITH(n)                                                                                  \
    note(u + (n)); note(u - (n)); note(u & (n)); note(u | (n)); note(u ^ (n)); note((n) - u);    \
    note((u & (n)) << 3); note(u >> 5 & (n)); note(x >> 20 & (n)); note(u << 9 & (n));           \
    TEST(x < (n)) TEST(x <= (n)) TEST(x > (n)) TEST(x >= (n)) TEST(x == (n)) TEST(u & (n))       \
    TEST(u < (unsigned)(n)) TEST(u <= (unsigned)(n)) TEST(u > (unsigned)(n)) TEST(u >= (unsigned)(n)) TEST(!(u >> 3 & (n)))

APART static void with_numbers(int x, int y) {
    unsigned u = x;
    WITH(0) WITH(1) WITH(-1) WITH(2047) WITH(2048) WITH(-2048) WITH(-2049) WITH(4094) WITH(4095) WITH(-4096)
    WITH(0xffff) WITH(~0x8000) WITH(INT32_MAX) WITH(INT32_MIN)
}

APART static void with_each_other(int x, int y) {
    unsigned u = x, v = y, bit = v & 31;
    note(u * 2 + v); note(v + u * 4); note(u * 8 + v); note(u & ~v); note(~u | v); note(~(u ^ v));
    note(u | 1u << bit); note(u & ~(1u << bit)); note(u ^ 1u << bit); note(u >> bit & 1); note(1u << bit);
    note(u << bit | u >> (-bit & 31)); note(u >> bit | u << (-bit & 31)); note(u >> 7 | u << 25);
    note((int8_t)x); note((int16_t)(x >> 9)); note((int16_t)x >> 3); note((int8_t)(u >> 4) * 16); note((uint16_t)x);
    note(__builtin_clz(u | 1)); note(__builtin_ctz(u | 1u << 31)); note(__builtin_popcount(u)); note(__builtin_bswap32(u));
    TEST(x < y) TEST(x >= y) TEST(u <= v) TEST(u > v) TEST(x != y) note(x < y ? 0 : u + 1); note(x ? v : 0);
    float a = x % 100, b = y % 100;
    note((int)(a * b + 3)); note((int)(a * b - 3)); note((int)(3 - a * b)); note((int)(-(a * b) - a));
    TEST(a < b) TEST(a >= b) TEST(a != b)
}

int main(void) {
    for (unsigned i = 0; i < sizeof edges / sizeof *edges; i++) {
        with_numbers(edges[i], 12345);
        for (unsigned j = 0; j < sizeof edges / sizeof *edges; j++) with_each_other(edges[i], edges[j]);
        SHOW(hash);
    }
}

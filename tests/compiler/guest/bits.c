// The builtins of Zbb, Zbc and Zbkb, and the idioms that those have instructions for, beside loops over single bits.
#include <stdint.h>
#include <stdio.h>

#define APART __attribute__((noinline))
#define CHECK(condition) ((condition) ? 0 : (printf("line %d: %x %x\n", __LINE__, (unsigned)x, (unsigned)y), failures++))
// The number of `width` bits whose bit `i` is `bit`.
#define EACH_BIT(width, bit) ({ uint64_t all = 0; for (int i = 0; i < width; i++) all |= (uint64_t)((bit) & 1) << i; all; })

static int failures;

static APART uint32_t little_endian(const uint8_t *p) { return p[0] | p[1] << 8 | (p[2] | p[3] << 8) * 65536u; }

static APART void check(uint32_t x, uint32_t y) {
    uint64_t wide = (uint64_t)y << 32 | x, product = 0;
    for (int i = 0; i < 32; i++) product ^= (uint64_t)(y >> i & 1 ? x : 0) << i;
    CHECK(little_endian((const uint8_t *)&wide) == x);
    CHECK(((x & 0xffff) | y << 16) == EACH_BIT(32, i < 16 ? x >> i : y >> (i - 16)));
    CHECK((x >> y % 32 | x << -y % 32) == EACH_BIT(32, x >> (i + y) % 32));
    CHECK(__builtin_bswap32(x) == EACH_BIT(32, x >> (i ^ 24)));
#if defined __tickrv__ || defined __clang__
    CHECK(__builtin_rotateleft8(x, y) == EACH_BIT(8, x >> (i - y) % 8));
    CHECK(__builtin_rotateright16(x, y) == EACH_BIT(16, x >> (i + y) % 16));
    CHECK(__builtin_rotateleft32(x, y) == EACH_BIT(32, x >> (i - y) % 32));
    CHECK(__builtin_rotateright64(wide, y) == EACH_BIT(64, wide >> (i + y) % 64));
#ifdef __riscv_zbb
    CHECK(__builtin_riscv_orc_b_32(x) == EACH_BIT(32, (x >> (i & 24) & 0xff) != 0));
    CHECK(__builtin_riscv_clz_32(x) == (x ? __builtin_clz(x) : 32));
    CHECK(__builtin_riscv_ctz_32(x) == (x ? __builtin_ctz(x) : 32));
#endif
#ifdef __riscv_zbc
    CHECK(__builtin_riscv_clmul_32(x, y) == (uint32_t)product);
    CHECK(__builtin_riscv_clmulh_32(x, y) == (uint32_t)(product >> 32));
    CHECK(__builtin_riscv_clmulr_32(x, y) == (uint32_t)(product >> 31));
#elif __has_builtin(__builtin_riscv_clmulr_32)
#error "this builtin needs Zbc"
#endif
#ifdef __riscv_zbkb
    CHECK(__builtin_riscv_brev8_32(x) == EACH_BIT(32, x >> (i ^ 7)));
    CHECK(__builtin_riscv_zip_32(x) == EACH_BIT(32, x >> (i / 2 + i % 2 * 16)));
    CHECK(__builtin_riscv_unzip_32(x) == EACH_BIT(32, x >> (i % 16 * 2 + i / 16)));
#endif
#endif
}

int main(void) {
    static const uint32_t numbers[] = {0, 1, 37, 0x00ff0100, 0x80000000, 0x9e3779b9, 0xffffffff};
    for (int i = 0; i < 49; i++) check(numbers[i / 7], numbers[i % 7]);
    return failures;
}

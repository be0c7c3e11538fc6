// The operations that compilers turn into calls of support routines.
#include <stdatomic.h>

#include "cases.h"

#define REALS(type)                                                                              \
    static void check_##type(void) {                                                             \
        GROUP(#type " + -") { type a = any_##type(), b = any_##type(); SEE_REAL(type, a + b); SEE_REAL(type, a - b); } \
        GROUP(#type " *") { type a = any_##type(), b = any_##type(); SEE_REAL(type, a * b); }    \
        GROUP(#type " /") { type a = any_##type(), b = any_##type(); SEE_REAL(type, a / b); SEE_REAL(type, \
            a * b / b); } \
        GROUP(#type " compare") {                                                                \
            volatile type a = any_##type(), b = left % 4 ? any_##type() : left % 8 ? a : -a;     \
            see((a < b) | (a <= b) << 1 | (a == b) << 2 | (a != b) << 3 | (a >= b) << 4 | (a > b) << 5); \
            see(__builtin_isunordered(a, b));                                                    \
        }                                                                                        \
        GROUP(#type " convert") {                                                                \
            type a = any_##type();                                                               \
            uint64_t whole = edgy64();                                                           \
            SEE_REAL(float, a); SEE_REAL(double, a); SEE_REAL(quad, a);                          \
            SEE_REAL(type, (int32_t)whole); SEE_REAL(type, (uint32_t)whole);                     \
            SEE_REAL(type, (int64_t)whole); SEE_REAL(type, whole);                               \
            if (a >= -0x1p31f && a < 0x1p31f) see((int32_t)a);                                   \
            if (a > -1 && a < 0x1p32f) see((uint32_t)a);                                         \
            if (a >= -0x1p63f && a < 0x1p63f) see((int64_t)a);                                   \
            if (a > -1 && a < 0x1p64f) see((uint64_t)a);                                         \
        }                                                                                        \
    }
REALS(float)
REALS(double)
REALS(quad)

#define ATOMICS(type)                                                        \
    GROUP("atomic " #type) {                                                 \
        static _Atomic type place;                                           \
        type value = edgy64(), expected = left % 2 ? place : value;          \
        see(atomic_fetch_add(&place, value)); see(place ^= 0x55); see(place -= 3); \
        see(atomic_fetch_or(&place, 9)); see(atomic_fetch_and(&place, ~2)); see(atomic_exchange(&place, expected)); \
        if (left % 4 == 0) atomic_store(&place, 7);                          \
        see(atomic_compare_exchange_strong(&place, &expected, value));       \
        see(expected); see(atomic_load(&place));                             \
    }

int main(void) {
    GROUP("32-bit * / %") {
        volatile uint32_t a = edgy32(), b = edgy32();
        see(a * b);
        if (b != 0) see(a / b), see(a % b);
        if (b != 0 && b != UINT32_MAX) see((int32_t)a / (int32_t)b), see((int32_t)a % (int32_t)b);
    }
    GROUP("64-bit * / %") {
        volatile uint64_t a = edgy64(), b = edgy64();
        b >>= left % 2 * (left % 64);
        if (left % 3 == 0) a = b * edgy32() - left % 2;
        see(a * b);
        if (b != 0) see(a / b), see(a % b);
        if (b != 0 && b != UINT64_MAX) see((int64_t)a / (int64_t)b), see((int64_t)a % (int64_t)b);
    }
    GROUP("bits") {
        uint64_t a = edgy64();
        uint32_t w = a, count = random32() % 64;
        see(a << count), see(a >> count), see((int64_t)a >> count);
        see(__builtin_popcount(w)), see(__builtin_parity(w)), see(__builtin_ffs(w)), see(__builtin_clrsb(w));
        see(__builtin_popcountll(a)), see(__builtin_parityll(a)), see(__builtin_ffsll(a)), see(__builtin_clrsbll(a));
        see(__builtin_bswap32(w)), see(__builtin_bswap64(a));
        if (w) see(__builtin_clz(w)), see(__builtin_ctz(w));
        if (a) see(__builtin_clzll(a)), see(__builtin_ctzll(a));
    }
    check_float();
    check_double();
    check_quad();
    GROUP("complex * and powers") {
        _Complex double a, b;
        __real__ a = any_double(), __imag__ a = any_double(), __real__ b = any_double(), __imag__ b = any_double();
        a *= b;
        SEE_REAL(double, __real__ a);
        SEE_REAL(double, __imag__ a);
        // Methods of division round differently, so this quotient is exact.
        __real__ a = left % 100, __imag__ a = 7, __real__ b = 1 << left % 3, __imag__ b = -2;
        a = a * b / b;
        SEE_REAL(double, __real__ a + __imag__ a);
        SEE_REAL(double, __builtin_powi(any_double(), left % 40 - 20));
    }
    ATOMICS(uint8_t)
    ATOMICS(int16_t)
    ATOMICS(uint32_t)
    ATOMICS(uint64_t)
}

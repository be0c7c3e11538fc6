// Software floats in each rounding mode, with the flags that they raise. It needs F, and is compared with libgcc.
#include "cases.h"

static unsigned take_flags(void) {
    unsigned flags;
    __asm__ volatile("fsflags %0, zero" : "=r"(flags) : : "memory");
    return flags;
}

// The operands and the result are volatile, so the operation stays between the two uses of `fflags`.
#define OPERATION(type, expression)                                        \
    do {                                                                   \
        take_flags();                                                      \
        volatile type result = expression;                                 \
        see_word(take_flags());                                            \
        SEE_REAL(type, result);                                            \
    } while (0)

#define CHECK(type, largest, least_normal)                                                    \
    GROUP(#type " arithmetic") {                                                              \
        volatile type a = any_##type(), b = left % 8 ? any_##type() : -a;                     \
        OPERATION(type, a + b); OPERATION(type, a - b); OPERATION(type, a * b); OPERATION(type, a / b); \
    }                                                                                         \
    GROUP(#type " at the ends of the range") {                                                \
        volatile type a = any_##type(), end = left % 2 ? largest : least_normal, b = end / a;       \
        OPERATION(type, a * b); OPERATION(type, end * a); OPERATION(type, end + a);           \
    }                                                                                         \
    GROUP(#type " comparison") {                                                              \
        volatile type a = any_##type(), b = left % 4 ? any_##type() : a;                      \
        OPERATION(int, a == b); OPERATION(int, a < b); OPERATION(int, a >= b);                \
        OPERATION(int, __builtin_isunordered(a, b));                                          \
    }                                                                                         \
    GROUP(#type " conversion") {                                                              \
        volatile uint64_t whole = edgy64();                                                   \
        volatile type a = left % 4 ? any_##type() : (left % 8 ? -0x1p31 : -0x1p63) - (type)(left % 5) / 2; \
        volatile float narrow = any_float();                                                  \
        OPERATION(float, a); OPERATION(double, a); OPERATION(quad, a); OPERATION(type, narrow); \
        OPERATION(type, whole); OPERATION(type, (int64_t)whole); OPERATION(float, whole);     \
        OPERATION(int32_t, a); OPERATION(uint32_t, a); OPERATION(int64_t, a); OPERATION(uint64_t, a); \
    }

int main(void) {
    // libgcc lacks mode 4, ties away from zero.
    for (int mode = 0; mode < 4; mode++) {
        __asm__ volatile("fsrm %0" : : "r"(mode) : "memory");
        CHECK(double, __DBL_MAX__, __DBL_MIN__)
        CHECK(quad, __LDBL_MAX__, __LDBL_MIN__)
    }
}

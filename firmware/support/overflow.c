// Signed arithmetic that traps on overflow, for -ftrapv.
#include <stdint.h>

#include "../start/export.h"

#define CHECKED(type, operation, a, b)                                    \
    type result;                                                          \
    if (__builtin_##operation##_overflow(a, b, &result)) __builtin_trap(); \
    return result

EXPORT int32_t __addvsi3(int32_t a, int32_t b) { CHECKED(int32_t, add, a, b); }
EXPORT int64_t __addvdi3(int64_t a, int64_t b) { CHECKED(int64_t, add, a, b); }
EXPORT int32_t __subvsi3(int32_t a, int32_t b) { CHECKED(int32_t, sub, a, b); }
EXPORT int64_t __subvdi3(int64_t a, int64_t b) { CHECKED(int64_t, sub, a, b); }
EXPORT int32_t __mulvsi3(int32_t a, int32_t b) { CHECKED(int32_t, mul, a, b); }
EXPORT int64_t __mulvdi3(int64_t a, int64_t b) { CHECKED(int64_t, mul, a, b); }
EXPORT int32_t __negvsi2(int32_t a) { return __subvsi3(0, a); }
EXPORT int64_t __negvdi2(int64_t a) { return __subvdi3(0, a); }
EXPORT int32_t __absvsi2(int32_t a) { return a < 0 ? __negvsi2(a) : a; }
EXPORT int64_t __absvdi2(int64_t a) { return a < 0 ? __negvdi2(a) : a; }

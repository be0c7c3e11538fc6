// The compiler's support routines for long double, which is IEEE binary128.
#include "../start/export.h"
#include "rounding.h"
#include "wide.h"

union quad {
    long double real;
    uint32_t words[4];
};

#define UNPACKED(name, value) \
    struct wide name;         \
    __wide_unpack(&name, &value, sizeof value)

#define RETURN_PACKED(type, name)               \
    type result;                                \
    __wide_pack(&result, sizeof result, &name); \
    return result

#define OPERATE(operation, negates_b) \
    UNPACKED(x, a);                   \
    UNPACKED(y, b);                   \
    y.is_negative ^= negates_b;       \
    operation(&x, &y);                \
    RETURN_PACKED(long double, x)

EXPORT long double __addtf3(long double a, long double b) { OPERATE(__wide_add, 0); }
EXPORT long double __subtf3(long double a, long double b) { OPERATE(__wide_add, 1); }
EXPORT long double __multf3(long double a, long double b) { OPERATE(__wide_multiply, 0); }
EXPORT long double __divtf3(long double a, long double b) { OPERATE(__wide_divide, 0); }

EXPORT long double __negtf2(long double a) {
    union quad value = {a};
    value.words[3] ^= 0x80000000;
    return value.real;
}

static int is_nan(const uint32_t *words) {
    return ((words[3] & 0x7fffffff) | ((words[2] | words[1] | words[0]) != 0)) > 0x7fff0000;
}

static int is_signalling(const uint32_t *words) { return is_nan(words) && !(words[3] & 0x8000); }

// For the comparisons that only a signalling NaN makes invalid.
enum { QUIETLY_UNORDERED = 2 };

// -1, 0 or 1; or `if_unordered`.
static int compare(const void *first, const void *second, int if_unordered) {
    const uint32_t *a = first, *b = second;
    if (is_nan(a) || is_nan(b)) {
        if (HAS_FCSR && (if_unordered != QUIETLY_UNORDERED || is_signalling(a) || is_signalling(b))) {
            raise_flags(INVALID);
        }
        return if_unordered;
    }
    int i = 3;
    while (i >= 0 && a[i] == b[i]) i--;
    if (i < 0 || ((a[3] | b[3]) << 1 | a[2] | b[2] | a[1] | b[1] | a[0] | b[0]) == 0) return 0;
    return (a[i] < b[i]) != (a[3] | b[3]) >> 31 ? -1 : 1;
}

EXPORT int __letf2(long double a, long double b) { return compare(&a, &b, 1); }
EXPORT int __getf2(long double a, long double b) { return compare(&a, &b, -1); }
EXPORT int __eqtf2(long double a, long double b) { return compare(&a, &b, QUIETLY_UNORDERED); }
EXPORT int __netf2(long double, long double) __attribute__((alias("__eqtf2")));
EXPORT int __lttf2(long double, long double) __attribute__((alias("__letf2")));
EXPORT int __gttf2(long double, long double) __attribute__((alias("__getf2")));
EXPORT int __unordtf2(long double a, long double b) { return compare(&a, &b, QUIETLY_UNORDERED) == QUIETLY_UNORDERED; }

EXPORT long double __extendsftf2(float a) { UNPACKED(x, a); RETURN_PACKED(long double, x); }
EXPORT long double __extenddftf2(double a) { UNPACKED(x, a); RETURN_PACKED(long double, x); }
EXPORT float __trunctfsf2(long double a) { UNPACKED(x, a); RETURN_PACKED(float, x); }
EXPORT double __trunctfdf2(long double a) { UNPACKED(x, a); RETURN_PACKED(double, x); }

static long double from_integer(int is_negative, uint64_t value) {
    struct wide x;
    __wide_from_integer(&x, is_negative, is_negative ? -value : value);
    RETURN_PACKED(long double, x);
}

EXPORT long double __floatsitf(int32_t a) { return from_integer(a < 0, a); }
EXPORT long double __floatunsitf(uint32_t a) { return from_integer(0, a); }
EXPORT long double __floatditf(int64_t a) { return from_integer(a < 0, a); }
EXPORT long double __floatunditf(uint64_t a) { return from_integer(0, a); }

EXPORT int32_t __fixtfsi(long double a) { UNPACKED(x, a); return __wide_to_integer(&x, 32, 1); }
EXPORT uint32_t __fixunstfsi(long double a) { UNPACKED(x, a); return __wide_to_integer(&x, 32, 0); }
EXPORT int64_t __fixtfdi(long double a) { UNPACKED(x, a); return __wide_to_integer(&x, 64, 1); }
EXPORT uint64_t __fixunstfdi(long double a) { UNPACKED(x, a); return __wide_to_integer(&x, 64, 0); }

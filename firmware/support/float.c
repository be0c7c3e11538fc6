// The compiler's support routines for float.
#define WIDTH 32
#include "../start/export.h"
#include "arithmetic.h"

EXPORT float __addsf3(float a, float b) { return to_real(add(to_bits(a), to_bits(b))); }
EXPORT float __subsf3(float a, float b) { return __addsf3(a, to_real(to_bits(b) ^ SIGN)); }
EXPORT float __mulsf3(float a, float b) { return to_real(multiply(to_bits(a), to_bits(b))); }
EXPORT float __divsf3(float a, float b) { return to_real(divide(to_bits(a), to_bits(b))); }
EXPORT float __negsf2(float a) { return to_real(to_bits(a) ^ SIGN); }

EXPORT int __lesf2(float a, float b) { return compare(to_bits(a), to_bits(b), 1); }
EXPORT int __gesf2(float a, float b) { return compare(to_bits(a), to_bits(b), -1); }
EXPORT int __eqsf2(float a, float b) { return differ(to_bits(a), to_bits(b)); }
EXPORT int __nesf2(float, float) __attribute__((alias("__eqsf2")));
EXPORT int __ltsf2(float, float) __attribute__((alias("__lesf2")));
EXPORT int __gtsf2(float, float) __attribute__((alias("__gesf2")));
EXPORT int __unordsf2(float a, float b) { return are_unordered(to_bits(a), to_bits(b)); }

EXPORT float __floatsisf(int32_t a) { return to_real(from_word(a < 0, a < 0 ? -(uint32_t)a : (uint32_t)a)); }
EXPORT float __floatunsisf(uint32_t a) { return to_real(from_word(0, a)); }
EXPORT float __floatdisf(int64_t a) { return to_real(from_two_words(a < 0, a < 0 ? -(uint64_t)a : (uint64_t)a)); }
EXPORT float __floatundisf(uint64_t a) { return to_real(from_two_words(0, a)); }

EXPORT int32_t __fixsfsi(float a) { return to_integer(to_bits(a), 32, 1); }
EXPORT uint32_t __fixunssfsi(float a) { return to_integer(to_bits(a), 32, 0); }
EXPORT int64_t __fixsfdi(float a) { return to_integer(to_bits(a), 64, 1); }
EXPORT uint64_t __fixunssfdi(float a) { return to_integer(to_bits(a), 64, 0); }

// The compiler's support routines for double.
#define WIDTH 64
#include "../start/export.h"
#include "arithmetic.h"

EXPORT double __adddf3(double a, double b) { return to_real(add(to_bits(a), to_bits(b))); }
EXPORT double __subdf3(double a, double b) { return __adddf3(a, to_real(to_bits(b) ^ SIGN)); }
EXPORT double __muldf3(double a, double b) { return to_real(multiply(to_bits(a), to_bits(b))); }
EXPORT double __divdf3(double a, double b) { return to_real(divide(to_bits(a), to_bits(b))); }
EXPORT double __negdf2(double a) { return to_real(to_bits(a) ^ SIGN); }

EXPORT int __ledf2(double a, double b) { return compare(to_bits(a), to_bits(b), 1); }
EXPORT int __gedf2(double a, double b) { return compare(to_bits(a), to_bits(b), -1); }
EXPORT int __eqdf2(double a, double b) { return differ(to_bits(a), to_bits(b)); }
EXPORT int __nedf2(double, double) __attribute__((alias("__eqdf2")));
EXPORT int __ltdf2(double, double) __attribute__((alias("__ledf2")));
EXPORT int __gtdf2(double, double) __attribute__((alias("__gedf2")));
EXPORT int __unorddf2(double a, double b) { return are_unordered(to_bits(a), to_bits(b)); }

EXPORT double __floatsidf(int32_t a) { return to_real(from_word(a < 0, a < 0 ? -(uint32_t)a : (uint32_t)a)); }
EXPORT double __floatunsidf(uint32_t a) { return to_real(from_word(0, a)); }
EXPORT double __floatdidf(int64_t a) { return to_real(from_two_words(a < 0, a < 0 ? -(uint64_t)a : (uint64_t)a)); }
EXPORT double __floatundidf(uint64_t a) { return to_real(from_two_words(0, a)); }

EXPORT int32_t __fixdfsi(double a) { return to_integer(to_bits(a), 32, 1); }
EXPORT uint32_t __fixunsdfsi(double a) { return to_integer(to_bits(a), 32, 0); }
EXPORT int64_t __fixdfdi(double a) { return to_integer(to_bits(a), 64, 1); }
EXPORT uint64_t __fixunsdfdi(double a) { return to_integer(to_bits(a), 64, 0); }

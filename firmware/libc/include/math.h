#ifndef _MATH_H
#define _MATH_H

#include <sys/features.h>

typedef float float_t;
typedef double double_t;

#define HUGE_VAL __builtin_huge_val()
#define HUGE_VALF __builtin_huge_valf()
#define HUGE_VALL __builtin_huge_vall()
#define INFINITY __builtin_inff()
#define NAN __builtin_nanf("")

#define FP_NAN 0
#define FP_INFINITE 1
#define FP_ZERO 2
#define FP_SUBNORMAL 3
#define FP_NORMAL 4
#define FP_ILOGB0 (-0x7fffffff - 1)
#define FP_ILOGBNAN 0x7fffffff
#define MATH_ERRNO 1
#define MATH_ERREXCEPT 2
#if defined __riscv_flen || defined __riscv_zfinx
#define math_errhandling (MATH_ERRNO | MATH_ERREXCEPT)
#else
#define math_errhandling MATH_ERRNO
#endif

#define fpclassify(x) (__builtin_fpclassify(FP_NAN, FP_INFINITE, FP_NORMAL, FP_SUBNORMAL, FP_ZERO, x))
#define isfinite(x) (__builtin_isfinite(x))
#define isinf(x) (__builtin_isinf(x))
#define isnan(x) (__builtin_isnan(x))
#define isnormal(x) (__builtin_isnormal(x))
#define signbit(x) (__builtin_signbit(x))
#define isgreater(x, y) (__builtin_isgreater(x, y))
#define isgreaterequal(x, y) (__builtin_isgreaterequal(x, y))
#define isless(x, y) (__builtin_isless(x, y))
#define islessequal(x, y) (__builtin_islessequal(x, y))
#define islessgreater(x, y) (__builtin_islessgreater(x, y))
#define isunordered(x, y) (__builtin_isunordered(x, y))

#define M_E 2.7182818284590452354
#define M_LOG2E 1.4426950408889634074
#define M_LOG10E 0.43429448190325182765
#define M_LN2 0.69314718055994530942
#define M_LN10 2.30258509299404568402
#define M_PI 3.14159265358979323846
#define M_PI_2 1.57079632679489661923
#define M_PI_4 0.78539816339744830962
#define M_1_PI 0.31830988618379067154
#define M_2_PI 0.63661977236758134308
#define M_2_SQRTPI 1.12837916709551257390
#define M_SQRT2 1.41421356237309504880
#define M_SQRT1_2 0.70710678118654752440

#define __EACH(declare, name) declare(double, name); declare(float, name##f); declare(long double, name##l)
#define __UNARY(real, name) real name(real)
#define __BINARY(real, name) real name(real, real)
#define __TERNARY(real, name) real name(real, real, real)
#define __SCALE(real, name) real name(real, int)
#define __LONG_SCALE(real, name) real name(real, long)
#define __TO_INT(real, name) int name(real)
#define __TO_LONG(real, name) long name(real)
#define __TO_LONG_LONG(real, name) long long name(real)
#define __FREXP(real, name) real name(real, int *)
#define __MODF(real, name) real name(real, real *)
#define __NAN(real, name) real name(const char *)
#define __NEXTTOWARD(real, name) real name(real, long double)
#define __REMQUO(real, name) real name(real, real, int *)

__BEGIN_DECLS

__EACH(__UNARY, sin); __EACH(__UNARY, cos); __EACH(__UNARY, tan);
__EACH(__UNARY, asin); __EACH(__UNARY, acos); __EACH(__UNARY, atan); __EACH(__BINARY, atan2);
__EACH(__UNARY, sinh); __EACH(__UNARY, cosh); __EACH(__UNARY, tanh);
__EACH(__UNARY, asinh); __EACH(__UNARY, acosh); __EACH(__UNARY, atanh);
__EACH(__UNARY, exp); __EACH(__UNARY, exp2); __EACH(__UNARY, expm1);
__EACH(__UNARY, log); __EACH(__UNARY, log2); __EACH(__UNARY, log10); __EACH(__UNARY, log1p);
__EACH(__UNARY, sqrt); __EACH(__UNARY, cbrt); __EACH(__BINARY, hypot); __EACH(__BINARY, pow);
__EACH(__UNARY, erf); __EACH(__UNARY, erfc); __EACH(__UNARY, lgamma); __EACH(__UNARY, tgamma);
__EACH(__UNARY, floor); __EACH(__UNARY, ceil); __EACH(__UNARY, trunc); __EACH(__UNARY, round);
__EACH(__UNARY, rint); __EACH(__UNARY, nearbyint); __EACH(__MODF, modf);
__EACH(__TO_LONG, lround); __EACH(__TO_LONG, lrint); __EACH(__TO_LONG_LONG, llround); __EACH(__TO_LONG_LONG, llrint);
__EACH(__BINARY, fmod); __EACH(__BINARY, remainder); __EACH(__REMQUO, remquo);
__EACH(__SCALE, ldexp); __EACH(__SCALE, scalbn); __EACH(__LONG_SCALE, scalbln);
__EACH(__FREXP, frexp); __EACH(__UNARY, logb); __EACH(__TO_INT, ilogb);
__EACH(__UNARY, fabs); __EACH(__BINARY, copysign); __EACH(__NAN, nan);
__EACH(__BINARY, nextafter); __EACH(__NEXTTOWARD, nexttoward);
__EACH(__BINARY, fmin); __EACH(__BINARY, fmax); __EACH(__BINARY, fdim); __EACH(__TERNARY, fma);

#ifdef __POSIX_NAMES
extern int signgam;
double lgamma_r(double, int *), exp10(double);
float lgammaf_r(float, int *), exp10f(float);
void sincos(double, double *, double *), sincosf(float, float *, float *);
#endif

__END_DECLS

#endif

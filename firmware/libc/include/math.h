#ifndef _MATH_H
#define _MATH_H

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
#define math_errhandling MATH_ERRNO

#define fpclassify(x) __builtin_fpclassify(FP_NAN, FP_INFINITE, FP_NORMAL, FP_SUBNORMAL, FP_ZERO, x)
#define isfinite(x) __builtin_isfinite(x)
#define isinf(x) __builtin_isinf(x)
#define isnan(x) __builtin_isnan(x)
#define isnormal(x) __builtin_isnormal(x)
#define signbit(x) __builtin_signbit(x)
#define isgreater(x, y) __builtin_isgreater(x, y)
#define isgreaterequal(x, y) __builtin_isgreaterequal(x, y)
#define isless(x, y) __builtin_isless(x, y)
#define islessequal(x, y) __builtin_islessequal(x, y)
#define islessgreater(x, y) __builtin_islessgreater(x, y)
#define isunordered(x, y) __builtin_isunordered(x, y)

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

#define __UNARY(name) double name(double); float name##f(float)
#define __BINARY(name) double name(double, double); float name##f(float, float)

__UNARY(sqrt); __UNARY(fabs); __UNARY(logb);
__UNARY(floor); __UNARY(ceil); __UNARY(trunc); __UNARY(round); __UNARY(rint); __UNARY(nearbyint);
__BINARY(copysign); __BINARY(fmin); __BINARY(fmax); __BINARY(fdim); __BINARY(nextafter);
__BINARY(fmod); __BINARY(remainder);
double fma(double, double, double); float fmaf(float, float, float);
double ldexp(double, int); float ldexpf(float, int);
double scalbn(double, int); float scalbnf(float, int);
double frexp(double, int *); float frexpf(float, int *);
double modf(double, double *); float modff(float, float *);
double nan(const char *); float nanf(const char *);
int ilogb(double); int ilogbf(float);
long lround(double); long lroundf(float);
long lrint(double); long lrintf(float);
long long llround(double); long long llroundf(float);
long long llrint(double); long long llrintf(float);

// Only with `--libc picolibc`. They are declared so that the link can say so.
__UNARY(sin); __UNARY(cos); __UNARY(tan); __UNARY(asin); __UNARY(acos); __UNARY(atan);
__UNARY(sinh); __UNARY(cosh); __UNARY(tanh); __UNARY(asinh); __UNARY(acosh); __UNARY(atanh);
__UNARY(exp); __UNARY(exp2); __UNARY(expm1); __UNARY(log); __UNARY(log2); __UNARY(log10); __UNARY(log1p);
__UNARY(cbrt); __UNARY(erf); __UNARY(erfc); __UNARY(lgamma); __UNARY(tgamma);
__BINARY(atan2); __BINARY(hypot); __BINARY(pow);

#undef __UNARY
#undef __BINARY

#endif

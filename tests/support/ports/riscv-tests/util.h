// Stands in for the header of riscv-tests' benchmarks, which reads counters and needs their own runtime.
#ifndef UTIL_H
#define UTIL_H

#include <stdint.h>

#define static_assert(condition) _Static_assert(condition, #condition)

static inline void setStats(int enable) { (void)enable; }

// Each of these returns 0 if the arrays are equal.
static inline int verify(int count, const volatile int *got, const int *expected) {
    while (count > 0 && got[count - 1] == expected[count - 1]) count--;
    return count > 0;
}

static inline int verifyDouble(int count, const volatile double *got, const double *expected) {
    while (count > 0 && got[count - 1] == expected[count - 1]) count--;
    return count > 0;
}

#endif

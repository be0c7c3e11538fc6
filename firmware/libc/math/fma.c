#include <math.h>

#include "../../start/export.h"
#include "../../support/wide.h"

// The product is exact, so only the packing rounds.
static inline void fuse(void *x, const void *y, const void *z, int size) {
    struct wide result, operand;
    __wide_unpack(&result, x, size);
    __wide_unpack(&operand, y, size);
    __wide_multiply(&result, &operand);
    __wide_unpack(&operand, z, size);
    __wide_add(&result, &operand);
    __wide_pack(x, size, &result);
}

EXPORT double fma(double x, double y, double z) {
#if defined __riscv_flen && __riscv_flen >= 64
    __asm__("fmadd.d %0, %0, %1, %2" : "+f"(x) : "f"(y), "f"(z));
#else
    fuse(&x, &y, &z, sizeof x);
#endif
    return x;
}

EXPORT float fmaf(float x, float y, float z) {
#ifdef __riscv_flen
    __asm__("fmadd.s %0, %0, %1, %2" : "+f"(x) : "f"(y), "f"(z));
#elif defined __riscv_zfinx
    __asm__("fmadd.s %0, %0, %1, %2" : "+r"(x) : "r"(y), "r"(z));
#else
    fuse(&x, &y, &z, sizeof x);
#endif
    return x;
}

#include "../start/export.h"

#ifdef __riscv_abi_rve
#define SAVED 0, 1
#else
#define SAVED 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11
#endif

// Stores or loads every register that a callee preserves, at a0.
.macro preserved integer, float, double
    \integer ra, 0(a0)
    \integer sp, 4(a0)
    .irp number, SAVED
    \integer s\number, 8 + 4 * \number(a0)
#if defined __riscv_float_abi_single
    \float fs\number, 56 + 4 * \number(a0)
#elif defined __riscv_float_abi_double
    \double fs\number, 56 + 8 * \number(a0)
#endif
    .endr
.endm

EXPORT setjmp
    preserved sw, fsw, fsd
    li a0, 0
    ret

EXPORT longjmp
    preserved lw, flw, fld
    seqz a0, a1
    add a0, a0, a1
    ret

#include "../start/export.h"

// Stores or loads every register that a callee preserves, at a0.
.macro preserved integer, float
    \integer ra, 0(a0)
    \integer sp, 4(a0)
    .irp number, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11
    \integer s\number, 8 + 4 * \number(a0)
#ifdef __riscv_float_abi_single
    \float fs\number, 56 + 4 * \number(a0)
#endif
    .endr
.endm

EXPORT setjmp
    preserved sw, fsw
    li a0, 0
    ret

EXPORT longjmp
    preserved lw, flw
    seqz a0, a1
    add a0, a0, a1
    ret

// From reset to main. The symbols are those of sections.ld, and of picolibc's script.
// They are weak, so that a user's script needs only the ones that it has a use for.
#include "export.h"

    .weak __stack, __global_pointer$, __tls_base, __call_main_with_arguments
    .weak __data_source, __data_start, __data_end, __tdata_source, __tdata_size, __bss_start, __bss_end
    .weak __preinit_array_start, __preinit_array_end, __init_array_start, __init_array_end

// Absolute, so that an undefined symbol is 0 wherever the code lies.
.macro address register, symbol
    lui \register, %hi(\symbol)
    addi \register, \register, %lo(\symbol)
.endm

EXPORT _start
    .cfi_sections .debug_frame
    .cfi_startproc
    .cfi_undefined ra
    .option push
    .option norelax
    address gp, __global_pointer$
    .option pop
    address sp, __stack
    bnez sp, 1f
    li sp, MACHINE_STACK
1:  address tp, __tls_base
#if defined __riscv_flen && MACHINE_HAS_MSTATUS
    li t0, 1 << 13 // mstatus.FS = Initial
    csrs mstatus, t0
#endif
#if defined __riscv_flen || defined __riscv_zfinx
    csrw fcsr, zero
#endif
#if MACHINE_COUNTERS_INHIBITED
    csrw 0x320, zero // mcountinhibit
#endif

    address a0, __data_start
    address a1, __data_source
    address a2, __data_end
    jal copy

    address a0, __bss_start
    address a2, __bss_end
    jal clear

    mv a0, tp
    address a1, __tdata_source
    address a2, __tdata_size
    add a2, a2, a0
    jal copy

    address s0, __preinit_array_start
    address s1, __preinit_array_end
    jal call_each
    address s0, __init_array_start
    address s1, __init_array_end
    jal call_each

    // argv and envp are empty lists, if the compiler has said that main takes none.
    addi sp, sp, -16
    sw zero, 0(sp)
    li a0, 0
    mv a1, sp
    address t1, __call_main_with_arguments
    beqz t1, 2f
    jalr t1
2:  mv a2, sp
    call main
    call exit
    .cfi_endproc

// Copies from a1 to the range from a0 to a2, unless the bytes are there already.
copy:
    beq a0, a1, 3f
    beqz a1, 3f
    or t0, a0, a1
    andi t0, t0, 3
    bnez t0, 2f
    andi t1, a2, -4
    bgeu a0, t1, 2f
1:  lw t0, 0(a1)
    addi a1, a1, 4
    sw t0, 0(a0)
    addi a0, a0, 4
    bltu a0, t1, 1b
2:  bgeu a0, a2, 3f
    lbu t0, 0(a1)
    addi a1, a1, 1
    sb t0, 0(a0)
    addi a0, a0, 1
    j 2b
3:  ret

// Zeroes the range from a0 to a2: by bytes up to a word boundary and at the end, and by 16 bytes between.
clear:
    beqz a0, 4f
1:  bgeu a0, a2, 4f
    andi t0, a0, 3
    bnez t0, 3f
    sub t1, a2, a0
    andi t1, t1, -16
    beqz t1, 3f
    add t1, t1, a0
2:  sw zero, 0(a0)
    sw zero, 4(a0)
    sw zero, 8(a0)
    sw zero, 12(a0)
    addi a0, a0, 16
    bltu a0, t1, 2b
    j 1b
3:  sb zero, 0(a0)
    addi a0, a0, 1
    j 1b
4:  ret

// Calls each function in the table from s0 to s1.
call_each:
#ifdef __riscv_abi_rve
    addi sp, sp, -4
    sw ra, 0(sp)
#else
    mv s2, ra
#endif
1:  bgeu s0, s1, 2f
    lw t1, 0(s0)
    addi s0, s0, 4
    jalr t1
    j 1b
#ifdef __riscv_abi_rve
2:  lw ra, 0(sp)
    addi sp, sp, 4
    ret
#else
2:  jr s2
#endif
    .size _start, . - _start

// Shared prologues and epilogues, for code compiled with -msave-restore, as picolibc is.
// __riscv_save_N, called through t0, makes a frame for ra and N of the s registers, rounded up to 16 bytes.
// Every register that fits in that frame is saved, ra at the top. __riscv_restore_N undoes it, and returns.

// EXPORT __riscv_save_*
// EXPORT __riscv_restore_*

.macro transfer instruction, frame
    .set offset, \frame - 4
    .irp register, ra, s0, s1, s2, s3, s4, s5, s6, s7, s8, s9, s10, s11
    .if offset >= 0
    \instruction \register, offset(sp)
    .endif
    .set offset, offset - 4
    .endr
.endm

.macro entries verb, frame, counts:vararg
    .section .text.__riscv_\verb\()_\frame, "ax", @progbits
    .balign 4
    .irp count, \counts
    entry __riscv_\verb\()_, \count
    .endr
.endm

.macro entry stem, count
    .weak \stem\count
    .type \stem\count, @function
\stem\count:
.endm

.macro frame size, counts:vararg
    entries save, \size, \counts
    addi sp, sp, -\size
    transfer sw, \size
    jr t0

    entries restore, \size, \counts
    transfer lw, \size
    addi sp, sp, \size
    ret
.endm

#ifdef __riscv_abi_rve
    // One size for all, as GCC assumes.
    frame 12, 0, 1, 2
#else
    frame 16, 0, 1, 2, 3
    frame 32, 4, 5, 6, 7
    frame 48, 8, 9, 10, 11
    frame 64, 12
#endif

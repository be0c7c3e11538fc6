/* Start-up code and a trap handler, in the styles that firmware has them. */
    .equ MSTATUS_FS, 0x3 << 13
    .equ FRAME, 16 * 4
    .macro handler name
    .weak \name
    .set \name, default_handler
    j \name
    .endm

    .section .vectors, "ax"
    .option push
    .option norvc
vectors:
    j _start
    handler timer_handler
    .rept 5
    j default_handler
    .endr
    .org 0x80
    .option pop

    .section .text.init.enter, "ax", @progbits
    .globl _start
    .type _start, @function
    .func _start
_start:
    .cfi_startproc
    .cfi_undefined ra
    .option push
    .option norelax
1:  auipc gp, %pcrel_hi(__global_pointer$)
    addi gp, gp, %pcrel_lo(1b)
    .option pop
    la sp, __stack              /* the top of RAM */
    csrr t0, mhartid; bnez t0, park
    li t0, MSTATUS_FS
    csrs mstatus, t0
    fscsr x0
    la t0, vectors + 1
    csrw mtvec, t0
    la a0, __data_source; la a1, __data_start; la a2, __data_end
    bgeu a1, a2, 2f
1:  lw t0, (a0)
    sw t0, (a1)
    addi a0, a0, 4
    add a1, a1, 4
    bltu a1, a2, 1b
2:  .weak __libc_init_array
    lui t0, %hi(__libc_init_array)
    addi t0, t0, %lo(__libc_init_array)
    beq t0, zero, 3f
    jalr t0
3:  jal ra, main
    tail exit
park: wfi
    j park
    .cfi_endproc
    .endfunc
    .size _start, . - _start

    .text
    .align 2
default_handler:
    addi sp, sp, -FRAME
    .set slot, 0
    .irp register, ra, t0, t1, a0
    sw \register, slot * 4(sp)
    .set slot, slot + 1
    .endr
    csrrw a0, mscratch, a0
    mret

    .section .stack, "aw", @nobits
    .align 4
    .space 1024
__stack:

// What the architectural tests ask of a target, for the virt machine.
#ifndef MODEL_TEST_H
#define MODEL_TEST_H

// Writes the signature to the UART, a word a line, and stops the machine.
.macro halt_with_signature
    la a0, begin_signature
    la a1, end_signature
    li a2, 0x10000000
next_word\@:
    lw t0, (a0)
    li t1, 28
next_digit\@:
    srl t2, t0, t1
    andi t2, t2, 15
    li a3, 10
    blt t2, a3, decimal\@
    addi t2, t2, 'a' - '0' - 10
decimal\@:
    addi t2, t2, '0'
    sb t2, (a2)
    addi t1, t1, -4
    bgez t1, next_digit\@
    li t2, '\n'
    sb t2, (a2)
    addi a0, a0, 4
    bltu a0, a1, next_word\@
    li t0, 0x100000
    li t1, 0x5555
    sw t1, (t0)
    j .
.endm

#define RVMODEL_BOOT .globl _start; _start: .pushsection .text.boot, "ax"; j _start; .popsection
#define RVMODEL_HALT halt_with_signature
#define RVMODEL_DATA_BEGIN .balign 16; .globl begin_signature; begin_signature:
#define RVMODEL_DATA_END .balign 16; .globl end_signature; end_signature:

// The signature is the only check, and no test here raises an interrupt.
#define RVMODEL_IO_INIT
#define RVMODEL_IO_CHECK()
#define RVMODEL_IO_WRITE_STR(scratch, text)
#define RVMODEL_IO_ASSERT_GPR_EQ(scratch, register, value)
#define RVMODEL_SET_MSW_INT
#define RVMODEL_CLEAR_MSW_INT
#define RVMODEL_CLEAR_MTIMER_INT
#define RVMODEL_CLEAR_MEXT_INT

#endif

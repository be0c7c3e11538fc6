// Wraps a program's main (link with --wrap=main), and has PicoRV32's timer interrupt it at intervals that a device decides.
#define GETQ(rd, q) .insn r 0x0b, 0, 0, rd, q, x0
#define SETQ(q, rs) .insn r 0x0b, 0, 1, q, rs, x0
#define RETIRQ .insn r 0x0b, 0, 2, x0, x0, x0
#define MASKIRQ(rs) .insn r 0x0b, 0, 3, x0, rs, x0
#define WAITIRQ(rd) .insn r 0x0b, 0, 4, rd, x0, x0
#define TIMER(rd, rs) .insn r 0x0b, 0, 5, rd, rs, x0

    .globl __wrap_main
__wrap_main:
    li t0, 0x801ffff0
    .irp offset, 0, 4, 8
    lw t1, vector + \offset
    sw t1, \offset(t0)
    .endr
    li t0, 100
    TIMER(t1, t0)
    li t0, -2
    MASKIRQ(t0)
    WAITIRQ(t1)
    rdcycle t1
    tail __real_main

    .option norelax
vector:
    SETQ(x2, t0)
    lui t0, %hi(handler)
    jr %lo(handler)(t0)

handler:
    GETQ(t0, x1)
    li t0, 0x20000000
    lb t0, 3(t0)
    addi t0, t0, 1500
    TIMER(t0, t0)
    GETQ(t0, x2)
    RETIRQ

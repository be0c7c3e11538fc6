# Pseudo-instructions, relocation operators, `.insn` and `.option`.
start:
    .irp value, 0, 1, -1, 31, 32, -32, -33, 2047, 2048, -2048, -2049, 0x1000, 0x1f000, 0x20000, 0x7ffff7ff, 0x7ffff800
    li a0, \value
    li sp, \value
    li zero, \value
    .endr
    .irp value, 0x7fffffff, 0x80000000, -0x80000000, 0xfffff800, 0xfffe0000, 0xfffff000, 0xffffffe0, 0xffffffff, 0x1001
    li t6, \value
    la a0, \value
    .endr
    la a0, datum
    lla a1, datum + 4
    la.tls.ie a0, thread
    la.tls.gd a0, thread
    .irp load, lb, lbu, lh, lhu, lw
    \load a0, datum
    .endr
    sb a0, datum, t0
    sh a0, datum + 2, t0
    sw a0, datum, t0
    flw fa0, datum, t0
    fsw fa0, datum, t0
    call outside
    call outside@plt
    call t0, outside
    call start
    tail outside
    jump outside, t2
    jal outside
    j outside + 8
    sext.b a0, a1
    sext.h a0, a0
    zext.h a0, a1
    zext.b a0, a0
    unimp
    ADDI a0, a0, 1
    add fp, x8, 4

    lui a0, %hi(datum + 4)
    addi a0, a0, %lo(datum + 4)
    add a0, a0, %lo(datum)
    lw a0, %lo(datum)(a0)
    lw a0, %lo(datum) + 4(a0)
    sw a0, %lo(datum)(a0)
    flw fa0, %lo(datum)(a0)
    ori a0, a0, %lo(datum)
    jalr ra, %lo(outside)(a0)
    jalr ra, a0, %lo(outside)
1:  auipc a0, %pcrel_hi(datum)
    addi a1, a0, %pcrel_lo(1b)
    sw a1, %pcrel_lo(1b)(a0)
1:  auipc a0, %got_pcrel_hi(outside)
    lw a0, %pcrel_lo(1b)(a0)
    lui a0, %tprel_hi(thread)
    add a0, a0, tp, %tprel_add(thread)
    lw a1, %tprel_lo(thread)(a0)
    sw a1, %tprel_lo(thread)(a0)
    addi a1, a0, %tprel_lo(thread)

    .insn r 0x33, 0, 0, a0, a1, a2
    .insn r CUSTOM_0, 7, 0x7f, x31, x0, x31
    .insn r OP_FP, 7, 0, fa0, fa1, a2
    .insn r4 MADD, 0, 3, fa0, fa1, fa2, fa3
    .insn r 0x43, 0, 0, a0, a1, a2, a3
    .insn i OP_IMM, 0, a0, a1, -2048
    .insn i LOAD, 2, a0, 4(a1)
    .insn i 0x0b, 2, a0, %lo(datum)(a1)
    .insn s STORE, 2, a0, -4(a1)
    .insn b BRANCH, 0, a0, a1, start
    .insn sb 0x63, 1, a0, a1, start
    .insn u LUI, a0, 0xfffff
    .insn u 0x37, a0, %hi(datum)
    .insn j JAL, ra, start
    .insn uj 0x6f, ra, outside
    .insn 0x00000013
    .insn 4, 0x00100073

    .option push
    .option rvc
    .insn cr C2, 8, a0, a1
    .insn ci C1, 0, a0, -32
    .insn ciw C0, 0, a0, 255
    .insn css C2, 6, a0, 63
    .insn cl C0, 2, a0, 31(a1)
    .insn cs C0, 6, a0, 1(a1)
    .insn ca C1, 0x23, 3, a0, a1
    .insn cb C1, 6, a0, . + 4
    .insn cj C1, 5, . + 4
    .insn 2, 0x0001
    c.unimp
    c.nop 3
    add a0, a0, a1
    .option norvc
    add a0, a0, a1
    .option arch, +zba, +zbb
    sh1add a0, a0, a1
    sext.b a0, a1
    .option arch, rv32ic
    mv a0, a1
    .option norelax
    la gp, __global_pointer$
    .option pic
    la a0, outside
    .option pop
    la a0, outside

    csrr a0, sstatus
    csrw satp, zero
    csrwi pmpcfg0, 31
    csrs mstatus, 8
    csrr a0, mhpmcounter31h
    sfence.vma
    sret
    fence rw, rw
    fence i, o
    lr.w.aq a0, (a1)
    sc.w.rl a0, a2, 0(a1)

    .data
datum:
    .word 0, 0

# Branches and jumps at both sides of each limit of reach.
    .irp gap, 2, 248, 250, 252, 254, 256, 258, 2040, 2042, 2044, 2046, 2048, 4088, 4090, 4092, 4094, 4096, 4098, 70000
    .irp branch, "beqz a0,", "bnez t0,", "bltu a0, a1,", "bgt a0, a1,", j, jal
    \branch 1f
2:  .skip \gap
1:  \branch 2b
    .endr
    .endr

    # Each one's length decides that of the next.
    .section .text.chain, "ax"
    .rept 70
    beqz a0, . + 254
    bnez a1, 1f
    .endr
1:  beq a0, a1, outside
    beqz a0, other_section
    j other_section
    bge a0, a1, . - 8
    j .

    .section .text.other, "ax"
other_section:
    .option rvc
    c.beqz a0, 1f
    c.j 1f
    c.jal 1f
    .skip 3000
1:  ret

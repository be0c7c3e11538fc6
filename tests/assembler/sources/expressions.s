# Operators, their ranks, numbers, and symbols that are used before they have values.
    .data
    .word 1 + 2 * 3, (1 + 2) * 3, 1 << 2 + 3, 1 + 2 << 3, 1 | 2 + 4, 6 & 3 + 1, 5 ^ 1 * 2, 8 ! 1
    .word 7 / 2, -7 / 2, 7 % 3, -7 % 3, ~0, !0, !5, - - 3, +4, -~1, [1 + 2] * 2
    .word 1 < 2, 2 < 1, 1 <= 1, 2 > 1, 1 >= 2, 1 == 1, 1 != 1, 1 <> 2, 1 && 2, 0 || 0, 1 || 0 && 0, 1 + 1 == 2
    .word 0x10, 0X1f, 010, 0b101, 0B11, 'a, 'b', '\n', '\\', '\'', '#', ';', 10U, 10L, 0x10UL, 1ULL << 31
    .quad 1 << 40, -1, 0xffffffffffffffff, -1 >> 1, 0x80000000 >> 4, (1 << 63) >> 63
    .word later, later * 2, (later + 1) << 2, end - start, (end - start) / 4, (end - start) >> 1
start:
start:
    .word ., . + 4, . - start, start - ., outside, outside + 8, outside - 8, start + 3, 3 + start
    .half end - start
    .byte end - start, -128, 255
end:
    .equ later, 21

    .set counter, 1
    .word counter
    .set counter, counter + 1
    .word counter
counter = counter * 5
    .word counter
    .equiv once, 9
    .eqv formula, counter + once
    .word formula
counter = 100
    .word formula
    .set alias, start + 4
    .globl alias, absolute
    .set absolute, 0x1234
    .set size, end - start
    .word alias, size, absolute
"a name with spaces":
    .word "a name with spaces"
with$dollar.and.dots: .word with$dollar.and.dots

1:  .word 1b, 1f, 2f
2:
1:  .word 1b, 2b, 10f
10: .word 0f
0:  .word 0b

    .text
    li a0, size
    addi a0, a0, size
    addi a0, a0, (1 << 11) - 1
    lw a0, (2 * 4)(sp)
    lw a0, 2 * 4 + 4 (sp)
    lw a0, -(4)(sp)
    lw a0, (sp)
    andi a0, a0, ~15
    andi a0, a0, 0xfffffff0
    li a0, 'x'
    li a0, ~(1 << 3)
    lui a0, %hi(later)
    addi a0, a0, %lo(later)
    lui a0, %hi(0x12345800)
    sw a0, %lo(0x12345800)(a0)
    lui a0, 0x80001000 >> 12
    csrr a0, 0x300 + 5
    la a0, later
    la a0, absolute

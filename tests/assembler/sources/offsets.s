# Offsets made by .struct, and labels that end in a dollar.
    .pushsection .data
    .struct 4
first: .word 0
second: .balign 16
third: .space 3
    .set size, .
    .org 40
    .globl last
last:
    .popsection
    .offset -8
below: .ds.l 2
level:
    .struct . + 12
further:
    .data
    .byte first, second, third, size, last, below, level, further
1$: .byte 1$ - ., 2$ - .
.Lkeeps: .byte 1$ - .
2$:
ends: .byte 1$ - .
1$: .byte 1$ - .
    .text
    sw a0, third(sp)

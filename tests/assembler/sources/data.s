# Every way to lay down bytes.
    .data
    .byte 1, 2; .2byte 3; .half 4; .short 5; .hword 6; .4byte 7; .word 8; .long 9; .int 10
    .8byte 11; .dword 12; .quad -13; .octa 0x0102030405060708090a0b0c0d0e0f10, 5
    .dc.b 1; .dc.w 2; .dc.l 3; .dc.a 4; .ds.b 3; .ds.w 2; .ds.l 1; .dcb.b 2, 7; .dcb.w 2, 8; .dcb.l 2, 9
    .word
    .ascii "a", "b" "c"
    .asciz "tab\t quote\" slash\\ \101\60\0\x41\x7f \b\f\r\n", "two"
    .string "# is no comment; /* nor this */ // or this", "é"
    .string16 "ab"; .string32 "c"
    .float 0, 1, -1.5, 1e10, 1.17549435e-38, 1e-45, 3.4028234e38, 0f2.5, .5, 5., inf, -inf, nan, 0.1
    .single 16777216, +3, NaN, 0f:7f800001, 0f:3f80
    .double 0d:7ff0_0000_0000_0001
    .double 0.1, -0.0, 1e308, 4.9e-324, nan
    .irp value, 0, 63, 64, 127, 128, 624485, 0xffffffff
    .uleb128 \value
    .sleb128 \value
    .endr
    .sleb128 -64; .sleb128 -65
first:
    .zero 3
    .space 130, 0xaa
    .skip 2
    .fill 3
    .fill 2, 2, 0x1234
    .fill 2, 8, -1
    .fill 2, 3, 0x123456
    .space two_words_end - two_words, 1
    .align 2
    .byte 1
    .p2align 3, 0x55
    .byte 1
    .balign 16, , 4
    .balign 16, 0x66, 15
    .half 1
    .balignw 8, 0x1234
    .word 1
    .p2alignl 4, 0x12345678
    .org 0x300, 0xee
    .byte 1
    . = . + 7
    .org first + 0x400
    .byte 2
two_words:
    .word 0, 0
two_words_end:

    .section .rodata
    .byte 1
    .align 0
    .balign 4
table:
    .word one, two, two - one, one - table
    .half two - one
    .byte two - one
    .quad one
    .reloc table, R_RISCV_NONE, two

    .text
one:
    call outside
    .word 0x13
    .byte 1, 2, 3, 4
    .balign 16
two:
    nop
    .byte 1
    .balign 4, 0
    .balign 32
    nop
    .p2align 3
    ret

    .bss
    .zero 5
    .balign 8
    .word 0
    .space 3
    .comm shared, 12, 8
    .comm plain, 3
    .lcomm small, 3
    .lcomm large, 40
    .local hidden
    .comm hidden, 6, 16

    .data
    .octa 0xffffffffffffffff + 0, -1
    .sleb128 0xffffffffffffffff
    .sleb128 0x8000000000000000

# Macros, repetitions and conditionals.
    .macro push reg, size=4
    addi sp, sp, -\size
    sw \reg, 0(sp)
    .endm
    push ra
    push s0, 16
    push size=8, reg=s1
    PUSH a0 32
    push a1,

    .macro function name:req, kind=function
    .globl \name
    .type \name, @\kind
\name:
\name\()_entry:
    .endm
    function main

    .macro save first, rest:vararg
    sw \first, offset(sp)
    .set offset, offset + 4
    .ifnb \rest
    save \rest
    .endif
    .endm
    .set offset, 0
    save ra, t0, t1, a0

    .macro delay count
    li t0, \count
.Ldelay\@:
    addi t0, t0, -1
    bnez t0, .Ldelay\@
1:  beqz t1, 1b
    .endm
    delay 10
    delay (1 << 12) + 3
label: delay 5; delay 6

    .macro sum from=0, to=5
    .word \from
    .if \to - \from
    sum "(\from + 1)", \to
    .endif
    .endm
    sum
    sum 2, 3

    .macro maker name, value
    .macro \name extra
    .word \value + \extra
    .endm
    .endm
    maker seven, 7
    seven 1
    .purgem seven
    maker seven, 8
    seven 1

    .macro early n
    .if \n > 2
    .exitm
    .endif
    .word \n
    .endm
    early 1
    early 3

    .macro text string
    .pushsection .rodata
    .asciz "\string"
    .popsection
    .endm
    text "hello, world"
    text word
    text a + b
    text "a\tb"

    .macro op name, a, b, c
    \name \a, \b, \c
    .endm
    op add a0 a1 a2
    op addi, a0, a1, -1
    op addi, a0, a1, %lo(main)
    .macro load to, from
    lw \to, \from
    .endm
    load a0, 4(sp)
    load a0 8(sp)
    .macro words a=0, b=0, c=0
    .word \a, \b, \c
    .endm
    words 1 2 3
    words 1 + 2, 3
    words 1 -2
    words 1,,3

    # A macro may take an instruction's name, or look like a directive.
    .macro mv a, b
    or \a, \b, zero
    .endm
    mv a0, a1
    .macro .pair a
    .word \a, \a
    .endm
    .pair 3

    .irp n, 1, 2, 31
    sw x\n, \n * 4(sp)
    .irpc c, 012
    addi a\c, x\n, \c
    .endr
    .endr
    .irp r a0 a1
    li \r, 0
    .endr
    .irp empty
    .word 1\empty
    .endr
    .set i, 0
    .rept 3
    .rept 2; .word i; .set i, i + 1; .endr
    .endr
    .rept 0
    nonsense
    .endr

    .altmacro
    .macro store n
    sw x\n, n * 4(sp)
    .endm
    .set n, 5
    .rept 3
    store %n
    .set n, n + 1
    .endr
    .macro spin what
    LOCAL again
again: what
    j again
    .endm
    spin <addi a0, a0, 1>
    spin nop
    .noaltmacro

    .data
    .if 0
    nonsense (
    .if 1
    .error "no"
    .else
    .err
    .endif
    .elseif 1
    .byte 1
    .else
    .byte 2
    .endif
    .ifdef main; .byte 3; .endif
    .ifndef nothing; .byte 4; .endif
    .ifeq 0; .byte 5; .endif
    .ifne 0; .byte 6; .endif
    .ifgt 1; .byte 7; .endif
    .ifge -1; .byte 8; .endif
    .iflt -1; .byte 9; .endif
    .ifle 1; .byte 10; .endif
    .ifc a0, a0; .byte 11; .endif
    .ifnc a0,a1; .byte 12; .endif
    .ifc "a,b","a,b"; .byte 13; .endif
    .ifeqs "a", "a"; .byte 14; .endif
    .ifnes "a", "a"; .byte 15; .endif
    .ifb; .byte 16; .endif
    .IF 1 == 1 && 2 > 1
    .BYTE 17
    .ENDIF
    .ifc a + b,a+b; .byte 18; .endif
    .data
    .irpc letter, 1,2
    .ascii "\letter"
    .endr
    .ifdef .data
    .byte 1
    .endif
    .end
    nonsense

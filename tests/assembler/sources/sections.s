# Sections, their stack, and symbols' attributes.
    .file "sections.c"
    .ident "one"
    .ident "two"
    .text 2
    addi a0, a0, 2
    .text 1
    j first
    .text
first:
    j last
    .subsection 2
last:
    ret
    .section .text.unlikely
    nop
    .section .init
    nop
    .section ".quoted name", "ax"
    nop
    .section .vectors, "ax", @progbits
    .word first
    .pushsection .data
    .word 1
    .pushsection .sdata, "aw"
    .word 2
    .previous
    .word 3
    .popsection
    .word 4
    .popsection
    .word 5
    .section .rodata.str1.1, "aMS", @progbits, 1
.Lstring:
    .string "merged"
    .section .srodata.cst4, "aM", %progbits, 4
    .word 7
    .section .sbss, "aw", @nobits
    .zero 4
    .section .sbss.plain
    .zero 4
    .section .sdata.plain
    .word 1
    .section .srodata
    .word 1
    .section .stack, "aw", "nobits"
    .space 64
    .section .noinit
    .space 4
    .section .bss.named
    .space 4
    .section .unflagged
    .word 1
    .section .tdata, "awT", @progbits
local_thread:
    .word 1
    .section .tbss, "awT", @nobits
    .zero 4
    .section .init_array.00100, "aw"
    .word first
    .section .fini_array, "aw", @fini_array
    .word first
    .section .note.mine, "a", @note
    .word 0, 0, 0
    .section .note.GNU-stack, "", @progbits
    .section .text.shared, "axG", @progbits, shared, comdat
    .weak shared
shared:
    call outside
    .section .data.shared, "aw?"
    .word shared
    .section .kept, "aR"
    .word 1
    .section .follower, "ao", @progbits, first
    .word 1
    .section .twice, "a", @progbits, unique, 1
    .word 1
    .section .twice, "a", @progbits, unique, 2
    .word 2

    .text
    .globl function, unused_import
    .global hidden, protected
    .hidden hidden, hidden_import
    .protected protected
    .weak weak, weak_import, unused_weak
    .extern ignored
    .type function, @function
    .type hidden, %function
    .type protected, "function"
    .type object STT_OBJECT
    .weakref reference, weakly_referred
function:
hidden:
protected:
    lui a0, %hi(.Lstring + 2)
    lui a0, %tprel_hi(local_thread)
    call weak_import
    call reference
    call hidden_import
    beqz a0, weak
weak:
    j weak
    .size function, . - function
    .globl twin
    .set twin, function
    .data
object:
    .word .text, .Lstring, twin
    .size object, 12

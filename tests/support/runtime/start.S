// The loader has put data in place and cleared the rest.
    .section .text.start, "ax"
    .globl _start
_start:
    .option push
    .option norelax
    la gp, __global_pointer$
    .option pop
    la sp, __stack_top
    la tp, __thread_pointer
    call system_start
    li a0, 0
    la a1, no_arguments
    call main
    tail exit

    .section .rodata
    .balign 4
no_arguments:
    .word 0

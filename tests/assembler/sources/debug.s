# Line tables and call frames.
    .file 1 "folder/one.c"
    .file 2 "two.h"
    .cfi_sections .debug_frame, .eh_frame
    .text
first:
    .cfi_startproc
    .loc 1 10 3
    addi sp, sp, -16
    .cfi_def_cfa_offset 16
    .loc 1 11 0 prologue_end
    sw ra, 12(sp)
    .cfi_offset ra, -4
    sw s0, 8(sp)
    .cfi_rel_offset 8, 8
    .loc 2 500 1 is_stmt 0 discriminator 3
    call outside
    .cfi_def_cfa s0, 0
    .cfi_remember_state
    .loc 1 2 1 is_stmt 1
    .loc 1 3 1 view .LVU1
    beqz a0, 1f
    .cfi_adjust_cfa_offset 32
    .cfi_register ra, t0
    .skip 100
    call outside
    .cfi_restore_state
    .cfi_offset fs0, -12
    .skip 300
    call outside
    .cfi_undefined a0
    .cfi_same_value a1
    .skip 70000
    call outside
    .loc 1 4 epilogue_begin
1:  lw ra, 12(sp)
    .cfi_restore ra
    .cfi_val_offset s1, -8
    .cfi_def_cfa_register sp
    .cfi_escape 0x2e, 0x10
    ret
    .cfi_endproc

    .section .text.second, "ax"
second:
    .cfi_startproc simple
    .cfi_signal_frame
    .cfi_return_column t0
    .cfi_def_cfa sp, 0
    .loc 2 1 basic_block
    lui a0, %hi(first)
    .cfi_offset t0, 4
    .loc 2 2
    ret
    .cfi_endproc
third:
    .cfi_startproc
    nop
    .cfi_undefined ra
    .cfi_personality 0x9b, first
    .cfi_lsda 0x1b, second
    .loc 1 20
    tail first
    .cfi_endproc

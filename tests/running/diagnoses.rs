//! A guest that cannot go on is stopped at once, and told why.

use tickrv_testkit::{Sandbox, sandbox};

use crate::{FPGA, OPEN, VIRT, assembled, run, run_json, run_source};

/// Builds C for `virt` with no library, after start-up code that is given whole.
fn bare_c(start: &str, source: &str) -> Sandbox {
    let sandbox = sandbox!();
    sandbox.write("start.s", format!(".globl _start\n_start: {start}\ncall main\nli a7, 93\necall\n"));
    sandbox.write("guest.c", source);
    let flags = ["-march=rv32imf", "-mabi=ilp32f", "-O1", "-g", "-nostdlib", "-Wl,-n,-Ttext=0x80000000"];
    sandbox.gnu("gcc", [&flags[..], &["start.s", "guest.c", "-o", "guest.elf"]].concat());
    sandbox
}

const SET_SP: &str = "li sp, 0x80100000";
const SET_GP: &str = ".option push; .option norelax; la gp, __global_pointer$; .option pop";

#[test]
fn the_first_trap_stops_the_run_with_its_cause_instruction_symbol_and_line() {
    let sandbox = bare_c(SET_SP, "int main(void) {\n    return *(volatile int *)0x40;\n}\n");
    let (outcome, report) = run_json(&sandbox, "guest.elf");
    outcome
        .assert_status(125)
        .assert_stderr_has("guest.c:2: load access fault: `lw a0,64(zero)` at 0x")
        .assert_stderr_has("(main)")
        .assert_stderr_has("nothing is mapped at 0x40");
    assert_eq!(
        (&report["stop"], &report["trap"]["cause"], &report["trap"]["value"]),
        (&"trap".into(), &5.into(), &0x40.into())
    );
}

#[test]
fn a_trap_does_not_go_to_address_zero_even_where_there_is_ram() {
    run_source(FPGA, "ebreak").assert_status(125).assert_stderr_has("breakpoint");
    run_source(0, "nop; unimp").assert_status(125).assert_stderr_has("illegal instruction");
}

#[test]
fn a_float_instruction_says_that_the_fpu_is_off_and_the_cure_works() {
    let cure = "li t0, 0x2000; csrs mstatus, t0";
    run_source(VIRT, "fadd.s f0, f0, f0")
        .assert_status(125)
        .assert_stderr_has("fadd.s")
        .assert_stderr_has("mstatus.FS")
        .assert_stderr_has(cure);
    run_source(VIRT, &format!("{cure}; fadd.s f0, f0, f0; exit zero")).assert_success();
}

#[test]
fn an_instruction_that_the_core_lacks_is_named_with_its_extension() {
    let cases = [
        ("ibex", "fmul.s f0, f0, f0", "fmul.s", "the F extension"),
        ("cv32e40p", "amoadd.w t0, t0, (sp)", "amoadd.w", "the A extension"),
        (
            "cv32e40p",
            ".option arch, +d; li t0, 0x2000; csrs mstatus, t0; fadd.d f0, f0, f0",
            "fadd.d",
            "the D extension",
        ),
        ("cv32e40p", ".option arch, +d, +c; addi sp, sp, -16; c.fsdsp f0, 0(sp)", "fsd", "the D extension"),
        ("picorv32", ".option rvc; c.addi a0, 1; c.nop", "add", "the C extension"),
    ];
    for (core, source, mnemonic, extension) in cases {
        let sandbox = assembled(OPEN, &format!("{source}; exit zero"));
        run(&sandbox, "guest.elf").assert_success();
        let outcome = run(&sandbox, &format!("--core {core} guest.elf")).assert_status(125);
        outcome.assert_stderr_has(mnemonic).assert_stderr_has(extension).assert_stderr_has(core);
    }
    run_source(OPEN, ".option arch, +zfh; fadd.h f0, f0, f0").assert_status(125).assert_stderr_has("the Zfh extension");
}

#[test]
fn a_store_to_rom_is_a_fault_named_as_such() {
    let sandbox = assembled(0x1000, "la t0, counter; sw t0, 0(t0); j .; .data; counter: .word 0");
    sandbox.write("rom.toml", "[[memory]]\nname = 'flash'\nbase = 0\nsize = '64K'\nwritable = false\n");
    run(&sandbox, "--machine rom.toml guest.elf")
        .assert_status(125)
        .assert_stderr_has("store access fault")
        .assert_stderr_has("(counter) is in `flash`, a read-only memory")
        .assert_stderr_has("\".data\" was linked into ROM");
}

#[test]
fn an_unset_sp_or_gp_is_named() {
    let source = "int pad[2] = {1}, a = 1, b = 2, c = 3, d = 4;
        int main(void) { volatile int local = 5; return a + b + c + d + local; }";
    let outcome = run(&bare_c(SET_GP, source), "guest.elf").assert_status(125).assert_stderr_has("`sp` was never set");
    assert!(!outcome.stderr().contains("`gp`"), "{outcome}");
    let outcome = run(&bare_c(SET_SP, source), "guest.elf").assert_status(125).assert_stderr_has("`gp` was never set");
    assert!(!outcome.stderr().contains("`sp`"), "{outcome}");
    run(&bare_c(&format!("{SET_SP}; {SET_GP}"), source), "guest.elf").assert_status(15);
}

#[test]
fn an_unset_gp_is_named_where_it_reads_ram_and_only_the_result_is_wrong() {
    let sandbox = assembled(FPGA, "lw a0, 0x400(gp); addi a0, a0, 1; exit");
    run(&sandbox, "guest.elf").assert_status(1).assert_stderr_has("warning: `gp` was never set");
    let outcome = run_source(FPGA, "mv t0, gp; sw gp, -4(sp); li a0, 1; exit").assert_status(1);
    assert!(!outcome.stderr().contains("never set"), "{outcome}");
}

#[test]
fn a_null_pointer_is_not_blamed_on_sp_or_gp() {
    for address in [VIRT, OPEN] {
        let outcome = run_source(address, "sw zero, 8(a0)").assert_status(125);
        assert!(!outcome.stderr().contains("never set"), "{outcome}");
    }
    run_source(OPEN, "lw a0, 8(zero)").assert_stderr_has("null pointer");
}

const RECURSION: &str = "
    static void nothing(void) {}
    void (*volatile table[256])(void) = {[0 ... 255] = nothing};
    int down(int n) { volatile int frame[4] = {4, 4, 4, 4}; return n ? down(n - 1) + frame[0] : 0; }
    int main(void) { down(DEPTH); for (int i = 0; i < 256; i++) table[i](); return 0; }";

#[test]
fn a_stack_that_overflowed_into_data_is_named_even_after_it_has_shrunk() {
    let start = format!("{SET_GP}; la sp, _end + 1024; andi sp, sp, -16");
    run(&bare_c(&start, &RECURSION.replace("DEPTH", "8")), "guest.elf").assert_success();
    run(&bare_c(&start, &RECURSION.replace("DEPTH", "40")), "guest.elf")
        .assert_status(125)
        .assert_stderr_has("the stack overflowed into the section \".data\"")
        .assert_stderr_has("(down+");
}

#[test]
fn a_wrong_result_is_traced_to_a_stack_that_overflowed() {
    let source = "la sp, top; .rept 5; addi sp, sp, -16; sw sp, 0(sp); .endr; j .
        .data; .word 0, 0, 0; result: .word 7, 0, 0, 0; .section .stack, \"aw\"; .space 64; top:";
    let outcome = run(&assembled(FPGA, source), "--expect result:u32=7 guest.elf");
    outcome.assert_status(1).assert_stderr_has("warning: the stack overflowed into the section \".data\"");
}

#[test]
fn code_that_was_overwritten_is_named() {
    run_source(VIRT, "la t0, 1f; li t1, -1; sw t1, 0(t0); 1: nop").assert_status(125).assert_stderr_has("overwritten");
}

#[test]
fn endless_recursion_is_named_however_long_it_takes() {
    let sandbox = bare_c(&format!("{SET_GP}; li sp, 0x81000000"), &RECURSION.replace("DEPTH", "-1"));
    run(&sandbox, "guest.elf").assert_status(125).assert_stderr_has("the stack overflowed");
}

#[test]
fn a_stack_that_lies_in_bss_has_not_overflowed() {
    let source = "la sp, top; addi sp, sp, -16; sw ra, 12(sp); unimp; .bss; .space 256; top:";
    let outcome = run_source(VIRT, source).assert_status(125);
    assert!(!outcome.stderr().contains("overflowed"), "{outcome}");
}

#[test]
fn a_wild_jump_is_traced_to_its_source() {
    run_source(VIRT, "nop\nleap: jalr t0")
        .assert_status(125)
        .assert_stderr_has("guest.S:2: instruction access fault: 0x0")
        .assert_stderr_has("(leap)");
}

#[test]
fn an_unknown_system_call_is_named() {
    run_source(OPEN, "li a7, 777; ecall").assert_status(125).assert_stderr_has("a7 is 777");
}

#[test]
fn the_first_exception_is_named_although_the_guest_has_a_handler() {
    let guest = |handler: &str| {
        let source = format!(
            "la t0, handler; csrw mtvec, t0; li a7, 0; jal setup; later: ebreak; li a0, 3; finish
            setup: csrw 0xbc0, zero; ret
            handler: {handler}; mret"
        );
        assembled(VIRT, &source)
    };
    let (storm, report) = run_json(&guest("addi s0, s0, 1"), "--max-cycles 1e5 guest.elf");
    let count = report["exceptions"]["count"].as_u64().unwrap();
    assert!(count > 5000 && report["exceptions"]["first"]["cause"] == 2, "{report}");
    storm
        .assert_status(124)
        .assert_stderr_has("guest.S:2: illegal instruction: `csrw 0xbc0,zero` at 0x")
        .assert_stderr_has(&format!("took, and {} more followed", count - 1));

    let skipping = run(&guest("csrr t0, mepc; addi t0, t0, 4; csrw mepc, t0"), "guest.elf");
    skipping.assert_status(3).assert_stderr_has("(setup)").assert_stderr_has("and 1 more followed");
}

#[test]
fn a_run_that_is_stopped_while_it_polls_names_the_register() {
    let sandbox = assembled(VIRT, "li s0, 0x10000000; 1: lbu t0, 5(s0); andi t0, t0, 2; beqz t0, 1b");
    let outcome = run(&sandbox, "--max-cycles 1e5 guest.elf").assert_status(124);
    outcome.assert_stderr_has("polling the register `uart.lsr` at 0x10000005, which reads 0x60");
}

#[test]
fn a_stack_that_passes_its_symbols_is_reported_although_the_run_succeeds() {
    let stderr = |size: u32, body: &str| {
        let source = format!(
            "la sp, __stack_top; {body}; finish zero
            dig: addi sp, sp, -16; sw ra, 12(sp); addi a0, a0, -1; beqz a0, 1f; jal dig; 1: lw ra, 12(sp); addi sp, sp, 16; ret
            .bss; .balign 16; .space 4096; task_top: .space 16; __stack_bottom: .space {size}; __stack_top:"
        );
        run(&assembled(VIRT, &source), "-q guest.elf").assert_success().stderr()
    };
    let overflows = |size: u32, body: &str| stderr(size, body).contains(&format!("overflowed the {size} bytes"));
    for size in [1024, 1 << 17] {
        assert_eq!(stderr(size, &format!("li a0, {}; jal dig", size / 16)), "");
        assert!(overflows(size, &format!("li a0, {}; jal dig", size / 16 + 1)));
    }
    assert!(stderr(1024, "li a0, 65; jal dig").contains("first by `addi sp,sp,-16` at 0x"));
    assert!(overflows(1024, "addi sp, sp, -2000; sw zero, 0(sp); addi sp, sp, 2000"), "a frame that skips the limit");
    assert!(overflows(1024, "li t0, 1100000; 1: addi t0, t0, -1; bnez t0, 1b; li a0, 70; jal dig"), "late in a run");
    assert_eq!(stderr(1024, "la sp, task_top; li a0, 9; jal dig"), "", "a task's own stack");
}

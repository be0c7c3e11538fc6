//! Programs that come with Ibex and CV32E40P run unchanged on the machine files for their benches.

use std::path::Path;

use tickrv_testkit::{Sandbox, oracles, packages, sandbox};

use crate::{assembled, run};

/// These programs date from when I included the CSR instructions.
const TARGET: [&str; 5] = ["-misa-spec=2.2", "-mabi=ilp32", "-Os", "-g", "-w"];

fn build(folder: &Path, args: &str) -> Sandbox {
    let sandbox = sandbox!();
    oracles::gnu("gcc")
        .dir(folder)
        .args(TARGET)
        .args(args.split_whitespace())
        .arg("-o")
        .arg(sandbox.path("guest.elf"))
        .succeed();
    sandbox
}

#[test]
fn ibexs_hello_test_prints_and_counts_timer_interrupts() {
    let sandbox = build(
        &packages::ibex().join("examples/sw/simple_system"),
        "-march=rv32imc -mcmodel=medany -nostdlib -ffreestanding -Icommon -Tcommon/link.ld
         common/crt0.S common/simple_system_common.c hello_test/hello_test.c",
    );
    let expected = "Hello simple system\nDEADBEEF\nBAADF00D\nTick!\nTock!\nTick!\nTock!\nTick!\n";
    run(&sandbox, "--machine ibex-simple-system guest.elf").assert_success().assert_stdout(expected);
    sandbox.gnu("objcopy", ["-O", "binary", "guest.elf", "guest.bin"]);
    run(&sandbox, "--machine ibex-simple-system --base 0x100000 guest.bin").assert_success().assert_stdout(expected);
}

/// The examples expect newlib, which Debian does not have for this target. This is the part of a C library that they
/// use, on top of the bench's own start-up code, vectors, linker script and system calls. It also turns the FPU on,
/// which the RTL needs too and the bench's start-up code omits.
const LIBRARY: &str = r#"
int _write(int, const void *, unsigned);
void _exit(int);
int errno;
void exit(int code) { _exit(code); }
int atexit(void (*function)(void)) { return 0; }
void __libc_init_array(void) { __asm__("csrs mstatus, %0" : : "r"(0x2000)); }
void __libc_fini_array(void) {}
void *memset(void *to, int byte, unsigned n) { while (n--) ((volatile char *)to)[n] = byte; return to; }
int printf(const char *text, ...) { while (*text) _write(1, text++, 1); return 0; }
int puts(const char *text) { printf(text); return printf("\n"); }
"#;

fn build_for_cv32e40p(args: &str) -> Sandbox {
    let library = sandbox!();
    build(
        &packages::cv32e40p().join("example_tb/core"),
        &format!(
            "--specs=picolibc.specs -nostdlib -fno-builtin -Imem_stall -Tcustom/link.ld -DRANDOM_MEM_STALL -D__thread= -D_Thread_local=
             custom/crt0.S custom/vectors.S custom/syscalls.c {} {args}",
            library.write("library.c", LIBRARY).display()
        ),
    )
}

#[test]
fn cv32e40ps_hello_world_prints_and_exits() {
    let sandbox = build_for_cv32e40p("-march=rv32imc custom/hello_world.c mem_stall/mem_stall.c");
    run(&sandbox, "--machine cv32e40p-bench guest.elf").assert_success().assert_stdout("hello world!\n");
}

#[test]
fn cv32e40ps_float_example_multiplies_its_matrices_rightly() {
    // Unoptimised, as its Makefile has it: its expected values are those of unfused arithmetic.
    let sources = "-march=rv32imfc -O0 custom_fp/main.c custom_fp/matmulNxN.c";
    run(&build_for_cv32e40p(sources), "--machine cv32e40p-bench --max-cycles 1e6 guest.elf")
        .assert_success()
        .assert_stdout("");
}

#[test]
fn ibexs_own_control_register_does_not_trap() {
    let sandbox = assembled(0x10_0080, "csrsi 0x7c0, 1; li t0, 0x20008; li t1, 1; sw t1, 0(t0)");
    run(&sandbox, "--machine ibex-simple-system guest.elf").assert_success();
    run(&sandbox, "--core cv32e40p guest.elf").assert_status(125).assert_stderr_has("no CSR 0x7c0");
}

#[test]
fn mcycle_stands_still_while_the_core_sleeps() {
    let source = "li s0, 0x30000; li t0, 100000; sw t0, 8(s0); li t0, 0x80; csrw mie, t0; wfi
        csrr t0, mcycle; sltiu t0, t0, 100; lw t1, 0(s0); sltiu t1, t1, 100; sub a0, t0, t1
        la t0, seen; sw a0, 0(t0); li t0, 0x20008; li t1, 1; sw t1, 0(t0); .data; seen: .word 0";
    run(&assembled(0x10_0080, source), "--machine ibex-simple-system --expect seen:i32=1 guest.elf").assert_success();
}

#[test]
fn cv32e40ps_bench_has_the_cores_quirks() {
    let source = "
        la s0, seen; csrr t0, mtvec; sw t0, 0(s0)
        li t0, 0x12fc; csrw mtvec, t0; csrr t0, mtvec; sw t0, 4(s0)
        csrr t0, mcycle; sw t0, 8(s0)
        la t0, handler; csrw mtvec, t0; .word -1
        .align 8; handler: csrr t0, mtval; sw t0, 12(s0)
        li t0, 0x20000000; li t1, 123456789; sw t1, 0(t0); j .
        .data; seen: .word -1, -1, -1, -1";
    let outcome = run(&assembled(0x1000, source), "--machine cv32e40p-bench --print seen:x16:8 guest.elf");
    outcome.assert_success().assert_stdout("seen = 0x0001 0x0000 0x1200 0x0000 0x0000 0x0000 0x0000 0x0000\n");
}

#[test]
fn cv32e40ps_timer_interrupts_once() {
    let source = "
        la t0, handler; csrw mtvec, t0; li t0, 0x80; csrw mie, t0; csrsi mstatus, 8
        li s0, 0x15000000; sw t0, 0(s0); li t0, 100; sw t0, 4(s0)
        li t0, 1000; 1: addi t0, t0, -1; bnez t0, 1b
        li t0, 0x20000004; sw s1, 0(t0); j .
        .align 8; handler: addi s1, s1, 10; mret";
    run(&assembled(0x1000, source), "--machine cv32e40p-bench --max-cycles 100000 guest.elf").assert_status(10);
}

#[test]
fn cv32e40ps_vectors_at_zero_are_a_handler() {
    let sandbox = sandbox!();
    let main = ".globl _start; _start: li a0, 7; li a7, 93; ecall";
    sandbox.assemble("with.elf", 0, &format!("li t0, 0x20000004; csrr t1, mcause; sw t1, 0(t0); .org 0x180; {main}"));
    sandbox.assemble("without.elf", 0x180, main);
    run(&sandbox, "--machine cv32e40p-bench with.elf").assert_status(11);
    run(&sandbox, "--machine cv32e40p-bench without.elf").assert_status(7);
}

#[test]
fn ibexs_timer_interrupt_stays_until_mtimecmp_is_written() {
    let source = "li s0, 0x30000; la s1, seen; li t0, 100; sw t0, 8(s0)
        1: lw t1, 0(s0); bltu t1, t0, 1b
        sw zero, 0(s0); nop; nop; csrr t1, mip; sb t1, 0(s1)
        sw t0, 8(s0); nop; nop; csrr t1, mip; sb t1, 1(s1)
        li t0, 0x20008; li t1, 1; sw t1, 0(t0); .data; seen: .half -1";
    run(&assembled(0x10_0080, source), "--machine ibex-simple-system --expect seen:x16=0x80 guest.elf")
        .assert_success();
}

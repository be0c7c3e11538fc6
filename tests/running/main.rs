//! `tickrv run`, as its users meet it. Guests are built by GNU tools, and every run is made on both engines.

mod benches;
mod core_files;
mod diagnoses;
mod driving;
mod endings;
mod host_calls;
mod interrupts;
mod loading;
mod machine_files;
mod newlib;
mod reports;
mod terminal;

use tickrv_testkit::serde_json::Value;
use tickrv_testkit::{Outcome, Sandbox, sandbox};

/// An address that makes `run` choose each of the built-in machines.
const FPGA: u32 = 0x80;
const VIRT: u32 = 0x8000_0000;
const OPEN: u32 = 0x1_0000;

/// Assembler macros for every guest. `exit` and `semihost` work on any machine, `finish` on `virt`.
const MACROS: &str = r"
.macro exit code=a0; mv a0, \code; li a7, 93; ecall; .endm
.macro finish code=a0; slli t0, \code, 16; li t1, 0x3333; bnez t0, 99f; li t1, 0x5555
99: or t0, t0, t1; li t1, 0x100000; sw t0, 0(t1); j .; .endm
.macro semihost operation; li a0, \operation; slli zero, zero, 0x1f; ebreak; srai zero, zero, 7; .endm
.globl _start; .text; _start:
";

/// A sandbox that holds `guest.elf`.
#[track_caller]
fn assembled(address: u32, source: &str) -> Sandbox {
    let sandbox = sandbox!();
    sandbox.assemble("guest.elf", address, &format!("{MACROS}# 1 \"guest.S\"\n{source}"));
    sandbox
}

/// A sandbox that holds `guest.elf`, built with picolibc's own start-up code and semihosting. With no `flags` to say
/// otherwise, its flash is at 0x10000000 and its RAM at 0x20000000.
#[track_caller]
fn with_picolibc(source: &str, flags: &[&str]) -> Sandbox {
    let sandbox = sandbox!();
    let headers = ["stdio", "stdlib", "string", "time", "unistd"].map(|name| format!("#include <{name}.h>\n"));
    sandbox.write("guest.c", format!("{}#line 1\n{source}", headers.concat()));
    let usual = ["-march=rv32imf", "-mabi=ilp32f", "-O1", "-g", "--specs=picolibc.specs", "--oslib=semihost"];
    sandbox.gnu("gcc", [&usual[..], &["--crt0=semihost", "guest.c", "-o", "guest.elf"], flags].concat());
    sandbox
}

/// Runs `tickrv run ARGS` on both engines, which must agree in everything. `args` is split at spaces.
#[track_caller]
fn run_with_input(sandbox: &Sandbox, args: &str, input: &str) -> (Outcome, Value) {
    let [interpreted, compiled] = ["interp", "jit"].map(|engine| {
        let report = format!("{engine}.json");
        let command = sandbox.tickrv_command().args(["run", "--engine", engine, "--json", &report]);
        let outcome = command.args(args.split(' ')).stdin(input).run();
        let report =
            if outcome.status() == 2 && !sandbox.path(&report).exists() { Value::Null } else { sandbox.json(report) };
        (outcome, report)
    });
    let all =
        |(outcome, report): &(Outcome, Value)| (outcome.status(), outcome.stdout(), outcome.stderr(), report.clone());
    assert_eq!(all(&interpreted), all(&compiled), "the engines differ");
    interpreted
}

#[track_caller]
fn run_json(sandbox: &Sandbox, args: &str) -> (Outcome, Value) {
    run_with_input(sandbox, args, "")
}

#[track_caller]
fn run(sandbox: &Sandbox, args: &str) -> Outcome {
    run_json(sandbox, args).0
}

/// Assembles a guest, and runs it with no options.
#[track_caller]
fn run_source(address: u32, source: &str) -> Outcome {
    run(&assembled(address, source), "guest.elf")
}

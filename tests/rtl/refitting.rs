//! `tickrv core fit` on kinds of core whose RTL has no package: it must find a core file again from its own traces.

use std::fmt::Write;
use std::path::Path;

use tickrv_sim::{Config, Core, MachineFile, Program, Simulator};
use tickrv_testkit::cache::files_with_extension;
use tickrv_testkit::{Sandbox, check_all, sandbox};

const SERIAL: &str = "
    cycles = { alu = 35, load = 69, branch = 68, taken_branch = 70, jump = 68, shift = '68 + (rs2 & 31)' }
    [instructions]
    slt = { cycles = 68 }
    sll = { cycles = '100 - (rs2 & 31)' }
    sb = { cycles = '69 + 8 * (rs1 + rs3 & 3)' }
    lbu = { cycles = '69 + 8 * (rs1 + rs2 & 3)' }";

const MULTI_CYCLE: &str = "cycles = { alu = 4, load = 6, mul = '5 + (32 - clz(rs2))', div = 38 }
    instructions.rem.cycles = 'select(rs1 == 0 || rs2 == 0, 5, 37 + slt(rs1, 0) + 2 * (div(rs1, rs2) & 1))'";

/// Compressed code of every alignment, with a loop, a call and operands that change.
const PROGRAM: &str = "
    .globl _start; _start: li s0, 0x1000; li s1, 60; li a2, 12345
    1: addi a2, a2, 1013; sll a3, a2, s1; srli a4, a3, 7; slt a5, a4, a2; sw a4, 0(s0); andi a0, s1, 3; add a0, a0, s0
    lbu a1, 0(a0); sb a1, 5(a0); add a2, a2, a1; bltz a3, 2f; jal 3f
    2: addi s1, s1, -1; bnez s1, 1b; j .
    3: lui a5, 0x12345; mv a4, a5; lw a3, 0(s0); ret";

/// With each instruction noted as it starts, or as it ends.
fn trace(sandbox: &Sandbox, elf: &Path, core: &Core, is_at_end: bool) -> String {
    let board = MachineFile::parse("small.toml", &sandbox.text("small.toml")).unwrap();
    let config = Config { board: Some(board), core: Some(core.clone()), ..Config::default() };
    let mut simulator = Simulator::new(Program::parse("probe", sandbox.read(elf)).unwrap(), config).unwrap();
    let mut text = String::new();
    while let Ok(retired) = simulator.step() {
        let within = if is_at_end { retired.cost.total() } else { retired.cost.stalled() };
        writeln!(text, "{} {:x}", retired.cycle + u64::from(within), retired.pc).unwrap();
    }
    text
}

#[test]
fn a_core_file_is_found_again() {
    let halves = |keys: &str| format!("name = 'hidden'\nisa = 'rv32imc'\n{MULTI_CYCLE}\nfetch = {{ {keys} }}");
    let cores = [
        ("rv32i", 1, format!("name = 'hidden'\nisa = 'rv32i'\n{SERIAL}")),
        ("rv32imc", 0, halves("high_half = 'kept', second_word = 2, kept_half_saves = 2")),
        ("rv32imc", 1, halves("high_half = 'refetched', second_word = 1, second_word_at_target = 3")),
        ("rv32imc", 1, halves("high_half = 'with-next-word', second_word = 1")),
        ("rv32imc", 0, "base = 'hazard3'".into()),
    ];
    check_all(cores.into_iter().zip([false, true].into_iter().cycle()), |((isa, wait, text), is_at_end)| {
        let (sandbox, core) = (sandbox!(), Core::parse("hidden.toml", &text).unwrap());
        let memory = format!("name = 'ram', base = 0, size = '8 KiB', wait = {wait}");
        sandbox.write("small.toml", format!("idle_is_end = true\nmemory = [{{ {memory} }}]"));
        let tickrv =
            |words: &str| sandbox.tickrv(["core"].into_iter().chain(words.split(' ')).chain(["--machine=small.toml"]));
        tickrv(&format!("probes --isa {isa} -o probes")).assert_success();
        let option = if isa.ends_with('c') { ".option rvc" } else { "" };
        let program = sandbox.assemble("program.elf", 0, &format!("{option}{PROGRAM}"));
        for elf in files_with_extension(&sandbox.path("probes"), "elf").into_iter().chain([program]) {
            sandbox.write(elf.with_extension("trace"), trace(&sandbox, &elf, &core, is_at_end));
        }
        let fitted = tickrv("fit probes -o fitted.toml").assert_success().stdout();
        let checked = tickrv("check --core fitted.toml program.elf program.trace");
        let is_found = !fitted.contains("could not") && checked.succeeded();
        is_found.then_some(()).ok_or_else(|| format!("{text}\n{}\n{checked}", sandbox.text("fitted.toml")))
    });
}

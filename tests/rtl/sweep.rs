//! What each core refuses: every CSR number, every instruction and every misalignment, on its RTL and on tickrv.

use std::fmt::Write;
use std::fs::File;
use std::io;

use tickrv_isa::{Class, Instruction, Isa, register};
use tickrv_sim::{Console, Stop};
use tickrv_testkit::{check_all, sandbox};

use crate::compare::Case;
use crate::guests::Guest;
use crate::rtl::{CORES, Rtl, VEXRISCVS};

/// A trial leaves its result in s0. It finds 0 in t0 and -1 in t3, and `point` aims sp and s0 to a5 at some data.
/// A trap or a reset after a halt goes on at s11, with the verdict in s10. The report has a line for each trial.
const FRAME: &str = "
    .option norvc
    .option norelax
    .globl _start
_start:
    beqz s11, begin
    li s10, '!'
    jr s11
    .balign 256
handler:
    csrr s10, mcause
    addi s10, s10, 'A'
    jr s11
report:
    li t1, 0x10000000
    sb s10, 0(t1)
1:  beqz s0, 2f
    andi t2, s0, 15
    addi t2, t2, 'a'
    sb t2, 0(t1)
    srli s0, s0, 4
    j 1b
2:  li t2, 10
    sb t2, 0(t1)
    li s10, '='
    ret
point:
    la sp, data
    .irp pointer, s0, s1, a0, a1, a2, a3, a4, a5
    mv \\pointer, sp
    .endr
    ret
    .balign 256
data:
    .fill 256, 4, 0x84838281
begin:
    li s10, '='
    li t3, -1
    li t1, 0x2004000
    sw t3, 0(t1)
    sw t3, 4(t1)
";

fn csr_trials() -> impl Iterator<Item = String> {
    (0..4096).flat_map(|number| {
        // Counters vary. So do the events that tickrv does not record: in the first event counter, and in Ibex's 0x7c0.
        let counts = matches!(number & !0x80, 0xb00 | 0xb02 | 0xb03 | 0xc00..=0xc03) || number == 0x7c0;
        let result = if counts { "zero" } else { "s0" };
        // Setting all bits of these would change what later trials do.
        let write = match counts || matches!(number, 0x300 | 0x320) {
            // VexRiscv keeps the two low bits of `mepc`, which tickrv clears.
            _ if number == 0x341 => "li t4, -4; csrrw t4, mepc, t4; csrrw s0, mepc, t4".into(),
            _ if number == 0x305 => "la a0, handler; csrw mtvec, a0".into(),
            true => format!("csrrs zero, {number:#x}, t0"),
            false => format!("csrrw t4, {number:#x}, t3; csrrw s0, {number:#x}, t4"),
        };
        [format!("csrr {result}, {number:#x}"), write]
    })
}

fn misalignment_trials() -> Vec<String> {
    let accesses = ["lb s0", "lbu s0", "lh s0", "lhu s0", "lw s0", "sb t3", "sh t3", "sw t3", "flw fa0", "fsw fa0"];
    let mut trials = Vec::new();
    for offset in 0..4 {
        trials.extend(accesses.map(|access| format!("jal point; {access}, {}(sp)", 512 + offset)));
        trials.extend(
            ["lr.w s0", "sc.w zero, t3", "amoor.w s0, t0"]
                .map(|atomic| format!("jal point; addi a0, a0, {}; {atomic}, (a0)", 512 + offset)),
        );
        // Each half of the word at an odd target is `c.nop`.
        let target = if offset < 2 { "nop" } else { ".half 1, 1" };
        trials.push(format!("la a0, 3f; jalr zero, {offset}(a0); 3: {target}"));
    }
    trials.extend(["jal zero,", "beqz zero,", "bnez zero,"].map(|jump| format!("{jump} 3f + 2; j 9f; 3: .half 1, 1")));
    trials
}

/// An encoding of `instruction` that uses only the registers which point at the data.
fn harmless_encoding(isa: &Isa, instruction: &Instruction) -> u32 {
    const FIELDS: u32 = 8 << 7 | 9 << 15 | 12 << 20;
    let is_harmless = |&bits: &u32| {
        isa.decode(bits).filter(|it| isa.instruction(it.id).name() == instruction.name()).is_some_and(|written| {
            let decoded = isa.expand(&written);
            let (expanded, operands) = (isa.instruction(decoded.id), &decoded.operands);
            let mut registers = expanded.sources(operands).into_iter().chain(expanded.destinations(operands));
            registers.all(|it| matches!(it, 0 | register::SP | 8..=15 | register::F0..))
        })
    };
    let mut candidates = [FIELDS].into_iter().chain(0..1 << 16).map(|it| instruction.pattern | it & !instruction.mask);
    let length = if instruction.length() == 2 { 0xffff } else { !0 };
    candidates.find(|bits| is_harmless(&(bits & length))).expect("an encoding") & length
}

fn instruction_trials() -> Vec<String> {
    let isa = Isa::standard();
    let mut trials = Vec::new();
    for (instruction, id) in isa.instructions.iter().zip(0..) {
        let name = instruction.name();
        let text = match isa.behaviour(id).0 {
            Class::Csr => {
                let source = if name.ends_with('i') { "0" } else { "zero" };
                let forms = [0x340, 0xc00, 0xc02].map(|number| format!("{name} zero, {number:#x}, {source}"));
                trials.extend(forms);
                continue;
            }
            // No core here has Zcmp, so all must refuse it. The operands are `{ra}`, or two different registers.
            _ if isa.behaviour(id).1.is_sequence() => {
                format!("jal point; .half {:#x}, 1 # {name}", instruction.pattern | 0x44 & !instruction.mask)
            }
            Class::TrapReturn => "csrw mepc, s11; mret".into(),
            Class::Wait => continue,
            // Its rd is reserved, and PicoRV32 writes to it.
            Class::Fence if name == "fence" => name.into(),
            Class::Branch | Class::Jump | Class::JumpRegister => {
                let operands = match name {
                    "jal" => "zero, 9f",
                    "jalr" => "zero, s11",
                    "c.jr" | "c.jalr" => "s11",
                    "c.j" | "c.jal" => "9f",
                    "c.beqz" | "c.bnez" => "s0, 9f",
                    _ => "s0, t3, 9f",
                };
                match instruction.length() {
                    2 => format!(".option rvc; {name} {operands}; c.nop; .option norvc"),
                    _ => format!("{name} {operands}"),
                }
            }
            _ if instruction.length() == 2 => {
                format!("jal point; .half {:#x}, 1 # {name}", harmless_encoding(&isa, instruction))
            }
            _ => format!("jal point; .word {:#x} # {name}", harmless_encoding(&isa, instruction)),
        };
        trials.push(text);
    }
    trials
}

fn trials() -> Vec<String> {
    let set_up = ["la a0, handler; csrw mtvec, a0", "li a0, 1 << 13; csrs mstatus, a0"].map(String::from);
    // With an interrupt pending, `wfi` ends at once.
    let wait = [
        "li a0, 1 << 3; csrc mstatus, a0",
        "li a0, 1 << 7; csrw mie, a0",
        "li a0, 0x2004000; sw zero, 0(a0); sw zero, 4(a0); wfi",
    ];
    let middle = csr_trials().chain(misalignment_trials()).chain(instruction_trials());
    set_up.into_iter().chain(middle).chain(wait.map(String::from)).collect()
}

fn source(trials: &[String]) -> String {
    let mut text = FRAME.to_owned();
    for trial in trials {
        writeln!(text, "la s11, 9f\n{trial}\n9: jal report").unwrap();
    }
    text + "li a0, 0x100000\nli a1, 0x5555\n1: sw a1, 0(a0)\nj 1b\n"
}

fn report_of_tickrv(case: &Case, trials: usize) -> String {
    let sandbox = sandbox!();
    let output = File::create(sandbox.path("report")).unwrap();
    let console = Console::new(Box::new(io::empty()), Box::new(output), Box::new(io::sink()));
    let mut simulator = case.simulator(case.core(), console);
    for _ in 0..trials {
        let Stop::Trapped(_) = simulator.run(1 << 26) else { break };
        simulator.machine.set_pc(case.rtl.design.reset_address());
    }
    sandbox.text("report")
}

fn in_words(line: &str) -> String {
    let value = line.bytes().skip(1).rfold(0, |value, digit| value << 4 | u32::from(digit - b'a'));
    match line.as_bytes()[0] {
        b'=' => format!("gives {value:#x}"),
        b'!' => "halts".into(),
        cause => format!("traps with cause {}", cause - b'A'),
    }
}

/// VexRiscv's decompressor ignores bit 12 of these, and so runs them as `c.and` or `c.or`. tickrv must trap instead.
const MISREAD_BY_VEXRISCV: [&str; 6] = ["c.zext.b", "c.sext.b", "c.zext.h", "c.sext.h", "c.not", "c.mul"];

fn agree(rtl: Rtl, trial: &str, expected: &str, got: &str) -> bool {
    let is_misread = rtl.core == "vexriscv-imac" && MISREAD_BY_VEXRISCV.iter().any(|name| trial.ends_with(name));
    if is_misread { expected.starts_with('=') && got.starts_with('C') } else { expected == got }
}

fn sweep(rtl: Rtl, trials: &[String]) -> Result<(), String> {
    let case = Case::new(rtl, Guest::assembled("the sweep", rtl.design, &source(trials)));
    let (expected, got) = (rtl.run_with_restarts(&case.guest.image).output, report_of_tickrv(&case, trials.len()));
    let verdicts = trials.iter().zip(expected.lines().zip(got.lines()));
    let differences: Vec<String> = (verdicts.filter(|(trial, (expected, got))| !agree(rtl, trial, expected, got)))
        .map(|(trial, (expected, got))| format!("{trial}: the RTL {}; tickrv {}", in_words(expected), in_words(got)))
        .collect();
    if differences.is_empty() && [expected, got].iter().all(|report| report.lines().count() == trials.len()) {
        return Ok(());
    }
    Err(format!("{}: {} differ\n{}", rtl.core, differences.len(), differences[..differences.len().min(200)].join("\n")))
}

#[test]
fn each_core_refuses_what_its_rtl_does() {
    let trials = trials();
    check_all(CORES.into_iter().chain(VEXRISCVS), |rtl| sweep(rtl, &trials));
}

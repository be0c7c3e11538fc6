//! SoftFloat's answers again, this time through instructions: decoding, rounding fields, flags and each engine.
//!
//! For each operation, a guest holds a table of cases and runs it in several ways. It exits at the first wrong answer.

use tickrv_testkit::floats::{self, Format, Operation};
use tickrv_testkit::{Sandbox, oracles, sandbox, thorough};

use crate::check_all;

const MODES: [&str; 5] = ["rne", "rtz", "rdn", "rup", "rmm"];
const INEXACT: u32 = 1;
/// A row of the table is three operands, then a result and flags for each mode, with 64 bits for each.
const ROW_BYTES: usize = 24 + 16 * MODES.len();

#[derive(Clone, Copy, Debug, PartialEq)]
enum Unit {
    F,
    /// Singles, in the registers of D.
    Boxed,
    D,
    Zfinx,
}

impl Unit {
    fn format(self) -> Format {
        if self == Self::D { Format::Double } else { Format::Single }
    }

    fn march(self) -> &'static str {
        ["-march=rv32imf", "-march=rv32imfd", "-march=rv32imfd", "-march=rv32im_zfinx"][self as usize]
    }
}

const ROUTES: [&[&str]; 3] = [&["--engine", "interp"], &["--engine", "jit"], &["--engine", "jit", "--portable-floats"]];

/// The instruction, reading fa0 to fa2 or a0 and writing fa3 or a3, and whether it has a rounding field.
fn instruction(operation: Operation) -> (&'static str, bool) {
    match operation {
        Operation::Add => ("fadd.s fa3, fa0, fa1", true),
        Operation::Sub => ("fsub.s fa3, fa0, fa1", true),
        Operation::Mul => ("fmul.s fa3, fa0, fa1", true),
        Operation::Div => ("fdiv.s fa3, fa0, fa1", true),
        Operation::Sqrt => ("fsqrt.s fa3, fa0", true),
        Operation::MulAdd => ("fmadd.s fa3, fa0, fa1, fa2", true),
        Operation::MulSub => ("fmsub.s fa3, fa0, fa1, fa2", true),
        Operation::NegatedMulSub => ("fnmsub.s fa3, fa0, fa1, fa2", true),
        Operation::NegatedMulAdd => ("fnmadd.s fa3, fa0, fa1, fa2", true),
        Operation::ToI32 => ("fcvt.w.s a3, fa0", true),
        Operation::ToU32 => ("fcvt.wu.s a3, fa0", true),
        Operation::FromI32 => ("fcvt.s.w fa3, a0", true),
        Operation::FromU32 => ("fcvt.s.wu fa3, a0", true),
        Operation::Convert => ("fcvt.s.d fa3, fa0", true),
        Operation::Min => ("fmin.s fa3, fa0, fa1", false),
        Operation::Max => ("fmax.s fa3, fa0, fa1", false),
        Operation::Eq => ("feq.s a3, fa0, fa1", false),
        Operation::Lt => ("flt.s a3, fa0, fa1", false),
        Operation::Le => ("fle.s a3, fa0, fa1", false),
        Operation::Classify => ("fclass.s a3, fa0", false),
    }
}

/// One way to run the table.
#[derive(Clone, Copy, Debug)]
struct Pass {
    mode: usize,
    /// Whether the mode comes from `frm`. If not, `frm` holds another one.
    dynamic: bool,
    /// The flags before each case. Engines take short cuts once inexact is set.
    accrued: u32,
    /// Whether the result is overwritten unread, so that only its flags remain.
    dead: bool,
}

fn passes(operation: Operation) -> Vec<Pass> {
    let modes = if instruction(operation).1 { MODES.len() } else { 1 };
    let ways = [(true, 0, false), (true, INEXACT, false), (false, 0, false), (false, INEXACT, false), (true, 0, true)];
    (0..modes).flat_map(|mode| ways.map(|(dynamic, accrued, dead)| Pass { mode, dynamic, accrued, dead })).collect()
}

fn pass_code(unit: Unit, operation: Operation, index: usize, Pass { mode, dynamic, accrued, dead }: Pass) -> String {
    let (text, rounds) = instruction(operation);
    // GNU as takes no mode for a conversion that is exact.
    let is_exact = unit == Unit::D && matches!(operation, Operation::FromI32 | Operation::FromU32 | Operation::Convert);
    let field = if rounds && !dynamic && !is_exact { format!(", {}", MODES[mode]) } else { String::new() };
    let frm = if dynamic { mode } else { (mode + 1) % MODES.len() };
    let answer = 24 + 16 * mode;
    let result = match (dead, text.contains(" fa3"), unit) {
        (true, _, Unit::Zfinx) => "mv a3, t0",
        (true, ..) => "fmv.w.x fa3, zero; mv a3, t0",
        (_, false, _) | (.., Unit::Zfinx) => "",
        (.., Unit::F) => "fmv.x.w a3, fa3",
        (.., Unit::D) => "fsd fa3, 0(s3); lw a3, 0(s3); lw a5, 4(s3)",
        (.., Unit::Boxed) => "fsd fa3, 0(s3); lw a3, 0(s3); lw a5, 4(s3); not a5, a5",
    };
    let load = if (unit == Unit::D) != (operation == Operation::Convert) { "fld" } else { "flw" };
    let work = format!("{load} fa0, 0(s0); {load} fa1, 8(s0); {load} fa2, 16(s0); fsflagsi {accrued}; {text}{field}");
    let work = match unit {
        Unit::D if operation == Operation::Convert => work.replace(".s.d", ".d.s"),
        Unit::D => work.replace(".s", ".d"),
        Unit::Zfinx => work
            .replace("flw", "lw")
            .replace(" fa0", " a0")
            .replace(" fa1", " a1")
            .replace(" fa2", " a2")
            .replace(" fa3", " a3"),
        _ => work,
    };
    format!(
        "   li s1, {index}; la s0, table; fsrmi {frm}
        1:  lw a0, 0(s0); lw t0, {answer}(s0); lw t2, {answer} + 4(s0); lw t1, {answer} + 8(s0); ori t1, t1, {accrued}
            mv a5, t2
            {work}
            {result}
            frflags a4
            bne a3, t0, wrong; bne a5, t2, wrong; bne a4, t1, wrong
            addi s0, s0, {ROW_BYTES}; bltu s0, s2, 1b\n"
    )
}

fn build_guest(sandbox: &Sandbox, unit: Unit, operation: Operation, cases: &[[u64; 3]]) {
    let answers = |case| (0..MODES.len() as u8).map(move |mode| floats::expected(unit.format(), operation, case, mode));
    let row = |&case: &[u64; 3]| case.into_iter().chain(answers(case).flat_map(|it| [it.bits, it.flags.into()]));
    sandbox.write("table.bin", cases.iter().flat_map(row).flat_map(u64::to_le_bytes).collect::<Vec<u8>>());
    let passes = passes(operation).into_iter().enumerate();
    let code: String = passes.map(|(index, pass)| pass_code(unit, operation, index, pass)).collect();
    let source = format!(
        "   .globl _start
        _start:
            la s2, table_end; la s3, complaint
            {code}
            li a0, 0; li a7, 93; ecall
        wrong:
            la a1, complaint; la t0, table; sub s0, s0, t0
            sw s1, 0(a1); sw s0, 4(a1); sw a3, 8(a1); sw a4, 12(a1); sw a5, 16(a1)
            li a0, 1; li a2, 20; li a7, 64; ecall
            li a0, 1; li a7, 93; ecall
            .data
        complaint: .zero 24
        table: .incbin \"table.bin\"
        table_end:"
    );
    sandbox.write("guest.s", source + "\n");
    assemble_guest(sandbox, unit);
}

fn assemble_guest(sandbox: &Sandbox, unit: Unit) {
    sandbox.gnu("gcc", [unit.march(), "-mabi=ilp32", "-mno-relax", "-nostdlib", "guest.s", "-o", "guest.elf"]);
}

/// Puts into words what the guest wrote before it gave up.
fn explain(unit: Unit, operation: Operation, cases: &[[u64; 3]], complaint: &[u8]) -> Option<String> {
    let words: Vec<u32> = complaint.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect();
    let &[pass, offset, bits, flags, high] = &words[..] else { return None };
    let (pass, case) = (passes(operation)[pass as usize], cases[offset as usize / ROW_BYTES]);
    let expected = floats::expected(unit.format(), operation, case, pass.mode as u8);
    Some(format!(
        "{operation:?} {case:08x?} in {pass:?} gave {high:08x}_{bits:08x} and flags {flags:02x}, not {expected:02x?}"
    ))
}

#[test]
fn every_engine_matches_softfloat() {
    let count = if thorough() { 250_000 } else { 6_000 };
    let all =
        [Unit::F, Unit::Boxed, Unit::D, Unit::Zfinx].into_iter().flat_map(|unit| Operation::ALL.map(|it| (unit, it)));
    let exists = |&(unit, operation): &(Unit, Operation)| {
        operation != Operation::Convert || matches!(unit, Unit::Boxed | Unit::D)
    };
    check_all(all.filter(exists), |(unit, operation)| {
        let sandbox = sandbox!();
        let cases: Vec<_> = floats::cases(unit.format(), operation, 2).take(count).collect();
        build_guest(&sandbox, unit, operation, &cases);
        ROUTES.into_iter().try_for_each(|route| {
            let outcome = sandbox.tickrv_command().arg("run").args(route).arg("guest.elf").run();
            if outcome.succeeded() {
                return Ok(());
            }
            let cause = explain(unit, operation, &cases, outcome.stdout_bytes()).unwrap_or_else(|| outcome.to_string());
            Err(format!("{route:?}: {cause}"))
        })
    });
}

#[test]
fn the_guest_passes_on_qemu_and_notices_a_wrong_answer() {
    let sandbox = Sandbox::new();
    let cases: Vec<_> = floats::cases(Format::Double, Operation::NegatedMulSub, 3).take(1000).collect();
    build_guest(&sandbox, Unit::D, Operation::NegatedMulSub, &cases);
    oracles::qemu_user(&sandbox.path("guest.elf")).succeed();

    let mut table = sandbox.read("table.bin");
    *table.last_chunk_mut().unwrap() = 0x1fu64.to_le_bytes();
    sandbox.write("table.bin", table);
    assemble_guest(&sandbox, Unit::D);
    let outcome = oracles::qemu_user(&sandbox.path("guest.elf")).run();
    let complaint = explain(Unit::D, Operation::NegatedMulSub, &cases, outcome.stdout_bytes()).unwrap();
    assert!(complaint.contains(&format!("{:08x?} in Pass {{ mode: 4", cases[999])), "{complaint}");
    outcome.assert_status(1);
}

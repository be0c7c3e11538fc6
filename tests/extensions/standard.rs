//! The standard extensions that exist only as descriptions: encodings against LLVM, and results against QEMU.

use std::fmt::Write;

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use tickrv_isa::{Decoded, Instruction, Isa, Style};
use tickrv_testkit::{Sandbox, oracles, sandbox};

use crate::{ENGINES, code};

const MARCH: &str = "-march=rv32i_zmmul_zicond_zba_zbb_zbs_zicbom_zicboz";
/// Writes the bytes from `results` to s1, and exits.
const REPORT: &str = "li a0, 1; la a1, results; sub a2, s1, a1; li a7, 64; ecall; li a0, 0; li a7, 93; ecall";

fn instructions<'a>(isa: &'a Isa, extensions: &[&str]) -> Vec<(u16, &'a Instruction)> {
    let is_wanted = |it: &Instruction| extensions.contains(&isa.extensions[usize::from(it.extension)].name.as_str());
    (0..).zip(&isa.instructions).filter(|(_, instruction)| is_wanted(instruction)).collect()
}

/// Builds `a.elf` with LLVM's assembler.
fn build(sandbox: &Sandbox, source: &str) {
    sandbox.write("a.s", format!(".globl _start\n_start: {source}\n"));
    sandbox.command("clang-19").args(["--target=riscv32-unknown-elf", MARCH, "-mno-relax", "-c", "a.s"]).succeed();
    sandbox.command("ld.lld-19").args(["a.o", "-o", "a.elf"]).succeed();
}

/// The words that `a.elf` writes, which are the same on both engines.
fn results(sandbox: &Sandbox) -> Vec<u32> {
    let [interpreted, compiled] =
        ENGINES.map(|engine| sandbox.tickrv(["run", "--engine", engine, "a.elf"]).assert_success());
    assert!(interpreted.stdout_bytes() == compiled.stdout_bytes());
    words(interpreted.stdout_bytes())
}

fn words(bytes: &[u8]) -> Vec<u32> {
    bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect()
}

#[test]
fn encodings_are_llvms() {
    let (sandbox, isa, mut random) = (sandbox!(), Isa::standard(), ChaCha8Rng::seed_from_u64(0));
    let all = instructions(&isa, &["zmmul", "zicond", "zba", "zbb", "zbs", "zicbom", "zicboz"]);
    assert_eq!(all.len(), 4 + 2 + 3 + 18 + 8 + 3 + 1);
    let (mut source, mut expected) = ("cbo.clean 0(a0)\ncbo.clean (a0)\n".to_owned(), vec![0x0015_200f; 2]);
    for (id, instruction) in all.repeat(40) {
        let word = instruction.pattern | random.random::<u32>() & !instruction.mask;
        let decoded = Decoded { id, length: 4, operands: instruction.decode(word).unwrap() };
        assert_eq!(isa.decode(word), Some(decoded));
        writeln!(source, "{}", isa.disassemble(&decoded, 0, Style::default())).unwrap();
        expected.push(word);
    }
    build(&sandbox, &source);
    assert_eq!(words(&code(&sandbox, "a.o")), expected);
    sandbox.tickrv(["as", MARCH, "a.s", "-o", "ours.o"]).assert_success();
    assert_eq!(words(&code(&sandbox, "ours.o")), expected);
}

#[test]
fn results_are_qemus() {
    let (sandbox, isa, mut random) = (sandbox!(), Isa::standard(), ChaCha8Rng::seed_from_u64(0));
    let edges = [0, 1, 31, 32, 33, 0x7f, 0x80, 0xff00, 0x7fff, 0x8000, 0xff_00ff, !0, !0 >> 1, 1 << 31, !31];
    let values: Vec<u32> = edges.into_iter().chain((0..32).map(|shift| random.random::<u32>() >> shift)).collect();
    let mut lines = Vec::new();
    for (_, instruction) in instructions(&isa, &["zmmul", "zba", "zbb", "zbs"]) {
        let name = instruction.name();
        match instruction.syntax.operands.get(2).map(|operand| operand.kind.is_register()) {
            None => lines.push(format!("{name} a0, a1")),
            Some(true) => lines.push(format!("{name} a0, a1, a2")),
            Some(false) => lines.extend([0, 1, 15, 16, 31].map(|shift| format!("{name} a0, a1, {shift}"))),
        }
    }
    let body: String = lines.iter().map(|line| format!("{line}; sw a0, (s1); addi s1, s1, 4\n")).collect();
    let table: String = values.iter().map(|value| format!(".word {value}\n")).collect();
    let count = lines.len() * values.len().pow(2);
    let source = format!(
        "la s1, results; la s2, values; la s4, end
        1: la s3, values
        2: lw a1, (s2); lw a2, (s3); {body} addi s3, s3, 4; bne s3, s4, 2b; addi s2, s2, 4; bne s2, s4, 1b
        {REPORT}
        .data; values: {table} end: .bss; .balign 4; results: .zero 4 * {count}"
    );
    build(&sandbox, &source);
    let (expected, found) =
        (words(oracles::qemu_user(&sandbox.path("a.elf")).succeed().stdout_bytes()), results(&sandbox));
    assert_eq!((expected.len(), found.len()), (count, count));
    for (index, (found, expected)) in found.iter().zip(&expected).enumerate() {
        let (line, pair) = (&lines[index % lines.len()], index / lines.len());
        assert_eq!(found, expected, "{line} of {:#x}, {:#x}", values[pair / values.len()], values[pair % values.len()]);
    }
}

#[test]
fn zmmul_has_no_division() {
    let sandbox = sandbox!();
    sandbox.write(
        "small.toml",
        "isa = 'rv32i_zmmul'\nreset.pc = 0\nmemory = [{ name = 'ram', base = 0, size = 0x100000 }]",
    );
    for (name, status) in [("mul", 36), ("div", 125)] {
        sandbox.assemble("a.elf", 0x100, &format!("li a0, 6; {name} a0, a0, a0; li a7, 93; ecall"));
        sandbox.tickrv(["run", "--machine", "small.toml", "a.elf"]).assert_status(status);
    }
}

/// `czero.eqz` gives zero if rs2 is zero, and `czero.nez` if it is not. Otherwise each gives rs1.
#[test]
fn conditional_zeroing_is_as_specified() {
    let vectors = [(7, 0, [0, 7]), (7, 1, [7, 0]), (!0, 1 << 31, [!0, 0]), (1 << 31, 0, [0, 1 << 31]), (0, !0, [0, 0])];
    let table: String = vectors.iter().map(|(a, b, _): &(u32, u32, [u32; 2])| format!(".word {a}, {b}\n")).collect();
    let sandbox = sandbox!();
    let source = format!(
        "la s1, results; la s2, end
        1: lw a1, (s1); lw a2, 4(s1); czero.eqz a0, a1, a2; czero.nez a2, a1, a2
        sw a0, (s1); sw a2, 4(s1); addi s1, s1, 8; bne s1, s2, 1b
        {REPORT}
        .data; results: {table} end:"
    );
    build(&sandbox, &source);
    assert_eq!(results(&sandbox), vectors.map(|(.., expected)| expected).concat());
}

/// `cbo.zero` clears all of the block that holds its address, which need not be aligned. With no cache, the others
/// change no byte.
#[test]
fn cache_block_operations_are_as_specified() {
    let sandbox = sandbox!();
    let source = format!(
        "la a0, results
        addi a1, a0, 64 + 63; cbo.zero (a1)
        addi a1, a0, 192; cbo.zero (a1)
        cbo.clean 0(a0); cbo.flush 0(a0); cbo.inval 0(a0)
        addi s1, a0, 320; {REPORT}
        .data; .balign 64; results: .fill 80, 4, -1"
    );
    build(&sandbox, &source);
    assert_eq!(results(&sandbox), [!0, 0, !0, 0, !0].map(|word| [word; 16]).concat());
    build(&sandbox, "li a0, 0x80; cbo.zero (a0)");
    sandbox.tickrv(["run", "a.elf"]).assert_status(125).assert_stderr_has("store");
}

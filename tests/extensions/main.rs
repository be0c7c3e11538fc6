//! Custom instructions, from a description through every tool. tests/rtl builds one in Verilog.

mod checks;
mod exports;
mod programs;
mod standard;
mod tutorial;
mod values;

use std::fs;

use tickrv_testkit::{Sandbox, repository, sandbox};

const BOTH: [&str; 4] = ["--extension", "xlovetech.isa", "--extension", "xevery.isa"];
const ENGINES: [&str; 2] = ["interp", "jit"];

/// With the shipped description, and all that is in guest/.
fn furnished() -> Sandbox {
    let sandbox = sandbox!();
    for folder in ["firmware/extensions", "tests/extensions/guest"] {
        for entry in fs::read_dir(repository().join(folder)).unwrap().map(Result::unwrap) {
            fs::copy(entry.path(), sandbox.path(entry.file_name())).unwrap();
        }
    }
    sandbox
}

/// The bytes of an ELF file's code.
fn code(sandbox: &Sandbox, file: &str) -> Vec<u8> {
    sandbox.gnu("objcopy", ["-O", "binary", "-j", ".text", file, "code.bin"]);
    sandbox.read("code.bin")
}

/// The instructions of guest/forms.s, each with its bytes.
fn forms(sandbox: &Sandbox) -> Vec<(String, Vec<u8>)> {
    let form = |line: &str| {
        let (text, digits) = line.strip_prefix("    ")?.split_once("# ")?;
        let bytes = u32::from_str_radix(digits, 16).unwrap().to_le_bytes();
        Some((text.trim().to_owned(), bytes[..digits.len() / 2].to_vec()))
    };
    sandbox.text("forms.s").lines().filter_map(form).collect()
}

/// Links an object of forms.s with GNU ld, and compares its bytes with those in the comments.
#[track_caller]
fn assert_is_forms(sandbox: &Sandbox, object: &str) {
    sandbox.gnu("ld", ["-m", "elf32lriscv", "--no-relax", "-e0", object, "-o", "forms.elf"]);
    assert_eq!(code(sandbox, "forms.elf"), forms(sandbox).into_iter().flat_map(|(_, bytes)| bytes).collect::<Vec<_>>());
}

/// Lines that name a value which the operand cannot take.
const OUT_OF_RANGE: [&str; 9] = [
    "lt.dslliadd a0, a1, 4, a2, 4",
    "lt.dslliadd a0, a1, -1, a2, 4",
    "lt.dslliadd a0, a1, 0, a2, 3",
    "lt.dslliadd a0, a1, 0, a2, 12",
    "ev.tally a0, 4, -8",
    "ev.tally a0, 8, -9",
    "ev.lw a0, 256(a1), 4",
    "ev.upper a0, 0x100000",
    "ev.rol a6, 1",
];

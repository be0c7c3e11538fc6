//! `tickrv ld`, `ar`, `nm` and `size`, judged by GNU's tools, lld, QEMU and GDB.

mod archives;
mod attributes;
mod corpus;
mod editing;
mod errors;
mod firmware;
mod gnu_options;
mod inspection;
mod limits;
mod listings;
mod mangled_names;
mod programs;
mod relaxation;
mod relocatable;
mod scripts;
mod symbols;

use tickrv_testkit::assembly::Case;
use tickrv_testkit::linking::Layout;
use tickrv_testkit::{Outcome, Sandbox};

/// A command line whose words hold no spaces.
fn words(line: &str) -> Vec<&str> {
    line.split_whitespace().collect()
}

/// Each layout in turn, but that the test kit's own runtime does not build for RV32E.
fn layout_of(case: &Case, turn: usize) -> Layout {
    if case.march.starts_with("rv32e") { Layout::Picolibc } else { Layout::ALL[turn % Layout::ALL.len()] }
}

/// A sandbox in which GNU as has made `a.o`, `b.o` and so on from `sources`.
fn with_objects(sources: &[&str]) -> Sandbox {
    let sandbox = tickrv_testkit::sandbox!();
    for (name, source) in ('a'..).zip(sources) {
        sandbox.write(format!("{name}.s"), format!("{source}\n"));
        sandbox.gnu("as", words(&format!("-march=rv32imf -mabi=ilp32f {name}.s -o {name}.o")));
    }
    sandbox
}

fn ld(sandbox: &Sandbox, arguments: &str) -> Outcome {
    sandbox.tickrv(words(&format!("ld {arguments}")))
}

/// The link fails, says each of `phrases`, and leaves no output.
#[track_caller]
fn assert_refused(sandbox: &Sandbox, arguments: &str, phrases: &[&str]) {
    let outcome = ld(sandbox, &format!("-o refused.elf {arguments}")).assert_status(1);
    assert!(phrases.iter().all(|phrase| outcome.stderr().contains(phrase)), "wanted {phrases:?} from {outcome}");
    assert!(!sandbox.path("refused.elf").exists());
}

/// Links `gnu.elf` and `our.elf`, which must agree in their images, entry points, symbols and sizes.
#[track_caller]
fn assert_links_as_gnu(sandbox: &Sandbox, arguments: &str) {
    sandbox.gnu("ld", words(&format!("-m elf32lriscv {arguments} -o gnu.elf")));
    ld(sandbox, &format!("{arguments} -o our.elf")).assert_success();
    let [theirs, ours] = ["gnu.elf", "our.elf"].map(|elf| {
        // S-records show the load addresses and the entry point too.
        sandbox.gnu("objcopy", ["-O", "srec", elf, "image.srec"]);
        let symbols = sandbox.gnu("nm", ["-P", "--defined-only", elf]).stdout();
        let without_letter =
            |line: &str| words(line).iter().enumerate().filter(|it| it.0 != 1).map(|it| format!("{} ", it.1)).collect();
        let shared = symbols.lines().filter(|line| !line.starts_with("_GLOBAL_OFFSET_TABLE_"));
        let symbols: Vec<String> = shared.map(without_letter).collect();
        (symbols, sandbox.text("image.srec"), sandbox.gnu("size", [elf]).stdout().replace(elf, ""))
    });
    assert_eq!(ours, theirs, "for `ld {arguments}`");
}

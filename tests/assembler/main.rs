//! `tickrv as` and `tickrv objdump`, judged by GNU binutils 2.40, and by LLVM 19 where that lacks an extension.

mod code_size;
mod compilers;
mod errors;
mod extensions;
mod instructions;
mod isa_strings;
mod language;
mod objdump;
mod saved_files;

use std::path::{Path, PathBuf};

use tickrv_testkit::{Outcome, Sandbox, oracles, repository};

fn words(line: &str) -> Vec<&str> {
    line.split_whitespace().collect()
}

fn tickrv(sandbox: &Sandbox, line: &str) -> Outcome {
    sandbox.tickrv(words(line))
}

fn gnu(sandbox: &Sandbox, line: &str) -> String {
    sandbox.gnu(words(line)[0], &words(line)[1..]).stdout()
}

/// One of our own sources.
fn source(name: &str) -> PathBuf {
    repository().join("tests/assembler/sources").join(name)
}

#[track_caller]
fn assert_same_lines(ours: &str, theirs: &str, what: &str) {
    let pairs = ours.lines().chain(["(the end)"]).zip(theirs.lines().chain(["(the end)"])).zip(1..);
    let differences = pairs.filter(|((ours, theirs), _)| ours != theirs);
    let shown: Vec<String> =
        differences.take(8).map(|((ours, theirs), line)| format!("{line}:\n  ours {ours}\n  GNU  {theirs}")).collect();
    assert!(shown.is_empty(), "{what} differs at line {}", shown.join("\n"));
}

/// What GNU's tools see in an object, less what each assembler may choose: the order of sections and symbols, where
/// they lie in the file, and the form of debug information.
fn described(sandbox: &Sandbox, object: &str) -> String {
    let listing = gnu(sandbox, &format!("objdump -w -h -t -r -s {object}"));
    let is_heading = |line: &str| ["Contents of", "RELOCATION RECORDS"].iter().any(|start| line.starts_with(start));
    let mut parts: Vec<String> = Vec::new();
    for line in listing.lines().skip(2).filter(|line| !line.is_empty()) {
        if let Some((before, after)) = line.split_once("  2**") {
            parts.push(format!("{} 2**{after}", words(&before[4..before.len() - 8]).join(" ")));
        } else if let Some(part) = parts.last_mut().filter(|part| is_heading(part) && !is_heading(line)) {
            *part += &format!("\n{line}");
        } else if !line.contains(" l    d  ") && !line.starts_with("Idx") {
            parts.push(line.to_owned());
        }
    }
    parts
        .retain(|part| !part.lines().next().is_some_and(|first| first.contains(".debug_") || first.contains(".group")));
    parts.sort();
    // The ELF header's OS ABI and flags.
    let bytes = sandbox.read(object);
    format!("{:?} {:?}\n{}", bytes[7], &bytes[36..40], parts.join("\n"))
}

/// Leaves `ours.o` and `gnu.o`.
#[track_caller]
fn assert_assembles_as_gnu(sandbox: &Sandbox, source: &Path, flags: &str) {
    let flags = words(flags);
    sandbox.tickrv_command().arg("as").args(&flags).arg(source).args(["-o", "ours.o"]).succeed();
    oracles::gnu("as").args(&flags).arg(source).args(["-o", "gnu.o"]).dir(sandbox.root()).succeed();
    let [ours, theirs] = ["ours.o", "gnu.o"].map(|object| described(sandbox, object));
    assert_same_lines(&ours, &theirs, &format!("{} with {flags:?}", source.display()));
}

/// Links `ours.o` and `gnu.o` with GNU ld, which relaxes them, and compares the tables that `readelf` then decodes.
#[track_caller]
fn assert_same_debug_tables(sandbox: &Sandbox, tables: &str) {
    let [ours, theirs] = ["ours", "gnu"].map(|name| {
        gnu(
            sandbox,
            &format!("ld -m elf32lriscv -e 0 -Ttext=0x1000 --unresolved-symbols=ignore-all {name}.o -o {name}.elf"),
        );
        let decoded = gnu(sandbox, &format!("readelf -W --debug-dump={tables} {name}.elf"));
        // Where an entry lies depends on how many share a common one.
        let lines =
            decoded.lines().filter(|line| !line.is_empty()).map(|line| line.split(" cie=").last().unwrap_or(line));
        lines.collect::<Vec<_>>().join("\n")
    });
    assert!(theirs.contains("0x10") || theirs.contains("pc="), "GNU's tables are empty");
    assert_same_lines(&ours, &theirs, tables);
}

/// The bytes of `.text`, once the object is linked at 0 with nothing relaxed.
fn linked_text(sandbox: &Sandbox, object: &str) -> Vec<u8> {
    gnu(sandbox, &format!("ld -m elf32lriscv -e 0 -Ttext=0 --no-relax {object} -o text.elf"));
    gnu(sandbox, "objcopy -O binary -j .text text.elf text.bin");
    sandbox.read("text.bin")
}

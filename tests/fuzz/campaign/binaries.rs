//! Targets whose input is a program, an object or an archive.

use std::io;

use tickrv_board::MachineFile;
use tickrv_diagnostic::Result;
use tickrv_image::{ElfFile, Format, Placement, Program};
use tickrv_ld::Input;
use tickrv_object::objcopy::{self, Conversion, OutputFormat};
use tickrv_object::{archive, nm, size};

use crate::Target;
use crate::seeds::{built, literals};

pub use crate::texts::ADDRESS_SPACE;

fn list(elf: &ElfFile) -> Result<()> {
    size::Sizes::of(elf);
    elf.arch();
    nm::list(elf, &nm::Options { debugging: true, with_size: true, ..nm::Options::default() }, "", |_, _| String::new())
        .map(drop)
}

fn convert(bytes: &[u8]) -> Result<()> {
    let formats = [OutputFormat::Binary, OutputFormat::IntelHex, OutputFormat::SRecord, OutputFormat::Verilog];
    let (input, options) = (objcopy::Input::parse("input", bytes.into(), None)?, objcopy::Options::default());
    Conversion::new(&input, formats[bytes.len() % 4], &options)?.write(&mut io::sink()).unwrap();
    Conversion::new(&input, OutputFormat::Elf, &options).map(drop)
}

fn load(mut program: Program, board: &MachineFile) -> Result<()> {
    program.place(Placement { base: None, reset: 0x80, memory_base: 0 })?;
    let lines = program.source_lines();
    for address in (0x80..0x180).step_by(0x1c) {
        let _ = (program.symbol_at(address).map(|it| it.to_string()), lines.as_ref().map(|lines| lines.at(address)));
    }
    tickrv_object::flat_image(&program, board).map(drop)
}

pub fn elf_program() -> Target {
    let (sandbox, board) = (built(), MachineFile::builtin("fpga").unwrap());
    let run = move |bytes: &[u8]| {
        let _ = (ElfFile::parse(bytes.into()).and_then(|elf| list(&elf)), convert(bytes));
        load(Program::parse_as(Format::Elf, "a.elf", bytes.into())?, &board)
    };
    Target { seeds: ["plain.elf", "debug.elf"].map(|it| sandbox.read(it)).into(), words: vec![], run: Box::new(run) }
}

fn link(bytes: &[u8]) -> Result<()> {
    let inputs = vec![Input::Bytes { name: "input".into(), bytes: bytes.into() }];
    let gc_sections = bytes.iter().fold(0, |all, byte| all ^ byte) & 1 == 1;
    let undefined = vec!["_start".into()];
    tickrv_ld::link(&tickrv_ld::Options { inputs, undefined, gc_sections, map: true, ..Default::default() }).map(drop)
}

pub fn elf_object() -> Target {
    let sandbox = built();
    let run = |bytes: &[u8]| {
        let _ = (list(&ElfFile::parse(bytes.into())?), convert(bytes));
        link(bytes)
    };
    Target { seeds: ["plain.o", "debug.o"].map(|it| sandbox.read(it)).into(), words: vec![], run: Box::new(run) }
}

pub fn archive() -> Target {
    let sandbox = built();
    sandbox.write("a-member-with-a-long-name.txt", "odd");
    sandbox.gnu("ar", ["rcs", "a.a", "a-member-with-a-long-name.txt", "plain.o"]);
    let run = |bytes: &[u8]| {
        let parsed = archive::Archive::parse(bytes)?;
        let _ = (parsed.index(), parsed.members().and_then(|members| archive::write(&members, true)));
        link(bytes)
    };
    Target { seeds: vec![sandbox.read("a.a")], words: vec![], run: Box::new(run) }
}

/// `mend` puts a checksum right again, or few changes would get past it.
fn text_image(format: Format, flag: &str, words: &str, mend: fn(&str) -> Option<String>) -> Target {
    let (sandbox, board) = (built(), MachineFile::builtin("fpga").unwrap());
    let mut seeds = literals("tests/images");
    seeds.retain(|seed| Format::of(seed) == Some(format));
    for shift in ["0", "0xfff00", "0x80000000"] {
        sandbox.gnu("objcopy", ["-O", flag, "--change-addresses", shift, "plain.elf", "image"]);
        seeds.push(sandbox.read("image"));
    }
    let run = move |bytes: &[u8]| {
        let text = String::from_utf8_lossy(bytes);
        let mended: String = text.lines().map(|line| mend(line).unwrap_or_else(|| line.into()) + "\n").collect();
        let _ = (Program::parse("image", bytes.into()), convert(mended.as_bytes()));
        load(Program::parse_as(format, "image", mended.into())?, &board)
    };
    Target { seeds, words: words.split(' ').map(Vec::from).collect(), run: Box::new(run) }
}

/// The record with its count of bytes and its checksum made right.
fn record(prefix: &str, digits: &str, uncounted: usize, finish: fn(u8) -> u8) -> Option<String> {
    let pairs = (2..digits.len().checked_sub(3)?).step_by(2);
    let mut bytes =
        pairs.map(|at| u8::from_str_radix(digits.get(at..at + 2)?, 16).ok()).collect::<Option<Vec<u8>>>()?;
    bytes.insert(0, (bytes.len() + 1).checked_sub(uncounted)? as u8);
    bytes.push(finish(bytes.iter().fold(0, |sum, &byte| sum.wrapping_add(byte))));
    Some(bytes.iter().fold(prefix.to_owned(), |line, byte| line + &format!("{byte:02X}")))
}

pub fn intel_hex() -> Target {
    let words = "02000004FFFF00 02000002FFFF00 04FFFE000102030400 04000005FFFFFFFF00 04000003FFFFFFFF00 0000000100";
    text_image(Format::IntelHex, "ihex", words, |line| record(":", line.strip_prefix(':')?, 4, u8::wrapping_neg))
}

pub fn s_records() -> Target {
    let words = "S309FFFFFFFE0102030400 S105FFFF010200 S503000100 S60400000100 S705FFFFFFFF00 S903000000 S40100";
    text_image(Format::SRecord, "srec", words, |line| record(line.get(..2)?, line.get(2..)?, 0, |sum| !sum))
}

pub fn readmemh() -> Target {
    text_image(Format::Readmemh, "verilog", "@0 @ffffffff @3fffffff @100000000 xx zz 1_2 deadbeef 0123456789", |_| None)
}

//! `tickrv addr2line`.

use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use tickrv_diagnostic::{Diagnostic, Result};
use tickrv_image::ElfFile;
use tickrv_objdump::File;
use tickrv_objdump::locator::{DebugSections, Locator, Style};
use tickrv_options::{Dialect, Row, Table, heading, ignore, parse_number, set};

use super::arguments::Arguments;
use crate::files;

pub const ABOUT: &str = "\
Turn addresses into source files and lines, as GNU addr2line does

Usage: tickrv addr2line [OPTIONS] [ADDRESS]...

An ADDRESS is hexadecimal, or SYMBOL+OFFSET. With none, each line of standard input is one.
";

/// A longer line is cut, so that input without line ends cannot fill memory.
const LONGEST_LINE: u64 = 1 << 16;

#[derive(Default)]
pub struct Request {
    program: Option<PathBuf>,
    addresses: Vec<String>,
    section: Option<String>,
    style: Style,
    demangle: bool,
}

pub static OPTIONS: Table<Request> = Table {
    tool: "addr2line",
    dialect: Dialect::Getopt,
    operand: |it, word| it.addresses.push(word.display().to_string()),
    rows: ROWS,
};

#[rustfmt::skip]
static ROWS: &[Row<Request>] = &[
    heading("Options"),
    set("-e FILE, --exe FILE", "[default: a.out]", |it, given| it.program = Some(given.path())),
    set("-j NAME, --section NAME", "Addresses count from the start of this section", |it, given| it.section = Some(given.text())),
    set("-a, --addresses", "Show the address first", |it, _| it.style.address = true),
    set("-f, --functions", "Show the function too", |it, _| it.style.functions = true),
    set("-i, --inlines", "And each function that it was inlined into", |it, _| it.style.inlines = true),
    set("-s, --basenames", "Leave folders out", |it, _| it.style.base_names = true),
    set("-p, --pretty-print", "One line for each place", |it, _| it.style.one_line = true),
    set("-C, --demangle[=STYLE]", "Show the names of C++ and Rust as they were written", |it, _| it.demangle = true),
    ignore("-b FORMAT, --target FORMAT", "The file is ELF"),
    ignore("-R, -r, --[no-]recurse-limit", "Names are shown in one way"),
];

pub fn main(arguments: &Arguments) -> Result<()> {
    let Request { program, addresses, section, style, demangle } = arguments.parse(&OPTIONS)?;
    let path = program.unwrap_or_else(|| "a.out".into());
    let in_program = |error: Diagnostic| error.in_file(path.display().to_string());
    let bytes = tickrv_image::read_needed(&path, |name, _| DebugSections::has_use_for(name))?;
    let elf = ElfFile::parse(bytes).map_err(in_program)?;
    let file = File::of_elf(&elf, &tickrv_objdump::Options { demangle, ..Default::default() }).map_err(in_program)?;
    if let Some(name) = section.as_ref().filter(|name| !file.has_section(name)) {
        return Err(in_program(Diagnostic::error(format!("there is no section `{name}`"))));
    }
    let debug = DebugSections::new(&file);
    let locator = Locator::new(&file, &debug, true, demangle);
    let answer = |text: &str| locator.describe(address(&elf, text.trim()), section.as_deref(), style);
    if !addresses.is_empty() {
        return files::print(addresses.iter().map(|text| answer(text)).collect::<String>().as_bytes());
    }
    // Debuggers and monitors keep it running, and wait for each answer.
    let (mut input, mut answers) = (BufReader::new(io::stdin()), String::new());
    loop {
        let mut line = Vec::new();
        let read = input.by_ref().take(LONGEST_LINE).read_until(b'\n', &mut line);
        if read.map_err(|cause| Diagnostic::io("read", Path::new("standard input"), &cause))? == 0 {
            return Ok(());
        }
        answers += &answer(&encoding_rs::UTF_8.decode(&line).0);
        if !input.buffer().contains(&b'\n') {
            files::print(std::mem::take(&mut answers).as_bytes())?;
        }
    }
}

/// What is neither a number nor a symbol is an address that lies nowhere.
fn address(elf: &ElfFile, text: &str) -> u64 {
    let digits = text.strip_prefix("0x").or(text.strip_prefix("0X")).unwrap_or(text);
    let by_symbol = || {
        let (name, offset) = text.split_once('+').unwrap_or((text, "0"));
        Some(u64::from(elf.symbol(name.trim())?.address) + u64::from(parse_number::<u32>(offset.trim()).ok()?))
    };
    u64::from_str_radix(digits, 16).ok().or_else(by_symbol).unwrap_or(tickrv_image::ADDRESS_SPACE)
}

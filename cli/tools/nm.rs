//! `tickrv nm`.

use std::path::PathBuf;

use tickrv_diagnostic::{Diagnostic, Result};
use tickrv_objdump::File;
use tickrv_objdump::locator::{DebugSections, Locator};
use tickrv_object::nm::{self, Options, Order};
use tickrv_object::size::Radix;
use tickrv_options::{Dialect, Row, Table, heading, ignore, refuse, set, try_set};

use super::arguments::Arguments;
use super::objects::{self, Object};
use crate::render;

pub const ABOUT: &str = "\
List the symbols of objects, archives and programs, as GNU nm does

Usage: tickrv nm [OPTIONS] [FILE]...
";

#[derive(Default)]
pub struct Request {
    paths: Vec<PathBuf>,
    options: Options,
    name_each_line: bool,
    line_numbers: bool,
    quiet: bool,
}

impl Request {
    fn set_format(&mut self, (posix, only_names): (bool, bool)) {
        (self.options.posix, self.options.only_names) = (posix, only_names);
    }
}

pub static OPTIONS: Table<Request> =
    Table { tool: "nm", dialect: Dialect::Getopt, operand: |it, word| it.paths.push(word.into()), rows: ROWS };

#[rustfmt::skip]
static ROWS: &[Row<Request>] = &[
    heading("Which symbols"),
    set("-g, --extern-only", "", |it, _| it.options.only_external = true),
    set("-u, --undefined-only", "", |it, _| it.options.undefined = Some(true)),
    set("-U, --defined-only", "", |it, _| it.options.undefined = Some(false)),
    set("-W, --no-weak", "", |it, _| it.options.no_weak = true),
    set("-a, --debug-syms", "Also file and section symbols", |it, _| it.options.debugging = true),
    set("--special-syms", "Also the assembler's labels and mapping symbols", |it, _| it.options.special = true),
    heading("Order"),
    set("-n, -v, --numeric-sort", "", |it, _| it.options.order = Order::Address),
    set("--size-sort", "", |it, _| it.options.order = Order::Size),
    set("-p, --no-sort", "", |it, _| it.options.order = Order::Unsorted),
    set("-r, --reverse-sort", "", |it, _| it.options.reverse = true),
    heading("Form"),
    set("-S, --print-size", "", |it, _| it.options.with_size = true),
    set("-l, --line-numbers", "End each line with where the symbol is declared", |it, _| it.line_numbers = true),
    set("-A, -o, --print-file-name", "Begin each line with the file's name", |it, _| it.name_each_line = true),
    set("-C, --demangle[=STYLE], --no-demangle", "Show the names of C++ and Rust as they were written",
        |it, given| it.options.demangle = given.name != "--no-demangle"),
    try_set("-f FORMAT, --format FORMAT", "bsd, posix or just-symbols", |it, given| {
        let formats = [("bsd", (false, false)), ("posix", (true, false)), ("just-symbols", (false, true))];
        given.choice(&formats).map(|format| it.set_format(format))
    }),
    set("-B", "bsd [default]", |it, _| it.set_format((false, false))),
    set("-P, --portability", "posix", |it, _| it.set_format((true, false))),
    set("-j, --just-symbols", "", |it, _| it.set_format((false, true))),
    try_set("-t RADIX, --radix RADIX", "d, o or x", |it, given| {
        let radices = [("d", Radix::Decimal), ("o", Radix::Octal), ("x", Radix::Hexadecimal)];
        given.choice(&radices).map(|radix| it.options.radix = Some(radix))
    }),
    set("--quiet", "Say nothing of a file without symbols", |it, _| it.quiet = true),
    ignore("-e, -X MODE, --plugin FILE, --target FORMAT, --synthetic, --with-symbol-versions, --ifunc-chars LETTERS",
        "Files are static RV32 ELF"),
    ignore("--[no-]recurse-limit, --unicode STYLE", "Names are shown in one way"),
    refuse("-D, --dynamic", "a static program has no dynamic symbols"),
    refuse("-s, --print-armap", "`-A -g -U` lists what each member defines"),
];

pub fn main(arguments: &Arguments) -> Result<()> {
    let request = arguments.parse(&OPTIONS)?;
    objects::print_each(&request.paths, request.line_numbers, |object| {
        let (heading, prefix) = labels(&request, object);
        let file = request.line_numbers.then(|| File::of_elf(&object.elf, &Default::default())).transpose()?;
        let debug = file.as_ref().map(DebugSections::new);
        let locator = file.as_ref().zip(debug.as_ref()).map(|(file, debug)| Locator::new(file, debug, false, false));
        let place =
            |section, address| locator.as_ref()?.declaration(section, address).map(|place| format!("\t{place}"));
        let listing = nm::list(&object.elf, &request.options, &prefix, |section, address| {
            place(section, address).unwrap_or_default()
        })?;
        if listing.is_none() && !request.quiet {
            render::print(&Diagnostic::warning("no symbols").in_file(object.name));
        }
        Ok(heading + &listing.unwrap_or_default())
    })
}

/// What stands before an object's symbols, and before each of them.
fn labels(request: &Request, &Object { name, archive, is_first, .. }: &Object<'_>) -> (String, String) {
    let (several, posix) = (request.paths.len() > 1, request.options.posix);
    let full_name = match archive {
        Some(archive) if posix => format!("{archive}[{name}]"),
        Some(archive) => format!("{archive}:{name}"),
        None => name.to_owned(),
    };
    let archive_heading = archive.filter(|_| several && is_first && !posix).map(|archive| format!("\n{archive}:\n"));
    let archive_heading = archive_heading.unwrap_or_default();
    match () {
        () if request.options.only_names => (String::new(), String::new()),
        () if request.name_each_line => (archive_heading, format!("{full_name}:{}", if posix { " " } else { "" })),
        () if archive.is_none() && !several => (String::new(), String::new()),
        () if posix => (format!("{full_name}:\n"), String::new()),
        () => (format!("{archive_heading}\n{name}:\n"), String::new()),
    }
}

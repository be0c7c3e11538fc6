//! `tickrv size`.

use std::path::PathBuf;

use tickrv_diagnostic::Result;
use tickrv_object::size::{self, Radix, Sizes};
use tickrv_options::{Dialect, Row, Table, heading, ignore, refuse, set, try_set};

use super::arguments::Arguments;
use super::objects;
use crate::files;

pub const ABOUT: &str = "\
List the sizes of the sections of objects, archives and programs, as GNU size does

Usage: tickrv size [OPTIONS] [FILE]...
";

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Format {
    #[default]
    Berkeley,
    SystemV,
    Gnu,
}

#[derive(Default)]
pub struct Request {
    paths: Vec<PathBuf>,
    format: Format,
    radix: Radix,
    totals: bool,
}

pub static OPTIONS: Table<Request> =
    Table { tool: "size", dialect: Dialect::Getopt, operand: |it, word| it.paths.push(word.into()), rows: ROWS };

#[rustfmt::skip]
static ROWS: &[Row<Request>] = &[
    heading("Options"),
    set("-B", "Text, data and bss; read-only data counts as text [default]", |it, _| it.format = Format::Berkeley),
    set("-G", "The same, but it counts as data", |it, _| it.format = Format::Gnu),
    set("-A", "A row for each section", |it, _| it.format = Format::SystemV),
    try_set("--format FORMAT", "berkeley, gnu or sysv, for those three", |it, given| {
        let format = |name: &str| match name.as_bytes().first().map(u8::to_ascii_lowercase) {
            Some(b'b') => Ok(Format::Berkeley),
            Some(b'g') => Ok(Format::Gnu),
            Some(b's') => Ok(Format::SystemV),
            _ => Err("it takes berkeley, gnu or sysv"),
        };
        given.parse(format).map(|format| it.format = format)
    }),
    set("-d", "Decimal [default]", |it, _| it.radix = Radix::Decimal),
    set("-o", "Octal", |it, _| it.radix = Radix::Octal),
    set("-x", "Hexadecimal", |it, _| it.radix = Radix::Hexadecimal),
    try_set("--radix BASE", "10, 8 or 16", |it, given| {
        given.choice(&[("10", Radix::Decimal), ("8", Radix::Octal), ("16", Radix::Hexadecimal)]).map(|radix| it.radix = radix)
    }),
    set("-t, --totals", "Add up the files", |it, _| it.totals = true),
    ignore("-f, --target FORMAT", "Files are ELF"),
    refuse("--common", "give common symbols their space first, with `ld -r -d`"),
];

pub fn main(arguments: &Arguments) -> Result<()> {
    let Request { paths, format, radix, totals } = arguments.parse(&OPTIONS)?;
    let is_gnu = format == Format::Gnu;
    let (mut heading, mut total) = (Some(Sizes::heading(radix, is_gnu)), Sizes::default());
    let listed = objects::print_each(&paths, false, |object| {
        let (name, source) = (object.name, object.archive.map(|it| format!(" (ex {it})")).unwrap_or_default());
        if format == Format::SystemV {
            return Ok(size::by_section(&object.elf, radix, &format!("{name}  {source}")));
        }
        let sizes = Sizes::in_format(&object.elf, is_gnu);
        total += sizes;
        Ok(heading.take().unwrap_or_default() + &sizes.row(radix, is_gnu, &format!("{name}{source}")))
    });
    if totals && format != Format::SystemV {
        files::print(total.row(radix, is_gnu, "(TOTALS)").as_bytes())?;
    }
    listed
}

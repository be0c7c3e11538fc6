//! `tickrv size`.

use std::path::PathBuf;

use lexopt::prelude::*;
use tickrv_diagnostic::Result;
use tickrv_object::size::{self, Radix, Sizes};

use super::arguments::{Arguments, usage};
use super::objects;
use crate::files;

pub const HELP: &str = "\
List the sizes of the sections of objects, archives and programs, as GNU size does

Usage: tickrv size [OPTIONS] [FILE]...

Options:
  -B, --format berkeley         Text, data and bss; read-only data counts as text [default]
  -A, --format sysv             A row for each section
  -d, -o, -x, --radix 10|8|16
  -t, --totals                  Add up the files, in the Berkeley format
      @FILE                     Read more arguments from FILE
      --help, --version
";

#[derive(Default)]
struct Request {
    paths: Vec<PathBuf>,
    by_section: bool,
    radix: Radix,
    totals: bool,
}

pub fn main(arguments: &Arguments) -> Result<()> {
    let Request { paths, by_section, radix, totals } =
        parse(arguments.parser()).map_err(|error| usage("size", &error))?;
    let (mut heading, mut total) = (Some(Sizes::heading(radix)), Sizes::default());
    let listed = objects::print_each(&paths, |object| {
        let (name, source) = (object.name, object.archive.map(|it| format!(" (ex {it})")).unwrap_or_default());
        if by_section {
            return Ok(size::by_section(&object.elf, radix, &format!("{name}  {source}")));
        }
        let sizes = Sizes::of(&object.elf);
        total += sizes;
        Ok(heading.take().unwrap_or_default() + &sizes.row(radix, &format!("{name}{source}")))
    });
    if totals && !by_section {
        files::print(total.row(radix, "(TOTALS)").as_bytes())?;
    }
    listed
}

fn parse(mut parser: lexopt::Parser) -> Result<Request, lexopt::Error> {
    let mut request = Request::default();
    while let Some(argument) = parser.next()? {
        match argument {
            Short(letter @ ('A' | 'B')) => request.by_section = letter == 'A',
            Long("format") => {
                request.by_section = match parser.value()?.string()?.to_lowercase().as_str() {
                    "sysv" => true,
                    "berkeley" => false,
                    _ => return Err("the formats are berkeley and sysv".into()),
                }
            }
            Short('d') => request.radix = Radix::Decimal,
            Short('o') => request.radix = Radix::Octal,
            Short('x') => request.radix = Radix::Hexadecimal,
            Long("radix") => {
                request.radix = match parser.value()?.parse()? {
                    10 => Radix::Decimal,
                    8 => Radix::Octal,
                    16 => Radix::Hexadecimal,
                    _ => return Err("the radix is 8, 10 or 16".into()),
                }
            }
            Short('t') | Long("totals") => request.totals = true,
            Value(path) => request.paths.push(path.into()),
            _ => return Err(argument.unexpected()),
        }
    }
    Ok(request)
}

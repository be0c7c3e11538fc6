//! `tickrv nm`.

use std::path::PathBuf;

use lexopt::prelude::*;
use tickrv_diagnostic::{Diagnostic, Result};
use tickrv_object::nm::{self, Options, Order};
use tickrv_object::size::Radix;

use super::arguments::{Arguments, usage};
use super::objects::{self, Object};
use crate::render;

pub const HELP: &str = "\
List the symbols of objects, archives and programs, as GNU nm does

Usage: tickrv nm [OPTIONS] [FILE]...

Options:
  -g, --extern-only; -u, --undefined-only; -U, --defined-only
  -a, --debug-syms              Also list file and section symbols
      --special-syms            Also list the assembler's labels and mapping symbols
  -n, --numeric-sort; --size-sort; -p, --no-sort; -r, --reverse-sort
  -S, --print-size
  -A, --print-file-name         Begin each line with the file's name
  -f, --format bsd|posix|just-symbols; -B; -P; -j
  -t, --radix d|o|x
      @FILE                     Read more arguments from FILE
      --help, --version
";

#[derive(Default)]
struct Request {
    paths: Vec<PathBuf>,
    options: Options,
    name_each_line: bool,
}

pub fn main(arguments: &Arguments) -> Result<()> {
    let request = parse(arguments.parser()).map_err(|error| usage("nm", &error))?;
    objects::print_each(&request.paths, |object| {
        let (heading, prefix) = labels(&request, object);
        let listing = nm::list(&object.elf, &request.options, &prefix)?;
        if listing.is_none() {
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

fn parse(mut parser: lexopt::Parser) -> Result<Request, lexopt::Error> {
    let mut request = Request::default();
    let options = &mut request.options;
    while let Some(argument) = parser.next()? {
        match argument {
            Short('a') | Long("debug-syms") => options.debugging = true,
            Long("special-syms") => options.special = true,
            Short('g') | Long("extern-only") => options.only_external = true,
            Short('u') | Long("undefined-only") => options.undefined = Some(true),
            Short('U') | Long("defined-only") => options.undefined = Some(false),
            Short('n' | 'v') | Long("numeric-sort") => options.order = Order::Address,
            Long("size-sort") => options.order = Order::Size,
            Short('p') | Long("no-sort") => options.order = Order::Unsorted,
            Short('r') | Long("reverse-sort") => options.reverse = true,
            Short('S') | Long("print-size") => options.with_size = true,
            Short('A' | 'o') | Long("print-file-name") => request.name_each_line = true,
            Short('B') => set_format(options, "bsd")?,
            Short('P') | Long("portability") => set_format(options, "posix")?,
            Short('j') | Long("just-symbols") => set_format(options, "just-symbols")?,
            Short('f') | Long("format") => set_format(options, &parser.value()?.string()?)?,
            Short('t') | Long("radix") => options.radix = Some(parser.value()?.parse_with(radix)?),
            Long("no-demangle") => {}
            Value(path) => request.paths.push(path.into()),
            _ => return Err(argument.unexpected()),
        }
    }
    Ok(request)
}

fn set_format(options: &mut Options, name: &str) -> Result<(), &'static str> {
    (options.posix, options.only_names) = (name == "posix", name == "just-symbols");
    if options.posix || options.only_names || name == "bsd" {
        Ok(())
    } else {
        Err("the formats are bsd, posix and just-symbols")
    }
}

fn radix(letter: &str) -> Result<Radix, &'static str> {
    match letter {
        "d" => Ok(Radix::Decimal),
        "o" => Ok(Radix::Octal),
        "x" => Ok(Radix::Hexadecimal),
        _ => Err("the radix is d, o or x"),
    }
}

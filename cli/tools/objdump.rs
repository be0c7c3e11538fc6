//! `tickrv objdump`.

use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};

use lexopt::prelude::*;
use tickrv_diagnostic::{Diagnostic, Result};
use tickrv_image::{Format, Program};
use tickrv_isa::Isa;
use tickrv_objdump::{File, Options};
use tickrv_object::archive::is_archive;

use super::arguments::{Arguments, number, usage};
use super::objects;
use crate::{files, render};

pub const HELP: &str = "\
Disassemble and list objects, archives and images, as GNU objdump does

Usage: tickrv objdump OPTION... [FILE]...

What to show:
  -d, --disassemble[=SYMBOL]    The instructions of code sections, or of one function
  -D, --disassemble-all         Every section as instructions
  -S, --source                  Source text among the instructions; implies -d
  -h, --section-headers         Sections
  -t, --syms                    Symbols
  -r, --reloc                   Relocations; with -d, among the instructions
  -s, --full-contents           Sections' bytes
  -f, --file-headers            The entry point and the kind of file
  -p, --private-headers         Segments
  -x, --all-headers             The same as -a -f -p -h -t -r
  -a, --archive-headers         Each file's or member's name

Of what:
  -j, --section NAME            Only this section; may be repeated
      --start-address ADDRESS, --stop-address ADDRESS
  -b, --target FORMAT           binary, ihex, srec, verilog or elf32-littleriscv [default: by content, never binary]
  -m, --architecture riscv:rv32
      --adjust-vma OFFSET       Add this to all addresses
      --extension FILE          Load custom instructions

How:
  -M, --disassembler-options no-aliases,numeric
  -l, --line-numbers            Functions, files and lines among the instructions
  -I, --include DIR             Look here too for source files
      --source-comment[=TEXT]   As -S, with TEXT before each line of source [default: `# `]
  -z, --disassemble-zeroes      Do not shorten runs of zeros to `...`
  -C, --demangle                Show the names of C++ and Rust as they were written
  -w, --wide
      --show-raw-insn, --no-show-raw-insn, --prefix-addresses, --no-addresses, --special-syms
      @FILE                     Read more arguments from FILE
      --help, --version
";

#[derive(Default)]
struct Request {
    options: Options,
    format: Option<Format>,
    extensions: Vec<PathBuf>,
    paths: Vec<PathBuf>,
}

pub fn main(arguments: &Arguments) -> Result<()> {
    let Request { mut options, format, extensions, paths } =
        parse(arguments.parser()).map_err(|error| usage("objdump", &error))?;
    let mut isa = Isa::default();
    if options.disassemble || !extensions.is_empty() {
        (isa, options.extensions) = tickrv_sim::extensions::load(&extensions)?;
        isa = isa.with_foreign_names()?;
    }
    let mut unseen = options.sections.clone();
    let mut dump = |name: &str, file: &File| {
        unseen.retain(|section| !file.has_section(section));
        files::print_with(|out| tickrv_objdump::dump(out, name, file, &isa, &options))
    };
    let mut errors = Vec::new();
    for path in if paths.is_empty() { vec!["a.out".into()] } else { paths } {
        let outcome = match image(&path, format) {
            Ok(Some(program)) => dump(&path.display().to_string(), &File::of_image(&program, &options)),
            Ok(None) => objects::print_each(&[path], |object| {
                if let Some(archive) = object.archive.filter(|_| object.is_first) {
                    files::print(format!("In archive {archive}:\n").as_bytes())?;
                }
                dump(object.name, &File::of_elf(&object.elf, &options)?).map(|()| String::new())
            }),
            Err(error) => Err(error),
        };
        errors.extend(outcome.err());
    }
    for section in &unseen {
        let message = format!("no input has the section `{section}`");
        if unseen.len() == options.sections.len() {
            errors.push(Diagnostic::error(message));
        } else {
            render::print(&Diagnostic::warning(message));
        }
    }
    errors.into_iter().reduce(Diagnostic::with).map_or(Ok(()), Err)
}

/// None for what is to be read as an ELF file or an archive.
fn image(path: &Path, format: Option<Format>) -> Result<Option<Program>> {
    const SAMPLE: u64 = 4096;
    let (name, mut start) = (path.display().to_string(), Vec::new());
    // A pipe can be read only once, and a file that cannot be read is reported later.
    if format.is_none() && path.is_file() {
        _ = fs::File::open(path).and_then(|file| file.take(SAMPLE).read_to_end(&mut start));
    }
    match format.or_else(|| Format::of(&start).filter(|_| !start.is_empty() && !is_archive(&start))) {
        None | Some(Format::Elf) => Ok(None),
        Some(Format::Flat) if format.is_none() => {
            Err(Diagnostic::error("this is not an ELF file; `-b binary` reads a flat image").in_file(name))
        }
        Some(format) => Program::parse_as(format, &name, files::read(path)?).map(Some),
    }
}

fn parse(mut parser: lexopt::Parser) -> Result<Request, lexopt::Error> {
    let mut request = Request::default();
    let options = &mut request.options;
    while let Some(argument) = parser.next()? {
        match argument {
            Short('d') => options.disassemble = true,
            Long("disassemble") => {
                options.disassemble = true;
                options.only_symbol = parser.optional_value().map(ValueExt::string).transpose()?;
            }
            Short('D') | Long("disassemble-all") => (options.disassemble, options.disassemble_all) = (true, true),
            Short('S') | Long("source") => (options.disassemble, options.source) = (true, true),
            Long("source-comment") => {
                (options.disassemble, options.source) = (true, true);
                options.source_prefix = parser.optional_value().unwrap_or_else(|| "# ".into()).string()?;
            }
            Short('h') | Long("section-headers" | "headers") => options.section_headers = true,
            Short('t') | Long("syms") => options.symbols = true,
            Short('r') | Long("reloc") => options.relocations = true,
            Short('s') | Long("full-contents") => options.contents = true,
            Short('f') | Long("file-headers") => options.file_header = true,
            Short('p') | Long("private-headers") => options.segments = true,
            Short('a') | Long("archive-headers") => options.member_name = true,
            Short('x') | Long("all-headers") => {
                (options.member_name, options.file_header, options.segments) = (true, true, true);
                (options.section_headers, options.symbols, options.relocations) = (true, true, true);
            }
            Short('j') | Long("section") => options.sections.push(parser.value()?.string()?),
            Long("start-address") => options.start_address = Some(number(&mut parser)?),
            Long("stop-address") => options.stop_address = Some(number(&mut parser)?),
            Long("adjust-vma") => options.adjustment = number(&mut parser)?,
            Short('b') | Long("target") => request.format = Some(parser.value()?.parse_with(format_named)?),
            Short('m') | Long("architecture") => parser.value()?.parse_with(|name| {
                matches!(name, "riscv" | "riscv:rv32").then_some(()).ok_or("the only architecture is riscv:rv32")
            })?,
            Short('E') | Long("endian") => parser.value()?.parse_with(|order| {
                matches!(order, "L" | "little").then_some(()).ok_or("the only byte order is little-endian")
            })?,
            Long("extension") => request.extensions.push(parser.value()?.into()),
            Short('M') | Long("disassembler-options") => {
                parser.value()?.string()?.split(',').try_for_each(|word| disassembler_option(options, word.trim()))?;
            }
            Short('l') | Long("line-numbers") => options.line_numbers = true,
            Short('I') | Long("include") => options.source_folders.push(parser.value()?.into()),
            Short('z') | Long("disassemble-zeroes") => options.keep_zeros = true,
            Short('C') => options.demangle = true,
            Long("demangle") => {
                options.demangle = true;
                if let Some(style) = parser.optional_value().filter(|style| style != "auto" && style != "rust") {
                    return Err(format!("only Rust's names are demangled, not those of `{}`", style.display()).into());
                }
            }
            Short('w') | Long("wide") => options.wide = true,
            Long("show-raw-insn") => options.raw_bytes = Some(true),
            Long("no-show-raw-insn") => options.raw_bytes = Some(false),
            Long("prefix-addresses") => options.prefix_addresses = true,
            Long("no-addresses") => options.no_addresses = true,
            Long("special-syms") => options.special_symbols = true,
            Value(path) => request.paths.push(path.into()),
            _ => return Err(argument.unexpected()),
        }
    }
    if options.start_address.zip(options.stop_address).is_some_and(|(start, stop)| start >= stop) {
        return Err("the start address must be below the stop address".into());
    }
    if options.shows_anything() { Ok(request) } else { Err("say what to show, such as `-d` or `-h`".into()) }
}

fn format_named(name: &str) -> Result<Format, &'static str> {
    Ok(match name {
        "binary" => Format::Flat,
        "ihex" => Format::IntelHex,
        "srec" => Format::SRecord,
        "verilog" => Format::Readmemh,
        "elf32-littleriscv" | "elf32-little" => Format::Elf,
        _ => return Err("the formats are binary, ihex, srec, verilog and elf32-littleriscv"),
    })
}

fn disassembler_option(options: &mut Options, word: &str) -> Result<(), lexopt::Error> {
    match word {
        "no-aliases" => options.no_aliases = true,
        "numeric" => options.numeric = true,
        // Every CSR is shown by its latest name.
        "priv-spec=1.10" | "priv-spec=1.11" | "priv-spec=1.12" => {}
        _ => return Err(format!("`-M` takes no-aliases and numeric, not `{word}`").into()),
    }
    Ok(())
}

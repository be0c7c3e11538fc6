//! `tickrv as`.

use std::io::Read;
use std::path::{Path, PathBuf};

use lexopt::prelude::*;
use tickrv_as::{Abi, Options, Source, limits};
use tickrv_diagnostic::{Diagnostic, Result};

use super::arguments::{Arguments, parse_number, usage};
use crate::{extensions, files, render};

pub const HELP: &str = "\
Assemble GNU-syntax RV32 assembly into an ELF object, as GNU as does

Usage: tickrv as [OPTIONS] [FILE]...

With no FILE, or with `-`, it reads standard input.

Options:
  -o FILE                       The object to write [default: a.out]
  -march=ISA                    [default: rv32imf]
  -mabi=ilp32|ilp32f            [default: ilp32f if the ISA has F]
      --extension FILE          Load custom instructions, and enable them
  -I DIR                        Look here for .include and .incbin files
      --defsym NAME=NUMBER      Define an absolute symbol
  -g, --gdwarf-{2,3,4,5}        Describe source lines, unless the text has its own .loc directives
  -mrelax, -mno-relax           Let the linker shorten code, or not [default: -mrelax]
  -fpic, -fno-pic               Make `la` use the global offset table, or not [default: -fno-pic]
  -misa-spec=VERSION            2.2, 20190608 or 20191213: the versions that attributes state
  -march-attr, -mno-arch-attr   Write .riscv.attributes, or only if a directive asks [default: -march-attr]
  -L, --keep-locals             Keep symbols that begin with .L
  -W, --no-warn                 Show no warnings
      --fatal-warnings          Make warnings errors
      --MD FILE                 Write a make rule that names the files read
      --noexecstack             Add an empty .note.GNU-stack section
      @FILE                     Read more arguments from FILE
      --help, --version
";

const STANDARD_INPUT: &str = "-";

#[derive(Default)]
struct Request {
    inputs: Vec<PathBuf>,
    output: Option<PathBuf>,
    rule: Option<PathBuf>,
    include_folders: Vec<PathBuf>,
    extensions: Vec<PathBuf>,
    options: Options,
    quiet: bool,
    fatal_warnings: bool,
    stack_note: bool,
}

pub fn main(arguments: &Arguments) -> Result<()> {
    let mut request = parse(arguments.parser()).map_err(|error| usage("as", &error))?;
    let output = request.output.take().unwrap_or_else(|| "a.out".into());
    if request.inputs.is_empty() {
        request.inputs.push(STANDARD_INPUT.into());
    }
    let (isa, added) = extensions::load(&request.extensions)?;
    request.options.extensions = added;
    let mut sources = request.inputs.iter().map(|path| read(path)).collect::<Result<Vec<_>>>()?;
    if request.stack_note {
        sources.push(Source { name: "--noexecstack".to_owned(), bytes: b".section .note.GNU-stack".into() });
    }

    let mut inputs = [&request.inputs[..], &request.extensions].concat();
    inputs.retain(|path| path != Path::new(STANDARD_INPUT));
    let mut find = |name: &str, from: &str| {
        let path = search(name, from, &request.include_folders)?;
        read(&path).inspect(|_| inputs.push(path))
    };
    let object = tickrv_as::assemble(&isa, sources, &request.options, &mut find)?;

    files::print(&object.printed)?;
    let warnings = if request.quiet { &[] } else { &object.warnings[..] };
    warnings.iter().for_each(render::print);
    if request.fatal_warnings && !warnings.is_empty() {
        return Err(Diagnostic::error("`--fatal-warnings` makes these warnings errors"));
    }
    arguments.check_output(&output, &inputs)?;
    if let Some(path) = &request.rule {
        arguments.check_output(path, &inputs)?;
        files::write(path, make_rule(&output, &inputs).as_bytes())?;
    }
    files::write(&output, &object.bytes)
}

/// One byte more than the limit is enough for the assembler to refuse, even from a device that never ends.
fn read(path: &Path) -> Result<Source> {
    let (mut bytes, limit) = (Vec::new(), limits::FILE_SIZE as u64 + 1);
    let (name, outcome) = if path == Path::new(STANDARD_INPUT) {
        ("{standard input}".to_owned(), std::io::stdin().take(limit).read_to_end(&mut bytes))
    } else {
        (
            path.display().to_string(),
            std::fs::File::open(path).and_then(|file| file.take(limit).read_to_end(&mut bytes)),
        )
    };
    outcome.map(|_| Source { name, bytes }).map_err(|cause| Diagnostic::io("read", path, &cause))
}

/// In the current folder and the `-I` ones, as GNU as does, and then beside the file that asks.
fn search(name: &str, from: &str, folders: &[PathBuf]) -> Result<PathBuf> {
    let others = folders.iter().map(PathBuf::as_path).chain(Path::new(from).parent());
    let mut places = [Path::new("")].into_iter().chain(others).map(|folder| folder.join(name));
    let missing = || Diagnostic::error(format!("cannot find `{name}` here, in a `-I` folder or beside `{from}`"));
    places.find(|path| path.is_file()).ok_or_else(missing)
}

fn make_rule(output: &Path, inputs: &[PathBuf]) -> String {
    let quoted = |path: &Path| path.display().to_string().replace('$', "$$").replace(' ', "\\ ").replace('#', "\\#");
    let needs: String = inputs.iter().map(|path| format!(" {}", quoted(path))).collect();
    format!("{}:{needs}\n", quoted(output))
}

fn parse(mut parser: lexopt::Parser) -> Result<Request, lexopt::Error> {
    let mut request = Request::default();
    let options = &mut request.options;
    while let Some(argument) = parser.next()? {
        match argument {
            Short('o') => request.output = Some(parser.value()?.into()),
            Short('I') => request.include_folders.push(parser.value()?.into()),
            Long("extension") => request.extensions.push(parser.value()?.into()),
            Long("MD") => request.rule = Some(parser.value()?.into()),
            Long("defsym") => options.symbols.push(parser.value()?.parse_with(definition)?),
            Short('m') => {
                let flag = parser.value()?.string()?;
                let (name, value) = match flag.split_once('=') {
                    None if matches!(flag.as_str(), "arch" | "abi") => (flag.as_str(), parser.value()?.string()?),
                    split => split.map_or((flag.as_str(), String::new()), |(name, value)| (name, value.to_owned())),
                };
                machine_option(options, name, value)?;
            }
            Long("march") => options.march = parser.value()?.string()?,
            Long("mabi") => machine_option(options, "abi", parser.value()?.string()?)?,
            Short('f') => match parser.value()?.string()?.as_str() {
                "pic" | "PIC" => options.pic = true,
                "no-pic" => options.pic = false,
                other => return Err(lexopt::Error::UnexpectedOption(format!("-f{other}"))),
            },
            Short('g') => debug_option(options, &parser.optional_value().unwrap_or_default().string()?)?,
            Long("gen-debug") => options.debug = true,
            Long(flag) if flag.starts_with("gdwarf") => debug_option(options, &flag[1..])?,
            Short('L') | Long("keep-locals") => options.keep_locals = true,
            Short('W') | Long("no-warn") => request.quiet = true,
            Long("warn") => (request.quiet, request.fatal_warnings) = (false, false),
            Long("fatal-warnings") => request.fatal_warnings = true,
            Long("noexecstack") => request.stack_note = true,
            // GCC passes these, and they ask for nothing that is not done anyway.
            Short('v') | Long("traditional-format" | "nocompress-debug-sections") => {}
            Value(path) => request.inputs.push(path.into()),
            _ => return Err(argument.unexpected()),
        }
    }
    Ok(request)
}

fn machine_option(options: &mut Options, name: &str, value: String) -> Result<(), lexopt::Error> {
    match (name, value.as_str()) {
        ("arch", _) => options.march = value,
        ("abi", "ilp32") => options.abi = Some(Abi::Ilp32),
        ("abi", "ilp32f") => options.abi = Some(Abi::Ilp32f),
        ("abi", _) => return Err(format!("the ABIs are ilp32 and ilp32f, not `{value}`").into()),
        ("isa-spec", "2.2" | "20190608" | "20191213") => options.old_isa_spec = value == "2.2",
        ("relax" | "no-relax", "") => options.relax = name == "relax",
        ("arch-attr" | "no-arch-attr", "") => options.attributes = name == "arch-attr",
        // Every CSR's name is accepted, whichever version has it.
        ("priv-spec", "1.9.1" | "1.10" | "1.11" | "1.12") | ("csr-check" | "no-csr-check" | "little-endian", "") => {}
        (_, "") => return Err(lexopt::Error::UnexpectedOption(format!("-m{name}"))),
        _ => return Err(lexopt::Error::UnexpectedOption(format!("-m{name}={value}"))),
    }
    Ok(())
}

/// `rest` is what follows `-g`.
fn debug_option(options: &mut Options, rest: &str) -> Result<(), lexopt::Error> {
    options.debug = true;
    options.dwarf_version = match rest {
        "" | "dwarf2" | "dwarf-2" | "dwarf-3" => 3,
        "dwarf-4" => 4,
        "dwarf-5" => 5,
        _ => return Err(lexopt::Error::UnexpectedOption(format!("-g{rest}"))),
    };
    Ok(())
}

fn definition(text: &str) -> Result<(String, i64), &'static str> {
    let (name, value) = text.split_once('=').filter(|(name, _)| !name.is_empty()).ok_or("write NAME=NUMBER")?;
    let magnitude = parse_number::<u64>(value.strip_prefix('-').unwrap_or(value))? as i64;
    Ok((name.to_owned(), if value.starts_with('-') { magnitude.wrapping_neg() } else { magnitude }))
}

//! GNU as's command line and its search for files. They lie here, not in `cli/`, because compiler drivers pass flags on.

use std::ffi::OsString;
use std::io::Read;
use std::path::{Path, PathBuf};

use lexopt::prelude::*;
use tickrv_diagnostic::{Diagnostic, Result};
use tickrv_isa::Isa;

use crate::expression::integer;
use crate::{Abi, Object, Options, Source, limits};

/// The path that stands for it.
pub const STANDARD_INPUT: &str = "-";

/// A run of the assembler, and what the caller is to do with its result.
#[derive(Clone, Debug, Default)]
pub struct Invocation {
    pub options: Options,
    pub inputs: Vec<PathBuf>,
    pub output: Option<PathBuf>,
    /// Where to write a make rule.
    pub rule: Option<PathBuf>,
    pub include_folders: Vec<PathBuf>,
    /// Descriptions for the caller to load.
    pub extensions: Vec<PathBuf>,
    pub quiet: bool,
    pub fatal_warnings: bool,
    pub stack_note: bool,
}

impl Invocation {
    /// Takes in `words`, after any that it has had.
    pub fn add_flags(&mut self, words: impl IntoIterator<Item = impl Into<OsString>>) -> Result<()> {
        let mut parser = lexopt::Parser::from_args(words);
        parser.set_short_equals(false);
        parse(self, parser).map_err(|error| Diagnostic::error(error.to_string()))
    }

    /// Assembles `sources` as one text, and reads the files that it names.
    pub fn assemble(&self, isa: &Isa, mut sources: Vec<Source>) -> Result<Object> {
        if self.stack_note {
            let bytes = b".pushsection .note.GNU-stack; .popsection".into();
            sources.insert(0, Source { name: "--noexecstack".to_owned(), bytes });
        }
        let mut files_read = Vec::new();
        let mut find = |name: &str, from: &str| {
            let path = search(name, from, &self.include_folders)?;
            Source::read(&path).inspect(|_| files_read.push(path))
        };
        let mut object = crate::assemble(isa, sources, &self.options, &mut find)?;
        files_read.sort();
        files_read.dedup();
        if self.quiet {
            object.warnings.clear();
        }
        if self.fatal_warnings && !object.warnings.is_empty() {
            let error = Diagnostic::error("`--fatal-warnings` makes these warnings errors");
            return Err(object.warnings.into_iter().fold(error, Diagnostic::with));
        }
        Ok(Object { files_read, ..object })
    }
}

impl Source {
    /// One byte more than the limit is enough for the assembler to refuse, even from a device that never ends.
    pub fn read(path: &Path) -> Result<Self> {
        let (mut bytes, limit) = (Vec::new(), limits::FILE_SIZE as u64 + 1);
        let (name, outcome) = if path.as_os_str() == STANDARD_INPUT {
            ("{standard input}".to_owned(), std::io::stdin().take(limit).read_to_end(&mut bytes))
        } else {
            let read = |file: std::fs::File| {
                bytes.reserve(file.metadata()?.len().min(limit) as usize + 1);
                file.take(limit).read_to_end(&mut bytes)
            };
            (path.display().to_string(), std::fs::File::open(path).and_then(read))
        };
        outcome.map(|_| Self { name, bytes }).map_err(|cause| Diagnostic::io("read", path, &cause))
    }
}

/// In the current folder and the `-I` ones, as GNU as does, and then beside the file that asks.
fn search(name: &str, from: &str, folders: &[PathBuf]) -> Result<PathBuf> {
    let others = folders.iter().map(PathBuf::as_path).chain(Path::new(from).parent());
    let mut places = [Path::new("")].into_iter().chain(others).map(|folder| folder.join(name));
    let missing = || Diagnostic::error(format!("cannot find `{name}` here, in a `-I` folder or beside `{from}`"));
    places.find(|path| path.is_file()).ok_or_else(missing)
}

fn parse(request: &mut Invocation, mut parser: lexopt::Parser) -> Result<(), lexopt::Error> {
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
            Short('a') => return Err("the assembler writes no listings: give it `-g`, then use `objdump -dS`".into()),
            Long("debug-prefix-map") => options.prefix_maps.push(parser.value()?.parse_with(|map| {
                map.split_once('=').map(|(old, new)| (old.to_owned(), new.to_owned())).ok_or("write OLD=NEW")
            })?),
            // GCC passes these, and they ask for nothing that is not done anyway.
            Short('v') | Long("traditional-format" | "nocompress-debug-sections") => {}
            Value(path) => request.inputs.push(path.into()),
            _ => return Err(argument.unexpected()),
        }
    }
    Ok(())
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
    let magnitude = integer(value.strip_prefix('-').unwrap_or(value).as_bytes()).and_then(|it| u64::try_from(it).ok());
    let magnitude = magnitude.ok_or("not a number")? as i64;
    Ok((name.to_owned(), if value.starts_with('-') { magnitude.wrapping_neg() } else { magnitude }))
}

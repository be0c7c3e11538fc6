//! GNU ld's command line. It lies here, not with the other tools' flags, because compiler drivers pass it on.

use std::ffi::OsString;
use std::path::PathBuf;

use tickrv_diagnostic::{Diagnostic, Result};

use crate::{CommonOrder, Input, Options, Orphans, Paging, SortKey, Strip};

/// A link, and what the caller is to do with its results.
#[derive(Clone, Debug, Default)]
pub struct Invocation {
    pub options: Options,
    pub output: Option<PathBuf>,
    pub map_file: Option<PathBuf>,
    pub print_map: bool,
    pub print_memory_usage: bool,
    pub print_default_script: bool,
    pub print_version: bool,
}

/// Long flags that take a value, with the letter that stands for each, if one does.
const WITH_VALUE: &[(&str, &str)] = &[
    ("output", "o"),
    ("script", "T"),
    ("library", "l"),
    ("library-path", "L"),
    ("entry", "e"),
    ("undefined", "u"),
    ("emulation", "m"),
    ("keyword", "z"),
    ("optimize", "O"),
    ("gpsize", "G"),
    ("just-symbols", "R"),
    ("format", "b"),
    ("sort-section", ""),
    ("hash-style", ""),
    ("Map", ""),
    ("defsym", ""),
    ("wrap", ""),
    ("require-defined", ""),
    ("orphan-handling", ""),
    ("section-start", ""),
    ("Ttext", ""),
    ("Tdata", ""),
    ("Tbss", ""),
    ("Ttext-segment", ""),
    ("oformat", ""),
    ("plugin", ""),
    ("plugin-opt", ""),
    ("sysroot", ""),
];

/// Flags that ask for what this linker always does, or that concern only shared libraries.
const ALWAYS_SO: &[&str] = &[
    "static",
    "Bstatic",
    "Bdynamic",
    "dn",
    "non_shared",
    "no-pie",
    "no-dynamic-linker",
    "as-needed",
    "no-as-needed",
    "nostdlib",
    "no-undefined",
    "EL",
    "X",
    "discard-locals",
    "d",
    "dc",
    "g",
    "build-id=none",
    "no-eh-frame-hdr",
    "no-warn-rwx-segments",
    "no-warn-execstack",
    "no-warn-common",
    "warn-once",
    "no-export-dynamic",
    "error-unresolved-symbols",
    "unresolved-symbols=report-all",
    "compress-debug-sections=none",
];

impl Invocation {
    /// Takes in `words`, after any that it has had. A long flag may begin with one dash or two.
    pub fn add_flags(&mut self, words: impl IntoIterator<Item = impl Into<OsString>>) -> Result<()> {
        let mut words = words.into_iter().map(Into::into);
        while let Some(word) = words.next() {
            if !word.as_encoded_bytes().starts_with(b"-") {
                self.options.inputs.push(Input::File(word.into()));
                continue;
            }
            let word = text(word)?;
            let flag = word.strip_prefix("--").unwrap_or(&word[1..]);
            if self.switch(flag) {
                continue;
            }
            let (name, attached) = flag.split_once('=').map_or((flag, None), |(name, value)| (name, Some(value)));
            let long = WITH_VALUE.iter().find(|(long, _)| *long == name).map(|(long, _)| (*long, attached));
            let short = || {
                let (letter, rest) = word[1..].split_at_checked(1).filter(|_| !is_unsupported(name))?;
                let (long, _) = WITH_VALUE.iter().find(|(_, short)| *short == letter)?;
                Some((*long, Some(rest).filter(|rest| !rest.is_empty())))
            };
            let Some((name, attached)) = long.or_else(short) else {
                let problem = if is_unsupported(name) { "is not supported" } else { "is not an option of the linker" };
                return Err(Diagnostic::error(format!("`{word}` {problem}")));
            };
            let value = attached.map(OsString::from).or_else(|| words.next());
            self.set(name, value.ok_or_else(|| Diagnostic::error(format!("`{word}` needs a value")))?)?;
        }
        self.options.map |= self.print_map || self.map_file.is_some();
        Ok(())
    }

    /// Whether `flag` is one without a value.
    fn switch(&mut self, flag: &str) -> bool {
        let options = &mut self.options;
        let positive = !flag.starts_with("no-");
        match flag {
            "(" | "start-group" => options.inputs.push(Input::StartGroup),
            ")" | "end-group" => options.inputs.push(Input::EndGroup),
            "whole-archive" | "no-whole-archive" => options.inputs.push(Input::WholeArchive(positive)),
            "gc-sections" | "no-gc-sections" => options.gc_sections = positive,
            "print-gc-sections" | "no-print-gc-sections" => options.report_removed = positive,
            "relax" | "no-relax" => options.no_relax = !positive,
            "relax-gp" | "no-relax-gp" => options.no_relax_gp = !positive,
            "check-sections" | "no-check-sections" => options.no_check_sections = !positive,
            "fatal-warnings" | "no-fatal-warnings" => options.fatal_warnings = positive,
            "allow-multiple-definition" => options.allow_multiple_definition = true,
            "no-warn-mismatch" => options.allow_abi_mismatch = true,
            "warn-common" => options.warn_common = true,
            "sort-common" | "sort-common=descending" => options.common_order = Some(CommonOrder::Descending),
            "sort-common=ascending" => options.common_order = Some(CommonOrder::Ascending),
            "x" | "discard-all" => options.discard_locals = true,
            "demangle" | "no-demangle" => options.no_demangle = !positive,
            "cref" => options.cross_references = true,
            "v" | "V" => self.print_version = true,
            "s" | "strip-all" => options.strip = Strip::All,
            "S" | "strip-debug" => options.strip = options.strip.max(Strip::Debug),
            "n" | "nmagic" => options.paging = Paging::Unpaged,
            "N" | "omagic" => options.paging = Paging::WritableText,
            "M" | "print-map" => self.print_map = true,
            "print-memory-usage" => self.print_memory_usage = true,
            "verbose" => self.print_default_script = true,
            _ => return ALWAYS_SO.contains(&flag),
        }
        true
    }

    fn set(&mut self, name: &str, value: OsString) -> Result<()> {
        let options = &mut self.options;
        match name {
            "output" => self.output = Some(value.into()),
            "Map" => self.map_file = Some(value.into()),
            "script" => options.inputs.push(Input::Script(value.into())),
            "just-symbols" => options.inputs.push(Input::Symbols(value.into())),
            "library-path" => options.search_paths.push(value.into()),
            // GCC names its plug-in whether or not there is work for it. An object that needs it is refused.
            "plugin" | "plugin-opt" => {}
            // These change nothing in a static RISC-V link.
            "sysroot" | "optimize" | "gpsize" | "hash-style" => {}
            _ => return set_text(options, name, text(value)?),
        }
        Ok(())
    }
}

fn set_text(options: &mut Options, name: &str, value: String) -> Result<()> {
    match (name, value.as_str()) {
        ("library", _) => options.inputs.push(Input::Library(value)),
        ("defsym", _) => options.inputs.push(Input::Definition(value)),
        ("entry", _) => options.entry = Some(value),
        ("undefined", _) => options.undefined.push(value),
        ("require-defined", _) => options.required.push(value),
        ("wrap", _) => options.wrap.push(value),
        ("Ttext-segment", _) => options.text_segment = Some(address(&value)?),
        ("Ttext" | "Tdata" | "Tbss", _) => options.section_starts.push((format!(".{}", &name[1..]), address(&value)?)),
        ("section-start", _) if let Some((section, start)) = value.split_once('=') => {
            options.section_starts.push((section.to_owned(), address(start)?));
        }
        ("orphan-handling", "place") => options.orphans = Orphans::Place,
        ("orphan-handling", "warn") => options.orphans = Orphans::Warn,
        ("orphan-handling", "error") => options.orphans = Orphans::Error,
        ("orphan-handling", "discard") => options.orphans = Orphans::Discard,
        ("sort-section", "name") => options.section_order = Some(SortKey::Name),
        ("sort-section", "alignment") => options.section_order = Some(SortKey::Alignment),
        ("keyword", "muldefs") => options.allow_multiple_definition = true,
        ("keyword", "execstack" | "noexecstack") => options.executable_stack = Some(value == "execstack"),
        ("keyword", _) if let Some(size) = value.strip_prefix("max-page-size=") => {
            let size = parse_integer(size).filter(|size| size.is_power_of_two());
            options.page_size = Some(size.ok_or_else(|| Diagnostic::error("a page's size is a power of two"))?);
        }
        ("keyword", "defs" | "now" | "norelro" | "noseparate-code" | "text") => {}
        ("emulation", "elf32lriscv" | "elf32lriscv_ilp32" | "elf32lriscv_ilp32f") => {}
        ("oformat" | "format", "elf32-littleriscv") => {}
        ("format", _) => {
            return Err(Diagnostic::error("the linker reads only ELF")
                .with_note("take a file in with the assembler's `.incbin`"));
        }
        ("oformat", _) => {
            return Err(Diagnostic::error("the linker writes only ELF").with_note("convert it with `tickrv objcopy`"));
        }
        ("emulation", _) => return Err(Diagnostic::error(format!("the linker is for `elf32lriscv`, not `{value}`"))),
        ("keyword", _) => return Err(Diagnostic::error(format!("`-z {value}` is not supported"))),
        _ => return Err(Diagnostic::error(format!("`--{name}` cannot be `{value}`"))),
    }
    Ok(())
}

/// GNU's flags for other kinds of link, some of which would otherwise read as a letter and its value.
fn is_unsupported(name: &str) -> bool {
    let names = ["r", "i", "relocatable", "shared", "pie", "q", "emit-relocs", "build-id"];
    names.contains(&name) || ["eh-frame-hdr", "export-dynamic", "unique", "unresolved-symbols"].contains(&name)
}

fn text(word: OsString) -> Result<String> {
    word.into_string().map_err(|word| Diagnostic::error(format!("`{}` is not UTF-8", word.display())))
}

/// Addresses on the command line are hexadecimal, with or without `0x`.
fn address(text: &str) -> Result<u32> {
    let digits = text.strip_prefix("0x").or(text.strip_prefix("0X")).unwrap_or(text);
    u32::from_str_radix(digits, 16).map_err(|_| Diagnostic::error(format!("`{text}` is not a hexadecimal address")))
}

pub(crate) fn parse_integer(text: &str) -> Option<u32> {
    if text.starts_with("0x") { address(text).ok() } else { text.parse().ok() }
}

//! GCC's command line, sorted into what to do, with which files, and the flags that each source's compiler gets.

use std::ffi::{OsStr, OsString};
use std::path::PathBuf;

use tickrv_diagnostic::{Diagnostic, Result};

use crate::{Input, Language, Libc, Options, Stage};

/// Flags whose value follows at once, or as the next word. Where one begins another, the longer comes first.
const WITH_VALUE: [&str; 23] = [
    "-MF",
    "-MT",
    "-MQ",
    "-Xlinker",
    "-Xassembler",
    "-isystem",
    "-iquote",
    "-idirafter",
    "-include",
    "-imacros",
    "--specs",
    "-specs",
    "--param",
    "-o",
    "-x",
    "-I",
    "-D",
    "-U",
    "-L",
    "-l",
    "-T",
    "-u",
    "-e",
];

/// Flags that ask for what is always so.
const ALWAYS_SO: [&str; 5] = ["-static", "-static-libgcc", "-no-pie", "-pipe", "-no-canonical-prefixes"];

#[derive(Debug, Default)]
pub struct CommandLine {
    /// `None` to link.
    pub stage: Option<Stage>,
    pub output: Option<PathBuf>,
    pub inputs: Vec<Input>,
    pub arch: Option<String>,
    pub abi: Option<String>,
    /// The core to schedule for.
    pub tune: Option<String>,
    pub rule: Rule,
    pub query: Option<Query>,
    pub options: Options,
}

/// The rule for `make` that names what an output was made from.
#[derive(Debug, Default)]
pub struct Rule {
    pub is_wanted: bool,
    /// `-M` and `-MM`: it takes the output's place.
    pub is_only_output: bool,
    pub has_system_headers: bool,
    /// `-MP`: each header gets an empty rule, so that `make` goes on when one is deleted.
    pub has_empty_rules: bool,
    pub file: Option<PathBuf>,
    /// Each with whether it is still to be quoted for `make`.
    pub targets: Vec<(String, bool)>,
}

/// What Makefiles ask a compiler about itself.
#[derive(Debug)]
pub enum Query {
    Machine,
    Version,
    /// How to name this library to the linker.
    File(String),
}

impl CommandLine {
    pub fn parse(words: impl IntoIterator<Item = OsString>) -> Result<Self> {
        let mut line = Self::default();
        let (mut words, mut language) = (words.into_iter(), None);
        while let Some(word) = words.next() {
            if word == "-" || !word.as_encoded_bytes().starts_with(b"-") {
                line.inputs.push(match language {
                    Some(language) => Input::Source(word.into(), language),
                    None => Input::file(word.into()),
                });
                continue;
            }
            let word = word.into_string();
            let word = word.map_err(|word| Diagnostic::error(format!("`{}` is not UTF-8", word.display())))?;
            if line.switch(&word)? {
                continue;
            }
            let Some(flag) = WITH_VALUE.into_iter().find(|flag| word.starts_with(flag)) else {
                line.options.compile_flags.push(word.into());
                continue;
            };
            let value = match &word[flag.len()..] {
                "" => words.next().ok_or_else(|| Diagnostic::error(format!("`{flag}` needs a value")))?,
                rest if flag.ends_with("specs") || flag == "--param" => rest.trim_start_matches('=').into(),
                rest => rest.into(),
            };
            match flag {
                "-x" => language = language_named(&value)?,
                _ => line.set(flag, value)?,
            }
        }
        line.settle()
    }

    /// Whether `word` is a flag that needs no further word, and that the compiler does not get.
    fn switch(&mut self, word: &str) -> Result<bool> {
        let mut stop_after = |stage: Stage| self.stage = Some(self.stage.map_or(stage, |other| other.min(stage)));
        let options = &mut self.options;
        match word {
            "-E" => stop_after(Stage::Preprocess),
            "-fsyntax-only" => stop_after(Stage::Check),
            "-emit-ir" => stop_after(Stage::Lower),
            "-S" => stop_after(Stage::Compile),
            "-c" => stop_after(Stage::Assemble),
            "-M" | "-MM" | "-MD" | "-MMD" => {
                self.rule.is_wanted = true;
                self.rule.has_system_headers = !word.starts_with("-MM");
                if !word.ends_with('D') {
                    self.rule.is_only_output = true;
                    stop_after(Stage::Preprocess);
                }
            }
            "-MP" => self.rule.has_empty_rules = true,
            "-nostartfiles" => options.no_start_up = true,
            "-nodefaultlibs" | "-nolibc" => options.no_libc = true,
            "-nostdlib" => (options.no_start_up, options.no_libc) = (true, true),
            "-nostdinc" => options.no_standard_headers = true,
            "-undef" => options.compile_flags.push(word.into()),
            "-s" | "-N" | "-n" => self.link_flag(word),
            "-dumpmachine" => self.query = Some(Query::Machine),
            "-dumpversion" | "-dumpfullversion" => self.query = Some(Query::Version),
            "-print-libgcc-file-name" | "--print-libgcc-file-name" => self.query = Some(Query::File("libgcc.a".into())),
            "-shared" | "-r" | "-pie" => return Err(Diagnostic::error(format!("`{word}` is not supported"))),
            _ if let Some(flags) = word.strip_prefix("-Wl,") => flags.split(',').for_each(|flag| self.link_flag(flag)),
            _ if let Some(("-Ttext" | "-Tdata" | "-Tbss" | "-Ttext-segment" | "--entry", _)) = word.split_once('=') => {
                self.link_flag(word);
            }
            _ if let Some((flag, value)) = word.split_once('=') => match flag {
                "-march" => self.arch = Some(value.to_owned()),
                "-mabi" => self.abi = Some(value.to_owned()),
                "-mtune" => self.tune = Some(value.to_owned()),
                "-print-file-name" | "--print-file-name" => self.query = Some(Query::File(value.to_owned())),
                "--crt0" => options.picolibc_specs.get_or_insert_default().start_up = Some(value.to_owned()),
                "--oslib" => options.picolibc_specs.get_or_insert_default().system_library = Some(value.to_owned()),
                _ => return Ok(false),
            },
            _ => return Ok(ALWAYS_SO.contains(&word)),
        }
        Ok(true)
    }

    fn set(&mut self, flag: &str, value: OsString) -> Result<()> {
        let text = value.to_string_lossy().into_owned();
        match flag {
            "-o" => self.output = Some(value.into()),
            "-MF" => self.rule.file = Some(value.into()),
            "-MT" | "-MQ" => self.rule.targets.push((text, flag == "-MQ")),
            "-L" => self.options.library_folders.push(value.into()),
            "-l" => self.inputs.push(Input::Library(text)),
            "-Xlinker" => self.link_flag(value),
            "-Xassembler" => self.options.compile_flags.push(format!("-Wa,{text}").into()),
            "-T" if ["text", "data", "bss"].contains(&text.as_str()) => {
                return Err(Diagnostic::error(format!("write `-T{text}=ADDRESS`")));
            }
            "-T" | "-u" | "-e" => self.inputs.extend([flag.into(), value].map(Input::LinkFlag)),
            "-specs" | "--specs" => match text.as_str() {
                "picolibc.specs" => _ = self.options.picolibc_specs.get_or_insert_default(),
                "semihost.specs" => self.options.has_debugger = true,
                // They choose a small library that needs no operating system, which the built-in one is.
                "nano.specs" | "nosys.specs" => {}
                _ => return Err(Diagnostic::error(format!("tickrv reads no specs files, and does not know `{text}`"))),
            },
            _ => self.options.compile_flags.extend([flag.into(), value]),
        }
        Ok(())
    }

    fn link_flag(&mut self, flag: impl Into<OsString>) {
        self.inputs.push(Input::LinkFlag(flag.into()));
    }

    fn settle(mut self) -> Result<Self> {
        let is_layout = |flag: &str| ["-T", "--script", "-script"].iter().any(|start| flag.starts_with(start));
        for input in &mut self.inputs {
            match input {
                Input::LinkFlag(flag) => self.options.no_machine_script |= is_layout(&flag.to_string_lossy()),
                Input::Library(name) if name == "c" || name == "m" => self.options.no_libc = false,
                // People preprocess headers and linker scripts too.
                Input::Linkable(path) if self.stage == Some(Stage::Preprocess) => {
                    *input = Input::Source(std::mem::take(path), Language::C);
                }
                Input::Linkable(path) if path.as_os_str() == "-" => {
                    return Err(Diagnostic::error("`-E` or `-x` must say what standard input holds"));
                }
                _ => {}
            }
        }
        if self.options.picolibc_specs.is_some() {
            self.options.libc = Libc::Picolibc;
        }
        Ok(self)
    }
}

fn language_named(name: &OsStr) -> Result<Option<Language>> {
    Ok(match name.to_str() {
        Some("c" | "cpp-output") => Some(Language::C),
        Some("assembler-with-cpp") => Some(Language::AssemblyWithDirectives),
        Some("assembler") => Some(Language::Assembly),
        Some("none") => None,
        _ => {
            let error = Diagnostic::error(format!("tickrv cannot compile the language `{}`", name.display()));
            return Err(error.with_note("`-x` takes c, assembler, assembler-with-cpp or none"));
        }
    })
}

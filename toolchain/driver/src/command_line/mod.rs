//! GCC's command line, sorted into what to do, with which files, and the flags that each source's compiler gets.
//!
//! As in GCC, options are read in two steps. The driver's table, in `options`, takes those that choose the steps and
//! the files, and passes the rest on. What those mean is the business of whichever compiler then runs.

mod options;

use std::ffi::OsString;
use std::path::PathBuf;

use tickrv_diagnostic::{Diagnostic, Result};

use crate::{Input, Language, Libc, Options, Query, Stage, builtin};
use options::OPTIONS;

/// The name by which the driver was called.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Mode {
    #[default]
    Cc,
    /// `g++` takes C files for C++.
    Cxx,
    /// `cpp` only preprocesses, from its first operand or standard input to its second or standard output.
    Cpp,
}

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
    pending: Pending,
}

/// What matters only while the words are read.
#[derive(Debug, Default)]
struct Pending {
    mode: Mode,
    /// The last `-x`.
    language: Option<Language>,
    /// `-mcpu`'s, which `-march` overrides.
    arch: Option<&'static str>,
    /// `-iprefix`
    include_prefix: OsString,
    /// `-Wp,` and `-Xpreprocessor`
    preprocessor_words: Vec<OsString>,
    /// `--specs=nosys.specs`
    has_no_system: bool,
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
    /// The flags that said all this, for another compiler.
    pub(crate) words: Vec<OsString>,
}

impl CommandLine {
    pub fn parse(mode: Mode, words: impl IntoIterator<Item = OsString>) -> Result<Self> {
        let mut line = Self { pending: Pending { mode, ..Pending::default() }, ..Self::default() };
        OPTIONS.parse(&mut line, words)?;
        let mut words = Vec::new();
        for word in std::mem::take(&mut line.pending.preprocessor_words) {
            // The preprocessor's own `-MD` names its file.
            let names_file = word == "-MD" || word == "-MMD";
            words.extend([word].into_iter().chain(names_file.then(|| "-MF".into())));
        }
        OPTIONS.parse(&mut line, words)?;
        if mode == Mode::Cpp {
            line.only_preprocess()?;
        }
        line.use_installed_library();
        line.settle()
    }

    /// Every option, as `--help` shows them.
    pub fn help() -> String {
        OPTIONS.help() + "\nThe built-in compiler takes these.\n" + &builtin::help()
    }

    /// Refuses a flag that the built-in compiler would.
    pub fn check_compile_flags(&self) -> Result<()> {
        builtin::check_flags(&self.options.compile_flags)
    }

    pub fn has_files(&self) -> bool {
        self.inputs.iter().any(|input| !matches!(input, Input::LinkFlag(_)))
    }

    fn add_file(&mut self, path: OsString) {
        let language = match (self.pending.language, Language::of(path.as_ref())) {
            (None, Some(Language::C)) if self.pending.mode == Mode::Cxx => Some(Language::Cxx),
            (given, by_name) => given.or(by_name),
        };
        self.inputs.push(match language {
            Some(language) => Input::Source(path.into(), language),
            None => Input::Linkable(path.into()),
        });
    }

    fn stop_after(&mut self, stage: Stage) {
        self.stage = Some(self.stage.map_or(stage, |other| other.min(stage)));
    }

    fn compile_flags(&mut self, words: impl IntoIterator<Item = impl Into<OsString>>) {
        self.options.compile_flags.extend(words.into_iter().map(Into::into));
    }

    fn link_flags(&mut self, words: impl IntoIterator<Item = impl Into<OsString>>) {
        self.inputs.extend(words.into_iter().map(|word| Input::LinkFlag(word.into())));
    }

    fn only_preprocess(&mut self) -> Result<()> {
        self.stop_after(Stage::Preprocess);
        self.inputs.retain(|input| input.path().is_some());
        match &self.inputs[..] {
            [] => self.add_file("-".into()),
            [_] => {}
            [_, _] if self.output.is_none() => self.output = self.inputs.pop().and_then(|it| Some(it.path()?.into())),
            _ => return Err(Diagnostic::error("`cpp` takes one input and one output")),
        }
        Ok(())
    }

    /// If `-B` or `--sysroot` leads to a C library, links it and its start-up code as GCC does, and not ours.
    fn use_installed_library(&mut self) {
        let options = &mut self.options;
        let find = |name: &str| options.system_folders.iter().map(|it| it.join(name)).find(|path| path.is_file());
        if self.stage.is_none() && find("libc.a").is_some() && options.picolibc_specs.is_none() {
            let system = find(if self.pending.has_no_system { "libnosys.a" } else { "libgloss.a" });
            let libraries = [find("libc.a"), system].into_iter().flatten().filter(|_| !options.no_libc);
            self.inputs.extend(libraries.map(Input::Linkable));
            self.inputs.splice(..0, find("crt0.o").filter(|_| !options.no_start_up).map(Input::Linkable));
            (options.no_start_up, options.no_libc) = (true, true);
        }
        options.library_folders.extend(options.system_folders.iter().cloned());
    }

    fn settle(mut self) -> Result<Self> {
        let layouts = ["-T", "--script", "-script", "-dT", "--default-script"];
        for input in &mut self.inputs {
            // The runtime stands for `-lc` and its kind, however they reach the linker.
            if let Input::LinkFlag(flag) = input
                && let Some(name @ ("c" | "m" | "gcc" | "g" | "nosys")) =
                    flag.to_str().and_then(|it| it.strip_prefix("-l"))
            {
                *input = Input::Library(name.to_owned());
            }
            match input {
                Input::LinkFlag(flag) => {
                    let flag = flag.to_string_lossy();
                    self.options.no_machine_script |= layouts.iter().any(|start| flag.starts_with(start));
                    self.options.is_partial |= ["-r", "-i", "--relocatable", "-relocatable"].contains(&&*flag);
                }
                Input::Library(name) if name == "c" || name == "m" => {
                    let mut folders = self.options.library_folders.iter();
                    self.options.no_libc &= folders.any(|folder| folder.join(format!("lib{name}.a")).is_file());
                }
                // People preprocess headers and linker scripts too.
                Input::Linkable(path) if self.stage == Some(Stage::Preprocess) => {
                    *input = Input::Source(std::mem::take(path), Language::C);
                }
                Input::Linkable(path)
                    if self.stage == Some(Stage::Check) && path.extension().is_some_and(|it| it == "h") =>
                {
                    *input = Input::Source(std::mem::take(path), Language::C);
                }
                Input::Linkable(path) if path.as_os_str() == "-" => {
                    return Err(Diagnostic::error("`-E` or `-x` must say what standard input holds"));
                }
                _ => {}
            }
        }
        if self.options.is_partial {
            (self.options.no_start_up, self.options.no_machine_script) = (true, true);
        }
        if self.options.picolibc_specs.is_some() {
            self.options.libc = Libc::Picolibc;
        }
        self.arch = self.arch.or(self.pending.arch.map(String::from));
        Ok(self)
    }
}

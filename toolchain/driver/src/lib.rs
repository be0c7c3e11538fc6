//! The steps of a firmware build: compile, assemble, choose the runtime's files, link.
//!
//! The steps are those of the `Tools` trait, which a toolchain implements with processes or in this one.
//! The runtime is handed in as source. Only the files that define what a program needs are compiled, and cached.

mod builtin;
mod cache;
mod command_line;
mod cxx;
mod executable;
mod extensions;
mod external;
mod firmware;
mod installation;
mod layout;
mod link;
mod link_command;
mod main_marker;
mod objects;
mod picolibc;
mod query;
mod scratch;
mod target;
mod tools;

use std::ffi::OsString;
use std::path::{Path, PathBuf};

pub use command_line::{CommandLine, Mode, Rule};
pub use firmware::Firmware;
pub use query::Query;
use rayon::prelude::*;
pub use target::Target;
use tickrv_board::MachineFile;
pub use tickrv_cc::Dependency;
use tickrv_diagnostic::{Diagnostic, Result};
use tickrv_timing::Core;
pub use tools::as_operand;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Toolchain {
    #[default]
    Builtin,
    Gcc,
    Clang,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Libc {
    /// The small one in firmware/libc.
    #[default]
    Builtin,
    Picolibc,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    C,
    /// For an installed compiler.
    Cxx,
    /// The built-in compiler's, as text.
    Ir,
    /// To be preprocessed: `.S`.
    AssemblyWithDirectives,
    Assembly,
}

impl Language {
    /// What a file's name says that it holds.
    pub fn of(path: &Path) -> Option<Self> {
        match path.extension()?.to_str()? {
            "c" | "i" => Some(Self::C),
            "cc" | "cp" | "cpp" | "cxx" | "c++" | "C" | "CPP" | "ii" => Some(Self::Cxx),
            "ir" => Some(Self::Ir),
            "S" | "sx" => Some(Self::AssemblyWithDirectives),
            "s" => Some(Self::Assembly),
            _ => None,
        }
    }
}

/// How far a source is taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    /// `-E`
    Preprocess,
    /// `-fsyntax-only`
    Check,
    /// `-emit-ir`
    Lower,
    /// `-S`
    Compile,
    /// `-c`
    Assemble,
}

#[derive(Clone, Debug)]
pub enum Input {
    /// The path `-` is standard input.
    Source(PathBuf, Language),
    /// An object or an archive.
    Linkable(PathBuf),
    /// The NAME of `-lNAME`.
    Library(String),
    /// A word for GNU ld. Some act on the inputs that follow them.
    LinkFlag(OsString),
    /// The path of a source in [`Firmware`]. It is built with the same flags as the other inputs, and cached.
    Firmware(String),
    /// A file made for this build. One that is not a source is there for `.incbin` and `#include`.
    Generated { name: String, bytes: Vec<u8> },
}

impl Input {
    pub fn file(path: PathBuf) -> Self {
        match Language::of(&path) {
            Some(language) => Self::Source(path, language),
            None => Self::Linkable(path),
        }
    }

    pub fn path(&self) -> Option<&Path> {
        match self {
            Self::Source(path, _) | Self::Linkable(path) => Some(path),
            _ => None,
        }
    }
}

/// What `--specs=picolibc.specs` means to GCC: picolibc's own start-up code and linker script.
#[derive(Clone, Debug, Default)]
pub struct PicolibcSpecs {
    /// `--crt0=NAME`
    pub start_up: Option<String>,
    /// `--oslib=NAME`
    pub system_library: Option<String>,
}

#[derive(Clone, Debug, Default)]
pub struct Options {
    pub toolchain: Toolchain,
    pub libc: Libc,
    pub picolibc_specs: Option<PicolibcSpecs>,
    /// For C and assembly sources, in GCC's spelling: `-O2`, `-g`, `-DNAME` and so on.
    pub compile_flags: Vec<OsString>,
    pub library_folders: Vec<PathBuf>,
    /// Those of them that `-B` and `--sysroot` give.
    pub system_folders: Vec<PathBuf>,
    pub sysroot: Option<PathBuf>,
    /// `-r`: the output is an object, and what is undefined stays so.
    pub is_partial: bool,
    /// Make no linker script from the machine file: a link flag names one, or the linker's own applies.
    pub no_machine_script: bool,
    /// A program that defines `_start` gets no start-up code even without this.
    pub no_start_up: bool,
    /// Link only what a compiler calls by itself: the support routines, and `memcpy` and its kind.
    pub no_libc: bool,
    /// If nothing defines `main`, link one that returns at once.
    pub default_main: bool,
    pub no_standard_headers: bool,
    /// `--specs=semihost.specs`: a debugger will serve semihosting's breakpoints.
    pub has_debugger: bool,
    /// Where to leave the intermediate files.
    pub keep: Option<PathBuf>,
    pub cache: Option<PathBuf>,
}

/// What happens during a build. Steps run side by side, so events come from several threads.
#[derive(Clone, Copy, Debug)]
pub enum Event<'a> {
    /// A step begins. This is its command line.
    Step(&'a str),
    /// What another toolchain's process wrote on stderr.
    Output(&'a str),
    /// What a tool was asked to print, such as the linker's table of memory use.
    Printed(&'a [u8]),
    Warning(&'a Diagnostic),
    /// The build has made this folder. It removes it when it ends, which it cannot do if the process is ended first.
    TemporaryFolder(&'a Path),
}

pub type Observer<'a> = &'a (dyn Fn(Event) + Sync);

/// What a step or a build makes. The built-in tools write no file of the user's: the caller does.
#[derive(Clone, Debug, Default)]
pub struct Product {
    pub bytes: Vec<u8>,
    /// The files that the built-in tools read beyond the inputs: headers, `.incbin` files and linker scripts.
    pub dependencies: Vec<Dependency>,
    /// The link map, and the name that `-Map` gives it.
    pub map: Option<(PathBuf, String)>,
    /// The assembler's listing, and the name that `-Wa,-a=` gives it.
    pub listing: Option<(PathBuf, String)>,
    /// Where the linker's `--dependency-file` asks for a rule for make.
    pub link_rule: Option<PathBuf>,
}

impl From<Vec<u8>> for Product {
    fn from(bytes: Vec<u8>) -> Self {
        Self { bytes, ..Self::default() }
    }
}

pub struct Build<'a> {
    pub inputs: Vec<Input>,
    pub options: Options,
    pub target: Target,
    pub board: &'a MachineFile,
    /// The one that will run the program, which need not be the one that the code is scheduled for.
    pub core: &'a Core,
    pub firmware: &'a Firmware,
    pub observer: Observer<'a>,
}

impl Build<'_> {
    /// Makes the ELF file.
    pub fn run(&self) -> Result<Product> {
        self.check()?;
        link::run(self)
    }

    /// Takes each source among the inputs, but for C++, as far as `stage`, with the built-in tools.
    pub fn translate(&self, stage: Stage) -> Result<Vec<(&Path, Result<Product>)>> {
        self.check()?;
        let tools = builtin::Builtin::new(self);
        let flags = objects::flags(self, &tools, self.picolibc()?.as_ref(), &self.options.compile_flags);
        let translate = |input| {
            let &Input::Source(ref source, language) = input else { return None };
            if language == Language::Cxx {
                return None;
            }
            Some((source.as_path(), tools.translate_to(stage, source, language, &flags, None)))
        };
        // Starting threads would be a good part of a small file's time.
        Ok(match &self.inputs[..] {
            [only] => translate(only).into_iter().collect(),
            inputs => inputs.par_iter().filter_map(translate).collect(),
        })
    }

    fn check(&self) -> Result<()> {
        if let Some(warning) = self.target.warning().filter(|_| !self.options.compile_flags.contains(&"-w".into())) {
            (self.observer)(Event::Warning(&warning));
        }
        if self.inputs.iter().all(|input| matches!(input, Input::LinkFlag(_))) {
            return Err(Diagnostic::error("there is nothing to build").with_note("name a source or an object"));
        }
        Ok(())
    }

    fn picolibc(&self) -> Result<Option<picolibc::Picolibc>> {
        (self.options.libc == Libc::Picolibc).then(|| picolibc::find(&self.target, &self.options)).transpose()
    }
}

/// One error for several steps that failed: the first, with the others related to it.
pub fn all<T>(steps: impl IntoIterator<Item = Result<T>>) -> Result<Vec<T>> {
    let (mut products, mut failure) = (Vec::new(), None::<Diagnostic>);
    for step in steps {
        match (step, &mut failure) {
            (Ok(product), _) => products.push(product),
            (Err(error), None) => failure = Some(error),
            // A bad flag fails every step alike.
            (Err(error), Some(first)) => first.related.extend((error != *first).then_some(error)),
        }
    }
    failure.map_or(Ok(products), Err)
}

//! The steps of a firmware build: compile, assemble, choose the runtime's files, link.
//!
//! The steps are those of the `Tools` trait, which a toolchain implements with processes or in this one.
//! The runtime is handed in as source. Only the files that define what a program needs are compiled, and cached.

mod cache;
mod external;
mod firmware;
mod layout;
mod linkage;
mod objects;
mod picolibc;
mod session;
mod target;
mod tools;

use std::ffi::OsString;
use std::path::PathBuf;

pub use firmware::Firmware;
pub use target::Target;
use tickrv_board::Board;
use tickrv_diagnostic::Result;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Toolchain {
    Gcc,
    Clang,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Libc {
    /// The small one in firmware/libc.
    #[default]
    Builtin,
    Picolibc,
    /// No C library: only the freestanding headers and the compiler's support routines.
    None,
}

#[derive(Clone, Debug)]
pub enum Input {
    /// A `.c`, `.S`, `.s`, `.o` or `.a` file.
    File(PathBuf),
    /// The NAME of `-lNAME`.
    Library(String),
    /// The path of a source in [`Firmware`]. It is built with the same flags as the other inputs, and cached.
    Firmware(String),
    /// A file made for this build. One that is not a source is there for `.incbin` and `#include`.
    Generated { name: String, bytes: Vec<u8> },
}

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// `None` takes the first that is installed.
    pub toolchain: Option<Toolchain>,
    pub libc: Libc,
    /// For C and assembly sources, in GCC's spelling: `-O2`, `-g`, `-DNAME` and so on.
    pub compile_flags: Vec<OsString>,
    /// In GNU ld's spelling.
    pub link_flags: Vec<OsString>,
    pub library_folders: Vec<PathBuf>,
    /// Replaces the script made from the machine file.
    pub linker_script: Option<PathBuf>,
    /// A program that defines `_start` gets no start-up code even without this.
    pub no_start_up: bool,
    /// Where to leave the intermediate files.
    pub keep: Option<PathBuf>,
    pub cache: Option<PathBuf>,
}

/// What happens during a build. Steps run side by side, so events come from several threads.
#[derive(Clone, Copy, Debug)]
pub enum Event<'a> {
    /// A step begins. For a process, this is its command line.
    Step(&'a str),
    /// What a tool printed: its warnings and errors.
    Output(&'a str),
}

pub type Observer<'a> = &'a (dyn Fn(Event) + Sync);

pub struct Build<'a> {
    pub inputs: Vec<Input>,
    pub options: Options,
    pub target: Target,
    pub board: &'a Board,
    pub firmware: &'a Firmware,
    pub observer: Observer<'a>,
}

impl Build<'_> {
    /// Returns the ELF file.
    pub fn run(&self) -> Result<Vec<u8>> {
        session::run(self)
    }
}

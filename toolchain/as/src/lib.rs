//! An RV32 assembler for GNU's syntax, which writes relocatable ELF. docs/assembler.md has the language.
//!
//! One pass over the text (`source`, `directives`, `instruction`) fills sections with the bytes that are known, with
//! *fragments* whose size depends on addresses, and with *fixups* whose value does. `output` then sizes the fragments
//! and turns each fixup into bytes or relocations; `dwarf` adds its tables between those two steps.
//!
//! Every encoding comes from the [`Isa`] that the caller hands in. Where there is a choice, such as which instructions
//! to compress, the choice is that of GNU as 2.40, so that both give the same image.

mod arch;
mod assembler;
mod directives;
mod dwarf;
mod expression;
mod flags;
mod instruction;
mod invocation;
pub mod limits;
mod listing;
mod output;
mod sections;
mod source;
mod symbols;

use std::path::PathBuf;

pub use invocation::{Invocation, STANDARD_INPUT};
use tickrv_diagnostic::{Diagnostic, Result};
pub use tickrv_isa::Abi;
use tickrv_isa::{Extensions, Isa};

/// What is wrong with a statement. The assembler adds the place.
type Fallible<T = ()> = std::result::Result<T, String>;

#[derive(Clone, Debug)]
pub struct Options {
    /// `.attribute arch` replaces it.
    pub march: String,
    /// By default, the one that makes the most of the ISA.
    pub abi: Option<Abi>,
    /// Enabled whatever the ISA string says: those of `--extension`.
    pub extensions: Extensions,
    /// Name extensions as version 2.2 of the manual does, in which I includes Zicsr and Zifencei.
    pub old_isa_spec: bool,
    /// Let the linker shorten code.
    pub relax: bool,
    /// Make `la` load from the global offset table.
    pub pic: bool,
    /// Describe the lines of the assembly text, unless it has `.loc` directives of its own.
    pub debug: bool,
    /// From 3 to 5. `.file 0` raises it to 5.
    pub dwarf_version: u16,
    /// The starts of paths in line tables, each with what replaces it. The last that fits is used.
    pub prefix_maps: Vec<(String, String)>,
    /// Keep symbols that begin with `.L`.
    pub keep_locals: bool,
    /// Write `.riscv.attributes` even if no directive asks for it.
    pub attributes: bool,
    pub listing: bool,
    /// Absolute symbols to define first.
    pub symbols: Vec<(String, i64)>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            march: "rv32imf".to_owned(),
            abi: None,
            extensions: Extensions::default(),
            old_isa_spec: false,
            relax: true,
            pic: false,
            debug: false,
            dwarf_version: 3,
            prefix_maps: Vec::new(),
            keep_locals: false,
            attributes: true,
            listing: false,
            symbols: Vec::new(),
        }
    }
}

/// A file's name, for messages and debug information, and its content.
#[derive(Clone, Debug)]
pub struct Source {
    pub name: String,
    pub bytes: Vec<u8>,
}

/// Finds a file for `.include` or `.incbin`, given its name as written and the name of the file that asks for it.
pub type Files<'a> = &'a mut dyn FnMut(&str, &str) -> Result<Source>;

#[derive(Clone, Debug)]
pub struct Object {
    /// A relocatable ELF file.
    pub bytes: Vec<u8>,
    pub warnings: Vec<Diagnostic>,
    /// What `.print` directives wrote, and a listing that goes to no file.
    pub printed: Vec<u8>,
    /// Empty unless [`Options::listing`] asked for it.
    pub listing: String,
    /// The files that [`Invocation::assemble`] found for `.include` and `.incbin`.
    pub files_read: Vec<PathBuf>,
}

/// Assembles `sources` as one text. The error is the first one, with the later ones as its related diagnostics.
pub fn assemble(isa: &Isa, sources: Vec<Source>, options: &Options, files: Files<'_>) -> Result<Object> {
    let isa = isa.with_foreign_names()?;
    let forms = instruction::Forms::new(&isa);
    assembler::Assembler::new(&forms, options, files)?.run(sources)
}

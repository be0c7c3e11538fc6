//! An extension in the languages of other tools.

mod binutils;
mod header;
mod macros;
mod systemverilog;
mod vectors;

use std::fmt;

pub use header::Spelling;
use tickrv_isa::{ExtensionId, Isa};

use crate::described::Described;
use crate::opcodes;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    CHeader,
    GnuMacros,
    Opcodes,
    BinutilsHeader,
    BinutilsTable,
    SystemVerilog,
    /// With so many random vectors for each instruction.
    Vectors(u32),
}

impl Format {
    /// The usual name of the file.
    pub fn file_name(self, extension: &str) -> String {
        match self {
            Self::CHeader => format!("{extension}.h"),
            Self::GnuMacros => format!("{extension}.inc"),
            Self::Opcodes => format!("rv_{extension}"),
            Self::BinutilsHeader => format!("{extension}-opc.h"),
            Self::BinutilsTable => format!("{extension}-opc.c"),
            Self::SystemVerilog => format!("{extension}_pkg.sv"),
            Self::Vectors(_) => format!("{extension}.vectors"),
        }
    }
}

/// Writes as it goes, since test vectors can be many.
pub fn export(isa: &Isa, id: ExtensionId, format: Format) -> impl fmt::Display {
    let described = Described::new(isa, id);
    fmt::from_fn(move |out| match format {
        Format::CHeader => header::write(out, described, Spelling::Insn),
        Format::GnuMacros => macros::write(out, described),
        Format::Opcodes => opcodes::write(out, described),
        Format::BinutilsHeader => binutils::write_header(out, described),
        Format::BinutilsTable => binutils::write_table(out, described),
        Format::SystemVerilog => systemverilog::write(out, described),
        Format::Vectors(count) => vectors::write(out, described, count),
    })
}

/// The builtins of all custom extensions, as a header for `-include`.
pub fn c_header(isa: &Isa, spelling: Spelling) -> String {
    let write = |out: &mut fmt::Formatter<'_>| {
        isa.custom().try_for_each(|(id, _)| header::write(out, Described::new(isa, id), spelling))
    };
    fmt::from_fn(write).to_string()
}

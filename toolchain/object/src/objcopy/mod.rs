//! `objcopy` and `strip`. Any input becomes an [`EditableElf`], whose `sections` and `symbols` are edited, and which is
//! then written as ELF or as a `raw` image.
//!
//! [`EditableElf`]: crate::editable::EditableElf

mod input;
mod options;
mod raw;
mod records;
mod sections;
mod symbols;

use std::io::{self, Write};

pub use input::Input;
pub use options::*;
use tickrv_diagnostic::{Diagnostic, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OutputFormat {
    Elf,
    Binary,
    IntelHex,
    SRecord,
    Verilog,
}

impl OutputFormat {
    /// As GNU's tools name them.
    pub const NAMES: &[(&str, Self)] = &[
        ("elf32-littleriscv", Self::Elf),
        ("elf32-little", Self::Elf),
        ("binary", Self::Binary),
        ("ihex", Self::IntelHex),
        ("srec", Self::SRecord),
        ("verilog", Self::Verilog),
    ];
}

enum Output<'a> {
    Elf(Vec<u8>),
    Raw(raw::RawImage<'a>),
}

/// A checked conversion, ready to write.
pub struct Conversion<'a> {
    pub warnings: Vec<Diagnostic>,
    /// The contents of each of [`Options::dumps`], as they were before any change.
    pub dumps: Vec<Vec<u8>>,
    output: Output<'a>,
}

impl<'a> Conversion<'a> {
    pub fn new(input: &'a Input, format: OutputFormat, options: &'a Options) -> Result<Self> {
        let (is_elf, mut warnings) = (format == OutputFormat::Elf, Vec::new());
        // Only its segment says where a section of zeros would load, once it is given contents.
        let mut elf =
            input.editable(is_elf || !options.section_flags.is_empty() || !options.renames.is_empty(), options)?;
        let dumps = options.dumps.iter().map(|name| sections::dump(&elf, name)).collect::<Result<_>>()?;
        sections::edit(&mut elf, options, is_elf, &mut warnings)?;
        elf.entry = options.start.unwrap_or(elf.entry).wrapping_add(options.start_change);
        let output = if is_elf {
            raw::pad_sections(&mut elf, options)?;
            symbols::edit(&mut elf, options)?;
            Output::Elf(elf.write()?)
        } else {
            let image = raw::RawImage::new(elf, format, options, matches!(input, Input::Elf(_)))?;
            image.check(&mut warnings)?;
            Output::Raw(image)
        };
        Ok(Self { warnings, dumps, output })
    }

    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        match &self.output {
            Output::Elf(bytes) => out.write_all(bytes),
            Output::Raw(image) => image.write(out),
        }
    }

    pub fn into_bytes(self) -> Vec<u8> {
        let mut bytes = Vec::new();
        match self.output {
            Output::Elf(elf) => bytes = elf,
            Output::Raw(image) => image.write(&mut bytes).expect("writing to memory cannot fail"),
        }
        bytes
    }
}

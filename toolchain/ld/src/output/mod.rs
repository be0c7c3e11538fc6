//! What comes out of a link: the ELF file, the map and the table of memory use.

mod build_id;
mod elf_file;
mod map;
mod problems;
mod relocatable;
mod relocate;
mod segments;
mod symbols;

use tickrv_diagnostic::{Diagnostic, Result};
use tickrv_object::objcopy::{self, Conversion, OutputFormat};

pub use segments::headers_size;

/// Few enough that every index fits a symbol's 16-bit field.
pub const MAX_SECTIONS: usize = 30_000;
const MAX_FILE_SIZE: u64 = 512 << 20;

pub fn too_many_sections() -> Diagnostic {
    Diagnostic::error(format!("there are more than {MAX_SECTIONS} output sections"))
        .with_note("gather them in the script, with rules such as `*(.text .text.*)`")
}

pub fn converted(elf: Vec<u8>, format: Option<OutputFormat>) -> Result<Vec<u8>> {
    let Some(format) = format.filter(|&format| format != OutputFormat::Elf) else { return Ok(elf) };
    let input = objcopy::Input::Elf(tickrv_image::ElfFile::parse(elf)?);
    Conversion::new(&input, format, &objcopy::Options::default()).map(Conversion::into_bytes)
}

//! The walk over files and archive members that the listing tools share.

use std::path::{Path, PathBuf};

use tickrv_diagnostic::{Diagnostic, Result};
use tickrv_image::{ElfFile, Format};
use tickrv_object::archive::{self, Archive};

use crate::files;

/// The formats that GNU's tools name with `--target`.
pub const FORMATS: &[(&str, Format)] = &[
    ("elf32-littleriscv", Format::Elf),
    ("elf32-little", Format::Elf),
    ("binary", Format::Flat),
    ("ihex", Format::IntelHex),
    ("srec", Format::SRecord),
    ("verilog", Format::Readmemh),
];

pub struct Object<'a> {
    pub elf: ElfFile,
    /// Its path, or its name in `archive`.
    pub name: &'a str,
    pub archive: Option<&'a str>,
    /// Whether it is its file's first.
    pub is_first: bool,
}

/// Prints what `list` makes of each object, or of `a.out` if there are no paths. One bad file does not stop the rest.
/// Without `with_contents`, code, data and debug information may be left unread.
pub fn print_each(
    paths: &[PathBuf],
    with_contents: bool,
    mut list: impl FnMut(&Object<'_>) -> Result<String>,
) -> Result<()> {
    let default = [PathBuf::from("a.out")];
    let mut errors = Vec::new();
    for path in if paths.is_empty() { &default } else { paths } {
        let mut out = String::new();
        let walked = walk(path, with_contents, &mut errors, &mut |object| list(object).map(|text| out.push_str(&text)));
        errors.extend(walked.err().map(|error| error.in_file(path.display().to_string())));
        files::print(out.as_bytes())?;
    }
    errors.into_iter().reduce(Diagnostic::with).map_or(Ok(()), Err)
}

fn walk(
    path: &Path,
    with_contents: bool,
    errors: &mut Vec<Diagnostic>,
    visit: &mut dyn FnMut(&Object<'_>) -> Result<()>,
) -> Result<()> {
    let (file, bytes) = (path.display().to_string(), tickrv_image::read_needed(path, |_, _| with_contents)?);
    if !archive::is_archive(&bytes) {
        return visit(&Object { elf: ElfFile::parse(bytes)?, name: &file, archive: None, is_first: true });
    }
    for (index, member) in Archive::parse(&bytes[..])?.members()?.into_iter().enumerate() {
        let name = &member.name();
        let visited = ElfFile::parse(member.bytes.to_vec())
            .and_then(|elf| visit(&Object { elf, name, archive: Some(&file), is_first: index == 0 }));
        errors.extend(visited.err().map(|error| error.in_file(format!("{file}({name})"))));
    }
    Ok(())
}

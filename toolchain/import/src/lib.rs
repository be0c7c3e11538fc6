//! Makes machine files from LiteX's `csr.json` and `csr.csv`, and from SVD files.

mod litex;
mod machine;
mod svd;

use std::path::Path;

use tickrv_board::MachineFile;
use tickrv_diagnostic::{Diagnostic, Result};

/// The most that is read of a file: vendors' SVD files come to tens of megabytes.
pub const LARGEST_INPUT: u64 = 64 << 20;
const LARGEST_OUTPUT: usize = 8 << 20;

pub struct Imported {
    /// A valid machine file.
    pub text: String,
    /// What could only be stubbed or guessed, a line for each.
    pub gaps: Vec<String>,
}

/// The kind of file is told from its content. `baud` is that of a LiteX UART, which its files do not give.
pub fn import(file: &str, text: &str, baud: u32) -> Result<Imported> {
    let mut machine = match text.trim_start().chars().next() {
        Some('<') => svd::machine(file, text)?,
        Some('{') => litex::machine(&litex::read_json(file, text)?, baud).map_err(|error| error.in_file(file))?,
        None => return Err(Diagnostic::error("the file is empty").in_file(file)),
        _ => litex::machine(&litex::read_csv(file, text)?, baud).map_err(|error| error.in_file(file))?,
    };
    if machine.name.is_empty() {
        machine.name = machine::identifier(&Path::new(file).file_stem().unwrap_or_default().to_string_lossy());
    }
    let text = machine.to_string();
    let refusal = |why: &str| Diagnostic::error(format!("this makes no valid machine: {why}")).in_file(file);
    if text.len() > LARGEST_OUTPUT {
        return Err(refusal("its file would be larger than 8 MiB"));
    }
    MachineFile::parse("", &text).map_err(|error| match error.place.and_then(|place| place.excerpt) {
        Some(excerpt) => refusal(&error.message).with_note(format!("the line would be `{}`", excerpt.text.trim())),
        None => refusal(&error.message),
    })?;
    Ok(Imported { text, gaps: machine.gaps })
}

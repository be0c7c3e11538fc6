//! `--extension FILE`, which several commands take.

use std::path::PathBuf;

use tickrv_diagnostic::Result;
use tickrv_isa::{Extensions, Isa};

use crate::files;

/// The standard descriptions with those in `paths`, and the extensions that the latter enable.
pub fn load(paths: &[PathBuf]) -> Result<(Isa, Extensions)> {
    let (mut isa, mut added) = (Isa::standard(), Extensions::default());
    for path in paths {
        isa = isa.with_extension(&path.display().to_string(), &files::read_text(path)?)?;
        added = added | isa.extensions.last().expect("one was just added").implies;
    }
    Ok((isa, added))
}

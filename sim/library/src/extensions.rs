//! Files that describe custom instructions.

use std::path::{Path, PathBuf};

use tickrv_diagnostic::{Diagnostic, Result, files};
use tickrv_image::Program;
use tickrv_isa::{Arch, Extensions, Isa, Version};

/// The standard descriptions with those in `paths`, and the extensions that the latter enable.
pub fn load(paths: &[PathBuf]) -> Result<(Isa, Extensions)> {
    let mut isa = Isa::standard();
    for path in paths {
        let text = read(path)?;
        // Makefiles pass one flag twice easily.
        if isa.custom().all(|(_, extension)| extension.text != text) {
            isa = isa.with_extension(&path.display().to_string(), &text)?;
        }
    }
    let added = isa.custom_extensions();
    Ok((isa, added))
}

/// The text of a description.
pub fn read(path: &Path) -> Result<String> {
    files::read_text_within(path, 1 << 20)
}

/// Warnings of the vendor extensions that a program was built for, and that are not loaded or have another version.
/// They are no errors: it may not use them, or may emulate them in its trap handler.
pub(crate) fn mismatches(isa: &Isa, program: &Program) -> Vec<Diagnostic> {
    let arch: Arch = program.arch().and_then(|arch| arch.parse().ok()).unwrap_or_default();
    let warn = |(name, version): (&str, Option<Version>)| {
        let Some((_, loaded)) = isa.custom().find(|(_, extension)| extension.name == name) else {
            let name = name.escape_debug();
            let message = format!("built for the extension `{name}`, whose description is missing");
            return Some(Diagnostic::warning(message).with_note("`--extension FILE` loads it"));
        };
        let ((built, built_minor), (major, minor), file) = (version?, loaded.version, &loaded.file);
        let message =
            format!("built for version {built}.{built_minor} of `{name}`, and {file} describes {major}.{minor}");
        (built != major).then(|| Diagnostic::warning(message))
    };
    arch.iter().filter(|(name, _)| name.starts_with('x')).filter_map(warn).collect()
}

/// An extension's name, as the specification writes it.
pub fn display_name(name: &str) -> String {
    name.chars().take(1).map(|first| first.to_ascii_uppercase()).chain(name.chars().skip(1)).collect()
}

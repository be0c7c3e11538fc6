//! What a build asks of a toolchain.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::{Path, PathBuf};

use tickrv_diagnostic::{Diagnostic, Result};

use crate::link_command::LinkCommand;
use crate::{Language, Product};

/// Flags are in GCC's spelling, and GNU ld's for `link`. Each toolchain translates what it spells otherwise.
pub trait Tools: Sync {
    /// Changes whenever the same flags and source might give another object. It keys the cache.
    fn identity(&self) -> String;

    /// Where these tools find the runtime's headers.
    fn firmware_root(&self) -> &Path;

    /// Where these tools find one of the runtime's sources.
    fn firmware_source(&self, name: &str) -> Result<PathBuf>;

    /// Makes the bytes of `object`. Intermediate files take its name, with other extensions.
    fn translate(&self, source: &Path, language: Language, flags: &[OsString], object: &Path) -> Result<Product>;

    fn link(&self, command: &LinkCommand) -> Result<Product>;
}

/// A program's file as it is now. Asking for its version would cost a process, and an upgrade changes the file.
pub fn file_identity(program: &Path) -> String {
    let file = program.metadata().ok().map(|file| (file.len(), file.modified().ok()));
    format!("{:?} {file:?}", program.canonicalize().ok())
}

/// A command as a shell would take it.
pub fn command_line<'a>(words: impl IntoIterator<Item = &'a OsStr>) -> String {
    let quote = |word: &OsStr| shlex::try_quote(&word.to_string_lossy()).map(String::from).unwrap_or_default();
    words.into_iter().map(quote).collect::<Vec<_>>().join(" ")
}

/// A path that a tool cannot take for an option or a response file.
pub fn as_operand(path: &Path) -> PathBuf {
    let is_special = matches!(path.as_os_str().as_encoded_bytes().first(), Some(b'-' | b'@' | b'='));
    if is_special { Path::new(".").join(path) } else { path.to_owned() }
}

pub fn read(path: &Path) -> Result<Vec<u8>> {
    fs::read(path).map_err(|cause| Diagnostic::io("read", path, &cause))
}

pub fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    fs::write(path, bytes).map_err(|cause| Diagnostic::io("write", path, &cause))
}

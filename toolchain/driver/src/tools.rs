//! What a build asks of a toolchain.

use std::ffi::OsString;
use std::path::Path;

use tickrv_diagnostic::Result;

/// Flags are in GCC's spelling, and GNU ld's for `link`. Each toolchain translates what it spells otherwise.
pub trait Tools: Sync {
    /// Changes whenever the same flags and source might give another object. It keys the cache.
    fn identity(&self) -> String;

    /// C to assembly.
    fn compile(&self, source: &Path, flags: &[OsString], assembly: &Path) -> Result<()>;

    /// Assembly to an object. A `.S` file is preprocessed first.
    fn assemble(&self, source: &Path, flags: &[OsString], object: &Path) -> Result<()>;

    fn link(&self, arguments: &[OsString], executable: &Path) -> Result<()>;
}

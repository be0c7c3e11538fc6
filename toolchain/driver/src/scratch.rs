//! A build's temporary folder. The built-in tools pass files in memory, so most builds never make it.

use std::path::Path;
use std::sync::OnceLock;

use tempfile::TempDir;
use tickrv_diagnostic::{Diagnostic, Result};

#[derive(Default)]
pub struct Scratch(OnceLock<Result<TempDir>>);

impl Scratch {
    pub fn path(&self) -> Result<&Path> {
        let make =
            || TempDir::with_prefix("tickrv-").map_err(|cause| Diagnostic::io("write", &std::env::temp_dir(), &cause));
        self.0.get_or_init(make).as_ref().map(TempDir::path).map_err(Clone::clone)
    }
}

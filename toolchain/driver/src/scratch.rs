//! A build's temporary folder. The built-in tools pass files in memory, so most builds never make it.

use std::path::Path;
use std::sync::OnceLock;

use tempfile::TempDir;
use tickrv_diagnostic::{Diagnostic, Result};

use crate::{Event, Observer};

pub struct Scratch<'a> {
    observer: Observer<'a>,
    folder: OnceLock<Result<TempDir>>,
}

impl<'a> Scratch<'a> {
    pub fn new(observer: Observer<'a>) -> Self {
        Self { observer, folder: OnceLock::new() }
    }

    pub fn path(&self) -> Result<&Path> {
        let folder = self.folder.get_or_init(|| {
            let folder = TempDir::with_prefix("tickrv-");
            let folder = folder.map_err(|cause| Diagnostic::io("write", &std::env::temp_dir(), &cause))?;
            (self.observer)(Event::TemporaryFolder(folder.path()));
            Ok(folder)
        });
        folder.as_ref().map(TempDir::path).map_err(Clone::clone)
    }
}

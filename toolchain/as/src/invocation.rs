//! A run of the assembler as a command line describes it, and its search for files.

use std::ffi::OsString;
use std::io::Read;
use std::path::{Path, PathBuf};

use tickrv_diagnostic::{Diagnostic, Result, files};
use tickrv_isa::Isa;

use crate::flags::OPTIONS;
use crate::{Object, Options, Source, limits};

/// The path that stands for it.
pub const STANDARD_INPUT: &str = "-";

/// A run of the assembler, and what the caller is to do with its result.
#[derive(Clone, Debug, Default)]
pub struct Invocation {
    pub options: Options,
    pub inputs: Vec<PathBuf>,
    pub output: Option<PathBuf>,
    /// Where to write a make rule.
    pub rule: Option<PathBuf>,
    /// Where to write [`Object::listing`].
    pub listing_file: Option<PathBuf>,
    pub include_folders: Vec<PathBuf>,
    /// Descriptions for the caller to load.
    pub extensions: Vec<PathBuf>,
    pub quiet: bool,
    pub fatal_warnings: bool,
    /// Directives that options stand for, which come before the text.
    pub prelude: String,
}

impl Invocation {
    /// Takes in `words`, after any that it has had.
    pub fn add_flags(&mut self, words: impl IntoIterator<Item = impl Into<OsString>>) -> Result<()> {
        OPTIONS.parse(self, words)
    }

    pub fn help() -> String {
        OPTIONS.help()
    }

    /// Assembles `sources` as one text, and reads the files that it names.
    pub fn assemble(&self, isa: &Isa, mut sources: Vec<Source>) -> Result<Object> {
        if !self.prelude.is_empty() {
            sources.insert(0, Source { name: "the options".to_owned(), bytes: self.prelude.clone().into() });
        }
        let mut files_read = Vec::new();
        let mut find = |name: &str, from: &str| {
            let path = search(name, from, &self.include_folders)?;
            Source::read(&path).inspect(|_| files_read.push(path))
        };
        let mut object = crate::assemble(isa, sources, &self.options, &mut find)?;
        if self.listing_file.is_none() {
            object.printed.extend(object.listing.bytes());
        }
        files_read.sort();
        files_read.dedup();
        if self.quiet {
            object.warnings.clear();
        }
        if self.fatal_warnings && !object.warnings.is_empty() {
            let error = Diagnostic::error("`--fatal-warnings` makes these warnings errors");
            return Err(object.warnings.into_iter().fold(error, Diagnostic::with));
        }
        Ok(Object { files_read, ..object })
    }
}

impl Source {
    pub fn read(path: &Path) -> Result<Self> {
        let limit = limits::FILE_SIZE as u64;
        if path.as_os_str() != STANDARD_INPUT {
            return Ok(Self { name: path.display().to_string(), bytes: files::read_within(path, limit)? });
        }
        // One byte more than the limit is enough for the assembler to refuse.
        let mut bytes = Vec::new();
        std::io::stdin()
            .take(limit + 1)
            .read_to_end(&mut bytes)
            .map_err(|cause| Diagnostic::io("read", path, &cause))?;
        Ok(Self { name: "{standard input}".to_owned(), bytes })
    }
}

/// In the current folder and the `-I` ones, as GNU as does, and then beside the file that asks.
fn search(name: &str, from: &str, folders: &[PathBuf]) -> Result<PathBuf> {
    let others = folders.iter().map(PathBuf::as_path).chain(Path::new(from).parent());
    let mut places = [Path::new("")].into_iter().chain(others).map(|folder| folder.join(name));
    let missing = || Diagnostic::error(format!("cannot find `{name}` here, in a `-I` folder or beside `{from}`"));
    places.find(|path| path.is_file()).ok_or_else(missing)
}

//! Finds and opens files, and keeps their bytes for the length of the link.

use std::fs::File;
use std::io::{Cursor, Read, Seek};
use std::path::{Path, PathBuf};

use object::ReadCache;
use tickrv_diagnostic::{Diagnostic, Result, files};
use tickrv_object::archive::is_archive;
use tickrv_object::editable::EditableElf;
use typed_arena::Arena;

use crate::Options;
use crate::script::{Command, Includer, OutputDescription, Source, Span};

/// Limits for all scripts together, each inclusion counted.
const MAX_SCRIPTS: usize = 10_000;
const MAX_SCRIPT_BYTES: usize = 16 << 20;

pub trait Seekable: Read + Seek {}
impl<T: Read + Seek> Seekable for T {}

/// A file that is read only where it is looked at, since a link needs little of a library.
pub type Lazy<'a> = &'a ReadCache<Box<dyn Seekable>>;

#[derive(Clone, Copy)]
pub enum Contents<'a> {
    Archive(Lazy<'a>),
    Whole(&'a [u8]),
}

#[derive(Default)]
pub struct Store<'a> {
    bytes: Arena<Vec<u8>>,
    archives: Arena<ReadCache<Box<dyn Seekable>>>,
    sources: Arena<Source>,
    pub names: Arena<String>,
    pub commands: Arena<Vec<Command<'a>>>,
    pub orphans: Arena<OutputDescription<'a>>,
}

pub struct Files<'a> {
    pub store: &'a Store<'a>,
    search_paths: Vec<PathBuf>,
    pub read: Vec<PathBuf>,
    script_bytes: usize,
}

impl<'a> Files<'a> {
    pub fn new(store: &'a Store<'a>, options: &Options) -> Self {
        Self { store, search_paths: options.search_paths.clone(), read: Vec::new(), script_bytes: 0 }
    }

    pub fn open(&mut self, path: &Path) -> Result<Contents<'a>> {
        // A pipe can be read only once, so it is not looked into first.
        let (mut magic, file) =
            ([0; object::archive::MAGIC.len()], path.is_file().then(|| File::open(path).ok()).flatten());
        if let Some(mut file) = file
            && file.read_exact(&mut magic).is_ok()
            && is_archive(&magic)
        {
            self.read.push(path.to_owned());
            return Ok(Contents::Archive(self.store.archives.alloc(ReadCache::new(Box::new(file)))));
        }
        // Anything else is needed whole, and a link may have more objects than a process may hold open.
        self.read_whole(path).map(|bytes| self.adopt(bytes))
    }

    /// An object that holds the file's bytes.
    pub fn open_data(&mut self, path: &Path) -> Result<&'a [u8]> {
        let object = EditableElf::of_flat_file(&path.display().to_string(), self.read_whole(path)?).write()?;
        Ok(self.store.bytes.alloc(object))
    }

    fn read_whole(&mut self, path: &Path) -> Result<&'a [u8]> {
        self.read.push(path.to_owned());
        Ok(self.store.bytes.alloc(files::read(path)?))
    }

    pub fn adopt(&self, bytes: &'a [u8]) -> Contents<'a> {
        if !is_archive(bytes) {
            return Contents::Whole(bytes);
        }
        Contents::Archive(self.store.archives.alloc(ReadCache::new(Box::new(Cursor::new(bytes.to_vec())))))
    }

    pub fn open_whole(&mut self, path: &Path) -> Result<&'a [u8]> {
        match self.open(path)? {
            Contents::Whole(bytes) => Ok(bytes),
            Contents::Archive(_) => {
                Err(Diagnostic::error("an archive cannot stand here").in_file(path.display().to_string()))
            }
        }
    }

    /// `name` as it is, if that exists, or else in the first search path that has it.
    pub fn find(&self, name: &Path) -> Option<PathBuf> {
        if name.exists() { Some(name.to_owned()) } else { self.search(name) }
    }

    fn search(&self, name: &Path) -> Option<PathBuf> {
        self.search_paths.iter().map(|folder| folder.join(name)).find(|path| path.is_file())
    }

    pub fn find_library(&self, name: &str) -> Result<PathBuf> {
        let file = name.strip_prefix(':').map_or_else(|| format!("lib{name}.a"), str::to_owned);
        self.search(Path::new(&file)).ok_or_else(|| self.missing(&format!("`-l{name}`: no folder has `{file}`")))
    }

    pub fn missing(&self, what: &str) -> Diagnostic {
        let folders: Vec<String> = self.search_paths.iter().map(|folder| folder.display().to_string()).collect();
        Diagnostic::error(format!("cannot find {what}")).with_note(match folders.is_empty() {
            true => "`-L` adds a folder to search".to_owned(),
            false => format!("the folders given with `-L` are {}", folders.join(", ")),
        })
    }

    pub fn open_script(&mut self, name: &Path) -> Result<&'a Source> {
        let path = self.find(name).ok_or_else(|| self.missing(&format!("the script `{}`", name.display())))?;
        let bytes = self.open_whole(&path)?;
        self.script(&path.display().to_string(), bytes)
    }

    pub fn script(&mut self, name: &str, bytes: &[u8]) -> Result<&'a Source> {
        self.script_bytes += bytes.len();
        if self.script_bytes > MAX_SCRIPT_BYTES || self.store.sources.len() == MAX_SCRIPTS {
            let message =
                format!("the scripts come to more than {} MiB or {MAX_SCRIPTS} files", MAX_SCRIPT_BYTES >> 20);
            return Err(Diagnostic::error(message).in_file(name));
        }
        let text = encoding_rs::UTF_8.decode(bytes).0.into_owned();
        if text.contains('\0') {
            return Err(Diagnostic::error("this is not an ELF object, an archive or a linker script").in_file(name));
        }
        Ok(self.store.sources.alloc(Source { name: name.to_owned(), text }))
    }
}

impl<'a> Includer<'a> for Files<'a> {
    fn include(&mut self, name: Span<'a>) -> Result<&'a Source> {
        let source = self.open_script(Path::new(name.text()));
        source.map_err(|error| if error.place.is_none() { error.at(name.place()) } else { error })
    }

    fn add_search_path(&mut self, folder: &str) {
        // A leading `=` stands for a system root, and there is none.
        self.search_paths.push(folder.trim_start_matches('=').into());
    }
}

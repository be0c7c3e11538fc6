//! A linker's command line, with the files on it that are in memory.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use tickrv_diagnostic::Result;
use tickrv_ld::{Input, Invocation};

use crate::objects::Object;
use crate::tools::as_operand;

#[derive(Clone, Default)]
pub struct LinkCommand<'a> {
    /// In GNU ld's spelling.
    pub words: Vec<OsString>,
    files: BTreeMap<PathBuf, &'a [u8]>,
}

impl<'a> LinkCommand<'a> {
    pub fn add_words(&mut self, words: impl IntoIterator<Item = impl Into<OsString>>) {
        self.words.extend(words.into_iter().map(Into::into));
    }

    pub fn add_file(&mut self, path: &Path, bytes: &'a [u8]) {
        self.words.push(as_operand(path).into());
        self.files.insert(as_operand(path), bytes);
    }

    pub fn add_objects(&mut self, objects: impl IntoIterator<Item = &'a Object>) {
        objects.into_iter().for_each(|object| self.add_file(&object.path, &object.bytes));
    }

    /// Only the objects and archives, the libraries and their folders.
    pub fn without_flags(&self) -> Self {
        let is_kept = |word: &&OsString| {
            let text = word.to_string_lossy();
            text.starts_with("-l") || text.starts_with("-L") || text.ends_with(".a") || self.holds_object(word.as_ref())
        };
        let words = ["--start-group".into()].into_iter().chain(self.words.iter().filter(is_kept).cloned());
        Self { words: words.collect(), files: self.files.clone() }
    }

    fn holds_object(&self, path: &Path) -> bool {
        self.files.get(path).is_some_and(|bytes| bytes.starts_with(&elf::abi::ELFMAGIC))
    }

    /// What the command means to the built-in linker.
    pub fn invocation(&self) -> Result<Invocation> {
        let mut invocation = Invocation::default();
        invocation.add_flags(&self.words)?;
        for input in &mut invocation.options.inputs {
            let (Input::File(path) | Input::Script(path)) = input else { continue };
            let (name, Some(&bytes)) = (path.display().to_string(), self.files.get(path)) else { continue };
            *input = match input {
                Input::File(_) => Input::Bytes { name, bytes: bytes.to_vec() },
                _ => Input::ScriptText { name, text: String::from_utf8_lossy(bytes).into_owned() },
            };
        }
        Ok(invocation)
    }
}

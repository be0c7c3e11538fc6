//! The guest's table of open files, which all three calling conventions share.

use std::io::{Cursor, Read, Seek, SeekFrom, Write};
use std::path::PathBuf;

use cap_std::fs::{Dir, File, OpenOptions};

use crate::console::{Console, Stream};
use crate::errno::{Errno, Result};
use crate::folder::AllowedFolder;

const MOST_OPEN: usize = 256;
/// C libraries treat the handles below this as the standard streams, so they are never given out again.
const FIRST_FREE: usize = 3;

pub enum Open {
    Input,
    Output(Stream),
    Constant(Cursor<&'static [u8]>),
    File(File, Mode),
}

#[derive(Clone, Copy, Default)]
pub struct Mode {
    pub read: bool,
    pub write: bool,
    pub append: bool,
    pub create: bool,
    pub truncate: bool,
    pub exclusive: bool,
}

pub struct Files {
    pub folder: Option<AllowedFolder>,
    pub first_refused: Option<String>,
    table: Vec<Option<Open>>,
}

impl Files {
    pub fn new() -> Self {
        let table = vec![Some(Open::Input), Some(Open::Output(Stream::Output)), Some(Open::Output(Stream::Error))];
        Self { folder: None, first_refused: None, table }
    }

    pub fn insert(&mut self, open: Open) -> Result<u32> {
        let handle = self.free_handle()?;
        self.table[handle] = Some(open);
        Ok(handle as u32)
    }

    fn free_handle(&mut self) -> Result<usize> {
        let handle = (FIRST_FREE..MOST_OPEN).find(|&handle| self.table.get(handle).is_none_or(Option::is_none));
        let handle = handle.ok_or(Errno::TooManyFiles)?;
        if handle == self.table.len() {
            self.table.push(None);
        }
        Ok(handle)
    }

    pub fn open(&mut self, name: &[u8], mode: Mode) -> Result<u32> {
        // Opening may truncate, so it must not be the step before a failure.
        self.free_handle()?;
        let mut options = OpenOptions::new();
        options.read(mode.read).write(mode.write).append(mode.append && mode.write);
        options.create(mode.create).truncate(mode.truncate).create_new(mode.create && mode.exclusive);
        let file = self.in_folder([name], |dir, [path]| dir.open_with(path, &options))?;
        self.insert(Open::File(file, mode))
    }

    pub fn remove(&mut self, name: &[u8]) -> Result<()> {
        self.in_folder([name], |dir, [path]| dir.remove_file(path))
    }

    pub fn rename(&mut self, from: &[u8], to: &[u8]) -> Result<()> {
        self.in_folder([from, to], |dir, [from, to]| {
            // A link, or a folder that holds one, could be moved to where the host will write: the name of a report, say.
            if !dir.symlink_metadata(&from)?.is_file() {
                return Err(std::io::ErrorKind::PermissionDenied.into());
            }
            dir.rename(from, dir, to)
        })
    }

    pub fn length_of(&mut self, name: &[u8]) -> Result<u64> {
        self.in_folder([name], |dir, [path]| Ok(dir.metadata(path)?.len()))
    }

    fn in_folder<T, const N: usize>(
        &mut self,
        names: [&[u8]; N],
        action: impl FnOnce(&Dir, [PathBuf; N]) -> std::io::Result<T>,
    ) -> Result<T> {
        let texts = names.map(|name| str::from_utf8(name).unwrap_or_default());
        let result = match &self.folder {
            Some(_) if texts.contains(&"") => Err(Errno::NotFound),
            Some(folder) => action(&folder.dir, texts.map(|name| folder.relative(name))).map_err(Errno::from),
            None => Err(Errno::Denied),
        };
        if matches!(result, Err(Errno::Denied)) {
            self.first_refused.get_or_insert_with(|| texts[0].to_owned());
        }
        result
    }

    fn get(&mut self, handle: u32) -> Result<&mut Open> {
        self.table.get_mut(handle as usize).and_then(Option::as_mut).ok_or(Errno::BadHandle)
    }

    pub fn close(&mut self, handle: u32) -> Result<()> {
        self.get(handle)?;
        self.table[handle as usize] = None;
        Ok(())
    }

    pub fn write(&mut self, handle: u32, bytes: &[u8], console: &mut Console) -> Result<()> {
        match self.get(handle)? {
            Open::Output(stream) => console.write(*stream, bytes),
            Open::File(file, mode) if mode.write => file.write_all(bytes)?,
            _ => return Err(Errno::BadHandle),
        }
        Ok(())
    }

    pub fn read(&mut self, handle: u32, longest: u32, console: &mut Console) -> Result<Vec<u8>> {
        let source: &mut dyn Read = match self.get(handle)? {
            Open::Input => return Ok(console.read_line(longest as usize)),
            Open::Constant(bytes) => bytes,
            Open::File(file, mode) if mode.read => file,
            _ => return Err(Errno::BadHandle),
        };
        let mut bytes = Vec::new();
        source.take(longest.into()).read_to_end(&mut bytes)?;
        Ok(bytes)
    }

    pub fn seek(&mut self, handle: u32, to: SeekFrom) -> Result<u64> {
        match self.get(handle)? {
            Open::Constant(bytes) => Ok(bytes.seek(to)?),
            Open::File(file, _) => Ok(file.seek(to)?),
            Open::Input | Open::Output(_) => Err(Errno::NotSeekable),
        }
    }

    /// `None` for the console, which always looks like a terminal: a C library buffers differently for a file, and so
    /// redirecting the output would change the counts.
    pub fn length(&mut self, handle: u32) -> Result<Option<u64>> {
        Ok(match self.get(handle)? {
            Open::Constant(bytes) => Some(bytes.get_ref().len() as u64),
            Open::File(file, _) => Some(file.metadata()?.len()),
            Open::Input | Open::Output(_) => None,
        })
    }
}

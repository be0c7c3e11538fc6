//! The guest's table of open files, which all three calling conventions share.

use std::io::{Cursor, Read, Seek, SeekFrom, Write};
use std::path::PathBuf;

use cap_std::fs::{Dir, File, Metadata, OpenOptions};

use crate::LONGEST_NAME;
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
    /// By its name.
    Folder(Vec<u8>),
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

/// What a guest may know of a file. It leaves out all that would differ from one host or one day to the next.
#[derive(Clone, Copy)]
pub struct Status {
    /// As in `st_mode`.
    pub mode: u32,
    pub length: u64,
}

impl Status {
    /// The console always looks like one: a C library buffers differently for a file, and so redirecting the output
    /// would change the counts.
    const TERMINAL: Self = Self { mode: 0o020_620, length: 0 };
    const FOLDER: Self = Self { mode: 0o040_755, length: 0 };

    fn of(metadata: &Metadata) -> Self {
        let mode = match metadata {
            it if it.is_dir() => return Self::FOLDER,
            it if it.is_symlink() => 0o120_777,
            it if it.permissions().readonly() => 0o100_444,
            _ => 0o100_644,
        };
        Self { mode, length: metadata.len() }
    }

    pub fn is_terminal(self) -> bool {
        self.mode == Self::TERMINAL.mode
    }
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

    /// Leaves only the standard streams open.
    pub fn close_all(&mut self) {
        self.table = Self::new().table;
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
        let file = self.in_folder([name], |dir, [path]| {
            // `OpenOptions` refuses two things that POSIX allows: creating a file to read, and truncating one to append.
            let mut options = OpenOptions::new();
            options.write(true).create(mode.create).create_new(mode.create && mode.exclusive);
            if mode.write {
                let file = dir.open_with(&path, options.read(mode.read).append(mode.append))?;
                return if mode.truncate && file.metadata()?.is_file() {
                    file.set_len(0).and(Ok(file))
                } else {
                    Ok(file)
                };
            }
            if mode.create && (mode.exclusive || !dir.exists(&path)) {
                dir.open_with(&path, &options)?;
            }
            dir.open(path)
        })?;
        self.insert(if file.metadata()?.is_dir() { Open::Folder(name.to_vec()) } else { Open::File(file, mode) })
    }

    /// The name of `name` in the open folder `handle`.
    pub fn name_under(&mut self, handle: u32, name: Vec<u8>) -> Result<Vec<u8>> {
        if name.starts_with(b"/") || name.is_empty() {
            return Ok(name);
        }
        let Open::Folder(folder) = self.get(handle)? else { return Err(Errno::NotAFolder) };
        let joined = [folder, &b"/"[..], &name].concat();
        if joined.len() > LONGEST_NAME as usize { Err(Errno::NameTooLong) } else { Ok(joined) }
    }

    pub fn remove(&mut self, name: &[u8]) -> Result<()> {
        self.in_folder([name], |dir, [path]| dir.remove_file(path))
    }

    pub fn make_folder(&mut self, name: &[u8]) -> Result<()> {
        self.in_folder([name], |dir, [path]| dir.create_dir(path))
    }

    pub fn remove_folder(&mut self, name: &[u8]) -> Result<()> {
        self.in_folder([name], |dir, [path]| dir.remove_dir(path))
    }

    pub fn rename(&mut self, from: &[u8], to: &[u8]) -> Result<()> {
        self.in_folder([from, to], |dir, [from, to]| dir.rename(plain_file(dir, from)?, dir, to))
    }

    /// newlib renames a file by linking and unlinking it.
    pub fn link(&mut self, from: &[u8], to: &[u8]) -> Result<()> {
        self.in_folder([from, to], |dir, [from, to]| dir.hard_link(plain_file(dir, from)?, dir, to))
    }

    pub fn status_of(&mut self, name: &[u8], follows_links: bool) -> Result<Status> {
        let metadata = if follows_links { Dir::metadata } else { Dir::symlink_metadata };
        self.in_folder([name], |dir, [path]| Ok(Status::of(&metadata(dir, path)?)))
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
            Open::Folder(_) => return Err(Errno::IsAFolder),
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
            Open::Input | Open::Output(_) | Open::Folder(_) => Err(Errno::NotSeekable),
        }
    }

    pub fn set_length(&mut self, handle: u32, length: u32) -> Result<()> {
        match self.get(handle)? {
            Open::File(file, mode) if mode.write && length as i32 >= 0 => Ok(file.set_len(length.into())?),
            _ => Err(Errno::Invalid),
        }
    }

    pub fn status(&mut self, handle: u32) -> Result<Status> {
        Ok(match self.get(handle)? {
            Open::Constant(bytes) => Status { mode: 0o100_444, length: bytes.get_ref().len() as u64 },
            Open::File(file, _) => Status::of(&file.metadata()?),
            Open::Folder(_) => Status::FOLDER,
            Open::Input | Open::Output(_) => Status::TERMINAL,
        })
    }
}

/// Refuses a link, or a folder that may hold one: it could be put where the host will write, such as at a report's name.
fn plain_file(dir: &Dir, path: PathBuf) -> std::io::Result<PathBuf> {
    if dir.symlink_metadata(&path)?.is_file() { Ok(path) } else { Err(std::io::ErrorKind::PermissionDenied.into()) }
}

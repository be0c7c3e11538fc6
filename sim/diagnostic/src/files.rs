//! Reads users' files, up to a limit.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use crate::{Diagnostic, Result};

pub const LARGEST_FILE: u64 = 512 << 20;
/// For descriptions and manifests, whose parsers take many times their size in memory.
const LARGEST_TEXT: u64 = 8 << 20;

/// A program, an object or an archive.
pub fn read(path: &Path) -> Result<Vec<u8>> {
    read_within(path, LARGEST_FILE)
}

/// A description or a manifest.
pub fn read_text(path: &Path) -> Result<String> {
    read_text_within(path, LARGEST_TEXT)
}

/// A byte-order mark picks the encoding, which is otherwise UTF-8; bytes that do not fit it become U+FFFD.
pub fn read_text_within(path: &Path, limit: u64) -> Result<String> {
    Ok(encoding_rs::UTF_8.decode(&read_within(path, limit)?).0.into_owned())
}

pub fn read_within(path: &Path, limit: u64) -> Result<Vec<u8>> {
    let is_too_large = path.metadata().is_ok_and(|it| it.len() > limit);
    let bytes = (!is_too_large).then(|| read_start(path, limit + 1)).transpose();
    let bytes = bytes.map_err(|cause| Diagnostic::io("read", path, &cause))?;
    bytes.filter(|bytes| bytes.len() as u64 <= limit).ok_or_else(|| {
        let message = format!("this file is larger than {} MiB, which is the limit", limit >> 20);
        Diagnostic::error(message).in_file(path.display().to_string())
    })
}

/// At most `length` bytes. A pipe or a device states no size, and may never end.
pub fn read_start(path: &Path, length: u64) -> io::Result<Vec<u8>> {
    let (file, mut bytes) = (File::open(path)?, Vec::new());
    // A buffer that doubles from this size ends just past `length`, and not at twice that.
    let fraction = (length >> 16) + 1;
    bytes.try_reserve_exact(file.metadata()?.len().max(fraction).min(length) as usize)?;
    file.take(length).read_to_end(&mut bytes)?;
    Ok(bytes)
}

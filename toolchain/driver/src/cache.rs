//! Objects of the runtime, kept between builds.
//!
//! An entry's name is a hash of all that went into it, and it appears by renaming, so parallel builds need no lock.
//! The cache only saves time: one that cannot be read or written, or a damaged entry, is a miss.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

pub struct Entry(PathBuf);

impl Entry {
    pub fn new(cache: &Path, key: impl Hash) -> Self {
        Self(cache.join("objects").join(format!("{:016x}", hash(key))))
    }

    pub fn read(&self) -> Option<Vec<u8>> {
        let bytes = fs::read(&self.0).ok()?;
        let (object, checksum) = bytes.split_last_chunk()?;
        (hash(object).to_le_bytes() == *checksum).then(|| object.to_vec())
    }

    pub fn write(&self, object: &[u8]) {
        let _ = write_whole(&self.0, &[object, &hash(object).to_le_bytes()].concat());
    }
}

/// The file appears whole or not at all.
pub fn write_whole(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let folder = path.parent().unwrap_or(path);
    fs::create_dir_all(folder)?;
    let mut file = tempfile::Builder::new().make_in(folder, |name| fs::File::create_new(name))?;
    file.write_all(bytes)?;
    file.persist(path)?;
    Ok(())
}

pub fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

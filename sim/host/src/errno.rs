//! The errors that a guest sees, numbered as in newlib and picolibc whatever the host is.

use std::io::{self, ErrorKind};

pub type Result<T> = std::result::Result<T, Errno>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Errno {
    NotPermitted = 1,
    NotFound = 2,
    Io = 5,
    BadHandle = 9,
    NoMemory = 12,
    Denied = 13,
    BadAddress = 14,
    Exists = 17,
    NotAFolder = 20,
    IsAFolder = 21,
    Invalid = 22,
    TooManyFiles = 24,
    TooLarge = 27,
    DiskFull = 28,
    NotSeekable = 29,
    NotEmpty = 90,
    NameTooLong = 91,
}

impl From<io::Error> for Errno {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            ErrorKind::NotFound => Self::NotFound,
            ErrorKind::PermissionDenied | ErrorKind::ReadOnlyFilesystem => Self::Denied,
            ErrorKind::AlreadyExists => Self::Exists,
            ErrorKind::NotADirectory => Self::NotAFolder,
            ErrorKind::IsADirectory => Self::IsAFolder,
            ErrorKind::InvalidInput => Self::Invalid,
            ErrorKind::FileTooLarge => Self::TooLarge,
            ErrorKind::StorageFull => Self::DiskFull,
            ErrorKind::NotSeekable => Self::NotSeekable,
            ErrorKind::DirectoryNotEmpty => Self::NotEmpty,
            _ => Self::Io,
        }
    }
}

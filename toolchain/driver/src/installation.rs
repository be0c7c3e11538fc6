//! The files that an installed toolchain has, for builds that ask where they are: headers, libraries and programs.
//!
//! tickrv holds all of them in its binary, and writes each into the cache when it is first asked for.

use std::path::{Path, PathBuf};

use rayon::prelude::*;
use tickrv_diagnostic::{Diagnostic, Result};
use tickrv_object::archive::{self, Member};

use crate::builtin::Builtin;
use crate::cache::{hash, write_whole};
use crate::layout::Layout;
use crate::objects::{self, ObjectBuilder};
use crate::scratch::Scratch;
use crate::tools::Tools;
use crate::{Build, Language, all};

/// Each with the starts of its sources' paths.
pub const LIBRARIES: [(&str, &[&str]); 3] = [
    ("libgcc.a", &["support/"]),
    ("libc.a", &["libc/", "start/console.c", "start/stop.c", "start/host.c"]),
    ("libm.a", &["libc/math"]),
];

pub const PROGRAMS: [&str; 12] =
    ["addr2line", "ar", "as", "cpp", "ld", "nm", "objcopy", "objdump", "ranlib", "readelf", "size", "strip"];

pub struct Installation<'a> {
    build: &'a Build<'a>,
    pub root: PathBuf,
}

impl<'a> Installation<'a> {
    pub fn new(build: &'a Build) -> Result<Self> {
        let cache = build.options.cache.as_deref().ok_or_else(|| {
            Diagnostic::error("there is no folder for the toolchain's files").with_note("set TICKRV_CACHE_DIR")
        })?;
        let cache = std::path::absolute(cache).map_err(|cause| Diagnostic::io("write", cache, &cause))?;
        let key = hash((Builtin::new(build).identity(), build.firmware.fingerprint()));
        Ok(Self { build, root: cache.join(format!("toolchain-{key:016x}")) })
    }

    /// One of the runtime's folders of headers.
    pub fn headers(&self, name: &str) -> Result<PathBuf> {
        for (path, text) in self.build.firmware.files().filter(|(path, _)| Path::new(path).starts_with(name)) {
            provide(&self.root.join(path), || Ok(text.into()))?;
        }
        Ok(self.root.join(name))
    }

    /// Where the libraries for the build's target and machine go.
    pub fn library_folder(&self) -> Result<PathBuf> {
        let Build { target, .. } = self.build;
        let key = hash((target.identity(), self.machine_macros()?, objects::target_flags(self.build)));
        Ok(self.root.join(format!("lib/{}-{}-{key:016x}", target.arch(), target.abi)))
    }

    /// One of [`LIBRARIES`].
    pub fn library(&self, (name, starts): (&str, &[&str])) -> Result<PathBuf> {
        let path = self.library_folder()?.join(name);
        provide(&path, || {
            let (tools, scratch) = (Builtin::new(self.build), Scratch::new(self.build.observer));
            let builder = ObjectBuilder::new(self.build, &tools, &scratch, self.machine_macros()?, None)?;
            let is_member =
                |it: &&str| Language::of(it.as_ref()).is_some() && starts.iter().any(|start| it.starts_with(start));
            let sources: Vec<&str> = self.build.firmware.files().map(|(path, _)| path).filter(is_member).collect();
            let objects = all(sources.par_iter().map(|source| builder.runtime(source)).collect::<Vec<_>>())?;
            let members = objects.iter().map(|object| Member {
                name: object.path.file_name().unwrap_or_default().as_encoded_bytes(),
                bytes: &object.bytes,
            });
            archive::write(&members.collect::<Vec<_>>(), true)
        })?;
        Ok(path)
    }

    /// A folder of links to tickrv, named as [`PROGRAMS`].
    pub fn programs(&self) -> Result<PathBuf> {
        let folder = self.root.join("bin");
        let link = |name: &str| {
            std::fs::create_dir_all(&folder)?;
            #[cfg(unix)]
            let made = std::os::unix::fs::symlink(std::env::current_exe()?, folder.join(name));
            #[cfg(not(unix))]
            let made = std::fs::hard_link(std::env::current_exe()?, folder.join(name));
            made.or_else(|cause| if folder.join(name).exists() { Ok(()) } else { Err(cause) })
        };
        PROGRAMS.into_iter().try_for_each(link).map_err(|cause| unwritable(&folder, &cause))?;
        Ok(folder)
    }

    fn machine_macros(&self) -> Result<Vec<String>> {
        Ok(Layout::new(self.build.board)?.macros(self.build))
    }
}

fn provide(path: &Path, make: impl FnOnce() -> Result<Vec<u8>>) -> Result<()> {
    if path.is_file() { Ok(()) } else { write_whole(path, &make()?).map_err(|cause| unwritable(path, &cause)) }
}

fn unwritable(path: &Path, cause: &std::io::Error) -> Diagnostic {
    Diagnostic::io("write", path, cause).with_note("TICKRV_CACHE_DIR names another folder for the toolchain's files")
}

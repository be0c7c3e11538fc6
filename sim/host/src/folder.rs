//! The one folder in which a guest may open files. cap-std does the confining: no name leaves it, by `..` or by a link.

use std::io;
use std::path::{self, Path, PathBuf};

use cap_std::fs::Dir;

pub struct AllowedFolder {
    pub(crate) dir: Dir,
    working_folder: PathBuf,
    /// The folder's absolute path as the user wrote it, and with links resolved.
    spellings: [PathBuf; 2],
}

impl AllowedFolder {
    pub fn open(path: &Path) -> io::Result<Self> {
        Ok(Self {
            dir: Dir::open_ambient_dir(path, cap_std::ambient_authority())?,
            working_folder: std::env::current_dir()?,
            spellings: [path::absolute(path)?, path.canonicalize()?],
        })
    }

    /// A name that leads into the folder from the working folder means what it would in the shell. Any other is looked
    /// for in the folder itself. This is a convenience only: `dir` refuses whatever would escape.
    pub(crate) fn relative(&self, name: &str) -> PathBuf {
        let from_shell = self.working_folder.join(name);
        let inside = self.spellings.iter().find_map(|folder| from_shell.strip_prefix(folder).ok());
        inside
            .map_or(Path::new(name), |inside| if inside == Path::new("") { Path::new(".") } else { inside })
            .to_owned()
    }
}

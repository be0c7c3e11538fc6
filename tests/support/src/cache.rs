//! A folder for outside packages and for what oracles build, kept between runs. It is always safe to delete.

use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use crate::{on_file, repository};

/// `TICKRV_TEST_CACHE`, or else `target/test-cache` in the main work tree, which all git work trees share.
pub fn root() -> &'static Path {
    static ROOT: LazyLock<PathBuf> = LazyLock::new(|| match std::env::var_os("TICKRV_TEST_CACHE") {
        Some(folder) => repository().join(folder),
        None => main_work_tree().unwrap_or_else(|| repository().to_owned()).join("target/test-cache"),
    });
    &ROOT
}

/// In a linked work tree, `.git` is a file that names `MAIN/.git/worktrees/NAME`.
fn main_work_tree() -> Option<PathBuf> {
    let link = fs::read_to_string(repository().join(".git")).ok()?;
    let (main, _) = link.strip_prefix("gitdir: ")?.split_once("/.git/worktrees/")?;
    Some(repository().join(main))
}

/// The folder that `build` fills, once for each `name` and `key`.
///
/// The key must cover all that the result depends on: flags, [`fingerprint`]s of inputs, and
/// [`crate::oracles::version`]s of tools.
pub fn cached(name: &str, key: impl Hash, build: impl FnOnce(&Path)) -> PathBuf {
    filled_once(root().join("built").join(format!("{name}-{:016x}", hash(key))), build)
}

/// A key for the content of a file, or of a folder with all that is in it, wherever the checkout lies.
pub fn fingerprint(path: &Path) -> u64 {
    // What is in the cache never changes, so its name is enough.
    if let Ok(name) = path.strip_prefix(root()) {
        return hash(name);
    }
    if path.is_dir() {
        return hash(entries(path).iter().map(|entry| (entry.file_name(), fingerprint(entry))).collect::<Vec<_>>());
    }
    hash(on_file(path, fs::read(path)))
}

/// The files in a folder that have this extension, sorted. Panics if there is none.
#[track_caller]
pub fn files_with_extension(folder: &Path, extension: &str) -> Vec<PathBuf> {
    let mut files = entries(folder);
    files.retain(|file| file.extension().is_some_and(|found| found == extension));
    assert!(!files.is_empty(), "{} holds no .{extension} file", folder.display());
    files
}

pub(crate) fn entries(folder: &Path) -> Vec<PathBuf> {
    let listing = fs::read_dir(folder).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut paths: Vec<PathBuf> = on_file(folder, listing);
    paths.sort();
    paths
}

fn hash(key: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    key.hash(&mut hasher);
    hasher.finish()
}

/// Fills `folder` unless that has been done. Other threads and processes wait; an interrupted attempt starts afresh.
pub(crate) fn filled_once(folder: PathBuf, fill: impl FnOnce(&Path)) -> PathBuf {
    let complete = folder.join(".complete");
    if complete.exists() {
        return folder;
    }
    let parent = folder.parent().expect("a folder in the cache");
    on_file(parent, fs::create_dir_all(parent));
    let lock_path = folder.with_added_extension("lock");
    let lock = on_file(&lock_path, File::create(&lock_path));
    on_file(&lock_path, lock.lock());
    if !complete.exists() {
        if folder.exists() {
            on_file(&folder, fs::remove_dir_all(&folder));
        }
        on_file(&folder, fs::create_dir(&folder));
        fill(&folder);
        on_file(&complete, fs::write(&complete, ""));
    }
    folder
}

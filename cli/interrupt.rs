//! Ctrl-C.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, Once, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use crate::{keyboard, status};

/// A second Ctrl-C, this long after the first, ends the process.
const PATIENCE: Duration = Duration::from_secs(1);

static HANDLER: Once = Once::new();
static FIRST: OnceLock<Instant> = OnceLock::new();
static IS_CAUGHT: AtomicBool = AtomicBool::new(false);
static TEMPORARY_FOLDERS: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

/// From now on, Ctrl-C only becomes pending, so that the work can end in order.
pub fn catch() {
    IS_CAUGHT.store(true, Ordering::Relaxed);
    install_handler();
}

/// If Ctrl-C ends the process, `folder` goes first.
pub fn remove_on_exit(folder: &Path) {
    TEMPORARY_FOLDERS.lock().unwrap_or_else(PoisonError::into_inner).push(folder.to_owned());
    install_handler();
}

fn install_handler() {
    // If this fails, Ctrl-C still ends the process, only with no report.
    HANDLER.call_once(|| drop(ctrlc::set_handler(handle)));
}

fn handle() {
    if is_caught() && FIRST.get_or_init(Instant::now).elapsed() <= PATIENCE {
        return;
    }
    for folder in TEMPORARY_FOLDERS.lock().unwrap_or_else(PoisonError::into_inner).iter() {
        // The build's threads may still be adding files.
        let _ = (0..10).any(|_| std::fs::remove_dir_all(folder).is_ok() || !folder.exists());
    }
    keyboard::restore();
    std::process::exit(status::INTERRUPTED.into());
}

pub fn is_caught() -> bool {
    IS_CAUGHT.load(Ordering::Relaxed)
}

pub fn is_pending() -> bool {
    FIRST.get().is_some()
}

pub fn pending_for() -> Option<Duration> {
    FIRST.get().map(Instant::elapsed)
}

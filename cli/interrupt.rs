//! Ctrl-C.

use std::sync::{Once, OnceLock};
use std::time::{Duration, Instant};

use crate::status;

/// A second Ctrl-C, this long after the first, ends the process.
const PATIENCE: Duration = Duration::from_secs(1);

static HANDLER: Once = Once::new();
static FIRST: OnceLock<Instant> = OnceLock::new();

/// From now on, Ctrl-C only becomes pending, so that the work can end in order.
pub fn catch() {
    HANDLER.call_once(|| {
        // If this fails, Ctrl-C still ends the process, only with no report.
        let _ = ctrlc::set_handler(|| {
            if FIRST.get_or_init(Instant::now).elapsed() > PATIENCE {
                std::process::exit(status::INTERRUPTED.into());
            }
        });
    });
}

pub fn is_caught() -> bool {
    HANDLER.is_completed()
}

pub fn is_pending() -> bool {
    FIRST.get().is_some()
}

pub fn pending_for() -> Option<Duration> {
    FIRST.get().map(Instant::elapsed)
}

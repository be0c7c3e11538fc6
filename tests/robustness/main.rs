//! Every command at its limits, on untidy files, on a failing disk, and with a guest that is not trusted.

mod limits;
mod outputs;
mod saved_files;
mod untrusted;

use tickrv_testkit::{Outcome, Sandbox, flat_guests, sandbox};

/// A sandbox with `suite.toml` and the flat guests.
fn suite(manifest: &str) -> Sandbox {
    let sandbox = sandbox!();
    sandbox.write("suite.toml", manifest);
    flat_guests::write_all(&sandbox);
    sandbox
}

/// `words` is split at spaces.
#[track_caller]
fn tickrv(sandbox: &Sandbox, words: &str) -> Outcome {
    sandbox.tickrv(words.split(' '))
}

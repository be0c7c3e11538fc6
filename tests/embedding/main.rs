//! tickrv inside other programs: through C, through Python, and as a lock-step checker. `tests/rtl` has that beside RTL.

mod c;
mod checker;
mod python;

use std::path::PathBuf;

use tickrv_testkit::{Installation, repository, tickrv_path};

fn folder() -> PathBuf {
    repository().join("tests/embedding")
}

fn installation() -> Installation {
    Installation::of(tickrv_path!())
}

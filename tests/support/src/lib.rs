//! What tickrv's end-to-end tests and benchmarks share. Everything here panics, with the cause, when it cannot do its
//! job: a test whose oracle is missing fails.
//!
//! ```text
//! let sandbox = tickrv_testkit::sandbox!();
//! sandbox.compile("hello.elf", "int main(void) { return 3; }", &["-O2"]);
//! sandbox.tickrv(["run", "--json", "report.json", "hello.elf"]).assert_status(3);
//! assert_eq!(sandbox.json("report.json")["exit_code"], 3);
//! ```

pub mod assembly;
pub mod cache;
mod command;
pub mod flat_guests;
pub mod floats;
pub mod gdb;
mod installation;
pub mod linking;
pub mod litex;
pub mod oracles;
pub mod packages;
mod program;
pub mod programs;
mod sandbox;

use std::path::Path;

use rayon::prelude::*;

pub use command::{Command, Outcome, Usage};
pub use installation::{Installation, checkout};
pub use program::{Program, Runtime, Target};
pub use sandbox::Sandbox;
pub use serde_json;

/// The path of the `tickrv` binary under test. Cargo tells it only to the root package's tests and benchmarks.
#[macro_export]
macro_rules! tickrv_path {
    () => {
        ::std::path::Path::new(env!("CARGO_BIN_EXE_tickrv"))
    };
}

/// A new [`Sandbox`] that can run `tickrv`.
#[macro_export]
macro_rules! sandbox {
    () => {
        $crate::Sandbox::with_tickrv($crate::tickrv_path!())
    };
}

/// The top of this checkout.
pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).expect("this crate lies in tests/support")
}

/// Whether to run long campaigns, as `make verify` asks by setting `TICKRV_THOROUGH=1`.
pub fn thorough() -> bool {
    std::env::var_os("TICKRV_THOROUGH").is_some_and(|value| value == "1")
}

/// Maps on all of the machine's cores, keeping the order. A panic in `job` fails the caller.
pub fn parallel_map<T: Send, R: Send>(items: impl IntoIterator<Item = T>, job: impl Fn(T) -> R + Sync) -> Vec<R> {
    // A pool for each call, so that no test's jobs wait behind another's.
    let pool = rayon::ThreadPoolBuilder::new().build().expect("threads");
    let items: Vec<T> = items.into_iter().collect();
    let job = &job;
    pool.install(|| items.into_par_iter().with_max_len(1).map(job).collect())
}

/// Checks every item in parallel, and only then fails, with the first few complaints.
#[track_caller]
pub fn check_all<T: Send>(items: impl IntoIterator<Item = T>, check: impl Fn(T) -> Result<(), String> + Sync) {
    let results = parallel_map(items, check);
    assert!(!results.is_empty(), "there was nothing to check");
    let complaints: Vec<&str> = results.iter().filter_map(|result| result.as_ref().err().map(String::as_str)).collect();
    let shown = complaints[..complaints.len().min(20)].join("\n\n");
    assert!(complaints.is_empty(), "{} of {} failed:\n\n{shown}", complaints.len(), results.len());
}

/// Unwraps the result of a file operation, naming the file if it failed.
#[track_caller]
fn on_file<T>(path: &Path, result: std::io::Result<T>) -> T {
    match result {
        Ok(value) => value,
        Err(error) => panic!("{}: {error}", path.display()),
    }
}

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
pub mod floats;
pub mod gdb;
pub mod linking;
pub mod oracles;
pub mod packages;
mod program;
pub mod programs;
mod sandbox;

use std::num::NonZero;
use std::path::Path;
use std::sync::Mutex;

pub use command::{Command, Outcome, Usage};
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
    let items: Vec<T> = items.into_iter().collect();
    let mut results: Vec<Option<R>> = items.iter().map(|_| None).collect();
    let queue = Mutex::new(items.into_iter().zip(&mut results));
    let next = || queue.lock().expect("no job runs under the lock").next();
    std::thread::scope(|scope| {
        for _ in 0..std::thread::available_parallelism().map_or(1, NonZero::get) {
            scope.spawn(|| {
                while let Some((item, result)) = next() {
                    *result = Some(job(item));
                }
            });
        }
    });
    results.into_iter().flatten().collect()
}

/// Unwraps the result of a file operation, naming the file if it failed.
#[track_caller]
fn on_file<T>(path: &Path, result: std::io::Result<T>) -> T {
    match result {
        Ok(value) => value,
        Err(error) => panic!("{}: {error}", path.display()),
    }
}

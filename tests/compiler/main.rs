//! The built-in compiler from source to result, judged by GCC and by its test programs.

mod calls;
mod chains;
mod csmith;
mod csmith_programs;
mod debug_info;
mod language;
mod large;
mod makefile;
mod programs;
mod random_types;
mod targets;
mod torture;

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use tickrv_testkit::{Outcome, Sandbox, check_all};

/// Far more than any of these programs needs. It ends one that was compiled into a loop.
const MOST_CYCLES: &str = "2000000000";

/// Where these tests' builds keep the runtime.
fn cache_folder() -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join("compiler-cache")
}

/// Builds `a.out`, and describes a core for it that has only the instructions asked for and no misaligned accesses.
fn build(sandbox: &Sandbox, toolchain: &str, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Outcome {
    let args: Vec<_> = args.into_iter().collect();
    let march = args.iter().find_map(|arg| arg.as_ref().to_str()?.strip_prefix("-march=")).unwrap_or("rv32imf");
    let isa = format!("{march}_zicsr_zifencei");
    sandbox.write("strict.toml", format!("base = 'cv32e40p'\nisa = '{isa}'\n[hart]\nmisaligned = 'traps'\n"));
    let tickrv = sandbox.tickrv_command().env("TICKRV_CACHE_DIR", cache_folder());
    tickrv.args(["build", "--toolchain", toolchain]).args(args).run()
}

fn run(sandbox: &Sandbox) -> Outcome {
    run_with(sandbox, &["--core", "strict.toml"])
}

fn run_with(sandbox: &Sandbox, options: &[&str]) -> Outcome {
    sandbox.tickrv(["run", "--max-cycles", MOST_CYCLES, "--allow-dir", ".", "a.out"].iter().chain(options))
}

/// Builds and runs a program, which must end with status 0.
fn output_of(
    sandbox: &Sandbox,
    toolchain: &str,
    args: impl IntoIterator<Item = impl AsRef<OsStr>>,
) -> Result<String, String> {
    let built = build(sandbox, toolchain, args);
    if !built.succeeded() {
        return Err(built.to_string());
    }
    let outcome = run(sandbox);
    if outcome.succeeded() { Ok(outcome.stdout()) } else { Err(format!("{built}{outcome}")) }
}

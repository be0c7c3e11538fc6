//! `tickrv build`: the driver, the layouts that machine files give, and the runtime.

mod cc;
mod driver;
mod layout;
mod options;
mod probes;
mod projects;
mod runtime;
mod targets;
mod toolchain;

use tickrv_testkit::{Outcome, Sandbox};

const HELLO: &str =
    "#include <stdio.h>\nint answer = 42;\nint main(void) { printf(\"hello %d\\n\", answer); return 3; }\n";
const TOOLCHAINS: [&str; 3] = ["builtin", "gcc", "clang"];

/// Runs `tickrv` with words that hold no spaces.
fn tickrv(sandbox: &Sandbox, words: &str) -> Outcome {
    sandbox.tickrv(words.split_whitespace())
}

/// Builds a.out, with no warning.
fn build(sandbox: &Sandbox, words: &str) {
    assert_eq!(tickrv(sandbox, &format!("build {words}")).assert_success().stderr(), "", "{words}");
}

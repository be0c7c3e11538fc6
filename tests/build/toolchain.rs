//! A cross toolchain as a project's build sees one: programs on `PATH` that share a prefix.

use std::ffi::OsStr;
use std::os::unix::fs::symlink;
use std::time::Duration;

use tickrv_testkit::{Command, Sandbox, sandbox};

const TOOLS: &str =
    "gcc g++ cpp as ld ar ranlib nm gcc-ar gcc-nm gcc-ranlib objcopy objdump readelf size strip addr2line";

/// Projects keep their own names for it, and Debian's GCC has this one. Ours hides GCC's.
pub const PREFIX: &str = "riscv64-unknown-elf-";

pub struct Toolchain {
    pub sandbox: Sandbox,
    pub is_ours: bool,
}

impl Toolchain {
    pub fn gnu() -> Self {
        Self { sandbox: sandbox!(), is_ours: false }
    }

    /// Links to tickrv, and nothing else.
    pub fn ours() -> Self {
        let sandbox = sandbox!();
        std::fs::create_dir(sandbox.path("bin")).unwrap();
        for tool in TOOLS.split(' ') {
            symlink(env!("CARGO_BIN_EXE_tickrv"), sandbox.path(format!("bin/{PREFIX}{tool}"))).unwrap();
        }
        Self { sandbox, is_ours: true }
    }

    /// Asserts that `build` gives the same with both toolchains, and returns that.
    pub fn agree_on(build: impl Fn(&Self) -> String) -> String {
        let (ours, theirs) = (build(&Self::ours()), build(&Self::gnu()));
        assert!(ours == theirs, "--- tickrv's build\n{ours}\n--- GCC's build\n{theirs}");
        ours
    }

    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let path = format!("{}:{}", self.sandbox.path("bin").display(), std::env::var("PATH").unwrap());
        self.sandbox.command(program).env("PATH", path).time_limit(Duration::from_secs(1800))
    }

    /// Runs a line of the shell, which must succeed, and gives its output.
    #[track_caller]
    pub fn shell(&self, line: &str) -> String {
        self.command("sh").args(["-ec", line]).env("CROSS", PREFIX).succeed().stdout()
    }
}

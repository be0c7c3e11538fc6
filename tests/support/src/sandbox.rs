//! A temporary folder for one test. Commands run inside it, so their arguments are plain file names.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use crate::{Command, Outcome, Runtime, Target, on_file, oracles};

pub struct Sandbox {
    folder: TempDir,
    tickrv: Option<PathBuf>,
}

impl Default for Sandbox {
    fn default() -> Self {
        Self::new()
    }
}

impl Sandbox {
    /// A sandbox for a library's tests. Those that run `tickrv` use [`crate::sandbox!`].
    pub fn new() -> Self {
        Self { folder: TempDir::with_prefix("tickrv-").expect("a temporary folder"), tickrv: None }
    }

    pub fn with_tickrv(binary: &Path) -> Self {
        Self { tickrv: Some(binary.to_owned()), ..Self::new() }
    }

    pub fn root(&self) -> &Path {
        self.folder.path()
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.root().join(name)
    }

    /// Writes a file, and any folders above it.
    #[track_caller]
    pub fn write(&self, name: impl AsRef<Path>, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        on_file(&path, path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(&path, content)));
        path
    }

    #[track_caller]
    pub fn read(&self, name: impl AsRef<Path>) -> Vec<u8> {
        let path = self.path(name);
        on_file(&path, fs::read(&path))
    }

    #[track_caller]
    pub fn text(&self, name: impl AsRef<Path>) -> String {
        let path = self.path(name);
        on_file(&path, fs::read_to_string(&path))
    }

    #[track_caller]
    pub fn json(&self, name: impl AsRef<Path>) -> serde_json::Value {
        serde_json::from_str(&self.text(name)).expect("valid JSON")
    }

    /// Any program, to run here.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        Command::new(program).dir(self.root())
    }

    /// `tickrv`, for a test that sets its input, environment or time limit.
    pub fn tickrv_command(&self) -> Command {
        self.command(self.tickrv.as_ref().expect("a sandbox made by `sandbox!()`"))
    }

    /// Runs `tickrv`, whatever its status turns out to be.
    #[track_caller]
    pub fn tickrv(&self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Outcome {
        self.tickrv_command().args(args).run()
    }

    /// Runs `tickrv SUBCOMMAND --json FILE ARGS...`, and reads the report.
    #[track_caller]
    pub fn tickrv_json(
        &self,
        subcommand: &str,
        args: impl IntoIterator<Item = impl AsRef<OsStr>>,
    ) -> (Outcome, serde_json::Value) {
        let folder = TempDir::new_in(self.root()).expect("a temporary folder");
        let report = folder.path().join("report.json");
        let outcome = self.tickrv_command().args([subcommand, "--json"]).arg(&report).args(args).run();
        assert!(report.exists(), "no report was written: {outcome}");
        (outcome, self.json(report))
    }

    /// Runs a GNU cross tool, such as `gcc`, `as` or `objcopy`, which must succeed. They default to 64 bits.
    #[track_caller]
    pub fn gnu(&self, tool: &str, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Outcome {
        oracles::gnu(tool).dir(self.root()).args(args).succeed()
    }

    /// Assembles and links a whole program with GCC: preprocessed, with nothing added, and not relaxed.
    ///
    /// Its text begins at `address`, which is the entry point unless it defines a global `_start`, and its data
    /// follows. The ISA is rv32imaf; `.option rvc` turns compression on.
    #[track_caller]
    pub fn assemble(&self, output: &str, address: u32, source: &str) -> PathBuf {
        let input = self.write(format!("{output}.S"), format!("{source}\n"));
        oracles::gnu("gcc")
            .args(["-march=rv32imaf_zicsr_zifencei", "-mabi=ilp32f", "-mno-relax", "-nostdlib", "-g"])
            .arg(format!("-Wl,-n,--no-warn-rwx-segments,-Ttext={address:#x}"))
            .arg(input)
            .args(["-o", output])
            .dir(self.root())
            .succeed();
        self.path(output)
    }

    /// Compiles C for rv32imf with GCC, picolibc and [`Runtime::User`], so that `qemu-riscv32` runs it too.
    #[track_caller]
    pub fn compile(&self, output: &str, source: &str, flags: &[&str]) -> PathBuf {
        self.compile_for(&Target::guest("rv32imf", Runtime::User), output, source, flags)
    }

    #[track_caller]
    pub fn compile_for(&self, target: &Target, output: &str, source: &str, flags: &[&str]) -> PathBuf {
        let input = self.write(format!("{output}.c"), source);
        target.link_command([input], flags).args(["-o", output]).dir(self.root()).succeed();
        self.path(output)
    }
}

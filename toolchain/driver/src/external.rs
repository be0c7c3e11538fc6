//! An installed GCC with GNU ld, or Clang with LLD, run as processes.

use std::env;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use tickrv_diagnostic::{Diagnostic, Result};

use crate::tools::Tools;
use crate::{Event, Observer, Toolchain};

const GNU_PREFIXES: [&str; 7] = [
    "riscv32-unknown-elf-",
    "riscv64-unknown-elf-",
    "riscv-none-elf-",
    "riscv32-none-elf-",
    "riscv64-none-elf-",
    "riscv32-elf-",
    "riscv64-elf-",
];
const LLVM_VERSIONS: std::ops::RangeInclusive<u32> = 14..=30;
const INSTALL_GCC: &str = "GCC: `apt install gcc-riscv64-unknown-elf` on Debian and Ubuntu, `brew install \
                           riscv64-elf-gcc` on macOS";
const INSTALL_CLANG: &str =
    "Clang and LLD: `apt install clang lld` on Debian and Ubuntu, `brew install llvm lld` on macOS";

/// Bare metal has no permissions to warn of, and linkers before 2.39 reject the flag that turns this warning off.
const NOISE: &str = "has a LOAD segment with RWX permissions";

pub struct External<'a> {
    toolchain: Toolchain,
    compiler: PathBuf,
    linker: PathBuf,
    observer: Observer<'a>,
}

impl<'a> External<'a> {
    pub fn find(wanted: Option<Toolchain>, observer: Observer<'a>) -> Result<Self> {
        let choices = [(Toolchain::Gcc, INSTALL_GCC), (Toolchain::Clang, INSTALL_CLANG)];
        let choices = choices.into_iter().filter(|(toolchain, _)| wanted.is_none_or(|wanted| wanted == *toolchain));
        let mut error = Diagnostic::error("found no RISC-V compiler and linker on PATH");
        for (toolchain, advice) in choices {
            let installed = |(compiler, linker): (String, String)| Some((on_path(&compiler)?, on_path(&linker)?));
            match program_names(toolchain).into_iter().find_map(installed) {
                Some((compiler, linker)) => return Ok(Self { toolchain, compiler, linker, observer }),
                None => error = error.with_note(format!("install {advice}")),
            }
        }
        Err(error)
    }

    fn run_compiler(&self, mode: &str, source: &Path, flags: &[OsString], output: &Path) -> Result<()> {
        let mut command = Command::new(&self.compiler);
        if self.toolchain == Toolchain::Clang {
            command.args(["--target=riscv32-unknown-elf", "-Qunused-arguments"]);
        }
        command.args(flags).arg(mode).arg(as_operand(source)).arg("-o").arg(as_operand(output));
        self.run(command).map_err(|error| error.in_file(source.display().to_string()))
    }

    fn run(&self, mut command: Command) -> Result<()> {
        let words = [command.get_program()].into_iter().chain(command.get_args()).map(OsStr::to_string_lossy);
        let words: Vec<_> = words.map(|word| shlex::try_quote(&word).map(String::from).unwrap_or_default()).collect();
        (self.observer)(Event::Step(&words.join(" ")));
        let program = PathBuf::from(command.get_program());
        let output = command.stdin(Stdio::null()).output().map_err(|cause| Diagnostic::io("run", &program, &cause))?;
        let messages = String::from_utf8_lossy(&output.stdout) + String::from_utf8_lossy(&output.stderr);
        let messages: String = messages.split_inclusive('\n').filter(|line| !line.contains(NOISE)).collect();
        if !messages.is_empty() {
            (self.observer)(Event::Output(&messages));
        }
        if output.status.success() {
            return Ok(());
        }
        let name = program.file_name().unwrap_or_default().display();
        Err(Diagnostic::error(format!("{name} failed ({})", output.status)))
    }
}

impl Tools for External<'_> {
    fn identity(&self) -> String {
        // Asking for the version would cost a process, and an upgrade changes the file.
        let file = self.compiler.metadata().ok().map(|file| (file.len(), file.modified().ok()));
        format!("{:?} {file:?}", self.compiler.canonicalize().ok())
    }

    fn compile(&self, source: &Path, flags: &[OsString], assembly: &Path) -> Result<()> {
        self.run_compiler("-S", source, flags, assembly)
    }

    fn assemble(&self, source: &Path, flags: &[OsString], object: &Path) -> Result<()> {
        self.run_compiler("-c", source, flags, object)
    }

    fn link(&self, arguments: &[OsString], executable: &Path) -> Result<()> {
        let mut command = Command::new(&self.linker);
        command.args(["-m", "elf32lriscv"]).args(arguments).arg("-o").arg(executable);
        self.run(command)
    }
}

/// Pairs of a compiler and its linker, the most likely first.
fn program_names(toolchain: Toolchain) -> Vec<(String, String)> {
    match toolchain {
        Toolchain::Gcc => GNU_PREFIXES.iter().map(|prefix| (format!("{prefix}gcc"), format!("{prefix}ld"))).collect(),
        Toolchain::Clang => {
            let suffixes = [String::new()].into_iter().chain(LLVM_VERSIONS.rev().map(|version| format!("-{version}")));
            suffixes.map(|suffix| (format!("clang{suffix}"), format!("ld.lld{suffix}"))).collect()
        }
    }
}

fn on_path(name: &str) -> Option<PathBuf> {
    let name = format!("{name}{}", env::consts::EXE_SUFFIX);
    env::split_paths(&env::var_os("PATH")?).map(|folder| folder.join(&name)).find(|program| program.is_file())
}

/// A path that a tool cannot take for an option or a response file.
pub fn as_operand(path: &Path) -> PathBuf {
    let is_special = matches!(path.as_os_str().as_encoded_bytes().first(), Some(b'-' | b'@' | b'='));
    if is_special { Path::new(".").join(path) } else { path.to_owned() }
}

//! C programs, and how GCC builds them for a guest or for the host.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::cache::{self, fingerprint};
use crate::oracles::{self, GNU_PREFIX};
use crate::{Command, repository};

const BUILD_TIME_LIMIT: Duration = Duration::from_secs(600);

/// What lies under picolibc in a guest program. The sources are in `tests/support/runtime`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Runtime {
    /// At 0x10000, writing and exiting with `ecall`. It touches no CSR, and `qemu-riscv32` runs it.
    User,
    /// In machine mode at 0x80000000, with the UART and test finisher of `qemu-system-riscv32 -machine virt`.
    Virt,
}

/// What a program is built for.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Target {
    Guest { march: String, runtime: Runtime },
    Host,
}

impl Target {
    /// `march` is one that GCC has libraries for: rv32i, rv32im, rv32imac, rv32imf, rv32imafc and so on.
    pub fn guest(march: &str, runtime: Runtime) -> Self {
        Self::Guest { march: march.to_owned(), runtime }
    }

    /// The one that GCC's libraries for `march` have.
    pub fn abi(march: &str) -> &'static str {
        let letters = march.split('_').next().unwrap_or_default();
        let abis = [('e', "ilp32e"), ('d', "ilp32d"), ('f', "ilp32f")];
        abis.into_iter().find(|(letter, _)| letters.contains(*letter)).map_or("ilp32", |(_, abi)| abi)
    }

    fn compiler(&self) -> String {
        match self {
            Self::Guest { .. } => format!("{GNU_PREFIX}gcc"),
            Self::Host => "cc".to_owned(),
        }
    }

    /// The flags that select the processor and the C library.
    fn flags(&self) -> Vec<String> {
        let Self::Guest { march, .. } = self else { return Vec::new() };
        let abi = Self::abi(march);
        // The older manual counts Zicsr and Zifencei as part of I. Naming them would make GCC pick the wrong libraries.
        let fixed = ["-misa-spec=2.2", "--specs=picolibc.specs"].map(String::from);
        [format!("-march={march}"), format!("-mabi={abi}")].into_iter().chain(fixed).collect()
    }

    /// GCC for this target, with the C library's headers: add `-S` or `-c`, a source and an output.
    pub fn compile_command(&self) -> Command {
        Command::new(self.compiler()).args(self.flags()).time_limit(BUILD_TIME_LIMIT)
    }

    /// GCC, set to build an executable from sources or objects, the runtime and the C library: add an output.
    pub fn link_command(
        &self,
        inputs: impl IntoIterator<Item = impl AsRef<OsStr>>,
        flags: &[impl AsRef<OsStr>],
    ) -> Command {
        let command = self.compile_command().args(flags).args(inputs);
        let Self::Guest { runtime, .. } = self else { return command.arg("-lm") };
        let (system, base) = match runtime {
            Runtime::User => ("user.c", "0x10000"),
            Runtime::Virt => ("virt.c", "0x80000000"),
        };
        command
            .args(["start.S", "library.c", system].map(|name| runtime_folder().join(name)))
            .arg(format!("-Wl,--defsym=__base={base}"))
            .args(["-nostartfiles", "-T"])
            .arg(runtime_folder().join("link.ld"))
    }
}

fn runtime_folder() -> PathBuf {
    repository().join("tests/support/runtime")
}

/// The sources of a C program, and what any compiler must be told to build them.
#[derive(Clone, Debug)]
pub struct Program {
    pub name: String,
    pub sources: Vec<PathBuf>,
    pub includes: Vec<PathBuf>,
    /// Each is `NAME` or `NAME=VALUE`.
    pub defines: Vec<String>,
}

impl Program {
    pub fn new(name: &str, sources: impl IntoIterator<Item = PathBuf>) -> Self {
        Self { name: name.to_owned(), sources: sources.into_iter().collect(), includes: vec![], defines: vec![] }
    }

    #[must_use]
    pub fn include(mut self, folder: PathBuf) -> Self {
        self.includes.push(folder);
        self
    }

    #[must_use]
    pub fn define(mut self, definition: impl Into<String>) -> Self {
        self.defines.push(definition.into());
        self
    }

    /// The `-I` and `-D` flags.
    pub fn flags(&self) -> Vec<String> {
        let includes = self.includes.iter().map(|folder| format!("-I{}", folder.display()));
        includes.chain(self.defines.iter().map(|definition| format!("-D{definition}"))).collect()
    }

    /// A cache key that covers the sources, the headers beside them and in the included folders, and the definitions.
    pub fn key(&self) -> impl std::hash::Hash + use<> {
        let beside = self.sources.iter().filter_map(|source| source.parent());
        let mut folders: Vec<&Path> = beside.chain(self.includes.iter().map(PathBuf::as_path)).collect();
        folders.dedup();
        let headers =
            folders.into_iter().flat_map(cache::entries).filter(|file| file.extension() == Some("h".as_ref()));
        let files: Vec<u64> = self.sources.iter().cloned().chain(headers).map(|file| fingerprint(&file)).collect();
        (files, self.defines.clone())
    }

    /// The executable that GCC makes with `flags`, such as `-O2`. It is built once, and lies in the cache.
    pub fn build(&self, target: &Target, flags: &[&str]) -> PathBuf {
        let tools = (oracles::version(&target.compiler()), target.flags(), fingerprint(&runtime_folder()));
        let file = if *target == Target::Host { self.name.clone() } else { format!("{}.elf", self.name) };
        let folder = cache::cached(&self.name, (self.key(), target, flags, tools), |folder| {
            target.link_command(&self.sources, flags).args(self.flags()).args(["-o", &file]).dir(folder).succeed();
        });
        folder.join(file)
    }
}

//! Command lines that link against picolibc, for any linker that takes GNU ld's flags.

use std::path::{Path, PathBuf};

use crate::cache::{cached, fingerprint};
use crate::oracles::{self, GNU_PREFIX};
use crate::{Runtime, Target, repository};

const PICOLIBC: &str = "/usr/lib/picolibc/riscv64-unknown-elf/lib";

/// The ways to lay a program out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Layout {
    /// picolibc's script and start-up code, with semihosting and `--gc-sections`, in the RAM of the `virt` machine.
    Picolibc,
    /// The script of [`Runtime::User`].
    Runtime,
    /// The linker's own script.
    Default,
    /// A script that names only `.text`, at 0x80, so that every other section is an orphan.
    Orphans,
}

impl Layout {
    pub const ALL: [Self; 4] = [Self::Picolibc, Self::Runtime, Self::Default, Self::Orphans];
}

/// All that it takes to link objects for one ISA, but for an output.
pub struct Libraries {
    folders: [PathBuf; 2],
    runtime: PathBuf,
}

impl Libraries {
    /// `march` is one that GCC has libraries for. With RV32E the only layout is [`Layout::Picolibc`].
    pub fn new(march: &str) -> Self {
        let target = Target::guest(march, Runtime::User);
        let libgcc = PathBuf::from(target.compile_command().arg("-print-libgcc-file-name").succeed().stdout().trim());
        let key = (march, fingerprint(&runtime_sources()), oracles::version(&format!("{GNU_PREFIX}gcc")));
        let runtime = cached("runtime-objects", key, |folder| {
            // Linux's system calls need `a7`.
            let names =
                ["start.S", "library.c"].into_iter().chain((Target::abi(march) != "ilp32e").then_some("user.c"));
            let sources = names.map(|name| runtime_sources().join(name));
            target.compile_command().args(["-O2", "-c"]).args(sources).dir(folder).succeed();
            let script = "SECTIONS { . = 0x80; .text : { *(.text.start) *(.text) } }";
            std::fs::write(folder.join("orphans.ld"), script).expect("a writable cache");
        });
        let picolibc = Path::new(PICOLIBC).join(march).join(Target::abi(march));
        Self { folders: [picolibc, libgcc.parent().expect("a folder").to_owned()], runtime }
    }

    pub fn arguments(&self, layout: Layout, objects: &[impl AsRef<Path>]) -> Vec<String> {
        let text = |path: &Path| path.display().to_string();
        let symbols: &[&str] = match layout {
            Layout::Picolibc => {
                &["__flash=0x80000000", "__flash_size=4M", "__ram=0x80400000", "__ram_size=60M", "__stack_size=1M"]
            }
            Layout::Runtime => &["__base=0x10000"],
            Layout::Default | Layout::Orphans => &[
                "__heap_start=0x4000000",
                "__heap_end=0x4100000",
                "__stack_top=0x4200000",
                "__thread_pointer=0x4200000",
            ],
        };
        let mut words = vec!["-melf32lriscv".to_owned()];
        words.extend(symbols.iter().map(|definition| format!("--defsym={definition}")));
        words.extend(match layout {
            Layout::Picolibc => vec![format!("-T{PICOLIBC}/picolibc.ld"), "--gc-sections".into()],
            Layout::Runtime => vec![format!("-T{}", text(&runtime_sources().join("link.ld")))],
            Layout::Default => vec![],
            Layout::Orphans => {
                vec![format!("-T{}", text(&self.runtime.join("orphans.ld"))), "--defsym=__global_pointer$=0".into()]
            }
        });
        if layout == Layout::Picolibc {
            words.push(text(&self.folders[0].join("crt0-semihost.o")));
        } else {
            words.extend(["start.o", "library.o", "user.o"].map(|name| text(&self.runtime.join(name))));
        }
        words.extend(objects.iter().map(|object| text(object.as_ref())));
        words.extend(self.folders.iter().map(|folder| format!("-L{}", text(folder))));
        let system = (layout == Layout::Picolibc).then_some("-lsemihost");
        words.extend(
            ["--start-group", "-lgcc", "-lc"].into_iter().chain(system).chain(["--end-group"]).map(String::from),
        );
        words
    }
}

fn runtime_sources() -> PathBuf {
    repository().join("tests/support/runtime")
}

//! The outside programs that tests compare with.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use crate::Command;

/// What the names of Debian's cross tools begin with.
pub const GNU_PREFIX: &str = "riscv64-unknown-elf-";

/// A GNU cross tool, such as `gcc`, `as` or `objcopy`.
pub fn gnu(tool: &str) -> Command {
    Command::new(format!("{GNU_PREFIX}{tool}"))
}

/// `qemu-riscv32` on a program that talks to the host with `ecall`.
pub fn qemu_user(elf: &Path) -> Command {
    Command::new("qemu-riscv32").arg(elf)
}

/// `qemu-system-riscv32` on a program for the `virt` machine, with the UART on stdout. Options may be added.
pub fn qemu_system(elf: &Path) -> Command {
    Command::new("qemu-system-riscv32")
        .args(["-machine", "virt", "-nodefaults", "-display", "none", "-serial", "stdio", "-bios", "none", "-kernel"])
        .arg(elf)
}

/// What `program --version` prints: a part of the key of anything that the program builds into the cache.
pub fn version(program: &str) -> String {
    static KNOWN: Mutex<BTreeMap<String, String>> = Mutex::new(BTreeMap::new());
    let ask = || Command::new(program).arg("--version").succeed().stdout();
    KNOWN.lock().unwrap_or_else(PoisonError::into_inner).entry(program.to_owned()).or_insert_with(ask).clone()
}

/// The address of a symbol in an ELF file, as GNU `nm` gives it.
#[track_caller]
pub fn symbol(elf: &Path, name: &str) -> u32 {
    let table = gnu("nm").arg(elf).succeed().stdout();
    let line = table.lines().find(|line| line.rsplit(' ').next() == Some(name));
    let address = line.and_then(|line| u32::from_str_radix(line.split(' ').next()?, 16).ok());
    let Some(address) = address else { panic!("{} does not define {name}", elf.display()) };
    address
}

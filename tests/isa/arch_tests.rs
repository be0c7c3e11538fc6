//! The RISC-V architectural tests. Each leaves a signature in memory, which must equal the one that it leaves on QEMU.

use std::fs;
use std::path::Path;

use tickrv_testkit::cache::{cached, files_with_extension, fingerprint};
use tickrv_testkit::{oracles, packages, sandbox};

use crate::{ENGINES, build, check_all, name};

/// A hart like tickrv's: machine mode only.
const QEMU_CPU: &str = "rv32,s=false,u=false,h=false,d=false,mmu=false,zbkb=true,zbkx=true";

/// A test's last act is to write its signature to the UART, a word a line.
fn signature_on_qemu(elf: &Path) -> String {
    let key = (fingerprint(elf), QEMU_CPU, oracles::version("qemu-system-riscv32"));
    let folder = cached("signature", key, |folder| {
        let outcome = oracles::qemu_system(elf).args(["-cpu", QEMU_CPU]).succeed();
        fs::write(folder.join("signature"), outcome.stdout_bytes()).unwrap();
    });
    fs::read_to_string(folder.join("signature")).unwrap()
}

fn signatures_match(suite: &str, march: &str, count: usize) {
    let base = if march.starts_with("rv32e") { "rv32e_unratified" } else { "rv32i_m" };
    let mut sources = files_with_extension(&packages::riscv_arch_tests().join(base).join(suite).join("src"), "S");
    // Of the instructions for cryptography, those that belong to one cipher or hash are not described.
    sources.retain(|source| !["aes", "sha2", "sha5", "sm"].iter().any(|cipher| name(source).starts_with(cipher)));
    assert_eq!(sources.len(), count);
    check_all(sources, |source| {
        let include = format!("-I{}", packages::riscv_arch_tests().join("env").display());
        let mut flags = vec![include, "-DXLEN=32".to_owned(), "-DTEST_CASE_1=True".to_owned()];
        flags.extend(march.starts_with("rv32e").then(|| "-DRVTEST_E=True".to_owned()));
        // A test that traps says so in the conditions of its cases.
        if fs::read_to_string(&source).unwrap().contains("def rvtest_mtrap_routine=True") {
            flags.push("-Drvtest_mtrap_routine=True".to_owned());
        }
        let elf = build(&source, march, &flags);
        let expected = signature_on_qemu(&elf);
        assert!(expected.lines().any(|word| word != "deadbeef"), "{} left no signature on QEMU", name(&source));
        ENGINES.into_iter().try_for_each(|engine| {
            let sandbox = sandbox!();
            let options = ["run", "--max-cycles", "10000000", "--signature", "signature", "--engine", engine];
            let outcome = sandbox.tickrv_command().args(options).arg(&elf).run();
            if !outcome.succeeded() {
                return Err(format!("{}: {outcome}", name(&source)));
            }
            let signature = sandbox.text("signature");
            let difference = || signature.lines().zip(expected.lines()).enumerate().find(|(_, (a, b))| a != b);
            if signature == expected {
                Ok(())
            } else {
                Err(format!("{} on {engine}: (word, (ours, QEMU's)) is {:?}", elf.display(), difference()))
            }
        })
    });
}

#[test]
fn base_integer() {
    signatures_match("I", "rv32i", 39);
}

#[test]
fn multiply_and_divide() {
    signatures_match("M", "rv32im", 8);
}

#[test]
fn compressed() {
    signatures_match("C", "rv32ic", 27);
}

#[test]
fn sixteen_registers() {
    signatures_match("E", "rv32e", 37);
    signatures_match("M", "rv32em", 8);
    signatures_match("C", "rv32ec", 26);
}

#[test]
fn bit_manipulation() {
    signatures_match("B", "rv32i_zba_zbb_zbc_zbs", 32);
    signatures_match("K", "rv32i_zbkb_zbkx", 7);
}

#[test]
fn instruction_fence() {
    signatures_match("Zifencei", "rv32i", 1);
}

#[test]
fn traps_and_misalignment() {
    signatures_match("privilege", "rv32ic", 15);
}

//! PicoRV32's own interrupts, its test firmware and PicoSoC's menu, beside their RTL.

use std::fs;
use std::path::PathBuf;

use tickrv_testkit::cache::{cached, files_with_extension, fingerprint};
use tickrv_testkit::{Command, oracles, packages, sandbox};

use crate::rtl::{bench_file, converse, verilator};
use crate::run;

fn gcc() -> Command {
    oracles::gnu("gcc").args(["-mabi=ilp32", "-misa-spec=2.2", "-ffreestanding", "-nostdlib", "-w"])
}

fn tools() -> (u64, String, String) {
    (fingerprint(&packages::picorv32()), oracles::version("verilator"), oracles::version("riscv64-unknown-elf-gcc"))
}

/// Builds `firmware.elf` as the package's Makefile does, and leaves what its bench prints in `output`.
fn test_firmware() -> PathBuf {
    let package = packages::picorv32();
    cached("picorv32-firmware", tools(), |folder| {
        let firmware = package.join("firmware");
        gcc().args(["-c", "-march=rv32imc"]).arg(firmware.join("start.S")).dir(folder).succeed();
        gcc().args(["-c", "-march=rv32ic", "-Os"]).args(files_with_extension(&firmware, "c")).dir(folder).succeed();
        for test in files_with_extension(&package.join("tests"), "S") {
            let name = test.file_stem().unwrap().display();
            let names = [format!("NAME={name}"), format!("TXT=\"{name}\""), format!("RET={name}_ret")];
            gcc()
                .args(["-c", "-march=rv32im"])
                .args(names.map(|it| format!("-DTEST_FUNC_{it}")))
                .arg(&test)
                .dir(folder)
                .succeed();
        }
        let mut objects = files_with_extension(folder, "o");
        objects.sort_by_key(|object| !object.ends_with("start.o"));
        let link = gcc().args(["-march=rv32im", "-o", "firmware.elf", "-T"]).arg(firmware.join("sections.lds"));
        link.args(objects).arg("-lgcc").dir(folder).succeed();
        oracles::gnu("objcopy").args(["-O", "binary", "firmware.elf", "firmware.bin"]).dir(folder).succeed();
        let hex = Command::new("python3").arg(firmware.join("makehex.py")).args(["firmware.bin", "32768"]).dir(folder);
        fs::write(folder.join("firmware.hex"), hex.succeed().stdout()).unwrap();

        let sources = ["testbench.v", "picorv32.v", "testbench.cc"].map(|name| package.join(name));
        verilator(folder, "picorv32_wrapper").args(["--trace", "-DCOMPRESSED_ISA"]).args(sources).succeed();
        let outcome = Command::new(folder.join("obj/Vbench")).arg("+firmware=firmware.hex").dir(folder).succeed();
        fs::write(folder.join("output"), outcome.stdout()).unwrap();
    })
}

#[test]
fn the_test_firmware_prints_what_it_does_on_the_rtl() {
    let built = test_firmware();
    let args = format!("--machine picorv32-bench {}", built.join("firmware.elf").display());
    let ours = run(&sandbox!(), &args, "").0.assert_success().stdout();
    let theirs = fs::read_to_string(built.join("output")).unwrap();
    let (theirs, verdict) = theirs[theirs.find("hello world").unwrap()..].split_once("TRAP after").unwrap();
    assert!(verdict.contains("ALL TESTS PASSED"));
    assert_eq!(ours, theirs);
}

#[test]
fn picosocs_menu_answers_as_on_the_rtl() {
    const DIALOGUE: [&str; 9] = ["continue..\r\n", "\r", "Command> ", "S", "Command> ", "e", "'!'\r\n\r\n", "z", "z"];
    let (picosoc, ours) = (packages::picorv32().join("picosoc"), ["uart.cpp", "picosoc.sv"].map(bench_file));
    let built = cached("picosoc", (tools(), ours.each_ref().map(|file| fingerprint(file)), DIALOGUE), |folder| {
        oracles::gnu("cpp")
            .args(["-P", "-DHX8KDEMO", "-o", "link.ld"])
            .arg(picosoc.join("sections.lds"))
            .dir(folder)
            .succeed();
        let sources = ["start.s", "firmware.c"].map(|name| picosoc.join(name));
        gcc()
            .args(["-DHX8KDEMO", "-march=rv32imc", "-Tlink.ld", "-o", "firmware.elf"])
            .args(sources)
            .dir(folder)
            .succeed();
        oracles::gnu("objcopy").args(["-O", "verilog", "firmware.elf", "flash.hex"]).dir(folder).succeed();
        let design = ["picosoc.v", "spimemio.v", "simpleuart.v", "../picorv32.v"].map(|name| picosoc.join(name));
        converse(folder, &[&design[..], &ours[1..]].concat(), 106.0, &DIALOGUE);
    });
    let args = format!("--machine picosoc --max-cycles 1e7 {}", built.join("firmware.elf").display());
    run(&sandbox!(), &args, "\rSez").0.assert_stdout(&fs::read_to_string(built.join("output")).unwrap());
}

#[test]
fn without_q_registers_a_handler_gets_gp_and_tp() {
    let source = "
        .macro irq f7, rd, rs1; .insn r 0x0b, 0, \\f7, \\rd, \\rs1, zero; .endm
        handler: slli s0, s0, 4; or s0, s0, tp; irq 2, zero, zero
        .globl _start; _start: li t0, 500; irq 5, zero, t0; irq 4, s1, zero
        irq 3, s2, zero; ebreak; lw t0, 1(zero); .word -1
        li t0, 0x1000; sh s0, 0(t0); sb s1, 2(t0); sb s2, 3(t0)
        li t0, -1; irq 3, zero, t0; ebreak";
    let sandbox = sandbox!();
    sandbox.assemble("guest.elf", 0, source);
    let outcome = run(&sandbox, "--machine picosoc --print 0x1000:x32 guest.elf", "").0;
    // The timer, `ebreak`, the misaligned load and the illegal word; and then a halt, since all is masked.
    outcome.assert_stdout_has("0xff011242").assert_status(125).assert_stderr_has("breakpoint");
}

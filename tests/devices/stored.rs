//! The machine and extension files of format 1, as released, open whole and give the counts that they gave then.

use tickrv_testkit::{repository, sandbox};

use crate::run;

/// Loads, stores, multiplies and branches, with `s1` pointing at RAM.
const WORK: &str = "li t0, 50; 1: sw t0, 0(s1); lw t1, 0(s1); mul t2, t1, t0; addi t0, t0, -1; bnez t0, 1b";
/// Echoes a byte through the 16550 at `s0`.
const ECHO: &str = "2: lbu t0, 5(s0); andi t0, t0, 1; beqz t0, 2b; lbu t1, 0(s0); sb t1, 0(s0)";
/// Sleeps until the timer interrupt is pending.
const SLEEP: &str = "li t0, 0x80; csrw mie, t0; wfi";

#[track_caller]
fn assert_counts(option: &str, file: &str, address: u32, source: &str, expected: (&str, u64, u64)) {
    let sandbox = sandbox!();
    sandbox.write(file, std::fs::read(repository().join("tests/devices/format1").join(file)).unwrap());
    sandbox.assemble("guest.elf", address, source);
    let (outcome, report) = run(&sandbox, &format!("{option} {file} guest.elf"), "k");
    let counts = ["instructions", "cycles"].map(|key| report[key].as_u64().unwrap());
    assert_eq!((outcome.assert_success().stdout().as_str(), counts[0], counts[1]), expected, "{file}");
}

#[test]
fn machine_files() {
    let cases = [
        ("fpga.toml", 0x80, "addi s1, sp, -4", "fadd.s f0, f0, f0".to_owned(), ("", 253, 401)),
        ("open.toml", 0x1_0000, "addi s1, sp, -4", "li a0, 0; li a7, 93; ecall".into(), ("", 255, 406)),
        (
            "virt.toml",
            0x8000_0000,
            "li s1, 0x87fffffc; li s0, 0x10000000",
            format!(
                "{ECHO}; li t0, 0x2004000; li t1, 900; sw t1, 0(t0); {SLEEP}; li t0, 0x100000; li t1, 0x5555; sw t1, 0(t0)"
            ),
            ("k", 290, 9004),
        ),
        (
            "my-soc.toml",
            0,
            "li s1, 0x20000000; li s0, 0x40000000",
            format!("{ECHO}; li t0, 0x40001000; sw zero, 0(t0)"),
            ("k", 281, 714),
        ),
        (
            "ibex-simple-system.toml",
            0x10_0080,
            "li s1, 0x1ffffc; li s0, 0x20000",
            format!("li t0, 0x30000; li t1, 0x961; sw t1, 8(t0); sw t1, 0(s0); {SLEEP}; sw t1, 8(s0)"),
            ("a", 263, 2403),
        ),
        (
            "cv32e40p-bench.toml",
            0x180,
            "li s1, 0x3ffffc; li s0, 0x15000000",
            format!(
                "li t1, 0x9e1; sw t1, 0(s0); sw t1, 4(s0); {SLEEP}; li t0, 0x16000000; sw t1, 8(t0); li t0, 0x20000000; sw t1, 16(t0)"
            ),
            ("", 265, 2938),
        ),
    ];
    for (file, address, start, end, expected) in cases {
        assert_counts("--machine", file, address, &format!("{start}; {WORK}; {end}; j ."), expected);
    }
}

#[test]
fn extension_files() {
    // Each leaves 0 in a0 if its instructions are right.
    let cases = [
        (
            "xacme.isa",
            "csrwi 0x7c0, 2; li t1, 300; .insn r 0x0b, 0, 1, a0, t1, t1; li t1, 360002; sub a0, a0, t1",
            ("", 8, 13),
        ),
        (
            "xlovetech.isa",
            "li t1, 3; .insn r 0x5b, 1, 0, a0, t1, t1; .insn r 0x7b, 7, 0, a0, a0, t1; addi a0, a0, -57",
            ("", 6, 9),
        ),
        (
            "xgravity.isa",
            "li t1, 0x3e800000; fmv.w.x f1, t1; .insn r 0x0b, 0, 0, f2, f1, f0; fcvt.w.s a0, f2; addi a0, a0, -2",
            ("", 7, 15),
        ),
    ];
    for (file, code, expected) in cases {
        assert_counts("--extension", file, 0x1_0000, &format!("{code}; li a7, 93; ecall"), expected);
    }
}

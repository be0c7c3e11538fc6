//! `tickrv objcopy` beside GNU's.

use std::fmt::Write;

use rand::seq::{IndexedRandom, SliceRandom};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use tickrv_testkit::{Sandbox, oracles, parallel_map, sandbox, thorough};

use crate::{gnu_flat, link, link_sample, words};

const FORMATS: [&str; 4] = ["binary", "ihex", "srec", "verilog"];

/// Both tools fail, or both write the same bytes. Returns whether they wrote any.
#[track_caller]
fn assert_same(sandbox: &Sandbox, flags: &str) -> bool {
    // An S-record file holds its own name, so both write to the same one.
    let line = format!("{flags} out");
    let gnu = oracles::gnu("objcopy").dir(sandbox.root()).args(words(&line)).run();
    let expected = gnu.succeeded().then(|| sandbox.read("out"));
    let _ = std::fs::remove_file(sandbox.path("out"));
    let ours = sandbox.tickrv(words(&format!("objcopy {line}")));
    let context = || format!("{ours}\n{gnu}\n{}", sandbox.gnu("objdump", ["-hpw", "p.elf"]).stdout());
    assert_eq!(ours.status(), i32::from(expected.is_none()), "{}", context());
    let found = sandbox.path("out").exists().then(|| sandbox.read("out"));
    if let (Some(found), Some(expected)) = (&found, &expected) {
        let at = found.iter().zip(expected).take_while(|(a, b)| a == b).count().saturating_sub(50);
        let [near_found, near_expected] = [found, expected].map(|it| it[at..it.len().min(at + 120)].escape_ascii());
        assert!(found == expected, "from byte {at}:\nours {near_found}\nGNU  {near_expected}\n{}", context());
    }
    assert_eq!(found.is_some(), expected.is_some(), "{}", context());
    expected.is_some_and(|bytes| !bytes.is_empty())
}

/// Links `p.elf` from sections `.s0`, `.s1`, ... near an address where some format changes its records. Returns the
/// highest load address.
fn link_random(sandbox: &Sandbox, rng: &mut ChaCha8Rng) -> u32 {
    let starts = [0, 0x80, 0xff00, 0x2_fff0, 0xf_ff80, 0xff_ffc0, 0x1000_0000, 0x8000_0000, 0xfff0_0000];
    let mut address: u32 = *starts.choose(rng).unwrap();
    let entry = address + rng.random_range(0..3) * 0x1_0004;
    let alignment = *[1, 4, 16, 16].choose(rng).unwrap();
    let (mut source, mut statements) = (String::new(), Vec::new());
    for index in 0..rng.random_range(1..6) {
        let limit = *[1, 20, 20, 300, 300, 70_000].choose(rng).unwrap();
        let size: u32 = rng.random_range(0..limit);
        let size = if rng.random() { size.next_multiple_of(alignment) } else { size };
        sandbox.write(format!("{index}.bin"), (0..size).map(|_| rng.random()).collect::<Vec<u8>>());
        match rng.random_range(0..6) {
            0 if index > 0 => writeln!(source, ".section .s{index}, \"aw\", @nobits\n.space {size}"),
            kind => {
                writeln!(source, ".section .s{index}, \"{}\"\n.incbin \"{index}.bin\"", ["a", "aw", "ax"][kind % 3])
            }
        }
        .unwrap();
        let run = if rng.random_ratio(1, 4) { 0x4000_0000 + index * 0x2_0000 } else { address };
        statements.push(format!(".s{index} {run:#x} : AT({address:#x}) {{ *(.s{index}) . = .; }}\n"));
        address = (address + size + [0, 0, 3, 40, 9000, 70_000].choose(rng).unwrap()).next_multiple_of(alignment);
    }
    if rng.random_ratio(1, 3) {
        statements.shuffle(rng);
    }
    let script = format!("go = {entry:#x}; ENTRY(go) SECTIONS {{\n{}}}", statements.concat());
    // With page alignment, ld finds no room for its headers in some of these layouts.
    link(sandbox, &source, &script, "-n");
    address
}

fn random_flags(rng: &mut ChaCha8Rng, end: u32) -> String {
    let choices = [
        (3, format!("--gap-fill {}", ["0", "0xff", "0132"].choose(rng).unwrap())),
        (3, format!("--pad-to={:#x}", end.saturating_sub(100) + rng.random_range(0..20_000))),
        (2, format!("--verilog-data-width {}", 1 << rng.random_range(0..5))),
        (
            3,
            (*["-j .s0 -j.s2", "-j .s[0-2]", "-j .s* -j !.s1", "-R .s1", "-R .s? -R !.s0"].choose(rng).unwrap()).into(),
        ),
        (8, format!("--srec-len {}", rng.random_range(1..300))),
        (8, "--srec-forceS3".into()),
        (8, "--change-addresses 0x10100".into()),
        (8, "--change-section-lma .s*+0x40".into()),
        (8, "--set-start 0x123456".into()),
        // GNU also checks the sizes of sections that no image holds.
        (12, "--reverse-bytes 4 -R .riscv.* -R .debug*".into()),
        (8, "-S".into()),
        (8, "-I elf32-littleriscv".into()),
    ];
    choices.into_iter().filter(|(odds, _)| rng.random_ratio(1, *odds)).map(|(_, flag)| flag + " ").collect()
}

#[test]
fn random_layouts_and_flags_give_gnus_bytes() {
    let layouts = if thorough() { 2000 } else { 60 };
    let written = parallel_map(0..layouts, |seed| {
        let (sandbox, mut rng) = (sandbox!(), ChaCha8Rng::seed_from_u64(seed));
        let end = link_random(&sandbox, &mut rng);
        let lines =
            [FORMATS, FORMATS].concat().into_iter().map(|to| format!("-O {to} {}", random_flags(&mut rng, end)));
        lines.filter(|flags| assert_same(&sandbox, &format!("{flags} p.elf"))).count() as u64
    });
    assert!(written.iter().sum::<u64>() > 6 * layouts, "most of the 8 conversions of a layout should succeed");
}

#[test]
fn hex_and_flat_inputs_give_gnus_bytes() {
    parallel_map(0..if thorough() { 300 } else { 12 }, |seed| {
        let (sandbox, mut rng) = (sandbox!(), ChaCha8Rng::seed_from_u64(seed));
        link_random(&sandbox, &mut rng);
        if gnu_flat(&sandbox).is_empty() {
            return;
        }
        for from in ["binary", "ihex", "srec"] {
            sandbox.gnu("objcopy", ["-O", from, "p.elf", "in"]);
            for to in FORMATS {
                assert!(assert_same(&sandbox, &format!("-I {from} -O {to} in")));
            }
            assert!(assert_same(&sandbox, &format!("-I {from} --gap-fill 0xff in")));
            assert_same(&sandbox, &format!("-I {from} -O verilog --verilog-data-width 4 in"));
        }
    });
}

#[test]
fn a_picolibc_program_gives_gnus_bytes() {
    let sandbox = sandbox!();
    sandbox
        .write("p.c", "#include <stdio.h>\nint n = 3; __thread int t = 4; int main(void) { printf(\"%d\", n + t); }");
    sandbox.gnu("gcc", words("-march=rv32imf -mabi=ilp32f --specs=picolibc.specs --oslib=semihost -g p.c -o p.elf"));
    for flags in ["", "--gap-fill 255", "-j .text -j .data", "-R .init --pad-to 0x10010000"] {
        for format in FORMATS {
            assert!(assert_same(&sandbox, &format!("-O {format} {flags} p.elf")));
        }
    }
    assert!(assert_same(&sandbox, "-O verilog --verilog-data-width 4 --change-section-lma *-0x10000000 p.elf"));
    assert!(assert_same(&sandbox, "-O ihex --change-addresses -0x10000000 p.elf"));
}

#[test]
fn one_section_of_a_relocatable_object_gives_gnus_bytes() {
    let sandbox = sandbox!();
    link_sample(&sandbox, 0x80, ":");
    assert!(assert_same(&sandbox, "-O binary -j .text in.o"));
}

#[test]
fn a_j_list_warns_of_each_section_that_it_leaves_out() {
    let sandbox = sandbox!();
    link_sample(&sandbox, 0x80, ":");
    let outcome = sandbox.tickrv(words("objcopy -O binary -j .text -j .data p.elf out")).assert_success();
    outcome.assert_stderr_has("leaves out `.rodata`").assert_stderr_has("leaves out `.sdata`, 3 bytes");
    let quiet = sandbox.tickrv(words("objcopy -O binary -j .text -j .*data -j !.sdata p.elf out")).assert_success();
    assert_eq!(quiet.stderr(), "");
}

#[test]
fn far_apart_sections_are_refused_with_a_way_out() {
    let sandbox = sandbox!();
    link_sample(&sandbox, 0x80, "0x80000000 :");
    sandbox.write("out", "old");
    for flags in ["-O binary", "-O ihex --gap-fill 0"] {
        (sandbox.tickrv(words(&format!("objcopy {flags} p.elf out"))).assert_status(1))
            .assert_stderr_has("`.rodata` at 0x90 and `.data` at 0x80000000")
            .assert_stderr_has("one file for each region, with `-j .text -j .rodata` and `-j .data -j .sdata`");
    }
    let padded = sandbox.tickrv(words("objcopy -O binary -j .text --pad-to 0x80001000 p.elf out"));
    padded.assert_status(1).assert_stderr_has("the limit is 256 MiB");
    assert_eq!(sandbox.text("out"), "old");
    assert!(assert_same(&sandbox, "-O binary -j .data -j .sdata p.elf"));
    assert!(assert_same(&sandbox, "-O ihex p.elf"));
}

#[test]
fn swapped_words_from_a_flat_input_get_a_warning() {
    let sandbox = sandbox!();
    sandbox.write("p.bin", [0x13, 0, 0, 0]);
    let line = "objcopy -I binary -O verilog --verilog-data-width 4 p.bin out";
    sandbox.tickrv(words(line)).assert_success().assert_stderr_has("byte-swapped");
    assert_eq!(sandbox.tickrv(words(&format!("{line} --reverse-bytes 4"))).assert_success().stderr(), "");
    assert_eq!(sandbox.text("out"), "@00000000\r\n00000013 \r\n");
}

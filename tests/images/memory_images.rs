//! `tickrv image`.

use tickrv_board::MachineFile;
use tickrv_image::Program;
use tickrv_testkit::{Sandbox, sandbox};

use crate::{gnu_flat, link_sample, words};

const TWO_MEMORIES: &str = "
[[memory]]
name = 'rom'
base = 0x1000
size = 256
writable = false
[[memory]]
name = 'ram'
base = 0x80000000
size = 256
";

#[track_caller]
fn image(sandbox: &Sandbox, line: &str) {
    sandbox.tickrv(words(&format!("image {line}"))).assert_success();
}

/// Runs `tickrv image`, which must fail and write nothing.
#[track_caller]
fn assert_refused(sandbox: &Sandbox, line: &str, causes: &[&str]) {
    let outcome = sandbox.tickrv(words(&format!("image -o refused {line}"))).assert_status(2);
    causes.iter().fold(outcome, |outcome, cause| outcome.assert_stderr_has(cause));
    assert!(!sandbox.path("refused").exists());
}

/// The bytes of `count` words from word `first` on, as Icarus reads them from `file`. Undefined bits fail the test.
fn icarus_reads(sandbox: &Sandbox, file: &str, bits: usize, first: usize, count: usize) -> Vec<u8> {
    let bench = format!(
        "module bench; reg [{bits}-1:0] memory [0:{first}+{count}-1]; integer i, j; initial begin
            $readmemh(\"{file}\", memory);
            for (i = 0; i < {count}; i = i + 1) for (j = 0; j < {bits}; j = j + 8)
                $display(\"%0d\", memory[{first} + i][j +: 8]);
        end endmodule"
    );
    sandbox.write("bench.v", bench);
    sandbox.command("iverilog").args(["-o", "bench", "bench.v"]).succeed();
    let printed = sandbox.command("vvp").arg("bench").succeed().stdout();
    printed.lines().map(|line| line.parse().unwrap_or_else(|_| panic!("Icarus printed {line}"))).collect()
}

/// What `fpga`'s memory holds, up to a whole word, once the sample is loaded.
fn fpga_memory(sandbox: &Sandbox, word_bytes: usize) -> Vec<u8> {
    link_sample(sandbox, 0x80, ":");
    let mut memory = [vec![0; 0x80], gnu_flat(sandbox)].concat();
    memory.resize(memory.len().next_multiple_of(word_bytes), 0);
    memory
}

#[test]
fn icarus_reads_back_every_word_width() {
    let sandbox = sandbox!();
    for bits in [8, 16, 32, 64, 128, 512] {
        let memory = fpga_memory(&sandbox, bits / 8);
        image(&sandbox, &format!("--machine fpga --format readmemh --word-bits {bits} -o p.mem p.elf"));
        assert_eq!(icarus_reads(&sandbox, "p.mem", bits, 0, memory.len() * 8 / bits), memory, "{bits} bits");
    }
}

#[test]
fn icarus_reads_back_byte_lanes() {
    let sandbox = sandbox!();
    let memory = fpga_memory(&sandbox, 4);
    image(&sandbox, "--machine fpga --format readmemh --byte-lanes -o p.mem p.elf");
    for lane in 0..4 {
        let expected: Vec<u8> = memory.iter().copied().skip(lane).step_by(4).collect();
        assert_eq!(icarus_reads(&sandbox, &format!("p.lane{lane}.mem"), 8, 0, expected.len()), expected);
        image(&sandbox, &format!("--format bin --lane {lane} -o lane.bin p.elf"));
        assert_eq!(sandbox.read("lane.bin"), expected);
    }
}

#[test]
fn readmemh_jumps_over_a_wide_gap() {
    let sandbox = sandbox!();
    link_sample(&sandbox, 0x80, "0x200000 :");
    image(&sandbox, "--machine fpga --format readmemh -o p.mem p.elf");
    assert!(sandbox.read("p.mem").len() < 1000);
    assert_eq!(icarus_reads(&sandbox, "p.mem", 32, 0x8_0000, 2), [0x44, 0x33, 0x22, 0x11, 0xaa, 0xbb, 0xcc, 0]);
}

#[test]
fn every_form_of_a_program_gives_the_same_memory() {
    let sandbox = sandbox!();
    for (machine, start, offset) in [("fpga", 0x80, 0x80), ("virt", 0x8000_0000, 0)] {
        link_sample(&sandbox, start, ":");
        let mut memory = [vec![0; offset], gnu_flat(&sandbox)].concat();
        memory.resize(memory.len().next_multiple_of(4), 0);
        for format in ["ihex", "srec", "verilog"] {
            sandbox.gnu("objcopy", ["-O", format, "p.elf", format]);
        }
        image(&sandbox, "--format readmemh -o own.mem p.elf");
        image(&sandbox, "--format bin -o own.bin p.elf");
        for input in ["p.elf", "p.bin", "ihex", "srec", "verilog", "own.mem", "own.bin"] {
            image(&sandbox, &format!("--machine {machine} --format bin -o out {input}"));
            assert_eq!(sandbox.read("out"), memory, "{input} on {machine}");
        }
        let program = Program::parse("p.elf", sandbox.read("p.elf")).unwrap();
        let flat = tickrv_object::flat_image(&program, &MachineFile::builtin(machine).unwrap());
        assert_eq!(flat.unwrap(), gnu_flat(&sandbox));
    }
}

#[test]
fn coe_is_dense_and_mif_states_depth_and_width() {
    let sandbox = sandbox!();
    sandbox.write("board.toml", TWO_MEMORIES);
    sandbox.write("p.bin", [0x13, 0x05, 0xa0, 0x00, 0xef]);
    let made = |flags: &str| {
        image(&sandbox, &format!("--machine board.toml --base 0x1004 {flags} -o out p.bin"));
        sandbox.text("out")
    };
    let coe = "memory_initialization_radix=16;\nmemory_initialization_vector=\n00000000,\n00a00513,\n000000ef";
    assert_eq!(made("--format coe"), format!("{coe};\n"));
    assert_eq!(made("--format coe --depth 4"), format!("{coe},\n00000000;\n"));
    assert_eq!(made("--format readmemh --depth 4"), "@00000000\n00000000\n00a00513\n000000ef\n00000000\n");
    let radix = "ADDRESS_RADIX = HEX;\nDATA_RADIX = HEX;\nCONTENT\nBEGIN";
    assert_eq!(
        made("--format mif"),
        format!(
            "DEPTH = 64;\nWIDTH = 32;\n{radix}\n00000000 : 00000000;\n00000001 : 00A00513;\n00000002 : 000000EF;\n\
             [00000003..0000003F] : 00000000;\nEND;\n"
        )
    );
    assert_eq!(
        made("--format mif --word-bits 64 --lane 0 --depth 2"),
        format!("DEPTH = 2;\nWIDTH = 8;\n{radix}\n00000000 : 00;\n00000001 : EF;\nEND;\n")
    );
}

#[test]
fn far_apart_sections_are_refused_and_can_be_split() {
    let sandbox = sandbox!();
    sandbox.write("board.toml", TWO_MEMORIES);
    link_sample(&sandbox, 0x1000, "0x80000010 :");
    let offer = "one file for each region";
    assert_refused(&sandbox, "--format bin --machine board.toml p.elf", &["`.text`", "`.data`", offer]);
    assert_refused(&sandbox, "--format bin --machine fpga p.elf", &["`.rodata`", "`.data`", offer]);
    assert_refused(&sandbox, "--format coe --machine open p.elf", &["`.rodata`", "`.data`", offer]);

    image(&sandbox, "--format bin --machine board.toml --split -o fw.bin p.elf");
    image(&sandbox, "--format bin --machine board.toml --memory ram -o ram.bin p.elf");
    sandbox.gnu("objcopy", words("-O binary -j .text -j .rodata --pad-to 0x1018 p.elf rom.bin"));
    assert_eq!(sandbox.read("fw.rom.bin"), sandbox.read("rom.bin"));
    assert_eq!(sandbox.read("fw.ram.bin"), [&[0; 16][..], &[0x44, 0x33, 0x22, 0x11, 0xaa, 0xbb, 0xcc, 0]].concat());
    assert_eq!(sandbox.read("fw.ram.bin"), sandbox.read("ram.bin"));
}

#[test]
fn a_program_that_is_too_large_gets_the_excess_in_bytes() {
    let sandbox = sandbox!();
    sandbox.write("board.toml", TWO_MEMORIES);
    sandbox.write("full.bin", [1; 256]);
    image(&sandbox, "--format mif --machine board.toml -o out full.bin");
    assert_refused(&sandbox, "--format mif --machine board.toml --depth 60 full.bin", &["16 bytes too large"]);
    sandbox.write("over.bin", [1; 259]);
    assert_refused(
        &sandbox,
        "--format bin --machine board.toml over.bin",
        &["over.bin", "3 bytes too large for `rom`"],
    );
    // Only `.bss` overflows: 64 bytes at 0x800000e8.
    link_sample(&sandbox, 0x1000, "0x800000e0 : AT(0x1020)");
    assert_refused(&sandbox, "--format bin --machine board.toml p.elf", &["40 bytes too large for `ram`"]);
}

#[test]
fn mistakes_are_named() {
    let sandbox = sandbox!();
    sandbox.write("board.toml", TWO_MEMORIES);
    link_sample(&sandbox, 0x100, ":");
    assert_refused(&sandbox, "--format bin --machine virt p.elf", &["`.text` reaches 0x100", "spans 0x80000000"]);
    assert_refused(&sandbox, "--format bin --word-bits 24 p.elf", &["8, 16, 32"]);
    assert_refused(&sandbox, "--format bin --lane 4 p.elf", &["lanes 0 to 3"]);
    assert_refused(&sandbox, "--format bin --memory flash p.elf", &["`flash`", "`ram`"]);
    assert_refused(&sandbox, "--format bin --machine fpga --depth 99999999999 p.elf", &["holds 4194304 words"]);
    let started_elsewhere = sandbox.tickrv(words("image --format bin --machine fpga -o out p.elf"));
    started_elsewhere.assert_success().assert_stderr_has("entry point is 0x100, but `fpga` starts at 0x80");
    link_sample(&sandbox, 0x1000, ":");
    for input in ["p.elf", "board.toml"] {
        let outcome = sandbox.tickrv(words(&format!("image --format bin --machine board.toml -o {input} p.elf")));
        outcome.assert_status(2).assert_stderr_has("overwrite an input");
    }
}

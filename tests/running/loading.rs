//! Programs of every format, at every usual address, run with no flags.

use tickrv_testkit::sandbox;

use crate::{FPGA, OPEN, VIRT, assembled, run, run_json};

/// It finds its data by an absolute address, so it gives 42 only where it was linked to run.
const ANSWER: &str = "lui t0, %hi(answer); lw a0, %lo(answer)(t0); exit; .data; answer: .word 42";

#[test]
fn the_addresses_choose_the_machine_in_every_format_that_has_them() {
    for (address, machine) in [(FPGA, "fpga"), (VIRT, "virt"), (OPEN, "open"), (0, "open"), (0xc000_0000, "open")] {
        let sandbox = assembled(address, ANSWER);
        let expected = run_json(&sandbox, "guest.elf").1;
        assert_eq!((&expected["machine"], &expected["exit_code"]), (&machine.into(), &42.into()), "{address:#x}");
        for format in ["ihex", "srec", "verilog"] {
            // A `$readmemh` file that counts from word 0 does not say where it loads.
            if (format, address) != ("verilog", 0) {
                sandbox.gnu("objcopy", ["-O", format, "guest.elf", "misnamed.bin"]);
                assert_eq!(run_json(&sandbox, "misnamed.bin").1, expected, "{format} at {address:#x}");
            }
        }
    }
}

#[test]
fn a_flat_image_loads_at_the_reset_address_or_where_it_is_told() {
    let cases = [
        (FPGA, ""),
        (VIRT, "--machine virt "),
        (VIRT, "--base 0x80000000 "),
        (0, "--base 0 "),
        (OPEN, "--base 65536 "),
    ];
    for (address, options) in cases {
        let sandbox = assembled(address, &format!("j 1f; .space 256; 1: {ANSWER}"));
        sandbox.gnu("objcopy", ["-O", "binary", "guest.elf", "image"]);
        run(&sandbox, &format!("{options}image")).assert_status(42);
    }
}

#[test]
fn an_entry_point_overrides_the_reset_address() {
    let sandbox = sandbox!();
    sandbox.assemble("guest.elf", VIRT, "unimp; .globl _start; _start: li a0, 42; li a7, 93; ecall");
    run(&sandbox, "guest.elf").assert_status(42);
    sandbox.gnu("objcopy", ["-O", "ihex", "guest.elf", "guest.hex"]);
    run(&sandbox, "guest.hex").assert_status(42);
}

#[test]
fn fpga_starts_with_a_stack_and_the_fpu_on() {
    let source = "fcvt.s.wu f0, sp; fsw f0, -4(sp); j .";
    run(&assembled(FPGA, source), "--print 0xfffffc:f32 guest.elf").assert_stdout("0xfffffc = 16777216.0\n");
}

#[test]
fn a_source_file_is_built_and_run() {
    let sandbox = sandbox!();
    sandbox.write("hello.c", "#include <stdio.h>\nint main(void) { printf(\"%d\\n\", 6 * 7); return 3; }\n");
    run(&sandbox, "hello.c").assert_status(3).assert_stdout("42\n");
    run(&sandbox, "--core picorv32 hello.c").assert_status(3).assert_stdout("42\n");
    sandbox.write("five.S", ".globl main\nmain: li a0, 5\nret\n");
    run(&sandbox, "five.S").assert_status(5);
}

#[test]
fn bad_input_gives_status_2_with_the_file_and_the_cause() {
    let sandbox = assembled(OPEN, ANSWER);
    sandbox.write("empty.bin", "");
    sandbox.write("cut.elf", &sandbox.read("guest.elf")[..100]);
    let cases = [
        ("missing.elf", "missing.elf: cannot read"),
        ("empty.bin", "empty.bin: "),
        ("cut.elf", "cut.elf: "),
        ("--machine virt guest.elf", "guest.elf: the program loads at 0x10000"),
        ("--machine vrit guest.elf", "fpga, virt, open"),
        ("--core z80 guest.elf", "cv32e40p, ibex, picorv32"),
        ("--base 0x80 guest.elf", "its own addresses"),
        ("--max-cycles lots guest.elf", "whole number"),
        ("--no-such-option guest.elf", "--no-such-option"),
    ];
    for (args, words) in cases {
        run(&sandbox, args).assert_status(2).assert_stderr_has(words);
    }
}

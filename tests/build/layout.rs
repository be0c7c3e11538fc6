//! What a machine file or a linker script does to a program.

use tickrv_testkit::{oracles, sandbox};

use crate::{HELLO, TOOLCHAINS, build, tickrv};

const ROM_AND_RAM: &str = r#"
    isa = "rv32imc"
    [[memory]]
    name = "rom"
    base = 0x2000_0000
    size = "32 KiB"
    writable = false
    [[memory]]
    name = "ram"
    base = 0x4000_0000
    size = "8 KiB"
    [[device]]
    kind = "console"
    base = 0x100
    [[device]]
    kind = "exit"
    base = 0x104
"#;

#[test]
fn a_virt_build_runs_in_qemu_too() {
    let sandbox = sandbox!();
    sandbox.write("a.c", HELLO.replace("main(void)", "main(int argc, char **argv)"));
    for options in ["--toolchain gcc", "--toolchain clang", "--libc picolibc"] {
        build(&sandbox, &format!("{options} -O2 a.c"));
        tickrv(&sandbox, "run a.out").assert_status(3).assert_stdout("hello 42\n");
        oracles::qemu_system(&sandbox.path("a.out")).run().assert_status(3).assert_stdout("hello 42\n");
    }
}

#[test]
fn every_built_in_machine_prints_and_keeps_a_failure() {
    let sandbox = sandbox!();
    sandbox.write("a.c", HELLO.replace("return 3", "return 65536"));
    for machine in tickrv_board::BUILTIN_NAMES {
        build(&sandbox, &format!("--machine {machine} a.c"));
        let outcome = tickrv(&sandbox, &format!("run --machine {machine} a.out"));
        assert_eq!((outcome.status(), outcome.stdout().as_str()), (1, "hello 42\n"), "{machine}");
    }
}

#[test]
fn main_gets_its_arguments() {
    let sandbox = sandbox!();
    sandbox.write(
        "a.c",
        "#include <stdio.h>\nint main(int argc, char **argv) { while (*++argv) puts(*argv); return argc; }",
    );
    sandbox.tickrv(["run", "a.c", "one", "two words", "-3"]).assert_status(4).assert_stdout("one\ntwo words\n-3\n");
}

#[test]
fn data_is_copied_from_rom_and_the_flat_image_runs() {
    let sandbox = sandbox!();
    sandbox.write("board.toml", ROM_AND_RAM);
    sandbox.write(
        "a.c",
        r#"
        #include <stdio.h>
        char odd[3] = "ab", zeroed[37];
        __attribute__((section(".mine"), aligned(16))) int custom = 7;
        _Thread_local int local = 9;
        int main(void) { printf("%s %d %d %d\n", odd, ++zeroed[36], ++custom, ++local); return 3; }"#,
    );
    for toolchain in TOOLCHAINS {
        build(&sandbox, &format!("--toolchain {toolchain} --machine board.toml a.c"));
        tickrv(&sandbox, "image --machine board.toml --format bin -o image a.out").assert_success();
        for program in ["a.out", "image"] {
            tickrv(&sandbox, &format!("run --machine board.toml {program}"))
                .assert_status(3)
                .assert_stdout("ab 1 8 10\n");
        }
    }
}

#[test]
fn a_program_that_is_too_large_is_refused() {
    let sandbox = sandbox!();
    sandbox.write("board.toml", ROM_AND_RAM);
    for (data, complaint) in [
        ("char big[9000]", "overflowed by"),
        ("char big[8100]", "no room for a stack"),
        ("const char big[30000] = {1}; char more[4000] = {1}", "`rom` is overflowed by"),
    ] {
        sandbox.write("a.c", format!("{data}; int main(void) {{ return 0; }}"));
        tickrv(&sandbox, "build --machine board.toml a.c").assert_status(2).assert_stderr_has(complaint);
    }
}

#[test]
fn a_users_script_needs_only_the_symbols_that_it_uses() {
    let sandbox = sandbox!();
    sandbox.write("a.c", HELLO);
    sandbox.write("plain.ld", "SECTIONS { . = 0x80001000; .text : { *(.text*) } }");
    sandbox.write(
        "moved.ld",
        "SECTIONS { . = 0x80000000; .text : { *(.text*) } .data 0x80200000 : AT(0x80100000) { *(.data* .sdata*) } }",
    );
    for toolchain in TOOLCHAINS {
        build(&sandbox, &format!("--toolchain {toolchain} -T plain.ld a.c"));
        tickrv(&sandbox, "run a.out").assert_status(3).assert_stdout("hello 42\n");
        tickrv(&sandbox, &format!("build --toolchain {toolchain} -T moved.ld a.c"))
            .assert_status(2)
            .assert_stderr_has("would not copy");
    }
}

#[test]
fn assembly_with_no_main_starts_at_its_first_instruction() {
    let sandbox = sandbox!();
    sandbox.write("a.S", "li a0, 7\nli a7, 93\necall\n");
    tickrv(&sandbox, "run a.S").assert_status(7);
}

#[test]
fn the_benches_of_real_cores_end_through_their_own_devices() {
    let sandbox = sandbox!();
    sandbox.write("a.c", "int main(void) { return 0; }");
    for machine in ["ibex-simple-system", "cv32e40p-bench"] {
        let report = tickrv(&sandbox, &format!("run --machine {machine} a.c")).assert_success().stderr();
        assert!(!report.contains("semihosting"), "{report}");
    }
}

#[test]
fn a_program_with_its_own_start_gets_none_of_ours() {
    let sandbox = sandbox!();
    sandbox.write("a.c", "int result; int main(void) { result = 5; return 0; }");
    sandbox.write("named.S", ".global _start\n_start: la gp, __global_pointer$\ncall main\n1: j 1b\n");
    sandbox.write("nameless.s", "la gp, __global_pointer$\ncall main\n1: j 1b\n");
    for toolchain in TOOLCHAINS {
        for sources in ["a.c named.S", "-nostartfiles nameless.s a.c"] {
            build(&sandbox, &format!("--toolchain {toolchain} --machine fpga -mno-relax {sources}"));
            assert_eq!(oracles::symbol(&sandbox.path("a.out"), "main"), 0x80 + 20, "{toolchain} {sources}");
            tickrv(&sandbox, "run --expect result:i32=5 a.out").assert_success();
        }
    }
}

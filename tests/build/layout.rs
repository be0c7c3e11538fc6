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
fn main_gets_its_arguments_however_it_is_spelt_and_built() {
    let sandbox = sandbox!();
    sandbox.write("comment.c", "int main /* entry */ (int argc, char **argv) { return argc; }");
    sandbox.write("macro.c", "#define ENTRY(name) int name(int n, char **v)\nENTRY(main) { return n; }");
    sandbox.write("old.c", "int main(n, v) int n; char **v; { return n; }");
    sandbox.write("header.c", "#include \"comment.c\"");
    sandbox.write("plain.s", ".global main\nmain: ret");
    let ways = TOOLCHAINS.map(|name| format!("--toolchain {name}"));
    for source in ["comment.c", "macro.c", "old.c", "header.c", "plain.s"] {
        for way in ways.iter().map(String::as_str).chain(["-flto -O2", "--machine fpga", "--machine open"]) {
            build(&sandbox, &format!("-w {way} {source}"));
            tickrv(&sandbox, "run a.out one two").assert_status(3);
        }
    }
}

#[test]
fn start_up_takes_the_same_cycles_for_any_command_line() {
    let sandbox = sandbox!();
    sandbox.write("a.s", ".global main\nmain: li a0, 0\nret");
    for machine in ["virt", "fpga", "open"] {
        let long = "a-far-longer-name-".repeat(10);
        for name in ["a", &long] {
            build(&sandbox, &format!("--machine {machine} a.s -o {name}"));
        }
        let cycles = |words: &[&str]| sandbox.tickrv_json("run", words).1["cycles"].as_u64().unwrap();
        assert_eq!(cycles(&["a"]), cycles(&[&long, "one", "two words"]), "{machine}");
    }
}

#[test]
fn start_up_uses_no_csr_that_the_core_lacks() {
    let sandbox = sandbox!();
    sandbox.write("a.c", "int main(int argc, char **argv) { return argc; }");
    for machine in tickrv_board::BUILTIN_NAMES {
        build(&sandbox, &format!("--machine {machine} --core picorv32 a.c"));
        assert!(!sandbox.gnu("objdump", ["-d", "a.out"]).stdout().contains("\tcsr"), "{machine}");
        tickrv(&sandbox, &format!("run --machine {machine} --core picorv32 a.out x")).assert_status(2);
    }
}

#[test]
fn a_main_without_parameters_is_spared_the_fetch() {
    let sandbox = sandbox!();
    sandbox.write("a.c", "int main(void) { return 0; }");
    tickrv(&sandbox, "cc -c a.c").assert_success();
    for words in TOOLCHAINS.map(|name| format!("--toolchain {name} a.c")).into_iter().chain(["a.o".into()]) {
        build(&sandbox, &words);
        assert!(!sandbox.gnu("nm", ["--defined-only", "a.out"]).stdout().contains("arguments"), "{words}");
    }
}

#[test]
fn arguments_keep_their_quotes_and_must_fit_the_stack() {
    let sandbox = sandbox!();
    sandbox.write("board.toml", ROM_AND_RAM);
    sandbox.write("a.c", "#include <stdio.h>\nint main(int argc, char **argv) { while (*++argv) puts(*argv); }");
    build(&sandbox, "--machine board.toml a.c");
    let run = |words: &[&str]| sandbox.tickrv(["run", "--machine", "board.toml", "a.out"].iter().chain(words));
    run(&["say \"a\" b", "'c", ""]).assert_success().assert_stdout("say \"a\" b\n'c\n\n");
    run(&[&"x".repeat(1200)]).assert_status(127).assert_stderr_has("too long");

    build(&sandbox, "a.c");
    let config = format!("enable=on,arg=a,arg={}", "y".repeat(100));
    let qemu = oracles::qemu_system(&sandbox.path("a.out")).args(["-semihosting-config", &config]);
    qemu.succeed().assert_stdout(&("y".repeat(100) + "\n"));
}

#[test]
fn getchar_sees_the_end_of_piped_input() {
    let sandbox = sandbox!();
    sandbox.write("a.c", "#include <stdio.h>\nint main(void) { for (int c; (c = getchar()) != EOF;) putchar(c); }");
    let long = "more than a UART's buffer holds\n".repeat(40);
    for options in ["", "--libc picolibc", "--machine fpga", "--machine open"] {
        build(&sandbox, &format!("{options} a.c"));
        for input in ["", "no newline", &long] {
            let command = sandbox.tickrv_command().args(["run", "--max-cycles", "1e8", "a.out"]);
            command.stdin(input).succeed().assert_stdout(input);
        }
    }
}

#[test]
fn each_kind_of_uart_is_the_console() {
    let sandbox = sandbox!();
    sandbox.write("a.c", "#include <stdio.h>\nint main(void) { for (int c; (c = getchar()) != EOF;) putchar(c); }");
    for uart in ["kind = 'litex-uart'", "kind = 'picosoc-uart'", "kind = 'uart16550'\nparameters = { stride = 4 }"] {
        let memory = "[[memory]]\nname = 'ram'\nbase = 0\nsize = '1 MiB'";
        sandbox.write("board.toml", format!("{memory}\n[[device]]\nbase = 0xf000_0000\n{uart}"));
        build(&sandbox, "--machine board.toml a.c");
        assert!(sandbox.gnu("objdump", ["-d", "a.out"]).stdout().contains("0xf0000"));
        let input = "more than the FIFO of any holds\n";
        let command = sandbox.tickrv_command().args("run --machine board.toml --max-cycles 1e9 a.out".split(' '));
        command.stdin(input).succeed().assert_stdout(input);
    }
}

#[test]
fn only_a_build_for_a_debugger_has_breakpoints() {
    let sandbox = sandbox!();
    sandbox.write("a.c", HELLO.replace("main(void)", "main(int argc, char **argv)"));
    for (options, has_breakpoints) in [("", false), ("--libc picolibc", false), ("--specs=semihost.specs", true)] {
        build(&sandbox, &format!("--machine fpga {options} a.c"));
        assert_eq!(sandbox.gnu("objdump", ["-d", "a.out"]).stdout().contains("ebreak"), has_breakpoints, "{options}");
        tickrv(&sandbox, "run a.out").assert_status(3).assert_stdout("hello 42\n");
    }
}

#[test]
fn a_loop_that_only_prints_is_not_idle() {
    let sandbox = sandbox!();
    sandbox.write(
        "a.c",
        "void __console_write(const char *, int); int main(void) { for (;;) __console_write(\"y\", 1); }",
    );
    let outcome = tickrv(&sandbox, "run --machine fpga --max-cycles 2e7 a.c").assert_status(124);
    assert!(outcome.stdout().len() > 500_000);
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
fn a_program_with_an_entry_point_of_its_own_copies_its_own_data() {
    let sandbox = sandbox!();
    sandbox.write("a.s", ".global reset, main\nreset: lw t0, loaded; sw t0, word, t1\nmain: j .\n.data\nword: .word 7");
    let data = ".data 0x80200000 : AT(0x80100000) { *(.data) } loaded = LOADADDR(.data);";
    sandbox.write("a.ld", format!("ENTRY(reset) SECTIONS {{ . = 0x80000000; .text : {{ *(.text*) }} {data} }}"));
    build(&sandbox, "-T a.ld a.s");
    tickrv(&sandbox, "run --print word:u32 a.out").assert_stdout("word = 7\n");
}

#[test]
fn a_script_written_for_newlib_has_a_heap_from_its_end() {
    let sandbox = sandbox!();
    sandbox.write(
        "a.c",
        "#include <stdlib.h>\nextern char _end[];\n\
         int main(void) { char *first = malloc(10); return first >= _end && first < _end + 32 && !malloc(1 << 20) ? 5 : 1; }",
    );
    let sections = ".text : { *(.text*) } .data : { *(.*data*) } .bss : { __bss_start = .; *(.*bss*) __bss_end = .; }";
    sandbox.write("a.ld", format!("SECTIONS {{ . = 0x80000000; {sections} _end = .; __stack = 0x80100000; }}"));
    for toolchain in TOOLCHAINS {
        build(&sandbox, &format!("--toolchain {toolchain} -T a.ld a.c"));
        tickrv(&sandbox, "run a.out").assert_status(5);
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

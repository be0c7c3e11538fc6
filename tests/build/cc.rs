//! `tickrv cc` as Makefiles call it.

use std::os::unix::fs::symlink;

use tickrv_testkit::{Sandbox, sandbox};

use crate::{HELLO, build, tickrv};

fn cc(sandbox: &Sandbox, words: &str) -> String {
    let outcome = tickrv(sandbox, &format!("cc {words}")).assert_success();
    assert_eq!(outcome.stderr(), "", "{words}");
    outcome.stdout()
}

#[test]
fn a_source_runs_with_no_other_program_and_no_home() {
    let sandbox = sandbox!();
    sandbox.write("hello.c", HELLO);
    let alone = |words: &[&str]| {
        let command = sandbox.tickrv_command().env("PATH", sandbox.root()).env("TICKRV_CACHE_DIR", "hello.c/cache");
        command.args(words).run()
    };
    alone(&["run", "hello.c"]).assert_status(3).assert_stdout("hello 42\n");
    alone(&["nbody"]).assert_success();
}

#[test]
fn each_stage_writes_the_file_that_gcc_would() {
    let sandbox = sandbox!();
    sandbox.write("src/a.c", "#define TWICE(x) 2 * x\nint main(void) { return TWICE(VALUE); }");
    assert_eq!(cc(&sandbox, "-E -P -DVALUE=1 -U VALUE -D VALUE=4 src/a.c").trim(), "int main(void) { return 2 * 4; }");
    cc(&sandbox, "-S -DVALUE=4 src/a.c");
    cc(&sandbox, "-c a.s");
    cc(&sandbox, "a.o");
    tickrv(&sandbox, "run a.out").assert_status(8);

    let piped = sandbox.tickrv_command().args("cc -xc - -S -o -".split(' ')).stdin("int piped;").succeed();
    piped.assert_stdout_has("piped:");
    tickrv(&sandbox, "cc -c -DVALUE=4 src/a.c -o src/a.c").assert_status(1).assert_stderr_has("a source's name");
    tickrv(&sandbox, "cc -E src/a.c -o src/a.c").assert_status(1).assert_stderr_has("overwrite");
    tickrv(&sandbox, "cc -c src/a.c -pg").assert_status(1).assert_stderr_has("`-pg`");
}

#[test]
fn rules_for_make_are_gccs() {
    let sandbox = sandbox!();
    sandbox.write("src/a.c", "#include \"a b.h\"\n#include <c.h>\n#include <stddef.h>\n");
    sandbox.write("src/a b.h", "int a;");
    sandbox.write("inc/c.h", "int c;");
    sandbox.write("out/keep", "");
    for (flags, file) in [("-MMD -MP -c -o out/x.o", "out/x.d"), ("-MMD -c", "a.d"), ("-MM -MT t -MQ $q -MF r", "r")] {
        let words = format!("-Iinc src/a.c {flags}");
        let rule = || sandbox.text(file).replace("\\\n", "").split_whitespace().collect::<Vec<_>>().join(" ");
        sandbox.gnu("gcc", words.split(' '));
        let expected = rule();
        sandbox.write(file, "");
        cc(&sandbox, &words);
        assert_eq!(rule(), expected, "{flags}");
    }
}

#[test]
fn link_flags_act_in_their_order() {
    let sandbox = sandbox!();
    sandbox.write("a.c", "int code; int main(void) { return code; }");
    sandbox.write(
        "b.c",
        "#include <stdlib.h>\nextern int code;\n\
        __attribute__((constructor)) static void set(void) { code = atoi(\"7\"); }",
    );
    cc(&sandbox, "-c a.c b.c");
    tickrv(&sandbox, "ar rcs libb.a b.o").assert_success();
    cc(&sandbox, "a.o -L. -Wl,--start-group -lb -lm -Wl,--end-group");
    tickrv(&sandbox, "run a.out").assert_status(0);
    let usage = cc(&sandbox, "a.o -Wl,--whole-archive libb.a -Wl,--no-whole-archive,-Map=a.map,--print-memory-usage");
    tickrv(&sandbox, "run a.out").assert_status(7);
    assert!(usage.contains("Memory region") && sandbox.text("a.map").contains("libb.a(b.o)"));
}

#[test]
fn the_linkers_flags_and_scripts_decide_what_the_runtime_supplies() {
    let sandbox = sandbox!();
    sandbox.write("a.c", "int shout(const char *); int main(void) { shout(\"hi\"); }");
    sandbox.write("alias.ld", "PROVIDE(shout = puts);");
    sandbox.write("wrap.c", "int __real_puts(const char *); int __wrap_shout(char *s) { return __real_puts(s); }");
    sandbox.write("b.c", "#include <stdio.h>\nint shout(const char *s) { return puts(s); }");
    sandbox.write("search.ld", "SEARCH_DIR(far) INPUT(-lb)");
    sandbox.write("far/keep", "");
    cc(&sandbox, "-c b.c");
    tickrv(&sandbox, "ar rcs far/libb.a b.o").assert_success();
    for words in
        ["-Wl,--defsym=shout=puts", "alias.ld", "wrap.c -Wl,--wrap=shout,--wrap=puts", "search.ld", "-Wl,-Lfar,-lb"]
    {
        for optimisation in ["", "-O2 -flto"] {
            cc(&sandbox, &format!("{optimisation} a.c {words}"));
            tickrv(&sandbox, "run a.out").assert_success().assert_stdout("hi\n");
        }
    }
}

#[test]
fn lto_keeps_what_only_a_script_or_an_archive_names() {
    let sandbox = sandbox!();
    sandbox.write(
        "a.c",
        "int relay(void), alias(void); int one(void) { return 1; } int two(void) { return 2; }\n\
        int main(void) { return relay() + alias(); }",
    );
    sandbox.write("b.c", "int one(void); int relay(void) { return one(); }");
    sandbox.write("outer.ld", "INCLUDE inner.ld");
    sandbox.write("inner.ld", "PROVIDE(alias = two);");
    cc(&sandbox, "-c b.c");
    tickrv(&sandbox, "ar rcs libb.a b.o").assert_success();
    cc(&sandbox, "-O2 -flto a.c libb.a outer.ld");
    tickrv(&sandbox, "run a.out").assert_status(3);
}

#[test]
fn the_assembler_and_the_linker_write_their_side_files() {
    let sandbox = sandbox!();
    sandbox.write("a.c", "int main(void) { return 0; }");
    sandbox.write("extra.ld", "unused = 1;");
    cc(&sandbox, "-c a.c -Wa,-alms=a.lst");
    cc(&sandbox, "a.o extra.ld -Wl,--dependency-file=a.d");
    assert!(sandbox.text("a.lst").contains("main:"));
    assert!(sandbox.text("a.d").starts_with("a.out: a.o extra.ld\n"));
}

#[test]
fn an_object_gets_its_arguments() {
    let sandbox = sandbox!();
    sandbox.write("a.c", "int main(int argc, char **argv) { return argc + argv[2][0]; }");
    cc(&sandbox, "-c a.c");
    cc(&sandbox, "a.o");
    tickrv(&sandbox, "run a.out x A").assert_status(3 + 65);
}

#[test]
fn picolibcs_specs_give_its_own_start_up_code_and_script() {
    let sandbox = sandbox!();
    sandbox.write("a.c", HELLO);
    let memory = "-Wl,--defsym=__flash=0x80000000,--defsym=__ram=0x80200000";
    cc(&sandbox, &format!("--specs=picolibc.specs --oslib=semihost --crt0=hosted {memory} -march=rv32imac -Os a.c"));
    tickrv(&sandbox, "run a.out").assert_status(3).assert_stdout("hello 42\n");
}

#[test]
fn lto_inlines_across_files_and_keeps_what_others_need() {
    let sandbox = sandbox!();
    sandbox.write(
        "a.c",
        "int twice(int), relay(void); int result;\n\
        int main(void) { result = twice(20) + relay(); return 0; }",
    );
    sandbox.write("b.c", "int twice(int x) { return 2 * x; }\nint two(void) { return 2; }");
    sandbox.write("c.s", ".global relay\nrelay: tail two\n");
    cc(&sandbox, "-O2 -g -flto -c a.c b.c");
    for (inputs, has_twice) in [("-O2 a.c b.c", true), ("-O2 -flto a.c b.c", false), ("a.o b.o", false)] {
        build(&sandbox, &format!("{inputs} c.s"));
        tickrv(&sandbox, "run --expect result:i32=42 a.out").assert_success();
        assert_eq!(sandbox.gnu("nm", ["a.out"]).stdout().contains("twice"), has_twice, "{inputs}");
    }
    // To another linker they are plain objects.
    build(&sandbox, "--toolchain gcc a.o b.o c.s");
    tickrv(&sandbox, "run --expect result:i32=42 a.out").assert_success();
}

#[test]
fn a_link_named_as_gcc_is_the_compiler() {
    let sandbox = sandbox!();
    let gcc = sandbox.path("riscv32-unknown-elf-gcc");
    symlink(env!("CARGO_BIN_EXE_tickrv"), &gcc).unwrap();
    sandbox.command(gcc).arg("-dumpmachine").succeed().assert_stdout("riscv32-unknown-elf\n");
}

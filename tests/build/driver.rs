//! Flags, inputs, steps and the cache.

use std::fs;

use tickrv_testkit::{parallel_map, sandbox};

use crate::{HELLO, TOOLCHAINS, build, tickrv};

#[test]
fn sources_objects_and_libraries_link_together() {
    let sandbox = sandbox!();
    sandbox.write("inc/value.h", "#define VALUE 1");
    sandbox.write(
        "a/same.c",
        "#include <value.h>\nextern int two, four;\nint eight(void);\n\
        int main(void) { return VALUE + two + four + eight() + SIXTEEN; }",
    );
    sandbox.write("b/same.S", "#define TWO 2\n.data\n.global two\ntwo: .word TWO\n");
    sandbox.write("four.c", "int four = 4;");
    sandbox.write("eight.c", "volatile long long n = 80, d = 10; int eight(void) { return n / d; }");
    sandbox.gnu("gcc", ["-march=rv32imf", "-mabi=ilp32f", "-c", "four.c", "eight.c"]);
    sandbox.gnu("ar", ["rcs", "libeight.a", "eight.o"]);
    for toolchain in TOOLCHAINS {
        build(
            &sandbox,
            &format!("--toolchain {toolchain} -I inc -DSIXTEEN=16 -g a/same.c -O b/same.S four.o -L. -leight -lm -o p"),
        );
        tickrv(&sandbox, "run p").assert_status(31);
    }
}

#[test]
fn files_build_as_people_save_and_name_them() {
    let sandbox = sandbox!();
    sandbox.write(
        "mes sources/é b.c",
        [b"\xef\xbb\xbf// caf\xe9\r\n", HELLO.replace('\n', "\r\n").trim_end().as_bytes()].concat(),
    );
    sandbox.write("@odd.c", "int odd;");
    for toolchain in TOOLCHAINS {
        sandbox
            .tickrv(["build", "--toolchain", toolchain, "--keep", "kept é", "mes sources/é b.c", "@odd.c"])
            .assert_success();
        tickrv(&sandbox, "run a.out").assert_stdout("hello 42\n");
    }
}

#[test]
fn steps_are_shown_and_intermediates_kept() {
    let sandbox = sandbox!();
    sandbox.write("a.c", HELLO);
    for (toolchain, compile, link) in [("builtin", " -c a.c ", "tickrv ld "), ("gcc", " -S a.c ", "-ld ")] {
        let outcome = tickrv(&sandbox, &format!("build -v --toolchain {toolchain} --keep {toolchain} a.c"));
        outcome.assert_success().assert_stderr_has(compile).assert_stderr_has(link);
        assert!(sandbox.text(format!("{toolchain}/objects/0-a.s")).contains("main:"));
        assert!(sandbox.text(format!("{toolchain}/objects/machine.ld")).contains("ORIGIN = 0x80000000"));
    }
}

#[test]
fn the_built_in_tools_need_no_temporary_folder() {
    let sandbox = sandbox!();
    sandbox.write("a.c", HELLO);
    sandbox.tickrv_command().env("TMPDIR", "absent").args(["build", "-O2", "-flto", "a.c"]).succeed();
    tickrv(&sandbox, "run a.out").assert_stdout("hello 42\n");
}

#[test]
fn ctrl_c_leaves_no_temporary_folder() {
    for words in ["build a.c", "build --toolchain gcc a.c", "run a.cpp", "nbody --kernel a.c"] {
        let sandbox = sandbox!();
        // The compiler waits at this pipe, so the signal comes in the middle of the build.
        sandbox.command("mkfifo").arg("stall.h").succeed();
        for source in ["a.c", "a.cpp"] {
            sandbox.write(source, "#include \"stall.h\"\n");
        }
        fs::create_dir(sandbox.path("tmp")).unwrap();
        // Tests that run as a script's background job inherit an ignored SIGINT.
        let command = sandbox.command("env").args(["--default-signal=INT", env!("CARGO_BIN_EXE_tickrv")]);
        let command = command.args(words.split(' ')).env("TMPDIR", sandbox.path("tmp"));
        let mut child = command.into_std().stderr(std::process::Stdio::null()).spawn().unwrap();
        let pipe = fs::File::create(sandbox.path("stall.h")).unwrap();
        sandbox.command("sh").args(["-c", &format!("kill -INT {}", child.id())]).succeed();
        assert!(matches!(child.wait().unwrap().code(), None | Some(130)), "{words}");
        drop(pipe);
        let names = sandbox.path("tmp").read_dir().unwrap().map(|entry| entry.unwrap().file_name());
        assert_eq!(names.filter(|name| name.to_string_lossy().starts_with("tickrv")).count(), 0, "{words}");
    }
}

#[test]
fn the_isa_comes_from_the_flag_or_else_the_core() {
    let sandbox = sandbox!();
    sandbox.write("a.c", "volatile float x = 1.5f; int main(void) { return x * x * 4; }");
    for (options, core, status) in
        [("", "cv32e40p", 9), ("", "ibex", 125), ("--core ibex", "ibex", 9), ("-march=rv32im_zicsr", "picorv32", 9)]
    {
        build(&sandbox, &format!("{options} a.c"));
        tickrv(&sandbox, &format!("run --core {core} a.out")).assert_status(status);
    }
}

#[test]
fn failures_name_their_cause_and_leave_no_output() {
    let sandbox = sandbox!();
    sandbox.write("a.c", HELLO);
    sandbox.write("notes.txt", "");
    sandbox.write("broken.c", "int main(void) {\n    return nothing;\n}\n");
    for (words, complaint) in [
        ("broken.c", "broken.c:2:"),
        ("absent.c", "absent.c: cannot read"),
        ("a.c notes.txt", "cannot tell what to do"),
        ("a.c -lnone", "no folder has `libnone.a`"),
        ("a.c -march=rv64gc", "rv32i"),
        ("a.c -march=rv32im -mabi=ilp32f", "needs the extension `f`"),
        ("a.c -Oq", "`-Oq`"),
        ("a.c -shared", "`-shared` is not supported"),
        ("a.c -o broken.c", "a source's name"),
        ("", "nothing to build"),
    ] {
        tickrv(&sandbox, &format!("build {words}")).assert_status(2).assert_stderr_has(complaint);
        assert!(!sandbox.path("a.out").exists());
    }
    let without_tools =
        sandbox.tickrv_command().env("PATH", sandbox.root()).args(["build", "--toolchain=gcc", "a.c"]).run();
    without_tools.assert_status(2).assert_stderr_has("apt install gcc-riscv64-unknown-elf");
}

#[test]
fn the_output_is_the_same_whether_the_cache_is_shared_damaged_or_unusable() {
    let sandbox = sandbox!();
    sandbox.write("a.c", "#include <stdio.h>\nint main(void) { return puts(\"hello\"); }");
    let build_with = |cache: &str, output: &str| {
        let command = sandbox.tickrv_command().env("TICKRV_CACHE_DIR", sandbox.path(cache));
        command.args(["build", "-g", "a.c", "-o", output]).succeed();
        sandbox.read(output)
    };
    let mut outputs = parallel_map(["1", "2", "3", "4"], |output| build_with("cache", output));
    for entry in sandbox.path("cache/objects").read_dir().unwrap() {
        let path = entry.unwrap().path();
        let mut bytes = fs::read(&path).unwrap();
        bytes[60] ^= 1;
        fs::write(&path, bytes).unwrap();
    }
    outputs.push(build_with("cache", "5"));
    // Not even root can make a folder inside a file.
    outputs.push(build_with("a.c/cache", "6"));
    assert!(outputs.iter().all(|output| *output == outputs[0]));
}

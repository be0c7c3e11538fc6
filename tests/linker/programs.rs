//! Whole programs: objects cross between the toolchains, and what we link runs and can be debugged.

use tickrv_testkit::linking::{Layout, Libraries};
use tickrv_testkit::{Runtime, Sandbox, Target, oracles, sandbox};

use crate::words;

const MARCH: &str = "rv32imafc";
const OUTPUT: &str = "7 2.50 1428571428571 ready\n";

const SOURCE: &str = r#"#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
static _Thread_local int counter = 6;
static volatile long long big = 10000000000000;
const char *state = "ready";
__attribute__((noinline)) int step(int by) {
    counter += by;
    return counter;
}
int main(void) {
    char *text = malloc(64);
    int count = step(1);
    snprintf(text, 64, "%d %.2f %lld", count, strtod("2.5", NULL), big / count);
    printf("%s %s\n", text, state);
    return errno + 3;
}
"#;

/// `main.s`, with GNU as's `gnu.o` and our `our.o`.
fn compiled() -> Sandbox {
    let sandbox = sandbox!();
    sandbox.write("main.c", SOURCE);
    Target::guest(MARCH, Runtime::User).compile_command().args(words("-O1 -g -S main.c")).dir(sandbox.root()).succeed();
    sandbox.gnu("as", words(&format!("-march={MARCH} -mabi=ilp32f main.s -o gnu.o")));
    sandbox.tickrv(words(&format!("as -march={MARCH} main.s -o our.o"))).assert_success();
    sandbox
}

fn link(sandbox: &Sandbox, layout: Layout, object: &str) {
    sandbox.tickrv_command().arg("ld").args(Libraries::new(MARCH).arguments(layout, &[object])).succeed();
}

fn assert_runs_in_user_mode(sandbox: &Sandbox) {
    oracles::qemu_user(&sandbox.path("a.out")).run().assert_stdout(OUTPUT).assert_status(3);
}

#[test]
fn picolibc_under_its_own_script_runs_in_tickrv_and_qemu() {
    let sandbox = compiled();
    link(&sandbox, Layout::Picolibc, "our.o");
    sandbox.tickrv(["run", "a.out"]).assert_stdout(OUTPUT).assert_status(3);
    let qemu = oracles::qemu_system(&sandbox.path("a.out")).args(["-semihosting-config", "enable=on"]);
    qemu.run().assert_stderr_has(OUTPUT).assert_status(3);
}

#[test]
fn our_objects_link_with_gnu_ld_and_lld() {
    let sandbox = compiled();
    let arguments = Libraries::new(MARCH).arguments(Layout::Runtime, &["our.o"]);
    // The script starts read-only data on the code's last page, which a segment of its own would make unexecutable.
    for (linker, flag) in [(format!("{}ld", oracles::GNU_PREFIX), None), ("ld.lld-19".into(), Some("--no-rosegment"))] {
        sandbox.command(linker).args(flag).args(&arguments).succeed();
        assert_runs_in_user_mode(&sandbox);
    }
}

#[test]
fn gccs_and_clangs_objects_link_with_ours() {
    let sandbox = compiled();
    let clang = format!(
        "--target=riscv32 -march={MARCH} -mabi=ilp32f -isystem /usr/lib/picolibc/riscv64-unknown-elf/include -g -c main.c"
    );
    sandbox.command("clang-19").args(words(&format!("{clang} -O2 -o clang.o"))).succeed();
    sandbox.command("clang-19").args(words(&format!("{clang} -O1 -fPIE -ffunction-sections -o pie.o"))).succeed();
    for object in ["gnu.o", "clang.o", "pie.o"] {
        link(&sandbox, Layout::Runtime, object);
        assert_runs_in_user_mode(&sandbox);
        sandbox.tickrv(["run", "a.out"]).assert_stdout(OUTPUT).assert_status(3);
    }
}

#[test]
fn a_linux_program_under_the_default_script_loads_in_qemu() {
    let source = ".globl _start; _start: la gp, __global_pointer$; li a0, 1; la a1, text; li a2, 3; li a7, 64; ecall
        lw a0, code; lw a1, zero_word; add a0, a0, a1; sw a0, zero_word, t0; li a7, 93; ecall
        .section .rodata; text: .ascii \"hi\\n\"; .data; .zero 64; code: .word 5; .bss; zero_word: .zero 4";
    let sandbox = crate::with_objects(&[source]);
    crate::ld(&sandbox, "a.o").assert_success();
    oracles::qemu_user(&sandbox.path("a.out")).run().assert_stdout("hi\n").assert_status(5);
}

#[test]
fn gcc_can_call_it_as_its_linker() {
    let sandbox = compiled();
    std::fs::create_dir(sandbox.path("bin")).unwrap();
    std::os::unix::fs::symlink(tickrv_testkit::tickrv_path!(), sandbox.path("bin/ld")).unwrap();
    let gcc = Target::guest(MARCH, Runtime::User).link_command(["gnu.o"], &["-Bbin/", "-Wl,-Map=a.map"]);
    gcc.dir(sandbox.root()).succeed();
    assert!(!sandbox.text("a.map").contains("OUTPUT("), "GNU ld made this map");
    assert_runs_in_user_mode(&sandbox);
}

#[test]
fn gdb_sees_the_same_lines_and_frames_after_relaxation() {
    let sandbox = compiled();
    let ask = || {
        let lines = (7..=17).map(|line| format!("info line main.c:{line}"));
        let questions = lines.chain(["info scope step", "info line vfprintf", "disassemble /s main"].map(String::from));
        let gdb = sandbox.command("gdb-multiarch").args(["-batch", "-nx", "a.out"]);
        let answers = gdb.args(questions.flat_map(|question| ["-ex".to_owned(), question])).succeed().stdout();
        let frames = sandbox.gnu("readelf", ["--debug-dump=frames-interp", "a.out"]).stdout();
        // Where in the section a record lies does not matter.
        let rows = frames
            .lines()
            .filter_map(|line| line.find("pc=8").or(line.starts_with('8').then_some(0)).map(|at| &line[at..]));
        (answers, rows.collect::<Vec<_>>().join("\n"))
    };
    sandbox.gnu("ld", Libraries::new(MARCH).arguments(Layout::Picolibc, &["gnu.o"]));
    let theirs = ask();
    assert!(
        theirs.0.contains("Line 13 of \"main.c\" starts at") && theirs.0.contains("jal\t") && !theirs.1.is_empty(),
        "{}",
        theirs.0
    );
    link(&sandbox, Layout::Picolibc, "our.o");
    assert_eq!(ask(), theirs);
}

//! `tickrv nm` and `tickrv size` print what GNU's print.

use tickrv_testkit::{Sandbox, oracles};

use crate::{with_objects, words};

const FILES: [&str; 4] = ["a.o", "p.elf", "lib.a", "b.o lib.a p.elf"];

fn files() -> Sandbox {
    let sandbox = with_objects(&[
        ".file \"a.c\"; .globl _start, number, shared; .weak absent, soft, soft_data, absent_data
         .type soft_data, @object; .type absent_data, @object; number = 0x1234; local_number = 5
         _start: call other; 1: call absent; j 1b; .size _start, . - _start
         soft: inner: ret
         .data; shared: .word absent_data; .size shared, 4; soft_data: .word 1; private: .word 2
         .section .rodata; constant: .byte 1; .size constant, 1
         .bss; zeros: .space 100000; .size zeros, 100000; .comm common, 24, 8
         .section .tdata, \"awT\"; thread: .word 1
         .section .debug_info; described: .word 0
         .section .remarks; remark: .word 0",
        ".globl other; other: ret",
    ]);
    sandbox.gnu("ar", words("rc lib.a a.o b.o"));
    sandbox.gnu("ld", words("-m elf32lriscv a.o b.o -o p.elf"));
    sandbox
}

fn assert_prints_as_gnu(tool: &str, flag_sets: &[&str]) {
    let sandbox = files();
    for line in flag_sets.iter().flat_map(|flags| FILES.map(|files| format!("{flags} {files}"))) {
        let theirs = oracles::gnu(tool).args(words(&line)).env("LC_ALL", "C").dir(sandbox.root()).succeed();
        sandbox.tickrv(words(&format!("{tool} {line}"))).assert_success().assert_stdout(&theirs.stdout());
    }
}

#[test]
fn nm() {
    let orders = ["", "-n", "-p", "-r", "-nr", "--size-sort", "-S --size-sort -r", "-S -t d", "--radix=o"];
    assert_prints_as_gnu(
        "nm",
        &[&orders[..], &["-g", "-u", "--defined-only", "-a", "--special-syms", "-A", "-P", "-AP", "-j"]].concat(),
    );
}

#[test]
fn size() {
    assert_prints_as_gnu("size", &["", "-t", "-x", "-o -t", "-A", "-Ax", "--format=SysV --radix=8"]);
}

#[test]
fn a_bad_file_is_named_and_the_rest_are_listed() {
    let sandbox = files();
    for tool in ["nm", "size"] {
        let outcome = sandbox.tickrv([tool, "a.s", "missing.o", "b.o"]).assert_status(1).assert_stdout_has("b.o");
        outcome.assert_stderr_has("a.s: this is not an ELF file").assert_stderr_has("missing.o");
        sandbox.tickrv([tool, "--frobnicate", "b.o"]).assert_status(1).assert_stderr_has("--frobnicate");
    }
}

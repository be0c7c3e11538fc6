//! GDB, traces, profiles and backtraces, as their users meet them.

mod backtraces;
mod extensions;
mod gdb;
mod page;
mod profiles;
mod traces;

use tickrv_testkit::{Sandbox, repository, sandbox};

const FPGA: u32 = 0x80;
const VIRT: u32 = 0x8000_0000;

/// A sandbox that holds `guest.elf`. `exit` works on `virt`, and `function` gives a label a type and a size.
#[track_caller]
fn assembled(address: u32, source: &str) -> Sandbox {
    let sandbox = sandbox!();
    sandbox.assemble("guest.elf", address, &format!("{MACROS}\n{source}"));
    sandbox
}

/// The same on `virt`, by our own tools, for an ISA that GNU's may lack.
#[track_caller]
fn assembled_for(march: &str, source: &str) -> Sandbox {
    let sandbox = sandbox!();
    sandbox.write("guest.s", format!("{MACROS}\n{source}\n"));
    sandbox.tickrv(["as", "-mno-relax", &format!("-march={march}"), "guest.s", "-o", "guest.o"]).assert_success();
    sandbox.tickrv(["ld", "-n", "-Ttext=0x80000000", "guest.o", "-o", "guest.elf"]).assert_success();
    sandbox
}

const MACROS: &str = r"
        .macro exit; li t0, 0x5555; li t1, 0x100000; sw t0, 0(t1); .endm
        .macro function name; .type \name, @function; \name:; .endm
        .macro end name; .size \name, . - \name; .endm
        .macro enter; addi sp, sp, -16; sw ra, 12(sp); .endm
        .macro leave; lw ra, 12(sp); addi sp, sp, 16; .endm
        .globl _start; .text; _start:";

/// A sandbox that holds `guest/NAME.c`, and `guest.elf` built from it by `tickrv build FLAGS`.
#[track_caller]
fn built(name: &str, flags: &str) -> Sandbox {
    let (sandbox, file) = (sandbox!(), format!("{name}.c"));
    sandbox.write(&file, std::fs::read(repository().join("tests/debugging/guest").join(&file)).unwrap());
    sandbox.tickrv(["build", &file, "-o", "guest.elf"].into_iter().chain(flags.split(' '))).assert_success();
    sandbox
}

/// The number of the line of `NAME.c` that ends in the comment `mark`.
#[track_caller]
fn line_of(sandbox: &Sandbox, name: &str, mark: &str) -> usize {
    let source = sandbox.text(format!("{name}.c"));
    source.lines().position(|line| line.ends_with(&format!("// {mark}"))).expect("the mark") + 1
}

/// Asserts that `text` has each of the parts, in this order.
#[track_caller]
fn assert_in_order(text: &str, parts: &[&str]) {
    let mut rest = text;
    for part in parts {
        let Some((_, after)) = rest.split_once(part) else { panic!("expected {part:?} next, in:\n{text}") };
        rest = after;
    }
}

/// The `--toolchain`s that the tools must work with.
const TOOLCHAINS: [&str; 3] = ["builtin", "gcc", "clang"];

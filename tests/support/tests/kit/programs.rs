//! The ports and runtimes, checked without tickrv: a fault here would look like one of the simulator's.

use tickrv_testkit::{Command, Runtime, Sandbox, Target, oracles, parallel_map, programs, repository};

#[test]
fn every_program_prints_the_same_on_qemu_and_on_the_host() {
    parallel_map(programs::all(), |program| {
        let native = Command::new(program.build(&Target::Host, &["-O0"])).succeed();
        let elf = program.build(&Target::guest("rv32imf", Runtime::User), &["-O2"]);
        oracles::qemu_user(&elf).succeed().assert_stdout(&native.stdout());
    });
}

#[test]
fn both_runtimes_print_and_keep_the_exit_status() {
    let source = "#include <errno.h>\n#include <stdio.h>\n#include <stdlib.h>
        volatile float half = 0.5f;
        int main(void) { errno = 4; printf(\"%.2f %d\", half * half, malloc(9) != 0); return errno + 3; }";
    let sandbox = Sandbox::new();
    oracles::qemu_user(&sandbox.compile("user.elf", source, &[])).run().assert_status(7).assert_stdout("0.25 1");
    let elf = sandbox.compile_for(&Target::guest("rv32imafc", Runtime::Virt), "virt.elf", source, &["-O2"]);
    oracles::qemu_system(&elf).run().assert_status(7).assert_stdout("0.25 1");
}

#[test]
fn an_assembled_program_lies_where_it_was_asked_to() {
    let sandbox = Sandbox::new();
    let elf = sandbox.assemble(
        "exit.elf",
        0x8000_0000,
        "first: lw t1, code; li t0, 0x100000; sw t1, (t0)\n.data\ncode: .word 0x53333",
    );
    assert_eq!(oracles::symbol(&elf, "first"), 0x8000_0000);
    oracles::qemu_system(&elf).run().assert_status(5);
}

/// The linter cannot check these by itself, as they include the packages' headers.
#[test]
fn our_ports_compile_without_warnings() {
    for program in programs::all().into_iter().chain(programs::libraries()) {
        let outside = program.includes.iter().filter(|folder| !folder.starts_with(repository().join("tests")));
        let as_system: Vec<_> = outside.map(|folder| format!("-isystem{}", folder.display())).collect();
        for source in program.sources.iter().filter(|source| source.starts_with(repository().join("tests"))) {
            let gcc = Target::guest("rv32imf", Runtime::User).compile_command().args(&as_system).args(program.flags());
            gcc.args(["-fsyntax-only", "-Wall", "-Wextra", "-Werror"]).arg(source).succeed();
        }
    }
}

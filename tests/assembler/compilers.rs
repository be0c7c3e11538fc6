//! What GCC and Clang emit, and outside suites' assembly. `tests/linker` compares whole images of many more programs.

use std::path::Path;

use tickrv_testkit::assembly::{Case, Mix};
use tickrv_testkit::cache::files_with_extension;
use tickrv_testkit::{Sandbox, oracles, packages, programs, repository, sandbox, thorough};

use crate::{assert_assembles_as_gnu, assert_same_debug_tables, assert_same_lines, gnu, source, tickrv, words};

const TARGET: &str = "-march=rv32imafc -mabi=ilp32f";

#[test]
fn gcc_objects_and_their_debug_tables() {
    let sandbox = sandbox!();
    for mix in Mix::all().into_iter().filter(|mix| thorough() || mix.debug && mix.compressed) {
        let case = Case::new(programs::coremark(1), mix);
        for listing in case.build().iter().take(if thorough() { usize::MAX } else { 3 }) {
            assert_assembles_as_gnu(&sandbox, listing, &case.as_flags().join(" "));
            if mix.debug {
                assert_same_debug_tables(&sandbox, "decodedline,frames-interp,loc,Ranges");
            }
        }
    }
}

fn compile(sandbox: &Sandbox, compiler: &str, flags: &str, output: &str) {
    let command = match compiler {
        "gcc" => oracles::gnu("gcc").dir(sandbox.root()),
        _ => sandbox.command("clang-19").arg("--target=riscv32-unknown-elf"),
    };
    command.args(words(TARGET)).args(words(flags)).arg(source("features.c")).args(["-o", output]).succeed();
}

#[test]
fn code_models_thread_locals_and_unwinding() {
    let sandbox = sandbox!();
    for compiler in ["gcc", "clang"] {
        for flags in
            ["-O2 -fcommon", "-O0 -mcmodel=medany -ffunction-sections -fdata-sections", "-Os -fPIC -funwind-tables"]
        {
            // GNU as has no `.addrsig`.
            let extra = if compiler == "clang" { "-fno-addrsig" } else { "" };
            compile(&sandbox, compiler, &format!("-S {flags} {extra}"), "a.s");
            assert_assembles_as_gnu(&sandbox, Path::new("a.s"), TARGET);
        }
    }
}

/// GNU as 2.40 rejects this, so the judge is Clang's own assembler.
#[test]
fn clangs_debug_information_is_right_after_relaxation() {
    let sandbox = sandbox!();
    for flags in ["-O2 -g", "-O2 -gdwarf-4"] {
        compile(&sandbox, "clang", &format!("-S {flags}"), "a.s");
        sandbox.command("clang-19").args(words("--target=riscv32 -c a.s -o clang.o")).args(words(TARGET)).succeed();
        tickrv(&sandbox, &format!("as {TARGET} a.s -o ours.o")).assert_success();
        let [ours, theirs] = ["ours.o", "clang.o"].map(|object| {
            sandbox.command("ld.lld-19").args([object, "-e", "choose", "-o", "a.elf"]).succeed();
            let sections = ["text", "debug_info", "debug_addr", "debug_loclists", "debug_rnglists", "debug_loc"];
            let bytes = gnu(&sandbox, &format!("objdump -s -j .{} a.elf", sections.join(" -j .")));
            let table = gnu(&sandbox, "readelf -W --debug-dump=decodedline a.elf");
            // As GNU as does, ours leaves out rows for line 0.
            let rows =
                table.lines().map(words).filter(|row| row.len() > 2 && row[1] != "0" && row[2].starts_with("0x"));
            rows.fold(bytes, |all, row| all + "line " + &row[1..3].join(" ") + "\n")
        });
        assert!(theirs.contains("line 20 0x"), "{theirs}");
        assert_same_lines(&ours, &theirs, flags);
    }
}

#[test]
fn riscv_tests_and_architectural_tests() {
    let sandbox = sandbox!();
    let includes = [
        repository().join("tests/isa/env"),
        packages::riscv_test_env(),
        packages::riscv_tests().join("isa/macros/scalar"),
        packages::ibex().join("dv/uvm/core_ibex/directed_tests"),
        packages::riscv_arch_tests().join("env"),
    ];
    let suites = ["ui", "um", "uf", "ua", "uc", "mi"].map(|it| packages::riscv_tests().join(format!("isa/rv32{it}")));
    let others = ["I", "C", "privilege"].map(|it| packages::riscv_arch_tests().join(format!("rv32i_m/{it}/src")));
    for folder in suites.iter().chain(&others) {
        let sources = files_with_extension(folder, "S");
        for source in sources.iter().rev().step_by(if thorough() { 1 } else { 13 }) {
            let preprocessor =
                oracles::gnu("gcc").args(words(TARGET)).args(words("-E -DXLEN=32 -DTEST_CASE_1=True -o a.s"));
            let folders = includes.iter().map(|folder| format!("-I{}", folder.display()));
            let traps = std::fs::read_to_string(source).unwrap().contains("def rvtest_mtrap_routine=True");
            preprocessor
                .args(traps.then_some("-Drvtest_mtrap_routine=True"))
                .args(folders)
                .arg(source)
                .dir(sandbox.root())
                .succeed();
            let name = source.with_extension("s");
            let name = Path::new(name.file_name().unwrap());
            std::fs::rename(sandbox.path("a.s"), sandbox.path(name)).unwrap();
            // Macros compare these names. Left undefined, they would stay in GNU's symbol table and not in ours.
            let modes = "--defsym M=1 --defsym S=2 --defsym V=3";
            assert_assembles_as_gnu(&sandbox, name, &format!("-march=rv32imafc_zifencei -mabi=ilp32 {modes}"));
        }
    }
}

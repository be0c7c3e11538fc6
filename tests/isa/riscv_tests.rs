//! riscv-tests. Each checks itself, and exits through `tohost` with the number of the case that failed.

use std::path::{Path, PathBuf};

use tickrv_testkit::cache::files_with_extension;
use tickrv_testkit::{packages, sandbox};

use crate::{ENGINES, build, check_all, name};

fn build_test(source: &Path, march: &str) -> PathBuf {
    let includes = [
        packages::riscv_test_env(),
        packages::riscv_tests().join("isa/macros/scalar"),
        packages::ibex().join("dv/uvm/core_ibex/directed_tests"),
    ];
    build(source, march, &includes.map(|folder| format!("-I{}", folder.display())))
}

/// Runs a suite of `count` tests, assembled both without and with compressed instructions.
fn passes(suite: &str, count: usize) {
    let mut sources = files_with_extension(&packages::riscv_tests().join("isa").join(suite), "S");
    // The suite's own list leaves out this one, which needs RV64's moves.
    sources.retain(|source| !source.ends_with("rv32ud/move.S"));
    assert_eq!(sources.len(), count);
    let marches = if suite == "rv32ud" { ["rv32imafd", "rv32imafdc"] } else { ["rv32imaf", "rv32imafc"] };
    let sandbox = sandbox!();
    check_all(sources.iter().flat_map(|source| marches.map(|march| (source, march))), |(source, march)| {
        let elf = build_test(source, march);
        ENGINES.into_iter().try_for_each(|engine| {
            let run = sandbox.tickrv_command().args(["run", "--max-cycles", "1000000", "--engine", engine]);
            let outcome = run.arg(&elf).run();
            if outcome.succeeded() { Ok(()) } else { Err(format!("{} for {march}: {outcome}", name(source))) }
        })
    });
}

#[test]
fn rv32ui() {
    passes("rv32ui", 39);
}

#[test]
fn rv32um() {
    passes("rv32um", 8);
}

#[test]
fn rv32uf() {
    passes("rv32uf", 11);
}

#[test]
fn rv32ud() {
    passes("rv32ud", 10);
}

#[test]
fn rv32ua() {
    passes("rv32ua", 10);
}

#[test]
fn rv32uc() {
    passes("rv32uc", 1);
}

#[test]
fn rv32mi() {
    passes("rv32mi", 14);
}

#[test]
fn a_failing_case_is_reported_by_its_number() {
    let sandbox = sandbox!();
    let source = "#include \"riscv_test.h\"
        #include \"test_macros.h\"
        RVTEST_RV32U
        RVTEST_CODE_BEGIN
        TEST_RR_OP(2, add, 2, 1, 1)
        TEST_RR_OP(7, add, 3, 1, 1)
        TEST_PASSFAIL
        RVTEST_CODE_END
        .data
        RVTEST_DATA_BEGIN
        RVTEST_DATA_END\n";
    let elf = build_test(&sandbox.write("wrong-sum.S", source), "rv32i");
    for engine in ENGINES {
        sandbox.tickrv_command().args(["run", "--engine", engine]).arg(&elf).run().assert_status(7);
    }
}

//! The SystemVerilog module under Verilator, and the cocotb helper on Icarus: on the cores as they are, and with faults.

mod benches;

use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use tickrv_testkit::cache::{cached, fingerprint};
use tickrv_testkit::{Installation, Outcome, parallel_map, programs, sandbox, thorough, tickrv_path};

use self::benches::{bench, load, own, plusargs};
use crate::rtl::Design;

/// A file, an expression in it, what `+fault_N` makes of that, and the kind of mismatch that must come of it.
type Fault = (&'static str, &'static str, &'static str, &'static str);

const PICORV32_FAULTS: [Fault; 5] = [
    ("picorv32.v", "reg_op1 ^ reg_op2", "reg_op1 ^ reg_op2 | reg_op1 & reg_op2 & 32'h40", "result"),
    ("picorv32.v", "reg_op1[1] ? 4'b1100 : 4'b0011", "reg_op1[1] ? 4'b1110 : 4'b0011", "memory"),
    ("picorv32.v", "!alu_lts", "!alu_lts && !alu_eq", "address"),
    // RVFI reports the right value, and the register gets another.
    (
        "picorv32.v",
        "cpuregs_wrdata ^ 1;\n`else\n\t\t\tcpuregs[latched_rd] <= @cpuregs_wrdata",
        "latched_rd == 20 ? 0 : cpuregs_wrdata",
        "source",
    ),
    ("picorv32.v", "instr_any_mulh ? 63 - STEPS_AT_ONCE : 31 - STEPS_AT_ONCE", "instr_any_mulh ? 62 : 31", "cycle"),
];

const IBEX_FAULTS: [Fault; 5] = [
    ("rtl/ibex_alu.sv", "operand_a_i ^ bwlogic_operand_b", "operand_a_i ^ bwlogic_operand_b & ~32'h40", "result"),
    // RVFI reports the right bytes, and a later load finds others.
    ("rtl/ibex_load_store_unit.sv", "data_be = 4'b0110;\n            2'b10:   data_be = @4'b1100", "4'b0100", "memory"),
    ("rtl/ibex_alu.sv", "ALU_MAXU: cmp_result = @is_greater_equal", "is_greater_equal & ~is_equal", "address"),
    ("rtl/ibex_cs_registers.sv", "exception_pc = @pc_if_i", "pc_if_i + 4", "address"),
    // In some stretches of code it fetches nothing ahead.
    (
        "rtl/ibex_prefetch_buffer.sv",
        "~&(fifo_busy | rdata_outstanding_rev)",
        "~&(fifo_busy | rdata_outstanding_rev) & ~(&fetch_addr_q[11:9] & rdata_outstanding_q[0])",
        "cycle",
    ),
];

/// Copies of the files that have faults. In a pattern, `@` parts the expression from the text that leads to it.
fn planted(design: Design, faults: &[Fault]) -> Vec<PathBuf> {
    let folder = cached("faults", (faults, fingerprint(&design.package())), |folder| {
        for (number, (file, pattern, wrong, _)) in faults.iter().enumerate() {
            let copy = folder.join(file.trim_start_matches("rtl/"));
            let text =
                fs::read_to_string(if copy.exists() { copy.clone() } else { design.package().join(file) }).unwrap();
            let (before, right) = pattern.split_once('@').unwrap_or(("", pattern));
            assert_eq!(text.matches(&format!("{before}{right}")).count(), 1, "{pattern}");
            let choice = format!("{before}($test$plusargs(\"fault_{number}\") ? ({wrong}) : ({right}))");
            fs::write(copy, text.replace(&format!("{before}{right}"), &choice)).unwrap();
        }
    });
    let mut files: Vec<PathBuf> = faults.iter().map(|fault| folder.join(fault.0.trim_start_matches("rtl/"))).collect();
    files.sort();
    files.dedup();
    files
}

#[track_caller]
fn assert_agrees(outcome: Outcome, least: u64) {
    let output = outcome.assert_success().assert_stdout_has("the program has ended with exit code 0").stdout();
    let summary = output.split_once("agree on ").unwrap().1;
    let counts: Vec<u64> = summary.split(' ').filter_map(|word| word.parse().ok()).collect();
    assert!(counts[0] > least && counts[1] > least / 1500 && counts[2] > counts[1], "{output}");
}

#[track_caller]
fn assert_caught(outcome: &Outcome, fault: &Fault) {
    let output = outcome.stdout();
    let report = output.split_once(&format!("{} mismatch at instruction ", fault.3));
    let has_context = |(_, report): (&str, &str)| {
        ["(", "\n  the RTL ", "\n  tickrv  ", "last instructions"].iter().all(|it| report.contains(it))
    };
    assert!(report.is_some_and(has_context), "{fault:?}:\n{output}{}", outcome.stderr());
}

fn check_under_verilator(design: Design, faults: &[Fault]) {
    let (installation, sandbox) = (Installation::of(tickrv_path!()), sandbox!());
    let elf = load(design, &programs::coremark(1), &sandbox);
    let benches =
        parallel_map([Vec::new(), planted(design, faults)], |files| bench(design, &files, Some(&installation)));
    let run = |bench: &PathBuf, options: &str, more: &str| {
        sandbox.command(bench).args(plusargs(design, &elf, options)).arg(more).run()
    };
    assert_agrees(run(&benches[0], "cycles", "+none"), 300_000);
    for (number, fault) in faults.iter().enumerate() {
        let outcome = run(&benches[1], "cycles", &format!("+fault_{number}"));
        assert_caught(&outcome, fault);
        assert!(!outcome.succeeded());
        if fault.3 == "cycle" {
            outcome.assert_stdout_has(".c:");
            assert_agrees(run(&benches[1], "", &format!("+fault_{number}")), 300_000);
        }
    }
    let refused = run(&benches[0], "colour=red", "+none");
    assert!(!refused.succeeded() && refused.stdout().contains("there is no setting \"colour\""));
}

#[test]
fn the_module_holds_picorv32_and_catches_its_faults() {
    check_under_verilator(Design::Picorv32, &PICORV32_FAULTS);
}

#[test]
fn the_module_holds_ibex_and_catches_its_faults() {
    check_under_verilator(Design::Ibex, &IBEX_FAULTS);
}

/// Icarus takes minutes over CoreMark, so outside a long campaign that runs only as far as the faults.
#[test]
fn cocotb_holds_picorv32_and_catches_its_faults() {
    let (design, installation) = (Design::Picorv32, Installation::of(tickrv_path!()));
    let (sound, faulty) = (design.package().join("picorv32.v"), planted(design, &PICORV32_FAULTS).remove(0));
    parallel_map([None].into_iter().chain((0..PICORV32_FAULTS.len()).map(Some)), |fault| {
        let (sandbox, is_long) = (sandbox!(), fault.is_some() || thorough());
        let elf = load(design, &if is_long { programs::coremark(1) } else { programs::dhrystone(10) }, &sandbox);
        let outcome = (installation.reach(sandbox.command("python3")))
            .args([&own("cocotb_picorv32.py"), if fault.is_some() { &faulty } else { &sound }])
            .args([format!("+image={}", sandbox.path("image.hex").display()), format!("+program={}", elf.display())])
            .args(fault.map(|number| format!("+fault_{number}")))
            .time_limit(Duration::from_secs(1800))
            .run();
        match fault {
            Some(number) => assert_caught(&outcome, &PICORV32_FAULTS[number]),
            None => assert_agrees(outcome, if is_long { 300_000 } else { 5000 }),
        }
    });
}

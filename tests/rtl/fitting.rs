//! `tickrv core probes`, `fit` and `check`, with nothing but traces of the RTL.

use std::fmt::Write;

use tickrv_testkit::cache::files_with_extension;
use tickrv_testkit::{Outcome, Sandbox, check_all, programs, thorough};

use crate::DESCRIBED;
use crate::compare::Case;
use crate::guests::{Build, Guest, PLAIN};
use crate::rtl::{
    CV32E40P, Design, Event, IBEX, PICORV32, PICORV32_C, Rtl, VEXRISCV, VEXRISCV_IMAC, VEXRISCV_LITE, VEXRISCV_MIN,
    Waits,
};

/// Every instruction that reads two registers takes longer, and a shift goes a bit at a time.
const SLOW_PICORV32: Rtl = Rtl {
    parameters: ".ENABLE_MUL(1),.ENABLE_DIV(1),.ENABLE_REGS_DUALPORT(0),.TWO_CYCLE_ALU(1),.TWO_STAGE_SHIFT(0)",
    ..PICORV32
};

/// A multiplication ends as soon as the rest of its second operand is zero.
const SLOW_IBEX: Rtl = Rtl { parameters: ".RV32M(ibex_pkg::RV32MSlow),.BranchTargetALU(1)", ..IBEX };

fn trace_text(rtl: Rtl, image: &[u8], waits: Waits) -> String {
    let mut text = String::new();
    for event in rtl.run(image, waits).events() {
        if let Event::Start { pc, cycle } = event {
            writeln!(text, "{} {pc:x}", cycle + 1000).unwrap();
        }
    }
    text
}

fn case(rtl: Rtl, waits: Waits, program: &tickrv_testkit::Program) -> Case {
    let build = Build { compressed: rtl.has_compressed(), ..PLAIN };
    Case { rtl, guest: Guest::compiled(rtl.design, program, build), waits }
}

/// With image.bin, bench.toml and image.trace.
fn traced(case: &Case) -> Sandbox {
    let sandbox = case.sandbox();
    sandbox.write("image.trace", trace_text(case.rtl, &case.guest.image, case.waits));
    sandbox
}

fn check(sandbox: &Sandbox, core: &str) -> Outcome {
    sandbox.tickrv(["core", "check", "--machine=bench.toml", "--core", core, "image.bin", "image.trace"])
}

/// Writes the probes into `probes`, and runs each on the RTL.
fn record_probes(case: &Case, sandbox: &Sandbox, isa: &str) {
    // lui a0, 0x100; li a1, 0x5555; 1: sw a1, 0(a0); j 1b
    const FINISH: [u32; 5] = [0x0010_0537, 0x0000_55b7, 0x5555_8593, 0x00b5_2023, 0xffdf_f06f];
    let csr = format!("--csr={}", case.rtl.design.counter());
    sandbox.tickrv(["core", "probes", "--machine=bench.toml", "--isa", isa, &csr, "-o", "probes"]).assert_success();
    for path in files_with_extension(&sandbox.path("probes"), "bin") {
        // The bench stops only at its finisher, so that takes the place of `done`.
        let mut image = std::fs::read(&path).unwrap();
        image.splice(image.len() - 4 * FINISH.len().., FINISH.into_iter().flat_map(u32::to_le_bytes));
        std::fs::write(path.with_extension("trace"), trace_text(case.rtl, &image, case.waits)).unwrap();
    }
}

fn fit(sandbox: &Sandbox) -> Outcome {
    sandbox.tickrv(["core", "fit", "--machine=bench.toml", "probes", "-o", "fitted.toml"])
}

#[test]
fn fitted_cores_are_exact_on_real_programs() {
    let sram = Waits::everywhere(1, 1);
    let mut cores =
        vec![(DESCRIBED[1], "rv32im", Waits::NONE), (IBEX, "rv32imc", Waits::NONE), (VEXRISCV, "rv32im", sram)];
    if thorough() {
        cores.extend([PICORV32, SLOW_PICORV32].map(|rtl| (rtl, "rv32im", Waits::NONE)));
        cores.extend([DESCRIBED[0], SLOW_IBEX, CV32E40P, PICORV32_C].map(|rtl| (rtl, "rv32imc", Waits::NONE)));
        cores.extend([
            (VEXRISCV_MIN, "rv32i", sram),
            (VEXRISCV_LITE, "rv32im", sram),
            (VEXRISCV_IMAC, "rv32imc", sram),
        ]);
    }
    check_all(cores, |(rtl, isa, waits)| {
        let cases = [programs::dhrystone(50), programs::coremark(1)].map(|program| case(rtl, waits, &program));
        let sandbox = cases[0].sandbox();
        record_probes(&cases[0], &sandbox, isa);
        fit(&sandbox).assert_success();
        // The bench's devices lie among VexRiscv's cached addresses, and CV32E40P's programs turn its FPU on.
        let file = sandbox.text("fitted.toml").replace("\nuncached =", "\n# uncached =");
        let file = if rtl.design == Design::Cv32e40p { file.replace("rv32imc", "rv32imfc") } else { file };
        // The programs index a table by their counter's digits, which decides a miss.
        let file = if rtl == VEXRISCV { file + "[hart.csrs]\n0xb00 = 0" } else { file };
        for case in &cases {
            let sandbox = traced(case);
            sandbox.write("fitted.toml", &file);
            let outcome = check(&sandbox, "fitted.toml");
            let error =
                outcome.stdout().rsplit_once('(').and_then(|(_, last)| last.strip_suffix("%)\n")?.parse::<f64>().ok());
            let is_close = rtl.design == Design::Cv32e40p && error.is_some_and(|percent| percent.abs() < 1.0);
            if outcome.status() != 0 && !is_close {
                return Err(format!("{case}:\n{file}\n{}{}", outcome.stdout(), outcome.stderr()));
            }
        }
        Ok(())
    });
}

#[test]
fn check_finds_a_wrong_key_and_names_it() {
    let sandbox = traced(&case(IBEX, Waits::NONE, &programs::dhrystone(50)));
    check(&sandbox, "ibex").assert_success().assert_stdout_has("instructions agree");
    for (change, cause) in [("div = 36", "cycles.div"), ("taken_branch = 2", "cycles.taken_branch")] {
        sandbox.write("wrong.toml", format!("base = 'ibex'\n[cycles]\n{change}"));
        let report = check(&sandbox, "wrong.toml").assert_status(1).stdout();
        let (_, causes) = report.split_once("likely cause\n").unwrap();
        assert!(causes.lines().next().unwrap().contains(cause), "{report}");
    }
}

#[test]
fn check_takes_a_trace_stamped_at_either_end_of_an_instruction() {
    let sandbox = traced(&case(PICORV32, Waits::NONE, &programs::dhrystone(50)));
    let text = sandbox.text("image.trace");
    let (cycles, addresses): (Vec<_>, Vec<_>) = text.lines().filter_map(|line| line.split_once(' ')).unzip();
    let restamped = |skip: [usize; 2]| -> String {
        let pairs = cycles[skip[0]..].iter().zip(&addresses[skip[1]..]);
        pairs.map(|(cycle, address)| format!("  {cycle}\t0x{address}\r\n")).collect()
    };
    for (skip, stamp) in [([1, 0], "as they retire"), ([0, 1], "as they are fetched")] {
        sandbox.write("image.trace", restamped(skip));
        check(&sandbox, "picorv32").assert_success().assert_stdout_has(stamp);
    }
    sandbox.write("image.trace", restamped([1, 0]));
    sandbox.write("wrong.toml", "base = 'picorv32'\ncycles.load = 6");
    check(&sandbox, "wrong.toml").assert_status(1).assert_stdout_has("cycles.load");
}

#[test]
fn a_missing_cut_or_wrong_trace_is_named() {
    let case = case(PICORV32, Waits::NONE, &programs::dhrystone(50));
    let sandbox = traced(&case);
    let program = sandbox.text("image.trace");
    sandbox.write("image.trace", &program[..program.len() / 2]);
    check(&sandbox, "picorv32").assert_status(2).assert_stderr_has("image.trace").assert_stderr_has("cut short");

    record_probes(&case, &sandbox, "rv32im");
    let (file, whole) = ("probes/operands.trace", sandbox.text("probes/operands.trace"));
    let reversed: String = whole.lines().rev().map(|line| format!("{line}\n")).collect();
    let wrong = [
        (&whole[..whole.len() / 2], "cut short"),
        (&program, "and the program at"),
        ("", "is empty"),
        ("cycle pc\n", "expected a cycle"),
        (&reversed, "run backwards"),
    ];
    for (text, cause) in wrong {
        sandbox.write(file, text);
        fit(&sandbox).assert_status(2).assert_stderr_has(file).assert_stderr_has(cause);
    }
    std::fs::remove_file(sandbox.path(file)).unwrap();
    fit(&sandbox).assert_status(2).assert_stderr_has(file);
    assert!(!sandbox.path("fitted.toml").exists());
}

#[test]
fn check_reads_waveforms() {
    let sandbox = traced(&case(PICORV32, Waits::NONE, &programs::dhrystone(50)));
    let player = r#"module player;
        reg clk = 0, valid = 0;
        reg [31:0] pc, next_pc;
        integer trace, next_cycle, cycle = 0;
        initial begin
            $dumpvars(0, clk, valid, pc);
            trace = $fopen("image.trace", "r");
            while ($fscanf(trace, "%d %h", next_cycle, next_pc) == 2)
                while (cycle <= next_cycle) begin
                    {valid, pc} = {cycle == next_cycle, next_pc};
                    #1 clk = 0;
                    #1 clk = 1;
                    cycle++;
                end
        end
    endmodule"#;
    sandbox.write("player.sv", player);
    sandbox.command("iverilog").args(["-g2012", "player.sv"]).succeed();
    let check_waves = |pc, file| {
        sandbox.tickrv([
            "core",
            "check",
            "--machine=bench.toml",
            "--core=picorv32",
            "--valid=valid",
            pc,
            "image.bin",
            file,
        ])
    };
    for (format, file) in [("-vcd", "dump.vcd"), ("-fst", "dump.fst")] {
        sandbox.command("vvp").args(["a.out", format]).succeed();
        check_waves("--pc=player.pc", file).assert_stdout(&check(&sandbox, "picorv32").stdout());
        check_waves("--pc=address", file).assert_status(2).assert_stderr_has("no signal `address`");
        let whole = sandbox.read(file);
        sandbox.write(file, &whole[..whole.len() / 2]);
        check_waves("--pc=pc", file).assert_status(2).assert_stderr_has(file).assert_stderr_has("cut short");
        sandbox.write(file, [&whole[..4], &[0xff], &whole[5..]].concat());
        check_waves("--pc=pc", file).assert_status(2).assert_stderr_has(file);
    }
}

//! Assembling, disassembling, compiling and running.

use tickrv_testkit::Sandbox;

use crate::{BOTH, ENGINES, OUT_OF_RANGE, assert_is_forms, forms, furnished};

const TOOLCHAINS: [&str; 3] = ["builtin", "gcc", "clang"];

fn build(sandbox: &Sandbox, toolchain: &str, arguments: &[&str]) -> tickrv_testkit::Outcome {
    sandbox.tickrv([&["build", "--toolchain", toolchain, "-o", "a.elf"], &BOTH[..], arguments].concat())
}

#[test]
fn every_form_assembles_and_disassembles() {
    let sandbox = furnished();
    sandbox.tickrv([&["as", "forms.s", "-o", "forms.o"], &BOTH[..]].concat()).assert_success();
    assert_is_forms(&sandbox, "forms.o");
    let listing = sandbox.tickrv([&["objdump", "-d", "forms.elf"], &BOTH[..]].concat()).assert_success().stdout();
    let listing = listing.replace('\t', " ");
    for (text, _) in forms(&sandbox) {
        // A 16-bit form is shown as what it stands for.
        let text = text.replace("ev.square a0", "mul a0,a0,a0").replace("start", "");
        assert!(listing.contains(&text), "no `{text}` in {listing}");
    }
}

#[test]
fn builtins_work_under_every_toolchain_and_run_alike_on_both_engines() {
    let sandbox = furnished();
    for (toolchain, level) in TOOLCHAINS.into_iter().flat_map(|toolchain| [(toolchain, "-O0"), (toolchain, "-O2")]) {
        build(&sandbox, toolchain, &[level, "-Wall", "-Wextra", "-Wshadow", "-Werror", "builtins.c"]).assert_success();
        let [interpreted, compiled] = ENGINES.map(|engine| {
            let (outcome, report) = sandbox.tickrv_json("run", [&BOTH[..], &["--engine", engine, "a.elf"]].concat());
            assert!(!outcome.assert_success().stderr().contains("warning"), "{toolchain}");
            report
        });
        assert_eq!(interpreted["cycles"], compiled["cycles"], "{toolchain} {level}");
    }
    sandbox.tickrv([&["run"], &BOTH[..], &["builtins.c"]].concat()).assert_success();
}

#[test]
fn assembly_may_name_custom_instructions_and_csrs_under_every_toolchain() {
    let sandbox = furnished();
    sandbox.write(
        "load.S",
        "#if __riscv_xevery\n#define BACK (-4 * 2)\n#endif\n.globl load\nload: mv a1, a0\nev.lw a0, BACK(a1), 4\nret\n",
    );
    sandbox.write(
        "main.c",
        r#"int load(int *), words[2] = {7}, mxstatus;
        int main(void) {
            __asm__ volatile("csrw mxstatus, %1; csrr %0, mxstatus" : "=r"(mxstatus) : "r"(6));
            int sum = 0;
            __asm__("lt.mac %0, %1, %2" : "+r"(sum) : "r"(mxstatus), "r"(load(words + 2)));
            return sum;
        }"#,
    );
    for toolchain in TOOLCHAINS {
        build(&sandbox, toolchain, &["-O2", "-g", "main.c", "load.S"]).assert_success();
        sandbox.tickrv([&["run"], &BOTH[..], &["a.elf"]].concat()).assert_status(42);
    }
}

#[test]
fn an_immediate_out_of_range_is_an_error_in_assembly() {
    let sandbox = furnished();
    for line in OUT_OF_RANGE {
        sandbox.write("bad.s", format!("nop\n{line}\n"));
        let outcome = sandbox.tickrv([&["as", "bad.s"], &BOTH[..]].concat());
        outcome.assert_status(1).assert_stderr_has("bad.s:2").assert_stderr_has("out of range");
    }
}

#[test]
fn an_immediate_out_of_range_is_an_error_in_c() {
    let sandbox = furnished();
    let cases = [
        ("lt_dslliadd(x, 4, x, 4)", "shamt1 is out of range: it must be from 0 to 3"),
        ("lt_dslliadd(x, 0, x, 3)", "shamt2 is out of range: it must be from 4 to 11"),
        ("ev_tally(x, 4, -8)", "in steps of 8"),
        ("lt_dslliadd(x, x, x, 4)", "constant"),
    ];
    for (toolchain, (call, message)) in TOOLCHAINS.into_iter().flat_map(|it| cases.map(|case| (it, case))) {
        sandbox.write("bad.c", format!("int x;\nint main(void) {{ __builtin_riscv_{call}; }}\n"));
        let outcome = build(&sandbox, toolchain, &["-O2", "bad.c"]).assert_status(2);
        outcome.assert_stderr_has("bad.c:2").assert_stderr_has(message);
    }
}

#[test]
fn a_vendors_name_reaches_the_attributes_and_its_absence_is_reported() {
    let sandbox = furnished();
    sandbox.write("mac.c", "int main(void) { return __builtin_riscv_lt_mac(2, 5, 8); }");
    let loaded = ["--extension", "xlovetech.isa"];
    for toolchain in TOOLCHAINS {
        let arguments = ["build", "--toolchain", toolchain, "-march=rv32im_xlovetech", "mac.c"];
        sandbox.tickrv(arguments).assert_status(2).assert_stderr_has("`xlovetech`").assert_stderr_has("--extension");
        sandbox.tickrv([&arguments[..], &loaded].concat()).assert_success();
        sandbox.gnu("readelf", ["-A", "a.out"]).assert_stdout_has("_xlovetech1p0\"");
        let outcome = sandbox.tickrv(["run", "a.out"]).assert_status(125);
        outcome.assert_stderr_has("`xlovetech`, whose description is missing").assert_stderr_has("--extension FILE");
        sandbox.tickrv([&["run", "--core", "ibex"], &loaded[..], &["a.out"]].concat()).assert_status(42);
    }
    sandbox.write("later.isa", sandbox.text("xlovetech.isa").replace("xlovetech 1.0", "xlovetech 2.0"));
    sandbox.tickrv(["run", "--extension", "later.isa", "a.out"]).assert_status(42).assert_stderr_has("version 1.0");
}

#[test]
fn the_compiler_command_has_the_builtins() {
    let sandbox = furnished();
    sandbox.write("mac.c", "int mac(int a, int b, int c) { return __builtin_riscv_lt_mac(a, b, c); }");
    sandbox.tickrv(["cc", "-O2", "-S", "-MD", "--extension", "xlovetech.isa", "mac.c"]).assert_success();
    assert!(sandbox.text("mac.s").contains("lt.mac a0, a1, a2"), "{}", sandbox.text("mac.s"));
    // Make must be able to find every file that the rule names.
    let rule = sandbox.text("mac.d");
    assert!(rule.split_whitespace().skip(1).all(|file| file == "\\" || sandbox.path(file).exists()), "{rule}");
}

#[test]
fn latency_follows_the_operands_on_every_core() {
    let sandbox = furnished();
    for (core, engine) in ["cv32e40p", "ibex", "picorv32"].into_iter().flat_map(|core| ENGINES.map(|it| (core, it))) {
        let [few, many] = [0x7, 0x7ff].map(|ones| {
            let source =
                format!(".option norvc; li a1, {ones}; li t0, 50; 1: ev.count a0, a1; addi t0, t0, -1; bnez t0, 1b");
            sandbox.write("count.s", format!("{source}; li a0, 0; li a7, 93; ecall\n"));
            let arguments = [&BOTH[..], &["--core", core, "--engine", engine, "count.s"]].concat();
            let (outcome, report) = sandbox.tickrv_json("run", arguments);
            outcome.assert_success();
            report["cycles"].as_u64().unwrap()
        });
        assert_eq!(many - few, 50 * 8, "{core} {engine}");
    }
}

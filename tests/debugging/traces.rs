use tickrv_testkit::{Outcome, Sandbox, sandbox};

use crate::{VIRT, assembled, assert_in_order, built};

const EFFECTS: &str = "
    la sp, 1f; la t0, handler; csrw mtvec, t0; li t0, 0x2000; csrs mstatus, t0
    li a0, 7; fcvt.s.w f0, a0; li a1, 3; fcvt.s.w f1, a1; fdiv.s f15, f0, f1; fdiv.s f1, f0, f1; fcvt.w.s x1, f15
    fscsr a1, zero; fsw f15, 0(sp); lb a2, 1(sp); sh a2, 6(sp); sb a2, 5(sp); lw zero, 0(sp); amoadd.w a3, a0, (sp)
    ecall
    .option rvc; c.li a0, 1; c.swsp a0, 4(sp); .option norvc
    la t0, tohost; sw a0, 0(t0); sw zero, 4(t0)
    handler: csrr t0, mepc; addi t0, t0, 4; csrw mepc, t0; mret
    .balign 64; 1: .space 64; .globl tohost, fromhost; tohost: .dword 0; fromhost: .dword 0";

/// What `spike --isa=rv32imafc --priv=m --log-commits` printed for that program, between its boot ROM and the exit.
const SPIKE: &str = "\
core   0: 3 0x80000000 (0x00000117) x2  0x80000000
core   0: 3 0x80000004 (0x08010113) x2  0x80000080
core   0: 3 0x80000008 (0x00000297) x5  0x80000008
core   0: 3 0x8000000c (0x06428293) x5  0x8000006c
core   0: 3 0x80000010 (0x30529073) c773_mtvec 0x8000006c
core   0: 3 0x80000014 (0x000022b7) x5  0x00002000
core   0: 3 0x80000018 (0x3002a073) c768_mstatus 0x00003800
core   0: 3 0x8000001c (0x00700513) x10 0x00000007
core   0: 3 0x80000020 (0xd0057053) f0  0x40e00000 c768_mstatus 0x80007800
core   0: 3 0x80000024 (0x00300593) x11 0x00000003
core   0: 3 0x80000028 (0xd005f0d3) f1  0x40400000
core   0: 3 0x8000002c (0x181077d3) c1_fflags 0x00000001 f15 0x40155555
core   0: 3 0x80000030 (0x181070d3) f1  0x40155555 c1_fflags 0x00000001
core   0: 3 0x80000034 (0xc007f0d3) x1  0x00000002 c1_fflags 0x00000001
core   0: 3 0x80000038 (0x003015f3) c1_fflags 0x00000000 c2_frm 0x00000000 x11 0x00000001
core   0: 3 0x8000003c (0x00f12027) mem 0x80000080 0x40155555
core   0: 3 0x80000040 (0x00110603) x12 0x00000055 mem 0x80000081
core   0: 3 0x80000044 (0x00c11323) mem 0x80000086 0x0055
core   0: 3 0x80000048 (0x00c102a3) mem 0x80000085 0x55
core   0: 3 0x8000004c (0x00012003) mem 0x80000080
core   0: 3 0x80000050 (0x00a126af) x13 0x40155555 mem 0x80000080 mem 0x80000080 0x4015555c
core   0: 3 0x8000006c (0x341022f3) x5  0x80000054
core   0: 3 0x80000070 (0x00428293) x5  0x80000058
core   0: 3 0x80000074 (0x34129073) c833_mepc 0x80000058
core   0: 3 0x80000078 (0x30200073) c768_mstatus 0x80007880 c784_mstatush 0x00000000 c1957_tcontrol 0x00000000
core   0: 3 0x80000058 (0x4505) x10 0x00000001
core   0: 3 0x8000005a (0xc22a) mem 0x80000084 0x00000001
core   0: 3 0x8000005c (0x00000297) x5  0x8000005c
core   0: 3 0x80000060 (0x06428293) x5  0x800000c0
core   0: 3 0x80000064 (0x00a2a023) mem 0x800000c0 0x00000001
core   0: 3 0x80000068 (0x0002a223) mem 0x800000c4 0x00000000
";

const BOOT_ROM: &str = "\
core   0: 3 0x00001000 (0x00000297) x5  0x00001000
core   0: 3 0x00001004 (0x02028593) x11 0x00001020
core   0: 3 0x00001008 (0xf1402573) x10 0x00000000
core   0: 3 0x0000100c (0x0182a283) x5  0x80000000 mem 0x00001018
core   0: 3 0x00001010 (0x00028067)
";

fn run(sandbox: &Sandbox, options: &str) -> Outcome {
    sandbox.tickrv(["run"].into_iter().chain(options.split(' ')).chain(["guest.elf"]))
}

#[test]
fn the_commit_log_is_spikes() {
    let sandbox = assembled(VIRT, EFFECTS);
    sandbox.write("machine-only.toml", "name = 'machine-only'\nisa = 'rv32imafc'\n[privilege]");
    run(&sandbox, "--core machine-only.toml --log-commits -").assert_success().assert_stdout(SPIKE);
}

#[test]
fn the_readable_trace_gives_effects_and_stalls() {
    let source = "la a0, word; lw a1, 0(a0); addi a1, a1, 1; sh a1, 0(a0); jal finish
        finish: la t0, handler; csrw mtvec, t0; ecall; handler: exit; .data; word: .word 41";
    let trace = run(&assembled(VIRT, source), "--trace -").assert_success().stdout();
    let lines: Vec<String> = trace.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")).collect();
    assert_in_order(&lines[3], &["2 80000008 _start+0x8 lw a1,0(a0) a1=00000029 from [8000"]);
    assert_eq!(lines[4], "3 8000000c _start+0xc addi a1,a1,1 a1=0000002a +1 load-use");
    assert!(lines[5].starts_with("5 ") && lines[5].ends_with("]=002a"), "{trace}");
    assert_in_order(&lines[6], &["<finish> ra=80000018 +1 jump"]);
    assert_in_order(&trace, &["mtvec=80000028", "ecall", "environment call, to 80000028", "handler"]);
}

#[test]
fn a_trace_changes_nothing_and_its_parts_are_parts_of_the_whole() {
    let sandbox = built("squares", "-O1 --toolchain gcc");
    let (plain, report) = sandbox.tickrv_json("run", ["guest.elf"]);
    let traced = |options: &str| {
        let outcome = run(&sandbox, &format!("--json report.json --trace trace --log-commits log {options}"));
        assert_eq!((outcome.stdout(), sandbox.json("report.json")), (plain.stdout(), report.clone()));
        let trace: Vec<String> = sandbox.text("trace").lines().skip(1).map(str::to_owned).collect();
        assert_eq!(trace.len(), sandbox.text("log").lines().count());
        trace
    };
    let whole = traced("--engine interp");
    assert_eq!(report["instructions"], whole.len());
    let field = |line: &str, index: usize| line.split_whitespace().nth(index).unwrap().to_owned();
    let part = |keep: &dyn Fn(u64, &str) -> bool| {
        let lines = whole.iter().filter(|line| keep(field(line, 0).parse().unwrap(), &field(line, 2)));
        let lines: Vec<String> = lines.cloned().collect();
        assert!(!lines.is_empty());
        lines
    };
    assert_eq!(traced("--engine jit --trace-cycles 1e3..2000"), part(&|cycle, _| (1000..2000).contains(&cycle)));
    assert_eq!(traced("--engine jit --trace-function square"), part(&|_, place| place.starts_with("square")));
    let later = part(&|cycle, place| cycle >= 1000 && (place.starts_with("square") || place.starts_with("scaled")));
    assert_eq!(traced("--trace-function square --trace-function scaled --trace-cycles 1000.."), later);
    let printing = traced("--trace-function printf");
    assert_eq!(printing.iter().filter(|line| field(line, 2) == "printf").count(), 5);
    assert!(printing.iter().all(|line| !field(line, 2).starts_with("main")) && printing.len() > whole.len() / 2);
}

#[test]
fn a_function_goes_by_its_plainest_name_and_is_found_by_any() {
    let sandbox = assembled(VIRT, "jal put; exit; function put; function iput; ret; end iput; end put");
    for name in ["put", "iput"] {
        run(&sandbox, &format!("--trace - --trace-function {name}")).assert_success().assert_stdout_has(" put ");
    }
}

#[test]
fn mistaken_options_are_refused_before_the_run() {
    let sandbox = assembled(VIRT, "exit");
    for (options, complaint) in [
        ("--trace t --trace-function absent", "no function \"absent\""),
        ("--trace t --trace-cycles 9..3", "the range is empty"),
        ("--trace-cycles 1..3", "--trace"),
        ("--trace t --log-commits ./t", "two options would write this file"),
        ("--log-commits guest.elf", "would overwrite an input"),
        ("--log-commits /dev/full", "cannot write"),
        ("--profile out.svg", ".folded"),
        ("--gdb 0 --profile -", "cannot be used with"),
    ] {
        run(&sandbox, options).assert_status(2).assert_stderr_has(complaint);
    }
}

#[test]
fn an_endless_trace_ends_with_its_reader() {
    let sandbox = assembled(VIRT, "1: addi a0, a0, 1; j 1b");
    let script = "{ \"$0\" run --log-commits - guest.elf; echo $? >status; } | head -n 1";
    sandbox.command("sh").args(["-c", script]).arg(tickrv_testkit::tickrv_path!()).succeed().assert_stdout_has("x10");
    assert_eq!(sandbox.text("status"), "141\n");
}

fn diff(theirs: impl AsRef<[u8]>, options: &[&str]) -> Outcome {
    let sandbox = sandbox!();
    sandbox.write("ours", SPIKE);
    sandbox.write("theirs", theirs);
    sandbox.tickrv([&["trace", "diff", "ours", "theirs"], options].concat())
}

#[test]
fn logs_that_say_the_same_agree() {
    let utf16 = format!("\u{feff}{SPIKE}").encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<u8>>();
    let chatty = SPIKE.replace('\n', "\r\ncore   0: 0x80000000 (0x00000013) nop\r\n[bench] tick\r\n");
    let wide = SPIKE.replace(" 0x8", " 0xFFFFFFFF8").replace("x2  ", "x 2 ").replace("core   0", "core 0");
    let with_zero = SPIKE.replace("(0x00012003)", "(0x00012003) x0 0x1");
    let count = format!("agree on {} instructions", SPIKE.lines().count());
    for theirs in [utf16, chatty.into(), wide.into(), with_zero.into(), format!("{BOOT_ROM}{}", SPIKE.trim()).into()] {
        diff(theirs, &[]).assert_success().assert_stdout_has(&count);
    }
}

#[test]
fn the_first_difference_is_shown_with_its_context() {
    let report = diff(format!("{BOOT_ROM}{}", SPIKE.replace("x12 0x00000055", "x12 0x00000056")), &["-C", "2"]);
    let report = report.assert_status(1).stdout();
    let expected = [
        "instruction 17\n",
        "fscsr",
        "fsw",
        "\n- ",
        "lb a2,1(sp)",
        "\n+ ",
        "ours:17 has x12 (a2) = 0x00000055",
        "theirs:22 has x12 (a2) = 0x00000056",
    ];
    assert_in_order(&report, &expected);
    assert_eq!(report.lines().count(), 7, "{report}");

    let shorter: String = SPIKE.split_inclusive('\n').take(9).collect();
    let other_csr = SPIKE.replace(" c1957_tcontrol 0x00000000", "");
    for (theirs, says, ignored) in [
        (shorter, "theirs has ended", "length"),
        (other_csr, "has CSR 0x7a5", "csrs"),
        (SPIKE.replace(" 0x0055\n", " 0x0155\n"), "a store of 0x155", "memory"),
    ] {
        diff(&theirs, &[]).assert_status(1).assert_stdout_has(says);
        diff(&theirs, &["--ignore", ignored]).assert_success();
    }
}

#[test]
fn what_is_no_log_is_refused() {
    diff("", &[]).assert_status(2).assert_stderr_has("theirs: this is not a commit log");
    diff(SPIKE.replace("x12 0x00000055", "x12 0xxxxxxxxx"), &[])
        .assert_status(2)
        .assert_stderr_has("theirs:17: cannot read");
    diff(vec![b'x'; 1 << 20], &[]).assert_status(2).assert_stderr_has("too long");
}

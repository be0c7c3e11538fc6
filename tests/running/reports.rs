//! The report, `--print`, `--expect`, `--json`, `--breakdown` and `--signature`.

use crate::{FPGA, OPEN, VIRT, assembled, run, run_json};

const VALUES: &str = "j .; .data; .globl begin_signature, end_signature; begin_signature:
    floats: .float -0.5, 0.1, 1e-30; minus: .word -2; wide: .double 0.1; end_signature:";

const MIXED_WORK: &str = "
    li s0, 1000; li s1, 7
1:  sw s0, -4(sp); lw t0, -4(sp); div t0, t0, s1; mulh t0, t0, t0; fcvt.s.w f0, s0; fsqrt.s f0, f0; fmv.x.w t0, f0
    call leaf; addi s0, s0, -1; bnez s0, 1b
    exit zero
leaf: ret";

#[test]
fn values_print_in_their_types() {
    let sandbox = assembled(FPGA, VALUES);
    let places = "floats:f32:3 floats+4:f32 minus:i32 minus:u32 minus:i8:2 minus:x16 wide-4:i16 wide:f64 0x80:x32";
    run(&sandbox, &format!("--print {} guest.elf", places.replace(' ', " --print "))).assert_success().assert_stdout(
        "floats = -0.5 0.1 1e-30\nfloats+4 = 0.1\nminus = -2\nminus = 4294967294\nminus = -2 -1\nminus = 0xfffe\n\
         wide-4 = -2\nwide = 0.1\n0x80 = 0x0000006f\n",
    );
}

#[test]
fn a_value_starts_its_own_line() {
    let sandbox = assembled(VIRT, "li t0, 0x10000000; li t1, 'x'; sb t1, 0(t0); exit zero; .data; v: .word 1");
    run(&sandbox, "--print v:u32 guest.elf").assert_stdout("x\nv = 1\n");
    run(&sandbox, "guest.elf").assert_stdout("x");
}

#[test]
fn an_expectation_decides_the_status() {
    let sandbox = assembled(FPGA, VALUES);
    for holds in ["floats+4:f32=0.1", "floats:f32=-0.5001~1e-3", "minus:i32=-2", "minus:i32=0xfffffffe", "minus:i8=0~2"]
    {
        run(&sandbox, &format!("--expect {holds} guest.elf")).assert_success();
    }
    for fails in ["floats:f32=-0.5001", "floats:f32=0.5~0.9", "floats:f32=nan~1", "minus:f32=0~1e30", "minus:i8=0~1"] {
        run(&sandbox, &format!("--expect {fails} guest.elf")).assert_status(1).assert_stderr_has("was expected");
    }
    run(&sandbox, "--expect minus:i32=-2 --machine open guest.elf").assert_status(125);
}

#[test]
fn a_bad_place_is_refused_before_the_run() {
    let sandbox = assembled(VIRT, "1: addi t0, t0, 1; j 1b");
    let cases = [
        ("--print nowhere:u32", "no symbol `nowhere`"),
        ("--print 0x87fffffe:u32", "not memory"),
        ("--print _start+0xffffffff:u8", "not an address"),
        ("--print _start:float", "no type"),
        ("--print _start", "a type"),
        ("--print _start:u32:0", "count"),
        ("--expect _start:u8=256", "cannot hold"),
        ("--expect _start:f32=1~-1", "tolerance"),
        ("--signature out", "begin_signature"),
    ];
    for (option, words) in cases {
        run(&sandbox, &format!("{option} guest.elf")).assert_status(2).assert_stderr_has(words);
    }
    sandbox.tickrv(["run", "--json", "guest.elf", "guest.elf"]).assert_status(2).assert_stderr_has("overwrite");
    sandbox.tickrv(["run", "--json", "no/report.json", "guest.elf"]).assert_status(2).assert_stderr_has("no/report");
}

#[test]
fn counts_repeat_and_cycles_are_not_instructions() {
    let sandbox = assembled(OPEN, MIXED_WORK);
    let (outcome, report) = run_json(&sandbox, "--clock 1kHz guest.elf");
    assert_eq!(sandbox.tickrv_json("run", ["--clock", "1000", "guest.elf"]).1, report);
    assert_eq!(run_json(&sandbox, "--clock 1kHz --portable-floats guest.elf").1, report);
    let [cycles, instructions] = ["cycles", "instructions"].map(|key| report[key].as_u64().unwrap());
    assert!(cycles > 3 * instructions, "{report}");
    outcome
        .assert_stdout("")
        .assert_stderr_has(&format!("instructions  {instructions}\ncycles        {cycles}\nCPI "))
        .assert_stderr_has(&format!("{} s at 1 kHz", cycles as f64 / 1000.0));
    assert_eq!(run(&sandbox, "--quiet guest.elf").stderr(), "");
}

#[test]
fn the_breakdown_adds_up_and_changes_no_count() {
    let sleeps = "li t0, 0x2004000; li t1, 900; sw t1, 0(t0); li t0, 0x80; csrw mie, t0; wfi; exit zero";
    let by_htif = "la t0, tohost; li t1, 1; sw t1, 0(t0); 1: addi t2, t2, 1; j 1b; .data; .align 3; tohost: .dword 0";
    let interrupted = "la t0, handler; csrw mtvec, t0; li s9, 0x2004000; li t0, 0x80; csrw mie, t0; csrsi mstatus, 8
        li s1, 40; 1: lw t0, 0(s2); addi t0, t0, 1; nop; blt s0, s1, 1b; j .
        handler: csrr t2, mcause; bltz t2, 2f; la s2, handler; mret
        2: addi s0, s0, 1; lw t3, 0(s9); addi t3, t3, 37; sw t3, 0(s9); li t3, 50; bne s0, t3, 3f; finish zero; 3: mret";
    let rewritten = "la s0, 2f; li s1, 20; 1: lw t0, 0(s0); li t1, 1 << 20; add t0, t0, t1; sw t0, 0(s0)
        2: li a0, 0; nop; blt a0, s1, 1b; exit zero";
    let cases = [
        (OPEN, MIXED_WORK, "issue load-use branch jump multiply divide float"),
        (VIRT, sleeps, "sleep"),
        (VIRT, by_htif, "issue"),
        (VIRT, interrupted, "system"),
        (VIRT, rewritten, "branch"),
    ];
    for (address, source, causes) in cases {
        let sandbox = assembled(address, source);
        let (outcome, report) = run_json(&sandbox, "--breakdown guest.elf");
        let parts = report["breakdown"].as_object().unwrap();
        assert_eq!(report["cycles"], parts.values().map(|part| part.as_u64().unwrap()).sum::<u64>(), "{source}");
        assert_eq!(report["cycles"], run_json(&sandbox, "guest.elf").1["cycles"]);
        for cause in causes.split(' ') {
            assert!(parts[cause] != 0 && outcome.stderr().contains(&format!("% {cause}\n")), "{cause}: {outcome}");
        }
    }
}

#[test]
fn costs_are_called_estimates_only_when_the_core_lacks_what_ran() {
    let atomic = "amoadd.w t0, t0, (sp)";
    run(&assembled(OPEN, &format!("{atomic}; exit zero")), "guest.elf").assert_stderr_has("cv32e40p lacks A");
    let outcome = run(&assembled(OPEN, &format!("j 1f; {atomic}; 1: exit zero")), "guest.elf");
    assert!(!outcome.stderr().contains("estimates"), "{outcome}");
}

#[test]
fn a_signature_has_one_number_a_line() {
    let sandbox = assembled(FPGA, VALUES);
    run(&sandbox, "--signature out guest.elf").assert_success();
    assert_eq!(sandbox.text("out"), "bf000000\n3dcccccd\n0da24260\nfffffffe\n9999999a\n3fb99999\n");
    run(&sandbox, "--signature out --signature-granularity 16 guest.elf").assert_success();
    assert_eq!(sandbox.text("out"), "fffffffe0da242603dcccccdbf000000\n00000000000000003fb999999999999a\n");
}

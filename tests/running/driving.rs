//! `--until` and `--vcd`.

use crate::{VIRT, assembled, run, run_json};

/// Prints `0` to `9` and a line's end, again and again, in six instructions a digit.
const DIGITS: &str = r"li s0, 0x10000000
    line: li a0, '0'; 1: jal put; addi a0, a0, 1; li t0, ':'; bne a0, t0, 1b
    li a0, '\r'; jal put; li a0, '\n'; jal put; j line
    put: sb a0, 0(s0); ret";

#[test]
fn until_stops_just_after_the_instruction_that_completes_the_text() {
    let sandbox = assembled(VIRT, DIGITS);
    for options in ["", "--trace t ", "--trace t --trace-function put ", "--profile p.txt "] {
        let (outcome, report) = run_json(&sandbox, &format!("{options}--until 34 --expect a0=0x34 guest.elf"));
        outcome.assert_success().assert_stdout("01234");
        assert_eq!((&report["stop"], &report["instructions"]), (&"until".into(), &(2 + 4 * 6 + 2).into()));
    }
    run(&sandbox, "--until 9\n0 guest.elf").assert_success().assert_stdout("0123456789\r\n0");
    run(&sandbox, "--until 3 --expect a0=0 guest.elf").assert_status(1);
}

#[test]
fn a_text_that_never_shows_is_a_failure() {
    let never = "the console never showed \"90\"";
    run(&assembled(VIRT, DIGITS), "--until 90 --max-cycles 1e4 guest.elf").assert_status(124).assert_stderr_has(never);
    run(&assembled(VIRT, "finish zero"), "--until 90 guest.elf").assert_status(1).assert_stderr_has(never);
}

#[test]
fn until_sees_what_host_calls_print() {
    let sandbox = assembled(VIRT, "1: la a1, text; semihost 4; j 1b; text: .asciz \"ready\"");
    run(&sandbox, "--until dyr guest.elf").assert_success().assert_stdout("readyready");
}

#[test]
fn waveforms_have_each_change_at_its_time() {
    let source = "li s0, 0x20000000; li t0, 5; sw t0, 0(s0); sw t0, 0(s0); sw zero, 0(s0)
        li t0, 0x80; csrw mie, t0; li t0, 0x2004000; li t1, 1000; sw t1, 0(t0); sw zero, 4(t0); wfi; exit zero";
    let sandbox = assembled(VIRT, source);
    let machine = "clock_hz = 50_000_000\ntimer_divisor = 1\nreset.pc = 0x8000_0000
        memory = [{ name = 'ram', base = 0x8000_0000, size = '64 KiB' }]
        device = [{ kind = 'gpio', name = 'leds', base = 0x2000_0000, parameters.bits = 4 }, { kind = 'clint', base = 0x200_0000 }]";
    sandbox.write("board.toml", machine);
    let (outcome, report) = run_json(&sandbox, "--machine board.toml --vcd out.vcd guest.elf");
    outcome.assert_success();
    let dump = sandbox.text("out.vcd");
    let id = |declaration: &str| dump.lines().find(|it| it.ends_with(declaration)).unwrap().split(' ').nth(3).unwrap();
    let (out, timer, end) = (id(" out $end"), id(" mtip $end"), report["cycles"].as_u64().unwrap() * 20);
    assert!(dump.starts_with("$timescale 1 ns $end\n") && dump.contains("$scope module leds $end"), "{dump}");
    assert!(dump.contains(&format!("$end\n#40\nb0101 {out}\n#80\nb0000 {out}\n")), "{dump}");
    assert!(dump.ends_with(&format!("\n#20000\n1{timer}\n#{end}\n")), "{dump}");
}

//! Steps that drive a guest through its console, its pins and its memory.

use tickrv_testkit::serde_json::{Value, json};
use tickrv_testkit::{Sandbox, sandbox};

const MACHINE: &str = "
    reset.pc = 0x8000_0000
    memory = [{ name = 'ram', base = 0x8000_0000, size = '64 KiB' }]
    device = [
        { kind = 'uart16550', name = 'uart', base = 0x1000_0000 },
        { kind = 'gpio', name = 'gpio', base = 0x2000_0000, parameters.bits = 4 },
        { kind = 'finisher', base = 0x10_0000 },
    ]";

/// Prompts with `>`, counts the keys, and answers each with the next letter. `p` copies the input pins to the outputs
/// after a while, `s` sleeps for ever, and `q` exits.
const SHELL: &str = r"
    .globl _start; _start: li s0, 0x10000000; li s1, 0x20000000; la s2, keys
    prompt: li t0, '>'; sb t0, 0(s0)
    1: lbu t0, 5(s0); andi t0, t0, 1; beqz t0, 1b; lbu a0, 0(s0)
    got_key: lw t0, 0(s2); addi t0, t0, 1; sw t0, 0(s2)
    addi t0, a0, 1; sb t0, 0(s0); li t0, '\r'; sb t0, 0(s0); li t0, '\n'; sb t0, 0(s0)
    li t0, 'q'; beq a0, t0, quit; li t0, 's'; beq a0, t0, sleep; li t0, 'p'; bne a0, t0, prompt
    li t0, 500; 2: addi t0, t0, -1; bnez t0, 2b; lw t0, 4(s1); sw t0, 0(s1); j prompt
    sleep: wfi; j sleep
    quit: li t0, 0x5555; li t1, 0x100000; sw t0, 0(t1)
    .data; keys: .word 0";

/// The result of each test, which every engine must agree on.
fn results(sandbox: &Sandbox, tests: &[&str]) -> Vec<Value> {
    let tests = tests.iter().enumerate().map(|(index, keys)| format!("[[test]]\nname = '{index}'\n{keys}\n"));
    let defaults = "[defaults]\nprogram = 'guest.elf'\nmachine = 'board.toml'\nmax_cycles = 1e6\n";
    sandbox.write("suite.toml", format!("{defaults}{}", tests.collect::<String>()));
    let [first, others @ ..] =
        ["interp", "jit", "auto"].map(|engine| sandbox.tickrv_json("test", ["--engine", engine, "suite.toml"]).1);
    assert!(others.iter().all(|other| *other == first), "the engines differ: {first:#}\n{others:#?}");
    first["tests"].as_array().unwrap().clone()
}

fn shell() -> Sandbox {
    let sandbox = sandbox!();
    sandbox.write("board.toml", MACHINE);
    sandbox.assemble("guest.elf", 0x8000_0000, SHELL);
    sandbox
}

#[test]
fn steps_type_wait_set_and_check() {
    let tests = [
        r#"stdout = ">b\n>c\n>q\n"
        steps = [
            { wait = ">", budget = 10 },
            { expect = "keys:u32=0" },
            { send = "ab" },
            { wait = "b\n>" },
            { wait_symbol = "got_key" },
            { expect = "a0=98" },
            { set = "keys:u32=40" },
            { set = "gpio.in=5" },
            { delay = 100 },
            { expect = "keys:u32=41" },
            { wait = "c" },
            { send = "p", budget = 1e4 },
            { expect = "gpio.out=0" },
            { expect = "gpio.out=5", budget = 1e4 },
            { expect = "gpio.output=5" },
            { expect = "0x20000004:u32=5" },
        ]"#,
        "steps = [{ send = 's' }, { wait = 't' }, { wait_cycle = 5e5 }, { set = 'gpio.output=3' }, { expect = 'gpio.out=3' }]",
        "steps = [{ wait = '>' }, { send = 'q' }]",
        "status = 0\nsteps = [{ send = 'q' }, { wait = 'r' }]",
    ];
    let results = results(&shell(), &tests);
    results.iter().for_each(|test| assert_eq!(test["result"], "passed", "{test:#}"));
    assert_eq!(results.iter().map(|test| &test["stop"]).collect::<Vec<_>>(), ["steps", "steps", "exit", "exit"]);
    // Five instructions of one cycle each, and then the store that prints.
    assert_eq!([&results[0]["step_cycles"][0], &results[0]["step_cycles"][2]], [6, 6]);
    assert_eq!(results[1]["cycles"], 500_000);
}

#[test]
fn a_step_loads_a_second_program() {
    let sandbox = shell();
    sandbox.assemble("second.elf", 0x8000_8000, "li a0, 9; li a7, 93; ecall; .bss; .word 0");
    sandbox.write("second.bin", crate::countdown(1, 9));
    let tests =
        ["'second.elf'", "'second.bin', base = 0x8000_8000", "'second.bin'", "'second.bin', base = 0x8000_fffc"];
    let tests = tests
        .map(|it| format!("status = 9\nsteps = [{{ wait = '>' }}, {{ load = {it} }}, {{ set = 'pc=0x80008000' }}]"));
    let results = results(&sandbox, &tests.each_ref().map(String::as_str));
    for (test, problem) in results.iter().zip(["", "", "needs a `base`", "is not all memory"]) {
        assert_eq!(test["result"] == "passed", problem.is_empty(), "{test:#}");
        assert!(test["problems"][0].as_str().unwrap_or("").contains(problem), "{test:#}");
    }
}

#[test]
fn a_step_that_fails_is_named_with_its_cause() {
    let tests = [
        (
            "[{ wait = '>' }, { wait = '>', budget = 500 }]",
            "step 2 (wait = \">\"): not within its budget of 500 cycles from cycle 6",
        ),
        ("[{ send = 'q' }, { wait = 'never' }]", "the run stopped first"),
        ("[{ wait_symbol = 'quit' }]", "cycle limit at"),
        ("[{ delay = 100, budget = 50 }]", "not within its budget"),
        ("[{ expect = 'gpio.out=1' }]", "gpio.out is 0x00000000, and was expected to be 0x00000001; at cycle 0"),
        ("[{ wait = 'x' }, { wait_symbol = 'absent' }]", "step 2 (wait_symbol = \"absent\"): there is no symbol"),
        ("[{ set = 'gpio.out=1' }]", "it is not an input"),
        ("[{ set = 'gpio.in=16' }]", "too few bits"),
        ("[{ expect = 'gpio.led=1' }]", "there is no register, pin or symbol `gpio.led`"),
    ];
    let keys = tests.map(|(steps, _)| format!("steps = {steps}"));
    let results = results(&shell(), &keys.each_ref().map(String::as_str));
    for ((_, problem), test) in tests.iter().zip(&results) {
        assert!(test["result"] != "passed" && test["problems"][0].as_str().unwrap().contains(problem), "{test:#}");
    }
    assert_eq!(results[0]["step_cycles"], json!([6]));
    assert!(results[0]["messages"].as_str().unwrap().contains("polling the register `uart.lsr`"), "{:#}", results[0]);
}

#[test]
fn a_wrong_step_is_refused_at_its_line() {
    let sandbox = sandbox!();
    for (step, cause) in [("", "has one of"), ("wait = 'a', send = 'b'", "has one of"), ("wait = ''", "no text")] {
        sandbox.write("suite.toml", format!("[[test]]\nprogram = 'a'\nsteps = [\n{{ {step} }}]"));
        sandbox
            .tickrv(["test", "suite.toml"])
            .assert_status(2)
            .assert_stderr_has("suite.toml:4")
            .assert_stderr_has(cause);
    }
}

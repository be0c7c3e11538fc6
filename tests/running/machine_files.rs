//! Users' own machines.

use crate::{assembled, run, run_json};

const BOARD: &str = r#"
name = "tiny"
isa = "rv32im"
core = "picorv32"
clock_hz = 12_000_000

[reset]
pc = 0x1000
sp = 0x4000

[[memory]]
name = "ram"
base = 0x1000
size = "12 KiB"

[[device]]
kind = "console"
base = 0x9000_0000

[[device]]
kind = "exit"
base = 0x9000_0004

[[device]]
kind = "ignore"
base = 0x9000_0008
"#;

const GUEST: &str =
    "li s0, 0x90000000; li t0, 'A'; sw t0, -4(sp); lw t1, -4(sp); sw t1, 0(s0); sw t1, 8(s0); sw t1, 4(s0); j .";

#[test]
fn a_machine_file_gives_the_memory_devices_core_and_clock() {
    let sandbox = assembled(0x1000, GUEST);
    sandbox.write("tiny.toml", BOARD);
    let (outcome, report) = run_json(&sandbox, "--machine tiny.toml guest.elf");
    outcome.assert_status(65).assert_stdout("A").assert_stderr_has("tiny, core picorv32").assert_stderr_has("12 MHz");

    let as_notepad_saves_it = format!("\u{feff}{}", BOARD.trim().replace('\n', "\r\n"));
    let as_powershell_does: Vec<u8> = as_notepad_saves_it.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [as_notepad_saves_it.into_bytes(), as_powershell_does, [b"# caf\xe9", BOARD.as_bytes()].concat()] {
        sandbox.write("tiny.toml", bytes);
        assert_eq!(run_json(&sandbox, "--machine tiny.toml guest.elf").1, report);
    }
}

#[test]
fn the_manuals_example_builds_and_runs_a_program() {
    let manual = include_str!("../../docs/machines.md");
    let sandbox = tickrv_testkit::sandbox!();
    sandbox.write("soc.toml", manual.split("```toml").nth(1).unwrap().split("```").next().unwrap());
    sandbox.write("hello.c", "#include <stdio.h>\nint n = 3;\nint main(void) { puts(\"hi\"); return ++n; }\n");
    run(&sandbox, "--machine soc.toml hello.c").assert_status(4).assert_stdout("hi\n").assert_stderr_has("my-soc");
}

#[test]
fn wait_states_cost_cycles() {
    let sandbox = assembled(0x1000, GUEST);
    let cycles = ["", "data_wait = 2", "wait = 2"].map(|waits| {
        sandbox.write("tiny.toml", BOARD.replace("KiB\"", &format!("KiB\"\n{waits}")));
        run_json(&sandbox, "--machine tiny.toml guest.elf").1["cycles"].as_u64().unwrap()
    });
    assert!(cycles[0] < cycles[1] && cycles[1] < cycles[2], "{cycles:?}");
}

#[test]
fn a_core_file_is_found_beside_the_machine_file() {
    let sandbox = assembled(0x1000, GUEST);
    sandbox.write("boards/tiny.toml", BOARD.replace("picorv32", "mine.toml"));
    sandbox.write("boards/mine.toml", include_str!("../../sim/timing/cores/ibex.toml"));
    run(&sandbox, "--machine boards/tiny.toml guest.elf").assert_status(65).assert_stderr_has("core ibex");
}

#[test]
fn the_machines_isa_holds_but_always_has_csrs() {
    let sandbox = assembled(0x1000, "rdcycle t0; amoswap.w t0, t0, (sp)");
    sandbox.write("tiny.toml", BOARD);
    run(&sandbox, "--machine tiny.toml guest.elf").assert_status(125).assert_stderr_has("the A extension");
}

#[test]
fn a_mistake_gives_status_2_and_its_place() {
    let sandbox = assembled(0x1000, GUEST);
    for (right, wrong, words) in [("clock_hz", "clock", "tiny.toml:5"), ("rv32im", "rv32imq", "tiny.toml:3")] {
        sandbox.write("tiny.toml", BOARD.replace(right, wrong));
        run(&sandbox, "--machine tiny.toml guest.elf").assert_status(2).assert_stderr_has(words);
    }
}

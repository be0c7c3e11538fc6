//! Described devices, the built-in ones beside QEMU and RTL, and imported machines.

mod console;
mod importing;
mod inspection;
mod language;
mod litex;
mod picorv32;
mod privilege;
mod rtl;
mod stored;
mod virt;

use tickrv_testkit::serde_json::Value;
use tickrv_testkit::{Outcome, Runtime, Sandbox, Target, sandbox};

/// What guests in C begin with.
const PRELUDE: &str = r#"
#include <stdio.h>
#define WORD(address) (*(volatile unsigned *)(address))
#define HALF(address) (*(volatile unsigned short *)(address))
#define BYTE(address) (*(volatile unsigned char *)(address))
#define CSR(name) ({ unsigned value; __asm__ volatile("csrr %0, " #name : "=r"(value)); value; })
#define HANDLER static __attribute__((interrupt, aligned(4))) void
#define ENABLE(handler, bits) __asm__ volatile("csrw mtvec, %0; csrs mie, %1; csrsi mstatus, 8" :: "r"(handler), "r"(bits))
#line 1
"#;

/// A sandbox that holds `guest.elf`, which GCC has built for `virt`.
#[track_caller]
fn compiled(source: &str) -> Sandbox {
    let sandbox = sandbox!();
    sandbox.compile_for(
        &Target::guest("rv32imac", Runtime::Virt),
        "guest.elf",
        &format!("{PRELUDE}{source}"),
        &["-O1"],
    );
    sandbox
}

/// Runs `tickrv run ARGS` on both engines, and with `--breakdown`, which skips no turn of a loop. All must agree.
#[track_caller]
fn run(sandbox: &Sandbox, args: &str, input: &str) -> (Outcome, Value) {
    let [first, others @ ..] = ["--engine=interp", "--engine=jit", "--breakdown"].map(|option| {
        let command = sandbox.tickrv_command().args(["run", option, "--json", "report.json"]);
        let outcome = command.args(args.split(' ')).stdin(input).run();
        assert_ne!(outcome.status(), 2, "{outcome}");
        (outcome, sandbox.json("report.json"))
    });
    let all = |(outcome, report): &(Outcome, Value)| {
        (outcome.status(), outcome.stdout(), ["cycles", "instructions", "pc"].map(|key| report[key].clone()))
    };
    others.iter().for_each(|other| assert_eq!(all(&first), all(other), "{}", other.0));
    let parts = others[1].1["breakdown"].as_object().expect("a breakdown").values();
    assert_eq!(parts.map(|cycles| cycles.as_u64().unwrap()).sum::<u64>(), first.1["cycles"]);
    first
}

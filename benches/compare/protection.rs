//! Programs under the PMP, beside the same programs without it.

use tickrv_testkit::{Program, Runtime, programs};

use crate::Bench;
use crate::table::{Table, milliseconds, ratio};
use crate::workloads::{self, own};

type Row = (&'static str, fn() -> Program, fn(Program) -> Program);

const ROWS: [Row; 4] = [
    ("coremark", || programs::coremark(workloads::COREMARK_ITERATIONS), in_user_mode),
    ("lua", || workloads::lua(300), in_user_mode),
    ("littlefs", || programs::littlefs(40), in_user_mode),
    ("rtos", || own("rtos", 300_000), |program| program.define("STACK_GUARDS")),
];

fn in_user_mode(mut program: Program) -> Program {
    program.sources.push(workloads::source("user_mode.c"));
    program.define("main=user_main")
}

pub fn run(bench: &Bench) {
    let mut table = Table::new("Protected code", &["tickrv ms", "unprotected ms", "time / unprotected"]);
    for (name, program, protect) in ROWS.into_iter().filter(|(name, ..)| bench.wants("protection", name)) {
        let build = |kind, program| workloads::guest(&format!("{name}-{kind}"), &program, "rv32im", Runtime::Virt);
        let (protected, open) = (build("protected", protect(program())), build("unprotected", program()));
        let [protected, open] = bench.race([&|| bench.simulate(&protected, &[]), &|| bench.simulate(&open, &[])]);
        protected.assert_prints_as(&open, name);
        let slowdown = ratio(open.speed_against(&protected));
        table.row(name, &[milliseconds(protected.usage.wall), milliseconds(open.usage.wall), slowdown]);
    }
}

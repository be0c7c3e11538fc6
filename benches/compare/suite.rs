//! `tickrv test` on a thousand small tests, beside GNU xargs starting QEMU for each on as many cores.

use std::fs;

use tickrv_testkit::Sandbox;

use crate::Bench;
use crate::table::{Table, milliseconds, ratio};

const TESTS: usize = 1000;
const SOURCE: &str = r#"#include <stdio.h>
    int sum;
    int main(void) { for (volatile int i = 1; i <= 500; i++) sum += i; printf("%d\n", sum); return 0; }"#;
const MANIFEST: &str = r#"test = [{ each = "*.elf", stdout = "125250\n", expect = "sum:i32=125250", budget = 1e5 }]"#;

pub fn run(bench: &Bench) {
    if !bench.wants("suite", "thousand-tests") {
        return;
    }
    let sandbox = Sandbox::new();
    let program = fs::read(sandbox.compile("small", SOURCE, &["-O2"])).expect("the program");
    let names: Vec<String> = (0..TESTS).map(|index| format!("{index}.elf")).collect();
    for name in &names {
        sandbox.write(name, &program);
    }
    sandbox.command("chmod").arg("+x").args(&names).succeed();
    let manifest = sandbox.write("suite.toml", MANIFEST);
    let jobs = format!("-P{}", std::thread::available_parallelism().map_or(1, usize::from));
    let [ours, qemu] = bench.race([&|| bench.tickrv().arg("test").arg(&manifest), &|| {
        sandbox.command("xargs").args(["-n1", &jobs, "qemu-riscv32"]).stdin(names.join("\n"))
    }]);
    assert!(ours.stdout.ends_with(&format!("\n{TESTS} passed, 0 failed\n")), "{}", ours.stdout);
    assert_eq!(qemu.stdout, "125250\n".repeat(TESTS));

    let mut table = Table::new("`tickrv test`, beside QEMU", &["tickrv ms", "CPU ms", "QEMU ms", "speed / QEMU"]);
    let times = [ours.usage.wall, ours.usage.cpu, qemu.usage.wall].map(milliseconds);
    table.row("thousand-tests", &[&times[..], &[ratio(ours.speed_against(&qemu))]].concat());
}

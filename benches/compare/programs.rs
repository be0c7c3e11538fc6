//! Whole programs, beside `qemu-riscv32` and the same C compiled for the host.

use tickrv_testkit::{Command, Runtime, oracles};

use crate::Bench;
use crate::measure::Best;
use crate::table::{Table, geomean, millions, milliseconds, ratio};
use crate::workloads::{self, Role, Workload};

const COLUMNS: &[&str] =
    &["M instr.", "tickrv ms", "CPU ms", "  MIPS", "QEMU ms", "native ms", "speed / QEMU", "time / native"];

struct Ratios {
    role: Role,
    speed_against_qemu: f64,
    time_against_native: f64,
}

pub fn run(bench: &Bench) {
    group(bench, "integer", "Integer programs", &workloads::INTEGER);
    group(bench, "float", "Float programs", &workloads::FLOAT);
}

fn group(bench: &Bench, group: &str, title: &'static str, workloads: &[Workload]) {
    let mut table = Table::new(title, COLUMNS);
    let mut results = Vec::new();
    for workload in workloads.iter().filter(|workload| bench.long || workload.role != Role::Long) {
        let share = if workload.role == Role::HeldOut { "held-out" } else { "tuning" };
        if bench.wants(&format!("{group}/{share}"), workload.name) {
            results.push(time(bench, workload, &mut table));
        }
    }
    results.retain(|result| !matches!(result.role, Role::Headline | Role::Long));
    let means = [("geomean, tuning", [true, false]), ("geomean, held out", [false, true]), ("geomean, all", [true; 2])];
    for (name, includes) in means {
        let members = results.iter().filter(|result| includes[usize::from(result.role == Role::HeldOut)]);
        if members.clone().count() > 1 {
            let comparable = members.clone().filter(|result| result.role != Role::NoNativePeer);
            let against_qemu = geomean(members.map(|result| result.speed_against_qemu));
            table.summary(name, &[against_qemu, geomean(comparable.map(|result| result.time_against_native))]);
        }
    }
}

fn time(bench: &Bench, &Workload { name, role, march, qemu_define, program }: &Workload, table: &mut Table) -> Ratios {
    let program = program(bench);
    let (elf, executable) = (workloads::guest(name, &program, march, Runtime::User), workloads::native(name, &program));
    let qemu_elf = qemu_define.map_or(elf.clone(), |definition| {
        workloads::guest(&format!("{name}-qemu"), &program.define(definition), march, Runtime::User)
    });
    let [ours, qemu, native] = bench.race_rounds(
        if role == Role::Long { 1 } else { bench.runs },
        [&|| bench.simulate(&elf, &[]), &|| oracles::qemu_user(&qemu_elf), &|| Command::new(&executable)],
    );
    ours.assert_prints_as(&qemu, name);
    assert_eq!(portable_lines(&ours), portable_lines(&native), "{name}: the host prints something else");

    let instructions = bench.instructions(&elf);
    let (speed_against_qemu, time_against_native) = (ours.speed_against(&qemu), native.speed_against(&ours));
    // Brackets mark a figure that the means leave out.
    let cell = |value, counts| if counts { ratio(value) } else { format!("({})", ratio(value)) };
    let in_means = !matches!(role, Role::Headline | Role::Long);
    table.row(
        &format!("{name}{}", if role == Role::HeldOut { " (held out)" } else { "" }),
        &[
            millions(instructions),
            milliseconds(ours.usage.wall),
            milliseconds(ours.usage.cpu),
            format!("{:.0}", ours.mips(instructions)),
            milliseconds(qemu.usage.wall),
            milliseconds(native.usage.wall),
            cell(speed_against_qemu, in_means),
            cell(time_against_native, in_means && role != Role::NoNativePeer),
        ],
    );
    Ratios { role, speed_against_qemu, time_against_native }
}

/// All but the lines whose last bits depend on which operations the compiler fused.
fn portable_lines(run: &Best) -> Vec<&str> {
    run.stdout.lines().filter(|line| !line.starts_with("exact:")).collect()
}

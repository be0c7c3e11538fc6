//! Real programs print on every engine what they print on QEMU, in the same number of cycles.

use tickrv_testkit::{Runtime, Target, oracles, parallel_map, programs, sandbox, thorough};

#[test]
fn real_programs_run_as_on_qemu() {
    let builds: &[(&str, &str)] = if thorough() {
        &[("rv32imf", "-O2"), ("rv32imafc", "-Os"), ("rv32i", "-O3"), ("rv32imac", "-O0")]
    } else {
        &[("rv32imf", "-O2")]
    };
    let sandbox = sandbox!();
    for (march, optimisation) in builds {
        parallel_map(programs::all(), |program| {
            let elf = program.build(&Target::guest(march, Runtime::User), &[optimisation]);
            let expected = oracles::qemu_user(&elf).succeed().stdout();
            let counts = ["interp", "jit", "auto"].map(|engine| {
                let (outcome, report) = sandbox.tickrv_json("run", ["--engine", engine, elf.to_str().unwrap()]);
                outcome.assert_success().assert_stdout(&expected);
                ["instructions", "cycles"].map(|count| report[count].as_u64().unwrap())
            });
            assert_eq!(counts, [counts[0]; 3], "{}", elf.display());
        });
    }
}

//! What translators find hard gives QEMU's output, and stays in compiled code.

use tickrv_testkit::{Program, Runtime, Target, oracles, parallel_map, repository, sandbox};

/// Far more than each of these programs needs, and far fewer than compiling it again and again would make.
const MAX_REGIONS: u64 = 400;

#[test]
fn traps_masking_misalignment_and_patching_stay_in_compiled_code() {
    let sizes = [("rtos", 20_000), ("masking", 500_000), ("traps", 100_000), ("misaligned", 500), ("patching", 1000)];
    let sandbox = sandbox!();
    parallel_map(sizes, |(name, size)| {
        let source = repository().join(format!("benches/programs/{name}.c"));
        let program = Program::new(name, [source]).define(format!("SIZE={size}"));
        let elf = program.build(&Target::guest("rv32im", Runtime::Virt), &["-O2"]);
        let expected = oracles::qemu_system(&elf).succeed().stdout();
        let [interpreted, compiled] = [["--engine", "interp"], ["--jit-statistics", "-q"]].map(|options| {
            let (outcome, report) = sandbox.tickrv_json("run", [options[0], options[1], elf.to_str().unwrap()]);
            outcome.assert_success().assert_stdout(&expected);
            report
        });
        assert_eq!(compiled["cycles"], interpreted["cycles"], "{name}");
        let count = |key: &str| compiled["jit"][key].as_u64().unwrap();
        assert!(10 * count("interpreted_cycles") < compiled["cycles"].as_u64().unwrap(), "{name}: {compiled}");
        assert!(count("regions") < MAX_REGIONS && count("side_exits") < 1000, "{name}: {compiled}");
    });
}

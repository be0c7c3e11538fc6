//! The directed tests of PMP and user mode that come with Ibex.

use tickrv_testkit::{packages, sandbox};

use crate::{ENGINES, build, check_all};

/// A test writes its progress to one address, and at last 1 if it has passed.
const MACHINE: &str = "
    core = 'core.toml'
    memory = [{ name = 'ram', base = 0x8000_0000, size = '4 MiB' }]
    [[device]]
    base = 0x8fff_fff8
    description = '''
    register signature 0 write_only { write { if value & 0xff == 1 { exit(value >> 8) } } }
    '''";

#[test]
fn directed_tests() {
    let (folder, sandbox) = (packages::ibex().join("dv/uvm/core_ibex/directed_tests"), sandbox!());
    sandbox.write("machine.toml", MACHINE);
    sandbox.write("core.toml", "base = 'ibex'\nprivilege.pmp_entries = 16");
    // They replace the trap handler, so they must end as their own environment has it.
    let environment = packages::riscv_test_env().join("p/riscv_test.h");
    let includes = [&packages::riscv_test_env(), &packages::riscv_tests().join("isa/macros/scalar"), &folder]
        .map(|it| format!("-I{}", it.display()));
    let flags =
        [&includes[..], &["-DTICKRV_RISCV_TEST_H".into(), format!("-include{}", environment.display())]].concat();
    check_all(["access_pmp_overlap", "u_mode_exec_test"], |test| {
        let elf = build(&folder.join(test).join(test).with_extension("S"), "rv32imc", &flags);
        ENGINES.into_iter().try_for_each(|engine| {
            let options = ["run", "--machine", "machine.toml", "--max-cycles", "1000000", "--engine", engine];
            let outcome = sandbox.tickrv_command().args(options).arg(&elf).run();
            if outcome.succeeded() { Ok(()) } else { Err(format!("{test}: {outcome}")) }
        })
    });
}

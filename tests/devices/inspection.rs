//! Devices as a test bench or a debugger sees them, through the library.

use tickrv_sim::{Config, MachineFile, Simulator, Stop};

use crate::compiled;

#[test]
fn a_look_changes_nothing_and_a_snapshot_holds_fifos_and_events() {
    let device = "[[device]]\nname = 'd'\nbase = 0x4000_0000\ndescription = '''
        fifo queue 4; event tick; state count
        register data 0 { read { value = pop(queue) } }
        on reset { schedule(tick, 1000) }
        on tick { count += 1; push(queue, count); if count < 3 { schedule(tick, 1000) } }'''";
    let board = MachineFile::parse("soc", &format!("{}{device}", MachineFile::builtin_text("virt").unwrap())).unwrap();
    let sandbox = compiled(
        "int main(void) {
            while (CSR(mcycle) < 2500) {}
            int sum = 0;
            while (sum < 100) { int n = WORD(0x40000000); sum = n ? 5 * sum + n + 3 : sum; }
            return sum;
        }",
    );
    let mut simulator =
        Simulator::load(sandbox.path("guest.elf"), Config { board: Some(board), ..Config::default() }).unwrap();
    simulator.run(2200);
    let snapshot = simulator.machine.snapshot();
    for _ in 0..2 {
        assert_eq!([(); 2].map(|()| simulator.machine.peek_device(0x4000_0000, 4)), [Some(1); 2]);
        assert!(matches!(simulator.run(10_000), Stop::Exited { code: 131, .. }));
        simulator.machine.restore(&snapshot);
    }
}

#[test]
fn no_output_overwrites_a_file_that_a_machine_or_a_core_names() {
    let sandbox = tickrv_testkit::sandbox!();
    let parts = [
        ("soc/led.dev", "register out 0"),
        ("soc/core.toml", "base = 'base.toml'"),
        ("soc/base.toml", "base = 'ibex'"),
    ];
    parts.iter().for_each(|(name, text)| _ = sandbox.write(name, text));
    let machine = "core = 'core.toml'\nmemory = [{ name = 'ram', base = 0, size = 65536 }]";
    sandbox.write("soc/soc.toml", format!("{machine}\ndevice = [{{ file = 'led.dev', base = 0x10000 }}]"));
    sandbox.write("soc/suite.toml", "[[test]]\nprogram = '../guest.elf'\nmachine = 'soc.toml'");
    sandbox.assemble("guest.elf", 0, "li a0, 0; li a7, 93; ecall");
    sandbox.write("main.c", "int main(void) { return 0; }");
    let commands = [
        "test --json OUT soc/suite.toml",
        "run --machine soc/soc.toml --json OUT guest.elf",
        "build --machine soc/soc.toml main.c -o OUT",
    ];
    for command in commands {
        sandbox.tickrv(command.split(' ')).assert_success();
        for (name, text) in parts {
            sandbox.tickrv(command.replace("OUT", name).split(' ')).assert_stderr_has(name);
            assert_eq!(sandbox.text(name), text, "{command}");
        }
    }
}

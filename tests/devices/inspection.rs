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

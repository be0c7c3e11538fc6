//! The library's lock-step example, on PicoRV32's bench.

#[path = "../../sim/library/examples/lockstep.rs"]
#[expect(dead_code, reason = "the example's `main` is not called")]
mod example;

use tickrv_testkit::{Runtime, Target, programs};

use crate::rtl::PICORV32;

#[test]
fn the_example_agrees_with_the_rtl_and_notices_another_cores_timing() {
    let elf = programs::dhrystone(20).build(&Target::guest("rv32im", Runtime::Virt), &["-O2"]);
    assert!(example::lockstep(&PICORV32.bench(), &elf, "picorv32").unwrap() > 8000);
    let difference = example::lockstep(&PICORV32.bench(), &elf, "ibex").unwrap_err().to_string();
    assert!(difference.contains("but the RTL starts 0x80000000 in cycle"), "{difference}");
}

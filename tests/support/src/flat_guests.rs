//! Guests of a few instructions, which need no toolchain.

use crate::Sandbox;

/// A flat image for `fpga`: `turns` turns of a loop, then an exit with `status`.
pub fn countdown(turns: u32, status: u32) -> Vec<u8> {
    let load = |register: u32, value: u32| value << 20 | register << 7 | 0x13;
    let (decrement, branch, ecall) = (0xfff2_8293, 0xfe02_9ee3, 0x73);
    [load(5, turns), decrement, branch, load(10, status), load(17, 93), ecall].map(u32::to_le_bytes).concat()
}

/// `pass.bin`, `three.bin`, which exits with 3, `trap.bin`, and `busy.bin`, which never ends.
pub fn write_all(sandbox: &Sandbox) {
    sandbox.write("pass.bin", countdown(10, 0));
    sandbox.write("three.bin", countdown(10, 3));
    sandbox.write("trap.bin", [0xff; 4]);
    sandbox.write("busy.bin", [0x0012_8293, 0xffdf_f06f].map(u32::to_le_bytes).concat());
}

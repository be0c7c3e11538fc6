//! No address or length takes a guest beyond its machine's memory. sim/host/tests/confinement.rs tries files' names.

use tickrv_testkit::sandbox;

/// Two memories with a gap between them, the second at the very top of the address space.
const MACHINE: &str = "reset.pc = 0x10000
    memory = [{ name = 'low', base = 0x10000, size = 0x3000 }, { name = 'top', base = 0xfffff000, size = 0x1000 }]";

/// Once a loop is hot, and so compiled, its pointer walks from `start` until it traps. The exit code is 0 if that
/// happens at `end`.
fn walk(access: &str, start: u32, step: i32, end: u32) -> String {
    format!(
        "la t0, 2f; csrw mtvec, t0; li s0, {start}; li s1, 30000
        1: {access}; addi s1, s1, -1; bgtz s1, 1b; addi s0, s0, {step}; j 1b
        2: csrr a0, mtval; li t0, {end}; sub a0, a0, t0; snez a0, a0; la a1, 3f; sw a0, 4(a1)
        li a0, 0x20; slli zero, zero, 0x1f; ebreak; srai zero, zero, 7
        3: .word 0x20026, 0"
    )
}

#[test]
fn a_hot_loop_traps_at_the_first_byte_beyond_each_memory() {
    let walks = [
        walk("sw s1, 0(s0); sw s1, 2044(s0)", 0x1_2000, 4, 0x1_3000),
        walk("lbu t1, 0(s0)", 0x1_2f00, 1, 0x1_3000),
        walk("lw t1, -2048(s0); lw t1, 0(s0)", 0x1_1000, -4, 0xfffc),
        walk("sh s1, 0(s0); sh s1, 16(s0)", 0xffff_ff00, 2, 0),
        walk("amoadd.w t1, s1, (s0)", 0xffff_f100, -4, 0xffff_effc),
    ];
    let sandbox = sandbox!();
    sandbox.write("machine.toml", MACHINE);
    for source in walks {
        sandbox.assemble("a.elf", 0x1_0000, &source);
        for engine in ["interp", "jit"] {
            let outcome = sandbox.tickrv(["run", "--machine", "machine.toml", "--engine", engine, "a.elf"]);
            assert!(outcome.succeeded(), "{source}\n{outcome}");
        }
    }
}

#[test]
fn a_buffer_that_leaves_memory_is_refused_whole() {
    let sandbox = sandbox!();
    sandbox.write("machine.toml", MACHINE);
    let buffers = [(0x1_2fff, 2), (0xffff, 2), (u32::MAX, 2), (0x1_0000, u32::MAX), (0xffff_f000, 0x1_2000)];
    let calls = buffers.map(|(address, length)| {
        let call = |handle: u32, number: u32| {
            format!("li a0, {handle}; li a1, {address}; li a2, {length}; li a7, {number}; ecall; sub s0, s0, a0\n")
        };
        call(1, 64) + &call(0, 63)
    });
    sandbox.assemble("a.elf", 0x1_0000, &(calls.concat() + "mv a0, s0; li a7, 93; ecall"));
    let outcome = sandbox.tickrv_command().args(["run", "--machine", "machine.toml", "a.elf"]).stdin("input").run();
    // Ten times EFAULT.
    outcome.assert_status(140).assert_stdout("");
}

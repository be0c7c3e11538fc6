//! `virt`'s UART, PLIC and device tree, beside QEMU's.

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use tickrv_testkit::{Sandbox, oracles, parallel_map, thorough};

use crate::{compiled, run};

const UART: u32 = 0x1000_0000;
const PLIC: u32 = 0x0c00_0000;

/// Makes each access of a table, and then prints what it read, each with `mip.MEIP`. The divisor is so large that the
/// receiver's time-out, which QEMU takes from the host's clock, does not come into it.
const PLAYER: &str = r#"
int main(void) {
    static unsigned seen[sizeof accesses / sizeof *accesses];
    BYTE(0x10000003) = 0x80, BYTE(0x10000001) = 0xff, BYTE(0x10000003) = 0;
    for (unsigned i = 0; i < sizeof seen / 4; i++) {
        unsigned address = accesses[i][0], value = accesses[i][1], read = 0;
        int is_uart = address >> 28;
        if (address == 0x10000001 && value != ~0u && BYTE(0x10000003) & 0x80) value |= 0xf0;
        if (value == ~0u) read = is_uart ? BYTE(address) : WORD(address);
        else if (is_uart) BYTE(address) = value;
        else WORD(address) = value;
        seen[i] = read ^ (CSR(mip) & 0x800) << 20;
    }
    BYTE(0x10000003) = BYTE(0x10000004) = 0;
    for (unsigned i = 0; i < sizeof seen / 4; i++) printf("\n%u %x %x %x", i, accesses[i][0], accesses[i][1], seen[i]);
}"#;

/// An address, and a value to write or else all ones.
fn random_access(random: &mut ChaCha8Rng) -> (u32, u32) {
    let (context, byte) = (u32::from(random.random_ratio(1, 4)), random.random_range(0..256));
    let (address, value) = match random.random_range(0..24) {
        0..4 => (UART, byte),
        // Mostly, the FIFOs stay on, loopback too, and the divisor is hidden.
        4 => (UART + 2, if random.random_ratio(3, 4) { byte & 0xf9 | 1 } else { byte }),
        5 => (UART + 3, if random.random_ratio(3, 4) { byte & 0x7f } else { byte }),
        6 => (UART + 4, if random.random_ratio(7, 8) { byte | 0x10 } else { byte }),
        7..9 => (UART + 1, byte),
        9..12 => return (UART + random.random_range(0..8), u32::MAX),
        12 => (UART + random.random_range(5..8), byte),
        13 => (PLIC + 4 * 10, byte),
        14 => (PLIC + 4 * random.random_range(1..96), random.random()),
        15 => (PLIC + 0x1000 + 4 * random.random_range(0..4), random.random()),
        16 => (PLIC + 0x2000 + 0x80 * context, random.random::<u32>() | u32::from(byte > 40) << 10),
        17 => (PLIC + 0x2000 + 0x80 * random.random_range(0..3) + 4 * random.random_range(1..5), random.random()),
        18 => (PLIC + 0x20_0000 + 0x1000 * context, if byte > 60 { 0 } else { byte }),
        19..22 => (PLIC + 0x20_0004 + 0x1000 * context, if byte > 100 { 10 } else { byte }),
        // The receiver overruns only after many writes.
        _ => return (UART, byte),
    };
    (address, if random.random_ratio(2, 5) { u32::MAX } else { value })
}

#[test]
fn the_uart_and_the_plic_agree_with_qemu_on_random_accesses() {
    parallel_map(0..if thorough() { 200 } else { 4 }, |seed| {
        let mut random = ChaCha8Rng::seed_from_u64(seed);
        let accesses: String =
            (0..3000).map(|_| random_access(&mut random)).map(|(at, it)| format!("{{{at}, {it}u}},")).collect();
        let sandbox = compiled(&format!("static const unsigned accesses[][2] = {{{accesses}}};{PLAYER}"));
        let expected = oracles::qemu_system(&sandbox.path("guest.elf")).args(["-icount", "shift=0"]).succeed();
        let (expected, found) = (expected.stdout(), sandbox.tickrv(["run", "guest.elf"]).assert_success().stdout());
        assert_eq!(expected.lines().zip(found.lines()).find(|(a, b)| a != b), None, "seed {seed}");
        assert_eq!(expected.len(), found.len());
    });
}

#[track_caller]
fn assert_prints_as_under_qemu(sandbox: &Sandbox, input: &str, expected: &str) {
    oracles::qemu_system(&sandbox.path("guest.elf")).stdin(input).succeed().assert_stdout(expected);
    run(sandbox, "guest.elf", input).0.assert_success().assert_stdout(expected);
}

#[test]
fn input_comes_by_interrupt_whether_the_guest_spins_sleeps_or_works() {
    for (wait, fifo) in [("", 0), ("__asm__(\"wfi\")", 0xc1), ("work++", 0x41)] {
        let sandbox = compiled(&format!(
            r#"static volatile char line[32];
            static volatile int length, work, has_ended;
            HANDLER external(void) {{
                unsigned source = WORD(0xc200004);
                while (BYTE(0x10000005) & 1) has_ended = (line[length++] = BYTE(0x10000000)) == '\n';
                WORD(0xc200004) = source;
            }}
            int main(void) {{
                WORD(0xc000028) = 1, WORD(0xc002000) = 1 << 10;
                // Turning the FIFO on drops a byte that has come already, and QEMU then takes no more until a read. So
                // the input begins with two to spare.
                BYTE(0x10000002) = {fifo}, BYTE(0x10000000), BYTE(0x10000001) = 1;
                ENABLE(external, 0x800);
                while (!has_ended) {wait};
                printf("%s", (char *)line + (line[0] == '-') + (line[1] == '-'));
            }}"#
        ));
        assert_prints_as_under_qemu(&sandbox, "--twenty letters or so\n", "twenty letters or so\n");
    }
}

#[test]
fn the_plic_takes_only_words() {
    let sandbox = compiled(
        r#"HANDLER fault(void) { printf("%u ", CSR(mcause)); __asm__("csrw mepc, %0" :: "r"(CSR(mepc) + 4)); }
        int main(void) {
            ENABLE(fault, 0);
            __asm__ volatile("lbu zero, 4(%0); sh zero, 4(%0)" :: "r"(0xc000000));
        }"#,
    );
    assert_prints_as_under_qemu(&sandbox, "", "5 7 ");
}

#[test]
fn a1_points_at_a_device_tree_that_says_what_qemus_does() {
    let sandbox = tickrv_testkit::sandbox!();
    // Prints a1 and a0, and then the tree.
    let source = "
        li s0, 0x10000000; .irp shift, 24, 16, 8, 0; srli t0, a1, \\shift; sb t0, 0(s0); .endr; sb a0, 0(s0)
        lbu t1, 6(a1); lbu t2, 7(a1); slli t1, t1, 8; add t1, t1, t2; add t1, t1, a1
        1: lbu t0, 0(a1); sb t0, 0(s0); addi a1, a1, 1; bne a1, t1, 1b
        li t0, 0x100000; li t1, 0x5555; sw t1, 0(t0); j .";
    let elf = sandbox.assemble("guest.elf", 0x8000_0000, source);
    let (qemu, ours) = (oracles::qemu_system(&elf).succeed(), sandbox.tickrv(["run", "guest.elf"]).assert_success());
    assert_eq!(qemu.stdout_bytes()[..5], ours.stdout_bytes()[..5]);
    sandbox.write("qemu.dtb", &qemu.stdout_bytes()[5..]);
    sandbox.write("ours.dtb", &ours.stdout_bytes()[5..]);
    sandbox.command("dtc").args(["-I", "dtb", "ours.dtb"]).succeed();

    let get = |args: &[&str]| sandbox.command("fdtget").args(args).succeed().stdout();
    let nodes = "/ /chosen /poweroff /reboot /memory@80000000 /cpus /cpus/cpu@0 /cpus/cpu@0/interrupt-controller /soc \
                 /soc/serial@10000000 /soc/test@100000 /soc/plic@c000000 /soc/clint@2000000";
    let handles = ["phandle", "regmap", "interrupt-parent", "interrupts-extended"];
    for node in nodes.split(' ') {
        let names = get(&["-p", "ours.dtb", node]);
        for name in names.lines().filter(|name| !handles.contains(name) && !["model", "riscv,isa"].contains(name)) {
            assert_eq!(get(&["-tbx", "ours.dtb", node, name]), get(&["-tbx", "qemu.dtb", node, name]), "{node} {name}");
        }
    }
    let plic = get(&["ours.dtb", "/soc/plic@c000000", "phandle"]);
    assert_eq!(get(&["ours.dtb", "/soc/serial@10000000", "interrupt-parent"]), plic);
}

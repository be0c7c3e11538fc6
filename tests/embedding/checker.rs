//! The checker on records that a second simulator makes, with one thing wrong at a time; and `trace diff --follow`.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;

use tickrv_sim::lockstep::{Aspect, Checker, Mismatch, Options, Rvfi, Stamp, Summary};
use tickrv_sim::{Bus, Config, Device, Engine, Mode, Simulator, find_board};
use tickrv_testkit::{Sandbox, sandbox};

/// Timer and software interrupts share a handler with exceptions. It reads a counter, a device and `mcause`.
const GUEST: &str = "
    la sp, 9f; la t0, handler; csrw mtvec, t0; li s1, 0x2004000; li s2, 0x200bff8; li s3, 0x2000000
    sw s11, 4(sp); lw t0, 0(s2); addi t0, t0, 5; sw t0, 0(s1); sw zero, 4(s1); li t0, 0x88; csrw mie, t0; csrsi mstatus, 8
    li s0, 40
    1: rdcycle a0; sh a0, 2(sp); lb a1, 3(sp); mul a2, a1, a0; andi t0, s0, 7; bnez t0, 2f
    ecall; lw a3, 1(zero); .word 0; li t0, 1; sw t0, 0(s3); wfi
    2: addi s0, s0, -1; bnez s0, 1b
    li t0, 0x100000; li t1, 0x5555; 3: sw t1, 0(t0); j 3b
    handler: csrr t5, mcause; bltz t5, 4f; csrr t6, mtval; csrr t6, mepc; addi t6, t6, 4; csrw mepc, t6; mret
    4: sw zero, 0(s3); lb t6, 0(s2); lw t6, 0(s2); addi t6, t6, 9; sw t6, 0(s1); mret
    .balign 16; 9: .space 16";

/// Its timer runs at another rate than `virt`'s, so a checker on that must follow it.
const BENCH: &str = "
    timer_divisor = 7
    reset.pc = 0x8000_0000
    memory = [{ name = 'ram', base = 0x8000_0000, size = '64 KiB' }]
    device = [{ kind = 'finisher', base = 0x10_0000 }, { kind = 'clint', base = 0x200_0000 }]";

struct Setting {
    sandbox: Sandbox,
    elf: PathBuf,
}

impl Setting {
    fn new() -> Self {
        let sandbox = sandbox!();
        sandbox.write("bench.toml", BENCH);
        sandbox.write("bare.toml", BENCH.replace(", { kind = 'clint', base = 0x200_0000 }", ""));
        Self { elf: sandbox.assemble("guest.elf", 0x8000_0000, GUEST), sandbox }
    }

    fn simulator(&self, machine: &str) -> Simulator {
        let name =
            if machine.ends_with(".toml") { self.sandbox.path(machine).display().to_string() } else { machine.into() };
        Simulator::load(&self.elf, Config { board: Some(find_board(&name).unwrap()), ..Config::default() }).unwrap()
    }

    /// With aligned addresses, and a register that holds something at reset.
    fn records(&self) -> Vec<Rvfi> {
        let (mut rtl, mut records) = (self.simulator("bench.toml"), Vec::new());
        rtl.machine.set_register(27, 0xdead_beef);
        loop {
            let before: Vec<u32> = (0..32).map(|number| rtl.machine.register(number)).collect();
            let Ok(retired) = rtl.step() else { return records };
            let [rs1_addr, rs2_addr] = [15, 20].map(|at| (retired.bits >> at & 31) as u8);
            let (rd_addr, rd_wdata) = retired.writes.first().copied().unwrap_or_default();
            let mut rvfi = Rvfi {
                cycle: 1000 + retired.cycle + u64::from(retired.cost.total()),
                pc_rdata: retired.pc,
                insn: retired.bits,
                trap: retired.trap.is_some(),
                mode: if retired.mode == Mode::User { 0 } else { 3 },
                rs1_addr,
                rs1_rdata: before[usize::from(rs1_addr)],
                rs2_addr,
                rs2_rdata: before[usize::from(rs2_addr)],
                rd_addr,
                rd_wdata,
                ..Rvfi::default()
            };
            if let [access] = retired.accesses[..] {
                let lanes = (
                    ((1 << access.width.bytes()) - 1) << (access.address & 3),
                    access.value << (8 * (access.address & 3)),
                );
                rvfi.mem_addr = access.address & !3;
                if access.is_store {
                    (rvfi.mem_wmask, rvfi.mem_wdata) = lanes;
                } else {
                    (rvfi.mem_rmask, rvfi.mem_rdata) = lanes;
                }
            }
            records.extend((retired.length != 0).then_some(rvfi));
        }
    }

    fn check(&self, machine: &str, options: Options, records: &[Rvfi]) -> Result<Summary, Box<Mismatch>> {
        let mut simulator = self.simulator(machine);
        let mut checker = Checker::new(&mut simulator, options).unwrap();
        records.iter().try_for_each(|&rvfi| checker.check(&mut simulator, &rvfi.into()).map(drop))?;
        Ok(checker.finish(&mut simulator).unwrap())
    }
}

fn with_cycles() -> Options {
    Options { cycles: Some(Stamp::Retirement), ..Options::default() }
}

#[test]
fn interrupts_devices_and_counters_are_followed() {
    let setting = Setting::new();
    let records = setting.records();
    let declared = Options { devices: vec![(0x200_0000, 0x1_0000), (0x10_0000, 4)], ..with_cycles() };
    for (machine, options) in [("virt", with_cycles()), ("bare.toml", with_cycles()), ("open", declared)] {
        let summary = setting.check(machine, options, &records).unwrap_or_else(|it| panic!("{machine}: {it}"));
        assert!(summary.instructions == records.len() as u64 && summary.interrupts > 15, "{summary}");
        assert_eq!(summary.stop.is_some(), machine != "open", "{summary}");
    }
    let undeclared = setting.check("open", with_cycles(), &records).unwrap_err().to_string();
    assert!(undeclared.contains("if a device is at that address"), "{undeclared}");
    assert!(setting.check("virt", Options { follows: false, ..Options::default() }, &records).is_err());
}

#[test]
fn each_kind_of_difference_is_found_at_its_instruction() {
    let setting = Setting::new();
    let good = setting.records();
    let (mul, load, store, device_load) = (0x02a5_8633, 0x0031_0583, 0x00a1_1123, 0x0009_0f83);
    let (mcause, unmapped, branch) = (0x3420_2f73, 0x0010_2683, 0xfff4_0413);
    type Plant = fn(&mut Rvfi);
    let faults: [(u32, Aspect, Plant); 14] = [
        (mul, Aspect::Result, |it| it.rd_wdata ^= 1),
        (mul, Aspect::Result, |it| it.rd_addr = 0),
        (mul, Aspect::Source, |it| it.rs2_rdata ^= 1),
        (mul, Aspect::Instruction, |it| it.insn ^= 1 << 12),
        (mul, Aspect::Trap, |it| it.trap = true),
        (mul, Aspect::Privilege, |it| it.mode = 0),
        (mul, Aspect::Memory, |it| it.mem_wmask = 1),
        (load, Aspect::Memory, |it| it.mem_rdata ^= 1 << 24),
        (store, Aspect::Memory, |it| it.mem_wmask = 15),
        (store, Aspect::Memory, |it| it.mem_addr += 4),
        // What the RTL decides still has to be possible.
        (device_load, Aspect::Result, |it| it.rd_wdata ^= 0x100),
        (mcause, Aspect::Result, |it| it.rd_wdata = 0x8000_000b),
        (unmapped, Aspect::Memory, |it| it.trap = false),
        (branch, Aspect::Address, |it| it.pc_rdata += 4),
    ];
    for (bits, aspect, plant) in faults {
        let (mut records, index) =
            (good.clone(), good.iter().rposition(|it| it.insn == bits).expect("the instruction"));
        plant(&mut records[index]);
        let mismatch = setting.check("virt", with_cycles(), &records).unwrap_err();
        assert_eq!((mismatch.aspect, mismatch.number), (aspect, index as u64 + 1), "{mismatch}");
        assert!(mismatch.to_string().contains("tickrv's last instructions:"), "{mismatch}");
    }
}

#[test]
fn an_interrupt_that_is_not_enabled_is_a_mismatch() {
    let setting = Setting::new();
    let mut records = setting.records();
    let handler = *records.iter().find(|it| it.insn == 0x3420_2f73).unwrap();
    records[8] = handler;
    assert_eq!(setting.check("virt", Options::default(), &records).unwrap_err().aspect, Aspect::Address);
}

#[test]
fn a_log_with_interrupts_and_no_lines_for_traps_is_followed() {
    let Setting { sandbox, .. } = Setting::new();
    sandbox.tickrv(["run", "--machine=bench.toml", "--log-commits=rtl.log", "guest.elf"]).assert_success();
    sandbox.tickrv(["run", "--log-commits=own.log", "guest.elf"]).assert_success();
    sandbox.tickrv(["trace", "diff", "rtl.log", "own.log"]).assert_status(1);
    let log = sandbox.text("rtl.log");
    let follow = |text: &str, options: &[&str]| {
        sandbox.write("given.log", text);
        sandbox
            .tickrv([&["trace", "diff", "--follow", "guest.elf", "--machine=bare.toml", "given.log"], options].concat())
    };
    let agreement = format!("the log and the program agree on {} instructions\n", log.lines().count());
    let boot_rom = "core 0: 3 0x1000 (0x00000297) x5 0x1000\ncore 0: 3 0x1004 (0x00028067)\n";
    follow(&format!("{boot_rom}{log}"), &[]).assert_success().assert_stdout(&agreement);
    sandbox.tickrv(["trace", "diff", "--follow=guest.elf", "own.log"]).assert_success();
    follow(boot_rom, &[]).assert_status(2).assert_stderr_has("never came to the program");

    let cut = &log[..log[..log.len() / 2].rfind('\n').unwrap()];
    follow(cut, &[]).assert_status(1).assert_stdout_has("and the program goes on at");
    follow(cut, &["--ignore=length"]).assert_success();
    let wrong = log.replacen("x8  0x00000020", "x8  0x00000021", 1);
    follow(&wrong, &[])
        .assert_status(1)
        .assert_stdout_has("  the RTL writes 0x00000021 to s0\n  tickrv  writes 0x00000020 to s0");
    let wrong = log.replace("c772_mie 0x00000088", "c772_mie 0x00000080");
    follow(&wrong, &[]).assert_status(1).assert_stdout_has("leaves 0x00000080 in mie");
    follow(&wrong, &["--ignore=csrs"]).assert_success();
    sandbox.tickrv(["trace", "diff", "--core=ibex", "rtl.log", "own.log"]).assert_status(2);
}

#[test]
fn logs_are_compared_and_followed_with_custom_instructions() {
    let sandbox = sandbox!();
    sandbox.write(
        "x.isa",
        "extension xtriple 1.0\ninsn tr.triple rd, rs1 {\n encoding 31..20=0 14..12=0 6..0=0x0b\n rd = rs1 * 3\n}",
    );
    sandbox.write("guest.s", "li a0, 5; tr.triple a0, a0; j .");
    let describe = "--extension=x.isa";
    sandbox.tickrv(["build", describe, "--machine=fpga", "guest.s", "-o", "guest.elf"]).assert_success();
    sandbox.tickrv(["run", describe, "--log-commits=a.log", "guest.elf"]).assert_success();
    sandbox.write("b.log", sandbox.text("a.log").replace("0x0000000f", "0x00000010"));
    sandbox.tickrv(["trace", "diff", describe, "--follow=guest.elf", "a.log"]).assert_success();
    for other in ["a.log", "--follow=guest.elf"] {
        sandbox
            .tickrv(["trace", "diff", describe, "b.log", other])
            .assert_status(1)
            .assert_stdout_has("tr.triple a0,a0");
    }
}

#[derive(Clone)]
struct Fuse(u32);

impl Device for Fuse {
    fn read(&mut self, _: u32, _: u8, _: &mut Bus) -> u32 {
        self.0 = self.0.checked_sub(1).expect("the fuse has burnt down");
        0
    }

    fn write(&mut self, _: u32, _: u8, _: u32, _: &mut Bus) {}

    fn snapshot(&self) -> Box<dyn Device> {
        Box::new(self.clone())
    }
}

#[test]
fn a_panic_below_compiled_code_unwinds_to_the_caller() {
    let sandbox = sandbox!();
    let elf = sandbox.assemble(
        "guest.elf",
        0x8000_0000,
        "li a0, 0x40000000; 1: jal 2f; j 1b; 2: lw a1, 0(a0); addi a2, a2, 1; ret",
    );
    let mut simulator = Simulator::load(elf, Config::default()).unwrap();
    simulator.machine.attach(0x4000_0000, 4, Box::new(Fuse(100_000))).unwrap();
    simulator.engine = Engine::Jit;
    let payload = catch_unwind(AssertUnwindSafe(|| simulator.run(u64::MAX))).unwrap_err();
    assert_eq!(payload.downcast_ref::<String>().unwrap(), "the fuse has burnt down");
    assert!(simulator.machine.jit_statistics().unwrap().regions > 0);
}

//! Targets that end in a run on both engines, which must agree: whatever the machine, core, extension or code.

use std::sync::Arc;

use tickrv_board::{BUILTIN_NAMES, MachineFile};
use tickrv_diagnostic::Result;
use tickrv_host::Host;
use tickrv_image::{Format, Placement, Program};
use tickrv_isa::{Isa, register};
use tickrv_jit::{Jit, Options};
use tickrv_machine::{Machine, Setup};
use tickrv_timing::Core;

use crate::Target;
use crate::random_program::{self, CODE, DATA_BYTES, FAR, Generator, NEAR, ROM, SIDE, STACK};
use crate::seeds::{files, literals, words};

/// Room for two machines, each of which may reserve 5 GiB.
pub const ADDRESS_SPACE: u64 = 12 << 30;
const CYCLES: u64 = 30_000;

#[derive(Clone)]
struct Bench {
    isa: Arc<Isa>,
    board: MachineFile,
    core: Core,
}

impl Bench {
    fn new() -> Self {
        let board = format!(
            "reset.pc = {CODE}
            memory = [
                {{ name = 'ram', base = {CODE}, size = {} }},
                {{ name = 'side', base = {SIDE}, size = {DATA_BYTES}, data_wait = 1 }},
                {{ name = 'rom', base = {ROM}, size = {DATA_BYTES}, writable = false }},
            ]
            device = [{{ kind = 'clint', base = 0x200_0000 }}]",
            STACK - CODE
        );
        let (board, core) = (MachineFile::parse("bench", &board).unwrap(), Core::builtin("cv32e40p").unwrap());
        Self { isa: Arc::new(Isa::standard()), board, core }
    }

    fn random_code(&self, seed: u64) -> Vec<u8> {
        Generator::program(&self.isa, self.isa.all_extensions(), seed)
    }

    fn machine(&self, code: &[u8]) -> Result<Machine> {
        let (Self { isa, board, core }, reset) = (self.clone(), self.board.reset.pc);
        let mut program = Program::parse_as(Format::Flat, "code", code.into())?;
        program.place(Placement { base: Some(reset), reset, memory_base: reset })?;
        let extensions = isa.all_extensions();
        let mut machine = Machine::new(Setup { board, isa, extensions, core, host: Host::default() }, &program)?;
        let mut random = <rand_chacha::ChaCha8Rng as rand::SeedableRng>::seed_from_u64(code.len() as u64);
        (1..64).for_each(|register| machine.set_register(register, random_program::word(&mut random)));
        machine.set_register(register::SP, FAR);
        Ok(machine)
    }

    fn compare(&self, code: &[u8], cycles: u64) -> Result<()> {
        let (mut interpreted, mut compiled) = (self.machine(code)?, self.machine(code)?);
        let portable_floats = code.iter().fold(0, |all, byte| all ^ byte) % 4 == 0;
        let cranelift = code.iter().fold(0, |all, byte| all ^ byte) % 16 == 0;
        let options =
            Options { warm: if cranelift { 1 } else { 2 }, hot: 10, portable_floats, cranelift, ..Options::default() };
        assert_eq!(interpreted.run(cycles), Jit::new(options).run(&mut compiled, cycles), "the endings differ");
        let state = |machine: &Machine| {
            let registers: Vec<u64> = (0..64).map(|register| machine.whole_register(register)).collect();
            let csrs = [0x003, 0x300, 0x341, 0x342, 0x343].map(|number| machine.csr(number));
            (machine.pc(), machine.cycles(), machine.instructions(), csrs, registers)
        };
        assert_eq!(state(&interpreted), state(&compiled), "the states differ");
        for (address, length) in [(CODE, NEAR - CODE + DATA_BYTES), (FAR, DATA_BYTES), (SIDE, DATA_BYTES)] {
            assert!(interpreted.read(address, length) == compiled.read(address, length), "the memories differ");
        }
        Ok(())
    }
}

/// The programs have a handler that steps over what traps, so that one wild instruction does not end the run.
pub fn machine_code() -> Target {
    let bench = Bench::new();
    let seeds = (0..12).map(|seed| bench.random_code(seed)).collect();
    let cores = ["cv32e40p", "ibex", "picorv32", "vexriscv", "hazard3"].map(|name| Core::builtin(name).unwrap());
    let run = move |code: &[u8]| {
        Bench { core: cores[code.len() % cores.len()].clone(), ..bench.clone() }.compare(code, CYCLES)
    };
    Target { seeds, words: vec![], run: Box::new(run) }
}

/// Loads, stores, divides and jumps for ever, relative to itself.
const SMALL_LOOP: [u32; 6] = [0x0000_0297, 0x0402_a303, 0x0013_0313, 0x0462_a023, 0x0262_c3b3, 0xff1f_f06f];

pub fn machine_file() -> Target {
    let bench = Bench::new();
    let code = SMALL_LOOP.map(u32::to_le_bytes).concat();
    let run = move |text: &[u8]| {
        let board = MachineFile::parse("board", &String::from_utf8_lossy(text))?;
        let _ = board.isa.as_ref().map(|arch| bench.isa.parse_arch(arch));
        Bench { board, ..bench.clone() }.compare(&code, 1000)
    };
    let seeds = [files("sim/board tests", "toml"), literals("sim/board/tests tests/running/machine_files.rs")].concat();
    let words = words("sim/board").into_iter().chain(BUILTIN_NAMES.iter().map(|&name| name.into())).collect();
    Target { seeds, words, run: Box::new(run) }
}

/// A loop stores to each of its registers and reads them back.
pub fn device_file() -> Target {
    const DEVICE: u32 = 0x6000_0000;
    let bench = Bench::new();
    let run = move |text: &[u8]| {
        let text = String::from_utf8_lossy(text).into_owned();
        let machine = format!(
            "memory = [{{ name = 'ram', base = {CODE}, size = {} }}]\ndevice = [{{ file = 'a.dev', base = {DEVICE} }}]",
            STACK - CODE
        );
        let board = MachineFile::parse_with("board", &machine, &|_| Ok(text.clone()))?;
        let mut code = Vec::new();
        for (index, register) in (0..).zip(board.devices[0].description.registers.iter().take(16)) {
            let (address, size, value) = (DEVICE + register.offset, register.width.bytes().ilog2(), 10 + index);
            // lui t0; addi t0; then a store of one register and a load into another, both at 0(t0).
            code.extend([address.wrapping_add(0x800) & !0xfff | 0x2b7, address << 20 | 0x2_8293]);
            code.extend([value << 20 | size << 12 | 0x2_8023, (value + 3) << 7 | size << 12 | 0x2_8003]);
        }
        // lui t0; jr t0
        code.extend([CODE & !0xfff | 0x2b7, CODE << 20 | 0x2_8067]);
        Bench { board, ..bench.clone() }
            .compare(&code.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>(), 1000)
    };
    let seeds = [files("sim/device", "dev"), literals("sim/device/tests tests/devices/language.rs")].concat();
    Target { seeds, words: words("sim/device/src"), run: Box::new(run) }
}

pub fn core_file() -> Target {
    let bench = Bench::new();
    let code = bench.random_code(1);
    let run = move |text: &[u8]| {
        let core = Core::parse("core", &String::from_utf8_lossy(text))?;
        bench.isa.parse_arch(&core.isa)?;
        Bench { core, ..bench.clone() }.compare(&code, 1500)
    };
    let seeds = [files("sim/timing tests/rtl", "toml"), literals("sim/timing/tests")].concat();
    Target { seeds, words: words("sim/timing"), run: Box::new(run) }
}

/// Each of the first instructions that it describes runs in a loop.
pub fn description() -> Target {
    let bench = Bench::new();
    let run = move |text: &[u8]| {
        let isa = Arc::new(Isa::clone(&bench.isa).with_extension("a.isa", &String::from_utf8_lossy(text))?);
        let bench = Bench { isa: isa.clone(), ..bench.clone() };
        let own = isa.instructions.iter().rev().take_while(|it| it.extension as usize == isa.extensions.len() - 1);
        for instruction in own.skip(text.len() % 3).step_by(3).take(2) {
            // Where the encoding allows, rs1 is sp, which points at memory.
            let bits = instruction.pattern | 0x00b1_0500 & !instruction.mask;
            let bits = if instruction.length() == 2 { bits & 0xffff | 1 << 16 } else { bits };
            if let Some(decoded) = isa.decode(bits) {
                isa.disassemble(&decoded, CODE, tickrv_isa::Style::default());
            }
            let (turn_fpu_on, count, jump_back) = ([0x0000_22b7, 0x3002_a073], 0x0015_8593, 0xff9f_f06f);
            let code = [turn_fpu_on[0], turn_fpu_on[1], bits, count, jump_back];
            bench.compare(&code.map(u32::to_le_bytes).concat(), 1500)?;
        }
        Ok(())
    };
    let snippets = literals("sim/isa/tests sim/jit/tests tests/extensions toolchain/extension");
    Target {
        seeds: [files("firmware tests", "isa"), snippets].concat(),
        words: words("sim/isa/src"),
        run: Box::new(run),
    }
}

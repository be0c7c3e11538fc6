//! The registers as GDB sees them, described from the machine's own tables.

use std::fmt::Write;
use std::num::NonZeroUsize;

use gdbstub::arch::{Arch, RegId, Registers};
use tickrv_isa::register::{self, F0, NAMES};
use tickrv_machine::memory::FIRST_STATE;
use tickrv_machine::{Machine, Mode};

/// GDB's own numbers for RISC-V, and then ours for extensions' state.
const PC: usize = 32;
const FIRST_FLOAT: usize = 33;
const FIRST_CSR: usize = 65;
const PRIV: usize = FIRST_CSR + 4096;
const FIRST_CUSTOM: usize = PRIV + 1;

pub enum Rv32 {}

impl Arch for Rv32 {
    type Usize = u32;
    type Registers = Integers;
    type BreakpointKind = usize;
    type RegId = RegisterNumber;
}

/// The integer registers and the pc. GDB asks for any other by its number.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Integers(pub Vec<u32>);

impl Integers {
    pub fn numbers(machine: &Machine) -> impl Iterator<Item = RegisterNumber> + use<> {
        let count = if machine.has_extension("e") { register::A6.into() } else { PC };
        (0..count).chain([PC]).map(RegisterNumber)
    }

    pub fn of(machine: &Machine) -> Self {
        Self(Self::numbers(machine).filter_map(|number| Some(number.read(machine)? as u32)).collect())
    }
}

impl Registers for Integers {
    type ProgramCounter = u32;

    fn pc(&self) -> u32 {
        self.0.last().copied().unwrap_or(0)
    }

    fn gdb_serialize(&self, write_byte: impl FnMut(Option<u8>)) {
        self.0.iter().flat_map(|word| word.to_le_bytes()).map(Some).for_each(write_byte);
    }

    fn gdb_deserialize(&mut self, bytes: &[u8]) -> Result<(), ()> {
        self.0 = bytes.as_chunks().0.iter().take(PC + 1).copied().map(u32::from_le_bytes).collect();
        Ok(())
    }
}

#[derive(Clone, Copy, Debug)]
pub struct RegisterNumber(pub usize);

impl RegId for RegisterNumber {
    fn from_raw_id(id: usize) -> Option<(Self, Option<NonZeroUsize>)> {
        Some((Self(id), None))
    }
}

enum Storage {
    Pc,
    Word(register::Register),
    Float(register::Register),
    /// Two words of state, the low one first.
    Pair(register::Register),
    Csr(u16),
    Mode,
}

impl RegisterNumber {
    fn place(self, machine: &Machine) -> Option<Storage> {
        Some(match self.0 {
            number @ ..PC => Storage::Word(number as u8),
            PC => Storage::Pc,
            number @ FIRST_FLOAT..FIRST_CSR => Storage::Float(F0 + (number - FIRST_FLOAT) as u8),
            PRIV => Storage::Mode,
            number @ FIRST_CSR..PRIV => Storage::Csr((number - FIRST_CSR) as u16),
            number => {
                let is_wide = machine.isa().state.get(number - FIRST_CUSTOM)?.is_wide;
                let first = FIRST_STATE + (number - FIRST_CUSTOM) as u8;
                if is_wide { Storage::Pair(first) } else { Storage::Word(first) }
            }
        })
    }

    /// In bytes.
    pub fn size(self, machine: &Machine, shows_doubles: bool) -> usize {
        match self.place(machine) {
            Some(Storage::Float(_)) if shows_doubles => 8,
            Some(Storage::Pair(_)) => 8,
            _ => 4,
        }
    }

    /// The value that GDB means by `bytes`. A single is boxed.
    pub fn value_of(self, bytes: &[u8]) -> u64 {
        let above = if (FIRST_FLOAT..FIRST_CSR).contains(&self.0) { u64::MAX } else { 0 };
        bytes.iter().rfold(above, |value, &byte| value << 8 | u64::from(byte))
    }

    pub fn read(self, machine: &Machine) -> Option<u64> {
        Some(match self.place(machine)? {
            Storage::Pc => machine.pc().into(),
            Storage::Word(register) => machine.register(register).into(),
            Storage::Float(register) => machine.whole_register(register),
            Storage::Pair(low) => u64::from(machine.register(low + 1)) << 32 | u64::from(machine.register(low)),
            Storage::Csr(number) => machine.csr(number)?.into(),
            Storage::Mode => machine.mode() as u64,
        })
    }

    pub fn write(self, machine: &mut Machine, whole: u64) -> Option<()> {
        let value = whole as u32;
        match self.place(machine)? {
            Storage::Pc => machine.set_pc(value),
            Storage::Word(register) => machine.set_register(register, value),
            Storage::Float(register) => machine.set_whole_register(register, whole),
            Storage::Pair(low) => {
                machine.set_register(low, value);
                machine.set_register(low + 1, (whole >> 32) as u32);
            }
            Storage::Csr(number) => machine.set_csr(number, value)?,
            Storage::Mode => machine.set_mode(if value == 0 { Mode::User } else { Mode::Machine }),
        }
        Some(())
    }
}

/// The target description. It names no operating system, or GDB would assume Linux and step with breakpoints.
pub fn description(machine: &Machine, shows_doubles: bool) -> String {
    let isa = machine.isa();
    let entry = |name: &str, number: usize, attributes: &str| {
        // Whatever an extension calls a register, it must be a word that can follow `$`.
        let name = name.replace(|letter: char| !letter.is_ascii_alphanumeric(), "_");
        let bits = 8 * RegisterNumber(number).size(machine, shows_doubles);
        format!("<reg name=\"{}\" bitsize=\"{bits}\" regnum=\"{number}\" {attributes}/>\n", name.trim_end_matches('_'))
    };
    let integers = Integers::numbers(machine).map(|RegisterNumber(number)| {
        let name = if number == PC { "pc" } else { NAMES[number] };
        let kind = match name {
            "ra" | "pc" => "type=\"code_ptr\"",
            "sp" | "gp" | "tp" | "s0" => "type=\"data_ptr\"",
            _ => "type=\"int\"",
        };
        entry(name, number, kind)
    });
    // The many that are tied to zero would only clutter `info registers`.
    let is_listed = |csr: &&tickrv_isa::Csr| {
        let is_clutter = csr.storage.is_none()
            && ["pmp", "mhpm", "tdata"].iter().any(|it| csr.name.starts_with(it))
            && !machine.pmp().has_register(csr.number);
        let is_latest = isa.csr(csr.number).is_some_and(|latest| std::ptr::eq(latest, *csr));
        machine.csr(csr.number).is_some() && is_latest && !is_clutter
    };
    let csrs = |are_float: bool| {
        let csrs = isa.csrs.iter().filter(is_listed).filter(|csr| (1..=3).contains(&csr.number) == are_float);
        // A call from GDB must not put the counters back afterwards.
        let attributes = if are_float { "type=\"uint32\"" } else { "type=\"uint32\" save-restore=\"no\"" };
        csrs.map(|csr| entry(&csr.name, FIRST_CSR + usize::from(csr.number), attributes)).collect::<String>()
    };
    let kind = if shows_doubles { "type=\"ieee_double\"" } else { "type=\"ieee_single\"" };
    let floats = (FIRST_FLOAT..).zip(&NAMES[PC..]).map(|(number, name)| entry(name, number, kind));
    // Zfinx has the CSRs without the registers.
    let (floats, float_csrs) = match machine.has_extension("f") {
        true => (floats.chain([csrs(true)]).collect(), String::new()),
        false => (String::new(), csrs(true)),
    };
    let is_csr = |slot: usize| isa.csrs.iter().any(|csr| csr.storage.is_some_and(|(it, _)| usize::from(it) == slot));
    let is_high_word = |slot: usize| slot > 0 && isa.state[slot - 1].is_wide;
    let state = isa.state.iter().enumerate().filter(|&(slot, _)| !is_csr(slot) && !is_high_word(slot));
    let state = state.map(|(slot, it)| {
        let attributes = format!("type=\"uint{}\" group=\"custom\"", if it.is_wide { 64 } else { 32 });
        entry(&it.name, FIRST_CUSTOM + slot, &attributes)
    });

    let features = [
        ("org.gnu.gdb.riscv.cpu", integers.collect()),
        ("org.gnu.gdb.riscv.virtual", entry("priv", PRIV, "type=\"int\" save-restore=\"no\"")),
        ("org.gnu.gdb.riscv.fpu", floats),
        ("org.gnu.gdb.riscv.csr", float_csrs + &csrs(false)),
        ("tickrv.custom", state.collect()),
    ];
    let mut xml = String::from("<?xml version=\"1.0\"?>\n<!DOCTYPE target SYSTEM \"gdb-target.dtd\">\n");
    xml += "<target version=\"1.0\">\n<architecture>riscv:rv32</architecture>\n<osabi>none</osabi>\n";
    for (name, entries) in features.iter().filter(|(_, entries)| !entries.is_empty()) {
        let _ = writeln!(xml, "<feature name=\"{name}\">\n{entries}</feature>");
    }
    xml + "</target>\n"
}

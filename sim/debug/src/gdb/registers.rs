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

/// x0 to x31 and the pc. GDB asks for any other by its number.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Integers(pub Vec<u32>);

impl Integers {
    pub fn of(machine: &Machine) -> Self {
        Self((0..=PC).filter_map(|number| RegisterNumber(number).read(machine)).collect())
    }
}

impl Registers for Integers {
    type ProgramCounter = u32;

    fn pc(&self) -> u32 {
        self.0[PC]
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
        Some((Self(id), NonZeroUsize::new(4)))
    }
}

enum Storage {
    Pc,
    Word(register::Register),
    Csr(u16),
    Mode,
}

impl RegisterNumber {
    fn place(self, machine: &Machine) -> Option<Storage> {
        Some(match self.0 {
            number @ ..PC => Storage::Word(number as u8),
            PC => Storage::Pc,
            number @ FIRST_FLOAT..FIRST_CSR => Storage::Word(F0 + (number - FIRST_FLOAT) as u8),
            PRIV => Storage::Mode,
            number @ FIRST_CSR..PRIV => Storage::Csr((number - FIRST_CSR) as u16),
            number => {
                machine.isa().state.get(number - FIRST_CUSTOM)?;
                Storage::Word(FIRST_STATE + (number - FIRST_CUSTOM) as u8)
            }
        })
    }

    pub fn read(self, machine: &Machine) -> Option<u32> {
        match self.place(machine)? {
            Storage::Pc => Some(machine.pc()),
            Storage::Word(register) => Some(machine.register(register)),
            Storage::Csr(number) => machine.csr(number),
            Storage::Mode => Some(machine.mode() as u32),
        }
    }

    pub fn write(self, machine: &mut Machine, value: u32) -> Option<()> {
        match self.place(machine)? {
            Storage::Pc => machine.set_pc(value),
            Storage::Word(register) => machine.set_register(register, value),
            Storage::Csr(number) => machine.set_csr(number, value)?,
            Storage::Mode => machine.set_mode(if value == 0 { Mode::User } else { Mode::Machine }),
        }
        Some(())
    }
}

/// The target description. It names no operating system, or GDB would assume Linux and step with breakpoints.
pub fn description(machine: &Machine) -> String {
    let isa = machine.isa();
    let entry = |name: &str, number: usize, attributes: &str| {
        // Whatever an extension calls a register, it must be a word that can follow `$`.
        let name = name.replace(|letter: char| !letter.is_ascii_alphanumeric(), "_");
        format!("<reg name=\"{}\" bitsize=\"32\" regnum=\"{number}\" {attributes}/>\n", name.trim_end_matches('_'))
    };
    let integers = NAMES[..PC].iter().chain(&["pc"]).enumerate().map(|(number, &name)| {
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
    let floats = (FIRST_FLOAT..).zip(&NAMES[PC..]).map(|(number, name)| entry(name, number, "type=\"ieee_single\""));
    let floats = if csrs(true).is_empty() { String::new() } else { floats.chain([csrs(true)]).collect() };
    let is_csr = |slot: usize| isa.csrs.iter().any(|csr| csr.storage.is_some_and(|(it, _)| usize::from(it) == slot));
    let state = isa.state.iter().enumerate().filter(|&(slot, _)| !is_csr(slot));
    let state = state.map(|(slot, it)| entry(&it.name, FIRST_CUSTOM + slot, "type=\"uint32\" group=\"custom\""));

    let features = [
        ("org.gnu.gdb.riscv.cpu", integers.collect()),
        ("org.gnu.gdb.riscv.virtual", entry("priv", PRIV, "type=\"int\" save-restore=\"no\"")),
        ("org.gnu.gdb.riscv.fpu", floats),
        ("org.gnu.gdb.riscv.csr", csrs(false)),
        ("tickrv.custom", state.collect()),
    ];
    let mut xml = String::from("<?xml version=\"1.0\"?>\n<!DOCTYPE target SYSTEM \"gdb-target.dtd\">\n");
    xml += "<target version=\"1.0\">\n<architecture>riscv:rv32</architecture>\n<osabi>none</osabi>\n";
    for (name, entries) in features.iter().filter(|(_, entries)| !entries.is_empty()) {
        let _ = writeln!(xml, "<feature name=\"{name}\">\n{entries}</feature>");
    }
    xml + "</target>\n"
}

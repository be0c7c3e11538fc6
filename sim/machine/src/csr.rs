//! Machine mode's control and status registers, and trap entry and return.

mod table;

use std::collections::BTreeMap;
use std::sync::Arc;

use tickrv_board::{MachineFile, Quirks};
use tickrv_isa::{Extensions, Isa};
use tickrv_timing::{CsrKind, Hart, Privileges, Response};

use self::table::Row;
use crate::float::FloatMode;
use crate::graph::{Insn, TranslationFlags};
use crate::interrupts::{EXTERNAL_MASK, EXTERNAL_PENDING, Lingering};
use crate::memory::FIRST_STATE;
use crate::picorv32::InterruptUnit;
use crate::pmp::Pmp;
use crate::privilege::{MPP_BITS, MPRV_BIT, TW_BIT, is_privileged_csr};
use crate::system::System;
use crate::{Illegal, Machine, Mode, Trap, TrapDetail, cause};

pub const FFLAGS: u16 = 0x001;
pub const FRM: u16 = 0x002;
pub const FCSR: u16 = 0x003;
pub const MSTATUS: u16 = 0x300;
const MIE: u16 = 0x304;
const MCOUNTINHIBIT: u16 = 0x320;
const MSCRATCH: u16 = 0x340;
const MEPC: u16 = 0x341;
pub(crate) const MCAUSE: u16 = 0x342;
pub(crate) const MTVAL: u16 = 0x343;
const MCYCLE: u16 = 0xb00;
const CYCLE: u16 = 0xc00;
const TIME: u16 = 0xc01;
/// Added to a counter's number for its upper half.
const HIGH: u16 = 0x80;

const FLAG_BITS: u32 = 0x1f;
pub(crate) const MIE_BIT: u32 = 1 << 3;
pub(crate) const MPIE_BIT: u32 = 1 << 7;
const STATUS_BITS: u32 = MIE_BIT | MPIE_BIT;
const FLOAT_STATUS_BITS: u32 = 3 << 13;

/// The word of [`crate::memory::Registers::words`] that holds `mstatus.MIE` and `MPIE` in their places and, on a hart
/// with user mode, `MPP`, `MPRV` and `TW`.
pub const STATUS_WORD: usize = 65;

/// The word that holds `mscratch`, `mepc`, `mcause` or `mtval`. There, compiled code can reach them.
pub(crate) const fn trap_word(number: u16) -> usize {
    STATUS_WORD + 1 + (number - MSCRATCH) as usize
}

/// A counter that follows one of the clock's counts.
#[derive(Clone, Copy)]
enum Counter {
    Running { offset: u64 },
    Inhibited { value: u64 },
}

impl Counter {
    fn new(value: u64, count: u64, inhibited: bool) -> Self {
        if inhibited { Self::Inhibited { value } } else { Self::Running { offset: value.wrapping_sub(count) } }
    }

    fn read(self, count: u64) -> u64 {
        match self {
            Self::Running { offset } => count.wrapping_add(offset),
            Self::Inhibited { value } => value,
        }
    }

    fn is_inhibited(self) -> bool {
        matches!(self, Self::Inhibited { .. })
    }

    /// Replaces one half, so that the count `from` reads it.
    fn write(&mut self, high: bool, half: u32, from: u64) {
        let (old, shift) = (self.read(from.saturating_sub(1)), if high { 32 } else { 0 });
        let value = old & !(0xffff_ffff << shift) | u64::from(half) << shift;
        *self = Self::new(value, from, self.is_inhibited());
    }
}

/// The cycle and instruction counts at which a CSR instruction sees the counters, and at which its write takes effect.
#[derive(Clone, Copy)]
pub(crate) struct Moment {
    pub cycles: u64,
    pub instructions: u64,
}

#[derive(Clone)]
pub(crate) struct Csrs {
    pub float: FloatMode,
    pub mie: u32,
    pub privileges: Privileges,
    pub mode: Mode,
    pub pmp: Pmp,
    pub mcounteren: u32,
    pub lingering: Lingering,
    pub picorv32: Option<InterruptUnit>,
    /// The bits of `mip` that devices are wired to.
    wired: u32,
    mtvec: u32,
    /// What was last written to `mtvec`, if it kept something else.
    intended_mtvec: Option<u32>,
    /// Whether `mtvec` leads anywhere.
    pub has_handler: bool,
    misa: u32,
    /// With Zfinx, the float mode is always dirty, and `mstatus` does not show it.
    has_zfinx: bool,
    cycle: Counter,
    instret: Counter,
    quirks: Quirks,
    pub hart: Arc<Hart>,
    /// The core's own registers, once they have been written.
    plain: BTreeMap<u16, u32>,
}

impl Csrs {
    pub fn new(board: &MachineFile, hart: Arc<Hart>, isa: &Isa, extensions: Extensions) -> Self {
        const RV32: u32 = 1 << 30;
        let letter = |id: u8| match *isa.extensions[usize::from(id)].name.as_bytes() {
            [letter @ b'a'..=b'z'] | [letter @ b'x', ..] => 1 << (letter - b'a'),
            _ => 0,
        };
        let privileges = hart.privileges(board.privileges);
        let user_mode = u32::from(privileges.user_mode) << (b'u' - b'a');
        let misa = extensions.iter().fold(RV32 | user_mode, |misa, id| misa | letter(id));
        let fpu_on = board.reset.fpu_on && isa.has(extensions, "f");
        let has_zfinx = isa.has(extensions, "zfinx") && !isa.has(extensions, "f");
        let status = match (has_zfinx, fpu_on) {
            (true, _) => FloatMode::DIRTY,
            (_, true) => FloatMode::INITIAL,
            _ => FloatMode::OFF,
        };
        let quirks = Quirks {
            mtvec_alignment: board.quirks.mtvec_alignment.max(hart.mtvec_alignment.unwrap_or(0)),
            mtvec_always_vectored: board.quirks.mtvec_always_vectored || hart.mtvec_always_vectored,
            ..board.quirks
        };
        let counter = Counter::new(0, 0, board.quirks.counters_inhibited);
        Self {
            float: FloatMode { status, frm: 0 },
            mie: 0,
            privileges,
            mode: Mode::Machine,
            pmp: Pmp::new(privileges),
            mcounteren: 0,
            lingering: Lingering::default(),
            picorv32: board.picorv32.map(InterruptUnit::new),
            wired: board.wired_interrupts(),
            mtvec: quirks.mtvec_reset | u32::from(quirks.mtvec_always_vectored),
            intended_mtvec: None,
            has_handler: board.quirks.mtvec_reset & !3 != 0 || board.picorv32.is_some(),
            misa: if isa.has(extensions, "e") { misa & !(1 << (b'i' - b'a')) } else { misa },
            has_zfinx,
            cycle: counter,
            instret: counter,
            quirks,
            hart,
            plain: BTreeMap::new(),
        }
    }

    /// One of the core's own registers.
    pub fn plain(&self, number: u16) -> Option<u32> {
        let CsrKind::Plain { reset, .. } = self.hart.csr(number).filter(|&kind| kind != CsrKind::ZERO)? else {
            return None;
        };
        Some(self.plain.get(&number).copied().unwrap_or(reset))
    }

    /// Has the counters read zero at `now`.
    pub fn restart_counters(&mut self, now: Moment) {
        self.cycle = Counter::new(0, now.cycles, self.cycle.is_inhibited());
        self.instret = Counter::new(0, now.instructions, self.instret.is_inhibited());
    }

    fn has_fpu(&self) -> bool {
        self.misa & 1 << (b'f' - b'a') != 0
    }

    /// What [`STATUS_WORD`] leaves of `mstatus`, which is the same throughout a context.
    fn fixed_status(&self, float: FloatMode) -> u32 {
        let mpp = if self.privileges.user_mode { 0 } else { MPP_BITS };
        let status = if self.has_zfinx { FloatMode::OFF } else { float.status };
        mpp | u32::from(status) << 13 | u32::from(status == FloatMode::DIRTY) << 31
    }

    /// The address of the handler for `cause`.
    pub fn vector(&self, cause: u32) -> u32 {
        let is_vectored = self.mtvec & 1 != 0 && cause & cause::INTERRUPT != 0 && !self.hart.ignores_vector_mode;
        (self.mtvec & !3).wrapping_add(if is_vectored { cause << 2 } else { 0 })
    }

    /// Whether the core stops for good at this trap.
    pub fn halts_at(&self, trap: &Trap) -> bool {
        let response = match (trap.cause, trap.detail) {
            (cause::INTERRUPT.., _) => return false,
            (_, TrapDetail::Illegal(Illegal::NotOnCore { halts: true })) => Response::Halts,
            (cause::MISALIGNED_LOAD | cause::MISALIGNED_STORE, _) => self.hart.misaligned,
            _ => Response::Traps,
        };
        self.hart.halts_on_exception || response == Response::Halts
    }

    pub fn sleep(&mut self, cycles: u64) {
        if let (true, Counter::Running { offset }) = (self.quirks.mcycle_stops_in_wfi, &mut self.cycle) {
            *offset = offset.wrapping_sub(cycles);
        }
    }
}

impl System {
    pub fn word(&self, index: usize) -> u32 {
        self.memory.registers().words[index]
    }

    pub fn set_word(&mut self, index: usize, value: u32) {
        self.memory.registers_mut().words[index] = value;
    }

    /// The bits that `mscratch`, `mepc`, `mcause` or `mtval` keeps of a value written to it.
    fn kept_bits(&self, number: u16) -> u32 {
        match number {
            MEPC => !self.misaligned_pc,
            MTVAL if self.csrs.quirks.mtval_zero => 0,
            _ => !0,
        }
    }

    pub fn interrupts_enabled(&self) -> bool {
        let is_enabled = self.word(STATUS_WORD) & MIE_BIT != 0 || self.csrs.mode == Mode::User;
        self.csrs.picorv32.as_ref().map_or(is_enabled, |unit| !unit.is_in_handler)
    }

    pub fn mstatus(&self) -> u32 {
        self.word(STATUS_WORD) | self.csrs.fixed_status(self.csrs.float)
    }

    pub fn enter_trap(&mut self, trap: &Trap) {
        self.set_word(trap_word(MEPC), trap.pc);
        self.set_word(trap_word(MCAUSE), trap.cause);
        self.set_word(trap_word(MTVAL), if self.csrs.quirks.mtval_zero { 0 } else { trap.value });
        self.push_status();
    }

    pub fn mepc(&self) -> u32 {
        self.word(trap_word(MEPC))
    }

    /// The register that holds a CSR from a description, and its writable bits.
    fn described_csr(&self, isa: &Isa, number: u16) -> Option<(usize, u32)> {
        let (slot, writable) = isa.csr(number).filter(|csr| self.extensions.contains(csr.extension))?.storage?;
        Some((usize::from(FIRST_STATE + slot), writable))
    }

    /// Who gives a CSR its meaning. A loaded description comes before the core, and the core before the table.
    #[inline]
    fn find_csr(&self, isa: &Isa, number: u16) -> Option<Target> {
        let row = |number: u16| table::row(number).filter(|row| (row.exists)(&self.csrs));
        let standard = |row, readable, writable| Target::Standard { row, number, readable, writable };
        let (kind, own_row) = (self.csrs.hart.csr(number), row(number));
        let is_described = own_row.is_none() || kind.is_some_and(|kind| kind != CsrKind::STANDARD);
        if is_described && let Some((index, writable)) = self.described_csr(isa, number) {
            return Some(Target::Described { index, writable });
        }
        match (kind, own_row) {
            (None, Some(row)) if number == MIE => Some(standard(row, !0, row.writable | self.csrs.wired)),
            (None, Some(row)) => Some(standard(row, !0, row.writable)),
            (Some(CsrKind::Standard { readable, writable }), Some(row)) => {
                Some(standard(row, readable, writable.unwrap_or(row.writable)))
            }
            (Some(CsrKind::Alias(number)), _) => {
                row(number).map(|row| Target::Standard { row, number, readable: !0, writable: row.writable })
            }
            (Some(CsrKind::Plain { reset, writable }), _) => Some(Target::Plain { reset, writable }),
            (Some(CsrKind::Standard { .. }), None) if table::row(number).is_none() => Some(Target::ZERO),
            _ if self.csrs.quirks.custom_csrs_zero && (0x7c0..=0x7ff).contains(&number) => Some(Target::ZERO),
            _ => None,
        }
    }

    pub fn read_csr(&self, isa: &Isa, number: u16, now: Moment) -> Result<u32, Illegal> {
        if let Some(value) = self.read_picorv32_csr(number) {
            return Ok(value);
        }
        Ok(match self.find_csr(isa, number).ok_or(Illegal::NoSuchCsr(number))? {
            Target::Standard { row, number, readable, .. } => (row.read)(self, number, now) & readable,
            Target::Plain { .. } if number == EXTERNAL_PENDING && self.csrs.plain(EXTERNAL_MASK).is_some() => {
                self.external_interrupts()
            }
            Target::Plain { reset, .. } => self.csrs.plain.get(&number).copied().unwrap_or(reset),
            Target::Described { index, .. } => self.memory.registers().words[index],
        })
    }

    /// The counters take their new values from the moment `then`.
    pub fn write_csr(&mut self, isa: &Isa, number: u16, value: u32, then: Moment) -> Result<(), Illegal> {
        if self.write_picorv32_csr(number, value).is_some() {
            return Ok(());
        }
        let target = self.find_csr(isa, number).ok_or(Illegal::NoSuchCsr(number))?;
        if number >> 10 == 3 {
            return if self.csrs.hart.checks_csrs() { Err(Illegal::ReadOnlyCsr(number)) } else { Ok(()) };
        }
        let merge = |old: u32, writable: u32| old & !writable | value & writable;
        match target {
            Target::Standard { writable: 0, .. } | Target::Plain { writable: 0, .. } => {}
            Target::Standard { row, number, writable, .. } => {
                (row.write)(self, number, merge((row.read)(self, number, then), writable), then);
            }
            Target::Plain { reset, writable } => {
                let word = self.csrs.plain.entry(number).or_insert(reset);
                *word = merge(*word, writable);
            }
            Target::Described { index, writable } => {
                let word = &mut self.memory.registers_mut().words[index];
                *word = merge(*word, writable);
            }
        }
        Ok(())
    }
}

/// What a CSR's number stands for on this hart.
enum Target {
    Standard { row: &'static Row, number: u16, readable: u32, writable: u32 },
    Plain { reset: u32, writable: u32 },
    Described { index: usize, writable: u32 },
}

impl Target {
    const ZERO: Self = Self::Plain { reset: 0, writable: 0 };
}

/// Whether an access to this CSR depends on the cycle at which it happens.
pub(crate) fn is_timed(number: u16) -> bool {
    matches!(number & !HIGH, MCYCLE | CYCLE | TIME) || number == MCOUNTINHIBIT
}

/// A CSR that an instruction can use with no effect on anything else, and no need to know the time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PlainCsr {
    /// It only reads, and finds this.
    Constant(u32),
    /// It only sets these bits of `fflags`, so it does not matter which flags the host has yet to pass on.
    RaisesFlags(u32),
    /// The word of [`crate::memory::Registers::words`] that holds it, and the bits that can be written.
    Word(usize, u32),
    /// `mstatus`: the `writable` bits of [`STATUS_WORD`], and `fixed`. A write must leave the `frozen` bits as they
    /// are, must not set those of [`crate::memory::Registers::held_back`], and must leave [`MPP_BITS`] alike if they
    /// are writable.
    Status { fixed: u32, writable: u32, frozen: u32 },
}

impl Machine {
    /// What was last written to `mtvec` and what it holds, if they differ.
    pub fn altered_mtvec(&self) -> Option<(u32, u32)> {
        Some((self.system.csrs.intended_mtvec?, self.system.csrs.mtvec))
    }

    /// What a legal CSR instruction comes to, if that is simple.
    pub fn plain_csr(&self, insn: &Insn) -> Option<PlainCsr> {
        let decoded = insn.decoded.ok()?;
        let body = self.isa.behaviour(decoded.id).1;
        let (access, TranslationFlags { float, rights }) =
            (body.csr_use(&decoded.operands)?, self.graph.context(insn.key).flags);
        let privilege = self.rights(rights).privilege;
        let is_standard = self.isa.extension_named("zicsr") == Some(self.isa.instruction(decoded.id).extension);
        let only_sets = access.sets && insn.issue.destination == Some(0);
        let has_user_mode = self.system.csrs.privileges.user_mode;
        let own = STATUS_BITS | if has_user_mode { MPP_BITS | TW_BIT } else { 0 };
        match access.number {
            _ if !is_standard || insn.has_formula => None,
            number if privilege.mode == Mode::User && is_privileged_csr(number) => None,
            number @ (FRM | FFLAGS) if self.core.hart.csr(number).is_some_and(|it| it != CsrKind::STANDARD) => None,
            FRM if !access.writes => Some(PlainCsr::Constant(float.frm.into())),
            FFLAGS if only_sets && float.status == FloatMode::DIRTY => Some(PlainCsr::RaisesFlags(FLAG_BITS)),
            number => match self.system.find_csr(&self.isa, number)? {
                Target::Described { index, writable } => Some(PlainCsr::Word(index, writable)),
                Target::Standard { number: number @ MSCRATCH..=MTVAL, readable: u32::MAX, writable, .. } => {
                    Some(PlainCsr::Word(trap_word(number), writable & self.system.kept_bits(number)))
                }
                Target::Standard { number: MSTATUS, readable, writable, .. } if !readable & own == 0 => {
                    let (csrs, bits_if) = (&self.system.csrs, |holds: bool, bits: u32| if holds { bits } else { 0 });
                    let frozen = bits_if(csrs.has_fpu(), FLOAT_STATUS_BITS) | bits_if(has_user_mode, MPRV_BIT);
                    // With MPRV set, MPP chooses the rights that the code was compiled for.
                    let frozen = frozen | bits_if(privilege.status != 0, MPP_BITS);
                    let fixed = (csrs.fixed_status(float) | privilege.status) & readable;
                    Some(PlainCsr::Status { fixed, writable: writable & own & !frozen, frozen: writable & frozen })
                }
                _ => None,
            },
        }
    }
}

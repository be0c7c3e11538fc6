//! Machine mode's control and status registers, and trap entry and return.

use tickrv_board::{Board, Quirks};
use tickrv_isa::{Extensions, Isa};

use crate::float::FloatMode;
use crate::graph::Step;
use crate::memory::FIRST_STATE;
use crate::system::System;
use crate::{Illegal, Machine, Trap, cause};

pub const FFLAGS: u16 = 0x001;
pub const FRM: u16 = 0x002;
pub const FCSR: u16 = 0x003;
pub const MSTATUS: u16 = 0x300;
const MISA: u16 = 0x301;
const MIE: u16 = 0x304;
const MTVEC: u16 = 0x305;
const MCOUNTINHIBIT: u16 = 0x320;
const MSCRATCH: u16 = 0x340;
const MEPC: u16 = 0x341;
const MCAUSE: u16 = 0x342;
const MTVAL: u16 = 0x343;
const MIP: u16 = 0x344;
const MCYCLE: u16 = 0xb00;
const MINSTRET: u16 = 0xb02;
const CYCLE: u16 = 0xc00;
const TIME: u16 = 0xc01;
const INSTRET: u16 = 0xc02;
/// Added to a counter's number for its upper half.
const HIGH: u16 = 0x80;

const FLAG_BITS: u32 = 0x1f;
const SOFTWARE_BIT: u32 = 1 << 3;
const TIMER_BIT: u32 = 1 << 7;
const EXTERNAL_BIT: u32 = 1 << 11;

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
    pub interrupts_enabled: bool,
    were_enabled: bool,
    pub mie: u32,
    /// Interrupt lines that the library's user holds high.
    pub raised: u32,
    mtvec: u32,
    /// Whether `mtvec` leads anywhere.
    pub has_handler: bool,
    mscratch: u32,
    mepc: u32,
    mcause: u32,
    mtval: u32,
    misa: u32,
    cycle: Counter,
    instret: Counter,
    quirks: Quirks,
}

impl Csrs {
    pub fn new(board: &Board, isa: &Isa, extensions: Extensions) -> Self {
        const RV32: u32 = 1 << 30;
        let letter = |id: u8| match *isa.extensions[usize::from(id)].name.as_bytes() {
            [letter @ b'a'..=b'z'] | [letter @ b'x', ..] => 1 << (letter - b'a'),
            _ => 0,
        };
        let misa = extensions.iter().fold(RV32, |misa, id| misa | letter(id));
        let fpu_on = board.reset.fpu_on && isa.has(extensions, "f");
        let counter = Counter::new(0, 0, board.quirks.counters_inhibited);
        Self {
            float: FloatMode { status: if fpu_on { FloatMode::INITIAL } else { FloatMode::OFF }, frm: 0 },
            interrupts_enabled: false,
            were_enabled: false,
            mie: 0,
            raised: 0,
            mtvec: board.quirks.mtvec_reset | u32::from(board.quirks.mtvec_always_vectored),
            has_handler: board.quirks.mtvec_reset & !3 != 0,
            mscratch: 0,
            mepc: 0,
            mcause: 0,
            mtval: 0,
            misa,
            cycle: counter,
            instret: counter,
            quirks: board.quirks,
        }
    }

    fn has_fpu(&self) -> bool {
        self.misa & 1 << (b'f' - b'a') != 0
    }

    pub fn mstatus(&self) -> u32 {
        const MACHINE_MODE: u32 = 3 << 11;
        u32::from(self.interrupts_enabled) << 3
            | u32::from(self.were_enabled) << 7
            | MACHINE_MODE
            | u32::from(self.float.status) << 13
            | u32::from(self.float.status == FloatMode::DIRTY) << 31
    }

    /// The address of the handler for `cause`.
    pub fn vector(&self, cause: u32) -> u32 {
        let is_vectored = self.mtvec & 1 != 0 && cause & cause::INTERRUPT != 0;
        (self.mtvec & !3).wrapping_add(if is_vectored { cause << 2 } else { 0 })
    }

    pub fn enter_trap(&mut self, trap: &Trap) {
        (self.mepc, self.mcause) = (trap.pc, trap.cause);
        self.mtval = if self.quirks.mtval_zero { 0 } else { trap.value };
        self.were_enabled = std::mem::take(&mut self.interrupts_enabled);
    }

    pub fn sleep(&mut self, cycles: u64) {
        if let (true, Counter::Running { offset }) = (self.quirks.mcycle_stops_in_wfi, &mut self.cycle) {
            *offset = offset.wrapping_sub(cycles);
        }
    }

    pub fn leave_trap(&mut self) -> u32 {
        self.interrupts_enabled = std::mem::replace(&mut self.were_enabled, true);
        self.mepc
    }
}

/// Registers that a hart may tie to zero: identity, protection, triggers and event counters.
fn is_tied_to_zero(number: u16) -> bool {
    let is_event_counter = matches!(number & !HIGH, 0xb03..=0xb1f) || matches!(number, 0x323..=0x33f);
    is_event_counter || matches!(number, 0x306 | 0x310 | 0x3a0..=0x3ef | 0x7a0..=0x7a3 | 0xf11..=0xf15)
}

impl System {
    fn pending(&self, cycles: u64) -> u32 {
        self.csrs.raised
            | (u32::from(self.timer.msip) * SOFTWARE_BIT)
            | (u32::from(self.timer.is_pending(cycles)) * TIMER_BIT)
    }

    /// The cause of the most urgent interrupt that is pending and enabled in `mie`.
    pub fn pending_interrupt(&self) -> Option<u32> {
        let pending = self.pending(self.clock.cycles()) & self.csrs.mie;
        let by_priority = [cause::EXTERNAL_INTERRUPT, cause::SOFTWARE_INTERRUPT, cause::TIMER_INTERRUPT];
        by_priority.into_iter().find(|cause| pending >> (cause & 31) & 1 != 0)
    }

    /// The first cycle at which an interrupt that `mie` enables is pending.
    pub fn next_interrupt(&self) -> Option<u64> {
        let now = self.clock.cycles();
        if self.csrs.mie != 0 && self.pending_interrupt().is_some() {
            return Some(now);
        }
        (self.csrs.mie & TIMER_BIT != 0).then(|| self.timer.fires_at(now)).flatten()
    }

    /// The register that holds a CSR from a description, and its writable bits.
    fn described_csr(&self, isa: &Isa, number: u16) -> Option<(usize, u32)> {
        let (slot, writable) = isa.csr(number).filter(|csr| self.extensions.contains(csr.extension))?.storage?;
        Some((usize::from(FIRST_STATE + slot), writable))
    }

    pub fn read_csr(&self, isa: &Isa, number: u16, now: Moment) -> Result<u32, Illegal> {
        let (csrs, registers) = (&self.csrs, self.memory.registers());
        let half = |count: u64| (count >> if number & HIGH != 0 { 32 } else { 0 }) as u32;
        Ok(match (number, number & !HIGH) {
            (FFLAGS..=FCSR, _) if !csrs.has_fpu() => return Err(Illegal::NoSuchCsr(number)),
            (FFLAGS, _) => registers.fflags,
            (FRM, _) => csrs.float.frm.into(),
            (FCSR, _) => u32::from(csrs.float.frm) << 5 | registers.fflags,
            (MSTATUS, _) => csrs.mstatus(),
            (MISA, _) => csrs.misa,
            (MIE, _) => csrs.mie,
            (MTVEC, _) => csrs.mtvec,
            (MCOUNTINHIBIT, _) => u32::from(csrs.cycle.is_inhibited()) | u32::from(csrs.instret.is_inhibited()) << 2,
            (MSCRATCH, _) => csrs.mscratch,
            (MEPC, _) => csrs.mepc,
            (MCAUSE, _) => csrs.mcause,
            (MTVAL, _) => csrs.mtval,
            (MIP, _) => self.pending(self.clock.cycles()),
            (_, MCYCLE | CYCLE) => half(csrs.cycle.read(now.cycles)),
            (_, MINSTRET | INSTRET) => half(csrs.instret.read(now.instructions)),
            (_, TIME) => half(self.timer.mtime(now.cycles)),
            _ if is_tied_to_zero(number) => 0,
            (0x7c0..=0x7ff, _) if csrs.quirks.custom_csrs_zero && self.described_csr(isa, number).is_none() => 0,
            _ => registers.words[self.described_csr(isa, number).ok_or(Illegal::NoSuchCsr(number))?.0],
        })
    }

    /// The counters take their new values from the moment `then`.
    pub fn write_csr(&mut self, isa: &Isa, number: u16, value: u32, then: Moment) -> Result<(), Illegal> {
        self.read_csr(isa, number, then)?;
        if number >> 10 == 3 {
            return Err(Illegal::ReadOnlyCsr(number));
        }
        let csrs = &mut self.csrs;
        match (number, number & !HIGH) {
            (FFLAGS, _) => self.memory.registers_mut().fflags = value & FLAG_BITS,
            (FRM, _) => csrs.float.frm = value as u8 & 7,
            (FCSR, _) => (csrs.float.frm, self.memory.registers_mut().fflags) = (value as u8 >> 5, value & FLAG_BITS),
            (MSTATUS, _) => {
                (csrs.interrupts_enabled, csrs.were_enabled) = (value & 1 << 3 != 0, value & 1 << 7 != 0);
                csrs.float.status = if csrs.has_fpu() { (value >> 13) as u8 & 3 } else { FloatMode::OFF };
            }
            (MIE, _) => csrs.mie = value & (SOFTWARE_BIT | TIMER_BIT | EXTERNAL_BIT),
            (MTVEC, _) => {
                let is_vectored = value & 1 | u32::from(csrs.quirks.mtvec_always_vectored);
                (csrs.mtvec, csrs.has_handler) = (value & !(csrs.quirks.mtvec_alignment - 1) | is_vectored, true);
            }
            (MCOUNTINHIBIT, _) => {
                csrs.cycle = Counter::new(csrs.cycle.read(then.cycles), then.cycles, value & 1 != 0);
                csrs.instret = Counter::new(csrs.instret.read(then.instructions), then.instructions, value & 4 != 0);
            }
            (MSCRATCH, _) => csrs.mscratch = value,
            (MEPC, _) => csrs.mepc = value & !self.misaligned_pc,
            (MCAUSE, _) => csrs.mcause = value,
            (MTVAL, _) => csrs.mtval = if csrs.quirks.mtval_zero { 0 } else { value },
            (_, MCYCLE) => csrs.cycle.write(number & HIGH != 0, value, then.cycles),
            (_, MINSTRET) => csrs.instret.write(number & HIGH != 0, value, then.instructions),
            _ => {
                if let Some((index, writable)) = self.described_csr(isa, number) {
                    let word = &mut self.memory.registers_mut().words[index];
                    *word = *word & !writable | value & writable;
                }
            }
        }
        Ok(())
    }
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
}

impl Machine {
    /// What a legal CSR instruction comes to, if that is simple.
    pub fn plain_csr(&self, step: &Step) -> Option<PlainCsr> {
        let decoded = step.decoded.as_ref().ok()?;
        let body = self.isa.behaviour(decoded.id).1;
        let (access, float) = (body.csr_use(&decoded.operands)?, self.graph.context(step.key).float);
        let is_standard = self.isa.extension_named("zicsr") == Some(self.isa.instruction(decoded.id).extension);
        let only_sets = access.sets && step.issue.destination == Some(0);
        match access.number {
            _ if !is_standard || self.core.latency(step.issue.class).is_some() => None,
            FRM if !access.writes => Some(PlainCsr::Constant(float.frm.into())),
            FFLAGS if only_sets && float.status == FloatMode::DIRTY => Some(PlainCsr::RaisesFlags(FLAG_BITS)),
            number => {
                self.system.described_csr(&self.isa, number).map(|(index, writable)| PlainCsr::Word(index, writable))
            }
        }
    }
}

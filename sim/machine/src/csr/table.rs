//! The standard CSRs, a row each. A core file takes rows away, narrows them, and adds registers of its own.
//!
//! As the privileged specification lays down, a CSR's number gives two of its permissions: it is read-only if bits 11
//! and 10 are set, and bits 9 and 8 are the lowest privilege that may use it.

use std::ops::RangeInclusive;

use super::{
    CYCLE, Counter, Csrs, FCSR, FFLAGS, FLAG_BITS, FRM, HIGH, MCOUNTINHIBIT, MCYCLE, MSCRATCH, MSTATUS, MTVAL, Moment,
    TIME, trap_word,
};
use crate::interrupts::STANDARD_INTERRUPTS;
use crate::pmp::{MSECCFG, PMPADDR, PMPCFG};
use crate::system::System;

type Read = fn(&System, number: u16, Moment) -> u32;
type Write = fn(&mut System, number: u16, value: u32, Moment);

pub(super) struct Row {
    numbers: RangeInclusive<u16>,
    pub exists: fn(&Csrs) -> bool,
    /// The bits that a write can change, unless the core file says otherwise.
    pub writable: u32,
    pub read: Read,
    pub write: Write,
}

const fn register(number: u16, writable: u32, read: Read, write: Write) -> Row {
    Row { numbers: number..=number, exists: |_| true, writable, read, write }
}

const fn float(number: u16, writable: u32, read: Read, write: Write) -> Row {
    Row { numbers: number..=number, exists: |csrs| csrs.has_fpu() || csrs.has_zfinx, writable, read, write }
}

/// Writes are ignored, where the number allows them at all.
const fn view(number: u16, read: Read) -> Row {
    register(number, 0, read, |_, _, _, _| {})
}

const fn tied_to_zero(numbers: RangeInclusive<u16>) -> Row {
    Row { numbers, exists: |_| true, writable: 0, read: |_, _, _| 0, write: |_, _, _, _| {} }
}

const MINSTRET: u16 = 0xb02;
const INSTRET: u16 = 0xc02;

/// In the order of their numbers.
static TABLE: &[Row] = &[
    float(FFLAGS, FLAG_BITS, |it, _, _| fflags(it), |it, _, value, _| it.memory.registers_mut().fflags = value),
    float(FRM, 7, |it, _, _| it.csrs.float.frm.into(), |it, _, value, _| it.csrs.float.frm = value as u8 & 7),
    float(FCSR, 0xff, |it, _, _| u32::from(it.csrs.float.frm) << 5 | fflags(it), write_fcsr),
    register(MSTATUS, !0, |it, _, _| it.mstatus(), write_mstatus),
    // misa, mie, mtvec, mcounteren, mstatush
    view(0x301, |it, _, _| it.csrs.misa),
    register(0x304, STANDARD_INTERRUPTS, |it, _, _| it.csrs.mie, |it, _, value, _| it.csrs.mie = value),
    register(0x305, !0, |it, _, _| it.csrs.mtvec, write_mtvec),
    register(0x306, 7, |it, _, _| it.csrs.mcounteren, write_mcounteren),
    tied_to_zero(0x310..=0x310),
    register(MCOUNTINHIBIT, !0, read_mcountinhibit, write_mcountinhibit),
    // mhpmevent
    tied_to_zero(0x323..=0x33f),
    // mscratch, mepc, mcause, mtval, mip
    Row {
        numbers: MSCRATCH..=MTVAL,
        ..register(MSCRATCH, !0, |it, number, _| it.word(trap_word(number)), write_trap_word)
    },
    view(0x344, |it, _, _| it.pending(it.clock.cycles())),
    Row { numbers: *PMPCFG.start()..=*PMPADDR.end(), ..register(0, !0, read_pmp, write_pmp) },
    // mseccfg, mseccfgh
    Row { exists: has_smepmp, ..register(MSECCFG, !0, read_pmp, write_pmp) },
    Row { exists: has_smepmp, ..tied_to_zero(0x757..=0x757) },
    // Triggers
    tied_to_zero(0x7a0..=0x7a3),
    register(MCYCLE, !0, read_cycle, write_cycle),
    register(MINSTRET, !0, read_instret, write_instret),
    tied_to_zero(0xb03..=0xb1f),
    register(MCYCLE | HIGH, !0, read_cycle, write_cycle),
    register(MINSTRET | HIGH, !0, read_instret, write_instret),
    tied_to_zero(0xb83..=0xb9f),
    view(CYCLE, read_cycle),
    view(TIME, read_time),
    view(INSTRET, read_instret),
    view(CYCLE | HIGH, read_cycle),
    view(TIME | HIGH, read_time),
    view(INSTRET | HIGH, read_instret),
    // mvendorid to mconfigptr
    tied_to_zero(0xf11..=0xf15),
];

#[inline]
pub(super) fn row(number: u16) -> Option<&'static Row> {
    TABLE.get(TABLE.partition_point(|row| *row.numbers.end() < number)).filter(|row| row.numbers.contains(&number))
}

fn fflags(system: &System) -> u32 {
    system.memory.registers().fflags
}

fn write_fcsr(system: &mut System, _: u16, value: u32, _: Moment) {
    (system.csrs.float.frm, system.memory.registers_mut().fflags) = (value as u8 >> 5, value & FLAG_BITS);
}

fn write_mstatus(system: &mut System, _: u16, value: u32, _: Moment) {
    system.set_status(value);
    if system.csrs.has_fpu() {
        system.csrs.float.status = (value >> 13) as u8 & 3;
    }
}

fn write_mtvec(System { csrs, .. }: &mut System, _: u16, value: u32, _: Moment) {
    let is_vectored = value & 1 | u32::from(csrs.quirks.mtvec_always_vectored);
    (csrs.mtvec, csrs.has_handler) = (value & !(csrs.quirks.mtvec_alignment - 1) | is_vectored, true);
    csrs.intended_mtvec = (value & !2 != csrs.mtvec).then_some(value);
}

fn write_mcounteren(System { csrs, .. }: &mut System, _: u16, value: u32, _: Moment) {
    csrs.mcounteren = if csrs.privileges.user_mode { value } else { 0 };
}

fn has_smepmp(csrs: &Csrs) -> bool {
    csrs.privileges.smepmp && csrs.privileges.pmp_entries > 0
}

fn read_pmp(system: &System, number: u16, _: Moment) -> u32 {
    system.csrs.pmp.read(number)
}

fn write_pmp(system: &mut System, number: u16, value: u32, _: Moment) {
    if system.csrs.pmp.write(number, value) {
        system.rights.note_change_of_pmp();
    }
}

fn write_trap_word(system: &mut System, number: u16, value: u32, _: Moment) {
    system.set_word(trap_word(number), value & system.kept_bits(number));
}

fn read_mcountinhibit(System { csrs, .. }: &System, _: u16, _: Moment) -> u32 {
    u32::from(csrs.cycle.is_inhibited()) | u32::from(csrs.instret.is_inhibited()) << 2
}

fn write_mcountinhibit(System { csrs, .. }: &mut System, _: u16, value: u32, then: Moment) {
    csrs.cycle = Counter::new(csrs.cycle.read(then.cycles), then.cycles, value & 1 != 0);
    csrs.instret = Counter::new(csrs.instret.read(then.instructions), then.instructions, value & 4 != 0);
}

fn half(number: u16, count: u64) -> u32 {
    (count >> if number & HIGH != 0 { 32 } else { 0 }) as u32
}

fn read_cycle(system: &System, number: u16, now: Moment) -> u32 {
    half(number, system.csrs.cycle.read(now.cycles))
}

fn write_cycle(system: &mut System, number: u16, value: u32, then: Moment) {
    system.csrs.cycle.write(number & HIGH != 0, value, then.cycles);
}

fn read_instret(system: &System, number: u16, now: Moment) -> u32 {
    half(number, system.csrs.instret.read(now.instructions + u64::from(system.csrs.hart.instret_counts_reader)))
}

fn write_instret(system: &mut System, number: u16, value: u32, then: Moment) {
    system.csrs.instret.write(number & HIGH != 0, value, then.instructions);
}

impl Csrs {
    /// Keeps the instruction that is running out of `instret`.
    pub fn leave_uncounted(&mut self) {
        if let Counter::Running { offset } = &mut self.instret {
            *offset = offset.wrapping_sub(1);
        }
    }
}

fn read_time(system: &System, number: u16, now: Moment) -> u32 {
    half(number, system.devices.timer().mtime(now.cycles))
}

#[test]
fn the_rows_are_in_order() {
    assert!(TABLE.windows(2).all(|rows| rows[0].numbers.end() < rows[1].numbers.start()));
}

//! Loads and stores, and the checks that make them safe.
//!
//! No access is emitted unless a check that dominates it has shown its bytes to lie in guest memory. One check covers
//! all the accesses that are sure to follow through the same register, and what it proves stays with the register as
//! a [`Cover`].

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{F32, I32, I64};
use cranelift_codegen::ir::{Endianness, InstBuilder, MemFlagsData, Value};
use smallvec::SmallVec;
use tickrv_isa::register::{Register, SP};
use tickrv_isa::{Binary, Width};
use tickrv_machine::memory::{PAGE, SINK, permission};

use super::state::{Test, Word, offset_of};
use super::{Emitter, MEMORY_ABOVE_BASE};
use crate::analysis::Reference;

/// How far below the stack pointer to check at once, for the frames of inlined calls.
const STACK_AHEAD: i32 = 256;
/// Covers stay this close to their register, so that their arithmetic cannot overflow.
const MAX_DISTANCE: i64 = 1 << 24;

/// The bytes at offsets `low..high` from a value are in the fast range, and from `stores_from` on they can be stored to.
/// The offset `low` is a multiple of `alignment` in memory.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Cover {
    low: i32,
    high: i32,
    stores_from: i32,
    alignment: i32,
}

impl Cover {
    const NO_STORES: i32 = i32::MAX;

    fn of(reference: Reference) -> Self {
        let (low, size) = (reference.offset, reference.width.bytes() as i32);
        Self {
            low,
            high: low + size,
            stores_from: if reference.is_store { low } else { Self::NO_STORES },
            alignment: size,
        }
    }

    /// One cover for as many of the references as can be aligned along with the first.
    pub fn spanning(references: impl IntoIterator<Item = Reference>) -> Option<Self> {
        references.into_iter().map(Self::of).reduce(|all, next| {
            if (all.low - next.low) % all.alignment.min(next.alignment) != 0 {
                return all;
            }
            let Self { low: anchor, alignment, .. } = if next.alignment > all.alignment { next } else { all };
            let low = anchor + (all.low.min(next.low) - anchor).div_euclid(alignment) * alignment;
            Self { low, high: all.high.max(next.high), stores_from: all.stores_from.min(next.stores_from), alignment }
        })
    }

    pub fn includes(self, other: Self) -> bool {
        let is_aligned = other.alignment <= self.alignment && (other.low - self.low) % other.alignment == 0;
        is_aligned && self.low <= other.low && other.high <= self.high && self.stores_from <= other.stores_from
    }

    /// What both prove.
    pub fn meet(self, other: Self) -> Option<Self> {
        let (low, high) = (self.low.max(other.low), self.high.min(other.high));
        let alignment = self.alignment.min(other.alignment);
        let stores_from = self.stores_from.max(other.stores_from);
        (low < high && (self.low - other.low) % alignment == 0).then_some(Self { low, high, stores_from, alignment })
    }

    /// The cover of a value that is `distance` greater.
    pub fn moved(self, distance: i32) -> Option<Self> {
        let stores_from =
            if self.stores_from == Self::NO_STORES { Self::NO_STORES } else { self.stores_from - distance };
        let moved = Self { low: self.low - distance, high: self.high - distance, stores_from, ..self };
        (i64::from(moved.low).abs() < MAX_DISTANCE).then_some(moved)
    }
}

/// A place in host memory that a check has passed.
#[derive(Clone, Copy)]
pub struct Checked {
    pub pointer: Value,
    pub offset: i32,
}

pub type Pointers = SmallVec<[(Word, i32, Checked); 4]>;

fn guest_flags() -> MemFlagsData {
    MemFlagsData::trusted().with_endianness(Endianness::Little)
}

impl Emitter<'_> {
    /// The place `distance` bytes above `base`, plus a 32-bit `index`.
    pub fn place(&mut self, index: Option<Value>, distance: i64) -> Checked {
        let mut pointer = self.base;
        if let Some(index) = index {
            let index = self.cursor.ins().uextend(I64, index);
            pointer = self.cursor.ins().iadd(pointer, index);
        }
        match i32::try_from(distance).ok().filter(|offset| offset.checked_add(2 * MAX_DISTANCE as i32).is_some()) {
            Some(offset) => Checked { pointer, offset },
            None => Checked { pointer: self.cursor.ins().iadd_imm_s(pointer, distance), offset: 0 },
        }
    }

    /// The place of the guest address `start` plus `index`.
    fn guest_place(&mut self, index: Option<Value>, start: u64) -> Checked {
        self.place(index, MEMORY_ABOVE_BASE + start as i64 - self.environment.span.start as i64)
    }

    /// Goes on only if `word + offset` is a multiple of `alignment` and the `size` bytes there lie in `start..end`.
    /// Gives their distance from `start`, unless that is known now.
    fn check_range(
        &mut self,
        word: Word,
        offset: i32,
        size: u64,
        alignment: u32,
        start: u64,
        end: u64,
    ) -> Result<u32, Value> {
        let distance = self.add_constant(word, (offset as u32).wrapping_sub(start as u32));
        match (distance, (end - start).checked_sub(size)) {
            (Word::Constant(distance), Some(last)) if u64::from(distance) <= last && distance % alignment == 0 => {
                Ok(distance)
            }
            (Word::Constant(_), _) | (_, None) => {
                self.require(Word::Constant(0), true);
                Ok(0)
            }
            (_, Some(last)) if size == alignment.into() && (end - start).is_power_of_two() => {
                let stray_bits = self.binary(Binary::And, distance, Word::Constant(!(last as u32)));
                self.require(stray_bits, false);
                Err(self.integer(distance))
            }
            (_, Some(last)) => {
                // Rotating makes a misaligned address too large, so one comparison tests both.
                let (distance, shift) = (self.integer(distance), alignment.ilog2());
                let units =
                    if shift == 0 { distance } else { self.cursor.ins().rotr_imm_u(distance, i64::from(shift)) };
                let limit = self.narrow(last as u32 >> shift);
                self.retreat_if(Test::Integer(IntCC::UnsignedGreaterThan, units, limit));
                Err(distance)
            }
        }
    }

    fn checked_place(&mut self, distance: Result<u32, Value>, start: u64) -> Checked {
        match distance {
            Ok(known) => self.guest_place(None, start + u64::from(known)),
            Err(index) => self.guest_place(Some(index), start),
        }
    }

    /// While snapshots are kept, notes that the bytes at these offsets from `word` may be stored to.
    fn mark_pages(&mut self, word: Word, offsets: std::ops::Range<i32>) {
        let Some(below) = self.environment.window.marks_below else { return };
        for offset in offsets.step_by(PAGE) {
            let address = self.add_constant(word, offset as u32);
            let page = self.binary(Binary::ShiftRight, address, Word::Constant(PAGE.ilog2()));
            let page = self.integer(page);
            let mark = self.place(Some(page), MEMORY_ABOVE_BASE - below as i64);
            self.store(mark, Width::Byte, Word::Constant(1));
        }
    }

    /// Checks `cover` around `word`, and gives the place of its lowest byte.
    fn check_cover(&mut self, word: Word, cover: Cover) -> Checked {
        let window = self.environment.window;
        let below_stores = u64::try_from(i64::from(cover.stores_from) - i64::from(cover.low)).unwrap_or(0);
        let start = match cover.stores_from {
            Cover::NO_STORES => window.start.into(),
            _ => window.store_start.saturating_sub(below_stores).max(window.start.into()).next_multiple_of(4),
        };
        let distance = self.check_range(
            word,
            cover.low,
            (cover.high - cover.low) as u64,
            cover.alignment as u32,
            start,
            window.end,
        );
        self.mark_pages(word, cover.stores_from.max(cover.low)..cover.high);
        self.checked_place(distance, start)
    }

    pub fn establish(&mut self, register: usize, cover: Cover) {
        let word = self.read(register);
        let place = self.check_cover(word, cover);
        self.state.covers[register] = Some(cover);
        self.pointers.push((word, cover.low, place));
    }

    /// The cover to check for when `reference` lacks one.
    fn cover_ahead(&self, reference: Reference) -> Cover {
        if !self.region.bold {
            return Cover::of(reference);
        }
        let ahead = self.analysis.references_ahead(self.region, self.at, reference.base);
        let mut references: Vec<Reference> = std::iter::once(reference).chain(ahead).collect();
        if reference.base == SP {
            let offset = (reference.offset & !3) - STACK_AHEAD;
            references.push(Reference { offset, width: Width::Word, is_store: true, ..reference });
        }
        Cover::spanning(references).expect("there is a first reference")
    }

    /// Makes the checks of the straight run from here together, so that they share an exit and do not split it up.
    pub fn check_ahead(&mut self) {
        for base in self.analysis.bases_ahead(self.region, self.at) {
            let (register, ahead) = (usize::from(base), self.analysis.references_ahead(self.region, self.at, base));
            let is_known =
                |it: &Reference| self.state.covers[register].is_some_and(|cover| cover.includes(Cover::of(*it)));
            let is_constant = matches!(self.state.held[register], Some(Word::Constant(_)));
            if let Some(&first) = ahead.first().filter(|first| !is_constant && !is_known(first)) {
                self.establish(register, self.cover_ahead(first));
            }
        }
    }

    /// Checks an access at a constant distance from a register.
    fn check_reference(&mut self, reference: Reference) -> Checked {
        let (base, needed) = (usize::from(reference.base), Cover::of(reference));
        let word = self.read(base);
        if let Word::Constant(_) = word {
            return self.check_cover(word, needed);
        }
        if !self.state.covers[base].is_some_and(|cover| cover.includes(needed)) {
            self.establish(base, self.cover_ahead(reference));
        }
        let cover =
            self.state.covers[base].filter(|cover| cover.includes(needed)).expect("the first reference is covered");
        let is_near = |&&(known, low, _): &&(Word, i32, Checked)| known == word && low == cover.low;
        let Checked { pointer, offset } = self.pointers.iter().rfind(is_near).map(|it| it.2).unwrap_or_else(|| {
            let start = self.environment.span.start;
            let index = self.add_constant(word, (cover.low as u32).wrapping_sub(start as u32));
            let index = self.integer(index);
            let place = self.guest_place(Some(index), start);
            self.pointers.push((word, cover.low, place));
            place
        });
        Checked { pointer, offset: offset + (reference.offset - cover.low) }
    }

    /// Checks an access anywhere in memory against its word's shadow byte.
    fn check_shadow(&mut self, address: Word, width: Width, is_store: bool, wait: u8) -> Checked {
        let span = self.environment.span.clone();
        let distance = self.check_range(address, 0, width.bytes().into(), width.bytes(), span.start, span.end);
        let shadow_start = MEMORY_ABOVE_BASE - self.environment.permissions_below as i64;
        let byte = match distance {
            Ok(known) => self.place(None, shadow_start + i64::from(known / 4)),
            Err(distance) => {
                let index = self.cursor.ins().ushr_imm_u(distance, 2);
                self.place(Some(index), shadow_start)
            }
        };
        let mut found = self.cursor.ins().uload8(I32, MemFlagsData::trusted(), byte.pointer, byte.offset);
        let mut wanted = permission::READABLE | wait << permission::WAIT_SHIFT;
        if is_store {
            wanted |= permission::WRITABLE;
        } else {
            found = self
                .cursor
                .ins()
                .band_imm_u(found, i64::from(permission::READABLE | u8::MAX << permission::WAIT_SHIFT));
        }
        let wanted = self.narrow(wanted.into());
        self.retreat_if(Test::Integer(IntCC::NotEqual, found, wanted));
        self.mark_pages(address, 0..is_store.into());
        self.checked_place(distance, span.start)
    }

    /// `sum` is the register and constant that `address` is made of, if it is.
    pub fn check_access(
        &mut self,
        address: Word,
        sum: Option<(Register, i32)>,
        width: Width,
        is_store: bool,
    ) -> Checked {
        let is_plain = !self.analysis.usage[self.at].references.is_empty();
        match (self.region.vertices[self.at].shadowed, sum) {
            (Some(wait), _) => self.check_shadow(address, width, is_store, wait),
            (None, Some((base, offset))) if is_plain => {
                self.check_reference(Reference { base, offset, width, is_store })
            }
            (None, _) => self.check_cover(address, Cover::of(Reference { base: 0, offset: 0, width, is_store })),
        }
    }

    /// Checks an access to the fast range that is made only if `guard` holds. Otherwise the place is one that nothing reads.
    pub fn check_access_if(&mut self, guard: Word, address: Word, width: Width, is_store: bool) -> Checked {
        let sink = Checked { pointer: self.base, offset: offset_of(SINK.into()) };
        let cover = Cover::of(Reference { base: 0, offset: 0, width, is_store });
        let test = match self.truth(guard) {
            Ok(true) => return self.check_cover(address, cover),
            Ok(false) => return sink,
            Err(test) => test,
        };
        let passing = self.environment.window.store_start.next_multiple_of(4) as u32;
        let address = self.select(guard, address, Word::Constant(passing));
        let [place, sink] = [self.check_cover(address, cover), sink]
            .map(|it| self.cursor.ins().iadd_imm_s(it.pointer, i64::from(it.offset)));
        let condition = self.condition(test);
        Checked { pointer: self.cursor.ins().select(condition, place, sink), offset: 0 }
    }

    pub fn load(&mut self, Checked { pointer, offset }: Checked, width: Width, signed: bool, as_float: bool) -> Word {
        let (ins, flags) = (self.cursor.ins(), guest_flags());
        Word::Integer(match (width, signed) {
            (Width::Word, _) if as_float => return Word::Float(ins.load(F32, flags, pointer, offset)),
            (Width::Word, _) => ins.load(I32, flags, pointer, offset),
            (Width::Half, false) => ins.uload16(I32, flags, pointer, offset),
            (Width::Half, true) => ins.sload16(I32, flags, pointer, offset),
            (Width::Byte, false) => ins.uload8(I32, flags, pointer, offset),
            (Width::Byte, true) => ins.sload8(I32, flags, pointer, offset),
        })
    }

    pub fn store(&mut self, Checked { pointer, offset }: Checked, width: Width, word: Word) {
        let value = if width == Width::Word { self.any(word) } else { self.integer(word) };
        match width {
            Width::Word => self.cursor.ins().store(guest_flags(), value, pointer, offset),
            Width::Half => self.cursor.ins().istore16(guest_flags(), value, pointer, offset),
            Width::Byte => self.cursor.ins().istore8(guest_flags(), value, pointer, offset),
        };
    }
}

//! What is known of the registers' values along one path.

use tickrv_isa::register::Register;

use super::values::Value;
use crate::ir::Var;
use crate::region::BasedAccess;

/// Proven bounds: the bytes at `low..high` from a register lie in a fast range, and the first is a multiple of
/// `alignment`. With no bytes between them, only the alignment is known.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Proof {
    pub low: i16,
    pub high: i16,
    pub alignment: u8,
    pub is_writable: bool,
    pub range: u8,
}

impl Proof {
    /// The farthest from its register that an access can share a check.
    pub const REACH: i32 = 4096;

    pub fn needed_by(access: BasedAccess) -> Option<Self> {
        let (high, alignment) = (access.size.bytes() as i16, access.size.width().bytes() as u8);
        Self { low: 0, high, alignment, is_writable: access.is_store, range: access.range }
            .moved(-i32::from(access.offset))
    }

    pub fn is_empty(self) -> bool {
        self.low == self.high
    }

    pub fn alignment_only(self) -> Self {
        Self { high: self.low, is_writable: false, ..self }
    }

    /// The same bytes, after `distance` has been added to the register.
    pub fn moved(self, distance: i32) -> Option<Self> {
        let moved = |offset: i16| {
            i32::from(offset)
                .checked_sub(distance)
                .filter(|it| it.unsigned_abs() <= Self::REACH as u32)
                .map(|it| it as i16)
        };
        Some(Self { low: moved(self.low)?, high: moved(self.high)?, ..self })
    }

    pub fn aligns(self, other: Self) -> bool {
        self.alignment >= other.alignment && (other.low - self.low) & (i16::from(other.alignment) - 1) == 0
    }

    pub fn covers(self, other: Self) -> bool {
        let holds_bytes = self.range == other.range
            && self.low <= other.low
            && other.high <= self.high
            && self.is_writable >= other.is_writable;
        self.aligns(other) && (holds_bytes || other.is_empty())
    }

    /// The least that covers both, unless their alignments disagree.
    pub fn hull(self, other: Self) -> Option<Self> {
        let anchor = [(self, other), (other, self)].into_iter().find(|(a, b)| a.aligns(*b))?.0;
        let low = anchor.low + ((self.low.min(other.low) - anchor.low) & -i16::from(anchor.alignment));
        let is_writable = self.is_writable || other.is_writable;
        (self.range == other.range).then_some(Self { low, high: self.high.max(other.high), is_writable, ..anchor })
    }
}

#[derive(Clone, Default)]
pub struct Facts {
    /// The registers for which `constants` and `proofs` hold.
    known: u32,
    proven: u32,
    /// The registers whose proofs are worth checking again where paths meet, since a loop relies on them.
    pub lasting: u32,
    /// The float registers that hold singles.
    pub boxed: u32,
    constants: [u32; 32],
    proofs: [Proof; 32],
    /// The operands of the division whose result is in [`Var::QUOTIENT`], and whether it was signed.
    pub division: Option<(Var, Var, bool)>,
    pub lines: Lines,
}

/// Some lines that are in the first ways of the instruction cache, the latest first.
pub type Lines = [Option<u32>; 4];

impl Facts {
    pub fn constant(&self, register: Register) -> Option<u32> {
        (register < 32 && self.known >> register & 1 != 0).then(|| self.constants[usize::from(register)])
    }

    pub fn proof(&self, register: Register) -> Option<Proof> {
        (self.proven >> register & 1 != 0).then(|| self.proofs[usize::from(register)])
    }

    pub fn proves(&self, register: Register, needed: Proof) -> bool {
        self.proof(register).is_some_and(|proof| proof.covers(needed))
    }

    pub fn prove(&mut self, register: Register, proof: Proof) {
        self.proven |= 1 << register;
        self.proofs[usize::from(register)] = proof;
    }

    /// Notes that `register` has been given `value`, which was worked out from the registers as they were before.
    pub fn assign(&mut self, register: Register, value: Value) {
        let bit = 1 << register;
        let proof =
            value.as_sum().and_then(|(base, offset)| self.proof(base.integer_register()?)?.moved(offset as i32));
        self.forget(register);
        if let Value::Constant(constant) = value {
            (self.known, self.constants[usize::from(register)]) = (self.known | bit, constant);
        }
        if let Some(proof) = proof {
            self.prove(register, proof);
        }
    }

    pub fn forget(&mut self, register: Register) {
        (self.known, self.proven) = (self.known & !(1 << register), self.proven & !(1 << register));
        self.division.take_if(|&mut (a, b, _)| a == Var(register) || b == Var(register));
    }

    pub fn holds_line(&self, line: u32) -> bool {
        self.lines.contains(&Some(line))
    }

    /// Notes that `line` has the first way of its set, in place of any other.
    pub fn hold_line(&mut self, line: u32, set_mask: u32) {
        let same_set = self.lines.iter().position(|it| it.is_some_and(|held| (held ^ line) & set_mask == 0));
        let last = same_set.unwrap_or(self.lines.len() - 1);
        self.lines[..=last].rotate_right(1);
        self.lines[0] = Some(line);
    }

    pub fn keep_only(&mut self, proofs: &[(Register, Proof)], lines: Lines) {
        (self.known, self.proven, self.boxed, self.division, self.lines) = (0, 0, 0, None, lines);
        proofs.iter().for_each(|&(register, proof)| self.prove(register, proof));
    }
}

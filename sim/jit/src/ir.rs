//! The form in which a region reaches a back end: a list of three-address operations, as in QEMU's TCG.
//!
//! It knows no guest instruction and no timing rule. Every variable has a home in memory, and a back end may keep it in
//! a host register for as long as it can put it back at an exit.

use tickrv_float::Rounding;
use tickrv_isa::register::{self, Register};
use tickrv_isa::{Binary, FloatOp, Precision, Size, Unary};
use tickrv_machine::Budget;
use tickrv_machine::graph::{InsnId, Key};

/// Compiled code keeps the budget this many cycles short. So one test of its sign shows that every instruction of the
/// next `MARGIN` cycles begins before the deadline, and the interpreter runs the last few.
pub const MARGIN: i64 = 64;

/// The guest's registers, then integer temporaries, then float ones. A temporary is never live on a backward jump.
///
/// A float variable has 64 bits. An operation on words takes its low word, and leaves the high one undefined.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Var(pub u8);

pub type VarSet = u128;

impl Var {
    pub const COUNT: usize = 128;
    pub const GUEST: VarSet = u64::MAX as VarSet;
    /// The result of the last division.
    pub const QUOTIENT: Self = Self(64);
    /// How much more than the cheaper arm of an if-converted branch the chosen one costs.
    pub const SURCHARGE: Self = Self(65);
    pub const LATENCY: Self = Self(66);
    pub const INTEGER_TEMPORARIES: VarSet = (1 << 112) - (1 << 67);
    pub const FLOAT_TEMPORARIES: VarSet = VarSet::MAX << 112;

    pub fn index(self) -> usize {
        usize::from(self.0) % Self::COUNT
    }

    pub fn bit(self) -> VarSet {
        1 << self.index()
    }

    pub fn is_guest(self) -> bool {
        self.index() < register::COUNT
    }

    pub fn is_float(self) -> bool {
        matches!(self.0, 32..64 | 112..)
    }

    pub fn integer_register(self) -> Option<Register> {
        (self.0 < register::F0).then_some(self.0)
    }

    pub fn all_in(mut set: VarSet) -> impl Iterator<Item = Self> {
        std::iter::from_fn(move || {
            let first = (set != 0).then(|| Self(set.trailing_zeros() as u8))?;
            set &= set - 1;
            Some(first)
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operand {
    Var(Var),
    Constant(u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Condition {
    Equal,
    NotEqual,
    Below,
    AboveOrEqual,
    BelowOrEqual,
    Above,
    Less,
    GreaterOrEqual,
    LessOrEqual,
    Greater,
}

impl Condition {
    pub fn negated(self) -> Self {
        use Condition::*;
        [NotEqual, Equal, AboveOrEqual, Below, Above, BelowOrEqual, GreaterOrEqual, Less, Greater, LessOrEqual]
            [self as usize]
    }

    /// The same with its operands exchanged.
    pub fn swapped(self) -> Self {
        use Condition::*;
        [Equal, NotEqual, Above, BelowOrEqual, AboveOrEqual, Below, Greater, LessOrEqual, GreaterOrEqual, Less]
            [self as usize]
    }
}

/// A question about integers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Test {
    Compare(Condition, Var, Operand),
    /// `value & mask != 0`, or the opposite.
    Bits {
        value: Var,
        mask: u32,
        any: bool,
    },
    /// `(value - start).rotate_right(shift) <= last`, or the opposite. The rotation tests the alignment too.
    Range {
        value: Var,
        start: u32,
        shift: u8,
        last: u32,
        inside: bool,
    },
}

impl Test {
    pub fn negated(self) -> Self {
        match self {
            Self::Compare(condition, a, b) => Self::Compare(condition.negated(), a, b),
            Self::Bits { value, mask, any } => Self::Bits { value, mask, any: !any },
            Self::Range { value, start, shift, last, inside } => {
                Self::Range { value, start, shift, last, inside: !inside }
            }
        }
    }

    #[inline(always)]
    pub fn each_use(self, mut visit: impl FnMut(Var)) {
        let (Self::Compare(_, value, _) | Self::Bits { value, .. } | Self::Range { value, .. }) = self;
        visit(value);
        if let Self::Compare(_, _, Operand::Var(second)) = self {
            visit(second);
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Predicate {
    Always,
    Test(Test),
    /// Either float is a NaN.
    Unordered(Precision, Var, Var),
    /// Whether a direct-mapped table in the machine's mapping holds `key`, or the opposite. Its place is the word at
    /// `offset + (key & mask) * stride`.
    Holds {
        key: Operand,
        mask: u32,
        stride: u16,
        offset: i32,
        is_held: bool,
    },
    OutOfBudget,
    /// The code at this key has run often enough to be optimised. Asking counts one run.
    Hot(Key),
    /// Whether the call or the slow path just before came back at this key, or the opposite.
    Arrived(Key, bool),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Label(pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ExitId(pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    Label(Label),
    Exit(ExitId),
    /// The code for the key that a call or the slow path has just come back at.
    Dispatch,
}

/// A place in the machine's mapping: the base pointer, plus `index` without its sign, plus `offset`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Address {
    pub index: Option<Var>,
    pub offset: i64,
}

impl Address {
    pub fn fixed(offset: impl Into<i64>) -> Self {
        Self { index: None, offset: offset.into() }
    }
}

/// How control passes to other compiled code. A back end may treat all three as jumps.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Linkage {
    Jump,
    /// The next operation runs if the callee returns.
    Call,
    Return,
}

/// What becomes of a float's sign.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SignChange {
    Negate,
    Copy(Var),
    Xor(Var),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Op {
    Nothing,
    /// Also between an integer and a float, bit for bit.
    Move {
        to: Var,
        from: Operand,
    },
    Unary {
        op: Unary,
        to: Var,
        a: Var,
    },
    /// No comparison, minimum or remainder; a rotation only right and by a constant; a division only by a variable
    /// that cannot make the host trap. It and [`Self::Unary`] take integers.
    Binary {
        op: Binary,
        to: Var,
        a: Operand,
        b: Operand,
    },
    Sign {
        change: SignChange,
        precision: Precision,
        to: Var,
        a: Var,
    },
    /// Makes a float variable of two words.
    Join {
        to: Var,
        high: Operand,
        low: Operand,
    },
    /// The high word of a float variable.
    High {
        to: Var,
        a: Var,
    },
    /// `base + (index << shift)`, with a shift of 1 to 3.
    ScaledAdd {
        to: Var,
        base: Operand,
        index: Var,
        shift: u8,
    },
    Set {
        to: Var,
        test: Test,
    },
    Select {
        to: Var,
        test: Test,
        then: Operand,
        otherwise: Operand,
    },
    /// On the host's FPU, in its current mode unless it `truncates` to an integer. No comparison is given a NaN, and no
    /// conversion a value out of range. A multiply-add may negate its product and its addend.
    Float {
        op: FloatOp,
        precision: Precision,
        to: Var,
        arguments: [Var; 3],
        negates: [bool; 2],
        truncates: bool,
    },
    SoftFloat {
        op: FloatOp,
        precision: Precision,
        rounding: Rounding,
        to: Var,
        arguments: [Var; 3],
    },
    Load {
        to: Var,
        size: Size,
        signed: bool,
        address: Address,
    },
    /// A constant that is stored as a double is sign-extended.
    Store {
        value: Operand,
        size: Size,
        address: Address,
    },
    Increment(Address),
    Charge(Budget),
    /// Adds `amount << shift` to the budget.
    ChargeVar {
        amount: Var,
        shift: u8,
    },
    /// Stores the budget plus `extra`, as 64 bits.
    StoreBudget {
        address: Address,
        extra: Budget,
    },
    Label {
        label: Label,
        heads_loop: bool,
    },
    Branch {
        when: Predicate,
        to: Target,
        is_likely: bool,
    },
    /// Other code can come in here, with the budget paid and tested.
    Entry(Key),
    /// Charges `cost`, tests the budget, and goes on at `key`, or at `pc` in that key's context.
    Transfer {
        linkage: Linkage,
        key: Key,
        pc: Option<Var>,
        cost: Budget,
    },
    /// Has the interpreter's slow path run one instruction, and leaves if the budget is then spent.
    SlowPath(InsnId),
}

impl Op {
    #[inline(always)]
    pub fn definition(&mut self) -> Option<&mut Var> {
        match self {
            Self::Move { to, .. }
            | Self::Unary { to, .. }
            | Self::Binary { to, .. }
            | Self::Sign { to, .. }
            | Self::Join { to, .. }
            | Self::High { to, .. }
            | Self::ScaledAdd { to, .. }
            | Self::Set { to, .. }
            | Self::Select { to, .. }
            | Self::Float { to, .. }
            | Self::SoftFloat { to, .. }
            | Self::Load { to, .. } => Some(to),
            _ => None,
        }
    }

    #[inline(always)]
    pub fn defines(mut self) -> Option<Var> {
        self.definition().copied()
    }

    /// At most four.
    #[inline(always)]
    pub fn each_use(&self, mut visit: impl FnMut(Var)) {
        let (test, operands) = match *self {
            Self::Sign { change: SignChange::Copy(b) | SignChange::Xor(b), a, .. } => {
                return [a, b].into_iter().for_each(visit);
            }
            Self::Sign { a, .. }
            | Self::High { a, .. }
            | Self::Unary { a, .. }
            | Self::ChargeVar { amount: a, .. }
            | Self::Branch { when: Predicate::Holds { key: Operand::Var(a), .. }, .. }
            | Self::Transfer { pc: Some(a), .. } => {
                return visit(a);
            }
            Self::Float { op, arguments, .. } | Self::SoftFloat { op, arguments, .. } => {
                return arguments[..op.arity()].iter().copied().for_each(visit);
            }
            Self::Load { address, .. } | Self::StoreBudget { address, .. } | Self::Increment(address) => {
                return address.index.into_iter().for_each(visit);
            }
            Self::Branch { when: Predicate::Unordered(_, a, b), .. } => return [a, b].into_iter().for_each(visit),
            Self::Set { test, .. } | Self::Branch { when: Predicate::Test(test), .. } => return test.each_use(visit),
            Self::Move { from, .. } => (None, [from, Operand::Constant(0)]),
            Self::Binary { a, b, .. } | Self::Join { high: a, low: b, .. } => (None, [a, b]),
            Self::ScaledAdd { base, index, .. } => (None, [base, Operand::Var(index)]),
            Self::Select { test, then, otherwise, .. } => (Some(test), [then, otherwise]),
            Self::Store { value, address, .. } => {
                (None, [value, address.index.map_or(Operand::Constant(0), Operand::Var)])
            }
            _ => return,
        };
        if let Some(test) = test {
            test.each_use(&mut visit);
        }
        for operand in operands {
            if let Operand::Var(var) = operand {
                visit(var);
            }
        }
    }

    pub fn falls_through(&self) -> bool {
        !matches!(
            self,
            Self::Branch { when: Predicate::Always, .. }
                | Self::Transfer { linkage: Linkage::Jump | Linkage::Return, .. }
        )
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ExitReason {
    Deadline,
    /// The instruction has met a case that it was not compiled for.
    Guard,
    Hot,
}

/// A way back to the interpreter, before an instruction has changed anything.
#[derive(Clone, Copy, Debug)]
pub struct Exit {
    pub insn: InsnId,
    /// What is still to be added to the budget.
    pub pending: Budget,
    pub reason: ExitReason,
    pub twin: Option<TwinExit>,
}

/// Where an exit leads instead, if the other arm of the if-converted branch before it was chosen.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TwinExit {
    pub insn: InsnId,
    /// What has been charged in advance for that instruction.
    pub refund: u32,
    /// Whether that arm is the one that leaves [`Var::SURCHARGE`] at zero.
    pub is_cheaper: bool,
}

#[derive(Default)]
pub struct Function {
    pub ops: Vec<Op>,
    pub exits: Vec<Exit>,
    /// The label that each one stands for, which is usually itself.
    pub aliases: Vec<Label>,
    /// The variables that are live after each operation, and at each label.
    pub live_after: Vec<VarSet>,
    pub live_at: Vec<VarSet>,
    pub uses_host_flags: bool,
    /// If not, the high words of the guest's float registers must stay as they are in their homes.
    pub has_doubles: bool,
}

impl Function {
    pub fn clear(&mut self) {
        self.ops.clear();
        self.exits.clear();
        self.aliases.clear();
        self.uses_host_flags = false;
    }

    pub fn new_label(&mut self) -> Label {
        let label = Label(self.aliases.len() as u32);
        self.aliases.push(label);
        label
    }

    /// Resolves the labels, works out what is live, and drops operations whose results are not.
    pub fn finish(&mut self) {
        self.live_after.resize(self.ops.len(), 0);
        self.live_at.clear();
        self.live_at.resize(self.aliases.len(), Var::GUEST);
        let mut live = Var::GUEST;
        for (op, live_after) in self.ops.iter_mut().zip(&mut self.live_after).rev() {
            *live_after = live;
            match op {
                Op::Label { label, .. } => self.live_at[label.0 as usize] = live,
                Op::Branch { when, to, .. } => {
                    let there = match to {
                        Target::Label(label) => {
                            *label = self.aliases[label.0 as usize];
                            self.live_at[label.0 as usize]
                        }
                        Target::Exit(id) if self.exits[id.0 as usize].twin.is_some() => {
                            Var::GUEST | Var::SURCHARGE.bit()
                        }
                        _ => Var::GUEST,
                    };
                    live = if *when == Predicate::Always { there } else { live | there };
                }
                Op::Transfer { .. } | Op::SlowPath(_) => live = Var::GUEST,
                _ => {
                    if let Some(to) = op.defines() {
                        let raises_flags = matches!(op, Op::Float { .. } | Op::SoftFloat { .. });
                        if live & to.bit() == 0 && !raises_flags {
                            *op = Op::Nothing;
                        }
                        live &= !to.bit();
                    }
                }
            }
            op.each_use(|var| live |= var.bit());
        }
    }
}

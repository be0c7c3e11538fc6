//! Types and instructions.

use crate::debug::{Binding, Loc};
use crate::entity::named;
use crate::{Signature, Slot, SymbolId, Value};
use smallvec::SmallVec;
use std::sync::Arc;

named! {
    /// The type of a value. Pointers and truth values are `I32`. So are narrower integers, which are kept extended
    /// as their C type says. There are no wider values: `long double` and complex numbers live in memory, pass as
    /// [`crate::Aggregate`]s, and the front end calls `__addtf3` and its kin on them.
    Type { Void = "void", I32 = "i32", I64 = "i64", F32 = "f32", F64 = "f64" }
}

impl Type {
    pub fn bytes(self) -> u32 {
        match self {
            Self::Void => 0,
            Self::I32 | Self::F32 => 4,
            Self::I64 | Self::F64 => 8,
        }
    }

    pub fn bits(self) -> u32 {
        self.bytes() * 8
    }

    pub fn is_float(self) -> bool {
        matches!(self, Self::F32 | Self::F64)
    }

    pub fn is_int(self) -> bool {
        matches!(self, Self::I32 | Self::I64)
    }

    /// All of the type's bits.
    pub fn mask(self) -> u64 {
        if self.bytes() == 8 { u64::MAX } else { u32::MAX.into() }
    }
}

named! {
    /// A scalar as memory or a signature holds it. The narrow ones say how they extend to `I32`.
    Scalar { I8 = "i8", U8 = "u8", I16 = "i16", U16 = "u16", I32 = "i32", I64 = "i64", F32 = "f32", F64 = "f64" }
}

impl Scalar {
    pub fn bytes(self) -> u32 {
        match self {
            Self::I8 | Self::U8 => 1,
            Self::I16 | Self::U16 => 2,
            Self::I32 | Self::F32 => 4,
            Self::I64 | Self::F64 => 8,
        }
    }

    pub fn ty(self) -> Type {
        match self {
            Self::I64 => Type::I64,
            Self::F32 => Type::F32,
            Self::F64 => Type::F64,
            _ => Type::I32,
        }
    }

    /// The scalar that fills a value of type `ty`.
    pub fn of(ty: Type) -> Self {
        match ty {
            Type::I64 => Self::I64,
            Type::F32 => Self::F32,
            Type::F64 => Self::F64,
            Type::I32 | Type::Void => Self::I32,
        }
    }
}

named! {
    /// Operands and result have one type, except that a shift or rotation count is always `I32`, and is taken modulo
    /// the width. Division never traps; by zero, its result is unspecified.
    Binary {
        Add = "add", Sub = "sub", Mul = "mul", SDiv = "sdiv", UDiv = "udiv", SRem = "srem", URem = "urem",
        And = "and", Or = "or", Xor = "xor", Shl = "shl", LShr = "lshr", AShr = "ashr", RotR = "rotr",
        /// The high half of the product. `I32` only.
        SMulHigh = "smulh",
        UMulHigh = "umulh",
        FAdd = "fadd", FSub = "fsub", FMul = "fmul", FDiv = "fdiv", CopySign = "copysign",
        /// C's `fmin`.
        FMin = "fmin",
        FMax = "fmax",
    }
}

named! {
    /// The result has the operand's type, up to `Sqrt`. The rest convert, and the instruction's type says to what.
    Unary {
        /// Sign-extends the low 8 bits of an `I32`. Zero extension is `And`.
        SExt8 = "sext8",
        SExt16 = "sext16",
        /// Of zero, this and `Ctz` give the width.
        Clz = "clz",
        Ctz = "ctz", PopCount = "popcount", ByteSwap = "bswap",
        FNeg = "fneg", FAbs = "fabs",
        /// Never sets `errno`.
        Sqrt = "sqrt",
        /// `I32` to `I64`.
        SExt = "sext",
        ZExt = "zext",
        /// `I64` to `I32`.
        Trunc = "trunc",
        /// Between `F32` and `F64`.
        FConvert = "fconvert",
        SToF = "stof", UToF = "utof",
        /// Rounds towards zero.
        FToS = "ftos",
        FToU = "ftou",
        /// Between an integer and a float of the same size.
        Bitcast = "bitcast",
        /// Half of the bits of an `F64`, as an `I32`. Legalisation makes these two, for a target with doubles.
        LowWord = "low_word",
        HighWord = "high_word",
    }
}

named! {
    /// A comparison of two values of one type, which gives the `I32` 0 or 1. Of the float ones, only `FNe` and
    /// `FUnordered` hold for a NaN.
    Cond {
        Eq = "eq", Ne = "ne", SLt = "slt", SLe = "sle", SGt = "sgt", SGe = "sge",
        ULt = "ult", ULe = "ule", UGt = "ugt", UGe = "uge",
        FEq = "feq", FNe = "fne", FLt = "flt", FLe = "fle", FGt = "fgt", FGe = "fge", FUnordered = "funordered",
    }
}

impl Cond {
    pub fn is_float(self) -> bool {
        self >= Self::FEq
    }

    pub fn is_signed(self) -> bool {
        matches!(self, Self::SLt | Self::SLe | Self::SGt | Self::SGe)
    }

    /// The same test of unsigned numbers.
    pub fn unsigned(self) -> Self {
        use Cond::*;
        self.partner(&[(SLt, ULt), (SLe, ULe), (SGt, UGt), (SGe, UGe)]).filter(|_| self.is_signed()).unwrap_or(self)
    }

    /// The same test with its operands exchanged.
    pub fn swapped(self) -> Self {
        use Cond::*;
        let pairs = [(SLt, SGt), (SLe, SGe), (ULt, UGt), (ULe, UGe), (FLt, FGt), (FLe, FGe)];
        self.partner(&pairs).unwrap_or(self)
    }

    /// The opposite test, which an ordered float comparison lacks.
    pub fn negated(self) -> Option<Self> {
        use Cond::*;
        self.partner(&[(Eq, Ne), (SLt, SGe), (SLe, SGt), (ULt, UGe), (ULe, UGt), (FEq, FNe)])
    }

    fn partner(self, pairs: &[(Self, Self)]) -> Option<Self> {
        pairs.iter().find(|pair| pair.0 == self || pair.1 == self).map(|&(a, b)| if a == self { b } else { a })
    }
}

named! {
    /// The C type of an access, for type-based alias analysis: two different classes never overlap, unless one is
    /// `Any`. That is the class of characters, bit-fields, members of unions, `may_alias` and `-fno-strict-aliasing`.
    #[derive(Default)]
    AliasClass {
        #[default]
        Any = "any",
        Short = "short",
        /// Also `long` and enumerations.
        Int = "int",
        LongLong = "longlong", Float = "float", Double = "double", Pointer = "pointer",
    }
}

/// What a load or store touches.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    pub scalar: Scalar,
    /// Added to the address operand.
    pub offset: i32,
    /// The known alignment of the sum, in bytes. Legalisation splits an access that has too little.
    pub align: u8,
    pub volatile: bool,
    pub class: AliasClass,
    /// For `p->m`, `s.m` and `p->m[i]`: the offset of `m` in its innermost structure. Accesses that both have one,
    /// and differ in it, never overlap. `None` for bit-fields, inside unions, and under `-fno-strict-aliasing`.
    pub member: Option<u16>,
}

impl Access {
    /// Naturally aligned, not volatile, and able to alias anything.
    pub fn new(scalar: Scalar) -> Self {
        Self { scalar, offset: 0, align: scalar.bytes() as u8, volatile: false, class: AliasClass::Any, member: None }
    }
}

/// What a block copy or fill knows of its addresses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Bulk {
    /// In bytes, of every address operand.
    pub align: u8,
    pub volatile: bool,
}

named! {
    /// C's memory orders. A `Relaxed` fence binds only the compiler.
    Order { Relaxed = "relaxed", Acquire = "acquire", Release = "release", AcqRel = "acq_rel", SeqCst = "seq_cst" }
}

named! {
    Rmw { Exchange = "exchange", Add = "add", Sub = "sub", And = "and", Or = "or", Xor = "xor", Nand = "nand" }
}

named! {
    /// What a call may do to memory and the outside world.
    #[derive(Default)]
    Effects {
        /// The attribute `const`.
        None = "const",
        /// The attribute `pure`.
        Reads = "pure",
        #[default]
        Any = "effects",
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Call {
    /// As seen at this call: for a variadic callee, it lists the variable arguments too.
    pub signature: Signature,
    pub effects: Effects,
    /// As `setjmp` does. Nothing in such a caller is promoted or moved.
    pub returns_twice: bool,
    /// Set by a pass: the block returns this call's results at once, and the callee cannot see the caller's frame.
    /// The back end may jump to it if the arguments allow.
    pub tail: bool,
}

/// An extended or basic `asm` statement.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct InlineAsm {
    /// With operands by number (`%0`, `%z1`): the front end replaces `%[name]`, and doubles `%` in a basic `asm`.
    pub template: String,
    /// As the template numbers them.
    pub operands: Vec<AsmOperand>,
    /// Registers, as the source spells them.
    pub clobbers: Vec<String>,
    pub clobbers_memory: bool,
    /// Also set if there are no outputs.
    pub volatile: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct AsmOperand {
    /// As in the source, with `=`, `+` and `&`. A matching constraint is its number.
    pub constraint: String,
    /// The register of a `register ... asm("a0")` variable.
    pub register: Option<String>,
    pub kind: AsmOperandKind,
    /// The type of the value; `I32` for `Memory`.
    pub ty: Type,
}

named! {
    /// The operands that take an argument, or give a result, do so in order.
    AsmOperandKind {
        /// Takes an argument, in a register or as an immediate.
        Input = "in",
        /// Gives a result.
        Output = "out",
        /// Does both: `+r`.
        InOut = "inout",
        /// Takes an address as its argument, whether it reads or writes there: `m`, `=m`, `+A`.
        Memory = "memory",
    }
}

impl InlineAsm {
    pub fn result_types(&self) -> impl Iterator<Item = Type> {
        let gives = |operand: &&AsmOperand| matches!(operand.kind, AsmOperandKind::Output | AsmOperandKind::InOut);
        self.operands.iter().filter(gives).map(|operand| operand.ty)
    }

    pub fn argument_types(&self) -> impl Iterator<Item = Type> {
        self.operands.iter().filter(|operand| operand.kind != AsmOperandKind::Output).map(|operand| operand.ty)
    }
}

/// An operation. Each comment starts with the arguments.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// The bits of an integer or float, zero-extended. This and the next two are *constants*: they are in no block,
    /// may be used anywhere in the function, and are unique, so that equal constants are the same [`Value`].
    Const(u64),
    /// The address of a symbol, plus an offset. For a thread-local symbol, that of this thread's copy.
    Addr(SymbolId, i32),
    /// The address of a stack slot, plus an offset.
    SlotAddr(Slot, i32),
    /// A parameter of the block that lists it.
    Param,
    /// `(x)`
    Copy,
    /// `(x)`
    Unary(Unary),
    /// `(a, b)`
    Binary(Binary),
    /// `(a, b)`
    Compare(Cond),
    /// `(a, b, c)`: `a * b + c`, rounded once.
    Fma,
    /// `(low, high)`: the `F64` with these words. Legalisation makes it, for a target with doubles.
    Join,
    /// `(condition, if_not_zero, if_zero)`
    Select,
    /// `(x)`: `x`, which is probably not zero (`true`) or zero. The back end never sees one.
    Expect(bool),
    /// `(x)`: 1 if optimisation makes `x` a number, otherwise 0. The back end never sees one.
    IsConstant,
    /// `(address)`
    Load(Access),
    /// `(address, value)`. A narrow store ignores the high bits.
    Store(Access),
    /// `(to, from, bytes)`. The two are the same or do not overlap.
    MemCopy(Bulk),
    /// `(to, byte, bytes)`
    MemSet(Bulk),
    /// `(address, operand)`: gives the old value, extended as the scalar says.
    AtomicRmw(Rmw, Scalar, Order),
    /// `(address, expected, new)`: gives the old value, extended as the scalar says. It never fails spuriously.
    CompareExchange(Scalar, Order),
    Fence(Order),
    /// `(callee, arguments...)`: direct if the callee is an `Addr`. [`Signature`] describes the arguments. A call that
    /// does not return is followed by [`crate::Terminator::Unreachable`].
    Call(Arc<Call>),
    /// `(arguments...)`
    Asm(Arc<InlineAsm>),
    /// `(call or asm)`: one of several results. An instruction with exactly one result is that value itself. One with
    /// more has type `Void`, and is directly followed in its block by the `Result`s that are in use.
    Result(u32),
    /// `(bytes)`: that much more stack, aligned to 16 bytes.
    Alloca,
    /// Gives a mark, for `StackRestore` to free what `Alloca` took since.
    StackSave,
    /// `(mark)`
    StackRestore,
    /// The address of the first variable argument, which is what a `va_list` holds.
    VaStart,
    /// `__builtin_frame_address(0)`
    FrameAddress,
    /// `__builtin_return_address(0)`
    ReturnAddress,
    /// Only for the debugger.
    Bind(Binding),
}

impl Op {
    #[inline]
    pub fn is_constant(&self) -> bool {
        matches!(self, Self::Const(_) | Self::Addr(..) | Self::SlotAddr(..))
    }
}

/// What an arithmetic instruction may assume.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Flags {
    /// On `Add`, `Sub`, `Mul` and `Shl`: if the signed result overflows, the program does not depend on it.
    pub no_signed_wrap: bool,
    /// On `FAdd`, `FSub` and `FMul`: it may fuse with another that has this flag.
    pub contract: bool,
}

impl Flags {
    pub const NONE: Self = Self { no_signed_wrap: false, contract: false };
    pub const NO_SIGNED_WRAP: Self = Self { no_signed_wrap: true, contract: false };
    pub const CONTRACT: Self = Self { no_signed_wrap: false, contract: true };
}

pub type Values = SmallVec<[Value; 4]>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Inst {
    pub op: Op,
    pub ty: Type,
    pub flags: Flags,
    pub args: Values,
    pub loc: Loc,
}

impl Inst {
    pub fn new(op: Op, ty: Type, args: &[Value]) -> Self {
        Self { op, ty, flags: Flags::NONE, args: Values::from_slice(args), loc: Loc::default() }
    }

    #[inline]
    pub fn is_binding(&self) -> bool {
        matches!(self.op, Op::Bind(_))
    }

    /// Changes the value of a binding that has one.
    #[inline]
    pub(crate) fn map_bound(&mut self, map: impl FnOnce(Value) -> Option<Value>) {
        if let Op::Bind(binding) = &mut self.op {
            binding.value = binding.value.and_then(map);
        }
    }
}

//! The checked program: every name resolved, every expression typed, and every conversion written out.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::rc::Rc;

use cranelift_entity::{PrimaryMap, entity_impl};
use tickrv_ir::{self as ir, Effects, Inlining, Interrupt, Order, Rmw};

use crate::float::Float;
use crate::names::Name;
use crate::source::Span;
use crate::syntax::{BinaryOp, UnaryOp};
use crate::types::{Bits, Field, Type, Types};

macro_rules! indices {
    ($($name:ident)*) => {$(
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(u32);
        entity_impl!($name);
    )*};
}
indices!(GlobalId LocalId LabelId CleanupId);

/// The innermost cleanup that is pending at some point of a function, if any is.
pub type CleanupScope = Option<CleanupId>;

pub struct Unit {
    pub types: Types,
    pub globals: PrimaryMap<GlobalId, Global>,
    pub locals: PrimaryMap<LocalId, Local>,
    pub labels: PrimaryMap<LabelId, Label>,
    pub cleanups: PrimaryMap<CleanupId, Cleanup>,
    /// The globals that have a definition, in its order.
    pub defined: Vec<GlobalId>,
    pub asm: Vec<String>,
    /// What the options, pragmas and `optimize` attributes leave the optimiser free to assume.
    pub strict_aliasing: bool,
    pub wrapping: bool,
    pub contract: bool,
    /// Whether the program may change the rounding mode, or read the flags.
    pub float_environment: bool,
}

/// A function, or an object of static or thread storage duration.
pub struct Global {
    /// `None` for a compound literal.
    pub name: Option<Name>,
    /// As the assembler sees it.
    pub symbol: String,
    pub ty: Type,
    pub span: Span,
    pub is_external: bool,
    /// Declared `static` in a block.
    pub is_block_local: bool,
    pub is_thread_local: bool,
    /// Whether any declaration says `inline`.
    pub is_inline: bool,
    /// Whether the declarations call for an external definition, even of an inline function (C17 6.7.4).
    pub needs_definition: bool,
    /// Whether it is the C library's function of this name, so that the compiler may do its work in line.
    pub is_library: bool,
    pub is_implicit: bool,
    pub is_mentioned: bool,
    pub attributes: Attributes,
    pub definition: Definition,
}

/// What attributes and specifiers say of a declared name.
#[derive(Clone, Debug, Default)]
pub struct Attributes {
    pub align: Option<u32>,
    pub section: Option<String>,
    pub alias: Option<String>,
    pub cleanup: Option<GlobalId>,
    pub constructor: Option<u16>,
    pub destructor: Option<u16>,
    pub interrupt: Option<Interrupt>,
    pub inlining: Option<Inlining>,
    pub effects: Option<Effects>,
    pub common: Option<bool>,
    /// `optimize("O0")`, with which firmware keeps delay loops and the like.
    pub is_unoptimised: Option<bool>,
    pub is_packed: bool,
    pub may_alias: bool,
    pub is_weak: bool,
    pub is_used: bool,
    pub is_naked: bool,
    pub is_cold: bool,
    pub is_noreturn: bool,
    pub is_gnu_inline: bool,
    pub returns_twice: bool,
    pub may_be_unused: bool,
    pub is_nodiscard: bool,
    pub format: Option<Format>,
}

/// The `format` attribute. Arguments are counted from 0.
#[derive(Clone, Copy, Debug)]
pub struct Format {
    /// `scanf`'s rules, rather than `printf`'s.
    pub is_scan: bool,
    pub string: usize,
    /// `None` if the values come in a `va_list`.
    pub first: Option<usize>,
}

pub enum Definition {
    None,
    /// An object with no initialiser (6.9.2).
    Tentative,
    Data(StaticData),
    /// Lowering takes the body, to free its memory.
    Function(Cell<Option<Box<Body>>>),
    Alias,
    /// A variable that lives in a register which the compiler does not allocate.
    Register(&'static str),
}

/// What an address constant points at.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Base {
    Global(GlobalId),
    String(Rc<[u8]>),
    Label(LabelId),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Address {
    pub base: Base,
    pub offset: i32,
    /// A label whose address is subtracted.
    pub minus: Option<LabelId>,
}

/// The initial content of an object.
#[derive(Clone, Default)]
pub struct StaticData {
    /// The rest are zero.
    pub bytes: Vec<u8>,
    /// By offset.
    pub addresses: BTreeMap<u32, Address>,
    /// More than the type's size if a flexible array member has elements.
    pub size: u32,
}

pub struct Local {
    pub name: Option<Name>,
    pub ty: Type,
    pub span: Span,
    pub align: u32,
    pub is_register: bool,
    /// From `register ... asm("a0")`.
    pub register: Option<String>,
    pub usage: Usage,
}

#[derive(Clone, Copy, Default)]
pub struct Usage {
    pub mentions: u32,
    /// How many of the mentions only assign to it.
    pub assignments: u32,
    pub is_parameter: bool,
    /// By an attribute.
    pub may_be_unused: bool,
}

#[derive(Default)]
pub struct Label {
    pub definition: Option<Span>,
    /// The innermost cleanup around it.
    pub cleanup: CleanupScope,
    pub address_taken: bool,
}

/// Something to undo on leaving a scope. Cleanups form a tree, and a jump runs those between its two ends.
pub struct Cleanup {
    pub parent: CleanupScope,
    pub action: CleanupAction,
    /// `alloca` is called within it, and what that takes must last until the function returns.
    pub holds_alloca: bool,
}

pub enum CleanupAction {
    /// Free the variable-length array.
    Free(LocalId),
    /// The call that a `cleanup` attribute asks for.
    Call(Expr),
    /// Nothing, but no jump may enter a statement expression.
    StatementExpression,
}

pub struct Body {
    /// Each variable, and the type in which its argument arrives.
    pub parameters: Vec<(LocalId, Type)>,
    pub block: Block,
    /// Those whose addresses are taken.
    pub labels: Vec<LabelId>,
    pub end: Span,
}

pub struct Expr {
    pub kind: ExprKind,
    pub ty: Type,
    pub span: Span,
}

pub enum ExprKind {
    /// Also a pointer with a known value.
    Integer(i128),
    Float(Float),

    Local(LocalId),
    Global(GlobalId),
    /// With its terminator.
    String(Rc<[u8]>),
    Dereference(Box<Expr>),
    /// Also a part of a complex number. It is an lvalue if its operand is.
    Member(Box<(Expr, Field)>),
    CompoundLiteral(LocalId, Box<Initializer>),

    /// The value of an lvalue.
    Load(Box<Expr>),
    /// `&`, and the decay of an array or a function.
    Address(Box<Expr>),
    LabelAddress(LabelId),
    Convert(Box<Expr>),
    /// `Negate`, `Complement` or `Not`.
    Unary(UnaryOp, Box<Expr>),
    /// The operands have one type, except for shifts, logical operators, a real with a complex number, and pointer
    /// arithmetic, where the pointer is first.
    Binary(BinaryOp, Box<[Expr; 2]>),
    Assign(Box<[Expr; 2]>),
    /// Compound assignment, `++` and `--`. The target's value converts to `computation` for the operator.
    Modify {
        op: BinaryOp,
        operands: Box<[Expr; 2]>,
        computation: Type,
        gives_old: bool,
    },
    /// With no second operand, the condition's value takes its place.
    Conditional(Box<(Expr, Option<Expr>, Expr)>),
    Comma(Box<[Expr; 2]>),
    Call(Box<Expr>, Vec<Expr>),
    Builtin(Builtin, Vec<Expr>),
    /// The size of a variable-length array.
    SizeOf(Type),
    Statements(Box<Block>),
}

/// Each comment starts with the arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Builtin {
    /// `(x)`: one IR operation on the argument's type, converted to the result's.
    Unary(ir::Unary),
    /// `(x)`
    Parity,
    /// `(x)`: `ffs`
    FirstSet,
    /// `(x)`: `clrsb`
    RedundantSignBits,
    /// `(x)`
    Abs,
    /// `(x, y)`
    CopySign,
    /// `(x)`
    SignBit,
    /// `(x, y)`
    Unordered,
    /// `(x, y)`: a comparison that is quiet about NaNs; `NotEqual` is `islessgreater`.
    QuietCompare(BinaryOp),
    /// `(nan, infinite, normal, subnormal, zero, x)`: the one of the five that describes `x`.
    Classify,
    /// `(x)`: 1, -1 or 0.
    InfinitySign,
    /// `(real, imaginary)`
    Complex,
    /// `(x, y, result)`. The last is a pointer, or a mere value of the type if nothing is stored.
    Overflow(BinaryOp),
    /// `(x)`
    Expect(bool),
    /// `(x)`
    IsConstant,
    /// `(bytes)`
    Alloca,
    /// `(&list)`
    VaStart,
    /// `(&list)`
    VaArg,
    FrameAddress,
    ReturnAddress,
    Trap,
    Unreachable,
    /// `(pointer)`
    AtomicLoad(Order),
    /// `(pointer, value)`
    AtomicStore(Order),
    /// `(pointer, value)`
    AtomicModify {
        op: Rmw,
        order: Order,
        gives_old: bool,
    },
    /// `(pointer, &expected, desired)`: gives whether it stored.
    CompareExchange(Order),
    /// `(pointer, expected, desired)`: gives the old value, or whether it stored.
    CompareAndSwap {
        gives_old: bool,
    },
    Fence(Order),
    /// `()` or `(x)`: an `asm` template, with at most one operand.
    Instruction(&'static str),
    /// An instruction, by its mnemonic, that only computes a word from words.
    Arithmetic(&'static str),
    Rotate {
        is_left: bool,
    },
}

/// What to store in an object, in order; whatever is left is zero.
#[derive(Default)]
pub struct Initializer {
    /// Each is evaluated once, though a range may store it many times.
    pub values: Vec<Expr>,
    pub stores: Vec<Store>,
    /// The end of the last byte that it mentions.
    pub extent: u32,
}

impl Initializer {
    /// After this many stores to an automatic object, its literals are packed into strings, as all are in a static one.
    pub const MOST_UNPACKED: usize = 1 << 14;
}

#[derive(Clone, Copy)]
pub struct Store {
    pub offset: u32,
    pub size: u32,
    pub bits: Option<Bits>,
    /// An index into the values. `None` clears what was stored before.
    pub value: Option<usize>,
}

#[derive(Default)]
pub struct Block {
    pub statements: Vec<Statement>,
    /// Of a statement expression.
    pub value: Option<Expr>,
    /// The innermost cleanup at its end, and the one outside it.
    pub cleanups: (CleanupScope, CleanupScope),
}

pub struct Statement {
    pub kind: StatementKind,
    pub span: Span,
}

pub enum StatementKind {
    Expr(Expr),
    Declare(LocalId, Option<Initializer>),
    /// Tells a debugger of a static variable.
    DeclareStatic(GlobalId),
    Block(Box<Block>),
    If(Expr, Vec<Statement>, Vec<Statement>),
    Loop(Box<Loop>),
    Switch(Box<Switch>),
    Label(LabelId),
    /// Also `break` and `continue`. It has the innermost cleanup around it, as `Return` has.
    Goto(LabelId, CleanupScope),
    ComputedGoto(Expr),
    Return(Option<Expr>, CleanupScope),
    Asm(Box<Asm>),
}

pub struct Loop {
    pub condition: Option<Expr>,
    pub step: Option<Expr>,
    pub body: Vec<Statement>,
    pub tests_first: bool,
    pub next: LabelId,
    pub end: LabelId,
}

pub struct Switch {
    pub value: Expr,
    /// By first value: the last value, and the label.
    pub cases: BTreeMap<i128, (i128, LabelId)>,
    pub default: Option<LabelId>,
    pub body: Vec<Statement>,
    pub end: LabelId,
}

pub struct Asm {
    /// All but the operands' types.
    pub description: ir::InlineAsm,
    /// An lvalue, except for an input in a register.
    pub operands: Vec<Expr>,
    /// Where an `asm goto` may jump. The template calls them `%l0` and so on.
    pub labels: Vec<LabelId>,
}

impl Global {
    /// Whether another file, the start-up code or this file's own code may refer to it.
    pub fn is_needed(&self) -> bool {
        let Attributes { is_used, constructor, destructor, .. } = self.attributes;
        let is_exported = self.is_external && (self.needs_definition || !self.is_inline);
        is_exported || self.is_mentioned || is_used || constructor.is_some() || destructor.is_some()
    }
}

impl Expr {
    pub fn integer(&self) -> Option<i128> {
        if let ExprKind::Integer(value) = self.kind { Some(value) } else { None }
    }

    pub fn is_literal(&self) -> bool {
        matches!(self.kind, ExprKind::Integer(_) | ExprKind::Float(_))
    }

    /// Whether it designates an object or a function.
    pub fn is_lvalue(&self) -> bool {
        use ExprKind::*;
        match &self.kind {
            Local(_) | Global(_) | String(_) | Dereference(_) | CompoundLiteral(..) => true,
            Member(member) => member.0.is_lvalue(),
            _ => false,
        }
    }

    /// For a callee: the function that it names directly.
    pub fn function(&self) -> Option<GlobalId> {
        let ExprKind::Address(operand) = &self.kind else { return None };
        if let ExprKind::Global(id) = operand.kind { Some(id) } else { None }
    }

    /// The bit-field that it is, or whose value it has.
    pub fn bits(&self) -> Option<Bits> {
        match &self.kind {
            ExprKind::Member(member) => member.1.bits,
            ExprKind::Load(operand) => operand.bits(),
            ExprKind::Assign(operands) | ExprKind::Modify { operands, .. } => operands[0].bits(),
            ExprKind::Comma(operands) => operands[1].bits(),
            _ => None,
        }
    }

    /// Whether evaluating it can do nothing but give a value.
    pub fn is_pure(&self, types: &Types) -> bool {
        use ExprKind::*;
        match &self.kind {
            Integer(_) | Float(_) | Local(_) | Global(_) | String(_) | LabelAddress(_) | SizeOf(_) => true,
            Load(operand) => !types.has(operand.ty, crate::types::Qualifiers::VOLATILE) && operand.is_pure(types),
            Dereference(operand) | Address(operand) | Convert(operand) | Unary(_, operand) => operand.is_pure(types),
            Member(member) => member.0.is_pure(types),
            Binary(_, operands) | Comma(operands) => operands.iter().all(|operand| operand.is_pure(types)),
            Conditional(parts) => parts.1.iter().chain([&parts.0, &parts.2]).all(|part| part.is_pure(types)),
            _ => false,
        }
    }
}

impl Unit {
    /// The cleanups that a jump leaves, innermost first, and those that it enters.
    pub fn cleanups_between(&self, mut from: CleanupScope, mut to: CleanupScope) -> (Vec<&Cleanup>, Vec<&Cleanup>) {
        let (mut left, mut entered) = (Vec::new(), Vec::new());
        // A cleanup's index is greater than its parent's.
        while from != to {
            let (end, passed) = if from > to { (&mut from, &mut left) } else { (&mut to, &mut entered) };
            let cleanup = &self.cleanups[end.expect("it is the greater")];
            passed.push(cleanup);
            *end = cleanup.parent;
        }
        (left, entered)
    }
}

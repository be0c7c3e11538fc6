//! The syntax tree: what the source says, before any name is looked up or any type worked out.

use std::cell::Cell;

use crate::literal::Number;
use crate::names::{Name, s};
use crate::source::Span;
use crate::types::{FloatKind, IntKind, Qualifiers};

#[derive(Clone, Copy, Debug)]
pub struct Identifier {
    pub name: Name,
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BinaryOp {
    Multiply,
    Divide,
    Remainder,
    Add,
    Subtract,
    ShiftLeft,
    ShiftRight,
    Less,
    Greater,
    LessEqual,
    GreaterEqual,
    Equal,
    NotEqual,
    And,
    Xor,
    Or,
    LogicalAnd,
    LogicalOr,
}

impl BinaryOp {
    /// The operator and its precedence, which is higher for one that binds tighter.
    pub fn from_name(name: Name) -> Option<(Self, u8)> {
        Some(match name {
            s::STAR => (Self::Multiply, 10),
            s::SLASH => (Self::Divide, 10),
            s::PERCENT => (Self::Remainder, 10),
            s::PLUS => (Self::Add, 9),
            s::MINUS => (Self::Subtract, 9),
            s::SHIFT_LEFT => (Self::ShiftLeft, 8),
            s::SHIFT_RIGHT => (Self::ShiftRight, 8),
            s::LESS => (Self::Less, 7),
            s::GREATER => (Self::Greater, 7),
            s::LESS_EQUAL => (Self::LessEqual, 7),
            s::GREATER_EQUAL => (Self::GreaterEqual, 7),
            s::EQUAL => (Self::Equal, 6),
            s::NOT_EQUAL => (Self::NotEqual, 6),
            s::AMPERSAND => (Self::And, 5),
            s::CARET => (Self::Xor, 4),
            s::BAR => (Self::Or, 3),
            s::AND => (Self::LogicalAnd, 2),
            s::OR => (Self::LogicalOr, 1),
            _ => return None,
        })
    }

    pub fn is_shift(self) -> bool {
        matches!(self, Self::ShiftLeft | Self::ShiftRight)
    }

    pub fn is_logical(self) -> bool {
        matches!(self, Self::LogicalAnd | Self::LogicalOr)
    }

    pub fn is_equality(self) -> bool {
        matches!(self, Self::Equal | Self::NotEqual)
    }

    pub fn is_comparison(self) -> bool {
        self.is_equality() || matches!(self, Self::Less | Self::Greater | Self::LessEqual | Self::GreaterEqual)
    }

    pub fn gives_truth(self) -> bool {
        self.is_comparison() || self.is_logical()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UnaryOp {
    Plus,
    Negate,
    Complement,
    Not,
    Address,
    Dereference,
    RealPart,
    ImaginaryPart,
}

pub struct Expr {
    pub kind: ExprKind,
    pub span: Span,
}

pub enum ExprKind {
    Name(Name),
    Number(Name),
    /// A number within a constant list.
    Value(Box<Number>),
    /// Many items of an initialiser, which [`crate::constant_list::Items`] reads from the span.
    ConstantList,
    Character(Name),
    /// Adjacent literals.
    String(Vec<Name>),
    Unary(UnaryOp, Box<Expr>),
    /// `++` is `Add`.
    Step {
        op: BinaryOp,
        is_postfix: bool,
        operand: Box<Expr>,
    },
    Binary(BinaryOp, Box<[Expr; 2]>),
    Assign(Option<BinaryOp>, Box<[Expr; 2]>),
    Comma(Box<[Expr; 2]>),
    Index(Box<[Expr; 2]>),
    Conditional(Box<(Expr, Option<Expr>, Expr)>),
    Cast(Box<(TypeName, Expr)>),
    SizeOf(Box<TypeOrExpr>),
    AlignOf(Box<TypeOrExpr>),
    Call(Box<Expr>, Vec<Expr>),
    Member {
        object: Box<Expr>,
        member: Identifier,
        is_arrow: bool,
    },
    CompoundLiteral(Box<(TypeName, Initializer)>),
    /// With all the names in it, which count as used even where they are not chosen. So too for `Choose`.
    Generic(Box<(Expr, Vec<Association>, Vec<Name>)>),
    /// The checker takes them, as it does all statements, to free each one's memory as it goes.
    Statements(Cell<Option<Vec<Statement>>>),
    LabelAddress(Identifier),
    VaArg(Box<(TypeName, Expr)>),
    OffsetOf(Box<TypeName>, Vec<Designator>),
    Choose(Box<([Expr; 3], Vec<Name>)>),
    TypesCompatible(Box<[TypeName; 2]>),
}

/// `None` is the `default`.
pub type Association = (Option<TypeName>, Expr);

pub enum TypeOrExpr {
    Type(Box<TypeName>),
    Expr(Expr),
}

pub struct TypeName {
    pub specifiers: Specifiers,
    pub declarator: Declarator,
}

pub struct Attribute {
    pub name: Identifier,
    pub arguments: Vec<Expr>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StorageClass {
    Typedef,
    Extern,
    Static,
    Auto,
    Register,
}

#[derive(Default)]
pub struct Specifiers {
    pub span: Span,
    pub storage: Option<StorageClass>,
    pub is_thread_local: bool,
    pub is_inline: bool,
    pub is_noreturn: bool,
    pub qualifiers: Qualifiers,
    pub base: BaseType,
    pub alignments: Vec<TypeOrExpr>,
    pub attributes: Vec<Attribute>,
}

#[derive(Default)]
pub enum BaseType {
    /// C89's implicit `int`.
    #[default]
    Omitted,
    Void,
    Integer(IntKind),
    Float(FloatKind),
    Complex(FloatKind),
    Typedef(Identifier),
    Record(Box<RecordSpecifier>),
    Enum(Box<EnumSpecifier>),
    TypeOf(Box<TypeOrExpr>),
    Atomic(Box<TypeName>),
    /// `__auto_type`
    Inferred,
}

pub struct RecordSpecifier {
    pub is_union: bool,
    pub tag: Option<Identifier>,
    pub members: Option<Vec<Declaration>>,
    pub attributes: Vec<Attribute>,
    /// The `#pragma pack` in force.
    pub pack: Option<u32>,
    /// Whether this is `struct tag;`, which declares a new type in any scope.
    pub stands_alone: bool,
}

pub struct EnumSpecifier {
    pub tag: Option<Identifier>,
    pub enumerators: Option<Vec<(Identifier, Option<Expr>)>>,
    pub attributes: Vec<Attribute>,
}

#[derive(Default)]
pub struct Declarator {
    pub name: Option<Name>,
    pub span: Span,
    /// In the order in which they apply to the base type.
    pub derivations: Vec<Derivation>,
    pub attributes: Vec<Attribute>,
}

pub enum Derivation {
    Pointer(Qualifiers),
    Array {
        length: Option<Expr>,
        qualifiers: Qualifiers,
        is_star: bool,
    },
    Function {
        parameters: Vec<TypeName>,
        is_variadic: bool,
    },
    /// Without a prototype.
    OldFunction(Vec<Identifier>),
}

pub struct InitDeclarator {
    pub declarator: Declarator,
    pub asm_name: Option<Expr>,
    pub bit_width: Option<Expr>,
    pub initializer: Option<Initializer>,
}

pub enum Initializer {
    Expr(Expr),
    List(Span, Vec<(Vec<Designator>, Initializer)>),
}

impl Initializer {
    pub fn span(&self) -> Span {
        match self {
            Self::Expr(expr) => expr.span,
            Self::List(span, _) => *span,
        }
    }
}

pub enum Designator {
    Member(Identifier),
    /// The second is the last index of a range.
    Index(Expr, Option<Expr>),
}

pub enum Declaration {
    Names(Box<Specifiers>, Vec<InitDeclarator>),
    StaticAssert(Box<(Expr, Option<Expr>)>),
    /// What had a syntax error, with the names in it, so that their uses draw no further errors.
    Invalid(Vec<Name>),
}

pub struct FunctionDefinition {
    pub specifiers: Specifiers,
    pub declarator: Declarator,
    /// The declarations between an old-style parameter list and the body.
    pub old_parameters: Vec<Declaration>,
    pub body: Vec<Statement>,
    /// The closing brace.
    pub end: Span,
    /// By `#pragma GCC optimize("O0")`.
    pub is_unoptimised: bool,
}

pub enum External {
    Declaration(Declaration),
    Function(Box<FunctionDefinition>),
    Asm(Expr),
}

pub struct Statement {
    pub kind: StatementKind,
    pub span: Span,
}

pub enum StatementKind {
    Empty,
    Expr(Expr),
    Declaration(Declaration),
    Block(Vec<Statement>),
    If(Expr, Box<Statement>, Option<Box<Statement>>),
    Switch(Expr, Box<Statement>),
    Loop(Box<Loop>),
    /// A label is a statement of its own, before the one that it labels. With an attribute, it may be unused.
    Label(Identifier, bool),
    Case(Expr, Option<Expr>),
    Default,
    LocalLabels(Vec<Identifier>),
    Goto(Identifier),
    ComputedGoto(Expr),
    Break,
    Continue,
    Return(Option<Expr>),
    Asm(Box<Asm>),
}

pub struct Loop {
    pub start: Option<Statement>,
    pub condition: Option<Expr>,
    pub step: Option<Expr>,
    pub body: Statement,
    /// False for `do`.
    pub tests_first: bool,
}

pub struct Asm {
    pub template: Expr,
    pub is_volatile: bool,
    pub is_extended: bool,
    pub outputs: Vec<AsmOperand>,
    pub inputs: Vec<AsmOperand>,
    pub clobbers: Vec<Expr>,
    /// Of an `asm goto`.
    pub labels: Vec<Identifier>,
}

pub struct AsmOperand {
    pub name: Option<Identifier>,
    pub constraint: Expr,
    pub value: Expr,
}

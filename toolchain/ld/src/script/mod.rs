//! Linker scripts, as a syntax tree that borrows its names from the text.

mod commands;
mod expression;
mod scanner;
mod sections;

use tickrv_diagnostic::{Diagnostic, Place, Result};

use crate::SortKey;
pub use commands::{parse, parse_definition};

pub struct Source {
    pub name: String,
    pub text: String,
}

/// How the parser reaches other files.
pub trait Includer<'a> {
    fn include(&mut self, name: Span<'a>) -> Result<&'a Source>;
    fn add_search_path(&mut self, folder: &str);
}

/// A stretch of a script, usually a name.
#[derive(Clone, Copy)]
pub struct Span<'a> {
    source: &'a Source,
    start: usize,
    end: usize,
}

impl<'a> Span<'a> {
    pub fn text(self) -> &'a str {
        &self.source.text[self.start..self.end]
    }

    pub fn place(self) -> Place {
        Place::span(&self.source.name, &self.source.text, self.start..self.end)
    }

    pub fn error(self, message: impl Into<String>) -> Diagnostic {
        Diagnostic::error(message).at(self.place())
    }
}

pub enum Command<'a> {
    Statement(Statement<'a>),
    Section(Box<OutputDescription<'a>>),
    Entry(Span<'a>),
    Extern(Span<'a>),
    Region(RegionDescription<'a>),
    RegionAlias {
        alias: Span<'a>,
        region: Span<'a>,
    },
    Segment(SegmentDescription<'a>),
    Files {
        names: Vec<Span<'a>>,
        grouped: bool,
    },
    Startup(Span<'a>),
    /// Moves all that came before it next to an output section.
    Insert {
        anchor: Span<'a>,
        after: bool,
    },
    OutputName(Span<'a>),
}

/// What may stand both inside and outside an output section.
pub enum Statement<'a> {
    Assign(Assignment<'a>),
    Move {
        dot: Span<'a>,
        to: Expression<'a>,
    },
    /// An `ASSERT`, which is an expression.
    Check(Expression<'a>),
}

pub struct Assignment<'a> {
    pub name: Span<'a>,
    pub value: Expression<'a>,
    pub provide: bool,
    pub hidden: bool,
    /// The whole, for the map.
    pub text: Span<'a>,
}

pub struct RegionDescription<'a> {
    pub name: Span<'a>,
    pub attributes: &'a str,
    pub origin: Expression<'a>,
    pub length: Expression<'a>,
}

pub struct SegmentDescription<'a> {
    pub name: Span<'a>,
    pub kind: u32,
    pub holds_file_header: bool,
    pub holds_program_headers: bool,
    pub load_address: Option<Expression<'a>>,
    pub flags: Option<Expression<'a>>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum OutputType {
    #[default]
    Normal,
    NoLoad,
    NotAllocated,
    ReadOnly,
}

#[derive(Default)]
pub struct OutputDescription<'a> {
    /// None only in the stand-in for an orphan.
    pub name: Option<Span<'a>>,
    pub address: Option<Expression<'a>>,
    pub kind: OutputType,
    pub load_address: Option<Expression<'a>>,
    pub alignment: Option<Expression<'a>>,
    pub align_with_input: bool,
    pub input_alignment: Option<Expression<'a>>,
    /// `ONLY_IF_RO` is true and `ONLY_IF_RW` false.
    pub only_if_read_only: Option<bool>,
    pub contents: Vec<Content<'a>>,
    pub region: Option<Span<'a>>,
    pub load_region: Option<Span<'a>>,
    pub segments: Vec<Span<'a>>,
    pub fill: Option<Fill<'a>>,
}

pub enum Content<'a> {
    Statement(Statement<'a>),
    Inputs(Rule<'a>),
    Data { width: u8, value: Expression<'a> },
    Fill(Fill<'a>),
}

pub enum Fill<'a> {
    /// A plain hexadecimal number, of any length.
    Bytes(Vec<u8>),
    /// Four bytes, the most significant first.
    Word(Expression<'a>),
}

/// A choice of input sections, such as `KEEP(*crt0.o(.text .text.*))`.
pub struct Rule<'a> {
    pub file: Span<'a>,
    pub excluded_files: Vec<&'a str>,
    pub sort_files: bool,
    pub patterns: Vec<Pattern<'a>>,
    pub keep: bool,
    /// `SHF_*` bits that a section must have, and must not have.
    pub with_flags: u32,
    pub without_flags: u32,
    pub text: Span<'a>,
}

#[derive(Default)]
pub struct Pattern<'a> {
    pub name: &'a str,
    pub excluded_files: Vec<&'a str>,
    pub order: Vec<SortKey>,
    /// `SORT_NONE`, which holds against `--sort-section`.
    pub never_sorted: bool,
}

pub enum Expression<'a> {
    Number(u64),
    Dot,
    Symbol(Span<'a>),
    Unary(Unary, Box<Expression<'a>>),
    /// Operations applied from left to right. A list, so that a long sum is not a deep tree.
    Chain(Box<Expression<'a>>, Vec<(Binary, Span<'a>, Expression<'a>)>),
    Choice(Box<[Expression<'a>; 3]>),
    Query(Query, Span<'a>),
    SizeOfHeaders,
    PageSize,
    SegmentStart(Span<'a>, Box<Expression<'a>>),
    Assert {
        keyword: Span<'a>,
        condition: Box<Expression<'a>>,
        message: &'a str,
    },
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Unary {
    Negate,
    Not,
    Complement,
    Absolute,
    AlignDot,
    Next,
    Log2Ceiling,
    DataSegmentEnd,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Binary {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    ShiftLeft,
    ShiftRight,
    BitAnd,
    BitOr,
    BitXor,
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    And,
    Or,
    Max,
    Min,
    Align,
    DataSegmentAlign,
    DataSegmentRelroEnd,
}

/// A function whose argument is a name.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Query {
    Defined,
    Address,
    LoadAddress,
    Size,
    Alignment,
    Origin,
    Length,
}

impl<'a> Expression<'a> {
    /// Calls `visitor` on this expression and on each of its parts.
    pub fn visit(&self, visitor: &mut impl FnMut(&Self)) {
        visitor(self);
        match self {
            Self::Unary(_, inner) | Self::SegmentStart(_, inner) | Self::Assert { condition: inner, .. } => {
                inner.visit(visitor);
            }
            Self::Chain(first, rest) => {
                first.visit(visitor);
                rest.iter().for_each(|(_, _, operand)| operand.visit(visitor));
            }
            Self::Choice(parts) => parts.iter().for_each(|part| part.visit(visitor)),
            _ => {}
        }
    }
}

impl<'a> Statement<'a> {
    pub fn expression(&self) -> &Expression<'a> {
        match self {
            Self::Assign(Assignment { value, .. }) | Self::Move { to: value, .. } | Self::Check(value) => value,
        }
    }
}

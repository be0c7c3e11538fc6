//! DWARF's entries and their abbreviations, as assembly. Every address is a label, so relaxation keeps it true.

use rustc_hash::FxHashMap;
use tickrv_ir::debug::TypeId;

use crate::emit::{Quoted, put};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Tag {
    Array = 0x01,
    Enumeration = 0x04,
    Parameter = 0x05,
    LexicalBlock = 0x0b,
    Member = 0x0d,
    Pointer = 0x0f,
    CompileUnit = 0x11,
    Structure = 0x13,
    SubroutineType = 0x15,
    Typedef = 0x16,
    Union = 0x17,
    UnspecifiedParameters = 0x18,
    InlinedSubroutine = 0x1d,
    Subrange = 0x21,
    Base = 0x24,
    Const = 0x26,
    Enumerator = 0x28,
    Subprogram = 0x2e,
    Variable = 0x34,
    Volatile = 0x35,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Attribute {
    Location = 0x02,
    Name = 0x03,
    ByteSize = 0x0b,
    BitSize = 0x0d,
    StatementList = 0x10,
    LowPc = 0x11,
    HighPc = 0x12,
    Language = 0x13,
    Directory = 0x1b,
    ConstValue = 0x1c,
    Producer = 0x25,
    Prototyped = 0x27,
    Count = 0x37,
    MemberLocation = 0x38,
    File = 0x3a,
    Line = 0x3b,
    Declaration = 0x3c,
    Encoding = 0x3e,
    External = 0x3f,
    FrameBase = 0x40,
    Type = 0x49,
    Ranges = 0x55,
    CallFile = 0x58,
    CallLine = 0x59,
    BitOffset = 0x6b,
}

/// A step of a location expression.
pub enum Step<'a> {
    Address(&'a str),
    FromFrameBase(i32),
    CallFrameAddress,
    Dereference,
    AlignDown(u32),
}

pub enum Value<'a> {
    Text(&'a str),
    Unsigned(u64),
    Signed(i64),
    Flag,
    Address(String),
    SectionOffset(String),
    Type(TypeId),
    Expression(Vec<Step<'a>>),
}

impl Value<'_> {
    fn form(&self) -> u8 {
        match self {
            Self::Address(_) => 0x01,
            Self::Text(_) => 0x08,
            Self::Signed(_) => 0x0d,
            Self::Unsigned(_) => 0x0f,
            Self::Type(_) => 0x13,
            Self::SectionOffset(_) => 0x17,
            Self::Expression(_) => 0x18,
            Self::Flag => 0x19,
        }
    }
}

impl Step<'_> {
    /// Its text, and its length in bytes.
    fn encoded(&self) -> (String, u32) {
        match *self {
            Self::Address(symbol) => (format!("0x03\n\t.4byte\t{symbol}"), 5),
            Self::FromFrameBase(offset) => {
                let bits = 33 - (offset ^ offset >> 31).leading_zeros();
                (format!("0x91\n\t.sleb128\t{offset}"), 1 + bits.div_ceil(7))
            }
            Self::CallFrameAddress => ("0x9c".to_owned(), 1),
            Self::Dereference => ("0x06".to_owned(), 1),
            Self::AlignDown(align) => (format!("0x0c\n\t.4byte\t{:#x}\n\t.byte\t0x1a", align.wrapping_neg()), 6),
        }
    }
}

pub type Attributes<'a> = Vec<(Attribute, Value<'a>)>;
/// A tag, whether it has children, and each attribute with its form.
type Shape = (Tag, bool, Vec<(Attribute, u8)>);

#[derive(Default)]
pub struct Entries {
    pub text: String,
    pub abbreviations: String,
    codes: FxHashMap<Shape, usize>,
}

impl Entries {
    pub fn leaf(&mut self, tag: Tag, attributes: Attributes) {
        self.entry(tag, false, attributes);
    }

    /// An entry whose children follow, up to [`Self::close`].
    pub fn open(&mut self, tag: Tag, attributes: Attributes) {
        self.entry(tag, true, attributes);
    }

    pub fn close(&mut self) {
        put!(self.text, "\t.byte\t0");
    }

    fn entry(&mut self, tag: Tag, has_children: bool, attributes: Attributes) {
        let shape = (tag, has_children, attributes.iter().map(|(name, value)| (*name, value.form())).collect());
        let next = self.codes.len() + 1;
        let code = *self.codes.entry(shape).or_insert_with_key(|(_, _, forms)| {
            let forms: String = forms.iter().map(|&(name, form)| format!("{},{form},", name as u8)).collect();
            put!(
                self.abbreviations,
                "\t.uleb128\t{next}\n\t.byte\t{},{},{forms}0,0",
                tag as u8,
                u8::from(has_children)
            );
            next
        });
        put!(self.text, "\t.uleb128\t{code}");
        for (_, value) in attributes {
            match value {
                Value::Text(text) => put!(self.text, "\t.string\t{}", Quoted(text.as_bytes())),
                Value::Unsigned(number) => put!(self.text, "\t.uleb128\t{number}"),
                Value::Signed(number) => put!(self.text, "\t.sleb128\t{number}"),
                Value::Flag => {}
                Value::Address(label) | Value::SectionOffset(label) => put!(self.text, "\t.4byte\t{label}"),
                Value::Type(ty) => put!(self.text, "\t.4byte\t.LDtype{}-.LDunit", ty.0),
                Value::Expression(steps) => {
                    let steps: Vec<_> = steps.iter().map(Step::encoded).collect();
                    put!(self.text, "\t.uleb128\t{}", steps.iter().map(|step| step.1).sum::<u32>());
                    steps.iter().for_each(|step| put!(self.text, "\t.byte\t{}", step.0));
                }
            }
        }
    }
}

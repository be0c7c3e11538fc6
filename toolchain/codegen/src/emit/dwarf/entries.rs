//! DWARF's entries and their abbreviations, as assembly. Every address is a label, so relaxation keeps it true.

use gimli::constants::*;
use rustc_hash::FxHashMap;
use tickrv_ir::debug::TypeId;

use crate::emit::{Addend, Quoted, put};

/// A step of a location expression.
pub enum Operation<'a> {
    Address(&'a str, i32),
    Register(u8),
    FromRegister(u8),
    Piece(u32),
    FromFrameBase(i32),
    Word(u32),
    /// A whole value of two words.
    Implicit([u32; 2]),
    Plain(DwOp),
}

pub enum Value<'a> {
    Text(&'a str),
    Unsigned(u64),
    Signed(i64),
    Flag,
    Address(String),
    SectionOffset(String),
    Type(TypeId),
    Expression(Vec<Operation<'a>>),
}

impl Value<'_> {
    fn form(&self) -> DwForm {
        match self {
            Self::Address(_) => DW_FORM_addr,
            Self::Text(_) => DW_FORM_string,
            Self::Signed(_) => DW_FORM_sdata,
            Self::Unsigned(_) => DW_FORM_udata,
            Self::Type(_) => DW_FORM_ref4,
            Self::SectionOffset(_) => DW_FORM_sec_offset,
            Self::Expression(_) => DW_FORM_exprloc,
            Self::Flag => DW_FORM_flag_present,
        }
    }
}

impl Operation<'_> {
    /// Its operation, the directive for any operand, and its length in bytes.
    fn encoded(&self) -> (DwOp, String, u32) {
        match *self {
            Self::Address(symbol, offset) => (DW_OP_addr, format!("\n\t.4byte\t{symbol}{}", Addend(offset)), 5),
            Self::Register(number @ ..32) => (DwOp(DW_OP_reg0.0 + number), String::new(), 1),
            Self::Register(number) => (DW_OP_regx, format!(",{number}"), 2),
            Self::FromRegister(number) => (DW_OP_bregx, format!(",{number},0"), 3),
            Self::Piece(bytes) => (DW_OP_piece, format!("\n\t.uleb128\t{bytes}"), 2 + bytes.max(1).ilog2() / 7),
            Self::Word(word) => (DW_OP_const4u, format!("\n\t.4byte\t{word:#x}"), 5),
            Self::Implicit([low, high]) => (DW_OP_implicit_value, format!(",8\n\t.4byte\t{low:#x},{high:#x}"), 10),
            Self::FromFrameBase(offset) => {
                let bits = 33 - (offset ^ offset >> 31).leading_zeros();
                (DW_OP_fbreg, format!("\n\t.sleb128\t{offset}"), 1 + bits.div_ceil(7))
            }
            Self::Plain(op) => (op, String::new(), 1),
        }
    }
}

pub type Attributes<'a> = Vec<(DwAt, Value<'a>)>;
/// A tag, whether it has children, and each attribute with its form.
type Shape = (DwTag, bool, Vec<(DwAt, DwForm)>);

#[derive(Default)]
pub struct Entries {
    pub text: String,
    pub abbreviations: String,
    codes: FxHashMap<Shape, usize>,
}

impl Entries {
    pub fn leaf(&mut self, tag: DwTag, attributes: Attributes) {
        self.entry(tag, false, attributes);
    }

    /// An entry whose children follow, up to [`Self::close`].
    pub fn open(&mut self, tag: DwTag, attributes: Attributes) {
        self.entry(tag, true, attributes);
    }

    pub fn close(&mut self) {
        put!(self.text, "\t.byte\t0");
    }

    fn entry(&mut self, tag: DwTag, has_children: bool, attributes: Attributes) {
        let shape = (tag, has_children, attributes.iter().map(|(name, value)| (*name, value.form())).collect());
        let next = self.codes.len() + 1;
        let code = *self.codes.entry(shape).or_insert_with_key(|(_, _, forms)| {
            let forms: String = forms.iter().map(|&(name, form)| format!("{},{},", name.0, form.0)).collect();
            put!(self.abbreviations, "\t.uleb128\t{next}\n\t.byte\t{},{},{forms}0,0", tag.0, u8::from(has_children));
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
                Value::Expression(operations) => put_expression(&mut self.text, ".uleb128", &operations),
            }
        }
    }
}

/// Writes its length with the given directive, and then its operations.
pub fn put_expression(text: &mut String, directive: &str, operations: &[Operation]) {
    let encoded: Vec<_> = operations.iter().map(Operation::encoded).collect();
    put!(text, "\t{directive}\t{}", encoded.iter().map(|it| it.2).sum::<u32>());
    encoded.iter().for_each(|(op, operand, _)| put!(text, "\t.byte\t{}{operand}", op.0));
}

//! The declarations of a description: its extension, operands and CSRs.

use std::borrow::Cow;
use std::sync::Arc;

use smallvec::SmallVec;

use super::Parsed;
use super::tokens::{Kind, Tokens};
use crate::operand::low_bits;
use crate::{Csr, Extension, ExtensionId, Extensions, Isa, Operand, OperandKind, Rule};

const FORMAT: u32 = 1;
/// With the built-in ones. It does not bind those, which the assembler adds after a user's.
const MAX_DECLARATIONS: usize = 4096;
const MAX_CUSTOM_EXTENSIONS: usize = 32;
const MAX_EXCEPTIONS: usize = 32;

pub struct Parser<'a, 'b> {
    pub tokens: Tokens<'a>,
    pub isa: &'b mut Isa,
    pub extension: ExtensionId,
    /// The slots of state, and the arrays, before these belong to other extensions.
    pub first_slot: usize,
    pub first_array: usize,
}

/// Adds what `text` declares to `isa`, which is of no further use after a mistake.
pub fn description(isa: &mut Isa, file: &str, text: &str, is_custom: bool) -> Parsed<ExtensionId> {
    let extension = isa.extensions.len() as ExtensionId;
    let (first_slot, first_array) = (isa.state.len(), isa.arrays.len());
    let mut parser = Parser { tokens: Tokens::new(text), first_slot, first_array, isa, extension };
    parser.tokens.format("extension file", FORMAT)?;
    parser.header(file, is_custom)?;
    while !parser.tokens.at_end() {
        parser.tokens.expect_line_end()?;
        let keyword = parser.tokens.advance();
        let Isa { instructions, aliases, operands, csrs, .. } = &*parser.isa;
        if is_custom && instructions.len() + aliases.len() + operands.len() + csrs.len() >= MAX_DECLARATIONS {
            return keyword.error(format!("there are more than {MAX_DECLARATIONS} declarations"));
        }
        match keyword.text {
            "operand" => parser.operand()?,
            "state" => parser.state()?,
            "csr" => parser.csr()?,
            "csr_name" => parser.csr_name()?,
            "allow" => parser.allow()?,
            "insn" => parser.instruction()?,
            "alias" => parser.alias(true)?,
            "shorthand" => parser.alias(false)?,
            "shares" if !is_custom => parser.share(false)?,
            "shares_in_x" if !is_custom => parser.share(true)?,
            "format" => return keyword.error("`format` must be the first line"),
            "extension" => return keyword.error("a file describes one extension"),
            other => {
                let other = other.escape_debug();
                return keyword
                    .error(format!("expected `insn`, `operand`, `state`, `csr` or `alias`, found `{other}`"));
            }
        }
    }
    Ok(extension)
}

impl<'a> Parser<'a, '_> {
    /// `extension NAME MAJOR.MINOR [implies NAME...]`
    fn header(&mut self, file: &str, is_custom: bool) -> Parsed<()> {
        if !self.tokens.eat("extension") {
            return self.tokens.expected("a first line such as `extension xacme 1.0`");
        }
        let token = self.tokens.name()?;
        let name = token.text.to_ascii_lowercase();
        self.isa.extension_named(&name).into_iter().for_each(|standard| self.isa.withdraw_extension(standard));
        if self.isa.extension_named(&name).is_some() {
            return token.error(format!("the extension `{name}` is described already"));
        }
        if is_custom && !is_extension_name(&name) {
            return token.error("a vendor extension's name is `x`, then letters and digits, and ends with a letter");
        }
        if is_custom && self.isa.custom().count() == MAX_CUSTOM_EXTENSIONS {
            return token.error(format!("there are more than {MAX_CUSTOM_EXTENSIONS} custom extensions"));
        }
        let numbers = self.tokens.next.text.split_once('.');
        let number = |digits: &str| digits.parse::<u16>().ok().map(u32::from);
        let Some(version) = numbers.and_then(|(major, minor)| number(major).zip(number(minor))) else {
            return self.tokens.expected("a version such as `1.0`");
        };
        self.tokens.advance();
        let mut implies = Extensions::only(self.extension);
        if self.tokens.eat("implies") {
            implies = implies | extension_list(&mut self.tokens, &self.isa.extensions)?;
        }
        let (file, text, span, allowed) = (file.to_owned(), Cow::Borrowed(""), token.span(), Vec::new());
        self.isa.extensions.push(Extension { name, version, implies, file, text, span, is_custom, allowed });
        Ok(())
    }

    pub fn described(&mut self) -> &mut Extension {
        &mut self.isa.extensions[usize::from(self.extension)]
    }

    /// `allow RULE...`
    fn allow(&mut self) -> Parsed<()> {
        while !self.tokens.at_line_end() {
            let Some(rule) = Rule::ALL.into_iter().find(|rule| self.tokens.eat(rule.name())) else {
                return self.tokens.expected(&format!("one of {}", Rule::ALL.map(Rule::name).join(", ")));
            };
            self.described().allowed.push(rule);
            self.tokens.eat(",");
        }
        Ok(())
    }

    pub fn at_number(&self) -> bool {
        self.tokens.next.kind == Kind::Number && !self.tokens.next.starts_line
    }

    /// `KEYWORD NUMBER`, if the line goes on with it.
    pub fn option(&mut self, keyword: &str) -> Parsed<Option<u32>> {
        (!self.tokens.at_line_end() && self.tokens.eat(keyword)).then(|| self.tokens.number()).transpose()
    }

    /// `HIGH..LOW` or `BIT`, none of them in `taken`, to which they are added.
    pub fn bit_range(&mut self, taken: &mut u32) -> Parsed<(u8, u8)> {
        let first = self.tokens.next;
        let high = self.tokens.number()?;
        let low = if self.tokens.eat("..") { self.tokens.number()? } else { high };
        if high > 31 || low > high {
            return first.error("bits go from high to low, within 31..0");
        }
        let mask = low_bits(high - low + 1) << low;
        if *taken & mask != 0 {
            return first.error(format!("bit {} is assigned twice", (*taken & mask).ilog2()));
        }
        *taken |= mask;
        Ok((high as u8, low as u8))
    }

    /// `operand NAME KIND BITS... [scale N] [bias N] [skip FIRST..END] [default N] [except N...] [hex]`
    fn operand(&mut self) -> Parsed<()> {
        let (name, kind_name) = (self.tokens.name()?, self.tokens.name()?);
        let is_custom = self.described().is_custom;
        let mut kinds = OperandKind::NAMES.iter().chain(OperandKind::SEQUENCE_NAMES.iter().filter(|_| !is_custom));
        let Some(&(_, kind)) = kinds.find(|(known, _)| *known == kind_name.text) else {
            let known = OperandKind::NAMES.map(|(name, _)| name).join(", ");
            return kind_name.error(format!("unknown kind of operand `{}`; the kinds are {known}", kind_name.text));
        };
        let (mut bits, mut taken) = (SmallVec::new(), 0);
        while self.at_number() {
            bits.push(self.bit_range(&mut taken)?);
        }
        let scale_token = self.tokens.next;
        let scale = self.option("scale")?.unwrap_or(if kind == OperandKind::Upper { 1 << 12 } else { 1 });
        if !scale.is_power_of_two() || scale.ilog2() + taken.count_ones() > 32 {
            return scale_token.error("a scale is a power of two, and the scaled value must fit in 32 bits");
        }
        let bias = self.option("bias")?.unwrap_or(0);
        let (mut skipped, mut default) = (0..0, OperandKind::DYNAMIC_ROUNDING);
        if !is_custom {
            if let Some(first) = self.option("skip")? {
                self.tokens.expect("..")?;
                skipped = first..self.tokens.number()?;
            }
            default = self.option("default")?.unwrap_or(default);
        }
        let mut except: SmallVec<_> = self.option("except")?.into_iter().collect();
        while !except.is_empty() && self.at_number() {
            if except.len() == MAX_EXCEPTIONS {
                return self.tokens.next.error(format!("there are more than {MAX_EXCEPTIONS} exceptions"));
            }
            except.push(self.tokens.number()?);
        }
        let (shift, hexadecimal) = (scale.ilog2() as u8, self.tokens.eat("hex"));
        let is_double = kind_name.text == "d";
        let operand = Operand {
            name: name.text.to_owned(),
            kind,
            bits,
            shift,
            bias,
            except,
            hexadecimal,
            is_double,
            skipped,
            default,
        };
        let (least, greatest) = operand.range();
        let limit = match kind {
            OperandKind::IntegerRegister | OperandKind::FloatRegister => Some(31),
            OperandKind::Csr => Some(0xfff),
            OperandKind::Rounding => Some(7),
            OperandKind::FenceSet => Some(15),
            OperandKind::Ordering => Some(3),
            _ => None,
        };
        if let Some(limit) = limit.filter(|&limit| least < 0 || greatest > limit) {
            return name.error(format!("its values go from {least} to {greatest}, but must lie within 0 to {limit}"));
        }
        let value_of = |field: u32| (least + (i64::from(field) << shift)) as u32;
        if operand.width() <= MAX_EXCEPTIONS.ilog2()
            && (0..1 << operand.width()).all(|field| operand.except.contains(&value_of(field)))
        {
            return name.error("`except` leaves it no value");
        }
        self.isa.operands.push(Arc::new(operand));
        Ok(())
    }

    fn csr_number(&mut self) -> Parsed<u16> {
        let token = self.tokens.next;
        match self.tokens.number()? {
            number @ ..0x1000 => Ok(number as u16),
            _ => token.error("a CSR's number has 12 bits"),
        }
    }

    /// `csr NAME NUMBER [reset N] [writable MASK]`
    fn csr(&mut self) -> Parsed<()> {
        let (name, number) = (self.tokens.name()?, self.csr_number()?);
        if let Some(other) = self.isa.csrs.iter().find(|csr| csr.number == number || are_alike(&csr.name, name.text)) {
            return name.error(format!("the CSR `{}` at {:#x} is declared already", other.name, other.number));
        }
        let storage = Some((self.add_state(name, false)?, self.option("writable")?.unwrap_or(u32::MAX)));
        let (extension, span) = (self.extension, name.span());
        self.isa.csrs.push(Csr { name: name.text.to_owned(), number, extension, storage, span });
        Ok(())
    }

    /// `csr_name NAME NUMBER [FIRST..LAST [SUFFIX]]`; a range names consecutive CSRs.
    fn csr_name(&mut self) -> Parsed<()> {
        let (token, first_number) = (self.tokens.name()?, self.csr_number()?);
        let name = token.text;
        let mut names = vec![name.to_owned()];
        if self.at_number() {
            let first = self.csr_number()?;
            self.tokens.expect("..")?;
            let last = self.csr_number()?;
            let suffix = if self.tokens.at_line_end() { "" } else { self.tokens.name()?.text };
            names = (first..=last).map(|index| format!("{name}{index}{suffix}")).collect();
        }
        let extension = self.extension;
        let numbered = names.into_iter().zip(first_number..0x1000);
        self.isa.csrs.extend(numbered.map(|(name, number)| Csr {
            name,
            number,
            extension,
            storage: None,
            span: token.span(),
        }));
        Ok(())
    }
}

/// The extensions named on the rest of the line, and what they imply.
pub fn extension_list(tokens: &mut Tokens<'_>, known: &[Extension]) -> Parsed<Extensions> {
    let mut set = Extensions::default();
    while !tokens.at_line_end() {
        let name = tokens.name()?;
        match known.iter().find(|extension| extension.name.eq_ignore_ascii_case(name.text)) {
            Some(extension) => set = set | extension.implies,
            None => return name.error(format!("unknown extension `{}`; load its description first", name.text)),
        }
        tokens.eat(",");
    }
    Ok(set)
}

/// Whether two names give one identifier in C or Verilog, where dots become underscores and case may be lost.
pub fn are_alike(a: &str, b: &str) -> bool {
    let plain = |byte: u8| if byte == b'.' { b'_' } else { byte.to_ascii_lowercase() };
    a.len() == b.len() && a.bytes().map(plain).eq(b.bytes().map(plain))
}

/// Whether an ISA string can hold the name and give it back.
fn is_extension_name(name: &str) -> bool {
    let is_delimited = name.len() == 1 || name.starts_with(['x', 'z', 's']);
    is_delimited && name.bytes().all(|byte| byte.is_ascii_alphanumeric()) && name.ends_with(char::is_alphabetic)
}

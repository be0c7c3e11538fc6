//! The declarations of a description: its extension, operands, state, CSRs, instructions and aliases.

use std::borrow::Cow;
use std::sync::Arc;

use smallvec::SmallVec;

use super::Parsed;
use super::behaviour::Builder;
use super::tokens::{Kind, Token, Tokens};
use crate::operand::low_bits;
use crate::{
    Alias, Argument, Class, Csr, Extension, ExtensionId, Extensions, Instruction, Isa, MAX_OPERANDS, MAX_STATE,
    Meaning, Operand, OperandKind, Piece, State, Syntax, Template, length_of, register,
};

const MAX_DECLARATIONS: usize = 4096;

struct Parser<'a, 'b> {
    tokens: Tokens<'a>,
    isa: &'b mut Isa,
    extension: ExtensionId,
}

/// Adds what `text` declares to `isa`, which is of no further use after a mistake.
pub fn description(isa: &mut Isa, file: &str, text: &str) -> Parsed<ExtensionId> {
    let extension = isa.extensions.len() as ExtensionId;
    let mut parser = Parser { tokens: Tokens::new(text), isa, extension };
    parser.header(file)?;
    while !parser.tokens.at_end() {
        parser.tokens.expect_line_end()?;
        let keyword = parser.tokens.advance();
        let Isa { instructions, aliases, operands, csrs, .. } = &*parser.isa;
        if instructions.len() + aliases.len() + operands.len() + csrs.len() >= MAX_DECLARATIONS {
            return keyword.error(format!("there are more than {MAX_DECLARATIONS} declarations"));
        }
        match keyword.text {
            "operand" => parser.operand()?,
            "state" => parser.state()?,
            "csr" => parser.csr()?,
            "csr_name" => parser.csr_name()?,
            "insn" => parser.instruction()?,
            "alias" => parser.alias(true)?,
            "shorthand" => parser.alias(false)?,
            other => {
                return keyword
                    .error(format!("expected `insn`, `operand`, `state`, `csr` or `alias`, found `{other}`"));
            }
        }
    }
    Ok(extension)
}

impl<'a> Parser<'a, '_> {
    /// `extension NAME MAJOR.MINOR [implies NAME...]`
    fn header(&mut self, file: &str) -> Parsed<()> {
        self.tokens.expect("extension")?;
        let token = self.tokens.name()?;
        let name = token.text.to_ascii_lowercase();
        if self.isa.extension_named(&name).is_some() {
            return token.error(format!("the extension `{name}` is described already"));
        }
        if self.isa.extensions.len() == Extensions::CAPACITY {
            return token.error(format!("there are more than {} extensions", Extensions::CAPACITY));
        }
        let major = self.tokens.number()?;
        self.tokens.expect(".")?;
        let version = (major, self.tokens.number()?);
        let mut implies = Extensions::only(self.extension);
        if self.tokens.eat("implies") {
            implies = implies | self.extensions()?;
        }
        self.isa.extensions.push(Extension { name, version, implies, file: file.to_owned(), text: Cow::Borrowed("") });
        Ok(())
    }

    /// The extensions named on the rest of the line, and what they imply.
    fn extensions(&mut self) -> Parsed<Extensions> {
        let mut set = Extensions::default();
        while !self.tokens.at_line_end() {
            let name = self.tokens.name()?;
            match self.isa.extension_named(&name.text.to_ascii_lowercase()) {
                Some(id) => set = set | self.isa.extensions[usize::from(id)].implies,
                None => return name.error(format!("unknown extension `{}`", name.text)),
            }
            self.tokens.eat(",");
        }
        Ok(set)
    }

    fn at_number(&self) -> bool {
        self.tokens.next.kind == Kind::Number && !self.tokens.next.starts_line
    }

    /// `KEYWORD NUMBER`, if the line goes on with it.
    fn option(&mut self, keyword: &str) -> Parsed<Option<u32>> {
        (!self.tokens.at_line_end() && self.tokens.eat(keyword)).then(|| self.tokens.number()).transpose()
    }

    /// `HIGH..LOW` or `BIT`, none of them in `taken`, to which they are added.
    fn bit_range(&mut self, taken: &mut u32) -> Parsed<(u8, u8)> {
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

    /// `operand NAME KIND BITS... [scale N] [bias N] [except N...] [hex]`
    fn operand(&mut self) -> Parsed<()> {
        let (name, kind_name) = (self.tokens.name()?, self.tokens.name()?);
        let Some(&(_, kind)) = OperandKind::NAMES.iter().find(|(known, _)| *known == kind_name.text) else {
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
        let mut except: SmallVec<_> = self.option("except")?.into_iter().collect();
        while self.at_number() {
            except.push(self.tokens.number()?);
        }
        let (shift, hexadecimal) = (scale.ilog2() as u8, self.tokens.eat("hex"));
        let operand = Operand { name: name.text.to_owned(), kind, bits, shift, bias, except, hexadecimal };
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
        self.isa.operands.push(Arc::new(operand));
        Ok(())
    }

    fn add_state(&mut self, name: Token<'a>) -> Parsed<u8> {
        if self.isa.state.len() == MAX_STATE {
            return name.error(format!("there are more than {MAX_STATE} words of state"));
        }
        let reset = self.option("reset")?.unwrap_or(0);
        self.isa.state.push(State { name: name.text.to_owned(), reset });
        Ok((self.isa.state.len() - 1) as u8)
    }

    /// `state NAME [reset N]`
    fn state(&mut self) -> Parsed<()> {
        let name = self.tokens.name()?;
        self.add_state(name).map(|_| ())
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
        if let Some(other) = self.isa.csrs.iter().find(|csr| csr.number == number || csr.name == name.text) {
            return name.error(format!("the CSR `{}` at {:#x} is declared already", other.name, other.number));
        }
        let storage = Some((self.add_state(name)?, self.option("writable")?.unwrap_or(u32::MAX)));
        self.isa.csrs.push(Csr { name: name.text.to_owned(), number, extension: self.extension, storage });
        Ok(())
    }

    /// `csr_name NAME NUMBER [FIRST..LAST [SUFFIX]]`; a range names consecutive CSRs.
    fn csr_name(&mut self) -> Parsed<()> {
        let (name, first_number) = (self.tokens.name()?.text, self.csr_number()?);
        let mut names = vec![name.to_owned()];
        if self.at_number() {
            let first = self.csr_number()?;
            self.tokens.expect("..")?;
            let last = self.csr_number()?;
            let suffix = if self.tokens.at_line_end() { "" } else { self.tokens.name()?.text };
            names = (first..=last).map(|index| format!("{name}{index}{suffix}")).collect();
        }
        let extension = self.extension;
        let numbered = names.into_iter().zip(first_number..);
        self.isa.csrs.extend(numbered.map(|(name, number)| Csr { name, number, extension, storage: None }));
        Ok(())
    }

    fn syntax(&mut self) -> Parsed<Syntax> {
        let mnemonic = self.tokens.name()?.text.to_ascii_lowercase();
        let mut syntax = Syntax { mnemonic, operands: SmallVec::new(), pieces: SmallVec::new() };
        while !matches!(self.tokens.next.text, "{" | "=") {
            let token = self.tokens.next;
            syntax.pieces.push(match token.text {
                "," => Piece::Comma,
                "(" => Piece::Open,
                ")" => Piece::Close,
                _ if token.kind != Kind::Name => return self.tokens.expected("an operand"),
                name => {
                    let Some(operand) = self.isa.operands.iter().rfind(|operand| operand.name == name) else {
                        return token.error(format!("unknown operand `{name}`; `operand` declares one"));
                    };
                    if syntax.operands.len() == MAX_OPERANDS {
                        return token.error(format!("there are more than {MAX_OPERANDS} operands"));
                    }
                    syntax.operands.push(operand.clone());
                    Piece::Operand(syntax.operands.len() as u8 - 1)
                }
            });
            self.tokens.advance();
        }
        Ok(syntax)
    }

    /// An instruction written with the operands of `syntax`, numbers and register names.
    fn template(&mut self, syntax: &Syntax) -> Parsed<Template> {
        let name = self.tokens.name()?;
        let has_behaviour = |&id: &_| self.isa.instruction(id).behaviour().is_some();
        let Some(id) = self.isa.instruction_named(name.text).filter(has_behaviour) else {
            return name.error(format!("`{}` is not an instruction with a behaviour of its own", name.text));
        };
        let target = &self.isa.instruction(id).syntax;
        let mut arguments = SmallVec::new();
        for piece in &target.pieces {
            match *piece {
                Piece::Operand(index) => {
                    arguments.push(argument(&mut self.tokens, syntax, &target.operands[usize::from(index)])?);
                }
                Piece::Comma => self.tokens.expect(",")?,
                Piece::Open => self.tokens.expect("(")?,
                Piece::Close => self.tokens.expect(")")?,
            }
        }
        Ok(Template { id, arguments })
    }

    /// `alias SYNTAX = TEMPLATE`, or `shorthand` for one that the disassembler does not use.
    fn alias(&mut self, printed: bool) -> Parsed<()> {
        let syntax = self.syntax()?;
        self.tokens.expect("=")?;
        let template = self.template(&syntax)?;
        self.isa.aliases.push(Alias { syntax, template, printed });
        Ok(())
    }

    /// `encoding BITS=VALUE...`, giving the mask and the pattern.
    fn encoding(&mut self, syntax: &Syntax) -> Parsed<(u32, u32)> {
        let keyword = self.tokens.next;
        self.tokens.expect("encoding")?;
        let mut operand_bits = 0;
        for operand in &syntax.operands {
            if operand_bits & operand.mask() != 0 {
                return keyword.error(format!("the operand `{}` shares bits with another", operand.name));
            }
            operand_bits |= operand.mask();
        }
        let (mut taken, mut mask, mut pattern) = (operand_bits, 0, 0);
        while self.at_number() {
            let (high, low) = self.bit_range(&mut taken)?;
            let all_ones = low_bits(u32::from(high - low) + 1);
            self.tokens.expect("=")?;
            if self.tokens.eat("ignore") {
                continue;
            }
            let (token, value) = (self.tokens.next, self.tokens.number()?);
            if value > all_ones {
                return token.error(format!("{} does not fit in bits {high}..{low}", token.text));
            }
            (mask, pattern) = (mask | all_ones << low, pattern | value << low);
        }
        let all = low_bits(8 * u32::from(length_of(pattern)));
        if mask & 3 != 3 {
            keyword.error("the encoding must fix bits 1..0: 3 for a 32-bit instruction, less for a 16-bit one")
        } else if taken & !all != 0 {
            keyword.error(format!("bits 1..0 make this a 16-bit instruction, but it uses bit {}", taken.ilog2()))
        } else if taken != all {
            let free: Vec<String> =
                (0..32).rev().filter(|bit| (all ^ taken) >> bit & 1 != 0).map(|bit| bit.to_string()).collect();
            keyword.error(format!("unassigned bits: {}", free.join(", ")))
        } else {
            Ok((mask, pattern))
        }
    }

    fn meaning(&mut self, syntax: &Syntax) -> Parsed<Meaning> {
        if self.tokens.eat("expands") {
            return Ok(Meaning::Expands(self.template(syntax)?));
        }
        let mut class = Class::Alu;
        if self.tokens.eat("class") {
            let name = self.tokens.name()?;
            let Some(named) = Class::from_name(name.text) else {
                let known: Vec<&str> = Class::ALL.iter().map(|class| class.name()).collect();
                return name.error(format!("unknown class `{}`; the classes are {}", name.text, known.join(", ")));
            };
            class = named;
        }
        let mut builder = Builder::new(&mut self.tokens, &syntax.operands, &self.isa.state);
        while builder.tokens.next.text != "}" {
            builder.statement()?;
        }
        Ok(Meaning::Behaviour { class, body: builder.finish() })
    }

    /// `insn SYNTAX { ENCODING [needs NAME...] (expands TEMPLATE | [class NAME] STATEMENT...) }`
    fn instruction(&mut self) -> Parsed<()> {
        let name = self.tokens.next;
        let syntax = self.syntax()?;
        if self.isa.instruction_named(&syntax.mnemonic).is_some() {
            return name.error(format!("the instruction `{}` is described already", syntax.mnemonic));
        }
        self.tokens.expect("{")?;
        let (mask, pattern) = self.encoding(&syntax)?;
        let mut needs = Extensions::only(self.extension);
        if self.tokens.eat("needs") {
            needs = needs | self.extensions()?;
        }
        let meaning = self.meaning(&syntax)?;
        self.tokens.expect("}")?;
        let (extension, span) = (self.extension, name.span());
        self.isa.instructions.push(Instruction { syntax, extension, needs, mask, pattern, meaning, span });
        Ok(())
    }
}

/// What a template gives for the operand `wanted`.
fn argument(tokens: &mut Tokens<'_>, syntax: &Syntax, wanted: &Operand) -> Parsed<Argument> {
    let token = tokens.next;
    let misfit = || token.error(format!("`{}` does not fit the operand `{}`", token.text, wanted.name));
    if let Some(index) = syntax.operands.iter().position(|operand| operand.name == token.text) {
        tokens.advance();
        let given = syntax.operands[index].kind;
        let fits = given == wanted.kind || given.is_number() && wanted.kind.is_number();
        return if fits { Ok(Argument::Operand(index as u8)) } else { misfit() };
    }
    let value = match register::from_name(token.text) {
        Some(named) if wanted.register(u32::from(named % 32)) != Some(named) => return misfit(),
        Some(named) => {
            tokens.advance();
            u32::from(named % 32)
        }
        None => tokens.number()?,
    };
    if wanted.insert(value).is_some() { Ok(Argument::Constant(value)) } else { misfit() }
}

//! Instructions and aliases: their syntax, encoding and meaning.

use smallvec::SmallVec;

use super::Parsed;
use super::behaviour::Builder;
use super::declaration::{Parser, are_alike, extension_list};
use super::example::example;
use super::tokens::{Kind, Token, Tokens};
use crate::operand::low_bits;
use crate::{
    Alias, Argument, Body, Class, Extensions, Instruction, InstructionId, MAX_OPERANDS, Meaning, Operand, OperandKind,
    Piece, Syntax, Template, length_of, register,
};

impl Parser<'_, '_> {
    fn syntax(&mut self) -> Parsed<Syntax> {
        let name = self.tokens.name()?;
        let mnemonic = name.text.to_ascii_lowercase();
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
                    if syntax.operands.iter().any(|known| known.name == name) {
                        return token.error(format!("`{name}` is an operand already"));
                    }
                    if syntax.operands.len() == MAX_OPERANDS {
                        return token.error(format!("there are more than {MAX_OPERANDS} operands"));
                    }
                    syntax.operands.push(operand.clone());
                    Piece::Operand(syntax.operands.len() as u8 - 1)
                }
            });
            self.tokens.advance();
        }
        check_syntax(&syntax, name).map(|()| syntax)
    }

    /// An instruction written with the operands of `syntax`, numbers and register names.
    fn template(&mut self, syntax: &Syntax) -> Parsed<Template> {
        let name = self.tokens.name()?;
        let has_behaviour = |&id: &_| self.isa.instruction(id).behaviour().is_some_and(|it| !it.1.is_sequence());
        let Some(id) = self.isa.instruction_named(&name.text.to_ascii_lowercase()).filter(has_behaviour) else {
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
    pub(super) fn alias(&mut self, printed: bool) -> Parsed<()> {
        let syntax = self.syntax()?;
        self.tokens.expect("=")?;
        let template = self.template(&syntax)?;
        self.isa.aliases.push(Alias { syntax, template, printed, extension: self.extension });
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

    /// What follows the encoding, and the extensions that `needs` names.
    fn meaning(&mut self, syntax: &Syntax) -> Parsed<(Meaning, Extensions)> {
        let id = self.isa.instructions.len() as InstructionId;
        let mut needs = Extensions::default();
        if self.tokens.eat("needs") {
            needs = extension_list(&mut self.tokens, &self.isa.extensions)?;
        }
        if self.tokens.eat("expands") {
            let template = self.template(syntax)?;
            while self.tokens.next.text == "example" {
                let example = example(&mut self.tokens, id, syntax, self.isa)?;
                self.isa.examples.push(example);
            }
            return Ok((Meaning::Expands(template), needs));
        }
        let (mut class, mut examples, is_standard) = (None, Vec::new(), !self.described().is_custom);
        let mut builder = Builder::new(&mut self.tokens, &syntax.operands, self.isa);
        builder.is_standard = is_standard;
        loop {
            match builder.tokens.next.text {
                "}" => break,
                "example" => examples.push(example(builder.tokens, id, syntax, self.isa)?),
                "class" if class.is_some() => return builder.tokens.next.error("it has a class already"),
                "class" => class = Some(class_named(builder.tokens)?),
                "needs" => {
                    builder.tokens.advance();
                    needs = needs | extension_list(builder.tokens, &self.isa.extensions)?;
                }
                _ => _ = builder.statement()?,
            }
        }
        let body = builder.finish();
        self.isa.examples.append(&mut examples);
        Ok((Meaning::Behaviour { class: class.unwrap_or_else(|| usual_class(syntax, &body)), body }, needs))
    }

    /// The extensions without which an instruction could not run, whether it says so or not.
    fn prerequisites(&self, instruction: &Instruction) -> Extensions {
        let runs_as = match &instruction.meaning {
            Meaning::Expands(template) => self.isa.instruction(template.id),
            Meaning::Behaviour { .. } => instruction,
        };
        // Without C, code cannot lie at odd halfwords.
        let needs = |name: &str| self.isa.has(instruction.needs, name);
        let names = [
            ("c", instruction.length() == 2 && !needs("zca")),
            ("f", runs_as.uses_fpu() && !needs("zfinx")),
            ("d", runs_as.has_double_operand()),
        ];
        let needed = names.into_iter().filter(|&(_, is_needed)| is_needed);
        let ids = needed.filter_map(|(name, _)| self.isa.extension_named(name));
        ids.fold(runs_as.needs, |set, id| set | self.isa.extensions[usize::from(id)].implies)
    }

    /// `insn SYNTAX { ENCODING [needs NAME...] (expands TEMPLATE | [class NAME] STATEMENT...) EXAMPLE... }`
    pub(super) fn instruction(&mut self) -> Parsed<()> {
        let name = self.tokens.next;
        let syntax = self.syntax()?;
        let (extension, is_custom) = (self.extension, self.described().is_custom);
        if is_custom {
            self.isa.withdraw(|isa, id| are_alike(isa.instruction(id).name(), &syntax.mnemonic));
        }
        let is_alias = || {
            self.isa.aliases.iter().any(|it| it.syntax.mnemonic == syntax.mnemonic && !self.isa.yields(it.extension))
        };
        if self.isa.instruction_named(&syntax.mnemonic).is_some() || is_custom && is_alias() {
            return name.error(format!("the instruction `{}` is described already", syntax.mnemonic));
        }
        let is_twin = |other: &&Instruction| is_custom && are_alike(other.name(), &syntax.mnemonic);
        if let Some(twin) = self.isa.instructions.iter().find(is_twin) {
            return name.error(format!("this and `{}` would have one name in C", twin.name()));
        }
        self.tokens.expect("{")?;
        let (mask, pattern) = self.encoding(&syntax)?;
        let (meaning, named) = self.meaning(&syntax)?;
        self.tokens.expect("}")?;
        let needs = named | Extensions::only(extension);
        let instruction = Instruction { syntax, extension, needs, mask, pattern, meaning, span: name.span() };
        if is_custom {
            let implied = self.prerequisites(&instruction).without(named);
            self.described().implies = self.described().implies | implied;
        }
        self.isa.instructions.push(instruction);
        Ok(())
    }
}

/// Refuses what an assembler could not read back.
fn check_syntax(syntax: &Syntax, name: Token<'_>) -> Parsed<()> {
    let kind = |index: u8| syntax.operands[usize::from(index)].kind;
    let is_base = |index: u8| kind(index) == OperandKind::IntegerRegister;
    let written = match syntax.pieces[..] {
        [Piece::Operand(0), ref rest @ ..] if kind(0) == OperandKind::Ordering => rest,
        ref all => all,
    };
    let is_one = |group: &[Piece]| match *group {
        [Piece::Operand(index)] => kind(index) != OperandKind::Ordering,
        [Piece::Open, Piece::Operand(base), Piece::Close] => is_base(base),
        [Piece::Operand(offset), Piece::Open, Piece::Operand(base), Piece::Close] => {
            is_base(base) && (is_base(offset) || kind(offset).is_number())
        }
        _ => false,
    };
    if !written.is_empty() && !written.split(|&piece| piece == Piece::Comma).all(is_one) {
        return name.error("commas separate the operands, each a name, `(BASE)` or `OFFSET(BASE)`");
    }
    if syntax.operands.iter().rev().skip(1).any(|operand| operand.kind == OperandKind::Rounding) {
        return name.error("a rounding mode is the last operand");
    }
    Ok(())
}

/// `class NAME`
fn class_named(tokens: &mut Tokens<'_>) -> Parsed<Class> {
    tokens.expect("class")?;
    let name = tokens.name()?;
    let known = || Class::ALL.iter().map(|class| class.name()).collect::<Vec<_>>().join(", ");
    let unknown = || name.error(format!("unknown class `{}`; the classes are {}", name.text, known()));
    Class::from_name(name.text).map_or_else(unknown, Ok)
}

/// The class of an instruction that names none.
fn usual_class(syntax: &Syntax, body: &Body) -> Class {
    match body.jump() {
        Some((_, Some(_))) => Class::Branch,
        Some((target, None)) if body.constant(target, &[0; MAX_OPERANDS], 0, 0).is_some() => Class::Jump,
        Some(_) => Class::JumpRegister,
        None if body.loads() => Class::Load,
        None if body.stores() => Class::Store,
        None if syntax.operands.iter().any(|operand| operand.kind == OperandKind::FloatRegister) => Class::FloatOther,
        None => Class::Alu,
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

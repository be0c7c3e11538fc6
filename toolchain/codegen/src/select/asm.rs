//! GNU's extended `asm`, with GCC's constraints and modifiers for RISC-V.

use tickrv_ir::{self as ir, AsmOperand, AsmOperandKind, InlineAsm, Type, Value};
use tickrv_isa::register::{self, Register, SP};

use super::{Regs, Selector};
use crate::mir::*;
use crate::opcode::Opcode;
use crate::registers::{self, RegisterSet, S0};

type Fallible<T> = Result<T, String>;

/// What stands for an operand in the template.
#[derive(Clone, Copy)]
enum Form {
    /// An index into the instruction's operands.
    Register(usize),
    Immediate(Imm),
    Memory(usize, Imm),
}

/// An output: its registers, and its type.
struct Output {
    words: Regs,
    ty: Type,
}

struct Statement<'a> {
    asm: &'a InlineAsm,
    operands: Vec<Operand>,
    clobbers: RegisterSet,
    /// Those that are still there to be chosen for pairs and ties.
    free: RegisterSet,
    /// Where each output so far lies.
    constraints: Vec<Vec<Constraint>>,
    outputs: Vec<Output>,
}

fn register_named(name: &str) -> Fallible<Register> {
    register::from_name(name).ok_or_else(|| format!("there is no register `{name}`"))
}

fn allows(operand: &AsmOperand, letters: &str) -> bool {
    operand.constraint.contains(|letter| letters.contains(letter))
}

/// The output that an input must share its register with.
fn matched_output(operand: &AsmOperand) -> Option<usize> {
    operand.constraint.split(|letter: char| !letter.is_ascii_digit()).find_map(|digits| digits.parse().ok())
}

impl Selector<'_> {
    pub(super) fn asm(&mut self, asm: &InlineAsm, mut args: &[Value]) -> Fallible<Regs> {
        let clobbers: RegisterSet = asm.clobbers.iter().map(|name| register_named(name)).collect::<Fallible<_>>()?;
        if self.f.has_frame_pointer && clobbers.contains(S0) {
            return Err("this `asm` overwrites `s0`, which is the frame pointer here".into());
        }
        let mut free = self.f.allocatable - clobbers;
        for operand in &asm.operands {
            if let Some(name) = &operand.register {
                free -= (register_named(name)?..register::COUNT as u8).take(self.register_count(operand)).collect();
            }
        }
        let mut statement = Statement { asm, operands: vec![], clobbers, free, constraints: vec![], outputs: vec![] };
        let mut forms = Vec::new();
        for (index, operand) in asm.operands.iter().enumerate() {
            let count = if operand.kind == AsmOperandKind::Output { 0 } else { self.value_count(operand) };
            let values = args.split_off(..count).expect("the arguments match the operands");
            statement.constraints.push(Vec::new());
            forms.push(match operand.kind {
                AsmOperandKind::Memory => self.memory_operand(&mut statement, operand, values[0]),
                AsmOperandKind::Input if let Some(imm) = self.immediate(operand, values) => Form::Immediate(imm),
                _ => self.register_operand(&mut statement, index, values)?,
            });
        }
        let Statement { mut operands, outputs, .. } = statement;
        let is_early = |operand: &&Operand| operand.role == Role::EarlyDef && operand.constraint != Constraint::Free;
        let early_constraints: Vec<Constraint> =
            operands.iter().filter(is_early).map(|operand| operand.constraint).collect();
        let mut reads_late = clobbers.meets(self.f.allocatable);
        for constraint in early_constraints {
            // A register that is read and then written early: it is the other sources that must last longer.
            if operands.iter().any(|operand| !operand.is_def() && operand.constraint == constraint) {
                operands
                    .iter_mut()
                    .filter(|it| it.is_def() && it.constraint == constraint)
                    .for_each(|it| it.role = Role::Def);
                reads_late = true;
            }
        }
        for operand in operands.iter_mut().filter(|it| reads_late && !it.is_def() && it.constraint == Constraint::Free)
        {
            operand.role = Role::LateUse;
        }
        let touches_memory = asm.clobbers_memory || forms.iter().any(|form| matches!(form, Form::Memory(..)));
        let pieces = expand(&asm.template, &forms)?;
        let mnemonic = asm.template.split_whitespace().next().filter(|_| !asm.template.trim().contains(['\n', ';']));
        let opcode = Opcode::ALL.iter().copied().find(|opcode| Some(opcode.mnemonic()) == mnemonic);
        self.push_text(
            Text { pieces, clobbers, has_effects: asm.volatile || touches_memory, is_from_source: true, opcode },
            operands,
        );
        let mut results = Regs::new();
        for Output { words, ty } in outputs {
            let words: Regs =
                words.into_iter().map(|word| if word.is_virtual() { word } else { self.copy(word) }).collect();
            match words[..] {
                [low, high] if self.target.is_double(ty) => results.push(self.join([low, high])),
                _ => results.extend(words.iter().map(|&word| self.in_file(word, self.target.is_in_float_register(ty)))),
            }
        }
        Ok(results)
    }

    /// How many values legalisation made of it.
    fn value_count(&self, operand: &AsmOperand) -> usize {
        if self.target.is_double(operand.ty) { 1 } else { operand.ty.bytes() as usize / 4 }
    }

    fn register_count(&self, operand: &AsmOperand) -> usize {
        let named = operand.register.as_deref().and_then(register::from_name);
        let is_float = named.map_or(self.prefers_float(operand), register::is_float);
        if is_float { self.value_count(operand) } else { operand.ty.bytes() as usize / 4 }
    }

    fn memory_operand(&mut self, statement: &mut Statement, operand: &AsmOperand, address: Value) -> Form {
        // A template may put its own offset in front, and a place in the frame may prove too far for one.
        let folded = allows(operand, "moVg").then(|| self.address(address, 0));
        let (base, offset) = match folded {
            Some((base, Imm::Int(offset))) if fits_immediate(offset + 8) => (base, Imm::Int(offset)),
            _ => (self.reg(address), Imm::Int(0)),
        };
        statement.operands.push(Operand::source(base));
        Form::Memory(statement.operands.len() - 1, offset)
    }

    fn immediate(&self, operand: &AsmOperand, values: &[Value]) -> Option<Imm> {
        if operand.register.is_some() {
            return None;
        }
        if let ir::Op::Addr(symbol, offset) = self.source[values[0]].op {
            let is_allowed = allows(operand, "isSgX") && !self.module[symbol].thread_local;
            return is_allowed.then_some(Imm::Whole(Name::Symbol(symbol), offset));
        }
        let number = u32::try_from(self.source.bits(values[0])?).ok()? as i32;
        let fits_word = values.get(1).is_none_or(|&high| self.int(high) == Some(number >> 31));
        let accepts = |letter: char| match letter {
            'G' | 'J' => number == 0,
            _ if operand.ty.is_float() => false,
            'i' | 'n' | 'g' | 'X' => true,
            'I' => fits_immediate(number),
            'K' => (0..32).contains(&number),
            'L' => number & 0xfff == 0,
            _ => false,
        };
        (fits_word && operand.constraint.contains(accepts)).then_some(Imm::Int(number))
    }

    fn register_operand(&mut self, statement: &mut Statement, index: usize, values: &[Value]) -> Fallible<Form> {
        let operand = &statement.asm.operands[index];
        let is_pair = |count: usize| count == 2 && self.target.is_double(operand.ty);
        let constraints = match matched_output(operand) {
            Some(output) => {
                statement.constraints.get(output).filter(|it| it.len() == values.len() || is_pair(it.len())).cloned()
            }
            None => Some(self.choose_constraints(statement, index)?),
        };
        let constraints =
            constraints.ok_or_else(|| format!("operand {index} of this `asm` matches no output of its size"))?;
        let (form, is_pair) = (Form::Register(statement.operands.len()), is_pair(constraints.len()));
        let is_float = |constraint: Constraint| match constraint {
            Constraint::Fixed(register) | Constraint::Tied(register) => register::is_float(register),
            Constraint::Free => self.prefers_float(operand),
        };
        let files: Vec<bool> = constraints.iter().map(|&constraint| is_float(constraint)).collect();
        let allocatable = self.f.allocatable;
        let reserved = |constraint: Constraint| match constraint {
            Constraint::Fixed(register) if !allocatable.contains(register) => Some(Reg::machine(register)),
            _ => None,
        };
        if operand.kind != AsmOperandKind::Input {
            let role = if operand.constraint.contains('&') { Role::EarlyDef } else { Role::Def };
            let mut words = Regs::new();
            for (&constraint, &is_float) in constraints.iter().zip(&files) {
                if statement
                    .operands
                    .iter()
                    .any(|other| other.is_def() && other.constraint == constraint && constraint != Constraint::Free)
                {
                    return Err("two outputs of this `asm` are in one register".into());
                }
                let (reg, constraint) = reserved(constraint)
                    .map_or_else(|| (self.f.new_reg(is_float), constraint), |reg| (reg, Constraint::Free));
                statement.operands.push(Operand { reg, role, constraint });
                words.push(reg);
            }
            statement.outputs.push(Output { words, ty: operand.ty });
            statement.constraints[index].clone_from(&constraints);
        }
        let values: Regs = values.iter().map(|&value| self.reg(value)).collect();
        let values = match values[..] {
            [double] if is_pair => self.split(double).into(),
            _ => values,
        };
        for ((&constraint, &is_float), value) in constraints.iter().zip(&files).zip(values) {
            let mut reg = self.in_file(value, is_float);
            if let Some(reserved) = reserved(constraint) {
                // A variable in `sp` is a way to read it, and nothing has given it a value to put there.
                if reserved.register() != SP {
                    self.push(Inst::copy(reserved, reg));
                }
                statement.operands.push(Operand::source(reserved));
                continue;
            }
            if constraint != Constraint::Free
                && let Some(earlier) =
                    statement.operands.iter().position(|it| !it.is_def() && it.constraint == constraint)
            {
                return Ok(Form::Register(earlier));
            }
            // To some instructions `zero` means more than the number.
            if reg == Reg::ZERO {
                reg = self.copy(reg);
            }
            statement.operands.push(Operand { reg, role: Role::Use, constraint });
        }
        Ok(form)
    }

    fn prefers_float(&self, operand: &AsmOperand) -> bool {
        allows(operand, "f")
            && self.target.float_registers
            && (self.target.is_in_float_register(operand.ty) || !allows(operand, "rgX"))
    }

    /// A register constraint for each word of an operand that matches no other.
    fn choose_constraints(&self, statement: &mut Statement, index: usize) -> Fallible<Vec<Constraint>> {
        let operand = &statement.asm.operands[index];
        let (words, is_float) = (self.register_count(operand) as u8, self.prefers_float(operand));
        let run = |first: Register| (first..first + words).map(Constraint::Fixed).collect();
        if let Some(name) = &operand.register {
            let first = register_named(name)?;
            if !self.target.present.contains(first) {
                return Err(format!("this ISA has no register `{name}`"));
            }
            let is_last = first % 32 == 31 || !self.target.present.contains(first + 1);
            if words > 1 && (is_last || register::is_float(first)) {
                return Err(format!("operand {index} of this `asm` does not fit in `{name}`"));
            }
            if (first..first + words).any(|register| statement.clobbers.contains(register)) {
                return Err(format!("`{name}` is both an operand of this `asm` and among its clobbers"));
            }
            return Ok(run(first));
        }
        if if is_float { words > 1 } else { !allows(operand, "rgXpjl") } {
            return Err(format!("operand {index} of this `asm` cannot meet the constraint `{}`", operand.constraint));
        }
        let is_matched = statement.asm.operands.iter().any(|other| matched_output(other) == Some(index));
        if words == 1 && operand.kind != AsmOperandKind::InOut && !is_matched {
            return Ok(vec![Constraint::Free]);
        }
        let free = statement.free & if is_float { registers::FLOATS } else { registers::INTEGERS };
        let fits = |&first: &Register| first.is_multiple_of(words) && free.contains(first + words - 1);
        let first =
            (free & registers::ARGUMENTS).iter().chain((free - registers::SAVED).iter()).chain(free.iter()).find(fits);
        let first = first.ok_or("this `asm` needs more registers than there are")?;
        statement.free -= (first..first + words).collect();
        Ok(if words == 1 { vec![Constraint::Tied(first)] } else { run(first) })
    }
}

fn expand(mut template: &str, forms: &[Form]) -> Fallible<Vec<Piece>> {
    let literal = |text: &str| Piece::Literal(text.to_owned());
    let mut pieces = Vec::new();
    while let Some((before, mut rest)) = template.split_once('%') {
        pieces.push(literal(before));
        let modifier = rest.chars().next().filter(|letter| !letter.is_ascii_digit());
        rest = &rest[modifier.map_or(0, char::len_utf8)..];
        template = rest;
        match modifier {
            Some('=') => pieces.push(Piece::Unique),
            Some(plain @ ('%' | '{' | '|' | '}')) => pieces.push(Piece::Literal(plain.into())),
            _ => {
                template = rest.trim_start_matches(|next: char| next.is_ascii_digit());
                let index: Option<usize> = rest[..rest.len() - template.len()].parse().ok();
                let form = index.and_then(|index| forms.get(index));
                let form = form.ok_or("a `%` in this `asm` names no operand; `%%` stands for the sign itself")?;
                pieces.extend(modified(*form, modifier)?);
            }
        }
    }
    pieces.push(literal(template));
    Ok(pieces)
}

fn modified(form: Form, modifier: Option<char>) -> Fallible<Vec<Piece>> {
    let literal = |text: &str| Piece::Literal(text.to_owned());
    let address =
        |base: usize, offset: Imm| vec![Piece::Immediate(offset), literal("("), Piece::Register(base), literal(")")];
    let piece = match (modifier, form) {
        (Some('z'), Form::Immediate(Imm::Int(0))) => literal("zero"),
        (Some('i'), Form::Register(_)) => literal(""),
        (Some('i'), _) => literal("i"),
        (Some('N'), Form::Register(index)) => Piece::RegisterNumber(index),
        (Some('n'), Form::Immediate(Imm::Int(number))) => Piece::Immediate(Imm::Int(number.wrapping_neg())),
        (Some('h'), Form::Immediate(Imm::Whole(name, offset))) => Piece::Immediate(Imm::High(name, offset)),
        (Some('R'), Form::Immediate(Imm::Whole(name, offset))) => Piece::Immediate(Imm::Low(name, offset)),
        (Some('a'), Form::Register(base)) => return Ok(address(base, Imm::Int(0))),
        (None | Some('z' | 'a'), Form::Memory(base, offset)) => return Ok(address(base, offset)),
        (None | Some('z'), Form::Register(index)) => Piece::Register(index),
        (None | Some('z' | 'c' | 'a'), Form::Immediate(imm)) => Piece::Immediate(imm),
        (Some(letter), _) => return Err(format!("the modifier `%{letter}` does not suit its operand in this `asm`")),
    };
    Ok(vec![piece])
}

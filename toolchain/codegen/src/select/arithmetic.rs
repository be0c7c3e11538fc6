//! Operations on values.

use tickrv_ir::{Binary, Cond, Type, Unary, Value, rule};

use super::Selector;
use super::fields::single_bit;
use crate::mir::Reg;
use crate::opcode::Opcode::{self, *};
use tickrv_ir::fits_immediate;

impl Selector<'_> {
    pub(super) fn as_binary_imm(&self, value: Value, op: Binary) -> Option<(Value, i32)> {
        self.source.as_binary_imm(value, op).map(|(x, number)| (x, number as i32))
    }

    /// The same, if folding the operation in would make it needless.
    pub(super) fn as_sole_binary_imm(&self, value: Value, op: Binary) -> Option<(Value, i32)> {
        self.as_binary_imm(value, op).filter(|_| self.use_counts[value] == 1)
    }

    pub(super) fn on(&mut self, opcode: Opcode, x: Value, y: Value) -> Reg {
        let sources = [self.reg(x), self.reg(y)];
        self.op(opcode, &sources)
    }

    pub(super) fn on_imm(&mut self, opcode: Opcode, x: Value, number: i32) -> Reg {
        let x = self.reg(x);
        self.op_imm(opcode, x, number)
    }

    pub(super) fn unary(&mut self, op: Unary, to: Type, value: Value) -> Reg {
        let (x, from) = (self.reg(value), self.source.ty(value));
        let opcode = match op {
            Unary::SExt8 => return self.signed_field(value, 8, 0),
            Unary::SExt16 => return self.signed_field(value, 16, 0),
            Unary::FNeg => return rule("float-negate", self.op(Fsgnjn.on(to), &[x, x])),
            Unary::FAbs => return rule("float-absolute", self.op(Fsgnjx.on(to), &[x, x])),
            Unary::Bitcast => return rule("move-between-files", self.in_file(x, self.target.is_in_float_register(to))),
            Unary::LowWord | Unary::HighWord => return self.split(x)[usize::from(op == Unary::HighWord)],
            Unary::Clz => Clz,
            Unary::Ctz => Ctz,
            Unary::PopCount => Cpop,
            Unary::ByteSwap => Rev8,
            Unary::Sqrt => Fsqrt.on(to),
            Unary::SToF => FcvtSW.on(to),
            Unary::UToF => FcvtSWu.on(to),
            Unary::FToS => FcvtWS.on(from),
            Unary::FToU => FcvtWuS.on(from),
            Unary::FConvert if to == Type::F64 => FcvtDS,
            Unary::FConvert => FcvtSD,
            _ => unreachable!("`{op}` is legalised away"),
        };
        rule("unary", self.op(opcode, &[x]))
    }

    pub(super) fn binary(&mut self, op: Binary, x: Value, y: Value) -> Reg {
        let (x, y) = if op.is_commutative() && self.int(x).is_some() { (y, x) } else { (x, y) };
        if let Some(result) = self.int(y).and_then(|number| self.binary_imm(op, x, number)) {
            return result;
        }
        if let Some(result) = self.combined(op, x, y) {
            return result;
        }
        if let Some(result) = op.is_commutative().then(|| self.combined(op, y, x)).flatten() {
            return result;
        }
        // The machine takes a count modulo the width anyway.
        let unmasked = self.as_binary_imm(y, Binary::And).filter(|&(_, mask)| op.is_shift() && mask & 31 == 31);
        let opcode = match op {
            Binary::Add => Add,
            Binary::Sub => Sub,
            Binary::Mul => Mul,
            Binary::SDiv => Div,
            Binary::UDiv => Divu,
            Binary::SRem => Rem,
            Binary::URem => Remu,
            Binary::And => And,
            Binary::Or => Or,
            Binary::Xor => Xor,
            Binary::Shl => Sll,
            Binary::LShr => Srl,
            Binary::AShr => Sra,
            Binary::RotR => Ror,
            Binary::SMulHigh => Mulh,
            Binary::UMulHigh => Mulhu,
            Binary::FAdd => Fadd,
            Binary::FSub => Fsub,
            Binary::FMul => Fmul,
            Binary::FDiv => Fdiv,
            Binary::CopySign => Fsgnj,
            Binary::FMin => Fmin,
            Binary::FMax => Fmax,
        };
        rule(
            "binary",
            self.on(opcode.on(self.source.ty(x)), x, unmasked.map_or(y, |(count, _)| rule("unmasked-count", count))),
        )
    }

    pub(super) fn add_number(&mut self, x: Reg, number: i32) -> Reg {
        match number {
            0 => x,
            -2048..2048 => self.op_imm(Addi, x, number),
            _ => {
                let number = self.number(number);
                self.op(Add, &[x, number])
            }
        }
    }

    fn binary_imm(&mut self, op: Binary, x: Value, number: i32) -> Option<Reg> {
        let (opcode, number) = match op {
            Binary::Add | Binary::Sub => {
                let x = self.reg(x);
                return Some(rule(
                    "add-number",
                    self.add_number(x, if op == Binary::Add { number } else { number.wrapping_neg() }),
                ));
            }
            Binary::And => return self.mask(x, number),
            Binary::Xor if number == -1 && self.target.has_inverted_logic() && self.use_counts[x] == 1 => {
                let Some((a, b)) = self.source.as_binary(x, Binary::Xor) else { return Some(self.on_imm(Xori, x, -1)) };
                return Some(rule("not-of-xor", self.on(Xnor, a, b)));
            }
            Binary::Or if fits_immediate(number) => (Ori, number),
            Binary::Xor if fits_immediate(number) => (Xori, number),
            Binary::Or if self.target.zbs => (Bseti, single_bit(number)?),
            Binary::Xor if self.target.zbs => (Binvi, single_bit(number)?),
            Binary::RotR => (Rori, number & 31),
            Binary::Shl | Binary::LShr | Binary::AShr => return Some(self.shift(op, x, number & 31)),
            _ => return None,
        };
        Some(rule("immediate", self.on_imm(opcode, x, number)))
    }

    /// An instruction of Zba, Zbb, Zbkb or Zbs that also does the work that gives `y`.
    fn combined(&mut self, op: Binary, x: Value, y: Value) -> Option<Reg> {
        let (source, target) = (self.source, self.target);
        if !(target.zba || target.has_inverted_logic() || target.zbs) {
            return None;
        }
        let inverse = self.as_binary_imm(y, Binary::Xor).filter(|&(_, mask)| mask == -1).map(|(inner, _)| inner);
        let second_of = |value: Value, op: Binary, first: i64| {
            source.as_binary(value, op).filter(|&(a, _)| source.int(a) == Some(first)).map(|(_, second)| second)
        };
        let bit = |value: Value| second_of(value, Binary::Shl, 1).filter(|_| target.zbs);
        let (opcode, y) = match op {
            Binary::Add if target.zba => {
                let (index, count) = self.as_binary_imm(y, Binary::Shl).filter(|it| (1..=3).contains(&it.1))?;
                return Some(rule("shift-and-add", self.on([Sh1add, Sh2add, Sh3add][count as usize - 1], index, x)));
            }
            Binary::And if let Some(index) = inverse.and_then(bit) => rule("clear-bit", (Bclr, index)),
            Binary::Or if let Some(index) = bit(y) => rule("set-bit", (Bset, index)),
            Binary::Xor if let Some(index) = bit(y) => rule("invert-bit", (Binv, index)),
            Binary::Shl if target.zbs && self.int(x) == Some(1) => {
                let index = self.reg(y);
                return Some(rule("one-bit", self.op(Bset, &[Reg::ZERO, index])));
            }
            Binary::And if target.has_inverted_logic() => rule("and-not", (Andn, inverse?)),
            Binary::Or if let Some(packed) = self.packed(x, y) => return Some(packed),
            Binary::Or if target.has_inverted_logic() => rule("or-not", (Orn, inverse?)),
            Binary::Xor if target.has_inverted_logic() => rule("xor-not", (Xnor, inverse?)),
            Binary::RotR => rule("rotate-left", (Rol, second_of(y, Binary::Sub, 0).or(second_of(y, Binary::Sub, 32))?)),
            _ => return None,
        };
        Some(self.on(opcode, x, y))
    }

    /// A register that is zero just if the two are equal.
    fn difference(&mut self, x: Value, y: Value) -> Reg {
        match self.int(y) {
            Some(0) => self.reg(x),
            Some(number) if fits_immediate(-i64::from(number)) => {
                rule("difference-by-immediate", self.on_imm(Addi, x, -number))
            }
            _ => self.on(Xor, x, y),
        }
    }

    pub(super) fn compare(&mut self, cond: Cond, x: Value, y: Value) -> Reg {
        let (cond, x, y) = if self.int(x).is_some() { (cond.swapped(), y, x) } else { (cond, x, y) };
        let (less, less_imm) = if cond.is_signed() { (Slt, Slti) } else { (Sltu, Sltiu) };
        let (number, ty) = (self.int(y), self.source.ty(x));
        let small = number.filter(|&number| fits_immediate(number));
        // The neighbours of the number, unless the step wraps.
        let (least, most) = if cond.is_signed() { (i32::MIN, i32::MAX) } else { (0, -1) };
        let above = number.filter(|&number| number != most).map(|number| number.wrapping_add(1));
        let below = number.filter(|&number| number != least).map(|number| number.wrapping_sub(1));
        let opposite = match cond.unsigned() {
            Cond::FEq => return rule("float-equal", self.on(Feq.on(ty), x, y)),
            Cond::FLt => return rule("float-less", self.on(Flt.on(ty), x, y)),
            Cond::FLe => return rule("float-at-most", self.on(Fle.on(ty), x, y)),
            Cond::Eq | Cond::Ne => {
                let difference = self.difference(x, y);
                return if cond == Cond::Eq {
                    rule("set-if-equal", self.op_imm(Sltiu, difference, 1))
                } else {
                    rule("set-if-unequal", self.op(Sltu, &[Reg::ZERO, difference]))
                };
            }
            Cond::ULt if let Some(number) = small => {
                return rule("set-if-below-immediate", self.on_imm(less_imm, x, number));
            }
            Cond::ULt => return rule("set-if-less", self.on(less, x, y)),
            Cond::UGt => return rule("set-if-greater", self.on(less, y, x)),
            Cond::ULe if let Some(above) = above => {
                if fits_immediate(above) {
                    return rule("set-if-at-most-immediate", self.on_imm(less_imm, x, above));
                }
                let sources = [self.reg(x), self.number(above)];
                return rule("set-if-at-most-number", self.op(less, &sources));
            }
            Cond::UGe if let Some(below) = below => {
                let sources = [self.number(below), self.reg(x)];
                return rule("set-if-at-least-number", self.op(less, &sources));
            }
            Cond::ULe => self.on(less, y, x),
            Cond::UGe => self.on(less, x, y),
            _ => unreachable!("`{cond}` is legalised away"),
        };
        rule("set-if-opposite", self.op_imm(Xori, opposite, 1))
    }

    pub(super) fn fused(&mut self, a: Value, b: Value, c: Value) -> Reg {
        let ty = self.source.ty(a);
        let [a, b, c] = [a, b, c].map(|value| match self.source.as_unary(value, Unary::FNeg) {
            Some(positive) => (self.reg(positive), true),
            None => (self.reg(value), false),
        });
        let opcode = match (a.1 != b.1, c.1) {
            (false, false) => Fmadd,
            (false, true) => Fmsub,
            (true, false) => Fnmsub,
            (true, true) => Fnmadd,
        };
        rule("fused", self.op(opcode.on(ty), &[a.0, b.0, c.0]))
    }

    /// Legalisation leaves only the selects that Zbb or Zicond can do.
    pub(super) fn conditional(&mut self, condition: Value, if_set: Value, if_clear: Value) -> Reg {
        let (test, if_set, if_clear) = match self.source.as_compare(condition) {
            Some((Cond::Ne, x, y)) => rule("select-if-unequal", (self.difference(x, y), if_set, if_clear)),
            Some((Cond::Eq, x, y)) => rule("select-if-equal", (self.difference(x, y), if_clear, if_set)),
            Some((cond, x, y))
                if self.target.zbb && !cond.is_float() && [(x, y), (y, x)].contains(&(if_set, if_clear)) =>
            {
                let picks_least = matches!(cond.unsigned(), Cond::ULt | Cond::ULe) == (if_set == x);
                let opcodes = if cond.is_signed() { [Max, Min] } else { [Maxu, Minu] };
                return rule("extreme", self.on(opcodes[usize::from(picks_least)], x, y));
            }
            Some((cond, x, y)) if matches!(cond.unsigned(), Cond::ULe | Cond::UGe) && self.int(y).is_none() => {
                rule("select-if-opposite", (self.compare(cond.negated().unwrap_or(cond), x, y), if_clear, if_set))
            }
            _ => (self.reg(condition), if_set, if_clear),
        };
        let sides = [(CzeroEqz, if_set), (CzeroNez, if_clear)].map(|(opcode, value)| {
            let value = self.reg(value);
            (value != Reg::ZERO).then(|| self.op(opcode, &[value, test]))
        });
        match sides {
            [Some(a), Some(b)] => rule("select-both", self.op(Or, &[a, b])),
            [a, b] => rule("select-or-zero", a.or(b).unwrap_or(Reg::ZERO)),
        }
    }
}

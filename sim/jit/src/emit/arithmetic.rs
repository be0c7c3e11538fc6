//! The pure primitives.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I8, I16, I32, I64};
use cranelift_codegen::ir::{InstBuilder, InstructionData, Opcode, Value};
use tickrv_isa::{Binary, Node, Unary};

use super::Emitter;
use super::state::{Test, Word};

impl Emitter<'_> {
    /// The value of a node that needs no context, given those of the nodes before it.
    pub fn pure(&mut self, node: Node, words: &[Word]) -> Option<Word> {
        let word = |value: u16| words[usize::from(value)];
        Some(match node {
            Node::Constant(constant) => Word::Constant(constant),
            Node::Unary(op, a) => self.unary(op, word(a)),
            Node::Binary(op, a, b) => self.binary(op, word(a), word(b)),
            Node::Select { condition, then, otherwise } => self.select(word(condition), word(then), word(otherwise)),
            _ => return None,
        })
    }

    pub fn add_constant(&mut self, word: Word, constant: u32) -> Word {
        self.binary(Binary::Add, word, Word::Constant(constant))
    }

    pub fn select(&mut self, condition: Word, then: Word, otherwise: Word) -> Word {
        match self.truth(condition) {
            Ok(holds) => [otherwise, then][usize::from(holds)],
            Err(test) => {
                let (then, otherwise) = (self.integer(then), self.integer(otherwise));
                let condition = self.condition(test);
                Word::Integer(self.cursor.ins().select(condition, then, otherwise))
            }
        }
    }

    fn unary(&mut self, op: Unary, word: Word) -> Word {
        if let Word::Constant(constant) = word {
            return Word::Constant(op.apply(constant));
        }
        if op == Unary::FloatNegate {
            let value = self.float(word);
            return Word::Float(self.cursor.ins().fneg(value));
        }
        let value = self.integer(word);
        let ins = self.cursor.ins();
        Word::Integer(match op {
            Unary::LeadingZeros => ins.clz(value),
            Unary::TrailingZeros => ins.ctz(value),
            Unary::CountOnes => ins.popcnt(value),
            Unary::SwapBytes => ins.bswap(value),
            Unary::SignExtend8 | Unary::SignExtend16 | Unary::FloatNegate => {
                let low = ins.ireduce(if op == Unary::SignExtend8 { I8 } else { I16 }, value);
                self.cursor.ins().sextend(I32, low)
            }
        })
    }

    /// What the operation comes to without any code, as moves and most pseudo-instructions do.
    fn simplified(op: Binary, a: Word, b: Word) -> Option<Word> {
        use Binary::*;
        Some(match (op, a, b) {
            (_, Word::Constant(a), Word::Constant(b)) => Word::Constant(op.apply(a, b)),
            (Add | Or | Xor, Word::Constant(0), other) => other,
            (Add | Subtract | Or | Xor | ShiftLeft | ShiftRight | ShiftRightSigned, other, Word::Constant(0)) => other,
            (NotEqual, Word::Test(test), Word::Constant(0)) => Word::Test(test),
            (Equal, Word::Test(test), Word::Constant(0)) => Word::Test(test.not()),
            (CopySign | And | Or, a, b) if a == b => a,
            _ => return None,
        })
    }

    /// The same value, in a form that Cranelift cannot see into. It would work a sum out again within each address
    /// that uses it, and so keep the operands in registers long after the guest has let them go.
    pub fn sealed(&mut self, value: Value) -> Value {
        let is_scaled = self.made_with_constant(value, Opcode::Ishl).is_some_and(|(_, count)| count <= 3);
        let is_foldable = is_scaled || self.maker(value).is_some_and(|it| it.opcode() == Opcode::Iadd);
        if is_foldable { self.bits(value) } else { value }
    }

    fn maker(&self, value: Value) -> Option<InstructionData> {
        let dfg = &self.cursor.func.dfg;
        Some(dfg.insts[dfg.value_def(value).inst()?])
    }

    /// The operands that made `value`, if it was made by `opcode` and the second is a constant.
    fn made_with_constant(&self, value: Value, opcode: Opcode) -> Option<(Value, i64)> {
        let InstructionData::Binary { opcode: found, args: [first, second] } = self.maker(value)? else { return None };
        let InstructionData::UnaryImm { imm, .. } = self.maker(second)? else { return None };
        (found == opcode).then_some((first, imm.bits()))
    }

    /// `high << n | low >> 32 - n`, for which Cranelift would choose a slow double shift.
    fn funnel(&mut self, left: Value, right: Value) -> Option<Word> {
        let ((high, up), (low, down)) =
            (self.made_with_constant(left, Opcode::Ishl)?, self.made_with_constant(right, Opcode::Ushr)?);
        let ins = (up + down == 32 && up % 32 != 0).then(|| self.cursor.ins())?;
        Some(Word::Integer(if high == low { ins.rotr_imm_u(low, down) } else { ins.iadd(left, right) }))
    }

    /// Code often wants the remainder too, and then divides only once.
    fn quotient(&mut self, a: Word, b: Word, is_signed: bool) -> Word {
        if let Some((_, known)) = self.state.division.filter(|&(operands, _)| operands == (a, b, is_signed)) {
            return known;
        }
        // The host traps on a divisor of 0 and may on one of -1, so the interpreter takes those.
        let shifted = self.add_constant(b, is_signed.into());
        let is_safe = self.binary(Binary::Less, Word::Constant(is_signed.into()), shifted);
        self.require(is_safe, true);
        let quotient = Word::Integer(match (self.integer(a), b) {
            (dividend, Word::Constant(divisor @ 2..0x8000_0000)) => self.divide_by(dividend, divisor, is_signed),
            (dividend, _) => {
                let (divisor, ins) = (self.integer(b), self.cursor.ins());
                if is_signed { ins.sdiv(dividend, divisor) } else { ins.udiv(dividend, divisor) }
            }
        });
        self.state.division = Some(((a, b, is_signed), quotient));
        quotient
    }

    /// Multiplies by the reciprocal, rounded up to 64 bits. That is too close to change the quotient of 32 bits, except
    /// that a negative one comes out one too low.
    fn divide_by(&mut self, dividend: Value, divisor: u32, is_signed: bool) -> Value {
        let reciprocal = (1u128 << 64) / u128::from(divisor) + 1;
        let ins = self.cursor.ins();
        if is_signed && divisor == 2 {
            let sign = ins.ushr_imm_u(dividend, 31);
            let rounded = self.cursor.ins().iadd(dividend, sign);
            return self.cursor.ins().sshr_imm_u(rounded, 1);
        }
        let wide = if is_signed { ins.sextend(I64, dividend) } else { ins.uextend(I64, dividend) };
        let (reciprocal, ins) = (self.wide(reciprocal as i64), self.cursor.ins());
        let high = if is_signed { ins.smulhi(wide, reciprocal) } else { ins.umulhi(wide, reciprocal) };
        let floor = self.cursor.ins().ireduce(I32, high);
        if !is_signed {
            return floor;
        }
        let sign = self.cursor.ins().ushr_imm_u(dividend, 31);
        self.cursor.ins().iadd(floor, sign)
    }

    pub fn binary(&mut self, op: Binary, a: Word, b: Word) -> Word {
        use Binary::*;
        if let Some(word) = Self::simplified(op, a, b) {
            return word;
        }
        match (op, a, b) {
            (XorSign, Word::Float(value), _) if a == b => return Word::Float(self.cursor.ins().fabs(value)),
            (CopySign, ..) => {
                // The sign of the host's NaN is not the guest's.
                self.test_for_nans();
                let (a, b) = (self.float(a), self.float(b));
                return Word::Float(self.cursor.ins().fcopysign(a, b));
            }
            (XorSign, ..) => {
                let sign = self.binary(And, b, Word::Constant(1 << 31));
                return self.binary(Xor, a, sign);
            }
            // Cranelift would put both constants in one address, and spend a register on the second.
            (Add, Word::Integer(value), Word::Constant(more)) => {
                if let Some((start, constant)) = self.made_with_constant(value, Opcode::Iadd) {
                    return self.add_constant(Word::Integer(start), (constant as u32).wrapping_add(more));
                }
            }
            (ShiftRight | ShiftRightSigned, Word::Integer(value), Word::Constant(count @ (16 | 24))) => {
                if let Some((start, _)) = self.made_with_constant(value, Opcode::Ishl).filter(|it| it.1 == count.into())
                {
                    let low = self.cursor.ins().ireduce(if count == 16 { I16 } else { I8 }, start);
                    let ins = self.cursor.ins();
                    return Word::Integer(if op == ShiftRight { ins.uextend(I32, low) } else { ins.sextend(I32, low) });
                }
            }
            // A jump's target is tested for the bit that has just been cleared.
            (And, Word::Integer(value), Word::Constant(mask))
                if self.made_with_constant(value, Opcode::Band).is_some_and(|(_, kept)| kept as u32 & mask == 0) =>
            {
                return Word::Constant(0);
            }
            (Or, Word::Integer(a), Word::Integer(b)) => {
                if let Some(word) = self.funnel(a, b).or_else(|| self.funnel(b, a)) {
                    return word;
                }
            }
            (Divide | DivideSigned, ..) => return self.quotient(a, b, op == DivideSigned),
            (Remainder | RemainderSigned, ..) => {
                let quotient = self.quotient(a, b, op == RemainderSigned);
                let product = self.binary(Multiply, quotient, b);
                return self.binary(Subtract, a, product);
            }
            _ => {}
        }
        let (a, b) = (self.integer(a), self.integer(b));
        let test = |condition: IntCC| Word::Test(Test::Integer(condition, a, b));
        let ins = self.cursor.ins();
        Word::Integer(match op {
            Equal => return test(IntCC::Equal),
            NotEqual => return test(IntCC::NotEqual),
            Less => return test(IntCC::UnsignedLessThan),
            LessOrEqual => return test(IntCC::UnsignedLessThanOrEqual),
            LessSigned => return test(IntCC::SignedLessThan),
            LessOrEqualSigned => return test(IntCC::SignedLessThanOrEqual),
            Add => ins.iadd(a, b),
            Subtract => ins.isub(a, b),
            Multiply => ins.imul(a, b),
            And => ins.band(a, b),
            Or => ins.bor(a, b),
            Xor => ins.bxor(a, b),
            ShiftLeft => ins.ishl(a, b),
            ShiftRight => ins.ushr(a, b),
            ShiftRightSigned => ins.sshr(a, b),
            RotateLeft => ins.rotl(a, b),
            RotateRight => ins.rotr(a, b),
            Min => ins.umin(a, b),
            Max => ins.umax(a, b),
            MinSigned => ins.smin(a, b),
            MaxSigned => ins.smax(a, b),
            MultiplyHigh | MultiplyHighSigned | MultiplyHighSignedUnsigned => {
                let a = if op == MultiplyHigh { ins.uextend(I64, a) } else { ins.sextend(I64, a) };
                let ins = self.cursor.ins();
                let b = if op == MultiplyHighSigned { ins.sextend(I64, b) } else { ins.uextend(I64, b) };
                let product = self.cursor.ins().imul(a, b);
                let high = self.cursor.ins().ushr_imm_u(product, 32);
                self.cursor.ins().ireduce(I32, high)
            }
            CopySign | XorSign | Divide | DivideSigned | Remainder | RemainderSigned => unreachable!("lowered above"),
        })
    }
}

//! Symbolic execution of the back end's assembly. The meanings are written from the ISA manual.

use std::collections::HashMap;

use tickrv_ir::{Binary::*, Cond::*, Type::*, *};
use tickrv_isa::register::{self, A0, SP};

use crate::terms::{STACK, Terms, address_of};

/// Float registers hold their bits as integers too: an `I64` for a double.
type Registers = [Value; register::COUNT];

/// One function, with its jump table and its literals.
pub struct Assembly<'a> {
    lines: Vec<(&'a str, Vec<&'a str>)>,
    labels: HashMap<&'a str, usize>,
}

fn number(text: &str) -> u32 {
    let inner = |operator: &str| Some(number(text.strip_prefix(operator)?.strip_suffix(')')?));
    match text.find(['+', '-']) {
        _ if let Ok(number) = text.parse::<i32>() => number as u32,
        _ if let Some(digits) = text.strip_prefix("0x") => u32::from_str_radix(digits, 16).unwrap(),
        _ if let Some(whole) = inner("%hi(") => whole.wrapping_add(0x800) >> 12,
        _ if let Some(whole) = inner("%lo(") => ((whole << 20) as i32 >> 20) as u32,
        Some(sign) => address_of(&text[..sign]).wrapping_add(number(&text[sign..])),
        None => address_of(text),
    }
}

fn register(name: &str) -> usize {
    register::from_name(name).expect(name).into()
}

/// A register, or an immediate that the instruction can hold.
fn operand(t: &mut Terms, registers: &Registers, mnemonic: &str, text: &str) -> Value {
    if let Some(register) = register::from_name(text) {
        return registers[usize::from(register)];
    }
    let range = match mnemonic {
        "lla" => i32::MIN..i32::MAX,
        "lui" => 0..1 << 20,
        "slli" | "srli" | "srai" | "rori" | "bclri" | "bexti" | "binvi" | "bseti" => 0..32,
        _ => -2048..2048,
    };
    assert!(range.contains(&(number(text) as i32)), "`{mnemonic}` cannot hold {text}");
    t.number(number(text))
}

impl<'a> Assembly<'a> {
    pub fn new(text: &'a str) -> Self {
        let mut this = Self { lines: Vec::new(), labels: HashMap::new() };
        for line in text.lines() {
            let (mnemonic, operands) = line.trim().split_once('\t').unwrap_or((line.trim(), ""));
            match line.strip_suffix(':') {
                Some(label) => _ = this.labels.insert(label, this.lines.len()),
                None => this.lines.push((mnemonic, operands.split(',').collect())),
            }
        }
        this
    }

    /// The first `words` of the result, under the ABI ilp32.
    pub fn run(&self, t: &mut Terms, words: usize) -> Vec<Value> {
        let mut registers: Registers = std::array::from_fn(|index| t.number(0x0123_4567u32.wrapping_mul(index as u32)));
        registers[usize::from(A0)..][..t.f.params().len()].copy_from_slice(t.f.params());
        registers[usize::from(SP)] = t.number(STACK);
        for (label, &start) in self.labels.iter().filter(|(label, _)| label.starts_with(".LT")) {
            for (at, entry) in (0..).step_by(4).zip(self.lines[start..].iter().take_while(|line| line.0 == ".4byte")) {
                t.initialise(address_of(label) + at, 4, self.labels[entry.1[0]] as u32);
            }
        }
        for (label, &start) in self.labels.iter().filter(|(label, _)| label.starts_with(".LK")) {
            for (at, word) in [0, 4].into_iter().zip(&self.lines[start].1) {
                t.initialise(address_of(label) + at, 4, number(word));
            }
        }
        self.from(t, 0, registers)[..words].to_vec()
    }

    fn from(&self, t: &mut Terms, start: usize, mut registers: Registers) -> Vec<Value> {
        for (index, (mnemonic, operands)) in self.lines.iter().enumerate().skip(start) {
            let branches = [("beq", Eq), ("bne", Ne), ("blt", SLt), ("bge", SGe), ("bltu", ULt), ("bgeu", UGe)];
            match (*mnemonic, operands.get(1).and_then(|it| it.strip_suffix(')')?.rsplit_once('('))) {
                ("ret", _) => return registers[usize::from(A0)..][..2].to_vec(),
                ("j", _) => return self.from(t, self.labels[operands[0]], registers),
                ("jr", _) => {
                    let entries =
                        self.lines.iter().take_while(|line| line.0 != ".globl").filter(|line| line.0 == ".4byte");
                    let targets: Vec<u64> =
                        entries.filter_map(|line| Some(*self.labels.get(line.1[0])? as u64)).collect();
                    return t.switch(registers[register(operands[0])], &targets, &mut |t, case| match case {
                        Some(case) => self.from(t, targets[case] as usize, registers),
                        None => vec![t.number(0xbad); 2],
                    });
                }
                ("call", _) => {
                    let results = t.routine(operands[0], &registers[usize::from(A0)..]);
                    registers[usize::from(A0)..][..results.len()].copy_from_slice(&results);
                }
                _ if let Some(&(_, cond)) = branches.iter().find(|it| it.0 == *mnemonic) => {
                    let holds = t.compare(cond, registers[register(operands[0])], registers[register(operands[1])]);
                    let next = |holds: bool| if holds { self.labels[operands[2]] } else { index + 1 };
                    return t.fork(holds, |t, holds| self.from(t, next(holds), registers));
                }
                (_, Some((offset, base))) if *mnemonic != "lui" => {
                    let (own, offset) = (register(operands[0]), operand(t, &registers, mnemonic, offset));
                    let address = t.binary(Add, registers[register(base)], offset);
                    let name = mnemonic.trim_start_matches('f');
                    let sizes = [
                        ("b", Scalar::I8),
                        ("bu", Scalar::U8),
                        ("h", Scalar::I16),
                        ("hu", Scalar::U16),
                        ("w", Scalar::I32),
                        ("d", Scalar::I64),
                    ];
                    let scalar = sizes.iter().find(|it| it.0 == &name[1..]).expect(mnemonic).1;
                    if name.starts_with('s') {
                        t.store(scalar.bytes(), address, registers[own]);
                    } else {
                        registers[own] = t.load(scalar, address);
                    }
                }
                _ => {
                    let sources = operands[1..].iter().filter(|&&it| it != "rtz");
                    let args: Vec<Value> = sources.map(|it| operand(t, &registers, mnemonic, it)).collect();
                    assert!(!mnemonic.starts_with("fcvt.w") || operands.contains(&"rtz"), "C rounds towards zero");
                    registers[register(operands[0])] =
                        float(t, mnemonic, &args).unwrap_or_else(|| integer(t, mnemonic, &args));
                }
            }
        }
        panic!("the code runs off its end")
    }
}

fn integer(t: &mut Terms, mnemonic: &str, args: &[Value]) -> Value {
    let (a, b, zero, one) = (args[0], args[args.len() - 1], t.number(0), t.number(1));
    let name = if mnemonic == "sltiu" { "sltu" } else { mnemonic.trim_end_matches('i') };
    let plain = [("sll", Shl), ("srl", LShr), ("sra", AShr), ("ror", RotR), ("mulh", SMulHigh), ("mulhu", UMulHigh)];
    let mut plain = plain.into_iter().chain([("div", SDiv), ("divu", UDiv), ("rem", SRem), ("remu", URem)]);
    let unary = [("clz", Unary::Clz), ("ctz", Unary::Ctz), ("cpop", Unary::PopCount), ("rev8", Unary::ByteSwap)];
    let mut unary = unary.into_iter().chain([("sext.b", Unary::SExt8), ("sext.h", Unary::SExt16)]);
    let extremes = [("min", SLt), ("minu", ULt), ("max", SGt), ("maxu", UGt)];
    let (inverse, bit) = (t.binary_imm(Xor, b, !0), t.binary(Shl, one, b));
    let (op, a, b) = match name {
        "l" | "mv" | "lla" | "fmv.s" | "fmv.d" | "fmv.x.w" | "fmv.w.x" => return a,
        "lu" => return t.binary_imm(Shl, a, 12),
        "slt" => return t.compare(SLt, a, b),
        "sltu" => return t.compare(ULt, a, b),
        "czero.eqz" => return t.select(b, a, zero),
        "czero.nez" => return t.select(b, zero, a),
        _ if let Some((_, op)) = unary.find(|it| it.0 == name) => return t.unary(op, I32, a),
        _ if let Some(&(_, cond)) = extremes.iter().find(|it| it.0 == name) => {
            let is_first = t.compare(cond, a, b);
            return t.select(is_first, a, b);
        }
        "sh1add" | "sh2add" | "sh3add" => (Add, t.binary_imm(Shl, a, name[2..3].parse().unwrap()), b),
        "andn" => (And, a, inverse),
        "orn" => (Or, a, inverse),
        "xnor" => (Xor, a, inverse),
        "zext.h" => (And, a, t.number(0xffff)),
        "pack" => (Or, t.binary_imm(And, a, 0xffff), t.binary_imm(Shl, b, 16)),
        "packh" => {
            let high = t.binary_imm(And, b, 0xff);
            (Or, t.binary_imm(And, a, 0xff), t.binary_imm(Shl, high, 8))
        }
        "rol" => (RotR, a, t.binary(Sub, zero, b)),
        "bset" => (Or, a, bit),
        "binv" => (Xor, a, bit),
        "bclr" => (And, a, t.binary_imm(Xor, bit, !0)),
        "bext" => (And, t.binary(LShr, a, b), one),
        _ => (plain.find(|it| it.0 == name).map(|it| it.1).or(Binary::from_name(name)).expect(mnemonic), a, b),
    };
    t.binary(op, a, b)
}

fn float(t: &mut Terms, mnemonic: &str, words: &[Value]) -> Option<Value> {
    if !mnemonic.starts_with('f') || mnemonic.starts_with("fmv") {
        return None;
    }
    let (name, formats) = mnemonic.split_once('.')?;
    let type_of = |format: &str| match format {
        "s" => F32,
        "d" => F64,
        _ => I32,
    };
    // A conversion names its result's format and then its source's.
    let (to, from) = formats.split_once('.').unwrap_or((formats, formats));
    let ty = type_of(from);
    assert!(words.iter().all(|&it| t.f.ty(it).bytes() == ty.bytes()), "`{mnemonic}` reads a register of another width");
    let mut args: Vec<Value> = words.iter().map(|&word| t.cast(word, ty)).collect();
    let negated: &[usize] = match name {
        "fsgnjn" => &[1],
        "fmsub" => &[2],
        "fnmsub" => &[0],
        "fnmadd" => &[0, 2],
        _ => &[],
    };
    negated.iter().for_each(|&at| args[at] = t.unary(Unary::FNeg, ty, args[at]));
    let result = match name {
        "fsgnj" | "fsgnjn" => t.binary(CopySign, args[0], args[1]),
        "fsgnjx" => {
            let top = t.f.constant(t.f.ty(words[1]), 1 << (ty.bits() - 1));
            let sign = t.binary(And, words[1], top);
            t.binary(Xor, words[0], sign)
        }
        "fmadd" | "fmsub" | "fnmsub" | "fnmadd" => t.op(Op::Fma, ty, &args),
        "fsqrt" => t.unary(Unary::Sqrt, ty, args[0]),
        "fcvt" => {
            let op = match (to, from) {
                ("w", _) => Unary::FToS,
                ("wu", _) => Unary::FToU,
                (_, "w") => Unary::SToF,
                (_, "wu") => Unary::UToF,
                _ => Unary::FConvert,
            };
            t.unary(op, type_of(to), args[0])
        }
        _ if let Some(cond) = Cond::from_name(name) => t.compare(cond, args[0], args[1]),
        _ => t.binary(Binary::from_name(name).expect(mnemonic), args[0], args[1]),
    };
    Some(t.cast(result, if t.f.ty(result).bytes() == 8 { I64 } else { I32 }))
}

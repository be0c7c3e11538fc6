//! Questions for z3, which tries every input where the evaluator can only try some.
//!
//! Terms are bit-vectors, but a solver cannot multiply those out in any useful time. So terms that multiply or divide
//! by numbers are integers modulo the width instead, which is linear arithmetic. Floats, memory and products of two
//! unknowns are left to the evaluator.

use std::fmt::Write;

use tickrv_ir::{Binary::*, *};

use crate::terms::Terms;

/// A script that prints `unsat` if, wherever the first of each pair is specified, the second is the same.
pub fn query(terms: &Terms, needed: &[Value], pairs: &[(Value, Value)]) -> Option<String> {
    let f = &terms.f;
    let multiplies = |&value: &Value| matches!(f[value].op, Op::Binary(op) if op.is_division() || matches!(op, Mul | SMulHigh | UMulHigh));
    let as_integers = needed.iter().any(multiplies);
    let mut text = String::from("(reset)\n");
    for &value in needed {
        let (inst, name) = (&f[value], format!("v{}", value.index()));
        if inst.ty.is_float() || as_integers && inst.flags.no_signed_wrap {
            return None;
        }
        let sort = if as_integers { "Int".to_owned() } else { format!("(_ BitVec {})", inst.ty.bits()) };
        let args: Vec<String> = inst.args.iter().map(|arg| format!("v{}", arg.index())).collect();
        match inst.op {
            Op::Param if as_integers => {
                writeln!(text, "(declare-const {name} Int) (assert (<= 0 {name} {}))", u32::MAX)
            }
            Op::Param => writeln!(text, "(declare-const {name} {sort})"),
            _ if as_integers => writeln!(text, "(define-fun {name} () Int {})", integer(f, inst, &args)?),
            _ => writeln!(text, "(define-fun {name} () {sort} {})", bit_vector(f, inst, &args)?),
        }
        .unwrap();
        let is_specified = match (&inst.op, &args[..]) {
            (Op::Select, [c, a, b]) if !as_integers => format!("(and ok{c} (ite (= {c} #x00000000) ok{b} ok{a}))"),
            (Op::Binary(op), [a, b]) if inst.flags.no_signed_wrap => {
                format!(
                    "(and ok{a} ok{b} (= ((_ sign_extend 1) {name}) (bv{op} ((_ sign_extend 1) {a}) ((_ sign_extend 1) {b}))))"
                )
            }
            _ => args.iter().fold("(and true".to_owned(), |all, arg| all + " ok" + arg) + ")",
        };
        writeln!(text, "(define-fun ok{name} () Bool {is_specified})").unwrap();
    }
    let pairs = || pairs.iter().map(|(before, after)| (before.index(), after.index()));
    pairs().for_each(|(before, _)| writeln!(text, "(assert okv{before})").unwrap());
    let same = pairs().fold(String::new(), |all, (before, after)| all + &format!(" okv{after} (= v{before} v{after})"));
    Some(text + &format!("(assert (not (and true{same})))\n(check-sat)\n"))
}

fn bit_vector(f: &Function, inst: &Inst, args: &[String]) -> Option<String> {
    let bits = inst.ty.bits();
    let number = |number: u64| format!("(_ bv{number} {bits})");
    let is_set = |x: &str, at: u32| format!("(= ((_ extract {at} {at}) {x}) #b1)");
    Some(match (&inst.op, args) {
        (&Op::Const(value), _) => number(value),
        (Op::Select, [c, a, b]) => format!("(ite (= {c} #x00000000) {b} {a})"),
        (&Op::Compare(cond), [a, b]) => {
            let test = if cond == Cond::Eq {
                "=".into()
            } else if cond == Cond::Ne {
                "distinct".into()
            } else {
                format!("bv{cond}")
            };
            format!("(ite ({test} {a} {b}) #x00000001 #x00000000)")
        }
        (&Op::Binary(op), [a, b]) if op.is_shift() => {
            let count = format!(
                "(bvand ((_ zero_extend {}) {b}) {})",
                bits - f.ty(inst.args[1]).bits(),
                number(u64::from(bits) - 1)
            );
            match op {
                RotR => format!("(bvor (bvlshr {a} {count}) (bvshl {a} (bvsub {} {count})))", number(bits.into())),
                _ => format!("(bv{op} {a} {count})"),
            }
        }
        (Op::Binary(op), [a, b]) => format!("(bv{op} {a} {b})"),
        (Op::Unary(op), [x]) => match op {
            Unary::SExt8 => format!("((_ sign_extend 24) ((_ extract 7 0) {x}))"),
            Unary::SExt16 => format!("((_ sign_extend 16) ((_ extract 15 0) {x}))"),
            Unary::SExt => format!("((_ sign_extend 32) {x})"),
            Unary::ZExt => format!("((_ zero_extend 32) {x})"),
            Unary::Trunc => format!("((_ extract 31 0) {x})"),
            Unary::ByteSwap => {
                (0..bits)
                    .step_by(8)
                    .fold("(concat".into(), |all: String, at| all + &format!(" ((_ extract {} {at}) {x})", at + 7))
                    + ")"
            }
            Unary::Clz | Unary::Ctz => (0..bits).rev().fold(number(bits.into()), |rest, zeros| {
                let at = if *op == Unary::Clz { bits - 1 - zeros } else { zeros };
                format!("(ite {} {} {rest})", is_set(x, at), number(zeros.into()))
            }),
            _ => return None,
        },
        _ => return None,
    })
}

fn integer(f: &Function, inst: &Inst, args: &[String]) -> Option<String> {
    let (bits, power) = (inst.ty.bits(), |bits: u32| 1u128 << bits);
    let signed = |x: &str, bits: u32| format!("(ite (< {x} {}) {x} (- {x} {}))", power(bits - 1), power(bits));
    let exact = match (&inst.op, args, inst.args.get(1).and_then(|&arg| f.bits(arg))) {
        (&Op::Const(value), ..) => return Some(value.to_string()),
        (Op::Binary(Add), [a, b], _) => format!("(+ {a} {b})"),
        (Op::Binary(Sub), [a, b], _) => format!("(- {a} {b})"),
        (&Op::Binary(op), [a, b], Some(number)) if number != 0 && bits == 32 => {
            let (x, y, scale) = (signed(a, bits), signed(b, bits), power(number as u32 % bits));
            let quotient = format!("(ite (< {x} 0) (- (div (- {x}) {y})) (div {x} {y}))");
            match op {
                UDiv => return Some(format!("(div {a} {b})")),
                URem => return Some(format!("(mod {a} {b})")),
                LShr => return Some(format!("(div {a} {scale})")),
                UMulHigh => return Some(format!("(div (* {a} {b}) {})", power(32))),
                Mul => format!("(* {a} {b})"),
                Shl => format!("(* {a} {scale})"),
                AShr => format!("(div {x} {scale})"),
                SMulHigh => format!("(div (* {x} {y}) {})", power(32)),
                SDiv => quotient,
                SRem => format!("(- {x} (* {quotient} {y}))"),
                _ => return None,
            }
        }
        _ => return None,
    };
    Some(format!("(mod {exact} {})", power(bits)))
}

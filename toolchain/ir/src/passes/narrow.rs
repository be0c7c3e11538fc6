//! Removes extensions and masks whose effect no use can see, by working back from the bits that each use reads.

use crate::analysis::Cfg;
use crate::*;
use Binary::*;

pub fn narrow(f: &mut Function) {
    edit::remove_unreachable(f);
    let demanded = demanded_bits(f);
    let mut replacements = edit::Replacements::default();
    for inst in f.insts() {
        let unchanged = match f[inst].op {
            Op::Unary(Unary::SExt8) => 0xff,
            Op::Unary(Unary::SExt16) => 0xffff,
            Op::Binary(And) if f.ty(inst) == Type::I32 => f.bits(f[inst].args[1]).unwrap_or(0) as u32,
            _ => continue,
        };
        if demanded[inst] & !unchanged == 0 {
            replacements.insert(inst, rule("unread-bits", f[inst].args[0]));
        }
    }
    if replacements.is_empty() {
        return;
    }
    // The bits that nothing reads may now be anything, and so may overflow.
    f.values.keys().filter(|&it| demanded[it] != u32::MAX).for_each(|it| f[it].flags.no_signed_wrap = false);
    if f.debug.is_some() {
        unbind_changed(f, &demanded, &replacements);
    }
    f.blocks.values_mut().for_each(|block| block.insts.retain(|&inst| !replacements.contains(inst)));
    replacements.apply(f);
}

/// A debugger must not show the values whose unread bits may change.
fn unbind_changed(f: &mut Function, demanded: &PrimaryMap<Value, u32>, replacements: &edit::Replacements) {
    let mut may_change = filled(f.values.len(), false);
    for (block, data) in f.blocks.iter() {
        for &value in data.params.iter().filter(|_| block != Function::ENTRY).chain(&data.insts) {
            let inherits = f[value].op == Op::Param || f[value].args.iter().any(|&arg| may_change[arg]);
            may_change[value] = replacements.contains(value) || inherits && demanded[value] != u32::MAX;
        }
    }
    f.values.values_mut().for_each(|inst| inst.map_bound(|value| (!may_change[value]).then_some(value)));
}

fn demanded_bits(f: &Function) -> PrimaryMap<Value, u32> {
    let cfg = Cfg::new(f);
    let mut places = filled(f.values.len(), None);
    let mut work: Vec<(Value, u32)> = Vec::new();
    for (block, data) in f.blocks.iter() {
        data.params.iter().enumerate().for_each(|(index, &param)| places[param] = Some((block, index)));
        work.extend(data.insts.iter().filter(|&&inst| !f[inst].op.is_arithmetic()).map(|&inst| (inst, u32::MAX)));
        work.extend(data.terminator.operands().iter().map(|&value| (value, u32::MAX)));
    }
    let mut demanded = filled(f.values.len(), 0);
    while let Some((value, bits)) = work.pop() {
        let bits = if f.ty(value) == Type::I32 { demanded[value] | bits } else { u32::MAX };
        if std::mem::replace(&mut demanded[value], bits) != bits {
            work.extend(f[value].args.iter().enumerate().map(|(index, &arg)| (arg, read_by(f, value, index, bits))));
            if let Some((block, index)) = places[value] {
                work.extend(cfg.preds[block].iter().map(|pred| (pred.edge(f).args[index], bits)));
            }
        }
    }
    demanded
}

/// The bits of an argument on which the given `bits` of the result depend.
fn read_by(f: &Function, inst: Value, index: usize, bits: u32) -> u32 {
    let number = f[inst].args.get(1).and_then(|&arg| f.bits(arg)).map(|number| number as u32);
    let extended = |mask: u32| bits & mask | if bits > mask { mask / 2 + 1 } else { 0 };
    match (&f[inst].op, number) {
        (Op::Store(access), _) if index == 1 => u32::MAX >> (32 - 8 * access.scalar.bytes().min(4)),
        _ if f.ty(inst) != Type::I32 => u32::MAX,
        (Op::Unary(Unary::SExt8), _) => extended(0xff),
        (Op::Unary(Unary::SExt16), _) => extended(0xffff),
        (Op::Binary(op), _) if op.is_shift() && index == 1 => 31,
        (Op::Binary(And), Some(mask)) => bits & mask,
        (Op::Binary(And | Or | Xor), _) => bits,
        (Op::Select, _) if index > 0 => bits,
        (Op::Binary(Shl), Some(count)) => bits >> (count % 32),
        (Op::Binary(Add | Sub | Mul | Shl), _) => u32::MAX >> bits.leading_zeros(),
        (Op::Binary(LShr), Some(count)) => bits << (count % 32),
        (Op::Binary(AShr), Some(count)) => bits << (count % 32) | u32::from(bits.leading_zeros() < count % 32) << 31,
        _ => u32::MAX,
    }
}

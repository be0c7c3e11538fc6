//! Calls whose results are returned at once. One of the function itself becomes a loop; others are marked, for the
//! back end to jump to.

use super::Context;
use crate::analysis::Cfg;
use crate::analysis::alias::{Aliases, Origin};
use crate::*;
use std::sync::Arc;

/// What `block` returns, by itself or through a block that does nothing else.
fn returned(f: &Function, block: Block) -> Option<Values> {
    match &f[block].terminator {
        Terminator::Return(values) => Some(values.clone()),
        Terminator::Jump(edge) if !f.has_code(edge.block) => {
            let Terminator::Return(values) = &f[edge.block].terminator else { return None };
            let params = &f[edge.block].params;
            Some(
                values
                    .iter()
                    .map(|it| params.iter().position(|param| param == it).map_or(*it, |at| edge.args[at]))
                    .collect(),
            )
        }
        _ => None,
    }
}

fn has_aggregates(signature: &Signature) -> bool {
    signature.params.iter().chain(&signature.result).any(|ty| matches!(ty, AbiType::Aggregate(_)))
}

/// Whether the frame can go before a callee runs.
fn has_private_frame(f: &Function, module: &Module) -> bool {
    let shows_frame =
        |inst: Value| matches!(f[inst].op, Op::Alloca | Op::VaStart | Op::FrameAddress | Op::ReturnAddress);
    if has_aggregates(&f.signature) || f.attributes.interrupt.is_some() || f.insts().any(shows_frame) {
        return false;
    }
    f.slots.is_empty() || {
        let aliases = Aliases::new(f, &Cfg::new(f), module);
        f.slots.keys().all(|slot| aliases.is_private(Origin::Slot(slot)))
    }
}

pub fn mark_tail_calls(f: &mut Function, context: &Context) {
    let find = |block: Block| {
        let values = returned(f, block)?;
        let code: Vec<Value> = f.code(block).collect();
        let at = code.iter().rposition(|&inst| !matches!(f[inst].op, Op::Result(_)))?;
        let (&inst, results) = code[at..].split_first()?;
        let Op::Call(call) = &f[inst].op else { return None };
        let is_in_order = (0..).zip(results).all(|(index, &result)| f[result].op == Op::Result(index));
        let passes_on = values[..] == [inst] || values[..] == *results && is_in_order;
        let (own, its) = (f.signature.result_type(), call.signature.result_type());
        let fits = own == Type::Void || passes_on && (own == its || own.bytes() + its.bytes() == 16);
        (fits && !has_aggregates(&call.signature))
            .then(|| (block, inst, values, Call { tail: true, ..Call::clone(call) }))
    };
    let calls: Vec<_> = f.blocks.keys().filter_map(find).collect();
    if !calls.is_empty() && has_private_frame(f, context.module) {
        for (block, inst, values, call) in calls {
            f[inst].op = Op::Call(Arc::new(call));
            f[block].terminator = Terminator::Return(values);
        }
    }
}

/// A call of the function itself at the end of a block.
struct Recursion {
    block: Block,
    call: Value,
    /// What is added to the call's result, or multiplies it, before it is returned.
    pending: Option<(Binary, Value)>,
}

fn find_recursion(f: &Function, id: SymbolId, block: Block) -> Option<Recursion> {
    let values = returned(f, block)?;
    let code: Vec<Value> = f.code(block).collect();
    let at = code.iter().rposition(|&inst| !f[inst].op.is_arithmetic())?;
    let (&call, after) = code[at..].split_first()?;
    if !matches!(&f[call].op, Op::Call(it) if it.signature == f.signature) || f.callee(call) != Some(id) {
        return None;
    }
    let pending = match (&values[..], after) {
        ([], []) => None,
        (&[value], []) if value == call => None,
        (&[value], [others @ .., last]) if value == *last && others.iter().all(|&it| !f[it].args.contains(&call)) => {
            match (&f[value].op, &f[value].args[..]) {
                (&Op::Binary(op @ (Binary::Add | Binary::Mul)), &[a, other] | &[other, a])
                    if a == call && other != call =>
                {
                    Some((op, other))
                }
                _ => return None,
            }
        }
        _ => return None,
    };
    Some(Recursion { block, call, pending })
}

/// `f` is the definition of `id`, and has not been legalised.
pub fn loop_tail_recursion(f: &mut Function, id: SymbolId, module: &Module) {
    let mut sites: Vec<Recursion> = f.blocks.keys().filter_map(|block| find_recursion(f, id, block)).collect();
    let op = sites.iter().find_map(|site| Some(site.pending?.0));
    sites.retain(|site| site.pending.is_none_or(|pending| Some(pending.0) == op));
    let is_own = module[id].is_final() && module[id].linkage != Linkage::InlineOnly;
    let is_whole = f.params().iter().map(|&param| f.ty(param)).eq(f.signature.argument_types());
    if sites.is_empty() || !is_own || !is_whole || !has_private_frame(f, module) {
        return;
    }
    // The old entry becomes the loop's header, and carries what is pending in one more parameter.
    let old_entry = std::mem::take(&mut f[Function::ENTRY]);
    let header = f.blocks.push(old_entry);
    let mut args: Values =
        f[header].params.clone().into_iter().map(|it| f.add_param(Function::ENTRY, f.ty(it))).collect();
    let ty = f.signature.result_type();
    let total = op.map(|op| (op, f.add_param(header, ty)));
    args.extend(op.map(|op| f.constant(ty, (op == Binary::Mul).into())));
    f[Function::ENTRY].terminator = Terminator::Jump(Edge { block: header, args });
    for Recursion { block, call, pending } in sites {
        let block = if block == Function::ENTRY { header } else { block };
        let last = f.code(block).next_back().filter(|_| pending.is_some());
        f[block].insts.retain(|&inst| inst != call && Some(inst) != last);
        let mut args = Values::from_slice(&f[call].args[1..]);
        edit::build_in(f, block, |b| {
            args.extend(total.map(|(op, total)| pending.map_or(total, |(_, other)| b.binary(op, total, other))));
            b.jump(header, &args);
        });
    }
    for block in f.blocks.keys() {
        if let (Terminator::Return(values), Some((op, total))) = (&f[block].terminator, total) {
            let value = values[0];
            edit::build_in(f, block, |b| {
                let whole = b.binary(op, total, value);
                b.ret(Some(whole));
            });
        }
    }
    edit::remove_unreachable(f);
}

//! Checks what the passes and the back end rely on:
//!
//! - Each parameter and instruction is in one block, constants are in none, and a definition dominates its uses.
//!   Blocks that the entry does not reach are excused from the last.
//! - Each operation has the number and types of arguments, and the type of result, that [`Op`] documents.
//! - Each edge has an argument for each parameter, and none leads to the entry.
//! - Calls, returns and the entry's parameters fit their signatures, either as they are or legalised.
//! - A `Result` directly follows its instruction. A switch's cases are sorted and distinct.
//! - Data fits its symbol, alignments are powers of two, and debugging information names things that exist.

use crate::analysis::{Cfg, Dominators};
use crate::debug::Storage;
use crate::*;
use Type::{F32, F64, I32, I64, Void};
use tickrv_diagnostic::{Diagnostic, Result};

type Check = std::result::Result<(), Fault>;

pub(crate) struct Fault {
    pub message: String,
    /// A block, and the position in it of an instruction or, past those, of the terminator.
    pub spot: Option<(Block, usize)>,
}

fn require(holds: bool, otherwise: &str) -> Check {
    if holds { Ok(()) } else { Err(Fault { message: otherwise.into(), spot: None }) }
}

pub fn verify(module: &Module) -> Result<()> {
    let Some((id, Fault { message, spot })) = first_fault(module) else { return Ok(()) };
    let spot = spot.map_or(String::new(), |(block, index)| format!(", line {} of b{}", index + 1, block.0));
    Err(Diagnostic::error(format!("invalid IR in @{}{spot}: {message}", module[id].name)))
}

pub(crate) fn first_fault(module: &Module) -> Option<(SymbolId, Fault)> {
    module.symbols.iter().find_map(|(id, symbol)| Some((id, check_symbol(module, symbol).err()?)))
}

fn check_symbol(module: &Module, symbol: &Symbol) -> Check {
    require(symbol.align == 0 || symbol.align.is_power_of_two(), "its alignment is not a power of two")?;
    match &symbol.definition {
        Definition::Function(f) => check_function(module, f),
        Definition::Data(data) => {
            require(data.bytes.len() <= symbol.size as usize, "its data is longer than its size")?;
            let end = |relocation: &Relocation| u64::from(relocation.offset) + 4;
            require(data.relocations.iter().all(|it| end(it) <= symbol.size.into()), "a relocation is past its end")?;
            require(data.relocations.is_sorted_by(|a, b| end(a) <= b.offset.into()), "its relocations are out of order")
        }
        _ => Ok(()),
    }
}

fn check_function(module: &Module, f: &Function) -> Check {
    require(f.slots.values().all(|slot| slot.align.is_power_of_two()), "a slot's alignment is not a power of two")?;
    let exists = |storage: Storage| match storage {
        Storage::Slot(slot) | Storage::Indirect(slot) => slot.index() < f.slots.len(),
        Storage::Static(symbol) => symbol.index() < module.symbols.len(),
        Storage::Promoted { .. } | Storage::OptimisedOut => true,
    };
    require(f.debug.iter().flat_map(|it| &it.locals).all(|it| exists(it.storage)), "a variable's storage is missing")?;
    check_signature(&f.signature)?;
    require(fits(f, f.params(), f.signature.argument_types()), "its parameters do not fit its signature")?;
    let mut places = filled(f.values.len(), None);
    for (block, data) in f.blocks.iter() {
        for (index, &value) in data.params.iter().chain(&data.insts).enumerate() {
            require(places[value].replace((block, index)).is_none(), "a value is in two places")?;
        }
        check_terminator(f, &data.terminator)
            .map_err(|fault| Fault { spot: Some((block, data.insts.len())), ..fault })?;
    }
    let cfg = Cfg::new(f);
    let dominators = Dominators::new(&cfg);
    for (block, data) in f.blocks.iter() {
        let is_defined = |value: Value, position: usize| match places[value] {
            _ if !cfg.is_reachable(block) => true,
            Some((home, index)) if home == block => index < position,
            Some((home, _)) => dominators.dominates(home, block),
            None => f.is_constant(value),
        };
        let is_param = |&param: &Value| f[param].op == Op::Param && f.ty(param) != Void;
        require(data.params.iter().all(is_param), "a block has a parameter that is not one")?;
        for (index, &inst) in data.insts.iter().enumerate() {
            let defined = f[inst].args.iter().all(|&arg| is_defined(arg, data.params.len() + index));
            require(defined, "uses a value whose definition does not dominate it")
                .and_then(|()| check_inst(f, inst, &data.insts[..index]))
                .map_err(|fault| Fault {
                    message: format!("`{}` {}", f[inst].op, fault.message),
                    spot: Some((block, index)),
                })?;
        }
        let mut defined = true;
        data.terminator.for_each_use(|value| defined &= is_defined(value, usize::MAX));
        require(defined, "it uses a value whose definition does not dominate it")
            .map_err(|fault| Fault { spot: Some((block, data.insts.len())), ..fault })?;
    }
    Ok(())
}

fn check_signature(signature: &Signature) -> Check {
    let mut types = signature.params.iter().chain(&signature.result);
    require(types.all(|ty| ty.align().is_power_of_two()), "has a structure whose alignment is not a power of two")
}

/// Whether `values` have the `expected` types, or those that legalisation makes of them.
fn fits(f: &Function, values: &[Value], mut expected: impl Iterator<Item = Type>) -> bool {
    let mut types = values.iter().map(|&value| f.ty(value));
    let all_found = expected.all(|ty| match types.next() {
        Some(I32) if ty.bytes() == 8 => types.next() == Some(I32),
        found => found == Some(ty) || found == Some(I32) && ty == F32,
    });
    all_found && types.next().is_none()
}

fn check_terminator(f: &Function, terminator: &Terminator) -> Check {
    for edge in terminator.edges() {
        require(edge.block != Function::ENTRY, "an edge leads to the entry")?;
        let types = |values: &[Value]| values.iter().map(|&value| f.ty(value)).collect::<Vec<_>>();
        require(types(&edge.args) == types(&f[edge.block].params), "an edge's arguments do not fit the parameters")?;
    }
    match terminator {
        Terminator::Branch { condition, .. } => require(f.ty(*condition) == I32, "the condition is not an i32"),
        Terminator::Switch { value, cases, edges } => {
            require(f.ty(*value).is_int() && !edges.is_empty(), "a switch needs an integer and a default")?;
            require(cases.is_sorted_by(|a, b| a.0 < b.0), "the cases are not sorted and distinct")?;
            let is_valid = |&(bits, edge): &(u64, u32)| bits <= f.ty(*value).mask() && (edge as usize) < edges.len();
            require(cases.iter().all(is_valid), "a case is out of range")
        }
        Terminator::IndirectJump { address, edges } => require(
            f.ty(*address) == I32 && edges.len() == f.labels.len(),
            "it needs an i32, and an edge for each label",
        ),
        Terminator::Return(values) => {
            let expected = Some(f.signature.result_type()).filter(|&ty| ty != Void);
            require(fits(f, values, expected.into_iter()), "what it returns does not fit the signature")
        }
        _ => Ok(()),
    }
}

fn check_inst(f: &Function, inst: Value, before: &[Value]) -> Check {
    let Inst { ref op, ty, ref args, .. } = f[inst];
    let types: smallvec::SmallVec<[Type; 4]> = args.iter().map(|&arg| f.ty(arg)).collect();
    let is = |expected: &[Type], result: Type| types[..] == *expected && ty == result;
    let gives = |result: Type| ty == result || (ty, result) == (I32, F32) || ty == Void && result.bytes() == 8;
    let first = types.first().copied().unwrap_or(Void);
    let is_right = match op {
        Op::Const(_) | Op::Addr(..) | Op::SlotAddr(..) | Op::Param => return require(false, "cannot be in a block"),
        Op::Copy => ty != Void && is(&[ty], ty),
        Op::Expect(_) => ty.is_int() && is(&[ty], ty),
        Op::IsConstant => is(&[first], I32),
        Op::Unary(op) => types.len() == 1 && converts(*op, first, ty),
        Op::Binary(Binary::SMulHigh | Binary::UMulHigh) => is(&[I32, I32], I32),
        Op::Binary(op) if op.is_shift() => ty.is_int() && is(&[ty, I32], ty),
        Op::Binary(op) => ty != Void && op.is_float() == ty.is_float() && is(&[ty, ty], ty),
        Op::Compare(cond) => first != Void && cond.is_float() == first.is_float() && is(&[first, first], I32),
        Op::Fma => ty.is_float() && is(&[ty, ty, ty], ty),
        Op::Join => is(&[I32, I32], F64),
        Op::Select => ty != Void && is(&[I32, ty, ty], ty),
        Op::Load(access) => access.align.is_power_of_two() && is(&[I32], access.scalar.ty()),
        Op::Store(access) => access.align.is_power_of_two() && is(&[I32, access.scalar.ty()], Void),
        Op::MemCopy(bulk) | Op::MemSet(bulk) => bulk.align.is_power_of_two() && is(&[I32, I32, I32], Void),
        Op::AtomicRmw(_, scalar, _) => scalar.ty() == I32 && is(&[I32, I32], I32),
        Op::CompareExchange(scalar, _) => scalar.ty() == I32 && is(&[I32, I32, I32], I32),
        Op::Fence(_) => is(&[], Void),
        Op::Bind(binding) => {
            require(
                f.debug.as_ref().is_some_and(|it| usize::from(binding.local) < it.locals.len()),
                "names no variable",
            )?;
            is(&[], Void)
        }
        Op::Call(call) => {
            check_signature(&call.signature)?;
            first == I32 && fits(f, &args[1..], call.signature.argument_types()) && gives(call.signature.result_type())
        }
        Op::Asm(asm) => {
            let results: Vec<Type> = asm.result_types().collect();
            fits(f, args, asm.argument_types()) && gives(if let [only] = results[..] { only } else { Void })
        }
        Op::Result(_) => {
            let source = before.iter().rev().find(|&&other| !matches!(f[other].op, Op::Result(_)));
            require(source == args.first(), "does not directly follow its instruction")?;
            ty != Void && is(&[Void], ty) && matches!(f[args[0]].op, Op::Call(_) | Op::Asm(_))
        }
        Op::Alloca => is(&[I32], I32),
        Op::StackRestore => is(&[I32], Void),
        Op::StackSave | Op::VaStart | Op::FrameAddress | Op::ReturnAddress => is(&[], I32),
    };
    require(is_right, "has arguments or a result of the wrong type")
}

fn converts(op: Unary, from: Type, to: Type) -> bool {
    match op {
        Unary::SExt8 | Unary::SExt16 => (from, to) == (I32, I32),
        Unary::Clz | Unary::Ctz | Unary::PopCount | Unary::ByteSwap => from.is_int() && from == to,
        Unary::FNeg | Unary::FAbs | Unary::Sqrt => from.is_float() && from == to,
        Unary::SExt | Unary::ZExt => (from, to) == (I32, I64),
        Unary::LowWord | Unary::HighWord => (from, to) == (F64, I32),
        Unary::Trunc => (from, to) == (I64, I32),
        Unary::FConvert => matches!((from, to), (F32, F64) | (F64, F32)),
        Unary::SToF | Unary::UToF => from.is_int() && to.is_float(),
        Unary::FToS | Unary::FToU => from.is_float() && to.is_int(),
        Unary::Bitcast => from.bytes() == to.bytes() && from != to,
    }
}

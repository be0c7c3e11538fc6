//! Inlining. Callees go before their callers, and each is tidied first, so that its size is what it would really cost.

use super::symbols::{effects_of, exposed, references};
use super::{Context, tidy};
use crate::analysis::{Cfg, Dominators, Loops};
use crate::*;
use std::mem::take;

/// No caller grows past this size, unless by `always_inline`.
const MAX_CALLER_SIZE: u32 = 6000;
/// How much a function may grow by copies of itself.
const MAX_RECURSIVE_GROWTH: u32 = 100;
/// The largest frame that is added to a caller's, which keeps it for the whole of its run.
const MAX_FRAME_BYTES: u64 = 256;

#[derive(Clone, Copy)]
struct Summary {
    size: u32,
    /// Whether inlining it is only for `always_inline` to ask.
    is_awkward: bool,
    /// Whether it has a loop or calls itself.
    repeats: bool,
}

pub fn inline(module: &mut Module, options: &Options) {
    let is_exposed = exposed(module);
    let mut uses = filled(module.symbols.len(), 0u32);
    module
        .symbols
        .values()
        .for_each(|symbol| references(symbol, |id, is_call| uses[id] += if is_call { 1 } else { 1000 }));
    // Only a finished function has one, so a cycle of calls is never followed round.
    let mut summaries: PrimaryMap<SymbolId, Option<Summary>> = filled(module.symbols.len(), None);
    for id in callees_first(module) {
        edit::with_function(module, id, |f, module| {
            let is_optimised = options.level != Level::O0 && !f.is_unoptimisable();
            if is_optimised {
                super::promote::copy_small_arguments(f, options.target);
            }
            // Tidying can turn an indirect call into a direct one, which gets a second round.
            for round in 0..3 {
                if is_optimised {
                    tidy(f, &Context { module, options });
                }
                let heuristic =
                    InlineHeuristic { module, options: *options, is_optimised, uses: &uses, is_exposed: &is_exposed };
                let calls = if round < 2 { heuristic.choose(f, id, &summaries) } else { Vec::new() };
                if calls.is_empty() {
                    break;
                }
                // Last first: splitting a block then leaves the earlier calls where they were.
                for &(block, index, callee) in calls.iter().rev() {
                    if let Some(body) = module[callee].function() {
                        splice(f, block, index, body);
                    }
                    if uses[callee] > 1 || is_exposed[callee] {
                        references(&module[callee], |id, _| uses[id] = uses[id].saturating_add(1));
                    }
                    uses[callee] = uses[callee].saturating_sub(1);
                }
            }
            let unfolds = is_optimised && matches!(options.level, Level::O2 | Level::O3) && module[id].is_final();
            if unfolds {
                inline_base_cases(f, id, &Context { module, options });
            }
            // Next to a loop's own time, that of a call is small. The loop that tail recursion becomes does not count.
            let unfolds = unfolds && !recursive_calls(f, id, options).is_empty() && !has_loop(f);
            if is_optimised && options.level != Level::O1 {
                super::tail_calls::loop_tail_recursion(f, id, module);
            }
            if unfolds {
                inline_recursion(f, id, options);
            }
            edit::compact(f);
            summaries[id] = summarise(f, id, options)
                .filter(|_| module[id].is_final() || f.attributes.inlining == Inlining::Always);
            if is_optimised && module[id].is_final() && module[id].linkage != Linkage::InlineOnly {
                module[id].effects = module[id].effects.min(effects_of(f, module));
            }
        });
    }
}

/// The block and position of each call of `f`, which is `id`, in itself, if it is small enough to inline there.
fn recursive_calls(f: &Function, id: SymbolId, options: &Options) -> Vec<(Block, usize)> {
    let is_own = |inst: Value| {
        matches!(&f[inst].op, Op::Call(call) if call.signature == f.signature) && f.callee(inst) == Some(id)
    };
    let sites = f.blocks.iter().flat_map(|(block, data)| (0..data.insts.len()).map(move |index| (block, index)));
    let sites: Vec<(Block, usize)> = sites.filter(|&(block, index)| is_own(f[block].insts[index])).collect();
    let is_small = |it: Summary| !it.is_awkward && it.size <= 2 * MAX_RECURSIVE_GROWTH;
    if !sites.is_empty() && f.slots.is_empty() && summarise(f, id, options).is_some_and(is_small) {
        sites
    } else {
        Vec::new()
    }
}

/// Inlines the recursive calls whose constant arguments end the recursion.
fn inline_base_cases(f: &mut Function, id: SymbolId, context: &Context) {
    let all = recursive_calls(f, id, context.options);
    let has_number =
        |&&(block, index): &&(Block, usize)| f[f[block].insts[index]].args.iter().any(|&it| f.bits(it).is_some());
    let sites: Vec<(Block, usize)> = all.iter().filter(has_number).copied().collect();
    if !(1..=2).contains(&sites.len()) {
        return;
    }
    let mut trial = f.clone();
    sites.iter().rev().for_each(|&(block, index)| splice(&mut trial, block, index, f));
    tidy(&mut trial, context);
    let is_own = |&inst: &Value| matches!(trial[inst].op, Op::Call(_)) && trial.callee(inst) == Some(id);
    if trial.insts().filter(is_own).count() < all.len() {
        *f = trial;
    }
}

/// Inlines a small function in itself. Each level halves its calls, or better.
fn inline_recursion(f: &mut Function, id: SymbolId, options: &Options) {
    let (mut body, mut room) = (None, MAX_RECURSIVE_GROWTH);
    for _ in 0..2 {
        let sites = recursive_calls(f, id, options);
        if sites.is_empty() {
            return;
        }
        let body: &Function = body.get_or_insert_with(|| f.clone());
        let Some(left) = room.checked_sub(body.size(options.target) * sites.len() as u32) else { return };
        sites.into_iter().rev().for_each(|(block, index)| splice(f, block, index, body));
        room = left;
    }
}

fn callees_first(module: &Module) -> Vec<SymbolId> {
    let mut order = Vec::new();
    let mut seen = filled(module.symbols.len(), false);
    let mut stack: Vec<(SymbolId, bool)> = module.symbols.keys().rev().map(|id| (id, false)).collect();
    while let Some((id, is_done)) = stack.pop() {
        if is_done {
            order.push(id);
        } else if !std::mem::replace(&mut seen[id], true) {
            stack.push((id, true));
            references(&module[id], |callee, _| stack.extend(module[callee].function().map(|_| (callee, false))));
        }
    }
    order
}

fn has_loop(f: &Function) -> bool {
    let cfg = Cfg::new(f);
    cfg.order.iter().any(|&block| cfg.closes_cycle(block))
}

/// `None` if it cannot be inlined.
fn summarise(f: &Function, id: SymbolId, options: &Options) -> Option<Summary> {
    let attributes = &f.attributes;
    let is_refused = attributes.inlining == Inlining::Never || attributes.interrupt.is_some() || f.is_unoptimisable();
    if is_refused || f.signature.variadic.is_some() || !f.labels.is_empty() {
        return None;
    }
    let minds_frame = |inst: Value| matches!(f[inst].op, Op::Alloca | Op::FrameAddress | Op::ReturnAddress);
    let frame: u64 = f.slots.values().map(|slot| u64::from(slot.size)).sum();
    let is_recursive = f.insts().any(|inst| matches!(f[inst].op, Op::Call(_)) && f.callee(inst) == Some(id));
    let repeats = is_recursive || has_loop(f);
    let mut size = f.size(options.target);
    if options.level == Level::Os {
        // Constants and jumps take room too, though in a loop they take little time.
        let is_loaded = |inst: Value| {
            matches!(f[inst].op, Op::Compare(_) | Op::Store(_)) && f.bits(f[inst].args[1]).is_some_and(|it| it != 0)
        };
        size += f.insts().filter(|&inst| is_loaded(inst)).count() as u32 + f.blocks.len() as u32 / 2;
    }
    Some(Summary { size, is_awkward: frame > MAX_FRAME_BYTES || f.insts().any(minds_frame), repeats })
}

struct InlineHeuristic<'a> {
    module: &'a Module,
    options: Options,
    is_optimised: bool,
    uses: &'a PrimaryMap<SymbolId, u32>,
    is_exposed: &'a PrimaryMap<SymbolId, bool>,
}

impl InlineHeuristic<'_> {
    /// The block and position of each call to inline, in order, and its callee.
    fn choose(
        &self,
        f: &Function,
        caller: SymbolId,
        summaries: &PrimaryMap<SymbolId, Option<Summary>>,
    ) -> Vec<(Block, usize, SymbolId)> {
        let mut calls = Vec::new();
        let mut shape = None;
        for (block, data) in f.blocks.iter() {
            for (index, &inst) in data.insts.iter().enumerate() {
                let Op::Call(call) = &f[inst].op else { continue };
                let Some((id, summary)) = f.callee(inst).and_then(|id| Some((id, summaries[id]?))) else { continue };
                let Some(callee) = self.module[id].function().filter(|it| it.signature == call.signature) else {
                    continue;
                };
                // Legalised calls and bodies may not agree on their values.
                let fits =
                    f[inst].args[1..].iter().map(|&arg| f.ty(arg)).eq(callee.params().iter().map(|&it| callee.ty(it)));
                if !fits || f.ty(inst) != call.signature.result_type() {
                    continue;
                }
                if callee.attributes.inlining != Inlining::Always {
                    let is_placed =
                        self.module[id].section.is_some() && self.module[id].section != self.module[caller].section;
                    if !self.is_optimised || summary.is_awkward || is_placed {
                        continue;
                    }
                    let (size, loops) = shape.get_or_insert_with(|| {
                        let cfg = Cfg::new(f);
                        (f.size(self.options.target), Loops::new(&cfg, &Dominators::new(&cfg)))
                    });
                    let is_cold =
                        f.attributes.cold || callee.attributes.cold || data.terminator == Terminator::Unreachable;
                    let allowance = self.allowance(f, inst, id, summary, (!is_cold).then(|| loops.depth(block)));
                    if summary.size > allowance
                        || *size + summary.size > MAX_CALLER_SIZE && summary.size > f.size_of(inst, self.options.target)
                    {
                        continue;
                    }
                    *size += summary.size;
                }
                calls.push((block, index, id));
            }
        }
        calls
    }

    /// The largest callee worth inlining at a call within `depth` loops, or on a cold path if that is `None`.
    fn allowance(&self, f: &Function, call: Value, id: SymbolId, summary: Summary, depth: Option<u32>) -> u32 {
        let (symbol, saved) = (&self.module[id], f.size_of(call, self.options.target));
        let is_removable = !self.is_exposed[id] && symbol.linkage == Linkage::Internal;
        if is_removable && self.uses[id] <= 1 {
            return MAX_CALLER_SIZE / 4;
        }
        let constants = f[call].args[1..].iter().filter(|&&arg| f.is_constant(arg)).count() as u32;
        let shrinking = if is_removable { (saved * self.uses[id] + 2) / (self.uses[id] - 1) } else { saved };
        let is_hinted = symbol.function().is_some_and(|callee| callee.attributes.inlining == Inlining::Hint);
        let base = match self.options.level {
            Level::O0 | Level::Os => return shrinking,
            Level::O1 => 4,
            Level::O2 => 16,
            Level::O3 => 30,
        };
        let Some(depth) = depth else { return shrinking };
        // Next to a loop's own time, that of the call is small.
        let in_loop = if depth > 0 && !summary.repeats { 3 * base } else { 0 };
        shrinking.max(saved + base + in_loop + 3 * constants + if is_hinted { 4 * base } else { 0 })
    }
}

/// Replaces the call at `index` in `block` with a copy of `callee`.
fn splice(f: &mut Function, block: Block, index: usize, callee: &Function) {
    let after = f[block].insts.split_off(index + 1);
    let Some(call) = f[block].insts.pop() else { return };
    let Inst { ty, args, loc, .. } = f[call].clone();
    // The call's value lives on as the parameter of the block that follows.
    f[call] = Inst::new(Op::Param, ty, &[]);
    let params = if ty == Type::Void { Vec::new() } else { vec![call] };
    let (terminator, terminator_loc) =
        (take(&mut f[block].terminator), std::mem::replace(&mut f[block].terminator_loc, loc));
    let rest = f.blocks.push(BlockData { params, insts: after, terminator, terminator_loc });
    let entry = Block::new(f.blocks.len());
    let slots = edit::import(f, callee, |symbol| symbol);
    let firsts = f.debug.as_mut().zip(callee.debug.as_ref()).and_then(|(outer, inner)| outer.adopt(inner, loc, &slots));
    let rescope = |scope: &mut u16| *scope = firsts.map_or(loc.scope, |(first, _)| scope.saturating_add(first));
    for copy in f.blocks.keys().skip(entry.index()) {
        let data = &mut f.blocks[copy];
        rescope(&mut data.terminator_loc.scope);
        data.insts.retain(|&inst| {
            rescope(&mut f.values[inst].loc.scope);
            let Op::Bind(binding) = &mut f.values[inst].op else { return true };
            firsts.map(|(_, first)| binding.local += first).is_some()
        });
        if let Terminator::Return(values) = &mut data.terminator {
            data.terminator = Terminator::Jump(Edge { block: rest, args: take(values) });
        }
    }
    let mut args = Values::from_slice(&args[1..]);
    edit::build_in(f, block, |b| {
        let skipped = usize::from(callee.signature.returns_aggregate());
        for (arg, param) in args[skipped..].iter_mut().zip(&callee.signature.params) {
            if let AbiType::Aggregate(aggregate) = param {
                let slot = b.new_slot(aggregate.size, aggregate.align);
                let (copy, size) = (b.slot_address(slot, 0), b.i32(aggregate.size as i32));
                b.mem_copy(Bulk { align: aggregate.align.min(8) as u8, volatile: false }, copy, *arg, size);
                *arg = copy;
            }
        }
        b.jump(entry, &args);
    });
}

//! One walk down the dominator tree that propagates constants, applies algebra, numbers values, forwards loads and
//! decides branches. They feed each other, and a rule's own output goes through the same steps as it is made.

mod compare;
mod convert;
mod integer;
mod memory;

use super::{Context, cleanup};
use crate::analysis::alias::Aliases;
use crate::analysis::facts::{PathConditions, Range};
use crate::analysis::known::KnownBits;
use crate::analysis::{Cfg, Dominators, Incoming};
use crate::debug::Loc;
use crate::edit::Replacements;
use crate::*;
use rustc_hash::FxHashMap;
use std::mem::take;

/// Rules call each other, and this bounds how deeply.
const MAX_NESTING: u32 = 12;

struct Simplifier<'a> {
    f: &'a mut Function,
    module: &'a Module,
    target: Target,
    cfg: &'a Cfg,
    dominators: &'a Dominators,
    block: Block,
    loc: Loc,
    nesting: u32,
    replacements: Replacements,
    /// Never too low for a value that existed before the walk. Only profit depends on it.
    uses: SecondaryMap<Value, u32>,
    known: SecondaryMap<Value, Option<KnownBits>>,
    facts: PathConditions,
    /// The latest of each expression. In pre-order, one that does not dominate a block dominates no later one.
    expressions: FxHashMap<(Op, Type, Values), (Value, Block)>,
    memory: memory::MemoryState<'a>,
}

pub fn simplify(f: &mut Function, context: &Context) {
    edit::remove_unreachable(f);
    let cfg = Cfg::new(f);
    let dominators = Dominators::new(&cfg);
    let mut simplifier = Simplifier {
        module: context.module,
        target: context.options.target,
        cfg: &cfg,
        dominators: &dominators,
        block: Function::ENTRY,
        loc: Loc::default(),
        nesting: 0,
        replacements: Replacements::default(),
        uses: Vec::from(f.use_counts()).into(),
        known: SecondaryMap::with_capacity(f.values.len()),
        facts: PathConditions::default(),
        expressions: FxHashMap::with_capacity_and_hasher(f.values.len() / 2, Default::default()),
        memory: memory::MemoryState::new(f, context.module, Aliases::new(f, &cfg, context.module)),
        f,
    };
    simplifier.walk();
    simplifier.replacements.apply(simplifier.f);
    super::dead_code::remove_dead_code(f, context.module);
    cleanup::cleanup(f);
}

impl Simplifier<'_> {
    fn walk(&mut self) {
        let (cfg, dominators) = (self.cfg, self.dominators);
        // The edges known to be taken are only put in place at the end, since `cfg` names edges by position.
        let mut taken: PrimaryMap<Block, Option<u32>> = filled(self.f.blocks.len(), None);
        for (&param, ty) in self.f.params().iter().zip(self.f.param_types()) {
            if let Some(&AbiType::Scalar(scalar @ (Scalar::I8 | Scalar::U8 | Scalar::I16 | Scalar::U16))) = ty {
                self.known[param] = Some(KnownBits::of_scalar(scalar));
            }
        }
        let mut is_dead = filled(self.f.blocks.len(), false);
        for &block in &dominators.preorder {
            self.facts.enter(dominators.depth[block]);
            let is_live =
                |pred: &&Incoming| !is_dead[pred.block] && taken[pred.block].is_none_or(|it| it == pred.index);
            let preds: smallvec::SmallVec<[Incoming; 4]> = cfg.preds[block].iter().filter(is_live).copied().collect();
            if block != Function::ENTRY && preds.iter().all(|pred| dominators.dominates(block, pred.block)) {
                is_dead[block] = true;
                continue;
            }
            self.block = block;
            self.enter(&preds);
            self.memory.enter(block);
            for inst in take(&mut self.f[block].insts) {
                self.visit(inst);
            }
            taken[block] = self.terminator();
        }
        for (block, index) in taken.iter().filter_map(|(block, index)| Some((block, (*index)?))) {
            self.f[block].terminator.take_edge(index as usize);
        }
    }

    /// Learns what the edges into the block tell.
    fn enter(&mut self, preds: &[Incoming]) {
        let block = self.block;
        if let Some(only) = self.dominators.only_entry(block, preds)
            && only.block == self.dominators.parent[block]
        {
            let tested = self.f[only.block].terminator.operands().first().and_then(|&it| self.f.as_compare(it));
            for value in tested.into_iter().flat_map(|(_, a, b)| [a, b]).filter(|&it| self.f.ty(it).is_int()) {
                self.facts.assume_range(self.f, value, self.facts.range(self.f, value, self.known(value)));
            }
            self.facts.assume_edge(self.f, only);
        }
        for index in 0..self.f[block].params.len() {
            let param = self.f[block].params[index];
            let args = preds.iter().map(|pred| self.replacements.resolve(pred.edge(self.f).args[index]));
            let mut args = args.filter(|&arg| arg != param);
            let Some(first) = args.next() else { continue };
            // With an edge dead, the one value left may not dominate this block in the graph as it still stands.
            let is_visible = self.f.is_constant(first) || preds.len() == self.cfg.preds[block].len();
            if is_visible && args.clone().all(|arg| arg == first) {
                self.replace(param, first);
            } else {
                let ty = self.f.ty(param);
                let known =
                    |arg: Value| if self.counts_up(param, arg) { KnownBits::non_negative(ty) } else { self.known(arg) };
                self.known[param] = Some(args.fold(known(first), |all, arg| all.union(known(arg))));
            }
        }
    }

    /// Whether `next` is `param` with something added that cannot make it negative.
    fn counts_up(&self, param: Value, next: Value) -> bool {
        self.f.as_binary_imm(next, Binary::Add).is_some_and(|(old, step)| old == param && step >= 0)
            && self.f[next].flags.no_signed_wrap
    }

    /// The bounds on `value` here.
    fn range(&self, value: Value) -> Range {
        let own = |value: Value| self.facts.range(self.f, value, self.known(value));
        match self.f.as_binary_imm(value, Binary::Add) {
            Some((x, step)) => own(value).meet(own(x).plus(self.f.ty(x), step, self.f[value].flags.no_signed_wrap)),
            None => own(value),
        }
    }

    fn replace(&mut self, old: Value, new: Value) {
        self.replacements.insert(old, new);
        let count = self.uses[old];
        self.uses[new] += count;
    }

    fn visit(&mut self, value: Value) {
        self.replacements.resolve_args(&mut self.f[value]);
        self.loc = self.f[value].loc;
        if let Some(simpler) = self.settle(value) {
            self.replace(value, simpler);
        }
    }

    /// Gives a value that can stand for the instruction, or else appends the instruction to the block.
    fn settle(&mut self, value: Value) -> Option<Value> {
        self.memory.aliases.note(self.f, value);
        self.nesting += 1;
        let simpler = if self.nesting < MAX_NESTING { self.apply_rules(value) } else { None };
        self.nesting -= 1;
        if simpler.is_some() {
            return simpler;
        }
        let known = KnownBits::derive(self.f, self.module, value, |arg| self.known(arg));
        let Inst { ref op, ty, ref args, flags, .. } = self.f[value];
        if ty != Type::Void && self.f.effects(self.module, value) == Effects::None {
            if known.ones == 0 {
                return Some(rule("known-zero", self.f.constant(ty, 0)));
            }
            let mut args = args.clone();
            if matches!(op, Op::Binary(op) if op.is_commutative()) {
                args.sort_unstable();
            }
            let entry = self.expressions.entry((op.clone(), ty, args)).or_insert((value, self.block));
            // A branch compares words for nothing, and sharing its comparison would make that a value.
            let is_test = matches!(op, Op::Compare(_)) && self.f.ty(self.f[value].args[0]) == Type::I32;
            let is_visible =
                if is_test { entry.1 == self.block } else { self.dominators.dominates(entry.1, self.block) };
            if entry.0 != value && is_visible {
                let shared = &mut self.f[entry.0].flags;
                shared.no_signed_wrap &= flags.no_signed_wrap;
                shared.contract &= flags.contract;
                return Some(rule("common-subexpression", entry.0));
            }
            *entry = (value, self.block);
        }
        self.known[value] = Some(known);
        self.f[self.block].insts.push(value);
        self.record_memory(value);
        None
    }

    fn apply_rules(&mut self, value: Value) -> Option<Value> {
        let inst = &self.f[value];
        let (ty, flags) = (inst.ty, inst.flags);
        if let Some(bits) = evaluate(self.f, inst, |arg| self.f.bits(arg)) {
            return Some(rule("constant", self.f.constant(ty, bits)));
        }
        match (&inst.op, &inst.args[..]) {
            (Op::Copy, &[x]) => Some(rule("copy", x)),
            (&Op::Binary(op), &[a, b]) => {
                let rank = |value: Value| u8::from(self.f.is_constant(value)) + u8::from(self.f.bits(value).is_some());
                let (a, b) = if op.is_commutative() && rank(a) > rank(b) { (b, a) } else { (a, b) };
                self.f[value].args.copy_from_slice(&[a, b]);
                if op.is_float() { self.float_binary(op, flags, a, b) } else { self.integer_binary(op, flags, a, b) }
            }
            (&Op::Unary(op), &[x]) => self.unary_rules(op, ty, x),
            (&Op::Compare(cond), &[a, b]) => self.compare_rules(cond, a, b),
            (Op::Select, &[condition, a, b]) => self.select_rules(condition, a, b),
            (Op::Load(_) | Op::Store(_), _) => self.access_rules(value),
            (Op::MemCopy(_) | Op::MemSet(_), _) => self.bulk_rules(value),
            _ => None,
        }
    }

    fn known(&self, value: Value) -> KnownBits {
        self.known_within(value, 3)
    }

    /// A value that the walk has not reached yet, on a back edge, is looked into only so far.
    fn known_within(&self, value: Value, depth: u32) -> KnownBits {
        match self.known[value] {
            Some(known) => known,
            _ if depth == 0 => KnownBits::nothing(self.f.ty(value)),
            _ => KnownBits::derive(self.f, self.module, value, |arg| self.known_within(arg, depth - 1)),
        }
    }

    fn has_one_use(&self, value: Value) -> bool {
        self.uses[value] <= 1
    }

    fn emit(&mut self, op: Op, ty: Type, flags: Flags, args: &[Value]) -> Value {
        let value = self.f.values.push(Inst { flags, loc: self.loc, ..Inst::new(op, ty, args) });
        self.settle(value).unwrap_or(value)
    }

    fn number(&mut self, ty: Type, number: i64) -> Value {
        self.f.constant(ty, number as u64)
    }

    fn binary(&mut self, op: Binary, a: Value, b: Value) -> Value {
        self.emit(Op::Binary(op), self.f.ty(a), Flags::NONE, &[a, b])
    }

    fn binary_imm(&mut self, op: Binary, a: Value, number: i64) -> Value {
        let b = self.number(if op.is_shift() { Type::I32 } else { self.f.ty(a) }, number);
        self.binary(op, a, b)
    }

    fn unary(&mut self, op: Unary, ty: Type, x: Value) -> Value {
        self.emit(Op::Unary(op), ty, Flags::NONE, &[x])
    }

    fn compare(&mut self, cond: Cond, a: Value, b: Value) -> Value {
        self.emit(Op::Compare(cond), Type::I32, Flags::NONE, &[a, b])
    }

    fn compare_imm(&mut self, cond: Cond, a: Value, number: i64) -> Value {
        let b = self.number(self.f.ty(a), number);
        self.compare(cond, a, b)
    }
}

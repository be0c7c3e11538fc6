//! Jump threading. Where the way into a merge decides a branch soon after it, that way gets its own copy of the blocks
//! between, without the branch. A path may go round a loop only to decide a switch, which unravels a state machine.

use super::Context;
use crate::analysis::facts::PathConditions;
use crate::analysis::{Cfg, Dominators, Incoming};
use crate::ssa::Variables;
use crate::*;
use rustc_hash::FxHashMap;

/// How many blocks the search from one edge may look at.
const MAX_VISITS: u32 = 16;
/// Each copy of a switch starts with all of its edges.
const MAX_EDGES: usize = 300;
/// The most that is copied to decide a branch, and a switch.
const BRANCH_SIZE: u32 = 8;
const SWITCH_SIZE: u32 = 30;

/// An edge on a path, and whether it is the only one that its block can take there.
type Step = (Incoming, bool);

#[derive(Clone, Copy, Default)]
struct Progress {
    size: u32,
    decided: u32,
    decides_switch: bool,
    goes_round: bool,
}

struct PathSearch<'a> {
    f: &'a mut Function,
    cfg: &'a Cfg,
    options: Options,
    /// What held before the path began.
    facts: PathConditions,
    /// For each value defined on the path, a constant or a value from before the path that it equals.
    values: Vec<(Value, Option<Value>)>,
    path: Vec<Step>,
    best: (Vec<Step>, Progress),
    visits: u32,
}

pub fn thread(f: &mut Function, context: &Context) {
    edit::remove_unreachable(f);
    let cfg = Cfg::new(f);
    let dominators = Dominators::new(&cfg);
    let mut room = 200 + f.size(context.options.target) / 4;
    let (options, facts) = (*context.options, PathConditions::default());
    let mut search =
        PathSearch { f, cfg: &cfg, options, facts, values: vec![], path: vec![], best: Default::default(), visits: 0 };
    let mut paths: Vec<(Vec<Step>, Vec<Incoming>)> = Vec::new();
    let mut indices: FxHashMap<Vec<Step>, usize> = FxHashMap::default();
    for &block in &dominators.preorder {
        search.facts.enter(dominators.depth[block]);
        if let Some(only) = dominators.only_entry(block, &cfg.preds[block]) {
            search.facts.assume_edge(search.f, only);
        }
        for entry in Incoming::leaving(search.f, block) {
            if cfg.preds[entry.edge(search.f).block].len() < 2 {
                continue;
            }
            search.facts.enter(dominators.depth[block] + 1);
            search.facts.assume_edge(search.f, entry);
            search.visits = 0;
            search.explore(entry, Progress::default());
            let (path, progress) = std::mem::take(&mut search.best);
            if let Some(&index) = indices.get(&path) {
                paths[index].1.push(entry);
            } else if !path.is_empty() && progress.size <= room {
                room -= progress.size;
                // A copy that decides nothing is only there to meet one comparison, so it is not shared.
                if progress.decided > 0 {
                    indices.insert(path.clone(), paths.len());
                }
                paths.push((path, vec![entry]));
            }
        }
    }
    if !paths.is_empty() {
        copy_paths(f, &paths);
        super::simplify::simplify(f, context);
    }
}

impl PathSearch<'_> {
    fn earlier(&self, value: Value) -> Option<Value> {
        self.values.iter().rfind(|entry| entry.0 == value).map_or(Some(value), |entry| entry.1)
    }

    fn bits(&self, value: Value) -> Option<u64> {
        self.facts.bits(self.f, self.earlier(value)?)
    }

    fn result(&mut self, inst: Value) -> Option<Value> {
        let compared = || {
            let (cond, a, b) = self.f.as_compare(inst)?;
            self.facts.decide_plain(self.f, cond, self.earlier(a)?, self.earlier(b)?).map(u64::from)
        };
        let bits = evaluate(self.f, &self.f[inst], |arg| self.bits(arg)).or_else(compared)?;
        Some(self.f.constant(self.f.ty(inst), bits))
    }

    fn explore(&mut self, from: Incoming, mut progress: Progress) {
        let block = from.edge(self.f).block;
        let data = &self.f[block];
        self.visits += 1;
        let is_long = self.f.code(block).take(2 * SWITCH_SIZE as usize + 1).count() + data.params.len()
            > 2 * SWITCH_SIZE as usize
            || data.terminator.edges().len() > MAX_EDGES;
        let is_repeat = self.path.iter().any(|step| step.0.block == block);
        if self.visits > MAX_VISITS
            || is_long
            || is_repeat
            || data.terminator.edges().is_empty()
            || !self.f.can_copy(block)
        {
            return;
        }
        progress.goes_round |= self.cfg.closes_cycle(block);
        let mark = self.values.len();
        let args = from.edge(self.f).args.iter().map(|&arg| self.earlier(arg));
        let params: Vec<_> = data.params.iter().copied().zip(args).collect();
        self.values.extend(params);
        for index in 0..self.f[block].insts.len() {
            let inst = self.f[block].insts[index];
            let result = self.result(inst);
            progress.size += if result.is_some() { 0 } else { self.f.size_of(inst, self.options.target) };
            self.values.push((inst, result));
        }
        if progress.size <= SWITCH_SIZE {
            self.leave(block, progress);
        }
        self.values.truncate(mark);
    }

    fn leave(&mut self, block: Block, mut progress: Progress) {
        let operand = self.f[block].terminator.operands().first().copied();
        let is_switch = matches!(self.f[block].terminator, Terminator::Switch { .. });
        let bits = match operand {
            Some(value) if is_switch => self.bits(value),
            _ => operand.and_then(|it| self.earlier(it)).and_then(|it| self.facts.truth(self.f, it)).map(u64::from),
        };
        if let Some(index) = bits.and_then(|bits| self.f[block].terminator.edge_for(bits)) {
            let edge = Incoming { block, index: index as u32 };
            progress.decided += 1;
            progress.decides_switch |= is_switch;
            self.path.push((edge, true));
            if progress.decided > self.best.1.decided && self.pays(progress) {
                self.best = (self.path.clone(), progress);
            }
            self.explore(edge, progress);
            self.path.pop();
            return;
        }
        if let Some(condition) = operand.filter(|_| !is_switch && self.path.is_empty() && !progress.goes_round)
            && self.tests_comparison(block, condition)
        {
            self.best = (vec![(Incoming { block, index: 0 }, false)], progress);
        }
        // Going past an open branch is only worth it with a number in hand.
        let has_number = || self.values.iter().any(|it| self.f[it.0].op == Op::Param && self.bits(it.0).is_some());
        if !is_switch && (operand.is_none() || has_number()) {
            progress.size += u32::from(operand.is_some());
            for edge in Incoming::leaving(self.f, block) {
                self.path.push((edge, false));
                self.explore(edge, progress);
                self.path.pop();
            }
        }
    }

    /// Whether `block` only branches on a comparison that was passed to it, which a branch of its own could make.
    fn tests_comparison(&self, block: Block, condition: Value) -> bool {
        let flag = self.f.as_compare(condition).filter(|it| self.f.bits(it.2) == Some(0)).map_or(condition, |it| it.1);
        let passed = self.earlier(flag).filter(|_| self.f[block].params.contains(&flag));
        passed.is_some_and(|it| self.f.as_compare(it).is_some())
            && self.f.code(block).all(|inst| inst == condition)
            && matches!(self.f[block].terminator, Terminator::Branch { .. })
    }

    fn pays(&self, progress: Progress) -> bool {
        match self.options.level {
            Level::O2 | Level::O3 if progress.decides_switch => true,
            _ if progress.goes_round => false,
            Level::O2 | Level::O3 => progress.size <= BRANCH_SIZE,
            _ => progress.size == 0,
        }
    }
}

/// With every value between blocks in a variable, a copy of a block can stand for it on any edge.
fn copy_paths(f: &mut Function, paths: &[(Vec<Step>, Vec<Incoming>)]) {
    let mut is_copied = filled(f.blocks.len(), false);
    paths.iter().flat_map(|path| &path.0).for_each(|step| is_copied[step.0.block] = true);
    let mut variables = Variables::default();
    variables.demote(f, |block| is_copied[block].then_some(block.0));
    for (path, entries) in paths {
        let copies: Vec<Block> = path.iter().map(|step| edit::copy_block(f, step.0.block)).collect();
        for (at, &(edge, is_certain)) in path.iter().enumerate() {
            let terminator = &mut f[copies[at]].terminator;
            if let Some(&next) = copies.get(at + 1) {
                terminator.edges_mut()[edge.index as usize].block = next;
            }
            if is_certain {
                terminator.take_edge(edge.index as usize);
            }
        }
        entries.iter().for_each(|entry| entry.edge_mut(f).block = copies[0]);
    }
    variables.promote(f);
}

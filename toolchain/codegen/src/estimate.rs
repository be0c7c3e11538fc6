//! Guesses how often each edge and block runs, from the shape of the code, after Ball, Larus and Wu.

use smallvec::{SmallVec, smallvec};
use tickrv_ir::analysis::{Cfg, Dominators, LoopId, Loops};
use tickrv_ir::{Block, Cond, Function, Module, Op, PrimaryMap, Terminator, filled};

/// The chance of a way that ends the program, or calls a `cold` function.
const RARE: f32 = 0.001;
/// The chance of leaving a loop in any one round.
const LOOP_EXIT: f32 = 0.12;
/// No loop is taken to go round more often than this says.
const MOST_CYCLIC: f32 = 0.97;

pub struct BlockFrequencies {
    pub cfg: Cfg,
    pub dominators: Dominators,
    pub loops: Loops,
    /// Of each edge of each block.
    pub probabilities: PrimaryMap<Block, SmallVec<[f32; 2]>>,
    pub frequencies: PrimaryMap<Block, f32>,
}

impl BlockFrequencies {
    pub fn new(f: &Function, module: &Module) -> Self {
        let cfg = Cfg::new(f);
        let dominators = Dominators::new(&cfg);
        let loops = Loops::new(&cfg, &dominators);
        let heuristics = BranchHeuristics::new(f, module, &cfg, &loops);
        let probabilities = f.blocks.keys().map(|block| heuristics.probabilities(block)).collect();
        let frequencies = filled(f.blocks.len(), 0.0);
        let mut estimate = Self { cfg, dominators, loops, probabilities, frequencies };
        estimate.propagate();
        estimate
    }

    /// Each loop by itself, from the inside out, gives the number of its trips; then comes the whole function.
    fn propagate(&mut self) {
        let Self { cfg, loops, probabilities, frequencies, .. } = self;
        let mut trips = filled(frequencies.len(), 1.0f32);
        let regions = loops.loops.values().map(|region| &region.blocks).chain([&cfg.order]);
        for blocks in regions {
            let inflow = |frequencies: &PrimaryMap<Block, f32>, block: Block, is_backward: bool| -> f32 {
                let preds = cfg.preds[block].iter();
                let preds = preds.filter(|pred| (cfg.position[pred.block] >= cfg.position[block]) == is_backward);
                preds.map(|pred| frequencies[pred.block] * probabilities[pred.block][pred.index as usize]).sum()
            };
            frequencies[blocks[0]] = 1.0;
            for &block in &blocks[1..] {
                frequencies[block] = (inflow(frequencies, block, false) * trips[block]).clamp(1e-20, 1e20);
            }
            trips[blocks[0]] = 1.0 / (1.0 - inflow(frequencies, blocks[0], true).min(MOST_CYCLIC));
        }
    }

    /// Reverse post-order, but with the blocks of each loop together.
    pub fn order(&self) -> Vec<Block> {
        let mut order = Vec::with_capacity(self.cfg.order.len());
        let mut stack = vec![(None, self.cfg.order.iter())];
        while let Some((region, blocks)) = stack.last_mut() {
            let Some(&block) = blocks.next() else {
                stack.pop();
                continue;
            };
            match self.loops.innermost[block] {
                own if own == *region => order.push(block),
                Some(own) if self.loops[own].header == block && self.loops[own].parent == *region => {
                    stack.push((Some(own), self.loops[own].blocks.iter()));
                }
                _ => {}
            }
        }
        order
    }
}

struct BranchHeuristics<'a> {
    f: &'a Function,
    cfg: &'a Cfg,
    loops: &'a Loops,
    is_rare: PrimaryMap<Block, bool>,
    exit_counts: PrimaryMap<LoopId, u32>,
}

impl<'a> BranchHeuristics<'a> {
    fn new(f: &'a Function, module: &Module, cfg: &'a Cfg, loops: &'a Loops) -> Self {
        let mut is_rare = filled(f.blocks.len(), false);
        let mut exit_counts = filled(loops.loops.len(), 0);
        let calls_cold = |&inst: &tickrv_ir::Value| {
            matches!(f[inst].op, Op::Call(_))
                && f.callee(inst).and_then(|callee| module[callee].function()).is_some_and(|it| it.attributes.cold)
        };
        for &block in cfg.order.iter().rev() {
            let edges = f[block].terminator.edges();
            let returns = matches!(f[block].terminator, Terminator::Return(_));
            is_rare[block] =
                !returns && edges.iter().all(|edge| is_rare[edge.block]) || f[block].insts.iter().any(calls_cold);
            if let Some(own) = loops.innermost[block] {
                let exits = edges.iter().filter(|edge| !loops.contains(own, edge.block) && !is_rare[edge.block]);
                exit_counts[own] += exits.count() as u32;
            }
        }
        Self { f, cfg, loops, is_rare, exit_counts }
    }

    fn probabilities(&self, block: Block) -> SmallVec<[f32; 2]> {
        if let Terminator::Branch { .. } = self.f[block].terminator {
            let first = self.branch(block);
            return smallvec![first, 1.0 - first];
        }
        let edges = self.f[block].terminator.edges();
        let weight = |to: Block| match self.exit_chance(block, to) {
            _ if self.is_rare[to] => RARE,
            chance => chance.unwrap_or(1.0),
        };
        let total: f32 = edges.iter().map(|edge| weight(edge.block)).sum();
        edges.iter().map(|edge| weight(edge.block) / total).collect()
    }

    fn exit_chance(&self, from: Block, to: Block) -> Option<f32> {
        let left = self.loops.innermost[from].filter(|&own| !self.loops.contains(own, to))?;
        Some(LOOP_EXIT / self.exit_counts[left].clamp(1, 6) as f32)
    }

    /// The chance of the first edge.
    fn branch(&self, block: Block) -> f32 {
        let f = self.f;
        let Terminator::Branch { condition, ref edges, likely } = f[block].terminator else { return 0.5 };
        // A sign that shows on just one side gives that side's chance.
        let one_side = |chance: &dyn Fn(Block) -> Option<f32>| match edges.each_ref().map(|edge| chance(edge.block)) {
            [Some(first), None] => Some(first),
            [None, Some(second)] => Some(1.0 - second),
            _ => None,
        };
        let decisive = (likely.map(|likely| if likely { 0.95 } else { 0.05 }))
            .or_else(|| one_side(&|to| self.is_rare[to].then_some(RARE)))
            .or_else(|| one_side(&|to| self.exit_chance(block, to)));
        let comparison = match f.as_compare(condition).map(|(cond, _, right)| (cond, f.int(right))) {
            Some((Cond::Eq, Some(0))) => Some(0.42),
            Some((Cond::Ne, Some(0))) | None => Some(0.58),
            Some((Cond::Eq | Cond::FEq, _)) => Some(0.34),
            Some((Cond::Ne, _)) => Some(0.66),
            Some((Cond::SLt | Cond::SLe, Some(-1..=1))) => Some(0.35),
            Some((Cond::SGt | Cond::SGe, Some(-1..=1))) => Some(0.65),
            _ => None,
        };
        let is_own = |to: Block| self.cfg.preds[to].len() == 1;
        let calls = |to: Block| is_own(to) && f[to].insts.iter().any(|&inst| matches!(f[inst].op, Op::Call(_)));
        let enters_loop = |to: Block| {
            let next = if let Terminator::Jump(edge) = &f[to].terminator { edge.block } else { to };
            [to, next]
                .into_iter()
                .any(|it| self.loops.is_header(it) && self.cfg.position[it] > self.cfg.position[block])
        };
        let returns = |to: Block| matches!(f[to].terminator, Terminator::Return(_)) && !f.has_code(to);
        decisive.unwrap_or_else(|| {
            let signs = [
                comparison,
                one_side(&|to| self.cfg.is_bail_out(f, block, usize::from(to != edges[0].block)).then_some(0.25)),
                one_side(&|to| calls(to).then_some(0.35)),
                one_side(&|to| enters_loop(to).then_some(0.75)),
                one_side(&|to| returns(to).then_some(0.4)),
            ];
            signs.into_iter().flatten().fold(0.5, |a, b| a * b / (a * b + (1.0 - a) * (1.0 - b)))
        })
    }
}

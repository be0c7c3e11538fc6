//! Predecessors, block order and dominance.

use crate::{Block, Edge, Function, PrimaryMap, Terminator, filled};
use smallvec::SmallVec;

/// An edge, named by its source and its position in that block's terminator.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Incoming {
    pub block: Block,
    pub index: u32,
}

impl Incoming {
    /// The edges out of `block`.
    pub fn leaving(f: &Function, block: Block) -> impl Iterator<Item = Self> + use<> {
        (0..f[block].terminator.edges().len() as u32).map(move |index| Self { block, index })
    }

    pub fn edge(self, f: &Function) -> &Edge {
        &f[self.block].terminator.edges()[self.index as usize]
    }

    pub fn edge_mut(self, f: &mut Function) -> &mut Edge {
        &mut f[self.block].terminator.edges_mut()[self.index as usize]
    }
}

/// The graph of the blocks that the entry reaches.
pub struct Cfg {
    /// Reverse post-order, in which a terminator's earlier edges come first.
    pub order: Vec<Block>,
    /// Each block's place in `order`, or `u32::MAX`.
    pub position: PrimaryMap<Block, u32>,
    /// In the order of their sources.
    pub preds: PrimaryMap<Block, SmallVec<[Incoming; 2]>>,
}

impl Cfg {
    pub fn new(f: &Function) -> Self {
        let mut position = filled(f.blocks.len(), u32::MAX);
        let mut order = Vec::with_capacity(f.blocks.len());
        let mut stack = vec![(Function::ENTRY, f[Function::ENTRY].terminator.edges())];
        position[Function::ENTRY] = 0;
        while let Some((block, edges)) = stack.last_mut() {
            if let Some(edge) = edges.split_off_last() {
                if std::mem::replace(&mut position[edge.block], 0) == u32::MAX {
                    stack.push((edge.block, f[edge.block].terminator.edges()));
                }
            } else {
                order.push(*block);
                stack.pop();
            }
        }
        order.reverse();
        let mut preds: PrimaryMap<Block, SmallVec<_>> = f.blocks.keys().map(|_| SmallVec::new()).collect();
        for (place, &block) in (0..).zip(&order) {
            position[block] = place;
            for (index, edge) in (0..).zip(f[block].terminator.edges()) {
                preds[edge.block].push(Incoming { block, index });
            }
        }
        Self { order, position, preds }
    }

    pub fn is_reachable(&self, block: Block) -> bool {
        self.position[block] != u32::MAX
    }

    /// Whether an edge of `block` leaves a chain of three or more tests, as in `a && b && c`, for where the others do.
    /// If each were taken half of the time, the code that they guard would hardly ever run.
    pub fn is_bail_out(&self, f: &Function, block: Block, index: usize) -> bool {
        let leads_to = |block: Block, target: Block| match &f[block].terminator {
            Terminator::Branch { edges, .. } => {
                edges.iter().position(|edge| edge.block == target).map(|at| edges[1 - at].block)
            }
            _ => None,
        };
        let target = f[block].terminator.edges()[index].block;
        let only_pred = |block: Block| if let [only] = self.preds[block][..] { Some(only.block) } else { None };
        let before = std::iter::successors(only_pred(block), |&it| only_pred(it)).take(2);
        let after = std::iter::successors(leads_to(block, target), |&it| leads_to(it, target)).take(2);
        let is_link = |&it: &Block| leads_to(it, target).is_some();
        before.take_while(is_link).count() + after.take_while(|it| is_link(it) && only_pred(*it).is_some()).count() >= 2
    }

    /// Whether some edge leads back to `block`: every cycle has such a block, even if it is no natural loop.
    pub fn closes_cycle(&self, block: Block) -> bool {
        self.preds[block].last().is_some_and(|pred| self.position[pred.block] >= self.position[block])
    }
}

/// The dominator tree, by Cooper, Harvey and Kennedy's iteration.
pub struct Dominators {
    /// The entry is its own.
    pub parent: PrimaryMap<Block, Block>,
    /// The tree in pre-order. A block comes after all its predecessors, but for those on back edges.
    pub preorder: Vec<Block>,
    pub depth: PrimaryMap<Block, u32>,
    /// The part of `preorder` that each block dominates.
    span: PrimaryMap<Block, (u32, u32)>,
}

impl Dominators {
    pub fn new(cfg: &Cfg) -> Self {
        const NONE: Block = Block(u32::MAX);
        let count = cfg.position.len();
        let mut parent = filled(count, NONE);
        parent[Function::ENTRY] = Function::ENTRY;
        let (mut climbed, mut visit) = (filled(count, 0u64), 0);
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for &block in &cfg.order[1..] {
                visit += 1;
                let known = cfg.preds[block].iter().map(|pred| pred.block).filter(|&pred| parent[pred] != NONE);
                // What was climbed for an earlier predecessor is below `a`, so no step is taken twice.
                let common = known.reduce(|mut a, mut b| {
                    while a != b && climbed[b] != visit {
                        let lower = if cfg.position[a] > cfg.position[b] { &mut a } else { &mut b };
                        climbed[*lower] = visit;
                        *lower = parent[*lower];
                    }
                    a
                });
                let common = common.unwrap_or(NONE);
                changed |= std::mem::replace(&mut parent[block], common) != common;
            }
        }
        let mut size = filled(count, 1);
        for &block in cfg.order[1..].iter().rev() {
            size[parent[block]] += size[block];
        }
        let mut span = filled(count, (u32::MAX, 0));
        let mut depth = filled(count, 0);
        let mut preorder = cfg.order.clone();
        // Each span's end serves as the place for its next child, and so grows to its final value.
        span[Function::ENTRY] = (0, 1);
        for &block in &cfg.order[1..] {
            let start = span[parent[block]].1;
            span[parent[block]].1 += size[block];
            span[block] = (start, start + 1);
            depth[block] = depth[parent[block]] + 1;
            preorder[start as usize] = block;
        }
        Self { parent, preorder, depth, span }
    }

    /// A block dominates itself.
    #[inline]
    pub fn dominates(&self, a: Block, b: Block) -> bool {
        (self.span[a].0..self.span[a].1).contains(&self.span[b].0)
    }

    /// The nearest block that dominates both.
    pub fn common(&self, mut a: Block, b: Block) -> Block {
        while !self.dominates(a, b) {
            a = self.parent[a];
        }
        a
    }

    /// The one edge by which `block` is entered, not counting those that come back to it.
    pub fn only_entry(&self, block: Block, preds: &[Incoming]) -> Option<Incoming> {
        let mut entries = preds.iter().filter(|pred| !self.dominates(block, pred.block));
        entries.next().copied().filter(|_| entries.next().is_none())
    }

    /// `block` and its dominators, nearest first.
    pub fn ancestors(&self, block: Block) -> impl Iterator<Item = Block> {
        std::iter::successors(Some(block), |&block| (block != Function::ENTRY).then(|| self.parent[block]))
    }
}

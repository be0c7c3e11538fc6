//! Natural loops. A cycle with several ways in is not one, and the loop passes leave it alone.

use super::{Cfg, Dominators};
use crate::entity::entity;
use crate::{Block, PrimaryMap, filled};

entity!(LoopId);

pub struct Loop {
    pub header: Block,
    pub parent: Option<LoopId>,
    /// 1 for an outermost loop.
    pub depth: u32,
    /// In reverse post-order, with those of inner loops.
    pub blocks: Vec<Block>,
    pub is_innermost: bool,
}

pub struct Loops {
    /// A loop comes before those around it.
    pub loops: PrimaryMap<LoopId, Loop>,
    pub innermost: PrimaryMap<Block, Option<LoopId>>,
}

impl Loops {
    pub fn new(cfg: &Cfg, dominators: &Dominators) -> Self {
        let mut loops: PrimaryMap<LoopId, Loop> = PrimaryMap::new();
        let mut innermost = filled(cfg.position.len(), None);
        let preds = |block: Block| cfg.preds[block].iter().map(|pred| pred.block);
        for &header in cfg.order.iter().rev() {
            let mut work: Vec<Block> = preds(header).filter(|&pred| dominators.dominates(header, pred)).collect();
            if work.is_empty() {
                continue;
            }
            let id = loops.push(Loop { header, parent: None, depth: 0, blocks: Vec::new(), is_innermost: true });
            innermost[header] = Some(id);
            while let Some(block) = work.pop() {
                let Some(mut inner) = innermost[block] else {
                    innermost[block] = Some(id);
                    work.extend(preds(block));
                    continue;
                };
                while let Some(parent) = loops[inner].parent {
                    inner = parent;
                }
                if inner != id {
                    loops[inner].parent = Some(id);
                    loops[id].is_innermost = false;
                    work.extend(preds(loops[inner].header));
                }
            }
        }
        for id in loops.keys().rev() {
            loops[id].depth = loops[id].parent.map_or(1, |parent| loops[parent].depth + 1);
        }
        for &block in &cfg.order {
            let mut around = innermost[block];
            while let Some(id) = around {
                loops[id].blocks.push(block);
                around = loops[id].parent;
            }
        }
        Self { loops, innermost }
    }

    /// The loops around `block`, innermost first. A block made since the analysis is in none.
    pub fn around(&self, block: Block) -> impl Iterator<Item = LoopId> {
        std::iter::successors(self.innermost.get(block).copied().flatten(), |&id| self.loops[id].parent)
    }

    pub fn contains(&self, id: LoopId, block: Block) -> bool {
        self.around(block).find(|&around| around >= id) == Some(id)
    }

    /// How many loops are around `block`.
    pub fn depth(&self, block: Block) -> u32 {
        self.around(block).next().map_or(0, |id| self.loops[id].depth)
    }

    pub fn is_header(&self, block: Block) -> bool {
        self.around(block).next().is_some_and(|id| self.loops[id].header == block)
    }
}

impl std::ops::Index<LoopId> for Loops {
    type Output = Loop;

    fn index(&self, id: LoopId) -> &Loop {
        &self.loops[id]
    }
}
